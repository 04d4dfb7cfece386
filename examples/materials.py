"""The materials, lit by a panorama with a low sun. A path to an .hdr or .exr file works too."""

import numpy as np

import crt

down, across = np.mgrid[0:1:256j, 0:1:512j]
haze = np.exp(-7 * np.abs(down - 0.5))[..., None]
panorama = (1 - haze) * (0.2, 0.4, 0.85) + haze * (1, 0.85, 0.7)
panorama[np.hypot(down - 0.3, 2 * (across - 0.24)) < 0.03] = (300, 245, 175)

materials = [
    crt.Diffuse("#3f7fd0"),
    crt.Plastic("crimson", roughness=0.15),
    crt.Metal("#ffd98a", roughness=0.35),
    crt.Glass(),
    crt.Metal("silver"),
    crt.Glass(color="#b8f0dc", roughness=0.3),
]
centers = [(2.3 * x + 1.15 * row, 1, 2.6 * row) for row in (0, 1) for x in (-1, 0, 1)]
ground = crt.Plane((0, 0, 0), (0, 1, 0), crt.Diffuse(crt.Checker(0.85, 0.6)))
scene = crt.Scene([crt.Spheres(centers, 1, materials), ground], sky=crt.EnvironmentMap(panorama))
camera = crt.Camera((0.6, 7.5, 13), (0.6, 0.8, 1.4), fov=29, aperture=0.15)
crt.render(scene, camera, samples=128, tonemap="filmic", denoise=True).save("materials.png")
