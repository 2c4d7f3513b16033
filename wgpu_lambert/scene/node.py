"""Nodes: handles to the rows of a scene's table."""

import math
import struct
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Array, Floats, finite, flag, read_only
from .._util.transform import affine, joined, quaternion
from ..geometry.mesh import Geometry, Mesh
from ..shading.light import Light
from ..shading.material import Material, default_material
from . import new_node
from .container import Parent
from .new_node import checked, checked_material
from .table import CONTENT, NOWHERE, TRANSLATION, NodeTable

_write_three_floats: Any = struct.Struct("3d").pack_into


class Node(Parent):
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
            self._table.rename(self._place(), checked(name, "name", str, "a string"))

    @property
    def position(self) -> Floats:
        """(3,) float64 translation."""
        with self._table.lock:
            return read_only(self._get("translation").copy())

    @position.setter
    def position(self, position: Any) -> None:
        # Thousands of nodes may be moved each frame, so the usual case avoids numpy altogether.
        try:
            x, y, z = position.tolist() if type(position) is np.ndarray else position[:]
            usual = math.isfinite(x + y + z)
        except (TypeError, ValueError, KeyError):
            usual = False
        if not usual:
            x, y, z = finite(position, "position", (3,)).tolist()
        table = self._table
        with table.lock:
            row = self._row if self._row != NOWHERE else self._place()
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
        placing = new_node.Placing.of(None, None, None, np.asarray(matrix))
        with self._table.lock:
            placing.apply(self._table, self._place())

    @property
    def world_matrix(self) -> Floats:
        """(4, 4) float64 world-from-node matrix."""
        with self._table.lock:
            return read_only(self._table.world_matrix(self._place()))

    @property
    def mesh(self) -> Mesh | None:
        """The `Mesh` here, or None. See `geometry` for points and lines."""
        return self._held(Mesh)

    @mesh.setter
    def mesh(self, mesh: Geometry | None) -> None:
        self.geometry = mesh

    @property
    def geometry(self) -> Geometry | None:
        """The `Mesh`, `Points` or `Lines` here, or None."""
        return self._held(Geometry)

    @geometry.setter
    def geometry(self, geometry: Geometry | None) -> None:
        self._hold(checked(geometry, "mesh", Geometry, "a wl.Mesh, wl.Points or wl.Lines"), Geometry)

    @property
    def light(self) -> Light | None:
        """The light here, or None."""
        return self._held(Light)

    @light.setter
    def light(self, light: Light | None) -> None:
        self._hold(checked(light, "light", Light, "a wl.DirectionalLight, PointLight or SpotLight"), Light)

    @property
    def material(self) -> Material | None:
        """What the geometry here is drawn with. Assigning it to a group paints all that is below."""
        material, geometry = self._get("material"), self.geometry
        if material is None and geometry is not None:
            return default_material(geometry.shape.kind, geometry.colors is not None)
        return material

    @material.setter
    def material(self, material: Material | None) -> None:
        material, table = checked_material(material), self._table
        with table.lock:
            row = self._place()
            new_node.paint(table, row if self.geometry else table.family(row), material)

    @property
    def visible(self) -> bool:
        """Whether this node and all below it are drawn, or give light."""
        return bool(self._get("visible"))

    @visible.setter
    def visible(self, visible: bool) -> None:
        self._set("visible", flag(visible, "visible"))

    @property
    def parent(self) -> "Node | None":
        """The node above, or None at the top. Assigning it keeps `matrix`, so the node may move."""
        with self._table.lock:
            row = int(self._get("parent"))
            return None if row == NOWHERE else self._table.node(row)

    @parent.setter
    def parent(self, parent: "Parent | None") -> None:
        table = self._table
        if checked(parent, "parent", Parent, "a node, or None") and parent and parent._table is not table:
            raise ValueError("parent must be a node of the same scene")
        with table.lock:
            row, above = self._own_row(), NOWHERE if parent is None else parent._place()
            if table.is_within(above, row):
                raise ValueError(f"parent would make node {self._id} its own ancestor")
            table.reparent(row, above)

    def remove(self) -> None:
        """Take this node and all below it out of the scene for good. Removing it again does nothing."""
        with self._table.lock:
            if self._row != NOWHERE:
                self._table.remove(self._own_row())

    def _place(self) -> int:
        if self._row == NOWHERE:
            raise ValueError(f"node {self._id} was removed from its scene")
        return self._row

    def _own_row(self) -> int:
        if self._table.is_instance(self._place()):
            raise ValueError(f"node {self._id} is an instance and stays with the others: set visible = False")
        return self._row

    def _get(self, column: str) -> Any:
        with self._table.lock:
            return getattr(self._table, column)[self._place()]

    def _set(self, column: str, value: Any) -> None:
        with self._table.lock:
            getattr(self._table, column)[self._place()] = value
            self._table.changed |= CONTENT

    def _parts(self) -> list[Floats]:
        with self._table.lock:
            return [read_only(part.copy()) for part in self._table.parts(self._place())]

    def _set_parts(self, rotation: list[float] | None, scale: list[float] | None) -> None:
        with self._table.lock:
            old_rotation, old_scale = self._table.parts(self._place())
            self._table.set_parts(self._row, rotation or old_rotation.tolist(), scale or old_scale.tolist())

    def _held(self, kind: Any) -> Any:
        thing = self._get("thing")
        return thing if isinstance(thing, kind) else None

    def _hold(self, thing: Geometry | Light | None, kind: Any) -> None:
        if thing is not None or self._held(kind) is not None:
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
            return read_only(self._table.ids[self._copies()].copy())

    @property
    def positions(self) -> Floats:
        """(n, 3) float64 translations. Assigning them keeps each copy's rotation and scale."""
        with self._table.lock:
            return read_only(self._table.translation[self._copies()].copy())

    @positions.setter
    def positions(self, positions: ArrayLike) -> None:
        table = self._table
        with table.lock:
            table.translation[self._copies()] = finite(positions, "positions", (len(self), 3))
            table.changed |= TRANSLATION

    @property
    def matrices(self) -> Floats:
        """(n, 4, 4) float64 matrices, from each copy's space to this group's."""
        with self._table.lock:
            rows = self._copies()
            return read_only(joined(self._table.linear[rows], self._table.translation[rows]))

    @matrices.setter
    def matrices(self, matrices: ArrayLike) -> None:
        table = self._table
        with table.lock:
            rows, matrices = self._copies(), affine(matrices, "matrices", (len(self), 4, 4))
            table.set_linear(rows, matrices[:, :3, :3])
            table.translation[rows] = matrices[:, :3, 3]

    def __len__(self) -> int:
        return int(self._get("instance_count"))

    def __bool__(self) -> bool:
        return True

    def _hold(self, thing: Geometry | Light | None, kind: Any) -> None:
        if kind is not Geometry:
            return super()._hold(thing, kind)
        with self._table.lock:
            self._table.thing[self._copies()] = thing
            self._table.changed |= CONTENT

    def _copies(self) -> slice:
        first = self._place() + 1
        return slice(first, first + len(self))


def _node_with_id(table: NodeTable, node_id: int) -> Node:
    if (row := table.row_of(node_id)) != NOWHERE:
        return table.node(row)
    node = object.__new__(Node)
    node._table, node._id, node._row = table, node_id, NOWHERE
    return node
