# The one parallel loop. Every pass over pixels, rays or primitives runs through it.
from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport parallel, prange, threadid
from libcpp.atomic cimport atomic
from openmp cimport omp_get_num_threads, omp_get_wtime

from crt.kernel.util.interrupts cimport (
    InterruptState, begin_interrupt_checks, end_interrupt_checks, wait_for_team,
)

import threading

ctypedef void (*Task)(void* job, Py_ssize_t index, int thread) noexcept nogil

cdef double SLICE_SECONDS = 0.05  # between returns to Python, for Ctrl-C and progress
cdef double seconds_in_loops = 0
cdef bint forked = False
cdef unsigned long main_thread = threading.main_thread().ident
cdef object teams = threading.local()  # OpenMP keeps a team for each calling thread
cdef list spare_scratch = []


def parallel_seconds():
    """The wall seconds spent in parallel loops so far, to measure the serial share by."""
    return seconds_in_loops


def note_fork():
    """Say that this process was forked, so that its parent's OpenMP threads are gone."""
    global forked, main_thread
    forked = True
    main_thread = threading.main_thread().ident


cdef Py_ssize_t run_slice(
    Task task, void* job, Py_ssize_t first, Py_ssize_t count, int threads,
    InterruptState* interrupts,
) noexcept nogil:
    """Run tasks in order until the slice's time is up. Returns the first task that was not run."""
    cdef double deadline = omp_get_wtime() + SLICE_SECONDS
    cdef atomic[Py_ssize_t] tickets
    cdef Py_ssize_t index, turn, turns = min(count - first, <Py_ssize_t>4096) * threads
    if threads == 1:
        for turn in range(turns):
            task(job, first, 0)
            first += 1
            if omp_get_wtime() > deadline:
                break
        return first
    tickets.store(first)
    # A thread takes the next task by drawing a ticket. The loop's turns go round the threads in
    # order, so that each thread knows which turn is its last.
    for turn in prange(turns, schedule="static", chunksize=1, num_threads=threads):
        if tickets.load() < count and omp_get_wtime() < deadline:
            index = tickets.fetch_add(1)
            if index < count:
                task(job, index, threadid())
        if interrupts != NULL and turn + omp_get_num_threads() >= turns:
            wait_for_team(interrupts)
    return min(tickets.load(), count)


cdef Py_ssize_t run_slice_after_fork(
    Task task, void* job, Py_ssize_t first, Py_ssize_t count, int threads,
    InterruptState* interrupts,
) noexcept nogil:
    """After a fork, libgomp would wait for ever for its lost threads.

    A nested parallel region starts new ones.
    """
    cdef Py_ssize_t[1] reached
    with parallel(num_threads=1):
        reached[0] = run_slice(task, job, first, count, threads, interrupts)
    return reached[0]


cdef Py_ssize_t run_some(
    Task task, void* job, Py_ssize_t first, Py_ssize_t count, int threads,
    InterruptState* interrupts,
) except -1:
    """Run one slice of the tasks from `first`, without the GIL. Returns the first task not run.

    `interrupts` is the state that the tasks check, or NULL where all of them are short.
    """
    global seconds_in_loops
    threads = min(threads, count - first)
    if threads > 1 and (forked or threads > getattr(teams, "size", 1)):
        # OpenMP ends the process if it cannot get its threads' stacks; this raises instead.
        np.empty(<size_t>(threads - 1) * (9 << 20), np.uint8)
        teams.size = threads
    if interrupts != NULL:
        begin_interrupt_checks(interrupts, main_thread, threads)
    cdef double start = omp_get_wtime()
    with nogil:
        if forked and threads > 1:
            first = run_slice_after_fork(task, job, first, count, threads, interrupts)
        else:
            first = run_slice(task, job, first, count, threads, interrupts)
    seconds_in_loops += omp_get_wtime() - start
    if interrupts != NULL:
        end_interrupt_checks(interrupts)
    PyErr_CheckSignals()
    return first


cdef int run_parallel(
    Task task, void* job, Py_ssize_t count, int threads, InterruptState* interrupts=NULL
) except -1:
    """Call `task` for each index below `count`."""
    cdef Py_ssize_t done = 0
    while done < count:
        done = run_some(task, job, done, count, threads, interrupts)
    return 0


cdef class Scratch:
    """An arena for each thread.

    The memory is reused, because touching new pages would cost a small image more than its rays.
    """

    cdef list blocks, owner
    cdef char** starts

    def __cinit__(self, int threads, size_t size):
        self.blocks = []
        self.owner = []
        self.starts = <char**>allocate(self.owner, threads * sizeof(char*))
        for thread in range(threads):
            try:
                block = spare_scratch.pop()
            except IndexError:
                block = ()
            if <size_t>len(block) < size + 64:
                block = np.empty(size + 64, np.uint8)
            self.blocks.append(block)
            self.starts[thread] = aligned_part(block, size)

    cdef release(self):
        spare_scratch.extend(self.blocks)
        self.blocks = []
