"""The material libraries of OBJ files. trimesh parses all but their textures."""

from __future__ import annotations

import io
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from crt.extras import require
from crt.files.finishes import Finish, as_rgba, finish_of
from crt.files.source import Source, as_text
from crt.scene.materials.pictures import open_picture

_MAP = re.compile(r"(?im)^[ \t]*(map_kd|map_d)[ \t]+(.*\S)")
_OPTION = re.compile(r"-(imfchan|\w+)((?<=imfchan)\s+\w|(?:\s+(?:[-+.\d][-+.\de]*|on|off))+)\s+")


class ObjMaterial(NamedTuple):
    """A material, and the scale and offset that its texture applies to texture coordinates."""

    finish: Finish
    scale: Any = 1.0
    offset: Any = 0.0


def read_materials(source: Source, statements: list[str]) -> dict[str, ObjMaterial]:
    """Read the libraries that ``mtllib`` statements name."""
    texts = []
    for statement in dict.fromkeys(statements):
        # One statement may list several libraries, and a library's name may hold spaces.
        for name in re.split(r"(?i)(?<=\.mtl)\s+", statement.strip()):
            try:
                texts.append(as_text(io.BytesIO(source.companion(name.strip('"')))).read())
            except FileNotFoundError as error:
                source.warn(f"drawn without its materials, as {error}")
    library = re.sub(r"(?<!\S)#.*", "", "\n".join(texts))
    _, *parts = re.split(r"(?im)^[ \t]*newmtl[ \t]+(.*\S)", library)
    images: dict[str, Any] = {}
    return {
        " ".join(name.split()): _material(source, name, body, images)
        for name, body in zip(parts[::2], parts[1::2], strict=True)
    }


def _material(source: Source, name: str, body: str, images: dict[str, Any]) -> ObjMaterial:
    """`images` holds the pictures opened so far, by name."""
    maps = {}
    for kind, statement in _MAP.findall(body):
        options = {}
        while found := _OPTION.match(statement):
            options[found[1]], statement = found[2].split(), statement[found.end() :]
        file = statement.strip('"')
        if file not in images:
            data = source.texture(file)
            images[file] = data and open_picture(io.BytesIO(data))
        if images[file]:
            maps[kind.lower()] = images[file], options

    # One number is a grey, which trimesh does not know.
    body = re.sub(r"(?im)^[ \t]*(K[ads])[ \t]+(\S+)[ \t]*$", r"\1 \2 \2 \2", _MAP.sub("", body))
    trimesh = require("trimesh", "mesh")
    (parsed,) = trimesh.exchange.obj.parse_mtl(f"newmtl {name}\n{body}").values()
    image, options = maps.get("map_kd", (None, {}))
    finish = finish_of(trimesh.visual.material.SimpleMaterial(**parsed, image=image)) or Finish()
    if "map_d" in maps:
        finish = replace(finish, image=_with_opacity(image, maps["map_d"][0]))
        options = options if image else maps["map_d"][1]
    scale = np.array([*options.get("s", ()), 1, 1][:2], float)
    return ObjMaterial(finish, scale, np.array([*options.get("o", ()), 0, 0][:2], float))


def _with_opacity(image: PIL.Image.Image | None, mask: PIL.Image.Image) -> PIL.Image.Image:
    """The colour texture, or white, with the mask's alpha if it has any, and else its greys."""
    mask = as_rgba(mask)
    alpha = mask.getchannel("A")
    alpha = mask.convert("L") if alpha.getextrema() == (255, 255) else alpha
    result = PIL.Image.new("RGBA", mask.size, "white") if image is None else as_rgba(image)
    result.putalpha(alpha.resize(result.size))
    return result
