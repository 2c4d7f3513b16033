"""Where meshes lie in the images that they use: their UV triangles, transformed and wrapped."""

import hashlib
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from ..._util.arrays import Array
from ...geometry.shape import VertexLayout
from ...shading.texture import Texture

_WIDEST = 1.125  # in widths of the image; UVs that span more tile it. An atlas may overhang a little.
_SLACK = 1e-4  # UVs that pass an edge by less are taken to end there
_IDENTITY = [[1, 0, 0], [0, 1, 0]]


@dataclass(frozen=True)
class Chart:
    """(F, 3) `faces` on (V, 2) float32 `uvs`, in which the image is 0..1. It does not wrap.

    Charts are equal if their contents are, so a mesh that is built anew costs no new mipmaps.
    """

    digest: bytes
    uvs: Array = field(compare=False)
    faces: Array = field(compare=False)


Coverage = frozenset[Chart]
"""The parts of an image that are used. With no charts, all of it is."""


class Charts:
    """Finds coverages. It remembers each mesh's charts from one round to the next."""

    def __init__(self) -> None:
        # The arrays are kept beside their charts, so that no others can take the ids in the keys.
        self._known: dict[Hashable, tuple[list[Chart] | None, Array, Array]] = {}
        self._earlier = self._known.copy()

    def end_round(self) -> None:
        """Forget the meshes that have not been asked for since the previous call."""
        self._earlier, self._known = self._known, {}

    def coverage(self, users: Iterable[tuple[Texture, Iterable[VertexLayout]]]) -> Coverage:
        """Return what is used of an image, given each texture of it and the meshes that have that."""
        charts: set[Chart] = set()
        for texture, layouts in users:
            for layout in layouts:
                if (found := self._charts(texture, layout)) is None:
                    return Coverage()
                charts.update(found)
        return Coverage(charts)

    def _charts(self, texture: Texture, layout: VertexLayout) -> list[Chart] | None:
        given, faces = layout.vertex_attributes, layout.topology.primitives
        uvs = given.get("uvs2" if texture.uv_set and "uvs2" in given else "uvs")
        if uvs is None or faces.shape[1] != 3:
            return None
        key = id(uvs), id(faces), texture.transform.tobytes(), texture.wrap
        if key not in self._known:
            self._known[key] = self._earlier.get(key) or (charts_of(uvs, faces, texture), uvs, faces)
        return self._known[key][0]


def charts_of(uvs: Array, faces: Array, texture: Texture) -> list[Chart] | None:
    """Return a chart for each copy of the image that a mesh lies on, or None if all of it counts as used."""
    if not len(faces):
        return []
    if texture.transform.tolist() != _IDENTITY:
        with np.errstate(over="ignore"):
            uvs = (uvs @ texture.transform[:, :2].T + texture.transform[:, 2]).astype(np.float32)
    spans = [(float(each.min()), float(each.max())) for each in uvs.T]
    along_u, along_v = map(_foldings, spans, texture.wrap, strict=True)
    if not (along_u and along_v):
        return None
    may_fill = len(along_u) == len(along_v) == 1 and all(high - low > 1 - _SLACK for low, high in spans)
    charts = []
    for folding in product(along_u, along_v):
        scale, shift = np.array(folding, np.float32).T
        folded = uvs if folding == ((1, 0), (1, 0)) else uvs * scale + shift
        if may_fill and _fills_the_image(folded, faces):
            return None
        digest = hashlib.sha256(np.ascontiguousarray(folded))
        digest.update(np.ascontiguousarray(faces))
        charts.append(Chart(digest.digest(), folded, faces))
    return charts


def _foldings(span: tuple[float, float], wrap: str) -> list[tuple[int, int]]:
    """Return the (scale, shift) that takes each copy within a span to 0..1, or none if there are too many."""
    low, high = span
    if wrap == "clamp":  # beyond the image its edge is smeared, so texels show that no triangle lies on
        return [(1, 0)] if low > -_SLACK and high < 1 + _SLACK else []
    if not high - low <= _WIDEST:
        return []
    first = math.floor(low + _SLACK)
    copies = range(first, max(math.ceil(high - _SLACK), first + 1))
    return [(-1, copy + 1) if wrap == "mirror" and copy % 2 else (1, -copy) for copy in copies]


def _fills_the_image(uvs: Array, faces: Array) -> bool:
    """Return whether triangles within the unit square have the area and moments of whole layers of it.

    That spares rectangles, boxes and grids a mask, which would say that every texel is used.
    """
    u, v = (each.astype(np.float64).take(faces.T) - 0.5 for each in uvs.T)
    areas = np.abs((u[1] - u[0]) * (v[2] - v[0]) - (u[2] - u[0]) * (v[1] - v[0])) / 2
    layers = round(area := float(areas.sum()))
    if layers == 0 or abs(area - layers) > 1e-6 * layers:
        return False
    # Over a triangle, the mean of a * b is (sum(a * b) + sum(a) * sum(b)) / 12, summing over its corners.
    second = [((a * b).sum(0) + a.sum(0) * b.sum(0)) / 12 for a, b in ((u, u), (v, v), (u, v))]
    moments = np.array([u.mean(0), v.mean(0), *second]) @ areas / layers
    return bool(np.abs(moments - (0, 0, 1 / 12, 1 / 12, 0)).max() < 1e-6)
