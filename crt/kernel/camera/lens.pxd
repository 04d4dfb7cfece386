"""Undoes a lens's distortion. crt/scene/cameras/lens.py describes the model and its limit."""
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.util.math cimport EVERY_LANE
from crt.simd.lanes cimport (
    Floats, Mask, absolute, bits, gather, minimum, mul_add, round_down, select, splat, sqrt,
    to_uints,
)

cdef enum:
    LENS_GUESSES = 129
    NEWTON_STEPS = 10  # most places need one or two, and only those near the limit need more


cdef struct Lens:
    # The radial factor is a ratio of polynomials in the squared radius, whose constants are 1.
    float numerator[4]
    float denominator[4]
    float tangential[2]
    float prism[4]
    float limit  # the greatest undistorted radius
    # The undistorted radius over the distorted one, r, at even steps of r / (1 + r).
    float guesses[LENS_GUESSES]
    float guess_rate  # how many of those steps make 1


cdef inline Pair polynomial(const float* terms, Floats s) noexcept nogil:
    """The value and the slope of 1 + terms[0] * s + ... + terms[3] * s**4."""
    cdef Floats value = splat(terms[3]), slope = splat(0)
    cdef int i
    for i in range(2, -1, -1):
        slope = mul_add(slope, s, value)
        value = mul_add(value, s, splat(terms[i]))
    return Pair(mul_add(value, s, splat(1)), mul_add(slope, s, value))


cdef inline Floats guess_ratio(const Lens* lens, Floats radius) noexcept nogil:
    cdef Floats place = radius / (radius + 1) * lens.guess_rate
    cdef float last = LENS_GUESSES - 1.001
    place = select(place < last, place, splat(last))  # This keeps NaN within the table too.
    cdef Floats whole = round_down(place), low = gather(&lens.guesses[0], to_uints(whole))
    return mul_add(gather(&lens.guesses[1], to_uints(whole)) - low, place - whole, low)


cdef inline Floats newton_step(const Lens* lens, Pair goal, Pair* place) noexcept nogil:
    """Move a place so that it distorts more nearly to `goal`. Returns its error before the move."""
    cdef Floats x = place.u, y = place.v, s = x * x + y * y
    cdef Pair above = polynomial(&lens.numerator[0], s), below = polynomial(&lens.denominator[0], s)
    cdef Floats inverse = 1 / below.u, radial = above.u * inverse
    cdef Floats slope = (above.v - radial * below.v) * inverse
    cdef float p1 = lens.tangential[0], p2 = lens.tangential[1]
    # The distorted place is factor * (x, y) + s * (shift_x, shift_y).
    cdef Floats factor = radial + (y * p1 + x * p2) * 2
    cdef Floats shift_x = s * lens.prism[1] + (lens.prism[0] + p2)
    cdef Floats shift_y = s * lens.prism[3] + (lens.prism[2] + p1)
    cdef Floats error_x = factor * x + s * shift_x - goal.u
    cdef Floats error_y = factor * y + s * shift_y - goal.v
    cdef Floats x_by_s = x * slope + shift_x + s * lens.prism[1]
    cdef Floats y_by_s = y * slope + shift_y + s * lens.prism[3]
    cdef Floats xx = factor + (x_by_s + p2) * x * 2, xy = (x_by_s * y + x * p1) * 2
    cdef Floats yy = factor + (y_by_s + p1) * y * 2, yx = (y_by_s * x + y * p2) * 2
    inverse = 1 / (xx * yy - xy * yx)
    place.u = x - (yy * error_x - xy * error_y) * inverse
    place.v = y - (xx * error_y - yx * error_x) * inverse
    return absolute(error_x) + absolute(error_y)


cdef inline Mask undistort(const Lens* lens, Pair goal, Pair* place) noexcept nogil:
    """Find the places within the limit that distort to `goal`. Returns the lanes that have one.

    A lane stops moving once it is found, so its result does not depend on the other lanes.
    """
    cdef Floats radius = sqrt(goal.u * goal.u + goal.v * goal.v)
    cdef Floats tolerance = radius * 1e-5, ratio = guess_ratio(lens, radius), squared
    cdef Pair moved = Pair(goal.u * ratio, goal.v * ratio)
    cdef Mask found = radius < 0, close
    cdef int _step
    place[0] = moved
    for _step in range(NEWTON_STEPS):
        close = newton_step(lens, goal, &moved) <= tolerance
        place[0] = Pair(select(found, place.u, moved.u), select(found, place.v, moved.v))
        squared = moved.u * moved.u + moved.v * moved.v
        found = found | (close & (squared <= lens.limit * lens.limit))
        if bits(found) == EVERY_LANE:
            break
        ratio = minimum(lens.limit / sqrt(squared), splat(1))
        moved = Pair(moved.u * ratio, moved.v * ratio)
    return found
