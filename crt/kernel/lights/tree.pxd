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
    LANES, Columns, Floats, Mask, Uints, as_floats, as_uints, bits, gather_columns, same, select,
    splat, splat_uint, store_uints, to_uints, zero_unless,
)
from crt.simd.vector cimport Vectors, dot, subtract

cdef enum:
    LIGHT_NODE_SIZE = 12  # floats in a LightNode
    LEVELS_PER_NUMBER = 10  # a random number runs short of bits after about this many choices


cdef struct LightTree:
    # The scene's tree comes first, with 2**levels lights and as many nodes. The subtrees of
    # instances follow it in both arrays.
    const LightRecord* lights
    const LightNode* nodes
    int count  # of lights, with all those that instances stand for
    int levels
    # Each emitting primitive's light, or -1. An instance has two entries: its own light or -1, and
    # the position in this array of the entries for its primitives.
    const int32_t* of_primitive
    const uint32_t* slots  # each light's slot and inner slot; NULL unless a light needs a lookup


cdef struct Subtrees:
    # One tree for each lane. Its nodes are in heap order, with the root at `first + 1`.
    Uints first
    Floats size  # its number of lights, which is a power of two


cdef inline Subtrees scene_tree(const LightTree* tree) noexcept nogil:
    return Subtrees(splat_uint(0), splat(1 << tree.levels))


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


cdef inline Uints choose_in(
    const LightTree* tree, Subtrees subtrees, int levels_above, Vectors point, Pair* random,
    Floats* pmf,
) noexcept nogil:
    """Choose a light of each lane's tree, after `random` has made `levels_above` other choices."""
    cdef Uints node = splat_uint(1), child
    cdef Floats left, reached = splat(1)
    cdef Mask went_left, going = reached < subtrees.size
    cdef int level = levels_above
    pmf[0] = splat(1)
    while bits(going):
        level += 1
        if level % LEVELS_PER_NUMBER == 0:
            random.u = select(
                going, hashed(as_floats(as_uints(random.v) ^ node), random.u), random.u
            )
        child = subtrees.first + as_uints(zero_unless(going, as_floats(node)))
        left = select(going, left_probability(tree, child, point), splat(1))
        went_left = sample_bernoulli(&random.u, left)
        pmf[0] = pmf[0] * select(went_left, left, 1 - left)
        child = (node << 1) + as_uints(zero_unless(~went_left, splat_bits(1)))
        node = as_uints(select(going, as_floats(child), as_floats(node)))
        reached = reached * 2
        going = reached < subtrees.size
    return subtrees.first + node - to_uints(subtrees.size)


cdef inline Uints choose_light(
    const LightTree* tree, Vectors point, Pair* random, Floats* pmf
) noexcept nogil:
    """Choose a light for a point. `random` is left uniform, to choose a place on the light."""
    return choose_in(tree, scene_tree(tree), 0, point, random, pmf)


cdef inline Floats light_pmf(
    const LightTree* tree, Subtrees subtrees, Uints light, Vectors point
) noexcept nogil:
    """The probability that `choose_in` gives `light`."""
    cdef Uints node = light - subtrees.first + to_uints(subtrees.size)
    cdef Floats pmf = splat(1), left
    cdef Mask going = ~same(node, splat_uint(1))
    while bits(going):
        left = left_probability(tree, subtrees.first + (node >> 1), point)
        pmf = select(going, pmf * select(same(node & 1u, splat_uint(0)), left, 1 - left), pmf)
        node = node >> 1
        going = ~same(node >> 1, splat_uint(0))
    return pmf
