"""Every public object is immutable, picklable and has a useful repr."""

import copy
import gc
import pickle
import re
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from specimens import placing

import crt

pytestmark = pytest.mark.filterwarnings("error")

POINTS = np.random.default_rng(0).normal(size=(500, 3))
BALL = crt.Sphere((0, 0, 0), 1, crt.Metal("gold", 0.2))
PICTURE = np.random.default_rng(0).random((4, 8, 3))
SCENE = crt.Scene([BALL, crt.Floor()], crt.PointLight((3, 3, 3)), "navy", up=(1, 3, 0.7))
OBJECTS = {
    "Vec3": crt.Vec3(1, 2, 3),
    "Ray": crt.Ray((0, 0, 0), (1, 2, 3)),
    "Hit": BALL.hit(crt.Ray((0, 0, 0), (1, 2, 3))),
    "Sphere": BALL,
    "Spheres": crt.Spheres(POINTS, np.abs(POINTS[:, 0]), color=np.abs(POINTS) / 9),
    "Cylinders": crt.Cylinders(POINTS, POINTS + 1, 0.1, caps="flat"),
    "Arrows": crt.Arrows(POINTS, POINTS, np.full(500, 0.1)).transformed(placing(2)),
    "Mesh": crt.Mesh(POINTS, np.arange(500).reshape(-1, 4), smooth=True),
    "Triangle": crt.Triangle(*np.eye(3)),
    "Quad": crt.Quad(*np.eye(3)),
    "Box": crt.Box((0, 0, 0), (1, 2, 3)),
    "Plane": crt.Plane((0, -1, 0), (0, 1, 0)),
    "Wireframe": crt.Wireframe(np.eye(3)),
    "Volume": crt.Volume(POINTS.reshape(10, 10, 15)).clipped((5, 5, 5), (1, 0, 0)),
    "Isosurface": crt.Isosurface(POINTS.reshape(10, 10, 15), 0.5),
    "Tubes": crt.Tubes(POINTS.reshape(50, 10, 3), 0.05),
    "Grid": crt.Grid(POINTS.reshape(10, 10, 15), 0.5),
    "Particles": crt.Particles(POINTS, cell=(9, 9, 9), charge=POINTS[:, 0]),
    "Floor": crt.Floor(-1),
    "Group": crt.Group([BALL, crt.Spheres(POINTS)] * 20, color="red"),
    "Instances": crt.Instances(BALL, [placing((1, 2, 3))]).transformed(placing(2)),
    "Diffuse": crt.Diffuse("red"),
    "Plastic": crt.Plastic(),
    "Metal": crt.Metal(crt.Checker(0, 1)),
    "Ghost": crt.Ghost("red", 0.2),
    "Glass": crt.Glass(1.3),
    "Emissive": crt.Emissive(strength=2),
    "Phong": crt.Phong(),
    "Principled": crt.Principled("red", crt.ImageTexture(PICTURE), emission="blue"),
    "Unlit": crt.Unlit(),
    "Checker": crt.Checker("red", "blue", 0.3),
    "ImageTexture": crt.ImageTexture(PICTURE),
    "linear": crt.linear((0.1, 0.2, 0.3)),
    "PointLight": crt.PointLight((3, 3, 3), strength=9),
    "SpotLight": crt.SpotLight((3, 3, 3), (0, 0, 0), 30, strength=9),
    "DirectionalLight": crt.DirectionalLight((-1, -2, -3)),
    "Gradient": crt.Gradient(),
    "Studio": crt.Studio((1, -1, 0)),
    "EnvironmentMap": crt.EnvironmentMap(PICTURE),
    "Scene": SCENE,
    "Camera": crt.Camera((0, 1, 5), (0, 0, 0), aperture=0.1).orbit(10),
    "Camera.fit": crt.Camera.fit(SCENE),
    "Camera.fit shapes": crt.Camera.fit([BALL], orthographic=True),
    "Camera.fit bounds": crt.Camera.fit(BALL.bounds),
    "Camera.orthographic": crt.Camera.orthographic((0, 1, 5), (0, 0, 0)),
    "Camera.from_opencv": crt.Camera.from_opencv(np.eye(3), placing(1, (0, 0, 2)), (16, 12)),
    "Hits": SCENE.cast(POINTS, -POINTS),
    "Nearest": SCENE.nearest(POINTS),
    "Image": crt.render(BALL, width=8, channels=("color", "depth")),
}
RESULTS = ("Hits", "Nearest", "Image")  # their arrays are the caller's to work on


def public(thing):
    names = (name for name in dir(thing) if name[0] != "_")
    return {name: getattr(thing, name) for name in names if not callable(getattr(thing, name))}


