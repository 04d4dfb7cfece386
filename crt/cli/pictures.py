"""``crt render`` and ``crt demo``."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.automatic import View
from crt.chemistry.drawing import Drawing
from crt.cli.demos import DEMOS
from crt.cli.figures import Plot, figure_parts
from crt.cli.outputs import Output
from crt.cli.views import AXES, cut_open, guess_up, visible_part
from crt.files.formats import SUFFIXES, Format, format_of
from crt.files.loading import drawn, with_steady_range
from crt.files.reading import read_all, read_one, source_of
from crt.files.source import Source
from crt.rendering.frames import render_frames
from crt.rendering.image import Image
from crt.rendering.render import render
from crt.scene.cameras.camera import Camera
from crt.scene.cameras.framing import MARGIN
from crt.scene.lights.skies import Studio
from crt.scene.scene import Scene
from crt.scene.shapes.group import Group
from crt.scene.shapes.mesh import Box, Mesh
from crt.scene.shapes.planes import Floor
from crt.scene.shapes.shape import Instances, Shape

# Arguments that go to `render` under their own names, when given.
_RENDER_OPTIONS = (
    "samples", "bounces", "exposure", "seed", "threads", "shading", "background", "outline",
    "denoise",
)  # fmt: skip
# The same for `Particles.draw` and `Grid.draw`.
_DRAW_OPTIONS = (
    "style", "color", "color_by", "colormap", "radius", "cell", "level", "mode", "log", "density",
)  # fmt: skip
_AXES_MARGIN = 0.1  # leaves room for the texts of the ticks


def run_demo(arguments: Namespace) -> None:
    """Render a classic scene."""
    output = Output(arguments.output or Path(f"{arguments.name}.png"))
    output = output if arguments.output else output.unused()
    output.check()
    scene, camera, options = DEMOS[arguments.name]()
    _save(output, [render(scene, camera, **{**options, **_options(arguments)})], arguments)


def run_render(arguments: Namespace) -> None:
    """Render a file as a still, a turntable or a trajectory."""
    source = source_of(arguments.file, arguments.format, arguments.topology, arguments.columns)
    how, parts = _drawing_options(arguments), figure_parts(arguments)
    how = with_steady_range(source, how) if arguments.all_frames else how

    def draw(data: Any) -> Group:
        if arguments.repeat:
            with source.blamed():
                if getattr(data, "cell", None) is None:
                    raise ValueError("--repeat needs atoms, particles or a grid in a periodic cell")
                data = data.repeat(arguments.repeat)
        return drawn(source, data, how)

    model = draw(read_one(source, arguments.frame))
    file_format, side = format_of(source), _best_side(arguments, model)
    models = map(draw, read_all(source)) if arguments.all_frames else [model]
    subject: Any
    if arguments.all_frames and side:
        # A box along the camera's axes fits the film more tightly than one along the file's.
        turn = _rotation_to_view(*side)
        bounds, count = _survey((each.transformed(turn) for each in models), source)
        subject = Box(*bounds).transformed(turn.T)
    else:
        bounds, count = _survey(models, source)
        is_whole = arguments.all_frames or arguments.axes
        subject = bounds if is_whole else [*map(visible_part, model)]
    frame_count = count if arguments.all_frames else arguments.turntable
    output = _output(arguments, source, frame_count, parts is not None)

    view, up = side or (
        arguments.view or file_format.view,
        AXES[arguments.up or file_format.up or guess_up(bounds)],
    )
    camera = Camera.fit(
        subject,
        view,
        margin=_AXES_MARGIN if arguments.axes else MARGIN,
        orthographic=arguments.orthographic or arguments.scale_bar is not None,
        any_angle=bool(arguments.turntable),
        up=up,
        zoom=arguments.zoom,
    )
    has_floor = _is_solid(model, file_format) if arguments.floor is None else arguments.floor
    # A film's floor must lie under every frame, and not only under the first.
    floor = Floor(float((bounds @ up).min()) if arguments.all_frames else None)

    def staged(model: Group) -> Scene:
        shapes = list(model)
        if arguments.cut:
            eye = np.subtract(camera.position, camera.look_at)
            shapes = [cut_open(shape, arguments.cut, bounds, eye) for shape in shapes]
        if parts and isinstance(model, Drawing):
            shapes = [Drawing(shapes, legend=model.legend, legend_title=model.legend_title)]
        # The sky is named because a model with a light in it would otherwise get a black one.
        return Scene(shapes + [floor] * has_floor, sky=Studio(), up=up, threads=arguments.threads)

    options = _options(arguments)
    if frame_count is None:
        scene = staged(model)
        still = Plot(scene, camera, options | parts) if parts else render(scene, camera, **options)
        _save(output, [still], arguments)
        return

    models = map(draw, read_all(source))
    scenes = map(staged, models) if arguments.all_frames else [staged(model)] * frame_count
    step = 360 / frame_count if arguments.turntable else 0
    # A simulation that is still running may have added frames since the survey.
    frames = ((s, camera.orbit(i * step)) for i, s in zip(range(frame_count), scenes, strict=False))
    options["progress"] = False
    images: Iterable[Image | Plot] = (
        (Plot(*frame, options | parts) for frame in frames)
        if parts
        else render_frames(frames, **options)
    )
    from tqdm import tqdm  # It takes a tenth of the start-up, and a still has no use for it.

    with tqdm(images, total=frame_count, unit="frame", disable=arguments.quiet or None) as bar:
        _save(output, bar, arguments)


def _best_side(arguments: Namespace, model: Group) -> View | None:
    """The view that a molecule or a crystal suggests, unless the options ask for another."""
    # These options speak of the file's axes, which that view would leave askew.
    is_free = not any(getattr(arguments, name) for name in ("view", "up", "floor", "axes", "cut"))
    return model.view if is_free and isinstance(model, Drawing) else None


def _rotation_to_view(toward: Sequence[float], up: Sequence[float]) -> NDArray[np.float64]:
    """The (4, 4) matrix that turns the world's axes into those of a camera at `toward`."""
    return Camera((0, 0, 0), np.negative(toward), up).to_opengl().T


