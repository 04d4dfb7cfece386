"""Files as common tools write them, where a plain reading would be wrong or would fail."""

import numpy as np
import pytest

import crt
from crt.cli import main

POINTS = np.random.default_rng(0).random((40, 3)).round(4)


def test_excels_own_encoding_keeps_the_names_of_columns(tmp_path):
    (tmp_path / "a.csv").write_text("X [µm];Y [µm];Z [µm];Température\n1;2;3;4,5\n", "cp1252")
    assert crt.read(tmp_path / "a.csv")["Température"].tolist() == [4.5]


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.txt", np.savetxt)])
def test_a_transposed_array_is_not_taken_for_three_points(tmp_path, name, save):
    save(tmp_path / name, POINTS.T)
    with pytest.raises(ValueError, match="a row or a column"):
        crt.read(tmp_path / name)
    assert crt.read(tmp_path / name, columns="x y z").positions.tolist() == POINTS[:3].T.tolist()


def test_rs_row_numbers_have_no_name_in_the_header(tmp_path):
    rows = (f'"{n}" {x} {y} {z}\n' for n, (x, y, z) in enumerate(POINTS, 1))
    (tmp_path / "a.txt").write_text('"x" "y" "z"\n' + "".join(rows))
    with pytest.warns(UserWarning, match="rows' numbers"):
        assert crt.read(tmp_path / "a.txt").positions.tolist() == POINTS.tolist()


def test_x_and_y_are_found_in_a_table_with_no_z(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("depth,y,x\n3,2,1\n")
    assert crt.read(path).positions.tolist() == [[1, 2, 3]]
    assert crt.read(path, columns="depth y x").positions.tolist() == [[1, 2, 0]]
    path.write_text("y,x,mass,size\n2,1,70,8\n")
    with pytest.warns(UserWarning, match="lie in a plane"):
        assert crt.read(path).positions.tolist() == [[1, 2, 0]]


def test_open3ds_extensions_tell_colours_from_normals(tmp_path):
    for name in "a.xyzrgb", "a.xyzn":
        (tmp_path / name).write_text("1 2 3 0.6 0.8 0\n")
    assert crt.read(tmp_path / "a.xyzrgb")["color"][0] == pytest.approx([0.6, 0.8, 0])
    assert list(crt.read(tmp_path / "a.xyzn").columns) == ["nx", "ny", "nz"]


def test_a_4d_array_is_frames_of_a_grid_unless_it_may_be_vectors(tmp_path):
    values = np.arange(2 * 4 * 5 * 6).reshape(2, 4, 5, 6)
    np.save(tmp_path / "a.npy", values)
    assert (crt.read(tmp_path / "a.npy", -1).values == values[1]).all()
    np.save(tmp_path / "a.npy", values.T)
    with pytest.raises(ValueError, match="grid of vectors"):
        crt.read(tmp_path / "a.npy")


@pytest.mark.parametrize("growth", [0, 0.1])
def test_an_xdatcar_with_a_fixed_or_a_changing_cell(tmp_path, growth):
    ase_io = pytest.importorskip("ase.io")
    frames = [pytest.importorskip("ase.build").bulk("NaCl", "rocksalt", 5.6) for _ in range(3)]
    for step, atoms in enumerate(frames):
        atoms.set_cell(atoms.cell * (1 + growth * step))
        atoms.positions = POINTS[step : step + 2] + 1
    path = tmp_path / "XDATCAR"
    ase_io.write(path, frames)
    if growth:  # ASE writes one header, where VASP writes one for each frame.
        texts = (ase_io.write(path, atoms) or path.read_text() for atoms in frames)
        path.write_text("".join(texts))
    for atoms, read in zip(frames, crt.read_frames(path), strict=True):
        np.testing.assert_allclose(read.cell, atoms.cell, atol=1e-5)
        np.testing.assert_allclose(read.positions, atoms.get_positions(wrap=True), atol=1e-5)
        assert read["element"].tolist() == ["Na", "Cl"]
    path.write_text(path.read_text()[:-45])
    with pytest.warns(UserWarning, match="frame 2 is left out"):
        assert len(list(crt.read_frames(path))) == 2


def test_the_command_lines_advice_names_options_and_other_routes(tmp_path, capsys):
    for name, advice in ("a.out", " --format="), ("a.vtu", "crt.from_pyvista"):
        (tmp_path / name).write_text("1 2 3\n")
        assert main(["info", str(tmp_path / name)]) == 1
        assert advice in capsys.readouterr().err


def test_true_and_false_select_and_colour_rows(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,z,ok,note\n1,2,3,True,true\n4,5,6,FALSE,maybe\n")
    points = crt.read(tmp_path / "a.csv")
    assert points[points["ok"]]["note"].tolist() == ["true"]
    assert len(points.draw(color_by="ok").legend) == 2
