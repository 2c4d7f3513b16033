"""A file's hierarchy, checked for cycles and size before it becomes a scene."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._util.text import printable
from ...errors import LoadError
from ...scene.scene import Scene
from ...shading.material import Material
from ..files.limits import MAX_NODES
from ..files.source import Source
from .review import Drawn, review

Matrix = NDArray[np.float64]
Z_UP = (0.0, 0.0, 1.0)


@dataclass(eq=False)
class Part:
    """A node of a file. One that has several parents is drawn under each."""

    name: str = ""
    matrix: Matrix | None = None
    children: list["Part"] = field(default_factory=list)
    thing: Any = None  # a mesh, lines or points
    material: Material | None = None
    instances: Matrix | None = None  # (N, 4, 4): `thing` is drawn once for each
    # Cameras and lights depend on where they end up: this gets the finished scene and the part's node.
    finish: list[Callable[[Scene, Any], None]] = field(default_factory=list)

    def draw(self, things: Sequence["Part"]) -> None:
        """Draw `things` here: on this very node if there is just one, else as its children."""
        if len(things) == 1 and self.thing is None and things[0].instances is None and not things[0].children:
            self.thing, self.material = things[0].thing, things[0].material
        else:
            self.children.extend(things)


def build_scene(
    roots: Sequence[Part],
    source: Source | None,
    up: tuple[float, float, float] | None = None,
    exact_alpha: bool = False,
) -> Scene:
    """Return the scene of these parts and their descendants, in the file's order.

    What comes from a file, its `source`, is also reviewed for faults that would spoil every picture.
    """
    check_hierarchy(roots)
    scene = Scene()
    if up is not None:
        scene.up = up
    pending: list[tuple[Any, Part]] = [(scene, root) for root in reversed(roots)]
    finishes, drawn = [], []
    while pending:
        parent, part = pending.pop()
        name = printable(part.name) or None
        material = _without_unmapped_textures(part.material, part.thing)
        if part.instances is None:
            node = parent.add(part.thing, material=material, matrix=part.matrix, name=name)
        else:
            node = parent.add_instances(part.thing, material=material, matrices=part.instances, name=name)
        if part.thing is not None:
            drawn.append(Drawn(node, part.thing, material, part.instances))
        finishes += [(finish, node) for finish in part.finish]
        pending += [(node, child) for child in reversed(part.children)]
    if source is not None:
        if not (drawn or finishes):
            raise LoadError("it holds nothing to draw")
        review(drawn, source, exact_alpha)
    for finish, node in finishes:
        finish(scene, node)
    return scene


def placements(roots: Sequence[Part]) -> Iterator[tuple[Part, Matrix]]:
    """Yield every part with its world matrix, parents first."""
    check_hierarchy(roots)
    pending = [(root, np.eye(4)) for root in reversed(roots)]
    while pending:
        part, world = pending.pop()
        if part.matrix is not None:
            world = world @ part.matrix
        yield part, world
        pending += [(child, world) for child in reversed(part.children)]


def check_hierarchy(roots: Sequence[Part]) -> None:
    """Refuse a cycle, and parts that multiply through sharing, without expanding either."""
    top = Part(children=list(roots))
    sizes: dict[Part, int] = {}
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


def _without_unmapped_textures(material: Material | None, thing: Any) -> Material | None:
    """With no UVs a texture would paint the whole part in the colour of its corner."""

    def is_unmapped(texture: Any) -> bool:
        return texture is not None and getattr(thing, ("uvs", "uvs2")[texture.uv_set], None) is None

    if material is not None and is_unmapped(material.emissive_texture):
        material = replace(material, emissive_texture=None, emissive=(0.0, 0.0, 0.0))
    if material is not None and is_unmapped(material.texture):
        material = replace(material, texture=None)
    return material
