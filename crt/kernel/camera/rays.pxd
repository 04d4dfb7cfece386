"""Makes camera rays."""
from crt.kernel.bvh.traverse.batch cimport RayBatch, put_vectors
from crt.kernel.camera.lens cimport Lens, undistort
from crt.kernel.camera.table cimport CameraRays, RayTable, look_up_rays
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.sampling.warps cimport on_circle
from crt.kernel.util.math cimport (
    INF, INVERSE_PI, combine, first_lanes, mask_vectors, project, select_vectors, splat_vector,
)
from crt.simd.lanes cimport (
    LANES, Floats, Mask, maximum, round_down, select, splat, sqrt, store, zero_unless,
)
from crt.simd.vector cimport Vectors, along, length, normalized, scale, vector

cdef enum CameraType:
    PINHOLE  # orthographic cameras too
    THIN_LENS
    DISTORTED
    FISHEYE
    PANORAMA
    RAY_TABLE


cdef struct Camera:
    CameraType type
    # Origins and directions are affine in the place on the film (x and y, in pixels from its
    # middle) and on the lens (u and v, in the unit disc). The rows are for 1, x, y, u and v.
    # Directions have a depth of 1.
    float origin[5][3]
    float direction[5][3]
    float advance  # how far in front of a distant camera its origins lie, to keep their precision
    int width, height
    # The other types take (x, y, 1) through the homography `film` to a place of their own model.
    # The first rows of their `direction` are forward, right and down.
    float film[3][3]
    Lens lens
    RayTable table


cdef inline bint is_affine(const Camera* camera) noexcept nogil:
    """Whether the rows of `origin` and `direction` describe every ray, as culling assumes."""
    return <int>camera.type in (PINHOLE, THIN_LENS)


cdef inline Vectors affine(const float* rows, Floats x, Floats y) noexcept nogil:
    return along(along(splat_vector(rows), splat_vector(rows + 3), x), splat_vector(rows + 6), y)


cdef inline Pair model_place(const Camera* camera, Floats x, Floats y) noexcept nogil:
    cdef Vectors place = project(
        splat_vector(camera.film[0]), splat_vector(camera.film[1]), splat_vector(camera.film[2]),
        vector(x, y, splat(1)),
    )
    return Pair(place.x / place.z, place.y / place.z)


cdef inline Pair cosine_and_sine(Floats radians) noexcept nogil:
    cdef Floats turns = radians * (INVERSE_PI / 2)
    return on_circle(turns - round_down(turns))


cdef inline Mask bend_rays(
    const Camera* camera, Pair place, Vectors* direction, Floats* stretch
) noexcept nogil:
    """The unit directions of a lens's or a panorama's places. Returns the lanes that have one."""
    cdef Mask present = first_lanes(LANES)
    cdef Vectors local  # forward, right and down
    cdef Pair around, down
    cdef Floats angle
    if camera.type == PANORAMA:
        around = cosine_and_sine(place.u)
        down = cosine_and_sine(place.v)
        local = vector(down.u * around.u, down.u * around.v, down.v)
    else:
        present = undistort(&camera.lens, place, &place)
        local = vector(splat(1), place.u, place.v)
    if camera.type == FISHEYE:
        angle = maximum(sqrt(place.u * place.u + place.v * place.v), splat(1e-18))
        around = cosine_and_sine(angle)
        local = vector(around.u, place.u / angle * around.v, place.v / angle * around.v)
    cdef Vectors world = combine(
        splat_vector(camera.direction[0]), splat_vector(camera.direction[1]),
        splat_vector(camera.direction[2]), local,
    )
    direction[0] = normalized(world)
    stretch[0] = splat(1) if camera.type == PANORAMA else length(world) / local.x
    return present


cdef inline Floats generate_model_rays(
    RayBatch* rays, int at, const Camera* camera, Floats x, Floats y
) noexcept nogil:
    """As `generate_rays`, for a camera that is not affine. Where there is no ray, `t` is -1."""
    cdef Pair place = model_place(camera, x, y)
    cdef Floats stretch = splat(1)
    cdef CameraRays made
    cdef Mask present
    if camera.type == RAY_TABLE:
        present = look_up_rays(&camera.table, place, &made)
    else:
        present = bend_rays(camera, place, &made.direction, &stretch)
        made.advance = splat(camera.advance)
        made.origin = along(splat_vector(camera.origin[0]), made.direction, made.advance)
    put_vectors(&rays.origin, at, mask_vectors(present, made.origin))
    put_vectors(
        &rays.direction, at,
        select_vectors(present, made.direction, splat_vector(camera.direction[0])),
    )
    store(rays.t_min + at, zero_unless(present, -made.advance))
    store(rays.t + at, select(present, splat(INF), splat(-1)))
    return stretch


cdef inline Floats generate_rays(
    RayBatch* rays, int at, const Camera* camera, Floats x, Floats y, const Pair* on_lens
) noexcept nogil:
    """Write the rays through these places on the film. Returns their length per unit of depth.

    `on_lens` is a point in the unit disc, or NULL for the middle of the lens.
    """
    if not is_affine(camera):
        return generate_model_rays(rays, at, camera, x, y)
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
