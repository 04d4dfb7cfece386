# Pieces from Python as parts, and parts as a tree.
from libc.math cimport fmod
from libc.string cimport memset
from libc.stdint cimport int32_t, uint32_t

from crt.kernel.elements cimport number
from crt.kernel.maths cimport blocks
from crt.kernel.model cimport (
    BY_ELEMENT, CHECKER, GROUND, IMAGE, INSTANCE, NOTHING, SPHERE, Part, Picture, Tree,
)
from crt.kernel.space cimport find_huge_spheres, measure_radius, place_tree
from crt.kernel.support cimport support
from crt.simd.vector cimport Vector, scale

cdef enum:
    SUPPORTED_AT_ONCE = 16384
    MOST_INSTANCED_LAMPS = 2000000  # past this, only scattered rays find instanced emitters


cdef struct Support:
    const Tree* tree
    const double* directions
    int direction_count
    double* results  # a row for each task


cdef void support_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Support* job = <Support*>context
    cdef uint32_t first = index * SUPPORTED_AT_ONCE
    cdef uint32_t end = min(first + SUPPORTED_AT_ONCE, job.tree.count)
    cdef int i
    for i in range(job.direction_count):
        job.results[index * job.direction_count + i] = support(
            job.tree, first, end, (<const Vector*>job.directions)[i]
        )


cdef Picture picture_of(object texels) except *:
    if texels is None:
        return Picture(NULL, 0, 0)
    return Picture(<float*>address(texels), texels.shape[1], texels.shape[0])


cdef void read_piece(Part* part, object piece) except *:
    part.kind = piece.kind
    part.count = piece.count
    part.points = numbers_of(piece.points)
    part.ends = numbers_of(piece.ends)
    part.radii = numbers_of(piece.radii)
    part.end_radii = part.radii if piece.end_radii is None else numbers_of(piece.end_radii)
    part.faces = <int32_t*>address(piece.faces)
    part.normals = <float*>address(piece.normals)
    part.uv = <float*>address(piece.uv)
    part.object_step = piece.object_step
    part.first_primitive = piece.first_primitive
    part.repeat = piece.repeat
    look = piece.appearance
    part.coloring = look.coloring
    part.colors = <float*>address(look.colors)
    part.color_step = numbers_of(look.colors).step if part.coloring == BY_ELEMENT else 0
    part.finishes = <float*>address(look.finishes)
    part.finish_step = numbers_of(look.finishes).step
    part.picture = picture_of(look.texels)
    part.detailed = part.coloring != BY_ELEMENT or part.normals != NULL


cdef void place_pattern(Part* part, const Tree* tree, double size) noexcept nogil:
    """Carry a pattern in world space into the tree's, in float64 for map coordinates' sake."""
    cdef int axis
    part.checker_rate = 1 / (size * tree.scale)
    for axis in range(3):
        if part.coloring == CHECKER:
            part.checker_phase[axis] = fmod(tree.center[axis] / size, 2)
        elif part.kind == GROUND:
            part.checker_phase[axis] = (tree.center[axis] - number(&part.points, 0, axis)) / size


cdef class Geometry:
    """Pieces of shapes, ready to be measured and, once built, traced."""

    cdef Tree tree
    cdef list memory
    cdef readonly tuple primitive_arrays
    cdef readonly list prototypes  # a Geometry or None for each piece
    cdef readonly list first_lights  # each piece's first entry in the map to lamps, or -1
    cdef readonly object slots  # each element's slot, where something emits
    cdef readonly bint emits  # whether any piece does, in any prototype
    cdef bint see_through

    def __cinit__(self, primitive_arrays, object_ids, int threads, bint build=True, dict known=None):
        """`known` holds the prototypes built so far; it is None for a whole scene."""
        cdef Tree* tree = &self.tree
        self.primitive_arrays = tuple(primitive_arrays)
        self.memory = []
        cdef dict built = {} if known is None else known
        self.read_pieces(object_ids, threads, built)
        if not build:
            return
        cdef double typical = place_tree(tree)
        cdef Part* part
        cdef int index
        for index in range(tree.part_count):
            part = <Part*>tree.parts + index
            if part.kind == SPHERE and known is None and (part.radii.step or part.count < 64):
                find_huge_spheres(tree, part, typical)
        if known is None:
            self.place_patterns(tree)
            for prototype in built.values():
                (<Geometry>prototype).place_patterns(tree)
        if tree.light_count:
            self.slots = np.empty(tree.count, np.uint32)
        build_tree(tree, <uint32_t*>address(self.slots), self.memory, threads)
        if known is not None:
            with nogil:
                measure_radius(tree)

    cdef place_patterns(self, const Tree* scene):
        cdef Part* part = <Part*>self.tree.parts
        cdef int index
        for index in range(self.tree.part_count):
            if part[index].coloring == CHECKER or part[index].coloring == IMAGE:
                place_pattern(part + index, scene, self.primitive_arrays[index].appearance.size)

    cdef read_pieces(self, object_ids, int threads, dict known):
        cdef Tree* tree = &self.tree
        cdef size_t size = (len(self.primitive_arrays) + 1) * sizeof(Part)
        cdef Part* part = <Part*>allocate(self.memory, size)
        cdef Geometry prototype
        cdef Py_ssize_t lights
        memset(part, 0, size)
        tree.parts = part
        tree.part_count = len(self.primitive_arrays)
        tree.identity[0] = tree.identity[5] = tree.identity[10] = 1
        self.prototypes = []
        self.first_lights = []
        for piece, object_id in zip(self.primitive_arrays, object_ids):
            read_piece(part, piece)
            part.object_id = object_id
            part.first = tree.count
            look = piece.appearance
            lights = part.count if look.emits else 0
            self.emits |= lights > 0
            self.see_through |= <bint>look.see_through
            prototype = None
            if part.kind == INSTANCE:
                inner = piece.prototype
                if id(inner) not in known:
                    known[id(inner)] = Geometry(inner, [0] * len(inner), threads, True, known)
                prototype = known[id(inner)]
                part.prototype = &prototype.tree
                self.emits |= prototype.emits
                self.see_through |= prototype.see_through
                tree.depth = max(tree.depth, prototype.tree.depth)
                lights = part.count * prototype.tree.light_count
                lights *= lights <= MOST_INSTANCED_LAMPS
            part.first_light = tree.light_count if lights else -1
            self.prototypes.append(prototype)
            self.first_lights.append(part.first_light)
            tree.light_count += lights
            tree.count += part.count
            tree.kinds |= (part.kind != GROUND) << part.kind
            part += 1
        part.first = NOTHING
        part.colors = part.finishes = tree.identity
        part.repeat = 1

    @property
    def center(self):
        return tuple(self.tree.center)

    @property
    def scale(self):
        return self.tree.scale

    def support(self, directions, int threads):
        """For each direction, the most of `direction . p` over all points; planes aside."""
        directions = np.ascontiguousarray(directions, np.float64)
        cdef Py_ssize_t tasks = blocks(self.tree.count, SUPPORTED_AT_ONCE)
        results = np.empty((tasks, len(directions)))
        cdef Support job = Support(
            &self.tree, <double*>address(directions), len(directions), <double*>address(results)
        )
        run_parallel(support_task, &job, tasks, threads)
        return results.max(axis=0, initial=-np.inf)
