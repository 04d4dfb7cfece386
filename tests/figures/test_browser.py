"""The viewer in a real JupyterLab, in headless Chromium, with both on the loopback address."""

import base64
import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import crt

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if CHROMIUM is None:
    pytest.skip("needs a browser: there is no chromium on the PATH", allow_module_level=True)
for module in "anywidget", "jupyterlab":
    pytest.importorskip(module)
nbformat = pytest.importorskip("nbformat")
playwright = pytest.importorskip("playwright.sync_api")

PATIENCE = 120  # seconds; only a failure takes this long
SCENE = """
import crt, numpy as np
points = np.random.default_rng(0).random((200, 3))
scene = crt.Scene(crt.Spheres(points, 0.05, color=points))
options = {"width": 320, "samples": 16}
"""
CELLS = SCENE + "viewer = crt.view(scene, **options)\nviewer", "viewer.camera"
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
LAB_FLAGS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


def wait_for(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture
def notebook_url(tmp_path):
    """Runs a JupyterLab that keeps all its files in a temporary folder."""
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
    notebook.cells = [nbformat.v4.new_code_cell(source) for source in CELLS]
    nbformat.write(notebook, tmp_path / "view.ipynb")
    folders = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    environment["JUPYTER_TOKEN"] = token = secrets.token_hex()
    environment["PYTHONPATH"] = str(Path(crt.__file__).parents[1])
    command = [sys.executable, "-m", "jupyterlab", *LAB_FLAGS]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            record = tmp_path / "JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json"
            text = wait_for(lambda: server.poll() or (record.exists() and record.read_text()))
            yield f"http://127.0.0.1:{json.loads(text)['port']}/lab/tree/view.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.fixture
def page():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=BROWSER_FLAGS)
        page = browser.new_page(viewport={"width": 1100, "height": 900})
        page.set_default_timeout(1000 * PATIENCE)
        yield page
        browser.close()


def run_cell(page, index):
    page.evaluate(
        """async (index) => {
            jupyterapp.shell.currentWidget.content.activeCellIndex = index;
            await jupyterapp.commands.execute("notebook:run-cell");
        }""",
        index,
    )


def final_pixels(canvas):
    url = canvas.evaluate("canvas => canvas.dataset.status == 'final' && canvas.toDataURL()")
    return url and Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB")


def test_gestures_move_the_view_and_the_cameras_repr_renders_it(notebook_url, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(notebook_url)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )
    page.locator("#jupyterlab-splash").wait_for(state="detached")
    run_cell(page, 0)
    canvas, mouse, script = page.locator("canvas.crt-viewer"), page.mouse, {}
    exec(SCENE, script)  # noqa: S102

    def camera_on_show(old):
        """The notebook's own camera, once it is new and the canvas holds its picture."""
        run_cell(page, 1)
        source = page.locator(".jp-OutputArea-output").nth(1).inner_text()
        camera, pixels = eval(source, script), final_pixels(canvas)
        expected = crt.render(script["scene"], camera, **script["options"]).pixels.astype(int)
        is_shown = pixels and (np.abs(expected - pixels) > 8).mean() < 0.001
        return is_shown and repr(camera) != repr(old) and camera

    def after(gesture, old):
        before, box = final_pixels(canvas), canvas.bounding_box()
        mouse.move(box["x"] + 100, box["y"] + 100)
        gesture(box["x"] + 100, box["y"] + 100)
        page.evaluate("new Promise(requestAnimationFrame)")  # The last step is sent on a frame.
        camera = wait_for(lambda: camera_on_show(old))
        assert (np.asarray(final_pixels(canvas)) != before).mean() > 0.1
        return camera

    def drag(x, y):
        mouse.down()
        mouse.move(x + 60, y, steps=6)
        mouse.up()

    def shift_drag(x, y):
        page.keyboard.down("Shift")
        drag(x, y)
        page.keyboard.up("Shift")

    start = wait_for(lambda: camera_on_show(None))
    orbited = after(drag, start)
    assert tuple(orbited.position) == pytest.approx(tuple(start.orbit(-45).position))
    zoomed = after(lambda x, y: mouse.wheel(0, -200), orbited)
    assert (zoomed.position - start.look_at).length() < (start.position - start.look_at).length()
    panned = after(shift_drag, zoomed)
    assert panned.project(start.look_at, 320) == pytest.approx((159.5 + 60, 119.5))
    assert repr(after(mouse.dblclick, panned)) == repr(start)
    local = "http://127.0.0.1:", "blob:", "data:"
    assert [url for url in requests if not url.startswith(local)] == []
