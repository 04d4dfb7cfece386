"""Looks up image textures and environment maps."""
from libc.math cimport floorf

from crt.kernel.geometry.texture_set cimport Texture
from crt.kernel.util.math cimport INVERSE_PI, clamp, splat_vector
from crt.simd.lanes cimport (
    Float4, Floats, arctan2, load_float4, splat_float4, sqrt, store_float4, zero_unless,
)
from crt.simd.vector cimport Vectors, dot, vector


cdef struct Compass:
    # A right-handed frame about the scene's up. A panorama's middle lies ahead.
    float right[3]
    float up[3]
    float ahead[3]


cdef inline Float4 blend(Float4 a, Float4 b, float share) noexcept nogil:
    return a + (b - a) * share


cdef inline Float4 blend_by_opacity(const float** corners, float x, float y) noexcept nogil:
    """Blend four texels, each weighted by its opacity.

    Otherwise the colour of clear texels would show as a fringe around a cut-out.
    """
    cdef Float4 light = splat_float4(0)
    cdef float weight, opacity = 0
    cdef float[4] color
    cdef int i
    for i in range(4):
        weight = (x if i & 1 else 1 - x) * (y if i & 2 else 1 - y) * corners[i][3]
        light = light + load_float4(corners[i]) * weight
        opacity += weight
    store_float4(color, light * (1 / opacity) if opacity > 1e-30 else load_float4(corners[0]))
    color[3] = min(opacity, <float>1)
    return load_float4(color)


cdef inline Float4 sample_texture(
    const Texture* texture, float across, float down, bint tiled
) noexcept nogil:
    """Interpolate bilinearly. The texture spans 0 to 1 each way.

    It always repeats across, and repeats down only if `tiled`.
    """
    across -= floorf(across)
    if tiled:
        down -= floorf(down)
    if not (0 <= across <= 1 and 0 <= down <= 1):
        across = down = 0
    cdef float x = across * texture.width + <float>0.5, y = down * texture.height + <float>0.5
    cdef int right = <int>x, below = <int>y
    x -= right
    y -= below
    cdef int left = right - 1 if right > 0 else texture.width - 1
    cdef int above = below - 1 if below > 0 else (texture.height - 1) * tiled
    if right >= texture.width:
        right = 0
    if below >= texture.height:
        below = (texture.height - 1) * (not tiled)
    cdef const float* top = texture.texels + <size_t>above * texture.width * 4
    cdef const float* bottom = texture.texels + <size_t>below * texture.width * 4
    cdef const float* corners[4]
    corners[0], corners[1] = top + 4 * left, top + 4 * right
    corners[2], corners[3] = bottom + 4 * left, bottom + 4 * right
    if corners[0][3] + corners[1][3] + corners[2][3] + corners[3][3] < 4:
        return blend_by_opacity(corners, x, y)
    return blend(
        blend(load_float4(corners[0]), load_float4(corners[1]), x),
        blend(load_float4(corners[2]), load_float4(corners[3]), x),
        y,
    )


cdef inline Vectors panorama_place(const Compass* compass, Vectors direction) noexcept nogil:
    """How far across and down a panorama a direction lies, and the sine of its angle from up."""
    cdef Floats x = dot(direction, splat_vector(compass.right))
    cdef Floats z = dot(direction, splat_vector(compass.ahead))
    cdef Floats sine = sqrt(x * x + z * z)
    return vector(
        zero_unless(sine > 0, arctan2(x, z)) * (INVERSE_PI / 2) + 0.5,
        clamp(arctan2(sine, dot(direction, splat_vector(compass.up))) * INVERSE_PI, 0, 1),
        sine,
    )
