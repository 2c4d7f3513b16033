"""Adding things under a scene or a node."""

import os
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .._util.arrays import Array
from ..geometry.mesh import Geometry
from ..shading.light import Light
from ..shading.material import Material
from . import new_node
from .new_node import checked, checked_material
from .table import NOWHERE, NodeTable

if TYPE_CHECKING:
    from .node import Instances, Node

_ONE_NODE = Geometry | Light


class Parent:
    """What a `Scene` and a `Node` share: things can be added under them."""

    __slots__ = ("__weakref__", "_listed", "_table")
    _table: NodeTable
    _listed: "tuple[Array, tuple[Node, ...]]"  # the children as last given, with their rows

    def add(
        self,
        thing: Any = None,
        material: Material | None = None,
        position: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        matrix: ArrayLike | None = None,
        name: str | None = None,
    ) -> "Node":
        """Add a child and return it.

        `thing` is a `Mesh`, `Points`, `Lines`, a light, a `Scene`, a trimesh object, or None for a group. A
        scene's nodes are copied under the new node and its meshes shared; `material` then overrides theirs.
        Place it with `position` (3,), `rotation` (a quaternion (x, y, z, w) or a (3, 3) matrix) and `scale`
        (one number or three), or with a (4, 4) `matrix`.
        """
        placing = new_node.Placing.of(position, rotation, scale, matrix)
        material, name = checked_material(material), checked(name, "name", str, "a string")
        columns = None
        if thing is not None and not isinstance(thing, _ONE_NODE):
            copied, lone = _rows_to_copy(thing)
            if lone is None:
                thing, columns = None, copied
            else:
                thing, material = copied["thing"][lone], material or copied["material"][lone]
                name = name or copied["name"][lone]
        table = self._table
        with table.lock:
            row = new_node.add_node(table, self._place(), thing, material, name)
            placing.apply(table, row)
            if columns is not None:
                rows = table.graft(columns, row)
                if material is not None:
                    new_node.paint(table, rows, material)
            return table.node(row)

    def add_instances(
        self,
        mesh: Geometry,
        material: Material | None = None,
        positions: ArrayLike | None = None,
        matrices: ArrayLike | None = None,
        name: str | None = None,
    ) -> "Instances":
        """Add n copies of a `Mesh`, `Points` or `Lines`, at (n, 3) `positions` or by (n, 4, 4) `matrices`."""
        material, name = checked_material(material), checked(name, "name", str, "a string")
        if new_node.is_trimesh(mesh):
            columns, lone = _rows_to_copy(mesh)
            if lone is not None:
                mesh, material = columns["thing"][lone], material or columns["material"][lone]
        if not isinstance(mesh, Geometry):
            raise TypeError(f"mesh must be a wl.Mesh, wl.Points or wl.Lines, not {type(mesh).__name__}")
        linear, translation = new_node.instance_transforms(positions, matrices)
        table = self._table
        with table.lock:
            row = new_node.add_node(table, self._place(), None, material, name)
            rows = slice(table.append(len(translation), row), table.count)
            table.instance_count[row] = len(translation)
            table.thing[rows], table.material[rows] = mesh, table.material[row]
            table.translation[rows] = translation
            if linear is not None:
                table.set_linear(rows, linear)
            return table.node(row)

    @property
    def children(self) -> "tuple[Node, ...]":
        """The nodes directly below, in the order that they were added to the scene."""
        table = self._table
        with table.lock:
            row = self._place()
            if row != NOWHERE and table.child_count[row] == 0:
                return ()
            # They are kept, so that `children[i]` in a loop does not list them all each time.
            rows = table.children(row)
            if not hasattr(self, "_listed") or self._listed[0] is not rows:
                self._listed = rows, tuple(map(table.node, rows.tolist()))
            return self._listed[1]

    def _place(self) -> int:
        """Return the row that children have as their parent. Hold the lock while using it."""
        return NOWHERE


def _rows_to_copy(thing: Any) -> tuple[dict[str, Array], int | None]:
    """Return the columns of a scene or a trimesh object, and the row to add alone if it is a single mesh."""
    single = False
    if new_node.is_trimesh(thing):
        from ..loading import from_trimesh

        single, thing = not hasattr(thing, "graph"), from_trimesh(thing)
    if not isinstance(thing, Parent):
        wanted = "a wl.Mesh, Points, Lines, a light, a Scene or a trimesh object"
        hint = ": read a file with wl.load" if isinstance(thing, str | os.PathLike) else ""
        raise TypeError(f"thing must be {wanted}, not {type(thing).__name__}{hint}")
    if thing._place() != NOWHERE:
        raise TypeError("thing must not be a node: to move one, assign its parent")
    with thing._table.lock:
        columns = thing._table.living()
    return columns, new_node.lone_geometry(columns) if single else None
