"""The generalised winding number of a mesh, from one ray and the mesh's open edges.

It is the sum of the ray's signed crossings, plus one angle for each edge of the mesh's boundary
(Martens, Trettner and Bessmeltsev 2026). A closed mesh has no such edge. The ray runs along an
axis. It starts a tiny step from the point, so that on a lattice it still passes each edge on one
side, and both sums ask `edge_side` which side that is.
"""
from libc.math cimport fabsf
from libc.stdint cimport uint32_t

from crt.kernel.geometry.primitives cimport FARTHEST
from crt.kernel.geometry.triangle cimport TRIANGLE_A, TRIANGLE_B, TRIANGLE_C
from crt.kernel.queries.closest cimport TINY
from crt.kernel.util.math cimport (
    INF, INVERSE_PI, ROUNDING, field_offset, max_abs, max_component, pop_lowest, square,
)
from crt.simd.lanes cimport (
    LANES, Floats, Mask, absolute, arctan2, bits, load, maximum, minimum, mul_add, mul_sub, select,
    splat, sqrt, store,
)
from crt.simd.rows cimport ROWS_AT_ONCE, WIDTH, load_rows, splat_rows
from crt.simd.vector cimport Vector, Vectors, cross, dot, vector

cdef extern from *:
    # The step along the ray's two other axes, as a share of the point's coordinates. It is far
    # below float32's rounding and far above float64's, and the two are in no simple ratio.
    const float NUDGE_X "4.1421356e-10f"
    const float NUDGE_Y "2.7182818e-10f"
    const float CLUSTER_RADII "3.0f"  # edges this far from a point are first summed as a cluster
    const float CLUSTER_ERROR "0.25f"  # more than that is taken to change a winding number

cdef enum:
    BOUNDARY_PASSES = 4  # each is four times as strict about clusters, and the last uses none


cdef struct AxisRay:
    float low[3]  # the box that the ray fills
    float high[3]
    # Right-handed coordinates in which it runs up z: its start, and which axis each one is.
    float start[3]
    float sign  # turns a coordinate along `axes[2]` into z
    float size  # what the nudge is a share of
    int axes[3]


cdef struct EdgeCluster:
    # A node of a binary tree over the boundary, stored depth first: a run of edges along one loop,
    # or some whole loops. From afar, a run counts as one straight edge between its ends, plus the
    # dipole of a surface that spans the gap between the two (Jacobson 2013, Barill et al. 2018).
    float center[3]
    float radius
    float area_vector[3]
    float area
    uint32_t first, last  # the vertices at the run's ends
    uint32_t after  # the node that follows its subtree
    bint is_leaf, is_loop


cdef inline int edge_side(double ax, double ay, double bx, double by) noexcept nogil:
    """1 if the edge from a to b passes the origin counter-clockwise, and otherwise -1."""
    cdef double turn = ax * by - ay * bx
    if turn == 0:
        turn = ay - by if ay != by else bx - ax
    return 1 if turn > 0 else -1


cdef inline Vector seen_from(const AxisRay* ray, const float* point, int step) noexcept nogil:
    """A point in the ray's coordinates. Its own three lie `step` apart."""
    return vector(
        <double>point[ray.axes[0] * step] - ray.start[0] - ray.size * NUDGE_X,
        <double>point[ray.axes[1] * step] - ray.start[1] - ray.size * NUDGE_Y,
        (<double>point[ray.axes[2] * step] - ray.start[2]) * ray.sign,
    )


cdef inline void aim_ray(AxisRay* ray, const float* point, int axis, bint backward) noexcept nogil:
    cdef int i
    ray.axes[0], ray.axes[1] = (axis + 1 + backward) % 3, (axis + 2 - backward) % 3
    ray.axes[2] = axis
    ray.sign = 1 - 2 * backward
    ray.size = max(fabsf(point[0]), fabsf(point[1]), fabsf(point[2])) + <float>1e-3
    for i in range(3):
        ray.low[i] = ray.high[i] = point[i]
        ray.start[i] = point[ray.axes[i]]
    (&ray.low[0] if backward else &ray.high[0])[axis] = ray.sign * FARTHEST


