"""Whether two renderers did the same work. A ratio of times means nothing otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

STANDARD_ERRORS = 4
# Float32 rays that graze an edge or a silhouette may fairly fall on either side.
STRAY_RAYS = 0.002
# As (relative, absolute). A float32 step is a fair part of a tiny triangle, hence that of `uv`.
_HIT_TOLERANCES = {"t": (1e-3, 1e-5), "uv": (0, 0.02)}


@dataclass(frozen=True)
class Verdict:
    agree: bool
    detail: str

    def __str__(self) -> str:
        return self.detail if self.agree else f"**DISAGREE**: {self.detail}"


def combined(verdicts: Mapping[str, Verdict]) -> Verdict | None:
    details = "; ".join(f"{peer} {verdict.detail}" for peer, verdict in verdicts.items())
    return Verdict(all(v.agree for v in verdicts.values()), details) if verdicts else None


def variance(images: np.ndarray) -> np.ndarray:
    """Of each pixel and colour, between the seeds of a (seeds, height, width, 3) stack."""
    return images.var(axis=0, ddof=1, dtype=np.float64)


def error_from(stack: np.ndarray, images: np.ndarray) -> float:
    """The mean squared error of some images, bias included, from the limit of a stack of seeds.

    It is their squared difference from the stack's mean, less that mean's own variance.
    """
    difference = images - stack.mean(axis=0, dtype=np.float64)
    return float(np.mean(difference**2) - variance(stack).mean() / len(stack))


def block_excess(
    ours: np.ndarray, theirs: np.ndarray, side: int, tolerance: float, darkest: float = 0
) -> np.ndarray:
    """For each block and colour, the difference of means over what is allowed.

    The allowance is the larger of `tolerance`, relative, and four standard errors. Those are
    summed from the pixels' variances, since a few seeds cannot estimate a block's directly. A
    block darker than `darkest` is allowed what one of that brightness is.
    """
    our_means, their_means = (block_means(stack.mean(axis=0), side) for stack in (ours, theirs))
    error = np.sqrt(block_means(_variance_of_difference(ours, theirs), side)) / side
    allowed = np.maximum(tolerance * np.maximum(their_means, darkest), STANDARD_ERRORS * error)
    return np.abs(our_means - their_means) / np.maximum(allowed, 1e-6)


def mean_difference(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(ours.mean(dtype=np.float64) / theirs.mean(dtype=np.float64) - 1)


def same_renders(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> Verdict:
    """Whether the means of two stacks of seeds are within `tolerance` or four standard errors.

    Coarse blocks, held to five times that, catch a wrong view or colour that leaves the mean alone.
    """
    difference = mean_difference(ours, theirs)
    error = np.sqrt(_variance_of_difference(ours, theirs).mean() / ours[0, ..., 0].size)
    allowed = max(tolerance, float(STANDARD_ERRORS * error / theirs.mean()))
    # In a block that is black but for a corner, part of one edge pixel is the whole mean.
    excess = block_excess(ours, theirs, ours.shape[1] // 8, 5 * tolerance, theirs.mean() / 20)
    strays = np.count_nonzero(~(excess <= 1))
    detail = f"mean {difference:+.2%}" + (f", {strays} block means differ" if strays else "")
    return Verdict(abs(difference) <= allowed and not strays, detail)


def same_pixels(
    ours: np.ndarray, theirs: np.ndarray, tolerance: float, strays: float = STRAY_RAYS
) -> Verdict:
    """Noise-free images of the same pixel-centre rays."""
    matches = (np.abs(ours.astype(float) - theirs) <= tolerance).all(axis=-1)
    return _few_strays(matches, strays, "pixels")


def same_hits(
    ours: Mapping[str, np.ndarray], theirs: Mapping[str, np.ndarray], strays: float = STRAY_RAYS
) -> Verdict:
    """Arrays by field. What a miss holds besides its `t` is each renderer's own affair."""
    miss = np.isinf(ours["t"]) & np.isinf(theirs["t"]) if "t" in ours else False
    close = [
        np.isclose(values, theirs[name], *_HIT_TOLERANCES.get(name, (0, 0)))
        .reshape(len(values), -1)
        .all(axis=1)
        for name, values in ours.items()
    ]
    return _few_strays(np.all(close, axis=0) | miss, strays, "rays")


def same_bits(ours: np.ndarray, theirs: np.ndarray) -> Verdict:
    equal = np.array_equal(ours, theirs)
    return Verdict(equal, "same bits" if equal else "different bits")


def same_pngs(ours: Path, theirs: Path) -> Verdict:
    """Noisy 8-bit pictures, in coarse blocks. Light is averaged: noise would darken mean levels."""

    def blocks(path: Path) -> np.ndarray:
        light = (np.asarray(Image.open(path).convert("RGB"), np.float32) / 255) ** 2.2
        return 255 * block_means(light, len(light) // 8) ** (1 / 2.2)

    worst = float(np.abs(blocks(ours) - blocks(theirs)).max())
    return Verdict(worst <= 4, f"blocks within {worst:.1f} of 255")


def block_means(image: np.ndarray, side: int) -> np.ndarray:
    rows, columns = image.shape[0] // side, image.shape[1] // side
    whole = image[: rows * side, : columns * side]
    return whole.reshape(rows, side, columns, side, 3).mean(axis=(1, 3), dtype=np.float64)


def _variance_of_difference(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return variance(ours) / len(ours) + variance(theirs) / len(theirs)


def _few_strays(matches: np.ndarray, allowed: float, things: str) -> Verdict:
    share = float(np.mean(~matches))
    return Verdict(share <= allowed, f"{share:.3%} of {things} differ")
