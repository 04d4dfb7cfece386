"""Which primitives are there for a query, and whether a point is inside a solid one."""
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport leaf_size, leaf_slot, reference_kind
from crt.kernel.geometry.clipped cimport CLIPPED_CUTS, uncut_height
from crt.kernel.geometry.cone cimport Cones, cones_in_leaf
from crt.kernel.geometry.cuts cimport cut_height, cuts_at
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW, LeafView, array_at, id_at
from crt.kernel.geometry.primitives cimport CUT_OUT, Bvh, Cuts, GivenPlanes, PrimitiveArray
from crt.kernel.geometry.quadric cimport quadric_slot
from crt.kernel.queries.closest cimport (
    closest_on_primitives, closest_on_round_cones, quadric_offset,
)
from crt.kernel.records cimport BY_PRIMITIVE, CLIPPED, GHOST, INSTANCE, TUBE, PrimitiveKind
from crt.kernel.shading.opacity cimport material_at, plain_opacity
from crt.kernel.util.math cimport splat_vector
from crt.simd.lanes cimport Floats, bits, lowest
from crt.simd.rows cimport ROWS_AT_ONCE, WIDTH
from crt.simd.vector cimport Vector, Vectors, dot, subtract


cdef inline bint is_absent(const Bvh* scene, uint32_t slot, uint32_t inner_slot) noexcept nogil:
    """Whether a primitive is a ghost, or has an opacity of 0 all over."""
    return scene.clear_kinds[<int>CUT_OUT] != 0 and (
        plain_opacity(scene, slot, inner_slot) == 0
        or material_at(scene, slot, inner_slot).type == <float>GHOST
    )


cdef inline bint is_row_absent(const PrimitiveArray* array, size_t row) noexcept nogil:
    """As `is_absent`, by an array's own colours and materials."""
    if array.kind != INSTANCE and array.materials[row * array.material_step].type == <float>GHOST:
        return True
    return (
        array.see_through and array.color_source == BY_PRIMITIVE
        and array.colors[row * array.color_step + 3] == 0
    )


cdef inline uint32_t inside_clipped(const float* geometry, int size, Vectors point) noexcept nogil:
    """A bit for each of a leaf's clipped primitives that holds the point."""
    cdef const Cuts* cuts
    cdef Cones cones
    cdef Vectors normal
    cdef Floats height
    cdef uint32_t inside = 0
    cdef int i
    for i in range(size):
        cuts = cuts_at(
            geometry + i + CLIPPED_CUTS * WIDTH, geometry + i + (CLIPPED_CUTS + 1) * WIDTH
        )
        cones = cones_in_leaf(LeafView(geometry + i, NULL), point)
        height = uncut_height(cuts, &cones, &normal)
        cut_height(cuts, point, cones.radius * cuts.setback, &height, &normal)
        inside |= (bits((height < 0) & (cones.radius > 0)) & 1) << i
    return inside


cdef inline bint inside_leaf(const Bvh* bvh, uint32_t reference, const float* point) noexcept nogil:
    """Whether a point is inside any of a leaf's solid primitives."""
    cdef const float* leaves[ROWS_AT_ONCE]
    cdef const PrimitiveArray* array
    cdef uint32_t slot = leaf_slot(reference), inside, column
    cdef int row, kind = reference_kind(reference)
    cdef LeafView view = LeafView(NULL, &leaves[0])
    cdef Cones tubes
    for row in range(ROWS_AT_ONCE):
        leaves[row] = bvh.leaves + slot + GEOMETRY_ROW * WIDTH
    if kind == CLIPPED:
        inside = inside_clipped(leaves[0], leaf_size(bvh.leaves + slot), splat_vector(point))
    elif kind == TUBE:  # Its joints do not matter here.
        tubes = cones_in_leaf(view, splat_vector(point))
        inside = bits(closest_on_round_cones(view, &tubes).inside)
    else:
        inside = bits(closest_on_primitives(<PrimitiveKind>kind, view, splat_vector(point)).inside)
    inside &= (1 << WIDTH) - 1
    while inside and bvh.clear_kinds[<int>CUT_OUT]:
        column = slot + lowest(inside)
        array = array_at(bvh, column)
        if not is_row_absent(array, id_at(bvh.leaves, column) - array.first):
            break
        inside &= inside - 1
    return inside != 0


cdef inline bint inside_quadric(const Bvh* bvh, int index, Vector point) noexcept nogil:
    """Whether a world point is behind a plane or within a huge sphere, and is not cut away."""
    cdef const GivenPlanes* planes = &array_at(bvh, quadric_slot(index)).cut_planes
    cdef Vector outward
    cdef bint beyond_all = True
    cdef int i
    for i in range(planes.count):
        beyond_all &= dot(subtract(point, planes.points[i]), planes.normals[i]) > 0
        if planes.is_last[i]:
            if beyond_all:
                return False
            beyond_all = True
    return (
        quadric_offset(bvh, index, point, &outward) < 0
        and not is_absent(bvh, quadric_slot(index), 0)
    )
