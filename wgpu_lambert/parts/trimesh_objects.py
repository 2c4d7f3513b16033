"""trimesh's objects as parts. They are known by their attributes, so trimesh itself is never imported."""

import warnings
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from .._util.arrays import Array, numeric
from ..geometry.attributes import NamedAttributes
from ..geometry.base import as_loaded
from ..geometry.mesh import Mesh
from ..geometry.points_and_lines import Lines, Points
from ..shading.material import Material
from ..shading.texture import Texture
from .attributes import NamedValues, usable_attributes
from .conventions import flipped_uvs, srgb_colors
from .polygons import polylines
from .tree import ModelPart


def is_trimesh(thing: Any) -> bool:
    """Return whether `thing` is one of trimesh's objects."""
    return any(kind.__module__.partition(".")[0] == "trimesh" for kind in type(thing).__mro__)


def is_trimesh_scene(thing: Any) -> bool:
    """Return whether one of trimesh's objects is a whole scene, and not a single geometry."""
    return hasattr(thing, "graph")


def part_from_trimesh(thing: Any) -> ModelPart:
    """Return a `trimesh.Scene` as the root of its hierarchy, or any other geometry as a single part."""
    converter = _Converter()
    if not is_trimesh_scene(thing):
        part = converter.part(thing)
        part.drop_textures_without_uvs()
        return part
    graph = thing.graph
    parts = {name: ModelPart(str(name)) for name in (graph.base_frame, *graph.nodes)}
    shared = {name: converter.part(geometry) for name, geometry in thing.geometry.items()}
    for parent, child, edge in graph.to_edgelist():
        parts[child].matrix = np.array(edge["matrix"], np.float64) if "matrix" in edge else None
        parts[parent].children.append(parts[child])
    for name in graph.nodes_geometry:
        if (geometry := shared.get(graph[name][1])) is not None:
            parts[name].draw([geometry])
    return parts[graph.base_frame]


class _Converter:
    """Converts the geometries of one object. Those that share an image share its `Texture`."""

    def __init__(self) -> None:
        self._textures: dict[int, Texture] = {}

    def part(self, geometry: Any) -> ModelPart:
        if not hasattr(geometry, "vertices"):
            raise TypeError(
                f"expected a trimesh mesh, point cloud, path or scene, not {type(geometry).__name__}"
            )
        vertices = np.asarray(geometry.vertices)
        if hasattr(geometry, "entities"):
            return ModelPart(geometry=_lines(geometry))
        if not hasattr(geometry, "faces"):
            colors = np.asarray(geometry.colors)
            points = Points(vertices, colors if len(colors) == len(vertices) > 0 else None)
            return ModelPart(geometry=as_loaded(points, _named_attributes(geometry)))
        visual, arrays, material = geometry.visual, {}, None
        # A visual of no kind is left alone: asked for its colours, trimesh would make up a grey.
        if visual.kind == "vertex":
            arrays["colors"] = visual.vertex_colors
        elif visual.kind == "face":
            arrays["face_colors"] = visual.face_colors
        elif visual.kind == "texture":
            if visual.uv is not None and len(visual.uv) == len(vertices):
                arrays["uvs"] = flipped_uvs(np.asarray(visual.uv)[:, :2])
            if (colors := visual.vertex_attributes.get("color")) is not None:
                arrays["colors"] = srgb_colors(_unit_range(colors))
            material = self._material(visual.material)
        mesh = Mesh(vertices, geometry.faces, _given_normals(geometry), **arrays)
        return ModelPart(geometry=as_loaded(mesh, _named_attributes(geometry)), material=material)

    def _material(self, material: Any) -> Material | None:
        if hasattr(material, "baseColorFactor"):  # as in glTF, these are linear
            factor, emissive = material.baseColorFactor, material.emissiveFactor
            return Material(
                color=srgb_colors((1, 1, 1, 1) if factor is None else _unit_range(factor)),
                texture=self._texture(material.baseColorTexture),
                emissive=srgb_colors((0, 0, 0) if emissive is None else emissive),
                emissive_texture=self._texture(material.emissiveTexture),
                normal_texture=self._texture(material.normalTexture),
                occlusion_texture=self._texture(material.occlusionTexture),
                alpha=(material.alphaMode or "auto").lower(),
                alpha_cutoff=0.5 if material.alphaCutoff is None else material.alphaCutoff,
            )
        if not hasattr(material, "diffuse"):
            return None
        color, texture = _unit_range(material.diffuse).copy(), self._texture(material.image)
        if texture is not None and texture.pixels.size <= 16 and _is_placeholder(texture.pixels, 100):
            texture = None
        if _is_placeholder(material.diffuse, 102):
            color[:] = 1
        if (dissolve := material.kwargs.get("d")) is not None:
            color[3] = np.clip(float(np.ravel(dissolve)[0]), 0, 1)
        return Material(color=color, texture=texture)

    def _texture(self, image: Any) -> Texture | None:
        if image is None:
            return None
        if id(image) not in self._textures:
            self._textures[id(image)] = Texture(image)
        return self._textures[id(image)]


def _given_normals(mesh: Any) -> Array | None:
    """Return the vertex normals only if they were given: those that trimesh computes round off creases."""
    cache = mesh._cache  # trimesh has no public way to ask whether it holds them
    # Asking the cache itself hashes the whole mesh, to see whether it is stale, so first look in its dict.
    computed = "vertex_normals" not in cache.cache or "vertex_normals" not in cache or "face_angles" in cache
    return None if computed else np.asarray(mesh.vertex_normals)


def _named_attributes(geometry: Any) -> NamedAttributes:
    return usable_attributes(
        _rows_of_numbers(getattr(geometry, "vertex_attributes", {}), len(geometry.vertices)),
        _rows_of_numbers(getattr(geometry, "face_attributes", {}), len(getattr(geometry, "faces", ()))),
        partial(warnings.warn, category=RuntimeWarning),
    )


def _rows_of_numbers(attributes: Any, count: int) -> NamedValues:
    """Return copies of those attributes that are `count` rows of numbers. trimesh lets them be anything."""
    found = []
    for name, values in attributes.items():
        with suppress(TypeError, ValueError):
            array = numeric(values, name, (count,), (count, "C"))
            if array.size and isinstance(name, str) and name:
                found.append((name, np.array(array)))
    return found


def _lines(path: Any) -> Lines:
    curves = [entity.discrete(path.vertices) for entity in path.entities]
    counts = np.array([len(curve) for curve in curves], np.intp)
    points = np.concatenate(
        [np.reshape(curve, (-1, path.vertices.shape[1])) for curve in curves] or [np.zeros((0, 3))]
    )
    colors = None if path.colors is None else np.repeat(path.colors, counts, axis=0)
    return Lines(np.pad(points, ((0, 0), (0, 3 - points.shape[1]))), polylines(counts), colors)


def _unit_range(colors: Any) -> Array:
    colors = np.asarray(colors)
    return colors / np.iinfo(colors.dtype).max if colors.dtype.kind == "u" else colors * 1.0


def _is_placeholder(colors: Array, grey: int) -> bool:
    """Return whether (..., 4) bytes are all the grey that trimesh fills in where it was given nothing."""
    return bool((colors == (grey, grey, grey, 255)).all())
