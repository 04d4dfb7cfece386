"""Crystals: the filled cell, the bonds that a chemist would draw, and polyhedra."""

import itertools

import numpy as np
import pytest

import crt

spacegroup = pytest.importorskip("ase.spacegroup")
ConvexHull = pytest.importorskip("scipy.spatial").ConvexHull

THIRD, QUARTER, HALF, ZERO = (1 / 3, 2 / 3), (0.25,) * 3, (0.5,) * 3, (0, 0, 0)
# The space group, the cell's lengths, each site, and the neighbours that textbooks give.
MINERALS = {
    "periclase": (225, [4.212] * 3, {"Mg": ZERO, "O": HALF}, "Mg-O:6 O-Mg:6"),
    "galena": (225, [5.936] * 3, {"Pb": ZERO, "S": HALF}, "Pb-S:6 S-Pb:6"),
    "fluorite": (225, [5.463] * 3, {"Ca": ZERO, "F": QUARTER}, "Ca-F:8 F-Ca:4"),
    "iron": (229, [2.867] * 3, {"Fe": ZERO}, "Fe-Fe:8"),
    "copper": (225, [3.615] * 3, {"Cu": ZERO}, "Cu-Cu:12"),
    "magnesium": (194, [3.21, 3.21, 5.21], {"Mg": (*THIRD, 0.25)}, "Mg-Mg:12"),
    "silicon": (227, [5.431] * 3, {"Si": ZERO}, "Si-Si:4"),
    "cuprite": (224, [4.27] * 3, {"Cu": QUARTER, "O": ZERO}, "Cu-O:2 O-Cu:4"),
    "pyrite": (205, [5.417] * 3, {"Fe": ZERO, "S": (0.385,) * 3}, "Fe-S:6 S-Fe:3 S-S:1"),
    "rutile": (136, [4.594, 4.594, 2.959], {"Ti": ZERO, "O": (0.305, 0.305, 0)}, "Ti-O:6 O-Ti:3"),
    "quartz": (
        154,
        [4.916, 4.916, 5.405],
        {"Si": (0.4697, 0, 2 / 3), "O": (0.4135, 0.2669, 0.7858)},
        "Si-O:4 O-Si:2",
    ),
    "calcite": (
        167,
        [4.99, 4.99, 17.06],
        {"Ca": ZERO, "C": (0, 0, 0.25), "O": (0.257, 0, 0.25)},
        "Ca-O:6 C-O:3 O-C:1 O-Ca:2",
    ),
    "tausonite": (
        221,
        [3.905] * 3,
        {"Sr": HALF, "Ti": ZERO, "O": (0.5, 0, 0)},
        "Sr-O:12 Ti-O:6 O-Sr:4 O-Ti:2",
    ),
    "spinel": (
        227,
        [8.083] * 3,
        {"Mg": ZERO, "Al": (0.625,) * 3, "O": (0.388,) * 3},
        "Mg-O:4 Al-O:6 O-Al:3 O-Mg:1",
    ),
    "dry ice": (205, [5.624] * 3, {"C": ZERO, "O": (0.1185,) * 3}, "C-O:2 O-C:1"),
}


def mineral(name):
    group, lengths, sites, _ = MINERALS[name]
    cell = [*lengths, 90, 90, 120 if 143 <= group <= 194 else 90]
    atoms = spacegroup.crystal(list(sites), list(sites.values()), spacegroup=group, cellpar=cell)
    return crt.Particles(atoms.positions, cell=atoms.cell[:], crystal=True, element=atoms.numbers)


def bonded(drawing):
    """The pairs of spheres that the drawing's cylinders join, both ways round."""
    balls, sticks = drawing.shapes[:2]
    ends = np.stack([sticks.starts, sticks.ends], axis=1)
    pairs = np.linalg.norm(ends[:, :, None] - balls.centers, axis=3).argmin(axis=2)
    return np.concatenate([pairs, pairs[:, ::-1]])


def volume(mesh):
    return np.linalg.det(mesh.vertices[mesh.faces].astype(float)).sum() / 6


