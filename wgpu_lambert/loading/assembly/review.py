"""The last check of a loaded file of any format, for faults that would spoil every picture of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..._util.arrays import Array
from ...geometry.mesh import Mesh
from ...scene.node import Node
from ...shading.material import Material
from ..files.source import Source
from .invisible import has_area, is_transparent
from .stray_normals import meshes_with_stray_normals


class Drawn(NamedTuple):
    """A node with its mesh, lines or points, its material and the (N, 4, 4) matrices of any instances."""

    node: Node
    geometry: Any
    material: Material | None
    instances: Array | None


def review(drawn: Sequence[Drawn], source: Source, exact_alpha: bool) -> None:
    """Mend, or at least report, surfaces that would not show or could not be lit."""
    surfaces = [each for each in drawn if isinstance(each.geometry, Mesh) and len(each.geometry.faces)]
    if surfaces and all(
        is_transparent(each.geometry, each.material) or not _has_area(each) for each in surfaces
    ):
        if not any(map(_has_area, surfaces)):
            source.warn("none of its faces has any area, so none will show")
        elif exact_alpha:
            source.warn("all its surfaces are wholly transparent, so none will show")
        else:
            source.warn("all its surfaces are wholly transparent, so they are drawn opaque")
            for each in surfaces:
                each.node.material = replace(each.material or Material(), alpha="opaque")
    strays = meshes_with_stray_normals(list(dict.fromkeys(each.geometry for each in surfaces)))
    if strays:
        _replace_normals(set(strays), surfaces, source)


def _has_area(drawn: Drawn) -> bool:
    return has_area(drawn.geometry, drawn.node.world_matrix if drawn.instances is None else drawn.instances)


def _replace_normals(strays: set[Mesh], surfaces: Sequence[Drawn], source: Source) -> None:
    meshes = {
        each.geometry
        for each in surfaces
        if each.geometry in strays and not _may_keep_stray_normals(each.material)
    }
    for mesh in meshes:
        mesh.normals = None
    if meshes:
        source.warn(
            f"the normals of {len(meshes)} mesh(es) are unrelated to their faces, and are computed anew"
        )


def _may_keep_stray_normals(material: Material | None) -> bool:
    """An unlit surface ignores its normals. A cut-out one is leaves or hair, whose normals artists bend."""
    if material is None:
        return False
    cut_out = material.alpha != "opaque" and material.texture is not None and material.texture.has_alpha
    return cut_out or material.lighting == "unlit"
