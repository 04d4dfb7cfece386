"""Elements, columns and bonds of PDB, CIF and XYZ files."""

import numpy as np
import pytest
from test_files import write

import crt


def record(serial, name, residue="SER", number=1, x=0.0, tail="", kind="ATOM", altloc=" "):
    place = f"{x:8.3f}{0:8.3f}{0:8.3f}"
    return (
        f"{kind:<6}{serial:>5} {name:<4}{altloc}{residue:<4}A{number:>4}    {place}  0.50 12.25"
        f"{tail:>14}\n"
    )


def read(folder, name, text):
    return crt.read(write(folder, name, text))


def crystal(group, *sites):
    text = "data_x\n" + "".join(f"_cell_length_{edge} 4\n" for edge in "abc")
    text += "".join(f"_cell_angle_{angle} 90\n" for angle in ("alpha", "beta", "gamma"))
    items = ("label", "fract_x", "fract_y", "fract_z", "occupancy")
    return "\n".join([text + group, "loop_", *(f"_atom_site_{item}" for item in items), *sites, ""])


@pytest.mark.parametrize(
    "atoms",
    [
        "CA SER C, HG SER H, OG SER O, NE2 HSD N, CD PRO C, 1HB ALA H, SG CYS S, HG21 THR H",
        "CA CA Ca, SOD SOD Na, CLA CLA Cl, NA NA+ Na, ZN ZN2 Zn, OH2 TIP3 O, MW SOL X, HW1 SOL H",
        "NA HEM N, FE HEM Fe, CL1 LIG Cl, BR LIG Br, CA LIG C, HO3' RA H",
    ],
)
def test_pdb_names_that_all_start_in_column_13(tmp_path, atoms):
    names, residues, elements = zip(*map(str.split, atoms.split(",")), strict=True)
    p = read(tmp_path, "a.pdb", "".join(map(record, range(9), names, residues, strict=False)))
    assert (tuple(p["element"]), tuple(p["residue"])) == (elements, residues)


def test_pdb_alignment_tells_two_letter_elements(tmp_path):
    text = record(1, "CO", "B12") + record(2, " CO", "B12")
    assert read(tmp_path, "a.pdb", text)["element"].tolist() == ["Co", "C"]


def test_coarse_grained_beads_get_no_elements(tmp_path):
    assert "element" not in read(tmp_path, "a.pdb", record(1, " BB") + record(2, " SC1"))


def test_an_old_pdb_keeps_its_order_and_columns(tmp_path):
    numbers = [1, 2, 1, 3, 2]
    text = "HELIX    1   1 SER A    2  SER A    3  1".ljust(72) + "1ABC   9\n"
    text += "".join(record(7, " CA", "SER", n, x, f"1ABC 1{x}2") for x, n in enumerate(numbers))
    p = read(tmp_path, "a.pdb", text)
    assert p["x"].tolist() == [0, 1, 2, 3, 4] and p["residue_id"].tolist() == numbers
    assert p["secondary_structure"].tolist() == ["loop", "helix", "loop", "helix", "helix"]
    first = [p[name][0] for name in ("element", "name", "chain", "occupancy", "b_factor", "hetero")]
    assert first == ["C", "CA", "A", 0.5, 12.25, False]


def test_a_pdb_with_more_atoms_than_serial_numbers_keeps_its_order(tmp_path):
    rows = np.arange(100_040)
    lines = [record(1, " O", "HOH", row // 10 % 9999, row % 997, "O  ") for row in rows.tolist()]
    np.testing.assert_array_equal(read(tmp_path, "a.pdb", "".join(lines))["x"], rows % 997)


def test_conect_settles_a_ligand_in_every_model_and_distances_do_the_rest(tmp_path):
    atoms = record(1, " N", x=-9) + record(2, " CA", x=-7.5)
    atoms += "".join(record(n, " C", "LIG", 2, x, kind="HETATM") for n, x in [(3, 0), (4, 1.5)])
    atoms += record(5, "FE", "LIG", 2, 5, kind="HETATM")
    text = f"MODEL 1\n{atoms}ENDMDL\nMODEL 2\n{atoms}ENDMDL\nCONECT    5    3    4\nEND\n"
    for _, sticks in crt.load_frames(write(tmp_path, "a.pdb", text)):
        ends = np.column_stack([sticks.starts[:, 0], sticks.ends[:, 0]])
        assert ends.tolist() == [[-9, -7.5], [0, 5], [1.5, 5]]


def test_alternative_conformations_are_kept_and_the_first_is_drawn(tmp_path):
    text = record(1, " CB", altloc="A") + record(2, " CB", x=5, altloc="B") + record(3, " N", x=9)
    p = read(tmp_path, "a.pdb", text)
    assert p["altloc"].tolist() == ["A", "B", ""] and p.draw().rows.tolist() == [0, 2]
    assert p[p["altloc"] != "A"].draw()[0].centers[:, 0].tolist() == [5, 9]


def test_mmcif_needs_few_items(tmp_path):
    items = ["label_atom_id", "label_comp_id", "Cartn_x", "Cartn_y", "Cartn_z", "B_iso_or_equiv"]
    text = "data_a\nloop_\n" + "".join(f"_atom_site.{item}\n" for item in items)
    p = read(tmp_path, "a.cif", text + '"O5\'" DA 0 0 0 ?\nCA GLY 1 2 3 7.5\n')
    assert (p["element"].tolist(), p["name"].tolist()) == (["O", "C"], ["O5'", "CA"])
    np.testing.assert_equal(p["b_factor"], [np.nan, 7.5])


@pytest.mark.parametrize("order", [1, -1])
def test_a_shared_site_is_its_main_element_once(tmp_path, order):
    sites = ["Ti1 0 0 0 0.9", "Zr1 0.5 0.5 0 0.1"][::order]
    p = read(tmp_path, "a.cif", crystal("_space_group_IT_number 225", *sites, "Wat1 .5 .5 .5 1"))
    assert sorted(p["element"]) == ["O"] * 4 + ["Ti"] * 4 and p.crystal


def test_a_space_group_with_two_origins_is_not_chosen_in_silence(tmp_path):
    with pytest.warns(UserWarning, match="two origins"):
        read(tmp_path, "a.cif", crystal("_space_group_IT_number 227", "Si1 0 0 0 1"))


@pytest.mark.parametrize(
    ("labels", "step", "elements"),
    [
        ("N CA C O", 1.45, "N C C O"),
        ("CA O CA O", 2.4, "Ca O Ca O"),
        ("NA CL NA CL", 2.8, "Na Cl Na Cl"),
        ("CO C", 1.8, "Co C"),
        ("HW1 OW HW2", 1.0, "H O H"),
        ("H O H M", 1.0, "H O H X"),
    ],
)
@pytest.mark.parametrize("head", ["{}\n\n", "{} atoms\ntitle\n", ""])
def test_xyz_labels_are_symbols_or_names_as_distances_allow(tmp_path, labels, step, elements, head):
    if not head and labels[1] == "W":
        head = "{}\n\n"  # Without a count, only a symbol marks the rows as atoms.
    rows = [f"{label} {step * n} 0 0\n" for n, label in enumerate(labels.split())]
    p = read(tmp_path, "a.xyz", head.format(len(rows)) + "".join(rows))
    assert " ".join(p["element"]) == elements


def test_one_unknown_label_is_named_and_spoils_no_other(tmp_path):
    with pytest.warns(UserWarning, match="labelled Zz"):
        p = read(tmp_path, "a.xyz", "3\n\nO 0 0 0\nH 1 0 0\nZz 5 0 0\n")
    assert len(p.draw()[1]) == 1
