import sys
import weakref

import imageio_ffmpeg
import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest

import crt

SUFFIXES = [".mp4", ".gif", ".webp"]
COLORS = [(200, 30, 30), (30, 160, 60), (40, 60, 220)]


def frames(height=16, width=24):
    return (np.full((height, width, 3), color, np.uint8) for color in COLORS)


def read(path):
    """The frames as RGBA, and the length in seconds."""
    if path.suffix == ".mp4":
        reader = imageio_ffmpeg.read_frames(str(path.resolve()), "rgba", bits_per_pixel=32)
        facts = next(reader)
        pixels = [np.frombuffer(raw, np.uint8).reshape(*facts["size"][::-1], 4) for raw in reader]
        return np.array(pixels), len(pixels) / facts["fps"]
    with PIL.Image.open(path) as image:
        pages = [page.convert("RGBA") for page in PIL.ImageSequence.Iterator(image)]
    return np.array(pages), sum(page.info["duration"] for page in pages) / 1000


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_colours_order_size_and_rate_survive(tmp_path, suffix):
    crt.save_video(frames(), tmp_path / f"a{suffix}", fps=30)
    pixels, seconds = read(tmp_path / f"a{suffix}")
    assert pixels.shape == (3, 16, 24, 4)
    np.testing.assert_allclose(pixels[:, 8, 8, :3].astype(int), COLORS, atol=4)
    assert seconds == pytest.approx(0.1, abs=0.002)


def test_mp4_pads_an_odd_size(tmp_path):
    crt.save_video(frames(15, 21), tmp_path / "a.mp4")
    assert read(tmp_path / "a.mp4")[0].shape == (3, 16, 22, 4)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_transparent_frames_leave_no_trail(tmp_path, suffix):
    images = np.zeros((2, 16, 32, 4), np.uint8)
    images[0, :, :16] = images[1, :, 16:] = (200, 30, 30, 255)
    images[:, :2, [2, 20]] = 0  # libwebp would take an opaque rectangle for a file with no alpha.
    crt.save_video(images, tmp_path / f"a{suffix}")
    left, right = read(tmp_path / f"a{suffix}")[0][1, 8, [4, 28]].astype(int)
    np.testing.assert_allclose(right, (200, 30, 30, 255), atol=4)
    assert left.min() > 250 if suffix == ".mp4" else left[3] == 0


def test_rendered_frames_are_accepted(tmp_path):
    balls = [(crt.Sphere((0, 0, 0), 1, color=np.uint8(color)), None) for color in COLORS]
    crt.save_video(crt.render_frames(balls, width=9, height=9, shading="flat"), tmp_path / "a.gif")
    np.testing.assert_allclose(read(tmp_path / "a.gif")[0][:, 4, 4, :3].astype(int), COLORS, atol=1)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_frames_are_let_go_as_they_are_written(tmp_path, suffix):
    references, alive = [], []

    def images():
        for level in range(30):
            pixels = np.full((8, 8, 3), level, np.uint8)
            references.append(weakref.ref(pixels))
            alive.append(sum(reference() is not None for reference in references))
            yield pixels

    crt.save_video(images(), tmp_path / f"a{suffix}")
    assert len(alive) == 30
    assert max(alive) <= 3


@pytest.mark.parametrize("name", ["-y.mp4", "pipe:1.mp4", "a b; $(c) %03d.webp"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    if ":" in name and sys.platform == "win32":
        pytest.skip("Windows allows no colon in a file name")
    monkeypatch.chdir(tmp_path)
    crt.save_video(frames(), name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert len(read(tmp_path / name)[0]) == 3


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_old_file_whole(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="frame 3 has shape"):
        crt.save_video([*frames(), *frames(8, 8)], path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_an_encoder_failure_is_reported(tmp_path):
    too_wide = np.zeros((2, 2, 20_000, 3), np.uint8)
    with pytest.raises(OSError, match="ffmpeg could not write"):
        crt.save_video(too_wide, tmp_path / "a.webp")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("images", "name", "fps", "message"),
    [
        ([], "a.gif", 30, "empty"),
        ([], "a.mp4", 30, "empty"),
        ([np.zeros((4, 4, 3))], "a.gif", 30, "frame 0 must be"),
        (list(frames()), "a.avi", 30, r"\.mp4, \.gif or \.webp"),
        (list(frames()), "a.mp4", 0, "fps"),
        (list(frames()), "a.gif", 60, "at most 50"),
    ],
)
def test_bad_arguments_are_named(tmp_path, images, name, fps, message):
    with pytest.raises(ValueError, match=message):
        crt.save_video(images, tmp_path / name, fps)
    assert not list(tmp_path.iterdir())
