"""PCD, the Point Cloud Library's format: text, binary and compressed."""

import re
import struct
from typing import Any, NamedTuple

import numpy as np

from ..._util.arrays import Array
from ..._util.text import decode_text, printable, refuse_utf_16
from ...errors import LoadError
from ...scene.scene import Scene
from ..assembly.properties import Column, Table
from ..files.source import Source
from ..files.text import even_rows, plain_lines, without_comments
from .cloud import cloud_scene
from .lzf import decompressed

_LAST_HEADER_LINE = re.compile(rb"[\r\n][ \t]*DATA[ \t]+(\w+)[ \t]*(\r\n|\r|\n|\Z)", re.IGNORECASE)
_MAX_HEADER_BYTES = 1 << 20
_TYPES = {f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)} | {"f4", "f8"}
_PADDING = "_"
_PACKED_COLORS = ("rgb", "rgba")


class _Field(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    width: int

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.width


def read(data: bytes, source: Source) -> Scene:
    """Return a scene of the points."""
    refuse_utf_16(data)
    last = _LAST_HEADER_LINE.search(data, 0, _MAX_HEADER_BYTES)
    if last is None:
        raise LoadError("it has no 'DATA' line, so it is cut short or not a PCD file")
    lines = without_comments(plain_lines(data[: last.end()])).splitlines()
    header = {words[0].upper(): words[1:] for line in lines if (words := decode_text(line).split())}
    fields, count, body = _fields(header), _point_count(header), data[last.end() :]
    match last[1].lower():
        case b"ascii":
            arrays = _from_text(body, fields, count, len(lines) + 1, source)
        case b"binary":
            arrays = _from_rows(body, fields, count)
        case b"binary_compressed":
            fields = [field for field in fields if field.name != _PADDING]
            arrays = _from_compressed(body, fields, count)
        case other:
            raise LoadError(f"its DATA is {other.decode()!r}, not ascii, binary or binary_compressed")
    return cloud_scene(_table(fields, arrays), source)


def _fields(header: dict[str, list[str]]) -> list[_Field]:
    names = header.get("FIELDS") or header.get("COLUMNS") or []
    kinds, sizes, widths = (
        header.get(key, [usual] * len(names)) for key, usual in (("TYPE", "F"), ("SIZE", "4"), ("COUNT", "1"))
    )
    if not len(names) == len(kinds) == len(sizes) == len(widths):
        raise LoadError("its FIELDS, SIZE, TYPE and COUNT lines differ in length")
    fields = []
    for name, kind, size, width in zip(names, kinds, sizes, widths, strict=True):
        if (code := kind.lower() + size) not in _TYPES:
            raise LoadError(
                printable(f"the field {name!r} has TYPE {kind} and SIZE {size}, which is no number")
            )
        # Old converters wrote a count of 0 for 1.
        fields.append(_Field(name, np.dtype(f"<{code}"), _whole_number(width, "COUNT") or 1))
    if not {"x", "y", "z"} <= {field.name.lower() for field in fields if field.width == 1}:
        raise LoadError(
            printable(f"it has no x, y and z: its fields are {' '.join(names[:20]) or 'missing'}")
        )
    return fields


def _point_count(header: dict[str, list[str]]) -> int:
    given = {
        key: _whole_number(" ".join(header[key]), key)
        for key in ("POINTS", "WIDTH", "HEIGHT")
        if key in header
    }
    count = given.get("POINTS", given.get("WIDTH", 0) * given.get("HEIGHT", 1))
    if count == 0:
        raise LoadError("its header declares no points")
    return count


def _whole_number(word: str, keyword: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", word):
        raise LoadError(f"its {keyword} is {printable(word[:40])!r}, not a whole number")
    return int(word)


def _from_text(body: bytes, fields: list[_Field], count: int, first_line: int, source: Source) -> list[Array]:
    widths = [field.width for field in fields]
    rows = even_rows(without_comments(plain_lines(body)), first_line, sum(widths))
    if len(rows) < count:
        raise LoadError(f"the file is cut short: it should have {count:,} points, not {len(rows):,}")
    if len(rows) > count:
        source.warn(f"{len(rows) - count:,} line(s) after the points that it declares are left out")
    arrays = np.split(rows[:count], np.cumsum(widths[:-1]), axis=1)
    return [
        _packed_from_text(values) if _is_packed_color(field) else values
        for field, values in zip(fields, arrays, strict=True)
    ]


def _packed_from_text(values: Array) -> Array:
    """A packed colour is printed as an integer or as the float with its bits, whatever its TYPE."""
    is_integer = (values % 1 == 0) & (np.abs(values) < 2**32)
    return np.where(is_integer, values.astype(np.int64).astype("<u4"), values.astype("<f4").view("<u4"))


def _from_rows(body: bytes, fields: list[_Field], count: int) -> list[Array]:
    sizes = [field.size for field in fields]
    _check_length(body, count * sum(sizes))
    rows = np.frombuffer(body, np.uint8, count * sum(sizes)).reshape(count, -1)
    parts = np.split(rows, np.cumsum(sizes[:-1]), axis=1)
    return [part.view(field.dtype) for field, part in zip(fields, parts, strict=True)]


def _from_compressed(body: bytes, fields: list[_Field], count: int) -> list[Array]:
    """Unpacked, the data holds all of one field and then all of the next."""
    _check_length(body, 8)
    packed_size, size = struct.unpack_from("<II", body)
    _check_length(body, 8 + packed_size)
    sizes = [count * field.size for field in fields]
    if size != sum(sizes):
        raise LoadError(f"its compressed data holds {size:,} bytes, but its header needs {sum(sizes):,}")
    unpacked = np.frombuffer(decompressed(body[8 : 8 + packed_size], size), np.uint8)
    parts = np.split(unpacked, np.cumsum(sizes[:-1]))
    return [part.view(field.dtype).reshape(count, -1) for field, part in zip(fields, parts, strict=True)]


def _check_length(body: bytes, needed: int) -> None:
    if len(body) < needed:
        raise LoadError(
            f"the file is cut short: it should have {needed:,} bytes of points, not {len(body):,}"
        )


def _is_packed_color(field: _Field) -> bool:
    return field.name.lower() in _PACKED_COLORS and field.dtype.itemsize == 4 and field.width == 1


def _table(fields: list[_Field], arrays: list[Array]) -> Table:
    table: Table = {}
    for field, values in zip(fields, arrays, strict=True):
        if _is_packed_color(field):
            names = ("blue", "green", "red", "alpha")[: len(field.name)]
            channels = np.ascontiguousarray(values).view(np.uint8).T
            for name, channel in zip(names, channels, strict=False):
                table[name] = Column(name, channel, channel.dtype)
        elif field.name != _PADDING:
            column = Column(field.name, values[:, 0] if field.width == 1 else values, field.dtype)
            if table.setdefault(field.name.lower(), column) is not column:
                raise LoadError(f"it has the field {printable(field.name)!r} twice")
    return table
