"""Samples a cylinder or a cone, with flat or round caps, by area."""
from crt.kernel.lights.record cimport Lights
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.sampling.warps cimport on_circle
from crt.kernel.util.math cimport INVERSE_PI, clamp, combine, positive, square
from crt.simd.lanes cimport Floats, Mask, maximum, select, splat, sqrt, zero_unless
from crt.simd.vector cimport Vectors, cross, vector


cdef struct CylinderPoint:
    Vectors offset  # from the cylinder's start
    Vectors normal  # not of unit length
    Mask on_start, on_end  # whether it lies on either cap


cdef inline CylinderPoint sample_cylinder(
    const Lights* lights, Floats taper, Pair random
) noexcept nogil:
    """A point that is uniform in area before the light's axes stretch it.

    `random.u` runs from the middle of the first cap, along the side, to the middle of the second.
    Areas are in units of pi.
    """
    cdef Mask round_caps = lights.round_caps > 0
    cdef Floats start = 1 - positive(taper), end = 1 - positive(-taper)  # the radii
    # Round caps are parts of spheres, and the side is the cone that touches both of them.
    cdef Floats sine = clamp(taper / maximum(lights.length, splat(1e-30)), -1, 1)
    sine = zero_unless(round_caps, sine)
    cdef Floats start_area = square(start) * select(round_caps, 2 - sine * 2, splat(1))
    cdef Floats end_area = square(end) * select(round_caps, 2 + sine * 2, splat(1))
    cdef Floats total = lights.local_area * INVERSE_PI, before = total * random.u
    cdef Mask on_start = before < start_area, on_end = ~on_start & (total - before <= end_area)

    # On the side, the square of the radius grows in step with the area.
    cdef Floats cosine = sqrt(1 - square(sine)), rise = lights.length - taper * sine
    cdef Floats share = clamp(
        (before - start_area) / maximum(total - start_area - end_area, splat(1e-30)), 0, 1
    )
    cdef Floats radius = sqrt(square(start) * (1 - share) + square(end) * share)
    cdef Floats height = rise * share * (start + end) / maximum(start + radius, splat(1e-30))
    height = height - start * sine
    radius = radius * cosine
    cdef Floats outward = rise, upward = -taper * cosine  # the normal

    # On a cap, this is the area nearer to its middle, as if its radius were 1.
    cdef Floats cap_radius = select(on_start, start, end)
    cdef Floats area = select(on_start, before, total - before)
    area = area / maximum(square(cap_radius), splat(1e-30))
    cdef Floats across = sqrt(positive(select(round_caps, area - square(area) * 0.25, area)))
    cdef Floats axial = select(round_caps, 1 - area * 0.5, splat(1))
    axial = select(on_start, -axial, axial)
    cdef Floats cap_height = zero_unless(round_caps, cap_radius * axial)
    cdef Mask on_cap = on_start | on_end
    radius = select(on_cap, cap_radius * across, radius)
    height = select(on_cap, zero_unless(on_end, lights.length) + cap_height, height)
    outward = select(on_cap, zero_unless(round_caps, across), outward)
    upward = select(on_cap, axial, upward)

    cdef Vectors x = lights.x_axis, y = lights.y_axis, z = lights.z_axis
    cdef Pair circle = on_circle(random.v)
    cdef Vectors normal = vector(circle.u * outward, circle.v * outward, upward)
    return CylinderPoint(
        combine(x, y, z, vector(circle.u * radius, circle.v * radius, height)),
        combine(cross(y, z), cross(z, x), cross(x, y), normal), on_start, on_end,
    )
