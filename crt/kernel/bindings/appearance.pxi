# Reads the colours, materials and textures of an array of primitives.
from libc.math cimport fmod

from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.geometry.texture_set cimport Texture
from crt.kernel.records cimport BY_PRIMITIVE, CHECKER, QUADRIC, MaterialRecord
from crt.kernel.util.points cimport number_at


cdef Texture texture_of(object texels) except *:
    if texels is None:
        return Texture(NULL, 0, 0)
    return Texture(<float*>address(texels), texels.shape[1], texels.shape[0])


cdef void read_appearance(PrimitiveArray* array, object appearance) except *:
    """From a `crt.scene.packing.appearance.Appearance`."""
    array.color_source = appearance.color_source
    array.colors = <float*>address(appearance.colors)
    if array.color_source == BY_PRIMITIVE:
        array.color_step = strided_array(appearance.colors).step
    array.materials = <MaterialRecord*>address(appearance.records)
    array.material_step = strided_array(appearance.records).step
    array.textures.color = texture_of(appearance.texels)
    array.textures.values = <float*>address(appearance.values)
    array.textures.palette = <float*>address(appearance.palette)
    array.detailed = array.color_source != BY_PRIMITIVE or array.normals != NULL


cdef bint has_checker(const PrimitiveArray* array) noexcept:
    """Whether its look depends on where the scene's BVH space lies, even inside an instance."""
    return array.color_source == CHECKER


cdef void place_textures(PrimitiveArray* array, const Bvh* scene, object appearance) except *:
    """Carry patterns from world space into the scene's BVH space.

    Map coordinates need float64 for this.
    """
    cdef double size = appearance.size, offset
    cdef int axis
    array.pattern_rate = 1 / (size * scene.scale)
    for axis in range(3):
        if array.color_source == CHECKER:
            array.pattern_phase[axis] = fmod(scene.center[axis] / size, 2)
        elif array.kind == QUADRIC:
            offset = scene.center[axis] - number_at(&array.points, 0, axis)
            array.pattern_phase[axis] = offset / size
