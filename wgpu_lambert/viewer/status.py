"""The words of the status line."""

import numpy as np

from .._util.arrays import Array
from ..geometry.shape import Shape
from ..shading.material import Material
from ..snapshot.snapshot import Items, Snapshot
from .remembering import remembering

_KINDS = ("triangles", "lines", "points")
_LIGHTING_NAMES = {"lambert": "Lambert", "half_lambert": "half-Lambert", "pbr": "PBR", "unlit": "unlit"}
_TRIANGLES_PER = {"triangles": 1, "lines": 4, "points": 4}
_TRIANGLES_PER_BEAD, _WITH_EDGES, _WITH_MAPS = 100, 6, 4


class Census:
    """Describes snapshots. What has not changed since the last is not counted again."""

    def __init__(self) -> None:
        self._of_shapes, self._counts = remembering(_primitives_of), remembering(_counts)
        self._lighting, self._work = remembering(_lighting), remembering(_work)

    def counts(self, snapshot: Snapshot) -> str:
        """Return how many triangles, lines and points are drawn, counting every instance."""
        return self._counts(snapshot.items, self._of_shapes(snapshot.shapes))

    def work(self, snapshot: Snapshot) -> float:
        """Return about how many triangles would take the hardware rasteriser as long."""
        return self._work(snapshot.items, snapshot.shapes)

    def lighting(self, snapshot: Snapshot) -> str:
        """Return the names of the lighting models that its materials have."""
        return self._lighting(snapshot.items.materials)


def _primitives_of(shapes: tuple[Shape, ...]) -> Array:
    """Return (S, 3): how many of each kind of primitive each shape has."""
    counts = np.zeros((len(shapes), len(_KINDS)), np.int64)
    counts[range(len(shapes)), [_KINDS.index(each.kind) for each in shapes]] = [each.count for each in shapes]
    return counts


def _counts(items: Items, of_shapes: Array) -> str:
    totals = (np.bincount(items.shape, minlength=len(of_shapes)) @ of_shapes).tolist()
    present = [(total, kind) for total, kind in zip(totals, _KINDS, strict=True) if total]
    return ", ".join(f"{total:,} {kind[:-1] if total == 1 else kind}" for total, kind in present) or "empty"


def _work(items: Items, shapes: tuple[Shape, ...]) -> float:
    of_shapes = [
        each.count * (_TRIANGLES_PER[each.kind] if each.radius is None else _TRIANGLES_PER_BEAD)
        for each in shapes
    ]
    of_materials = [
        _WITH_EDGES if each.edges else _WITH_MAPS if each.texture else 1 for each in items.materials
    ]
    return float(np.array(of_shapes)[items.shape] @ np.array(of_materials)[items.material])


def _lighting(materials: tuple[Material, ...]) -> str:
    models = {each.lighting if isinstance(each.lighting, str) else "custom" for each in materials}
    return ", ".join(_LIGHTING_NAMES.get(model, model) for model in sorted(models))
