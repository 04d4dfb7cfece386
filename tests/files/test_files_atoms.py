import ase.build
import ase.io
import numpy as np
import pytest
from test_files import assert_refused, assert_same_picture, color_at, write

import crt

OXYGEN, HYDROGEN, IRON, CARBON = (255, 13, 13), (220, 220, 220), (224, 102, 51), (144, 144, 144)
EXTENDED = 'Lattice="9 0 0 0 9 0 0 0 9" Properties=id:I:1:pos:R:3:species:S:1 energy=-1'
CUBE = "pp pp pp\n-1 9\n-1 9\n-1 9"
CIF_COLUMNS = (
    "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id "
    "Cartn_x Cartn_y Cartn_z pdbx_PDB_model_num"
)


def dump(columns, rows, box=CUBE):
    head = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(rows)}\nITEM: BOX BOUNDS {box}\n"
    return f"{head}ITEM: ATOMS {columns}\n" + "".join(f"{row}\n" for row in rows)


def pdb_atom(name, x, element="", alternative=" "):
    place = f"{x:8.3f}{0:8.3f}{0:8.3f}"
    return f"HETATM    1 {name:<4}{alternative}HEM A   1    {place}  1.00  0.00{element:>12}\n"


def mmcif(*xs):
    head = "data_test\nloop_\n" + "".join(f"_atom_site.{name}\n" for name in CIF_COLUMNS.split())
    return head + "".join(f"HETATM 1 FE FE . HEM A . {x} 0 0 {n}\n" for n, x in enumerate(xs, 1))


def center(group):
    return group.bounds.mean(axis=0)


@pytest.mark.parametrize(
    "text",
    [
        "2\n\n8 0 0 0 0.1 0.2\n1 1 0 0 0.3 0.4\n\n",
        "\ufeff 2 \r\nhydroxyl\r\nO1\t0\t0\t0\r\n\r\nh\t1\t0\t0",
        "2\n-76.4 0 1\nO 0 0 0\nH 1 0 0\n",
        f"2\n{EXTENDED}\n7 0 0 0 O\n9 1 0 0 H\n",
    ],
)
def test_xyz_atoms(tmp_path, text):
    loaded = crt.load(write(tmp_path, "hydroxyl.xyz", text))
    assert (color_at(loaded, 0, 0), color_at(loaded, 1, 0)) == (OXYGEN, HYDROGEN)
    assert_same_picture(loaded, crt.molecule([(0, 0, 0), (1, 0, 0)], ["O", "H"]))


@pytest.mark.parametrize("count", ["", "2\n"])
def test_xyz_rows_of_six_whole_numbers_are_coloured_points(tmp_path, count):
    loaded = crt.load(write(tmp_path, "points.xyz", count + "8 0 0 0 200 0\n1 0 0 0 0 200\n"))
    assert (color_at(loaded, 8, 0), color_at(loaded, 1, 0)) == ((0, 200, 0), (0, 0, 200))


@pytest.mark.parametrize("text", ["\nA 0 0 0\nB 1 0 0", "Atoms. Timestep: 0\n1 0 0 0\n2 1 0 0"])
def test_xyz_types_that_are_not_elements_are_particles(tmp_path, text):
    loaded = crt.load(write(tmp_path, "beads.xyz", f"2\n{text}\n"))
    assert_same_picture(
        loaded, crt.load(write(tmp_path, "beads.dump", dump("type x y z", ["1 0 0 0", "2 1 0 0"])))
    )


@pytest.mark.parametrize(
    ("columns", "row", "box"),
    [
        ("xs ys zs vx", "0.5 0.25 1 7", CUBE),
        ("id type xu yu zu", "900 3 4 1.5 9", CUBE),
        ("id type z y x", "0 1 9 1.5 4", CUBE),
        # Edges (10, 0, 0), (-2, 6, 0) and (1, 0.5, 9) from the origin.
        ("xs ys zs", "0.3333333 0.1666667 1", "xy xz yz pp pp pp\n-2 11 -2\n0 6.5 1\n0 9 0.5"),
        ("xsu ysu zsu", "1 0.5 2", "abc origin\n2 1 0 1\n2 1 0 0\n0 0 4 1"),
    ],
)
def test_dump_positions_are_the_true_ones(tmp_path, columns, row, box):
    loaded = crt.load(write(tmp_path, "run.lammpstrj", dump(columns, [row], box)))
    np.testing.assert_allclose(center(loaded), (4, 1.5, 9), atol=1e-5)


def test_dump_types_are_not_elements_and_keep_their_colours(tmp_path):
    text = dump("type x y z", ["1 0 0 0", "8 1 0 0"]) + dump("type x y", ["8 1 0"])
    both, one = crt.load_frames(write(tmp_path, "run.dump", text))
    assert color_at(both, 1, 0) == color_at(one, 1, 0)
    assert len({color_at(both, 0, 0), color_at(both, 1, 0), OXYGEN, HYDROGEN}) == 4


