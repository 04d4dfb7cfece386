"""What the kernel knows of a scene's shapes, and how a tree lies in memory.

A tree works in its own float32 space: (world - center) * scale, with a power of two for scale.

Nodes and leaves are made of rows of WIDTH floats.
- A node has low and high rows for x, y and z, a row of its children's references, and eight
  words that order the children from far to near for each octant of ray directions.
- A leaf holds up to WIDTH elements of one kind: a row of ids, a row of tags, then geometry.

A slot names one element by the place of its id among the leaves' floats. A reference is a node's
index << KIND_BITS, or a leaf's first slot | kind. A tag is part << KIND_BITS | kind.
"""
from libc.stdint cimport int32_t, uint32_t

from crt.simd.rows cimport WIDTH

cdef extern from *:
    const uint32_t NOTHING "0xffffffffu"  # no slot, or the id of an empty lane
    const float FARTHEST "1e12f"  # in a tree's space; products of three such stay finite

cdef enum Kind:
    NODE
    SPHERE  # centre, radius
    TRIANGLE  # three corners, unit normal
    CAPSULE  # start, unit axis, length, radius
    CONE  # as a capsule, with flat caps and a last row for the radius's growth by length
    INSTANCE  # one to a leaf: the three quads of the matrix into its prototype's space
    GROUND  # a plane or a huge sphere, outside the tree: curvature/2 |p|^2 + slope . p + level

cdef enum Coloring:
    BY_ELEMENT
    BY_VERTEX
    BY_HALF
    CHECKER
    IMAGE

cdef enum:
    KIND_BITS = 3
    KIND_MASK = 7
    TAG_ROW = 1
    GEOMETRY_ROW = 2
    MOST_LEAF_ROWS = 14
    CHILD_ROW = 6
    ORDER_ROW = 7
    NODE_SIZE = 7 * WIDTH + 8
    EMPTY_LEAF = 1  # the reference of the first leaf, which stands in for missing children
    MOST_HUGE_SPHERES = 8


cdef struct Numbers:
    const void* data
    bint wide  # float64 rather than float32
    Py_ssize_t step  # numbers from row to row; 0 where one row serves all


cdef struct Picture:
    const float* texels  # linear RGBA, row 0 on top
    int width, height


cdef struct Tree


cdef struct Part:
    # One array of like elements. `crt.scene.packing.primitives.Piece` describes the fields.
    int kind
    uint32_t first, count  # the ids that it owns in its tree
    const float* colors
    const float* finishes
    int color_step, finish_step, coloring
    bint detailed  # colour or normal varies over an element
    Numbers points, ends, radii, end_radii
    const int32_t* faces
    const float* normals
    const float* uv
    Picture picture
    float checker_rate
    float checker_phase[3]
    const Tree* prototype
    int object_id, object_step, first_primitive, repeat
    Py_ssize_t first_light  # in the map from elements to lights, or -1


cdef struct Tree:
    const float* nodes
    const float* leaves
    const Part* parts  # and after them a blank one, which the empty leaf names
    int part_count
    uint32_t count
    int depth  # levels of nodes, here or in any prototype
    uint32_t kinds  # a bit for each kind in the tree
    bint large  # too big for the cache, so worth prefetching
    int ground_count
    int huge_count
    uint32_t huge_ids[MOST_HUGE_SPHERES]
    Py_ssize_t light_count
    double center[3]
    double scale
    float low[3]  # the tree's box, in its own space
    float high[3]
    double radius  # of a prototype about its box's middle, which bounds a turned copy more tightly
    float identity[12]


cdef inline int leaf_rows(int kind) noexcept nogil:
    if kind == INSTANCE:
        return GEOMETRY_ROW + (12 + WIDTH - 1) // WIDTH
    return GEOMETRY_ROW + (0x5098c40 >> 4 * kind & 15)  # a hex digit for each kind


cdef inline int leaf_capacity(int kind) noexcept nogil:
    return 1 if kind == INSTANCE else <int>WIDTH


cdef inline uint32_t leaf_slot(uint32_t reference) noexcept nogil:
    return reference >> KIND_BITS << KIND_BITS


cdef inline size_t next_leaf_slot(size_t end) noexcept nogil:
    """A leaf starts where its reference has room for its kind."""
    return end + KIND_MASK >> KIND_BITS << KIND_BITS


cdef inline uint32_t ground_slot(int index) noexcept nogil:
    """Grounds follow the empty leaf."""
    return (leaf_rows(SPHERE) + index // WIDTH * leaf_rows(GROUND)) * WIDTH + index % WIDTH


cdef inline uint32_t id_at(const float* leaves, uint32_t slot) noexcept nogil:
    return (<const uint32_t*>leaves)[slot]


cdef inline uint32_t tag_at(const float* leaves, uint32_t slot) noexcept nogil:
    return (<const uint32_t*>leaves)[<size_t>slot + TAG_ROW * WIDTH]


cdef inline const Part* part_at(const Tree* tree, uint32_t slot) noexcept nogil:
    return tree.parts + (tag_at(tree.leaves, slot) >> KIND_BITS)
