# Exposes the samplers one sample at a time, so that tests can hold them to their densities.
from crt.kernel.direct cimport draw_light, has_lights
from crt.kernel.elements cimport to_tree
from crt.kernel.leaves cimport put_vector
from crt.kernel.maths cimport blocks, splat_vector
from crt.kernel.paint cimport Paint, put_lanes
from crt.kernel.sampling cimport Pair
from crt.kernel.scatter cimport Lobes, Scattered, evaluate, open_lobes, sample_lobes
from crt.kernel.sky cimport Incoming
from crt.kernel.surface cimport Surface
from crt.simd.lanes cimport LANES, Floats, load, splat, store
from crt.simd.vector cimport Vectors, vector

cdef object padded_lanes(rows):
    """(N, k) rows as k contiguous float32 columns, padded to whole vectors."""
    spare = blocks(len(rows), LANES) * LANES - len(rows)
    return np.pad(np.asarray(rows, np.float32), ((0, spare), (0, 0)), "edge").T.copy()


cdef Vectors read_columns(const float* first, size_t size) noexcept:
    return vector(load(first), load(first + size), load(first + 2 * size))


cdef void write_sample(
    float* first, size_t size, Vectors direction, Vectors value, Floats density
) noexcept:
    cdef float[7 * LANES] rows
    cdef int i
    put_lanes(rows, direction)
    put_lanes(rows + 3 * LANES, value)
    store(rows + 6 * LANES, density)
    for i in range(7):
        store(first + i * size, load(rows + i * LANES))


def probe_scatter(finish, color, view, bint front, randoms=None, directions=None):
    """Sample a material with (N, 2) `randoms`, or evaluate it for (N, 3) unit `directions`.

    `finish` is a material's `_finish`, the normal is +z and the unit `view` points away from the
    surface. Gives (N, 7): the direction, the value and the density. The value includes the cosine
    and, for a sample, is divided by the density.
    """
    given = directions if randoms is None else randoms
    columns_in = padded_lanes(given)
    cdef size_t size = columns_in.shape[1], block
    result = np.empty((7, size), np.float32)
    cdef const float* source = <float*>address(columns_in)
    cdef float[9] vectors
    copy_floats(vectors, (0, 0, 1, *color, *view))
    cdef Surface surface
    cdef Paint paint
    cdef Lobes lobes
    cdef Scattered sample
    surface.normal = paint.normal = splat_vector(vectors)
    surface.front = splat(front) > 0
    paint.color = splat_vector(vectors + 3)
    paint.kind = splat(finish[0])
    paint.alpha = splat(finish[1])
    paint.ior = splat(finish[2])
    open_lobes(&lobes, &paint, &surface, splat_vector(vectors + 6))
    for block in range(size // LANES):
        if randoms is None:
            sample = evaluate(&lobes, read_columns(source, size))
        else:
            sample = sample_lobes(&lobes, Pair(load(source), load(source + size)))
        write_sample(
            <float*>address(result) + block * LANES, size,
            sample.direction, sample.value, sample.density,
        )
        source += LANES
    return result.T[:len(given)]


def probe_lights(Exposure exposure, point, randoms):
    """Draw the light that reaches a `Vec3` in world space with (N, 2) `randoms`.

    Gives (N, 7): the direction, the radiance over the density, and the density by solid angle.
    That includes the chance of the chosen light, and is 0 for lights that rays cannot see.
    """
    if not has_lights(&exposure.stage):
        raise ValueError("the scene has no light to sample")
    columns_in = padded_lanes(randoms)
    cdef size_t size = columns_in.shape[1], block
    result = np.empty((7, size), np.float32)
    cdef const float* source = <float*>address(columns_in)
    cdef float[3] origin
    cdef Pair random
    cdef Incoming light
    put_vector(origin, 1, to_tree(exposure.stage.tree, vector_of_python(point)))
    for block in range(size // LANES):
        random = Pair(load(source + block * LANES), load(source + size + block * LANES))
        light = draw_light(&exposure.stage, splat_vector(origin), random)
        write_sample(
            <float*>address(result) + block * LANES, size,
            light.direction, light.value, light.density,
        )
    return result.T[:len(randoms)]