def test_dump_rows_follow_ids_and_use_elements_and_radii(tmp_path):
    rows = ["20 H 3 0 0 0.5", "11 O 0 0 0 0.25"]
    loaded = crt.load(write(tmp_path, "run.dump", dump("id element x y z radius", rows)))
    hits = crt.Scene(loaded).cast([(0, 0, 1), (3, 0, 1)], (0, 0, -1))
    assert hits.primitive_id.tolist() == [0, 1]
    np.testing.assert_allclose(hits.t, [0.75, 0.5], rtol=1e-5)
    assert color_at(loaded, 0, 0) == OXYGEN


@pytest.mark.parametrize(
    ("name", "element", "color"), [("FE", "FE", IRON), ("FE", "", IRON), (" CA", "", CARBON)]
)
def test_pdb_elements(tmp_path, name, element, color):
    assert color_at(crt.load(write(tmp_path, "a.pdb", pdb_atom(name, 0, element))), 0, 0) == color


def test_pdb_keeps_one_conformation(tmp_path):
    text = pdb_atom(" C", 0, "C", "A") + pdb_atom(" C", 5, "C", "B") + pdb_atom(" C", 2, "C")
    np.testing.assert_allclose(center(crt.load(write(tmp_path, "a.pdb", text))), (1, 0, 0), 0, 1e-6)


TRAJECTORIES = {
    "a.xyz": "".join(f"1\n\nFe {x} 0 0\n\n" for x in range(3)),
    "a.lammpstrj": "".join(dump("element x y z", [f"Fe {x} 0 0"]) for x in range(3)),
    "models.pdb": "".join(f"MODEL {x + 1:8}\n{pdb_atom('FE', x)}ENDMDL\n" for x in range(3))
    + "END\n",
    "ends.pdb": "".join(f"{pdb_atom('FE', x)}END\n" for x in range(3)),
    "a.cif": mmcif(0, 1, 2),
}


@pytest.mark.parametrize("name", TRAJECTORIES)
def test_any_frame_loads(tmp_path, name):
    path = write(tmp_path, name, TRAJECTORIES[name])
    assert [round(center(group)[0]) for group in crt.load_frames(path)] == [0, 1, 2]
    assert [round(center(crt.load(path, frame))[0]) for frame in (0, 1, -1, -3)] == [0, 1, 2, 0]
    assert color_at(crt.load(path), 0, 0) == IRON
    for frame in (3, -4):
        assert_refused(path, "the file has 3", frame=frame)


def test_frames_before_a_cut_still_load(tmp_path):
    path = write(tmp_path, "running.xyz", TRAJECTORIES["a.xyz"] + "2\n\nFe 0 0 0\n")
    assert round(center(crt.load(path, 2))[0]) == 2
    assert_refused(path, "cut short", frame=3)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xyz", "3\n\nO 0 0 0\n", "announces 3 atoms and has 1"),
        ("a.xyz", f"{10**30}\n\nO 0 0 0\n", "cut short"),
        ("a.xyz", "2\n\nO 0 0 0\nH 0 0", "line 4 is cut short"),
        ("a.xyz", "1\n\nO 0 zero 0\n", "line 3, column 3"),
        ("a.xyz", "1\n\nO 0 0 0\nH 1 0 0\n", "line 4 follows .* only 1 atoms"),
        ("a.dump", dump("x y z", ["1 2 3"]) + "4 5 6\n", "line 11 follows"),
        ("a.dump", dump("x y z", ["1 2 3"])[:40], "cut short"),
        ("a.dump", dump("x y z vx", ["1 2 3"]), "line 10 .* is cut short"),
        ("a.dump", dump("vx vy vz", ["1 2 3"]), "no x y z"),
        ("a.pdb", pdb_atom("FE", 0)[:50], "line 1 is cut short"),
        ("a.pdb", "REMARK\n" + pdb_atom("FE", 1).replace("1.000", "1,000"), "line 2"),
        ("a.cif", mmcif(0, 1)[:-8], "cut short"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, name, text, cause):
    assert_refused(write(tmp_path, name, text), cause)


def test_a_crystal_cif_fills_its_cell(tmp_path):
    text = "data_iron\n" + "".join(f"_cell_length_{edge} 4\n" for edge in "abc")
    text += "".join(f"_cell_angle_{angle} 90\n" for angle in ("alpha", "beta", "gamma"))
    text += "_symmetry_space_group_name_H-M 'I m -3 m'\nloop_\n_atom_site_label\n"
    text += "".join(f"_atom_site_fract_{axis}\n" for axis in "xyz") + "Fe1 0 0 0\n"
    expected = crt.molecule([(2, 2, 2), *4 * np.indices((2, 2, 2)).reshape(3, -1).T], "Fe")
    assert_same_picture(crt.load(write(tmp_path, "iron.cif", text)), expected)


@pytest.mark.parametrize("style", ["ball-and-stick", "spacefill"])
def test_from_ase_equals_the_file_that_ase_writes(tmp_path, style):
    ethanol = ase.build.molecule("CH3CH2OH")
    ase.io.write(tmp_path / "ethanol.extxyz", ethanol)
    loaded = crt.load(tmp_path / "ethanol.extxyz", style=style)
    assert_same_picture(crt.from_ase(ethanol, style=style), loaded)
    with pytest.raises(TypeError, match=r"one ase\.Atoms"):
        crt.from_ase([ethanol])
