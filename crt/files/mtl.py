"""The material libraries of OBJ files."""

import io
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from crt.files.pbr import PbrMaterial, decoded, from_mtl
from crt.files.source import Source, as_text
from crt.scene.materials.color import encode_srgb
from crt.scene.materials.pictures import open_picture
from crt.scene.materials.textures import ImageTexture

_STATEMENT = re.compile(r"(?m)^[ \t]*(\w+)[ \t]+(.*\S)")
_OPTION = re.compile(r"-(imfchan|\w+)((?<=imfchan)\s+\w|(?:\s+(?:[-+.\d][-+.\de]*|on|off))+)\s+")
_BUMP_MAPS = ("bump", "map_bump")
_READ_MAPS = ("map_kd", "map_d", "map_ke", "map_pr", "map_pm", "norm", *_BUMP_MAPS)
_DROPPED_MAPS = {"map_ks": "map_Ks", "map_ns": "map_Ns", "map_refl": "map_refl", "disp": "disp"}
_CHANNELS = {"r": "r", "g": "g", "b": "b", "m": "a"}


def read_materials(
    source: Source, statements: list[str], used: Collection[str]
) -> dict[str, PbrMaterial]:
    """Read the `used` materials from the libraries that ``mtllib`` statements name."""
    texts = []
    for statement in dict.fromkeys(statements):
        # One statement may list several libraries, and a library's name may hold spaces.
        for name in re.split(r"(?i)(?<=\.mtl)\s+", statement.strip()):
            try:
                texts.append(as_text(io.BytesIO(source.companion(name.strip('"')))).read())
            except FileNotFoundError as error:
                source.warn(f"drawn without its materials, as {error}")
    text = re.sub(r"(?<!\S)#.*", "", "\n".join(texts))
    _, *parts = re.split(r"(?im)^[ \t]*newmtl[ \t]+(.*\S)", text)
    bodies = {
        " ".join(name.split()): body for name, body in zip(parts[::2], parts[1::2], strict=True)
    }
    library = _Library(source)
    pbr_materials = {
        name: library.translated(name, body) for name, body in bodies.items() if name in used
    }
    if library.dropped:
        source.warn(f"drawn without its textures of the kinds {', '.join(sorted(library.dropped))}")
    return pbr_materials


class _Library:
    """Reads materials. Those that name the same picture share it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.pictures: dict[str, ImageTexture | None] = {}
        self.masked: dict[object, ImageTexture] = {}
        self.dropped: set[str] = set()

    def translated(self, name: str, body: str) -> PbrMaterial:
        given = {keyword.lower(): rest for keyword, rest in _STATEMENT.findall(body)}
        self.dropped.update(_DROPPED_MAPS[kind] for kind in given.keys() & _DROPPED_MAPS.keys())
        maps = {
            kind: texture
            for kind in _READ_MAPS
            if kind in given and (texture := self._texture(kind, given[kind]))
        }
        # Exporters put both normal maps and height maps under these keywords.
        for bumps in filter(None, map(maps.get, _BUMP_MAPS)):
            if _is_grey(bumps):
                self.dropped.add("bump (a height map)")
            else:
                maps.setdefault("norm", bumps)
        if "map_ke" in given and "map_ke" not in maps:
            given["ke"] = "0"
        pbr = from_mtl(name, {key: rest.split() for key, rest in given.items()}, maps)
        if "map_d" in maps:
            return replace(pbr, image=self._with_opacity(maps.get("map_kd"), maps["map_d"]))
        return pbr

    def _texture(self, kind: str, statement: str) -> ImageTexture | None:
        options = {}
        while found := _OPTION.match(statement):
            options[found[1]], statement = found[2].split(), statement[found.end() :]
        file = statement.strip('"')
        if file not in self.pictures:
            data = self.source.texture(file)
            self.pictures[file] = decoded(open_picture(io.BytesIO(data))) if data else None
        if self.pictures[file] is None:
            return None
        wide, high = map(float, [*options.get("s", ()), 1, 1][:2])
        right, up = map(float, [*options.get("o", ()), 0, 0][:2])
        is_number = kind in ("map_pr", "map_pm", "map_d")
        return ImageTexture(
            self.pictures[file],
            "clamp" if options.get("clamp") == ["on"] else "repeat",
            _CHANNELS.get(options.get("imfchan", "-")[0]) if is_number else None,
            abs(float(options.get("bm", "1")[0])),
            transform=[(wide, 0, right), (0, high, up)],
        )

    def _with_opacity(self, color: ImageTexture | None, mask: ImageTexture) -> ImageTexture:
        """The colour texture, or white, with the mask's alpha if it has any, and else its greys."""
        channel = 3 * mask._picture.see_through if mask.channel is None else mask.channel
        if color and color._picture is mask._picture and channel == 3:
            return color
        key = color and color._picture, mask._picture, channel
        if key not in self.masked:
            texels = _levels(color).copy() if color else np.full((*mask.shape, 4), 255, np.uint8)
            alpha = PIL.Image.fromarray(_levels(mask)[..., channel])
            texels[..., 3] = np.asarray(alpha.resize((texels.shape[1], texels.shape[0])))
            self.masked[key] = ImageTexture(texels)
        return (color or mask)._changed(array_or_path=self.masked[key], channel=None)


def _levels(texture: ImageTexture) -> NDArray[np.uint8]:
    """The picture as 8-bit sRGB with opacity."""
    texels = texture._picture.texels
    if texels.dtype == np.uint8:
        return texels
    shown = np.dstack([encode_srgb(texels[..., :3]), texels[..., 3]])
    return np.asarray(np.rint(255 * shown), np.uint8)


def _is_grey(texture: ImageTexture) -> bool:
    texels = texture._picture.texels[::8, ::8].astype(np.float32)
    return bool(np.abs(texels[..., 2] - texels[..., 0]).mean() <= 0.1 * texels[..., 2].mean())
