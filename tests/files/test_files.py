"""What every format shares, and the helpers of the other test_files modules."""

import errno
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import crt
from crt.files.formats import SUFFIXES


def write(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def link(path, target):
    if sys.platform == "win32":
        pytest.skip("Windows lets only administrators make links")
    path.symlink_to(target)


def hits_from_above(group, *spots):
    return crt.Scene(group).cast([(x, y, 100) for x, y in spots], (0, 0, -1))


def color_at(group, x, y):
    """The sRGB colour that a ray down the z axis meets at (x, y), over black."""
    camera = crt.Camera.orthographic((x, y, 100), (x, y, 0), (0, 1, 0), 1e-3)
    options = {"width": 1, "height": 1, "shading": "flat", "samples": 1, "background": "black"}
    return tuple(crt.render(group, camera, **options).pixels[0, 0].tolist())


def assert_same_picture(first, second):
    options = {"width": 32, "height": 24, "shading": "flat", "samples": 1}
    np.testing.assert_allclose(first.bounds, second.bounds, atol=1e-5)
    pixels = [crt.render(group, **options).pixels.astype(int) for group in (first, second)]
    np.testing.assert_allclose(*pixels, atol=1)


def assert_refused(path, cause, **options):
    with pytest.raises(ValueError, match=cause) as raised:
        crt.load(path, **options)
    assert str(raised.value).startswith(f"{path}: ")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_empty_file_is_refused(tmp_path, suffix):
    assert_refused(write(tmp_path, f"nothing{suffix}", ""), "empty")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("content", ["<html>Not found</html>\n", bytes(range(256)) * 3])
def test_a_file_of_something_else_is_refused(tmp_path, suffix, content):
    assert_refused(write(tmp_path, f"other{suffix}", content), ".")


def test_an_unknown_extension_lists_the_known_ones(tmp_path):
    assert_refused(write(tmp_path, "model.blend", "data"), r"'\.blend'.* \.ply")


def test_a_missing_file_or_a_url_is_not_found(tmp_path):
    with pytest.raises(FileNotFoundError):
        crt.load(tmp_path / "absent.ply")
    # Windows calls a name with a colon invalid, and other systems call it absent.
    with pytest.raises(OSError) as raised:
        crt.load(write(tmp_path, "present.csv", "1,2,3\n").as_uri())
    assert raised.value.errno in (errno.ENOENT, errno.EINVAL)


def test_a_folder_is_refused(tmp_path):
    (tmp_path / "folder.obj").mkdir()
    assert_refused(tmp_path / "folder.obj", "folder")


def test_a_still_has_one_frame(tmp_path):
    path = write(tmp_path, "point.csv", "1,2,3\n")
    assert len(list(crt.load_frames(path))) == 1
    assert_refused(path, "no frame 1: the file has 1", frame=1)
    with pytest.raises(TypeError, match="frame"):
        crt.load(path, frame=0.5)


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("a.pdb", "gemmi"),
        ("a.xtc", "chemfiles"),
        ("a.mrc", "mrcfile"),
        ("a.nii", "nibabel"),
        ("a.tif", "tifffile"),
        ("a.las", "laspy"),
    ],
)
def test_a_missing_library_names_the_extra_that_has_it(tmp_path, monkeypatch, name, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match="clone") as raised:
        crt.load(write(tmp_path, name, "END\n"))
    (extra,) = re.findall(r'pip install "\.\[(\w+)\]"', str(raised.value))
    settings = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    assert library in " ".join(settings["project"]["optional-dependencies"][extra])


def test_tables_and_xyz_files_import_no_extra(tmp_path):
    paths = [write(tmp_path, "a.csv", "1,2,3\n"), write(tmp_path, "a.xyz", "1\n\nO 0 0 0\n")]
    script = "import sys, crt; [crt.load(path) for path in sys.argv[1:]]; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, *paths], text=True).split()
    assert not {"trimesh", "gemmi", "laspy", "imageio_ffmpeg"} & set(modules)
