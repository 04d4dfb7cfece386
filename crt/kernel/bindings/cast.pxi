# Ray queries: arrays of rays, a camera's pixel centres, and the attributes of their hits.
from cpython.buffer cimport PyBuffer_IsContiguous
from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memset
from libcpp.atomic cimport atomic

from crt.kernel.bvh.traverse.batch cimport BATCH_SIZE
from crt.kernel.bvh.traverse.memory cimport new_tracer, tracer_bytes
from crt.kernel.bvh.traverse.single cimport prefetch_floats
from crt.kernel.bvh.traverse.tracer cimport Tracer
from crt.kernel.camera.pixels cimport TILE_PIXELS, Window, tile_count
from crt.kernel.camera.rays cimport Camera
from crt.kernel.geometry.leaf cimport GEOMETRY_ROW
from crt.kernel.geometry.primitives cimport Bvh, PrimitiveArray
from crt.kernel.geometry.triangle cimport TRIANGLE_ROWS
from crt.kernel.queries.attributes cimport (
    Attributes, needs_only_ids, record_of_ray, write_attributes,
)
from crt.kernel.queries.cast cimport HIT_RECORD_SIZE, HitOutputs, HitRecord, cast_queries
from crt.kernel.queries.coordinates cimport corner_u, corner_v, face_corners
from crt.kernel.queries.ray_order cimport (
    SORTED_AT_ONCE, RayGrid, find_grid, grid_tiles, list_tile, sort_by_octant,
)
from crt.kernel.queries.staging cimport Queries, QueryBatch
from crt.kernel.queries.view cimport cast_tile
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.arena cimport arena_alloc, arena_bytes
from crt.kernel.util.interrupts cimport InterruptState
from crt.kernel.util.math cimport INF, ceil_div
from crt.kernel.util.points cimport StridedArray
from crt.simd.lanes cimport LANES, prefetch
from crt.simd.rows cimport WIDTH


cdef dict ATTRIBUTES
from crt.kernel.records import ATTRIBUTES

# These are looked up once, which matters to a cast of a few rays.
cdef object NDARRAY = np.ndarray, empty_array = np.empty
cdef object FLOAT32 = np.dtype(np.float32), UINT32 = np.dtype(np.uint32)
cdef tuple REAL_DTYPES = (FLOAT32, np.dtype(np.float64))
cdef double[2] USUAL_LIMITS = [0, INF]

cdef enum:
    DESCRIBED_AT_ONCE = 8192
    SHORTEST_TASK = 256  # rays or points; crt.scene.query_rows asks for no threads up to this


cdef struct Cast:
    const Bvh* bvh
    char** scratch  # an arena for each thread
    InterruptState* interrupts
    Py_ssize_t count
    Queries queries
    Py_ssize_t per_task
    RayGrid grid
    uint32_t* order  # in which rays that form no grid are traced; NULL for the order given
    atomic[uint32_t] records_used
    Camera camera
    Window window
    HitOutputs outputs
    float* depths
    bint unusable
    Attributes attributes
    Compass compass


cdef Tracer* start_cast(const Cast* job, int thread, QueryBatch** batch) noexcept nogil:
    """Lay out a batch and a tracer in a thread's arena."""
    cdef char* arena = job.scratch[thread]
    batch[0] = <QueryBatch*>arena_alloc(&arena, sizeof(QueryBatch))
    return new_tracer(job.bvh, job.interrupts, &arena)


cdef int task_size(Py_ssize_t count, int most) noexcept nogil:
    """A small job has shorter tasks, so that several threads can share it evenly."""
    return min(max(ceil_div(count, 32 * 64) * 64, <Py_ssize_t>SHORTEST_TASK), <Py_ssize_t>most)


cdef void order_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Cast* job = <Cast*>context
    cdef Py_ssize_t first = index * SORTED_AT_ONCE
    cdef int count = min(job.count - first, <Py_ssize_t>SORTED_AT_ONCE)
    sort_by_octant(&job.queries.directions, first, count, job.order + first)


cdef void query_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Cast* job = <Cast*>context
    cdef QueryBatch* batch
    cdef Tracer* tracer = start_cast(job, thread, &batch)
    cdef Py_ssize_t first = index * job.per_task
    cdef int i, count = min(job.count - first, job.per_task)
    cdef uint32_t* places = &batch.places[0]
    if job.grid.width:
        count = list_tile(&job.grid, index, places)
    elif job.order != NULL:
        places = job.order + first
    else:
        for i in range(count):
            places[i] = first + i
    if not cast_queries(tracer, batch, &job.queries, &job.outputs, places, count):
        job.unusable = True


