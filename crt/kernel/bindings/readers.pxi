# Reads the values that crt.scene packs into the kernel's structs.
from libc.stdint cimport int32_t, uint32_t

from crt.kernel.camera.pixels cimport Window
from crt.kernel.camera.rays cimport PINHOLE, THIN_LENS, Camera
from crt.kernel.geometry.primitives cimport (
    Bvh, PrimitiveArray, Texture, box_middle, box_radius, to_bvh_space,
)
from crt.kernel.lights.environment cimport Environment
from crt.kernel.lights.tree cimport LightTree
from crt.kernel.queries.staging cimport FAR
from crt.kernel.records cimport (
    BY_PRIMITIVE, LightNode, LightRecord, MaterialRecord, PrimitiveKind, SunRecord,
)
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.points cimport store_vector
from crt.simd.vector cimport Vector, along, dot, scale, subtract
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


cdef Texture texture_of(object texels) except *:
    if texels is None:
        return Texture(NULL, 0, 0)
    return Texture(<float*>address(texels), texels.shape[1], texels.shape[0])


cdef Window window_of(tuple region) except *:
    left, top, right, bottom = region
    return Window(left, top, right - left, bottom - top)


cdef void read_primitives(PrimitiveArray* array, object given) except *:
    """From a `crt.scene.packing.primitives.PrimitiveArray`."""
    array.kind = <PrimitiveKind><int>given.kind
    array.count = given.count
    array.points = strided_array(given.points)
    array.ends = strided_array(given.ends)
    array.radii = strided_array(given.radii)
    array.end_radii = array.radii if given.end_radii is None else strided_array(given.end_radii)
    array.faces = <int32_t*>address(given.faces)
    array.normals = <float*>address(given.normals)
    array.uv = <float*>address(given.uv)
    array.object_step = given.object_step
    array.first_primitive = given.first_primitive
    array.repeat = given.repeat
    appearance = given.appearance
    array.color_source = appearance.color_source
    array.colors = <float*>address(appearance.colors)
    if array.color_source == BY_PRIMITIVE:
        array.color_step = strided_array(appearance.colors).step
    array.materials = <MaterialRecord*>address(appearance.records)
    array.material_step = strided_array(appearance.records).step
    array.texture = texture_of(appearance.texels)
    array.detailed = array.color_source != BY_PRIMITIVE or array.normals != NULL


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
    environment.white_behind_glass = given.white_behind_glass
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
