"""A scene's primitives as Python gives them, and the BVH that holds them.

A BVH works in a float32 space of its own: (world - center) * scale, where scale is a power of two.
Its primitives are numbered from 0 through all of its arrays; that number is a primitive's id.
"""
from libc.stdint cimport int32_t, uint32_t, uint8_t

from crt.kernel.geometry.texture_set cimport TextureSet
from crt.kernel.records cimport MaterialRecord, PrimitiveKind
from crt.kernel.util.points cimport StridedArray, widened_floats
from crt.simd.vector cimport Vector, add, length, scale, subtract, vector

cdef extern from *:
    const float FARTHEST "1e12f"  # in a BVH's space; a product of three such numbers is finite

cdef enum:
    MAX_HUGE_SPHERES = 8


cdef enum Clarity:
    # The ways in which rays may pass a surface.
    SEE_THROUGH  # its opacity is below 1 somewhere
    CUT_OUT  # its opacity is 0 somewhere, or it is a ghost
    CLEAR_GLASS  # smooth glass, which the shadow rays of some lights pass
    CLARITIES


cdef struct Bvh


cdef struct GivenPlanes:
    # As `crt.scene.packing.cuts.CutPlanes` has them, in world space.
    int count, uncut_kind
    float setback
    const Vector* points
    const Vector* normals
    const uint8_t* is_last
    const uint8_t* capped


cdef struct CutPlane:
    float normal[3]
    float level  # of the plane along its normal, in the BVH's space
    bint is_last, capped


cdef struct Cuts:
    int uncut_kind
    float setback  # how much deeper the cuts go, as a share of a primitive's radius
    const CutPlane* planes
    const CutPlane* end


cdef struct PrimitiveArray:
    # Primitives of one kind. The Python class of the same name describes the user's arrays.
    PrimitiveKind kind
    uint32_t first, count  # the ids that it owns in its BVH
    const float* colors
    const MaterialRecord* materials
    int color_step  # floats from one primitive's colour to the next; 0 if they share one
    int material_step  # 1, or 0 if they share one material
    int color_source
    bint see_through  # whether its own colours have an opacity below 1
    bint detailed  # whether the colour or the shading normal varies across a primitive
    StridedArray points, ends, radii, end_radii
    const int32_t* faces
    const int32_t* neighbors
    const float* normals
    const float* uv
    TextureSet textures
    # A point in the scene's BVH space, times the rate and plus the phase, is its place in a
    # checker's cells or on a plane's texture.
    float pattern_rate
    float pattern_phase[3]
    GivenPlanes cut_planes
    const Cuts* cuts  # the same, once the BVH is built; NULL if there are none
    const Bvh* prototype  # what instances repeat
    int object_id, object_step, first_primitive, repeat
    const int32_t* ids  # replaces row // repeat in a public id, unless it is NULL
    Py_ssize_t first_light  # its first entry in the map from primitives to lights, or -1


cdef struct Spine:
    # The line that a primitive runs along, in world space, and how wide the primitive is.
    Vector start, end
    double width


cdef struct Bvh:
    const float* nodes
    const float* leaves
    const PrimitiveArray* arrays  # a blank one follows them, which the empty leaf refers to
    int array_count
    uint32_t count  # of primitives
    int depth  # the most levels of nodes, here or in any prototype
    uint32_t kinds  # a bit for each kind of primitive under the root
    # For each Clarity, a bit for each kind of primitive that may have it, here or in a prototype.
    uint32_t clear_kinds[<int>CLARITIES]
    bint refracts  # whether it holds any glass
    float compass[9]  # a Compass, which orients the see-through textures on spheres
    bint large  # whether it is too big for the cache, and so worth prefetching
    bint has_duplicates  # whether a primitive may lie in several leaves; see build/presplit.pxd
    int quadric_count
    int huge_count
    uint32_t huge_ids[MAX_HUGE_SPHERES]  # spheres that are traced as quadrics
    Py_ssize_t light_count
    double center[3]
    double scale
    float low[3]  # the root's bounding box, in the BVH's space
    float high[3]
    double radius  # of a prototype about its box's middle; it bounds a rotated copy more tightly
    float bounding_sphere[4]  # that middle and radius, with room for rounding
    float identity[12]  # the matrix for hits that are not in an instance


cdef inline Vector center_of(const Bvh* bvh) noexcept nogil:
    return vector(bvh.center[0], bvh.center[1], bvh.center[2])


cdef inline Vector to_bvh_space(const Bvh* bvh, Vector point) noexcept nogil:
    return scale(subtract(point, center_of(bvh)), bvh.scale)


cdef inline Vector box_middle(const Bvh* bvh) noexcept nogil:
    """The middle of the BVH's bounding box, in its own space."""
    return scale(add(widened_floats(bvh.low), widened_floats(bvh.high)), 0.5)


cdef inline double box_radius(const Bvh* bvh) noexcept nogil:
    """Half the diagonal of the BVH's bounding box, in its own space."""
    return length(subtract(widened_floats(bvh.high), box_middle(bvh)))


cdef inline const PrimitiveArray* array_of(const Bvh* bvh, uint32_t primitive) noexcept nogil:
    """The array that holds the primitive with this id."""
    cdef int low = 0, count = bvh.array_count, half
    while count > 1:
        half = count // 2
        low += half * (bvh.arrays[low + half].first <= primitive)
        count -= half
    return bvh.arrays + low
