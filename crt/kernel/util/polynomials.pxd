"""Real roots of polynomials, in float64."""
from libc.math cimport copysign

from crt.simd.lanes cimport sqrt

cdef enum:
    QUARTIC_PLACES = 10  # the roots of a quartic and of its three derivatives
    BISECTIONS = 48


cdef inline double quadratic_root(double a, double b, double c, bint other) noexcept nogil:
    """One root of a x² + b x + c, or the other. One that does not exist is NaN or infinite."""
    cdef double q = -(b + copysign(sqrt(b * b - 4 * a * c), b)) / 2
    return q / a if other else c / q


cdef inline double polynomial_at(const double* terms, int degree, double x) noexcept nogil:
    """The highest term comes first."""
    cdef double value = terms[0]
    cdef int i
    for i in range(degree):
        value = value * x + terms[i + 1]
    return value


cdef inline int quartic_places(const double* terms, double reach, double* places) noexcept nogil:
    """List the roots of a quartic and of its derivatives within `reach` of 0, and count them.

    Between two roots of its derivative a polynomial has at most one root, which bisection finds.
    A double root changes no sign, but it is listed as a root of the derivative.
    """
    cdef double[5] derivative
    cdef double low, high, middle
    cdef int degree, power, i, _step, first = 0, end = 0, count = 0
    cdef bint rising
    for degree in range(1, 5):
        for i in range(degree + 1):
            derivative[i] = terms[i]
            for power in range(degree + 1 - i, 5 - i):
                derivative[i] *= power
        for i in range(first, end + 1):
            low = -reach if i == first else places[i - 1]
            high = reach if i == end else places[i]
            rising = polynomial_at(derivative, degree, low) < 0
            if rising == (polynomial_at(derivative, degree, high) < 0):
                continue
            for _step in range(BISECTIONS):
                middle = (low + high) / 2
                if rising == (polynomial_at(derivative, degree, middle) < 0):
                    low = middle
                else:
                    high = middle
            places[count] = low
            count += 1
        first, end = end, count
    return count
