"""Vec3, Ray, Sphere and Hit, as someone following a ray-tracing course uses them."""

import math

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import scattered_rays

from crt import Diffuse, Metal, Ray, Sphere, Vec3, linear

pytestmark = pytest.mark.kernel


def test_arithmetic_matches_numpy():
    for a, b in np.random.default_rng(0).normal(size=(20, 2, 3)):
        u, v, k = Vec3(*a), Vec3(*b), float(b[0])
        exact = [(u + v, a + b), (u - v, a - b), (u * v, a * b), (u / v, a / b), (-u, -a)]
        exact += [(u + k, a + k), (k + u, k + a), (u - k, a - k), (k - u, k - a)]
        exact += [(u * k, a * k), (k * u, k * a), (u / k, a / k), (k / u, k / a)]
        for found, expected in exact:
            assert type(found) is Vec3
            assert_array_equal(found, expected)
        assert u.dot(v) == pytest.approx(a @ b)
        assert u.length() == pytest.approx(np.linalg.norm(a))
        assert_allclose(u.cross(v), np.cross(a, b))
        assert_allclose(u.normalized(), oracle.unit(a))


@pytest.mark.parametrize("number", (np.float64(2), np.float32(2), np.int64(2)))
def test_numpy_numbers_scale_a_vector_from_either_side(number):
    for product in Vec3(1, 2, 3) * number, number * Vec3(1, 2, 3):
        assert type(product) is Vec3
        assert product == Vec3(2, 4, 6)


def test_a_vector_behaves_as_a_sequence():
    v = Vec3(1, 2, 3)
    assert (v.x, v.y, v.z) == tuple(v) == (v[0], v[1], v[-1]) == (1, 2, 3)
    assert v == Vec3(1.0, 2.0, 3.0) and v != Vec3(1, 2, 4) and v != "vector"
    assert len({v, Vec3(1, 2, 3), Vec3(0, 0, 0), Vec3(-0.0, 0, 0)}) == 2
    assert np.asarray(v).dtype == np.float64 and np.asarray([v, v]).shape == (2, 3)
    assert eval(repr(v / 7)) == v / 7
    with pytest.raises(IndexError):
        v[3]


@pytest.mark.parametrize("size", (1e-200, 1e200))
def test_length_neither_overflows_nor_vanishes(size):
    assert (Vec3(3, 4, 0) * size).length() / size == pytest.approx(5)
    assert_allclose((Vec3(3, 4, 0) * size).normalized(), (0.6, 0.8, 0))


def test_what_has_no_answer_is_an_error():
    with pytest.raises(ValueError, match="zero"):
        Vec3(0, 0, 0).normalized()
    with pytest.raises(ZeroDivisionError):
        Vec3(1, 1, 1) / 0
    with pytest.raises(ValueError, match="direction"):
        Ray((0, 0, 0), (0, 0, 0))
    with pytest.raises(TypeError):
        Vec3(1, 1, 1) + "a"


def test_reflection_and_snells_law():
    up = Vec3(0, 1, 0)
    assert Vec3(1, -2, 3).reflect(up) == Vec3(1, 2, 3)
    for angle in 0, 0.3, 0.7, 1.5:
        way = Vec3(math.sin(angle), -math.cos(angle), 0)
        bent = way.refract(up, 1 / 1.5)
        sine = math.sin(angle) / 1.5
        assert_allclose(bent, (sine, -math.sqrt(1 - sine**2), 0), atol=1e-15)
        assert (way.refract(up, 1.5) is None) == (math.sin(angle) > 1 / 1.5)


def test_a_ray_keeps_its_direction_as_given():
    ray = Ray((10, 5, 0), np.array([-1, 0, 2]))
    assert ray.at(3) == Vec3(7, 5, 6)
    assert (ray.origin, ray.direction) == (Vec3(10, 5, 0), Vec3(-1, 0, 2))


def test_a_sphere_matches_the_quadratic_formula():
    model = oracle.sphere((0.1, -0.2, 0.3), 0.9)
    origins, directions = scattered_rays(np.random.default_rng(0), 400)
    expected = oracle.cast([model], origins, directions, 0.2, 1.2)
    assert expected["front_face"].any() and (expected["hit"] & ~expected["front_face"]).any()
    for row, ray in enumerate(map(Ray, origins, directions)):
        hit = model.shape.hit(ray, 0.2, 1.2)
        assert (hit is not None) == expected["hit"][row]
        for name in ("t", "point", "normal", "front_face") if hit else ():
            assert_allclose(getattr(hit, name), expected[name][row], atol=1e-11)


def test_a_sphere_gives_the_near_root_then_the_far_one():
    sphere, ray = Sphere((0, 0, -5), 1, Metal()), Ray((0, 0, 0), (0, 0, -2))
    near, far = sphere.hit(ray), sphere.hit(ray, t_min=2)
    assert (near.t, near.point, near.normal, near.front_face) == (2, (0, 0, -4), (0, 0, 1), True)
    assert (far.t, far.point, far.normal, far.front_face) == (3, (0, 0, -6), (0, 0, 1), False)
    assert near.material == Metal()
    assert sphere.hit(ray, t_min=3) is None and sphere.hit(ray, t_max=2) is None
    assert sphere.hit(Ray(near.point, near.normal)) is None


def test_a_sphere_keeps_its_edge_from_far_away():
    sphere = Sphere((0, 0, 0), 0.1)
    assert sphere.hit(Ray((-400, 0.095, 0), (1, 0, 0))).t == pytest.approx(399.968775, abs=1e-6)
    assert sphere.hit(Ray((-1e7, 0.095, 0), (1, 0, 0))) is not None
    assert sphere.hit(Ray((-1e7, 0.105, 0), (1, 0, 0))) is None


def test_color_replaces_the_materials_own():
    assert Sphere((0, 0, 0), 1, Diffuse("blue"), color="red").material == Diffuse(linear((1, 0, 0)))
