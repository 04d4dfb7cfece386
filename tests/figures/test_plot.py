"""Figures, measured in the pixels and the files that Matplotlib writes."""

import io
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import crt

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("agg")
plt = pytest.importorskip("matplotlib.pyplot")

FLAT = {"shading": "flat", "samples": 4}
POINTS = np.random.default_rng(0).random((50, 3))
FIGURES = [((3, 2), 72, None), ((2.3, 4.1), 217, "constrained"), ((7, 3), 150, "tight")]


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def cloud(**scale):
    return crt.Spheres(POINTS, 0.05, color=crt.colormap(POINTS[:, 0], **scale))


def saved(figure, form="png", **options):
    file = io.BytesIO()
    figure.savefig(file, format=form, **options)
    return np.asarray(Image.open(file))[..., :3] / 255 if form == "png" else file.getvalue()


def texts(figure):
    figure.canvas.draw()
    return [text.get_text() for text in figure.findobj(matplotlib.text.Text) if text.get_text()]


def alone(figure, artist, dpi):
    """How much of each pixel an artist covers."""
    figure.set_layout_engine("none")  # or each drawing would move the axes a little
    before = saved(figure, dpi=dpi)
    artist.set_alpha(0)
    after = saved(figure, dpi=dpi)
    artist.set_alpha(1)
    return (after - before)[..., 1]


def by_gid(ax, gid):
    return next(line for line in ax.lines if line.get_gid() == gid)


def test_it_shows_the_pixels_of_render_at_the_resolution_of_the_file():
    figure = plt.figure(figsize=(1.2, 0.9), dpi=50)
    ax = figure.add_axes((0, 0, 1, 1))
    assert crt.plot(cloud(), ax=ax, colorbar=False, samples=2) is ax
    for dpi in 50, 200:
        expected = crt.render(cloud(), width=round(1.2 * dpi), samples=2).pixels / 255
        assert np.abs(saved(figure, dpi=dpi) - expected).max() < 1.5 / 255
    assert b"/Height 270" in saved(figure, "pdf", dpi=300)


def test_a_laid_out_figure_renders_each_picture_once(monkeypatch):
    figure, panels = plt.subplots(1, 2, figsize=(4, 2), layout="constrained")
    for ax in panels:
        crt.plot(cloud(), ax=ax, **FLAT)
    calls = []

    def counted(*arguments, **options):
        calls.append(options["height"])
        return crt.render(*arguments, **options)

    monkeypatch.setattr("crt.figures.picture.render", counted)
    saved(figure, dpi=150, bbox_inches="tight")
    saved(figure, dpi=72)
    assert len(calls) == 2
    panels[0].set(xlim=(10, 10.001), ylim=(10.001, 10))  # a zoom asks for no more than the figure
    saved(figure, dpi=150)
    assert max(calls) <= 300


@pytest.mark.parametrize(("size", "dpi", "layout"), FIGURES)
@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_a_scale_bar_is_as_long_as_a_rod_of_its_length(size, dpi, layout, unit):
    figure, ax = plt.subplots(figsize=size, layout=layout)
    rod = crt.Box((0, 0, 0), np.array([3, 0.3, 0.3]) * unit, color="red")
    camera = crt.Camera.fit(rod, "front", orthographic=True, margin=0.3)
    crt.plot(rod, camera, ax=ax, scale_bar=(3 * unit, "3"), tonemap="linear", **FLAT)
    pixels = saved(figure, dpi=dpi)
    rod_length = (pixels[..., 0] - pixels[..., 1]).sum(axis=1).max()
    bar_length = alone(figure, by_gid(ax, "scale_bar"), dpi).sum(axis=1).max()
    assert rod_length > 50 and abs(bar_length - rod_length) < 1


