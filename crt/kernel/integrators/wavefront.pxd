"""Advances a whole batch of paths by one step: intersect, then shade the misses and the hits."""
from crt.kernel.bvh.traverse.batch cimport pad_hits
from crt.kernel.bvh.traverse.trace cimport trace
from crt.kernel.integrators.blending cimport trace_blended
from crt.kernel.integrators.misses cimport retire_misses
from crt.kernel.integrators.path cimport roulette_rate, step_paths
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.shadow_rays cimport trace_shadow_rays
from crt.kernel.integrators.simple cimport normal_as_color, show_color, show_ghosts, step_ao
from crt.kernel.integrators.state cimport PATH_ROWS, Paths, ThreadState, pop_paths, read_paths
from crt.kernel.integrators.vertex cimport GROUP_SIZE, PathVertex, make_vertices
from crt.kernel.integrators.volumes cimport cross_volumes
from crt.kernel.integrators.whitted cimport step_whitted
from crt.kernel.records cimport AO, FLAT, MASK, PATH, WHITTED
from crt.kernel.util.math cimport ceil_div, first_lanes, grey
from crt.simd.lanes cimport LANES, splat


cdef inline void shade_simply(ThreadState* thread, PathVertex* vertex) noexcept nogil:
    """Run any integrator but the path tracer and the mask on one vector of hits."""
    cdef int shading = thread.setup.shading
    cdef Paths* paths = &vertex.paths
    if shading == WHITTED:
        step_whitted(thread, paths, vertex)
    elif shading == AO:
        step_ao(thread, paths, vertex)
    elif shading == FLAT:
        show_color(thread, paths, vertex.valid, vertex.material.color)
    else:
        show_color(thread, paths, vertex.valid, normal_as_color(vertex.material.normal))


cdef inline void shade_hits(ThreadState* thread, int first) noexcept nogil:
    """Run the chosen integrator on a group of vectors of hits, from the path `first` on."""
    cdef int shading = thread.setup.shading, left = thread.rays.count - first, i
    cdef int count = min(ceil_div(left, LANES), <int>GROUP_SIZE)
    cdef PathVertex[GROUP_SIZE] vertices
    if shading == MASK:
        for i in range(count):
            vertices[i].paths = read_paths(thread, first + i * LANES)
            show_color(thread, &vertices[i].paths, first_lanes(left - i * LANES), grey(splat(1)))
        return
    make_vertices(vertices, count, thread, first)
    if thread.setup.see_through and shading in (PATH, WHITTED, AO):
        for i in range(count):
            show_ghosts(thread, &vertices[i].paths, vertices + i)
    if shading == PATH:
        step_paths(thread, vertices, count)
    else:
        for i in range(count):
            shade_simply(thread, vertices + i)


cdef inline bint only_sky_is_left(const ThreadState* thread) noexcept nogil:
    """Whether the paths can scatter no more, and no surface could add to them or pass them on."""
    cdef const RenderSetup* setup = thread.setup
    if setup.shading != PATH or setup.emitters or setup.see_through or setup.glass_depth < 1:
        return False
    return thread.step == setup.bounces and not setup.volume_count


cdef inline void step_wavefront(ThreadState* thread) noexcept nogil:
    """Trace any queued shadow rays, or else take every path to its next vertex."""
    if thread.shadow_rays.count:
        trace_shadow_rays(thread)
        return
    cdef const RenderSetup* setup = thread.setup
    cdef bint last = only_sky_is_left(thread)
    cdef bint any_hit = last or (setup.shading == MASK and not setup.volume_count)
    cdef int group, hit_count, crossed, traced = thread.rays.count
    if setup.see_through:
        trace_blended(thread)
    else:
        trace(thread.tracer, &thread.rays, any_hit, False)
    if setup.volume_count:
        thread.roulette_rate = roulette_rate(traced, 0)
        cross_volumes(thread, 0)
    crossed = thread.rays.count
    retire_misses(thread, not last)
    hit_count = thread.rays.count
    thread.roulette_rate = roulette_rate(traced, crossed - hit_count)
    pop_paths(thread, &thread.layer_hits)
    if setup.volume_count:
        cross_volumes(thread, hit_count)
    pad_hits(&thread.rays, &thread.paths, PATH_ROWS)
    thread.kept = 0
    for group in range(ceil_div(thread.rays.count, GROUP_SIZE * LANES)):
        shade_hits(thread, group * GROUP_SIZE * LANES)
    thread.rays.count = thread.kept
    if not thread.layer_hits.count:  # Layers go first, as new rays would add more of them.
        pop_paths(thread, &thread.branches)
    thread.step += 1
