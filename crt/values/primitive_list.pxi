# PrimitiveList, which answers one ray by testing every primitive.
cimport cython
from libc.float cimport DBL_EPSILON, FLT_MAX
from libc.math cimport fabs, isfinite
from libcpp.vector cimport vector as std_vector

from crt.simd.vector cimport Vector, along, cross, dot, subtract

cdef extern from *:
    # The kernel's allowance for float32 rounding, as a share of a coordinate. Using it here too
    # lets a ray start from a point that `Scene.cast` returned.
    const double FLOAT32_ROUNDING "9.53674316e-7"
    const double FLOAT64_ROUNDING "1e-14"
    const double HUGE_RATIO "64.0"  # a primitive this many times the median size is a ground

cdef enum PrimitiveType:
    SPHERE
    PLANE
    TRIANGLE


cdef struct Primitive:
    PrimitiveType kind
    Vector[3] points  # a triangle's corners; else the first is a centre, or a point of a plane
    Vector normal
    double size  # a sphere's radius or a triangle's width; 0 for a plane
    double epsilon  # its own share of the distance within which a ray starts on it
    double[3][2] uv  # at a triangle's corners
    int object_id, primitive_id


@cython.final
cdef class PrimitiveList:
    """A few spheres, planes and triangles, for which a plain loop beats a call into the kernel.

    Add them in the order of their ids, then call `finish`. A `label` is the material, object id
    and primitive id that a hit reports. Primitives with no area are left out.
    """

    cdef std_vector[Primitive] primitives
    cdef list materials
    cdef Vector center

    def __cinit__(self):
        self.materials = []

    cdef int append(self, Primitive* primitive, PrimitiveType kind, tuple label) except -1:
        primitive.kind = kind
        material, primitive.object_id, primitive.primitive_id = label
        self.materials.append(material)
        self.primitives.push_back(primitive[0])
        return 0

    def add_sphere(self, center, double radius, label):
        cdef Primitive sphere
        sphere.points[0], sphere.size = unwrap(center, "center"), radius
        if radius > 0:
            self.append(&sphere, SPHERE, label)

    def add_plane(self, point, normal, label):
        """`normal` is unit length."""
        cdef Primitive plane
        plane.points[0], plane.normal = unwrap(point, "point"), unwrap(normal, "normal")
        plane.size = 0
        self.append(&plane, PLANE, label)

    def add_triangle(self, corners, uv, label):
        """`corners` is three points, and `uv` is what a hit at each of them reports."""
        cdef Primitive triangle
        cdef int i
        for i in range(3):
            triangle.points[i] = unwrap(corners[i], "corners")
            triangle.uv[i][0], triangle.uv[i][1] = uv[i]
        cdef Vector first = subtract(triangle.points[1], triangle.points[0])
        cdef Vector second = subtract(triangle.points[2], triangle.points[0])
        cdef Vector area = cross(first, second)
        if largest(area) > 0:
            triangle.normal = divided(area, safe_length(area))
            triangle.size = max(largest(first), largest(second))
            self.append(&triangle, TRIANGLE, label)

    def finish(self):
        """Work out how near to each primitive a ray must start to count as starting on it.

        The kernel's rounding grows with the distance from the middle of the scene, so this does
        too. As there, a huge sphere that serves as the ground moves neither the middle nor the
        allowance.
        """
        cdef Primitive* primitive
        cdef double reach, huge = 0
        cdef size_t i
        sizes = sorted([each.size for each in self.primitives if each.kind != PLANE])
        if sizes:
            huge = HUGE_RATIO * sizes[(len(sizes) - 1) // 2]
        places = [
            components(each.points[0])
            for each in self.primitives
            if not sizes or 0 < each.size <= huge
        ]
        if places:
            self.center = unwrap([sorted(axis)[len(axis) // 2] for axis in zip(*places)], "center")
        for i in range(self.primitives.size()):
            primitive = &self.primitives[i]
            if primitive.kind == SPHERE:
                reach = primitive.size if primitive.size <= huge else huge / HUGE_RATIO
            else:
                reach = fabs(dot(primitive.normal, subtract(primitive.points[0], self.center)))
                reach += primitive.size * (1 - largest(primitive.normal))
            primitive.epsilon = FLOAT32_ROUNDING * reach + FLOAT64_ROUNDING * primitive.size

    cdef inline double epsilon_at(self, Vector point) noexcept:
        """How far rounding may have moved a point."""
        return (
            FLOAT32_ROUNDING * largest(subtract(point, self.center))
            + 4 * DBL_EPSILON * largest(point)
        )

    def hit(self, ray, t_min=None, t_max=1e999):
        """The closest hit of one ray, or None. The limits are those of `Scene.cast`."""
        cdef bint guarded = t_min is None
        cdef Query query
        read_query(&query, ray, 0 if guarded else not_nan(t_min, "t_min"), not_nan(t_max, "t_max"))
        cdef double origin_epsilon = self.epsilon_at(query.origin)
        cdef double reach = query.t_max * query.speed
        cdef bint is_segment = guarded and isfinite(reach)
        cdef Vector end = along(query.origin, query.direction, reach)
        cdef double end_epsilon = self.epsilon_at(end) + FLOAT32_ROUNDING * fabs(reach) / 4
        cdef Crossing crossing = Crossing(0, False, 0, 0), found = crossing
        cdef const Primitive* primitive
        cdef Py_ssize_t i, closest = -1
        for i in range(<Py_ssize_t>self.primitives.size()):
            primitive = &self.primitives[i]
            if hit_primitive(
                &query, primitive, origin_epsilon + primitive.epsilon if guarded else -1, &found
            ) and not (is_segment and ends_on(&query, primitive, &found, end, end_epsilon)):
                crossing = found
                closest = i
                # Where surfaces coincide but for rounding, the lowest id wins.
                query.t_max = crossing.t - FLOAT64_ROUNDING * fabs(crossing.t)
        if closest < 0:
            return None
        return primitive_hit(&query, &self.primitives[closest], &crossing, self.materials[closest])


cdef inline bint hit_primitive(
    const Query* query, const Primitive* primitive, double epsilon, Crossing* crossing
) noexcept:
    if primitive.kind == SPHERE:
        return hit_sphere(query, primitive.points[0], primitive.size, epsilon, crossing)
    if primitive.kind == PLANE:
        return hit_plane(query, primitive.points[0], primitive.normal, epsilon, crossing)
    return hit_triangle(query, primitive.points, primitive.normal, epsilon, crossing)


cdef inline bint ends_on(
    const Query* query, const Primitive* primitive, const Crossing* crossing, Vector end,
    double epsilon,
) noexcept:
    """Whether a segment ends at this crossing, and not at the sphere's other one or in space."""
    cdef Vector offset = subtract(end, primitive.points[0])
    if primitive.kind != SPHERE:
        return fabs(dot(primitive.normal, offset)) <= epsilon + primitive.epsilon
    return (
        fabs(safe_length(offset) - primitive.size) <= epsilon + primitive.epsilon
        and (dot(offset, query.direction) < 0) == crossing.front_face
    )


cdef inline Hit primitive_hit(
    const Query* query, const Primitive* primitive, const Crossing* crossing, object material
):
    cdef Hit hit
    cdef double b, c
    if primitive.kind == SPHERE:
        hit = sphere_hit(query, primitive.points[0], primitive.size, crossing, material)
    else:
        hit = plane_hit(query, primitive.points[0], primitive.normal, crossing, material)
    if primitive.kind == TRIANGLE:
        b, c = crossing.weight_b, crossing.weight_c
        hit.u = (1 - b - c) * primitive.uv[0][0] + b * primitive.uv[1][0] + c * primitive.uv[2][0]
        hit.v = (1 - b - c) * primitive.uv[0][1] + b * primitive.uv[1][1] + c * primitive.uv[2][1]
    hit.t = max(-FLT_MAX, min(hit.t, FLT_MAX))  # as `Scene.cast` reports so distant a hit
    hit.object_id, hit.primitive_id = primitive.object_id, primitive.primitive_id
    return hit
