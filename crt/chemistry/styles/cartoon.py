"""Cartoons: helices as ribbons, strands as arrows, loops as tubes, and bases as plates."""

from dataclasses import replace
from typing import Any

import numpy as np

from crt.chemistry.cell import unit
from crt.chemistry.coloring import blended, blended_colors, colors_at, has_rows
from crt.chemistry.graphs import Indices, Mask
from crt.chemistry.polymers import Residues
from crt.chemistry.secondary import HELIX, LOOP, SHEET, secondary_structure
from crt.chemistry.styles.subject import Subject
from crt.chemistry.styles.sweep import Chain, Reals, Sections, Swept, sweep
from crt.scene.materials.color import Linear, linear, to_linear
from crt.scene.materials.models import Plastic
from crt.scene.materials.scales import MappedColors
from crt.scene.shapes.mesh import Mesh
from crt.scene.shapes.round import Cylinders
from crt.scene.shapes.shape import Shape

# In ångströms. A section is half its width, half its height, and the radius of its corners.
_HELIX_SECTION, _SHEET_SECTION = (1.25, 0.22, 0.22), (1.1, 0.26, 0.1)
_ARROW_WIDTH, _LOOP_RADIUS, _NUCLEIC_RADIUS, _BASE_RADIUS = 1.9, 0.28, 0.7, 0.25
# Highlights show which way a ribbon turns.
_GLOSS = Plastic(roughness=0.33)
_INNER_SHADE = 0.62
# Up to so many residues: the steps along each, and the vertices in each corner of a section.
_DETAIL = ((400, 12, 4), (3000, 8, 3), (30_000, 4, 2), (np.inf, 2, 2))
# The rings of the bases. A purine has both, and joins its sugar at N9; a pyrimidine does at N1.
_SIX_RING, _FIVE_RING = ("N1", "C2", "N3", "C4", "C5", "C6"), ("N9", "C8", "N7", "C5", "C4")


def cartoon(subject: Subject) -> list[Shape]:
    """One `Mesh` for all the backbones, and then the shapes of any bases."""
    subject = replace(subject, material=_GLOSS) if subject.material is None else subject
    residues = subject.particles.residues
    members = np.flatnonzero(residues.in_polymer)
    if len(members) == 0:
        raise ValueError(
            "the 'cartoon' style needs a protein or a nucleic acid, with columns 'name', 'residue' "
            "and 'residue_id', and here no two residues are linked; try the 'auto' style"
        )
    own, is_linked = np.arange(len(members)), residues.is_linked[members]
    chain = Chain(own - np.roll(is_linked, 1), own + is_linked)
    is_nucleic, rows = residues.is_nucleotide[members], residues.trace[members]
    kinds = np.where(is_nucleic, LOOP, secondary_structure(residues)[members])
    # One residue is too short for a ribbon.
    kinds[~np.logical_or(*(_goes_on(kinds, other) for other in chain))] = LOOP
    radii = np.where(is_nucleic, _NUCLEIC_RADIUS, _LOOP_RADIUS)
    if subject.radius is not None:
        radii = np.broadcast_to(subject.radius, len(subject.particles))[rows]

    _, steps, corner_size = next(detail for detail in _DETAIL if len(members) <= detail[0])
    places = np.linspace(-0.5, 0.5, steps + 1)
    trace = residues.positions(rows)
    points = _relaxed(trace, chain, kinds)
    centers, tangents = chain.spline(points, places)
    sides, _ = chain.spline(_sides(trace, chain, kinds), places)
    sections, caps = _sections(chain, kinds, radii, places)
    swept = sweep(centers, tangents, sides, sections, caps, corner_size)
    color = colors_at(_ring_colors(subject.color, rows, chain, places), swept.rings)
    # The colours of a colormap must go on matching its bar.
    if has_rows(color) and not isinstance(color, MappedColors):
        inward, _ = chain.spline(unit(chain.smoothed(trace) - trace), places)
        flatness = (kinds == HELIX)[:, None] * (sections.width - sections.height)
        color = _two_toned(color, swept, flatness[..., None] * inward)
    backbone = Mesh(
        swept.vertices, swept.faces, subject.material, color=color, normals=swept.normals
    )
    return [backbone, *_bases(subject, residues, members[is_nucleic], points[is_nucleic])]


def _goes_on(kinds: Indices, neighbors: Indices) -> Mask:
    """Whether each residue has that neighbour, and is of the same kind."""
    return np.asarray((kinds[neighbors] == kinds) & (neighbors != np.arange(len(kinds))))


def _relaxed(trace: Reals, chain: Chain, kinds: Indices) -> Reals:
    """The points to pass through: strands lose their pleats, and loops their sharpest corners."""
    pull = np.select([kinds == SHEET, kinds == LOOP], [1, 0.6]) * (chain.after - chain.before == 2)
    return np.asarray(trace + pull[:, None] * (chain.smoothed(trace) - trace))


