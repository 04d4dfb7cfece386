"""Tells the user how far a render has come."""

import sys
import time
from typing import Any

from crt.rendering.film import Progress
from crt.scene.checks.arguments import flag

_PATIENCE = 1.0  # seconds before an unasked bar appears


class Bar:
    """A progress bar that appears, and loads tqdm, only once `delay` has passed."""

    def __init__(self, delay: float) -> None:
        self.due = time.perf_counter() + delay
        self.bar: Any = None

    def __call__(self, fraction: float) -> None:
        if self.bar is not None:
            self.bar.update(fraction - self.bar.n)
        elif time.perf_counter() >= self.due:
            from tqdm import tqdm

            layout = "Rendering {percentage:3.0f}%|{bar}| {remaining} left"
            self.bar = tqdm(total=1.0, initial=fraction, bar_format=layout, leave=False)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


def reporter(progress: Any) -> Progress | None:
    """What the `progress` argument asks to be called with the fraction done."""
    if callable(progress):
        return progress  # type: ignore[no-any-return]
    if progress is not None:
        return Bar(0) if flag("progress", progress) else None
    # Windowed programs have no stderr, and loggers put in one that can only write.
    watched = "ipykernel" in sys.modules or getattr(sys.stderr, "isatty", bool)()
    return Bar(_PATIENCE) if watched else None
