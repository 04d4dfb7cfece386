import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from test_files import link
from test_files_atoms import dump
from test_files_meshes import red_over_blue, textured_obj

import crt
from crt.cli import main
from crt.cli.views import guess_up

QUICK = ["--size", "32x24", "--samples", "1"]
# Red at the origin, and green, blue and black one step along x, y and z.
AXES = "0,0,0,255,0,0\n1,0,0,0,255,0\n0,1,0,0,0,255\n0,0,1,0,0,0\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("axes.csv").write_text(AXES)
    Path("run.xyz").write_text("".join(f"1\n\nO {x} 0 0\n" for x in (0, 2, 4)))
    return tmp_path


def pixels(path):
    with PIL.Image.open(path) as image:
        return np.asarray(image)


def render(*arguments):
    assert main(["render", *arguments, *QUICK]) == 0


def place(path, color):
    """The mean column and row of the pixels of one colour."""
    return np.argwhere((pixels(path) == color).all(axis=-1)).mean(axis=0)[::-1]


def test_render_needs_no_options_and_says_where_it_wrote(capsys):
    Path("one.xyz").write_text("1\n\nO 0 0 0\n")
    assert main(["render", "one.xyz", "--samples", "1"]) == 0
    assert capsys.readouterr() == ("Wrote one.png\n", "")
    picture = pixels("one.png")
    assert picture.shape == (600, 800, 3)
    assert picture[280:320, 380:420].mean(axis=(0, 1)).argmax() == 0


def test_a_default_name_replaces_nothing(folder):
    Path("a.png").write_bytes(red_over_blue())
    render(str(textured_obj(folder, "a.png")))
    assert Path("a.png").read_bytes() == red_over_blue()
    assert pixels("a-2.png").shape == (24, 32, 3)


@pytest.mark.parametrize("output", ["a.png", "a.obj", "link.png"])
def test_no_input_is_overwritten(folder, capsys, output):
    Path("a.png").write_bytes(red_over_blue())
    model = textured_obj(folder, "a.png")
    if output == "link.png":
        link(Path(output), model)
    before = Path(output).read_bytes()
    assert main(["render", "a.obj", "-o", output]) == 1
    assert "is an input" in capsys.readouterr().err
    assert Path(output).read_bytes() == before


@pytest.mark.parametrize(
    ("options", "rightmost", "highest"),
    [
        (["--view", "front"], (0, 255, 0), (0, 0, 0)),
        (["--view", "top"], (0, 255, 0), (0, 0, 255)),
        (["--view", "front", "--up", "y"], (0, 255, 0), (0, 0, 255)),
        (["--view", "-1,0,0", "--up", "y"], (0, 0, 0), (0, 0, 255)),
        (["--view", "x", "--up", "-z"], (0, 0, 0), (0, 0, 255)),
    ],
)
def test_view_and_up(options, rightmost, highest):
    render("axes.csv", "-o", "a.png", "--shading", "flat", "--orthographic", *options)
    (right_x, right_y), (high_x, high_y) = place("a.png", rightmost), place("a.png", highest)
    assert right_x > high_x + 3
    assert high_y < right_y - 3


@pytest.mark.parametrize(
    ("low", "high", "up"),
    [
        ((-1, 0, -1), (1, 5, 1), "y"),
        ((-1, -1, 0), (1, 1, 5), "z"),
        ((0, 0, 0), (1, 1, 1), "y"),
        ((665000, 5648000, 240), (665100, 5648100, 260), "z"),
    ],
)
def test_up_is_guessed_from_how_a_model_stands(low, high, up):
    assert guess_up(np.array([low, high], float)) == up


def test_background_floor_and_outline():
    def coverage(*options):
        command = ["render", "axes.csv", "-o", "a.png", "--size", "32x24", "--samples", "8"]
        assert main([*command, "--background", "transparent", *options]) == 0
        return pixels("a.png")[..., 3].sum()

    assert min(coverage("--floor"), coverage("--outline", "3")) > coverage()
    render("axes.csv", "-o", "a.png", "--background", "0,0,1")
    assert tuple(pixels("a.png")[0, 0]) == (0, 0, 255)


def test_channels_go_to_a_file_that_holds_them():
    render("axes.csv", "--channels", "depth,primitive_id")
    with np.load("axes.npz") as saved:
        assert saved["depth"].shape == (24, 32)
        assert saved["primitive_id"].max() == 3


def test_frame_chooses_the_frame():
    render("run.xyz", "--frame", "-1", "--channels", "position")
    with np.load("run.npz") as saved:
        assert np.nanmean(saved["position"][..., 0]) == pytest.approx(4, abs=0.4)


def test_all_frames_share_one_camera_that_sees_them_all():
    render("run.xyz", "--all-frames", "--view", "front", "--shading", "mask", "-o", "f.png")
    columns = [place(f"f-{index:04}.png", 255)[0] for index in range(3)]
    assert columns[0] < 8 < columns[1] < 24 < columns[2]


