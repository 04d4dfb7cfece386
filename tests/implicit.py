"""Checks rays against solids that are given as float64 functions, negative inside."""

import numpy as np


def round_cones(starts, ends, radii, end_radii):
    """A union of swept spheres. The distance to a sphere is convex along its sweep."""

    def height(points):
        def to_sphere(share):
            centers = starts + share[..., None] * (ends - starts)
            distances = np.linalg.norm(points[..., None, :] - centers, axis=-1)
            return distances - radii - share * (end_radii - radii)

        low = np.zeros((*points.shape[:-1], len(starts)))
        for step in 0.5 ** np.arange(1, 15):
            low = low + step * (to_sphere(low + step + 1e-7) < to_sphere(low + step))
        return np.minimum(to_sphere(low), to_sphere(low + step)).min(axis=-1)

    return height


def rays_through(rng, targets, count, spread):
    """Rays from 6 away that pass near some of the targets."""
    directions = rng.normal(size=(count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    aims = rng.choice(targets, count) + rng.normal(0, spread, (count, 3))
    return aims - 6 * directions, directions


def crossings(scene, origins, directions):
    """The ray, distance and outward normal of every crossing, by casting on from each hit."""
    rays, t, found = np.arange(len(origins)), np.zeros(len(origins)), []
    while len(rays):
        hits = scene.cast(origins[rays], directions[rays], t_min=t * (1 + 2e-6))
        hit = np.isfinite(hits.t)
        outward = np.where(hits.front_face[:, None], hits.normal, -hits.normal)
        rays, t = rays[hit], hits.t[hit].astype(float)
        found.append((rays, t, outward[hit]))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def assert_surface_is(height, scene, origins, directions, tolerance=2e-4):
    """Every crossing is on the solid's surface with its normal, and none is missing."""
    rays, t, outward = crossings(scene, origins, directions)
    assert len(rays) > len(origins) / 3
    points = origins[rays] + t[:, None] * directions[rays]
    assert np.abs(height(points)).max() < tolerance
    rise = (height(points + 1e-3 * outward) - height(points - 1e-3 * outward)) / 2e-3
    assert np.mean(np.abs(rise - 1) < 0.01) > 0.98  # The rest lie on edges.
    # A point is inside if one more crossing before it leads in than out.
    steps = np.linspace(5, 7, 15)
    depths = np.zeros((len(origins), len(steps)), int)
    inward = np.where((outward * directions[rays]).sum(axis=1) < 0, 1, -1)
    np.add.at(depths, rays, inward[:, None] * (t[:, None] < steps))
    heights = height(origins[:, None] + steps[:, None] * directions[:, None])
    wrong = (depths != (heights < 0)) & (np.abs(heights) > tolerance)
    assert wrong.any(axis=1).mean() < 0.005
