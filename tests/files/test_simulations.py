"""Trajectories: their columns, their formats, and what stays steady from frame to frame."""

import bz2
import gzip
import lzma
import pickle
import tracemalloc
import warnings
from compression import zstd

import ase.build
import ase.io
import chemfiles
import gsd.hoomd
import numpy as np
import pytest
from test_files import assert_refused, color_at, write
from test_files_atoms import dump

import crt

CELL = np.array([(10, 0, 0), (2, 11, 0), (1, 3, 12)], float)
WATER = np.array([(1, 1, 1), (1.96, 1, 1), (0.76, 1.93, 1)])


def test_a_dump_keeps_every_column_and_its_box(tmp_path):
    rows = ["7 2 1 2 3 -1.5 4", "3 1 4 5 6 0.25 8"]
    p = crt.read(write(tmp_path, "a.dump", dump("id type x y z c_pe cell", rows)))
    assert {name: values.tolist() for name, values in p.columns.items()} == {
        "id": [3, 7], "type": [1, 2], "c_pe": [0.25, -1.5], "cell": [8, 4],
    }  # fmt: skip
    assert p.positions.tolist() == [[4, 5, 6], [1, 2, 3]]
    assert p.origin.tolist() == [-1] * 3 and p.cell.diagonal().tolist() == [10] * 3


@pytest.mark.parametrize("names", ["xu yu z", "xs y zu", "x ys zs", "xsu ys z"])
def test_each_axis_of_a_dump_has_its_own_column(tmp_path, names):
    fractions = np.array([0.2, 0.5, 0.75])
    place = fractions @ CELL - 1
    row = [str(fractions[i] if "s" in name else place[i]) for i, name in enumerate(names.split())]
    box = "xy xz yz pp pp pp\n-1 12 2\n-1 13 1\n-1 11 3"
    p = crt.read(write(tmp_path, "a.dump", dump(names, [" ".join(row)], box)))
    np.testing.assert_allclose(p.positions, [place])
    np.testing.assert_allclose(p.cell, CELL)


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("dump.melt", bytes),
        ("traj.txt", bytes),
        ("run.1000.gz", gzip.compress),
        ("a.dump.bz2", bz2.compress),
        ("a.lammpstrj.xz", lzma.compress),
        ("dump.melt.ZST", zstd.compress),
    ],
)
def test_a_dump_may_have_any_name_and_compression(tmp_path, name, pack):
    path = write(tmp_path, name, pack(dump("id x y z", ["1 4 5 6"]).encode()))
    assert crt.read(path).positions.tolist() == [[4, 5, 6]]


def test_format_overrides_the_name(tmp_path):
    path = write(tmp_path, "out.log", "1\n\nO 1 2 3\n")
    assert_refused(path, "format=")
    assert crt.read(path, format=".XYZ")["element"].tolist() == ["O"]
    with pytest.raises(ValueError, match="format must be one of"):
        crt.read(path, format="word")


def test_a_file_that_expands_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("crt.files.source._ALLOWED_TEXT_BYTES", 1 << 16)
    assert_refused(write(tmp_path, "a.csv.gz", gzip.compress(b"1,2,3\n" * 10**6)), "200 times")


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        ("a.dump", dump("id x y z", [f"{n} 1.50 2.50 3.25" for n in range(1, 5)])),
        ("a.xyz", "4\ncomment\n" + "Ar 1.50 2.50 3.25\n" * 4),
    ],
    ids=["dump", "xyz"],
)
def test_a_run_cut_anywhere_gives_its_whole_frames(tmp_path, name, frame):
    for length in range(1, len(frame) - 1):
        path = write(tmp_path, name, 2 * frame + frame[:length])
        with pytest.warns(UserWarning, match="frame 2 is left out"):
            assert [len(p) for p in crt.read_frames(path)] == [4, 4], frame[:length]
    with pytest.warns(UserWarning, match="frame 2 is left out"):
        assert crt.read(path, -1).positions[-1, 2] == 3.25
    assert len(list(crt.read_frames(write(tmp_path, name, (3 * frame)[:-1])))) == 3