@pytest.mark.parametrize("name", MINERALS)
def test_coordination_numbers(name):
    unit_cell = mineral(name)
    crystal = unit_cell.repeat(3 if len(unit_cell) < 20 else 2)
    drawing = crystal.draw()
    elements, pairs = crystal["element"][drawing.rows], bonded(drawing)
    # Only the atoms that are well inside the block have all their neighbours in the picture.
    inverse = np.linalg.inv(crystal.cell)
    margins = 2.8 * np.linalg.norm(inverse, axis=0)
    inner = (np.abs(drawing.shapes[0].centers @ inverse - 0.5) < 0.5 - margins).all(axis=1)
    found = set()
    for row in np.flatnonzero(inner):
        others, counts = np.unique(elements[pairs[pairs[:, 0] == row, 1]], return_counts=True)
        found |= {f"{elements[row]}-{other}:{n}" for other, n in zip(others, counts, strict=True)}
    assert found == set(MINERALS[name][3].split())


@pytest.mark.parametrize(("name", "count"), [("iron", 9), ("copper", 14), ("periclase", 27)])
def test_a_cell_has_the_atoms_on_its_faces_and_corners(name, count):
    assert len(mineral(name).draw().shapes[0]) == count


@pytest.mark.parametrize("seed", range(4))
def test_molecules_stay_whole_wherever_the_faces_fall(seed):
    ice = mineral("dry ice")
    wrapped = (ice.positions + np.random.default_rng(seed).uniform(0, 6, 3)) % 5.624
    moved = crt.Particles(wrapped, cell=ice.cell, crystal=True, element=ice["element"])
    balls, sticks = moved.draw()
    assert (len(balls), len(sticks)) == (12, 8)
    assert np.allclose(np.linalg.norm(sticks.ends - sticks.starts, axis=1), 1.154, atol=0.01)


def test_duplicates_and_overlapping_partial_sites_are_drawn_once():
    places = [(2, 2, 2), (12, 2, 2), (6, 6, 6), (6.6, 6, 6)]
    columns = {"element": ["Ar", "Ar", "K", "Na"], "occupancy": [1, 1, 0.3, 0.7]}
    drawing = crt.Particles(places, cell=(10, 10, 10), crystal=True, **columns).draw()
    assert drawing.rows.tolist() == [0, 3]


def test_a_perovskite_is_whole_octahedra_around_its_small_cations():
    balls, _, hulls, *_ = drawing = mineral("tausonite").draw("auto")
    assert len(balls) == 1 + 8 + 12 + 24 and len(hulls) == 8 * 8
    assert volume(hulls) == pytest.approx(8 * 3.905**3 / 6, rel=1e-5)
    assert isinstance(drawing.shapes[-1], crt.Wireframe)


@pytest.mark.parametrize("name", ["periclase", "iron", "dry ice"])
def test_auto_draws_salts_metals_and_molecules_without_polyhedra(name):
    assert not any(isinstance(shape, crt.Mesh) for shape in mineral(name).draw("auto"))


@pytest.mark.parametrize("count", [4, 5, 8, 12, "cube"])
def test_a_polyhedron_is_the_convex_hull_of_its_corners(count):
    if count == "cube":
        corners = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
    else:
        corners = np.random.default_rng(count).normal(size=(count, 3))
    p = crt.Particles([ZERO, *corners], type=["A"] + ["B"] * len(corners))
    hulls, expected = p.draw("polyhedra", bonds={("A", "B"): 9}).shapes[2], ConvexHull(corners)
    assert len(hulls) == len(expected.simplices)
    assert volume(hulls) == pytest.approx(expected.volume, rel=1e-5)


def test_polyhedra_reach_across_the_faces_of_a_simulation_box():
    quartz = mineral("quartz")
    box = crt.Particles(quartz.positions, cell=quartz.cell, element=quartz["element"])
    assert len(box.draw("polyhedra").shapes[2]) == 3 * 4


@pytest.mark.parametrize("name", ["quartz", "spinel", "rutile"])
def test_a_cation_stays_inside_its_polyhedron_whose_colour_the_legend_has(name):
    crystal = mineral(name)
    balls, _, hulls, _ = drawing = crystal.draw("polyhedra")
    elements = crystal["element"][drawing.rows]
    is_cation = elements != "O"
    assert (crt.Scene(hulls).distance(balls.centers) > balls.radius)[is_cation].all()
    listed = crt.Diffuse([drawing.legend[element] for element in elements])
    assert np.allclose(balls.material.color.rgba, listed.color.rgba, atol=1e-4)


def test_no_polyhedra_is_a_warning():
    with pytest.warns(UserWarning, match="no polyhedra"):
        mineral("iron").draw("polyhedra")


def test_a_cell_in_the_wrong_units_is_refused():
    with pytest.raises(ValueError, match="too thin"):
        crt.Particles([ZERO], cell=[3e-10] * 3, crystal=True, element="Fe").draw()
