"""A field of arrows: the spins of a magnetic skyrmion, coloured by their vertical part."""

import numpy as np

import crt

row, column = np.mgrid[-12:13, -12:13].reshape(2, -1)
sites = np.column_stack([column + row / 2, row * 3**0.5 / 2, 0 * row])
sites = sites[np.linalg.norm(sites, axis=1) < 9.3]

tilt = np.pi * np.linalg.norm(sites, axis=1) / 9.3
turn = np.arctan2(sites[:, 1], sites[:, 0]) + np.pi / 2
spins = np.column_stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), -np.cos(tilt)])

colors = crt.colormap(spins[:, 2], "turbo", vmin=-1.3, vmax=1.3)
arrows = crt.Arrows(sites - 0.7 * spins, 1.4 * spins, radius=0.12, color=colors)
crt.render([arrows, crt.Floor()], up=(0, 0, 1)).save("arrows.png")
