"""glTF primitives as meshes, lines and points, in their default pose, with the rigs that move them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from ..._util.arrays import Array
from ...animation import skinning
from ...animation.rig import Morphed, Pulls, Rig
from ...errors import LoadError
from ...geometry.attributes import NamedAttributes
from ...geometry.base import as_loaded, with_rig
from ...geometry.mesh import Mesh
from ...geometry.points_and_lines import Lines, Points
from ...parts import polygons
from ...parts.attributes import attributes_at, usable_attributes
from ...parts.conventions import finite_or_zero, srgb_colors
from ...parts.indexing import Indices, checked_indices, compacted
from ...parts.tree import ModelPart
from .document import GltfDocument, Json, extension
from .finish import Volume
from .materials import GltfMaterials

DRACO = "KHR_draco_mesh_compression"
_POINTS, _LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN = range(7)

type Animated = Literal["nothing", "joints", "weights"]
"""What animations change of a mesh. With "weights" they may change its joints too."""


class GltfMeshes:
    """The meshes of a document. Nodes that show one in the same pose share it."""

    def __init__(self, document: GltfDocument) -> None:
        self._document = document
        self._materials = GltfMaterials(document)
        self._built: dict[Hashable, list[ModelPart]] = {}  # by mesh, morph weights and joint matrices
        self._flat = cache(lambda material: replace(material, flat=True))
        self._volumes: dict[Mesh, Volume] = {}  # of the meshes whose volume tints
        self._tinted = cache(
            lambda material, volume, scale: replace(material, transmission_color=volume.tint(scale))
        )

    def get(
        self,
        index: int,
        weights: Sequence[float] | None = None,
        joints: Array | None = None,
        animated: Animated = "nothing",
    ) -> list[ModelPart]:
        """Return a part for each primitive, morphed by `weights` and skinned by (J, 4, 4) `joints`."""
        mesh = self._document.item("meshes", index)
        weights = tuple(weights or mesh.get("weights") or ())
        key = (index, weights, None if joints is None else joints.tobytes(), animated)
        if key not in self._built:
            parts = (self._part(primitive, weights, joints, animated) for primitive in mesh["primitives"])
            self._built[key] = [replace(part, name=str(mesh.get("name") or "")) for part in parts if part]
        return self._built[key]

    def at_scale(self, parts: list[ModelPart], scale: Callable[[], float]) -> list[ModelPart]:
        """Return `parts` with the tint that their volumes have at a node's scale, which few need to know."""
        if not any(part.geometry in self._volumes for part in parts):
            return parts
        rounded = float(f"{scale():.5g}")  # so that nodes which differ by a rotation share their material
        return [
            replace(part, material=self._tinted(part.material, volume, rounded))
            if (volume := self._volumes.get(part.geometry))
            else part
            for part in parts
        ]

    def warn_of_what_is_left_out(self) -> None:
        """Name, in one warning, all that the materials of the meshes so far ask for in vain."""
        if names := ", ".join(sorted(self._materials.left_out)):
            self._document.source.warn(f"these parts of its materials are left out: {names}")

    def decode_images(self, indices: Iterable[int]) -> None:
        """Decode the images of the meshes that are about to be asked for."""
        meshes = [self._document.item("meshes", index) for index in dict.fromkeys(indices)]
        drawn = (each for mesh in meshes for each in mesh["primitives"] if "POSITION" in each["attributes"])
        self._materials.decode_images(each["material"] for each in drawn if each.get("material") is not None)

    @cached_property
    def _draco_arrays(self) -> dict[int, dict[str, Array]]:
        """What each buffer view of Draco data holds. One child process decodes them all."""
        from .draco import decode

        document = self._document
        packed = (extension(each, DRACO) for mesh in document.json["meshes"] for each in mesh["primitives"])
        views = list(dict.fromkeys(each["bufferView"] for each in packed if each))
        streams = [document.view(view) for view in views]
        document.source.geometry_budget.spend(sum(map(len, streams)), "its Draco data")
        return dict(zip(views, decode(streams, document.source.geometry_budget), strict=True))

    def _part(
        self, primitive: Json, weights: Sequence[float], joints: Array | None, animated: Animated
    ) -> ModelPart | None:
        if "POSITION" not in primitive["attributes"]:
            self._document.source.warn("a primitive with no positions is left out")
            return None
        packed = extension(primitive, DRACO)
        data = _Vertices(
            self._document, primitive, self._draco_arrays[packed["bufferView"]] if packed else {}
        )
        elements = data.elements
        if not len(elements):
            return None
        positions, normals = data.morphed("POSITION", weights), data.morphed("NORMAL", weights)
        material, uv_sets, volume = self._materials.get(primitive.get("material"), elements.shape[1] == 3)
        if volume and volume.visibly_refracts(float(np.ptp(positions, axis=0).max())):
            self._materials.left_out.add("refraction")
        # The specification has tangents ignored where there are no normals.
        tangents = data.tangents(weights) if material.normal_texture and normals is not None else None
        pulls = None if joints is None else data.pulls(len(joints))
        if joints is not None and pulls is not None:
            matrices = pulls.blended(np.concatenate([joints, [np.eye(4)]]))
            positions = skinning.moved_points(matrices, positions)
            normals = None if normals is None else skinning.moved_normals(matrices, normals)
            tangents = None if tangents is None else skinning.moved_tangents(matrices, tangents)
            elements = elements[:, ::-1] if skinning.mirrors(matrices) else elements
        colors = data.morphed("COLOR_0", weights)
        uvs = {
            name: data.morphed(f"TEXCOORD_{number}", weights)
            for name, number in zip(("uvs", "uvs2"), uv_sets, strict=False)
        }
        arrays: dict[str, Any] = {
            name: finite_or_zero(values) for name, values in uvs.items() if values is not None
        }
        if colors is not None:
            arrays["colors"] = srgb_colors(colors)
        own = material if "material" in primitive else None
        named = data.named_attributes(weights)
        geometry: Any
        if elements.shape[1] == 1:
            rows = elements[:, 0]
            if normals is not None and animated == "nothing":  # a rig does not turn the normals of points
                arrays["normals"] = normals
            geometry = Points(positions[rows], **{name: values[rows] for name, values in arrays.items()})
            named = attributes_at(named, rows)
        elif elements.shape[1] == 2:
            geometry = Lines(positions, elements, **arrays)
        else:
            geometry = Mesh(positions, elements, normals, tangents=tangents, **arrays)
        geometry = as_loaded(geometry, named)
        if animated != "nothing":
            if elements.shape[1] == 1:
                data.keep_only(rows)
                pulls = None if joints is None else data.pulls(len(joints))
            baked = weights if animated == "joints" else None
            geometry = with_rig(geometry, data.rig(baked, pulls, has_tangents=tangents is not None))
        if elements.shape[1] < 3:
            return ModelPart(geometry=geometry, material=own)
        if volume and volume.tints:
            self._volumes[geometry] = volume
        # The specification asks for flat shading where there are no normals.
        return ModelPart(geometry=geometry, material=self._flat(material) if normals is None else material)


