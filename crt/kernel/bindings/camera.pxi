# Reads a camera.
from crt.kernel.camera.rays cimport PINHOLE, THIN_LENS, Camera
from crt.kernel.geometry.primitives cimport Bvh, box_middle, box_radius, to_bvh_space
from crt.kernel.queries.staging cimport FAR
from crt.kernel.util.points cimport store_vector
from crt.simd.vector cimport Vector, along, dot, scale, subtract


cdef Camera camera_of(object view, const Bvh* bvh) except *:
    """Carry a `crt.scene.cameras.view.View` into a BVH's space, moving it up if it is far away."""
    cdef Camera camera
    cdef Vector[5] origins, directions
    cdef Vector forward = vector_of_python(view.forward)
    cdef tuple starts = view.origins, steps = view.directions
    cdef int i
    for i in range(5):
        origins[i] = scale(vector_of_python(starts[i]), bvh.scale)
        directions[i] = vector_of_python(steps[i])
    origins[0] = to_bvh_space(bvh, vector_of_python(starts[0]))
    cdef double radius = box_radius(bvh)
    cdef double advance = dot(subtract(box_middle(bvh), origins[0]), forward) - 2 * radius
    if not (bvh.kinds and advance > FAR * radius):
        advance = 0
    camera.advance = advance
    for i in range(5):
        store_vector(camera.origin[i], 1, along(origins[i], directions[i], advance))
        store_vector(camera.direction[i], 1, directions[i])
    camera.type = THIN_LENS if dot(origins[3], origins[3]) > 0 else PINHOLE
    camera.width = view.width
    camera.height = view.height
    return camera
