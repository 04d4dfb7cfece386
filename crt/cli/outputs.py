"""Where pictures go. Everything is checked before the render, so that none is wasted."""

import itertools
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from crt.cli.figures import VECTOR_SUFFIXES, Plot
from crt.extras import require
from crt.files.video import VIDEO_SUFFIXES, check_video, save_video
from crt.rendering.atomic import check_writable
from crt.rendering.image import Image
from crt.rendering.saving import picture_format
from crt.scene.checks.warn import warn

_CHANNEL_SUFFIXES = (".npz", ".exr")


@dataclass(frozen=True)
class Output:
    """A picture, a video, or numbered pictures. `frame_count` is None for a still."""

    path: Path
    frame_count: int | None = None
    fps: float = 30

    @property
    def is_video(self) -> bool:
        """Whether the frames go into one file."""
        return self.frame_count is not None and self.path.suffix.lower() in VIDEO_SUFFIXES

    @property
    def files(self) -> list[Path]:
        """Every file that `write` makes."""
        if self.frame_count is None or self.is_video:
            return [self.path]
        digits = max(4, len(str(self.frame_count - 1)))
        stems = (f"{self.path.stem}-{index:0{digits}}" for index in range(self.frame_count))
        return [self.path.with_stem(stem) for stem in stems]

    def stale_frames(self) -> list[Path]:
        """Existing files that are numbered like these frames, but are not among them."""
        if self.frame_count is None or self.is_video:
            return []
        pattern = re.compile(rf"{re.escape(self.path.stem)}-\d{{4,}}{re.escape(self.path.suffix)}")
        found = {file for file in self.path.parent.iterdir() if pattern.fullmatch(file.name)}
        return sorted(found - set(self.files))

    def unused(self) -> Output:
        """Number the name if need be, so that a name the user never chose replaces nothing."""
        numbered = (self.path.with_stem(f"{self.path.stem}-{n}") for n in itertools.count(2))
        paths = itertools.chain([self.path], numbered)
        outputs = (Output(path, self.frame_count, self.fps) for path in paths)
        return next(
            output
            for output in outputs
            if not any(map(os.path.lexists, output.files + output.stale_frames()))
        )

    def check(
        self, inputs: Collection[Path] = (), has_channels: bool = False, is_figure: bool = False
    ) -> None:
        """Refuse a path that cannot take the result, or that is one of `inputs`."""
        if self.path.is_dir():
            raise ValueError(f"{self.path} is a folder; give -o a file name such as out.png")
        for file in self.files:
            if file.exists() and any(file.samefile(path) for path in inputs):
                raise ValueError(f"{file} is an input of this render; choose another name for -o")
        if not self.path.parent.is_dir():
            raise ValueError(f"{self.path}: there is no folder {self.path.parent}")
        for file in self.files:
            check_writable(file)

        suffix = self.path.suffix.lower()
        if has_channels and suffix not in _CHANNEL_SUFFIXES:
            raise ValueError(f"{self.path} cannot hold --channels; write .npz or .exr")
        if self.is_video:
            check_video(self.path, self.fps)
        elif suffix == ".mp4":
            raise ValueError(
                f"{self.path} is a video; add --turntable or --all-frames to crt render"
            )
        elif is_figure and suffix in _CHANNEL_SUFFIXES:
            raise ValueError(f"{self.path} cannot hold a figure; write .png, .pdf or .svg")
        elif suffix == ".exr":
            require("OpenEXR", "exr")
        elif suffix != ".npz" and not (is_figure and suffix in VECTOR_SUFFIXES):
            picture_format(self.path)

    def write(self, images: Iterable[Image | Plot]) -> None:
        """Save the images as they arrive."""
        if self.is_video:
            save_video(images, self.path, self.fps)
            return
        for image, file in zip(images, self.files, strict=True):
            image.save(file)
        # They are not deleted, as nothing shows that crt wrote them.
        if stale := self.stale_frames():
            names = f"{stale[0]} to {stale[-1]}" if stale[1:] else stale[0]
            warn(f"not from this run, but numbered like its frames: {names}; remove before use")

    def __str__(self) -> str:
        first, *others = self.files
        return f"{first} to {others[-1]}" if others else str(first)
