"""A cumulus cloud in the sun."""

import numpy as np

import crt

rng = np.random.default_rng(4)
shape = (192, 112, 128)
x, y, z = np.meshgrid(*(np.arange(side) / 96 for side in shape), indexing="ij", sparse=True)

# The cloud is a heap of balls, whose edges are ruffled by noise of all sizes.
depth = np.full(shape, -1.0)
for _ in range(26):
    across, deep, size = rng.uniform(0.4, 1.6), rng.uniform(0.45, 0.9), rng.uniform(0.12, 0.24)
    height = 0.25 + rng.uniform(0, 0.62) * np.exp(-6 * (across - 0.9) ** 2)
    ball = size - np.sqrt((x - across) ** 2 + (y - height) ** 2 + (z - deep) ** 2)
    depth = np.maximum(depth, ball)
waves = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij", sparse=True)
spectrum = np.fft.fftn(rng.normal(size=shape)) / (sum(wave**2 for wave in waves) + 0.002) ** 1.15
noise = np.fft.ifftn(spectrum).real
values = np.clip(np.minimum(depth + 0.022 * noise / noise.std(), y - 0.13) / 0.04, 0, 1)

cloud = crt.Volume(values, 1 / 96, colormap=["white"], opacity=[0, 1], density=60, mode="lit")
sun = crt.DirectionalLight((1, -0.75, -0.5), color="#fff8e2", strength=1)
sky = crt.Gradient("#8fb4e0", "#0f3f9e")
camera = crt.Camera((1, 0.2, 4), (1, 0.55, 0.65), fov=23)
crt.render(crt.Scene(cloud, sun, sky), camera, samples=64, denoise=True).save("cloud.png")
