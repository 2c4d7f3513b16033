"""Checking what is given for a node, and writing it into a scene's table."""

from typing import Any, NamedTuple

from .._util.arrays import Array, Floats, finite
from .._util.transform import affine, quaternion
from ..geometry.base import Geometry
from ..shading.light import Light
from ..shading.material import Material
from ..shading.sky import Ground
from .table import CONTENT, NOWHERE, TRANSLATION, NodeTable


class LocalTransform(NamedTuple):
    """A new node's checked transform. What was not given is None."""

    position: Floats | None
    rotation: list[float] | None
    scale: list[float] | None
    linear: Floats | None

    @classmethod
    def of(cls, position: Any, rotation: Any, scale: Any, matrix: Any) -> LocalTransform:
        """Check the arguments of `add`."""
        if matrix is None:
            return cls(
                None if position is None else finite(position, "position", (3,)),
                None if rotation is None else quaternion(rotation, "rotation"),
                None if scale is None else three_scales(scale),
                None,
            )
        if not (position is None and rotation is None and scale is None):
            raise ValueError("give matrix, or position, rotation and scale, but not both")
        matrix = affine(matrix, "matrix", (4, 4))
        return cls(matrix[:3, 3], None, None, matrix[:3, :3])

    def apply(self, table: NodeTable, row: int) -> None:
        """Write this transform into a blank row."""
        if self.position is not None:
            table.translation[row] = self.position
            table.changed |= TRANSLATION
        if self.linear is not None:
            table.set_linear(row, self.linear)
        elif self.rotation or self.scale:
            table.set_parts(row, self.rotation or [0, 0, 0, 1], self.scale or [1, 1, 1])


def three_scales(scale: Any) -> list[float]:
    """Return a scale for each axis, from one number or three."""
    factors = finite(scale, "scale", (), (3,))
    return factors.tolist() if factors.ndim else [float(factors)] * 3


def checked_type(value: Any, name: str, kind: Any, wanted: str) -> Any:
    """Return `value` if it is None or an instance of `kind`, which the error describes as `wanted`."""
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}")
    return value


def checked_material(material: Any) -> Material | None:
    """Return `material` if it is one, or None."""
    return checked_type(material, "material", Material, "a wl.Material, such as wl.Material(color=(1, 0, 0))")


def add_node(
    table: NodeTable,
    parent: int,
    thing: Geometry | Light | Ground | None,
    material: Material | None,
    name: str | None,
) -> int:
    """Add one node and return its row. With no material it takes that of the group it is added to."""
    if material is None and parent != NOWHERE and not isinstance(table.thing[parent], Geometry):
        material = table.material[parent]
    row = table.append(1, parent)
    table.thing[row], table.material[row] = thing, material
    if name is not None:
        table.rename(row, name)
    return row


def set_material(table: NodeTable, rows: int | slice | Array, material: Material | None) -> None:
    """Give rows a material."""
    table.material[rows] = material
    table.changed |= CONTENT


def instance_transforms(positions: Any, matrices: Any) -> tuple[Floats | None, Floats]:
    """Return the (n, 3, 3) linear parts, or None, and (n, 3) translations of new instances."""
    if (positions is None) == (matrices is None):
        raise ValueError("give either positions (n, 3) or matrices (n, 4, 4)")
    if matrices is None:
        return None, finite(positions, "positions", ("n", 3))
    matrices = affine(matrices, "matrices", ("n", 4, 4))
    return matrices[:, :3, :3], matrices[:, :3, 3]
