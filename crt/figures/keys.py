"""Colour bars and legends: the keys to a scene's colours."""

from collections.abc import Iterable, Iterator
from typing import Any

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.patches import Patch

from crt.figures.marks import PLAIN_TEXT
from crt.scene.materials.scales import Scale
from crt.scene.packing.primitives import PrimitiveArray
from crt.scene.scene import Scene
from crt.scene.shapes.group import Group
from crt.scene.shapes.shape import Clipped, Instances, ShapeLike

MAX_BARS = 8
_MAX_LEGEND_ENTRIES = 36
_ENTRIES_IN_A_COLUMN = 12


def scales_of(scene: Scene) -> list[Scale]:
    """The scene's colour scales, each once."""
    found = [*_shape_scales(scene._gathered.primitive_arrays)]
    found += [volume.medium.scale for volume in scene._gathered.volumes]
    scales: list[Scale] = []
    for scale in dict.fromkeys(found):
        if scale is not None and not any(_look_alike(scale, other) for other in scales):
            scales.append(scale)
        if len(scales) > MAX_BARS:
            raise ValueError(
                f"the scene has more colour scales than the limit of {MAX_BARS} bars. Give each "
                "crt.colormap the same vmin and vmax so that they share one, or colorbar=False"
            )
    return scales


def _look_alike(a: Scale, b: Scale) -> bool:
    """A volume's table has been through linear light, so its last digits differ from a mesh's."""
    is_same_range = (a.vmin, a.vmax, a.log, a.label) == (b.vmin, b.vmax, b.log, b.label)
    return is_same_range and bool(abs(a.table - b.table).max() < 1 / 255)


def _shape_scales(primitive_arrays: Iterable[PrimitiveArray]) -> Iterator[Scale | None]:
    for primitives in primitive_arrays:
        appearance = primitives.appearance
        if appearance.given is not None:
            yield appearance.given.scale
        if appearance.colors is None:  # Instances with colours hide those of their prototype.
            yield from _shape_scales(primitives.prototype)


def draw_colorbars(ax: Axes, scales: list[Scale], style: dict[str, Any]) -> None:
    """`style` holds arguments of `Figure.colorbar`."""
    for scale in reversed(scales):  # Each new bar goes nearest to the picture.
        own: dict[str, Any] = {} if "cax" in style else {"ax": ax, "shrink": 0.8, "pad": 0.03}
        if "location" in style or "orientation" in style:
            own.pop("pad", None)
        table = scale.table
        if scale.vmin == scale.vmax:
            table, own["ticks"] = table[:1], [scale.vmin]
        is_log = scale.log and scale.vmin < scale.vmax
        norm = (LogNorm if is_log else Normalize)(scale.vmin, scale.vmax)
        bar = ax.figure.colorbar(ScalarMappable(norm, ListedColormap(table)), **own | style)
        if scale.label is not None and "label" not in style:
            bar.set_label(scale.label, **PLAIN_TEXT)


def draw_legend(ax: Axes, scene: Scene, beside: bool, style: dict[str, Any]) -> None:
    """A legend of all categories, `beside` the picture or over it. `style` is for Matplotlib."""
    drawings = list(_with_legends(scene._objects_as_given))
    entries = list(dict.fromkeys(entry for shape in drawings for entry in shape.legend.items()))
    if not entries:
        return
    if len(entries) > _MAX_LEGEND_ENTRIES:
        kept = _MAX_LEGEND_ENTRIES - 1
        entries[kept:] = [(f"and {len(entries) - kept:,} more", "none")]
    handles = [
        Patch(facecolor=color, edgecolor="none" if color == "none" else "0.4", linewidth=0.5)
        for _, color in entries
    ]
    own: dict[str, Any] = {"handlelength": 1, "handleheight": 1, "loc": "upper right"}
    own["ncols"] = -(-len(entries) // _ENTRIES_IN_A_COLUMN)
    if beside and "loc" not in style:
        own |= {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
    # The texts are set afterwards, as Matplotlib may drop a label that starts with "_".
    legend = ax.legend(handles, ["?"] * len(handles), **own | style)
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **PLAIN_TEXT)
    if "title" not in style:
        legend.set_title(", ".join(dict.fromkeys(shape.legend_title or "" for shape in drawings)))
        legend.get_title().set(**PLAIN_TEXT)


def _with_legends(shapes: Iterable[ShapeLike]) -> Iterator[Any]:
    for shape in shapes:
        if getattr(shape, "legend", None):
            yield shape
        elif isinstance(shape, Group):
            yield from _with_legends(shape.shapes)
        elif isinstance(shape, (Instances, Clipped)):
            yield from _with_legends([shape.shape])
