"""The PLY container: a header, and the tables that it declares."""

import codecs
import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._util.text import decode_text, refuse_utf_16
from ...errors import LoadError
from ...parts.indexing import Indices
from ..assembly.properties import Column, Table
from ..files.text import Rows, plain_lines

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"int8": "i1", "uint8": "u1", "int16": "i2", "uint16": "u2", "int32": "i4", "uint32": "u4"}
_TYPES |= {"int64": "q", "uint64": "Q", "float": "f4", "float32": "f4", "double": "f8", "float64": "f8"}
_BYTE_ORDERS: dict[str, Any] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(?=[\r\n]|\Z)")
_MAX_HEADER_BYTES = 1 << 20


class _Property(NamedTuple):
    name: str  # as the header spells it
    declared: np.dtype[Any]
    stored: np.dtype[Any]
    count_type: np.dtype[Any] | None


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read_tables(data: bytes) -> tuple[dict[str, Table], list[str]]:
    """Return each element's columns by their lower-case names, and the header's comments."""
    start = data[:64].removeprefix(codecs.BOM_UTF8).lstrip()
    if start[:3].lower() != b"ply":
        refuse_utf_16(start)
        raise LoadError("it is not PLY: it does not begin with 'ply'")
    end = _HEADER_END.search(data, 0, _MAX_HEADER_BYTES)
    if end is None:
        raise LoadError("its header has no 'end_header': the file is cut short")
    header = decode_text(plain_lines(data[: end.start()])).split("\n")
    is_text, elements, comments = _parse_header(header)
    # Binary data may begin with the byte of a newline. So CRLF after 'end_header' counts as one line ending
    # only if the line before ends in CRLF too.
    at = end.end() + (
        2 if data[end.start() - 1 : end.start() + 1] == b"\r\n" and data.startswith(b"\r\n", end.end()) else 1
    )
    body = np.frombuffer(data, np.uint8)[at:]
    if is_text:  # Parsed into doubles, the text can be read by the same code as a binary file.
        body = Rows.parse_all(plain_lines(data[at:]), len(header) + 1).values.view(np.uint8)
    tables = {}
    for element in elements:
        table, size = _read_table(element, body)
        if element.count:
            tables[element.name] = table
        body = body[size:]
    if is_text and len(body):
        raise LoadError(f"it holds {len(body) // 8:,} more numbers than its header declares")
    return tables, comments


def _parse_header(lines: list[str]) -> tuple[bool, list[_Element], list[str]]:
    encoding, elements, comments = None, [], []

    def stored(name: str) -> np.dtype[Any]:
        order = _BYTE_ORDERS[encoding or "format"]
        return np.dtype(np.float64 if encoding == "ascii" else _TYPES[name]).newbyteorder(order)

    for number, line in enumerate(lines, 1):
        match line.lower().split():
            case ["format", kind, *_] if kind in _BYTE_ORDERS:
                encoding = kind
            case ["comment", *_]:
                comments.append(line.strip()[len("comment") :].strip())
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", "list", length, kind, _] if elements and {length, kind} <= _TYPES.keys():
                elements[-1].properties.append(
                    _Property(line.split()[-1], np.dtype(_TYPES[kind]), stored(kind), stored(length))
                )
            case ["property", kind, _] if elements and kind in _TYPES:
                elements[-1].properties.append(
                    _Property(line.split()[-1], np.dtype(_TYPES[kind]), stored(kind), None)
                )
            case ["format" | "element" | "property", *_]:
                raise LoadError(f"line {number}: {line.strip()[:80]!r} is not a valid PLY header line")
    return encoding == "ascii", elements, comments


