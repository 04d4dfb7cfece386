"""Seeded scenes and rays that several tests share. All lie about the cube from -1 to 1."""

import numpy as np
import oracle

import crt

SHADINGS = ("mask", "flat", "normal", "whitted", "ao", "path")
DATA_CHANNELS = ("depth", "distance", "position", "normal", "albedo", *oracle.IDS)


def placing(scale=1.0, shift=0.0):
    """The (4, 4) matrix that scales each axis, then moves."""
    matrix = np.diag([*np.broadcast_to(scale, 3), 1.0])
    matrix[:3, 3] = shift
    return matrix


def rotations(rng, count):
    turns = np.linalg.qr(rng.normal(size=(count, 3, 3)))[0]
    return turns * np.linalg.det(turns)[:, None, None]


def poses(rng, count, size, stretched=True):
    """Random placements; if `stretched`, with unequal scales and half of them mirrored."""
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, :3] = rotations(rng, count) * size
    if stretched:
        scales = rng.uniform(0.5, 1.5, (count, 1, 3)) * rng.choice((-1, 1), (count, 1, 3))
        matrices[:, :3, :3] = matrices[:, :3, :3] * scales @ rotations(rng, count)
    matrices[:, :3, 3] = _places(rng, count)
    return matrices


def _places(rng, count):
    return rng.uniform(-1, 1, (count, 3))


def _size(count):
    """Of primitives that together stop about half the rays."""
    return min(0.9 / count**0.5, 0.4)


def _spheres(rng, count):
    return oracle.spheres(_places(rng, count), _size(count) * rng.uniform(0.4, 1.4, count))


