# Exposes the BSDF and the light sampler, so that tests can hold their samples to their pdfs.
from crt.kernel.geometry.primitives cimport to_bvh_space
from crt.kernel.integrators.direct cimport has_lights, sample_light
from crt.kernel.lights.sample cimport LightSample
from crt.kernel.records cimport MaterialRecord
from crt.kernel.sampling.sobol cimport Pair
from crt.kernel.shading.bsdf cimport Bsdf, BsdfSample, evaluate_bsdf, make_bsdf, sample_bsdf
from crt.kernel.shading.interaction cimport SurfaceInteraction
from crt.kernel.shading.material cimport MaterialSample
from crt.kernel.util.math cimport ceil_div, splat_vector, store_vectors
from crt.kernel.util.points cimport store_vector
from crt.simd.lanes cimport LANES, Floats, load, splat, store
from crt.simd.vector cimport Vectors, vector

cdef object padded_lanes(rows):
    """(N, k) rows as k contiguous float32 columns, padded to whole vectors."""
    spare = ceil_div(len(rows), LANES) * LANES - len(rows)
    return np.pad(np.asarray(rows, np.float32), ((0, spare), (0, 0)), "edge").T.copy()


cdef Vectors read_columns(const float* first, size_t size) noexcept:
    return vector(load(first), load(first + size), load(first + 2 * size))


cdef void write_sample(
    float* first, size_t size, Vectors direction, Vectors value, Floats pdf
) noexcept:
    cdef float[7 * LANES] rows
    cdef int i
    store_vectors(rows, direction)
    store_vectors(rows + 3 * LANES, value)
    store(rows + 6 * LANES, pdf)
    for i in range(7):
        store(first + i * size, load(rows + i * LANES))


def probe_bsdf(record, color, wo, bint front, randoms=None, directions=None):
    """Sample a material with (N, 2) `randoms`, or evaluate it for (N, 3) unit `directions`.

    `record` is an array of one MaterialRecord, the normal is +z, and the unit `wo` points away from
    the surface. Returns (N, 7): the direction, the value and the pdf. The value includes the cosine
    and, for a sample, is divided by the pdf.
    """
    given = directions if randoms is None else randoms
    columns_in = padded_lanes(given)
    cdef size_t size = columns_in.shape[1], block
    result = np.empty((7, size), np.float32)
    cdef const float* source = <float*>address(columns_in)
    cdef float[9] vectors
    copy_floats(vectors, (0, 0, 1, *color, *wo))
    cdef SurfaceInteraction surface
    cdef MaterialSample material
    cdef Bsdf bsdf
    cdef BsdfSample sample
    surface.normal = material.normal = splat_vector(vectors)
    surface.front = splat(front) > 0
    material.color = splat_vector(vectors + 3)
    cdef const MaterialRecord* given_record = <MaterialRecord*>address(record)
    material.type = splat(given_record.type)
    material.alpha = splat(given_record.alpha)
    material.ior = splat(given_record.ior)
    material.metallic = splat(given_record.metallic)
    material.transmission = splat(given_record.transmission)
    material.thin = splat(given_record.thin)
    make_bsdf(&bsdf, &material, &surface, splat_vector(vectors + 6))
    for block in range(size // LANES):
        if randoms is None:
            sample = evaluate_bsdf(&bsdf, read_columns(source, size))
        else:
            sample = sample_bsdf(&bsdf, Pair(load(source), load(source + size)))
        write_sample(
            <float*>address(result) + block * LANES, size,
            sample.direction, sample.value, sample.pdf,
        )
        source += LANES
    return result.T[:len(given)]


def probe_lights(Renderer renderer, point, randoms):
    """Sample the light that reaches a `Vec3` in world space, with (N, 2) `randoms`.

    Returns (N, 7): the direction, the radiance over the pdf, and the pdf by solid angle. The pdf
    includes the probability of the chosen light, and is 0 for lights that rays cannot see.
    """
    if not has_lights(&renderer.setup):
        raise ValueError("the scene has no light to sample")
    columns_in = padded_lanes(randoms)
    cdef size_t size = columns_in.shape[1], block
    result = np.empty((7, size), np.float32)
    cdef const float* source = <float*>address(columns_in)
    cdef float[3] origin
    cdef Pair random
    cdef LightSample light
    store_vector(origin, 1, to_bvh_space(renderer.setup.bvh, vector_of_python(point)))
    for block in range(size // LANES):
        random = Pair(load(source + block * LANES), load(source + size + block * LANES))
        light = sample_light(&renderer.setup, splat_vector(origin), random)
        write_sample(
            <float*>address(result) + block * LANES, size,
            light.direction, light.value, light.pdf,
        )
    return result.T[:len(randoms)]
