"""Ray casting by brute force in float64, with the textbook formulas and none of crt's code.

A `Model` pairs a crt shape with the same geometry as plain arrays. Each solver takes one ray and
one primitive to a row, and yields every crossing as (t, outward normal, uv), with NaN for none.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import crt

IDS = ("object_id", "instance_id", "primitive_id")
FIELDS = (*IDS, "t", "hit", "point", "normal", "front_face", "uv")


def dot(a, b):
    return np.einsum("...i,...i->...", a, b)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _roots(a, half_b, c):
    spread = np.sqrt(half_b**2 - a * c)
    return (-half_b - spread) / a, (-half_b + spread) / a


def _sphere(o, d, center, radius):
    o = o - center
    for t in _roots(dot(d, d), dot(o, d), dot(o, o) - radius**2):
        yield t, o + t[:, None] * d, 0


def _plane(o, d, point, normal):
    yield dot(point - o, normal) / dot(d, normal), normal, 0


def _triangle(o, d, a, b, c):
    normal, turn = np.cross(b - a, c - a), np.cross(o - a, d)
    slope = -dot(d, normal)
    u, v = dot(c - a, turn) / slope, -dot(b - a, turn) / slope
    inside = (u >= 0) & (v >= 0) & (u + v <= 1)
    yield np.where(inside, dot(o - a, normal) / slope, np.nan), normal, np.stack([u, v], axis=1)


def _first_half(*arguments):
    """Of a quad, whose uv runs across both."""
    for t, normal, uv in _triangle(*arguments):
        yield t, normal, uv @ [(1, 0), (1, 1)]


def _second_half(*arguments):
    for t, normal, uv in _triangle(*arguments):
        yield t, normal, uv @ [(1, 1), (0, 1)]


def _side(o, d, start, end, radius, end_radius):
    span, axis, o = np.linalg.norm(end - start, axis=1), unit(end - start), o - start
    growth = (end_radius - radius) / span
    height, rise = dot(o, axis), dot(d, axis)
    out, drift = o - height[:, None] * axis, d - rise[:, None] * axis
    girth, flare = radius + growth * height, growth * rise
    terms = dot(drift, drift) - flare**2, dot(out, drift) - girth * flare, dot(out, out) - girth**2
    for t in _roots(*terms):
        level = height + t * rise
        normal = unit(out + t[:, None] * drift) - growth[:, None] * axis
        yield np.where((level >= 0) & (level <= span), t, np.nan), normal, 0


def _cone(o, d, start, end, radius, end_radius):
    yield from _side(o, d, start, end, radius, end_radius)
    for center, size, normal in ((start, radius, start - end), (end, end_radius, end - start)):
        for t, _, _ in _plane(o, d, center, normal):
            gap = o + t[:, None] * d - center
            yield np.where(dot(gap, gap) <= size**2, t, np.nan), normal, 0


def _capsule(o, d, start, end, radius):
    yield from _side(o, d, start, end, radius, radius)
    for center, outward in ((start, start - end), (end, end - start)):
        for t, normal, _ in _sphere(o, d, center, radius):
            yield np.where(dot(normal, outward) >= 0, t, np.nan), normal, 0


class Primitives(NamedTuple):
    solve: Callable
    data: tuple
    center: np.ndarray  # with `reach`, a ball around each primitive in its own space
    reach: np.ndarray
    pose: np.ndarray
    instance_id: np.ndarray
    primitive_id: np.ndarray


class Model(NamedTuple):
    shape: object
    parts: list
    rows: int


def _elements(solve, data, corners, padding=0):
    count = len(corners[0])
    data = tuple(np.full(count, x) if np.ndim(x) == 0 else np.asarray(x, float) for x in data)
    center = np.mean(corners, axis=0, dtype=float)
    reach = np.linalg.norm(corners - center, axis=2).max(axis=0) + padding
    pose = np.tile(np.eye(4), (count, 1, 1))
    return Primitives(solve, data, center, reach, pose, np.zeros(count, int), np.arange(count))


def spheres(centers, radius):
    part = _elements(_sphere, (centers, radius), [centers], radius)
    return Model(crt.Spheres(centers, radius), [part], len(centers))


def sphere(center, radius):
    return spheres([center], radius)._replace(shape=crt.Sphere(center, radius))


def plane(point, normal):
    part = _elements(_plane, ([point], [normal]), [[point]], np.inf)
    return Model(crt.Plane(point, normal), [part], 1)


def mesh(vertices, faces):
    corners = np.asarray(vertices, float)[np.transpose(faces)]
    fans = [corners[[0, k, k + 1]] for k in range(1, len(corners) - 1)]
    solvers = [_triangle] if len(fans) == 1 else [_first_half, _second_half]
    parts = [_elements(solve, fan, fan) for solve, fan in zip(solvers, fans, strict=True)]
    return Model(crt.Mesh(vertices, faces), parts, len(faces))


def cylinders(starts, ends, radius, caps):
    solve, radii = (_capsule, [radius]) if caps == "round" else (_cone, [radius, radius])
    part = _elements(solve, (starts, ends, *radii), [starts, ends], radius)
    return Model(crt.Cylinders(starts, ends, radius, caps=caps), [part], len(starts))


def arrows(origins, vectors, radius):
    """For arrows long enough to carry a full head: 5.5 radii long and 2.2 wide."""
    tips = origins + vectors
    necks = tips - unit(vectors) * 5.5 * radius
    shaft = _elements(_cone, (origins, necks, radius, radius), [origins, necks], radius)
    head = _elements(_cone, (necks, tips, 2.2 * radius, 0), [necks, tips], 2.2 * radius)
    return Model(crt.Arrows(origins, vectors, radius), [shaft, head], len(origins))


def instances(model, matrices):
    parts = []
    for part in model.parts:
        copy, row = np.indices((len(matrices), len(part.center))).reshape(2, -1)
        data, pose = tuple(x[row] for x in part.data), matrices[copy] @ part.pose[row]
        ball = part.center[row], part.reach[row]
        parts.append(Primitives(part.solve, data, *ball, pose, copy, part.primitive_id[row]))
    return Model(crt.Instances(model.shape, matrices), parts, model.rows)


def transformed(model, matrix):
    parts = [part._replace(pose=matrix @ part.pose) for part in model.parts]
    return Model(model.shape.transformed(matrix), parts, model.rows)


def group(*models):
    parts, rows = [], 0
    for model in models:
        parts += [part._replace(primitive_id=part.primitive_id + rows) for part in model.parts]
        rows += model.rows
    return Model(crt.Group([model.shape for model in models]), parts, rows)


def _applied(matrices, vectors):
    return np.einsum("nij,nj->ni", matrices[:, :3, :3], vectors)


def _products(vectors):
    return (vectors[:, :, None] * vectors[:, None]).reshape(-1, 9)


def _crossings(part, origins, directions):
    """Every crossing of every ray with a primitive whose ball the ray's line meets."""
    center = _applied(part.pose, part.center) + part.pose[:, :3, 3] - origins[0]
    reach = part.reach * np.linalg.norm(part.pose[:, :3, :3], axis=(1, 2))
    starts, ways = origins - origins[0], unit(directions)
    starts = starts - dot(starts, ways)[:, None] * ways
    room = reach**2 - dot(center, center) * (1 - 1e-12)
    # The squared gap between a line and a centre, expanded so that one product gives them all.
    lines = np.column_stack([2 * starts, _products(ways), np.ones(len(ways))])
    balls = np.column_stack([center, _products(center), np.minimum(room, 1e300)])
    meets = lines @ balls.T >= dot(starts, starts)[:, None]
    ray, row = np.divmod(np.flatnonzero(meets), len(center))
    met, which = np.unique(row, return_inverse=True)
    inverse = np.linalg.inv(part.pose[met])[which]
    o = _applied(inverse, origins[ray] - part.pose[row, :3, 3])
    d = _applied(inverse, directions[ray])
    for t, normal, uv in part.solve(o, d, *(x[row] for x in part.data)):
        outward = unit(_applied(inverse.transpose(0, 2, 1), normal))
        yield ray, row, t, outward, np.broadcast_to(uv, (len(t), 2))


