"""The quality of the BVH, and primitives that the builder splits among several leaves."""

import numpy as np
import oracle
import pytest
import specimens
from implicit import crossings

import crt
from crt.kernel import engine

pytestmark = pytest.mark.kernel


def area(low, high):
    x, y, z = np.moveaxis(np.maximum(high - low, 0), -1, 0)
    return x * y + y * z + z * x


def children(scene):
    return engine.bvh_children(scene._geometry)


def sah_cost(scene):
    """How many nodes and leaves a line through the scene meets, on average."""
    boxes, sizes = children(scene)
    whole = area(boxes[0, ..., 0].min(axis=0), boxes[0, ..., 1].max(axis=0))
    return 1 + area(boxes[..., 0], boxes[..., 1])[sizes != 0].sum() / whole


def sweep_split(low, high):
    """The best of all splits by the order of the centres along an axis."""
    orders = np.argsort(low + high, axis=0).T
    before, after = (
        area(np.minimum.accumulate(low[rows], 1), np.maximum.accumulate(high[rows], 1))[:, :-1]
        * np.arange(1, len(low))
        for rows in (orders, orders[:, ::-1])
    )
    axis, last = divmod((before + after[:, ::-1]).argmin(), len(low) - 1)
    return np.split(orders[axis], [last + 1])


def median_split(low, high):
    return np.array_split(np.argsort((low + high)[:, np.ptp(low + high, axis=0).argmax()]), 2)


def reference_cost(low, high, width, split):
    """As `sah_cost`, for a BVH whose nodes keep splitting their largest child until full."""

    def area_of(rows):
        return area(low[rows].min(axis=0), high[rows].max(axis=0))

    def cost(rows):
        parts = [rows]
        while len(parts) < width and (large := [i for i, p in enumerate(parts) if len(p) > width]):
            part = parts.pop(max(large, key=lambda i: area_of(parts[i])))
            parts += [part[half] for half in split(low[part], high[part])]
        return area_of(rows) + (sum(map(cost, parts)) if len(rows) > width else 0)

    return cost(np.arange(len(low))) / area_of(slice(None))


@pytest.mark.parametrize("count", (3000, 12_000))  # built in one bucket, and in many
def test_the_sah_cost_is_as_low_as_a_full_sweep_makes_it(count):
    rng = np.random.default_rng(0)
    clump = rng.integers(25, size=count)
    spreads = 10 ** rng.uniform(-1.6, -0.6, 25)[clump, None]
    centers = rng.uniform(-1, 1, (25, 3))[clump] + spreads * rng.normal(size=(count, 3))
    radii = 0.03 * spreads * np.minimum(1 + rng.pareto(1.5, (count, 1)), 30)
    scene = crt.Scene(crt.Spheres(centers, radii))
    boxes = centers - radii, centers + radii, children(scene)[1].shape[1]
    limit = 1.1 * reference_cost(*boxes, sweep_split)
    assert sah_cost(scene) < limit < reference_cost(*boxes, median_split)


def needles(kind, count, width=0.004):
    """A shape of long, thin primitives between random points, and its model for the oracle."""
    rng = np.random.default_rng(0)
    starts, ends = rng.uniform(-1, 1, (2, count, 3))
    if kind != "triangles":
        return oracle.cylinders(starts, ends, width, kind)
    apexes = starts + rng.random((count, 1)) * (ends - starts) + rng.normal(0, width, (count, 3))
    corners = np.stack([starts, ends, apexes], axis=1).reshape(-1, 3)
    return oracle.mesh(corners, np.arange(3 * count).reshape(-1, 3))


@pytest.mark.parametrize("kind", ("round", "flat", "triangles"))
def test_split_primitives_are_hit_as_whole_ones(kind):
    model = needles(kind, 300, 0.01)
    scene = specimens.scene_of([model])
    assert children(scene)[1].clip(0).sum() > 900
    rng = np.random.default_rng(1)
    for rays in (specimens.scattered_rays(rng, 1500), specimens.bundled_rays(40, 0.3)):
        oracle.assert_casts_match(scene, [model], *rays)


def test_splitting_mends_the_cost_of_thin_shapes_and_leaves_others_alone():
    starts, ends = np.random.default_rng(0).uniform(-1, 1, (2, 2000, 3))
    unsplit = area(np.minimum(starts, ends), np.maximum(starts, ends)).sum() / 12
    scene = crt.Scene(crt.Cylinders(starts, ends, 0.002))
    width = children(scene)[1].shape[1]  # A line meets more nodes of a narrower tree.
    assert sah_cost(scene) < unsplit / (5 if width == 8 else 3)
    for shape in (
        crt.Cylinders(starts, starts + 0.05 * ends, 0.01),
        crt.Cylinders(starts, np.add(starts, (2, 0, 0)), 0.002),
    ):
        assert children(crt.Scene(shape))[1].clip(0).sum() == 2000


def fence(material=None, color=None):
    """Slanted rods side by side, each of which a ray along it meets in many leaves."""
    starts = np.outer(np.linspace(-0.05, 0.05, 40), (1, -1, 0)) - 1
    return crt.Cylinders(starts, starts + 2, 0.001, material, color=color, caps="flat"), starts


def test_a_split_primitive_counts_once():
    rods, starts = fence(color=(0, 0, 0, 0.3))
    scene = crt.Scene(rods, sky=1)
    assert children(scene)[1].clip(0).sum() > 400
    origins, directions = starts - 1 + 1e-4 * np.eye(3)[2], np.ones((40, 3))
    assert (np.bincount(crossings(scene, origins, directions)[0]) == 2).all()
    camera = crt.Camera.orthographic(origins[20], origins[20] + 1, (0, 0, 1), 1e-4)
    image = crt.render(
        scene, camera, width=4, height=4, samples=1024, shading="flat", tonemap="linear"
    )
    assert image.pixels.mean() / 255 == pytest.approx(0.7**2, abs=0.015)


def test_a_split_emitter_shines_as_its_parts_do():
    whole, starts = fence(crt.Emissive(1, 20))
    steps = (starts + np.linspace(0, 2, 401)[:, None, None]).reshape(-1, 3)
    parts = crt.Cylinders(steps[:-40], steps[40:], 0.001, crt.Emissive(1, 20), caps="flat")
    camera = crt.Camera((0, 0, -0.9), (0, 0, -1.5))
    means = [
        crt.render(
            [rods, crt.Plane((0, 0, -1.5), (0, 0, 1))], camera, width=16, samples=256
        ).pixels.mean()
        for rods in (whole, parts)
    ]
    assert 20 < means[0] == pytest.approx(means[1], rel=0.03)


@pytest.mark.parametrize("spread", (0, 0.01))
def test_overlapping_shapes_give_the_same_bvh_on_any_thread_count(spread):
    rng = np.random.default_rng(0)
    centers, radii = rng.normal(0, spread, (30_000, 3)), rng.uniform(1, 2, 30_000)
    scenes = [crt.Scene(crt.Spheres(centers, radii), threads=threads) for threads in (1, 2)]
    assert np.array_equal(*(children(scene)[0] for scene in scenes))
    tops = centers[:, 2] + np.sqrt(radii**2 - (centers[:, :2] ** 2).sum(axis=1))
    assert scenes[1].cast((0, 0, 5), (0, 0, -1)).t == pytest.approx(5 - tops.max())
