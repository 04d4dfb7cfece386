# The first half of a build: elements become boxes, dealt into buckets.
from libc.string cimport memset
from libc.stdint cimport uint16_t, uint32_t

from crt.kernel.boxes cimport Box, copy_box
from crt.kernel.buckets cimport SIFTED_AT_ONCE, SPECIAL_BUCKETS, Sieve, SieveMaker, make_sieve, sift
from crt.kernel.leaves cimport bound_elements
from crt.kernel.maths cimport INF, blocks
from crt.kernel.model cimport Tree

cdef enum:
    ONE_BUCKET = 8192  # so few elements are built by one thread
    MOST_CHUNKS = 256
    MOST_SAMPLES = 65536
    ELEMENTS_PER_SAMPLE = 128


cdef struct Buckets:
    const Tree* tree
    Box* boxes
    uint32_t* starts  # of each bucket's boxes, and their end
    int count
    const Sieve* sieves
    uint16_t* of_element
    uint32_t* places  # for each chunk and bucket: a count, then where its boxes go
    Py_ssize_t chunk_size
    bint out_of_range


cdef void deal_chunk(Buckets* job, Py_ssize_t chunk, bint counting) noexcept nogil:
    cdef Box[SIFTED_AT_ONCE] boxes
    cdef uint32_t[SIFTED_AT_ONCE] buckets
    cdef uint32_t* places = job.places + chunk * job.count
    cdef Py_ssize_t first = chunk * job.chunk_size
    cdef Py_ssize_t end = min(first + job.chunk_size, <Py_ssize_t>job.tree.count)
    cdef int i, count, bucket
    while first < end:
        count = min(end - first, <Py_ssize_t>SIFTED_AT_ONCE)
        if not bound_elements(job.tree, first, count, boxes):
            job.out_of_range = True
        if counting:
            sift(job.sieves, boxes, count, buckets)
            for i in range(count):
                job.of_element[first + i] = buckets[i]
                places[buckets[i]] += 1
        else:
            for i in range(count):
                bucket = job.of_element[first + i]
                copy_box(job.boxes + places[bucket], boxes + i)
                places[bucket] += 1
        first += count


cdef void count_task(void* job, Py_ssize_t chunk, int _thread) noexcept nogil:
    deal_chunk(<Buckets*>job, chunk, True)


cdef void deal_task(void* job, Py_ssize_t chunk, int _thread) noexcept nogil:
    deal_chunk(<Buckets*>job, chunk, False)


cdef void choose_sieves(Buckets* job, list memory) except *:
    cdef uint32_t count = job.tree.count
    cdef int wanted = 0, kept = 0, i
    if count > ONE_BUCKET:
        wanted = min(count // ELEMENTS_PER_SAMPLE, <uint32_t>MOST_SAMPLES - 8)
    cdef SieveMaker maker
    cdef Box* samples = job.boxes
    cdef uint32_t stride = count // max(wanted, 1), element
    maker.sieves = <Sieve*>allocate(memory, (2 * wanted + 1) * sizeof(Sieve))
    maker.sieve_count = 1
    maker.bucket_count = SPECIAL_BUCKETS
    with nogil:
        for i in range(wanted):
            # Jittered, or a lattice's rows would alias with the stride.
            element = i * stride + (i * 0x9e3779b9u >> 8) % stride
            bound_elements(job.tree, element, 1, samples + kept)
            kept += samples[kept].low[0] < INF
        make_sieve(&maker, 0, samples, kept, 0)
    if kept == 0:
        maker.sieves[0].largest_area = INF
    job.sieves = maker.sieves
    job.count = maker.bucket_count


cdef void fill_buckets(Buckets* job, list memory, int threads) except *:
    cdef uint32_t count = job.tree.count, start = 0, size
    cdef Py_ssize_t chunk, chunks
    cdef int bucket
    job.boxes = <Box*>allocate(memory, count * sizeof(Box))
    choose_sieves(job, memory)
    job.chunk_size = max(blocks(count, MOST_CHUNKS), <Py_ssize_t>ONE_BUCKET)
    chunks = blocks(count, job.chunk_size)
    cdef list passing = []
    job.of_element = <uint16_t*>allocate(passing, count * sizeof(uint16_t))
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
    run_parallel(deal_task, job, chunks, threads)