@pytest.mark.parametrize(("size", "dpi", "layout"), FIGURES)
def test_ticks_lie_under_the_marks_at_their_values(size, dpi, layout):
    figure, ax = plt.subplots(figsize=size, layout=layout)
    frame = crt.Spheres([(5e6 - 7, -9, 0), (5e6 + 57, 21, 0)], 1, color="white")
    marks = crt.Spheres([(5e6 + x, 5, 0) for x in range(0, 51, 10)], 1.5, color="red")
    scene = crt.Scene([frame, marks])
    camera = crt.Camera.fit(scene, "front", orthographic=True)
    crt.plot(scene, camera, ax=ax, axes=True, shading="flat", tonemap="linear")

    def middles(cover):
        cover = cover.sum(axis=0)
        runs = np.split(np.arange(len(cover)), np.flatnonzero(np.diff(cover > 0.02)) + 1)[1::2]
        return np.array([np.average(run, weights=cover[run]) for run in runs])

    pixels = saved(figure, dpi=dpi)
    columns = middles(pixels[..., 0] - pixels[..., 1])
    ticks = middles(alone(figure, by_gid(ax, "x_ticks"), dpi))
    values = [int(text) - 5_000_000 for text in texts(figure) if re.fullmatch(r"50000\d\d", text)]
    assert len(ticks) == len(values) >= 2
    assert np.abs(ticks - columns[np.array(values) // 10]).max() < 1


def test_the_far_edges_of_the_box_are_hidden_behind_the_scene():
    ax = crt.plot(crt.Sphere((0, 0, 0), 1, color="red"), axes=True, **FLAT)
    with_box = saved(ax.figure)
    for line in ax.lines:
        line.set_alpha(0)
    without = saved(ax.figure)
    is_red = without[..., 1] < 0.01
    changed = (with_box != without).any(axis=2)
    assert changed.sum() > 1000 and (changed & is_red & (without[..., 0] > 0.99)).sum() < 12


@pytest.mark.parametrize("log", [False, True])
def test_a_bar_shows_the_colour_of_each_value(log):
    values = np.geomspace(1, 1000, len(POINTS))
    colors = crt.colormap(values, ["blue", "white", "red"], log=log, label="mass")
    figure = crt.plot(crt.Spheres(POINTS, color=colors), **FLAT).figure
    pixels, bar = saved(figure), figure.axes[1]
    assert bar.get_ylabel() == "mass" and bar.get_ylim() == pytest.approx((1, 1000))
    x, y = bar.transData.transform([(0.5, value) for value in values[25:-2]]).astype(int).T
    assert np.abs(pixels[len(pixels) - 1 - y, x] - colors[25:-2]).max() < 0.03


def test_there_is_one_bar_for_each_scale():
    def bars(*shapes, **options):
        return [ax.get_ylabel() for ax in crt.plot(shapes, **FLAT, **options).figure.axes[1:]]

    a, b, moved = cloud(label="a"), cloud(label="b"), np.eye(4)[None]
    assert bars(crt.Spheres(POINTS)) == bars(a, colorbar=False) == []
    assert bars(a, a.transformed(np.diag([1, 2, 3, 1]))) == ["a"]
    assert sorted(bars(crt.Group([a]), crt.Instances(b, moved))) == ["a", "b"]
    line = crt.Tubes([POINTS], color=crt.colormap(POINTS[:, 0], label="line"), smooth=True)
    assert bars(line.clipped((0.5, 0, 0), (1, 0, 0))) == ["line"]
    metals = crt.Spheres(POINTS, 1, [crt.Metal()] * 50, color=crt.colormap(range(50), label="n"))
    assert bars(metals) == ["n"]
    assert bars(crt.Instances(a, [moved[0]] * 2, color=crt.colormap([1, 2], label="c"))) == ["c"]
    field, same = POINTS.reshape(5, 5, 6), {"vmin": 0, "vmax": 1, "label": "field"}
    assert bars(crt.Volume(field, label="field")) == ["field"]
    assert bars(crt.Volume(field, **same), cloud(**same)) == ["field"]
    assert bars(crt.Instances(a, moved, color="red"), crt.Group([b], color="red")) == []
    assert bars(crt.Spheres(POINTS, color=crt.colormap(np.ones(50), label="one"))) == ["one"]
    with pytest.raises(ValueError, match="same vmin and vmax"):
        bars(*(cloud(vmax=n) for n in range(1, 10)))


def test_text_from_a_file_stays_text_in_the_file():
    names = np.resize(["_solvent", r"$\bad$", "50% & <b>"], len(POINTS))
    kinds = crt.Particles(POINTS, **{"$kind^$": names}).draw(color_by="$kind^$")
    labels = POINTS[:2], ["$5 to $6", r"$\frac$"]
    ax = crt.plot(
        [kinds, cloud(label="c_pe[$a_$]")], labels=labels, scale_bar=(0.5, "5 nm"), **FLAT
    )
    with matplotlib.rc_context({"svg.fonttype": "none", "pdf.compression": 0}):
        svg, pdf = saved(ax.figure, "svg").decode(), saved(ax.figure, "pdf")
    for text in "_solvent", r"$\bad$", "50% &amp; &lt;b&gt;", "$kind^$", "c_pe[$a_$]", *labels[1]:
        assert f">{text}</text>" in svg
    assert len(re.findall(rb"\bBT\n/F\d", pdf)) >= svg.count("</text>")  # text objects
    legend = ax.get_legend()
    for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True):
        assert handle.get_facecolor()[:3] == pytest.approx(kinds.legend[text.get_text()])


def test_a_long_legend_says_how_much_it_leaves_out():
    kinds = crt.Particles(POINTS, kind=np.arange(50).astype(str)).draw(color_by="kind")
    assert "and 15 more" in texts(crt.plot(kinds, **FLAT).figure)
    assert crt.plot(kinds, colorbar=False, **FLAT).get_legend() is None


def test_clipped_instances_keep_their_legend():
    kinds = crt.Particles(POINTS, kind="grain").draw(color_by="kind")
    cut = crt.Instances(kinds, [np.eye(4)]).clipped(POINTS.mean(axis=0), (1, 0, 0))
    assert "grain" in texts(crt.plot(cut, **FLAT).figure)


def test_a_label_points_at_its_point_and_one_out_of_view_is_left_out():
    ball, camera = crt.Sphere((0.5, 0.3, 0), 0.1, color="red"), crt.Camera((0, 0, 3), (0, 0, 0))
    labels = [ball.center, (0, 0, 9), (9, 0, 0)], ["ball", "behind", "beside"]
    ax = crt.plot(ball, camera, labels=labels, **FLAT)
    (label,) = ax.texts
    label.set_visible(False)
    pixels = saved(ax.figure)
    row, column = np.argwhere(pixels[..., 1] < 0.5).mean(axis=0) + 0.5
    assert ax.transData.transform(label.xy) == pytest.approx((column, len(pixels) - row), abs=1)


def test_the_tripod_points_along_the_axes():
    camera = crt.Camera.orthographic((5, 0, 0), (0, 0, 0), up=(0, 0, 1))
    ax = crt.plot(cloud(), camera, tripod=True, **FLAT)
    places = {text.get_text(): np.array(text.get_position()) for text in ax.texts}
    assert set(places) == {"y", "z"}  # x is seen end on
    assert np.sign(places["y"] - places["z"]).tolist() == [1, -1]


@pytest.mark.parametrize(("background", "ink"), [("black", "white"), ("transparent", "black")])
def test_the_scale_bar_stands_out_from_the_background(background, ink):
    ax = crt.plot(cloud(), scale_bar=(0.1, "bar"), background=background, **FLAT)
    assert by_gid(ax, "scale_bar").get_color() == ink


def test_a_given_size_region_or_camera_keeps_its_shape():
    def shape(camera=None, **options):
        ax = crt.plot(cloud(), camera, axes=camera is None, **FLAT, **options)
        saved(pickle.loads(pickle.dumps(ax.figure)), dpi=40)
        return ax.images[0].get_array().shape[:2]

    assert shape(width=200, height=160) == (160, 200)
    assert shape(region=(300, 200, 400, 250)) == (50, 100)
    assert shape(crt.Camera.from_rays(*crt.Camera.fit(cloud()).rays(20, 10))) == (10, 20)
    height, width = shape(crt.Camera.panorama((2, 2, 2), (0, 0, 0)))
    assert width == 2 * height
    with ThreadPoolExecutor(1) as executor:
        ax = crt.plot(cloud(), executor=executor, **FLAT)
    assert saved(ax.figure).std() > 0.05


def test_an_empty_scene_and_a_camera_inside_the_box_draw():
    saved(crt.plot([], axes=True, tripod=True, **FLAT).figure)
    ax = crt.plot(cloud(), crt.Camera((0.5, 0.5, 0.5), (0, 0, 0)), axes=True, **FLAT)
    assert saved(ax.figure).std() > 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale_bar": (1, "1"), "camera": crt.Camera()}, "orthographic"),
        ({"scale_bar": 1}, "scale_bar must be"),
        ({"scale_bar": (-1, "1")}, "scale_bar's length"),
        ({"scale_bar": (100, "1")}, "picture is only"),
        ({"labels": (POINTS, ["a"])}, "50 points but 1 texts"),
        ({"labels": (np.zeros((10_001, 3)), "a" * np.ones(10_001, object))}, "limit"),
        ({"axes": ("x", "y")}, "three titles"),
        ({"ax": "left"}, "ax must be"),
        ({"colorbar": "yes"}, "colorbar"),
        ({"samples": 0}, "samples"),
        ({"sample": 1}, "sample"),
        ({"channels": "depth"}, "color"),
    ],
)
def test_bad_input_is_refused_by_the_call_and_not_by_the_drawing(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        crt.plot(cloud(), **options)


def test_without_matplotlib_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        crt.plot(cloud())
