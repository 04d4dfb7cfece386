"""Looks up image textures and environment maps."""
from libc.math cimport floorf

from crt.kernel.maths cimport INVERSE_PI, clamp, splat_vector
from crt.kernel.model cimport Picture
from crt.simd.lanes cimport Floats, Quad, arctan2, load_quad, only, splat_quad, sqrt, store_quad
from crt.simd.vector cimport Vectors, dot, vector


cdef struct Compass:
    # A right-handed frame about the scene's up. A panorama's middle lies ahead.
    float right[3]
    float up[3]
    float ahead[3]


cdef inline Quad sample_picture(
    const Picture* picture, float across, float down, bint tiled
) noexcept nogil:
    """Bilinear. The picture spans 0 to 1 and repeats across; down too, if `tiled`."""
    across -= floorf(across)
    if tiled:
        down -= floorf(down)
    if not (0 <= across <= 1 and 0 <= down <= 1):
        across = down = 0
    cdef float x = across * picture.width + <float>0.5, y = down * picture.height + <float>0.5
    cdef int right = <int>x, below = <int>y
    x -= right
    y -= below
    cdef int left = right - 1 if right > 0 else picture.width - 1
    cdef int above = below - 1 if below > 0 else (picture.height - 1) * tiled
    if right >= picture.width:
        right = 0
    if below >= picture.height:
        below = (picture.height - 1) * (not tiled)
    cdef const float* top = picture.texels + <size_t>above * picture.width * 4
    cdef const float* bottom = picture.texels + <size_t>below * picture.width * 4
    cdef const float* corners[4]
    corners[0], corners[1] = top + 4 * left, top + 4 * right
    corners[2], corners[3] = bottom + 4 * left, bottom + 4 * right
    if corners[0][3] + corners[1][3] + corners[2][3] + corners[3][3] < 4:
        return blend_by_opacity(corners, x, y)
    return blend(
        blend(load_quad(corners[0]), load_quad(corners[1]), x),
        blend(load_quad(corners[2]), load_quad(corners[3]), x),
        y,
    )


cdef inline Quad blend_by_opacity(const float** corners, float x, float y) noexcept nogil:
    """Clear texels lend no colour, or a cut-out would have a fringe of it."""
    cdef Quad light = splat_quad(0)
    cdef float weight, opacity = 0
    cdef float[4] color
    cdef int i
    for i in range(4):
        weight = (x if i & 1 else 1 - x) * (y if i & 2 else 1 - y) * corners[i][3]
        light = light + load_quad(corners[i]) * weight
        opacity += weight
    store_quad(color, light * (1 / opacity) if opacity > 1e-30 else load_quad(corners[0]))
    color[3] = min(opacity, <float>1)
    return load_quad(color)


cdef inline Quad blend(Quad a, Quad b, float share) noexcept nogil:
    return a + (b - a) * share


cdef inline Vectors panorama_place(const Compass* compass, Vectors direction) noexcept nogil:
    """A direction's place across and down a panorama, and the sine of its angle from up."""
    cdef Floats x = dot(direction, splat_vector(compass.right))
    cdef Floats z = dot(direction, splat_vector(compass.ahead))
    cdef Floats sine = sqrt(x * x + z * z)
    return vector(
        only(sine > 0, arctan2(x, z)) * (INVERSE_PI / 2) + 0.5,
        clamp(arctan2(sine, dot(direction, splat_vector(compass.up))) * INVERSE_PI, 0, 1),
        sine,
    )
