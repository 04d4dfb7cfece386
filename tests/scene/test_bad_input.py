"""Hostile values for every public argument.

A call either raises a ValueError or TypeError that names the argument, or gives something that
renders to finite pixels. NumPy never warns.
"""

import decimal
import fractions
import functools
import inspect
import itertools
import pathlib
import re

import numpy as np
import pytest
from specimens import placing

import crt

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies
numpy_st = pytest.importorskip("hypothesis.extra.numpy")

pytestmark = pytest.mark.filterwarnings("error")

NAN, INF = float("nan"), float("inf")
LOOP = []
LOOP.append(LOOP)
NUMBERS = (0, -1, 2, 0.5, -0.0, NAN, INF, -INF, 1e30, -1e30, 1e-30, 1e300, 5e-324, 2**31, 10**400)
HOSTILE = (
    *NUMBERS,
    *((x, x, x) for x in NUMBERS),
    *(np.full((3, 3), x) for x in NUMBERS),
    *(placing(x) for x in NUMBERS[:-1]),
    *(placing(1, x) for x in NUMBERS[:-1]),
    None, True, 1j, "", "abc", "123", b"abc", "\0", object(), int, ..., {}, {1, 2, 3}, {"a": 1},
    [], [[]], (), [None], (1, 2), (1, 2, 3, 4), [1, "a", None], [[1, 2, 3], [4]], [["red"], []],
    LOOP, range(3), pathlib.PurePath("absent.png"), decimal.Decimal(1), fractions.Fraction(1, 2),
    np.float16(1), np.uint64(2**64 - 1), np.complex64(1), np.array(1.0), np.array([1.0]),
    np.ones(3, complex), np.ones((3, 1)), np.ones((1, 1, 3)), np.ones((3, 0)), np.ones((0, 0, 3)),
    np.ones((1,) * 32), np.ones((3, 3), bool), np.ones((3, 3), "f2"), np.full((3, 3), 3e38, "f4"),
    np.full(3, np.finfo(np.longdouble).max), np.array(["a", "b", "c"]), np.zeros(3, "f4,f4"),
    np.zeros(3, "M8[s]"), np.zeros(3, "m8[s]"), np.ma.masked_all((3, 3)), np.ma.masked,
    np.eye(3).view(np.matrix), itertools.count(), crt.Vec3(NAN, 0, 0), crt.linear(1e15),
    crt.linear(np.ones((2, 3))), crt.Diffuse(), [crt.Diffuse()], crt.Diffuse(np.ones((2, 3))),
    crt.Checker(0, 1), crt.ImageTexture(np.ones((1, 1, 3))), crt.Sphere((0, 0, 0), 1), crt.Floor(),
    crt.Plane((0, 0, 0), (0, 1, 0)), crt.Scene([]), crt.Camera(), crt.PointLight((0, 0, 0)),
)  # fmt: skip

