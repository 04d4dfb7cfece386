import pickle

import ase.build
import numpy as np
import pytest
from ase.calculators.singlepoint import SinglePointCalculator
from test_files import color_at

import crt

LINE = np.array([(0, 0, 0), (3, 0, 0), (6, 0, 0), (9, 0, 0)], float)


def levels(rgb):
    return tuple(np.rint(255 * np.asarray(rgb)).astype(int).tolist())


def test_particles_are_immutable_copies_that_pickle():
    energy = np.arange(4.0)
    made = crt.Particles(LINE, cell=(9, 8, 7), bonds=[(0, 1)], energy=energy, element=8)
    energy[0] = 5
    for p in made, pickle.loads(pickle.dumps(made)):
        assert p["energy"].tolist() == [0, 1, 2, 3] and p["element"].tolist() == ["O"] * 4
        assert p["x"].tolist() == [0, 3, 6, 9] and p.cell.diagonal().tolist() == [9, 8, 7]
        assert not any(a.flags.writeable for a in (p.positions, p.cell, p.bonds, p["energy"]))
        with pytest.raises(AttributeError):
            p.cell = None


@pytest.mark.parametrize("seed", range(5))
def test_a_selection_keeps_the_bonds_among_its_rows(seed):
    rng = np.random.default_rng(seed)
    bonds = rng.integers(30, size=(60, 2))
    p = crt.Particles(rng.random((30, 3)), bonds=bonds, id=np.arange(30))
    for key in rng.random(30) < 0.6, rng.permutation(30)[:12], slice(None, None, 3), []:
        part, kept = p[key], np.arange(30)[key].tolist()
        assert part["id"].tolist() == kept
        assert part["id"][part.bonds].tolist() == [b for b in bonds.tolist() if {*b} <= {*kept}]


def test_a_selection_keeps_its_colours_and_its_size():
    p = crt.Particles(LINE, cell=(12, 12, 12), type=["a", "b", "b", "c"])
    whole, part = p.draw(), p[p["type"] == "b"].draw()
    assert part.legend == {"b": whole.legend["b"]}
    assert color_at(part, 3, 0) == levels(whole.legend["b"]) != color_at(whole, 0, 0)
    assert part[0].radius == whole[0].radius


def test_a_supercell_joins_bonds_across_the_faces():
    cell = [(4, 0, 0), (1, 5, 0), (0, 0, 6)]
    chain = crt.Particles([(1, 0, 0), (2.5, 0, 0), (3.8, 0, 0)], cell=cell, bonds=[(0, 1), (2, 0)])
    big = chain.repeat((3, 2, 1))
    assert len(big) == 18 and big.cell.tolist() == [[12, 0, 0], [2, 10, 0], [0, 0, 6]]
    lengths = np.linalg.norm(np.diff(big.positions[big.bonds], axis=1)[:, 0], axis=1)
    assert sorted(lengths.round(6)) == [1.2] * 4 + [1.5] * 6 + [10.8] * 2
    sticks = big.draw()[1]
    drawn = np.linalg.norm(sticks.ends - sticks.starts, axis=1)
    assert sorted(drawn.round(6)) == [0.6] * 4 + [1.2] * 4 + [1.5] * 6


def test_numbers_get_a_colormap_and_vectors_go_by_length():
    p = crt.Particles(LINE, energy=[0, 1, 2, 8], velocity=[(0, 0, 0), (0, -1, 0), *LINE[2:]])
    expected = crt.colormap([1.0], "magma", 0, 4)[0]
    for column in ("energy", "velocity"):
        drawing = p.draw(color_by=column, colormap="magma", vmax=4)
        np.testing.assert_allclose(color_at(drawing, 3, 0), levels(expected), atol=1)
        assert drawing.legend == {}


def test_many_labels_get_distinct_colours():
    legend = crt.Particles(np.zeros((30, 3)), type=np.arange(1, 31)).draw().legend
    assert len(set(legend.values())) == 30


