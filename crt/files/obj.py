"""Wavefront OBJ. NumPy reads each kind of statement, and faces keep the file's order."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crt.chemistry.particles import Particles, adopt
from crt.files.clouds import scaled_colors
from crt.files.meshes import as_one, line_segments, not_empty, runs, usable_normals
from crt.files.mtl import read_materials
from crt.files.pbr import PbrMaterial
from crt.files.polygons import triangulate
from crt.files.rows import CHARACTERS_PER_BLOCK
from crt.files.source import Source
from crt.scene.materials.color import to_linear
from crt.scene.shapes.group import Group
from crt.scene.shapes.mesh import Mesh
from crt.scene.shapes.shape import Shape

# What a corner's three indices refer to.
_TABLES = ("v", "vt", "vn")
_ABSENT = -1
# A run of lines that start alike: that start, its keyword, and the rest. Most runs are long.
_RUN = re.compile(r"(?m)^( *+(\S+)) ?(.*(?:\n\1 .*)*+)")
# With more changes of material than this, plain materials share a mesh, with one for each face.
_MAX_RUNS = 1000
_MAX_PARTS = 10_000  # Some exporters give every face a group of its own.


@dataclass
class _Statements:
    """The statements of one kind.

    Attributes
    ----------
    blocks
        What follows the keyword, with a line for each statement.
    runs, counts
        The place of each run of these statements among all the file's runs, and its length.
    """

    blocks: list[str] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(self.counts)

    @property
    def texts(self) -> list[str]:
        """What follows the keyword in each statement."""
        return [text for block in self.blocks for text in block.split("\n")]

    @property
    def places(self) -> NDArray[np.int64]:
        """For each statement, a number that orders it among those of other kinds."""
        return np.repeat(np.array(self.runs, np.int64), self.counts)


def read_obj(source: Source) -> Group | Particles:
    """Read an OBJ file's faces and lines with their materials, or else its points."""
    found = _statements(source)
    table = _numbers(found, "v", 3, 6)
    vertices, colors = table[:, :3], table[:, 3:]
    is_colored = ~np.isnan(colors).any(axis=1)
    if is_colored.any():
        colors = scaled_colors(np.where(is_colored[:, None], colors, colors[is_colored.argmax()]))
    if len(vertices) and not found["f"] and not found["l"]:
        return adopt(vertices.copy(), {"color": colors} if is_colored.any() else {})

    if len(_parts(found)) > _MAX_PARTS:
        source.warn(f"its parts are not named, as there are more than {_MAX_PARTS:,} of them")
        found["o"] = found["g"] = _Statements()
    shapes: list[tuple[str, Shape]] = []  # each with the name of its part
    if found["f"]:
        shapes += _meshes(source, found, vertices, colors, is_colored)
    if found["l"]:
        corners, sizes = _corners(found, "l", 2)
        starts = np.delete(np.arange(len(corners)), np.cumsum(sizes) - 1)
        ends = corners[np.column_stack([starts, starts + 1]), 0]
        color = colors[ends] if is_colored[ends].all() else None
        shapes.append(("lines", line_segments(vertices[ends[:, 0]], vertices[ends[:, 1]], color)))
    names = [name for name, _ in shapes]
    if not _parts(found):
        return not_empty(Group([shape for _, shape in shapes]))
    if len(set(names)) == 1:
        return Group([shape for _, shape in shapes], names=names)
    parts = [
        (name, [shape for _, shape in run])
        for name, run in itertools.groupby(shapes, itemgetter(0))
    ]
    return not_empty(Group([as_one(part) for _, part in parts], names=[name for name, _ in parts]))


def _parts(found: dict[str, _Statements]) -> _Statements:
    """The statements that name the model's parts: its objects, or else its groups."""
    return found["o"] if len(found["o"]) > 1 or not found["g"] else found["g"]


def _statements(source: Source) -> dict[str, _Statements]:
    found = {key: _Statements() for key in (*_TABLES, "f", "l", "o", "g", "usemtl", "mtllib")}
    places = itertools.count()
    for block in _blocks(source):
        pieces = defaultdict(list)
        for start, keyword, rest in _RUN.findall(block):
            if keyword in found:
                pieces[keyword].append(rest.replace(f"\n{start} ", "\n"))
                found[keyword].runs.append(next(places))
                found[keyword].counts.append(rest.count("\n") + 1)
        for keyword, texts in pieces.items():
            found[keyword].blocks.append("\n".join(texts))
    return found


