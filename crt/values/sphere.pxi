# Sphere.
cimport cython

from crt.simd.vector cimport Vector

import numpy as np

NEGATIVE_RADIUS = "for hollow glass, put Glass(ior=1/1.5) on a smaller sphere inside Glass(ior=1.5)"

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

    def hit(self, ray, t_min=0.001, t_max=1e999):
        """The nearest `Hit` with ``t_min < t < t_max``, or None."""
        cdef Query query
        read_query(&query, ray, not_nan(t_min, "t_min"), not_nan(t_max, "t_max"))
        cdef Crossing crossing
        if not (self.radius > 0 and hit_sphere(&query, self.middle, self.radius, -1, &crossing)):
            return None
        return sphere_hit(&query, self.middle, self.radius, &crossing, self.material)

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
