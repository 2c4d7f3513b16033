"""COLLADA geometry and controllers as meshes and lines."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from ..._util.arrays import Array
from ...animation import skinning
from ...errors import LoadError
from ...geometry.points_and_lines import Lines
from ...parts import polygons
from ...parts.conventions import flipped_uvs, unit_colors
from ...parts.indexing import Indices, checked_indices, compacted
from ...parts.tree import ModelPart
from ..assembly.face_set import Attribute, FaceSet
from ..files.text import Rows
from .document import ColladaDocument, floats, inputs_of, integers, required
from .materials import ColladaMaterials, MaterialWithTexcoord

_LINES = ("lines", "linestrips")
_PRIMITIVES = ("triangles", "polylist", "polygons", "tristrips", "trifans", *_LINES)

JointFinder = Callable[[str], Array | None]
"""Gives the world matrix of the joint with a name."""


class ColladaGeometries:
    """The geometry of a document. Instances that bind the same materials share their meshes."""

    def __init__(self, document: ColladaDocument) -> None:
        self._document = document
        self._materials = ColladaMaterials(document)
        self._built: dict[tuple[object, ...], list[ModelPart]] = {}

    def of_instance(self, instance: Element, find_joint: JointFinder) -> list[ModelPart]:
        """Return a part for each primitive of an <instance_geometry> or <instance_controller>."""
        target = self._document.resolve(instance.get("url"), instance.tag.removeprefix("instance_"))
        bindings = {each.get("symbol"): each for each in instance.iter("instance_material")}
        key = (target, *(tuple(each.items()) for each in instance.iter() if each is not instance))
        if target.tag == "controller" or key not in self._built:
            self._built[key] = list(self._parts(*self._posed(target, find_joint), bindings))
        return self._built[key]

    def _posed(self, target: Element, find_joint: JointFinder) -> tuple[Element, Array, Array | None]:
        """Return the geometry under any controllers, its (V, 3) positions and (V, 3, 4) skin matrices."""
        document = self._document
        if target.tag == "geometry":
            vertices = target.find("mesh/vertices")
            if vertices is None:
                document.source.warn("geometry that is not a mesh, such as a spline, is left out")
                return target, np.zeros((0, 3)), None
            return target, _three_wide(document.table(inputs_of(vertices)["POSITION"])), None
        control = required(target, "skin" if target.find("morph") is None else "morph")
        base = document.resolve(control.get("source"), "geometry", "controller")
        geometry, positions, matrices = self._posed(base, find_joint)
        document.source.geometry_budget.spend(96 * len(positions), "a controller")
        if control.tag == "skin":
            return geometry, positions, self._skin(control, len(positions), find_joint)
        targets, rest = inputs_of(required(control, "targets")), positions
        weights = document.table(targets["MORPH_WEIGHT"]).ravel()
        for name, weight in zip(document.names(targets["MORPH_TARGET"]), weights, strict=False):
            if weight:
                shape = self._posed(document.resolve(name, "geometry"), find_joint)[1]
                positions = positions + weight * (
                    shape if control.get("method") == "RELATIVE" else shape - rest
                )
        return geometry, positions, matrices

    def _skin(self, skin: Element, size: int, find_joint: JointFinder) -> Array:
        document = self._document
        joints, influences = inputs_of(required(skin, "joints")), required(skin, "vertex_weights")
        inverses = document.table(joints["INV_BIND_MATRIX"]).reshape(-1, 4, 4)
        worlds = map(find_joint, document.names(joints["JOINT"]))
        # A joint that is absent stays in its bind pose. So does joint -1, which indexes the identity that is
        # appended to the poses below.
        poses = [
            np.eye(4) if world is None else world @ inverse
            for world, inverse in zip(worlds, inverses, strict=False)
        ]
        offsets = {each.get("semantic"): int(each.attrib["offset"]) for each in influences.iterfind("input")}
        pairs = integers(required(influences, "v")).reshape(-1, max(offsets.values()) + 1)
        counts = _checked_counts(integers(required(influences, "vcount")), len(pairs))
        weights = document.table(inputs_of(influences)["WEIGHT"]).ravel()
        matrices = skinning.blended(
            np.array([*poses, np.eye(4)]),
            checked_indices(np.repeat(np.arange(len(counts)), counts), size, "vertex"),
            checked_indices(pairs[:, offsets["JOINT"]] + 1, len(poses) + 1, "joint") - 1,
            weights[checked_indices(pairs[:, offsets["WEIGHT"]], len(weights), "weight")],
            size,
        )
        shape = skin.find("bind_shape_matrix")
        return matrices if shape is None else matrices @ floats(shape).reshape(4, 4)

    def _parts(
        self, geometry: Element, positions: Array, matrices: Array | None, bindings: dict[str | None, Element]
    ) -> Iterator[ModelPart]:
        document, name = self._document, geometry.get("name") or geometry.get("id", "")
        if matrices is not None:
            positions = skinning.moved_points(matrices, positions)
        for primitive in geometry.iterfind("mesh/*"):
            if primitive.tag not in _PRIMITIVES or not any(
                (each.text or "").strip() for each in primitive.iter("p")
            ):
                continue
            symbol = primitive.get("material")
            binding = bindings.get(symbol)
            bound = self._on_one_uv_set(self._bound_material(binding, symbol), binding)
            shared = inputs_of(required(geometry, "mesh/vertices"))
            corners = _Corners(document, primitive, shared, positions, _uv_set(binding, bound.texcoord))
            if primitive.tag in _LINES:
                colors = corners.values("COLOR", unit_colors)
                ends = polygons.polylines(corners.counts)
                material = bound.material and replace(bound.material, texture=None)
                yield ModelPart(
                    name, geometry=Lines(positions[corners.vertices], ends, colors), material=material
                )
                continue
            face_set = corners.face_set(matrices)
            face_set.textured = [0] if bound.material and bound.material.texture else []
            for _, mesh in face_set.meshes(document.source):
                yield ModelPart(name, geometry=mesh, material=bound.material)

    def _on_one_uv_set(self, bound: MaterialWithTexcoord, binding: Element | None) -> MaterialWithTexcoord:
        """Leave out a bump map that is bound to other UVs than the colours are."""
        if bound.material is None or bound.material.normal_texture is None:
            return bound
        if len({_uv_set(binding, name) for name in (bound.texcoord, bound.bump_texcoord)} - {None}) < 2:
            return bound
        self._document.source.warn("a bump map on a second set of UVs is left out")
        return bound._replace(material=replace(bound.material, normal_texture=None))

    def _bound_material(self, binding: Element | None, symbol: str | None) -> MaterialWithTexcoord:
        if binding is not None:
            return self._materials.get(binding.get("target"))
        return self._materials.get(None if self._document.lookup(symbol, "material") is None else symbol)


class _Corners:
    """The corners of one primitive element, as faces of `counts` corners with an index for each input."""

    def __init__(
        self,
        document: ColladaDocument,
        primitive: Element,
        shared: dict[str | None, str | None],
        positions: Array,
        uv_set: str | None,
    ) -> None:
        self._document, self._positions = document, positions
        inputs = sorted(primitive.iterfind("input"), key=lambda each: each.get("set") != uv_set)
        offsets = [int(each.get("offset", 0)) for each in inputs]
        self._inputs = {
            each.get("semantic"): (each.get("source"), at)
            for each, at in zip(inputs[::-1], offsets[::-1], strict=True)
        }
        self._vertex_offset = self._inputs["VERTEX"][1]
        self._inputs = {name: (url, self._vertex_offset) for name, url in shared.items()} | self._inputs
        self._stride = max(offsets) + 1
        self._rows, self.counts = self._read(primitive)
        document.source.geometry_budget.spend(self._rows.nbytes, "a primitive")
        self.vertices = self._vertices_of(self._rows)

    def _read(self, primitive: Element) -> tuple[Indices, Indices]:
        text = "".join((each.text or "").replace("\n", " ") + "\n" for each in primitive.iterfind("p"))
        values, lengths = Rows.parse(text.encode(), np.int64)
        if (lengths % self._stride).any():
            raise LoadError(
                f"a <p> of <{primitive.tag}> does not hold {self._stride} indices for each corner"
            )
        rows, counts = values.reshape(-1, self._stride), lengths // self._stride
        if primitive.tag == "polylist" and primitive.find("vcount") is not None:
            return rows, _checked_counts(integers(*primitive.iterfind("vcount")), len(rows))
        if primitive.tag in ("triangles", "polylist", "lines"):
            size = 2 if primitive.tag == "lines" else 3
            return rows, _checked_counts(np.full(len(rows) // size, size), len(rows))
        if primitive.tag in ("tristrips", "trifans"):
            triangles = (polygons.strips if primitive.tag == "tristrips" else polygons.fans)(counts)
            return rows[triangles.ravel()], np.full(len(triangles), 3)
        pierced = [self._around_holes(each) for each in primitive.iterfind("ph")]
        return np.concatenate([rows, *pierced]), np.append(counts, np.full(sum(map(len, pierced)) // 3, 3))

    def _around_holes(self, polygon: Element) -> Indices:
        rings = [integers(ring).reshape(-1, self._stride) for ring in polygon]
        triangles = polygons.clip_ears([self._positions[self._vertices_of(ring)] for ring in rings])
        return np.concatenate(rings)[triangles.ravel()]

    def _vertices_of(self, rows: Indices) -> Indices:
        return checked_indices(rows[:, self._vertex_offset], len(self._positions), "vertex")

    def attribute(self, semantic: str, convert: Callable[[Array], Array]) -> Attribute | None:
        if semantic not in self._inputs:
            return None
        url, offset = self._inputs[semantic]
        table, indices = self._document.table(url), self._rows[:, offset]
        if not len(table):
            return None
        # Some exporters write -1 for a corner that has no value.
        checked_indices(indices[indices != -1], len(table), semantic.lower())
        rows, places = compacted(indices, len(table))
        return Attribute(convert(table[rows]), np.where(indices < 0, -1, places))

    def values(self, semantic: str, convert: Callable[[Array], Array]) -> Array | None:
        """Return an input's value at each corner."""
        attribute = self.attribute(semantic, convert)
        return None if attribute is None else attribute.values[attribute.indices]

    def face_set(self, matrices: Array | None) -> FaceSet:
        rows, corners = compacted(self.vertices, len(self._positions))
        face_set = FaceSet(self._positions[rows], corners, self.counts)
        face_set.uvs = self.attribute("TEXCOORD", lambda table: flipped_uvs(table[:, :2]))
        face_set.colors = self.attribute("COLOR", lambda table: unit_colors(table[:, :3]))
        face_set.normals = self.attribute("NORMAL", _three_wide)
        if matrices is not None and (normals := self.values("NORMAL", _three_wide)) is not None:
            turned = skinning.moved_normals(matrices[self.vertices], normals)
            face_set.normals = Attribute(turned, np.arange(len(turned))).merged()
        return face_set


def _uv_set(binding: Element | None, texcoord: str | None) -> str | None:
    """Return the number of the UV set that a material's texture is bound to."""
    links = () if binding is None else binding.iterfind("bind_vertex_input")
    return next((each.get("input_set") for each in links if each.get("semantic") == texcoord), None)


def _three_wide(table: Array) -> Array:
    return table[:, :3] if table.shape[1] >= 3 else np.pad(table, ((0, 0), (0, 3 - table.shape[1])))


def _checked_counts(counts: Indices, total: int) -> Indices:
    if counts.min(initial=0) < 0 or counts.max(initial=0) > total or counts.sum() != total:
        raise LoadError(f"a list of {total:,} indices does not match the counts declared for it")
    return counts
