"""Saving and showing images, and telling how far a render has come."""

import io
import sys

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import DATA_CHANNELS

import crt
from crt.rendering import progress

BALL = crt.Sphere((0, 0, 0), 1, color="tomato")


@pytest.fixture(scope="module", params=(None, "transparent"))
def image(request):
    channels = "color", *DATA_CHANNELS
    return crt.render(BALL, width=41, height=30, channels=channels, background=request.param)


def on_white(pixels):
    white = PIL.Image.new("RGBA", pixels.shape[1::-1], "white")
    return np.asarray(PIL.Image.alpha_composite(white, PIL.Image.fromarray(pixels).convert("RGBA")))


def read(path):
    with PIL.Image.open(path) as file:
        return file.format, np.asarray(file).astype(int)


@pytest.mark.parametrize(
    ("name", "kind"), (("a.png", "PNG"), ("é b.PNG", "PNG"), ("a.tif", "TIFF"))
)
def test_lossless_formats_hold_the_pixels(image, tmp_path, name, kind):
    image.save(str(tmp_path / name))
    np.testing.assert_equal(read(tmp_path / name), (kind, image.pixels))
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(("plain", "magic"), ((False, b"P6"), (True, b"P3")))
def test_both_kinds_of_ppm(image, tmp_path, plain, magic):
    image.save(tmp_path / "a.ppm", plain=plain)
    assert (tmp_path / "a.ppm").read_bytes().split()[:4] == [magic, b"41", b"30", b"255"]
    assert_allclose(read(tmp_path / "a.ppm")[1], on_white(image.pixels)[..., :3], atol=1)


def test_jpeg_is_close_and_shows_transparency_as_white(image, tmp_path):
    image.save(tmp_path / "a.jpg")
    kind, pixels = read(tmp_path / "a.jpg")
    assert kind == "JPEG" and np.abs(pixels - on_white(image.pixels)[..., :3]).mean() < 3


def test_npz_holds_every_channel(image, tmp_path):
    image.save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as saved:
        assert set(saved) == {"pixels", "linear", "alpha", *DATA_CHANNELS}
        for name in saved:
            assert_array_equal(saved[name], getattr(image, name), strict=True)


def test_exr_holds_every_channel(image, tmp_path):
    exr = pytest.importorskip("OpenEXR")
    image.save(tmp_path / "a.exr")
    planes = exr.File(str(tmp_path / "a.exr"), separate_channels=True).channels()

    def stacked(prefix, letters):
        return np.stack([planes[prefix + letter].pixels for letter in letters], axis=2)

    assert_array_equal(stacked("", "RGB"), image.linear)
    assert_array_equal(stacked("albedo.", "RGB"), image.albedo)
    assert_array_equal(stacked("normal.", "XYZ"), image.normal)
    assert_array_equal(stacked("position.", "XYZ"), image.position.astype(np.float32))
    assert_array_equal(planes["Z"].pixels, image.depth)
    assert_array_equal(planes["object_id"].pixels.view(np.int32), image.object_id)
    assert ("A" in planes) == (image.pixels.shape[2] == 4)


def test_data_alone_saves_only_as_data(tmp_path):
    depths = crt.render(BALL, width=8, channels="depth")
    depths.save(tmp_path / "a.npz")
    with pytest.raises(ValueError, match=r"\.npz or \.exr"):
        depths.save(tmp_path / "a.png")
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]


@pytest.mark.parametrize("failure", (OSError(28, "the disk is full"), KeyboardInterrupt()))
def test_a_failed_save_leaves_the_old_file_whole(image, tmp_path, monkeypatch, failure):
    def write_half(self, file, *arguments, **options):
        file.write(b"half")
        raise failure

    path = tmp_path / "a.png"
    path.write_bytes(b"old")
    monkeypatch.setattr(PIL.Image.Image, "save", write_half)
    with pytest.raises(type(failure)):
        image.save(path)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


