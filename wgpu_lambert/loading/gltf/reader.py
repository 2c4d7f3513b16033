"""glTF 2.0, as .gltf and .glb: the node hierarchy and what hangs from it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._util.arrays import Array
from ..._util.transform import joined, linear_from_parts, normalized
from ...animation.rig import Rig
from ...errors import LoadError
from ...geometry.base import with_rig
from ...parts.conventions import finite_or_zero, srgb_colors
from ...parts.tree import Attachment, ModelPart, check_hierarchy, world_matrices
from ...scene.animation.cast import Cast
from ...scene.animation.model import RigUse, Skin
from ...scene.node import Node
from ...scene.scene import Scene
from ...shading.light import DirectionalLight, Light, PointLight, SpotLight
from ..assembly.cameras_and_lights import FORWARD, camera_at_node, light_at_node
from ..assembly.scene_builder import build_scene
from ..files.source import Source
from .animations import GltfAnimations
from .document import MESHOPT, GltfDocument, Json, extension
from .meshes import DRACO, Animated, GltfMeshes
from .schema import wrong_types
from .textures import IMAGE_EXTENSIONS, unsupported

_INSTANCING, _LIGHTS, _VISIBILITY = "EXT_mesh_gpu_instancing", "KHR_lights_punctual", "KHR_node_visibility"
_IDENTITY: Array = np.eye(4)
_SUPPORTED = {
    *(DRACO, *MESHOPT, *IMAGE_EXTENSIONS, _INSTANCING, _LIGHTS, _VISIBILITY),
    *("KHR_mesh_quantization", "KHR_texture_transform"),
}
# Prefixes of the extensions that change no shape or base colour in a still picture. Those of materials are
# followed where they can be.
_HARMLESS = (
    *("KHR_materials_", "EXT_materials_", "ADOBE_materials_", "MSFT_packing_", "NV_materials_"),
    *("EXT_lights_", "KHR_lights_", "KHR_environment_map"),
    *("KHR_animation_", "KHR_interactivity", "KHR_node_hoverability", "KHR_node_selectability"),
    *("KHR_audio", "MSFT_audio_", "MPEG_audio_", "MPEG_animation_", "MPEG_viewport_", "OMI_"),
    *("KHR_physics_", "KHR_implicit_shapes", "KHR_collision_shapes", "AGI_", "GODOT_single_root"),
    *("KHR_xmp", "EXT_structural_metadata", "EXT_mesh_features", "EXT_instance_features"),
    *("FB_geometry_metadata", "GRIFFEL_bim_data", "EXT_mesh_manifold", "MSFT_lod"),
    *("CESIUM_primitive_outline", "EXT_mesh_primitive_edge_visibility"),
)


def read(data: bytes, source: Source) -> Scene:
    """Return the file's default scene, in the pose that its nodes are stored in."""
    document = GltfDocument(data, source)
    try:
        _check_required_extensions(document.json)
        meshes = GltfMeshes(document)
        hierarchy = _NodeHierarchy(document, meshes)
        roots = hierarchy.roots()
        meshes.warn_of_what_is_left_out()
        return build_scene(roots, source, exact_alpha=True, cast_of=hierarchy.cast)
    except AttributeError, LookupError, TypeError, ValueError:
        # Types are checked only after a failure, so that valid files load faster. If all of them are right,
        # the error has another cause and is raised as it is.
        if fault := next(wrong_types(document.json), None):
            raise LoadError(f"it is not valid glTF: {fault}") from None
        raise


def _check_required_extensions(json: Json) -> None:
    # An image format matters only if a texture that is drawn needs it, and `GltfMaterials` says so then.
    formats = {name for texture in json.get("textures", ()) for name in texture.get("extensions") or ()}
    for name in json.get("extensionsRequired", ()):
        if not (name in _SUPPORTED or name in formats or name.startswith(_HARMLESS)):
            raise unsupported(name)


