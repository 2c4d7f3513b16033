"""Nodes, which are handles to the rows of a scene's table, and the `Container` that they are added to.

These classes share a file because each needs the others: a node is a container, and a container makes nodes.
"""

import math
import os
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Array, Floats, as_array, finite, flag, read_only
from .._util.text import printable
from .._util.transform import affine, joined, quaternion
from ..camera.camera import Camera
from ..geometry.base import Geometry
from ..geometry.mesh import Mesh
from ..parts.tree import ModelPart, check_hierarchy
from ..parts.trimesh_objects import is_trimesh, is_trimesh_scene, part_from_trimesh
from ..shading.light import Light
from ..shading.material import Material, default_material
from ..shading.sky import Ground
from . import new_node
from .frusta import FRUSTA_MATERIAL, Frusta, frusta_of
from .new_node import checked_material, checked_type
from .table import CONTENT, NOWHERE, TRANSLATION, CopiedNodes, NodeTable

_write_three_floats: Any = struct.Struct("3d").pack_into
_PLAIN_NUMBER = float, int, np.floating
_HELD_BY_A_NODE = Geometry | Light | Ground


class Container:
    """What a `Scene` and a `Node` share: things can be added under them."""

    __slots__ = ("__weakref__", "_listed_children", "_table")
    _table: NodeTable
    _listed_children: tuple[Array, tuple[Node, ...]]  # the children's rows and handles, when last listed

    def __init__(self) -> None:
        self._table = NodeTable(Node, Instances)

    def add(
        self,
        thing: Any = None,
        material: Material | None = None,
        position: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        matrix: ArrayLike | None = None,
        name: str | None = None,
        length: float | None = None,
    ) -> Node:
        """Add a child and return it.

        `thing` is a `Mesh`, `Points`, `Lines`, a light, a `Ground`, a `Scene`, a trimesh object, a `Camera`,
        or None for a group. A scene's nodes are copied under the new node and its meshes shared, but for
        those that its animations deform; `material` then overrides theirs. A camera is drawn as a frustum
        for each view, whose sides are `length` units long: by default, as suits the scene so far.
        Place it with `position` (3,), `rotation` (a quaternion (x, y, z, w) or a (3, 3) matrix) and `scale`
        (one number or three), or with a (4, 4) `matrix`.
        """
        transform = new_node.LocalTransform.of(position, rotation, scale, matrix)
        material, name = checked_material(material), checked_type(name, "name", str, "a string")
        copied = None
        if isinstance(thing, Camera):
            with self._table.lock:
                thing = frusta_of(thing, length, self._table, self._current_row())
        elif length is not None:
            raise TypeError("length is only for a camera: give other things a scale")
        elif thing is not None and not isinstance(thing, _HELD_BY_A_NODE):
            if is_trimesh(thing) and not is_trimesh_scene(thing):
                part = part_from_trimesh(thing)
                thing, material, name = part.geometry, material or part.material, name or None
            else:
                thing, copied = None, _nodes_to_copy(thing)
        table = self._table
        with table.lock:
            row = new_node.add_node(table, self._current_row(), thing, material, name)
            transform.apply(table, row)
            if isinstance(thing, Frusta) and table.material[row] is None:
                new_node.set_material(table, row, FRUSTA_MATERIAL)
            if copied is not None:
                rows = table.append_copied(copied, row)
                if material is not None:
                    new_node.set_material(table, rows, material)
            return table.node(row)

    def add_instances(
        self,
        mesh: Geometry,
        material: Material | None = None,
        positions: ArrayLike | None = None,
        matrices: ArrayLike | None = None,
        name: str | None = None,
    ) -> Instances:
        """Add n copies of a `Mesh`, `Points` or `Lines`, at (n, 3) `positions` or by (n, 4, 4) `matrices`."""
        material, name = checked_material(material), checked_type(name, "name", str, "a string")
        if is_trimesh(mesh) and not is_trimesh_scene(mesh):
            part = part_from_trimesh(mesh)
            mesh, material = part.geometry, material or part.material
        if not isinstance(mesh, Geometry):
            raise TypeError(f"mesh must be a wl.Mesh, wl.Points or wl.Lines, not {type(mesh).__name__}")
        linear, translation = new_node.instance_transforms(positions, matrices)
        table = self._table
        with table.lock:
            row = new_node.add_node(table, self._current_row(), None, material, name)
            rows = slice(table.append(len(translation), row), table.count)
            table.instance_count[row] = len(translation)
            table.thing[rows], table.material[rows] = mesh, table.material[row]
            table.translation[rows] = translation
            if linear is not None:
                table.set_linear(rows, linear)
            return table.node(row)

    @property
    def children(self) -> tuple[Node, ...]:
        """The nodes directly below, in the order that they were added to the scene."""
        table = self._table
        with table.lock:
            row = self._current_row()
            if row != NOWHERE and table.child_count[row] == 0:
                return ()
            # The tuple is cached, so that `children[i]` in a loop does not build it each time.
            rows = table.children(row)
            if not hasattr(self, "_listed_children") or self._listed_children[0] is not rows:
                self._listed_children = rows, tuple(map(table.node, rows.tolist()))
            return self._listed_children[1]

    def _current_row(self) -> int:
        """Return a node's row, or NOWHERE for a scene. Rows move, so hold the lock while using it."""
        return NOWHERE


