"""Grids from files that are written here byte by byte, or by a library that crt does not read with.

Each file holds a field that is linear in space, so a wrong axis, step or origin shows in it.
"""

import gzip
import pickle
import struct

import ase
import ase.io.cube
import numpy as np
import PIL.Image
import pytest
import tifffile
from ase.calculators.vasp import VaspChargeDensity
from ase.units import Bohr
from test_files import assert_refused, assert_same_picture, write

import crt

SHAPE = (4, 5, 7)
STEPS = np.array([(0.5, 0, 0), (0.1, 0.4, 0), (0.05, 0.1, 0.3)])
CORNER = np.array([1.0, -2.0, 3.0])


def nodes(shape, steps, origin):
    steps = np.diag(np.full(3, steps)) if np.ndim(steps) < 2 else steps
    return np.moveaxis(np.indices(shape), 0, -1) @ steps + origin


def field(shape=SHAPE, steps=STEPS, origin=CORNER):
    return nodes(shape, steps, origin) @ (1, 10, 100)


def assert_placed(grid, shape=SHAPE, factor=1):
    assert grid.values.shape == shape
    expected = factor * field(shape, grid.spacing, grid.origin)
    np.testing.assert_allclose(grid.values, expected, rtol=1e-4, atol=1e-3)


def cube(fields, unit=Bohr, orbitals=False):
    def row(count, vector):
        return f"{count:5}" + "".join(f"{x / unit:12.6f}" for x in vector)

    sign = -1 if unit == 1 else 1
    lines = ["title", "", row(-1 if orbitals else 1, CORNER)]
    lines += [row(sign * count, step) for count, step in zip(SHAPE, STEPS, strict=True)]
    lines += [row(8, (0, 2, 0, 4))]
    lines += [" ".join(map(str, [len(fields), *range(len(fields))]))] * orbitals
    for run in np.stack(fields, axis=-1).reshape(SHAPE[0] * SHAPE[1], -1):
        lines += ["".join(f"{v:13.5E}" for v in run[at : at + 6]) for at in range(0, len(run), 6)]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("unit", [Bohr, 1])
def test_a_cube_comes_out_in_angstroms(tmp_path, unit):
    grid = crt.read(write(tmp_path, "a.cube.gz", gzip.compress(cube([field()], unit).encode())))
    assert_placed(grid)
    np.testing.assert_allclose(grid.atoms.positions, [(2, 0, 4)], atol=1e-5)
    assert grid.atoms["element"].tolist() == ["O"] and grid.unit == "Å"


def test_a_cube_that_ase_writes(tmp_path):
    atoms = ase.Atoms("CO", [(1, 0, 3), (2, 0, 3)], cell=STEPS * np.array(SHAPE)[:, None])
    with (tmp_path / "a.cube").open("w") as file:
        ase.io.cube.write_cube(file, atoms, field(), CORNER)
    assert_placed(crt.read(tmp_path / "a.cube"))


def test_each_orbital_of_a_cube_is_a_frame(tmp_path):
    path = write(tmp_path, "a.cub", cube([field(), -2 * field()], orbitals=True))
    for grid, factor in zip(crt.read_frames(path), (1, -2), strict=True):
        assert_placed(grid, factor=factor)


def test_fortran_numbers_in_a_cube(tmp_path):
    *head, _, last = cube([field()]).splitlines()
    odd = " 1.5D+00 0.25-102-2.00000E+00-3.0E+00 4 5"
    grid = crt.read(write(tmp_path, "a.cube", "\n".join([*head, odd, last])))
    assert grid.values[-1, -1, :6].tolist() == [1.5, 0, -2, -3, 4, 5]


def test_a_cube_with_too_few_or_too_many_values_is_refused(tmp_path):
    text = cube([field()])
    for cut in (3, 5, 14, 400):
        assert_refused(write(tmp_path, "a.cube", text[:-cut]), "cut short")
    assert_refused(write(tmp_path, "a.cube", text + "1.0\n"), "line 48")


def chgcar(folder, name, form="chgcar"):
    atoms = ase.Atoms("NaCl", [(0, 0, 0), (1, 1, 1)], cell=STEPS * np.array(SHAPE)[:, None])
    density = VaspChargeDensity(None)
    density.atoms, density.chg = [atoms], [field(origin=0)]
    if form == "chgcar":
        density.chgdiff = [-0.5 * field(origin=0)]
        density.aug = density.augdiff = "augmentation occupancies   1   2\n  0.1E+00  0.2E+00\n"
    else:
        density.atoms.append(ase.Atoms("NaCl", atoms.positions + 0.25, cell=atoms.cell))
        density.chg.append(2 * field(origin=0))
    density.write(str(folder / name), form)
    return folder / name


