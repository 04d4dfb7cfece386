"""The style "surface": the solvent-excluded surface, in the colours of the nearest atoms."""

from dataclasses import replace
from typing import Any

import numpy as np

from crt.chemistry.coloring import blended_colors, has_rows
from crt.chemistry.excluded import Reals, Surface, excluded_surface
from crt.chemistry.styles.balls import spacefill
from crt.chemistry.styles.subject import Subject
from crt.scene.scene import Scene
from crt.scene.shapes.mesh import Mesh
from crt.scene.shapes.round import Spheres
from crt.scene.shapes.shape import Shape

# The radius of a water molecule, in ångströms, and the same as a share of a typical atom's.
_PROBE, _PROBE_SHARE = 1.4, 0.8
# In ångströms, for an alpha carbon that stands for its whole residue.
_RESIDUE_RADIUS = 3.2


def surface(subject: Subject) -> list[Shape]:
    """One `Mesh`, or nothing if there are no particles."""
    particles = subject.particles
    if len(particles) == 0:
        return []
    centers, radii = particles.positions.astype(np.float64), _radii(subject)
    if not radii.any():
        raise ValueError("the 'surface' style needs a radius above 0")
    is_atomic = particles.atomic_numbers is not None or "residue" in particles
    probe = _PROBE if is_atomic else _PROBE_SHARE * float(np.median(radii[radii > 0]))
    found, color = excluded_surface(centers, radii, probe), subject.color
    if has_rows(color):
        color = _nearest_colors(color, centers, radii, found)
    return [Mesh(found.vertices, found.faces, subject.material, color=color, normals=found.normals)]


def _radii(subject: Subject) -> Reals:
    particles = subject.particles
    if subject.radius is None and "name" in particles:
        residues = particles.residues
        if len(residues) == len(particles) and residues.in_polymer.any():
            return np.full(len(particles), _RESIDUE_RADIUS)
    spheres = spacefill(replace(subject, color=None, material=None, bonds=None))[0]
    assert isinstance(spheres, Spheres)
    return np.broadcast_to(spheres.radius, len(particles)).astype(np.float64)


def _nearest_colors(color: Any, centers: Reals, radii: Reals, surface: Surface) -> Any:
    """The colour of each vertex's nearest atom.

    Beside a border, that of the next nearest is mixed in by how near it is. The border then runs
    smoothly through the triangles, rather than in steps along their edges.
    """
    vertices, faces, _, spacing = surface
    nearest = Scene(Spheres(centers, radii)).nearest(vertices).primitive_id
    owners = nearest[faces]
    across = owners[:, [1, 2, 0]]
    is_border = owners != across
    ends, rivals = faces[is_border], across[is_border]
    points = vertices.take(ends, axis=0)

    def gaps(rows: Any) -> Any:
        return np.linalg.norm(points - centers.take(rows, axis=0), axis=1) - radii[rows]

    closeness = (0.5 - (gaps(rivals) - gaps(nearest[ends])) / spacing).clip(0, 0.5)
    shares, others = np.zeros(len(vertices)), nearest.copy()
    np.maximum.at(shares, ends, closeness)
    is_next = closeness == shares[ends]
    others[ends[is_next]] = rivals[is_next]
    return blended_colors(color, nearest, others, shares)
