"""Advances a whole batch of paths by one step: intersect, then shade the misses and the hits."""
from crt.kernel.bvh.traverse.trace cimport trace
from crt.kernel.integrators.misses cimport retire_misses
from crt.kernel.integrators.path cimport step_path
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.shadow_rays cimport trace_shadow_rays
from crt.kernel.integrators.simple cimport normal_as_color, show_color, step_ao
from crt.kernel.integrators.state cimport (
    Paths, ThreadState, branch_paths, just_past, read_paths, resume_branches,
)
from crt.kernel.integrators.vertex cimport PathVertex, make_vertex
from crt.kernel.integrators.whitted cimport step_whitted, worth_following
from crt.kernel.records cimport AO, FLAT, MASK, PATH, WHITTED
from crt.kernel.sampling.sobol cimport next_pair
from crt.kernel.util.math cimport ceil_div, first_lanes, grey
from crt.simd.lanes cimport LANES, splat, zero_unless
from crt.simd.vector cimport scale


cdef inline void split_by_opacity(
    ThreadState* thread, Paths* paths, const PathVertex* vertex
) noexcept nogil:
    """Send the clear share of each path straight on, and leave the rest in `paths`.

    Unlike a random choice, this adds no noise.
    """
    cdef Paths onward = paths[0]
    onward.throughput = scale(paths.throughput, 1 - vertex.material.opacity)
    onward.t_min = just_past(vertex.t)
    branch_paths(thread, &onward, vertex.valid & worth_following(&onward))
    paths.throughput = scale(paths.throughput, vertex.material.opacity)


cdef inline void shade_hits(ThreadState* thread, int at) noexcept nogil:
    """Run the chosen integrator on one vector of hits."""
    cdef int shading = thread.setup.shading
    cdef Paths paths = read_paths(thread, at)
    cdef PathVertex vertex
    if shading == MASK:
        show_color(thread, &paths, first_lanes(thread.rays.count - at), grey(splat(1)))
        return
    make_vertex(&vertex, thread, &paths, at)
    if shading == PATH:
        step_path(thread, &paths, &vertex)
        return
    if thread.setup.see_through:
        # A shadow ray from each of many layers would cost the square of their number, and
        # ambient occlusion is noisy anyway.
        if shading == AO:
            vertex.material.opacity = zero_unless(
                next_pair(&paths.sampler).u < vertex.material.opacity, splat(1)
            )
        split_by_opacity(thread, &paths, &vertex)
    if shading == WHITTED:
        step_whitted(thread, &paths, &vertex)
    elif shading == AO:
        step_ao(thread, &paths, &vertex)
    elif shading == FLAT:
        show_color(thread, &paths, vertex.valid, vertex.material.color)
    else:
        show_color(thread, &paths, vertex.valid, normal_as_color(vertex.material.normal))


cdef inline bint only_sky_is_left(const ThreadState* thread) noexcept nogil:
    """Whether the paths can scatter no more, and no surface could add to them or pass them on."""
    cdef const RenderSetup* setup = thread.setup
    if setup.shading != PATH or setup.emitters or setup.see_through:
        return False
    return thread.step == setup.bounces


cdef inline void step_wavefront(ThreadState* thread) noexcept nogil:
    """Trace any queued shadow rays, or else take every path to its next vertex."""
    if thread.shadow_rays.count:
        trace_shadow_rays(thread)
        return
    cdef bint last = only_sky_is_left(thread)
    cdef int block
    trace(thread.tracer, &thread.rays, last or thread.setup.shading == MASK, False)
    retire_misses(thread, not last)
    thread.kept = 0
    for block in range(ceil_div(thread.rays.count, LANES)):
        shade_hits(thread, block * LANES)
    thread.rays.count = thread.kept
    resume_branches(thread)
    thread.step += 1
