"""`crt.plot`. Matplotlib, and the modules beside this one that need it, are loaded by the call."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crt.extras import require
from crt.figures.subject import check_options, scene_of
from crt.rendering.render import Subject, check_camera, render
from crt.scene.cameras.camera import Camera
from crt.scene.cameras.projections import ListedRays
from crt.scene.cameras.sizes import Size
from crt.scene.checks import arrays
from crt.scene.checks.arguments import flag, one_or_many, positive
from crt.scene.scene import Scene

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LABELS = 10_000
_BOX_MARGIN = 0.15  # leaves room for the ticks' texts


def plot(
    scene: Subject,
    camera: Camera | None = None,
    *,
    ax: Axes | None = None,
    colorbar: bool | Mapping[str, Any] = True,
    legend: bool | Mapping[str, Any] | None = None,
    axes: bool | Sequence[str] = False,
    tripod: bool = False,
    scale_bar: tuple[float, str] | None = None,
    labels: tuple[ArrayLike, Sequence[str]] | None = None,
    **options: Any,
) -> Axes:
    """Render into a Matplotlib ``Axes``, and return it. Needs the ``plot`` extra.

    The scene is rendered when the figure is shown or saved, at the resolution that it then has.
    All text and lines are Matplotlib's, so a PDF or SVG keeps them as vectors. To draw more on top,
    ``ax.images[-1].camera.project(points)`` gives data coordinates.

    Parameters
    ----------
    scene, camera
        As in `render`.
    ax
        By default, that of a new figure.
    colorbar
        Draw a bar for each scale in the scene: those of `colormap` and of volumes. A dict holds
        arguments for ``Figure.colorbar``, such as ``{"ax": panels, "location": "bottom"}``.
    legend
        List the categories that colour particles. By default it is drawn unless `colorbar` is
        False. A dict holds arguments for ``Axes.legend``.
    axes
        Draw a box with ticks in data units. Three texts are the titles of x, y and z.
    tripod
        Show the directions of x, y and z in a corner.
    scale_bar
        ``(length, text)``, with the length in data units. It needs an orthographic camera.
    labels
        ``(points, texts)``. The texts are shown as they are, and never read as mathematics.
    **options
        Those of `render`. `width` or `height` fixes the picture's size in pixels.
    """
    require("matplotlib", "plot")
    from crt.figures import box, keys, marks
    from crt.figures.picture import Picture

    bar_style = _style("colorbar", colorbar)
    legend_style = _style("legend", bar_style is not None if legend is None else legend)
    titles, tripod = _titles(axes), flag("tripod", tripod)
    points, texts = _labels(labels)
    scene = scene_of(scene, options)
    camera = _default_camera(scene, titles, scale_bar) if camera is None else check_camera(camera)
    length, caption = _scale_bar(scale_bar, camera)
    scales = [] if bar_style is None else keys.scales_of(scene)
    asked = options.get("width"), options.get("height")
    check_options(scene, camera._settled(*asked, scene.up), options)
    has_own_size = isinstance(camera._projection, ListedRays) or any(
        options.get(name) is not None for name in ("width", "height", "region")
    )

    ax = _axes(ax, camera._size(*asked) if any(asked) else None)
    room, has_layout = _room(ax), ax.figure.figure.get_constrained_layout()
    keys.draw_colorbars(ax, scales, bar_style or {})
    # A layout engine finds room for the bars later. Without one, they have taken it from `ax`.
    width, height = (
        asked if has_own_size else _largest_size(camera, room if has_layout else _room(ax))
    )
    camera, image = camera._settled(width, height, scene.up), None
    if has_own_size or options.get("executor") is not None:  # It may be shut down by the drawing.
        image = render(scene, camera, **options)
        camera = image.camera or camera
    picture = Picture(ax, scene, camera, options, image)

    width, height = picture.size
    ax.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5), aspect="equal")
    ax.set_axis_off()
    if titles and np.isfinite(bounds := scene._bulk.bounds).all():
        box.draw_box(picture, bounds, titles)
    if tripod:
        marks.draw_tripod(picture)
    if length:
        marks.draw_scale_bar(picture, _bar_pixels(length, camera, picture.size), caption)
    if texts:
        marks.draw_labels(picture, points, texts)
    if legend_style is not None:
        keys.draw_legend(ax, scene, has_layout and not scales, legend_style)
    return ax


def _default_camera(scene: Scene, titles: list[str], scale_bar: Any) -> Camera:
    fitted = Camera.fit(scene, orthographic=scale_bar is not None)
    if not titles or not np.isfinite(bounds := scene._bulk.bounds).all():
        return fitted
    view_from = fitted.to_opengl()[:3, 2]
    return Camera.fit(bounds, view_from, margin=_BOX_MARGIN, orthographic=scale_bar is not None)


def _axes(ax: Any, size: Size | None) -> Axes:
    """The given `Axes`, or that of a new figure, which has `size` pixels if that is given."""
    from matplotlib import rcParams
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        inches = size and (size[0] / rcParams["figure.dpi"], size[1] / rcParams["figure.dpi"])
        ax = pyplot.figure(figsize=inches, layout="constrained").add_subplot()
    if not isinstance(ax, Axes) or ax.name != "rectilinear":
        raise TypeError(f"ax must be one plain Matplotlib Axes, not 3-D or polar, not {ax!r:.80}")
    return ax


def _room(ax: Axes) -> Size:
    """The width and height in pixels that the `Axes` may fill."""
    width, height = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size)
    return max(round(width), 1), max(round(height), 1)


def _largest_size(camera: Camera, room: Size) -> Size:
    """All of the room, or as much as a camera with an aspect of its own can fill."""
    if camera.size is None and (camera.fov or camera.height):
        return room
    by_width = camera._size(room[0], None)
    return by_width if by_width[1] <= room[1] else camera._size(None, room[1])


def _style(name: str, given: Any) -> dict[str, Any] | None:
    """Matplotlib's arguments for a part of the figure, or None to leave it out."""
    if isinstance(given, Mapping):
        return dict(given)
    return {} if flag(name, given) else None


