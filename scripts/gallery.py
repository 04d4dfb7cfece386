"""Makes the pictures in docs/images/: of the examples that are named, or of all and the hero."""

import contextlib
import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

import crt

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
HERO_EXAMPLES = ("point_cloud", "particles", "arrows", "textured_mesh", "molecule")
Y_UP_TO_Z_UP = np.array([(1, 0, 0, 0), (0, 0, -1, 0), (0, 1, 0, 0), (0, 0, 0, 1)])


def run(example: str) -> dict[str, Any]:
    return runpy.run_path(str(ROOT / "examples" / f"{example}.py"))


def placed(shape: crt.Shape, width: float, x: float, y: float, turn: float = 0) -> crt.Shape:
    """Scaled to `width` and turned by degrees, standing on z = 0 at (x, y)."""
    low, high = shape.bounds
    cosine, sine = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    matrix = np.eye(4)
    matrix[:2, :2] = (cosine, -sine), (sine, cosine)
    matrix[:3, :3] *= width / (high - low)[0]
    matrix[:3, 3] = (x, y, 0) - matrix[:3, :3] @ (*(low + high)[:2] / 2, low[2])
    return shape.transformed(matrix)


def draw_hero() -> None:
    """The subjects of five examples on one floor."""
    with mock.patch("crt.render"):
        knot, mixture, spins, shell, porphyrin = map(run, HERO_EXAMPLES)
    shapes = [
        placed(knot["cloud"].transformed(Y_UP_TO_Z_UP), 3.3, -3.7, 0.3, 10),
        placed(crt.Group([mixture["particles"], mixture["box"]]), 2.5, 0.1, 1, 35),
        placed(spins["arrows"], 3.3, 3.7, -0.5),
        placed(porphyrin["molecule"].transformed(Y_UP_TO_Z_UP), 2.4, 4.4, 2.8, 10),
        placed(shell["shell"].transformed(Y_UP_TO_Z_UP), 1.5, -1.7, -2, -25),
    ]
    scene = crt.Scene([*shapes, crt.Floor()], up=(0, 0, 1))
    camera = crt.Camera((0, -22, 10), (0.25, 0, 1.2), fov=11.5)
    crt.render(scene, camera, width=1600, height=640, samples=32, denoise=True).save("hero.png")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["hero", *(path.stem for path in ROOT.glob("examples/*.py"))]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            if name == "hero":
                draw_hero()
            else:
                run(name)
            with Image.open(f"{name}.png") as picture:
                picture.save(IMAGES / f"{name}.jpg", quality=88, subsampling=0, optimize=True)
