# The first half of a build: primitives become boxes, which are sorted into buckets.
from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memcpy, memset

from crt.kernel.bvh.build.aabb cimport Aabb, copy_box
from crt.kernel.bvh.build.leaves cimport bound_primitives
from crt.kernel.bvh.build.presplit cimport jittered
from crt.kernel.bvh.build.top_split cimport (
    CLASSIFIED_AT_ONCE, SPECIAL_BUCKETS, TopSplit, TopSplitBuilder, build_top_splits, classify,
)
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.util.math cimport INF, ceil_div

cdef enum:
    ONE_BUCKET = 8192  # one thread builds a BVH of up to this many primitives
    MAX_CHUNKS = 256
    MAX_SAMPLES = 65536
    BOXES_PER_SAMPLE = 128


cdef struct Buckets:
    const Bvh* bvh
    const Aabb* fragments  # the boxes to sort; if NULL, there is one for each primitive
    uint32_t box_count
    Aabb* boxes
    uint32_t* starts  # of each bucket's boxes, and their end
    int count
    const TopSplit* top_splits
    uint16_t* of_box
    uint32_t* places  # for each chunk and bucket: a count, then where its boxes go
    Py_ssize_t chunk_size
    bint out_of_range


cdef void fetch_boxes(Buckets* job, uint32_t first, int count, Aabb* boxes) noexcept nogil:
    if job.fragments != NULL:
        memcpy(boxes, job.fragments + first, count * sizeof(Aabb))
    elif not bound_primitives(job.bvh, first, count, boxes):
        job.out_of_range = True


cdef void scatter_chunk(Buckets* job, Py_ssize_t chunk, bint counting) noexcept nogil:
    """Count a chunk's boxes by bucket or, on the second pass, copy them to their places."""
    cdef Aabb[CLASSIFIED_AT_ONCE] boxes
    cdef uint32_t[CLASSIFIED_AT_ONCE] buckets
    cdef uint32_t* places = job.places + chunk * job.count
    cdef Py_ssize_t first = chunk * job.chunk_size
    cdef Py_ssize_t end = min(first + job.chunk_size, <Py_ssize_t>job.box_count)
    cdef int i, count, bucket
    while first < end:
        count = min(end - first, <Py_ssize_t>CLASSIFIED_AT_ONCE)
        fetch_boxes(job, first, count, boxes)
        if counting:
            classify(job.top_splits, boxes, count, buckets)
            for i in range(count):
                job.of_box[first + i] = buckets[i]
                places[buckets[i]] += 1
        else:
            for i in range(count):
                bucket = job.of_box[first + i]
                copy_box(job.boxes + places[bucket], boxes + i)
                places[bucket] += 1
        first += count


cdef void count_task(void* job, Py_ssize_t chunk, int _thread) noexcept nogil:
    scatter_chunk(<Buckets*>job, chunk, True)


cdef void scatter_task(void* job, Py_ssize_t chunk, int _thread) noexcept nogil:
    scatter_chunk(<Buckets*>job, chunk, False)


cdef void choose_top_splits(Buckets* job, list memory) except *:
    """Build the tree of planes that assigns boxes to buckets, from a sample of the primitives."""
    cdef uint32_t count = job.box_count
    cdef int wanted = 0, kept = 0, i
    if count > ONE_BUCKET:
        wanted = min(count // BOXES_PER_SAMPLE, <uint32_t>MAX_SAMPLES - 8)
    cdef TopSplitBuilder builder
    cdef Aabb* samples = job.boxes
    builder.top_splits = <TopSplit*>allocate(memory, (2 * wanted + 1) * sizeof(TopSplit))
    builder.split_count = 1
    builder.bucket_count = SPECIAL_BUCKETS
    with nogil:
        for i in range(wanted):
            fetch_boxes(job, jittered(i, count, wanted), 1, samples + kept)
            kept += samples[kept].low[0] < INF
        build_top_splits(&builder, 0, samples, kept, 0)
    if kept == 0:
        builder.top_splits[0].largest_area = INF
    job.top_splits = builder.top_splits
    job.count = builder.bucket_count


cdef void fill_buckets(Buckets* job, list memory, int threads) except *:
    cdef uint32_t count = job.box_count, start = 0, size
    cdef Py_ssize_t chunk, chunks
    cdef int bucket
    job.boxes = <Aabb*>allocate(memory, count * sizeof(Aabb))
    choose_top_splits(job, memory)
    job.chunk_size = max(ceil_div(count, MAX_CHUNKS), <Py_ssize_t>ONE_BUCKET)
    chunks = ceil_div(count, job.chunk_size)
    cdef list passing = []
    job.of_box = <uint16_t*>allocate(passing, count * sizeof(uint16_t))
    job.places = <uint32_t*>allocate(memory, ((chunks + 1) * job.count + 1) * 4)
    job.starts = job.places + chunks * job.count
    memset(job.places, 0, chunks * job.count * 4)
    run_parallel(count_task, job, chunks, threads)
    if job.out_of_range:
        raise ValueError(
            "some shapes lie over a trillion times as far out as most of the scene, which "
            "float32 cannot span; remove stray points, such as placeholders for missing values"
        )
    for bucket in range(job.count):
        job.starts[bucket] = start
        for chunk in range(chunks):
            size = job.places[chunk * job.count + bucket]
            job.places[chunk * job.count + bucket] = start
            start += size
    job.starts[job.count] = start
    run_parallel(scatter_task, job, chunks, threads)
