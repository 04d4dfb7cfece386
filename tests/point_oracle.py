"""Distances and inside tests by brute force in float64, for the models of oracle.py."""

import numpy as np
import oracle
from oracle import dot, unit

TRIANGLES = (oracle._triangle, oracle._first_half, oracle._second_half)


def _placed(part, points):
    return oracle._applied(part.pose, points) + part.pose[:, :3, 3]


def _local(part, points):
    """Each point in each element's own space, as (points, elements, 3)."""
    offsets = points[:, None] - part.pose[:, :3, 3]
    return np.einsum("eij,pej->pei", np.linalg.inv(part.pose[:, :3, :3]), offsets)


def _to_segment(p, a, b):
    share = np.clip(dot(p - a, b - a) / np.maximum(dot(b - a, b - a), 1e-300), 0, 1)
    return np.linalg.norm(p - a - share[..., None] * (b - a), axis=-1)


def to_triangles(p, a, b, c):
    normal = np.cross(b - a, c - a)
    u, v = (dot(np.cross(*pair), normal) for pair in ((p - a, c - a), (b - a, p - a)))
    over = (u >= 0) & (v >= 0) & (u + v <= dot(normal, normal))
    edges = np.min([_to_segment(p, *ends) for ends in ((a, b), (b, c), (c, a))], axis=0)
    return np.where(over, np.abs(dot(p - a, unit(normal))), edges)


def _to_ellipsoids(part, points):
    """By bisection on the Lagrange multiplier."""
    center, radius = part.data
    axes, sizes, _ = np.linalg.svd(part.pose[:, :3, :3])
    sizes = sizes * radius[:, None]
    y = np.einsum("eji,pej->pei", axes, points[:, None] - _placed(part, center))
    low = np.broadcast_to(-(sizes[:, 2] ** 2), y.shape[:2])
    high = np.linalg.norm(sizes * y, axis=-1)
    for _ in range(60):
        middle = (low + high) / 2
        x = sizes**2 * y / (middle[..., None] + sizes**2)
        outside = dot(x / sizes, x / sizes) > 1
        low, high = np.where(outside, middle, low), np.where(outside, high, middle)
    return np.linalg.norm(x - y, axis=-1)


def _heights(part, points):
    """Signed distances from solid elements, in their own spaces."""
    p = _local(part, points)
    if part.solve is oracle._sphere:
        return np.linalg.norm(p - part.data[0], axis=-1) - part.data[1]
    if part.solve is oracle._plane:
        return dot(p - part.data[0], unit(part.data[1]))
    start, end, radius, *rest = part.data
    if part.solve is oracle._capsule:
        return _to_segment(p, start, end) - radius
    span = np.linalg.norm(end - start, axis=1)
    level = dot(p - start, unit(end - start))
    out = np.linalg.norm(np.cross(p - start, unit(end - start)), axis=-1)
    zero = 0 * span
    outline = np.transpose([(zero, zero), (zero, radius), (span, rest[0]), (span, zero)], (0, 2, 1))
    flat = np.stack([level, out], axis=-1)
    gap = np.min([_to_segment(flat, *outline[i : i + 2]) for i in range(3)], axis=0)
    inside = (level > 0) & (level < span) & (out < radius + (rest[0] - radius) * level / span)
    return np.where(inside, -gap, gap)


def distances(models, points):
    """The distance of each point from each element, and the three ids of each element."""
    columns, ids = [], []
    for index, model in enumerate(models):
        for part in model.parts:
            sizes = np.linalg.svd(part.pose[:, :3, :3])[1]
            if part.solve in TRIANGLES:
                corners = (_placed(part, corner) for corner in part.data)
                columns.append(to_triangles(points[:, None], *corners))
            elif np.allclose(sizes[:, 0] / sizes[:, 2], 1):
                columns.append(np.abs(_heights(part, points)) * sizes[:, 0])
            else:
                assert part.solve is oracle._sphere
                columns.append(_to_ellipsoids(part, points))
            ids.append([np.full(len(sizes), index), part.instance_id, part.primitive_id])
    return np.hstack(columns), np.hstack(ids).T


def winding(points, a, b, c):
    """Each triangle's share of each point's winding number (Van Oosterom and Strackee 1983)."""
    a, b, c = (unit(corner - points[:, None]) for corner in (a, b, c))
    return np.arctan2(dot(a, np.cross(b, c)), 1 + dot(a, b) + dot(b, c) + dot(c, a)) / (2 * np.pi)


def inside_solids(models, points):
    """Whether each point is inside a sphere, a cylinder or a cone, or behind a plane."""
    solids = [part for model in models for part in model.parts if part.solve not in TRIANGLES]
    return np.any([(_heights(part, points) < 0).any(axis=1) for part in solids], axis=0)
