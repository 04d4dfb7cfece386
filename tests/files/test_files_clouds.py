import gzip
import struct

import laspy
import numpy as np
import pytest
from test_files import assert_refused, assert_same_picture, color_at, write

import crt

XYZ = np.array([(0.5, 1.25, -2.0), (3.5, 0.25, 1.0), (-1.5, 4.0, 0.75)])
RGB = np.array([(255, 0, 10), (0, 128, 20), (40, 50, 60)], np.uint8)
ROWS = "0.5,1.25,-2,255,0,10\n3.5,0.25,1,0,128,20\n-1.5,4,0.75,40,50,60\n"
HEADER = "x,y,z,r,g,b\n"


def each_row(template, separator=","):
    rows = (line.split(",") for line in ROWS.splitlines())
    lines = (template.format(*row, row=index) for index, row in enumerate(rows))
    return "\n".join(lines).replace(",", separator) + "\n"


def with_decimal_commas(text, separator):
    return text.replace(",", separator).replace(".", ",")


TABLES = {
    "commas": ROWS,
    "spaces": ROWS.replace(",", "   "),
    "commas and spaces": ROWS.replace(",", ", "),
    "tabs": (HEADER + ROWS).replace(",", "\t"),
    "runs of tabs": ROWS.replace(",", "\t\t"),
    "semicolons": with_decimal_commas(HEADER + ROWS, ";"),
    "tabs and decimal commas": with_decimal_commas(ROWS, "\t"),
    "spaces and decimal commas": with_decimal_commas(ROWS, " "),
    "header": HEADER + ROWS,
    "header with units": "X (m),Y (m),Z [m],Red,Green,Blue\n" + ROWS,
    "CloudCompare": "//X Y Z R G B\n3\n" + ROWS.replace(",", " "),
    "title": "Scan of 3 March, 2024\n\n" + HEADER + ROWS,
    "title padded by a spreadsheet": "Survey,,,,,\n,,,,,\n" + ROWS + ",,,,,\n",
    "title with numbers": "Scan 12 of 2024 day 3\n" + ROWS.replace(",", " "),
    "byte-order mark": "\ufeff" + ROWS,
    "Excel's Unicode text": (HEADER + ROWS).replace(",", "\t").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + ROWS).encode("utf-16-be"),
    "CRLF and blank lines": (HEADER + ROWS).replace("\n", "\r\n\r\n"),
    "Windows-1252 title": "Höhe über Null\n".encode("cp1252") + ROWS.encode(),
    "comments": "# 1 2 3\n" + ROWS + "# end\n",
    "quotes": each_row('"{}","{}","{}","{}","{}","{}"'),
    "trailing commas": ROWS.replace("\n", ",\n"),
    "labels": each_row("P{row},{},{},{},{},{},{}"),
    "shuffled columns": "id,b,g,r,z,y,x\n" + each_row("{row},{5},{4},{3},{2},{1},{0}"),
    "pandas index": "," + HEADER + each_row("{row},{},{},{},{},{},{}"),
    "count and intensity": "3\n" + each_row("{},{},{},-900,{},{},{}", " "),
    "alpha": each_row("{},{},{},{},{},{},255"),
    "normals first": each_row("{},{},{},0,0,1,{},{},{}", " "),
}


@pytest.mark.parametrize("suffix", [".csv", ".xyz"])
@pytest.mark.parametrize("form", TABLES)
def test_tables_load_alike(tmp_path, form, suffix):
    loaded = crt.load(write(tmp_path, f"points{suffix}", TABLES[form]))
    assert_same_picture(loaded, crt.Spheres(XYZ, color=RGB))


@pytest.mark.parametrize(
    "text",
    [
        each_row("{},{},{}"),
        each_row("{},{},{},0,0.6,0.8"),
        "x,y,z,vx,vy,vz\n" + ROWS,
        ",0,1,2\n" + each_row("{row},{},{},{}"),
    ],
)
def test_other_columns_are_not_taken_for_colours(tmp_path, text):
    assert_same_picture(crt.load(write(tmp_path, "points.txt", text)), crt.Spheres(XYZ))


def test_a_gzipped_table_loads(tmp_path):
    path = write(tmp_path, "points.CSV.gz", gzip.compress(ROWS.encode()))
    assert color_at(crt.load(path), 0.5, 1.25) == (255, 0, 10)
    assert_refused(write(tmp_path, "cut.csv.gz", path.read_bytes()[:-12]), "cut short")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROWS + "1,2\n", "line 4 has 2 numbers"),
        (ROWS + "1,234.5,2,3,4,5,6\n", "line 4 has 7 numbers"),
        (HEADER + ROWS.replace("0.25", "n/a"), "line 3, column 2.*'n/a'"),
        (ROWS.replace("0.5", "n/a"), "line 1, column 1"),
        (ROWS.replace("0.5", "#DIV/0!"), "line 1, column 1"),
        ('"1,000.5",2,3,4\n"2,000.5",3,4,5\n', "line 1, column 1"),
        ("1,234\t2.5\t3\n", "both commas .* and points"),
        ("x,y,z\n1,5,2,5,3,5\n", "names 3 columns but the rows have 6"),
        (each_row("{},{},{},17,{},{},{}"), "columns 4 to 6 or columns 5 to 7"),
        ("5\n" + ROWS, "announces 5 points"),
        (HEADER, "no line has three numbers"),
        (ROWS.encode("utf-16-le"), "UTF-16"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, text, cause):
    assert_refused(write(tmp_path, "points.csv", text), cause)