def test_a_long_frame_names_the_line_of_a_bad_cell(tmp_path):
    rows = [f"{n} 0 0 {n}" for n in range(50000)]
    rows[9] = f" \n\n {rows[9]}"
    assert crt.read(write(tmp_path, "a.dump", dump("id x y z", rows[::-1])))["z"][17000] == 17000
    for ids in ([3, 1, 2], [3, 1, 1], [9, 1, 4]):
        text = dump("id x y z", [f"{n} 0 0 {n}" for n in ids])
        assert crt.read(write(tmp_path, "a.dump", text))["z"].tolist() == sorted(ids)
    rows[17000] = "5 0 oops 0"
    assert_refused(write(tmp_path, "a.dump", dump("id x y z", rows)), "line 17012, column 3")


def test_frames_share_a_palette_a_radius_and_a_colour_range(tmp_path):
    names = "type x y z c_pe"
    text = dump(names, ["tail 0 0 0 1", "wall 4 0 0 1"])
    text += dump(names, ["head 8 0 0 0", "tail 0 0 0 1", "wall 1 0 0 4"])
    path = write(tmp_path, "a.dump", text)
    first, second = crt.load_frames(path)
    assert first.legend.items() < second.legend.items() == crt.load(path, 1).legend.items()
    assert len(set(second.legend.values())) == 3
    assert first[0].radius == second[0].radius
    expected = color_at(crt.Spheres([(0, 0, 0)], color=crt.colormap([1], vmin=0, vmax=4)), 0, 0)
    assert [color_at(f, 0, 0) for f in crt.load_frames(path, color_by="c_pe")] == [expected] * 2


def test_frames_share_a_logarithmic_colour_range(tmp_path):
    frames = [["0 0 0 100", "4 0 0 0.5"], ["0 0 0 100", "4 0 0 2e4"], ["0 0 0 0", "4 0 0 -1"]]
    path = write(tmp_path, "a.dump", "".join(dump("x y z mass", rows) for rows in frames))
    middle, lowest = (
        color_at(crt.Spheres([(0, 0, 0)], color=crt.colormap([share], vmin=0, vmax=1)), 0, 0)
        for share in (0.5, 0)
    )
    drawn = crt.load_frames(path, color_by="mass", log=True)
    colors = [color_at(frame, 0, 0) for frame in drawn]
    np.testing.assert_allclose(colors, [middle, middle, lowest], atol=0.01)


def test_extended_xyz_keeps_its_columns_and_cell(tmp_path):
    atoms = ase.Atoms("OHH", WATER, cell=CELL, pbc=True, momenta=WATER * 2, tags=[1, 2, 3])
    atoms.arrays["fixed"] = np.array([True, False, True])
    ase.io.write(tmp_path / "a.xyz", atoms)
    p = crt.read(tmp_path / "a.xyz")
    np.testing.assert_allclose(p.cell, CELL)
    np.testing.assert_allclose(p["momenta"], WATER * 2)
    assert p["tags"].tolist() == [1, 2, 3] and p["fixed"].tolist() == [True, False, True]


def write_with_chemfiles(path, count=3):
    with chemfiles.Trajectory(str(path), "w") as trajectory, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for step in range(count):
            frame = chemfiles.Frame()
            frame.cell = chemfiles.UnitCell(np.ascontiguousarray(CELL.T))
            residue = chemfiles.Residue("SOL", 1)
            for row, name in enumerate(["OW", "HW1", "HW2"]):
                frame.add_atom(chemfiles.Atom(name, name[0]), WATER[row] + step)
                residue.atoms.append(row)
            frame.add_residue(residue)
            frame.add_bond(0, 1)
            trajectory.write(frame)
    return path


@pytest.mark.parametrize("suffix", ["gro", "dcd", "xtc", "trr", "sdf", "mol2"])
def test_chemfiles_formats_come_out_in_angstroms_and_leave_no_files(tmp_path, suffix):
    path, topology = (write_with_chemfiles(tmp_path / n) for n in (f"run.{suffix}", "top.gro"))
    frames = list(crt.read_frames(path, topology=None if suffix[0] in "gsm" else topology))
    np.testing.assert_allclose(
        [p.positions for p in frames], [WATER + n for n in range(3)], 0, 0.01
    )
    np.testing.assert_array_equal(crt.read(path, -1).positions, frames[2].positions)
    assert frames[2]["element"].tolist() == ["O", "H", "H"]
    if suffix in ("sdf", "mol2"):
        assert frames[0].bonds.tolist() == [[0, 1]]
    else:
        np.testing.assert_allclose(frames[1].cell, CELL, atol=1e-3)
    assert {file.name for file in tmp_path.iterdir()} == {path.name, "top.gro"}


