"""The textures that an array of primitives carries. The files of shading/ look them up."""


cdef enum:
    PALETTE_SIZE = 256


cdef struct Texture:
    const float* texels  # linear RGBA, with row 0 on top
    int width, height

cdef struct TextureSet:
    Texture color
    # For colours by vertex that came from a colormap: each vertex's place on the scale, from 0 to
    # 1, and the scale's PALETTE_SIZE linear RGBA colours. Otherwise both are NULL.
    const float* values
    const float* palette