def test_a_turntable_goes_once_around():
    render("axes.csv", "--turntable", "2", "--view", "front", "--shading", "flat", "-o", "f.png")
    near, far = (place(f"f-{index:04}.png", (0, 255, 0))[0] for index in range(2))
    assert far < 16 < near
    assert main(["render", "--turntable", "axes.csv", "--shading", "flat", *QUICK]) == 0
    with PIL.Image.open("axes.gif") as video:
        assert video.n_frames == 90


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.ply", "absent.ply: No such file"),
        ("run.xyz --frame 7", "run.xyz: there is no frame 7"),
        ("axes.csv -o a.abc", "a.abc"),
        ("axes.csv -o a.mp4", "--turntable"),
        ("axes.csv -o absent/a.png", "no folder"),
        ("axes.csv -o .", "is a folder"),
        ("axes.csv --channels depth -o a.png", ".npz or .exr"),
        ("axes.csv --channels speed", "speed"),
        ("axes.csv --background nocolour", "nocolour"),
        ("axes.csv --size big", "WIDTHxHEIGHT"),
        ("axes.csv --scale-bar long", "expected a length"),
        ("axes.csv --colorbar -o a.exr", "cannot hold a figure"),
        ("axes.csv --colorbar --channels depth", "cannot hold --channels"),
        ("axes.csv --level 1", "no level"),
        ("axes.csv --cut x=9", "misses the model"),
        ("axes.csv --samples 0", "from 1 up"),
        ("axes.csv --view 0,0,0", "direction"),
        ("axes.csv --frame 1 --all-frames", "not allowed"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(folder, capsys, arguments, cause):
    with pytest.raises(SystemExit) as exited:
        sys.exit(main(["render", *arguments.split()]))
    (line,) = capsys.readouterr().err.splitlines()
    assert exited.value.code in (1, 2)
    assert line.startswith("crt: error: ")
    assert cause in line
    assert len(list(folder.iterdir())) == 2


def test_a_warning_is_one_line(folder, capsys):
    render(str(textured_obj(folder, "absent.png")), "--quiet")
    output, errors = capsys.readouterr()
    assert output == ""
    assert errors.startswith("crt: warning: ")
    assert errors.count("\n") == 1


def test_demo_defaults_to_weekend_and_takes_overrides(capsys):
    assert main(["demo", *QUICK]) == 0
    assert capsys.readouterr().out == "Wrote weekend.png\n"
    assert main(["demo", "mask", "-o", "m.png", *QUICK]) == 0
    assert pixels("weekend.png").shape == (24, 32, 3)
    assert np.unique(pixels("m.png")).tolist() == [0, 255]


def test_bench_reports_each_workload(capsys):
    assert main(["bench", "--quick", "--threads", "1"]) == 0
    assert capsys.readouterr().out.count(" ms") == 4


def test_the_module_runs_as_a_program():
    def run(*arguments):
        return subprocess.check_output([sys.executable, "-m", "crt", *arguments], text=True)

    info = run("info")
    assert all(word in info for word in (crt.__version__, crt.kernel.NAME, "threads"))
    assert "crt render bunny.ply" in run("render", "--help")


def write_run():
    frames = (dump("type x y z pe", ["1 2 4 4 1", f"2 6 4 4 {top}"]) for top in (2, 5))
    Path("dump.run").write_text("".join(frames))


def test_a_film_has_one_colour_range():
    write_run()
    options = ["--color-by", "pe", "--radius", "1.5", "--shading", "flat", "--all-frames"]
    for limits, low, high in ([], 1, 5), (["--range", "-3", "3"], -3, 3):
        render("dump.run", *options, *limits, "-o", "f.png")
        expected = np.rint(255 * crt.colormap(1, vmin=low, vmax=high))
        for name in ("f-0000.png", "f-0001.png"):
            assert (np.abs(pixels(name) - expected).max(axis=-1) <= 1).sum() > 20


def test_repeat_and_cell():
    write_run()
    options = ["--channels", "position", "--size", "200x150", "--samples", "1", "--radius", "1"]
    assert main(["render", "dump.run", "--repeat", "2x1x1", "--cell", *options]) == 0
    with np.load("dump.run.npz") as saved:
        x = saved["position"][..., 0]
    assert (np.nanmin(x), np.nanmax(x)) == pytest.approx((-1, 19), abs=0.3)


def test_info_lists_frames_columns_and_ranges(capsys):
    write_run()
    assert main(["info", "dump.run"]) == 0
    lines = {" ".join(line.split()) for line in capsys.readouterr().out.splitlines()}
    assert {"frames 2", "rows 2", "cell a 10", "x 2 to 6", "type 1, 2", "pe 1 to 5"} <= lines


def test_a_molecule_shows_its_broad_side_unless_a_view_is_given():
    ring = "".join(f"C 0 {1.4 * np.cos(a)} {1.4 * np.sin(a)}\n" for a in np.arange(6) * np.pi / 3)
    Path("ring.xyz").write_text(f"6\n\n{ring}")

    def width(*options):
        render("ring.xyz", "--shading", "mask", "-o", "a.png", *options)
        return pixels("a.png").any(axis=(0, 2)).sum()

    assert width() > 2 * width("--view", "front")


def test_a_pdf_or_svg_has_a_colour_bar_with_its_text_as_vectors():
    write_run()
    for name in "a.pdf", "a.svg":
        assert main(["render", "dump.run", "--color-by", "pe", "-o", name, "--samples", "1"]) == 0
    assert b"/FontFile2" in Path("a.pdf").read_bytes()
    # Matplotlib notes each text of an SVG in a comment.
    assert all(f"<!-- {text} -->" in Path("a.svg").read_text("utf-8") for text in ("pe", "2.0"))


def test_a_film_with_a_colour_bar_has_the_size_and_background_asked_for():
    write_run()
    options = ["--color-by", "pe", "--colorbar", "--all-frames", "--background", "navy"]
    assert main(["render", "dump.run", *options, "--size", "333x201", "-o", "f.png"]) == 0
    first, second = pixels("f-0000.png"), pixels("f-0001.png")
    assert first.shape == (201, 333, 3)
    assert tuple(first[0, 0]) == tuple(first[10, 20]) == (0, 0, 128)
    np.testing.assert_array_equal(first[:, -45:], second[:, -45:])
    assert np.abs(first[:, -45:] - (253, 231, 37)).max(axis=-1).min() < 20  # the top of viridis


def test_exposure_and_bounces():
    def light(*options):
        render("run.xyz", "--background", "black", "--channels", "albedo", "-o", "a.npz", *options)
        with np.load("a.npz") as saved:
            return saved["linear"].sum()

    assert light("--exposure", "-1") == pytest.approx(light() / 2, rel=1e-3)
    assert light("--bounces", "0") == 0


@pytest.mark.parametrize(
    ("where", "low", "high"), [("z", -1, 0), ("-z", 0, 1), ("+z=0.5", -1, 0.5), ("corner", -1, 1)]
)
def test_cut_removes_the_side_asked_for(where, low, high):
    Path("ball.csv").write_text("0,0,0\n")
    render("ball.csv", "--radius", "1", "--cut", where, "--channels", "position")
    with np.load("ball.npz") as saved:
        points = saved["position"].reshape(-1, 3)
    assert low - 1e-4 < np.nanmin(points[:, 2]) < np.nanmax(points[:, 2]) < high + 1e-4
    assert np.nanmin(np.linalg.norm(points, axis=1)) < (1 if where == "-z" else 0.6)


def test_a_film_from_a_molecules_best_side_holds_every_frame():
    water = "3\n\nO {0} {0} 0\nH {1} {0} 0.3\nH {0} {1} -0.5\n"
    Path("drift.xyz").write_text("".join(water.format(x, x + 0.85) for x in (0, 3)))
    render("drift.xyz", "--all-frames", "--shading", "mask", "-o", "f.png")
    for name in "f-0000.png", "f-0001.png":
        assert pixels(name)[1:-1, 1:-1].sum() == pixels(name).sum() > 0


def test_a_grid_is_drawn_with_no_options_or_with_a_level_a_mode_or_a_cut():
    np.save("ball.npy", 9 - np.linalg.norm(np.indices((21, 21, 21)) - 10, axis=0).clip(0, 9))

    def picture(*options):
        render("ball.npy", "--background", "transparent", "-o", "a.png", *options)
        return pixels("a.png").astype(int)

    glow = picture()
    assert glow[12, 16, 3] > 128 > glow[0, 0, 3]
    for options in ["--mode", "max"], ["--mode", "lit"], ["--cut", "corner"], ["--density", "0.01"]:
        assert np.abs(picture(*options) - glow).max() > 30
    render("ball.npy", "--level", "4", "--channels", "position")
    with np.load("ball.npz") as saved:
        radii = np.linalg.norm(saved["position"] - 10, axis=-1)
    assert (np.nanmin(radii), np.nanmax(radii)) == pytest.approx((5, 5), abs=0.15)


def test_a_small_cloud_in_a_large_grid_fills_the_picture():
    offsets = np.indices((50, 50, 50)) - np.reshape((10, 35, 20), (3, 1, 1, 1))
    np.save("puff.npy", 5 - np.linalg.norm(offsets, axis=0).clip(0, 5))
    render("puff.npy", "--background", "transparent")
    covered = pixels("puff.png")[..., 3] > 0
    assert covered.any(axis=1).sum() > 12
    assert covered.sum() == covered[1:-1, 1:-1].sum()