class _NodeHierarchy:
    """The nodes of a document as parts."""

    def __init__(self, document: GltfDocument, meshes: GltfMeshes) -> None:
        self._document, self._meshes = document, meshes
        nodes = document.json.get("nodes", [])
        self._parts = [ModelPart(str(node.get("name") or ""), _local_matrix(node)) for node in nodes]
        self._nodes = dict(zip(self._parts, nodes, strict=True))
        for part, node in self._nodes.items():
            part.children = [self._part(child) for child in node.get("children", ())]
        children = {child for part in self._parts for child in part.children}
        self._parentless = [part for part in self._parts if part not in children]
        self._numbers = {part: number for number, part in enumerate(self._parts)}
        self._animations = GltfAnimations(document)
        self._skins: dict[int, Skin] = {}
        self._rigs: dict[Rig, RigUse] = {}

    def roots(self) -> list[ModelPart]:
        document = self._document
        if not self._parts:  # a library of meshes
            indices = range(len(document.json.get("meshes", ())))
            self._meshes.decode_images(indices)
            return self._meshes.at_scale(
                [part for index in indices for part in self._meshes.get(index)], lambda: 1
            )
        if document.json.get("scenes"):
            scene = document.item("scenes", document.json.get("scene", 0))
            roots = [self._part(index) for index in dict.fromkeys(scene.get("nodes", ()))]
        else:
            roots = self._parentless or self._parts
        check_hierarchy(roots)
        shown: dict[ModelPart, Json] = {}
        pending, seen, meshes_shown = [(root, True) for root in reversed(roots)], set(), []
        while pending:
            part, visible = pending.pop()
            node = self._nodes.get(part)
            if node is None or part in seen:
                continue
            seen.add(part)
            visible = visible and (extension(node, _VISIBILITY) or {}).get("visible", True)
            pending += [(child, visible) for child in reversed(part.children)]
            if "camera" in node:  # Visibility does not affect cameras.
                part.attachments.append(_camera(document.item("cameras", node["camera"]), document.source))
            if visible:
                shown[part] = node
            if "mesh" in node:
                meshes_shown.append(visible)
        if meshes_shown and not any(meshes_shown):
            document.source.warn("all its meshes are hidden, so none will show")
        self._meshes.decode_images(node["mesh"] for node in shown.values() if "mesh" in node)
        skinned = [holder for part, node in shown.items() for holder in self._attach_contents(part, node)]
        return roots + skinned

    def cast(self, added: Sequence[tuple[ModelPart, Node]]) -> Cast | None:
        """Return which of the scene's nodes the animations drive, if there are any."""
        if not self._animations:
            return None
        matrices = [_IDENTITY if part.matrix is None else part.matrix for part in self._parts]
        model, role = self._animations.model(
            self._parents(), np.array(matrices).reshape(-1, 4, 4), self._skins, self._rigs
        )
        roles = np.array([role[self._numbers[part]] if part in self._numbers else -1 for part, _ in added])
        for (part, node), each in zip(added, roles.tolist(), strict=True):
            if self._numbers.get(part) in self._animations.moved_nodes:
                node._set_parts(model.rest["rotation"][each].tolist(), model.rest["scale"][each].tolist())
        return Cast.of(model, np.array([node.id for _, node in added], dtype=np.int32), roles)

    def _parents(self) -> Array:
        """Return each node's first parent, or -1. Nodes in a cycle, which no scene shows, have none."""
        parents, pending = np.full(len(self._parts), -1), list(self._parentless)
        for part in pending:
            for child in part.children:
                if child in self._numbers and parents[self._numbers[child]] < 0:
                    parents[self._numbers[child]] = self._numbers[part]
                    pending.append(child)
        return parents

    def _part(self, index: int) -> ModelPart:
        self._document.item("nodes", index)
        return self._parts[index]

    def _attach_contents(self, part: ModelPart, node: Json) -> list[ModelPart]:
        """Attach what a node holds. A skinned mesh is returned instead, as only its joints place it."""
        document = self._document
        if document.source.wants_lights and (light := extension(node, _LIGHTS)):
            part.attachments.append(
                light_at_node(_light(document.json["extensions"][_LIGHTS]["lights"][light["light"]]))
            )
        if "mesh" not in node:
            return []
        primitives, animations = document.item("meshes", node["mesh"])["primitives"], self._animations
        morphs = self._numbers[part] in animations.morphed_nodes and any(
            "targets" in each for each in primitives
        )
        animated: Animated = "weights" if morphs else "nothing"
        if "skin" in node and any("JOINTS_0" in primitive["attributes"] for primitive in primitives):
            holder, joints = ModelPart(part.name), self._joints(node["skin"])
            animated = "joints" if animations.moved_nodes and not morphs else animated
            things = self._meshes.get(node["mesh"], node.get("weights"), joints, animated)
            things = self._meshes.at_scale(things, lambda: _scale_of(joints))
            holder.draw(self._with_own_rigs(things, part, node["skin"]))
            if not part.children:  # so that the name finds the mesh, and not the empty node that it left
                part.name = ""
            return [holder]
        things = self._meshes.get(node["mesh"], node.get("weights"), None, animated)
        matrices = _IDENTITY
        if attributes := (extension(node, _INSTANCING) or {}).get("attributes"):
            matrices = self._instances(attributes, copies=len(things))
            things = [replace(thing, instances=matrices) for thing in things]
        things = self._meshes.at_scale(things, lambda: _scale_of(self._world_matrices[part] @ matrices))
        part.draw(self._with_own_rigs(things, part, None))
        return []

    def _with_own_rigs(self, things: list[ModelPart], part: ModelPart, skin: int | None) -> list[ModelPart]:
        """Return a node's primitives. Any that is animated shares its geometry and its rig with no other."""
        rigs = [thing.geometry.shape.rig for thing in things]
        if not any(rigs):
            return things
        node, number = self._nodes[part], self._numbers[part]
        mesh = self._document.item("meshes", node["mesh"])
        count = max(len(each.get("targets", ())) for each in mesh["primitives"])
        weights = np.zeros(count if number in self._animations.morphed_nodes else 0)
        given = (node.get("weights") or mesh.get("weights") or [])[: len(weights)]
        weights[: len(given)] = given
        own = [replace(rig) for rig in rigs]
        self._rigs |= dict.fromkeys(own, RigUse(number, weights, skin))
        return [
            replace(each, geometry=with_rig(each.geometry, rig))
            for each, rig in zip(things, own, strict=True)
        ]

    @cached_property
    def _world_matrices(self) -> dict[ModelPart, Array]:
        return dict(world_matrices(self._parentless))

    def _joints(self, index: int) -> Array:
        """Return a skin's (J, 4, 4) matrices from its mesh's space to the world."""
        skin = self._document.item("skins", index)
        self._document.source.geometry_budget.spend(128 * len(skin["joints"]), "a skin")
        worlds = np.array([self._world_matrices[self._part(joint)] for joint in skin["joints"]])
        inverses: Array = np.broadcast_to(_IDENTITY, worlds.shape)
        if "inverseBindMatrices" in skin:
            stored = self._document.floats(skin["inverseBindMatrices"])
            inverses = stored.reshape(-1, 4, 4)[: len(worlds)].swapaxes(1, 2).astype(np.float64)
        self._skins[index] = Skin(np.array(skin["joints"]), inverses)
        return worlds @ inverses

    def _instances(self, attributes: Json, copies: int) -> Array:
        document = self._document
        count = len(document.accessor(next(iter(attributes.values()))))
        document.source.geometry_budget.spend(128 * count * copies, "a list of instances")
        translation, rotation, scale = (
            document.floats(attributes[name]).astype(np.float64)
            if name in attributes
            else np.tile(default, (count, 1))
            for name, default in (
                ("TRANSLATION", (0, 0, 0)),
                ("ROTATION", (0, 0, 0, 1)),
                ("SCALE", (1, 1, 1)),
            )
        )
        columns: Any = normalized(rotation).T, scale.T
        return joined(np.moveaxis(linear_from_parts(*columns), -1, 0), translation)