cdef void tile_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Cast* job = <Cast*>context
    cdef QueryBatch* batch
    cdef Tracer* tracer = start_cast(job, thread, &batch)
    cast_tile(tracer, batch, &job.camera, &job.window, &job.outputs, job.depths, index)


cdef Scratch cast_scratch(Cast* job, int threads):
    scratch = Scratch(threads, arena_bytes(sizeof(QueryBatch)) + tracer_bytes(job.bvh))
    job.scratch = scratch.starts
    return scratch


cdef void run_cast(Task task, Cast* job, Py_ssize_t tasks, int threads) except *:
    cdef InterruptState interrupts
    job.interrupts = &interrupts
    job.records_used.store(0)
    job.outputs.used = &job.records_used
    threads = min(threads, tasks)
    scratch = cast_scratch(job, threads)
    try:
        run_parallel(task, job, tasks, threads, &interrupts)
    finally:
        scratch.release()


cdef tuple make_hit_records(HitOutputs* outputs, shape, Py_ssize_t traced):
    """Make what `hit_attributes` takes: records for `traced` rays, and each ray's index in them."""
    records = empty_array((ceil_div(traced, LANES) + 1) * LANES * HIT_RECORD_SIZE, FLOAT32)
    record_of = empty_array(shape, UINT32)
    outputs.records = <HitRecord*>address(records)
    outputs.record_of = <uint32_t*>address(record_of)
    memset(outputs.records, 0, sizeof(HitRecord))  # A miss has slot 0, in the empty leaf.
    outputs.records.direction[2] = 1
    return records, record_of


cdef int start_queries(
    Cast* job, Geometry geometry, Py_ssize_t count, origins, directions, t_min, t_max, bint guarded
) except -1:
    job.bvh = &geometry.bvh
    job.count = count
    job.unusable = False
    job.queries = Queries(
        strided_array(origins), strided_array(directions), strided_array(t_min),
        strided_array(t_max), guarded,
    )
    if t_min is None:
        job.queries.t_min = StridedArray(&USUAL_LIMITS[0], True, 0)
    if t_max is None:
        job.queries.t_max = StridedArray(&USUAL_LIMITS[1], True, 0)
    job.outputs = HitOutputs(NULL, NULL, NULL, NULL, NULL)
    return 0


cdef Py_ssize_t plain_rows(object array) except -1:
    """The rows of an (N, 3) or (3,) array that the kernel can read as it is, or else 0."""
    cdef Py_buffer view
    cdef Py_ssize_t rows = 0
    if type(array) is not NDARRAY or array.dtype not in REAL_DTYPES:
        return 0
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    # Under 32 GiB, an array is within the limit on the number of rays.
    if 1 <= view.ndim <= 2 and view.shape[view.ndim - 1] == 3 and view.len < 1ll << 35:
        if PyBuffer_IsContiguous(&view, b"C") and <size_t>view.buf % view.itemsize == 0:
            rows = view.len // (3 * view.itemsize)
    PyBuffer_Release(&view)
    return rows


def plain_shape(first, second):
    """The shape of the rows in two like arrays that need no conversion, or else None.

    For a few rays or points, the general checks would take longer than the query.
    """
    if not plain_rows(first) or (second is not first and not plain_rows(second)):
        return None
    cdef tuple shape = first.shape
    return shape[:-1] if shape == second.shape else None


def cast_rays(
    Geometry geometry, tuple shape, origins, directions, t_min, t_max, bint guarded, bint any_hit,
    int threads,
):
    """Whether each ray is blocked or, without `any_hit`, the distances and the hit records.

    Each array has one row, or a row for each ray in `shape`. A limit of None is 0 or infinity.
    Returns None if a ray is unusable.
    """
    cdef Cast job
    result = empty_array(shape, bool if any_hit else FLOAT32)
    start_queries(&job, geometry, result.size, origins, directions, t_min, t_max, guarded)
    job.per_task = task_size(job.count, BATCH_SIZE)
    job.grid.width = 0
    job.order = NULL
    cdef Py_ssize_t tasks = ceil_div(job.count, job.per_task)
    if tasks > 2:
        job.grid = find_grid(  # An image's rays gain more from long streams than from even shares.
            job.bvh, &job.queries, job.count, shape[-1], task_size(4 * job.count, BATCH_SIZE)
        )
    if job.grid.width:
        tasks = grid_tiles(&job.grid)
    elif job.count > SORTED_AT_ONCE:
        memory = []
        job.order = <uint32_t*>allocate(memory, (job.count + LANES) * sizeof(uint32_t))
        run_parallel(order_task, &job, ceil_div(job.count, SORTED_AT_ONCE), threads)
    if any_hit:
        job.outputs.blocked = <uint8_t*>address(result)
    else:
        job.outputs.t = <float*>address(result)
        result = result, make_hit_records(&job.outputs, shape, job.count + tasks * LANES)
    run_cast(query_task, &job, tasks, threads)
    return None if job.unusable else result


