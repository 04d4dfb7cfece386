# Reads the values that crt.scene packs into the kernel's structs.
from libc.stdint cimport int32_t, uint32_t, uint8_t

from crt.kernel.camera.pixels cimport Window
from crt.kernel.geometry.primitives cimport GivenPlanes, PrimitiveArray
from crt.kernel.lights.environment cimport Environment
from crt.kernel.lights.tree cimport LightTree
from crt.kernel.records cimport LightNode, LightRecord, PrimitiveKind, SunRecord
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.points cimport store_vector
from crt.simd.vector cimport Vector
from crt.values.classes cimport Vec3


cdef Vector vector_of_python(object v) except *:
    return (<Vec3?>v).value


cdef void copy_floats(float* to, object values) except *:
    cdef int i = 0
    for value in values:
        to[i] = value
        i += 1


cdef void read_compass(Compass* compass, object given) except *:
    """From a `crt.scene.compass.Compass`."""
    store_vector(compass.right, 1, vector_of_python(given.right))
    store_vector(compass.up, 1, vector_of_python(given.up))
    store_vector(compass.ahead, 1, vector_of_python(given.ahead))


cdef Window window_of(tuple region) except *:
    left, top, right, bottom = region
    return Window(left, top, right - left, bottom - top)


cdef void read_cut_planes(GivenPlanes* planes, object given) except *:
    """From a `crt.scene.packing.cuts.CutPlanes`."""
    planes.count = len(given.points)
    planes.uncut_kind = given.uncut_kind
    planes.setback = given.setback
    planes.points = <Vector*>address(given.points)
    planes.normals = <Vector*>address(given.normals)
    planes.is_last = <uint8_t*>address(given.is_last)
    planes.capped = <uint8_t*>address(given.capped)


cdef void read_primitives(PrimitiveArray* array, object given) except *:
    """From a `crt.scene.packing.primitives.PrimitiveArray`."""
    array.kind = <PrimitiveKind><int>given.kind
    array.count = given.count
    array.points = strided_array(given.points)
    array.ends = strided_array(given.ends)
    array.radii = strided_array(given.radii)
    array.end_radii = array.radii if given.end_radii is None else strided_array(given.end_radii)
    array.faces = <int32_t*>address(given.faces)
    array.neighbors = <int32_t*>address(given.neighbors)
    array.normals = <float*>address(given.normals)
    array.uv = <float*>address(given.uv)
    array.object_step = given.object_step
    array.first_primitive = given.first_primitive
    array.repeat = given.repeat
    array.ids = <int32_t*>address(given.ids)
    if given.cut_planes is not None:
        read_cut_planes(&array.cut_planes, given.cut_planes)
    read_appearance(array, given.appearance)


cdef void read_environment(Environment* environment, object given) except *:
    """From a `crt.scene.packing.environment.PackedEnvironment`."""
    copy_floats(environment.bottom, given.bottom)
    copy_floats(environment.top, given.top)
    read_compass(&environment.compass, given.compass)
    environment.texture = texture_of(given.texels)
    environment.strength = given.strength
    environment.row_cdf = <float*>address(given.row_cdf)
    environment.texel_cdfs = <float*>address(given.texel_cdfs)
    environment.suns = <SunRecord*>address(given.suns)
    environment.sun_count = given.sun_count
    environment.visible_count = given.visible_count
    environment.choice_cdf = <float*>address(given.choice_cdf)
    environment.behind_glass = given.behind_glass
    plain = given.texels is None and not given.visible_count
    environment.even = plain and given.bottom == given.top
    environment.black = environment.even and not any(given.top)


cdef void read_light_tree(LightTree* tree, object given) except *:
    """From a `crt.scene.packing.local_lights.PackedLights`."""
    tree.lights = <LightRecord*>address(given.records)
    tree.nodes = <LightNode*>address(given.nodes)
    tree.count = given.count
    tree.levels = given.levels
    tree.of_primitive = <int32_t*>address(given.of_primitive)
    tree.slots = <uint32_t*>address(given.slots)