@pytest.mark.parametrize("name", ["CHGCAR", "PARCHG.0012.ALLK", "difference.vasp"])
def test_a_chgcar_is_a_density_in_a_periodic_cell(tmp_path, name):
    total, spin = crt.read_frames(chgcar(tmp_path, name))
    assert_placed(total)
    assert_placed(spin, factor=-0.5)
    assert total.atoms["element"].tolist() == ["Na", "Cl"]
    np.testing.assert_allclose(total.cell, total.atoms.cell)
    twice = total.repeat((2, 1, 1))
    np.testing.assert_array_equal(twice.values[4:], total.values)
    np.testing.assert_allclose(twice.cell, twice.atoms.cell)


def test_the_atoms_of_a_chg_move_and_a_locpot_is_not_divided(tmp_path):
    later = crt.read(chgcar(tmp_path, "CHG", "chg"), 1)
    assert_placed(later, factor=2)
    np.testing.assert_allclose(later.atoms.positions[0], 0.25, atol=1e-4)
    potential = crt.read(chgcar(tmp_path, "LOCPOT"))
    assert_placed(potential, factor=np.linalg.det(potential.cell))


def mrc(values, axes=(1, 2, 3), start=(0, 0, 0), origin=(0, 0, 0), order="<", mode=2, imod=None):
    """A map of `STEPS`, in a cell of 10 by 20 by 40 steps. `values` and `start` are by x, y, z."""
    stored = values.transpose([axis - 1 for axis in axes])
    edges = STEPS * [[10], [20], [40]]
    lengths = np.linalg.norm(edges, axis=1)
    units = edges / lengths[:, None]
    angles = np.degrees(np.arccos([units[1] @ units[2], units[0] @ units[2], units[0] @ units[1]]))
    words = [*stored.shape, mode, *(start[axis - 1] for axis in axes), 10, 20, 40]
    header = bytearray(1024)
    struct.pack_into(order + "10i6f3i3fi", header, 0, *words, *lengths, *angles, *axes, 0, 0, 0, 1)
    stamp = b"DD\0\0" if order == "<" else b"\x11\x11\0\0"
    struct.pack_into(order + "3f4s4s", header, 196, *origin, b"MAP ", stamp)
    if imod is not None:
        struct.pack_into(order + "2i", header, 152, 1146047817, imod)
    return bytes(header) + stored.astype(order + ("f4" if mode else "u1")).tobytes("F")


@pytest.mark.parametrize("axes", [(1, 2, 3), (2, 1, 3), (3, 1, 2), (2, 3, 1)])
@pytest.mark.parametrize("order", "<>")
def test_a_map_in_any_order_of_axes(tmp_path, axes, order):
    start = (3, -2, 5)
    data = mrc(field(origin=start @ STEPS), axes, start, order=order)
    assert_placed(crt.read(write(tmp_path, "a.ccp4", data)))
    data = mrc(field(), axes, origin=CORNER, order=order)
    assert_placed(crt.read(write(tmp_path, "a.map.gz", gzip.compress(data))))
    assert_refused(write(tmp_path, "a.mrc", data[:-8]), "cut short")


@pytest.mark.parametrize(("imod", "value"), [(None, -56), (1, -56), (0, 200)])
def test_the_bytes_of_a_map_are_signed_unless_imod_says_not(tmp_path, imod, value):
    data = mrc(np.full(SHAPE, 200), mode=0, imod=imod)
    assert (crt.read(write(tmp_path, "a.rec", data)).values == value).all()


def nifti(values, steps, slope=0, intercept=0):
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, values.ndim, *values.shape, *[1] * (7 - values.ndim))
    struct.pack_into("<2h", header, 70, {2: 4, 4: 16}[values.itemsize], 8 * values.itemsize)
    struct.pack_into("<11f", header, 76, *[1] * 8, 352, slope, intercept)
    struct.pack_into("<B", header, 123, 2 | 8)  # millimetres and seconds
    struct.pack_into("<h", header, 254, 1)
    struct.pack_into("<12f", header, 280, *np.column_stack([*steps, CORNER]).ravel())
    struct.pack_into("4s", header, 344, b"n+1")
    return bytes(header) + values.tobytes("F")


