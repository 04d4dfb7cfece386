"""Draws the pictures of docs/course by running the lessons at a larger size.

python scripts/course_pictures.py
"""

import contextlib
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import crt

COURSE = Path(__file__).resolve().parents[1] / "docs" / "course"
LESSONS = sorted(COURSE.glob("*.md"))
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def code_of(lesson: Path) -> str:
    return "\n".join(BLOCK.findall(lesson.read_text(encoding="utf-8")))


def pixels_of(lesson: Path, names: dict[str, Any]) -> np.ndarray:
    if lesson == LESSONS[-1]:
        side = names["HEIGHT"]
        images = [names[name].pixels[..., :3] for name in ("textures", "cornell", "blurred")]
        return np.hstack([image[:, (image.shape[1] - side) // 2 :][:, :side] for image in images])
    return crt.Image(names["picture"], "linear" if "normals" in lesson.stem else "srgb").pixels


def main() -> None:
    names: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for lesson in LESSONS:
            exec(code_of(lesson).replace("128, 72", "384, 216"), names)  # noqa: S102
            picture = Image.fromarray(pixels_of(lesson, names)).convert("RGB")
            picture.save(COURSE / "images" / f"{lesson.stem}.jpg", quality=85, subsampling=0)


if __name__ == "__main__":
    main()
