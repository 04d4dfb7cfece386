# Reads a camera, and lists the directions of its rays.
from libc.math cimport NAN

from crt.kernel.camera.lens cimport LENS_GUESSES, Lens
from crt.kernel.camera.rays cimport (
    DISTORTED, FISHEYE, PANORAMA, PINHOLE, RAY_TABLE, THIN_LENS, Camera, bend_rays, is_affine,
    model_place,
)
from crt.kernel.geometry.primitives cimport Bvh, box_middle, box_radius, to_bvh_space
from crt.kernel.queries.staging cimport FAR
from crt.kernel.util.math cimport INF, ceil_div, grey, select_vectors, store_vectors
from crt.kernel.util.points cimport store_vector
from crt.simd.lanes cimport LANES, Floats, Mask, lane_numbers, splat
from crt.simd.vector cimport Vector, Vectors, along, dot, length, scale, subtract


LENS_GUESS_COUNT = LENS_GUESSES
cdef dict CAMERA_TYPES = {
    "distorted": DISTORTED, "fisheye": FISHEYE, "panorama": PANORAMA, "table": RAY_TABLE,
}


cdef void read_lens(Lens* lens, object given) except *:
    """From a `crt.scene.cameras.lens.Lens`."""
    copy_floats(lens.numerator, given.numerator)
    copy_floats(lens.denominator, given.denominator)
    copy_floats(lens.tangential, given.tangential)
    copy_floats(lens.prism, given.prism)
    copy_floats(lens.guesses, given.guesses)
    lens.limit = given.limit
    lens.guess_rate = given.guess_rate


cdef void read_view(Camera* camera, object view) except *:
    """Read the parts of a `crt.scene.cameras.view.View` that do not depend on the scene."""
    cdef tuple steps = view.directions
    cdef int i
    for i in range(5):
        store_vector(camera.direction[i], 1, vector_of_python(steps[i]))
    camera.width = view.width
    camera.height = view.height
    model = view.model
    if model is None:
        camera.type = THIN_LENS if length(vector_of_python(view.origins[3])) > 0 else PINHOLE
        return
    camera.type = CAMERA_TYPES[model.kind]
    copy_floats(camera.film[0], view.film.flat)
    if camera.type == RAY_TABLE:
        camera.table.origins = strided_array(model.origins)
        camera.table.directions = strided_array(model.directions)
        camera.table.width = model.width
        camera.table.height = model.height
    elif camera.type != PANORAMA:
        read_lens(&camera.lens, model)


cdef Camera camera_of(object view, const Bvh* bvh) except *:
    """Carry a view into a BVH's space, moving it up if it is far away. The view must outlive it."""
    cdef Camera camera
    read_view(&camera, view)
    cdef tuple starts = view.origins, steps = view.directions
    cdef Vector origin = to_bvh_space(bvh, vector_of_python(starts[0]))
    cdef Vector gap = subtract(box_middle(bvh), origin)
    cdef double radius = box_radius(bvh), far = FAR * radius if bvh.kinds else INF
    cdef double ahead = dot(gap, vector_of_python(view.forward))
    cdef double advance = (ahead if is_affine(&camera) else length(gap)) - 2 * radius
    cdef int i
    advance = advance if advance > far else 0
    camera.advance = advance
    if not is_affine(&camera):  # Each ray is moved along its own direction, once that is known.
        camera.table.bvh = bvh
        camera.table.far = far
        store_vector(camera.origin[0], 1, origin)
        return camera
    for i in range(5):
        if i:
            origin = scale(vector_of_python(starts[i]), bvh.scale)
        store_vector(camera.origin[i], 1, along(origin, vector_of_python(steps[i]), advance))
    return camera


cdef struct Directions:
    Camera camera
    float* result


cdef void direction_task(void* context, Py_ssize_t row, int _thread) noexcept nogil:
    cdef const Directions* job = <Directions*>context
    cdef const Camera* camera = &job.camera
    cdef float* to = job.result + 3 * row * camera.width
    cdef float[3][LANES] rows
    cdef Floats x, y = splat(row - (camera.height - 1) * <float>0.5), stretch
    cdef Vectors direction
    cdef Mask present
    cdef int block, at, lane, axis
    for block in range(ceil_div(camera.width, LANES)):
        at = block * LANES
        x = lane_numbers() + (at - (camera.width - 1) * <float>0.5)
        present = bend_rays(camera, model_place(camera, x, y), &direction, &stretch)
        store_vectors(rows[0], select_vectors(present, direction, grey(splat(NAN))))
        for lane in range(min(<int>LANES, camera.width - at)):
            for axis in range(3):
                to[3 * (at + lane) + axis] = rows[axis][lane]


def camera_directions(view, int threads):
    """The unit directions through the pixel centres of a lens or a panorama; NaN for no ray."""
    cdef Directions job
    read_view(&job.camera, view)
    result = np.empty((view.height, view.width, 3), np.float32)
    job.result = <float*>address(result)
    run_parallel(direction_task, &job, view.height, threads)
    return result
