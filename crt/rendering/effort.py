"""Decides whether a picture is enough work to share among threads.

Waking a sleeping thread takes about as long as a few thousand easy rays.
"""

from crt.scene.checks.arguments import thread_count
from crt.scene.scene import Scene

_RAY_COST = 10  # of a ray in an empty scene, in the numbers that `thread_count` measures work by


def threads_for(scene: Scene, threads: int | None, rays: int) -> int:
    """The threads to trace so many rays on. Each level of the BVH adds to a ray's cost."""
    return thread_count(threads, rays * (_RAY_COST + scene._geometry.levels))
