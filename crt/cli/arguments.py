"""The command line's grammar and help."""

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from crt import __version__
from crt.chemistry.styles import STYLES
from crt.cli import values
from crt.cli.demos import DEMOS
from crt.cli.views import AXES
from crt.files.formats import FORMATS, SUFFIXES
from crt.rendering.settings import CHANNELS, SHADINGS
from crt.scene.cameras.framing import NAMED_VIEWS

_TURNTABLE_FRAMES = 90
_SIGNED_OPTIONS = ("--up", "--view", "--range", "--level", "--cut", "--exposure")

_EXAMPLES = """\
examples:
  crt render bunny.ply
  crt render protein.pdb --style spacefill --outline 1 -o protein.png
  crt render part.stl --view top --size 1600x1200 --background transparent
  crt render scan.las --channels depth,normal -o scan.npz
  crt render model.glb --turntable -o spin.mp4
  crt render run.lammpstrj --all-frames --color-by c_pe --cell -o run.mp4
  crt render run.xtc --topology start.gro --frame -1
  crt render run.lammpstrj --color-by c_pe -o figure.pdf
  crt render homo.cube --level 0.03
  crt render head.nii.gz --cut corner
  crt info run.lammpstrj
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"crt: error: {message} (see '{self.prog} --help')\n")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parse arguments, or exit with the help or a one-line error."""
    parser = _Parser(
        prog="crt",
        description="A CPU ray tracer for meshes, point clouds, molecules and volumes.",
        epilog=_EXAMPLES + "  crt demo cornell\n",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"crt {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, epilog: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=epilog,
            formatter_class=parser.formatter_class,
            allow_abbrev=False,
        )

    _add_render(command("render", "render a mesh, point cloud, molecule or grid", _EXAMPLES))
    demo_examples = "examples:\n  crt demo\n  crt demo cornell --size 400x400 -o box.png\n"
    demo = command("demo", "render a classic scene", demo_examples)
    demo.add_argument(
        "name", nargs="?", default="weekend", choices=list(DEMOS), help="default: weekend"
    )
    _add_picture_options(demo)
    info = command("info", "show a file's frames and columns, or else this installation")
    info.add_argument("file", type=values.path, nargs="?", metavar="FILE")
    _add_reading_options(info)
    bench = command("bench", "time this installation")
    _add_threads(bench)
    bench.add_argument("--quick", action="store_true", help="use a hundredth of the work")
    return parser.parse_args(_with_values_attached(argv) or ["--help"])


def _add_render(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=values.path, metavar="FILE", help=" ".join(SUFFIXES))
    _add_picture_options(parser)
    _add_reading_options(parser)
    _add_particle_options(parser)
    _add_grid_options(parser)

    add = parser.add_argument_group("view").add_argument
    add(
        "--view",
        type=values.view,
        metavar="FROM",
        help=f"{', '.join(NAMED_VIEWS)}, or X,Y,Z pointing from the model to the camera",
    )
    add("--up", type=str.lower, choices=list(AXES), help="default: by the file's format and shape")
    add("--orthographic", action="store_true", help="no perspective")
    add("--zoom", type=float, default=1, metavar="FACTOR", help="above 1 is closer")
    add(
        "--cut",
        type=values.cuts,
        default=(),
        metavar="WHERE",
        help="remove the corner or the half that faces the camera: corner, z, z=4.5 or x,y; "
        "+z and -z choose the side",
    )

    add = parser.add_argument_group("look").add_argument
    add(
        "--color",
        type=values.color,
        metavar="COLOR",
        help="one colour for the model or its isosurfaces",
    )
    add("--colormap", metavar="NAME", help="for --color-by or a volume; default: viridis")
    add("--range", type=values.limits, metavar="LOW,HIGH", help="the values at the colormap's ends")
    add("--log", action="store_true", default=None, help="spread the colormap over the logarithm")
    add("--shading", choices=list(SHADINGS), help="default: path")
    add(
        "--background",
        type=values.color,
        metavar="COLOR",
        help="a name, #rrggbb, R,G,B from 0 to 1, or transparent",
    )
    add(
        "--floor",
        action=argparse.BooleanOptionalAction,
        help="a shadow under the model; by default, under meshes",
    )
    add("--outline", type=float, metavar="PIXELS", help="draw outlines of this width")
    add("--denoise", action="store_true", default=None, help="filter out sampling noise")
    add(
        "--channels",
        type=lambda text: text.replace(",", " ").split(),
        metavar="LIST",
        help=f"also save, to .npz or .exr, any of {', '.join(CHANNELS[1:])}",
    )

    _add_figure_options(parser)

    animation = parser.add_argument_group("frames")
    frames = animation.add_mutually_exclusive_group()
    frames.add_argument("--frame", type=int, default=0, metavar="N", help="from 0; -1 is the last")
    frames.add_argument("--all-frames", action="store_true", help="animate a trajectory")
    animation.add_argument(
        "--turntable",
        type=values.count,
        nargs="?",
        metavar="N",
        help=f"orbit once, in N frames (default: {_TURNTABLE_FRAMES}) or over --all-frames",
    )
    animation.add_argument("--fps", type=float, default=30, help="default: 30")


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading").add_argument
    add("--format", metavar="NAME", help=f"if the file's name does not tell: {', '.join(FORMATS)}")
    add(
        "--topology",
        type=values.path,
        metavar="FILE",
        help="the atoms of a DCD, XTC or TRR trajectory",
    )
    add("--columns", metavar="LIST", help="names for a table's columns, such as id,x,y,z")


