"""Casts the rays through a camera's pixel centres."""
from crt.kernel.bvh.traverse.batch cimport RayBatch
from crt.kernel.bvh.traverse.trace cimport trace
from crt.kernel.bvh.traverse.tracer cimport Tracer
from crt.kernel.camera.pixels cimport TILE_PIXELS, Pixels, Window, list_pixels, tile_part
from crt.kernel.camera.rays cimport Camera, generate_rays, is_affine
from crt.kernel.queries.cast cimport HitOutputs, report
from crt.kernel.queries.staging cimport QueryBatch
from crt.kernel.util.math cimport ceil_div
from crt.simd.lanes cimport LANES, Floats, load, splat, store


cdef inline void cast_tile(
    Tracer* tracer, QueryBatch* batch, const Camera* camera, const Window* window,
    const HitOutputs* outputs, float* depths, Py_ssize_t tile,
) noexcept nogil:
    """Cast the rays through a tile's pixel centres. `depths` may be NULL."""
    cdef RayBatch* rays = &batch.rays
    cdef Pixels pixels
    cdef Window part = tile_part(window, tile, 0, TILE_PIXELS)
    cdef Floats unit = splat(1 / tracer.bvh.scale), stretch
    cdef HitOutputs depth_only = HitOutputs(depths, NULL, NULL, NULL, NULL)
    cdef int block, at
    pixels.count = 0
    list_pixels(&pixels, camera, window, &part)
    rays.count = pixels.count
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        stretch = generate_rays(
            rays, at, camera, load(pixels.x + at) + 0.5, load(pixels.y + at) + 0.5, NULL
        )
        store(batch.unit + at, unit / stretch)
        if is_affine(camera):
            store(batch.advance + at, unit * camera.advance)
        else:
            store(batch.advance + at, -load(rays.t_min + at) * unit / stretch)
    trace(tracer, rays, False, False)
    if depths != NULL:
        report(batch, &depth_only, pixels.window_index)
    if outputs.t != NULL or outputs.records != NULL:
        for block in range(ceil_div(rays.count, LANES)):
            at = block * LANES
            store(batch.unit + at, unit)
            store(batch.advance + at, -load(rays.t_min + at) * unit)
        report(batch, outputs, pixels.window_index)
