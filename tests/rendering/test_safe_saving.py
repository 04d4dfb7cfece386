"""A save writes the whole file or leaves the old one, and nothing else."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import crt
from crt.cli import main

NOISE = crt.Image(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8))
VIDEOS = "video.gif", "video.mp4", "video.webp"
PICTURES = "a.png", "a.jpg", "a.tif", "a.bmp", "a.ppm", "a.gif", "a.webp", "a.pdf", "a.npz", "a.exr"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")


def save(path):
    if path.suffix == ".exr":
        pytest.importorskip("OpenEXR")
    if path.name not in VIDEOS:
        return NOISE.save(path)
    pytest.importorskip("imageio_ffmpeg")
    return crt.save_video([NOISE, NOISE.pixels[::-1]], path)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@posix_only
@pytest.mark.parametrize("name", [*PICTURES, *VIDEOS])
def test_a_full_disk_leaves_the_old_file(tmp_path, name):
    import resource

    path = tmp_path / name
    save(path)
    size, limits = path.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_bytes(b"old")
    for room in size // 2, size - 10:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError, match=f"{name}|ffmpeg"):
                save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert contents(tmp_path) == {name: b"old"}


@posix_only
@pytest.mark.parametrize("name", ("a.png", "video.gif", "video.mp4"))
@pytest.mark.parametrize("protected", ("file", "folder"))
def test_write_protection_is_respected(tmp_path, name, protected):
    path = tmp_path / name
    path.write_bytes(b"old")
    (path if protected == "file" else tmp_path).chmod(0o555)
    with pytest.raises(PermissionError, match=protected) as error:
        save(path)
    assert error.value.filename == str(path) and contents(tmp_path) == {name: b"old"}


@posix_only
@pytest.mark.parametrize("name", ("a.gif", "a.mp4"))
def test_sigterm_ends_the_process_and_leaves_nothing(tmp_path, name):
    pytest.importorskip("imageio_ffmpeg")
    code = """if True:
        import signal, sys, numpy, crt
        def frames():
            yield from numpy.zeros((3, 200, 200, 3), "u1")
            signal.raise_signal(signal.SIGTERM)
        crt.save_video(frames(), sys.argv[1])
    """
    (tmp_path / name).write_bytes(b"old")
    done = subprocess.run([sys.executable, "-c", code, tmp_path / name], check=False)
    assert done.returncode == -signal.SIGTERM and contents(tmp_path) == {name: b"old"}


def test_a_programs_own_handler_keeps_its_signal(tmp_path):
    received = []

    def frames():
        signal.raise_signal(signal.SIGTERM)
        yield NOISE

    before = signal.getsignal(signal.SIGTERM)
    NOISE.save(tmp_path / "a.png")
    assert signal.signal(signal.SIGTERM, lambda number, _: received.append(number)) == before
    try:
        crt.save_video(frames(), tmp_path / "a.gif")
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert received == [signal.SIGTERM] * 2 and (tmp_path / "a.gif").exists()


def test_frames_left_by_a_longer_run_are_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.xyz").write_text("2\n\nC 0 0 0\nO 1.2 0 0\n")
    for count, stale in ("4", False), ("2", True):
        assert main(["render", "a.xyz", "--size", "8x6", "--turntable", count, "-o", "s.png"]) == 0
        assert ("s-0002.png to s-0003.png" in capsys.readouterr().err) == stale
