"""What is drawn over a picture: the tripod, the scale bar and labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.patches import FancyArrowPatch
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D, ScaledTranslation
from numpy.typing import NDArray

from crt.figures.picture import Picture

# Text that may come from a file is never read as mathematics or as TeX.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
FLIP_ROWS = np.array([1, -1])  # turns a step in (column, row) into one to the right and up

_AXIS_COLORS = "#d23f3f", "#2f9444", "#3470d0"
_INSET = 0.05  # of the scale bar from the corner, as a share of the picture's shorter side


def aligned_toward(direction: NDArray[np.float64]) -> dict[str, Any]:
    """The alignment that makes text extend from its anchor along a unit direction."""
    across, upward = (int(part > 0.38) - int(part < -0.38) for part in direction)
    return {"ha": ("center", "left", "right")[across], "va": ("center", "bottom", "top")[upward]}


def draw_tripod(picture: Picture) -> None:
    """Arrows along +x, +y and +z in the lower left corner. Their size follows the font's."""
    ax, font = picture.axes, rcParams["font.size"]
    directions = picture.camera.to_opengl()[:3, :3]  # each row is toward right, up and the viewer
    tips, lengths = 2 * font * directions[:, :2], np.hypot(*directions[:, :2].T)
    shown = [axis for axis in np.argsort(directions[:, 2]) if lengths[axis] > 0.15]
    letters = tips * (1 + 0.3 / np.maximum(lengths, 0.15))[:, None]
    start = 0.8 * font - letters[shown].min(axis=0, initial=0)
    corner = ScaledTranslation(0, 0, ax.transAxes)  # type: ignore[arg-type]
    in_points = Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans + corner
    for axis in shown:
        style: dict[str, Any] = {"transform": in_points, "color": _AXIS_COLORS[axis]}
        arrow = FancyArrowPatch(
            tuple(start), tuple(start + tips[axis]), arrowstyle="-|>", mutation_scale=0.8 * font,
            shrinkA=0, shrinkB=0, linewidth=1.2, zorder=3, **style,
        )  # fmt: skip
        ax.add_artist(arrow)
        x, y = start + letters[axis]
        ax.text(x, y, "xyz"[axis], ha="center", va="center", fontsize="small", **style)


def draw_scale_bar(picture: Picture, pixels: float, text: str) -> None:
    """A bar that is `pixels` long in the lower right corner."""
    width, height = picture.size
    inset = _INSET * min(width, height)
    right, row = width - 0.5 - min(inset, (width - pixels) / 2), height - 0.5 - inset
    ink = picture.ink_at(np.linspace((right - pixels, row), (right, row), 9))
    picture.axes.plot(
        [right - pixels, right], [row, row], color=ink, linewidth=0.25 * rcParams["font.size"],
        linestyle="-", marker="", solid_capstyle="butt", snap=False, gid="scale_bar",
    )  # fmt: skip
    picture.axes.annotate(
        text, (right - pixels / 2, row), (0, 3), textcoords="offset points", ha="center",
        va="bottom", color=ink,
    )  # fmt: skip


def draw_labels(picture: Picture, points: NDArray[np.float64], texts: Sequence[str]) -> None:
    """Each text on a line to its point, leaning away from the middle of the picture."""
    places = picture.camera.project(points)
    for row in np.flatnonzero(picture.contains_places(places)).tolist():
        place = places[row] / picture.size - 0.5
        # Near an edge the label leans inward, so that it stays in the picture.
        lean = np.where((place >= 0) == (np.abs(place) < 0.35), 1, -1) * FLIP_ROWS * 0.5**0.5
        picture.axes.annotate(
            texts[row],
            tuple(places[row]),
            tuple(1.6 * rcParams["font.size"] * lean),
            textcoords="offset points",
            color="black",
            bbox={"boxstyle": "round,pad=0.2", "fc": (1, 1, 1, 0.85), "ec": "0.4", "lw": 0.5},
            arrowprops={
                "arrowstyle": "-",
                "color": "black",
                "path_effects": [withStroke(linewidth=2, foreground="white")],
                "linewidth": 0.8,
                "shrinkA": 0,
                "shrinkB": 0,
                "relpos": tuple((lean < 0).astype(float)),
            },
            **aligned_toward(lean),
            **PLAIN_TEXT,
        )