def cast(models, origins, directions, t_min=0, t_max=np.inf, blur=0):
    """The fields of `crt.Hits` for (N, 3) rays, in a dict. `blur` settles near ties at random."""
    count, rng = len(origins), np.random.default_rng(0)
    t_min, t_max = np.broadcast_to(t_min, count), np.broadcast_to(t_max, count)
    best, outward, uv = np.full(count, np.inf), np.zeros((count, 3)), np.zeros((count, 2))
    ids = np.full((3, count), -1)
    parts = [(index, part) for index, model in enumerate(models) for part in model.parts]
    with np.errstate(invalid="ignore", divide="ignore"):
        for object_id, part in parts:
            for ray, row, t, normals, uvs in _crossings(part, origins, directions):
                t = t * rng.normal(1, blur, len(t))
                valid = np.flatnonzero((t > t_min[ray]) & (t < np.minimum(t_max, best)[ray]))
                valid = valid[np.argsort(t[valid], kind="stable")]
                rays, first = np.unique(ray[valid], return_index=True)
                won = valid[first]
                best[rays], outward[rays], uv[rays] = t[won], normals[won], uvs[won]
                ids[0, rays] = object_id
                ids[1:, rays] = part.instance_id[row[won]], part.primitive_id[row[won]]
    hit, front = best < np.inf, dot(outward, directions) < 0
    return dict(
        zip(IDS, ids, strict=True),
        t=best,
        hit=hit,
        point=origins + np.where(hit, best, np.nan)[:, None] * directions,
        normal=np.where(front[:, None], outward, -outward),
        front_face=front,
        uv=uv,
    )


