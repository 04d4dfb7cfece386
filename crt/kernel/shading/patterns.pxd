"""Colours that vary across a primitive: checkers, vertex colours and halves."""
from libc.math cimport fabsf, floorf
from libc.stdint cimport int32_t, uint32_t

from crt.kernel.geometry.cone cimport CONE_AXIS, lanes_with_axis, share_along_axis
from crt.kernel.geometry.leaf cimport HitPrimitives, hit_vector
from crt.kernel.geometry.primitives cimport PrimitiveArray
from crt.kernel.geometry.texture_set cimport PALETTE_SIZE, CheckerGrid
from crt.kernel.records cimport BY_HALF, BY_PRIMITIVE, CHECKER, COLOR_MAP, IMAGE, QUADRIC
from crt.kernel.sampling.warps cimport Frame, frame_about
from crt.kernel.shading.interaction cimport SurfaceInteraction
from crt.kernel.shading.texture cimport Compass, panorama_place
from crt.kernel.util.math cimport INVERSE_PI, ROUNDING, clamp, select_vectors, store_vectors
from crt.simd.lanes cimport (
    LANES, Float4, Floats, Mask, arctan2, bits, load, load_float4, select, store, store_float4,
    zero_unless,
)
from crt.simd.vector cimport Vectors, dot, negate


cdef struct SurfacePoints:
    # Where each lane's hit lies, in rows that can be read one lane at a time.
    float weights[3][LANES]  # barycentric on a triangle; on a cylinder, the second runs along it
    float uv[2][LANES]
    float point[3][LANES]
    float outward[3][LANES]


cdef inline const PrimitiveArray* color_owner(const HitPrimitives* hits, int lane) noexcept nogil:
    """The array that gives a lane its colour. An instance's own colour overrides its prototype's.
    """
    return hits.array[lane] if hits.owner[lane].colors == NULL else hits.owner[lane]


cdef inline bint checker_cell(
    const PrimitiveArray* array, int role, const SurfacePoints* places, int lane
) noexcept nogil:
    """Which of a checker's two colours a lane shows. The pattern is of cubes that fill space.

    A plane ignores the axis that it faces, so that it shows squares.
    """
    cdef const CheckerGrid* grid = &array.textures.grids[role]
    cdef int axis, facing = 0
    cdef float cells = 0, place, outward
    for axis in range(1, 3):
        if fabsf(places.outward[axis][lane]) > fabsf(places.outward[facing][lane]):
            facing = axis
    for axis in range(3):
        outward = places.outward[axis][lane]
        place = places.point[axis][lane] * grid.rate + grid.phase[axis]
        # A face that lies on the border of two cells takes the one inside it.
        if array.kind != QUADRIC or axis != facing:
            cells += floorf(place - outward * (fabsf(place) + 2) * 4 * ROUNDING)
    return cells != 2 * floorf(cells / 2)


cdef inline float plane_place(
    const PrimitiveArray* array, const SurfacePoints* places, int lane, const float* axis
) noexcept nogil:
    """A point's texture coordinate along one of the two axes that a plane keeps in its `uv`."""
    cdef float place = 0
    cdef int i
    for i in range(3):
        place += axis[i] * (places.point[i][lane] * array.pattern_rate + array.pattern_phase[i])
    return place


cdef inline Float4 vertex_color(
    const PrimitiveArray* array, const int32_t* face, float second, float third
) noexcept nogil:
    """Blend three vertices' colours, given the weights of the second and the third.

    Colours from a colormap blend their values instead, unless one of those is NaN.
    """
    cdef const float* values = array.textures.values
    cdef float value
    if values != NULL:
        value = values[face[0]]
        value += (values[face[1]] - value) * second + (values[face[2]] - value) * third
        if value == value:
            value = min(max(value * <float>PALETTE_SIZE, <float>0), <float>(PALETTE_SIZE - 1))
            return load_float4(array.textures.palette + 4 * <int>value)
    cdef Float4 color = load_float4(array.colors + 4 * <size_t>face[0])
    return (
        color
        + (load_float4(array.colors + 4 * <size_t>face[1]) - color) * second
        + (load_float4(array.colors + 4 * <size_t>face[2]) - color) * third
    )


cdef inline Float4 varying_color(
    const PrimitiveArray* array, uint32_t primitive, const SurfacePoints* places, int lane
) noexcept nogil:
    """The colour and opacity at one lane's hit."""
    if array.color_source == CHECKER:
        return load_float4(array.colors + 4 * checker_cell(array, COLOR_MAP, places, lane))
    if array.color_source == BY_HALF:
        return load_float4(
            array.colors + 8 * <size_t>primitive + 4 * (places.weights[1][lane] > 0.5)
        )
    return vertex_color(
        array, array.faces + 3 * <size_t>primitive, places.weights[1][lane], places.weights[2][lane]
    )


cdef inline void wrap_textures(
    SurfacePoints* places, HitPrimitives* hits, const SurfaceInteraction* surface,
    const Compass* compass, Mask cylinders,
) noexcept nogil:
    """Set `uv` so that a texture wraps a sphere like a world map, and a cylinder like a label."""
    cdef Vectors globe = panorama_place(compass, surface.local_outward)
    cdef Frame frame = frame_about(hit_vector(hits, CONE_AXIS))
    cdef Floats around = arctan2(
        dot(surface.local_outward, frame.y), dot(surface.local_outward, frame.x)
    ) * (INVERSE_PI / 2)
    store(places.uv[0], select(cylinders, around, 1 - globe.x))
    store(places.uv[1], select(cylinders, clamp(load(places.weights[1]), 0, 1), 1 - globe.y))


cdef inline void locate_points(
    SurfacePoints* places, HitPrimitives* hits, const SurfaceInteraction* surface, Vectors weights
) noexcept nogil:
    """Fill all but `uv`. `weights` are the barycentric ones of lanes that hit triangles."""
    cdef Mask cylinders = lanes_with_axis(hits)
    if bits(cylinders):
        weights.y = select(cylinders, share_along_axis(hits, surface.local_point), weights.y)
        weights.z = zero_unless(~cylinders, weights.z)
    store_vectors(places.weights[0], weights)
    store_vectors(places.point[0], surface.point)
    store_vectors(
        places.outward[0], select_vectors(surface.front, surface.normal, negate(surface.normal))
    )


cdef inline void find_varying_colors(
    const HitPrimitives* hits, const SurfacePoints* places, const float** colors, float* scratch
) noexcept nogil:
    """For each lane whose colour varies, write it to `scratch` and point `colors` there."""
    cdef const PrimitiveArray* array
    cdef int lane
    for lane in range(LANES):
        array = color_owner(hits, lane)
        if array.color_source != BY_PRIMITIVE and array.color_source != IMAGE:
            colors[lane] = scratch + 4 * lane
            store_float4(
                scratch + 4 * lane, varying_color(array, hits.primitive[lane], places, lane)
            )
