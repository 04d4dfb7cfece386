"""A spinning lidar among moving cars: each part of its turn sees the street at a later time."""

import numpy as np
from PIL import Image

import crt

UP = (0, 0, 1)
TURN_SECONDS, SECTORS, BEAMS, COLUMNS = 0.1, 36, 96, 1440
SENSOR = np.array((0, 0, 2.6))

rng = np.random.default_rng(5)
blocks = []
for x in range(-24, 24, 8):
    blocks.append(crt.Box((x, 11 + rng.uniform(0, 2), 0), (x + 7, 20, rng.uniform(5, 9))))
    blocks.append(crt.Cylinders([(x + 3, 8.5, 0)], [(x + 3, 8.5, 3)], 0.2))
    blocks.append(crt.Spheres(rng.normal((x + 3, 8.5, 3.8), 0.55, (40, 3)), 0.5))
axles = np.array([(-1.3, 0, 0.35), (1.3, 0, 0.35)])
car = crt.Group(
    [
        crt.Box((-2.1, -0.9, 0.3), (2.1, 0.9, 0.95)),
        crt.Box((-1.3, -0.8, 0.95), (0.9, 0.8, 1.55)),
        crt.Cylinders(np.add(axles, (0, -1, 0)), np.add(axles, (0, 1, 0)), 0.35, caps="flat"),
    ]
)
# Where each car starts, and its speed along the street in metres a second.
traffic = [(-11, 4.5, -14), (-1, 5.5, -14), (8, 4, -14), (-9, -3, 16), (2, -6, 16), (9, -2.5, 16)]
street = crt.Scene([*[car] * len(traffic), crt.Group(blocks), crt.Plane((0, 0, 0), UP)], up=UP)


def street_at(seconds):
    placements = {}
    for object_id, (x, y, speed) in enumerate(traffic):
        placements[object_id] = np.eye(4)
        placements[object_id][:2, 3] = x + speed * seconds, y
    return street.moved(placements)


sectors = []
for sector in range(SECTORS):
    edges = 360 * np.array([sector, sector + 1]) / SECTORS - 180
    lidar = crt.Camera.panorama(
        SENSOR, np.add(SENSOR, (0, 1, 0)), longitude=edges, latitude=(-40, 20)
    )
    sectors.append(
        crt.render(
            street_at(TURN_SECONDS * sector / SECTORS),
            lidar,
            width=COLUMNS // SECTORS,
            height=BEAMS,
            channels=("distance", "position", "object_id"),
        )
    )
ranges, points, labels = (
    np.hstack([getattr(image, name) for image in sectors])
    for name in ("distance", "position", "object_id")
)

# Each car's returns get a colour of their own, and the rest are shaded by range.
seen = ranges < 22
colors = np.array(crt.colormap(np.minimum(ranges, 22), "bone_r", vmin=-4, vmax=36))
on_car = seen & (labels < len(traffic))
colors[on_car] = crt.colormap(labels[on_car], "turbo", vmin=-1.5, vmax=len(traffic) - 0.5)
cloud = crt.Scene(crt.Spheres(points[seen], 0.06, color=colors[seen]), up=UP)
camera = crt.Camera((7, -24, 19), (0, 2.5, 0), fov=36)
view = crt.render(cloud, camera, width=800, height=500, background="#10141c")

# Under the points goes the range image itself: a row for each beam, and a column for each firing.
strip = np.where(seen[..., None], colors[..., :3] * 255, (16, 20, 28)).astype(np.uint8)
strip = Image.fromarray(strip).resize((view.width, view.height // 5))
Image.fromarray(np.vstack([view.pixels, strip])).save("spinning_lidar.png")
