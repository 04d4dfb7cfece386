"""Properties of any scene, tried on generated ones."""

import numpy as np
import oracle
import pytest
from specimens import KINDS, SHADINGS, SHAPES, models, placing, scattered_rays, scene_of, showcase

import crt

hypothesis = pytest.importorskip("hypothesis")
st, given = hypothesis.strategies, hypothesis.given

seeded = hypothesis.settings(max_examples=100, derandomize=True, deadline=None, database=None)
SEEDS = st.integers(0, 2**32)
SCALES = st.floats(-9, 9).map(lambda exponent: 10**exponent)
SHIFTS = st.tuples(*[st.floats(-1e7, 1e7)] * 3).map(np.array)


@seeded
@given(
    st.lists(st.tuples(st.sampled_from(list(SHAPES)), st.integers(1, 70)), min_size=1, max_size=4),
    SEEDS,
    SCALES,
    SHIFTS,
    st.none() | st.floats(-1, 1).filter(lambda t: abs(t) > 1e-3),
    st.floats(0.5, 3) | st.just(np.inf),
)
def test_casts_match_brute_force_at_any_scale_and_place(parts, seed, scale, shift, t_min, t_max):
    rng, matrix = np.random.default_rng(seed), placing(scale, shift * scale)
    objects = [oracle.transformed(SHAPES[kind](rng, count), matrix) for kind, count in parts]
    origins, directions = scattered_rays(rng, 300)
    rays = (origins + shift) * scale, directions * scale
    oracle.assert_casts_match(scene_of(objects), objects, *rays, t_min, t_max, size=scale)


def assert_same_picture(found, expected):
    """Rounding may send a rare path another way, so a few pixels may differ."""
    gaps = np.abs(found.pixels.astype(int) - expected.pixels).max(axis=2)
    assert np.mean(gaps > 1) < 0.02
    assert found.linear.mean() == pytest.approx(expected.linear.mean(), rel=0.005)


@seeded
@given(st.sampled_from(SHADINGS), SCALES, SHIFTS)
@hypothesis.example("path", 1e-9, np.zeros(3))
@hypothesis.example("path", 1e9, np.zeros(3))
@hypothesis.example("path", 1.0, np.full(3, 1e7))
def test_a_lit_scene_looks_the_same_at_any_scale_and_place(shading, scale, shift):
    options = {"width": 48, "samples": 4, "shading": shading}
    moved = crt.render(*showcase(scale, shift * scale), **options)
    assert_same_picture(moved, crt.render(*showcase(), **options))


@seeded
@given(st.sampled_from(KINDS), SEEDS, SCALES, SHIFTS)
def test_the_default_picture_is_the_same_at_any_scale_and_place(kind, seed, scale, shift):
    shapes = [*(model.shape for model in models(kind, 30, seed)), crt.Floor()]
    moved = [shape.transformed(placing(scale, shift * scale)) for shape in shapes]
    assert_same_picture(*(crt.render(each, width=48, samples=4) for each in (moved, shapes)))