@pytest.mark.parametrize("color", [["red", "blue"], np.array([(1.0, 0, 0), (0, 0, 1)])])
@pytest.mark.parametrize("style", ["ball-and-stick", "sticks"])
def test_bonds_take_any_spelling_of_their_atoms_colours(color, style):
    drawing = crt.Particles([(0, 0, 0), (1.5, 0, 0)], element="C").draw(style, color=color)
    assert (color_at(drawing, 0.7, 0), color_at(drawing, 0.8, 0)) == ((255, 0, 0), (0, 0, 255))


def test_cutoffs_choose_the_bonds():
    p = crt.Particles(LINE * 0.7, element=["Ti", "O", "O", "Ti"], type=[1, 2, 2, 1])
    assert len(p.draw(bonds={("Ti", "O"): 2.3})[1]) == 2
    assert len(p.draw(bonds={("O", "Ti"): 4.3, (2, 2): 2.3})[1]) == 5
    assert len(p.draw(bonds=[])) == 1


def test_a_crystal_gains_copies_after_its_own_rows_and_the_cell_starts_at_the_origin():
    p = crt.Particles([(1, 1, 1), (3, 3, 1)], cell=(4, 4, 4), origin=1, crystal=True, r=[0.5, 0.2])
    drawing = p.draw(radius="r", cell=True)
    balls, frame = drawing
    assert drawing.rows[:2].tolist() == [0, 1] and np.bincount(drawing.rows).tolist() == [8, 2]
    np.testing.assert_allclose(balls.radius, p["r"][drawing.rows])
    np.testing.assert_allclose(frame.bounds, [[1] * 3, [5] * 3], atol=0.02)


def test_from_ase_keeps_the_cell_arrays_and_results():
    atoms = ase.build.bulk("NaCl", "rocksalt", 5.6)
    atoms.set_tags([4, 5])
    atoms.calc = SinglePointCalculator(atoms, forces=[(1, 0, 0), (0, 2, 0)])
    p = crt.Particles.from_ase(atoms)
    assert p["element"].tolist() == ["Na", "Cl"] and p["tags"].tolist() == [4, 5]
    assert p["forces"][1, 1] == 2
    np.testing.assert_array_equal(p.cell, atoms.cell.array)


def test_from_mdanalysis_keeps_names_bonds_and_the_box():
    mda = pytest.importorskip("MDAnalysis")
    universe = mda.Universe.empty(4, trajectory=True)
    universe.add_TopologyAttr("names", ["N", "CA", "HG", "OG"])
    universe.add_TopologyAttr("resnames", ["SER"])
    universe.add_TopologyAttr("bonds", [(0, 1), (2, 3)])
    universe.atoms.positions, universe.dimensions = LINE, (10, 11, 12, 70, 80, 60)
    p = crt.Particles.from_mdanalysis(universe.atoms[1:])
    assert p["element"].tolist() == ["C", "H", "O"] and p.bonds.tolist() == [[1, 2]]
    np.testing.assert_allclose(p.cell, universe.trajectory.ts.triclinic_dimensions, atol=1e-5)
    assert len(crt.Particles.from_mdanalysis(universe)) == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: crt.Particles(LINE, energy=[1, 2]), "'energy' must have one value or 4"),
        (lambda p: crt.Particles(LINE, cell=[1, 2]), "cell must be"),
        (lambda p: p.draw(color_by="energi"), "color_by must be one of 'energy'"),
        (lambda p: p.draw(color="red", color_by="energy"), "not both"),
        (lambda p: p.draw(vmin=0), "need color_by"),
        (lambda p: p.draw(color_by="name", vmin=0), "holds labels"),
        (lambda p: p.draw(color=["red", "blue"]), "one colour or 4"),
        (lambda p: p.draw(cell=True), "no cell"),
        (lambda p: p.repeat(2), "no cell"),
        (lambda p: crt.Particles(LINE, cell=(1, 1, 1)).repeat(10**6), "limit"),
        (lambda p: p.draw(bonds={("Ti", "O"): 2}), "not an element or a type"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(crt.Particles(LINE, energy=1.0, name="a"))
