# Ray queries for Python: arrays of rays, a camera's pixel centres, and the details of their hits.
from libc.stdint cimport int32_t, uint32_t, uint8_t

from crt.kernel.details cimport Details, describe, note_at, prefetch_hit
from crt.kernel.elements cimport box_middle, box_radius, to_tree
from crt.kernel.hits cimport NOTE_SIZE, Findings, cast_queries, cast_tile
from crt.kernel.leaves cimport put_vector
from crt.kernel.lens cimport TILE_PIXELS, Lens, Window, tile_count
from crt.kernel.maths cimport blocks
from crt.kernel.model cimport Tree
from crt.kernel.pictures cimport Compass
from crt.kernel.queries cimport FAR, SORTED_AT_ONCE, Queries, sort_by_octant
from crt.kernel.scratch cimport carve, new_tracer, tracer_bytes
from crt.kernel.tracer cimport Tracer
from crt.kernel.watch cimport Watch
from crt.kernel.wave cimport WAVE, Wave
from crt.simd.lanes cimport LANES, prefetch
from crt.simd.vector cimport Vector, along, dot, scale, subtract

cdef enum:
    DESCRIBED_AT_ONCE = 8192


cdef struct Cast:
    const Tree* tree
    char** scratch  # for each thread: a Wave, then room for a tracer
    Watch* watch
    Py_ssize_t count
    Queries queries
    uint32_t* order  # in which the queries are traced
    Lens lens
    Window window
    Findings findings
    float* depths
    bint unusable
    Details details
    Compass compass


cdef Lens lens_of(object view, const Tree* tree) except *:
    """Carry a `crt.scene.cameras.view.View` into a tree's space, advancing it if it is far away."""
    cdef Lens lens
    cdef Vector[5] origins, directions
    cdef Vector forward = vector_of_python(view.forward)
    cdef tuple starts = view.origins, steps = view.directions
    cdef int i
    for i in range(5):
        origins[i] = scale(vector_of_python(starts[i]), tree.scale)
        directions[i] = vector_of_python(steps[i])
    origins[0] = to_tree(tree, vector_of_python(starts[0]))
    cdef double radius = box_radius(tree)
    cdef double advance = dot(subtract(box_middle(tree), origins[0]), forward) - 2 * radius
    if not (tree.kinds and advance > FAR * radius):
        advance = 0
    lens.advance = advance
    for i in range(5):
        put_vector(lens.origin[i], 1, along(origins[i], directions[i], advance))
        put_vector(lens.direction[i], 1, directions[i])
    lens.thin = dot(origins[3], origins[3]) > 0
    lens.width = view.width
    lens.height = view.height
    return lens


cdef Window window_of(tuple region) except *:
    left, top, right, bottom = region
    return Window(left, top, right - left, bottom - top)


cdef Tracer* start_cast(const Cast* job, int thread, Wave** wave) noexcept nogil:
    cdef char* room = job.scratch[thread]
    wave[0] = <Wave*>carve(&room, sizeof(Wave))
    return new_tracer(job.tree, job.watch, &room)


cdef void order_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Cast* job = <Cast*>context
    cdef Py_ssize_t first = index * SORTED_AT_ONCE
    cdef int count = min(job.count - first, <Py_ssize_t>SORTED_AT_ONCE)
    sort_by_octant(&job.queries.directions, first, count, job.order + first)


cdef void query_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Cast* job = <Cast*>context
    cdef Wave* wave
    cdef Tracer* tracer = start_cast(job, thread, &wave)
    cdef Py_ssize_t first = index * WAVE
    cdef int count = min(job.count - first, <Py_ssize_t>WAVE)
    if not cast_queries(tracer, wave, &job.queries, &job.findings, job.order, first, count):
        job.unusable = True


