"""The viewer's changes to materials, sizes and lights. They are made to snapshots, never to the scene.

The renderer skips uploading any part of a snapshot that is the same object as last time. So the classes here
remember what they made, and return that very object for as long as its source is unchanged.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..._util.arrays import Floats
from ...dataset.appearance import shading_changes
from ...geometry.shape import Shape
from ...shading.light import KEY_LIGHT
from ...shading.sky import Sky
from ...snapshot.bounds import exact_bounds
from ...snapshot.snapshot import Items, Lights, Snapshot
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


def wireframe(width: float) -> Changes:
    """Return the changes that draw every triangle's edges, `width` pixels wide."""
    return *shading_changes("wireframe").items(), ("wireframe_width", width)


class _Scaled(NamedTuple):
    source: Snapshot
    result: Snapshot


class PointAndLineScaler:
    """Scales the sizes of points and lines from logical to physical pixels, for a HiDPI screen."""

    def __init__(self) -> None:
        self._pixel_ratio = 1.0
        self._scaled_shapes: dict[Shape, Shape] = {}
        self._latest: _Scaled | None = None

    def apply(self, snapshot: Snapshot, pixel_ratio: float) -> Snapshot:
        """Return `snapshot` for a screen with so many physical pixels to a logical one."""
        if pixel_ratio != self._pixel_ratio:
            self._pixel_ratio, self._scaled_shapes, self._latest = pixel_ratio, {}, None
        if pixel_ratio == 1:
            return snapshot
        if self._latest is None or self._latest.source.shapes is not snapshot.shapes:
            self._scaled_shapes = {
                shape: self._scaled_shapes.get(shape)
                or replace(shape, pixel_width=shape.pixel_width * pixel_ratio)
                for shape in snapshot.shapes
                if shape.pixel_width
            }
            shapes = tuple(self._scaled_shapes.get(shape, shape) for shape in snapshot.shapes)
            self._latest = _Scaled(snapshot, replace(snapshot, shapes=shapes))
        elif self._latest.source is not snapshot:
            self._latest = _Scaled(snapshot, replace(snapshot, shapes=self._latest.result.shapes))
        return self._latest.result


class _Turned(NamedTuple):
    source: Lights
    result: Lights


class Stylist:
    """Changes the materials of snapshots, and swings their lights and their sky."""

    def __init__(self) -> None:
        self._changed_items = lru_cache(maxsize=1)(_with_materials_changed)
        self._light_turn: Floats | None = None
        self._turned: _Turned | None = None
        self._light_centre = np.zeros(3)
        self._turned_sky = lru_cache(maxsize=1)(_sky_turned)
        self._sky_degrees = 0.0

    def turn_lights(self, turn: Floats, snapshot: Snapshot, view_from_world: Floats) -> None:
        """Swing every light about the scene's centre, by a (3, 3) `turn` given in the camera's axes."""
        if self._light_turn is None:
            self._light_turn, self._light_centre = np.eye(3), exact_bounds(snapshot).mean(axis=0)
        in_world = view_from_world.T @ turn @ view_from_world
        self._sky_degrees += _degrees_about(snapshot.up, in_world)  # A sky stays upright.
        if not snapshot.has_key_light:  # the default key light follows the camera, and keeps its axes
            turn = in_world
        self._light_turn, self._turned = turn @ self._light_turn, None

    def reset_lights(self) -> None:
        """Put the lights back where the scene has them."""
        self._light_turn = self._turned = None
        self._sky_degrees = 0.0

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
        if self._turned is None or self._turned.source is not lights:
            positions = centre + (lights.positions - centre) @ turn.T
            self._turned = _Turned(
                lights,
                Lights(lights.lights, positions, lights.directions @ turn.T, uses_key_light=False),
            )
        return self._turned.result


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
