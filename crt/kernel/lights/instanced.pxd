"""Lights that stand for whole instances, so that a prototype's lights are stored only once.

Such a light's position and axes are the matrix from the prototype's space into the scene's, and its
radiance multiplies that of the prototype's lights. Its radius is the matrix's scale, or 0 if the
matrix stretches. The prototype's lights have a subtree of their own, in their own space.
"""
from libc.stdint cimport uint32_t

from crt.kernel.lights.record cimport LIGHT_SIZE, Lights, is_light_type
from crt.kernel.lights.tree cimport LightTree, Subtrees
from crt.kernel.records cimport CYLINDER_LIGHT, INSTANCE_LIGHT, SPHERE_LIGHT
from crt.kernel.util.math cimport combine, project, select_vectors
from crt.simd.lanes cimport Floats, Mask, Uints, as_floats, as_uints, gather, select, splat, sqrt
from crt.simd.vector cimport Vectors, add, cross, dot, multiply, scale, subtract


cdef inline Subtrees subtrees_of(
    const LightTree* tree, const Lights* lights, Uints which
) noexcept nogil:
    """Each instance's subtree. Any other light counts as a tree that holds only itself."""
    cdef Mask instances = is_light_type(lights, INSTANCE_LIGHT)
    cdef Floats first = gather(&tree.lights.subtree, which * <uint32_t>LIGHT_SIZE)
    first = select(instances, first, as_floats(which))
    return Subtrees(as_uints(first), select(instances, lights.length, splat(1)))


cdef inline Vectors to_prototype(const Lights* instances, Vectors point) noexcept nogil:
    cdef Vectors x = instances.x_axis, y = instances.y_axis, z = instances.z_axis
    cdef Vectors offset = subtract(point, instances.position)
    return scale(project(cross(y, z), cross(z, x), cross(x, y), offset), 1 / dot(x, cross(y, z)))


cdef inline Lights place_lights(const Lights* outer, Lights inner) noexcept nogil:
    """`inner` in the scene's space where `outer` is an instance, and unchanged elsewhere."""
    cdef Mask moved = is_light_type(outer, INSTANCE_LIGHT)
    cdef Vectors x = outer.x_axis, y = outer.y_axis, z = outer.z_axis
    cdef Vectors position = add(outer.position, combine(x, y, z, inner.position))
    inner.position = select_vectors(moved, position, inner.position)
    inner.x_axis = select_vectors(moved, combine(x, y, z, inner.x_axis), inner.x_axis)
    inner.y_axis = select_vectors(moved, combine(x, y, z, inner.y_axis), inner.y_axis)
    inner.z_axis = select_vectors(moved, combine(x, y, z, inner.z_axis), inner.z_axis)
    inner.radiance = select_vectors(moved, multiply(outer.radiance, inner.radiance), inner.radiance)
    # A stretched sphere is an ellipsoid. One that only bounds a clipped primitive grows instead.
    cdef Mask stretched = moved & is_light_type(&inner, SPHERE_LIGHT) & (outer.radius == 0)
    cdef Mask bounds = stretched & (inner.local_area == 0), ellipsoids = stretched & ~bounds
    cdef Floats growth = select(bounds, sqrt(dot(x, x) + dot(y, y) + dot(z, z)), outer.radius)
    inner.radius = select(moved, growth * inner.radius, inner.radius)
    inner.type = select(ellipsoids, splat(<float>CYLINDER_LIGHT), inner.type)
    return inner
