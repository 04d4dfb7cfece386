"""Lays out a thread's tracers in its arena."""
from libc.stdint cimport uint32_t
from libc.string cimport memset

from crt.kernel.bvh.traverse.batch cimport BATCH_CAPACITY, RayBatch
from crt.kernel.bvh.traverse.crossings cimport Layers, reset_pool
from crt.kernel.bvh.traverse.gather cimport gather_leaves
from crt.kernel.bvh.traverse.instances cimport InstanceRays, search_instances
from crt.kernel.bvh.traverse.single cimport FINISHED
from crt.kernel.bvh.traverse.tracer cimport (
    DEAD_RAY, RAYS_IN_FLIGHT, STEPS_BETWEEN_CHECKS, RayState, Tracer, state_of,
)
from crt.kernel.geometry.primitives cimport Bvh
from crt.kernel.records cimport INSTANCE
from crt.kernel.util.arena cimport arena_alloc, arena_bytes
from crt.kernel.util.interrupts cimport InterruptState
from crt.kernel.util.math cimport INF, has_bit
from crt.simd.rows cimport WIDTH


cdef inline int stack_size_for(const Bvh* bvh) noexcept nogil:
    """Each level leaves fewer than WIDTH entries on a stack, and a push writes a whole row."""
    return (bvh.depth + 2) * WIDTH


cdef inline size_t list_bytes(const Bvh* bvh) noexcept nogil:
    """Room for a list of rays for each octant, and for each child of a node on every level."""
    return (8 + (bvh.depth + 1) * WIDTH) * BATCH_CAPACITY * sizeof(uint32_t)


cdef inline size_t stack_bytes(const Bvh* bvh) noexcept nogil:
    """A stack of references and one of distances for each single ray."""
    return RAYS_IN_FLIGHT * 2 * stack_size_for(bvh) * sizeof(uint32_t)


cdef inline size_t tracer_bytes(const Bvh* bvh) noexcept nogil:
    """How much of an arena `new_tracer` takes."""
    cdef size_t one = arena_bytes(sizeof(Tracer)), shared = arena_bytes(sizeof(Layers))
    one += arena_bytes(stack_bytes(bvh)) + arena_bytes(list_bytes(bvh))
    if not has_bit(bvh.kinds, INSTANCE):
        return one + shared
    shared += arena_bytes(sizeof(InstanceRays)) + arena_bytes(BATCH_CAPACITY * sizeof(void*))
    return 2 * one + shared


cdef inline Tracer* alloc_tracer(
    const Bvh* bvh, InterruptState* interrupts, char** arena
) noexcept nogil:
    cdef Tracer* tracer = <Tracer*>arena_alloc(arena, sizeof(Tracer))
    cdef int i, stack_size = stack_size_for(bvh)
    cdef uint32_t* stacks = <uint32_t*>arena_alloc(arena, stack_bytes(bvh))
    tracer.lists = <uint32_t*>arena_alloc(arena, list_bytes(bvh))
    tracer.bvh = bvh
    tracer.kinds = bvh.kinds
    tracer.prefetching = bvh.large
    tracer.deferred_count = tracer.hit_count = 0
    tracer.stack_size = stack_size
    tracer.interrupts = interrupts
    tracer.steps_left = STEPS_BETWEEN_CHECKS
    tracer.above = tracer.below = NULL
    tracer.visit_layers = gather_leaves
    tracer.visit_instances = search_instances
    for i in range(RAYS_IN_FLIGHT):
        stacks[2 * i * stack_size] = FINISHED
        tracer.singles[i].bottom = stacks + 2 * i * stack_size + 1
    memset(state_of(tracer, DEAD_RAY), 0, sizeof(RayState))
    state_of(tracer, DEAD_RAY).t = -INF
    return tracer


cdef inline Tracer* new_tracer(
    const Bvh* bvh, InterruptState* interrupts, char** arena
) noexcept nogil:
    """A tracer for a scene, with a second one beneath it if the scene has instances."""
    cdef Tracer* tracer = alloc_tracer(bvh, interrupts, arena)
    tracer.layers = <Layers*>arena_alloc(arena, sizeof(Layers))
    tracer.layers.pool = NULL
    tracer.layers.failed = False
    reset_pool(tracer.layers)
    if has_bit(bvh.kinds, INSTANCE):
        tracer.below = alloc_tracer(bvh, interrupts, arena)
        tracer.below.bvhs = <const Bvh**>arena_alloc(arena, BATCH_CAPACITY * sizeof(void*))
        tracer.below_rays = <RayBatch*>arena_alloc(arena, sizeof(InstanceRays))
        tracer.below.above = tracer
        tracer.below.stretch = (<InstanceRays*>tracer.below_rays).stretch
    return tracer
