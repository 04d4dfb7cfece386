"""Depth frames of moving objects, and cameras that are not pinholes."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import crt
from benchmarks import agreement
from benchmarks.harness import Bench, Contender
from benchmarks.tables import Row, Table, columns, each, gain, rates
from benchmarks.worker import Reply
from benchmarks.workloads.parts import bumpy_ball, random_poses

SIZE = 640, 480
FRAMES = 10
MOVERS = 20
K = np.array([(525, 0, 319.5), (0, 525, 239.5), (0, 0, 1)])
EYE, TARGET = (0, 1.6, 4.5), (0, 0.8, 0)


def _timed(call: Callable[[], Any]) -> Contender:
    def lap(seed: int) -> Reply:
        start = time.perf_counter()
        return Reply(call(), time.perf_counter() - start)

    return lap


def _room(quick: bool) -> crt.Mesh:
    """One mesh of walls and 15 boulders, with 300,000 triangles."""
    import trimesh

    rng, ball = np.random.default_rng(0), bumpy_ball(3 if quick else 5)
    places = rng.uniform((-4.5, 0.3, -4.5), (4.5, 0.6, 1), (15, 3))
    boulders = [trimesh.Trimesh(ball.vertices * 0.6 + place, ball.faces) for place in places]
    walls = trimesh.creation.box(bounds=[(-5, 0, -5), (5, 3, 5)])
    room = trimesh.util.concatenate([walls, *boulders])
    return crt.Mesh(room.vertices, room.faces)


def moving(bench: Bench) -> Row:
    rng, ball = np.random.default_rng(1), bumpy_ball(3 if bench.quick else 4)
    room = _room(bench.quick)
    things = [crt.Mesh(ball.vertices * size, ball.faces) for size in rng.uniform(0.2, 0.4, MOVERS)]
    frames = [
        random_poses(rng, rng.uniform((-3, 0.3, -3), (3, 2.5, 2), (MOVERS, 3)))
        for _ in range(FRAMES)
    ]
    camera, scene = crt.Camera(EYE, TARGET, fov=50, size=SIZE), crt.Scene([*things, room])

    def depth(subject: crt.Scene) -> np.ndarray:
        return crt.render(subject, camera, channels="depth", threads=bench.threads).depth

    def rebuilt(poses: np.ndarray) -> crt.Scene:
        placed = [thing.transformed(pose) for thing, pose in zip(things, poses, strict=True)]
        return crt.Scene([*placed, room], threads=bench.threads)

    stills = [rebuilt(poses) for poses in frames]
    ways = {
        "moved": lambda: [depth(scene.moved(dict(enumerate(poses)))) for poses in frames],
        "still": lambda: [depth(still) for still in stills],
        "rebuilt": lambda: [depth(rebuilt(poses)) for poses in frames],
    }
    laps = bench.race({name: _timed(way) for name, way in ways.items()})
    verdict = agreement.same_hits(*({"t": np.ravel(laps[n].value)} for n in ("moved", "still")))
    return {
        **rates("frames/s", FRAMES, laps),
        "moved over still": gain(laps["still"].seconds, laps["moved"].seconds, verdict),
        "hits": verdict,
    }


def _opencv(**lens: Any) -> crt.Camera:
    return crt.Camera.from_opencv(K, crt.Camera(EYE, TARGET).to_opencv()[1], SIZE, **lens)


CAMERAS = {
    "pinhole": _opencv,
    "distorted": partial(_opencv, distortion=(-0.28, 0.07, 2e-4, 2e-5, 0)),
    "fisheye": partial(_opencv, distortion=(-0.013, 0.02, -0.011, 0.002), fisheye=True),
    "panorama": partial(crt.Camera.panorama, EYE, TARGET, size=SIZE),
    "from_rays": lambda: crt.Camera.from_rays(*_opencv().rays()),
}


def sensor(name: str, bench: Bench) -> Row:
    scene, camera, threads = crt.Scene(_room(bench.quick)), CAMERAS[name](), bench.threads
    rays = camera.rays()
    ways = {
        "render": lambda: crt.render(scene, camera, channels="distance", threads=threads).distance,
        "cast": lambda: scene.cast(*rays, threads=threads).t,
    }
    laps = bench.race({name: _timed(way) for name, way in ways.items()})
    return {
        **columns("ms", {name: 1e3 * lap.seconds for name, lap in laps.items()}),
        "hits": agreement.same_hits(*({"t": lap.value.ravel()} for lap in laps.values())),
    }


TABLES = [
    Table(
        "Moving objects",
        "640x480 depth frames of 20 objects, of 5,120 triangles each, in a room of 300,000. "
        "`scene.moved` is on the clock. Still scenes of the same frames are built off the clock.",
        {"moving": moving},
    ),
    Table(
        "Sensors",
        "One 640x480 image of distances in that room, and a cast of the same rays from arrays.",
        each(CAMERAS, sensor),
    ),
]
