"""`save_video`: images to an animation, one frame in memory at a time."""

import itertools
import math
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import numpy as np
import PIL.GifImagePlugin
from numpy.typing import ArrayLike, NDArray

from crt.extras import require
from crt.rendering.atomic import naming, replacing
from crt.rendering.saving import for_gif, on_white
from crt.scene.checks.arguments import file_path, number

VIDEO_SUFFIXES = (".mp4", ".gif", ".webp")

type Pixels = NDArray[np.uint8]

_FFMPEG_OPTIONS = {
    # The chroma format that every player takes. Left untagged, players would guess the colours.
    ".mp4": "-vf scale=out_color_matrix=bt709:out_range=tv,format=yuv420p,"
    "setparams=colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1 "
    "-c:v libx264 -crf 17 -movflags +faststart -f mp4",
    ".webp": "-c:v libwebp_anim -pix_fmt bgra -quality 90 -loop 0 -f webp",
}
# A GIF's delays are hundredths of a second, and browsers slow a delay of one to ten.
_FASTEST_GIF = 50


def save_video(images: Iterable[ArrayLike], path: str | os.PathLike[str], fps: float = 30) -> None:
    """Write images as an animation, taking them one at a time.

    If anything fails, a file already at `path` stays as it was.

    Parameters
    ----------
    images : iterable of Image or of uint8 arrays
        RGB or RGBA, all of one size; `render_frames` gives such an iterable.
    path : str or path-like
        ``.gif``, or with the ``video`` extra ``.mp4`` or ``.webp``. MP4 has no transparency, so
        RGBA goes over white, and it needs even sizes, so an odd last row or column is repeated.
    fps : float
        Frames per second; at most 50 for a GIF.
    """
    path = file_path("path", path)
    check_video(path, fps)
    suffix = path.suffix.lower()
    with replacing(path) as temporary, naming(path):
        frames = _checked_frames(images)
        if suffix == ".gif":
            _write_gif(frames, temporary, fps)
        else:
            frames = map(_for_mp4, frames) if suffix == ".mp4" else frames
            _write_with_ffmpeg(frames, temporary, fps, _FFMPEG_OPTIONS[suffix].split())


def check_video(path: Path, fps: float) -> None:
    """Raise now what `save_video` would raise about its settings."""
    suffix = path.suffix.lower()
    if suffix not in VIDEO_SUFFIXES:
        raise ValueError(f"path must end in .mp4, .gif or .webp, not {path.name!r}")
    number("fps", fps, 0.01, 1000)
    if suffix != ".gif":
        require("imageio_ffmpeg", "video")
    elif fps > _FASTEST_GIF:
        raise ValueError(f"fps must be at most {_FASTEST_GIF} for a GIF, not {fps}; use .mp4")


def _checked_frames(images: Iterable[ArrayLike]) -> Iterator[Pixels]:
    shape = None
    for index, image in enumerate(images):
        pixels = np.asarray(image)
        if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or pixels.size == 0:
            raise ValueError(
                f"images: frame {index} must be an Image or a (height, width, 3 or 4) uint8 array, "
                f"not {pixels.dtype} of shape {pixels.shape}"
            )
        shape = shape or pixels.shape
        if pixels.shape != shape:
            raise ValueError(f"images: frame {index} has shape {pixels.shape}, but frame 0 {shape}")
        yield pixels
    if shape is None:
        raise ValueError("images is empty; a video needs at least one frame")


def _for_mp4(pixels: Pixels) -> Pixels:
    height, width, _ = pixels.shape
    return np.pad(on_white(pixels), [(0, height % 2), (0, width % 2), (0, 0)], mode="edge")


def _write_gif(frames: Iterator[Pixels], path: Path, fps: float) -> None:
    """Write frame by frame: Pillow's ``save_all`` would hold them all."""
    with path.open("wb") as file:
        for index, pixels in enumerate(frames):
            image, options = for_gif(pixels)
            if index == 0:
                file.writelines(PIL.GifImagePlugin.getheader(image.copy(), info={"loop": 0})[0])
            # Rounding the times, not the delays, keeps the mean rate exact.
            start, end = (math.floor(100 * frame / fps + 0.5) for frame in (index, index + 1))
            chunks = PIL.GifImagePlugin.getdata(
                image, (0, 0), duration=10 * (end - start), include_color_table=True, **options
            )
            file.writelines(chunks)
            chunks.clear()  # Pillow keeps the list in a class, until the next full collection.
        file.write(b";")


def _write_with_ffmpeg(
    frames: Iterator[Pixels], path: Path, fps: float, options: list[str]
) -> None:
    """Pipe frames to ffmpeg.

    `imageio_ffmpeg.write_frames` ignores ffmpeg's exit status, so on a full disk it would pass a
    cut file for a whole one.
    """
    first = next(frames)
    height, width, channels = first.shape
    command = [
        require("imageio_ffmpeg", "video").get_ffmpeg_exe(),
        *("-v", "error", "-y", "-f", "rawvideo", "-pix_fmt", "rgba" if channels == 4 else "rgb24"),
        *("-s", f"{width}x{height}", "-r", str(Fraction(float(fps)).limit_denominator(1001))),
        *("-i", "pipe:0", *options),
        f"file:{path}",  # The prefix stops a name from being read as an option or a protocol.
    ]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log) as ffmpeg,
    ):
        assert ffmpeg.stdin is not None
        try:
            for pixels in itertools.chain([first], frames):
                try:
                    ffmpeg.stdin.write(pixels.tobytes())
                except OSError:  # a broken pipe, which Windows reports as EINVAL
                    break  # ffmpeg has stopped, and its log says why
        except BaseException:
            ffmpeg.kill()
            ffmpeg.wait()
            raise
        finally:
            with suppress(OSError):
                ffmpeg.stdin.close()
        status = ffmpeg.wait()
        log.seek(0)
        # Some versions report a failure to finish the file in the log only.
        message = " ".join(log.read(500).split())
        if status or "Error writing trailer" in message or "Error closing file" in message:
            raise OSError(f"ffmpeg could not write the video: {message or f'status {status}'}")
