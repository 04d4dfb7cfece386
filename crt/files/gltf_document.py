"""A glTF file's JSON, its buffers, and the arrays that its accessors describe."""

import base64
import io
import json
import struct
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from crt.files.source import Source, as_text

type Json = dict[str, Any]

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_MAX_UNSTORED_ROWS = 1 << 24  # of an accessor with no data, which starts as zeros

_READ_EXTENSIONS = {
    "EXT_mesh_gpu_instancing", "EXT_texture_webp", "KHR_draco_mesh_compression",
    "KHR_materials_emissive_strength", "KHR_materials_ior", "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission", "KHR_materials_unlit", "KHR_materials_variants",
    "KHR_materials_volume", "KHR_mesh_quantization", "KHR_node_visibility", "KHR_texture_transform",
}  # fmt: skip
# Where these are optional, the file looks the same without them.
_UNSEEN_EXTENSIONS = {
    "EXT_mesh_features", "EXT_meshopt_compression", "EXT_structural_metadata", "EXT_texture_avif",
    "KHR_animation_pointer", "KHR_meshopt_compression", "KHR_texture_basisu", "KHR_xmp",
    "KHR_xmp_json_ld", "MSFT_lod", "MSFT_texture_dds",
}  # fmt: skip


class Document:
    """The file. `dropped` collects what crt leaves out of the picture, for one warning."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.root, self._binary = _split(source.read_bytes())
        self._buffers: dict[int, memoryview] = {}
        self._accessors: dict[int, NDArray[Any]] = {}
        version = str(self.root.get("asset", {}).get("version", "2.0"))
        if not version.startswith("2"):
            raise ValueError(f"this is glTF {version}; export it as glTF 2")
        self.required = set(self.root.get("extensionsRequired", []))
        if lacking := sorted(self.required - _READ_EXTENSIONS):
            raise ValueError(
                f"the file requires {', '.join(lacking)}, which crt does not read; export the "
                "model without that"
            )
        self.used = self.required | set(self.root.get("extensionsUsed", []))
        self.dropped = sorted(self.used - _READ_EXTENSIONS - _UNSEEN_EXTENSIONS)

    def item(self, kind: str, index: Any) -> Json:
        """An entry of one of the file's lists, such as ``"meshes"``."""
        items: list[Json] = self.root.get(kind, [])
        if type(index) is not int or not 0 <= index < len(items):
            raise ValueError(f"it uses {kind}[{index!r:.20}], but has {len(items)} {kind}")
        return items[index]

    def fetch(self, uri: str) -> bytes:
        """Embedded data, or a file from the model's folder."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        return self.source.companion(unquote(uri))

    def view(self, index: int) -> memoryview:
        """The bytes of a buffer view."""
        view = self.item("bufferViews", index)
        number, start, size = view["buffer"], view.get("byteOffset", 0), view["byteLength"]
        if number not in self._buffers:
            uri = self.item("buffers", number).get("uri")
            self._buffers[number] = memoryview(self.fetch(uri)) if uri else self._binary
        if not 0 <= start <= start + size <= len(self._buffers[number]):
            raise ValueError(f"buffer {number} is cut short, as buffer view {index} runs past it")
        return self._buffers[number][start : start + size]

    def accessor(self, index: int) -> NDArray[Any]:
        """An accessor's rows. They may share the file's memory, so must not be written."""
        if index not in self._accessors:
            accessor = self.item("accessors", index)
            self._accessors[index] = dequantized(self._read(index, accessor), accessor)
        return self._accessors[index]

    def _read(self, index: int, accessor: Json) -> NDArray[Any]:
        dtype, width = _COMPONENTS[accessor["componentType"]], _WIDTHS[accessor["type"]]
        count = accessor["count"]
        if "bufferView" in accessor:
            rows = self._rows(index, accessor, dtype, count, width)
        elif count <= _MAX_UNSTORED_ROWS:
            rows = np.zeros((count, width), dtype)
        else:
            raise ValueError(f"accessor {index} has no data, and over {_MAX_UNSTORED_ROWS:,} rows")
        if sparse := accessor.get("sparse"):
            index_type = _COMPONENTS[sparse["indices"]["componentType"]]
            places = self._rows(index, sparse["indices"], index_type, sparse["count"], 1)[:, 0]
            if not ((places >= 0) & (places < count)).all():
                raise ValueError(f"sparse accessor {index} replaces a row that it lacks")
            rows = rows.copy()
            rows[places] = self._rows(index, sparse["values"], dtype, sparse["count"], width)
        return rows

    def _rows(self, index: int, place: Json, dtype: str, count: int, width: int) -> NDArray[Any]:
        data, size = self.view(place["bufferView"]), np.dtype(dtype).itemsize
        start = place.get("byteOffset", 0)
        stride = self.item("bufferViews", place["bufferView"]).get("byteStride") or size * width
        end = start + (count - 1) * stride + size * width if count else start
        if min(start, stride, count) < 0 or end > len(data):
            raise ValueError(f"accessor {index} runs past its buffer view")
        return np.ndarray((count, width), dtype, data, start, (stride, size))


def dequantized(rows: NDArray[Any], accessor: Json) -> NDArray[Any]:
    """The rows, as fractions if the accessor says that they are normalized."""
    return fractions(rows) if accessor.get("normalized") else rows


def fractions(rows: NDArray[Any]) -> NDArray[Any]:
    """Undo the packing of -1 to 1, or 0 to 1, into whole numbers. Floats stay as they are."""
    if rows.dtype.kind == "f":
        return rows
    return np.asarray(np.maximum(rows.astype(np.float32) / np.iinfo(rows.dtype).max, -1))


def extension(holder: Json, name: str) -> Json:
    """An extension's settings on an object, which are empty if it has none."""
    settings: Json = holder.get("extensions", {}).get(name, {})
    return settings


def _split(data: bytes) -> tuple[Json, memoryview]:
    """Return the JSON document and, for a GLB file, the binary chunk."""
    binary = memoryview(b"")
    if data.startswith(b"glTF"):
        version, length, json_length = struct.unpack_from("<III", data, 4)
        if version == 1:
            raise ValueError("this is glTF 1; export it as glTF 2")
        if length > len(data):
            raise ValueError(f"the file is cut short: it has {len(data)} of its {length} bytes")
        data, binary = data[20 : 20 + json_length], memoryview(data)[28 + json_length : length]
    try:
        return json.load(as_text(io.BytesIO(data))), binary
    except json.JSONDecodeError as error:
        raise ValueError(f"the file is cut short or not glTF 2 ({error})") from error