def effect(name, thing):
    """What the object does to a picture, or else its attributes."""
    scene, camera = BALL, None
    if isinstance(thing, crt.Scene):
        scene = thing
    elif isinstance(thing, (crt.Shape, crt.Sphere)):
        scene = [BALL, thing]
    elif isinstance(thing, (crt.Particles, crt.Grid)):
        scene = thing.draw()
    elif isinstance(thing, crt.Material):
        scene = crt.Sphere((0, 0, 0), 1, thing)
    elif isinstance(thing, crt.Camera):
        camera = thing
    elif name in ("Checker", "ImageTexture", "linear"):
        scene = crt.Sphere((0, 0, 0), 1, color=thing)
    elif name.endswith("Light"):
        scene = crt.Scene(BALL, thing)
    elif name in ("Gradient", "Studio", "EnvironmentMap"):
        scene = crt.Scene(BALL, sky=thing)
    else:
        return {k: repr(v) if k == "camera" else v for k, v in public(thing).items()}
    return crt.render(scene, camera, width=16, samples=4).linear


def test_every_public_class_is_listed():
    classes = {name for name in crt.__all__ if isinstance(getattr(crt, name), type)}
    assert classes - set(OBJECTS) == {"Material", "Shape"}


@pytest.mark.parametrize("name", OBJECTS)
def test_attributes_cannot_be_set_or_deleted(name):
    for attribute in *public(OBJECTS[name]), "novelty":
        with pytest.raises(AttributeError):
            setattr(OBJECTS[name], attribute, 1)
        with pytest.raises(AttributeError):
            delattr(OBJECTS[name], attribute)


def twins(thing):
    pickles = (pickle.dumps(thing, protocol) for protocol in (4, 5))
    return *map(pickle.loads, pickles), copy.copy(thing), copy.deepcopy(thing)


@pytest.mark.parametrize("name", [name for name in OBJECTS if name not in RESULTS])
def test_no_array_of_an_object_can_change_it(name):
    for thing in OBJECTS[name], *twins(OBJECTS[name]):
        for attribute, value in public(thing).items():
            if isinstance(value, np.ndarray) and value.flags.writeable:
                assert not np.shares_memory(value, getattr(thing, attribute)), attribute


@pytest.mark.parametrize("name", OBJECTS)
def test_pickles_and_copies_act_the_same(name):
    expected = effect(name, OBJECTS[name])
    for twin in twins(OBJECTS[name]):
        assert type(twin) is type(OBJECTS[name]) and repr(twin) == repr(OBJECTS[name])
        np.testing.assert_equal(effect(name, twin), expected)


@pytest.mark.parametrize("name", OBJECTS)
def test_a_repr_is_one_short_line_that_names_the_class(name):
    text = repr(OBJECTS[name])
    assert re.match(rf"(crt\.)?{name.partition('.')[0]}(\.\w+)?\(", text) and not text.endswith(
        "()"
    )
    assert len(text) < 400 and "\n" not in text and " at 0x" not in text


def test_a_repr_keeps_small_and_large_numbers():
    assert "1.25e-09" in repr(crt.Spheres([(1.25e-9, 0, 0)], 1))
    assert "5648350.1" in repr(crt.Spheres([(5648350.1, 0, 0)], 1))


def test_a_cameras_repr_shows_what_sets_it_apart():
    assert "height=7" in repr(crt.Camera.orthographic((0, 0, 1), (0, 0, 0), height=7))
    assert "aperture=0.1" in repr(OBJECTS["Camera"])


def test_equal_materials_are_equal_and_hash_alike():
    assert len({crt.Metal("red"), crt.Metal((1, 0, 0)), crt.Metal("blue"), crt.Diffuse("red")}) == 3


def test_an_image_does_not_keep_its_scene_alive():
    scene = crt.Scene(crt.Spheres(POINTS))
    watches = weakref.ref(scene), weakref.ref(scene.objects[0].centers)
    image = crt.render(scene, width=8, channels=("color", "position"))
    del scene
    gc.collect()
    assert [watch() for watch in watches] == [None, None] and image.width == 8


def test_hits_outlive_their_scene():
    hits = crt.Scene(crt.Spheres([(0, 0, 0)], 1)).cast((0, 0, 5), (0, 0, -1))
    gc.collect()
    crt.Scene(crt.Spheres(POINTS))
    assert_array_equal(hits.point, (0, 0, 1))


def test_only_emissive_shapes_turn_the_studio_off():
    def sky_with(material):
        return crt.Scene(crt.Instances(crt.Sphere((0, 0, 0), 1, material), np.eye(4))).sky

    assert sky_with(crt.Emissive()) == crt.linear(0)
    assert isinstance(sky_with(crt.Unlit()), crt.Studio)
    assert isinstance(sky_with(crt.Principled("red", emission="red")), crt.Studio)
