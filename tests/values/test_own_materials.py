"""Colours as vectors, and materials of a student's own classes."""

import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import crt
from crt import Ray, Vec3

DOWN = Ray((0.1, 5, 0.1), (0, -1, 0))


class Bare(crt.Material):
    pass


class Colored(crt.Material):
    def __init__(self):
        self.color = crt.linear(0.5)
        self.table = np.ones(4)


@dataclasses.dataclass
class Record(crt.Material):
    color: Vec3
    fuzz: float


MATERIALS = Bare(), Colored(), Record(Vec3(1), 0.5)
SHAPES = {
    "Sphere": lambda material: crt.Sphere((0, 0, 0), 1, material),
    "moved": lambda material: crt.Sphere((0, 0, 0), 1, material).transformed(np.diag([2, 2, 2, 1])),
    "Plane": lambda material: crt.Plane((0, 0, 0), (0, 1, 0), material),
    "Triangle": lambda material: crt.Triangle((0, 0, 0), (1, 0, 0), (0, 0, 1), material),
    "Quad": lambda material: crt.Quad((0, 0, 0), (1, 0, 0), (0, 0, 1), material),
    "Box": lambda material: crt.Box((0, 0, 0), (1, 1, 1), material),
    "Spheres": lambda material: crt.Spheres(np.eye(3), 0.5, material),
    "Cylinders": lambda material: crt.Cylinders([(0, 0, 0)], [(1, 0, 0)], 0.5, material),
    "Group": lambda material: crt.Group([crt.Sphere((0, 0, 0), 1)], material),
    "Instances": lambda material: crt.Instances(crt.Sphere((0, 0, 0), 1, material), [np.eye(4)]),
}


def test_a_plain_colour_is_a_vector_of_linear_rgb():
    color = crt.Diffuse("#ff800040").color
    assert_allclose(Vec3(color), (1, 0.21586, 0), atol=1e-5)
    assert Vec3(2) * color == color * Vec3(2) == Vec3(color) + color == 2 * Vec3(0).lerp(color, 1)
    for varied in crt.linear(np.ones((2, 3))), crt.Checker(0, 1):
        with pytest.raises((TypeError, ValueError), match=r"one colour|Checker"):
            Vec3(1) * varied


@pytest.mark.parametrize("material", MATERIALS, ids=lambda material: type(material).__name__)
@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_carries_it_and_render_refuses_it(name, material):
    shape = SHAPES[name](material)
    scene = crt.Scene([crt.Sphere((9, 0, 0), 1), shape])
    assert scene.hit(DOWN).material is material
    assert name == "Instances" or shape.material is material
    assert not hasattr(shape, "hit") or shape.hit(DOWN).material is material
    assert type(pickle.loads(pickle.dumps(scene)).hit(DOWN).material) is type(material)
    for shading in "path", "flat":
        with pytest.raises(TypeError, match=type(material).__name__):
            crt.render(scene, width=4, shading=shading)


def test_color_cannot_replace_its_colour():
    with pytest.raises(TypeError, match="color cannot recolour Bare"):
        crt.Sphere((0, 0, 0), 1, Bare(), color="red")


def test_a_subclass_of_one_of_crts_materials_may_add_attributes_and_still_renders():
    class Tagged(crt.Diffuse):
        def __init__(self, tag):
            super().__init__("red")
            self.tag = tag

    material = Tagged("mine")
    image = crt.render(crt.Sphere((0, 0, 0), 1, material), width=9, height=9, shading="flat")
    assert material.tag == "mine" and image.pixels[4, 4, :3].tolist() == [255, 0, 0]
    with pytest.raises(AttributeError, match="immutable"):
        material.color = "blue"
