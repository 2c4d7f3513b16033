"""OFF, Geomview's Object File Format."""

import re

import numpy as np
from numpy.typing import NDArray

from ..errors import LoadError
from ..geometry.points_and_lines import Points
from ..parts.conventions import flipped_uvs, given_normals, unit_colors
from ..parts.indexing import Indices, checked_indices, ranges, starts_of
from ..parts.tree import ModelPart
from ..scene.scene import Scene
from .assembly.face_set import Attribute, FaceSet, Numbering
from .assembly.scene_builder import build_scene
from .files.source import Source
from .files.text import Rows, plain_lines, without_comments

# ModelNet writes the counts straight after the keyword: "OFF490 518 0".
_KEYWORD = re.compile(rb"\s*(?P<uv>ST)?(?P<flags>[CN]{0,2})(?P<w>4)?(?P<n>n)?OFF[ \t]*(?P<binary>BINARY)?")


def read(data: bytes, source: Source) -> Scene:
    """Return a scene of one mesh, or of points if there are no faces."""
    if (start := _KEYWORD.match(data)) and start["binary"]:
        raise LoadError("binary OFF is not supported; save it as text")
    text = without_comments(plain_lines(data))
    keyword = _KEYWORD.match(text)
    if keyword is None and not re.match(rb"\s*\d+[ \t]+\d+([ \t]+\d+)?[ \t]*\n", text):
        raise LoadError("it is not OFF: it begins with neither 'OFF' nor its counts")
    flags = keyword.groupdict(b"") if keyword else dict.fromkeys(_KEYWORD.groupindex, b"")
    skipped = keyword.end() if keyword else 0
    rows = Rows.parse_all(text[skipped:], 1 + text.count(b"\n", 0, skipped))
    if flags["n"]:
        dimensions, rows = _take(rows, 1, "line of dimensions")
        if dimensions.values.tolist() != [3]:
            raise LoadError("only OFF files of three dimensions can be drawn")
    header, rows = _take(rows, 1, "line of counts")
    if len(header.values) < 2:
        raise LoadError("its header lacks the number of faces")
    vertices, rows = _take(rows, header.values[0], "vertices")
    faces, rows = _take(_with_faces_joined(rows), header.values[1], "faces")
    if len(rows.counts):
        source.warn(f"{len(rows.counts):,} line(s) after the faces that it declares are left out")
    face_set = _face_set(vertices, faces, flags)
    parts = [ModelPart(geometry=mesh) for _, mesh in face_set.meshes(source)]
    if not parts and len(face_set.positions):
        colors, normals = (each.values if each else None for each in (face_set.colors, face_set.normals))
        parts = [ModelPart(geometry=Points(face_set.positions, colors, normals=given_normals(normals)))]
    return build_scene(parts, source)


def _take(rows: Rows, lines: float, what: str) -> tuple[Rows, Rows]:
    """Return the first `lines` rows, and the rest."""
    if not 0 <= lines <= len(rows.counts):
        raise LoadError(
            f"the file is cut short: it should have {lines:,.0f} {what}, not {len(rows.counts):,}"
        )
    head, tail = np.split(rows.counts, [int(lines)])
    return Rows(rows.values[: head.sum()], head), Rows(rows.values[head.sum() :], tail)


def _with_faces_joined(rows: Rows) -> Rows:
    """Return a row for each face, whose indices may run over several lines. Its colour ends with the last."""
    if (rows.values[starts_of(rows.counts)] < rows.counts).all():
        return rows
    ends, start = [0], 0
    for end in np.cumsum(rows.counts).tolist():
        if end - start > rows.values[start] or end == len(rows.values):
            ends.append(start := end)
    return Rows(rows.values, np.diff(ends))


def _face_set(vertices: Rows, faces: Rows, flags: dict[str, bytes]) -> FaceSet:
    """A vertex line is `x y z [w] [normal] [colour] [s t]`, and a face line `n index... [colour]`."""
    normal_column = 4 if flags["w"] else 3
    color_column = normal_column + 3 * (b"N" in flags["flags"])
    uv_width = 2 * bool(flags["uv"])
    if (vertices.counts < color_column + uv_width).any():
        raise LoadError(f"a vertex has fewer than {color_column + uv_width} numbers; is the file cut short?")
    positions = vertices.columns(0, 3)
    if flags["w"]:
        positions = positions / vertices.columns(3, 1)
    sizes = faces.columns(0, 1)[:, 0]
    if not ((sizes >= 0) & (sizes < faces.counts)).all():
        raise LoadError("a face has fewer indices than it declares; is the file cut short?")
    counts = sizes.astype(np.intp)
    corners = checked_indices(
        faces.values[ranges(starts_of(faces.counts) + 1, counts)], len(positions), "vertex"
    )
    face_set = FaceSet(positions, corners, counts, numbering=Numbering())
    if b"N" in flags["flags"]:
        face_set.normals = Attribute(vertices.columns(normal_column, 3))
    if uv_width:
        face_set.uvs = Attribute(flipped_uvs(vertices.columns(vertices.counts - 2, 2)))
    face_set.face_colors = _colors(faces.columns(counts + 1, 4), faces.counts - counts - 1)
    if face_set.face_colors is None and b"C" in flags["flags"]:
        colors = _colors(vertices.columns(color_column, 4), vertices.counts - color_column - uv_width)
        face_set.colors = None if colors is None else Attribute(colors)
    return face_set


def _colors(values: NDArray[np.float64], widths: Indices) -> NDArray[np.float32] | None:
    """Return (N, 4) colours of rows with 3 or 4 numbers. A row with none, or a palette index, is white."""
    given = widths >= 3
    if not given.any():
        return None
    colors = np.ones((len(widths), 4), np.float32)
    colors[given] = unit_colors(np.where(np.arange(4) < widths[:, None], values, 0)[given])
    if colors[widths > 3, 3].any():
        colors[widths == 3, 3] = 1
    else:  # no alpha, or one that the exporter never filled in
        colors[:, 3] = 1
    return colors