class Node(Container):
    """A place in a scene, made by `add`, that may hold geometry or a light, and may have children.

    Its arrays are read-only copies: assign to change them. Transforms are in the parent's space.
    """

    __slots__ = ("_id", "_row")
    _id: int
    _row: int

    def __init__(self) -> None:
        raise TypeError("a node is made by scene.add(...)")

    @property
    def id(self) -> int:
        """What `Frame.node_id` holds where this node is drawn. A scene never reuses an id."""
        return self._id

    @property
    def name(self) -> str | None:
        """A label, which need not be unique."""
        return self._get("name")

    @name.setter
    def name(self, name: str | None) -> None:
        with self._table.lock:
            self._table.rename(self._current_row(), checked_type(name, "name", str, "a string"))

    @property
    def position(self) -> Floats:
        """(3,) float64 translation."""
        with self._table.lock:
            return read_only(self._get("translation").copy())

    @position.setter
    def position(self, position: Any) -> None:
        # Thousands of nodes may be moved each frame, so three plain numbers are written without numpy.
        try:
            x, y, z = position.tolist() if type(position) is np.ndarray else position[:]
            usual = isinstance(total := x + y + z, _PLAIN_NUMBER) and math.isfinite(total)
        except TypeError, ValueError, LookupError, RuntimeError:
            usual = False
        if not usual:
            x, y, z = finite(position, "position", (3,)).tolist()
        table = self._table
        with table.lock:
            row = self._row if self._row != NOWHERE else self._current_row()
            _write_three_floats(table.translation, 24 * row, x, y, z)
            table.changed |= TRANSLATION

    @property
    def rotation(self) -> Floats:
        """(4,) unit quaternion (x, y, z, w). Assigning one, or a (3, 3) matrix, drops any shear."""
        return self._parts()[0]

    @rotation.setter
    def rotation(self, rotation: ArrayLike) -> None:
        self._set_parts(quaternion(rotation, "rotation"), None)

    @property
    def scale(self) -> Floats:
        """(3,) scale, applied before the rotation. One number may be assigned. Assigning drops any shear."""
        return self._parts()[1]

    @scale.setter
    def scale(self, scale: ArrayLike) -> None:
        self._set_parts(None, new_node.three_scales(scale))

    @property
    def matrix(self) -> Floats:
        """(4, 4) float64 parent-from-node matrix."""
        with self._table.lock:
            return read_only(joined(self._get("linear"), self._get("translation")))

    @matrix.setter
    def matrix(self, matrix: ArrayLike) -> None:
        transform = new_node.LocalTransform.of(None, None, None, as_array(matrix))
        with self._table.lock:
            transform.apply(self._table, self._current_row())

    @property
    def world_matrix(self) -> Floats:
        """(4, 4) float64 world-from-node matrix."""
        with self._table.lock:
            return read_only(self._table.world_matrix(self._current_row()))

    @property
    def mesh(self) -> Mesh | None:
        """The `Mesh` here, or None. See `geometry` for points and lines."""
        return self._thing_of_kind(Mesh)

    @mesh.setter
    def mesh(self, mesh: Geometry | None) -> None:
        self.geometry = mesh

    @property
    def geometry(self) -> Geometry | None:
        """The `Mesh`, `Points` or `Lines` here, or None."""
        return self._thing_of_kind(Geometry)

    @geometry.setter
    def geometry(self, geometry: Geometry | None) -> None:
        self._set_thing(
            checked_type(geometry, "mesh", Geometry, "a wl.Mesh, wl.Points or wl.Lines"), Geometry
        )

    @property
    def light(self) -> Light | None:
        """The light here, or None."""
        return self._thing_of_kind(Light)

    @light.setter
    def light(self, light: Light | None) -> None:
        self._set_thing(
            checked_type(light, "light", Light, "a wl.DirectionalLight, PointLight or SpotLight"), Light
        )

    @property
    def material(self) -> Material | None:
        """What the geometry here is drawn with. Assigning it to a group gives it to all below."""
        material, geometry = self._get("material"), self.geometry
        if material is None and geometry is not None:
            return default_material(geometry.shape.style)
        return material

    @material.setter
    def material(self, material: Material | None) -> None:
        material, table = checked_material(material), self._table
        with table.lock:
            row = self._current_row()
            new_node.set_material(table, row if self.geometry else table.subtree(row), material)

    @property
    def visible(self) -> bool:
        """Whether this node and all below it are drawn, or give light."""
        return bool(self._get("visible"))

    @visible.setter
    def visible(self, visible: bool) -> None:
        self._set("visible", flag(visible, "visible"))

    @property
    def parent(self) -> Node | None:
        """The node above, or None at the top. Assigning it keeps `matrix`, so the node may move."""
        with self._table.lock:
            row = int(self._get("parent"))
            return None if row == NOWHERE else self._table.node(row)

    @parent.setter
    def parent(self, parent: Container | None) -> None:
        table = self._table
        if (
            checked_type(parent, "parent", Container, "a node, or None")
            and parent
            and parent._table is not table
        ):
            raise ValueError("parent must be a node of the same scene")
        with table.lock:
            row, above = self._detachable_row(), NOWHERE if parent is None else parent._current_row()
            if table.is_within(above, row):
                raise ValueError(f"parent would make node {self._id} its own ancestor")
            table.reparent(row, above)

    def remove(self) -> None:
        """Take this node and all below it out of the scene for good. Removing it again does nothing."""
        with self._table.lock:
            if self._row != NOWHERE:
                self._table.remove(self._detachable_row())

    def _current_row(self) -> int:
        if self._row == NOWHERE:
            raise ValueError(f"node {self._id} was removed from its scene")
        return self._row

    def _detachable_row(self) -> int:
        """Return the row of a node that may be moved or removed alone, which an instance may not."""
        if self._table.is_instance(self._current_row()):
            raise ValueError(f"node {self._id} is an instance and stays with the others: set visible = False")
        return self._row

    def _get(self, column: str) -> Any:
        with self._table.lock:
            return getattr(self._table, column)[self._current_row()]

    def _set(self, column: str, value: Any) -> None:
        with self._table.lock:
            getattr(self._table, column)[self._current_row()] = value
            self._table.changed |= CONTENT

    def _parts(self) -> list[Floats]:
        with self._table.lock:
            return [read_only(part.copy()) for part in self._table.parts(self._current_row())]

    def _set_parts(self, rotation: list[float] | None, scale: list[float] | None) -> None:
        with self._table.lock:
            old_rotation, old_scale = self._table.parts(self._current_row())
            self._table.set_parts(self._row, rotation or old_rotation.tolist(), scale or old_scale.tolist())

    def _thing_of_kind(self, kind: Any) -> Any:
        thing = self._get("thing")
        return thing if isinstance(thing, kind) else None

    def _set_thing(self, thing: Geometry | Light | None, kind: Any) -> None:
        if thing is not None or self._thing_of_kind(kind) is not None:
            self._set("thing", thing)

    def __reduce__(self) -> tuple[Any, ...]:
        return _node_with_id, (self._table, self._id)

    def __repr__(self) -> str:
        if self._row == NOWHERE:
            return f"<{type(self).__name__} {self._id}, removed>"
        name = "" if self.name is None else f" {self.name!r}"
        return f"<{type(self).__name__} {self._id}{name}: {self._get('thing') or 'group'}>"