def cast_view(Geometry geometry, view, tuple region, bint depth, bint t, bint records, int threads):
    """The depths, distances and hit records of a region's pixel centres, or None where unwanted."""
    cdef Cast job
    job.bvh = &geometry.bvh
    job.camera = camera_of(view, job.bvh)
    job.window = window_of(region)
    cdef Py_ssize_t tiles = tile_count(&job.window)
    shape = job.window.height, job.window.width
    depths = np.empty(shape, np.float32) if depth else None
    distances = np.empty(shape, np.float32) if t else None
    job.depths = <float*>address(depths)
    job.outputs = HitOutputs(<float*>address(distances), NULL, NULL, NULL, NULL)
    recorded = make_hit_records(&job.outputs, shape, tiles * TILE_PIXELS) if records else None
    run_cast(tile_task, &job, tiles, threads)
    return depths, distances, recorded


cdef void attribute_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Cast* job = <Cast*>context
    cdef Py_ssize_t first = index * DESCRIBED_AT_ONCE
    cdef Py_ssize_t end = min(first + DESCRIBED_AT_ONCE, job.count)
    cdef Py_ssize_t ahead
    cdef const float* leaf
    cdef int rows = 1 if needs_only_ids(&job.attributes) else GEOMETRY_ROW + TRIANGLE_ROWS
    while first < end:
        # A record is fetched well ahead, because it says which leaf to fetch next.
        for ahead in range(first + 16 * LANES, min(first + 17 * LANES, end)):
            prefetch(record_of_ray(&job.outputs, ahead))
        if job.bvh.large:
            for ahead in range(first + 4 * LANES, min(first + 5 * LANES, end)):
                if job.outputs.record_of[ahead]:
                    leaf = job.bvh.leaves + record_of_ray(&job.outputs, ahead).slot
                    prefetch_floats(leaf, rows * WIDTH)
        write_attributes(
            job.bvh, &job.compass, &job.outputs, &job.attributes, first,
            min(end - first, <Py_ssize_t>LANES),
        )
        first += LANES


def hit_attributes(
    Geometry geometry, compass, tuple recorded, names, int threads, bint outward=False
):
    """The named `ATTRIBUTES` of the hits that a cast recorded, each in the shape of its rays.

    The name "weights" gives the barycentric weights of hits on triangles.
    """
    cdef Cast job
    cdef dict arrays = {}
    cdef int attribute
    records, record_of = recorded
    job.bvh = &geometry.bvh
    job.count = record_of.size
    job.outputs = HitOutputs(
        NULL, NULL, <HitRecord*>address(records), <uint32_t*>address(record_of), NULL
    )
    read_compass(&job.compass, compass)
    memset(&job.attributes, 0, sizeof(Attributes))
    job.attributes.outward = outward
    for name in names:
        if name == "weights":
            arrays[name] = np.empty(record_of.shape + (3,), np.float32)
            job.attributes.weights = <float*>address(arrays[name])
            continue
        attribute, dtype, shape = ATTRIBUTES[name]
        arrays[name] = np.empty(record_of.shape + shape, dtype)
        job.attributes.arrays[attribute] = address(arrays[name])
        job.attributes.row_bytes[attribute] = arrays[name].nbytes // max(job.count, 1)
        job.attributes.wanted |= 1 << attribute
    run_parallel(attribute_task, &job, ceil_div(job.count, DESCRIBED_AT_ONCE), threads)
    return arrays


def corner_uv(primitives):
    """The `uv` that a hit reports at each corner of an array of triangles, as (N, 3, 2)."""
    cdef PrimitiveArray array
    cdef int[3] corners
    cdef Py_ssize_t row, i
    read_primitives(&array, primitives)
    result = np.empty((array.count, 3, 2))
    cdef double* to = <double*>address(result)
    for row in range(array.count):
        face_corners(&array, row, corners)
        for i in range(3):
            to[6 * row + 2 * i] = corner_u(corners[i])
            to[6 * row + 2 * i + 1] = corner_v(corners[i])
    return result