def _is_solid(model: Group, file_format: Format) -> bool:
    """Whether the model would stand on a floor, as molecules and fields do not."""
    return file_format.has_meshes and any(isinstance(shape, (Mesh, Instances)) for shape in model)


def _drawing_options(arguments: Namespace) -> dict[str, Any]:
    given = vars(arguments)
    how = {name: given[name] for name in _DRAW_OPTIONS if given[name] is not None}
    if arguments.range:
        how["vmin"], how["vmax"] = arguments.range
    return how


def _survey(models: Iterable[Shape], source: Source) -> tuple[NDArray[np.float64], int]:
    """The bounds that hold every frame, and the number of frames."""
    low, high, count = np.full(3, np.inf), np.full(3, -np.inf), 0
    for model in models:
        low, high, count = np.fmin(low, model.bounds[0]), np.fmax(high, model.bounds[1]), count + 1
    if not (low < high).any():
        raise ValueError(f"{source.path}: there is nothing to draw")
    return np.array([low, high]), count


def _output(
    arguments: Namespace, source: Source, frame_count: int | None, is_figure: bool
) -> Output:
    has_channels = bool(set(arguments.channels or ()) - {"color"})
    suffix = ".npz" if has_channels else ".png" if frame_count is None else ".gif"
    # In a name such as dump.melt or dump.1000, what follows the dot is no extension.
    stem = source.name.stem if source.suffix in SUFFIXES else source.name.name
    output = Output(arguments.output or Path(stem + suffix), frame_count, arguments.fps)
    output = output if arguments.output else output.unused()
    output.check({source.path, *source.companions}, has_channels, is_figure)
    return output


def _options(arguments: Namespace) -> dict[str, Any]:
    given = vars(arguments)
    options = {name: given[name] for name in _RENDER_OPTIONS if given.get(name) is not None}
    if arguments.size:
        options["width"], options["height"] = arguments.size
    if given.get("channels"):
        options["channels"] = tuple(dict.fromkeys(["color", *arguments.channels]))
    if arguments.quiet:
        options["progress"] = False
    return options


def _save(output: Output, images: Iterable[Image | Plot], arguments: Namespace) -> None:
    output.write(images)
    if not arguments.quiet:
        print(f"Wrote {output}")