X, Y, Z = ROWS = np.eye(3)
BALL = crt.Sphere((0, 0, 0), 0.5)
SCENE, CAMERA, RAY = crt.Scene(BALL), crt.Camera(3 * Z), crt.Ray(3 * Z, -Z)
SIZE = {"width": 4, "height": 3}
MESH = crt.Mesh(ROWS, [(0, 1, 2)], smooth=True)
MOVABLE = {
    "Sphere": BALL,
    "Mesh": MESH,
    "Plane": crt.Plane(X, Y),
    "Arrows": crt.Arrows(ROWS, ROWS),
    "Instances": crt.Instances(MESH, [np.eye(4)]),
    "Group": crt.Group([BALL, MESH]),
}
# Each callable, with good values for the arguments that need them.
CALLS = {
    "Ray": (crt.Ray, X, Y),
    "Ray.at": (RAY.at, 1),
    "Vec3": (crt.Vec3, 1, 2, 3),
    "Vec3.dot": (RAY.direction.dot, X),
    "Vec3.cross": (RAY.direction.cross, X),
    "Vec3.reflect": (RAY.direction.reflect, X),
    "Vec3.refract": (RAY.direction.refract, Z, 1),
    "Sphere": (crt.Sphere, X, 1),
    "Sphere.hit": (BALL.hit, RAY),
    "Spheres": (crt.Spheres, ROWS),
    "Cylinders": (crt.Cylinders, ROWS, -ROWS, 0.1),
    "Arrows": (crt.Arrows, ROWS, -ROWS),
    "Wireframe": (crt.Wireframe, ROWS),
    "Mesh": (crt.Mesh, ROWS, [(0, 1, 2)]),
    "Triangle": (crt.Triangle, X, Y, Z),
    "Quad": (crt.Quad, X, Y, Z),
    "Box": (crt.Box, -X, Y + Z),
    "Plane": (crt.Plane, -Y, Y),
    "Floor": (crt.Floor,),
    "Group": (crt.Group, [BALL, MESH]),
    "Instances": (crt.Instances, MESH, [np.eye(4)]),
    **{f"{name}.transformed": (shape.transformed, np.eye(4)) for name, shape in MOVABLE.items()},
    "Diffuse": (crt.Diffuse,),
    "Plastic": (crt.Plastic,),
    "Metal": (crt.Metal,),
    "Glass": (crt.Glass,),
    "Emissive": (crt.Emissive,),
    "Phong": (crt.Phong,),
    "Checker": (crt.Checker, 0, 1),
    "Principled": (crt.Principled,),
    "Unlit": (crt.Unlit,),
    "ImageTexture": (crt.ImageTexture, np.ones((2, 2, 3))),
    "linear": (crt.linear, 1),
    "colormap": (crt.colormap, [1, 2, 3]),
    "PointLight": (crt.PointLight, 2 * Z),
    "SpotLight": (crt.SpotLight, 2 * Z, -Z, 40),
    "DirectionalLight": (crt.DirectionalLight, -Z),
    "Gradient": (crt.Gradient,),
    "Studio": (crt.Studio,),
    "EnvironmentMap": (crt.EnvironmentMap, np.ones((2, 4, 3))),
    "Scene": (crt.Scene, BALL),
    "Scene.hit": (SCENE.hit, RAY),
    "Scene.cast": (SCENE.cast, 3 * ROWS, -ROWS),
    "Scene.occluded": (SCENE.occluded, 3 * ROWS, -ROWS),
    "Scene.cast_all": (SCENE.cast_all, 3 * ROWS, -ROWS),
    "Scene.nearest": (SCENE.nearest, ROWS),
    "Scene.distance": (SCENE.distance, ROWS),
    "Scene.contains": (SCENE.contains, ROWS),
    "Scene.sky_view": (SCENE.sky_view, ROWS, ROWS),
    "Scene.irradiance": (SCENE.irradiance, ROWS, ROWS),
    "Camera": (crt.Camera, 3 * Z),
    "Camera.orthographic": (crt.Camera.orthographic, 3 * Z, -Z),
    "Camera.fit": (crt.Camera.fit, BALL),
    "Camera.from_opencv": (crt.Camera.from_opencv, ROWS, placing(1, 3 * Z), (4, 3)),
    "Camera.from_opengl": (crt.Camera.from_opengl, placing(1, 3 * Z)),
    "Camera.orbit": (CAMERA.orbit, 1),
    "Camera.rays": (CAMERA.rays, 4, 3),
    "Camera.project": (CAMERA.project, ROWS, 4, 3),
    "Camera.to_opencv": (CAMERA.to_opencv, 4, 3),
    "Image": (crt.Image, ROWS),
    "Image.save": (crt.render(BALL, **SIZE).save, "image.ppm"),
    "render": (crt.render, BALL),
}
COMPILED = {"Vec3": "x y z", "Ray": "origin direction", "Sphere": "center radius material color"}


@functools.cache
def parameters(label):
    if label in COMPILED:
        return COMPILED[label].split()
    return list(inspect.signature(CALLS[label][0]).parameters)


ARGUMENTS = [f"{label}-{name}" for label in CALLS for name in parameters(label)]


