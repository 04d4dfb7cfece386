"""Colours for numbers: their tables, their range and what the array remembers."""

import copy
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crt

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "name", ("viridis", "coolwarm", "magma_r", "viridis_r", "RdBu", "gray", "jet")
)
def test_colormap_matches_matplotlib(name):
    pytest.importorskip("cmap")
    table = pytest.importorskip("matplotlib").colormaps[name]
    values = np.random.default_rng(0).uniform(-5, 20, (30, 4))
    shares = (values - values.min()) / np.ptp(values)
    assert_allclose(crt.colormap(values, name), table(shares)[..., :3], atol=0.005)
    assert_allclose(crt.colormap(values, table), table(shares)[..., :3], atol=0.005)
    assert_allclose(crt.colormap(values, name, 0, 10), table(values / 10)[..., :3], atol=0.005)


def test_colormap_of_awkward_values():
    pytest.importorskip("cmap")
    low, high = crt.colormap([0, 1])
    found = crt.colormap([np.nan, -np.inf, -1e308, 1e308, np.inf])
    assert_array_equal(found, [(0.5, 0.5, 0.5), low, low, high, high])
    assert_array_equal(crt.colormap([7, 7]), [low, low])
    assert_array_equal(crt.colormap([True, False]), [high, low])
    assert crt.colormap([]).shape == (0, 3)
    assert_array_equal(crt.colormap(np.ma.masked_equal([0, 9, 1], 9)), [low, (0.5,) * 3, high])


def test_viridis_and_lists_of_colours_need_no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cmap", None)
    assert_allclose(crt.colormap([0, 1]) * 255, [(68, 1, 84), (253, 231, 37)], atol=1e-4)
    blend = crt.colormap([0, 1, 4], ["red", "blue"])
    assert_allclose(blend, [(1, 0, 0), (0.75, 0, 0.25), (0, 0, 1)], atol=0.005)


def test_a_log_scale_spreads_the_decades_evenly():
    colors = crt.colormap([-1, 0, 1, 20, 8000], log=True, label="mass")
    assert_array_equal(colors, crt.colormap([0, 0, 0, 1, 3]))
    assert (colors.scale.vmin, colors.scale.vmax, colors.scale.label) == (1, 8000, "mass")
    with pytest.raises(ValueError, match="vmin must be above 0"):
        crt.colormap([1], vmin=0, log=True)


@pytest.mark.parametrize("count", (30, 1000, 100_000))
@pytest.mark.parametrize("strays", ([-9999], [1e30], [-9999, 9999], [-9999] * 12), ids=str)
def test_strays_do_not_set_the_range(count, strays):
    values = np.random.default_rng(0).normal(20, 5, count)
    scale = crt.colormap(np.append(strays, values)).scale
    assert (scale.vmin, scale.vmax) == (values.min(), values.max())


def test_tails_peaks_and_second_modes_do_set_the_range():
    rng = np.random.default_rng(0)
    for values in (
        rng.lognormal(0, 2, 10_000),
        np.exp(-(np.linspace(-300, 300, 10_001) ** 2)),
        np.append(rng.random(900), rng.random(100) + 1000),
        np.arange(5000) == 7,
        np.array([1, 2, 3, 4, 20]),
    ):
        scale = crt.colormap(values).scale
        assert (scale.vmin, scale.vmax) == (values.min(), values.max())


def test_values_and_scale_follow_the_colours():
    values = np.random.default_rng(0).random((6, 3))
    colors = crt.colormap(values, label="x")
    for key in np.s_[::-1], np.s_[:, 1], values > 0.5, [5, 0, 0], np.s_[2, 1], np.s_[1:, ::-1]:
        for part in colors[key], pickle.loads(pickle.dumps(colors[key])), colors[key].copy():
            assert part.scale == colors.scale is not None
            assert_array_equal(part.values, values[key])
    assert_array_equal(colors.reshape(-1, 3).values, values.ravel())
    assert type(colors.max()) is np.float32


def test_a_shape_knows_the_scale_until_the_colours_change():
    values = np.arange(4.0)
    shape = crt.Spheres(np.eye(4, 3), color=crt.colormap(values, label="x"))
    for color in shape.material.color, pickle.loads(pickle.dumps(shape)).material.color:
        assert_array_equal(color.values, values)
        assert color.scale.label == "x"
    assigned, scaled, aliased = (copy.deepcopy(crt.colormap(values)) for _ in range(3))
    assigned[1] = 1, 0, 0
    scaled *= 0.5
    np.asarray(aliased)[1:].fill(0)
    for colors in (
        assigned,
        scaled,
        aliased,
        1 - crt.colormap(values),
        crt.colormap(values)[:, ::-1],
    ):
        color = crt.Diffuse(colors).color
        assert colors.scale is colors.values is color.scale is color.values is None


def test_a_name_that_several_collections_share_logs_nothing(caplog):
    crt.colormap([0, 1], "RdYlGn")
    assert not caplog.records
