"""The enumerations and records that Python and the kernel share. records.pyx exports them."""

cpdef enum PrimitiveKind:
    # In a reference to a child in the BVH, 0 marks a node, so the kinds start at 1.
    SPHERE = 1
    TRIANGLE
    CAPSULE  # a cylinder with round caps
    CONE  # a cylinder or a truncated cone with flat caps
    INSTANCE
    QUADRIC  # a plane, or a sphere so large that it is treated like one
    TUBE  # a segment of a line with a radius at each end: the convex hull of two spheres
    CLIPPED  # a sphere, capsule, cone or tube that planes cut through

cpdef enum ColorSource:
    BY_PRIMITIVE
    BY_VERTEX
    BY_HALF  # one colour for each half of a cylinder
    CHECKER
    IMAGE  # one colour, on a material that has image textures

cpdef enum TextureRole:
    # The input of a material that a texture multiplies.
    COLOR_MAP
    ROUGHNESS_MAP
    METALLIC_MAP
    TRANSMISSION_MAP
    EMISSION_MAP
    NORMAL_MAP

cpdef enum TexelFormat:
    NO_TEXELS
    FLOAT_TEXELS  # this and the next two are RGBA
    BYTE_TEXELS
    SRGB_TEXELS  # bytes, of which the first three are sRGB

cpdef enum Wrap:
    REPEAT
    CLAMP
    MIRROR

cpdef enum Channel:
    # What to read of a texel. The numbers 0 to 3 pick one channel, which then shows as a grey.
    RGBA = 4
    WEIGHTED_RGBA  # Texels count by their opacity, so clear ones put no fringe around a cut-out.

cpdef enum MaterialType:
    DIFFUSE
    PLASTIC
    METAL
    GLASS
    PRINCIPLED
    UNLIT
    EMISSIVE
    PHONG
    GHOST

cpdef enum LightType:
    POINT_LIGHT  # spot lights too
    SPHERE_LIGHT
    TRIANGLE_LIGHT
    CYLINDER_LIGHT  # with round or flat caps, perhaps tapered or stretched; an ellipsoid too
    INSTANCE_LIGHT  # stands for all the lights of one instance; see lights/instanced.pxd

cpdef enum Shading:
    MASK
    FLAT
    NORMAL
    WHITTED
    AO
    PATH

cpdef enum VolumeMode:
    GLOW
    LIT
    MAX


cpdef enum ToneMap:
    SRGB
    LINEAR
    FILMIC

cdef enum Attribute:
    # What can be worked out about a hit. records.pyx gives the type and shape of each.
    HIT_OBJECT_ID
    HIT_INSTANCE_ID
    HIT_PRIMITIVE_ID
    HIT_SOURCE  # the primitive array, the array within its prototype, and the row in that
    HIT_POINT
    HIT_NORMAL
    HIT_FRONT_FACE
    HIT_UV
    HIT_ALBEDO
    HIT_SHADING_NORMAL
    HIT_TEXCOORD

cdef enum:
    MAX_ATTRIBUTES = 32


# Records hold only floats. The kernel loads four neighbouring floats at a time, so the order of
# the fields matters: each group of four below is read together.

cdef struct MaterialRecord:
    float type  # a MaterialType
    float alpha  # GGX's roughness parameter, or a ghost's opacity
    float ior
    float emission

    float ambient, diffuse, specular, shininess  # Phong's terms

    float glow_red, glow_green, glow_blue  # the colour of Principled's emission
    float one_sided  # 1 if only the front emits

    float metallic, transmission
    float thin  # 1 if light passes through without refraction
    float alpha_cutoff  # Opacity becomes 1 from here up and 0 below, unless this is negative.

    float reflectivity  # Phong's


cdef struct TextureRecord:
    float width, height
    float wrap_across, wrap_down  # each a Wrap

    # Affine maps from (u, v) to the picture, which spans 0 to 1 from its top left corner.
    float across[3]
    float channel  # a Channel

    float down[3]
    float format  # a TexelFormat

    float uv_set
    float normal_scale
    float is_nearest  # If 1, texels are not blended.
    float is_checker  # If 1, a checker's cell picks one of two texels.


cdef struct LightRecord:
    float position[3]  # a centre, a triangle's first corner or a cylinder's start
    float type  # a LightType

    # A triangle's edges are the x and y axes. A cylinder has radius 1 in these three axes, and
    # runs along z. A spot light shines along z. A triangle emits only on the side that z points
    # to, or on both if z is 0.
    float x_axis[3]
    float length  # of a cylinder, in units of its z axis; or the size of an instance's subtree

    float y_axis[3]
    float round_caps  # 1 or 0

    float z_axis[3]
    float local_area  # of a cylinder, before its axes stretch it

    float radiance[3]
    float radius  # of a sphere or a point light

    float cos_cutoff  # a spot light is dark where the cosine to its axis is below this
    float fade_rate  # how fast it brightens as that cosine rises
    float unit_distance  # the distance at which a point light has a strength of 1
    float strength  # of an emitter's material, which an instance's colour is multiplied by

    float taper  # a cylinder's radius at its end less that at its start; the greater radius is 1
    float start_share, end_share  # of a cap's light: 1 / n where n lights have the same round cap
    float subtree  # an instance's first light, as the bits of an integer


cdef struct LightNode:
    # For each child: the centre of its power, and that power's mean squared distance from it.
    float left_center[3]
    float left_spread

    float right_center[3]
    float right_spread

    float left_share  # of the node's power
    float padding[3]


cdef struct SunRecord:
    float toward[3]  # the unit direction to the sun
    float versine  # 1 - cosine of half its width

    float irradiance[3]
    float visible  # 1 if rays can see it
