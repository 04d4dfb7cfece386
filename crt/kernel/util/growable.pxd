"""Memory for a list whose length a task cannot know beforehand."""
from libc.stdlib cimport realloc


cdef struct Growable:
    # It starts as zeros, and its owner frees `data`.
    void* data
    size_t capacity  # in bytes


cdef inline bint reserve(Growable* memory, size_t size) noexcept nogil:
    """Make room for `size` bytes, keeping the contents. Returns False if there is no memory."""
    if size <= memory.capacity:
        return True
    size = max(size, 2 * memory.capacity)
    cdef void* data = realloc(memory.data, size)
    if data == NULL:
        return False
    memory[0] = Growable(data, size)
    return True
