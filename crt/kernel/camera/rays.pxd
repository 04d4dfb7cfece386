"""Makes camera rays."""
from crt.kernel.bvh.traverse.batch cimport RayBatch, put_vectors
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.util.math cimport INF, splat_vector
from crt.simd.lanes cimport Floats, splat, store
from crt.simd.vector cimport Vectors, along, length, scale

cdef enum CameraType:
    PINHOLE  # orthographic cameras too
    THIN_LENS


cdef struct Camera:
    CameraType type
    # Origins and directions are affine in the place on the film (x and y, in pixels from its
    # middle) and on the lens (u and v, in the unit disc). The rows are for 1, x, y, u and v.
    # Directions have a depth of 1.
    float origin[5][3]
    float direction[5][3]
    float advance  # how far in front of a distant camera its origins lie, to keep their precision
    int width, height


cdef inline bint is_affine(const Camera* camera) noexcept nogil:
    """Whether the rows of `origin` and `direction` describe every ray, as culling assumes."""
    return camera.type in (PINHOLE, THIN_LENS)


cdef inline Vectors affine(const float* rows, Floats x, Floats y) noexcept nogil:
    return along(along(splat_vector(rows), splat_vector(rows + 3), x), splat_vector(rows + 6), y)


cdef inline Floats generate_rays(
    RayBatch* rays, int at, const Camera* camera, Floats x, Floats y, const Pair* on_lens
) noexcept nogil:
    """Write the rays through these places on the film. Returns their length per unit of depth.

    `on_lens` is a point in the unit disc, or NULL for the middle of the lens.
    """
    cdef Vectors origin = affine(camera.origin[0], x, y)
    cdef Vectors direction = affine(camera.direction[0], x, y)
    if on_lens != NULL:
        origin = along(origin, splat_vector(camera.origin[3]), on_lens.u)
        origin = along(origin, splat_vector(camera.origin[4]), on_lens.v)
        direction = along(direction, splat_vector(camera.direction[3]), on_lens.u)
        direction = along(direction, splat_vector(camera.direction[4]), on_lens.v)
    cdef Floats stretch = length(direction)
    put_vectors(&rays.origin, at, origin)
    put_vectors(&rays.direction, at, scale(direction, 1 / stretch))
    store(rays.t_min + at, stretch * -camera.advance)
    store(rays.t + at, splat(INF))
    return stretch
