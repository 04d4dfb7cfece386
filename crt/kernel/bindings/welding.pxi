# Prepares meshes for inside tests: welds them, turns their patches one way, and finds open edges.
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int8_t, uint32_t, uint64_t
from libcpp.vector cimport vector as std_vector

from crt.kernel.geometry.leaf cimport NOTHING
from crt.kernel.geometry.primitives cimport CUT_OUT, Bvh, PrimitiveArray, to_bvh_space
from crt.kernel.queries.containment cimport sort_keys
from crt.kernel.queries.solids cimport is_row_absent
from crt.kernel.records cimport TRIANGLE
from crt.kernel.util.points cimport point_at, store_vector, widened_floats
from crt.simd.vector cimport Vector, cross, length, scale, subtract


cdef class Welder:
    """Works on one mesh at a time, in the float32 positions that the BVH's leaves hold."""

    cdef std_vector[float] vertices
    cdef std_vector[uint32_t] corners  # three welded vertices for each triangle
    cdef std_vector[uint32_t] ids  # of the triangles
    cdef std_vector[int8_t] facing  # 1, or -1 for a triangle that is turned over
    # Half-edges by their lower vertex. Each is its upper vertex above 32 bits, then its index in
    # `corners`, then a bit that is set if it runs downward.
    cdef std_vector[uint64_t] edges
    cdef std_vector[uint32_t] starts
    cdef std_vector[uint64_t] boundary  # each open edge's start above 32 bits, and its end

    cdef int find_boundary(self, const Bvh* bvh, int first_array, int end_array) except -1:
        """For the triangles among some arrays."""
        with nogil:
            self.weld(bvh, first_array, end_array)
        PyErr_CheckSignals()
        with nogil:
            self.list_edges()
        PyErr_CheckSignals()
        with nogil:
            self.facing.assign(self.ids.size(), 1)
            if self.list_open_edges():
                self.turn_patches()
                self.list_open_edges()
        return PyErr_CheckSignals()

    cdef int weld(self, const Bvh* bvh, int first_array, int end_array) except -1 nogil:
        """Triangles that lose a corner to welding have no area, and are left out."""
        cdef std_vector[uint32_t] table, welded
        cdef const PrimitiveArray* array
        cdef size_t most = 0, triangles = 0, size = 4, row, kept = 0
        cdef int32_t low, high, vertex
        cdef uint32_t* corners
        cdef int index, i
        for index in range(first_array, end_array):
            array = bvh.arrays + index
            if array.kind == TRIANGLE:
                vertex_range(array, &low, &high)
                most += min(<size_t>(high - low + 1), 3 * <size_t>array.count)
                triangles += array.count
        while size < 2 * most:
            size *= 2
        table.assign(size, NOTHING)
        self.vertices.clear()
        self.vertices.reserve(3 * most)
        self.corners.resize(3 * triangles)
        self.ids.resize(triangles)
        for index in range(first_array, end_array):
            array = bvh.arrays + index
            if array.kind != TRIANGLE:
                continue
            vertex_range(array, &low, &high)
            welded.assign(high - low + 1, NOTHING)
            for row in range(array.count):
                if bvh.clear_kinds[<int>CUT_OUT] and is_row_absent(array, row):
                    continue
                corners = &self.corners[3 * kept]
                for i in range(3):
                    vertex = array.faces[3 * row + i]
                    if welded[vertex - low] == NOTHING:
                        welded[vertex - low] = self.vertex_at(
                            to_bvh_space(bvh, point_at(&array.points, vertex, 0)), table
                        )
                    corners[i] = welded[vertex - low]
                self.ids[kept] = array.first + row
                kept += corners[0] != corners[1] != corners[2] != corners[0]
        self.corners.resize(3 * kept)
        self.ids.resize(kept)
        return 0

    cdef uint32_t vertex_at(self, Vector point, std_vector[uint32_t]& table) except? 0 nogil:
        """The number of the vertex at a point. `table` is a hash table of those so far."""
        cdef float[3] own
        cdef const float* other
        cdef uint64_t code = 0
        cdef int axis
        store_vector(own, 1, point)
        for axis in range(3):
            own[axis] = own[axis] if own[axis] else 0  # -0 has other bits than 0
            code = (code ^ code >> 29 ^ (<uint32_t*>own)[axis]) * 0x9e3779b97f4a7c15ull
        cdef size_t place = (code >> 32) & (table.size() - 1)
        while table[place] != NOTHING:
            other = &self.vertices[3 * <size_t>table[place]]
            if other[0] == own[0] and other[1] == own[1] and other[2] == own[2]:
                return table[place]
            place = (place + 1) & (table.size() - 1)
        table[place] = self.vertices.size() // 3
        for axis in range(3):
            self.vertices.push_back(own[axis])
        return table[place]

    cdef inline Vector position(self, size_t vertex) noexcept nogil:
        return widened_floats(&self.vertices[3 * vertex])

    cdef inline uint32_t end_of(self, size_t edge) noexcept nogil:
        return self.corners[edge - 2 if edge % 3 == 2 else edge + 1]

    cdef int list_edges(self) except -1 nogil:
        cdef size_t edge, vertex, count = self.vertices.size() // 3
        cdef uint32_t start, end
        self.starts.assign(count + 2, 0)
        self.edges.resize(self.corners.size())
        for edge in range(self.corners.size()):
            self.starts[min(self.corners[edge], self.end_of(edge)) + 2] += 1
        for vertex in range(count):
            self.starts[vertex + 2] += self.starts[vertex + 1]
        for edge in range(self.corners.size()):
            start, end = self.corners[edge], self.end_of(edge)
            vertex = min(start, end) + 1
            self.edges[self.starts[vertex]] = (
                <uint64_t>max(start, end) << 32 | edge << 1 | (start > end)
            )
            self.starts[vertex] += 1
        for vertex in range(count):
            sort_keys(
                self.edges.data() + self.starts[vertex], self.edges.data() + self.starts[vertex + 1]
            )
        return 0

    cdef inline size_t end_of_group(self, size_t first, size_t vertex) noexcept nogil:
        """Past the half-edges that join the same two vertices as `edges[first]`."""
        cdef size_t end = first + 1
        while end < self.starts[vertex + 1] and self.edges[end] >> 32 == self.edges[first] >> 32:
            end += 1
        return end

    cdef int list_open_edges(self) except -1 nogil:
        """Returns whether two triangles that alone share an edge disagree about their facing."""
        cdef size_t vertex, first = 0, end, i
        cdef uint64_t other
        cdef Py_ssize_t upward
        cdef bint disagree = False
        self.boundary.clear()
        for vertex in range(self.vertices.size() // 3):
            while first < self.starts[vertex + 1]:
                end, other, upward = self.end_of_group(first, vertex), self.edges[first] >> 32, 0
                for i in range(first, end):
                    upward += (
                        (1 - 2 * <int>(self.edges[i] & 1))
                        * self.facing[(<uint32_t>self.edges[i] >> 1) // 3]
                    )
                disagree |= end - first == 2 and upward != 0
                for i in range(<size_t>max(upward, -upward)):
                    self.boundary.push_back(
                        <uint64_t>vertex << 32 | other if upward > 0 else other << 32 | vertex
                    )
                first = end
        return disagree

    cdef int turn_patches(self) except -1 nogil:
        """A patch is joined by edges that exactly two triangles share. Most of its area wins."""
        # Across each half-edge: twice the triangle there, plus 1 if the two disagree.
        cdef std_vector[uint32_t] across, patch
        cdef size_t vertex, first = 0, end, i, triangle, seed
        cdef uint32_t one, other
        cdef double area
        across.assign(self.corners.size(), NOTHING)
        for vertex in range(self.vertices.size() // 3):
            while first < self.starts[vertex + 1]:
                end = self.end_of_group(first, vertex)
                if end - first == 2:
                    one, other = <uint32_t>self.edges[first], <uint32_t>self.edges[first + 1]
                    across[one >> 1] = (other >> 1) // 3 * 2 + (~(one ^ other) & 1)
                    across[other >> 1] = (one >> 1) // 3 * 2 + (~(one ^ other) & 1)
                first = end
        self.facing.assign(self.ids.size(), 0)
        for seed in range(self.ids.size()):
            if self.facing[seed]:
                continue
            self.facing[seed] = 1
            patch.assign(1, <uint32_t>seed)
            first, area = 0, 0
            while first < patch.size():
                triangle = patch[first]
                first += 1
                area += self.facing[triangle] * self.area_of(triangle)
                for i in range(3):
                    other = across[3 * triangle + i]
                    if other != NOTHING and not self.facing[other >> 1]:
                        self.facing[other >> 1] = self.facing[triangle] * (1 - 2 * <int>(other & 1))
                        patch.push_back(other >> 1)
            if area < 0:
                for i in range(patch.size()):
                    self.facing[patch[i]] *= -1
        return 0

    cdef inline double area_of(self, size_t triangle) noexcept nogil:
        cdef const uint32_t* corners = &self.corners[3 * triangle]
        return length(area_vector(
            self.position(corners[0]), self.position(corners[1]), self.position(corners[2])
        ))


cdef inline Vector area_vector(Vector a, Vector b, Vector c) noexcept nogil:
    return scale(cross(subtract(b, a), subtract(c, a)), 0.5)


cdef void vertex_range(const PrimitiveArray* array, int32_t* low, int32_t* high) noexcept nogil:
    cdef int32_t least = array.faces[0], most = least
    cdef size_t i
    for i in range(3 * <size_t>array.count):
        least = min(least, array.faces[i])
        most = max(most, array.faces[i])
    low[0], high[0] = least, most