def _read_table(element: _Element, body: NDArray[np.uint8]) -> tuple[Table, int]:
    """Return an element's columns and the bytes that they take from the start of `body`."""
    if not element.count or not element.properties:
        return {}, 0
    smallest = sum(
        (item.stored if item.count_type is None else item.count_type).itemsize for item in element.properties
    )
    if element.count * smallest > len(body):
        raise _cut_short(element)
    lengths, row_size = _list_lengths(element, body, 1)
    if element.count * row_size <= len(body):
        rows = body[: element.count * row_size].reshape(element.count, row_size)
        if (table := _regular_table(element, rows, lengths[0].tolist())) is not None:
            return table, rows.size
    lengths, size = _list_lengths(element, body, element.count)
    return _ragged_table(element, body[:size], lengths), size


def _regular_table(element: _Element, rows: NDArray[np.uint8], lengths: list[int]) -> Table | None:
    """Return the columns if every row's lists are as long as the first row's, as they nearly always are."""
    columns, at = [], 0
    for name, declared, stored, count_type in element.properties:
        length, counts = 1, None
        if count_type is not None:
            length = lengths.pop(0)
            if (rows[:, at : at + count_type.itemsize].view(count_type) != length).any():
                return None
            counts, at = np.broadcast_to(length, len(rows)), at + count_type.itemsize
        values = rows[:, at : at + length * stored.itemsize].view(stored)
        columns.append(Column(name, values.astype(stored.newbyteorder("=")).ravel(), declared, counts))
        at += length * stored.itemsize
    return _by_name(columns)


def _ragged_table(element: _Element, body: NDArray[np.uint8], lengths: Indices) -> Table:
    """Return the columns of an element whose lists have these (rows, lists) lengths."""
    # Mark each byte with the field that it belongs to: a property's values, or a list's length.
    sizes, fields = [], []
    lists = iter(lengths.T)
    for item in element.properties:
        counts = None if item.count_type is None else next(lists)
        if item.count_type is not None:
            sizes.append(np.broadcast_to(item.count_type.itemsize, element.count))
        fields.append((len(sizes), counts))
        sizes.append(np.broadcast_to((1 if counts is None else counts) * item.stored.itemsize, element.count))
    marks = np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes)))
    owners = np.repeat(np.tile(marks, element.count), np.stack(sizes, axis=1).ravel())
    return _by_name(
        Column(name, body[owners == mark].view(stored).astype(stored.newbyteorder("=")), declared, counts)
        for (name, declared, stored, _), (mark, counts) in zip(element.properties, fields, strict=True)
    )


def _by_name(columns: Iterable[Column]) -> Table:
    """Of columns whose names differ at most in case, the later get a key that no property can have."""
    table: Table = {}
    for column in columns:
        key = column.name.lower()
        table[f"{key} {len(table)}" if key in table else key] = column
    return table


def _list_lengths(element: _Element, body: NDArray[np.uint8], rows: int) -> tuple[Indices, int]:
    """Return the (rows, lists) lengths of the lists in the first `rows` rows, and those rows' size in bytes.

    This needs a loop, because where a row begins depends on the lengths in the row before.
    """
    steps, gap = [], 0
    for _, _, stored, count_type in element.properties:
        if count_type is None:
            gap += stored.itemsize
        else:
            unpack = struct.Struct(count_type.byteorder.replace("|", "=") + count_type.char).unpack_from
            steps.append((gap, unpack, count_type.itemsize, stored.itemsize))
            gap = 0
    lengths, at, memory = [], 0, body.data
    try:
        for _ in range(rows):
            for before, unpack, count_size, item_size in steps:
                (length,) = unpack(memory, at + before)
                if length < 0 or length % 1:
                    raise LoadError(f"a list of element '{element.name}' claims a length of {length}")
                lengths.append(int(length))
                at += before + count_size + lengths[-1] * item_size
            at += gap
    except struct.error, OverflowError:
        raise _cut_short(element) from None
    if at > len(body):
        raise _cut_short(element)
    return np.array(lengths, np.intp).reshape(rows, len(steps)), at


def _cut_short(element: _Element) -> LoadError:
    return LoadError(
        f"the file is cut short: its header claims {element.count:,} of '{element.name}', more than it holds"
    )
