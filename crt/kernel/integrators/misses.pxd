"""What becomes of paths that hit nothing: they see the sky or the backdrop."""
from crt.kernel.bvh.traverse.batch cimport RayBatch, has_hit, keep_lanes
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.shadow_catcher cimport catch_shadows
from crt.kernel.integrators.state cimport (
    PATH_ROWS, SEEKS_EMITTERS, THROUGH_GLASS, Paths, ThreadState, film_add, has_flag, read_paths,
)
from crt.kernel.lights.environment cimport environment_radiance
from crt.kernel.records cimport WHITTED
from crt.kernel.util.math cimport ceil_div, first_lanes, grey, mask_vectors, select_vectors
from crt.simd.lanes cimport LANES, Mask, bits, splat, zero_unless
from crt.simd.vector cimport Vectors, multiply, scale


cdef inline void shade_misses(ThreadState* thread, int at, Mask lanes) noexcept nogil:
    cdef const RenderSetup* setup = thread.setup
    cdef Paths paths = read_paths(thread, at)
    cdef Mask from_camera = paths.depth == 0
    cdef Vectors light = grey(splat(0))
    if setup.shading == WHITTED:  # Its ambient term stands for the sky's diffuse light.
        lanes = lanes & ~has_flag(&paths, SEEKS_EMITTERS)
    if setup.environment.black:
        lanes = lanes & from_camera
    if not bits(lanes):
        return
    if not setup.backdrop or bits(lanes & ~from_camera):
        light = environment_radiance(&setup.environment, paths.direction, paths.pdf)
        light = multiply(paths.throughput, light)
    if setup.environment.behind_glass and setup.bvh.refracts:
        light = select_vectors(
            has_flag(&paths, THROUGH_GLASS),
            scale(paths.throughput, setup.environment.behind_glass / paths.medium), light,
        )
    if setup.backdrop:
        light = mask_vectors(~from_camera, light)
    if setup.has_shadow_catcher and bits(lanes & from_camera):
        catch_shadows(thread, &paths, lanes & from_camera)
    film_add(thread, paths.film_offset, lanes, light, zero_unless(from_camera, paths.throughput.x))


cdef inline void retire_misses(ThreadState* thread, bint keep_hits) noexcept nogil:
    """Shade the traced batch's misses, and leave only its hits in it."""
    cdef RayBatch* rays = &thread.rays
    cdef Mask valid, hit
    cdef int block, at, kept = 0
    for block in range(ceil_div(rays.count, LANES)):
        at = block * LANES
        valid = first_lanes(rays.count - at)
        hit = has_hit(rays, at)
        if bits(valid & ~hit):
            shade_misses(thread, at, valid & ~hit)
        if keep_hits:
            kept = keep_lanes(rays, &thread.paths, PATH_ROWS, at, kept, bits(valid & hit))
    rays.count = kept
