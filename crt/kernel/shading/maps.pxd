"""Looks up the textures of materials. Each lane may read another picture."""
from libc.stdint cimport uint32_t

from crt.kernel.geometry.leaf cimport HitPrimitives
from crt.kernel.geometry.primitives cimport PrimitiveArray
from crt.kernel.geometry.texture_set cimport TextureSet
from crt.kernel.records cimport (
    BYTE_TEXELS, CLAMP, COLOR_MAP, FLOAT_TEXELS, MIRROR, NORMAL_MAP, REPEAT, RGBA, SRGB_TEXELS,
    WEIGHTED_RGBA, TextureRecord,
)
from crt.kernel.sampling.warps cimport linear
from crt.kernel.shading.interaction cimport SurfaceInteraction
from crt.kernel.shading.patterns cimport SurfacePoints, checker_cell, color_owner
from crt.kernel.shading.texcoords cimport Texcoords, find_gradients, find_texcoords
from crt.kernel.shading.texture cimport Compass
from crt.kernel.util.math cimport (
    columns, combine, field_offset, grey, has_bit, max_abs, select_vectors, square, xyz,
)
from crt.simd.lanes cimport (
    LANES, Columns, Floats, Mask, Uints, absolute, as_uints, bits, copy_sign, follow,
    follow_columns, load, maximum, minimum, mul_add, round_down, select, splat, sqrt, store,
    store_uints, to_floats, to_uints, zero_unless,
)
from crt.simd.vector cimport Vectors, along, cross, dot, normalized, scale, subtract, vector


cdef struct MapLookup:
    # What the lookups at one vector of hits share.
    HitPrimitives* hits
    const SurfaceInteraction* surface
    const Compass* compass
    SurfacePoints places
    uint32_t roles  # a bit for each TextureRole that any lane has
    uint32_t checkers  # the same, for those that are checkers
    bint is_packed  # whether every lane's metallic texture is a channel of its roughness one
    bint one_uv_set  # whether no lane has a second set
    bint has_texcoords
    Texcoords coords
    # The texture that each lane reads for the current role.
    const TextureRecord* records[LANES]
    const float* texels[LANES]
    TextureRecord none


cdef struct TexelPair:
    # Two neighbouring columns or rows, and the weight of the second.
    Uints first, second
    Floats share


cdef inline void start_lookups(
    MapLookup* lookup, HitPrimitives* hits, const SurfaceInteraction* surface,
    const Compass* compass,
) noexcept nogil:
    """`places` must be filled already."""
    cdef const TextureSet* textures
    cdef int lane
    lookup.hits = hits
    lookup.surface = surface
    lookup.compass = compass
    lookup.checkers = 0
    lookup.is_packed = lookup.one_uv_set = True
    lookup.has_texcoords = False
    lookup.none = TextureRecord(1, 1, 0, 0, [0, 0, 0], <float>RGBA, [0, 0, 0], 0, 0, 0, 0, 0)
    for lane in range(LANES):
        textures = &hits.array[lane].textures
        lookup.checkers |= textures.checkers
        lookup.is_packed &= textures.is_packed | (textures.roles == 0)
        lookup.one_uv_set &= textures.extra_uv_sets == 0


cdef inline void choose_maps(MapLookup* lookup, int role) noexcept nogil:
    """Make `role` the current one. An instance's own colour replaces a colour texture."""
    cdef const PrimitiveArray* array
    cdef int lane
    for lane in range(LANES):
        array = color_owner(lookup.hits, lane) if role == COLOR_MAP else lookup.hits.array[lane]
        lookup.texels[lane] = array.textures.texels[role]
        lookup.records[lane] = (
            array.textures.records + role if lookup.texels[lane] != NULL else &lookup.none
        )


cdef inline Floats record_field(const MapLookup* lookup, const float* field) noexcept nogil:
    """One float of each lane's record, from the place that `field` has in `lookup.none`."""
    return follow(<const float**>lookup.records, field_offset(&lookup.none, field))


cdef inline Columns record_columns(const MapLookup* lookup, const float* field) noexcept nogil:
    """The same, with the three floats that follow."""
    return follow_columns(<const float**>lookup.records, field_offset(&lookup.none, field))


