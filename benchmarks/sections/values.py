"""The value classes, called from Python, beside `pygame.Vector3` and PyGLM's `dvec3`.

All three hold float64 numbers. Everything runs in this process, on one thread.
"""

import importlib
import os
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import crt
from benchmarks import agreement, student
from benchmarks.harness import Bench, Laps, unseeded
from benchmarks.tables import Row, Table, columns, each, rates, ratio, seconds
from benchmarks.worker import Reply

PEERS = {"pygame": ("pygame.math", "Vector3"), "PyGLM": ("pyglm.glm", "dvec3")}
# PyGLM has functions where the others have methods, and pygame's `*` of two vectors is their dot.
SPELLINGS = {
    "crt": {},
    "pygame": {".normalized()": ".normalize()", "throughput * ": "throughput.elementwise() * "},
    "PyGLM": {
        "way.normalized()": "normalize(way)",
        "offset.dot(": "dot(offset, ",
        "direction.dot(": "dot(direction, ",
        "import random\n": "import random\nfrom pyglm.glm import dot, normalize\n",
    },
}
# Each is crt's statement, then pygame's and PyGLM's where they differ. None: it has no such thing.
OPERATIONS: dict[str, tuple[str | None, ...]] = {
    "new": ("Vec(1.0, 2.0, 3.0)",),
    "new_ints": ("Vec(1, 2, 3)",),
    "new_fill": ("Vec(2.0)",),
    "new_tuple": ("Vec(triple)",),
    "new_array": ("Vec(array)",),
    "new_float64s": ("Vec(float64, float64, float64)",),
    "component": ("a.x",),
    "index": ("a[1]",),
    "unpack": ("(*a,)",),
    "to_array": ("np.array(a)",),
    "equal": ("a == b",),
    "negate": ("-a",),
    "add": ("a + b",),
    "subtract": ("a - b",),
    "add_tuple": ("a + triple",),
    "tuple_add": ("triple + a",),
    "add_array": ("a + array",),
    "multiply": ("a * b", "a.elementwise() * b", "a * b"),
    "scale": ("a * 2.0",),
    "scale_left": ("2.0 * a",),
    "scale_int": ("a * 2",),
    "scale_float64": ("a * float64",),
    "scale_float32": ("a * float32",),
    "float64_scale": ("float64 * a",),
    "divide": ("a / 2.0",),
    "power": ("b ** 0.5", "b.elementwise() ** 0.5", "b ** 0.5"),
    "abs": ("abs(a)", "abs(a.elementwise())", "abs(a)"),
    "dot": ("a.dot(b)", "a.dot(b)", "dot(a, b)"),
    "dot_tuple": ("a.dot(triple)", "a.dot(triple)", "dot(a, triple)"),
    "dot_array": ("a.dot(array)", "a.dot(array)", "dot(a, array)"),
    "cross": ("a.cross(b)", "a.cross(b)", "cross(a, b)"),
    "length": ("a.length()", "a.length()", "length(a)"),
    "length_squared": ("a.length_squared()", "a.length_squared()", "length2(a)"),
    "normalized": ("a.normalized()", "a.normalize()", "normalize(a)"),
    "lerp": ("a.lerp(b, 0.25)", "a.lerp(b, 0.25)", "mix(a, b, 0.25)"),
    "reflect": ("a.reflect(up)", "a.reflect(up)", "reflect(a, up)"),
    "refract": ("down.refract(up, 0.7)", None, "refract(down, up, 0.7)"),
    "near_zero": ("a.near_zero()", None, None),
}
CALLS = {
    "ray_new": "Ray(origin, way)",
    "ray_at": "ray.at(2.0)",
    "hit_new": "Hit(1.0, origin, way)",
    "times_color": "way * material.color",
    "sphere_hit": "sphere.hit(ray)",
    "sphere_miss": "sphere.hit(astray)",
    "plane_hit": "plane.hit(ray)",
    "triangle_hit": "triangle.hit(ray)",
    "quad_hit": "quad.hit(ray)",
    "box_hit": "box.hit(ray)",
    "scene_hit": "five_spheres.hit(ray)",
    "scene_hit_1000": "thousand_spheres.hit(ray)",
    "scene_hit_kernel": "many_spheres.hit(ray)",
}


