"""PLY: meshes, strips, edges and point clouds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._util.text import printable
from ...errors import LoadError
from ...geometry.attributes import NamedAttributes
from ...geometry.mesh import Lines, Points, as_loaded
from ...parts.attributes import NamedValues, attributes_at, usable_attributes
from ...parts.conventions import finite_or_zero, flipped_uvs, unit_colors
from ...parts.indexing import Indices, checked_indices, ranges, starts_of
from ...parts.polygons import strips
from ...parts.tree import ModelPart
from ...scene.scene import Scene
from ...shading.material import Material
from ..assembly.face_set import Attribute, FaceSet, Numbering
from ..assembly.scene_builder import build_scene
from ..files.source import Source
from ..files.textures import TextureLoader
from .elements import Column, Table, read_tables

_COLOR_NAMES = ("red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
_ALPHA_NAMES = ("alpha", "diffuse_alpha", "a")
_NORMAL_NAMES = ("nx ny nz", "normal_x normal_y normal_z")
_UV_NAMES = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")
_CONSTANT_HARMONIC = 0.28209479177387814  # 1 / (2 sqrt(pi))


def read(data: bytes, source: Source) -> Scene:
    """Return a node for each texture's faces, one for the edges, or else one for the points."""
    tables, comments = read_tables(data)
    vertices = tables.get("vertex", {})
    positions = _stacked(vertices, "x y z")
    if positions is None:
        raise LoadError("it has no vertices with x, y and z")
    colors = _colors(vertices)
    names = [comment[12:].strip() for comment in comments if comment.lower().startswith("texturefile")]
    named = _named_attributes(vertices, tables.get("face", {}), source)
    of_vertices = {name: attribute for name, attribute in named.items() if not attribute.per_face}
    parts = []
    for face_set in _face_sets(tables, positions, colors, named, of_vertices):
        normals = _stacked(vertices, *_NORMAL_NAMES)
        if normals is not None and normals.any():
            face_set.normals = Attribute(normals)
        if face_set.uvs is None and (uvs := _stacked(vertices, *_UV_NAMES)) is not None:
            face_set.uvs = Attribute(flipped_uvs(uvs))
        parts += _textured_parts(face_set, names, source)
    if (edges := _edges(tables.get("edge", {}), positions, colors, of_vertices)) is not None:
        parts.append(ModelPart(geometry=edges))
    return build_scene(
        parts or [ModelPart(geometry=as_loaded(Points(positions, colors), of_vertices))], source
    )


def _named_attributes(vertices: Table, faces: Table, source: Source) -> NamedAttributes:
    """Return the properties that have no meaning of their own."""
    of_vertices = {"x", "y", "z", *_spelling(vertices, *_NORMAL_NAMES), *_spelling(vertices, *_UV_NAMES)}
    of_faces = {_corner_list_name(faces), "texcoord", "texnumber"} if faces else set()
    return usable_attributes(
        _other_properties(vertices, of_vertices), _other_properties(faces, of_faces), source.warn
    )


def _other_properties(table: Table, known: set[str]) -> NamedValues:
    """Return all but colours and the `known`. A list counts if it is equally long in every row."""
    if rgb := _spelling(table, *_COLOR_NAMES):
        known = {*known, *rgb, *_ALPHA_NAMES}
    others = []
    for name, values, declared, counts in (column for key, column in table.items() if key not in known):
        if counts is not None:
            if not 0 < counts.min() == counts.max():
                continue
            values = values.reshape(len(counts), -1)
        if declared.kind != "f" and values.dtype.kind == "f" and (values % 1 == 0).all():
            # Text is parsed into doubles. What is clipped here is too large for an attribute either way.
            values = values.clip(-(2.0**62), 2.0**62).astype(np.int64)
        others.append((printable(name), values))
    return others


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
        face_colors = _colors(faces)
        if face_colors is None or (
            colors is not None and _is_uniform(face_colors) and not _is_one_grey(colors)
        ):
            face_set.colors = vertex_colors
        else:
            face_set.face_colors = face_colors
        if "texcoord" in faces:
            face_set.uvs = _corner_uvs(faces["texcoord"], counts)
        if (numbers := _stacked(faces, "texnumber")) is not None:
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
    ends = _stacked(table, "vertex1 vertex2")
    if ends is None:
        return None
    segments, own_colors = checked_indices(ends, len(positions), "vertex"), _colors(table)
    if own_colors is None:
        return as_loaded(Lines(positions, segments, colors), named)
    rows, apart = segments.ravel(), np.arange(segments.size).reshape(-1, 2)
    lines = Lines(positions[rows], apart, np.repeat(own_colors, 2, axis=0))
    return as_loaded(lines, attributes_at(named, rows), rows)


def _stacked(table: Table, *spellings: str) -> NDArray[Any] | None:
    """Return as (rows, k) the columns of the first spelling that the table has."""
    names = _spelling(table, *spellings)
    return np.stack([table[name].values for name in names], axis=1) if names else None


def _spelling(table: Table, *spellings: str) -> list[str]:
    """Return the names in the first spelling that the table has, or none."""
    for names in map(str.split, spellings):
        if all(name in table and table[name].counts is None for name in names):
            return names
    return []


def _colors(table: Table) -> NDArray[Any] | None:
    for names in _COLOR_NAMES:
        if (rgb := _stacked(table, names)) is None:
            continue
        colors = _scaled(rgb, table[names.split()[0]].declared)
        for name in _ALPHA_NAMES:
            # An alpha of zero throughout is a field that the exporter never filled in.
            if (alpha := _stacked(table, name)) is not None and alpha.any():
                return np.hstack([colors, _scaled(alpha, table[name].declared)])
        return colors
    if (harmonics := _stacked(table, "f_dc_0 f_dc_1 f_dc_2")) is not None:  # Gaussian splats
        return (0.5 + _CONSTANT_HARMONIC * finite_or_zero(harmonics)).clip(0, 1)
    return None


def _scaled(values: NDArray[Any], declared: np.dtype[Any]) -> NDArray[np.float32]:
    if declared.kind == "f":
        return unit_colors(values)
    # Many files declare a wide integer type and still count to 255.
    top = 65535 if declared.itemsize > 1 and values.max() > 255 else 255
    return (finite_or_zero(values.astype(np.float32)) / top).clip(0, 1)


def _is_uniform(colors: NDArray[Any]) -> bool:
    return bool((colors == colors[0]).all())


def _is_one_grey(colors: NDArray[Any]) -> bool:
    return _is_uniform(colors) and bool((colors[0, :3] == colors[0, 0]).all())
