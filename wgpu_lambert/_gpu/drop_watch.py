"""Noticing that the user has dropped a large scene, of which a renderer still holds a copy."""

import math
import weakref
from collections.abc import Callable, Sequence

from ..geometry.base import Geometry
from ..shading.material import textures_of
from ..snapshot.snapshot import Snapshot

_WORTH_FREEING = (
    48 << 20
)  # bytes of vertices, faces and pixels; for less, it is cheaper to keep the renderer's state


class DropWatch:
    """Calls `forget` once most of a snapshot's geometry has died, unless the watch is dropped first."""

    def __init__(
        self, snapshot: Snapshot, geometries: Sequence[Geometry], forget: Callable[[], None]
    ) -> None:
        sizes = [
            each.shape.stored_vertices.nbytes + each.shape.layout.topology.primitives.nbytes
            for each in geometries
        ]
        images = {
            id(texture._image): 4 * math.prod(texture.size)
            for material in snapshot.items.materials
            for _, texture in textures_of(material)
        }
        if sum(sizes) + sum(images.values()) < _WORTH_FREEING:
            return
        left = sum(sizes) / 2

        def watch(geometry: Geometry, size: int) -> object:
            def died(_: object) -> None:
                nonlocal left
                left -= size
                if left < 0:
                    forget()

            return weakref.ref(geometry, died)

        self._references = list(map(watch, geometries, sizes, strict=True))