def _add_particle_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("atoms, particles and points").add_argument
    add(
        "--style",
        choices=list(STYLES),
        default="auto",
        help="default: auto, which draws a protein as a cartoon and a crystal in its cell",
    )
    add("--color-by", metavar="COLUMN", help="colour by a column; 'crt info FILE' lists them")
    add("--radius", type=values.radius, metavar="R", help="of the spheres: a number or a column")
    add("--cell", action="store_true", default=None, help="draw the edges of the periodic cell")
    add("--repeat", type=values.repeats, metavar="A,B,C", help="draw a supercell, such as 2,2,1")


def _add_grid_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("grids").add_argument
    add("--level", type=values.levels, metavar="LIST", help="draw isosurfaces at these values")
    add("--mode", choices=["glow", "lit", "max"], help="draw a volume; default: glow")
    add("--density", type=float, metavar="D", help="a volume's extinction for each unit of length")


def _add_figure_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("figures, which need the plot extra").add_argument
    add(
        "--colorbar",
        action=argparse.BooleanOptionalAction,
        help="a colour bar or a legend; by default, in .pdf and .svg",
    )
    add("--axes", action="store_true", help="a box with ticks in the file's units")
    add("--tripod", action="store_true", help="the directions of x, y and z, in a corner")
    add(
        "--scale-bar",
        type=values.scale_bar,
        metavar="LENGTH[,TEXT]",
        help="a bar of this length in the file's units; it implies --orthographic",
    )


def _add_picture_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=values.path,
        metavar="PATH",
        help="default: a new file in this folder",
    )
    add("--size", type=values.size, metavar="WxH", help="in pixels, such as 800x600")
    add("--samples", type=values.count, metavar="N", help="per pixel")
    add("--exposure", type=float, metavar="STOPS", help="brighten lit surfaces; default: 0")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--bounces", type=int, metavar="N", help="the most times that light may scatter")
    _add_threads(parser)
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")


def _add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=values.count, metavar="N", help="default: every usable core"
    )


def _with_values_attached(argv: Sequence[str]) -> list[str]:
    """argparse takes the value in ``--up -z`` for an option, and FILE for ``--turntable``'s N."""
    words = list(argv)
    result: list[str] = []
    while words:
        word = words.pop(0)
        if word == "--":
            return [*result, word, *words]
        if word in _SIGNED_OPTIONS and words:
            word += f"={words.pop(0)}"
            if (
                word.startswith("--range")
                and len(values.numbers(word.partition("=")[2])) == 1
                and words
            ):
                word += f",{words.pop(0)}"  # The two limits were given as two words.
        elif word == "--turntable":
            has_count = words and re.fullmatch(r"-?[\d.]+", words[0])
            word += f"={words.pop(0) if has_count else _TURNTABLE_FRAMES}"
        result.append(word)
    return result