class _Vertices:
    """The attributes of one primitive, and its (N, 1, 2 or 3) `elements`, which index them."""

    def __init__(self, document: GltfDocument, primitive: Json, draco: dict[str, Array]) -> None:
        self._document, self._primitive = document, primitive
        ids = extension(primitive, DRACO)["attributes"] if draco else {}
        self._decoded = {name: draco[str(number)] for name, number in ids.items()}
        self._count, width = self._stored("POSITION").shape
        if width != 3:
            raise LoadError(f"a primitive's positions have {width} coordinates, not 3")
        mode = primitive.get("mode", _TRIANGLES)
        if "faces" in draco:
            indices, mode = draco["faces"].ravel(), _TRIANGLES
        elif "indices" in primitive and not draco:
            indices = document.accessor(primitive["indices"]).ravel()
        else:
            indices = np.arange(self._count)
        document.source.geometry_budget.spend(4 * len(indices), "a primitive")
        self._rows, indices = compacted(checked_indices(indices, self._count, "vertex"), self._count)
        self.elements = _elements(indices, mode)

    def morphed(self, name: str, weights: Sequence[float]) -> Any:
        """Return an attribute's (V, k) floats with its morph targets added, or None if it is absent."""
        if name not in self._primitive["attributes"]:
            return None
        values = self._floats(self._primitive["attributes"][name], self._stored(name))
        for weight, target in zip(weights, self._primitive.get("targets", ()), strict=False):
            if weight and name in target:
                change = self._floats(target[name], self._document.accessor(target[name]))
                values = values.copy()
                values[:, : change.shape[1]] += weight * change
        return values

    def tangents(self, weights: Sequence[float]) -> Array | None:
        """Return (V, 4) tangents and their signs, or None if the file has none that can be used."""
        try:
            tangents = self.morphed("TANGENT", weights)
        except LoadError as error:  # the UVs give others
            self._document.source.warn(f"a primitive's tangents are left out: {error.reason}")
            return None
        return tangents if tangents is not None and tangents.shape[1] == 4 else None

    def named_attributes(self, weights: Sequence[float]) -> NamedAttributes:
        """Return the application's own attributes, whose names begin with an underscore."""
        found, warn = [], self._document.source.warn
        for name in self._primitive["attributes"]:
            if name.startswith("_"):
                try:
                    found.append((name, self._own_values(name, weights)))
                except LoadError as error:  # the picture does not depend on it
                    warn(f"the attribute {name!r} is left out: {error.reason}")
        return usable_attributes(found, (), warn) if found else {}

    def _own_values(self, name: str, weights: Sequence[float]) -> Array:
        """Return (V,) scalars or (V, k) vectors, as integers unless they stand for floats."""
        accessor, stored = self._primitive["attributes"][name], self._stored(name)
        if stored.dtype.kind == "f" or self._document.item("accessors", accessor).get("normalized"):
            values = self.morphed(name, weights)
        else:
            values = self._used_rows(accessor, stored)
            self._document.source.geometry_budget.spend(4 * values.size, f"accessor {accessor}")
        # A copy, since a view would keep the whole file in memory.
        return np.array(values[:, 0] if values.shape[1] == 1 else values)

    def pulls(self, joint_count: int) -> Pulls:
        """Return which of a skin's joints move each vertex. The joint after those stays still."""
        size = len(self._used_rows(0, self._stored("POSITION")))
        self._document.source.geometry_budget.spend(96 * size, "a skinned mesh")
        sets = [name[7:] for name in self._primitive["attributes"] if name.startswith("JOINTS_")]
        numbers, weights = (
            np.hstack([np.zeros((size, 0)), *(self.morphed(kind + each, ()) for each in sets)])
            for kind in ("JOINTS_", "WEIGHTS_")
        )
        checked_indices(numbers[weights > 0], joint_count, "joint")
        return Pulls.of(numbers, weights, still_joint=joint_count)

    def keep_only(self, rows: Indices) -> None:
        """From now on, give the values of only these vertices, in this order."""
        self._rows = np.arange(self._count)[self._rows][rows]

    def rig(self, baked: Sequence[float] | None, pulls: Pulls | None, has_tangents: bool) -> Rig:
        """Return the rig. With `baked` weights, which no animation changes, it needs no morph targets."""

        def morphable(name: str) -> Morphed:
            rest = np.array(self.morphed(name, baked or ()))
            targets = self._primitive.get("targets", ()) if baked is None else ()
            targets = targets if any(name in each for each in targets) else ()
            self._document.source.geometry_budget.spend(12 * len(rest) * len(targets), "its morph targets")
            changes = np.zeros((len(targets), len(rest), 3), np.float32)
            for change, target in zip(changes, targets, strict=True):
                try:
                    if name in target:
                        change[:] = self._floats(target[name], self._document.accessor(target[name]))[:, :3]
                except LoadError as error:  # a still picture does not depend on it
                    self._document.source.warn(f"a morph target is left out: {error.reason}")
            return Morphed(rest if name == "POSITION" else finite_or_zero(rest), finite_or_zero(changes))

        positions, has_normals = morphable("POSITION"), "NORMAL" in self._primitive["attributes"]
        none = np.zeros((len(positions.rest), 0))
        return Rig(
            positions,
            morphable("NORMAL") if has_normals and self.elements.shape[1] == 3 else None,
            morphable("TANGENT") if has_tangents else None,
            pulls or Pulls.of(none, none, still_joint=0),
        )

    def _stored(self, name: str) -> Array:
        if name in self._decoded:
            return self._decoded[name]
        return self._document.accessor(self._primitive["attributes"][name])

    def _floats(self, accessor: int, stored: Array) -> Array:
        return self._document.floats(accessor, self._used_rows(accessor, stored))

    def _used_rows(self, accessor: int, stored: Array) -> Array:
        if len(stored) != self._count:
            raise LoadError(f"accessor {accessor} has {len(stored):,} values for {self._count:,} vertices")
        return stored[self._rows]


def _elements(indices: Indices, mode: int) -> Indices:
    if mode in (_POINTS, _LINES, _TRIANGLES):
        width = {_POINTS: 1, _LINES: 2, _TRIANGLES: 3}[mode]
        return indices[: len(indices) // width * width].reshape(-1, width)
    if mode == _LINE_LOOP:
        indices = np.concatenate([indices, indices[:1]])
    cut = {
        _LINE_LOOP: polygons.polylines,
        _LINE_STRIP: polygons.polylines,
        _TRIANGLE_STRIP: polygons.strips,
        _TRIANGLE_FAN: polygons.fans,
    }.get(mode)
    if cut is None:
        raise LoadError(f"{mode!r} is not a primitive mode")
    return indices[cut(np.array([len(indices)]))]
