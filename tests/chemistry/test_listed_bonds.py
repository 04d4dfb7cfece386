"""The bonds and beads of files whose distances would mislead."""

import numpy as np
import pytest

import crt

pytest.importorskip("gemmi")


def pdb(folder, atoms, spacing, tail=""):
    lines = [
        f"ATOM  {row + 1:>5} {name:<4} {residue:<4}A{number:>4}    {spacing * row:8.3f}{0:8.3f}"
        f"{0:8.3f}\n"
        for row, (name, residue, number) in enumerate(atoms)
    ]
    (folder / "a.pdb").write_text("".join(lines) + tail)
    return crt.read(folder / "a.pdb")


def test_conect_joins_a_chain_of_alpha_carbons(tmp_path):
    atoms = [(" CA", "GLY", number) for number in range(3)]
    _, sticks = pdb(tmp_path, atoms, 3.8, "CONECT    1    2\nCONECT    2    3\n").draw()
    assert len(sticks) == 2


@pytest.mark.parametrize("names", ["NC3 PO4 GL1 GL2 C1A C2A", "HEAD C1 C2 C3 C4 C5"])
def test_the_beads_of_a_lipid_are_types(tmp_path, names):
    beads = pdb(tmp_path, [(name, "LIP", 1) for name in names.split()], 4.7)
    assert "element" not in beads and beads["type"].tolist() == names.split()


def test_a_whole_backbone_is_atoms_however_far_apart(tmp_path):
    atoms = pdb(tmp_path, [(name, "SER", 1) for name in ("N", "CA", "C", "O", "CB", "OG")], 5)
    assert "".join(atoms["element"]) == "NCCOCO"


def test_mmcif_lists_a_long_bond_to_a_metal_but_no_hydrogen_bond(tmp_path):
    site = "type_symbol label_atom_id auth_asym_id auth_seq_id Cartn_x Cartn_y Cartn_z"
    ends = [
        f"ptnr{end}_{item}"
        for end in (1, 2)
        for item in ("auth_asym_id", "auth_seq_id", "label_atom_id")
    ]
    lines = ["data_x", "loop_", *(f"_atom_site.{item}" for item in site.split())]
    lines += ["ZN ZN A 1 0 0 0", "O O A 2 2.9 0 0", "N N A 3 5.7 0 0", "loop_"]
    lines += [f"_struct_conn.{item}" for item in ("conn_type_id", *ends)]
    lines += ["metalc A 1 ZN A 2 O", "hydrog A 2 O A 3 N", ""]
    (tmp_path / "a.cif").write_text("\n".join(lines))
    _, sticks = crt.load(tmp_path / "a.cif")
    assert np.allclose(sticks.ends - sticks.starts, [(2.9, 0, 0)])
