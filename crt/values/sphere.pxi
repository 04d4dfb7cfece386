# Sphere.
cimport cython
from cpython.object cimport PyObject

from crt.simd.vector cimport Vector

import numpy as np

NEGATIVE_RADIUS = "for hollow glass, put Glass(ior=1/1.5) on a smaller sphere inside Glass(ior=1.5)"

cdef object SHAPE_T_MIN = 0.001
cdef object style_sphere = None
cdef object move_sphere = None
cdef object clip_sphere = None


def connect_spheres(style, move, clip):
    """Give `Sphere` the functions that it needs from the scene layer, which it cannot import.

    `style(material, color)` checks both arguments and returns the material to use.
    `move(sphere, matrix)` implements `Sphere.transformed`.
    `clip(sphere, point, normal, cap)` implements `Sphere.clipped`.
    """
    global style_sphere, move_sphere, clip_sphere
    clip_sphere = clip
    style_sphere = style
    move_sphere = move


cdef object sphere_method_hit(
    object self, PyObject** arguments, Py_ssize_t count, PyObject* keywords
):
    cdef Sphere sphere = <Sphere>self
    cdef PyObject* given[3]
    given[0], given[1], given[2] = <PyObject*>NULL, <PyObject*>SHAPE_T_MIN, <PyObject*>NO_LIMIT
    read_arguments(arguments, count, keywords, ("ray", "t_min", "t_max"), given)
    cdef double t_min = not_nan(<object>given[1], "t_min")
    cdef Query query
    read_query(&query, <object>given[0], t_min, not_nan(<object>given[2], "t_max"))
    cdef Crossing crossing
    if not (sphere.radius > 0 and hit_sphere(&query, sphere.middle, sphere.radius, -1, &crossing)):
        return None
    return sphere_hit(&query, sphere.middle, sphere.radius, &crossing, sphere.material)


@cython.final
cdef class Sphere:
    """Sphere(center, radius, material=None, *, color=None)\n--\n
    One sphere. It is a shape for scenes, and has an exact float64 `hit` of its own.

    `color` replaces the material's colour; alone, it gives ``Plastic(color, roughness=0.5)``. Use
    `Spheres` for arrays of spheres.
    """

    cdef Vector middle
    cdef readonly double radius
    cdef readonly object material

    def __cinit__(self, center, radius, material=None, *, color=None):
        self.middle = unwrap_finite(center, "center")
        self.radius = named_real(radius, "radius")
        if not 0 <= self.radius <= 1e30:
            advice = f"; {NEGATIVE_RADIUS}" if self.radius < 0 else ""
            raise ValueError(f"radius must be from 0 to 1e30, not {self.radius}{advice}")
        self.material = style_sphere(material, color)

    @property
    def center(self):
        return wrap(self.middle)

    @property
    def bounds(self):
        """The lowest and the highest corner of the box around it, as a (2, 3) array."""
        return np.add.outer((-self.radius, self.radius), self.center)

    hit = fast_method(
        Sphere, "hit", sphere_method_hit,
        "hit($self, ray, t_min=0.001, t_max=1e999)\n--\n\n"
        "The nearest `Hit` with ``t_min < t < t_max``, or None.",
    )

    @cython.always_allow_keywords(True)
    def transformed(self, matrix):
        """A copy moved by a (4, 4) affine matrix; an ellipsoid, if the matrix stretches."""
        return move_sphere(self, matrix)

    def clipped(self, point, normal, *, cap=True):
        """A shape without what lies beyond a plane, as `Shape.clipped` gives it."""
        return clip_sphere(self, point, normal, cap)

    def __reduce__(self):
        return Sphere, (self.center, self.radius, self.material)

    def __repr__(self):
        return f"Sphere({self.center}, {self.radius}, {self.material!r})"


def sphere_rows(list spheres):
    """The centres and radii of many spheres, as contiguous (N, 3) and (N,) arrays."""
    cdef Py_ssize_t i, count = len(spheres)
    cdef Sphere sphere
    block = bytearray(count * 4 * sizeof(double))
    cdef double* numbers = <double*><char*>block
    for i in range(count):
        sphere = spheres[i]
        (<Vector*>numbers)[i] = sphere.middle
        numbers[3 * count + i] = sphere.radius
    rows = np.frombuffer(block)
    return rows[:3 * count].reshape(count, 3), rows[3 * count:]
