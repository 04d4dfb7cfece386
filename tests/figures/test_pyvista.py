"""PyVista's data sets, against what VTK itself says of them."""

import numpy as np
import pytest

import crt

pv = pytest.importorskip("pyvista")

DOWN = (0, 0, -1)


def albedo_at(shapes, points):
    """The colours that are seen from above at some (x, y) places."""
    origins = np.array([[(x, y, 99) for x, y in points]], float)
    return crt.render(shapes, crt.Camera.from_rays(origins, DOWN), channels="albedo").albedo[0]


def linear(colors):
    colors = np.asarray(colors, float)
    return np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)


def area(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: pv.Cube(), 6),
        (lambda: pv.Cube().triangulate().strip(), 6),
        (lambda: pv.Polygon(n_sides=6), 1.5 * 3**0.5),
        (lambda: pv.ImageData(dimensions=(3, 4, 1), spacing=(2, 1, 1)), 12),
        (lambda: pv.ImageData(dimensions=(3, 3, 3)), 24),
        (lambda: pv.ImageData(dimensions=(3, 3, 3)).cast_to_structured_grid(), 24),
        (lambda: pv.RectilinearGrid([0.0, 1, 3], [0.0, 1], [0.0, 2]), 22),
        (lambda: pv.RectilinearGrid([0.0, 1, 3], [0.0, 1], [0.0, 2]).triangulate(), 22),
    ],
)
def test_surfaces_have_their_area_and_bounds(make, expected):
    data = make()
    data.clear_data()
    mesh = crt.from_pyvista(data)[0]
    assert area(mesh) == pytest.approx(expected, rel=1e-5)
    assert mesh.bounds.T.ravel() == pytest.approx(tuple(data.bounds), abs=1e-5)


def mixed():
    """A point, two lines, a quad, a concave pentagon and a strip, in a row along x."""
    points = [(0, 0), (1, -1), (1, 1), (2, -1), (2, 0.5), (2, 1)]
    points += [(3, -1), (4, -1), (4, 1), (3, 1), (5, -1), (6, -1), (6, 1), (5.5, 0.5), (5, 1)]
    points += [(7, -1), (8, -1), (7, 1), (8, 1)]
    data = pv.PolyData(
        np.pad(points, ((0, 0), (0, 1))),
        verts=[1, 0],
        lines=[2, 1, 2, 3, 3, 4, 5],
        faces=[4, 6, 7, 8, 9, 5, 10, 11, 12, 13, 14],
        strips=[4, 15, 16, 17, 18],
    )
    return data, np.array([(x, 0) for x in (0, 1, 2, 3.4, 5.4, 7.4)])


@pytest.mark.parametrize("as_grid", [False, True])
def test_each_kind_of_cell_takes_its_own_value_or_its_points(as_grid):
    data, places = mixed()
    data.cell_data["id"] = np.array([3, 1, 5, 0, 4, 2])
    data.point_data["x"] = data.points[:, 0]
    data.cell_data["rgb"] = rgb = np.random.default_rng(0).integers(0, 256, (6, 3), np.uint8)
    data.point_data["vector"] = data.points[:, :1] * (0.6, 0, -0.8)
    by_x = crt.colormap(places[:, 0], vmin=0, vmax=8)
    cases = {"id": crt.colormap(data["id"]), "x": by_x, "vector": by_x, "rgb": rgb / 255}
    for name, expected in cases.items():
        given = data.cast_to_unstructured_grid() if as_grid else data
        shapes = crt.from_pyvista(given, name, radius=0.1)
        assert [type(shape) for shape in shapes] == [crt.Mesh, crt.Tubes, crt.Spheres]
        assert albedo_at(shapes, places) == pytest.approx(linear(expected), abs=0.015)
    assert crt.Scene(shapes).cast((5.5, 0.8, 9), DOWN).t == np.inf  # the pentagon's notch
    assert sorted(data.array_names) == sorted(cases)


def test_blocks_share_the_scale_of_their_active_scalars():
    low, high, bare = pv.Plane(), pv.Plane(center=(2, 0, 0)), pv.PointSet([(4.0, 0, 0)])
    low["T"], high["T"] = np.linspace(0, 1, low.n_points), np.linspace(1, 2, high.n_points)
    blocks = pv.MultiBlock([low, None, pv.PolyData(), pv.MultiBlock([high, bare])])
    first, second, points = crt.from_pyvista(blocks)
    scale = first.material.color.scale
    assert scale == second.material.color.scale and (scale.vmin, scale.vmax) == (0, 2)
    assert scale.label == "T" and len(points) == 1
    red = crt.from_pyvista(blocks, color="red", radius=1)
    assert albedo_at(red, [(0, 0), (4, 0)]).tolist() == [[1, 0, 0]] * 2


@pytest.mark.parametrize("by_cell", [False, True])
def test_image_data_becomes_a_volume_with_each_value_in_its_place(by_cell):
    image = pv.ImageData(spacing=(1, 2, 3), origin=(5, 6, 7))
    image.extent = (2, 5, -1, 3, 0, 5)
    image.direction_matrix = [(0, 0.6, 0.8), (0, -0.8, 0.6), (1, 0, 0)]
    places = image.cell_centers().points if by_cell else image.points
    image["f"] = places @ (1, 10, 100)
    (volume,) = crt.from_pyvista(image, mode="max")
    nodes = np.moveaxis(np.indices(volume.values.shape), 0, -1) @ volume.spacing + volume.origin
    assert volume.values == pytest.approx(nodes @ (1, 10, 100), rel=1e-5)
    assert (volume.values.size, volume.mode, volume.scale.label) == (len(places), "max", "f")
    shared, cut = crt.from_pyvista(pv.MultiBlock([image, image.slice()]))
    assert shared.scale.vmin == cut.material.color.scale.vmin == image["f"].min()


def test_a_texture_follows_the_texture_coordinates():
    picture = np.array([[(255, 0, 0)] * 2, [(0, 0, 255)] * 2], np.uint8).repeat(4, 0)
    plane = pv.Plane()
    top = plane.points[plane.active_texture_coordinates[:, 1].argmax(), 1]
    shapes = crt.from_pyvista(plane, color=crt.ImageTexture(picture))
    assert albedo_at(shapes, [(0, top / 2)])[0] == pytest.approx((1, 0, 0))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"obj": "part.vtu"}, "pyvista.read"),
        ({"scalars": "speed"}, "which has.*'name'"),
        ({"scalars": "name"}, "'name' must hold real numbers"),
        ({"scalars": np.ones(3)}, "array's name"),
        ({"scalars": "name", "color": "red"}, "not both"),
        ({"color": "red", "mode": "lit"}, "mode"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, message):
    triangle = pv.Triangle()
    triangle["name"] = ["a", "b", "c"]
    with pytest.raises((TypeError, ValueError), match=message):
        crt.from_pyvista(**{"obj": triangle, **arguments})
