"""Checks an installed crt in seconds: its kernel, known pictures and queries, threads and forks.

It needs only crt's own dependencies. With an argument, the kernel must have that name.
"""

import multiprocessing
import os
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np

import crt
from crt import kernel

FORK_SECONDS = 120


def cloud_on_two_threads() -> bytes:
    """The picture, once threads other than the caller's are seen to have done part of it."""
    whole, own = time.process_time(), time.thread_time()
    while time.process_time() < whole + 0.5:  # many ticks of the coarsest clock
        picture = cloud(threads=2)
    whole, own = time.process_time() - whole, time.thread_time() - own
    assert own < 0.9 * whole, f"the calling thread took {own:.2f} of {whole:.2f} processor seconds"
    return picture


def cloud(threads: int) -> bytes:
    spheres = crt.Spheres(np.random.default_rng(0).normal(size=(2000, 3)), 0.2)
    return crt.render(spheres, width=80, samples=16, threads=threads).linear.tobytes()


def check_known_picture() -> None:
    """Under a white sky a matte ball shows its own colour, and it covers π/4 of its square."""
    ball = crt.Sphere((0, 0, 0), 1, crt.Diffuse(crt.linear(0.5)))
    camera = crt.Camera.orthographic((0, 0, 5), (0, 0, 0), (0, 1, 0), 2)
    image = crt.render(crt.Scene(ball, sky=1), camera, width=64, height=64, samples=16)
    np.testing.assert_allclose(image.linear.mean(), 1 - 0.5 * np.pi / 4, rtol=0.01)
    with tempfile.TemporaryDirectory() as folder:
        image.save(Path(folder, "ball.png"))


def check_volume() -> None:
    """An even cloud of thickness 1 and density 1 lets 1/e of the light through."""
    slab = crt.Volume(np.ones((2, 2, 2)), vmin=0, vmax=1, opacity=[1], density=1)
    camera = crt.Camera.orthographic((0.5, 0.5, 5), (0.5, 0.5, 0), (0, 1, 0), 0.5)
    image = crt.render(slab, camera, width=8, height=8, background="transparent")
    np.testing.assert_allclose(image.alpha, 1 - np.exp(-1), rtol=0.01)


def check_queries() -> None:
    box = crt.Scene(crt.Box((-1, -1, -1), (1, 1, 1)))
    np.testing.assert_allclose(box.cast((0, 0, 5), (0, 0, -1)).t, 4, rtol=1e-6)
    np.testing.assert_allclose(box.cast_all((0, 0, 5), (0, 0, -1)).t, (4, 6), rtol=1e-6)
    points = (3, 0.5, 0), (0.75, 0, 0.5)
    np.testing.assert_allclose(box.nearest(points).point, [(1, 0.5, 0), (1, 0, 0.5)], atol=1e-6)
    np.testing.assert_allclose(box.distance(points, signed=True), (2, -0.25), rtol=1e-6)
    assert box.contains(points).tolist() == [False, True]
    assert box.sky_view(points, (1, 0, 0)).tolist() == [1, 0]
    lit = crt.Scene(box.objects, sky=1).irradiance(points, (1, 0, 0))
    np.testing.assert_allclose(lit, [(1, 1, 1), (0, 0, 0)], atol=0.02)


def main() -> None:
    assert not (Path(crt.__file__).parents[1] / "setup.py").exists(), "this crt is not installed"
    assert sys.argv[1:] in ([], [kernel.NAME]), f"the {kernel.NAME} kernel was chosen"
    check_known_picture()
    check_volume()
    check_queries()
    expected = cloud(threads=1)
    assert cloud_on_two_threads() == expected, "two threads give another picture than one"
    # qemu-user 7.2 itself may abort when a forked child of a threaded process starts threads.
    if sys.platform == "linux" and "QEMU_CPU" not in os.environ:
        with multiprocessing.get_context("fork").Pool(1) as pool:
            forked = pool.apply_async(cloud_on_two_threads).get(FORK_SECONDS)
        assert forked == expected, "a forked process gives another picture"
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        assert not sys._is_gil_enabled(), "an import turned the GIL on"
    python = sys.version.split()[0]
    print(f"crt works: Python {python}, {sysconfig.get_platform()}, {kernel.NAME} kernel")


if __name__ == "__main__":
    main()