def _sides(trace: Reals, chain: Chain, kinds: Indices) -> Reals:
    """The direction of the ribbon's width, which is the normal of each bend in the trace.

    It lies along a helix's cylinder and in the plane of a sheet, and needs no other atoms.
    """
    before, after = chain
    chords = unit(trace[after] - trace[before])
    sides = unit(np.cross(trace - trace[before], trace[after] - trace))
    own = np.arange(len(trace))
    sides = sides[np.select([before == own, after == own], [after, before], own)]
    is_straight = ~sides.any(axis=1)
    least_axes = np.eye(3)[np.abs(chords[is_straight]).argmin(axis=1)]
    sides[is_straight] = unit(np.cross(chords[is_straight], least_axes))
    # A strand bends to alternate sides, so normals are flipped to agree with the one before.
    agree = np.einsum("ij,ij->i", sides, sides[before]) >= 0
    sides *= np.cumprod(np.where(agree, 1, -1))[:, None]
    return np.where((kinds == SHEET)[:, None], unit(chain.smoothed(sides)), sides)


def _sections(chain: Chain, kinds: Indices, radii: Reals, places: Reals) -> tuple[Sections, Mask]:
    """The section at each ring, and the ends of pieces that need a cap."""
    from_before, to_after = (_goes_on(kinds, other)[:, None] for other in chain)
    is_helix, is_sheet = (kinds == HELIX)[:, None], (kinds == SHEET)[:, None]
    tube, share = blended(radii, *_neighbors(chain, places)), places + 0.5
    # A helix widens through its first residue, and narrows through its last.
    ramp = np.minimum(np.where(from_before, 1, share), np.where(to_after, 1, 1 - share))
    ramp = is_helix * ramp**2 * (3 - 2 * ramp)
    width, height, rounding = (
        np.where(is_sheet, flat, tube + ramp * (coiled - tube))
        for flat, coiled in zip(_SHEET_SECTION, _HELIX_SECTION, strict=True)
    )
    is_arrow = is_sheet & ~to_after
    tip = np.maximum(0.8 * tube, _SHEET_SECTION[2])
    width = np.where(is_arrow, _ARROW_WIDTH + share * (tip - _ARROW_WIDTH), width)
    own = np.arange(len(kinds))
    is_step = np.abs(width[:, 0] - width[chain.before, -1]) > 1e-6
    caps = [is_step | (chain.before == own), is_step[chain.after] | (chain.after == own)]
    return Sections(width, height, rounding), np.column_stack(caps)


def _neighbors(chain: Chain, places: Reals) -> tuple[Indices, Indices, Reals]:
    """For each ring: its residue, the neighbour that it lies toward, and how far toward it."""
    others = np.where(places < 0, chain.before[:, None], chain.after[:, None])
    own, shares = np.broadcast_arrays(np.arange(len(others))[:, None], np.abs(places))
    return own, others, shares


def _ring_colors(color: Any, rows: Indices, chain: Chain, places: Reals) -> Any:
    """A quantity changes smoothly along the chain. Other colours change between residues."""
    own, others, shares = (part.ravel() for part in _neighbors(chain, places))
    color = colors_at(color, rows)
    if isinstance(color, MappedColors):
        return blended_colors(color, own, others, shares)
    return colors_at(color, own)


def _two_toned(color: Any, swept: Swept, inward: Reals) -> Linear:
    """Darken the inner face of each helix, so that a turn stands out from the one behind it."""
    facing = np.einsum("ij,ij->i", swept.normals, inward.reshape(-1, 3)[swept.rings])
    rgba = to_linear("color", color, bright=True).rgba.copy()
    rgba[:, :3] *= 1 - _INNER_SHADE * np.clip(3 * facing, 0, 1)[:, None]
    return linear(rgba)


def _bases(subject: Subject, residues: Residues, members: Indices, roots: Reals) -> list[Shape]:
    """Plates with rounded rims, each on a stalk from its root in the backbone."""
    if len(members) == 0:
        return []
    six, five = (
        residues.positions(np.column_stack([residues.atom(name)[members] for name in ring]))
        for ring in (_SIX_RING, _FIVE_RING)
    )
    joints = np.where(np.isnan(five[:, 0]), six[:, 0], five[:, 0])
    rods, plates = [np.stack([roots, joints], axis=1)[:, None]], []
    for ring in (six, five):
        rods.append(np.stack([ring, np.roll(ring, -1, axis=1)], axis=2))
        middle = np.broadcast_to(ring.mean(axis=1, keepdims=True), ring.shape)
        fan = np.concatenate([rods[-1], middle[:, :, None]], axis=2)
        normal = unit(np.cross(fan[:, :, 0] - middle, fan[:, :, 1] - middle).sum(axis=1))
        lift = _BASE_RADIUS * normal[:, None, None]
        plates += [fan + lift, fan[:, :, ::-1] - lift]

    def present(parts: list[Any]) -> tuple[Reals, Any]:
        """The parts whose atoms are all there, and their colours."""
        corners = np.concatenate(parts, axis=1)
        is_whole = np.isfinite(corners).all(axis=(2, 3))
        owners = residues.trace[members[np.nonzero(is_whole)[0]]]
        return corners[is_whole], colors_at(subject.color, owners)

    (ends, rod_color), (corners, plate_color) = present(rods), present(plates)
    shapes: list[Shape] = []
    if len(ends):
        shapes.append(
            Cylinders(ends[:, 0], ends[:, 1], _BASE_RADIUS, subject.material, color=rod_color)
        )
    if len(corners):
        faces = np.arange(3 * len(corners)).reshape(-1, 3)
        shapes.append(Mesh(corners.reshape(-1, 3), faces, subject.material, face_color=plate_color))
    return shapes