cdef inline TexelPair texels_around(
    Floats place, Floats size, Floats wrap, Mask nearest
) noexcept nogil:
    """The texels on either side of a place along one axis. NaN counts as 0."""
    cdef Mask repeats = wrap == <float>REPEAT
    cdef Floats folded = 1 - absolute(place - round_down(place * 0.5) * 2 - 1)
    place = select(repeats, place - round_down(place), select(wrap == <float>MIRROR, folded, place))
    place = zero_unless(place > 0, minimum(place, splat(1))) * size - 0.5
    place = select(nearest, minimum(round_down(place + 0.5), size - 1), place)
    cdef Floats first = round_down(place), last = size - 1
    return TexelPair(
        to_uints(select(first < 0, zero_unless(repeats, last), minimum(first, last))),
        to_uints(select(first >= last, zero_unless(~repeats, last), first + 1)),
        place - first,
    )


cdef inline Floats decode_level(Floats level, Mask encoded) noexcept nogil:
    """A value from 0 to 1 for a byte, which is sRGB where `encoded`.

    The power 2.4 is a square times a fit in the root. It is right to 1e-5, and exact for white.
    """
    cdef Floats plain = 1 - (255 - level) * (1 / 255.0)
    plain = select(level < 128, level * (1 / 255.0), plain)
    if not bits(encoded):
        return plain
    cdef Floats base = 1 - (255 - level) * (1 / (255 * 1.055)), x = sqrt(base)
    cdef Floats fit = mul_add(linear(0.37458805, -0.09767549, x), x, splat(-0.60976017))
    fit = mul_add(mul_add(fit, x, splat(0.57182858)), x, splat(-0.40653775))
    fit = mul_add(mul_add(fit, x, splat(0.96747395)), x - 1, splat(1))
    return select(encoded, select(level < 11, plain * (1 / 12.92), square(base) * fit), plain)


cdef inline Columns select_columns(Mask mask, Columns a, Columns b) noexcept nogil:
    return columns(select_vectors(mask, xyz(a), xyz(b)), select(mask, a.w, b.w))


cdef inline Columns read_texels(const MapLookup* lookup, Uints index, Floats format) noexcept nogil:
    """One linear texel for each lane. A lane with no texture gets white."""
    cdef const float* sources[LANES]
    cdef uint32_t[LANES] at
    cdef float[4] white = [1, 1, 1, 1]
    cdef uint32_t bytes_lanes = bits(format >= <float>BYTE_TEXELS)
    cdef uint32_t float_lanes = bits(format == <float>FLOAT_TEXELS)
    cdef Mask encoded = format == <float>SRGB_TEXELS
    cdef Columns texel = columns(grey(splat(1)), splat(1))
    cdef Uints word
    cdef int lane
    store_uints(at, index)
    if float_lanes:
        for lane in range(LANES):
            sources[lane] = white
            if has_bit(float_lanes, lane):
                sources[lane] = lookup.texels[lane] + 4 * <size_t>at[lane]
        texel = follow_columns(sources, 0)
    if not bytes_lanes:
        return texel
    for lane in range(LANES):
        sources[lane] = lookup.texels[lane] + at[lane] if has_bit(bytes_lanes, lane) else &white[0]
    word = as_uints(follow(sources, 0))
    return select_columns(format >= <float>BYTE_TEXELS, columns(
        vector(
            decode_level(to_floats(word & 255), encoded),
            decode_level(to_floats((word >> 8) & 255), encoded),
            decode_level(to_floats((word >> 16) & 255), encoded),
        ),
        to_floats(word >> 24) / splat(255),
    ), texel)


cdef inline Columns mix_columns(Columns a, Columns b, Floats share) noexcept nogil:
    return columns(along(xyz(a), subtract(xyz(b), xyz(a)), share), mul_add(b.w - a.w, share, a.w))


cdef inline Columns interpolate_texels(
    const MapLookup* lookup, TexelPair x, TexelPair y, Uints width, Floats format, Mask weighted
) noexcept nogil:
    """Interpolate bilinearly. Where `weighted`, each texel's colour counts by its opacity."""
    cdef Columns[4] corners
    cdef int i
    for i in range(4):
        corners[i] = read_texels(
            lookup, (y.second if i & 2 else y.first) * width + (x.second if i & 1 else x.first),
            format,
        )
    cdef Vectors unweighted = xyz(corners[0])
    if bits(weighted):
        for i in range(4):
            corners[i] = columns(
                scale(xyz(corners[i]), select(weighted, corners[i].w, splat(1))), corners[i].w
            )
    cdef Columns texel = mix_columns(
        mix_columns(corners[0], corners[1], x.share), mix_columns(corners[2], corners[3], x.share),
        y.share,
    )
    if not bits(weighted):
        return texel
    cdef Vectors color = scale(xyz(texel), 1 / select(weighted, texel.w, splat(1)))
    return columns(select_vectors(weighted & (texel.w < 1e-30), unweighted, color), texel.w)