def test_nifti_is_placed_by_its_affine_and_scaled(tmp_path):
    steps = np.array([(0, 0, -0.5), (-2, 0, 0), (0, 1, 0)])
    stored = (2 * (field(steps=steps) - 7)).astype("<i2")
    data = nifti(stored, steps, 0.5, 7)
    grid = crt.read(write(tmp_path, "a.nii.gz", gzip.compress(data)))
    assert_placed(grid)
    assert grid.unit == "mm" and grid.values.dtype == np.float32
    assert_refused(write(tmp_path, "a.nii", data[:-2]), "cut short")


def test_each_volume_of_nifti_is_a_frame(tmp_path):
    series = np.stack([field(), 2 * field(), 3 * field()], axis=-1).astype("<f4")
    assert_placed(crt.read(write(tmp_path, "a.nii", nifti(series, STEPS)), -1), factor=3)


def tiff(path, values, mode=None, **options):
    pages = [PIL.Image.fromarray(page) for page in np.ascontiguousarray(values.T)]
    first, *others = (page.convert(mode) if mode else page for page in pages)
    first.save(path, save_all=True, append_images=others, **options)
    return path


def test_a_plain_tiff_stack_has_steps_of_one(tmp_path):
    path = tiff(tmp_path / "a.tif", field(steps=1, origin=0).astype(np.uint16), dpi=(72, 72))
    grid = crt.read(path)
    assert_placed(grid)
    assert grid.values.dtype == np.uint16
    assert_refused(write(tmp_path, "b.tif", path.read_bytes()[:-300]), "cut short")
    assert_refused(tiff(tmp_path / "c.tif", np.zeros((4, 5, 1), np.uint8)), "one picture")


def test_an_imagej_hyperstack(tmp_path):
    values = field(steps=(0.25, 0.5, 2), origin=0).astype(np.float32)
    pages = np.stack([values, 2 * values], axis=-1).reshape(4, 5, 14)
    text = "ImageJ=1.54\nimages=14\nchannels=2\nslices=7\nunit=micron\nzunit=nm\nspacing=2000\n"
    path = tiff(tmp_path / "a.tif", pages, description=text, x_resolution=4, y_resolution=2)
    for grid, factor in zip(crt.read_frames(path), (1, 2), strict=True):
        assert_placed(grid, factor=factor)
        assert grid.unit == "µm"


def test_ome_tiff_and_pages_appended_one_by_one(tmp_path):
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    values = field(steps=(0.25, 0.5, 2), origin=0).T
    options = {"photometric": "minisblack", "metadata": {"axes": "ZYX", **sizes}}
    tifffile.imwrite(tmp_path / "a.ome.tif", values, **options)
    assert_placed(crt.read(tmp_path / "a.ome.tif"))
    for page in field(steps=1, origin=0).T:
        tifffile.imwrite(tmp_path / "b.tif", page, append=True)
    assert_placed(crt.read(tmp_path / "b.tif"))


def test_a_grey_stack_saved_as_rgb_is_read_in_silence(tmp_path):
    values = np.arange(140, dtype=np.uint8).reshape(SHAPE)
    np.testing.assert_array_equal(crt.read(tiff(tmp_path / "a.tif", values, "RGB")).values, values)


def test_a_3d_npy_is_a_grid_unless_its_last_axis_is_3(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(field(steps=1, origin=0), ">f4"))
    assert_placed(crt.read(tmp_path / "a.npy"))
    np.save(tmp_path / "a.npy", field((4, 5, 3)))
    assert len(crt.read(tmp_path / "a.npy")) == 5


def test_a_grid_is_immutable_and_picklable():
    values = field()
    grid = pickle.loads(pickle.dumps(crt.Grid(values, STEPS, CORNER)))
    values[:] = 0
    assert_placed(grid)
    assert not grid.values.flags.writeable


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((4, 4)),), "three axes"),
        ((np.zeros((4, 4, 1)),), "at least 2"),
        ((np.broadcast_to(np.uint8(0), (4096,) * 3),), "limit"),
        ((field(), (1, 0, 1)), "spacing"),
        ((field(), 1, np.nan), "origin"),
    ],
)
def test_a_bad_grid_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        crt.Grid(*arguments)