@pytest.mark.parametrize("suffix", ["gro", "dcd", "xtc", "trr", "sdf"])
@pytest.mark.filterwarnings("ignore:.*left out")
def test_chemfiles_formats_give_the_frames_before_a_cut(tmp_path, suffix):
    sizes = [write_with_chemfiles(tmp_path / f"{n}.{suffix}", n).stat().st_size for n in (2, 3)]
    data = (tmp_path / f"3.{suffix}").read_bytes()
    for length in range(sizes[0] + 1, sizes[1] - 20, 7):
        frames = list(crt.read_frames(write(tmp_path, f"cut.{suffix}", data[:length])))
        assert len(frames) == 2, length
        np.testing.assert_allclose(frames[1].positions, WATER + 1, atol=0.01)
    assert_refused(write(tmp_path, f"cut.{suffix}", data[:60]), "cut short")


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("xz", lzma), ("zst", zstd)])
def test_a_compressed_run_that_was_appended_to_and_cut_gives_its_whole_frames(
    tmp_path, suffix, module
):
    for name, frame in ("a.dump", dump("id x y z", ["1 {} 5 6"])), ("a.xyz", "1\n\nO {} 5 6\n"):
        *whole, last = (module.compress(frame.format(x).encode()) for x in range(4))
        path = write(tmp_path, f"{name}.{suffix}", b"".join(whole) + last[:8])
        with pytest.warns(UserWarning, match="frame 3 is left out"):
            assert [p["x"][0] for p in crt.read_frames(path)] == [0, 1, 2]
        assert_refused(write(tmp_path, path.name, last[:8]), "cut short")
        assert_refused(write(tmp_path, path.name, frame), "damaged")


@pytest.mark.parametrize(("suffix", "module"), [("xz", lzma), ("zst", zstd)])
def test_a_compressed_binary_trajectory_is_read(tmp_path, suffix, module):
    data = write_with_chemfiles(tmp_path / "a.dcd").read_bytes()
    p = crt.read(write(tmp_path, f"a.dcd.{suffix}", module.compress(data)), -2)
    np.testing.assert_allclose(p.positions, WATER + 1, atol=1e-5)


def test_a_topology_must_have_the_same_number_of_atoms(tmp_path):
    topology = write(tmp_path, "one.xyz", "1\n\nO 0 0 0\n")
    assert_refused(write_with_chemfiles(tmp_path / "a.dcd"), "3 atoms.* has 1", topology=topology)


def test_a_psf_gives_names_and_bonds(tmp_path):
    atom = "{:8} W    1    TIP3 {:<4} {:<4}  0.000000        1.0000           0\n"
    text = "PSF\n\n       1 !NTITLE\n REMARKS water\n\n       3 !NATOM\n"
    text += "".join(atom.format(n, name, "T") for n, name in enumerate(["OH2", "H1", "H2"], 1))
    text += "\n       2 !NBOND: bonds\n       1       2       1       3\n\n"
    topology = write(tmp_path, "a.psf", text)
    p = crt.read(write_with_chemfiles(tmp_path / "a.dcd"), topology=topology)
    assert p["element"].tolist() == ["O", "H", "H"] and p.bonds.tolist() == [[0, 1], [0, 2]]
    assert_refused(topology, "no positions")


def test_tinker_is_named_and_read_on_request(tmp_path):
    text = "2 hydroxyl\n1 O 0.1 0.2 0.3 1 2\n2 H 1.1 0.2 0.3 2 1\n"
    path = write(tmp_path, "a.xyz", text)
    assert_refused(path, "format='tinker'")
    p = crt.read(path, format="tinker")
    assert p["element"].tolist() == ["O", "H"] and p["x"].tolist() == [0.1, 1.1]


