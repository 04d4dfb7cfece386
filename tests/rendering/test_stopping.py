"""When sampling stops: at a count, at an estimated error, or at a time."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optics import ORIGIN, rms

import crt
from crt.rendering import film

SCENE = crt.Scene([crt.Spheres(np.random.default_rng(0).normal(size=(200, 3)), 0.3), crt.Floor()])


@pytest.fixture(scope="module")
def converged():
    return crt.render(SCENE, width=96, samples=1024, seed=9)


@pytest.fixture
def passes(monkeypatch):
    """Lists each pass's samples and active share, on a clock where a sample takes a second."""
    taken, make = [], film._renderer

    def watched(*arguments):
        exposure = make(*arguments)

        def add_samples(means, errors, active, region, before, count, *rest):
            taken.append((count, 1 if active is None else active.mean()))
            exposure.add_samples(means, errors, active, region, before, count, *rest)

        return SimpleNamespace(add_samples=add_samples)

    monkeypatch.setattr(film, "_renderer", watched)
    clock = SimpleNamespace(perf_counter=lambda: sum(count for count, _ in taken))
    monkeypatch.setattr(film, "time", clock)
    return taken


@pytest.mark.parametrize("samples", [1, 3, 100, 1000])
def test_any_count_of_samples_is_taken_and_averaged(passes, samples):
    ball = crt.Scene(crt.Sphere(ORIGIN, 1, crt.Diffuse(crt.linear(0.5))), sky=1)
    image = crt.render(ball, crt.Camera((0, 0, 2), ORIGIN, fov=9), width=8, samples=samples)
    assert sum(count for count, _ in passes) == samples
    assert_allclose(image.linear, 0.5, 1e-5)


@pytest.mark.parametrize("noise", [0.02, 0.008])
def test_noise_bounds_the_error_of_the_blocks(converged, noise):
    errors = (crt.render(SCENE, width=96, noise=noise).pixels / 255 - converged.pixels / 255) ** 2
    blocks = np.sqrt(errors.reshape(9, 8, 12, 8, 3).mean(axis=(1, 3, 4)))
    assert noise / 2 < blocks.max() < 1.5 * noise
    assert abs(np.sqrt(errors.mean())) < noise


def test_noise_spends_its_samples_where_they_are_needed(passes):
    crt.render(SCENE, width=96, noise=0.005)
    assert sum(count * share for count, share in passes) < sum(count for count, _ in passes) / 2


def test_noise_does_not_stop_before_a_rare_path_has_shown():
    """A mirror throws a lamp's light on the ground, which only scattered rays can find."""
    shapes = [
        crt.Plane(ORIGIN, (0, 1, 0), crt.Diffuse(0.8)),
        crt.Plane((0, 2, 0), (0, 1, 0), crt.Metal(1)),
        crt.Sphere((0, 1, 0), 0.15, crt.Emissive(1, 20)),
    ]
    camera = crt.Camera((2, 0.2, 0), (2, 0, 0))
    fixed = crt.render(shapes, camera, width=32, samples=2048).linear.mean()
    assert_allclose(crt.render(shapes, camera, width=32, noise=0.02).linear.mean(), fixed, 0.05)


def test_samples_cap_noise_and_time_limit(passes):
    crt.render(SCENE, width=16, noise=1e-6, time_limit=1000, samples=40)
    assert sum(count for count, _ in passes) == 40


def test_noise_gives_the_same_bits_for_any_region_and_thread_count():
    whole = crt.render(SCENE, width=100, noise=0.01, threads=1)
    part = crt.render(SCENE, width=100, noise=0.01, threads=3, region=(37, 35, 99, 70))
    assert_array_equal(part.linear, whole.linear[35:70, 37:99])


@pytest.mark.parametrize(("limit", "samples"), [(0.01, 1), (5, 5), (100.5, 100), (1000, 1000)])
def test_time_limit_takes_the_samples_that_fit(passes, limit, samples):
    fractions = []
    crt.render(SCENE, width=16, time_limit=limit, progress=fractions.append)
    assert sum(count for count, _ in passes) == samples
    assert all(a <= b for a, b in itertools.pairwise([0, *fractions])) and fractions[-1] == 1


def test_a_timed_picture_converges(passes, converged):
    assert rms(crt.render(SCENE, width=96, time_limit=300), converged) < 1.5