cdef inline void update_texcoords(MapLookup* lookup) noexcept nogil:
    cdef int[LANES] uv_sets
    cdef int lane
    if lookup.has_texcoords and lookup.one_uv_set:
        return
    for lane in range(LANES):
        uv_sets[lane] = <int>lookup.records[lane].uv_set
    find_texcoords(
        &lookup.coords, lookup.hits, lookup.surface, lookup.compass, &lookup.places, uv_sets
    )
    lookup.has_texcoords = True


cdef inline Floats with_checkers(const MapLookup* lookup, int role, Floats across) noexcept nogil:
    """Put the lanes that read a checker at the left or the right end of its two texels."""
    cdef float[LANES] places
    cdef int lane
    store(places, across)
    for lane in range(LANES):
        if lookup.records[lane].is_checker:
            places[lane] = checker_cell(lookup.hits.array[lane], role, &lookup.places, lane)
    return load(places)


cdef inline Columns sample_maps(MapLookup* lookup, int role) noexcept nogil:
    """All four channels of each lane's texture for a role, which becomes the current one."""
    choose_maps(lookup, role)
    update_texcoords(lookup)
    cdef Columns size = record_columns(lookup, &lookup.none.width)  # z and w are the wrap modes
    cdef Columns across = record_columns(lookup, &lookup.none.across[0])  # w is `channel`
    cdef Columns down = record_columns(lookup, &lookup.none.down[0])  # w is `format`
    cdef Floats u = lookup.coords.u, v = lookup.coords.v
    cdef Floats x = mul_add(across.x, u, mul_add(across.y, v, across.z))
    cdef Floats y = mul_add(down.x, u, mul_add(down.y, v, down.z))
    if has_bit(lookup.checkers, role):
        x = with_checkers(lookup, role, x)
    # A picture that spans a sphere from pole to pole must not blend its top with its bottom.
    cdef Mask spans = lookup.coords.wrapped & (down.x == 0) & (down.y == -1) & (down.z == 1)
    cdef Mask nearest = record_field(lookup, &lookup.none.is_nearest) > 0
    return interpolate_texels(
        lookup, texels_around(x, size.x, size.z, nearest),
        texels_around(y, size.y, select(spans, splat(<float>CLAMP), size.w), nearest),
        to_uints(size.x), down.w, across.w == <float>WEIGHTED_RGBA,
    )


cdef inline Columns pick_channel(const MapLookup* lookup, Columns texel) noexcept nogil:
    """Where the current texture reads only one channel, make the texel an opaque grey of that."""
    cdef Floats channel = record_field(lookup, &lookup.none.channel)
    cdef Floats value = select(
        channel < 2, select(channel == 0, texel.x, texel.y), select(channel == 2, texel.z, texel.w)
    )
    return select_columns(channel < <float>RGBA, columns(grey(value), splat(1)), texel)


cdef inline Columns map_value(MapLookup* lookup, int role) noexcept nogil:
    """What each lane's texture multiplies an input by. A number is multiplied by `x`."""
    cdef Columns texel = sample_maps(lookup, role)
    return pick_channel(lookup, texel)


cdef inline Vectors mapped_normal(MapLookup* lookup, Vectors normal) noexcept nogil:
    """Tilt shading normals by a tangent-space map, whose x is the picture's right and y its up."""
    cdef Columns texel = sample_maps(lookup, NORMAL_MAP)
    cdef Columns across = record_columns(lookup, &lookup.none.across[0])
    cdef Columns down = record_columns(lookup, &lookup.none.down[0])
    cdef Floats strength = record_field(lookup, &lookup.none.normal_scale)
    cdef Vectors[2] gradients
    find_gradients(gradients, &lookup.coords, lookup.hits, lookup.surface, lookup.compass)
    cdef Vectors right = along(scale(gradients[0], across.x), gradients[1], across.y)
    cdef Vectors up = along(scale(gradients[0], -down.x), gradients[1], -down.y)
    cdef Vectors tangent = normalized(cross(scale(up, 1 / max_abs(up)), normal))
    # From behind, `normal` is already reversed, and so must the tilt be.
    strength = select(lookup.surface.front, strength, -strength)
    cdef Vectors tilted_normal = normalized(combine(tangent, cross(normal, tangent), normal, vector(
        (texel.x * 2 - 1) * strength * copy_sign(splat(1), dot(tangent, right)),
        (texel.y * 2 - 1) * strength,
        maximum(texel.z * 2 - 1, splat(1e-3)),
    )))
    # A lane with no map, or whose triangle has no area in the picture, has NaN here.
    return select_vectors(dot(tilted_normal, normal) > 0, tilted_normal, normal)
