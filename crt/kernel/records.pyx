"""Gives Python the kernel's enumerations, and a NumPy dtype for each of its records."""
import numpy as np


cdef object dtype_of(dict fields):
    """Cython converts a struct to a dictionary of its fields, so their names are written once."""
    return np.dtype([(name, np.float32, np.shape(value)) for name, value in fields.items()])


cdef MaterialRecord material
cdef TextureRecord texture
cdef LightRecord light
cdef LightNode light_node
cdef SunRecord sun

MATERIAL_DTYPE = dtype_of(material)
TEXTURE_DTYPE = dtype_of(texture)
LIGHT_DTYPE = dtype_of(light)
LIGHT_NODE_DTYPE = dtype_of(light_node)
SUN_DTYPE = dtype_of(sun)

# For the name of each attribute of a hit: its number, its dtype and its shape.
ATTRIBUTES = {
    "object_id": (HIT_OBJECT_ID, np.int32, ()),
    "instance_id": (HIT_INSTANCE_ID, np.int32, ()),
    "primitive_id": (HIT_PRIMITIVE_ID, np.int32, ()),
    "source": (HIT_SOURCE, np.int32, (3,)),
    "point": (HIT_POINT, np.float64, (3,)),
    "normal": (HIT_NORMAL, np.float32, (3,)),
    "front_face": (HIT_FRONT_FACE, np.bool_, ()),
    "uv": (HIT_UV, np.float32, (2,)),
    "albedo": (HIT_ALBEDO, np.float32, (3,)),
    "shading_normal": (HIT_SHADING_NORMAL, np.float32, (3,)),
    "texcoord": (HIT_TEXCOORD, np.float32, (2,)),
}


def make_record(dtype, **fields):
    """The tuple that NumPy reads as one record of `dtype`. Fields that are not given are 0."""
    record = tuple([fields.pop(name, 0) for name in dtype.names])
    if fields:
        raise TypeError(f"the record has no field {', '.join(fields)}")
    return record