def _blocks(source: Source) -> Iterator[str]:
    """Whole statements, a block at a time, with each on one line and with no comments."""
    with source.open_text() as file:
        while block := file.read(CHARACTERS_PER_BLOCK) + file.readline():
            lines = [block]
            while lines[-1].endswith("\\\n"):
                lines.append(file.readline())
            block = "".join(lines).replace("\\\n", " ").replace("\t", " ")
            yield re.sub(r"#(?<!\S#).*", "", block) if "#" in block else block


def _bad_line(keyword: str, text: str) -> ValueError:
    return ValueError(
        f"the line {f'{keyword} {text}'.strip()[:60]!r} is cut short or wrong: a vertex has three "
        "coordinates, and a face three or more vertices, numbered from 1"
    )


def _numbers(found: dict[str, _Statements], keyword: str, least: int, most: int) -> NDArray[Any]:
    """A row of `most` numbers for each statement, padded with NaN."""
    blocks = (_rows(block.split("\n"), keyword, least, most) for block in found[keyword].blocks)
    return np.concatenate([np.empty((0, most)), *blocks])


def _rows(texts: list[str], keyword: str, least: int, most: int) -> NDArray[Any]:
    table = np.full((len(texts), most), np.nan)
    try:
        even = np.loadtxt(texts, ndmin=2)[:, :most] if all(map(str.strip, texts)) else table[:, :0]
        if even.shape[1] >= least:
            table[:, : even.shape[1]] = even
            return table
    except ValueError:
        pass  # The rows differ in length, or one is wrong.
    for row, text in zip(table, texts, strict=True):
        try:
            values = [float(word) for word in text.split()[:most]]
        except ValueError:
            values = []
        if len(values) < least:
            raise _bad_line(keyword, text)
        row[: len(values)] = values
    return table


def _corners(found: dict[str, _Statements], keyword: str, least: int) -> tuple[Any, Any]:
    """The rows of v, vt and vn that each corner uses, and how many corners each statement has."""
    statements = found[keyword]
    written, sizes = map(np.concatenate, zip(*map(_indices, statements.blocks), strict=True))
    if (sizes < least).any():
        raise _bad_line(keyword, statements.texts[(sizes < least).argmax()])
    if not written[:, 0].all():
        owners = np.repeat(range(len(sizes)), sizes)
        raise _bad_line(keyword, statements.texts[owners[written[:, 0] == 0][0]])

    for name, indices in zip(_TABLES, written.T, strict=True):
        if indices.min() < 0:  # A negative index counts back from its own line.
            before = np.repeat(np.searchsorted(found[name].places, statements.places), sizes)
            if (before + indices < 0).any():
                raise ValueError(f"a face uses index {indices.min()}, before the first {name!r}")
            indices += np.where(indices < 0, before + 1, 0)
        if indices.max() > (count := len(found[name])):
            if name == "v":
                raise ValueError(f"a face uses a vertex that the file lacks; it has {count}")
            indices[indices > count] = 0
    written -= 1
    return written, sizes


