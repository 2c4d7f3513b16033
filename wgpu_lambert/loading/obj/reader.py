"""Wavefront OBJ."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._util.text import decode_text
from ...errors import LoadError
from ...geometry.base import as_loaded
from ...geometry.points_and_lines import Lines, Points
from ...parts.conventions import flipped_uvs, given_normals, unit_colors
from ...parts.indexing import Indices, rows_by_group, unique_rows
from ...parts.polygons import polylines
from ...parts.tree import ModelPart
from ...scene.scene import Scene
from ..assembly.face_set import Attribute, FaceSet, Numbering
from ..assembly.scene_builder import build_scene
from ..files.source import Source
from ..files.text import (
    NEWLINE,
    SPACE,
    BadNumber,
    KeywordLines,
    Rows,
    blocks,
    numbers,
    plain_lines,
    word_starts,
)
from .mtl import MaterialLibrary

# The keywords in the order of a corner's indices, each with the fewest numbers that its line may have.
_VERTEX_DATA = {b"v": 3, b"vt": 1, b"vn": 3}
_NAMES = ("vertex", "texture coordinate", "normal")
_ELEMENTS = (b"f", b"l", b"p")
_CONTINUED = re.compile(rb"^[ \t]*(?:v[tn]?|[flpg])[ \t](?:.*\\[ \t]*\n)+.*", re.MULTILINE)
_SLASH = ord("/")


def read(data: bytes, source: Source) -> Scene:
    """Return a node for each pair of object or group name and material."""
    file = _ObjFile(source)
    text = plain_lines(data)
    if b"\\" in text and re.search(rb"\\[ \t]*\n", text):
        text = _CONTINUED.sub(_join_lines, text)
    line = 1
    for block in blocks(text):
        lines = KeywordLines(block, line)
        file.read_block(lines)
        line += len(lines)
    if not file.sizes[0]:
        raise LoadError("it has no vertex ('v' line), so it is empty or not an OBJ file")
    if not data.endswith((b"\n", b"\r")):
        file.check_last_face(text)
    return build_scene(file.parts(_polypaint(text, file.sizes[0])), source)


def _join_lines(match: re.Match[bytes]) -> bytes:
    # The newlines move to the end, so that later lines keep their numbers.
    return re.sub(rb"\\[ \t]*\n", b" ", match[0]) + b"\n" * match[0].count(b"\n")


@dataclass
class _Elements:
    """The faces, the lines or the points of a file. Each list holds an array for each block of its text."""

    counts: list[Indices] = field(default_factory=list)  # each element's number of corners
    groups: list[Indices] = field(default_factory=list)  # each element's group
    # Each corner's position, UV and normal, counted from 0, with -1 for none.
    indices: tuple[list[Indices], ...] = field(default_factory=lambda: ([], [], []))


class _GroupNames(NamedTuple):
    """The `o`, `g` and `usemtl` names that are in force. Elements that share all three make one node."""

    object: str
    group: str
    material: str


def _drained(arrays: list[Indices]) -> Indices:
    """Return the arrays end to end, and empty the list so that a large file is not held twice."""
    joined = np.concatenate(arrays)
    arrays.clear()
    return joined


class _ObjFile:
    """The statements read so far."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.library = MaterialLibrary(source)
        # These two and `highest` have an entry each for positions, UVs and normals.
        self.vertex_data: list[list[Rows]] = [[], [], []]
        self.sizes = [0, 0, 0]
        self.elements = {keyword: _Elements() for keyword in _ELEMENTS}
        self.object = self.group = self.material = ""
        self.groups: dict[_GroupNames, int] = {}
        self.highest = [(0, 0)] * 3  # the highest index of each kind, and its line

    def read_block(self, lines: KeywordLines) -> None:
        found = {keyword: lines.find(keyword) for keyword in (*_VERTEX_DATA, *_ELEMENTS)}
        others = lines.other_than([*found.values(), lines.find(b"s")])
        groups = np.array(
            [self._group(), *(self._read_statement(lines.block[lines.span(line)]) for line in others)]
        )
        for keyword in _ELEMENTS:
            if len(found[keyword]):
                self._read_elements(lines, keyword, found)
                self.elements[keyword].groups.append(groups[np.searchsorted(others, found[keyword])])
        for slot, (keyword, fewest) in enumerate(_VERTEX_DATA.items()):
            if len(found[keyword]):
                self.vertex_data[slot].append(lines.rows(found[keyword], keyword, fewest))
                self.sizes[slot] += len(found[keyword])

    def _group(self) -> int:
        return self.groups.setdefault(_GroupNames(self.object, self.group, self.material), len(self.groups))

    def _read_statement(self, line: bytes) -> int:
        """Carry out a statement that has no numbers, and return the group of the elements after it."""
        keyword, *rest = line.split(maxsplit=1)
        argument = decode_text(b"".join(rest).strip())
        if keyword == b"o":
            self.object, self.group = argument, ""
        elif keyword == b"g":
            self.group = argument
        elif keyword == b"usemtl":
            self.material = argument
        elif keyword == b"mtllib":
            self.library.read(argument)
        elif keyword in (b"curv", b"surf"):
            self.source.warn("its free-form curves and surfaces are left out; export them as polygons")
        return self._group()

    def _read_elements(self, lines: KeywordLines, keyword: bytes, found: dict[bytes, Indices]) -> None:
        own = found[keyword]
        try:
            counts, columns = _corners(lines.arguments(own, keyword))
        except BadNumber as error:
            raise lines.error(own[error.line], str(error)) from None
        self.elements[keyword].counts.append(counts)
        for slot, (data_keyword, indices) in enumerate(zip(_VERTEX_DATA, columns, strict=True)):
            if indices is None or not len(indices):
                self.elements[keyword].indices[slot].append(np.broadcast_to(np.int32(-1), counts.sum()))
                continue
            written = indices
            if indices.min() < 0:  # counts back from the element's own line
                before = self.sizes[slot] + np.searchsorted(found[data_keyword], own)
                indices = np.where(indices < 0, indices + np.repeat(before, counts) + 1, indices)
            wrong = np.flatnonzero((indices <= 0) & ((written < 0) | (slot == 0)))
            corner = wrong[0] if len(wrong) else indices.argmax()
            line = own[np.searchsorted(np.cumsum(counts), corner, side="right")]
            if len(wrong):
                raise lines.error(line, f"{_NAMES[slot]} index {written[corner]} is out of range")
            self.highest[slot] = max(self.highest[slot], (int(indices[corner]), lines.first_line + line))
            self.elements[keyword].indices[slot].append((indices - 1).astype(np.int32))

    def check_last_face(self, text: bytes) -> None:
        """OBJ has no end mark, but a last face that is incomplete and has no newline was cut off."""
        keyword, *corners = text[text.rfind(b"\n", 0, -1) + 1 :].partition(b"#")[0].split() or [b""]
        if keyword == b"f" and (len(corners) < 3 or corners[-1].count(b"/") < corners[0].count(b"/")):
            raise LoadError("the file is cut short in the middle of a face")

    def parts(self, polypaint: NDArray[np.uint8] | None) -> list[ModelPart]:
        for name, size, (index, line) in zip(_NAMES, self.sizes, self.highest, strict=True):
            # Exporters often strip every `vt` or `vn`, yet leave the faces' references to them.
            if 0 < size < index:
                raise LoadError(f"line {line}: {name} index {index} is out of range: there are {size}")
        vertices = Rows.join(self.vertex_data[0])
        positions, colors = (
            vertices.columns(0, 3),
            _vertex_colors(vertices) if polypaint is None else polypaint,
        )
        if not any(elements.counts for elements in self.elements.values()):
            if self.sizes[1]:
                raise LoadError("it has texture coordinates but no faces; is the file cut short?")
            return [ModelPart(self.object, geometry=Points(positions, colors, normals=self._point_normals()))]
        names = list(self.groups)
        used = [groups for element in self.elements.values() for groups in element.groups]
        groups = np.flatnonzero(np.bincount(np.concatenate(used))).tolist()
        unnamed = "" if any(names[group].material for group in groups) else self.library.lone_name()
        materials = {group: self.library.get(names[group].material or unnamed) for group in groups}
        textured = {group for group, material in materials.items() if material and material.texture}
        things = [*self._meshes(positions, colors, textured), *self._lines_and_points(positions, colors)]
        parts = []
        for group, thing in sorted(things, key=lambda pair: pair[0]):
            object_name, group_name, material_name = names[group]
            material = materials[group]
            if material is not None and thing.colors is not None:
                # Beside vertex colours, exporters write a grey placeholder that would darken them.
                material = replace(material, color=(1.0, 1.0, 1.0, material.color[3]))
            parts.append(
                ModelPart(group_name or object_name or material_name, geometry=thing, material=material)
            )
        return parts

    def _meshes(
        self, positions: NDArray[Any], colors: NDArray[Any] | None, textured: set[int]
    ) -> list[tuple[int, Any]]:
        faces = self.elements[b"f"]
        if not faces.counts:
            return []
        face_set = FaceSet(
            positions, _drained(faces.indices[0]), _drained(faces.counts), numbering=Numbering()
        )
        face_set.groups, face_set.textured = _drained(faces.groups), textured
        face_set.colors = None if colors is None else Attribute(colors)
        if self.sizes[1]:
            uvs = flipped_uvs(Rows.join(self.vertex_data[1]).columns(0, 2))
            face_set.uvs = Attribute(uvs, _drained(faces.indices[1]))
        if self.sizes[2]:
            face_set.normals = Attribute(self._normals(), _drained(faces.indices[2]))
        return list(face_set.meshes(self.source))

    def _normals(self) -> NDArray[np.float32]:
        return Rows.join(self.vertex_data[2]).columns(0, 3).astype(np.float32)

    def _point_normals(self) -> NDArray[np.float32] | None:
        """Return each vertex's normal: the one that `p` names, or else the `vn` of its own number."""
        vertices, _, named = (np.concatenate([*each, [-1]]) for each in self.elements[b"p"].indices)
        is_named = named >= 0
        if self.sizes[2] and is_named.any():
            normals = np.zeros((self.sizes[0], 3), np.float32)
            normals[vertices[is_named]] = self._normals()[named[is_named]]
            return given_normals(normals)
        return given_normals(self._normals()) if self.sizes[2] == self.sizes[0] else None

    def _lines_and_points(
        self, positions: NDArray[Any], colors: NDArray[Any] | None
    ) -> list[tuple[int, Any]]:
        things: list[tuple[int, Any]] = []
        for keyword in (b"l", b"p"):
            read = self.elements[keyword]
            if not read.counts:
                continue
            normals = self._point_normals() if keyword == b"p" else None
            corners, counts = _drained(read.indices[0]), _drained(read.counts)
            elements = polylines(counts) if keyword == b"l" else np.arange(len(corners))[:, None]
            groups = np.repeat(_drained(read.groups), counts)[elements[:, 0]]
            for rows in rows_by_group(groups):
                used = corners[elements[rows]].ravel()
                kept, places = unique_rows(used[:, None])
                vertices, own = positions[used[kept]], None if colors is None else colors[used[kept]]
                thing = (
                    Lines(vertices, places.reshape(-1, 2), own)
                    if keyword == b"l"
                    else Points(vertices, own, normals=None if normals is None else normals[used[kept]])
                )
                things.append((int(groups[rows[0]]), as_loaded(thing, {}, used[kept])))
        return things