def _agrees(found, expected, directions, size):
    speeds = np.linalg.norm(directions, axis=1)
    slack = 1e-4 * size + 2e-5 * np.abs(np.where(expected["hit"], expected["t"], 0)) * speeds
    tolerances = {"t": slack / speeds, "point": slack[:, None], "normal": 0.01, "uv": 0.01}
    agree = np.ones(len(directions), bool)
    for name, values in found.items():
        close = np.isclose(values, expected[name], 0, tolerances.get(name, 0), equal_nan=True)
        agree &= close.reshape(len(agree), -1).all(axis=1)
    return agree


def assert_matches(found, models, origins, directions, t_min=0, t_max=np.inf, size=1):
    """Compare a dict of fields with brute force, ray by ray, in a scene about `size` across.

    One ray in a hundred may graze an edge: it must then have the answer of a ray that lies a
    few float32 roundings away. Returns the brute-force answer.
    """
    origins, directions = (
        np.reshape(rays, (-1, 3)).astype(float) for rays in np.broadcast_arrays(origins, directions)
    )
    expected = cast(models, origins, directions, t_min, t_max)
    found = {name: np.reshape(values, expected[name].shape) for name, values in found.items()}
    doubtful = np.flatnonzero(~_agrees(found, expected, directions, size))
    nudges = np.random.default_rng(0).normal(0, 3e-6 * size, (64, 3))
    for count, ray in enumerate(doubtful):
        ways = directions[ray] * (1 + nudges[::-1] / size / 30)
        limits = (np.broadcast_to(limit, len(origins))[ray] for limit in (t_min, t_max))
        nearby = cast(models, origins[ray] + nudges, ways, *limits, blur=1e-7)
        answer = {name: values[ray] for name, values in found.items()}
        assert count <= len(origins) // 100 and _agrees(answer, nearby, ways, size).any(), (
            f"{len(doubtful)} rays differ. Ray {ray}, from {origins[ray]} along {directions[ray]}, "
            f"gave {answer}, not { {name: expected[name][ray] for name in found} }"
        )
    return expected


def assert_casts_match(
    scene, models, origins, directions, t_min=None, t_max=np.inf, size=1, fields=FIELDS
):
    """`assert_matches` for the fields of `scene.cast`, and for `scene.occluded`."""
    hits = scene.cast(origins, directions, t_min, t_max)
    found = {name: getattr(hits, name) for name in fields}
    np.testing.assert_array_equal(scene.occluded(origins, directions, t_min, t_max), hits.hit)
    least = 0 if t_min is None else t_min
    return assert_matches(found, models, origins, directions, least, t_max, size)
