"""Texture coordinates at hits, and the directions in which they rise."""
from libc.stdint cimport int32_t

from crt.kernel.geometry.cone cimport CONE_AXIS, lanes_with_axis
from crt.kernel.geometry.instance cimport normal_to_scene
from crt.kernel.geometry.leaf cimport HitPrimitives, hit_vector, lanes_of
from crt.kernel.geometry.primitives cimport PrimitiveArray
from crt.kernel.geometry.triangle cimport TRIANGLE_A, TRIANGLE_B, TRIANGLE_C
from crt.kernel.records cimport QUADRIC, TRIANGLE
from crt.kernel.shading.interaction cimport SurfaceInteraction
from crt.kernel.shading.patterns cimport SurfacePoints, plane_place, wrap_textures
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport select_vectors, splat_vector
from crt.simd.lanes cimport LANES, Floats, Mask, bits, follow, load, mul_add, select
from crt.simd.vector cimport Vectors, along, cross, scale, subtract, vector


cdef struct Texcoords:
    Floats u, v
    # On a triangle, how much they change from its first corner to its second and to its third.
    Floats u_steps[2]
    Floats v_steps[2]
    Mask wrapped  # the lanes on spheres and cylinders, which a picture wraps


cdef inline const float* vertex_uv(
    const PrimitiveArray* array, size_t vertex, int uv_set
) noexcept nogil:
    cdef int extra = array.textures.extra_uv_sets
    if 0 < uv_set <= extra:
        return array.textures.extra_uv + 2 * (vertex * extra + uv_set - 1)
    return array.uv + 2 * vertex


cdef inline void blend_corner_uvs(
    Texcoords* coords, const HitPrimitives* hits, const SurfacePoints* places, const int* uv_sets
) noexcept nogil:
    cdef const float* corners[3][LANES]
    cdef float[2] none = [0, 0]
    cdef const PrimitiveArray* array
    cdef const int32_t* face
    cdef int lane, corner
    for lane in range(LANES):
        array = hits.array[lane]
        corners[0][lane] = corners[1][lane] = corners[2][lane] = none
        if array.kind == TRIANGLE and array.uv != NULL:
            face = array.faces + 3 * <size_t>hits.primitive[lane]
            for corner in range(3):
                corners[corner][lane] = vertex_uv(array, face[corner], uv_sets[lane])
    coords.u = follow(corners[0], 0)
    coords.v = follow(corners[0], 1)
    for corner in range(2):
        coords.u_steps[corner] = follow(corners[corner + 1], 0) - coords.u
        coords.v_steps[corner] = follow(corners[corner + 1], 1) - coords.v
    for corner in range(2):
        coords.u = mul_add(coords.u_steps[corner], load(places.weights[corner + 1]), coords.u)
        coords.v = mul_add(coords.v_steps[corner], load(places.weights[corner + 1]), coords.v)


cdef inline void find_texcoords(
    Texcoords* coords, HitPrimitives* hits, const SurfaceInteraction* surface,
    const Compass* compass, SurfacePoints* places, const int* uv_sets,
) noexcept nogil:
    """`places` comes from `locate_points`. A mesh with no `uv` gives 0."""
    cdef Mask triangles = lanes_of(hits, TRIANGLE)
    cdef const PrimitiveArray* array
    cdef float[LANES] wraps
    cdef int lane, axis
    blend_corner_uvs(coords, hits, places, uv_sets)
    coords.wrapped = ~triangles
    if not bits(coords.wrapped):
        return
    wrap_textures(places, hits, surface, compass, lanes_with_axis(hits))
    for lane in range(LANES):
        array = hits.array[lane]
        wraps[lane] = array.kind != QUADRIC
        if array.kind == QUADRIC:
            for axis in range(2):
                places.uv[axis][lane] = plane_place(array, places, lane, array.uv + 3 * axis)
    coords.wrapped = ~triangles & (load(wraps) > 0)
    coords.u = select(triangles, coords.u, load(places.uv[0]))
    coords.v = select(triangles, coords.v, load(places.uv[1]))


cdef inline Vectors plane_axes(const HitPrimitives* hits, int axis) noexcept nogil:
    """The gradient of u or of v, for the lanes that hit planes."""
    cdef const float* axes[LANES]
    cdef float[3] none = [0, 0, 0]
    cdef int lane
    for lane in range(LANES):
        axes[lane] = none
        if hits.array[lane].kind == QUADRIC:
            axes[lane] = hits.array[lane].uv + 3 * axis
    return vector(follow(axes, 0), follow(axes, 1), follow(axes, 2))


cdef inline void find_gradients(
    Vectors* gradients, const Texcoords* coords, HitPrimitives* hits,
    const SurfaceInteraction* surface, const Compass* compass,
) noexcept nogil:
    """The gradients of u and of v in the scene's space, up to a positive factor that they share."""
    cdef Vectors outward = surface.local_outward, corner = hit_vector(hits, TRIANGLE_A), east
    cdef Vectors second = cross(subtract(hit_vector(hits, TRIANGLE_C), corner), outward)
    cdef Vectors third = cross(outward, subtract(hit_vector(hits, TRIANGLE_B), corner))
    cdef Mask triangles = lanes_of(hits, TRIANGLE)
    cdef int axis
    gradients[0] = along(scale(second, coords.u_steps[0]), third, coords.u_steps[1])
    gradients[1] = along(scale(second, coords.v_steps[0]), third, coords.v_steps[1])
    if bits(~triangles):
        east = cross(select_vectors(
            lanes_with_axis(hits), hit_vector(hits, CONE_AXIS), splat_vector(compass.up)
        ), outward)
        for axis in range(2):
            gradients[axis] = select_vectors(triangles, gradients[axis], select_vectors(
                coords.wrapped, cross(outward, east) if axis else east, plane_axes(hits, axis)
            ))
    for axis in range(2):
        gradients[axis] = normal_to_scene(hits, gradients[axis])
