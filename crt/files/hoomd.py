"""HOOMD-blue's GSD files, parsed by the gsd library."""

from functools import partial
from typing import Any

import numpy as np

from crt.chemistry.particles import Particles, adopt
from crt.extras import require
from crt.files.source import Frames, Source

_COLUMNS = (
    "typeid", "diameter", "mass", "charge", "velocity", "orientation", "angmom", "moment_inertia",
    "body", "image",
)  # fmt: skip
_LOGGED = "particles/"


def gsd_frames(source: Source) -> Frames:
    """Give each frame, with the quantities logged for each particle among its columns."""
    trajectory = require("gsd.hoomd", "trajectory").open(source.plain_path(), "r")
    source.resources.callback(trajectory.close)
    yield from (partial(_parse_frame, trajectory, index) for index in range(len(trajectory)))


def _parse_frame(trajectory: Any, index: int) -> Particles:
    frame = trajectory[index]
    particles = frame.particles
    columns = {"type": np.array(particles.types)[particles.typeid]}
    columns |= {name: np.array(getattr(particles, name)) for name in _COLUMNS}
    for name, values in frame.log.items():
        if name.startswith(_LOGGED) and np.shape(values)[:1] == (particles.N,):
            columns[name.removeprefix(_LOGGED)] = np.array(values)
    # The box is three lengths and three tilt factors, and is centred on the origin.
    x, y, z, xy, xz, yz = frame.configuration.box.tolist()
    z = z if frame.configuration.dimensions == 3 else 0
    cell = np.array([(x, 0, 0), (xy * y, y, 0), (xz * z, yz * z, z)])
    bonds = np.array(frame.bonds.group, np.intp) if frame.bonds.N else None
    if bonds is not None and bonds.max() >= particles.N:
        raise ValueError(f"a bond joins particle {bonds.max()}, but there are {particles.N}")
    positions = np.array(particles.position)
    return adopt(positions, columns, cell=cell, origin=-cell.sum(axis=0) / 2, bonds=bonds)
