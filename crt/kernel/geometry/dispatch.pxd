"""Chooses each operation on a primitive by its kind.

Cython turns each chain below into a C switch, and the build treats a switch that lacks a kind as an
error. So a new kind does not compile until every function here handles it. Where the caller passes
a constant kind, the compiler removes the switch.
"""
from crt.kernel.geometry.capsule cimport (
    CAPSULE_ROWS, capsule_support, capsule_surface, intersect_capsules,
)
from crt.kernel.geometry.clipped cimport (
    CLIPPED_ROWS, clipped_support, clipped_surface, intersect_clipped, write_clipped,
)
from crt.kernel.geometry.cone cimport (
    CONE_ROWS, Cones, cone_support, cone_surface, cones_in_leaf, cylinders_in_leaf, intersect_cones,
    meets_outline, segment_bounds, segment_fragment, segment_of, segment_spine, write_cone,
    write_cylinder,
)
from crt.kernel.geometry.cuts cimport MAX_CUT_PLANES
from crt.kernel.geometry.instance cimport (
    INSTANCE_ROWS, instance_bounds, instance_support, write_instance,
)
from crt.kernel.geometry.leaf cimport (
    GEOMETRY_ROW, HitPrimitives, LeafView, SurfaceDistance, write_id_and_tag,
)
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray, Spine
from crt.kernel.geometry.quadric cimport QUADRIC_ROWS, quadric_surface, write_quadric
from crt.kernel.geometry.rays cimport Rays
from crt.kernel.geometry.sphere cimport (
    SPHERE_ROWS, intersect_spheres, sphere_bounds, sphere_support, sphere_surface, write_sphere,
)
from crt.kernel.geometry.triangle cimport (
    TRIANGLE_ROWS, intersect_triangles, triangle_bounds, triangle_fragment_bounds, triangle_spine,
    triangle_support, triangle_surface, write_triangle,
)
from crt.kernel.geometry.tube cimport (
    TUBE_JOINTS, TUBE_ROWS, intersect_tubes, tube_surface, write_tube,
)
from crt.kernel.records cimport (
    CAPSULE, CLIPPED, CONE, INSTANCE, QUADRIC, SPHERE, TRIANGLE, TUBE, PrimitiveKind,
)
from crt.kernel.util.math cimport INF
from crt.kernel.util.points cimport point_at
from crt.simd.lanes cimport Floats, Mask, splat
from crt.simd.rows cimport WIDTH
from crt.simd.vector cimport Vector, Vectors, vector


cdef inline int leaf_rows(PrimitiveKind kind) noexcept nogil:
    """The rows of a leaf, with those of ids and tags. It must not exceed MAX_LEAF_ROWS."""
    cdef int rows = 0
    if kind == SPHERE:
        rows = SPHERE_ROWS
    elif kind == TRIANGLE:
        rows = TRIANGLE_ROWS
    elif kind == CAPSULE:
        rows = CAPSULE_ROWS
    elif kind == CONE:
        rows = CONE_ROWS
    elif kind == INSTANCE:
        rows = INSTANCE_ROWS
    elif kind == QUADRIC:
        rows = QUADRIC_ROWS
    elif kind == TUBE:
        rows = TUBE_ROWS
    elif kind == CLIPPED:
        rows = CLIPPED_ROWS
    return GEOMETRY_ROW + rows


cdef inline int busy_rows(PrimitiveKind kind) noexcept nogil:
    """How many geometry rows most intersection tests read, and so are worth prefetching."""
    return <int>TUBE_JOINTS if kind == TUBE else leaf_rows(kind) - GEOMETRY_ROW


cdef inline int leaf_capacity(int kind) noexcept nogil:
    return 1 if kind == INSTANCE else <int>WIDTH


cdef inline int most_crossings(int kind) noexcept nogil:
    """How often a line may cross one primitive."""
    if kind == CLIPPED:
        return 2 * (MAX_CUT_PLANES + 1)
    return 1 if kind == TRIANGLE else 2


cdef inline void primitive_bounds(
    const PrimitiveArray* array, Py_ssize_t row, Vector* low, Vector* high
) noexcept nogil:
    """The bounding box in world space. A plane has none, and gives its point."""
    low[0] = high[0] = vector(0.0, 0.0, 0.0)
    if array.kind == SPHERE:
        sphere_bounds(array, row, low, high)
    elif array.kind == TRIANGLE:
        triangle_bounds(array, row, low, high)
    elif array.kind in (CAPSULE, CONE, TUBE, CLIPPED):
        segment_bounds(segment_of(array, row), low, high)
    elif array.kind == INSTANCE:
        instance_bounds(array, row, low, high)
    elif array.kind == QUADRIC:
        low[0] = high[0] = point_at(&array.points, row, 0)


