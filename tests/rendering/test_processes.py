"""crt as a guest in other programs: forks, Ctrl-C, threads, memory and limits."""

import os
import sys
import threading
import time

import numpy as np
import pytest
from specimens import showcase

import crt
from crt.kernel import threads

SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and /proc")
plain_memory = pytest.mark.skipif(
    sys.platform != "linux" or SANITIZED,
    reason="measures Linux's memory, which AddressSanitizer holds back",
)

FORKING = """
    import multiprocessing, numpy as np

    def picture(_=None):
        import crt
        cloud = crt.Spheres(np.random.default_rng(0).normal(size=(50_000, 3)))
        return crt.render(cloud, width=96, samples=4, threads=2, {options}).pixels.tobytes()

    {before}
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pictures = pool.map_async(picture, range(4)).get(100)
    print(len({{*pictures, picture()}}))
"""


@linux_only
@pytest.mark.parametrize("options", ("", "denoise=True"))
def test_forked_workers_render_after_the_parent_has(run_python, options):
    if options:
        pytest.importorskip("pyoidn")
    assert run_python(FORKING.format(before="picture()", options=options)) == "1"


@linux_only
def test_forked_workers_import_crt_after_another_library_used_openmp(run_python):
    pytest.importorskip("sklearn")
    before = "from sklearn.cluster import KMeans; KMeans(4).fit(np.random.rand(20_000, 3))"
    assert run_python(FORKING.format(before=before, options=""), OMP_NUM_THREADS="2") == "1"


@linux_only
@pytest.mark.parametrize(
    "call",
    (
        "crt.render(scene, samples=1 << 20)",
        "crt.render(nested, width=4000, channels='depth')",
        "crt.render(mirrors, crt.Camera(), shading='whitted', bounces=1024, samples=4096)",
        "nested.cast((0, 0, 5), points - (0, 0, 5))",
        "crt.Scene([cloud] * 10)",
    ),
    ids=("render", "channels", "branching", "cast", "build"),
)
def test_ctrl_c_stops_a_long_call_and_the_next_one_works(run_python, call):
    """The wait is in processor seconds on two threads, which a loaded machine does not add to."""
    delay = run_python(f"""
        import os, signal, threading, time, numpy as np, crt

        signal.signal(signal.SIGINT, signal.default_int_handler)
        points = np.random.default_rng(0).random((2_000_000, 3), np.float32)
        cloud, scene = crt.Spheres(points, 0.001), crt.Scene(crt.Spheres(points[:99]))
        nested = crt.Scene(crt.Spheres(points[:20_000] / 1000, 1))
        glass = crt.Spheres(points[:300] * 4 - 2, 0.5, crt.Glass())
        mirrors = crt.Scene([glass, crt.Sphere((0, 0, 0), 5, crt.Metal(1))])
        before = crt.render(scene, width=32).linear
        sent = []
        interrupt = lambda: (sent.append(time.process_time()), os.kill(os.getpid(), signal.SIGINT))
        threading.Timer(0.2, interrupt).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(time.process_time() - sent[0])
        assert np.array_equal(crt.render(scene, width=32).linear, before)
    """, OMP_NUM_THREADS="2")  # fmt: skip
    assert float(delay) < (10 if SANITIZED else 1)  # the checked kernel is ten times as slow


HEAP = """
    import os, signal, threading, time, numpy as np, crt

    rods = crt.Cylinders(np.zeros(({count}, 3)), np.ones(({count}, 3)), 1)
    scene = crt.Scene(crt.Instances(rods, [np.eye(4)]) if {as_instance} else rods)
    origins = np.random.default_rng(0).normal((0, 0, 5), 0.1, (8192, 3))
    origins[:4096] += 100  # the first wave misses, which leaves its thread with nothing to do
"""


