"""Writes an RGB-D data set, reads it back, and checks that its points lie on the mesh."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

import crt

# A tube about a trefoil knot, about a metre wide.
along, around = np.mgrid[0 : 2 * np.pi : 400j, 0 : 2 * np.pi : 40j]
path = np.sin(along) + 2 * np.sin(2 * along), np.cos(along) - 2 * np.cos(2 * along)
spine = np.stack([*path, -np.sin(3 * along)], axis=-1)
side = np.cross(np.gradient(spine, axis=0), (0, 0, 1))
rise = np.cross(side, np.gradient(spine, axis=0))
side, rise = (axis / np.linalg.norm(axis, axis=-1, keepdims=True) for axis in (side, rise))
vertices = (spine + 0.5 * (np.cos(around)[..., None] * side + np.sin(around)[..., None] * rise)) / 6
index = np.arange(along.size).reshape(along.shape)
quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1)
stripes = crt.colormap(np.sin(3 * along + 0.5 * np.cos(around)).ravel(), "plasma")
scene = crt.Scene(crt.Mesh(vertices.reshape(-1, 3), quads.reshape(-1, 4), color=stripes))

folder = Path("rgbd")
folder.mkdir(exist_ok=True)
K, frames = [(300, 0, 159.5), (0, 300, 119.5), (0, 0, 1)], []
for i in range(8):
    _, pose = crt.Camera((0, 0, 1.7), (0, 0, 0)).orbit(45 * i, 25 * (-1) ** i).to_opencv()
    camera = crt.Camera.from_opencv(K, pose, (320, 240))
    image = crt.render(scene, camera, channels=("color", "depth"))
    image.save(folder / f"color{i}.png")
    image.save(folder / f"depth{i}.png", channel="depth", scale=1000)
    frames.append([matrix.tolist() for matrix in image.camera.to_opencv()])
(folder / "cameras.json").write_text(json.dumps(frames))

# From here on, only the files are used to find the points. A ray to each one checks it.
points, colors, pictures, errors = [], [], [], []
for i, (k, pose) in enumerate(json.loads((folder / "cameras.json").read_text())):
    color = np.asarray(Image.open(folder / f"color{i}.png"))
    depth = np.asarray(Image.open(folder / f"depth{i}.png")) / 1000
    rows, columns = np.nonzero(depth)
    local = np.linalg.inv(k) @ [columns, rows, np.ones(len(rows))] * depth[rows, columns]
    points.append((np.linalg.inv(pose) @ [*local, np.ones(len(rows))])[:3].T)
    eye = np.linalg.inv(pose)[:3, 3]
    errors.append(np.linalg.norm(scene.cast(eye, points[-1] - eye).point - points[-1], axis=1))
    colors.append(color[rows, columns])
    shades = np.array(crt.colormap(depth, "gray", vmin=1, vmax=2.5))[..., :3] * 255
    pictures.append(np.hstack([color, np.where(depth[..., None] > 0, shades, 255)]))
points, colors = np.concatenate(points), np.concatenate(colors)

close = np.mean(np.concatenate(errors) < 0.001)  # The files hold whole millimetres.
print(f"{close:.2%} of {len(points):,} points lie within a millimetre of the mesh")
assert close > 0.999  # A ray that only grazes the mesh may pass it the second time.

cloud = crt.Spheres(points, 0.002, color=colors)
fused = crt.render(cloud, crt.Camera.fit(cloud, (0.3, 0.2, 1)), width=400, height=600)
sheet = Image.fromarray(np.vstack(pictures[:4]).astype(np.uint8)).resize((400, fused.height))
Image.fromarray(np.hstack([sheet, fused.pixels])).save("rgbd.png")
