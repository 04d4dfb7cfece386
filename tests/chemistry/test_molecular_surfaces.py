"""The solvent-excluded surface, against closed forms and brute force."""

import numpy as np
import pytest

import crt

PROBE = 1.4


def surface(positions, radius, **how):
    (mesh,) = crt.Particles(positions, element="C").draw("surface", radius=radius, **how)
    return mesh


def area(mesh):
    a, b, c = mesh.vertices[mesh.faces].astype(float).swapaxes(0, 1)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def on_sphere(count):
    heights, turns = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - 5**0.5)
    rims = np.sqrt(1 - heights**2)
    return np.column_stack([rims * np.cos(turns), rims * np.sin(turns), heights])


@pytest.mark.parametrize("offset", [0, 3e7])
@pytest.mark.parametrize("gap", [1.5, 3, 4.5])
def test_two_atoms_are_two_caps_and_a_torus(gap, offset):
    radius = 1.7
    angle = np.arcsin(gap / 2 / (radius + PROBE))
    caps = 4 * np.pi * radius**2 * (1 + np.sin(angle))
    torus = 4 * np.pi * PROBE * ((radius + PROBE) * np.cos(angle) * angle - PROBE * np.sin(angle))
    mesh = surface(np.array([(0, 0, 0), (0.6, 0.48, 0.64)]) * gap + offset, radius)
    assert area(mesh) == pytest.approx(caps + torus, rel=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_every_vertex_is_one_radius_from_where_the_probe_can_go(seed):
    KDTree = pytest.importorskip("scipy.spatial").KDTree
    rng = np.random.default_rng(seed)
    centers, radii = rng.uniform(0, 7, (15, 3)), rng.uniform(1.2, 2, 15)
    probes = (centers[:, None] + (radii + PROBE)[:, None, None] * on_sphere(8000)).reshape(-1, 3)
    is_free = (np.linalg.norm(probes[:, None] - centers, axis=2) > radii + PROBE - 1e-6).all(axis=1)
    errors = KDTree(probes[is_free]).query(surface(centers, radii).vertices)[0] - PROBE
    assert np.abs(errors).mean() < 0.04 and np.abs(errors).max() < 0.4


@pytest.mark.parametrize(("size", "has_cavity"), [(2.9, False), (4, True)])
def test_a_cavity_has_walls_only_if_the_probe_fits(size, has_cavity):
    mesh = surface(size * on_sphere(80), 1.7)
    assert (np.linalg.norm(mesh.vertices, axis=1).min() < size) == has_cavity
    # The mesh faces the solvent, in a cavity too.
    hit = crt.Scene(mesh).cast((0, 0, 0), (0.1, 0.2, 1))
    assert hit.front_face == has_cavity


def test_distant_molecules_and_slanted_fibres_keep_their_detail():
    far = np.array([(0, 0, 0), (5e3, 0, 0), (-2e3, 7e3, 9e3)])
    mesh = surface(far, 2)
    assert np.allclose(np.linalg.norm(mesh.vertices[:, None] - far, axis=2).min(1), 2, atol=0.03)
    slanted, level = (surface(np.outer(np.arange(250), d), 2) for d in ((2, 2, 1), (3, 0, 0)))
    assert area(slanted) == pytest.approx(area(level), rel=0.02)
    assert np.linalg.det(slanted.vertices[slanted.faces].astype(float)).sum() > 0


@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_particles_in_any_units_get_a_probe_to_match(scale):
    pair = np.array([(0, 0, 0), (2, 0, 0)])
    areas = [area(crt.Particles(s * pair).draw("surface", radius=s).shapes[0]) for s in (1, scale)]
    assert areas[1] / scale**2 == pytest.approx(areas[0], rel=0.01)


def test_each_point_takes_the_nearest_atoms_colour_or_value():
    pair = crt.Particles([(-1.5, 0, 0), (1.5, 0, 0)], element="C", charge=[-1.0, 1.0])
    (mesh,) = pair.draw("surface", color=["#ff0000", "#0000ff"])
    x = mesh.vertices[:, 0]
    assert np.allclose(mesh.material.color.rgba[x < -0.5, :3], (1, 0, 0))
    assert np.allclose(mesh.material.color.rgba[x > 0.5, :3], (0, 0, 1))
    values = pair.draw("surface", color_by="charge").shapes[0].material.color.values
    assert np.array_equal(np.sign(values)[np.abs(x) > 0.01], np.sign(x)[np.abs(x) > 0.01])


def test_a_proteins_surface_leaves_its_pocket_open(protease):
    scene = crt.Scene(protease.draw("surface"))
    assert scene.contains(protease.positions[~protease["hetero"]]).all()
    assert scene.contains(protease.positions[protease["residue"] == "478"]).mean() < 0.2


def test_no_atoms_have_no_surface_and_no_radius_is_refused():
    assert len(crt.Particles(np.empty((0, 3))).draw("surface")) == 0
    with pytest.raises(ValueError, match="radius"):
        surface([(0, 0, 0)], 0)
