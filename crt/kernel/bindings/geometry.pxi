# Geometry: a scene's primitive arrays, and the BVH over them.
from libc.stdint cimport uint32_t
from libc.string cimport memset

from crt.kernel.geometry.leaf cimport NOTHING
from crt.kernel.geometry.primitives cimport SEE_THROUGH, Bvh, PrimitiveArray, array_of
from crt.kernel.geometry.space cimport choose_space, find_huge_spheres, measure_radius
from crt.kernel.geometry.support cimport support
from crt.kernel.records cimport INSTANCE, QUADRIC, SPHERE, MaterialRecord
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport ceil_div
from crt.simd.vector cimport Vector, scale

cdef enum:
    SUPPORTED_AT_ONCE = 16384


cdef struct Support:
    const Bvh* bvh
    const double* directions
    int direction_count
    double* results  # a row for each task


cdef void support_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Support* job = <Support*>context
    cdef uint32_t first = index * SUPPORTED_AT_ONCE
    cdef uint32_t end = min(first + SUPPORTED_AT_ONCE, job.bvh.count)
    cdef int i
    for i in range(job.direction_count):
        job.results[index * job.direction_count + i] = support(
            job.bvh, first, end, (<const Vector*>job.directions)[i]
        )


cdef tuple bvh_key(tuple primitive_arrays):
    """Equal for prototypes that hold the very same NumPy arrays, whatever their colours are."""
    cdef list key = []
    for array in primitive_arrays:
        appearance = array.appearance
        key.append(bool(appearance.emits))  # Only a BVH with emitters records its slots.
        key += [x if isinstance(x, int) else id(x) for x in array if x is not appearance]
    return tuple(key)