def test_gsd_keeps_types_bonds_logs_and_its_centred_box(tmp_path):
    frame = gsd.hoomd.Frame()
    frame.particles.N, frame.particles.position = 3, WATER
    frame.particles.types, frame.particles.typeid = ["A", "B"], [1, 0, 0]
    frame.bonds.N, frame.bonds.group, frame.bonds.types = 1, [(0, 2)], ["spring"]
    frame.configuration.box = [10, 11, 12, 2 / 11, 1 / 12, 3 / 12]
    frame.log["particles/energy"] = [4.0, 5.0, 6.0]
    with gsd.hoomd.open(tmp_path / "a.gsd", "w") as file:
        file.extend([frame, frame])
    p = crt.read(tmp_path / "a.gsd", -1)
    assert p["type"].tolist() == ["B", "A", "A"] and p["energy"].tolist() == [4, 5, 6]
    assert p.bonds.tolist() == [[0, 2]]
    np.testing.assert_allclose([*p.cell, p.origin], [*CELL, -CELL.sum(axis=0) / 2], 1e-6)


DATA = (
    "title\n\n2 atoms\n1 bonds\n2 atom types\n1 bond types\n\n-1 9 xlo xhi\n-2 9 ylo yhi\n"
    "0 9 zlo zhi\n\nMasses\n\n1 {}\n2 {}\n\nAtoms # full\n\n9 1 2 0.4 2 1 1\n4 1 1 -0.4 1 1 1\n\n"
    "Bonds\n\n1 1 4 9\n"
)


@pytest.mark.parametrize(
    ("masses", "elements"), [((15.9994, 1.008), ["O", "H"]), ((1, 1), []), ((14.027, 72), [])]
)
def test_lammps_data_has_elements_only_if_its_masses_say_so(tmp_path, masses, elements):
    p = crt.read(write(tmp_path, "data.chain", DATA.format(*masses)))
    assert list(p.columns.get("element", ())) == elements
    assert (p["id"].tolist(), p["x"].tolist(), p["q"].tolist()) == ([4, 9], [1, 2], [-0.4, 0.4])
    assert p.bonds.tolist() == [[0, 1]] and p.origin.tolist() == [-1, -2, 0]


def test_a_cut_lammps_data_file_is_refused(tmp_path):
    text = DATA.format(1, 1)
    for end in ("4 1 1 -0.4", "Bonds", "1 1 4 9"):
        assert_refused(write(tmp_path, "a.data", text[: text.index(end)]), "cut short")


@pytest.mark.parametrize("name", ["POSCAR", "CONTCAR_relaxed", "a.traj"])
def test_ase_formats(tmp_path, name):
    atoms = ase.build.bulk("NaCl", "rocksalt", 5.6)
    ase.io.write(tmp_path / name, atoms)
    p = crt.read(tmp_path / name, -1)
    assert p["element"].tolist() == ["Na", "Cl"] and p.crystal == (name != "a.traj")
    np.testing.assert_allclose([*p.positions, *p.cell], [*atoms.positions, *atoms.cell], atol=1e-9)


def test_a_pickled_trajectory_is_refused(tmp_path):
    assert_refused(write(tmp_path, "a.traj", b"PickleTrajectory" + pickle.dumps({})), "pickled")


def test_the_damage_that_crashes_chemfiles_is_refused_first(tmp_path):
    assert_refused(write(tmp_path, "a.mol2", "@<TRIPOS>MOLECULE\nname\n\n"), "cut short")
    data = write_with_chemfiles(tmp_path / "a.dcd").read_bytes()
    assert_refused(write(tmp_path, "a.dcd", data[:99] + b"\x4c" + data[100:]), "title")


def test_a_large_gro_keeps_residues_whose_numbers_repeat(tmp_path):
    row = "{:5}{:<5}{:>5}{:5}   0.100   0.200{:8.3f}\n".format
    rows = [row(n % 1000, "SOL", "OW", n, n / 10) for n in range(5000)] + [row(1, "NA", "NA", 1, 0)]
    p = crt.read(write(tmp_path, "a.gro", f"title\n5001\n{''.join(rows)}9 9 9\n"))
    assert (p["residue"][[1, -1]].tolist(), p["element"][-1]) == (["SOL", "NA"], "Na")
    np.testing.assert_allclose(p["z"][:-1], np.arange(5000))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("zst", zstd)])
def test_text_that_expands_past_the_limit_is_refused_before_it_is_parsed(tmp_path, suffix, module):
    row = b"1.00000000000000,2.00000000000000,3.00000000000000\n"
    path = write(tmp_path, f"a.csv.{suffix}", module.compress(row * 60_000) * 50)
    tracemalloc.start()
    try:
        assert_refused(path, "expands")
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