def vector_classes() -> dict[str, Any]:
    """Of crt, and of each peer that is installed."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # It would land among the tables.
    classes = {"crt": crt.Vec3}
    for name, (module, kind) in PEERS.items():
        try:
            classes[name] = getattr(importlib.import_module(module), kind)
        except ImportError:
            continue
    return classes


def race(bench: Bench, jobs: dict[str, Callable[[], Any]]) -> dict[str, Laps]:
    def timed(job: Callable[[], Any]) -> Reply:
        start = time.perf_counter()
        return Reply(job(), time.perf_counter() - start)

    return bench.race({name: unseeded(partial(timed, job)) for name, job in jobs.items()})


def repeated(statement: str, names: dict[str, Any], count: int) -> Callable[[], Any]:
    return partial(timeit.Timer(statement, globals=names).timeit, count)


def tracer(name: str, bench: Bench) -> Row:
    size = (32, 18, 2) if bench.quick else (96, 54, 8)
    jobs = {}
    for library, Vec in vector_classes().items():
        code = student.load(SPELLINGS[library])
        on_scene = library == "crt" and name == "tracer_scene_hit"
        closest = code["scene_test"](crt) if on_scene else code["own_sphere_test"](Vec)
        jobs[library] = partial(code["trace"], Vec, closest, *size)
    laps = race(bench, jobs)
    pixels = {library: np.array(lap.value) for library, lap in laps.items()}
    ours = pixels.pop("crt")
    verdict = agreement.combined(
        {peer: agreement.same_pixels(ours, theirs, 1e-6) for peer, theirs in pixels.items()}
    )
    return {
        **rates("thousand paths/s", np.prod(size) / 1000, laps),
        "ratio": ratio(seconds(laps), verdict),
        "images": verdict,
    }


def operands(Vec: Any) -> dict[str, Any]:
    names = {"Vec": Vec, "a": Vec(0.1, 0.2, -1), "b": Vec(1, 2, 3), "np": np}
    names |= {"up": Vec(0, 1, 0), "down": Vec(0.6, -0.8, 0), "triple": (1.0, 2.0, 3.0)}
    return names | {"array": np.ones(3), "float64": np.float64(2), "float32": np.float32(2)}


def operation(name: str, bench: Bench) -> Row:
    count = 2_000 if bench.quick else 50_000
    statements = dict(zip(SPELLINGS, OPERATIONS[name] * 3, strict=False))
    jobs, results = {}, {}
    for library, Vec in vector_classes().items():
        names = operands(Vec)
        if library == "PyGLM":
            names = vars(importlib.import_module(PEERS[library][0])) | {"abs": abs} | names
        if (statement := statements[library]) is None:
            continue
        try:
            results[library] = np.array(eval(statement, names), float)
        except TypeError, SystemError:  # pygame raises the second for an array
            if library == "crt":
                raise
            continue  # the peer does not take such an operand
        jobs[library] = repeated(statement, names, count)
    costs = seconds(race(bench, jobs))
    agree = all(np.allclose(result, results["crt"]) for result in results.values())
    return {
        "statement": f"`{statements['crt']}`",
        **columns("ns", {library: 1e9 * cost / count for library, cost in costs.items()}),
        "ratio": ratio(costs, agreement.Verdict(agree, "values")),
    }


def call(name: str, bench: Bench) -> Row:
    count = 2_000 if bench.quick else 20_000
    origin, way = crt.Vec3(0, 0, 0), crt.Vec3(0.1, 0.1, -1)
    centers = np.random.default_rng(0).uniform(-1, 1, (10_000, 3)) - (0, 0, 3)
    names = {
        **vars(crt),
        "origin": origin,
        "way": way,
        "ray": crt.Ray(origin, way),
        "astray": crt.Ray(origin, (1, 2, 3)),
        "material": crt.Diffuse(),
        "sphere": crt.Sphere((0, 0, -2), 0.5),
        "plane": crt.Plane((0, 0, -2), (0, 0, 1)),
        "triangle": crt.Triangle((-1, -1, -2), (1, -1, -2), (0, 1, -2)),
        "quad": crt.Quad((-1, -1, -2), (3, 0, 0), (0, 2, 0)),
        "box": crt.Box((-1, -1, -3), (2, 1, -2)),
        "five_spheres": crt.Scene([crt.Sphere(*ball[:2]) for ball in student.BALLS]),
        "thousand_spheres": crt.Scene(crt.Spheres(centers[:1000], 0.1)),
        "many_spheres": crt.Scene(crt.Spheres(centers, 0.05)),
    }
    jobs = {key: repeated(CALLS[key], names, count) for key in (name, "sphere_hit")}
    costs = seconds(race(bench, jobs))
    return {
        "statement": f"`{CALLS[name]}`",
        "ns": 1e9 * costs[name] / count,
        "times `sphere.hit`": costs[name] / costs["sphere_hit"],
    }


TABLES = [
    Table(
        "A student's path tracer",
        "Five spheres, matte and mirror, with the same code and random numbers on each library's "
        "vectors. The peers always use the student's own sphere test; in the second row, crt "
        "uses `scene.hit` instead.",
        each(("tracer_vectors", "tracer_scene_hit"), tracer),
    ),
    Table(
        "Vector operations",
        "From Python, loop included. A blank means that the library lacks the operation.",
        each(OPERATIONS, operation),
    ),
    Table("Rays and hits", "From Python, loop included.", each(CALLS, call)),
]
