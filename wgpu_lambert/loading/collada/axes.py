"""COLLADA's units and up axes, which an <asset> may declare anew for a part of the file."""

import math
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ..._util.arrays import Array
from ..._util.transform import joined
from ...errors import LoadError
from ...parts.tree import ModelPart
from ..files.text import numbers

_TO_Y_UP = {
    "X_UP": ((0, -1, 0), (1, 0, 0), (0, 0, 1)),
    "Y_UP": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "Z_UP": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
}


class Axes(NamedTuple):
    """The length of a unit in metres, and the name of the axis that points up."""

    metres: float = 1.0
    up_axis: str = "Y_UP"

    @property
    def up(self) -> tuple[float, float, float]:
        return _TO_Y_UP[self.up_axis][1]

    def matrix_to(self, other: Axes) -> Array:
        """Return the (4, 4) matrix from these axes to the other."""
        turn = np.transpose(_TO_Y_UP[other.up_axis]) @ _TO_Y_UP[self.up_axis]
        return joined(turn * (self.metres / other.metres), np.zeros(3))

    def converted(self, part: ModelPart, own: Axes) -> ModelPart:
        """Return a part that is written in its `own` axes, under a parent that turns it into these."""
        return part if own == self else ModelPart("", own.matrix_to(self), [part])


class AxesScopes:
    """The axes of a whole document, and of the elements in it that declare their own."""

    def __init__(self, root: Element) -> None:
        self.whole = Axes()._replace(**_declared(root))
        self._declared: dict[Element, dict[str, Any]] = {}
        if len(list(root.iter("asset"))) > len(root.findall("asset")):
            for parent in root.iter():
                for child in parent:
                    self._declared[child] = self._declared.get(parent, {}) | _declared(child)

    def of(self, element: Element, of_user: Axes) -> Axes:
        """Return an element's axes: those declared on or around it, or else those of the node using it."""
        declared = self._declared.get(element)
        return of_user._replace(**declared) if declared else of_user


def _declared(element: Element) -> dict[str, Any]:
    """Return the fields of `Axes` that an element's own <asset> gives."""
    fields: dict[str, Any] = {}
    if (asset := element.find("asset")) is None:
        return fields
    if (unit := asset.find("unit")) is not None:
        metres = fields["metres"] = float(numbers((unit.get("meter") or "1").encode())[0])
        if not 0 < metres < math.inf:
            raise LoadError(f"its unit of {metres} metres is not a length")
    if up_axis := asset.findtext("up_axis", "").strip().upper():
        if up_axis not in _TO_Y_UP:
            raise LoadError(f"its up axis {up_axis!r:.40} is not one of {', '.join(_TO_Y_UP)}")
        fields["up_axis"] = up_axis
    return fields