def test_map_coordinates_keep_their_precision(tmp_path):
    text = "665187.501 5648349.902 241.7\n665187.501 5648350.102 241.7\n"
    bounds = crt.load(write(tmp_path, "survey.xyz", text)).bounds
    np.testing.assert_allclose(bounds.mean(axis=0), (665187.501, 5648350.002, 241.7), 0, 1e-6)


@pytest.mark.parametrize("colors", [RGB, RGB / 255, RGB * 257.0])
def test_npy_takes_colours_on_any_scale(tmp_path, colors):
    np.save(tmp_path / "cloud.npy", np.hstack([XYZ, colors]))
    assert_same_picture(crt.load(tmp_path / "cloud.npy"), crt.Spheres(XYZ, color=RGB))


def test_npy_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    np.save(tmp_path / "cloud.npy", np.array([Trap()]))
    assert_refused(tmp_path / "cloud.npy", "not an array of numbers")
    assert not (tmp_path / "sprung").exists()


def test_npy_of_the_wrong_shape_or_length_is_refused(tmp_path):
    path = tmp_path / "cloud.npy"
    np.save(path, np.zeros((4, 2)))
    assert_refused(path, r"shape \(4, 2\)")
    np.save(path, XYZ)
    assert_refused(write(tmp_path, "cut.npy", path.read_bytes()[:-8]), "cut short")


def write_las(path, colors=None):
    scan = laspy.create(point_format=0 if colors is None else 2)
    scan.x, scan.y, scan.z = XYZ.T
    if colors is not None:
        scan.red, scan.green, scan.blue = colors.T
    scan.write(path)
    return path


@pytest.mark.parametrize(("name", "scale"), [("a.las", 257), ("a.LAS", 1), ("a.laz", 257)])
def test_las_keeps_its_colours(tmp_path, name, scale):
    path = write_las(tmp_path / name, RGB.astype(np.uint16) * scale)
    assert_same_picture(crt.load(path), crt.Spheres(XYZ, color=RGB))


def test_las_without_colours_is_coloured_by_height(tmp_path):
    expected = crt.Spheres(XYZ, color=crt.colormap(XYZ[:, 2]))
    assert_same_picture(crt.load(write_las(tmp_path / "scan.las")), expected)


@pytest.mark.parametrize("name", ["scan.las", "scan.laz"])
@pytest.mark.parametrize("field", [96, 100, 107])
def test_las_with_a_huge_count_in_its_header_is_refused(tmp_path, name, field):
    data = bytearray(write_las(tmp_path / name).read_bytes())
    struct.pack_into("<I", data, field, 4_000_000_000)
    assert_refused(write(tmp_path, name, data), "cut short")


def test_laz_with_a_huge_chunk_table_is_refused(tmp_path):
    data = bytearray(write_las(tmp_path / "scan.laz").read_bytes())
    (points,) = struct.unpack_from("<I", data, 96)
    (table,) = struct.unpack_from("<q", data, points)
    struct.pack_into("<I", data, table + 4, 4_000_000_000)
    assert_refused(write(tmp_path, "scan.laz", data), "table of chunks")


@pytest.mark.parametrize(("flag", "value"), [("withheld", 1), ("classification", 7)])
def test_las_leaves_out_withheld_points_and_noise(tmp_path, flag, value):
    scan = laspy.read(write_las(tmp_path / "scan.las"))
    scan[flag] = [0, value, 0]
    scan.write(tmp_path / "scan.las")
    np.testing.assert_allclose(crt.load(tmp_path / "scan.las")[0].centers, XYZ[[0, 2]])


def test_a_table_keeps_every_column(tmp_path):
    text = (
        'id,name,X (m),y,z,Depth\n1,"North\ngate",1.5,2,3,\n# 2,Old,0,0,0,0\n3,"A, B",4,5,6,0.5\n'
    )
    p = crt.read(write(tmp_path, "a.csv", text))
    assert p.positions.tolist() == [[1.5, 2, 3], [4, 5, 6]]
    assert p["name"].tolist() == ["North\ngate", "A, B"] and p["id"].dtype.kind == "i"
    np.testing.assert_equal(p["Depth"], [np.nan, 0.5])
    assert_refused(write(tmp_path, "a.csv", text + "4,C,7,eight,9,0\n"), "line 6, column 4")


