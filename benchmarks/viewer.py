"""Time the frames of `crt.view` at 640 by 480: ``python -m benchmarks.viewer``.

Each time runs from the browser's message to an encoded frame that is ready to send.
"""

import os
import queue
import time

import numpy as np

import crt

THREADS = 2
MOVES = 9


def seconds_to(stage: str, viewer, frames: queue.Queue) -> float:
    """Orbit a little, and wait for a frame of that stage."""
    while not frames.empty():
        frames.get()
    start = time.perf_counter()
    viewer._receive(viewer, {"orbit": [0.01, 0]}, [])
    while frames.get() != stage:
        pass
    return time.perf_counter() - start


def measure(count: int) -> str:
    points = np.random.default_rng(0).normal(size=(count, 3))
    viewer = crt.view(crt.Spheres(points, color=crt.colormap(points[:, 1])), width=640, height=480)
    frames: queue.Queue = queue.Queue()
    viewer.observe(lambda _: frames.put(viewer.status), "_frame")
    previews = [seconds_to("preview", viewer, frames) for _ in range(MOVES)]
    interruptions = []
    for pause in 0.1, 0.2, 0.3:
        seconds_to("draft", viewer, frames)
        time.sleep(pause)
        interruptions.append(seconds_to("preview", viewer, frames))
    viewer.close()
    start = time.perf_counter()
    crt.render(viewer.scene, viewer.camera, width=640, height=480, progress=False)
    final, preview = time.perf_counter() - start, np.median(previews)
    cells = (f"{1000 * seconds:,.0f}" for seconds in (preview, max(interruptions), final))
    return f"| {count:,} | {' | '.join(cells)} | **{final / preview:.0f}x** |"


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    print("| spheres | preview ms | preview ms, in a final render | final ms | final / preview |")
    print("| ---: |" + " ---: |" * 4)
    for count in 100_000, 1_000_000:
        print(measure(count))


if __name__ == "__main__":
    main()
