"""One seed gives the same bits on any threads and in any region."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from specimens import DATA_CHANNELS, SHADINGS, models, scattered_rays, scene_of, showcase

import crt

pytestmark = pytest.mark.kernel


@pytest.fixture
def many_processors(monkeypatch):
    """crt runs no more threads than it has processors for."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)


def layers(**options):
    size = {"width": 65, "height": 33, "samples": 5, "channels": ("color", *DATA_CHANNELS)}
    return vars(crt.render(*showcase(), **size | options))


@pytest.mark.parametrize("options", ({}, {"noise": 0.02, "samples": 64}), ids=("fixed", "adaptive"))
@pytest.mark.parametrize("shading", SHADINGS)
def test_threads_and_regions_change_no_bit(shading, options, many_processors):
    whole = layers(shading=shading, threads=1, **options)
    for threads in 2, 5:
        assert_equal(layers(shading=shading, threads=threads, **options), whole)
    for left, top, right, bottom in (7, 3, 50, 31), (32, 0, 65, 33), (64, 32, 65, 33):
        crop = {name: layer[top:bottom, left:right] for name, layer in whole.items()}
        assert_equal(layers(shading=shading, region=(left, top, right, bottom), **options), crop)


@pytest.mark.parametrize("samples", (1, 7, 300))
@pytest.mark.parametrize("background", (None, "transparent"))
def test_skipping_blank_pixels_changes_no_bit(samples, background):
    """A plane, even one that the camera cannot see, has every pixel traced."""
    dust = crt.Spheres(np.random.default_rng(0).uniform(-1, 1, (30, 3)), 0.03)
    eye, wall = (0.2, 0.1, 3), crt.Plane((0, 0, 9), (0, 0, 1))
    options = {"width": 77, "samples": samples, "shading": "flat", "background": background}
    for camera in (
        crt.Camera(eye, (0, 0, 0), fov=60),
        crt.Camera(eye, (0, 0, 0), aperture=0.4),
        crt.Camera.orthographic(eye, (0, 0, 0), height=3),
    ):
        skipped, traced = (
            crt.render(crt.Scene(shapes, sky="gold"), camera, **options)
            for shapes in (dust, [dust, wall])
        )
        assert skipped.alpha.any()
        assert_equal(vars(skipped), vars(traced))


@pytest.mark.parametrize("shading", SHADINGS)
def test_another_seed_gives_other_samples(shading):
    seeds = 0, 1, -1, 2**32, 2**63
    assert len({layers(shading=shading, seed=s)["linear"].tobytes() for s in seeds}) == len(seeds)


@pytest.mark.parametrize("count", (3000, 40_000))
def test_a_tree_answers_alike_on_however_many_threads_it_was_built(count, many_processors):
    objects, rays = models("mixed", count), scattered_rays(np.random.default_rng(0), 5000)
    answers = []
    for threads in 1, 2, 5:
        scene = scene_of(objects, threads=threads)
        hits = scene.cast(*rays, threads=threads)
        answers.append(
            (hits.point, hits.primitive_id, crt.render(scene, width=40, samples=2).linear)
        )
    assert_equal(answers[1:], answers[:1] * 2)


def test_a_rays_answer_does_not_depend_on_its_company():
    scene = scene_of(models("mixed", 3000))
    origins, directions = (x.reshape(-1, 3) for x in crt.Camera((1, 1, 3), (0, 0, 0)).rays(200))
    order = np.random.default_rng(0).permutation(len(origins))
    assert_array_equal(
        scene.cast(origins, directions).t[order], scene.cast(origins[order], directions[order]).t
    )


def test_python_threads_can_share_a_scene():
    def work(shared, seed):
        scene, camera = shared
        image = crt.render(scene, camera, width=65, height=33, samples=4, seed=seed % 3)
        return image.linear, scene.cast(*camera.rays(65, 33)).normal

    expected = [work(showcase(), seed) for seed in range(3)] * 8
    with ThreadPoolExecutor(4) as pool:
        assert_equal(list(pool.map(work, [showcase()] * 24, range(24))), expected)
