"""COLLADA 1.4 and 1.5: the visual scene, in metres, and turned Y up unless its axes are to be kept."""

import math
from functools import cached_property, partial
from xml.etree.ElementTree import Element

import numpy as np

from ..._util.arrays import Array
from ..._util.transform import joined, look_along, normalized, rotation_about
from ...errors import LoadError
from ...parts.tree import Attachment, ModelPart, check_hierarchy, world_matrices
from ...scene.scene import Scene
from ...shading.light import DirectionalLight, Light, PointLight, SpotLight
from ..assembly.cameras_and_lights import FORWARD, camera_at_node, light_at_node
from ..assembly.scene_builder import build_scene
from ..files.source import Source
from .axes import Axes, AxesScopes
from .document import ColladaDocument, floats, inputs_of, number_at, required
from .geometry import ColladaGeometries, JointFinder

_TRANSFORM_SIZES = {"matrix": 16, "translate": 3, "rotate": 4, "scale": 3, "lookat": 9, "skew": 7}


def read(data: bytes, source: Source) -> Scene:
    """Return the file's scene under one node that turns and scales it."""
    document = ColladaDocument(data, source)
    scopes = AxesScopes(document.root)
    wanted = Axes(up_axis=scopes.whole.up_axis) if source.keeps_axes else Axes()
    top = ModelPart("", scopes.whole.matrix_to(wanted), _VisualScene(document, scopes).roots())
    return build_scene([top], source, wanted.up)


class _VisualScene:
    """The nodes of a document's <visual_scene> as parts."""

    def __init__(self, document: ColladaDocument, scopes: AxesScopes) -> None:
        self._document, self._scopes = document, scopes
        self._axes: dict[Element, Axes] = {}
        self._geometries = ColladaGeometries(document)
        self._parts = {
            node: ModelPart(node.get("name") or node.get("id", ""), _local_matrix(node))
            for node in document.root.iter("node")
        }
        self._skeletons: dict[Element, dict[str | None, Element]] = {}
        link = document.root.find("scene/instance_visual_scene")
        self._scene = None if link is None else document.lookup(link.get("url"), "visual_scene")
        if self._scene is None:
            self._scene = document.root.find("library_visual_scenes/visual_scene")
        nodes = [] if self._scene is None else self._scene.findall("node")
        self._roots = [self._part_in(scopes.whole, node) for node in nodes]

    def roots(self) -> list[ModelPart]:
        if self._scene is None:  # a library of geometry
            links = (
                Element("instance_geometry", url=each.get("id", ""))
                for each in self._document.root.iter("geometry")
            )
            return [part for link in links for part in self._geometries.of_instance(link, lambda _: None)]
        used, seen = self._scene.findall("node"), set()
        for node in used:  # The list grows as children are found.
            if node not in seen:
                seen.add(node)
                children = [child for child in map(self._child, node) if child is not None]
                self._parts[node].children = [self._part_in(self._axes[node], child) for child in children]
                used += children
        check_hierarchy(self._roots)
        return self._roots + [part for node in dict.fromkeys(used) for part in self._attach_contents(node)]

    def _part_in(self, outer: Axes, node: Element) -> ModelPart:
        """Return the part for a node whose parent has the `outer` axes."""
        own = self._scopes.of(node, outer)
        self._axes.setdefault(node, own)
        return outer.converted(self._parts[node], own)

    def _child(self, element: Element) -> Element | None:
        if element.tag == "instance_node":
            return self._target(element, "node")
        return element if element.tag == "node" else None

    def _target(self, instance: Element, tag: str) -> Element | None:
        url = instance.get("url", "")
        target = self._document.lookup(url, tag)
        if target is None:
            self._document.source.warn(f"the {tag} {url!r} is left out: it is not in this file")
        return target

    def _attach_contents(self, node: Element) -> list[ModelPart]:
        """Attach what a node holds. Skinned meshes are returned instead, as only their joints place them."""
        part, axes = self._parts[node], self._axes[node]
        things: list[ModelPart] = []
        skinned: list[ModelPart] = []
        for instance in node:
            kind = instance.tag.removeprefix("instance_")
            wanted = kind in ("geometry", "controller", "camera") or (
                kind == "light" and self._document.source.wants_lights
            )
            if not wanted or (target := self._target(instance, kind)) is None:
                continue
            own = self._scopes.of(target, axes)
            if kind == "camera":
                part.attachments.append(self._camera(target, own.metres))
            elif kind == "light":
                part.attachments += [light_at_node(light) for light in self._lights(target)]
            else:
                find_joint = partial(self._joint, instance)
                parts = self._geometries.of_instance(instance, find_joint)
                has_skeleton = target.find("skin") is not None and self._has_skeleton(target, find_joint)
                if has_skeleton:
                    skinned += parts
                else:
                    things += [axes.converted(each, own) for each in parts]
        part.draw(things)
        return skinned

    def _has_skeleton(self, controller: Element, find_joint: JointFinder) -> bool:
        names = self._document.names(inputs_of(required(controller, "skin/joints"))["JOINT"])
        return any(find_joint(name) is not None for name in names)

    @cached_property
    def _world_matrices(self) -> dict[ModelPart, Array]:
        return dict(world_matrices(self._roots))

    def _joint(self, instance: Element, name: str) -> Array | None:
        """Return the world matrix of a skin's joint, named by its sid in a skeleton or by its id."""
        skeletons = (self._document.lookup(each.text, "node") for each in instance.iterfind("skeleton"))
        for root in (*skeletons, self._scene):
            if root is not None and (node := self._joints_under(root).get(name)) is not None:
                return self._world_matrices.get(self._parts[node])
        return None

    def _joints_under(self, root: Element) -> dict[str | None, Element]:
        if root not in self._skeletons:
            nodes = list(root.iter("node"))[::-1]
            self._skeletons[root] = {node.get(key): node for key in ("name", "id", "sid") for node in nodes}
        return self._skeletons[root]

    def _camera(self, camera: Element, metres: float) -> Attachment:
        def value(name: str) -> float | None:
            return number_at(camera, f"optics/technique_common/*/{name}")

        aspect, fov, half_height = value("aspect_ratio") or 1, value("yfov"), value("ymag")
        if not fov and (across := value("xfov")):
            fov = 2 * math.degrees(math.atan(math.tan(math.radians(across) / 2) / aspect))
        if not half_height and (half_width := value("xmag")):
            half_height = half_width / aspect
        height = 2 * half_height if half_height else None
        return camera_at_node(self._document.source, fov, height, value("znear"), value("zfar"), metres)

    def _lights(self, light: Element) -> list[Light]:
        kind = light.find("technique_common/*")
        if kind is None or kind.tag not in ("directional", "point", "spot"):
            self._document.source.warn("lights that are not directional, point or spot are left out")
            return []
        color = floats(required(kind, "color"))[:3].clip(0)
        intensity = max(float(color.max()), 1.0)
        color /= intensity
        if kind.tag == "directional":
            return [DirectionalLight(FORWARD, color, intensity)]
        if kind.tag == "point":
            return [PointLight(color, intensity)]
        return [SpotLight(FORWARD, min(number_at(kind, "falloff_angle") or 180, 179), color, intensity)]


