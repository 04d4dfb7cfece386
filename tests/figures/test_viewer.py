"""The viewer's Python half, driven by the messages that the browser sends."""

import io
import sys
import threading

import numpy as np
import pytest
from PIL import Image

import crt

pytest.importorskip("anywidget")

SMALL = {"width": 64, "samples": 2}
POINTS = np.random.default_rng(0).random((40, 3))
CLOUD = crt.Scene(crt.Spheres(POINTS, 0.08, color=POINTS), up=(0, 0, 1))
CAMERAS = {
    "default": None,
    "orthographic": crt.Camera.fit(CLOUD, orthographic=True),
    "top": crt.Camera.fit(CLOUD, "top"),
    "upside down": crt.Camera.fit(CLOUD).orbit(0, 120),
    "lens": crt.Camera((3, 2, 1), (0.5, 0.5, 0.5), aperture=0.1),
    "opencv": crt.Camera.from_opencv(*crt.Camera.fit(CLOUD).to_opencv(), (800, 600)),
}


def send(viewer, **message):
    viewer._handle_custom_msg(message, [])


def shown(viewer):
    return np.asarray(Image.open(io.BytesIO(viewer._frame)))


def differ(a, b):
    return (np.abs(a.astype(int) - b) > 8).mean()


@pytest.mark.parametrize("name", CAMERAS)
def test_it_shows_what_render_does_and_the_cameras_repr_repeats_it(name):
    viewer = crt.view(CLOUD, CAMERAS[name], **SMALL)
    first = viewer.image.pixels
    assert differ(first, crt.render(CLOUD, CAMERAS[name], **SMALL).pixels) < 0.005
    send(viewer, orbit=[0.2, -0.1], pan=[0.05, 0.1], zoom=[0.3])
    moved = viewer.image.pixels
    assert viewer.status == "final" and np.array_equal(shown(viewer), moved)
    assert differ(moved, first) > 0.1
    pasted = eval(repr(viewer.camera), {"crt": crt})
    assert differ(moved, crt.render(CLOUD, pasted, **SMALL).pixels) < 0.005
    send(viewer, reset=True)
    assert np.array_equal(viewer.image.pixels, first)


@pytest.mark.parametrize("name", ["default", "orthographic", "opencv"])
def test_the_scene_follows_the_pointer(name):
    viewer = crt.view(CLOUD, CAMERAS[name], **SMALL)
    right, _, back, _ = viewer.camera.to_opengl()[:3].T
    pivot = np.array(viewer.camera.look_at)
    assert np.linalg.norm(pivot - 0.5) < 0.3
    points = pivot + np.array([0 * right, 0.1 * right, 0.1 * back])

    def after(**message):
        send(viewer, reset=True, **message)
        return viewer.camera.project(points, 64, 48)

    start = after()
    assert after(pan=[0.25, 0.125])[:2] == pytest.approx(np.add(start[:2], (12, 6)))
    assert after(zoom=[np.log(2)])[1] - start[0] == pytest.approx(2 * (start[1] - start[0]))
    turned = after(orbit=[0.1, 0.1])
    assert turned[0] == pytest.approx(start[0]) and (turned[2] > start[2] + 0.3).all()


def test_no_gesture_breaks_the_camera():
    viewer = crt.view(CLOUD, **SMALL)
    for message in [{"orbit": [7.3, 50]}] * 2 + [{"zoom": [5]}] * 20 + [{"zoom": [-50]}] * 5:
        send(viewer, **message)
    assert viewer.camera.to_opengl()[2, 1] > 0 and viewer.image.height == 48


def test_a_move_abandons_the_render_of_the_old_view():
    viewer = crt.view(CLOUD, width=256, samples=1 << 20)  # It would take many minutes.
    stages, drafted = [], threading.Semaphore(0)

    def note(change):
        stages.append(change.new)
        if change.new == "draft":
            drafted.release()

    viewer.observe(note, "status")
    try:
        for _ in range(2):
            send(viewer, orbit=[0.1, 0])
            assert drafted.acquire(timeout=60)
            threading.Event().wait(0.1)
    finally:
        viewer.close()
    assert stages[-3:] == ["draft", "preview", "draft"]
    with pytest.raises(ValueError, match="closed"):
        _ = viewer.image


def test_an_unfinished_render_does_not_keep_python_from_exiting(run_python):
    code = """
        import crt, time
        viewer = crt.view(crt.Sphere((0, 0, 0), 1), samples=1 << 20)
        while viewer.status != "draft":
            time.sleep(0.05)
        print("left")
    """
    assert run_python(code) == "left"


def test_the_camera_can_be_set_and_keeps_an_unusual_aspect():
    viewer = crt.view(CLOUD, width=60, height=20, samples=1, background="transparent")
    viewer.camera = crt.Camera.fit(CLOUD, "left")
    assert viewer.image.pixels.shape == shown(viewer).shape == (20, 60, 4)
    assert viewer.camera.size == (60, 20) and viewer.camera.position.x < 0


def test_an_error_on_the_thread_is_shown_and_raised(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyoidn", None)
    viewer = crt.view(CLOUD, denoise=True, **SMALL)
    with pytest.raises(ImportError, match="denoise"):
        _ = viewer.image
    assert "pyoidn" in viewer.status


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": -1}, "samples"),
        ({"region": (0, 0, 8, 8)}, "region"),
        ({"colour": "red"}, "colour"),
        ({"camera": "top"}, "camera"),
        ({"camera": crt.Camera.from_rays((0, 0, 0), np.ones((3, 4, 3)))}, "from_rays"),
    ],
)
def test_bad_input_is_refused_by_the_call(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        crt.view(CLOUD, **options)
