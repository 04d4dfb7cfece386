import numpy as np
import pytest
from test_files import color_at

import crt
from crt.chemistry.bonds import find_bonds
from crt.chemistry.elements import COVALENT_RADII, SYMBOLS, atomic_numbers

WATER = [(0, 0, 0), (0.96, 0, 0), (-0.24, 0.93, 0)]


def test_atoms_and_half_bonds_take_the_elements_colours():
    water = crt.molecule(WATER, ["O", "H", "H"])
    assert color_at(water, 0, 0) == color_at(water, 0.44, 0) == (255, 13, 13)
    assert color_at(water, 0.96, 0) == color_at(water, 0.52, 0) == (220, 220, 220)


def test_spacefill_draws_van_der_waals_spheres_and_no_bonds():
    (atoms,) = crt.molecule(WATER, ["O", "H", "H"], style="spacefill")
    np.testing.assert_allclose(atoms.bounds[:, 2], [-1.5, 1.5], rtol=1e-6)


def test_given_bonds_replace_found_ones():
    def hits(bonds):
        scene = crt.Scene(crt.molecule(WATER, [8, 1, 1], bonds))
        return scene.cast([(0.5, 0, 5), (0.36, 0.465, 5)], (0, 0, -1)).hit.tolist()

    assert hits(None) == [True, False]
    assert hits([(1, 2)]) == [False, True]
    assert hits([]) == [False, False]


def test_labels_name_elements_in_any_spelling():
    labels = ["Fe", "FE", " fe ", "Fe2+", "Fe12", "26", "26.0", "D", "Og", "Qq", "119", ""]
    assert atomic_numbers(labels).tolist() == [26] * 7 + [1, 118, -1, -1, -1]
    assert [SYMBOLS[number] for number in (1, 6, 79, 92)] == ["H", "C", "Au", "U"]


@pytest.mark.parametrize("offset", [0, -5e6])
def test_found_bonds_equal_brute_force(offset):
    rng = np.random.default_rng(1)
    positions = rng.random((900, 3)) * (30, 20, 12) + offset
    positions[7] += 1e12
    numbers = rng.choice([0, 1, 6, 8, 16, 26, 55], len(positions))
    lengths = np.linalg.norm(positions[:, None] - positions, axis=-1)
    radii = COVALENT_RADII[numbers]
    bonded = (lengths >= 0.4) & (lengths <= radii[:, None] + radii + 0.45)
    expected = np.argwhere(np.triu(bonded & np.outer(numbers > 0, numbers > 0)))
    assert len(expected) > 500
    np.testing.assert_array_equal(find_bonds(positions, numbers), expected)


def test_a_lattice_larger_than_one_batch_has_every_bond():
    side = 27
    positions = 1.5 * np.indices((side,) * 3).reshape(3, -1).T
    assert len(find_bonds(positions, np.full(side**3, 6))) == 3 * side**2 * (side - 1)


def test_no_atoms_give_an_empty_scene():
    scene = crt.Scene(crt.molecule(np.empty((0, 3)), []))
    assert not scene.cast((0, 0, 5), (0, 0, -1)).hit


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((WATER, ["O", "Qq", "H"]), "elements row 1 is 'Qq'"),
        ((WATER, ["O", "H"]), "elements must be one value or 3"),
        ((WATER, "O", [(0, 1), (1, 3)]), "bonds .* row 1"),
        ((WATER, "O", [(0, -1)]), "bonds .* row 0"),
        ((WATER, "O", [(0, 1, 2)]), "bonds must have shape"),
        ((WATER, "O", None, "ribbons"), "style must be"),
        ((WATER, "O", None, "cartoon"), "needs a protein"),
        (([(0, 0, 0), (np.nan, 0, 0)], "O"), "row 1"),
        ((np.zeros((100_000, 3)), "C"), "too dense"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        crt.molecule(*arguments)


@pytest.mark.parametrize("style", ["ball-and-stick", "spacefill", "auto"])
def test_nanometres_are_noticed(style):
    with pytest.warns(UserWarning, match="nanometres"):
        crt.molecule([(0, 0, 0), (0.096, 0, 0), (-0.024, 0.093, 0)], ["O", "H", "H"], style=style)


def test_a_metal_complex_bonds_to_its_donors_and_not_through_them():
    # Two magnesium ions, 2.9 Å apart, share two oxygens.
    places = [(-1.45, 0, 0), (1.45, 0, 0), (0, 1.45, 0), (0, -1.45, 0)]
    _, sticks = crt.molecule(places, ["Mg", "Mg", "O", "O"])
    assert np.allclose(np.linalg.norm(sticks.ends - sticks.starts, axis=1), [1.45 * 2**0.5] * 4)
