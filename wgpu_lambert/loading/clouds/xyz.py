"""XYZ and its kin: text with a point on each line. A header may name the columns; else their values tell."""

import re
from itertools import islice
from unicodedata import normalize

import numpy as np

from ..._util.arrays import Array
from ..._util.grouping import evenly_spread
from ..._util.text import decode_text, printable
from ...errors import LoadError
from ...scene.scene import Scene
from ..assembly.properties import Column, Table
from ..files.source import Source
from ..files.text import even_rows, plain_lines, without_comments
from .cloud import cloud_scene

_MOST_HEADER_LINES = 1000
_NUMBER = rb"[-+]?(?:(?:\d++[.,]?\d*+|[.,]\d++)(?:[eE][-+]?\d++)?|(?i:nan|inf))"
_POINT_LINE = re.compile(rb'[\s",;]*+%b[\s",;]++%b(?:[\s",;]|$)' % (_NUMBER, _NUMBER))
_DECIMAL_COMMA_LINE = re.compile(rb"\s*+(?:%b\s++){3,}" % _NUMBER)
_COUNT_LINE = re.compile(rb'^[ \t"]*+(\d{1,18})[ \t",;]*+$', re.MULTILINE)
_MOLECULE = re.compile(rb"\s*+\d++[ \t]*+\n.*\n\s*+[A-Z][a-z]?\d*+(?:[ \t]++%b){3}" % _NUMBER)
_COMMENT = re.compile(rb"(#|//|%).*")
_SEPARATORS_AS_BLANKS = bytes.maketrans(b',;"', b"   ")

_OTHER_SPELLINGS = {"easting": "x", "northing": "y", "elevation": "z", "rf": "r", "gf": "g", "bf": "b"}
_NORMAL, _COLOR = ["nx", "ny", "nz"], ["red", "green", "blue"]
_MEASUREMENTS = {"intensity", "r", "g", "b", *_COLOR}  # floats, even where every value is whole


def read(data: bytes, source: Source) -> Scene:
    """Return a scene of the points."""
    text = plain_lines(data)
    if _MOLECULE.match(text):
        raise LoadError("it is a chemistry XYZ file, which lists a molecule's atoms, not a point cloud")
    header, first_point = _header_and_first_point(text)
    body = without_comments(text[sum(map(len, header)) :])
    if b"//" in body or b"%" in body:
        body = _COMMENT.sub(b"", body)
    counts = _COUNT_LINE.findall(b"".join([line for line in header if line.strip()][-1:]))
    if counts:  # A .pts file may hold several scans, each after its count.
        counts += _COUNT_LINE.findall(body)
        body = _COUNT_LINE.sub(b"", body) if len(counts) > 1 else body
    body = _with_blanks(body, first_point)
    numbers = _without_notes(body, source)
    rows = even_rows(numbers, len(header) + 1)
    if rows.shape[1] < 3:
        raise LoadError(f"line {len(header) + 1}: a point needs x, y and z, but there are two numbers")
    if len(rows) < (declared := sum(map(int, counts))):
        raise LoadError(f"the file is cut short: it should have {declared:,} points, not {len(rows):,}")
    names = _names_in(header, rows.shape[1], numbers is not body) or _guessed_names(
        rows, source.path.suffix.lower()
    )
    return cloud_scene(_table(names, rows), source)


def _header_and_first_point(text: bytes) -> tuple[list[bytes], bytes]:
    header: list[bytes] = []
    for (line,) in islice(map(re.Match.groups, re.finditer(rb"(.*\n)", text)), _MOST_HEADER_LINES):
        if _POINT_LINE.match(line):
            point = _COMMENT.sub(b"", line)
            # A first point that is misspelt must be reported, and not passed over as a title.
            while header and _count_numbers(header[-1]) >= max(_count_numbers(point) - 1, 2):
                header.pop()
            return header, point
        header.append(line)
    raise LoadError("no line near its start begins with a point's x, y and z, so it is not a point cloud")


def _count_numbers(line: bytes) -> int:
    words = decode_text(_COMMENT.sub(b"", line).translate(_SEPARATORS_AS_BLANKS)).split()
    return sum(re.fullmatch(_NUMBER.decode(), normalize("NFKC", word)) is not None for word in words)


def _without_notes(body: bytes, source: Source) -> bytes:
    """Cut off a last column of text, such as a surveyor's description of each point."""
    noted = re.match(rb"\s*+((?:%b[ \t]++){3,}+)[^\s\d.+-]" % _NUMBER, body)
    if noted is None or re.match(_NUMBER, body[noted.end(1) :]):
        return body
    width = len(noted[1].split())
    source.warn(f"the text after column {width} is left out")
    return re.sub(rb"(?m)^((?:[ \t]*+\S++){%d}).*" % width, rb"\1", body)