def _indices(block: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each corner's three indices, with 0 for those it lacks, and each line's count of corners."""
    text = f"\n{block}\n".replace("//", "/0/")
    codes = np.frombuffer(text.encode(), np.uint8)
    is_number = (codes > ord(" ")) & (codes != ord("/"))
    gaps = np.flatnonzero(is_number[1:] > is_number[:-1])  # one before each number
    numbers = gaps[:0]
    with suppress(ValueError):
        numbers = np.fromstring(text.replace("/", " ").strip(), np.int64, sep=" ")
    if len(numbers) != len(gaps):
        raise ValueError("a face or a line has an index that is not a whole number")
    firsts = np.flatnonzero(codes[gaps] != ord("/"))
    counts = np.diff(firsts, append=len(numbers))
    written = np.zeros((len(firsts), 3), np.int64)
    for place in range(min(int(counts.max(initial=0)), 3)):
        written[:, place] = np.where(counts > place, numbers.take(firsts + place, mode="clip"), 0)
    return written, np.diff(np.searchsorted(gaps[firsts], np.flatnonzero(codes == ord("\n"))))


def _meshes(
    source: Source, found: dict[str, _Statements], vertices: Any, colors: Any, is_colored: Any
) -> list[tuple[str, Shape]]:
    """A named mesh for each run of faces that share a part, a material and their kinds of data."""
    corners, sizes = _corners(found, "f", 3)
    lines = found["f"].places
    if (sizes != 3).any():
        triangles, owners = triangulate(vertices[corners[:, 0]], sizes)
        corners, lines = corners[triangles], lines[owners]
    corners = corners.reshape(-1, 3, 3)
    uv = np.nan_to_num(_numbers(found, "vt", 1, 2))
    normals = _numbers(found, "vn", 3, 3)

    wanted = [" ".join(name.split()) for name in found["usemtl"].texts]
    library = read_materials(source, found["mtllib"].texts, set(wanted))
    materials: list[PbrMaterial | None] = [None, *library.values()]
    place_of = dict(zip(library, itertools.count(1)))
    used = [0, *(place_of.get(name, 0) for name in wanted)]
    material_of = np.array(used)[np.searchsorted(found["usemtl"].places, lines)]
    has_uv, has_normals = (_at_all_corners(corners[:, :, i] != _ABSENT) for i in (1, 2))
    has_colors = _at_all_corners(is_colored[corners[:, :, 0]])
    kinds = has_uv + 2 * has_normals + 4 * has_colors
    names, part_of = np.unique(["", *map(str.strip, _parts(found).texts)], return_inverse=True)
    part_of = part_of[np.searchsorted(_parts(found).places, lines)]
    kinds = kinds + 8 * part_of
    parts = runs(8 * len(names) * material_of + kinds)
    if len(parts) > _MAX_RUNS:
        is_plain = np.array([bool(m and not m.textures) for m in materials])
        parts = runs(8 * len(names) * np.where(is_plain[material_of], -1, material_of) + kinds)
    plain = functools.cache(lambda: np.array([m and m.plain for m in materials], object))

    meshes: list[tuple[str, Shape]] = []
    for rows in parts:
        first, pbr = rows[0], materials[material_of[rows[0]]]
        vertex_rows: Any
        if len(parts) == 1 and not (has_uv[first] or has_normals[first]):
            # Nothing splits a vertex, so all keep the file's numbers, used or not.
            vertex_rows, faces = slice(None), corners[:, :, 0]
        else:
            points, faces = _shared(corners[rows], has_uv[first], has_normals[first])
            vertex_rows = points[:, 0]
        looks: dict[str, Any] = {}
        if has_normals[first]:
            looks["normals"] = usable_normals(normals[points[:, 2]])
        if has_uv[first]:
            looks["uv"] = uv[points[:, 1]]
        color = to_linear("colours", colors[vertex_rows]) if has_colors[first] else None
        if (material_of[rows] != material_of[first]).any():
            looks |= {"material": list(plain()[material_of[rows]]), "color": color}
        elif pbr and pbr.image and has_uv[first]:
            looks["material"] = pbr.material(True, color and color.rgba)
        else:
            looks |= {"material": pbr and pbr.material(has_uv[first]), "color": color}
        meshes.append((str(names[part_of[first]]), Mesh(vertices[vertex_rows], faces, **looks)))
    return meshes


def _at_all_corners(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The same as ``flags.all(axis=1)``, which is slow on rows of three."""
    return np.asarray(flags[:, 0] & flags[:, 1] & flags[:, 2])


def _shared(corners: NDArray[Any], has_uv: bool, has_normals: bool) -> tuple[Any, Any]:
    """The distinct corners, in order of vertex, and the triangles as indices of them."""
    corners = corners.reshape(-1, 3)
    keys = corners[:, 0]
    for column in itertools.compress((1, 2), (has_uv, has_normals)):
        combined = keys * (corners[:, column].max() + 1) + corners[:, column]
        keys = np.unique(combined, return_inverse=True)[1]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return corners[first], inverse.reshape(-1, 3)
