"""What the names in a table's header mean."""

import re
from collections.abc import Sequence

from crt.files.clouds import COLOR_NAMES, find_names

_HEIGHTS = ("elevation", "elev", "height", "altitude", "alt", "z", "h", "rl", "level")
_LONGITUDES = ("longitude", "lon", "long", "lng")
_POSITION_NAMES = (
    ("x", "y", "z"),
    *(("x", "y", height) for height in _HEIGHTS),
    *((east, north, height)
      for east, north in (("easting", "northing"), ("east", "north"), ("e", "n"))
      for height in _HEIGHTS),
    *((longitude, latitude, height)
      for longitude in _LONGITUDES for latitude in ("latitude", "lat") for height in _HEIGHTS),
    ("0", "1", "2"),  # pandas, after an index column.
)  # fmt: skip
# Columns such as vx, vy and vz hold a vector that is not the position.
_OTHER_VECTORS = re.compile(r"[vnfa]|.*(vel|norm|force|acc|dir|mom|rot|scale|err|sig|std).*")
_ROW_NUMBER = re.compile(
    r"|#|i|n|t|no|nr|pt|row|idx|index|point|number|time|step|frame|(.*[ _])?id"
)
_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]")
_AROUND_A_NAME = re.compile(
    r"^(pos|position|points?|coords?|colou?r)[ _.:]*|[ _.-]*(pos|position|coord|coordinate|m|mm)$"
)


def without_units(line: str) -> str:
    """Drop what is in brackets, as in ``x (m)``."""
    return _UNIT.sub("", line)


def unique_names(names: Sequence[str], count: int) -> list[str]:
    """A name for each of `count` columns. A missing or repeated one becomes ``column_5``, say."""
    if len(names) > count:
        raise ValueError(f"columns names {len(names)} columns, but the file has {count}")
    result: dict[str, None] = {}
    for place, name in enumerate([*names, *[""] * (count - len(names))], 1):
        result[name if name and name not in result else f"column_{place}"] = None
    return list(result)


def position_names(names: Sequence[str]) -> list[str]:
    """The names of the x, y and z columns, or an empty list."""
    return _find(names, _POSITION_NAMES) or _find(names, _lettered_triples(names))


def plane_names(names: Sequence[str]) -> list[str]:
    """The names of the x and y columns, or an empty list."""
    return _find(names, [spelling[:2] for spelling in _POSITION_NAMES if spelling[0] != "0"])


def color_names(names: Sequence[str]) -> list[str]:
    """The names of the red, green and blue columns, or an empty list."""
    return _find(names, COLOR_NAMES)


def is_longitude(name: str) -> bool:
    """Whether a column holds degrees east."""
    return _plain(name) in _LONGITUDES


def is_row_number(name: str) -> bool:
    """Whether a column numbers the rows or gives their time, and so is no coordinate."""
    return _ROW_NUMBER.fullmatch(_plain(name)) is not None


def _plain(name: str) -> str:
    name = without_units(name).lower().strip()
    return _AROUND_A_NAME.sub("", name) or name


def _find(names: Sequence[str], spellings: Sequence[Sequence[str]]) -> list[str]:
    return find_names(names, spellings, _plain)


def _lettered_triples(names: Sequence[str]) -> list[list[str]]:
    """Candidates such as ``px py pz`` and ``x_centre y_centre z_centre``."""
    triples = []
    for name in map(_plain, names):
        if name.endswith("x") and not _OTHER_VECTORS.fullmatch(name[:-1].strip("_. ")):
            triples.append([name[:-1] + axis for axis in "xyz"])
        if name.startswith("x") and not _OTHER_VECTORS.fullmatch(name[1:].strip("_. ")):
            triples.append([axis + name[1:] for axis in "xyz"])
    return triples