def _with_blanks(body: bytes, first_point: bytes) -> bytes:
    """Return the text with only blanks between its numbers."""
    if b";" in first_point or _DECIMAL_COMMA_LINE.fullmatch(first_point.replace(b'"', b"")):
        body = body.replace(b",", b".")
    elif b'"' in body:  # A spreadsheet quotes a number that has a decimal comma.
        body = re.sub(rb'"([-+]?\d*+),(\d[\deE+-]*+)"', rb"\1.\2", body)
    return body.translate(_SEPARATORS_AS_BLANKS)


def _names_in(header: list[bytes], width: int, has_notes: bool) -> list[str] | None:
    """Return the columns' names from the last line of the header that has x, y and z among them."""
    for line in reversed(header):
        bare = re.sub(r'^\s*[#/%]+|"|\([^()]*\)|\[[^][]*\]', "", decode_text(line[:4096]))
        cells = re.split(r"[,;]|\t+", bare.strip().rstrip(",;"))
        is_table = len(cells) >= 3
        names = [name.strip() or _numbered(at) for at, name in enumerate(cells if is_table else bare.split())]
        names = names[:width] if has_notes else names
        keys = [_key(name) for name in names]
        if {"x", "y", "z"} <= set(keys):
            if len(set(keys)) == len(keys) == width:
                return names
            # Words round "x y z" in a title do no harm, but other columns before them would be misread.
            if is_table and keys[:3] != ["x", "y", "z"]:
                raise LoadError(
                    f"its header does not name {width} distinct columns: {printable(bare.strip())}"
                )
    return None


def _numbered(column: int) -> str:
    return f"column_{column + 1}"


def _key(name: str) -> str:
    return _OTHER_SPELLINGS.get(name.lower(), name.lower())


def _guessed_names(rows: Array, suffix: str) -> list[str]:
    sample = rows[evenly_spread(len(rows), 4096)]
    sample = sample[np.isfinite(sample).all(axis=1)]
    names = ["x", "y", "z", *map(_numbered, range(3, rows.shape[1]))]
    left = list(range(3, len(names)))

    def claim(columns: list[int], meanings: list[str]) -> None:
        for column, meaning in zip(columns, meanings, strict=True):
            names[column] = meaning
            left.remove(column)

    if len(left) >= 3 and (suffix != ".xyzrgb" or len(left) >= 6):
        triples = [left[:3]] if suffix == ".xyzn" else [left[-3:], left[:3]]
        likely = [each for each in triples if suffix == ".xyzn" or _are_normals(sample[:, each])]
        if likely:
            claim(min(likely, key=lambda each: bool((sample[:, each] >= 0).all())), _NORMAL)
    if len(left) in (3, 4):
        likely = [each for each in (left[-3:], left[:3]) if _are_colors(sample[:, each])]
        if likely and suffix == ".pts":  # its intensity comes before the colour
            claim(likely[0], _COLOR)
        elif likely:  # A colour's channels are more like each other than an intensity or a label is.
            claim(min(likely[::-1], key=lambda each: np.ptp(sample[:, each], axis=1).sum()), _COLOR)
    if left == [3]:
        claim([3], ["intensity"])
    return names


def _are_normals(values: Array) -> bool:
    given = values[values.any(axis=1)]
    if not len(given) or np.abs(given).max() > 1.01:
        return not values.any()
    are_units = np.mean(np.abs(np.linalg.norm(given, axis=1) - 1) < 0.02) > 0.9
    # Pure red, green and blue are unit vectors too, but a surface seldom faces only those three ways.
    are_primaries = np.isin(given, (0, 1)).all() and (given != given[0]).any()
    return bool(are_units and not are_primaries)


def _are_colors(values: Array) -> bool:
    most = 255 if (values % 1).any() else 65535
    return bool(((values >= 0) & (values <= most)).all())


def _table(names: list[str], rows: Array) -> Table:
    """Declare each column as a PLY header would: whole numbers are integers, such as labels."""
    table = {
        _key(name): Column(name, values, np.dtype("f8" if _key(name) in _MEASUREMENTS else "i4"))
        for name, values in zip(names, rows.T, strict=True)
    }
    for channels in (_COLOR, list("rgb")):
        if any(key in table and table[key].values.max() > 255 for key in channels):
            table |= {key: table[key]._replace(declared=np.dtype("u2")) for key in channels if key in table}
    return table
