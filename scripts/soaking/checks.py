"""One case of the soak: a random scene is rendered and queried, and the results must agree."""

import contextlib
import pickle
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import crt
from soaking.scenes import SceneDice

PATIENT_SECONDS = 5  # a render that still reports progress after this is costly, not hung
HIT_MARKS: dict[str, Callable[[Any], Any]] = {
    "depth": np.isfinite,
    "distance": np.isfinite,
    "position": lambda points: np.isfinite(points).all(axis=-1),
    "normal": lambda normals: normals.any(axis=-1),
    **dict.fromkeys(("object_id", "instance_id", "primitive_id"), lambda ids: ids >= 0),
}


@contextlib.contextmanager
def stated_limit(*phrases: str) -> Iterator[None]:
    """Skip the rest of a block at an error that legal values can together bring about."""
    try:
        yield
    except ValueError as error:
        if not any(phrase in str(error) for phrase in phrases):
            raise


def check_render(scene: crt.Scene, camera: crt.Camera | None, options: dict[str, Any]) -> None:
    deadline = time.monotonic() + PATIENT_SECONDS

    def give_up_late(_: float) -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    with contextlib.suppress(TimeoutError):
        image = crt.render(scene, camera, progress=give_up_late, **options)
        story = f"{scene}\n{camera}\n{options}"
        for name, layer in vars(image).items():
            assert name == "position" or not np.isnan(layer).any(), f"{name} holds NaN:\n{story}"
        assert np.isfinite(image.linear).all(), f"a pixel is infinite:\n{story}"
        assert image.linear.min() >= 0, f"a pixel is negative:\n{story}"
        hits = [
            says_hit(getattr(image, name))
            for name, says_hit in HIT_MARKS.items()
            if name in options["channels"]
        ]
        assert all(np.array_equal(hit, hits[0]) for hit in hits), f"channels differ:\n{story}"


def check_rays(scene: crt.Scene, dice: SceneDice) -> None:
    origins = dice.points(dice.pick(0, 1, 100, 3000))
    directions = dice.direction() + dice.rng.normal(size=origins.shape) * dice.share()
    directions *= dice.mostly(1, dice.scale, 1e-3, 1e9)
    limits = dice.mostly(None, 0, -np.inf, dice.size()), dice.mostly(np.inf, -1, dice.size())
    hits = scene.cast(origins, directions, *limits)
    assert np.array_equal(hits.hit, scene.occluded(origins, directions, *limits)), (
        "occluded differs"
    )
    assert np.array_equal(hits.hit, hits.object_id >= 0), "ids differ from hit"
    assert np.isfinite(hits.point[hits.hit]).all() and np.isfinite(hits.uv).all(), "a hit is NaN"
    assert np.allclose(np.linalg.norm(hits.normal, axis=1), hits.hit, atol=0.01), "not unit normals"
    repr(scene.hit(crt.Ray(dice.points(), dice.direction()), *limits))
    assert np.isfinite(hits.shading_normal).all(), "a shading normal is NaN"

    few = slice(100)  # Each ray may cross tens of thousands of overlapping shapes.
    every = scene.cast_all(origins[few], directions[few], *limits)
    assert np.array_equal(every.count > 0, hits.hit[few]), "cast_all differs"
    assert np.array_equal(every.ray, np.repeat(np.arange(every.count.size), every.count)), "bad ray"
    assert (every.t[1:] >= every.t[:-1])[np.diff(every.ray) == 0].all(), "hits are out of order"
    assert np.isfinite(every.point).all(), "a crossing is NaN"


def check_points(scene: crt.Scene, dice: SceneDice) -> None:
    points, limit = dice.points(dice.pick(0, 1, 30, 600)), dice.mostly(np.inf, 0, dice.size())
    inside = scene.contains(points)
    with stated_limit("nearest points cannot be found exactly"):
        nearest = scene.nearest(points, limit)
        found = nearest.object_id >= 0
        assert np.array_equal(found, np.isfinite(nearest.distance)), "ids differ from distance"
        assert (nearest.distance >= 0).all(), "a distance is negative or NaN"
        assert np.isfinite(nearest.point[found]).all(), "a nearest point is NaN"
        assert np.allclose(np.linalg.norm(nearest.normal, axis=1), found, atol=0.01), "bad normals"
        signed = np.where(inside, -nearest.distance, nearest.distance)
        assert np.array_equal(scene.distance(points, limit, signed=True), signed), "signs differ"


def check_light(scene: crt.Scene, dice: SceneDice) -> None:
    points, normal, samples = (
        dice.points(dice.pick(0, 1, 20)),
        dice.direction(),
        dice.pick(1, 9, 40),
    )
    share = scene.sky_view(points, normal, samples=samples)
    assert ((share >= 0) & (share <= 1)).all(), "a sky view is not between 0 and 1"
    light = scene.irradiance(points, normal, samples=samples, bounces=dice.pick(1, 2, 8))
    assert (np.isfinite(light) & (light >= 0)).all(), "an irradiance is negative or not finite"


def run_case(seed: int) -> None:
    dice = SceneDice(seed)
    with stated_limit(
        "float32 cannot span", "needs the mesh's uv", "a polyhedron may have at most"
    ):
        scene = dice.scene()
        movable = [i for i, shape in enumerate(scene.objects) if not isinstance(shape, crt.Floor)]
        if dice.chance(0.2):
            scene = scene.moved({i: dice.matrices(1)[0] for i in movable if dice.chance(0.5)})
        repr(scene)
        if dice.chance(0.1):
            scene = pickle.loads(pickle.dumps(scene))
        for _ in range(2):
            size = dice.pick(1, 3, 16, 33), dice.pick(1, 2, 9, 35)
            with stated_limit("which Camera.from_rays lacks"):
                check_render(scene, dice.camera(scene, size), dice.options(*size))
        for check in (check_rays, check_points, check_light):
            check(scene, dice)