@linux_only
@pytest.mark.parametrize(
    ("call", "as_instance"),
    (
        ("scene.cast(origins, (0, 0, -1))", False),
        ("scene.cast(origins, (0, 0, -1), threads=1)", False),
        ("scene.cast(origins, (0, 0, -1))", True),
        ("crt.render(scene, samples=16)", False),
    ),
)
def test_ctrl_c_stops_a_single_wave_that_must_test_every_shape(run_python, call, as_instance):
    delay = run_python(HEAP.format(count=1_000_000, as_instance=as_instance) + f"""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sent = []
    interrupt = lambda: (sent.append(time.process_time()), os.kill(os.getpid(), signal.SIGINT))
    threading.Timer(0.3, interrupt).start()
    try:
        {call}
    except KeyboardInterrupt:
        print(time.process_time() - sent[0])
    assert scene.cast(origins[-1], (0, 0, -1)).primitive_id == 0
    """, OMP_NUM_THREADS="2")  # fmt: skip
    assert float(delay) < (10 if SANITIZED else 1)


@linux_only
def test_signals_are_handled_during_the_build_of_shapes_that_no_plane_can_part(run_python):
    """They share one bucket, whose task is most of the build."""
    share = run_python("""
        import signal, time, numpy as np, crt

        heap = [crt.Spheres(np.zeros((1_000_000, 3), np.float32), 1)] * 8
        looks = [time.process_time()]
        signal.signal(signal.SIGALRM, lambda *_: looks.append(time.process_time()))
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        crt.Scene(heap, threads=1)
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(np.diff(looks).max() / (looks[-1] - looks[0]))
    """)
    assert float(share) < 0.4


@linux_only
def test_a_signal_handler_that_returns_changes_no_answer(run_python):
    """This one casts rays of its own, from within the wave that it interrupts."""
    calls = run_python(HEAP.format(count=5_000 if SANITIZED else 50_000, as_instance=False) + """
    lone = crt.Scene(crt.Cylinders([(0, 0, 0)], [(1, 1, 1)], 1))
    expected, agreed = lone.cast(origins, (0, 0, -1)).t, []

    def handler(*_):
        agreed.append(np.array_equal(lone.cast(origins, (0, 0, -1)).t, expected))
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    signal.signal(signal.SIGALRM, handler)
    handler()
    hits = scene.cast(origins, (0, 0, -1))
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    assert np.array_equal(hits.t, expected) and all(agreed)
    print(len(agreed))
    """, OMP_NUM_THREADS="2")  # fmt: skip
    assert int(calls) > 1


def test_other_python_threads_run_during_a_render():
    """With switching put off, a thread can only run where the render lets go of the lock."""
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(None)

    scene, camera = showcase()
    interval, ticker = sys.getswitchinterval(), threading.Thread(target=tick)
    sys.setswitchinterval(100)
    try:
        ticker.start()
        crt.render(scene, camera, width=64, time_limit=0.3, threads=1)
        seen = len(ticks)
    finally:
        done.set()
        ticker.join()
        sys.setswitchinterval(interval)
    assert seen > 5


MEMORY = """
    import resource, numpy as np, crt

    def megabytes(column):
        with open("/proc/self/statm") as file:
            return int(file.read().split()[column]) * resource.getpagesize() / 2**20

    points = np.random.default_rng(0).random((1_000_000, 3))
"""


@plain_memory
def test_memory_levels_off(run_python):
    growth = run_python(f"""{MEMORY}
    def scenes(count):
        for _ in range(count):
            lit = [crt.Spheres(points[:300], 0.1, m) for m in (crt.Emissive(), crt.Glass())]
            crt.render(lit, width=4, samples=1, shading="whitted", channels=("color", "normal"))

    scene, camera = crt.Scene(crt.Sphere((0, 0, -3), 1)), crt.Camera()
    first = crt.render(scene, camera, width=1, height=1, samples=1).linear
    scenes(100)
    start = megabytes(1)
    scenes(1000)
    for _ in range(140_000):
        last = crt.render(scene, camera, width=1, height=1, samples=1).linear
    assert np.array_equal(first, last)
    print(megabytes(1) - start)
    """)
    assert float(growth) < 3