@pytest.mark.parametrize(
    "header",
    ["Point,Easting,Northing,Elev", "time,px,py,pz", "id a b c", "# POINT_ID, X, Y, Z, TRACK[]"],
)
def test_a_named_row_number_is_not_x(tmp_path, header):
    rows = each_row("{row},{},{},{}", " " if " " in header else ",")
    np.testing.assert_array_equal(
        crt.read(write(tmp_path, "a.txt", f"{header}\n{rows}")).positions, XYZ
    )


def test_an_unnamed_row_number_is_settled_by_columns(tmp_path):
    path = write(tmp_path, "a.csv", each_row("{row},{},{},{},PEG"))
    assert_refused(path, "columns='id x y z' or columns='x y z'")
    np.testing.assert_array_equal(crt.read(path, columns="id x y z").positions, XYZ)


def test_columns_may_be_an_array_of_names(tmp_path):
    path = write(tmp_path, "a.csv", each_row("{row},{},{},{},PEG"))
    names = np.array(["id", "x", "y", "z"])
    np.testing.assert_array_equal(crt.read(path, columns=names).positions, XYZ)
    with pytest.raises(TypeError, match="columns must be names"):
        crt.read(path, columns=4)


def test_a_long_table_reads_as_numpy_does(tmp_path):
    table = np.random.default_rng(0).normal(size=(20000, 4)).round(6)
    lines = [";".join(map(str, row)).replace(".", ",") for row in table.tolist()]
    lines[9000:9000] = ["", "# a remark", ";;;"]
    p = crt.read(write(tmp_path, "a.csv", "\n".join(["x;y;z;t", *lines])))
    np.testing.assert_array_equal(np.column_stack([p.positions, p["t"]]), table)


def test_rows_with_no_position_are_left_out(tmp_path):
    assert len(crt.read(write(tmp_path, "a.xyz", "0 0 0\nnan nan nan\n1 1 1\n"))) == 2
    with pytest.warns(UserWarning, match="starting with row 1"):
        assert len(crt.read(write(tmp_path, "a.xyz", "0 0 0\n2 inf 2\n1 1 1\n"))) == 2


@pytest.mark.parametrize(("scale", "stray"), [(1, 1.0000001), (255, 256), (4095, 0), (255, 9999)])
def test_a_stray_does_not_change_the_scale_of_colours(tmp_path, scale, stray):
    rgb = np.random.default_rng(0).random((1000, 3))
    written = (rgb * scale).round(0 if scale > 1 else 6)
    written[0, 0] = stray
    np.savetxt(tmp_path / "a.txt", np.hstack([rgb, written]), "%.8g", header="x y z r g b")
    color = crt.read(tmp_path / "a.txt")["color"]
    np.testing.assert_allclose(color[1:] / (255 if scale == 255 else 1), rgb[1:], atol=0.003)


def test_pts_has_intensity_before_colour_and_returns_are_no_colour(tmp_path):
    assert crt.read(write(tmp_path, "a.pts", "1\n0 0 0 9 1 2 3\n"))["color"].tolist() == [[1, 2, 3]]
    assert "color" not in crt.read(write(tmp_path, "a.txt", "0 0 0 900 1 2\n0 1 0 80 2 2\n"))


def test_npy_of_frames_or_of_records(tmp_path):
    np.save(tmp_path / "a.npy", np.stack([XYZ, XYZ + 1]))
    np.testing.assert_array_equal(crt.read(tmp_path / "a.npy", -1).positions, XYZ + 1)
    np.save(tmp_path / "b.npy", np.rec.fromarrays([[7, 8, 9], *XYZ.T], names="mass,x,y,z"))
    p = crt.read(tmp_path / "b.npy")
    assert p["mass"].tolist() == [7, 8, 9] and p.positions.tolist() == XYZ.tolist()


def test_las_keeps_its_dimensions_and_turns_degrees_into_metres(tmp_path):
    header = laspy.LasHeader(point_format=1, version="1.2")
    header.scales = [1e-7, 1e-7, 0.01]
    keys = np.array([1, 1, 0, 1, 1024, 0, 1, 2], "<u2")
    header.vlrs.append(laspy.VLR("LASF_Projection", 34735, "", keys.tobytes()))
    scan = laspy.LasData(header)
    scan.x, scan.y, scan.z = np.array([(10, 60, 0), (10.001, 60, 0), (10, 60.001, 5)]).T
    scan.intensity, scan.classification = [5, 6, 7], [2, 2, 6]
    scan.write(tmp_path / "a.las")
    p = crt.read(tmp_path / "a.las")
    # At 60° north, a degree is 55,800 m of longitude and 111,412 m of latitude.
    np.testing.assert_allclose(np.ptp(p.positions, axis=0), (55.8, 111.412, 5), 1e-4)
    assert p["intensity"].tolist() == [5, 6, 7]
    assert list(p.draw(color_by="classification").legend) == ["2", "6"]


def test_a_row_of_totals_is_no_point(tmp_path):
    path = write(tmp_path, "a.csv", "id,x,y,z\n1,0.5,1,2\n2,1.5,3,4\nTotal,2,4,6\n")
    with pytest.warns(UserWarning, match="'Total'"):
        assert crt.read(path)["x"].tolist() == [0.5, 1.5]
