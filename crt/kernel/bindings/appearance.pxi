# Reads the colours, materials and textures of an array of primitives.
from libc.math cimport fmod

from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.geometry.texture_set cimport TEXTURE_ROLES, CheckerGrid, Texture, TextureSet
from crt.kernel.records cimport (
    BY_PRIMITIVE, BY_VERTEX, CHECKER, COLOR_MAP, QUADRIC, MaterialRecord, TextureRecord,
)
from crt.kernel.util.math cimport has_bit
from crt.kernel.util.points cimport number_at


cdef Texture texture_of(object texels) except *:
    if texels is None:
        return Texture(NULL, 0, 0)
    return Texture(<float*>address(texels), texels.shape[1], texels.shape[0])


cdef void read_maps(TextureSet* textures, object maps) except *:
    """From a `crt.scene.packing.maps.Maps`."""
    cdef int role
    textures.records = <TextureRecord*>address(maps.records)
    textures.is_packed = maps.is_packed
    for role in range(TEXTURE_ROLES):
        textures.texels[role] = <float*>address(maps.texels[role])
        textures.roles |= (textures.texels[role] != NULL) << role
        textures.checkers |= (textures.records[role].is_checker != 0) << role


cdef void read_appearance(PrimitiveArray* array, object appearance) except *:
    """From a `crt.scene.packing.appearance.Appearance`, into an array that starts as zeros."""
    cdef TextureSet* textures = &array.textures
    array.color_source = appearance.color_source
    array.colors = <float*>address(appearance.colors)
    if array.color_source == BY_PRIMITIVE:
        array.color_step = strided_array(appearance.colors).step
    elif array.color_source == BY_VERTEX:
        textures.values = <float*>address(appearance.values)
        textures.palette = <float*>address(appearance.palette)
    array.materials = <MaterialRecord*>address(appearance.records)
    array.material_step = strided_array(appearance.records).step
    if appearance.maps is not None:
        read_maps(textures, appearance.maps)
        if appearance.extra_uv is not None:
            textures.extra_uv = <float*>address(appearance.extra_uv)
            textures.extra_uv_sets = appearance.extra_uv.shape[1]
    array.detailed = array.color_source != BY_PRIMITIVE or array.normals != NULL or textures.roles


cdef bint has_checker(const PrimitiveArray* array) noexcept:
    """Whether its look depends on where the scene's BVH space lies, even inside an instance."""
    return array.color_source == CHECKER or array.textures.checkers


cdef void place_checker(CheckerGrid* grid, const Bvh* scene, double size) noexcept:
    cdef int axis
    grid.rate = 1 / (size * scene.scale)
    for axis in range(3):
        grid.phase[axis] = fmod(scene.center[axis] / size, 2)


cdef void place_textures(PrimitiveArray* array, const Bvh* scene, object appearance) except *:
    """Carry patterns from world space into the scene's BVH space.

    Map coordinates need float64 for this.
    """
    cdef int role, axis
    if array.color_source == CHECKER:
        place_checker(&array.textures.grids[<int>COLOR_MAP], scene, appearance.size)
    for role in range(TEXTURE_ROLES):
        if has_bit(array.textures.checkers, role):
            place_checker(&array.textures.grids[role], scene, appearance.maps.textures[role].size)
    if array.kind == QUADRIC:
        array.pattern_rate = 1 / scene.scale
        for axis in range(3):
            array.pattern_phase[axis] = scene.center[axis] - number_at(&array.points, 0, axis)