def _faces(rng, count, corners):
    edges = rng.normal(0, 2 * _size(count), (count, 2, 3))
    vertices = _places(rng, count)[:, None] + np.array(corners) @ edges
    return oracle.mesh(vertices.reshape(-1, 3), np.arange(vertices.size // 3).reshape(count, -1))


def _cylinders(rng, count, caps):
    starts, radii = _places(rng, count), _size(count) * rng.uniform(0.3, 0.8, count)
    return oracle.cylinders(starts, starts + rng.normal(0, _size(count), (count, 3)), radii, caps)


def _arrows(rng, count):
    vectors = oracle.unit(rng.normal(size=(count, 3))) * 5 * _size(count)
    return oracle.arrows(_places(rng, count), vectors, 0.4 * _size(count))


def _copies(rng, count, prototype, stretched=True):
    return oracle.instances(prototype, poses(rng, count, _size(count), stretched))


def _each_kind(rng, count):
    return [SHAPES[kind](rng, max(count // 6, 1)) for kind in list(SHAPES)[:6]]


SHAPES = {
    "spheres": _spheres,
    "triangles": lambda rng, n: _faces(rng, n, [(0, 0), (1, 0), (0, 1)]),
    "quads": lambda rng, n: _faces(rng, n, [(0, 0), (1, 0), (1, 1), (0, 1)]),
    "round cylinders": lambda rng, n: _cylinders(rng, n, "round"),
    "flat cylinders": lambda rng, n: _cylinders(rng, n, "flat"),
    "arrows": _arrows,
    "float32 spheres": lambda rng, n: oracle.spheres(_places(rng, n).astype("f"), _size(n)),
    "ellipsoids": lambda rng, n: _copies(rng, n, oracle.sphere((0.2, 0, 0), 1)),
    "rigid instances": lambda rng, n: _copies(rng, n, SHAPES["quads"](rng, 3), stretched=False),
    "group": lambda rng, n: oracle.group(*_each_kind(rng, n)),
    "instanced group": lambda rng, n: _copies(rng, n // 7 + 1, SHAPES["group"](rng, 6)),
    "large prototype": lambda rng, n: oracle.instances(_spheres(rng, n), poses(rng, 2, 0.8)),
    "nested instances": lambda rng, n: _copies(
        rng, n // 5 + 1, oracle.group(_spheres(rng, 2), SHAPES["ellipsoids"](rng, 3))
    ),
}


def models(kind, count, seed=0):
    """The objects of a scene with about `count` primitives."""
    rng = np.random.default_rng(seed)
    if kind in SHAPES:
        return [SHAPES[kind](rng, count)]
    grounds = [oracle.sphere((0, -1001, 0), 1000), oracle.plane((0, 0, -1.2), (0.1, 0.2, 1))]
    if kind == "grounds":
        return [grounds[0], _spheres(rng, count), grounds[1], oracle.sphere((0, 1, 0), 300)]
    assert kind == "mixed"
    singles = [oracle.sphere(center, 0.1) for center in _places(rng, 3)]
    return [*singles, *(make(rng, count // 16 + 1) for make in SHAPES.values()), *grounds]


KINDS = (*SHAPES, "grounds", "mixed")


def scene_of(objects, **options):
    return crt.Scene([model.shape for model in objects], **options)


def scattered_rays(rng, count):
    """Rays with nothing in common, of unequal lengths; an eighth run along an axis."""
    origins = rng.uniform(-1.5, 1.5, (count, 3))
    directions = _places(rng, count) - origins
    directions[::8] = np.eye(3)[rng.integers(3, size=len(origins[::8]))] * -np.sign(origins[::8])
    return origins, directions * rng.uniform(0.5, 2, (count, 1))


def bundled_rays(side, spread):
    """A square of rays from one point, `spread` wide where they reach the middle."""
    eye = np.array([1.1, 1.3, 3.0])
    x, y = (np.indices((side, side)).reshape(2, -1) / side - 0.5) * spread
    return np.tile(eye, (side**2, 1)), np.stack([x, y, 0 * x], axis=1) - eye


def ball_mesh(rng, rings=12):
    """A closed, uneven mesh around the origin, from which all of it can be seen."""
    around = 2 * rings
    tilt, turn = np.mgrid[1:rings, :around].reshape(2, -1) * np.pi / rings
    belt = np.stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)], 1)
    vertices = np.vstack([belt, (0, 0, 1), (0, 0, -1)])
    grid = np.arange(len(belt)).reshape(-1, around)
    grid = np.vstack([np.full(around, len(belt)), grid, np.full(around, len(belt) + 1)])
    after = np.roll(grid, -1, axis=1)
    faces = [
        (grid[:-2], grid[1:-1], after[1:-1]),
        (grid[1:-1], after[2:], after[1:-1]),
    ]
    faces = np.vstack([np.stack(corners, axis=-1).reshape(-1, 3) for corners in faces])
    vertices *= rng.uniform(0.95, 1.05, (len(vertices), 1))
    return vertices @ rotations(rng, 1)[0], faces


def showcase(scale=1.0, shift=0.0):
    """A scene and a camera with most kinds of shape, material and light, at any scale and place."""
    rng = np.random.default_rng(5)
    matrix = placing(scale, shift)
    shapes = [
        crt.Sphere((-0.8, 0, 0), 0.5, crt.Glass()),
        crt.Sphere((0.5, 0, -0.5), 0.5, crt.Metal(0.9, 0.2)),
        crt.Box((-0.3, -0.5, 0.5), (0.1, -0.1, 0.9), crt.Phong("red", reflectivity=0.2)),
        crt.Cylinders([(0.6, -0.4, 0.6)], [(1.2, 0.2, 0.5)], 0.1, color="gold"),
        crt.Arrows([(-1.2, -0.3, 0.9)], [(0.6, 0.3, 0)], 0.04),
        crt.Instances(crt.Sphere((0, 0, 0), 1), placing(0.5, (0, 0.8, -1)) @ poses(rng, 5, 0.3)),
        crt.Quad((-0.3, 1.4, 0), (0.6, 0, 0), (0, 0, 0.6), crt.Emissive(strength=4)),
        crt.Plane((0, -0.5, 0), (0, 1, 0), crt.Diffuse(0.8)),
    ]
    light, eye, target = np.array([(2, 3, 2), (0.5, 1.5, 4), (0, 0.2, 0)]) * scale + shift
    lights = [
        crt.DirectionalLight((1, -2, -1), strength=0.3, angle=5),
        crt.PointLight(light, crt.linear(2 * scale), strength=2 * scale),
    ]
    scene = crt.Scene([shape.transformed(matrix) for shape in shapes], lights, crt.Gradient(0.3))
    return scene, crt.Camera(eye, target)
