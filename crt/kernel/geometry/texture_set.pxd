"""The textures that an array of primitives carries. The files of shading/ look them up."""
from libc.stdint cimport uint32_t

from crt.kernel.records cimport TextureRecord

cdef enum:
    PALETTE_SIZE = 256
    TEXTURE_ROLES = 6


cdef struct Texture:
    const float* texels  # linear RGBA, with row 0 on top
    int width, height


cdef struct CheckerGrid:
    # A point in the scene's BVH space, times the rate and plus the phase, is its place in cells.
    float rate
    float phase[3]


cdef struct TextureSet:
    uint32_t roles  # a bit for each TextureRole that has a texture
    uint32_t checkers  # the same, for those that are checkers
    bint is_packed  # whether the metallic texture is just another channel of the roughness one
    int extra_uv_sets
    const float* extra_uv  # for each vertex, its (u, v) in every set after the first
    const TextureRecord* records  # for each role, unless `roles` is 0
    const float* texels[TEXTURE_ROLES]  # A texel of bytes takes the room of one float.
    CheckerGrid grids[TEXTURE_ROLES]
    # For colours by vertex that came from a colormap: each vertex's place on the scale, from 0 to
    # 1, and the scale's PALETTE_SIZE linear RGBA colours. Otherwise both are NULL.
    const float* values
    const float* palette