def test_a_mask_may_shrink_further_than_text_may(tmp_path, monkeypatch):
    monkeypatch.setattr("crt.files.source._ALLOWED_TEXT_BYTES", 1000)
    mask = np.zeros((100, 100, 100), np.uint8)
    mask[40:60, 50, 50] = 1
    with gzip.open(tmp_path / "mask.npy.gz", "wb") as file:
        np.save(file, mask)
    np.testing.assert_array_equal(crt.read(tmp_path / "mask.npy.gz").values, mask)


def blob(height=1):
    return height * np.exp(-np.square(np.indices((21, 21, 21)) - 10).sum(axis=0) / 18)


def test_an_orbital_has_two_outward_lobes_that_hold_most_of_it():
    values = blob() * (np.arange(21) - 10)
    atom = crt.Particles([(1, 1, 1)], element=["N"])
    upper, lower, _ = crt.Grid(values, 0.1, atoms=atom).draw()
    assert upper.vertices[:, 2].min() > 1 > lower.vertices[:, 2].max()
    inside = np.abs(values) >= upper.level
    assert np.sum(values[inside] ** 2) / np.sum(values**2) == pytest.approx(0.8, abs=0.03)
    assert crt.Scene(lower).cast((1, 1, -5), (0, 0, 1)).front_face


@pytest.mark.parametrize(
    ("how", "kinds"),
    [
        ({}, ["Volume"]),
        ({"level": (0.2, 0.6)}, ["Isosurface"] * 2),
        ({"color": "red"}, ["Isosurface"]),
        ({"color": "red", "mode": "lit"}, ["Volume"]),
        ({"level": 0.5, "mode": "max"}, ["Isosurface", "Volume"]),
    ],
)
def test_the_arguments_choose_between_surfaces_and_a_volume(how, kinds):
    assert [type(shape).__name__ for shape in crt.Grid(blob()).draw(**how)] == kinds


def test_a_volume_fills_its_grids_cell_and_a_periodic_one_reaches_the_far_faces():
    for periodic, far in (False, 20), (True, 21):
        volume = crt.Grid(blob(), (1, 2, 3), -1, periodic=periodic).volume()
        np.testing.assert_allclose(volume.bounds, [(-1,) * 3, far * np.arange(1, 4) - 1])


def test_the_frames_of_a_scan_share_their_colours_opacity_and_level(tmp_path):
    series = np.stack([blob(height) for height in (1, 4, 2)], axis=-1).astype("<f4")
    path = write(tmp_path, "a.nii", nifti(series, np.eye(3)))
    volumes = [volume for (volume,) in crt.load_frames(path)]
    assert len({(v.scale, v.density, v.opacity.tobytes()) for v in volumes}) == 1
    assert volumes[0].scale.vmax == crt.load(path, 1)[0].scale.vmax > 2
    assert len({surface.level for (surface,) in crt.load_frames(path, color="red")}) == 1


def test_a_crystals_density_is_clear_where_it_is_low_whatever_lies_on_its_faces():
    opacity = crt.Grid(1 - blob(), periodic=True).volume().opacity
    assert opacity[0] == 0 and (np.diff(opacity) > 0).all()


@pytest.mark.parametrize("slices", [np.s_[2:], np.s_[1:-1, ::2], np.s_[::-1, :, 7:1:-3]])
def test_a_cropped_grids_values_keep_their_places(slices):
    def x_of(grid):
        return grid.origin[0] + np.tensordot(grid.spacing[:, 0], np.indices(grid.values.shape), 1)

    steps = [(1, 0.1, 0), (0.3, 2, 0), (0.07, 0, 3)]
    grid = crt.Grid(x_of(crt.Grid(np.zeros((6, 7, 8)), steps, 5)), steps, 5)
    np.testing.assert_allclose(x_of(grid[slices]), grid.values[slices], 1e-6)
    np.testing.assert_array_equal(grid[slices].values, grid.values[slices])
    with pytest.raises(TypeError, match="slices"):
        grid[0]


def test_a_crystals_isosurface_takes_colours_from_a_second_grid_of_its_shape():
    grid, second = crt.Grid(blob(), periodic=True), np.random.default_rng(0).random(blob().shape)
    closed = [np.pad(values, (0, 1), "wrap") for values in (grid.values, second)]
    expected = crt.Isosurface(closed[0], 0.5, color=crt.colormap(closed[1]))
    colors = crt.colormap(second)
    for shape in grid.isosurface(0.5, color=colors), grid.draw(level=0.5, color=colors):
        assert_same_picture(shape, expected)