def _titles(axes: Any) -> list[str]:
    if not isinstance(axes, (list, tuple)):
        return ["x", "y", "z"] if flag("axes", axes) else []
    if len(axes) != 3 or not all(isinstance(title, str) for title in axes):
        raise ValueError(f"axes must be True, False or three titles, not {axes!r:.80}")
    return list(axes)


def _pair(name: str, given: Any, form: str) -> tuple[Any, Any]:
    if not isinstance(given, (list, tuple)) or len(given) != 2:
        raise TypeError(f"{name} must be {form}, not {given!r:.80}")
    return given[0], given[1]


def _labels(labels: Any) -> tuple[NDArray[np.float64], list[str]]:
    if labels is None:
        return np.empty((0, 3)), []
    points, texts = _pair("labels", labels, "(points, texts)")
    points, texts = arrays.points("labels' points", points), [*map(str, one_or_many(texts))]
    if len(points) != len(texts):
        raise ValueError(f"labels has {len(points):,} points but {len(texts):,} texts")
    if len(texts) > MAX_LABELS:
        raise ValueError(f"labels has {len(texts):,} texts; the limit is {MAX_LABELS:,}")
    return points.astype(np.float64), texts


def _scale_bar(scale_bar: Any, camera: Camera) -> tuple[float, str]:
    if scale_bar is None:
        return 0, ""
    length, text = _pair("scale_bar", scale_bar, '(length, text), such as (10, "10 nm")')
    if camera.height is None:
        raise ValueError(
            "scale_bar needs an orthographic camera, as in perspective a length looks different "
            "at each depth; use crt.Camera.fit(scene, orthographic=True)"
        )
    return positive("scale_bar's length", length), str(text)


def _bar_pixels(length: float, camera: Camera, size: Size) -> float:
    assert camera.height is not None
    pixel = camera.height / size[1]
    if length > size[0] * pixel:
        raise ValueError(
            f"scale_bar's length is {length:g}, but the picture is only {size[0] * pixel:.3g} wide"
        )
    return length / pixel