class Instances(Node):
    """A group of n copies of one geometry, moved in bulk. Each copy is a child node with an id of its own.

    The geometry is held by the copies. Assigning `mesh` or `material` here gives it to them all.
    """

    __slots__ = ()

    @property
    def ids(self) -> Array:
        """(n,) int32: what `Frame.node_id` holds where each copy is drawn."""
        with self._table.lock:
            return read_only(self._table.ids[self._copy_rows()].copy())

    @property
    def positions(self) -> Floats:
        """(n, 3) float64 translations. Assigning them keeps each copy's rotation and scale."""
        with self._table.lock:
            return read_only(self._table.translation[self._copy_rows()].copy())

    @positions.setter
    def positions(self, positions: ArrayLike) -> None:
        table = self._table
        with table.lock:
            table.translation[self._copy_rows()] = finite(positions, "positions", (len(self), 3))
            table.changed |= TRANSLATION

    @property
    def matrices(self) -> Floats:
        """(n, 4, 4) float64 matrices, from each copy's space to this group's."""
        with self._table.lock:
            rows = self._copy_rows()
            return read_only(joined(self._table.linear[rows], self._table.translation[rows]))

    @matrices.setter
    def matrices(self, matrices: ArrayLike) -> None:
        table = self._table
        with table.lock:
            rows, matrices = self._copy_rows(), affine(matrices, "matrices", (len(self), 4, 4))
            table.set_linear(rows, matrices[:, :3, :3])
            table.translation[rows] = matrices[:, :3, 3]

    def __len__(self) -> int:
        return int(self._get("instance_count"))

    def __bool__(self) -> bool:
        return True

    def _set_thing(self, thing: Geometry | Light | None, kind: Any) -> None:
        if kind is not Geometry:
            return super()._set_thing(thing, kind)
        with self._table.lock:
            self._table.thing[self._copy_rows()] = thing
            self._table.changed |= CONTENT

    def _copy_rows(self) -> slice:
        first = self._current_row() + 1
        return slice(first, first + len(self))