cdef inline bint primitive_spine(
    const PrimitiveArray* array, Py_ssize_t row, Spine* spine
) noexcept nogil:
    """Find the line along which a primitive may be split. Returns False if its kind has none."""
    cdef int kind = array.kind
    if kind == TRIANGLE:
        spine[0] = triangle_spine(array, row)
    elif kind in (CAPSULE, CONE, TUBE, CLIPPED):
        spine[0] = segment_spine(segment_of(array, row))
    else:
        return False
    return True


cdef inline void fragment_bounds(
    const PrimitiveArray* array, Py_ssize_t row, double first, double last, Vector* low,
    Vector* high,
) noexcept nogil:
    """The box around the part of a primitive between two shares of the way along its spine."""
    if array.kind == TRIANGLE:
        triangle_fragment_bounds(array, row, first, last, low, high)
    else:
        segment_bounds(segment_fragment(segment_of(array, row), first, last), low, high)


cdef inline double primitive_support(
    PrimitiveKind kind, const PrimitiveArray* array, Py_ssize_t row, Vector toward
) noexcept nogil:
    """The greatest `toward . p` over the primitive's points, in world space."""
    cdef double support = -INF
    if kind == SPHERE:
        support = sphere_support(array, row, toward)
    elif kind == TRIANGLE:
        support = triangle_support(array, row, toward)
    elif kind in (CAPSULE, TUBE):
        support = capsule_support(segment_of(array, row), toward)
    elif kind == CONE:
        support = cone_support(segment_of(array, row), toward)
    elif kind == INSTANCE:
        support = instance_support(array, row, toward)
    elif kind == QUADRIC:
        pass  # Planes do not count toward bounds or framing.
    elif kind == CLIPPED:
        support = clipped_support(array, row, toward)
    return support


cdef inline void write_primitive(
    PrimitiveKind kind, const Bvh* bvh, const PrimitiveArray* array, Py_ssize_t row, float* column
) noexcept nogil:
    """Write a primitive's column of a leaf. `kind` is QUADRIC for a huge sphere."""
    cdef float* geometry = column + GEOMETRY_ROW * WIDTH
    write_id_and_tag(bvh, array, array.first + row, kind, column)
    if kind == SPHERE:
        write_sphere(bvh, array, row, geometry)
    elif kind == TRIANGLE:
        write_triangle(bvh, array, row, geometry)
    elif kind == CAPSULE:
        write_cylinder(bvh, segment_of(array, row), geometry)
    elif kind == CONE:
        write_cone(bvh, segment_of(array, row), geometry)
    elif kind == INSTANCE:
        write_instance(bvh, array, row, geometry)
    elif kind == QUADRIC:
        write_quadric(bvh, array, row, geometry)
    elif kind == TUBE:
        write_tube(bvh, array, row, geometry)
    elif kind == CLIPPED:
        write_clipped(bvh, array, row, geometry)


cdef inline bint has_outline(int kind) noexcept nogil:
    """Whether `meets_primitive_outlines` is worth calling before the kind's full test."""
    return kind in (CAPSULE, CONE, TUBE)


cdef inline Mask meets_primitive_outlines(
    int kind, const Rays* rays, LeafView view
) noexcept nogil:
    """The lanes whose rays may hit, for a kind that `has_outline`."""
    cdef Cones cones = cylinders_in_leaf(view, rays.origin)
    if kind != CAPSULE:
        cones = cones_in_leaf(view, rays.origin)
    return meets_outline(&cones, rays.direction)


cdef inline Floats intersect_primitives(
    PrimitiveKind kind, const Rays* rays, LeafView view
) noexcept nogil:
    """The distance to each lane's first hit, or infinity."""
    cdef Floats t = splat(INF)
    if kind == SPHERE:
        t = intersect_spheres(rays, view)
    elif kind == TRIANGLE:
        t = intersect_triangles(rays, view)
    elif kind == CAPSULE:
        t = intersect_capsules(rays, view)
    elif kind == CONE:
        t = intersect_cones(rays, view)
    elif kind in (INSTANCE, QUADRIC):
        pass  # The traversal enters instances itself, and tests quadrics before the BVH.
    elif kind == TUBE:
        t = intersect_tubes(rays, view)
    elif kind == CLIPPED:
        t = intersect_clipped(rays, view)
    return t


cdef inline void primitive_surface(
    PrimitiveKind kind, HitPrimitives* hits, Vectors point, SurfaceDistance* surface
) noexcept nogil:
    """How a point lies relative to each lane's primitive. Lanes of another kind get garbage."""
    if kind == SPHERE:
        surface[0] = sphere_surface(hits, point)
    elif kind == TRIANGLE:
        surface[0] = triangle_surface(hits, point)
    elif kind == CAPSULE:
        surface[0] = capsule_surface(hits, point)
    elif kind == CONE:
        surface[0] = cone_surface(hits, point)
    elif kind == QUADRIC:
        surface[0] = quadric_surface(hits, point)
    elif kind == INSTANCE:
        pass  # A hit in an instance has the kind of the primitive inside it.
    elif kind == TUBE:
        surface[0] = tube_surface(hits, point)
    elif kind == CLIPPED:
        surface[0] = clipped_surface(hits, point)
