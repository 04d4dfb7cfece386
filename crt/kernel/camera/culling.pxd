"""Empty-tile culling: finds pixels that can see no primitive, so that they need no rays."""
from libc.math cimport fabsf
from libc.stdint cimport uint32_t

from crt.kernel.bvh.layout cimport NODE
from crt.kernel.bvh.traverse.frustum cimport Frustum, cull_children
from crt.kernel.bvh.traverse.visit cimport visit_bvh
from crt.kernel.camera.pixels cimport Window
from crt.kernel.camera.rays cimport Camera, is_affine
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.util.math cimport INF, ROUNDING, pop_lowest


cdef struct TileFrustum:
    Frustum frustum
    int octant


cdef inline void affine_range(
    const float* rows, const float* middle, const float* half, float* bounds
) noexcept nogil:
    """The least and greatest of one axis of a camera's rows, over a rectangle and the lens."""
    cdef float center = rows[0] + rows[3] * middle[0] + rows[6] * middle[1]
    cdef float spread = fabsf(rows[3]) * half[0] + fabsf(rows[6]) * half[1]
    spread += fabsf(rows[9]) + fabsf(rows[12]) + (fabsf(rows[0]) + fabsf(center)) * ROUNDING
    bounds[0] = center - spread
    bounds[1] = center + spread


cdef inline uint32_t bound_rays(
    Frustum* frustum, const Camera* camera, const Window* pixels
) noexcept nogil:
    """Bound all rays through some pixels. Returns a bit for each octant that they may head into."""
    cdef float[2] middle = [
        pixels.left + (pixels.width - camera.width) * <float>0.5,
        pixels.top + (pixels.height - camera.height) * <float>0.5,
    ]
    cdef float[2] half = [pixels.width * <float>0.51, pixels.height * <float>0.51]
    cdef uint32_t[3] backward = [0b10101010, 0b11001100, 0b11110000]  # octants, for each axis
    cdef uint32_t octants = 0b11111111
    cdef float[2] heading
    cdef int axis
    frustum.t[0] = frustum.t[1] = INF
    for axis in range(3):
        affine_range(&camera.origin[0][axis], middle, half, frustum.origin[axis])
        affine_range(&camera.direction[0][axis], middle, half, heading)
        if heading[0] > 0:
            octants &= ~backward[axis]
        if heading[1] < 0:
            octants &= backward[axis]
        frustum.inverse[axis][0] = 1 / max(-heading[0], heading[1], <float>1e-12)
        frustum.inverse[axis][1] = 1 / max(heading[0], -heading[1], <float>1e-12)
    return octants


cdef inline uint32_t children_in_view(void* context, const float* node) noexcept nogil:
    cdef const TileFrustum* tile = <TileFrustum*>context
    cdef uint32_t certain
    return cull_children(node, &tile.frustum, tile.octant, &certain)


cdef inline bint stop_at_first(void* _context, uint32_t _reference) noexcept nogil:
    return True


cdef inline bint is_empty_tile(
    const Bvh* bvh, const Camera* camera, const Window* pixels, int levels
) noexcept nogil:
    """Whether the BVH's first `levels` show that all rays through these pixels miss it."""
    if not is_affine(camera):
        return False
    cdef TileFrustum tile
    cdef uint32_t octants = bound_rays(&tile.frustum, camera, pixels)
    while octants:
        tile.octant = pop_lowest(&octants)
        if visit_bvh(bvh, NODE, levels, children_in_view, stop_at_first, &tile):
            return False
    return True
