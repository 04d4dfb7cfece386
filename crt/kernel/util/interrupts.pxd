"""Lets Ctrl-C stop a task of the parallel loop that runs far longer than usual.

Only Python's main thread can handle signals. It does so from within its own task, or while it
waits for the other threads. If a handler raises, the exception stays set on that thread, and all
tasks end early. Their results are then wrong, but nobody reads them.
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
    const double SECONDS_BETWEEN_CHECKS "0.1"
    # The first thread spins this long before it sleeps, as waking costs about as much.
    const double SPIN_SECONDS "30e-6"


cdef struct InterruptState:
    unsigned long main_thread
    double next_check
    atomic[int] interrupted
    atomic[int] helpers_done
    PyThread_type_lock helpers_busy  # held until the other threads are done; NULL if alone


cdef inline int begin_interrupt_checks(
    InterruptState* interrupts, unsigned long main_thread, int threads
) except -1:
    """Prepare for one slice of the parallel loop."""
    interrupts.main_thread = main_thread
    interrupts.next_check = omp_get_wtime() + SECONDS_BETWEEN_CHECKS
    interrupts.interrupted.store(False)
    interrupts.helpers_done.store(0)
    interrupts.helpers_busy = NULL
    if threads > 1:
        interrupts.helpers_busy = PyThread_allocate_lock()
        if interrupts.helpers_busy == NULL:
            raise MemoryError("no memory left for a lock")
        PyThread_acquire_lock_timed(interrupts.helpers_busy, 0, False)
    return 0


cdef inline int end_interrupt_checks(InterruptState* interrupts) except -1:
    """Clean up after a slice, and pass on any exception that a signal's handler raised."""
    if interrupts.helpers_busy != NULL:
        PyThread_release_lock(interrupts.helpers_busy)
        PyThread_free_lock(interrupts.helpers_busy)
    return -interrupts.interrupted.load()


cdef inline bint is_interrupted(InterruptState* interrupts) noexcept nogil:
    """Whether the task should give up. On the main thread, this also runs signal handlers."""
    if interrupts.interrupted.load():
        return True
    cdef bint on_main_thread = PyThread_get_thread_ident() == interrupts.main_thread
    if on_main_thread and omp_get_wtime() > interrupts.next_check:
        with gil:
            interrupts.interrupted.store(handle_signals() != 0)
        interrupts.next_check = omp_get_wtime() + SECONDS_BETWEEN_CHECKS
    return interrupts.interrupted.load()


cdef inline void wait_for_team(InterruptState* interrupts) noexcept nogil:
    """Every thread calls this after its last task.

    The first thread waits here for the others, because it could not handle signals while waiting in
    OpenMP's barrier.
    """
    cdef int helpers = omp_get_num_threads() - 1
    cdef long long wait = <long long>(SECONDS_BETWEEN_CHECKS * 1e6)
    cdef double spin_until = omp_get_wtime() + SPIN_SECONDS
    if omp_get_thread_num() == 0:
        while interrupts.helpers_done.load() < helpers and omp_get_wtime() < spin_until:
            pass
        while helpers and not PyThread_acquire_lock_timed(interrupts.helpers_busy, wait, False):
            is_interrupted(interrupts)
    elif interrupts.helpers_done.fetch_add(1) == helpers - 1:
        PyThread_release_lock(interrupts.helpers_busy)
