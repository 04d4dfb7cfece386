"""Finds pixels that can see no shape, so that they need no rays."""
from libc.math cimport fabsf
from libc.stdint cimport uint32_t

from crt.kernel.lens cimport Lens, Window
from crt.kernel.maths cimport INF, ROUNDING
from crt.kernel.model cimport CHILD_ROW, KIND_BITS, KIND_MASK, NODE, NODE_SIZE, Tree
from crt.kernel.stream cimport Beam, cull_children
from crt.simd.lanes cimport lowest
from crt.simd.rows cimport WIDTH


cdef inline void affine_range(
    const float* rows, const float* middle, const float* half, float* bounds
) noexcept nogil:
    """The least and most of one axis of a lens's rows, over a rectangle and the whole lens."""
    cdef float center = rows[0] + rows[3] * middle[0] + rows[6] * middle[1]
    cdef float spread = fabsf(rows[3]) * half[0] + fabsf(rows[6]) * half[1]
    spread += fabsf(rows[9]) + fabsf(rows[12]) + (fabsf(rows[0]) + fabsf(center)) * ROUNDING
    bounds[0] = center - spread
    bounds[1] = center + spread


cdef inline uint32_t bound_rays(
    Beam* beam, const Lens* lens, const Window* pixels
) noexcept nogil:
    """Bound all rays through some pixels. Returns a bit for each octant that they may be in."""
    cdef float[2] middle = [
        pixels.left + (pixels.width - lens.width) * <float>0.5,
        pixels.top + (pixels.height - lens.height) * <float>0.5,
    ]
    cdef float[2] half = [pixels.width * <float>0.51, pixels.height * <float>0.51]
    cdef float[2] heading
    cdef uint32_t octants = 0xff, backward
    cdef int i
    beam.t[0] = beam.t[1] = INF
    for i in range(3):
        affine_range(&lens.origin[0][i], middle, half, beam.origin[i])
        affine_range(&lens.direction[0][i], middle, half, heading)
        backward = 0xf0ccaa >> 8 * i
        octants &= (backward if heading[0] <= 0 else 0) | (~backward if heading[1] >= 0 else 0)
        beam.inverse[i][0] = 1 / max(-heading[0], heading[1], <float>1e-12)
        beam.inverse[i][1] = 1 / max(heading[0], -heading[1], <float>1e-12)
    return octants


cdef inline bint may_meet(
    const Tree* tree, const Beam* beam, int octant, uint32_t reference, int levels
) noexcept nogil:
    """False if so many levels of a subtree show that the beam meets none of its leaves."""
    if reference & KIND_MASK != NODE or levels == 0:
        return True
    cdef const float* node = tree.nodes + <size_t>(reference >> KIND_BITS) * NODE_SIZE
    cdef uint32_t certain
    cdef uint32_t possible = cull_children(node, beam, octant, &certain)
    while possible:
        reference = (<const uint32_t*>node)[CHILD_ROW * WIDTH + lowest(possible)]
        if may_meet(tree, beam, octant, reference, levels - 1):
            return True
        possible &= possible - 1
    return False


cdef inline bint is_blank(
    const Tree* tree, const Lens* lens, const Window* pixels, int levels
) noexcept nogil:
    """Whether all rays through these pixels surely miss the tree, by its first `levels`."""
    cdef Beam beam
    cdef uint32_t octants = bound_rays(&beam, lens, pixels)
    while octants:
        if may_meet(tree, &beam, lowest(octants), NODE, levels):
            return False
        octants &= octants - 1
    return True