cdef void tile_task(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Cast* job = <Cast*>context
    cdef Wave* wave
    cdef Tracer* tracer = start_cast(job, thread, &wave)
    cast_tile(tracer, wave, &job.lens, &job.window, &job.findings, job.depths, index)


cdef void run_cast(Task task, Cast* job, Py_ssize_t tasks, int threads) except *:
    cdef Watch watch
    job.watch = &watch
    threads = min(threads, tasks)
    scratch = Scratch(threads, sizeof(Wave) + 64 + tracer_bytes(job.tree))
    job.scratch = scratch.starts
    try:
        run_parallel(task, job, tasks, threads, &watch)
    finally:
        scratch.release()


cdef tuple make_notes(Findings* findings, shape, Py_ssize_t traced):
    """What `describe_hits` takes: room for the notes of `traced` rays, and which is whose."""
    notes = np.empty(((blocks(traced, LANES) + 1) * LANES, NOTE_SIZE), np.float32)
    note_of = np.empty(shape, np.uint32)
    findings.notes = <float*>address(notes)
    findings.note_of = <uint32_t*>address(note_of)
    copy_floats(findings.notes, (0, 0, 0, 0, 0, 0, 1, 0))  # slot 0 is the empty leaf's
    return notes, note_of


def cast_rays(
    Geometry geometry, tuple shape, origins, directions, t_min, t_max, bint guarded, bint any_hit,
    int threads,
):
    """Whether each ray is blocked, or else their distances and notes. None for an unusable ray.

    The arrays have a row for each ray in `shape`, or one.
    """
    cdef Cast job
    job.tree = &geometry.tree
    job.unusable = False
    job.queries = Queries(
        numbers_of(origins), numbers_of(directions), numbers_of(t_min), numbers_of(t_max), guarded
    )
    job.findings = Findings(NULL, NULL, NULL, NULL)
    result = np.empty(shape, bool if any_hit else np.float32)
    job.count = result.size
    if any_hit:
        job.findings.blocked = <uint8_t*>address(result)
    else:
        job.findings.t = <float*>address(result)
        result = result, make_notes(&job.findings, shape, job.count)
    cdef list memory = []
    job.order = <uint32_t*>allocate(memory, (job.count + LANES) * sizeof(uint32_t))
    run_parallel(order_task, &job, blocks(job.count, SORTED_AT_ONCE), threads)
    run_cast(query_task, &job, blocks(job.count, WAVE), threads)
    return None if job.unusable else result


def cast_view(Geometry geometry, view, tuple region, bint depth, bint t, bint notes, int threads):
    """The depths, distances and notes of a region's pixel centres; None for those not wanted."""
    cdef Cast job
    job.tree = &geometry.tree
    job.lens = lens_of(view, job.tree)
    job.window = window_of(region)
    cdef Py_ssize_t tiles = tile_count(&job.window)
    shape = job.window.height, job.window.width
    depths = np.empty(shape, np.float32) if depth else None
    distances = np.empty(shape, np.float32) if t else None
    job.depths = <float*>address(depths)
    job.findings = Findings(<float*>address(distances), NULL, NULL, NULL)
    noted = make_notes(&job.findings, shape, tiles * TILE_PIXELS) if notes else None
    run_cast(tile_task, &job, tiles, threads)
    return depths, distances, noted


cdef void describe_task(void* context, Py_ssize_t index, int _thread) noexcept nogil:
    cdef const Cast* job = <Cast*>context
    cdef Py_ssize_t first = index * DESCRIBED_AT_ONCE
    cdef Py_ssize_t end = min(first + DESCRIBED_AT_ONCE, job.count)
    cdef Py_ssize_t ahead
    while first < end:
        # A note must arrive before it can say which leaf to ask for.
        for ahead in range(first + 16 * LANES, min(first + 17 * LANES, end)):
            prefetch(note_at(&job.findings, ahead))
        for ahead in range(first + 4 * LANES, min(first + 5 * LANES, end) * job.tree.large):
            prefetch_hit(job.tree, &job.findings, ahead)
        describe(
            job.tree, &job.compass, &job.findings, &job.details, first,
            min(end - first, <Py_ssize_t>LANES),
        )
        first += LANES


DETAILS = {
    "object_id": (np.int32, ()),
    "instance_id": (np.int32, ()),
    "primitive_id": (np.int32, ()),
    "source": (np.int32, (3,)),
    "point": (np.float64, (3,)),
    "normal": (np.float32, (3,)),
    "front_face": (np.bool_, ()),
    "uv": (np.float32, (2,)),
    "albedo": (np.float32, (3,)),
}


def describe_hits(Geometry geometry, compass, tuple noted, names, int threads):
    """The named `DETAILS` of the hits that a cast noted, each in the shape of its rays."""
    cdef Cast job
    job.tree = &geometry.tree
    notes, note_of = noted
    job.count = note_of.size
    job.findings = Findings(NULL, NULL, <float*>address(notes), <uint32_t*>address(note_of))
    read_compass(&job.compass, compass)
    cdef dict arrays = {
        name: np.empty(note_of.shape + DETAILS[name][1], DETAILS[name][0]) for name in names
    }
    job.details = Details(
        <int32_t*>address(arrays.get("object_id")),
        <int32_t*>address(arrays.get("instance_id")),
        <int32_t*>address(arrays.get("primitive_id")),
        <int32_t*>address(arrays.get("source")),
        <double*>address(arrays.get("point")),
        <float*>address(arrays.get("normal")),
        <uint8_t*>address(arrays.get("front_face")),
        <float*>address(arrays.get("uv")),
        <float*>address(arrays.get("albedo")),
    )
    run_parallel(describe_task, &job, blocks(job.count, DESCRIBED_AT_ONCE), threads)
    return arrays
