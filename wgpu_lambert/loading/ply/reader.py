"""PLY: meshes, strips, edges and point clouds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import LoadError
from ...geometry.attributes import NamedAttributes
from ...geometry.base import as_loaded
from ...geometry.points_and_lines import Lines
from ...parts.attributes import attributes_at, usable_attributes
from ...parts.conventions import flipped_uvs
from ...parts.indexing import Indices, checked_indices, ranges, starts_of
from ...parts.polygons import strips
from ...parts.tree import ModelPart
from ...scene.scene import Scene
from ...shading.material import Material
from ..assembly.face_set import Attribute, FaceSet, Numbering
from ..assembly.properties import (
    UV_NAMES,
    Column,
    Table,
    colors_of,
    normals_of,
    other_properties,
    other_vertex_properties,
    points_of,
    positions_of,
    stacked,
)
from ..assembly.scene_builder import build_scene
from ..files.source import Source
from ..files.textures import TextureLoader
from .elements import read_tables


def read(data: bytes, source: Source) -> Scene:
    """Return a node for each texture's faces, one for the edges, or else one for the points."""
    tables, comments = read_tables(data)
    vertices = tables.get("vertex", {})
    is_connected = any(map(tables.get, ("face", "tristrips", "edge")))
    parts = _faces_and_edges(tables, vertices, comments, source) if is_connected else []
    return build_scene(parts or [ModelPart(geometry=points_of(vertices, source))], source)


def _faces_and_edges(
    tables: dict[str, Table], vertices: Table, comments: list[str], source: Source
) -> list[ModelPart]:
    positions, colors = positions_of(vertices), colors_of(vertices)
    names = [comment[12:].strip() for comment in comments if comment.lower().startswith("texturefile")]
    named = _named_attributes(vertices, tables.get("face", {}), source)
    of_vertices = {name: attribute for name, attribute in named.items() if not attribute.per_face}
    parts = []
    for face_set in _face_sets(tables, positions, colors, named, of_vertices):
        if (normals := normals_of(vertices)) is not None:
            face_set.normals = Attribute(normals)
        if face_set.uvs is None and (uvs := stacked(vertices, *UV_NAMES)) is not None:
            face_set.uvs = Attribute(flipped_uvs(uvs))
        parts += _textured_parts(face_set, names, source)
    if (edges := _edges(tables.get("edge", {}), positions, colors, of_vertices)) is not None:
        parts.append(ModelPart(geometry=edges))
    return parts


def _named_attributes(vertices: Table, faces: Table, source: Source) -> NamedAttributes:
    """Return the properties that have no meaning of their own."""
    of_faces = {_corner_list_name(faces), "texcoord", "texnumber"} if faces else set()
    return usable_attributes(
        other_vertex_properties(vertices), other_properties(faces, of_faces), source.warn
    )


def _face_sets(
    tables: dict[str, Table],
    positions: NDArray[Any],
    colors: NDArray[Any] | None,
    named: NamedAttributes,
    of_vertices: NamedAttributes,
) -> list[FaceSet]:
    face_sets = []
    vertex_colors = None if colors is None else Attribute(colors)
    if faces := tables.get("face"):
        indices, counts = _corner_lists(faces)
        face_set = FaceSet(positions, checked_indices(indices, len(positions), "vertex"), counts)
        face_set.named, face_set.numbering = named, Numbering()
        # MeshLab writes both kinds of colour whichever is in use, and fills the other with one value.
        face_colors = colors_of(faces)
        if face_colors is None or (
            colors is not None and _is_uniform(face_colors) and not _is_one_grey(colors)
        ):
            face_set.colors = vertex_colors
        else:
            face_set.face_colors = face_colors
        if "texcoord" in faces:
            face_set.uvs = _corner_uvs(faces["texcoord"], counts)
        if (numbers := stacked(faces, "texnumber")) is not None:
            face_set.groups = numbers[:, 0].astype(np.intp)
        face_sets.append(face_set)
    if "tristrips" in tables:
        triangles, rows = _strip_triangles(*_corner_lists(tables["tristrips"]), len(positions))
        face_set = FaceSet(positions, triangles.ravel(), colors=vertex_colors)
        face_set.named, face_set.numbering = of_vertices, Numbering(faces=rows)
        face_sets.append(face_set)
    return face_sets


def _textured_parts(face_set: FaceSet, names: list[str], source: Source) -> list[ModelPart]:
    loader = TextureLoader(source)
    textures = {
        number: loader.from_file(name.strip('"')) for number, name in enumerate(names) if face_set.uvs
    }
    materials = {number: Material(texture=texture) for number, texture in textures.items() if texture}
    face_set.textured = materials
    return [
        ModelPart(geometry=mesh, material=materials.get(number)) for number, mesh in face_set.meshes(source)
    ]


def _corner_lists(table: Table) -> tuple[NDArray[Any], Indices]:
    column = table[_corner_list_name(table)]
    assert column.counts is not None
    return column.values, column.counts


def _corner_list_name(table: Table) -> str:
    for name in ("vertex_indices", "vertex_index", *table):
        if name in table and table[name].counts is not None:
            return name
    raise LoadError("its faces have no list of vertex indices")


def _strip_triangles(indices: NDArray[Any], counts: Indices, size: int) -> tuple[Indices, Indices]:
    """Return (T, 3) vertices of strips that end at each -1 and at the end of each row, and (T,) rows."""
    real = indices != -1
    cuts = np.union1d(np.flatnonzero(~real), np.cumsum(counts))
    lengths = np.diff(np.concatenate([[0], np.cumsum(real)])[cuts], prepend=0)
    corners = strips(lengths)
    triangles = checked_indices(indices[real], size, "vertex")[corners]
    # A repeated vertex only turns the strip or joins two strips.
    kept = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    return triangles[kept], np.repeat(np.arange(len(counts)), counts)[real][corners[kept, 0]]


def _corner_uvs(column: Column, counts: Indices) -> Attribute | None:
    if column.counts is None or not column.counts.any():
        return None
    mapped = column.counts > 0
    if (column.counts != 2 * counts)[mapped].any():
        raise LoadError("a face's 'texcoord' list does not hold two numbers for each corner")
    indices = np.full(counts.sum(), -1)
    indices[ranges(starts_of(counts)[mapped], counts[mapped])] = np.arange(len(column.values) // 2)
    return Attribute(flipped_uvs(column.values.reshape(-1, 2)), indices).merged()


def _edges(
    table: Table, positions: NDArray[Any], colors: NDArray[Any] | None, named: NamedAttributes
) -> Lines | None:
    ends = stacked(table, "vertex1 vertex2")
    if ends is None:
        return None
    segments, own_colors = checked_indices(ends, len(positions), "vertex"), colors_of(table)
    if own_colors is None:
        return as_loaded(Lines(positions, segments, colors), named)
    rows, apart = segments.ravel(), np.arange(segments.size).reshape(-1, 2)
    lines = Lines(positions[rows], apart, np.repeat(own_colors, 2, axis=0))
    return as_loaded(lines, attributes_at(named, rows), rows)


def _is_uniform(colors: NDArray[Any]) -> bool:
    return bool((colors == colors[0]).all())


def _is_one_grey(colors: NDArray[Any]) -> bool:
    return _is_uniform(colors) and bool((colors[0, :3] == colors[0, 0]).all())
