"""Closest points in instances that stretch their prototypes, and so change what is closest."""
from libc.math cimport NAN, copysign, fabs

from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, write_rows
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.geometry.sphere cimport SPHERE_CENTER, SPHERE_RADIUS
from crt.kernel.geometry.triangle cimport TRIANGLE_NORMAL
from crt.kernel.queries.closest cimport Closest
from crt.kernel.util.math cimport first_lanes
from crt.kernel.util.points cimport store_vector, widened_floats
from crt.simd.lanes cimport LANES, load, splat, sqrt, store
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vector, add, along, cross, dot, length, scale, subtract, vector


cdef struct Placement:
    # An instance's matrix in float64: a point p of the scene is `rows` . p + `shift` inside it.
    Vector rows[3]
    Vector shift


cdef inline Placement placement_at(const Bvh* bvh, size_t slot) noexcept nogil:
    cdef const float* matrix = bvh.leaves + slot + GEOMETRY_ROW * WIDTH
    cdef Placement placement
    cdef int i
    for i in range(3):
        placement.rows[i] = widened_floats(matrix + 4 * i)
    placement.shift = vector(<double>matrix[3], <double>matrix[7], <double>matrix[11])
    return placement


cdef inline Vector into_instance(const Placement* placement, Vector point) noexcept nogil:
    cdef const Vector* rows = &placement.rows[0]
    return add(
        vector(dot(rows[0], point), dot(rows[1], point), dot(rows[2], point)), placement.shift
    )


cdef inline Vector weighted_sum(const Vector* vectors, Vector weights) noexcept nogil:
    return along(along(scale(vectors[0], weights.x), vectors[1], weights.y), vectors[2], weights.z)


cdef inline void invert_rows(const Placement* placement, Vector* inverse) noexcept nogil:
    """The columns of the matrix that carries directions back into the scene."""
    cdef const Vector* rows = &placement.rows[0]
    cdef double rate = 1 / dot(rows[0], cross(rows[1], rows[2]))
    cdef int i
    for i in range(3):
        inverse[i] = scale(cross(rows[(i + 1) % 3], rows[(i + 2) % 3]), rate)


cdef inline Vector out_of_instance(const Placement* placement, Vector point) noexcept nogil:
    cdef Vector[3] inverse
    invert_rows(placement, inverse)
    return weighted_sum(inverse, subtract(point, placement.shift))


cdef inline Vector leaf_point(const float* geometry, int row) noexcept nogil:
    """Three geometry rows of one primitive."""
    geometry += row * WIDTH
    return vector(<double>geometry[0], <double>geometry[WIDTH], <double>geometry[2 * WIDTH])


cdef inline void place_triangles(
    const Placement* placement, const float* geometry, float* placed
) noexcept nogil:
    """Copy the geometry rows of a prototype's leaf of triangles into the scene's space."""
    cdef Vector[3] inverse
    cdef Vector local
    cdef int column, corner
    invert_rows(placement, inverse)
    # Under a mirror, the corners run counter-clockwise about the opposite normal.
    cdef double handedness = copysign(1, dot(inverse[0], cross(inverse[1], inverse[2])))
    for corner in range(3):
        for column in range(WIDTH):
            local = subtract(leaf_point(geometry + column, 3 * corner), placement.shift)
            write_rows(placed + column, 3 * corner, weighted_sum(inverse, local))
    for column in range(WIDTH):
        local = weighted_sum(&placement.rows[0], leaf_point(geometry + column, TRIANGLE_NORMAL))
        write_rows(placed + column, TRIANGLE_NORMAL, scale(local, handedness / length(local)))


cdef inline void principal_axes(
    const Placement* placement, Vector* axes, double* rates
) noexcept nogil:
    """The unit directions that an instance's matrix only scales, and how much it scales each.

    Jacobi rotations turn pairs of rows until all are at right angles (Hestenes' method for the
    singular value decomposition). That keeps the length of the matrix's product with any vector.
    """
    cdef Vector a, b
    cdef double overlap, ratio, tangent, cosine
    cdef int turn, i, settled = 0
    for i in range(3):
        axes[i] = placement.rows[i]
    for turn in range(60):
        a, b = axes[turn % 3], axes[(turn + 1) % 3]
        overlap = dot(a, b)
        settled += 1
        if overlap * overlap > 1e-18 * dot(a, a) * dot(b, b):
            ratio = (dot(b, b) - dot(a, a)) / (2 * overlap)
            tangent = copysign(1, ratio) / (fabs(ratio) + sqrt(1 + ratio * ratio))
            cosine = 1 / sqrt(1 + tangent * tangent)
            axes[turn % 3] = scale(along(a, b, -tangent), cosine)
            axes[(turn + 1) % 3] = scale(along(b, a, tangent), cosine)
            settled = 1
        if settled == 3:
            break
    for i in range(3):
        rates[i] = length(axes[i])
        axes[i] = scale(axes[i], 1 / rates[i])


cdef inline Vector closest_on_ellipsoid(
    const Vector* axes, const double* rates, double radius, Vector offset
) noexcept nogil:
    """The closest point on a stretched sphere. It and `offset` are measured from the centre.

    With semi-axes e and the point at y, it is e² y / (e² + t) for the t that puts it on the surface
    (Eberly, "Distance from a point to an ellipse, an ellipsoid, or a hyperellipsoid"). `shift` is t
    plus the least e². Newton's method climbs to it from below without overshooting.
    """
    cdef double[3] size, place, excess
    cdef double least = radius / max(rates[0], rates[1], rates[2])
    cdef double shift = 0, total, slope, term, step
    cdef int i, _iteration
    for i in range(3):
        size[i] = radius / rates[i]
        excess[i] = (size[i] - least) * (size[i] + least)
        place[i] = dot(offset, axes[i])
        # On a plane of symmetry two points may be closest, and a slight offset picks one.
        place[i] = copysign(max(fabs(place[i]), 1e-9 * least), place[i])
        shift = max(shift, size[i] * fabs(place[i]) - excess[i])
    for _iteration in range(100):
        total = slope = 0
        for i in range(3):
            term = size[i] * place[i] / (shift + excess[i])
            total += term * term
            slope += term * term / (shift + excess[i])
        step = total * (sqrt(total) - 1) / slope
        shift += step
        if not step > 1e-9 * shift:
            break
    for i in range(3):
        place[i] *= size[i] * size[i] / (shift + excess[i])
    return weighted_sum(axes, vector(place[0], place[1], place[2]))


cdef inline Closest closest_on_ellipsoids(
    const Placement* placement, const float* geometry, Vector point
) noexcept nogil:
    """For a prototype's leaf of spheres. The points are in the scene's space."""
    cdef Vector[3] axes
    cdef double[3] rates
    cdef float[4][LANES] rows
    cdef Vector center, found
    cdef int column
    principal_axes(placement, axes, rates)
    for column in range(4):
        store(rows[column], splat(NAN))
    for column in range(WIDTH):
        if geometry[SPHERE_RADIUS * WIDTH + column] > 0:
            center = out_of_instance(placement, leaf_point(geometry + column, SPHERE_CENTER))
            found = add(center, closest_on_ellipsoid(
                axes, rates, geometry[SPHERE_RADIUS * WIDTH + column], subtract(point, center)
            ))
            store_vector(&rows[0][column], LANES, found)
            rows[3][column] = dot(subtract(found, point), subtract(found, point))
    return Closest(
        load(rows[3]), vector(load(rows[0]), load(rows[1]), load(rows[2])), ~first_lanes(LANES)
    )
