"""Measures the open sky and the light at given points, with rays over each one's hemisphere."""
from libc.math cimport fabs
from libc.stdint cimport uint32_t
from libc.string cimport memset

from crt.kernel.bvh.traverse.batch cimport RayBatch, put_vectors
from crt.kernel.bvh.traverse.trace cimport trace
from crt.kernel.bvh.traverse.tracer cimport Tracer
from crt.kernel.geometry.leaf cimport NOTHING
from crt.kernel.geometry.primitives cimport Bvh, box_radius, to_bvh_space
from crt.kernel.integrators.path cimport step_paths
from crt.kernel.integrators.state cimport Paths, ThreadState, is_busy
from crt.kernel.integrators.vertex cimport PathVertex
from crt.kernel.integrators.wavefront cimport step_wavefront
from crt.kernel.records cimport DIFFUSE
from crt.kernel.sampling.sobol cimport SEED_STEP, Sampler, mix_bits, next_pair
from crt.kernel.sampling.warps cimport sample_diffuse
from crt.kernel.util.interrupts cimport is_interrupted
from crt.kernel.util.math cimport INF, ROUNDING, ceil_div, first_lanes, grey, splat_vector
from crt.kernel.util.points cimport StridedArray, point_at, store_vector, widened_floats
from crt.simd.lanes cimport (
    LANES, Uints, as_floats, lane_numbers, reverse_bits, splat, splat_uint, store, to_uints,
)
from crt.simd.vector cimport Vector, Vectors, add, along, length, negate, normalized

cdef enum:
    # Rays start a rounding error above their point. That grows with the primitive under the point,
    # which is taken to be as large as the BVH, but no more than this in the BVH's space.
    LARGEST_SUPPORT = 256


cdef struct Sensors:
    StridedArray points, normals
    int samples
    uint32_t seed
    float* results  # one number for each point's sky view, or three for its light


cdef struct SensorLanes:
    # Some samples of one sensor.
    Vectors origin, normal
    Sampler sampler


cdef inline SensorLanes sensor_lanes(
    const Bvh* bvh, const Sensors* sensors, uint32_t index, int first_sample
) noexcept nogil:
    """The normal must not be zero."""
    cdef Vector normal = normalized(point_at(&sensors.normals, index, 0))
    cdef Vector point = point_at(&sensors.points, index, 0)
    # A point that was rounded to float32 may lie beneath its surface by that much more.
    cdef double lift = 0 if sensors.points.wide else bvh.scale * ROUNDING / 16 * (
        fabs(point.x * normal.x) + fabs(point.y * normal.y) + fabs(point.z * normal.z)
    )
    point = to_bvh_space(bvh, point)
    lift += ROUNDING * (length(point) + min(box_radius(bvh) + 1, <double>LARGEST_SUPPORT))
    cdef float[2][3] rows
    store_vector(rows[0], 1, along(point, normal, lift))
    store_vector(rows[1], 1, normal)
    cdef Uints key = mix_bits(splat_uint(sensors.seed) + SEED_STEP)
    cdef Sampler sampler = Sampler(
        mix_bits(splat_uint(index) ^ key) + key,
        reverse_bits(to_uints(lane_numbers()) + <uint32_t>first_sample),
    )
    return SensorLanes(splat_vector(rows[0]), splat_vector(rows[1]), sampler)


cdef inline void next_samples(SensorLanes* lanes) noexcept nogil:
    lanes.sampler.index = reverse_bits(reverse_bits(lanes.sampler.index) + <uint32_t>LANES)


cdef inline void add_open_sky(
    Tracer* tracer, RayBatch* rays, const Sensors* sensors, size_t first, int count,
    int first_sample, int samples,
) noexcept nogil:
    """Add `samples` samples to the sums of `count` sensors. They must fit in one batch."""
    cdef SensorLanes lanes
    cdef Sampler sampler
    cdef int i, block, at, open_rays
    for i in range(count):
        lanes = sensor_lanes(tracer.bvh, sensors, first + i, first_sample)
        for block in range(ceil_div(samples, LANES)):
            at, sampler = i * samples + block * LANES, lanes.sampler
            put_vectors(&rays.origin, at, lanes.origin)
            put_vectors(&rays.direction, at, sample_diffuse(lanes.normal, next_pair(&sampler)))
            store(rays.t_min + at, splat(0))
            store(rays.t + at, splat(INF))
            next_samples(&lanes)
    rays.count = count * samples
    trace(tracer, rays, True, False)
    for i in range(count):
        open_rays = 0
        for at in range(i * samples, (i + 1) * samples):
            open_rays += rays.slot[at] == NOTHING
        sensors.results[first + i] += open_rays


cdef inline void add_light(
    ThreadState* thread, const Sensors* sensors, size_t first, int count,
    int first_sample, int samples,
) noexcept nogil:
    """As `add_open_sky`. Each path starts at a vertex on a white diffuse surface."""
    cdef PathVertex vertex
    cdef SensorLanes lanes
    cdef Vector total
    cdef int i, block, at
    memset(<void*>&vertex, 0, sizeof(PathVertex))
    memset(thread.film, 0, 4 * count * samples * sizeof(float))
    vertex.material.color = grey(splat(1))
    vertex.material.type = splat(<float>DIFFUSE)
    thread.kept = thread.step = 0
    for i in range(count):
        lanes = sensor_lanes(thread.setup.bvh, sensors, first + i, first_sample)
        vertex.surface.point = vertex.above = vertex.below = lanes.origin
        vertex.surface.normal = vertex.material.normal = lanes.normal
        for block in range(ceil_div(samples, LANES)):
            at = i * samples + block * LANES
            vertex.valid = first_lanes(samples - block * LANES)
            vertex.paths = Paths(
                lanes.origin, negate(lanes.normal), grey(splat(1)), splat(0),
                as_floats(to_uints(lane_numbers() + at) << 2), lanes.sampler, splat(0), splat(0),
                splat(0), splat(1),
            )
            step_paths(thread, &vertex, 1)
            next_samples(&lanes)
    thread.rays.count = thread.kept
    thread.step = 1
    while is_busy(thread) and not is_interrupted(thread.tracer.interrupts):
        step_wavefront(thread)
    for i in range(count):
        total = widened_floats(sensors.results + 3 * (first + i))
        for at in range(i * samples, (i + 1) * samples):
            total = add(total, widened_floats(thread.film + 4 * at))
        store_vector(sensors.results + 3 * (first + i), 1, total)
