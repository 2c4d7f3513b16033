"""A model's hierarchy as plain objects, which is checked for cycles and size before it becomes nodes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import LoadError
from ..shading.material import TEXTURE_SLOTS, Material
from ..shading.texture import Texture

MAX_NODES = 1_000_000  # docs/files.md states this limit.

Matrix = NDArray[np.float64]

Attachment = Callable[[Any, Any], None]
"""Adds a camera or a light, given the finished scene and a part's node: both depend on where that is."""


@dataclass(eq=False)
class ModelPart:
    """A node of a model. One that has several parents is drawn under each."""

    name: str = ""
    matrix: Matrix | None = None  # (4, 4) parent-from-part; None for the identity
    children: list[ModelPart] = field(default_factory=list)
    geometry: Any = None  # a mesh, lines or points
    material: Material | None = None
    instances: Matrix | None = None  # (N, 4, 4): the geometry is drawn once for each
    attachments: list[Attachment] = field(default_factory=list)

    def draw(self, parts: Sequence[ModelPart]) -> None:
        """Draw the geometry of `parts` here: on this very node if there is just one, else as its children."""
        if len(parts) == 1 and self.geometry is None and parts[0].instances is None and not parts[0].children:
            self.geometry, self.material = parts[0].geometry, parts[0].material
        else:
            self.children.extend(parts)

    def drop_textures_without_uvs(self) -> None:
        """Take out of the material each texture that would paint the whole part in its corner's colour."""
        if self.material is None:
            return
        fields = vars(self.material)
        changes: dict[str, Any] = {
            slot.name: None
            for slot in TEXTURE_SLOTS
            if (texture := fields[slot.name]) is not None and self._lacks_uvs_for(texture)
        }
        if "emissive_texture" in changes:
            changes["emissive"] = (0.0, 0.0, 0.0)
        if changes:
            self.material = replace(self.material, **changes)

    def _lacks_uvs_for(self, texture: Texture) -> bool:
        return getattr(self.geometry, ("uvs", "uvs2")[texture.uv_set], None) is None


def world_matrices(roots: Sequence[ModelPart]) -> Iterator[tuple[ModelPart, Matrix]]:
    """Yield every part with its world matrix, parents first."""
    check_hierarchy(roots)
    pending = [(root, np.eye(4)) for root in reversed(roots)]
    while pending:
        part, world = pending.pop()
        if part.matrix is not None:
            world = world @ part.matrix
        yield part, world
        pending += [(child, world) for child in reversed(part.children)]


def check_hierarchy(roots: Sequence[ModelPart]) -> None:
    """Refuse a cycle, or shared parts that would expand to too many nodes. Each part is visited once."""
    top = ModelPart(children=list(roots))
    sizes: dict[ModelPart, int] = {}
    path, on_path, links = [(top, iter(top.children))], {top}, 0
    while path:
        part, children = path[-1]
        child = next((child for child in children if child not in sizes), None)
        if child in on_path:
            raise LoadError(f"its nodes form a cycle: {child.name or 'one of them'} contains itself")
        if child is not None:
            path.append((child, iter(child.children)))
            on_path.add(child)
            links += len(child.children)
        else:
            sizes[part] = 1 + sum(sizes[child] for child in part.children)
            on_path.remove(path.pop()[0])
        if max(links, sizes.get(part, 0) - 1) > MAX_NODES:
            raise LoadError(f"it expands to more than the limit of {MAX_NODES:,} nodes")
