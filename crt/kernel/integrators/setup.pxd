"""Everything that a render reads: the scene, the camera and the settings."""
from crt.kernel.camera.rays cimport Camera
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.lights.environment cimport Environment
from crt.kernel.lights.tree cimport LightTree
from crt.kernel.shading.texture cimport Compass


cdef struct RenderSetup:
    const Bvh* bvh
    Camera camera
    Compass compass  # orients the textures on spheres
    Environment environment
    LightTree lights
    int shading, bounces
    int light_draws  # for Whitted shading: the lights to sample at each hit, or 0 to visit all
    bint backdrop  # whether the camera sees a background colour in place of the sky
    bint emitters, see_through  # whether the scene has any such surfaces
    bint has_shadow_catcher  # crt.Floor
    float catcher_normal[3]
    float catcher_level
    float ambient[3]  # for Whitted shading
