# Sphere, whose exact `hit` shares its solution with the pixel loop.
cimport cython
from libc.math cimport isnan

from crt.simd.vector cimport Vector, along, intersect_sphere, negate, subtract

import numpy as np

NEGATIVE_RADIUS = "for hollow glass, put Glass(ior=1/1.5) on a smaller sphere inside Glass(ior=1.5)"

cdef object style_sphere = None
cdef object move_sphere = None


def connect_spheres(style, move):
    """Let the layer that knows materials and shapes serve `Sphere`, which does not.

    `style(material, color)` checks both and gives the material to use. `move(sphere, matrix)`
    is `Sphere.transformed`.
    """
    global style_sphere, move_sphere
    style_sphere = style
    move_sphere = move


@cython.final
cdef class Sphere:
    """One sphere: a shape for scenes, and an exact float64 `hit` of its own.

    `color` replaces the material's colour. Use `Spheres` for arrays of them.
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

    def hit(self, Ray ray not None, t_min=0.001, t_max=float("inf")):
        """The near crossing if ``t_min < t < t_max``, else the far one, else None."""
        cdef double size = safe_length(ray.step), enter, leave
        cdef Vector direction = divided(ray.step, size)
        cdef Vector to_center = subtract(self.middle, ray.start)
        cdef double least = named_real(t_min, "t_min"), most = named_real(t_max, "t_max")
        if isnan(least) or isnan(most):
            raise ValueError("t_min and t_max must not be NaN")
        intersect_sphere(to_center, direction, self.radius, &enter, &leave)
        cdef bint front = least < enter / size
        cdef double distance = enter if front else leave, t = distance / size
        if not (least < t < most and self.radius > 0):
            return None
        cdef Vector inward = along(to_center, direction, -distance)
        cdef double depth = safe_length(inward)
        inward = divided(inward, depth) if depth > 0 else direction
        cdef Hit hit = Hit.__new__(Hit)
        hit.t = t
        hit.point = wrap(along(ray.start, ray.step, t))
        hit.normal = wrap(negate(inward) if front else inward)
        hit.front_face = front
        hit.material = self.material
        return hit

    def transformed(self, matrix):
        """A copy moved by a (4, 4) affine matrix; an ellipsoid, if the matrix stretches."""
        return move_sphere(self, matrix)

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
