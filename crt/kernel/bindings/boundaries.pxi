# MeshTopology: all that inside tests need to know of a BVH's meshes, worked out on first use.
from libc.stdint cimport int32_t, int8_t, uint32_t, uint64_t
from libcpp.vector cimport vector as std_vector

from crt.kernel.geometry.primitives cimport CUT_OUT, Bvh
from crt.kernel.queries.containment cimport Meshes, OpenMesh, sort_keys
from crt.kernel.queries.point_order cimport cells_per_unit, morton_code
from crt.kernel.queries.winding cimport EdgeCluster
from crt.kernel.records cimport INSTANCE, TRIANGLE
from crt.kernel.util.math cimport has_bit
from crt.kernel.util.points cimport higher, lower, rounded, store_vector, widened_floats
from crt.simd.vector cimport Vector, add, length, scale, subtract

cdef enum:
    EDGES_IN_A_LEAF = 4


cdef struct ClusterSums:
    Vector low, high, area_vector
    double area


cdef class MeshTopology:
    """It holds the memory that `meshes` points to."""

    cdef Meshes meshes
    cdef std_vector[int32_t] mesh_of
    cdef std_vector[int8_t] facing
    cdef std_vector[OpenMesh] open_meshes
    cdef std_vector[EdgeCluster] clusters
    cdef std_vector[float] vertices
    cdef std_vector[void*] prototypes

    def __cinit__(self, Geometry geometry not None):
        cdef const Bvh* bvh = &geometry.bvh
        cdef Welder welder = Welder()
        cdef int first = 0, end, i
        self.mesh_of.resize(bvh.array_count)
        self.prototypes.resize(bvh.array_count)
        if has_bit(bvh.clear_kinds[<int>CUT_OUT], TRIANGLE):
            self.facing.resize(bvh.count, 0)  # The welder leaves absent triangles out.
        while first < bvh.array_count:
            end = first + 1
            while end < bvh.array_count and (
                bvh.arrays[end].object_id == bvh.arrays[first].object_id
            ):
                end += 1
            welder.find_boundary(bvh, first, end)
            self.keep_facing(welder, bvh.count)
            for i in range(first, end):
                self.mesh_of[i] = 2 * first + (not welder.boundary.empty())
                if bvh.arrays[i].kind == INSTANCE:
                    self.prototypes[i] = &topology_of(geometry.prototypes[i]).meshes
            if not welder.boundary.empty():
                with nogil:
                    self.add_open_mesh(welder, first)
            first = end
        self.meshes = Meshes(
            self.mesh_of.data(), NULL, self.open_meshes.data(), self.open_meshes.size(),
            self.clusters.data(), self.vertices.data(), <const Meshes**>self.prototypes.data(),
        )
        if not self.facing.empty():
            self.meshes.facing = self.facing.data()

    cdef int keep_facing(self, Welder welder, size_t id_count) except -1:
        cdef size_t i
        for i in range(welder.ids.size()):
            if welder.facing[i] != 1 or not self.facing.empty():
                self.facing.resize(id_count, 1)
                self.facing[welder.ids[i]] = welder.facing[i]
        return 0

    cdef int add_open_mesh(self, Welder welder, uint32_t mesh) except -1 nogil:
        """Join the open edges into loops, and build the tree of clusters over them."""
        cdef std_vector[uint64_t] loops  # a Morton code above 32 bits, and the index in `firsts`
        cdef std_vector[uint32_t] firsts  # each loop's first vertex, which it repeats at its end
        cdef uint64_t* edges = welder.boundary.data()
        cdef Py_ssize_t i, count = welder.boundary.size()
        cdef uint32_t start, vertex
        cdef Vector low = welder.position(0), high = low
        for i in range(<Py_ssize_t>welder.vertices.size() // 3):
            low, high = lower(low, welder.position(i)), higher(high, welder.position(i))
        sort_keys(edges, edges + count)
        cdef uint32_t* unused = welder.starts.data()  # now each vertex's next edge
        for i in range(count - 1, -1, -1):
            unused[edges[i] >> 32] = i
        for i in range(count):
            start = vertex = edges[i] >> 32
            if i < unused[start]:
                continue
            loops.push_back(
                <uint64_t>morton_code(welder.position(start), low, cells_per_unit(low, high)) << 32
                | firsts.size()
            )
            firsts.push_back(self.vertices.size() // 3)
            self.add_vertex(welder, start)
            while True:  # As many edges leave each vertex as reach it, so the walk comes back.
                unused[vertex] += 1
                vertex = <uint32_t>edges[unused[vertex] - 1]
                self.add_vertex(welder, vertex)
                if vertex == start:
                    break
        firsts.push_back(self.vertices.size() // 3)
        sort_keys(loops.data(), loops.data() + loops.size())
        cdef OpenMesh record
        store_vector(record.low, 1, low)
        store_vector(record.high, 1, high)
        record.mesh, record.root = mesh, self.clusters.size()
        self.open_meshes.push_back(record)
        cdef ClusterSums sums
        return self.cluster_loops(loops.data(), loops.size(), firsts.data(), &sums)

    cdef int add_vertex(self, Welder welder, size_t vertex) except -1 nogil:
        cdef int axis
        for axis in range(3):
            self.vertices.push_back(welder.vertices[3 * vertex + axis])
        return 0

    cdef inline Vector position(self, size_t vertex) noexcept nogil:
        return widened_floats(&self.vertices[3 * vertex])

    cdef int cluster_loops(
        self, const uint64_t* loops, size_t count, const uint32_t* firsts, ClusterSums* sums
    ) except -1 nogil:
        """Split where the highest bit of the Morton codes changes."""
        if count == 1:
            firsts += <uint32_t>loops[0]
            return self.cluster_run(firsts[0], firsts[1] - 1, sums)
        cdef size_t index = self.clusters.size(), half = 1
        cdef uint64_t changed = loops[0] ^ loops[count - 1]
        cdef ClusterSums other
        while changed & (changed - 1):
            changed &= changed - 1
        while not loops[half] & changed:
            half += 1
        self.clusters.resize(index + 1)
        self.cluster_loops(loops, half, firsts, sums)
        self.cluster_loops(loops + half, count - half, firsts, &other)
        add_sums(sums, &other)
        self.write_cluster(index, sums, 0, 0)
        return 0

    cdef int cluster_run(self, uint32_t first, uint32_t last, ClusterSums* sums) except -1 nogil:
        cdef size_t index = self.clusters.size()
        cdef uint32_t middle = first + (last - first) // 2, vertex
        cdef ClusterSums other
        self.clusters.resize(index + 1)
        if last - first <= EDGES_IN_A_LEAF:
            sums[0] = self.triangle_sums(first, first, first + 1)
            for vertex in range(first + 1, last):
                other = self.triangle_sums(first, vertex, vertex + 1)
                add_sums(sums, &other)
        else:
            self.cluster_run(first, middle, sums)
            self.cluster_run(middle, last, &other)
            add_sums(sums, &other)
            other = self.triangle_sums(first, middle, last)
            add_sums(sums, &other)
        self.write_cluster(index, sums, first, last)
        return 0

    cdef ClusterSums triangle_sums(self, uint32_t i, uint32_t j, uint32_t k) noexcept nogil:
        cdef Vector a = self.position(i), b = self.position(j), c = self.position(k)
        cdef Vector area = area_vector(a, b, c)
        return ClusterSums(lower(lower(a, b), c), higher(higher(a, b), c), area, length(area))

    cdef void write_cluster(
        self, size_t index, const ClusterSums* sums, uint32_t first, uint32_t last
    ) noexcept nogil:
        cdef EdgeCluster* cluster = &self.clusters[index]
        cdef Vector center = rounded(scale(add(sums.low, sums.high), 0.5))
        cdef Vector half = higher(subtract(sums.high, center), subtract(center, sums.low))
        store_vector(cluster.center, 1, center)
        store_vector(cluster.area_vector, 1, sums.area_vector)
        cluster.radius = length(half) * 1.001
        cluster.area = sums.area
        cluster.after = self.clusters.size()
        cluster.is_leaf = cluster.after == index + 1
        cluster.first, cluster.last = first, last
        cluster.is_loop = length(subtract(self.position(first), self.position(last))) == 0


cdef void add_sums(ClusterSums* sums, const ClusterSums* other) noexcept nogil:
    sums[0] = ClusterSums(
        lower(sums.low, other.low), higher(sums.high, other.high),
        add(sums.area_vector, other.area_vector), sums.area + other.area,
    )


cdef MeshTopology topology_of(Geometry geometry):
    """It is kept with the geometry's own memory, so scenes that share a prototype share this."""
    for owned in geometry.memory:
        if type(owned) is MeshTopology:
            return owned
    topology = MeshTopology(geometry)
    geometry.memory.append(topology)
    return topology
