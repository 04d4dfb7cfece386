"""The light tree, which chooses among local lights by their power over squared distance.

It is a balanced binary tree, so a choice costs the logarithm of the number of lights (Conty Estevez
and Kulla 2018, without their orientation bounds).
"""
from libc.stdint cimport int32_t, uint32_t

from crt.kernel.records cimport LightNode, LightRecord
from crt.kernel.sampling.discrete cimport sample_bernoulli
from crt.kernel.sampling.sobol cimport Pair, hashed
from crt.kernel.util.math cimport clamp, splat_bits, xyz
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, Uints, as_floats, as_uints, gather_columns, same, select, splat,
    splat_uint, store_uints, zero_unless,
)
from crt.simd.vector cimport Vectors, dot, subtract

cdef enum:
    LIGHT_NODE_SIZE = 12  # floats in a LightNode
    LEVELS_PER_NUMBER = 10  # a random number runs short of bits after about this many choices


cdef struct LightTree:
    const LightRecord* lights  # 2**levels of them
    const LightNode* nodes  # in heap order, from index 1
    int count, levels
    const int32_t* of_primitive  # each emitting primitive's light, or -1
    const uint32_t* slots  # each light's slot and inner slot; NULL unless a light is textured


cdef inline Floats left_probability(
    const LightTree* tree, Uints node, Vectors point
) noexcept nogil:
    """The probability of choosing a node's left child, to light a point."""
    cdef uint32_t[LANES] at
    store_uints(at, node * <uint32_t>LIGHT_NODE_SIZE)
    cdef Columns left = gather_columns(tree.nodes.left_center, at)  # w is the spread
    cdef Columns right = gather_columns(tree.nodes.right_center, at)
    cdef Floats share = gather_columns(&tree.nodes.left_share, at).x
    cdef Vectors to_left = subtract(xyz(left), point), to_right = subtract(xyz(right), point)
    cdef Floats for_left = share * clamp(dot(to_right, to_right) + right.w, 1e-30, 1e30)
    cdef Floats for_right = (1 - share) * clamp(dot(to_left, to_left) + left.w, 1e-30, 1e30)
    cdef Floats probability = for_left / (for_left + for_right)
    return select(probability >= 0, probability, share)


cdef inline Uints choose_light(
    const LightTree* tree, Vectors point, Pair* random, Floats* pmf
) noexcept nogil:
    """Choose a light for a point. `random` is left uniform, to choose a place on the light."""
    cdef Uints node = splat_uint(1)
    cdef Floats left
    cdef Mask went_left
    cdef int level
    pmf[0] = splat(1)
    for level in range(tree.levels):
        if level % LEVELS_PER_NUMBER == LEVELS_PER_NUMBER - 1:
            random.u = hashed(as_floats(as_uints(random.v) ^ node), random.u)
        left = left_probability(tree, node, point)
        went_left = sample_bernoulli(&random.u, left)
        pmf[0] = pmf[0] * select(went_left, left, 1 - left)
        node = (node << 1) + as_uints(zero_unless(~went_left, splat_bits(1)))
    return node & <uint32_t>((1 << tree.levels) - 1)


cdef inline Floats light_pmf(const LightTree* tree, Uints light, Vectors point) noexcept nogil:
    """The probability that `choose_light` gives `light`."""
    cdef Uints leaf = light | <uint32_t>(1 << tree.levels)
    cdef Floats pmf = splat(1), left
    cdef int level
    for level in range(tree.levels):
        left = left_probability(tree, leaf >> (level + 1), point)
        pmf = pmf * select(same((leaf >> level) & 1u, splat_uint(0)), left, 1 - left)
    return pmf