@plain_memory
def test_the_denoiser_gives_its_memory_back(run_python):
    pytest.importorskip("pyoidn")
    growth = run_python(f"""{MEMORY}
    crt.render(crt.Spheres(points[:99]), width=8, denoise=True)
    start = megabytes(1)
    crt.render(crt.Spheres(points[:99]), width=600, samples=1, denoise=True)
    print(megabytes(1) - start)
    """)
    assert float(growth) < 80


@plain_memory
def test_instances_share_their_geometry(run_python):
    growth = run_python(f"""{MEMORY}
    from specimens import ball_mesh, poses
    rng = np.random.default_rng(0)
    mesh, matrices = crt.Mesh(*ball_mesh(rng, 36)), poses(rng, 100_000, 0.01)
    start = megabytes(1)
    scene = crt.Scene(crt.Instances(mesh, matrices))
    assert len(mesh) > 5000 and crt.render(scene, width=32, samples=1).alpha.any()
    with open("/proc/self/status") as file:
        print(next(int(row.split()[1]) for row in file if "VmHWM" in row) / 1024 - start)
    """)
    assert float(growth) < 200


@plain_memory
def test_a_memory_cap_gives_memory_errors_and_no_leak(run_python):
    """The cap rises in steps, so that each call runs out at one allocation after another."""
    output = run_python(f"""{MEMORY}
    cloud, small = crt.Spheres(points, 0.01), crt.Scene(crt.Spheres(points[:99]))
    calls = [
        lambda: crt.Spheres(points, color=points),
        lambda: crt.Scene(cloud),
        lambda: small.cast(points, (0, 0, 1)).point,
        lambda: crt.render(small, width=1200, samples=1, channels=("color", "position")),
    ]
    _, hard = resource.getrlimit(resource.RLIMIT_AS)

    def failures():
        for call in calls:
            for failed, spare in enumerate(range(1, 999, 10)):
                resource.setrlimit(resource.RLIMIT_AS, (int(megabytes(0) + spare) << 20, hard))
                try:
                    call()
                    break
                except MemoryError:
                    pass
                finally:
                    resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
            yield failed

    counts = list(failures())
    start = megabytes(0)
    counts += failures()
    print(min(counts), max(counts), megabytes(0) - start)
    """, MALLOC_MMAP_THRESHOLD_="65536", MALLOC_ARENA_MAX="1")  # fmt: skip
    fewest, most, growth = map(float, output.split())
    assert fewest > 1 and most < 100 and growth < 5


@pytest.mark.kernel
def test_the_floating_point_mode_is_untouched():
    crt.render(*showcase(), width=64, samples=2)
    assert sys.float_info.min / 2 > 0
    assert (np.full(8, np.finfo(np.float32).tiny) / 2).view(np.int32).all()


BALL = crt.Sphere((0, 0, 0), 1)
ENDLESS = np.broadcast_to(np.float32(1), (10**11, 3))


