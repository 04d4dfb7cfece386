"""One adapter for each renderer: a module with a `VERSION` and a subclass of `BaseStage`.

Methods of the same name do the same work in every adapter that has them:

- `render(seed)` and `flat_colors()` give linear RGB of shape (height, width, 3);
- `aim(origins, directions)` puts NumPy rays into the layout that the renderer takes, off the clock;
- `cast(fields)` and `occluded()` trace those rays, and give NumPy arrays by name.
"""

from abc import ABC, abstractmethod
from typing import Any

from benchmarks.description import Workload


class BaseStage(ABC):
    """A workload in the hands of one renderer."""

    def __init__(self, work: Workload, threads: int | None = None) -> None:
        self.work = work
        self.threads = threads
        self.scene: Any = None

    @abstractmethod
    def build(self) -> None:
        """Go from the workload's arrays to a `scene` that has nothing left to do but trace."""

    def discard(self) -> None:
        """Free the scene, so that the next build is not charged for that."""
        self.scene = None
