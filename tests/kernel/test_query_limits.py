"""Queries stop for Ctrl-C, and raise MemoryError for a result that is too large."""

import os
import sys

import pytest

SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")
pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or SANITIZED, reason="sends signals, and limits Linux's memory"
)

HEAPS = """
    import os, resource, signal, threading, time, numpy as np, crt

    rng = np.random.default_rng(0)
    points = rng.normal(0, 0.01, (100_000, 3))
    balls = crt.Scene(crt.Spheres(np.zeros((100_000, 3)), np.linspace(0.9, 1, 100_000)))
    corners = np.eye(3) * 3 - 1 + np.linspace(-0.1, 0.1, 100_000)[:, None, None]
    sheets = crt.Scene(crt.Mesh(corners.reshape(-1, 3), np.arange(300_000).reshape(-1, 3)))
"""


def test_ctrl_c_stops_every_query(run_python):
    """Every point and ray must test every shape. The waits are in processor seconds."""
    delays = run_python(HEAPS + """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sheets.contains(points[0])
    for call in (
        lambda: balls.nearest(points),
        lambda: balls.contains(points + 0.9),
        lambda: sheets.contains(points),
        lambda: balls.cast_all(points + 0.8, (0, 0, 1)),
        lambda: sheets.cast_all(points + (0.9, 0.9, 0), (0, 0, -1), t_max=1),
        lambda: balls.sky_view(points + 0.9, (1, 1, 1)),
        lambda: balls.irradiance(points + 0.9, (1, 1, 1)),
    ):
        sent = []
        stop = lambda: (sent.append(time.process_time()), os.kill(os.getpid(), signal.SIGINT))
        threading.Timer(0.05, stop).start()
        try:
            call()
        except KeyboardInterrupt:
            print(time.process_time() - sent[0])
    assert abs(balls.distance((0, 0, 3)) - 2) < 1e-5
    """, OMP_NUM_THREADS="2").split()  # fmt: skip
    assert len(delays) == 7 and max(map(float, delays)) < 1


def test_a_result_too_large_for_memory(run_python):
    errors = run_python(HEAPS + """
    balls.distance(points[:600])
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (used + (40 << 20), hard))
    endless = np.broadcast_to(points[0], (3_000_000_000, 3))
    for call in (
        lambda: balls.cast_all(points[:600], (0, 0, 1)),
        lambda: sheets.cast_all(points[:600] + (0, 0, 1), (0, 0, -1)),
        lambda: balls.nearest(endless),
        lambda: balls.contains(endless),
        lambda: balls.sky_view(endless, (0, 0, 1)),
    ):
        try:
            call()
        except MemoryError:
            print("MemoryError")
    assert balls.cast_all(points[0], (0, 0, 1)).count == 100_000
    """, OMP_NUM_THREADS="2").split()  # fmt: skip
    assert errors == ["MemoryError"] * 5