cdef class Geometry:
    """Arrays of primitives, which can be measured and, once their BVH is built, traced."""

    cdef Bvh bvh
    cdef list memory
    cdef readonly tuple primitive_arrays
    cdef readonly list prototypes  # a Geometry or None for each array
    cdef readonly list first_lights  # each array's first entry in the map to lights, or -1
    cdef readonly object slots  # each primitive's slot, or None if nothing emits
    cdef readonly bint emits  # whether any primitive does, here or in a prototype
    cdef readonly bint has_lamps  # whether any of those turns the default `Studio` off
    cdef bint patterned  # whether its own arrays have a pattern that is placed in a scene's space

    def __cinit__(
        self, primitive_arrays, object_ids, int threads, bint build=True, dict bvhs=None,
        bint is_prototype=False, volume_bounds=None,
    ):
        """`bvhs` holds the prototypes built so far, and gains those that these arrays need.

        `volume_bounds` sets the BVH's space where there is no finite primitive to do so.
        """
        cdef Bvh* bvh = &self.bvh
        self.primitive_arrays = tuple(primitive_arrays)
        self.memory = []
        cdef dict used = {}
        self.read_arrays(object_ids, threads, {} if bvhs is None else bvhs, used)
        if not build:
            return
        cdef double typical = choose_space(bvh)
        if volume_bounds is not None and not bvh.kinds:
            bvh.center = volume_bounds.mean(axis=0).tolist()
            bvh.scale = 2.0 ** -int(np.frexp(np.ptp(volume_bounds, axis=0).max())[1])
        cdef PrimitiveArray* array
        cdef int index
        for index in range(bvh.array_count):
            array = <PrimitiveArray*>bvh.arrays + index
            if is_prototype or array.kind != SPHERE:
                continue
            if array.radii.step or array.count < 64:
                find_huge_spheres(bvh, array, typical)
        if not is_prototype:
            note_huge_spheres(bvh)
            self.place_patterns(bvh)
            for prototype in used.values():
                (<Geometry>prototype).place_patterns(bvh)
        if bvh.light_count:
            self.slots = np.empty(bvh.count, np.uint32)
        build_bvh(bvh, <uint32_t*>address(self.slots), self.memory, threads)
        if is_prototype:
            with nogil:
                measure_radius(bvh)

    cdef borrow_bvh(self, Geometry built):
        """Take all that a build makes from a prototype of the same shapes in other materials."""
        cdef Bvh own = self.bvh
        cdef int index
        self.bvh = built.bvh
        self.bvh.arrays = own.arrays
        self.bvh.clear_kinds = own.clear_kinds
        self.bvh.refracts = own.refracts
        for index in range(own.array_count):
            (<PrimitiveArray*>own.arrays)[index].cuts = built.bvh.arrays[index].cuts
        self.slots = built.slots
        self.memory.append(built)

    cdef place_patterns(self, const Bvh* scene):
        cdef PrimitiveArray* array = <PrimitiveArray*>self.bvh.arrays
        cdef int index
        for index in range(self.bvh.array_count):
            if array[index].detailed:
                place_textures(array + index, scene, self.primitive_arrays[index].appearance)

    cdef read_arrays(self, object_ids, int threads, dict bvhs, dict used):
        cdef Bvh* bvh = &self.bvh
        cdef size_t size = (len(self.primitive_arrays) + 1) * sizeof(PrimitiveArray)
        cdef PrimitiveArray* array = <PrimitiveArray*>allocate(self.memory, size)
        cdef Geometry prototype
        cdef Py_ssize_t lights
        memset(array, 0, size)
        bvh.arrays = array
        bvh.array_count = len(self.primitive_arrays)
        bvh.identity[0] = bvh.identity[5] = bvh.identity[10] = 1
        self.prototypes = []
        self.first_lights = []
        for given, object_id in zip(self.primitive_arrays, object_ids):
            read_primitives(array, given)
            array.object_id = object_id
            array.first = bvh.count
            appearance = given.appearance
            lights = array.count if appearance.emits else 0
            self.emits |= lights > 0
            self.has_lamps |= lights > 0 and <bint>appearance.is_lamp
            array.see_through = appearance.see_through
            self.patterned |= has_checker(array)
            prototype = None
            if array.kind == INSTANCE:
                inner = given.prototype
                if id(inner) not in used:
                    used[id(inner)] = prototype_of(inner, threads, bvhs)
                prototype = used[id(inner)]
                array.prototype = &prototype.bvh
                self.emits |= prototype.emits
                self.has_lamps |= prototype.has_lamps
                bvh.depth = max(bvh.depth, prototype.bvh.depth)
                lights = 2 * <Py_ssize_t>array.count * prototype.emits  # See LightTree.
            note_clarity(bvh, array)
            array.first_light = bvh.light_count if lights else -1
            self.prototypes.append(prototype)
            self.first_lights.append(array.first_light)
            bvh.light_count += lights
            bvh.count += array.count
            bvh.kinds |= (array.kind != QUADRIC) << array.kind
            array += 1
        array.first = NOTHING  # This blank array is the empty leaf's.
        array.kind = SPHERE
        array.colors = bvh.identity
        array.materials = <const MaterialRecord*>array.colors
        array.repeat = 1

    def oriented(self, compass):
        """Give a scene's geometry the compass that orients textures on spheres, and return it."""
        if self.bvh.clear_kinds[<int>SEE_THROUGH] or self.bvh.refracts:
            read_compass(<Compass*>self.bvh.compass, compass)
        return self

    @property
    def sees_through(self):
        """Whether any surface may have an opacity below 1."""
        return self.bvh.clear_kinds[<int>SEE_THROUGH] != 0

    @property
    def huge_arrays(self):
        """The indices of the arrays that hold a huge sphere."""
        return frozenset([
            array_of(&self.bvh, self.bvh.huge_ids[i]) - self.bvh.arrays
            for i in range(self.bvh.huge_count)
        ])

    @property
    def levels(self):
        """The levels of a balanced binary BVH over its primitives, through any instances."""
        inner = [prototype.levels for prototype in self.prototypes if prototype is not None]
        return int(self.bvh.count).bit_length() + (max(inner) if inner else 0)

    @property
    def center(self):
        return tuple(self.bvh.center)

    @property
    def scale(self):
        return self.bvh.scale

    def support(self, directions, int threads):
        """For each direction, the greatest `direction . p` over all shapes but planes."""
        directions = np.ascontiguousarray(directions, np.float64)
        cdef Py_ssize_t tasks = ceil_div(self.bvh.count, SUPPORTED_AT_ONCE)
        results = np.empty((tasks, len(directions)))
        cdef Support job = Support(
            &self.bvh, <double*>address(directions), len(directions), <double*>address(results)
        )
        run_parallel(support_task, &job, tasks, threads)
        return results.max(axis=0, initial=-np.inf)


cdef Geometry prototype_of(tuple primitive_arrays, int threads, dict bvhs):
    """A prototype of these arrays, with the nodes and leaves of any like it in `bvhs`.

    `bvhs` maps both the id of a tuple of arrays and its `bvh_key` to a prototype. That keeps
    the arrays alive, so their ids stay their own.
    """
    cdef Geometry built = bvhs.get(id(primitive_arrays))
    if built is not None and not built.patterned:
        return built
    object_ids, key = [0] * len(primitive_arrays), bvh_key(primitive_arrays)
    built = bvhs.get(key)
    if built is None:
        built = Geometry(primitive_arrays, object_ids, threads, True, bvhs, True)
        bvhs[key] = bvhs[id(primitive_arrays)] = built
        return built
    cdef Geometry twin = Geometry(primitive_arrays, object_ids, threads, False)
    twin.borrow_bvh(built)
    bvhs[id(primitive_arrays)] = twin
    return twin
