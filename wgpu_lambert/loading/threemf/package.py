"""The 3MF container: a ZIP archive of XML models, whose vertices and triangles are read as a stream."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import count
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np

from ..._util.arrays import Array
from ...errors import LoadError
from ..files.limits import MIB
from ..files.markup import XmlReader
from ..files.side_files import Unavailable
from ..files.source import Source
from ..files.text import numbers

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_BYTES_PER_ELEMENT = 300
_XYZ, _CORNERS = itemgetter("x", "y", "z"), itemgetter("v1", "v2", "v3")
# Nearly every program writes them just so. A call for each would take most of the time, so a run of them
# is set aside, and one element stands for it. In a comment, that is passed over as they would be.
_VERTEX = rb'vertex x="%b" y="%b" z="%b" ?+/>' % ((rb"[-+.0-9eE]++",) * 3)
_TRIANGLE = rb'triangle v1="[0-9]++" v2="[0-9]++" v3="[0-9]++" ?+/>'
_PLAIN_RUN = re.compile(
    rb"<(?:%b(?:\s*+<%b){15,}+|%b(?:\s*+<%b){15,}+)" % (_VERTEX, _VERTEX, _TRIANGLE, _TRIANGLE)
)
_RUN = "run-set-aside"


class MeshData(NamedTuple):
    """(V, 3) positions, (T, 3) triangles, and (N, 5) rows of triangle, pid, p1, p2, p3 with -1 for absent."""

    positions: Array
    triangles: Array
    properties: Array


class Package:
    """The parts of an archive, by names that ignore letter case."""

    def __init__(self, data: bytes, source: Source) -> None:
        self.source = source
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_ERRORS as error:
            raise LoadError(f"it is cut short or is not 3MF: {error}") from None
        self._entries = {part_name(entry.filename): entry for entry in self._archive.infolist()}

    def root_name(self) -> str:
        """Return the name of the model that holds the build."""
        if "_rels/.rels" in self._entries:
            for link in ModelReader(self.source).parse(self.pieces("_rels/.rels")):
                if link.get("Type", "").endswith("/3dmodel"):
                    return part_name(link.attrib["Target"])
        return "3d/3dmodel.model"

    def pieces(self, name: str) -> Iterator[bytes]:
        """Yield a part's bytes, a little at a time."""
        entry = self._entries.get(name)
        if entry is None:
            raise Unavailable(f"the archive has no part '{name}'")
        # With any other method zipfile may unpack far more than it is asked for, and so pass the limits.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise LoadError(f"the part '{name}' is compressed in a way that 3MF does not allow")
        self.source.geometry_budget.spend(entry.file_size, f"the part '{name}'")
        try:
            with self._archive.open(entry) as part:
                yield from iter(lambda: part.read(MIB), b"")
        except _ZIP_ERRORS as error:
            raise LoadError(f"the part '{name}' is damaged: {error}") from None


def part_name(name: str) -> str:
    """Return a part's name in a normal form, by which different spellings of it are equal."""
    return unquote(name).replace("\\", "/").lstrip("/").lower()


class ModelReader(XmlReader):
    """Keeps vertices and triangles out of the tree. `meshes` has the data of each <mesh>, in order."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._budget = source.geometry_budget
        self.meshes: list[MeshData] = []
        self._positions, self._triangles = _Numbers(np.float64), _Numbers(np.int64)
        self._properties = _Numbers(np.int64)
        self._triangle_count = 0
        self._runs: dict[str, bytes] = {}
        self._keys = map(str, count())

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("triangle"):
            self._triangles.add(_CORNERS(attributes))
            if "pid" in attributes or "p1" in attributes:
                chosen = (attributes.get(name) or "-1" for name in ("pid", "p1", "p2", "p3"))
                self._properties.add((str(self._triangle_count), *chosen))
            self._triangle_count += 1
        elif tag.endswith("vertex"):
            if "z" in attributes or ":" not in tag:  # the slice extension has vertices too, with no z
                self._positions.add(_XYZ(attributes))
        elif tag == _RUN:
            self._read_run(self._runs.pop(attributes["key"]))
        else:
            self._budget.spend(_BYTES_PER_ELEMENT, "its XML")
            super().start(tag, attributes)

    def end(self, tag: str) -> None:
        if tag.endswith(("triangle", "vertex", _RUN)):
            return
        if tag.rpartition(":")[2] == "mesh":
            self.meshes.append(
                MeshData(self._positions.take(3), self._triangles.take(3), self._properties.take(5))
            )
            self._triangle_count = 0
        super().end(tag)

    def read(self, pieces: Iterator[bytes]) -> tuple[Element, dict[Element, MeshData]]:
        """Return the tree, and the data of each of its <mesh> elements."""
        root = self.parse(_PLAIN_RUN.sub(self._set_aside, piece) for piece in pieces)
        return root, dict(zip(root.iter("mesh"), self.meshes, strict=True))

    def _set_aside(self, run: re.Match[bytes]) -> bytes:
        self._runs[key := next(self._keys)] = run[0]
        return f'<{_RUN} key="{key}"/>'.encode()

    def _read_run(self, run: bytes) -> None:
        rows = run.count(b"<")
        if run.startswith(b"<vertex"):
            self._positions.add_rows(run.replace(b"<vertex", b"       ").translate(None, b'xyz="/>'), rows)
        else:  # The digits in the attributes' names go with the signs that follow them.
            words = run.replace(b"1=", b"  ").replace(b"2=", b"  ").replace(b"3=", b"  ")
            self._triangles.add_rows(words.translate(None, b'<trianglev"/>'), rows)
            self._triangle_count += rows


class _Numbers:
    """Collects numbers as text and converts them in batches, as a string takes seven times the memory."""

    def __init__(self, dtype: type) -> None:
        self._dtype = dtype
        self._words: list[str] = []
        self._arrays: list[Array] = []

    def add(self, words: tuple[str, ...]) -> None:
        self._words += words
        if len(self._words) > 1 << 16:
            self._convert()

    def add_rows(self, text: bytes, rows: int) -> None:
        self._convert()
        self._arrays.append(numbers(text, self._dtype, 3 * rows))

    def take(self, width: int) -> Array:
        self._convert()
        arrays, self._arrays = self._arrays, []
        return np.concatenate(arrays).reshape(-1, width)

    def _convert(self) -> None:
        self._arrays.append(numbers(" ".join(self._words).encode(), self._dtype))
        if len(self._arrays[-1]) != len(self._words):
            raise LoadError("a vertex or triangle has an attribute that is not one number")
        self._words = []