def _local_matrix(node: Element) -> Array | None:
    matrix = None
    for element in node:
        if element.tag in _TRANSFORM_SIZES:
            values = floats(element)
            if len(values) != _TRANSFORM_SIZES[element.tag]:
                raise LoadError(
                    f"a <{element.tag}> has {len(values)} numbers, not {_TRANSFORM_SIZES[element.tag]}"
                )
            step = _transform(element.tag, values)
            matrix = step if matrix is None else matrix @ step
    return matrix


def _transform(kind: str, values: Array) -> Array:
    linear, translation = np.eye(3), np.zeros(3)
    if kind == "matrix":
        linear, translation = values.reshape(4, 4)[:3, :3], values[3:12:4]
    elif kind == "translate":
        translation = values
    elif kind == "scale":
        linear = np.diag(values)
    elif kind == "rotate" and values[:3].any():
        linear = rotation_about(values[:3], values[3])
    elif kind == "lookat":
        eye, target, up = values.reshape(3, 3)
        linear, translation = look_along(target - eye, up).T * (1, -1, -1), eye
    elif kind == "skew":
        # As in RenderMan: points slide along the second axis until the first has turned by the angle.
        turned, along = normalized(values[1:].reshape(2, 3))
        across = normalized(turned - along * (turned @ along))
        before = math.atan2(turned @ along, turned @ across)
        linear = linear + (math.tan(before + math.radians(values[0])) - math.tan(before)) * np.outer(
            along, across
        )
    return joined(linear, translation)
