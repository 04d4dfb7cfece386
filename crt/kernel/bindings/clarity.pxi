# Records which kinds of primitive rays may pass through, so that other kinds pay nothing for it.

from libc.stdint cimport uint32_t

from crt.kernel.geometry.primitives cimport (
    CLARITIES, CLEAR_GLASS, CUT_OUT, SEE_THROUGH, Bvh, PrimitiveArray,
)
from crt.kernel.records cimport BY_PRIMITIVE, GHOST, INSTANCE, QUADRIC, SPHERE, MaterialRecord
from crt.kernel.shading.opacity cimport has_glass, is_clear_glass
from crt.kernel.util.math cimport has_bit


cdef bint has_clear_places(const PrimitiveArray* array) noexcept:
    """Whether a see-through array's opacity may be 0 anywhere."""
    cdef Py_ssize_t row
    if array.color_source != BY_PRIMITIVE:
        return True
    for row in range(array.count if array.color_step else 1):
        if array.colors[row * array.color_step + 3] == 0:
            return True
    return False


cdef void note_clarity(Bvh* bvh, const PrimitiveArray* array) noexcept:
    """Add an array, whose prototype is known, to the BVH's `clear_kinds`."""
    cdef uint32_t kinds = 1 << array.kind
    cdef const MaterialRecord* material
    cdef Py_ssize_t row
    cdef int clarity
    if array.kind == INSTANCE:
        kinds = array.prototype.kinds
        bvh.refracts |= array.prototype.refracts
        for clarity in range(CLARITIES):
            bvh.clear_kinds[clarity] |= array.prototype.clear_kinds[clarity]
    else:
        for row in range(array.count if array.material_step else 1):
            material = array.materials + row
            bvh.refracts |= has_glass(material)
            if is_clear_glass(material):
                bvh.clear_kinds[<int>CLEAR_GLASS] |= kinds
            elif material.type == <float>GHOST:
                bvh.clear_kinds[<int>CUT_OUT] |= kinds
                bvh.clear_kinds[<int>SEE_THROUGH] |= kinds
    if array.see_through:
        bvh.clear_kinds[<int>SEE_THROUGH] |= kinds
        if has_clear_places(array):
            bvh.clear_kinds[<int>CUT_OUT] |= kinds


cdef void note_huge_spheres(Bvh* bvh) noexcept:
    """A huge sphere is traced as a quadric, so quadrics gain the clarity of spheres."""
    cdef int clarity
    for clarity in range(CLARITIES):
        if bvh.huge_count and has_bit(bvh.clear_kinds[clarity], SPHERE):
            bvh.clear_kinds[clarity] |= 1 << QUADRIC