def _local_matrix(node: Json) -> Array | None:
    if "matrix" in node:
        matrix = np.array(node["matrix"], np.float64).reshape(4, 4).T
        return joined(matrix[:3, :3], matrix[:3, 3])
    if not node.keys() & {"translation", "rotation", "scale"}:
        return None
    rotation = node.get("rotation", (0, 0, 0, 1))
    length = math.hypot(*rotation) or 1
    linear = linear_from_parts([part / length for part in rotation], node.get("scale", (1, 1, 1)))
    return joined(linear, node.get("translation", (0, 0, 0)))


def _scale_of(matrices: Array) -> float:
    """Return how much a typical one of (..., 4, 4) matrices stretches lengths, over all directions."""
    scales = np.cbrt(np.abs(np.linalg.det(matrices[..., :3, :3])))
    return float(np.median(finite_or_zero(scales))) if scales.size else 1.0


def _camera(camera: Json, source: Source) -> Attachment:
    lens = camera.get("perspective") or camera.get("orthographic") or {}
    height = 2 * abs(lens["ymag"]) if "ymag" in lens else None
    return camera_at_node(
        source, math.degrees(lens.get("yfov", 0)), height, lens.get("znear"), lens.get("zfar")
    )


def _light(light: Json) -> Light:
    color, intensity = srgb_colors(light.get("color", (1, 1, 1))), light.get("intensity", 1)
    if light["type"] == "directional":
        return DirectionalLight(FORWARD, color, intensity)
    reach = light.get("range") or None
    if light["type"] == "spot":
        angle = 2 * math.degrees(light.get("spot", {}).get("outerConeAngle", math.pi / 4))
        return SpotLight(FORWARD, min(angle, 179), color, intensity, reach)
    return PointLight(color, intensity, reach)
