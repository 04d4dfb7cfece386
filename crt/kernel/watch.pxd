"""Lets Ctrl-C into a slice of the parallel loop that has run far past its time.

Only Python's main thread can handle signals. It does so from within its own task, or while it
waits for the rest of its team. If a handler raises, the exception stays set on that thread, and
all tasks end early with wrong answers that nobody reads.
"""
from libcpp.atomic cimport atomic
from openmp cimport omp_get_num_threads, omp_get_thread_num, omp_get_wtime

cdef extern from "Python.h":
    int handle_signals "PyErr_CheckSignals"()

cdef extern from "pythread.h" nogil:
    ctypedef void* PyThread_type_lock
    unsigned long PyThread_get_thread_ident()
    PyThread_type_lock PyThread_allocate_lock()
    void PyThread_free_lock(PyThread_type_lock)
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int interruptible)
    void PyThread_release_lock(PyThread_type_lock)

cdef extern from *:
    const double SECONDS_BETWEEN_LOOKS "0.1"
    const double SECONDS_AWAKE "30e-6"  # about what waking costs, a tenth of a small picture


cdef struct Watch:
    unsigned long main_thread
    double next_look
    atomic[int] interrupted
    atomic[int] helpers_done
    PyThread_type_lock helpers_busy  # held until the last is done; NULL with no helpers


cdef inline int open_watch(Watch* watch, unsigned long main_thread, int threads) except -1:
    watch.main_thread = main_thread
    watch.next_look = omp_get_wtime() + SECONDS_BETWEEN_LOOKS
    watch.interrupted.store(False)
    watch.helpers_done.store(0)
    watch.helpers_busy = NULL
    if threads > 1:
        watch.helpers_busy = PyThread_allocate_lock()
        if watch.helpers_busy == NULL:
            raise MemoryError("no memory left for a lock")
        PyThread_acquire_lock_timed(watch.helpers_busy, 0, False)
    return 0


cdef inline int close_watch(Watch* watch) except -1:
    """Pass on the exception of a signal's handler."""
    if watch.helpers_busy != NULL:
        PyThread_release_lock(watch.helpers_busy)
        PyThread_free_lock(watch.helpers_busy)
    return -watch.interrupted.load()


cdef inline bint is_interrupted(Watch* watch) noexcept nogil:
    if watch.interrupted.load():
        return True
    if PyThread_get_thread_ident() == watch.main_thread and omp_get_wtime() > watch.next_look:
        with gil:
            watch.interrupted.store(handle_signals() != 0)
        watch.next_look = omp_get_wtime() + SECONDS_BETWEEN_LOOKS
    return watch.interrupted.load()


cdef inline void keep_watch(Watch* watch) noexcept nogil:
    """Each of a team ends with this. The first waits here, as in a barrier it could not look."""
    cdef int helpers = omp_get_num_threads() - 1
    cdef long long wait = <long long>(SECONDS_BETWEEN_LOOKS * 1e6)
    cdef double bedtime = omp_get_wtime() + SECONDS_AWAKE
    if omp_get_thread_num() == 0:
        while watch.helpers_done.load() < helpers and omp_get_wtime() < bedtime:
            pass
        while helpers and not PyThread_acquire_lock_timed(watch.helpers_busy, wait, False):
            is_interrupted(watch)
    elif watch.helpers_done.fetch_add(1) == helpers - 1:
        PyThread_release_lock(watch.helpers_busy)
