"""The turn that takes a wave one step on, and the shadings too short for a file of their own."""
from crt.kernel.maths cimport INF, blocks, first_lanes, grey, renormalized
from crt.kernel.misses cimport retire_misses
from crt.kernel.path cimport step_path
from crt.kernel.paths cimport (
    AO, FLAT, MASK, PATH, WHITTED, Paths, Stage, Worker, branch_paths, expose, just_past,
    read_paths, resume_branches,
)
from crt.kernel.sampling cimport Frame, Pair, frame_about, in_hemisphere, next_pair, on_circle
from crt.kernel.scatter cimport visible_normal
from crt.kernel.shadows cimport cast_shadows, trace_shadows
from crt.kernel.trace cimport trace
from crt.kernel.vertex cimport Hit, open_hit
from crt.kernel.wave cimport Wave
from crt.kernel.whitted cimport step_whitted, worth_following
from crt.simd.lanes cimport LANES, only, splat
from crt.simd.vector cimport Vectors, add, multiply, negate, scale


cdef inline void step_ao(Worker* worker, Paths* paths, const Hit* hit) noexcept nogil:
    cdef Frame frame = frame_about(
        visible_normal(hit.paint.normal, hit.surface.normal, negate(paths.direction))
    )
    cdef Pair random = next_pair(&paths.sampler)
    cast_shadows(
        worker, hit.valid, hit.above,
        renormalized(in_hemisphere(&frame, on_circle(random.v), random.u)), splat(INF),
        multiply(paths.weight, hit.paint.color), paths.sample,
    )


cdef inline void split_by_opacity(Worker* worker, Paths* paths, const Hit* hit) noexcept nogil:
    """Send the clear share straight on, and leave the rest in `paths`. No noise, unlike a draw."""
    cdef Paths onward = paths[0]
    onward.weight = scale(paths.weight, 1 - hit.paint.opacity)
    onward.t_min = just_past(hit.t)
    branch_paths(worker, &onward, hit.valid & worth_following(&onward))
    paths.weight = scale(paths.weight, hit.paint.opacity)


cdef inline void shade_hits(Worker* worker, int at) noexcept nogil:
    cdef int shading = worker.stage.shading
    cdef Paths paths = read_paths(&worker.wave, at)
    cdef Vectors shown = grey(splat(1))
    cdef Hit hit
    if shading == MASK:
        expose(worker, paths.sample, first_lanes(worker.wave.count - at), shown, splat(0))
        return
    open_hit(&hit, worker, &paths, at)
    if shading == PATH:
        step_path(worker, &paths, &hit)
        return
    if worker.stage.see_through:
        # A shadow ray from each of many layers would cost the square of their number, and
        # ambient occlusion is noisy anyway.
        if shading == AO:
            hit.paint.opacity = only(next_pair(&paths.sampler).u < hit.paint.opacity, splat(1))
        split_by_opacity(worker, &paths, &hit)
    if shading == WHITTED:
        step_whitted(worker, &paths, &hit)
    elif shading == AO:
        step_ao(worker, &paths, &hit)
    else:
        shown = scale(add(hit.paint.normal, shown), splat(0.5))
        if shading == FLAT:
            shown = hit.paint.color
        expose(worker, paths.sample, hit.valid, multiply(paths.weight, shown), splat(0))


cdef inline void take_turn(Worker* worker) noexcept nogil:
    """Trace any waiting shadow rays; or else the wave, and shade it into the paths that go on."""
    cdef const Stage* stage = worker.stage
    cdef Wave* wave = &worker.wave
    cdef int block
    cdef bint only_sky_left = (
        stage.shading == PATH and worker.turn == stage.bounces
        and not (stage.emitters or stage.see_through)
    )
    if worker.shadows.count:
        trace_shadows(worker)
        return
    trace(worker.tracer, wave, only_sky_left or stage.shading == MASK, False)
    retire_misses(worker, not only_sky_left)
    worker.kept = 0
    for block in range(blocks(wave.count, LANES)):
        shade_hits(worker, block * LANES)
    wave.count = worker.kept
    resume_branches(worker)
    worker.turn += 1
