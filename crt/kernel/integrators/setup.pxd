"""Everything that a render reads: the scene, the camera and the settings."""
from libc.stdint cimport uint32_t

from crt.kernel.camera.rays cimport Camera
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.lights.environment cimport Environment
from crt.kernel.lights.tree cimport LightTree
from crt.kernel.media.grid cimport Volume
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
    # What a scattering in glass, or in a volume, adds to a path's depth. Other surfaces add 1.
    float glass_depth, volume_depth
    bint emitters  # whether the scene has any
    # The kinds of primitive that paths, and shadow rays, may pass through; a bit for each.
    uint32_t see_through, lets_light_through
    int layer_draws  # the most layers of a camera ray that are shaded
    const Volume* volumes
    int volume_count
    bint has_lit_volumes, has_glowing_volumes  # under this shading
    bint has_shadow_catcher  # crt.Floor
    float catcher_normal[3]
    float catcher_level
    # The catcher's shadow fades out beyond a convex polygon, if there is one. Each side has a
    # normal and an offset, scaled so that the shadow is gone where normal . p - offset reaches 1.
    const float* footprint
    int footprint_sides
    float ambient[3]  # for Whitted shading
