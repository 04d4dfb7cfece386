"""The textures that an array of primitives carries. The files of shading/ look them up."""


cdef struct Texture:
    const float* texels  # linear RGBA, with row 0 on top
    int width, height

cdef struct TextureSet:
    Texture color
