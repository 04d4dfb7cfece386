"""A path's vertex, where it meets a surface: what every integrator needs to know there."""
from crt.kernel.bvh.traverse.batch cimport RayBatch, hit_points
from crt.kernel.geometry.leaf cimport HitPrimitives
from crt.kernel.integrators.setup cimport RenderSetup
from crt.kernel.integrators.state cimport (
    DIFFUSED, SEEKS_EMITTERS, THROUGH_GLASS, Paths, ThreadState, film_add, flag_where, has_flag,
    read_paths,
)
from crt.kernel.lights.environment cimport choice_pmf, local_choice
from crt.kernel.lights.local cimport emitter_pdf
from crt.kernel.records cimport UNLIT
from crt.kernel.sampling.discrete cimport power_heuristic
from crt.kernel.shading.bsdf cimport Bsdf
from crt.kernel.shading.interaction cimport SurfaceInteraction, find_hit_primitives, find_surface
from crt.kernel.shading.material cimport MaterialSample, emitted_radiance, is_type, sample_material
from crt.kernel.util.math cimport ROUNDING, first_lanes, max_abs, select_vectors, splat_bits, square
from crt.simd.lanes cimport LANES, Floats, Mask, absolute, bits, load, select, splat
from crt.simd.vector cimport Vectors, along, dot, multiply, scale


cdef enum:
    # Shading one vector is a long chain of steps that each wait for the last. So each stage runs
    # on this many vectors in turn, and the processor overlaps them.
    GROUP_SIZE = 4


cdef struct PathVertex:
    Paths paths  # as they arrive
    HitPrimitives hits
    SurfaceInteraction surface
    MaterialSample material
    Floats t
    Mask valid
    Vectors above, below  # origins for rays that leave on the arriving ray's side, and the other


cdef inline void place_origins(PathVertex* vertex) noexcept nogil:
    cdef const SurfaceInteraction* surface = &vertex.surface
    cdef const Paths* paths = &vertex.paths
    # In a corner, rounding may have put the point behind the next wall. Stepping back along the
    # ray brings it out again.
    vertex.above = along(
        along(surface.point, surface.normal, surface.error + vertex.material.lift),
        paths.direction, (max_abs(paths.origin) + absolute(vertex.t)) * -ROUNDING,
    )
    vertex.below = along(surface.point, surface.normal, -surface.error)


cdef inline void make_vertices(
    PathVertex* vertices, int count, const ThreadState* thread, int first
) noexcept nogil:
    """Describe the hits of `count` vectors of paths, from the path `first` on."""
    cdef const RayBatch* rays = &thread.rays
    cdef const RenderSetup* setup = thread.setup
    cdef PathVertex* vertex
    cdef int i, at
    for i in range(count):
        vertex, at = vertices + i, first + i * LANES
        find_hit_primitives(&vertex.hits, setup.bvh, rays.slot + at, rays.inner_slot + at)
        vertex.paths = read_paths(thread, at)
        vertex.t = load(rays.t + at)
        vertex.valid = first_lanes(rays.count - at)
    for i in range(count):
        vertex, at = vertices + i, first + i * LANES
        find_surface(&vertex.surface, &vertex.hits, hit_points(rays, at), vertex.paths.direction)
    for i in range(count):
        vertex = vertices + i
        sample_material(&vertex.material, &vertex.hits, &vertex.surface, &setup.compass)
        place_origins(vertex)


cdef inline Vectors leaving_point(
    const PathVertex* vertex, const Bsdf* bsdf, Vectors direction
) noexcept nogil:
    """The origin for a ray that leaves in this direction."""
    if not bits(bsdf.glass):
        return vertex.above
    return select_vectors(dot(direction, bsdf.normal) < 0, vertex.below, vertex.above)


cdef inline Floats refraction_scale(const Bsdf* bsdf, Vectors direction) noexcept nogil:
    """The factor on radiance that arrives from this direction. Denser media concentrate it."""
    return select(dot(direction, bsdf.normal) < 0, 1 / square(bsdf.eta), splat(1))


cdef inline void leave_surface(
    Paths* onward, const RenderSetup* setup, const Paths* paths, const Bsdf* bsdf
) noexcept nogil:
    """Set the flags, depth and medium of paths that have their new direction, throughput and pdf.
    """
    cdef Mask diffused = (onward.pdf > 0) & ~bsdf.polished
    onward.flags = flag_where(diffused | has_flag(paths, DIFFUSED), DIFFUSED)
    onward.depth = paths.depth + 1
    onward.medium = paths.medium
    if not bits(bsdf.glass):
        return
    cdef Mask enters = (paths.depth == 0) & (dot(onward.direction, bsdf.normal) < 0)
    cdef Mask smooth = bsdf.glass & ~bsdf.rough & (onward.pdf == 0)
    cdef Mask clear = smooth & (enters | has_flag(paths, THROUGH_GLASS))
    cdef Floats factor = refraction_scale(bsdf, onward.direction)
    onward.flags = select(clear, splat_bits(THROUGH_GLASS), onward.flags)
    onward.depth = select(bsdf.glass & ~diffused, paths.depth + setup.glass_depth, onward.depth)
    onward.medium = paths.medium * factor
    onward.throughput = scale(onward.throughput, factor)


cdef inline void add_emission(
    ThreadState* thread, const Paths* paths, const PathVertex* vertex, Mask lanes
) noexcept nogil:
    """Add the light of emitters that paths have hit, less the share left to light sampling."""
    cdef const RenderSetup* setup = thread.setup
    cdef Floats weight = splat(1), pdf
    lanes = lanes & (vertex.material.emission > 0)
    if not bits(lanes):
        return
    lanes = lanes & ~(is_type(&vertex.material, UNLIT) & has_flag(paths, DIFFUSED))
    if setup.lights.count and bits(lanes & (paths.pdf > 0)):
        pdf = emitter_pdf(
            &setup.lights, &vertex.hits, &vertex.surface, paths.origin, paths.direction, vertex.t
        )
        pdf = pdf * choice_pmf(&setup.environment, local_choice(&setup.environment))
        weight = power_heuristic(paths.pdf, pdf)
        lanes = lanes & ~(has_flag(paths, SEEKS_EMITTERS) & (pdf > 0))
    cdef Vectors light = emitted_radiance(&vertex.material, &vertex.surface)
    light = scale(multiply(paths.throughput, light), weight)
    film_add(thread, paths.film_offset, lanes, light, splat(0))