cdef inline uint32_t maybe_crossed(const AxisRay** rays, const float** leaves) noexcept nogil:
    """For one ray and one leaf in each row of lanes, the triangles that need `signed_crossing`."""
    cdef const float* rows[3][ROWS_AT_ONCE]
    cdef Floats[3][3] corners
    cdef const float** sources = <const float**>rays
    cdef const AxisRay* first = rays[0]
    cdef int row, axis, corner
    for axis in range(3):
        for row in range(ROWS_AT_ONCE):
            rows[axis][row] = leaves[row] + rays[row].axes[axis] * WIDTH
        for corner in range(3):
            corners[axis][corner] = load_rows(rows[axis], 3 * corner * WIDTH) - splat_rows(
                sources, field_offset(first, &first.start[axis])
            )
    cdef Floats* x = corners[0]
    cdef Floats* y = corners[1]
    cdef Floats* z = corners[2]
    cdef Floats u = mul_sub(x[0], y[1], y[0] * x[1]), v = mul_sub(x[1], y[2], y[1] * x[2])
    cdef Floats w = mul_sub(x[2], y[0], y[2] * x[0])
    cdef Floats reach = maximum(
        max_abs(vector(x[0], x[1], x[2])), max_abs(vector(y[0], y[1], y[2]))
    )
    cdef Floats nudge = splat_rows(sources, field_offset(first, &first.size)) * NUDGE_X
    cdef Floats error = reach * (reach * ROUNDING + nudge * 8)
    cdef Floats sign = splat_rows(sources, field_offset(first, &first.sign))
    return bits(
        ((minimum(minimum(u, v), w) >= -error) | (maximum(maximum(u, v), w) <= error))
        & (max_component(vector(z[0] * sign, z[1] * sign, z[2] * sign)) >= 0)
    )


cdef inline int signed_crossing(const AxisRay* ray, const float* triangle) noexcept nogil:
    """1 if the ray leaves through a triangle's front, -1 if it enters there, and 0 if it misses."""
    cdef Vector a = seen_from(ray, triangle + TRIANGLE_A * WIDTH, WIDTH)
    cdef Vector b = seen_from(ray, triangle + TRIANGLE_B * WIDTH, WIDTH)
    cdef Vector c = seen_from(ray, triangle + TRIANGLE_C * WIDTH, WIDTH)
    cdef int sides = (
        edge_side(a.x, a.y, b.x, b.y) + edge_side(b.x, b.y, c.x, c.y)
        + edge_side(c.x, c.y, a.x, a.y)
    )
    return (sides * sides == 9) * (dot(a, cross(b, c)) * sides > 0) * (1 if sides > 0 else -1)


cdef struct RayPacket:
    # One ray in each lane. All run along the same axis in the same direction.
    const AxisRay* rays
    Vectors start
    Floats nudge_x, nudge_y


cdef inline Vectors in_packet(const RayPacket* packet, const float* point) noexcept nogil:
    """As `seen_from`, in float32 and for every lane."""
    cdef const int* axes = &packet.rays.axes[0]
    return vector(
        (point[axes[0]] - packet.start.x) - packet.nudge_x,
        (point[axes[1]] - packet.start.y) - packet.nudge_y,
        (point[axes[2]] - packet.start.z) * packet.rays.sign,
    )


cdef inline Vectors edge_end(const RayPacket* packet, const float* vertex) noexcept nogil:
    """A vertex as its x, its y, and its distance less its z, which is found without cancelling."""
    cdef Vectors a = in_packet(packet, vertex)
    cdef Floats across = mul_add(a.x, a.x, a.y * a.y)
    cdef Floats total = sqrt(mul_add(a.z, a.z, across)) + absolute(a.z)
    return vector(a.x, a.y, select(a.z > 0, across / total, total))


