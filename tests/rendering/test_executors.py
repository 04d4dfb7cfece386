"""Frames and split images from threads, processes and a Dask cluster equal local renders."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crt
from crt.kernel import threads
from crt.rendering.pool import Pool

POINTS = np.random.default_rng(0).normal(size=(300, 3))
SCENE = crt.Scene(
    [crt.Spheres(POINTS), crt.Sphere((0, 0, 4), 0.5, crt.Emissive()), crt.Floor()],
    sky=crt.Studio(),
    up=(0.1, 0.2, 1),
)
OPTIONS = {"width": 100, "height": 250, "samples": 4, "seed": 3, "threads": 1}


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        # Dask's memory manager drops an idle worker's copies at moments that no test can foresee.
        client.amm.stop()
        yield client


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("client")
        return
    spawn = multiprocessing.get_context("spawn")
    with (
        ThreadPoolExecutor(2)
        if request.param == "threads"
        else ProcessPoolExecutor(2, spawn) as pool
    ):
        yield pool


def assert_same(images, expected):
    for image, other in zip(images, expected, strict=True):
        assert vars(image).keys() == vars(other).keys()
        for name, layer in vars(other).items():
            assert_array_equal(getattr(image, name), layer)


def trajectory(count=6):
    return (([crt.Spheres(POINTS * (1 + step / 9)), crt.Floor()], None) for step in range(count))


def turntable(scene=SCENE, count=12):
    camera = crt.Camera.fit(SCENE, any_angle=True)
    return ((scene, camera.orbit(30 * step)) for step in range(count))


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"outline": 1.5, "background": "transparent", "channels": ("color", "depth", "object_id")},
        {"noise": 0.03, "samples": 64, "region": (5, 41, 77, 203)},
        {"channels": "position", "height": 1},
    ],
    ids=["plain", "finished", "adaptive crop", "one row"],
)
def test_a_split_image_equals_the_local_one(executor, more):
    options = {**OPTIONS, **more}
    assert_same([crt.render(SCENE, executor=executor, **options)], [crt.render(SCENE, **options)])


@pytest.mark.parametrize("frames", [trajectory, turntable])
def test_frames_equal_the_local_ones(executor, frames):
    assert_same(
        crt.render_frames(frames(), executor=executor, **OPTIONS),
        crt.render_frames(frames(), **OPTIONS),
    )


def test_frames_before_a_failing_one_still_arrive(executor):
    def frames():
        yield from trajectory(2)
        raise OSError("the trajectory is cut short")

    images = crt.render_frames(frames(), executor=executor, **OPTIONS)
    assert_same([next(images), next(images)], crt.render_frames(trajectory(2), **OPTIONS))
    with pytest.raises(OSError, match="cut short"):
        next(images)


def test_dask_does_not_hold_crt_to_one_core(client, monkeypatch):
    client.wait_for_workers(2)
    cores = min(threads.usable_cpus(), threads.cpu_quota())
    monkeypatch.setattr(threads, "_LIMIT_AT_IMPORT", threads.MAX_THREADS)
    assert os.environ["OMP_NUM_THREADS"] == "1"
    assert threads.default_threads() == client.submit(threads.default_threads).result() == cores
    [share] = Pool(client).map(threads.default_threads, [()])
    assert share == max(min(cores, os.cpu_count() // 2), 1)


def test_workers_that_join_late_are_given_tasks():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "host": "127.0.0.1", "protocol": "tcp"}
    options |= {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}

    def meet(name):
        """Ends only once all eight tasks run at the same time."""
        distributed.Event(name).set()
        return all(distributed.Event(str(other)).wait(20) for other in range(8))

    with distributed.Client(n_workers=1, threads_per_worker=1, **options) as client:

        def names():
            for index in range(8):
                if index == 3:
                    client.cluster.scale(8)
                yield (str(index),)

        assert all(Pool(client).map(meet, names()))


def kill_a_worker(client):
    """Ends the process of the worker that holds the most results; its nanny starts another."""
    held = client.has_what()
    victim = max(held, key=lambda worker: len(held[worker]))
    pid = client.run(os.getpid)[victim]
    # Dask may hand the task to an idle worker instead, where it does nothing.
    for _ in range(100):
        client.submit(exit_once, pid, workers=victim, allow_other_workers=True, pure=False).result()
        if victim not in client.nthreads():
            return
    pytest.fail("no worker was killed")


def exit_once(pid):
    if os.getpid() == pid:
        os._exit(1)


def test_frames_survive_the_death_of_a_worker(client):
    client.wait_for_workers(2)
    images = crt.render_frames(turntable(), executor=client, **OPTIONS)
    first = next(images)
    kill_a_worker(client)
    assert_same([first, *images], crt.render_frames(turntable(), **OPTIONS))


def test_a_split_image_survives_the_death_of_a_worker(client):
    client.wait_for_workers(2)
    fractions, options = [], {**OPTIONS, "samples": 128}

    def progress(fraction):
        if not fractions:
            kill_a_worker(client)
        fractions.append(fraction)

    image = crt.render(SCENE, executor=client, progress=progress, **options)
    assert fractions[0] < 0.5
    assert_same([image], [crt.render(SCENE, **options)])


class Traveller:
    """Notes each process that unpickles it, in the file at `path`."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return arrive, (self.path,)


def arrive(path):
    with open(path, "a") as log:
        print(os.getpid(), file=log)
    return Traveller(path)


@pytest.mark.parametrize("job", ["frames", "frames of a list", "image"])
def test_a_scene_travels_to_each_worker_once(client, tmp_path, job):
    client.wait_for_workers(2)
    shapes = [crt.Spheres(POINTS)._replace(traveller=Traveller(tmp_path / "arrivals"))]
    if job == "image":
        crt.render(shapes, executor=client, **OPTIONS)
    else:
        subject = crt.Scene(shapes) if job == "frames" else shapes
        list(crt.render_frames(turntable(subject), executor=client, **OPTIONS))
    arrivals = (tmp_path / "arrivals").read_text().split()
    assert 0 < len(arrivals) == len(set(arrivals))
    assert set(map(int, arrivals)) <= set(client.run(os.getpid).values())