def _corners(text: bytes) -> tuple[Indices, list[Indices | None]]:
    """Parse lines of `v`, `v/vt`, `v//vn` and `v/vt/vn` corners in any mixture.

    Returns each line's number of corners and the three indices of every corner, 0 where one is absent.
    """
    if b"/" not in text:
        values, counts = Rows.parse(text, np.int64)
        return counts, [values, None, None]
    characters = np.frombuffer(text, np.uint8)
    spaced = text.replace(b"/", b" ")
    starts = word_starts(np.frombuffer(spaced, np.uint8))
    values = numbers(spaced, np.int64, len(starts))
    first = characters.take(starts - 1) != _SLASH
    second = ~first & np.roll(first, 1) & (characters.take(starts - 2) != _SLASH)
    loose = np.flatnonzero((characters[1:] == _SLASH) & (characters[:-1] <= SPACE))
    if len(loose):
        raise BadNumber(
            text[loose[0] + 1 : loose[0] + 40].split()[0], text.count(b"\n", 0, loose[0]), "a corner"
        )
    ends = np.flatnonzero(characters == NEWLINE)
    counts = np.diff(np.searchsorted(starts[first], ends), prepend=0)
    columns: list[Indices | None] = [values[first]]
    for present in (second, ~(first | second)):
        column = values[present]
        if 0 < len(column) != counts.sum():
            column = np.zeros(counts.sum(), np.int64)
            column[np.cumsum(first)[present] - 1] = values[present]
        columns.append(column)
    return counts, columns


def _vertex_colors(vertices: Rows) -> NDArray[np.float32] | None:
    """Return the colours after `x y z`, white for a vertex that has none."""
    colored = vertices.counts >= 6
    if not colored.any():
        return None
    colors = np.ones((len(colored), 3), np.float32)
    colors[colored] = unit_colors(vertices.columns(3, 3)[colored])
    return colors


def _polypaint(text: bytes, size: int) -> NDArray[np.uint8] | None:
    """Return the vertex colours that ZBrush writes in comments, four bytes each: mask, red, green, blue."""
    digits = b"".join(re.findall(rb"#MRGB ([0-9a-fA-F]+)", text))
    if len(digits) != 8 * size:
        return None
    return np.frombuffer(bytes.fromhex(digits.decode()), np.uint8).reshape(-1, 4)[:, 1:]
