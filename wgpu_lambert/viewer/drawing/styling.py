"""The viewer's changes to materials, sizes and lights. They are made to snapshots, never to the scene."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..._util.arrays import Floats
from ...color import RGBA
from ...dataset.appearance import USUAL_EDGES, shading_changes
from ...geometry.shape import Shape
from ...shading.light import KEY_LIGHT
from ...shading.material import Material
from ...shading.sky import Sky
from ...snapshot.bounds import exact_bounds
from ...snapshot.snapshot import Items, Lights, Snapshot
from ..remembering import remembering
from .formula_file import LiveFormula

Changes = tuple[tuple[str, Any], ...]  # fields of Material and their new values, or a LiveFormula


class Shading(NamedTuple):
    """A lighting model that the viewer can step to."""

    name: str
    changes: Changes


UNITY_SHADERS = {
    "basic_diffuse": "Unity basic diffuse",
    "diffuse_vertex_level": "Unity vertex level",
    "diffuse_pixel_level": "Unity pixel level",
}
_NAMES = UNITY_SHADERS | {
    "lambert": "Lambert",
    "half_lambert": "half-Lambert",
    "phong": "Phong",
    "blinn_phong": "Blinn-Phong",
    "unlit": "unlit",
}
SHADINGS = (
    Shading("the scene's own", ()),
    *(Shading(name, tuple(shading_changes(key).items())) for key, name in _NAMES.items()),
)
_WIDTH_OF_LINES = {"wireframe": "wireframe_width", "edges": "edge_width"}  # fields of Material


def lines(field: str, width: float) -> Changes:
    """Return the changes that draw "wireframe" or "edges", `width` pixels wide."""
    color = USUAL_EDGES if field == "edges" else shading_changes(field)[field]
    return (field, color), (_WIDTH_OF_LINES[field], width)


class PixelScaler:
    """Scales the widths of points, lines and edges from logical to physical pixels, for a HiDPI screen."""

    def __init__(self) -> None:
        self._pixel_ratio = 1.0
        self._scaled_shapes: dict[Shape, Shape] = {}
        self._snapshot, self._shapes = remembering(self._scaled), remembering(self._shapes_scaled)
        self._items = remembering(_items_scaled)

    def apply(self, snapshot: Snapshot, pixel_ratio: float) -> Snapshot:
        """Return `snapshot` for a screen with so many physical pixels to a logical one."""
        if pixel_ratio != self._pixel_ratio:
            self._pixel_ratio, self._scaled_shapes = pixel_ratio, {}
        return snapshot if pixel_ratio == 1 else self._snapshot(snapshot, self._pixel_ratio)

    def _scaled(self, snapshot: Snapshot, ratio: float) -> Snapshot:
        shapes, items = self._shapes(snapshot.shapes, ratio), self._items(snapshot.items, ratio)
        return replace(snapshot, shapes=shapes, items=items)

    def _shapes_scaled(self, shapes: tuple[Shape, ...], ratio: float) -> tuple[Shape, ...]:
        self._scaled_shapes = {
            shape: self._scaled_shapes.get(shape) or replace(shape, pixel_width=shape.pixel_width * ratio)
            for shape in shapes
            if shape.pixel_width
        }
        return tuple(self._scaled_shapes.get(shape, shape) for shape in shapes)


def _items_scaled(items: Items, ratio: float) -> Items:
    def scaled(material: Material) -> Material:
        drawn = (width for field, width in _WIDTH_OF_LINES.items() if getattr(material, field))
        widths = {width: getattr(material, width) * ratio for width in drawn}
        return replace(material, **widths) if widths else material

    return replace(items, materials=tuple(map(scaled, items.materials)))


class Stylist:
    """Changes the materials of snapshots, and swings their lights and their sky."""

    def __init__(self) -> None:
        self._changed_items = lru_cache(maxsize=1)(_with_materials_changed)
        self._light_turn: Floats | None = None
        self._swung = remembering(_swung)
        self._light_centre = np.zeros(3)
        self._turned_sky = lru_cache(maxsize=1)(_sky_turned)
        self._sky_degrees = 0.0
        self.with_background = remembering(_with_background)

    def turn_lights(self, turn: Floats, snapshot: Snapshot, view_from_world: Floats) -> None:
        """Swing every light about the scene's centre, by a (3, 3) `turn` given in the camera's axes."""
        if self._light_turn is None:
            self._light_turn, self._light_centre = np.eye(3), exact_bounds(snapshot).mean(axis=0)
        in_world = view_from_world.T @ turn @ view_from_world
        self._sky_degrees += _degrees_about(snapshot.up, in_world)  # A sky stays upright.
        if not snapshot.has_key_light:  # the default key light follows the camera, and keeps its axes
            turn = in_world
        self._light_turn = turn @ self._light_turn

    def reset_lights(self) -> None:
        """Put the lights back where the scene has them."""
        self._light_turn, self._sky_degrees = None, 0.0

    def apply(self, snapshot: Snapshot, changes: Changes, view_from_world: Floats) -> Snapshot:
        """Return `snapshot` with `changes` to every material, and its lights as they have been turned."""
        items = self._changed_items(snapshot.items, changes) if changes else snapshot.items
        lights = self._turned_lights(snapshot, view_from_world)
        ambient = snapshot.ambient
        if isinstance(ambient, Sky) and self._sky_degrees:
            ambient = self._turned_sky(ambient, self._sky_degrees)
        if items is snapshot.items and lights is snapshot.lights and ambient is snapshot.ambient:
            return snapshot
        return replace(snapshot, items=items, lights=lights, ambient=ambient)

    def _turned_lights(self, snapshot: Snapshot, view_from_world: Floats) -> Lights:
        lights, turn, centre = snapshot.lights, self._light_turn, self._light_centre
        if turn is None or not (lights.lights or snapshot.has_key_light):
            return lights
        if snapshot.has_key_light:
            in_opencv_axes = np.multiply(KEY_LIGHT.direction, (1, -1, -1))
            direction = view_from_world.T @ turn @ in_opencv_axes
            return Lights((KEY_LIGHT,), np.zeros((1, 1, 3)), direction.reshape(1, 1, 3), uses_key_light=False)
        return self._swung(lights, turn, centre)


def _swung(lights: Lights, turn: Floats, centre: Floats) -> Lights:
    positions = centre + (lights.positions - centre) @ turn.T
    return Lights(lights.lights, positions, lights.directions @ turn.T, uses_key_light=False)


def _with_background(snapshot: Snapshot, background: RGBA) -> Snapshot:
    return replace(snapshot, background=background)


def _with_materials_changed(items: Items, changes: Changes) -> Items:
    fields = [dict(changes) for _ in items.materials]
    for name, value in changes:
        if isinstance(value, LiveFormula):
            for own, formula in zip(fields, value.for_each(items.materials), strict=True):
                own[name] = formula
    changed = (replace(each, **own) for each, own in zip(items.materials, fields, strict=True))
    return replace(items, materials=tuple(changed))


def _sky_turned(sky: Sky, degrees: float) -> Sky:
    return Sky(sky, sky.intensity, sky.rotation + degrees)


def _degrees_about(axis: Floats, turn: Floats) -> float:
    """Return how far a (3, 3) rotation twists about a (3,) unit axis, counter-clockwise."""
    # These are its quaternion's vector and scalar parts, each times four times the scalar.
    vector, scalar = (turn - turn.T)[(2, 0, 1), (1, 2, 0)], 1 + np.trace(turn)
    return float(np.degrees(2 * np.arctan2(vector @ axis, scalar)))
