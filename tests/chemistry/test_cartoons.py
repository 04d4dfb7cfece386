"""Cartoons, the assignment of helices and sheets, and the style "auto" for molecules."""

import pickle

import numpy as np
import pytest

import crt

# For the two chains of the protease, from MDTraj 1.11's `compute_dssp`.
DSSP = (
    "CEEECCCCCEEEEEECCEEEEEEECCCCCCEEECCCCCCCCCEEEEEECCCCEEEEEEEEEEEEEECCEEEEEEEEECCCCCCEECHHHHCCCCCEEEC"
    "CEEECCCCCEEEEEECCEEEEEEECCCCCCCEECCCCCCCCCEEEEEEECCEEEEEEEEEEEEEEECCEEEEEEEEECCCCCCEECHHHHCCCCCEEEC"
)
ALPHA, THREE_TEN, BETA = (-57, -47), (-49, -26), (-120, 130)


def rebuilt(p, positions=None, without=(), **columns):
    kept = {name: values for name, values in p.columns.items() if name not in without}
    return crt.Particles(p.positions if positions is None else positions, **kept | columns)


def peptide(count, phi, psi):
    """The N, CA and C atoms of polyalanine, from its bond lengths, angles and torsions."""
    atoms = [np.array(p, float) for p in [(0, 0, 0), (1.46, 0, 0), (2.0, 1.42, 0)]]
    for length, *angles in [(1.33, 116, psi), (1.46, 122, 180), (1.52, 111, phi)] * (count - 1):
        (a, b, c), (bend, twist) = atoms[-3:], np.radians(angles)
        along = (c - b) / np.linalg.norm(c - b)
        normal = np.cross(b - a, along) / np.linalg.norm(np.cross(b - a, along))
        across = np.cos(twist) * np.cross(normal, along) + np.sin(twist) * normal
        atoms.append(c + length * (np.sin(bend) * across - np.cos(bend) * along))
    numbers, names = np.repeat(np.arange(count), 3), ["N", "CA", "C"] * count
    return crt.Particles(
        atoms, element=["N", "C", "C"] * count, name=names, residue="ALA", residue_id=numbers
    )


def structure(p):
    """C, H or E for each alpha carbon, read from the colours of a drawing."""
    drawing = p.draw("points", color_by="secondary_structure")
    colors = drawing.shapes[0].material.color.rgba[p["name"] == "CA", :3]
    keys = np.array(list(drawing.legend.values())) ** 2.2
    nearest = np.linalg.norm(colors[:, None] - keys, axis=2).argmin(axis=1)
    return np.array([{"loop": "C", "helix": "H", "sheet": "E"}[n] for n in drawing.legend])[nearest]


def gaps(points, shape):
    """The distance from each point to the nearest vertex."""
    return np.array([np.linalg.norm(shape.vertices - point, axis=1).min() for point in points])


@pytest.mark.parametrize(
    ("atoms", "least"), [("N CA C O", 0.95), ("N CA C", 0.95), ("CA", 0.8)], ids=str
)
def test_assigned_structure_agrees_with_dssp(protease, atoms, least):
    backbone = protease[np.isin(protease["name"], atoms.split()) & ~protease["hetero"]]
    found = structure(rebuilt(backbone, without=["secondary_structure"]))
    assert np.mean(found == list(DSSP)) >= least


@pytest.mark.parametrize(("angles", "kind"), [(ALPHA, "H"), (THREE_TEN, "H"), (BETA, "C")])
def test_ideal_helices_are_helices_and_a_lone_strand_is_no_sheet(angles, kind):
    assert set(structure(peptide(16, *angles))[2:-2]) == {kind}


def test_the_files_records_outrank_the_backbone():
    assert set(structure(rebuilt(peptide(9, *ALPHA), secondary_structure="sheet"))) == {"E"}


def test_a_cartoon_follows_the_alpha_carbons_and_is_closed(protease):
    (ribbon,) = protease.draw("cartoon")
    assert gaps(protease.positions[protease["name"] == "CA"], ribbon).max() < 1.8
    corners = ribbon.vertices[ribbon.faces].astype(float)
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert np.linalg.norm(areas.sum(axis=0)) < 1e-3 * np.linalg.norm(areas, axis=1).sum()
    assert np.linalg.det(corners - corners.mean(axis=(0, 1))).sum() > 0


def test_a_strand_has_its_arrowhead_at_the_c_terminus():
    strand = rebuilt(peptide(8, *BETA), secondary_structure="sheet")
    vertices, trace = strand.draw("cartoon").shapes[0].vertices, strand.positions[1::3]
    axis = (trace[6] - trace[0]) / np.linalg.norm(trace[6] - trace[0])
    widths = np.linalg.norm(np.cross(vertices - trace.mean(axis=0), axis), axis=1)
    assert (vertices[widths.argmax()] - trace[6]) @ axis > 0


