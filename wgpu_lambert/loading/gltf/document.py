"""The data of a glTF file: its container, buffers, buffer views and accessors."""

import base64
import json
import struct
from typing import Any
from urllib.parse import unquote

import numpy as np

from ..._util.arrays import Array
from ...errors import LoadError
from ...parts.indexing import checked_indices
from ..files.side_files import Unavailable
from ..files.source import Source
from .schema import json_number

Json = dict[str, Any]

MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5124: "<i4", 5125: "<u4", 5126: "<f4"}
_COMPONENTS |= {5130: "<f8", 5131: "<f2"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def extension(item: Json, name: str) -> Any:
    """Return the object of one extension of `item`, or None."""
    return (item.get("extensions") or {}).get(name)


class GltfDocument:
    """A parsed .gltf or .glb file. Buffers are read, and views unpacked, when an accessor needs them."""

    def __init__(self, data: bytes, source: Source) -> None:
        self.source = source
        text, self._binary_chunk = _chunks(data) if data.startswith(b"glTF") else (data, None)
        try:
            self.json: Json = json.loads(text, parse_float=json_number)
        except ValueError as error:
            raise LoadError(f"it is cut short or is not glTF, as its JSON cannot be read: {error}") from None
        if not isinstance(self.json, dict) or not isinstance(self.json.get("asset"), dict):
            raise LoadError("it is JSON but not glTF: it has no 'asset'")
        version = str(self.json["asset"].get("version", "2.0"))
        if not version.startswith("2"):
            raise LoadError(f"it is glTF {version}, and only glTF 2 is supported")
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}
        self._accessors: dict[int, Array] = {}

    def item(self, kind: str, index: Any) -> Json:
        """Return entry `index` of a top-level list such as "nodes"."""
        items = self.json.get(kind, [])
        if not isinstance(index, int) or not 0 <= index < len(items):
            raise LoadError(f"index {index} of '{kind}' is out of range: there are {len(items)}")
        return items[index]

    def file_name(self, uri: str) -> str:
        """Return the name in a URI, which some exporters escape as they should and others do not."""
        name = unquote(uri)
        return uri if name != uri and not self.source.note_file(name) and self.source.note_file(uri) else name

    def fetch(self, uri: str) -> bytes:
        """Return the bytes in a data URI, or in the file that a URI names."""
        if not uri.startswith("data:"):
            return self.source.read(self.source.find(self.file_name(uri)))
        try:
            return base64.b64decode(uri.partition(",")[2] + "==")
        except ValueError:
            raise Unavailable("its data URI is not valid base64") from None

    def view(self, index: int) -> memoryview:
        """Return the bytes of a buffer view, decompressed."""
        view = self.item("bufferViews", index)
        if index not in self._views:
            packed = extension(view, MESHOPT[0]) or extension(view, MESHOPT[1])
            stored = packed or view
            buffer, start, size = (
                self._buffer(stored["buffer"]),
                stored.get("byteOffset", 0),
                stored["byteLength"],
            )
            if not 0 <= start <= start + size <= len(buffer):
                raise LoadError(
                    f"buffer view {index} runs past the end of its buffer; is the file cut short?"
                )
            data = buffer[start : start + size]
            self._views[index] = self._unpack(data, packed, index) if packed else data
        return self._views[index]

    def accessor(self, index: int) -> Array:
        """Return an accessor's (count, width) values as they are stored, with sparse ones in place."""
        accessor = self.item("accessors", index)
        if index not in self._accessors:
            if accessor["type"] not in _WIDTHS:
                raise LoadError(f"accessor {index} is of type {accessor['type']}, which is not read")
            count, width = accessor["count"], _WIDTHS[accessor["type"]]
            dtype, name = np.dtype(_COMPONENTS[accessor["componentType"]]), f"accessor {index}"
            sparse = accessor.get("sparse")
            if sparse or "bufferView" not in accessor:
                self.source.geometry_budget.spend(count * width * 8, name)
            if "bufferView" in accessor:
                values = self._array(accessor, count, width, dtype, name)
            else:
                values = np.zeros((count, width), dtype)
            if sparse:
                places = sparse["indices"]
                rows = self._array(
                    places, sparse["count"], 1, np.dtype(_COMPONENTS[places["componentType"]]), name
                )
                values = values.copy()
                values[checked_indices(rows[:, 0], count, "sparse")] = self._array(
                    sparse["values"], len(rows), width, dtype, name
                )
            self._accessors[index] = values
        return self._accessors[index]

    def floats(self, index: int, values: Array | None = None) -> Array:
        """Return an accessor's values, or those given for it, as the floats that they stand for."""
        values = self.accessor(index) if values is None else values
        self.source.geometry_budget.spend(4 * values.size, f"accessor {index}")
        if values.dtype.kind == "f":
            return values
        if self.item("accessors", index).get("normalized"):
            return np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1)
        return values.astype(np.promote_types(values.dtype, np.float32))

    def _buffer(self, index: int) -> memoryview:
        uri = self.item("buffers", index).get("uri")
        if index not in self._buffers:
            try:
                data = self.fetch(uri) if uri else self._binary_chunk
            except Unavailable as error:
                raise LoadError(f"the buffer '{uri:.100}' cannot be read: {error}") from None
            if data is None:
                raise LoadError(f"buffer {index} has no data; is the file cut short?")
            self._buffers[index] = memoryview(data)
        return self._buffers[index]

    def _unpack(self, data: memoryview, packed: Json, index: int) -> memoryview:
        import meshopt

        count, stride = int(packed["count"]), int(packed["byteStride"])
        self.source.geometry_budget.spend(count * stride, f"buffer view {index}")
        try:
            rows = meshopt.decode_gltf_buffer(
                bytes(data), count, stride, packed["mode"], packed.get("filter")
            )
        except (ValueError, RuntimeError) as error:
            raise LoadError(f"the meshopt data of buffer view {index} is damaged: {error}") from None
        return rows.reshape(-1).view(np.uint8).data

    def _array(self, place: Json, count: int, width: int, dtype: np.dtype[Any], name: str) -> Array:
        data, start, row = self.view(place["bufferView"]), place.get("byteOffset", 0), width * dtype.itemsize
        stride = self.item("bufferViews", place["bufferView"]).get("byteStride") or row
        if count < 0 or start < 0 or stride < row or start + (count - 1) * stride + row > len(data):
            raise LoadError(f"{name} claims {count:,} values, which do not fit in its buffer view")
        return np.ndarray((count, width), dtype, data, start, (stride, dtype.itemsize))


def _chunks(data: bytes) -> tuple[bytes, memoryview | None]:
    """Return the JSON and the binary chunk of a GLB file."""
    end = int.from_bytes(data[8:12], "little")
    if len(data) < max(end, 20):
        raise LoadError(f"the file is cut short: it has {len(data):,} bytes of {max(end, 20):,}")
    chunks: dict[bytes, memoryview] = {}
    at = 12
    while at + 8 <= end and len(chunks) < 2:
        size, kind = struct.unpack_from("<I4s", data, at)
        if kind in chunks or at + 8 + size > len(data):
            raise LoadError("its chunks are damaged or cut short")
        chunks[kind] = memoryview(data)[at + 8 : at + 8 + size]
        at += 8 + size
    if b"JSON" not in chunks:
        raise LoadError("it has no JSON chunk")
    return bytes(chunks[b"JSON"]).rstrip(b"\0"), chunks.get(b"BIN\0")
