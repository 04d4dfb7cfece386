"""A million particles, coloured by a quantity, in their box."""

import numpy as np

import crt

# One phase of a separating mixture: the sites of a shaken lattice where a random field is high.
rng = np.random.default_rng(2)
side = 136
waves = np.linalg.norm(np.meshgrid(*[np.fft.fftfreq(side, 1 / side)] * 3), axis=0)
field = np.fft.ifftn(np.fft.fftn(rng.normal(size=waves.shape)) * np.exp(-((waves - 3) ** 2))).real
chosen = np.argsort(field, axis=None)[-1_000_000:]
xyz = np.column_stack(np.unravel_index(chosen, field.shape)) + rng.uniform(0.15, 0.85, (10**6, 3))

colors = crt.colormap(field.flat[chosen], "YlGnBu", vmin=-0.7 * field.std(), vmax=2.7 * field.std())
particles = crt.Spheres(xyz, radius=0.6, color=colors)
box = crt.Wireframe([(0, 0, 0), (side, side, side)])
crt.render([particles, box, crt.Floor()], up=(0, 0, 1)).save("particles.png")
