"""Vec3, Ray, Sphere and Hit, as someone following a ray-tracing course uses them."""

import itertools
import math
import operator
import pickle
from fractions import Fraction

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from specimens import scattered_rays

from crt import Diffuse, Hit, Metal, Ray, Sphere, Vec3, linear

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
    for row, ray in enumerate(map(Ray, origins, directions, strict=False)):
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


def test_one_argument_fills_a_vector_or_is_one():
    for two in 2, 2.0, np.float32(2), np.int8(2), np.array(2.0), Fraction(2):
        assert Vec3(two) == (2, 2, 2)
    column = np.arange(9.0).reshape(3, 3)[::-1, 0]
    arrays = column, column.astype(">f8"), column.astype("f4"), column.astype(int)
    for triple in (6, 3, 0), [6.0, 3, np.int8(0)], Vec3(6, 3), range(6, -1, -3), *arrays:
        assert Vec3(triple) == (6, 3, 0)
    assert (Vec3(), Vec3(x=2), Vec3(z=2), Vec3(1, z=2)) == (
        (0, 0, 0),
        (2, 0, 0),
        (0, 0, 2),
        (1, 0, 2),
    )
    assert Vec3((2**70, 0, 0)).x == Vec3(2**70).y == 2.0**70


def test_the_small_helpers_match_numpy():
    for a, b in np.random.default_rng(0).normal(size=(20, 2, 3)):
        u, v = Vec3(a), Vec3(b)
        assert u.length_squared() == pytest.approx(a @ a)
        assert_allclose(u.lerp(v, 1.3), a + 1.3 * (b - a))
        assert (u.lerp(b, 0), u.lerp(tuple(b), 1), abs(u)) == (u, v, Vec3(abs(a)))
        for found, expected in (abs(u) ** 0.5, abs(a) ** 0.5), (u**3, a**3), (2**v, 2**b):
            assert_allclose(found, expected)
    assert Vec3(9e-9, 0, -9e-9).near_zero()
    assert not any(Vec3(row).near_zero() for row in (*np.eye(3) * -2e-8, (0, math.nan, 0)))


def test_a_power_with_no_value_is_an_error():
    for base, exponent, error in (
        (-1, 0.5, ValueError),
        (0, -1, ZeroDivisionError),
        (9, 999, OverflowError),
    ):
        with pytest.raises(error):
            Vec3(1, base, 1) ** exponent


@pytest.mark.parametrize("operation", (operator.add, operator.sub, operator.mul, operator.truediv))
def test_tuples_give_vectors_and_arrays_give_arrays(operation):
    a, b = np.array([1.0, 2, 3]), np.array([4.0, -5, 7])
    for kind in tuple, list, np.array, np.float32, lambda row: np.array([row, row]):
        other = kind(b.tolist())
        for found, expected in (
            (operation(Vec3(a), other), operation(a, other)),
            (operation(other, Vec3(a)), operation(other, a)),
        ):
            assert type(found) is (np.ndarray if isinstance(other, np.ndarray) else Vec3)
            assert_array_equal(found, expected)


def test_methods_take_their_argument_by_keyword_too():
    x, y = Vec3(1, 0, 0), Vec3(0, 1, 0)
    assert (x.dot(other=x), x.cross(other=y), x.reflect(normal=x)) == (1, (0, 0, 1), -x)
    assert Ray(x, y).at(t=2) == (1, 2, 0)
    for arguments, keywords in ((), {}), ((x, x), {}), ((x,), {"other": x}), ((), {"normal": x}):
        with pytest.raises(TypeError, match="argument"):
            x.dot(*arguments, **keywords)


def test_a_hit_keeps_what_it_is_given():
    hit = Hit(2, (1, 2, 3), np.array([0, 1, 0]))
    assert (hit.t, hit.point, hit.normal) == (2, Vec3(1, 2, 3), Vec3(0, 1, 0))
    assert (hit.front_face, hit.material, hit.uv, hit.object_id) == (True, None, (0, 0), 0)
    hit = pickle.loads(pickle.dumps(Hit(2, hit.point, hit.normal, False, "mine", uv=(0.25, 1))))
    assert (hit.front_face, hit.material, hit.uv) == (False, "mine", (0.25, 1))
    with pytest.raises(AttributeError, match="immutable"):
        hit.__init__(1, hit.point, hit.normal)


NEVER_NUMBERS = (
    None, "1", "123", b"abc", 1j, np.complex64(1), 10**400, object(), {1, 2, 3}, {1: 0, 2: 0, 3: 0},
    (), (1, 2, 3, 4), (1, "a", None), (1, 2, 10**400), [[1, 2, 3]], np.ones((3, 3)), np.ones(4),
    np.ones(3, complex), np.ma.masked_all(3), itertools.count(),
)  # fmt: skip


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", NEVER_NUMBERS, ids=lambda value: type(value).__name__)
def test_bad_input_is_refused_by_name(value):
    v = Vec3(1, 2, 3)
    hit = {"t": 1, "point": v, "normal": v, "object_id": 0, "uv": (0, 0)}
    for function, good in (
        (Vec3, {"x": 1, "y": 2, "z": 3}),
        (v.lerp, {"other": v, "t": 1}),
        (Hit, hit),
    ):
        for name in good:
            with pytest.raises((TypeError, ValueError), match=rf"\b{name} must"):
                function(**good | {name: value})
    with pytest.raises((TypeError, ValueError), match="x must"):
        Vec3(value)


def test_a_hit_must_be_finite():
    for name, value in ("t", math.nan), ("point", (0, math.inf, 0)), ("normal", (math.nan, 0, 0)):
        with pytest.raises(ValueError, match=name):
            Hit(**{"t": 1, "point": Vec3(1), "normal": Vec3(1), name: value})


def test_a_result_that_is_kept_never_changes():
    # Results that nothing holds are used again, so keep some and drop the others.
    one = Vec3(1, 2, 3)
    kept = {i: result for i in range(1000) if (result := one * i).x % 7 < 3}
    assert all(result == (i, 2 * i, 3 * i) for i, result in kept.items())