def assert_usable(result):
    scene, cameras = BALL, [CAMERA, None]
    if isinstance(result, crt.Image):
        assert np.isfinite(result.linear).all()
        return
    if isinstance(result, (crt.Hits, crt.Nearest)):
        assert np.isfinite(result.point[result.hit]).all() and np.isfinite(result.normal).all()
        return
    if isinstance(result, crt.Hit):
        assert np.isfinite([result.t, *result.point]).all()
        assert result.normal.length() == pytest.approx(1)
        return
    if isinstance(result, crt.Scene):
        scene = result
    elif isinstance(result, (crt.Shape, crt.Sphere)):
        scene = [BALL, result]
    elif isinstance(result, crt.Camera):
        cameras = [result]
    elif isinstance(result, (crt.PointLight, crt.DirectionalLight)):
        scene = crt.Scene(BALL, result)
    elif isinstance(result, (crt.Gradient, crt.Studio, crt.EnvironmentMap)):
        scene = crt.Scene(BALL, sky=result)
    elif isinstance(result, crt.ImageTexture):  # Its factor may be bright, or be by vertex.
        count = result.factor.rgba.size // 4
        corners, uv = np.resize(np.eye(3) - Z, (count, 3)), np.zeros((16, count, 2))
        faces = [np.arange(3) % count] if count else []
        scene = crt.Mesh(corners, faces, crt.Emissive(result), uv=uv)
    elif isinstance(result, crt.Checker):
        scene = crt.Sphere(-Z, 1, color=result)
    elif isinstance(result, crt.Material) and np.ndim(getattr(result.color, "rgba", 0)) < 2:
        scene = [BALL, crt.Sphere(X, 0.5, result)]
    else:
        return
    for camera, shading in itertools.product(cameras, ("path", "whitted")):
        size = {} if camera and camera.size else SIZE
        assert_usable(crt.render(scene, camera, shading=shading, samples=2, **size))


def assert_right_kind(label, result, value):
    """Vectors and arrays hold no NaN unless one went in, and have the shape that is promised."""
    if label == "colormap":
        assert result.shape[-1] == 3 and ((result >= 0) & (result <= 1)).all()
    elif label == "linear":
        assert result.rgba.shape[-1] == 4 and np.isfinite(result.rgba).all()
    elif label == "Scene.occluded":
        assert result.dtype == bool
    elif label == "Camera.rays":
        assert np.isfinite(result[0]).all()
        assert np.allclose(np.linalg.norm(result[1], axis=2), 1)
    elif label == "Camera.project":
        assert result.shape[-1] == 2
    elif label == "Camera.to_opencv":
        assert all(np.isfinite(matrix).all() for matrix in result)
    elif isinstance(result, crt.Vec3) and np.isnan(tuple(result)).any():
        with np.errstate(over="ignore"):
            given = np.asarray(value, float)
        assert not (np.abs(given) < 1e150).all(), "a NaN came from numbers that cannot overflow"


def names(message, name):
    """Whether a message names an argument. "a" counts only where it cannot be the article."""
    return re.search(
        r"(^|\W)a( must|'s| is| has| mixes| '|\[|,| and)" if name == "a" else rf"\b{name}\b",
        message,
    )


def test_the_article_is_not_taken_for_an_argument():
    assert names("a must be one colour", "a") and not names("b must be a colour", "a")


def check(argument, value):
    """Pytest's report of a failure shows both arguments."""
    label, name = argument.split("-")
    function, *good = CALLS[label]
    given = dict(zip(parameters(label), good, strict=False))
    if label == "render":
        given |= {**SIZE, "samples": 2}
    try:
        result = function(**{**given, name: value})
    except (ValueError, TypeError) as error:
        # Too few rows here may show as an error about the argument that must match them.
        partner = isinstance(value, (tuple, list, range, np.ndarray)) and re.match(
            r"ends must have shape|vectors must have shape|faces must hold", str(error)
        )
        assert partner or names(str(error), name), error
    except OSError:
        assert "path" in name and isinstance(value, (str, pathlib.PurePath))
    else:
        repr(result)
        assert_usable(result)
        assert_right_kind(label, result, value)


@pytest.fixture(autouse=True, scope="module")
def _scratch_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("bad_input"))
        yield


@pytest.mark.parametrize("argument", ARGUMENTS)
def test_hostile_values(argument):
    if argument.startswith("colormap"):
        pytest.importorskip("cmap")
    for value in HOSTILE:
        check(argument, value)


REALS = st.floats() | st.floats(-1e30, 1e30) | st.floats(-2, 2) | st.integers(-3, 40)
SHAPES = st.sampled_from([(), (3,), (4,), (2, 3), (3, 3), (3, 2), (3, 4), (3, 2, 3), (1, 3, 4)])
VALUES = REALS | numpy_st.arrays(float, SHAPES, elements=REALS, fill=st.nothing())


@hypothesis.settings(max_examples=300, derandomize=True, deadline=None, database=None)
@hypothesis.given(VALUES, st.randoms(use_true_random=True))
def test_generated_values(value, random):
    for argument in random.sample([a for a in ARGUMENTS if not a.startswith("colormap")], 25):
        hypothesis.note(argument)
        check(argument, value)
