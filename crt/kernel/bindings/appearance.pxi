# Reads the colours, materials and textures of an array of primitives.
from crt.kernel.geometry.primitives cimport PrimitiveArray
from crt.kernel.geometry.texture_set cimport Texture
from crt.kernel.records cimport BY_PRIMITIVE, MaterialRecord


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
    array.detailed = array.color_source != BY_PRIMITIVE or array.normals != NULL