cdef inline Floats edge_angles(
    const RayPacket* packet, const float* vertices, uint32_t first, uint32_t last, uint32_t step,
    Mask lanes,
) noexcept nogil:
    """The sum of the angles of the edges between every `step`th vertex from `first` to `last`."""
    cdef const float* vertex = vertices + 3 * <size_t>first
    cdef Vectors a = edge_end(packet, vertex), b
    cdef Floats total = splat(0), turn, cosine, one, other
    cdef float[LANES] turns
    cdef Vector start, end
    cdef uint32_t doubtful
    cdef int lane
    while first < last:
        b = edge_end(packet, vertex + 3 * <size_t>step)
        one, other, cosine = a.x * b.y, a.y * b.x, dot(a, b)
        turn = one - other
        # The angle jumps by a whole turn where the ray passes through the edge.
        doubtful = bits(
            lanes & (cosine < 0) & (absolute(turn) <= (absolute(one) + absolute(other)) * ROUNDING)
        )
        if doubtful:
            store(turns, turn)
            while doubtful:
                lane = pop_lowest(&doubtful)
                start = seen_from(packet.rays + lane, vertex, 1)
                end = seen_from(packet.rays + lane, vertex + 3 * <size_t>step, 1)
                turns[lane] = (
                    (fabsf(turns[lane]) + TINY) * edge_side(start.x, start.y, end.x, end.y)
                )
            turn = load(turns)
        total = total - arctan2(turn, cosine)
        a = b
        first += step
        vertex += 3 * <size_t>step
    return total


cdef inline Floats boundary_winding(
    const RayPacket* packet, const EdgeCluster* clusters, uint32_t root, const float* vertices,
    Mask lanes, float radii, Floats* error,
) noexcept nogil:
    """The boundary's part of the winding number, and a bound on the error that clusters add."""
    cdef const EdgeCluster* cluster
    cdef const int* axes = &packet.rays.axes[0]
    cdef Floats angles = splat(0), bound = splat(0), across, squared, distance, gap
    cdef Vectors offset, area
    cdef Mask near
    cdef uint32_t index = root
    while index < clusters[root].after:
        cluster = clusters + index
        offset = in_packet(packet, &cluster.center[0])
        across = mul_add(offset.x, offset.x, offset.y * offset.y)
        squared = mul_add(offset.z, offset.z, across)
        near = ~(squared > square(splat(cluster.radius * radii)))
        near = near | ((across <= cluster.radius * cluster.radius) & (offset.z > 0))
        if bits(near & lanes):
            index += 1
            if cluster.is_leaf:
                angles = angles + edge_angles(
                    packet, vertices, cluster.first, cluster.last, 1, lanes
                )
            continue
        index = cluster.after
        area = vector(
            splat(cluster.area_vector[axes[0]]), splat(cluster.area_vector[axes[1]]),
            splat(cluster.area_vector[axes[2]] * packet.rays.sign),
        )
        distance = sqrt(squared)
        gap = distance - cluster.radius
        angles = angles + dot(area, offset) / (squared * distance * 2)
        bound = bound + (cluster.area * cluster.radius) / (gap * gap * gap)
        if not cluster.is_loop:
            angles = angles + edge_angles(
                packet, vertices, cluster.first, cluster.last, cluster.last - cluster.first, lanes
            )
    error[0] = bound * (INVERSE_PI / 2)
    return angles * (INVERSE_PI / 2)


cdef inline uint32_t inside_open_mesh(
    const RayPacket* packet, const EdgeCluster* clusters, uint32_t root, const float* vertices,
    Floats crossings, Mask lanes,
) noexcept nogil:
    """The lanes whose winding number is over a half in size.

    A lane that is nearer to a half than the clusters' error is worked out again more exactly.
    """
    cdef float radii = CLUSTER_RADII, most_error = CLUSTER_ERROR
    cdef Floats excess, error
    cdef Mask settled
    cdef uint32_t inside = 0
    cdef int attempt
    for attempt in range(BOUNDARY_PASSES):
        if attempt == BOUNDARY_PASSES - 1:
            radii = INF
        excess = boundary_winding(packet, clusters, root, vertices, lanes, radii, &error)
        # In the plane of a flat sheet the number is a half, and rounding must not tip it over.
        excess = absolute(crossings + excess) - (0.5 + 16 * ROUNDING)
        settled = lanes & (absolute(excess) >= minimum(error, splat(most_error)))
        inside |= bits(settled & (excess > 0))
        lanes = lanes & ~settled
        if not bits(lanes):
            break
        radii *= 4
        most_error /= 8
    return inside