@pytest.mark.parametrize("names", [["N", "CA", "C"], ["CA"]])
def test_a_break_is_left_open(names):
    whole = peptide(16, *BETA)
    cut = whole[~np.isin(whole["residue_id"], (5, 6, 7)) & np.isin(whole["name"], names)]
    assert gaps([whole.positions[3 * 6 + 1]], cut.draw("auto").shapes[0]) > 4


def test_insertion_codes_and_alternative_conformations_change_nothing():
    plain = peptide(12, *ALPHA)
    coded = rebuilt(plain, residue_id=52, insertion_code=np.repeat(list("ABCDEFGHIJKL"), 3))
    twice = plain[np.repeat(np.arange(36), 2)]
    shifts = np.tile([(0, 0, 0), (0.7, 0, 0)], (36, 1))
    twice = rebuilt(twice, twice.positions + shifts, altloc=["A", "B"] * 36)
    for p in (coded, twice):
        assert np.array_equal(*(q.draw("auto").shapes[0].vertices for q in (p, plain)))


def test_missing_atoms_leave_no_debris(protease):
    protein = protease[~protease["hetero"]]
    is_lost = (protein["name"] == "CA") & (protein["residue_id"] % 9 == 0)
    is_lost |= np.isin(protein["name"], ("N", "CA", "C")) & (protein["residue_id"] == 41)
    (ribbon,) = protein[~is_lost].draw("auto")
    assert gaps(protein.positions[is_lost & (protein["residue_id"] != 41)], ribbon).max() < 2.5


def test_a_nucleic_acid_shows_each_base():
    hexagon = 1.4 * np.array([(np.cos(a), np.sin(a), 0) for a in np.arange(6) * np.pi / 3])
    unit = np.vstack([(7, 1, 1), (5, 0, 0), hexagon])
    positions = np.vstack([unit + np.array([0, 0, 4 * step]) for step in range(6)])
    names = ["P", "C3'", "N1", "C2", "N3", "C4", "C5", "C6"] * 6
    strand = crt.Particles(positions, name=names, residue="DC", residue_id=np.arange(48) // 8)
    hits = crt.Scene(strand.draw("auto")).cast(
        [(0.1, 0.2, 4 * i + 2) for i in range(6)], (0, 0, -1)
    )
    assert np.allclose(hits.t, 1.75, atol=0.01)


def test_auto_draws_the_ligand_as_sticks_and_no_water(protease):
    _, atoms, sticks = drawing = protease.draw("auto")
    assert protease["residue"][drawing.rows].tolist() == ["478"] * 35
    assert len(sticks) == 37  # 35 atoms and three rings
    assert list(drawing.legend) == ["A", "B"]
    by_sequence = protease.draw("auto", color_by="sequence").shapes[1]
    assert np.array_equal(by_sequence.material.color.rgba, atoms.material.color.rgba)
    assert pickle.loads(pickle.dumps(drawing)).view == drawing.view


def test_only_the_backbone_sets_a_cartoons_colour_range(protease):
    values = np.where(protease["name"] == "CA", protease["residue_id"], 500)
    cartoon = rebuilt(protease, value=values).draw("cartoon", color_by="value")
    scale = cartoon.shapes[0].material.color.scale
    assert (scale.vmin, scale.vmax) == pytest.approx((1, 99), abs=3)


@pytest.mark.parametrize("value", [7.0, np.nan])
def test_a_column_without_a_range_still_colours_a_cartoon(value):
    assert len(rebuilt(peptide(8, *ALPHA), value=value).draw("cartoon", color_by="value")) == 1


@pytest.mark.parametrize("seed", range(3))
def test_auto_turns_a_flat_molecule_to_face_the_camera(seed):
    turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    ring = [(1.4 * np.cos(a), 1.4 * np.sin(a), 0) for a in np.arange(6) * np.pi / 3]
    view_from, _ = crt.Particles(ring @ turn, element="C").draw("auto").view
    assert abs(turn[2] @ view_from) > 0.95


def test_without_a_style_a_protein_is_one_ball_for_each_atom(protease):
    balls, _ = protease.draw()
    assert np.allclose(balls.centers, protease.positions)


def test_a_cartoon_needs_a_polymer():
    with pytest.raises(ValueError, match="needs a protein or a nucleic acid"):
        crt.molecule([(0, 0, 0)], "C", style="cartoon")


def test_a_helix_is_darker_inside():
    helix = peptide(20, *ALPHA)
    (ribbon,) = helix.draw("cartoon", color=np.ones((60, 3)))
    trace = helix.positions[1::3]
    axis = np.linalg.svd(trace - trace.mean(axis=0))[2][0]
    offsets = ribbon.vertices - trace.mean(axis=0)
    radii = np.linalg.norm(np.cross(offsets, axis), axis=1)[np.abs(offsets @ axis) < 8]
    light = ribbon.material.color.rgba[np.abs(offsets @ axis) < 8, 0]
    assert light[radii < np.median(radii)].mean() < 0.6 < light[radii > np.median(radii)].mean()