@pytest.mark.parametrize(
    ("name", "call"),
    (
        ("width", lambda: crt.render(BALL, width=10**6)),
        ("width times height", lambda: crt.render(BALL, width=60_000, height=60_000)),
        ("width times height", lambda: crt.Camera().rays(60_000, 60_000)),
        ("samples", lambda: crt.render(BALL, samples=2**31)),
        ("bounces", lambda: crt.render(BALL, bounces=10**6)),
        ("threads", lambda: crt.render(BALL, threads=10**6)),
        ("centers", lambda: crt.Spheres(ENDLESS)),
        ("color", lambda: crt.Diffuse(ENDLESS)),
        ("faces", lambda: crt.Mesh(np.eye(3), ENDLESS)),
        ("transforms", lambda: crt.Instances(BALL, np.broadcast_to(np.eye(4), (10**10, 4, 4)))),
        ("array_or_path", lambda: crt.ImageTexture(ENDLESS[None])),
        ("origins", lambda: crt.Scene(BALL).cast(ENDLESS, (0, 0, 1))),
        ("objects", lambda: crt.Scene([crt.Spheres(ENDLESS[:100_000], 1)] * 30_000)),
        ("planes", lambda: crt.Scene([crt.Plane((0, 0, 0), (0, 1, 0))] * 2000)),
        (
            "shape",
            lambda: crt.Instances(crt.Group([crt.Spheres(ENDLESS[:99_999], 1)] * 30_000), []),
        ),
    ),
)
def test_limits_are_stated_before_any_work(name, call):
    start = time.perf_counter()
    with pytest.raises(ValueError, match=rf"(?=.*{name})(?=.*\d,\d\d\d)"):
        call()
    assert time.perf_counter() - start < 10


@pytest.mark.parametrize(
    ("processors", "quota", "variable", "expected"),
    (
        (6, 99, None, 6), (6, 2, None, 2), (6, 99, "3", 3), (6, 99, "4,2", 4), (2, 99, "64", 2),
        (6, 2, "", 2), (6, 2, "0", 2), (6, 2, "-1", 2), (6, 2, "many", 2), (6, 2, "4", 2),
    ),
)  # fmt: skip
def test_the_default_thread_count(monkeypatch, processors, quota, variable, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(processors), raising=False)
    monkeypatch.setattr(threads, "cpu_quota", lambda: quota)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)
    if variable is not None:
        monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert threads.default_threads() == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    (
        ({}, threads.MAX_THREADS),
        ({"cpu.max": "max 100000"}, threads.MAX_THREADS),
        ({"cpu.max": "50000 100000"}, 1),
        ({"jobs/cpu.max": "250000 100000", "jobs/mine/cpu.max": "800000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, threads.MAX_THREADS),
    ),
)
def test_container_quotas_are_read(tmp_path, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": "0::/jobs/mine", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert threads.cpu_quota(tmp_path) == expected


@linux_only
@pytest.mark.parametrize("limit", ("os.sched_setaffinity(0, [one])", "os.environ[name] = '1'"))
def test_a_process_held_to_one_processor_starts_no_threads(run_python, limit):
    assert (
        run_python(f"""
        import os, numpy as np, crt
        one, name = min(os.sched_getaffinity(0)), "OMP_NUM_THREADS"
        os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)  # as left by another test's Dask cluster
        {limit}
        before = len(os.listdir("/proc/self/task"))
        crt.render(crt.Spheres(np.random.rand(200_000, 3)), width=99, samples=2)
        print(len(os.listdir("/proc/self/task")) - before)
    """)
        == "0"
    )


@pytest.mark.skipif(sys.platform != "linux" or SANITIZED, reason="needs small stack frames")
def test_a_deep_tree_is_searched_on_half_of_the_stack_that_musl_gives_a_thread(run_python):
    """Clusters that halve in size make a tree like a chain, and the rays go to its end together."""
    code = """
        import os, threading
        import numpy as np, crt

        sizes = np.repeat(2.0 ** np.arange(38), 600)
        centers = np.random.default_rng(0).uniform(1, 1.4, (len(sizes), 3)) * sizes[:, None]
        anchors = crt.Spheres(np.zeros((len(sizes) + 1, 3)), 0.01)  # the median, and the target
        scene = crt.Scene([crt.Spheres(centers, sizes / 100), anchors])
        rays = np.full((512, 3), -0.1), np.ones(3)
        threading.stack_size(max(64 * 1024, os.sysconf("SC_THREAD_STACK_MIN")))
        threading.Thread(target=lambda: print(scene.cast(*rays, threads=1).t.max())).start()
    """
    assert float(run_python(code)) == pytest.approx(0.1 - 0.01 / np.sqrt(3), rel=1e-4)