def add_parts(container: Container, roots: Sequence[ModelPart]) -> list[tuple[ModelPart, Node]]:
    """Add these parts and their descendants, depth first, and return each new node with its part."""
    check_hierarchy(roots)
    added = []
    pending = [(container, root) for root in reversed(roots)]
    while pending:
        parent, part = pending.pop()
        part.drop_textures_without_uvs()
        name = printable(part.name) or None
        if part.instances is None:
            node = parent.add(part.geometry, part.material, matrix=part.matrix, name=name)
        else:
            node = parent.add_instances(part.geometry, part.material, matrices=part.instances, name=name)
        added.append((part, node))
        pending += [(node, child) for child in reversed(part.children)]
    return added


def _nodes_to_copy(thing: Any) -> CopiedNodes:
    """Return a copy of the table of a `Scene`, or the table that a trimesh scene makes."""
    if is_trimesh(thing):
        # Filling a table of its own first means that a bad part leaves the user's scene as it was.
        root, thing = part_from_trimesh(thing), Container()
        add_parts(thing, [root])
    if not isinstance(thing, Container):
        wanted = "a wl.Mesh, Points, Lines, a light, a Ground, a Camera, a Scene or a trimesh object"
        hint = ": read a file with wl.load" if isinstance(thing, str | os.PathLike) else ""
        raise TypeError(f"thing must be {wanted}, not {type(thing).__name__}{hint}")
    if thing._current_row() != NOWHERE:
        raise TypeError("thing must not be a node: to move one, assign its parent")
    with thing._table.lock:
        return thing._table.copied()


def _node_with_id(table: NodeTable, node_id: int) -> Node:
    """Return the handle that a pickle refers to, which may be that of a removed node."""
    if (row := table.row_of(node_id)) != NOWHERE:
        return table.node(row)
    node = object.__new__(Node)
    node._table, node._id, node._row = table, node_id, NOWHERE
    return node
