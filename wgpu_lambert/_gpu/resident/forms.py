"""The forms in which primitives are drawn, and the shapes that some of those need in place of the scene's."""

from collections.abc import Mapping
from dataclasses import replace
from enum import IntEnum

import numpy as np

from ..._util.arrays import Array, same_objects
from ...animation.rig import PerViewVertices
from ...geometry.shape import Shape
from ...output.table import Need
from .materials import ResidentMaterials
from .sides import CULL_NONE, Draws

_WIDEST_UNJOINED = 2.0  # pixels; the gap at a joint of such lines is under one pixel


class Form(IntEnum):
    """Each has shaders of its own. types.wgsl has sets of them, in which a form is the bit `1 << form`."""

    FACE = 0
    SQUARE = 1
    SPHERE = 2
    DISC = 3
    LINE = 4
    JOINED_LINE = 5
    EDGE = 6
    JOINED_EDGE = 7

    @property
    def is_bead(self) -> bool:
        return self in (Form.SPHERE, Form.DISC)

    @property
    def is_solid(self) -> bool:
        """As `Shape.is_solid`."""
        return self is Form.FACE or self.is_bead

    @property
    def is_edge(self) -> bool:
        return self >= Form.EDGE

    @property
    def triangles(self) -> int:
        """How many ids the compute rasteriser gives each primitive: see `triangle_bits` in WGSL."""
        return 8 if self in (Form.JOINED_LINE, Form.JOINED_EDGE) else 2 if self >= Form.LINE else 1


def form_of(shape: Shape) -> Form:
    """Return the form of one of `FormedShapes.shapes`."""
    match shape.kind:
        case "triangles":
            return Form.FACE
        case "points" if shape.radius is None:
            return Form.SQUARE
        case "points":
            return Form.SPHERE if shape.stored_normals is None else Form.DISC
        case "lines":
            return Form.LINE if shape.layout.topology.primitives.shape[1] == 2 else Form.JOINED_LINE
    return Form.EDGE if shape.pixel_width <= _WIDEST_UNJOINED else Form.JOINED_EDGE


class FormedShapes:
    """`shapes` and their `vertices` as they were given, but with joints for thick lines, normals for clouds
    that are lit, and an entry added for the edges of each mesh that shows them.

    Each of these stays the same object while what it was made from does.
    """

    def __init__(self) -> None:
        self.shapes: tuple[Shape, ...] = ()
        self.vertices: Mapping[int, PerViewVertices] = {}
        self.has_lit_squares = False
        self._given: tuple[object, ...] = (None,)
        self._needs: frozenset[str] = frozenset()
        self._made: dict[tuple[Shape, float], Shape] = {}
        self._outlined: list[tuple[int, float]] = []  # a shape, and the width of its edges
        self._edge_draws: Draws | None = None
        self._joined_draws: tuple[Draws, ...] = ()

    def update(
        self,
        shapes: tuple[Shape, ...],
        vertices: Mapping[int, PerViewVertices],
        draws: Draws,
        materials: ResidentMaterials,
        needs: frozenset[Need],
    ) -> None:
        """Take the shapes of some draws. Only what a picture `needs` is made, and it is kept for the next."""
        given = shapes, draws, materials.edge_widths, materials.edge_material, materials.is_lit
        needed = needs & {"materials", "lights"} | (self._needs if shapes is self._given[0] else frozenset())
        if not same_objects(given[1:], self._given[1:]) or needed != self._needs:
            self._plan_edges(draws, len(shapes), materials, "materials" in needed)
        if not same_objects(given, self._given) or needed != self._needs:
            self._given, self._needs = given, needed
            self._make(shapes, draws, materials, "lights" in needed)
        of_edges = {
            len(shapes) + nth: vertices[index]
            for nth, (index, _) in enumerate(self._outlined)
            if index in vertices
        }
        self.vertices = {**vertices, **of_edges} if of_edges else vertices

    def with_edges(self, draws: Draws) -> Draws:
        """Return these draws, followed by those of the edges."""
        if self._edge_draws is None:
            return draws
        if not same_objects((draws, self._edge_draws), self._joined_draws[:2]):
            joined = Draws(*map(np.append, draws, self._edge_draws, strict=True))
            self._joined_draws = draws, self._edge_draws, joined
        return self._joined_draws[2]

    def _plan_edges(self, draws: Draws, shape_count: int, materials: ResidentMaterials, shown: bool) -> None:
        self._outlined, self._edge_draws = [], None
        if not (shown and materials.edge_widths.any()):
            return
        # The backs of a doubled mesh are a second draw of its item, and need no edges of their own.
        is_first = draws.item == np.arange(len(draws.item))
        own: Array = np.flatnonzero(is_first & (materials.edge_widths.take(draws.material) > 0))
        material: Array = draws.material.take(own)
        widths, width = np.unique(materials.edge_widths, return_inverse=True)
        keys: Array = draws.shape.take(own) * len(widths) + width.take(material)
        pairs, pair = np.unique(keys, return_inverse=True)
        self._outlined = list(
            zip((pairs // len(widths)).tolist(), widths[pairs % len(widths)].tolist(), strict=True)
        )
        self._edge_draws = Draws(
            own, shape_count + pair, materials.edge_material.take(material), np.full(len(own), CULL_NONE)
        )

    def _make(
        self, shapes: tuple[Shape, ...], draws: Draws, materials: ResidentMaterials, is_lit: bool
    ) -> None:
        old, self._made, formed = self._made, {}, list(shapes)
        others = [index for index, shape in enumerate(shapes) if not shape.is_solid]
        lit = set(np.unique(draws.shape[materials.is_lit[draws.material]]).tolist() if others else ())
        self.has_lit_squares = not lit.isdisjoint(others)

        def kept(shape: Shape, width: float, made: Shape) -> Shape:
            return self._made.setdefault((shape, width), old.get((shape, width), made))

        for index in others:
            shape = shapes[index]
            if shape.kind == "points" and is_lit and index in lit and shape.stored_normals is None:
                formed[index] = shape.with_estimated_normals
            elif shape.kind == "lines" and shape.pixel_width > _WIDEST_UNJOINED and shape.layout.joined:
                formed[index] = kept(shape, 0, replace(shape, layout=shape.layout.joined))
        formed += [
            kept(shapes[index], width, _edges_of(shapes[index], width)) for index, width in self._outlined
        ]
        if (as_tuple := tuple(formed)) != self.shapes:
            self.shapes = shapes if as_tuple == shapes else as_tuple


def _edges_of(shape: Shape, width: float) -> Shape:
    edges = shape.layout.topology.edges
    return Shape("edges", shape.stored_vertices, edges, width, rig=shape.rig, pose=shape.pose)
