"""The styles that are made of spheres and cylinders."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.cell import crossings
from crt.chemistry.coloring import colors_at
from crt.chemistry.elements import VAN_DER_WAALS_RADII
from crt.chemistry.graphs import NO_BONDS, Indices
from crt.chemistry.styles.subject import Subject
from crt.scene.shapes.round import Cylinders, Spheres
from crt.scene.shapes.shape import Shape

if TYPE_CHECKING:
    from crt.chemistry.particles import Particles

# For atoms, as a share of the van der Waals radius and in ångströms.
_BALL_SCALE = 0.25
_STICK_RADIUS = 0.14
_LONE_STICK_RADIUS = 0.2
# For other particles, as shares of the full radius and of the smallest ball's radius.
_BEAD_SCALE = 0.5
_STICK_SCALE = 0.5


def own_radii(particles: Particles) -> NDArray[Any] | None:
    """The radii in a ``radius`` or ``diameter`` column."""
    for name, scale in (("radius", 1), ("diameter", 0.5)):
        values = particles.columns.get(name)
        if values is not None and values.ndim == 1 and values.dtype.kind in "fiu":
            return np.asarray(values * scale)
    return None


def points(subject: Subject) -> list[Shape]:
    """Spheres of the particles' own radii, or of one that suits their spacing."""
    radius = own_radii(subject.particles)
    spheres = _spheres(subject, subject.particles.defaults.radius if radius is None else radius)
    return [spheres, *_bonds_asked_for(subject, spheres)]


def spacefill(subject: Subject) -> list[Shape]:
    """Spheres of the van der Waals radii, for atoms that have no radii of their own."""
    numbers = _sizing_elements(subject.particles)
    if numbers is None:
        return points(subject)
    spheres = _spheres(subject, VAN_DER_WAALS_RADII[numbers])
    return [spheres, *_bonds_asked_for(subject, spheres)]


def ball_and_stick(subject: Subject, largest: Any = np.inf) -> list[Shape]:
    """Small spheres, joined by cylinders that take the colour of the nearer end.

    `largest` limits each atom's default radius.
    """
    particles = subject.particles
    numbers = _sizing_elements(particles)
    if numbers is not None:
        balls = _spheres(subject, np.minimum(_BALL_SCALE * VAN_DER_WAALS_RADII[numbers], largest))
        is_usual = subject.radius is None and np.isinf(largest).all()
        radius = _STICK_RADIUS if is_usual else _stick_radius(balls, _STICK_RADIUS)
        return [balls, *_cylinders(subject, subject.pairs(), radius)]
    if particles.bonds is None and subject.bonds is None:
        return points(subject)
    balls = _spheres(subject, _BEAD_SCALE * _full_radii(particles))
    return [balls, *_cylinders(subject, subject.pairs(), _stick_radius(balls))]


def sticks(subject: Subject) -> list[Shape]:
    """Cylinders alone. Each atom is a sphere of their radius, so that a lone ion still shows."""
    particles = subject.particles
    if _sizing_elements(particles) is None:
        joints = _spheres(subject, _BEAD_SCALE * _STICK_SCALE * _full_radii(particles))
    else:
        joints = _spheres(subject, _LONE_STICK_RADIUS)
    pairs, thinnest = subject.pairs(), float(np.min(joints.radius, initial=np.inf))
    # Slightly thinner, so that a stick's round end does not coincide with its atom's sphere.
    return [joints, *_cylinders(subject, pairs, 0.995 * thinnest)]


def _sizing_elements(particles: Particles) -> Indices | None:
    return particles.atomic_numbers if own_radii(particles) is None else None


def _full_radii(particles: Particles) -> Any:
    radii = own_radii(particles)
    if radii is None:
        return particles.defaults.radius or Spheres(particles.positions).radius
    return radii


def _spheres(subject: Subject, default_radius: Any) -> Spheres:
    radius = default_radius if subject.radius is None else subject.radius
    return Spheres(subject.particles.positions, radius, subject.material, color=subject.color)


def _stick_radius(balls: Spheres, limit: float = np.inf) -> float:
    return float(np.min(_STICK_SCALE * balls.radius, initial=limit))


def _bonds_asked_for(subject: Subject, spheres: Spheres) -> list[Shape]:
    pairs = NO_BONDS if subject.bonds is None else subject.pairs()
    return _cylinders(subject, pairs, _stick_radius(spheres)) if len(pairs) else []


def _cylinders(subject: Subject, pairs: Indices, radius: float) -> list[Shape]:
    """One cylinder for each bond. A listed bond across the cell becomes a half at each end."""
    if len(pairs) == 0:
        return []
    positions, cell = subject.particles.positions, subject.particles.cell
    starts, ends = positions[pairs[:, 0]], positions[pairs[:, 1]]
    if cell is not None and subject.bonds is None and subject.particles.bonds is not None:
        jumps = crossings(positions, pairs, cell)
        split = jumps.any(axis=1)
        half = (ends[split] - starts[split] - jumps[split] @ cell) / 2
        starts, ends = (
            np.concatenate([starts[~split], starts[split], ends[split]]),
            np.concatenate([ends[~split], starts[split] + half, ends[split] - half]),
        )
        pairs = np.concatenate([pairs[~split], pairs[split][:, [0, 0]], pairs[split][:, [1, 1]]])
    color = colors_at(subject.color, pairs)
    return [Cylinders(starts, ends, radius, subject.material, color=color)]
