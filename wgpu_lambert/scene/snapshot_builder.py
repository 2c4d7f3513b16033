"""Building snapshots of a scene's table, redoing only what has changed."""

from dataclasses import replace
from operator import attrgetter, is_
from typing import NamedTuple

import numpy as np

from .._util.arrays import Array, Floats, read_only, unless_equal
from .._util.transform import normalized
from ..color import RGB, RGBA
from ..geometry.attributes import AttributeTypes, attribute_types
from ..geometry.base import Geometry, last_edit
from ..geometry.shape import Shape
from ..shading.light import Light
from ..shading.material import Material, drawn_material
from ..shading.sky import Ground, Sky
from ..snapshot.hierarchy import Hierarchy, Rows, as_slice, inherit, pick
from ..snapshot.snapshot import ItemBounds, Items, Lights, Snapshot
from .table import CONTENT, EVERYTHING, LINEAR, NodeTable

_FEW = 64  # keys, for which a Python loop is quicker than numpy
_shape_of = attrgetter("_shape")
_attributes_of = attrgetter("_shape.attributes")


class SceneSettings(NamedTuple):
    """What a scene has besides its nodes."""

    ambient: RGB | Sky
    background: RGBA | None
    color_space: str
    up: Floats
    occlusion: bool


class Contents:
    """What a table's visible rows hold: geometry, as the items to draw, lights and grounds."""

    def __init__(self, table: NodeTable, shown: Array, old: Items) -> None:
        things, thing = _distinct_objects(table.thing[: table.count])
        is_geometry = np.array([isinstance(each, Geometry) for each in things], dtype=bool)
        is_light = np.array([isinstance(each, Light) for each in things], dtype=bool)
        is_ground = np.array([isinstance(each, Ground) for each in things], dtype=bool)

        self.shown = shown
        self._shown_or_hidden: list[Geometry] = things[is_geometry].tolist()
        self.light_rows = np.flatnonzero(is_light[thing] & shown)
        self.lights: tuple[Light, ...] = tuple(table.thing[self.light_rows])
        self.ground_rows = np.flatnonzero(is_ground[thing] & shown)
        self.no_lights = not is_light.any()
        directions = [getattr(light, "direction", (0, 0, -1)) for light in self.lights]
        self.light_directions = np.array(directions, dtype=np.float64).reshape(-1, 3)

        self.item_rows = np.flatnonzero(is_geometry[thing] & shown)
        self.rows: Rows = as_slice(self.item_rows)
        drawn, shape = _distinct_numbers(thing[self.rows])
        self.geometries: list[Geometry] = things[drawn].tolist()
        # The default material of points and lines depends on their style, which can change.
        self._points_and_lines = [each for each in self.geometries if each.shape.kind != "triangles"]
        self._styles = self._styles_now()
        material, materials = self._materials(table.material[self.rows], shape)
        self.items = reused_items(Items(table.ids[self.rows].copy(), shape, material, materials), old)

    @property
    def outdated(self) -> bool:
        """Whether points or lines have changed their style, and so may need another material."""
        return bool(self._points_and_lines) and self._styles_now() != self._styles

    def shapes(self, old: tuple[Shape, ...]) -> tuple[Shape, ...]:
        """Return the geometries as they are now: `old` if they are unchanged."""
        shapes = tuple(map(_shape_of, self.geometries))
        return old if shapes == old else shapes

    def attribute_types(self, old: AttributeTypes) -> AttributeTypes:
        """Return the types of the named attributes, also of hidden geometry: `old` if they are unchanged."""
        types = attribute_types(map(_attributes_of, self._shown_or_hidden))
        return old if types == old else types

    def placed_lights(self, linear: Floats, translation: Floats, old: Lights) -> Lights:
        """Return the lights, given their (1, K, 3, 3) and (1, K, 3) world transforms."""
        positions = unless_equal(translation, old.positions)
        directions = unless_equal(turned_directions(linear, self.light_directions), old.directions)
        lights = old.lights if old.lights == self.lights else self.lights
        return _reused(Lights(lights, positions, directions, self.no_lights), old)

    def _styles_now(self) -> list[str]:
        return [each.shape.style for each in self._points_and_lines]

    def _materials(self, given: Array, shape: Array) -> tuple[Array, tuple[Material, ...]]:
        """Return each item's index into the distinct materials, with defaults filled in."""
        # Each distinct pair of material and style is resolved once, however many items have it.
        styles: dict[str, int] = {}
        style = [styles.setdefault(each.shape.style, len(styles)) for each in self.geometries]
        materials, material = _distinct_objects(given)
        pairs, pair = _distinct_numbers(material * len(styles) + np.array(style, dtype=np.intp)[shape])
        numbers: dict[Material, int] = {}
        number, style_of = [], list(styles)
        for each in pairs.tolist():
            chosen = drawn_material(materials[each // len(styles)], style_of[each % len(styles)])
            number.append(numbers.setdefault(chosen, len(numbers)))
        return np.array(number, dtype=np.intp)[pair], tuple(numbers)


class SnapshotBuilder:
    """Builds a table's snapshots, sharing with the latest one whatever has not changed.

    The renderer finds out what to upload by comparing objects by identity, so an unchanged array must stay
    the same object. Hold the table's lock while using this.
    """

    def __init__(self) -> None:
        self.latest = self.latest_per_view = _EMPTY
        self.contents: Contents
        self._settings: SceneSettings | None = None
        self._geometry_token: object = None

    def build(self, table: NodeTable, settings: SceneSettings) -> Snapshot:
        """Return a snapshot of the table as it is now."""
        old, token = self.latest, last_edit.token
        edited = token is not self._geometry_token
        if not (table.changed or table.changed_since_snapshot or edited) and settings is self._settings:
            return old
        hierarchy, world_linear, world_translation = table.world()
        if table.changed_since_snapshot & CONTENT or (edited and self.contents.outdated):
            table.changed_since_snapshot = EVERYTHING
            shown = ~inherit(hierarchy.parents, ~table.visible[: table.count])
            self.contents = Contents(table, shown, old.items)
            self.latest_per_view = _EMPTY  # it may hold meshes that have been removed
        changed, contents = table.changed_since_snapshot, self.contents

        linear, translation, shapes = old.still_linear, old.still_translation, old.shapes
        types = old.attribute_types
        if changed & LINEAR:
            linear = unless_equal(pick(world_linear, contents.rows), linear)
        if changed:
            translation = unless_equal(pick(world_translation, contents.rows), translation)
        if changed & CONTENT or edited:
            shapes, types = contents.shapes(shapes), contents.attribute_types(types)
        new = Snapshot(
            items=contents.items,
            shapes=shapes,
            lights=self._lights(changed, world_linear, world_translation),
            ambient=settings.ambient,
            background=settings.background or _EMPTY.background,
            color_space=settings.color_space,
            up=settings.up,
            parents=hierarchy,
            still_linear=linear,
            still_translation=translation,
            item_bounds=_reused(
                ItemBounds(shapes, contents.items.shape, linear, _EMPTY.vertices), old.item_bounds
            ),
            vertices=_EMPTY.vertices,
            attribute_types=types,
            occlusion=settings.occlusion,
            ground=self._ground(table, settings.up),
        )
        self.latest = _reused(new, old)
        self._settings, self._geometry_token, table.changed_since_snapshot = settings, token, 0
        return self.latest

    def _ground(self, table: NodeTable, up: Floats) -> Ground | None:
        """Return the last ground that is shown, with any height measured from the world's origin."""
        if not len(self.contents.ground_rows):
            return None
        row, (_, linear, translation) = self.contents.ground_rows[-1], table.world()
        ground, old = table.thing[row], self.latest.ground
        if ground.height is not None:
            ground = replace(ground, height=(linear[0, row] @ up * ground.height + translation[0, row]) @ up)
        return old if ground == old else ground

    def _lights(self, changed: int, world_linear: Floats, world_translation: Floats) -> Lights:
        old, rows = self.latest.lights, self.contents.light_rows
        if not changed & CONTENT and not (changed and len(rows)):
            return old
        positions = pick(world_translation, rows)
        if changed & LINEAR:
            return self.contents.placed_lights(pick(world_linear, rows), positions, old)
        positions = unless_equal(positions, old.positions)
        return old if positions is old.positions else replace(old, still_positions=positions)


def turned_directions(linear: Floats, own: Floats) -> Floats:
    """Return lights' (P, K, 3) unit world directions, from (P, K, 3, 3) matrices and (K, 3) local ones."""
    directions = np.einsum("pkij,kj->pki", linear, own)
    # A scale of 0 would leave a light with no direction, so it keeps its local one.
    return np.where(directions.any(axis=2)[..., None], normalized(directions), own)


def _reused[Value](new: Value, old: Value) -> Value:
    """Return the dataclass `old` if each of its fields is the very object that `new` has, or else `new`."""
    # Cached properties come after the fields, so they are not compared.
    return old if all(map(is_, vars(new).values(), vars(old).values(), strict=False)) else new


def reused_items(new: Items, old: Items) -> Items:
    """Return `new`, sharing with `old` whatever is equal."""
    shared = Items(
        unless_equal(new.ids, old.ids),
        unless_equal(new.shape, old.shape),
        unless_equal(new.material, old.material),
        old.materials if new.materials == old.materials else new.materials,
    )
    return _reused(shared, old)


def _empty_snapshot() -> Snapshot:
    numbers, vectors = read_only(np.zeros(0, dtype=np.int32)), read_only(np.zeros((1, 0, 3)))
    linear = read_only(np.zeros((1, 0, 3, 3)))
    return Snapshot(
        items=Items(numbers, numbers, numbers, ()),
        shapes=(),
        lights=Lights((), vectors, vectors, uses_key_light=True),
        ambient=(0.0, 0.0, 0.0),
        background=(0.0, 0.0, 0.0, 0.0),
        color_space="linear",
        up=np.zeros(3),
        parents=Hierarchy(numbers, numbers),
        still_linear=linear,
        still_translation=vectors,
        item_bounds=ItemBounds((), numbers, linear),
    )


_EMPTY = _empty_snapshot()
"""What a scene's first snapshot is compared with."""


def _distinct_objects(objects: Array) -> tuple[Array, Array]:
    """Return the distinct objects by identity, in order of first use, and each one's index into them."""
    keys = np.fromiter(map(id, objects.tolist()), dtype=np.uintp, count=len(objects))
    first, index = _first_uses(keys)
    return objects[first], index


def _distinct_numbers(numbers: Array) -> tuple[Array, Array]:
    """Return the distinct numbers in order of first use, and each one's index into them."""
    first, index = _first_uses(numbers)
    return numbers[first], index


def _first_uses(keys: Array) -> tuple[Array, Array]:
    if len(keys) <= _FEW:
        first_of: dict[int, int] = {}
        firsts = [first_of.setdefault(key, at) for at, key in enumerate(keys.tolist())]
        distinct = np.array([*first_of.values()], dtype=np.intp)
        return distinct, distinct.searchsorted(firsts)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = first.argsort()
    return first[order], order.argsort()[inverse]