def test_bad_paths_are_named(image, tmp_path):
    (tmp_path / "folder.png").mkdir()
    for name, error in (
        ("a.unknown", ValueError), ("bare", ValueError), ("a.xbm", ValueError),
        ("missing/a.png", FileNotFoundError), ("folder.png", IsADirectoryError),
    ):  # fmt: skip
        with pytest.raises(error, match=name.split("/")[0]):
            image.save(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["folder.png"]


def test_an_image_from_an_array_matches_a_rendered_one(image):
    straight = image.linear / np.maximum(image.alpha, 1e-9)[..., None]
    array = np.dstack([straight, image.alpha]) if image.pixels.shape[2] == 4 else image.linear
    assert_allclose(crt.Image(array).pixels, image.pixels, atol=1)
    assert_array_equal(crt.Image(image.pixels).pixels, image.pixels)
    brightest = image.alpha[..., None] if image.pixels.shape[2] == 4 else 1  # that pixels can hold
    assert_allclose(crt.Image(image.pixels).linear, image.linear.clip(0, brightest), atol=0.02)


def test_floats_are_linear_light():
    assert crt.Image([[0.5, -1, 9]]).pixels.tolist() == [[[188] * 3, [0] * 3, [255] * 3]]
    assert crt.Image([[crt.Vec3(0.2, 0, 1)]], "linear").pixels.tolist() == [[[51, 0, 255]]]
    assert crt.Image([[0.5]]).camera is None
    with pytest.raises(ValueError, match="row 1, column 0"):
        crt.Image([[0.0], [np.nan]])
    with pytest.raises(TypeError, match="uint8"):
        crt.Image([[(255, 0, 0)]])


def test_a_channel_as_a_16_bit_png(image, tmp_path):
    path, hit = tmp_path / "d.png", image.object_id >= 0
    image.save(path, channel="depth", scale=1000)
    assert_allclose(read(path)[1], np.where(hit, image.depth * 1000, 0), atol=0.501)
    image.save(path, channel="object_id")
    assert_array_equal(read(path)[1], hit)
    for scale in 1e5, 1e-3:
        with pytest.raises(ValueError, match="1 to 65535"):
            image.save(path, channel="depth", scale=scale)


@pytest.mark.parametrize("name", ("a.png", "a.jpg", "a.tif", "a.bmp"))
def test_dpi_is_recorded(image, tmp_path, name):
    image.save(tmp_path / name, dpi=300)
    with PIL.Image.open(tmp_path / name) as file:
        assert_allclose(np.array(file.info["dpi"], float), 300, atol=0.1)


@pytest.mark.parametrize("as_video", (False, True))
def test_a_gif_keeps_a_soft_shadow_soft(tmp_path, as_video):
    shadow = np.zeros((1, 64, 4), np.uint8)
    shadow[..., 3] = 4 * np.arange(64)
    path = tmp_path / "a.gif"
    crt.save_video([shadow], path) if as_video else crt.Image(shadow).save(path)
    with PIL.Image.open(path) as file:
        saved = np.asarray(file.convert("RGBA"))
    assert saved[0, 0, 3] == 0
    assert_allclose(on_white(saved), on_white(shadow), atol=2)


def test_numpy_and_pillow_read_it(image):
    assert np.asarray(image) is image.pixels and image.pixels.dtype == np.uint8
    assert not np.shares_memory(np.array(image), image.pixels)
    assert_array_equal(PIL.Image.fromarray(np.asarray(image)), image.pixels)
    assert_array_equal(read(io.BytesIO(image._repr_png_()))[1], image.pixels)


def test_matplotlib_shows_it(image):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    assert_array_equal(figure.subplots().imshow(image).get_array(), image.pixels)


def test_a_notebook_shows_it(tmp_path):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    pytest.importorskip("ipykernel")
    code = "import crt\ncrt.render(crt.Sphere((0, 0, 0), 1), width=16, progress=True)"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = notebook.cells[0].outputs[-1]["data"]
    assert shown["text/plain"].startswith("Image(16x12") and shown["image/png"].startswith("iVBOR")


@pytest.mark.parametrize(
    "options",
    ({"samples": 700}, {"channels": "depth"}, {"noise": 0.002}, {"time_limit": 0.1}),
    ids=str,
)
def test_progress_rises_to_one(options):
    fractions = []
    crt.render(BALL, width=32, progress=fractions.append, **options)
    assert fractions == sorted(fractions) and fractions[0] > 0 and fractions[-1] == 1
    assert len(set(fractions)) > 1 or "channels" in options


def test_an_error_in_the_progress_function_stops_the_render():
    with pytest.raises(ZeroDivisionError):
        crt.render(BALL, samples=1 << 20, progress=lambda fraction: 1 / 0)


@pytest.mark.parametrize(
    ("asked", "terminal", "patience", "shown"),
    (
        (True, False, 999, True),
        (False, True, 0, False),
        (None, True, 0, True),
        (None, True, 999, False),
        (None, False, 0, False),
    ),
)
def test_when_a_bar_appears(monkeypatch, asked, terminal, patience, shown):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda self: terminal})()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    crt.render(BALL, width=8, progress=asked)
    assert ("Rendering" in screen.getvalue()) == shown


@pytest.mark.parametrize("stream", (None, object()))
def test_a_render_needs_no_terminal(monkeypatch, stream):
    """Windowed programs have no stderr, and loggers put in one that can only write."""
    monkeypatch.setattr(sys, "stderr", stream)
    assert crt.render(BALL, width=8).width == 8
