"""Which sides of each mesh are drawn, where a scene has faces that lie back to back.

The two faces of a pair are often in different meshes, since they differ in material. So meshes that stand in
the same place in every view are searched together, once, in the pose that they were made in.
"""

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array, same_objects
from ..._util.grouping import first_equal, first_with_key, maybe_among
from ...animation.rig import PerViewVertices, Poses
from ...geometry.derived.doubled import doubled_faces, overlapping
from ...geometry.shape import Shape, Topology
from ...snapshot.snapshot import Items, Snapshot
from ..shaders.source import TYPES, constant

CULL_NONE, CULL_BACK, CULL_FRONT = 0, constant(TYPES, "CULL_BACK"), constant(TYPES, "CULL_FRONT")
Meshes = tuple[Topology, ...]
_MANY_MESHES = 8
_NO_ITEMS = np.zeros(0, dtype=np.intp)


class Doubling(NamedTuple):
    """For each of some meshes, which faces have no other at their backs, or None if that is all of them.

    `welds` are (2, W) pairs of vertices that coincide, numbered through all the meshes.
    """

    single: list[Array | None]
    welds: Array


class Draws(NamedTuple):
    """For each draw: its `item`, its index into `Sides.shapes`, its `material`, and its `cull_flags`."""

    item: Array
    shape: Array
    material: Array
    cull_flags: Array


class Sides:
    """`draws` has an entry for each item, and one more for the backs of a doubled mesh's single faces.

    `shapes` and `vertices` are the snapshot's, with an entry added for each such set of backs.
    """

    def __init__(self) -> None:
        self.draws = Draws(_NO_ITEMS, _NO_ITEMS, _NO_ITEMS, _NO_ITEMS)
        self.shapes: tuple[Shape, ...] = ()
        self.vertices: Mapping[int, PerViewVertices] = {}
        self._items: Items | None = None
        self._given: tuple[Shape, ...] = ()
        self._topologies: list[Topology] = []
        self._alone = self._touching = self._place = _NO_ITEMS
        self._placed_for: tuple[object, ...] = ()
        self._found: list[tuple[list[int], Doubling, Array]] = []  # shapes, their doubled faces, and items
        self._still_doubled: list[bool] | None = None
        self._backs: list[tuple[int, Array]] = []  # a shape, and which of its faces are single
        self._cull_flags = _NO_ITEMS
        self._is_thorough = False

    def update(self, snapshot: Snapshot, cull_flags: Array, thorough: bool) -> None:
        """Take a snapshot, and the (M,) flags for culling of its materials.

        A `thorough` search computes normals, which show every doubled face. Any other tries a sample.
        """
        items, shapes = snapshot.items, snapshot.shapes
        is_new = items is not self._items or thorough > self._is_thorough
        if shapes is not self._given:
            topologies = [shape.layout.topology for shape in shapes]
            is_new |= topologies != self._topologies
            self._given, self._topologies = shapes, topologies
        if is_new:
            self._items, self._cull_flags, self._is_thorough = items, cull_flags[items.material], thorough
            self._find_candidates(items, shapes)
            self._found, self._still_doubled, self._placed_for = [], None, ()
        if len(self._touching) or (is_new and len(self._alone)):
            self._regroup(snapshot, is_new)
        still_doubled = [
            _is_still_doubled(snapshot, indices, doubling) for indices, doubling, _ in self._found
        ]
        if still_doubled != self._still_doubled:
            self._still_doubled = still_doubled
            self._plan(items, len(shapes))
        self._add_backs(snapshot)

    def _find_candidates(self, items: Items, shapes: tuple[Shape, ...]) -> None:
        """Sort the items that show their fronts into those whose meshes touch another, and other suspects."""
        self._alone = self._touching = _NO_ITEMS
        if self._cull_flags.all():
            return
        is_mesh = np.array([shape.kind == "triangles" and shape.count > 0 for shape in shapes], dtype=bool)
        candidates = np.flatnonzero(is_mesh[items.shape] & (self._cull_flags != CULL_FRONT))
        shape = items.shape[candidates]
        touches, used = np.zeros(len(shapes), dtype=bool), np.flatnonzero(np.bincount(shape))
        if len(used) > 1:
            touches[used] = _touch_others([self._topologies[index] for index in used.tolist()])
        # Most meshes that touch no other are cleared at once, by their normals.
        is_suspect = np.zeros(len(shapes), dtype=bool)
        for index in used[~touches[used]].tolist():
            is_suspect[index] = len(_corners_to_test(self._topologies[index], self._is_thorough)) > 0
        self._alone, self._touching = candidates[is_suspect[shape]], candidates[touches[shape]]

    def _regroup(self, snapshot: Snapshot, is_new: bool) -> None:
        """Find the doubled faces among the items that stand together."""
        placed_for = snapshot.linear, snapshot.translation, snapshot.visible
        if not is_new and same_objects(placed_for, self._placed_for):
            return
        self._placed_for, place = placed_for, _first_in_same_place(snapshot, self._touching)
        if not is_new and np.array_equal(place, self._place):
            return
        self._place, self._still_doubled = place, None

        # Places that hold the same meshes, such as copies of one model, need only one search between them.
        # They are found by a hash of their shapes: a sum of one arbitrary number for each.
        items = np.append(self._touching, self._alone)
        place, shape = np.append(place, np.arange(len(place), len(items))), snapshot.items.shape[items]
        sums = np.bincount(place, np.sin(np.square(1.0 + shape)) + 2)[place]
        order = np.argsort(sums, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(sums[order])) + 1)
        sets = [sorted(set(shape[group].tolist())) for group in groups]
        meshes = [tuple(self._topologies[index] for index in indices) for indices in sets]
        found = _search(meshes, self._is_thorough)
        self._found = [
            (indices, doubling, items[group])
            for indices, doubling, group in zip(sets, found, groups, strict=True)
            if doubling is not None
        ]

    def _plan(self, items: Items, shape_count: int) -> None:
        cull_flags, self._backs = self._cull_flags.copy(), []
        more_items, more_shapes = [np.arange(len(cull_flags))], [items.shape]
        for (indices, doubling, members), holds in zip(self._found, self._still_doubled or (), strict=True):
            members = members[(self._cull_flags[members] == CULL_NONE) & holds]
            has_doubles = np.array([single is not None for single in doubling.single])
            nth = np.searchsorted(indices, items.shape[members])
            cull_flags[members[has_doubles[nth]]] = CULL_BACK
            for at, single in enumerate(doubling.single):
                if single is not None and single.any() and len(chosen := members[nth == at]):
                    more_items.append(chosen)
                    more_shapes.append(np.full(len(chosen), shape_count + len(self._backs)))
                    self._backs.append((indices[at], single))
        item = np.concatenate(more_items)
        cull_flags = np.append(
            cull_flags, np.full(len(item) - len(cull_flags), CULL_FRONT, dtype=cull_flags.dtype)
        )
        self.draws = Draws(item, np.concatenate(more_shapes), items.material[item], cull_flags)
        self.shapes = ()

    def _add_backs(self, snapshot: Snapshot) -> None:
        shapes, count = snapshot.shapes, len(snapshot.shapes)
        if not self._backs:
            self.shapes, self.vertices = shapes, snapshot.vertices
            return
        if self.shapes[:count] != shapes:
            backs = [replace(shapes[index], drawn_faces=single) for index, single in self._backs]
            self.shapes = (*shapes, *backs)
        self.vertices = {
            **snapshot.vertices,
            **{
                count + nth: snapshot.vertices[index]
                for nth, (index, _) in enumerate(self._backs)
                if index in snapshot.vertices
            },
        }


def _first_in_same_place(snapshot: Snapshot, items: Array) -> Array:
    """Return for each of some items the first of them with its transform, that the same views show."""
    if len(items) < 2:
        return np.arange(len(items))
    columns = [
        snapshot.translation,
        snapshot.linear,
        *([] if snapshot.visible is None else [snapshot.visible]),
    ]
    rows = [np.moveaxis(column.take(items, axis=1), 1, 0).reshape(len(items), -1) + 0.0 for column in columns]
    # One weighted sum tells most apart, at a small part of the cost of comparing every number.
    sums = rows[0][:, 0] + np.pi * rows[0][:, 1] + np.e * rows[0][:, 2]
    if np.diff(np.sort(sums)).all():
        return np.arange(len(items))
    return first_equal(np.hstack(rows).view(np.uint64))


def _touch_others(meshes: Sequence[Topology]) -> Array:
    """Return which meshes, by a sample, have a position in common with another of them."""
    keys = np.concatenate([mesh.position_keys for mesh in meshes])
    shared = np.flatnonzero(maybe_among(keys, np.concatenate([mesh.sampled_keys for mesh in meshes])))
    owner = np.searchsorted(np.cumsum([len(mesh.rest_vertices) for mesh in meshes]), shared, side="right")
    first_owner = owner[first_with_key(keys[shared])]
    touches = np.zeros(len(meshes), dtype=bool)
    touches[owner[owner != first_owner]] = touches[first_owner[owner != first_owner]] = True
    return touches


# The results of earlier searches, by the first mesh of a set and then by weak references to all of them.
# An entry goes when that first mesh does, and keeps no mesh alive.
_searched: weakref.WeakKeyDictionary[Topology, dict[tuple[object, ...], Doubling | None]] = (
    weakref.WeakKeyDictionary()
)
_MOST_REMEMBERED = 8  # sets that begin with one mesh


def _search(sets: list[Meshes], thorough: bool) -> list[Doubling | None]:
    """Return the doubled faces of each set of meshes, or None where there are none."""
    places = [(_searched.setdefault(each[0], {}), (thorough, *map(weakref.ref, each))) for each in sets]
    found = [known.get(key) for known, key in places]
    new = [nth for nth, (known, key) in enumerate(places) if key not in known]
    for nth, is_suspect in zip(new, _suspects([sets[nth] for nth in new], thorough), strict=True):
        known, key = places[nth]
        if len(known) >= _MOST_REMEMBERED:
            known.clear()
        found[nth] = known[key] = _doubling(sets[nth]) if is_suspect else None
    return found


def _corners_to_test(mesh: Topology, thorough: bool) -> Array:
    return mesh.corners_to_test if thorough else mesh.sampled_corners


def _suspects(sets: list[Meshes], thorough: bool) -> list[bool]:
    """Return whether a sample of each set has a doubled face."""
    suspects = np.zeros(len(sets), dtype=bool)
    # Where there are many meshes, a few corners of each settle most sets that are doubled at all.
    for step in (32, 1) if sum(map(len, sets)) > _MANY_MESHES else (1,):
        rest = [
            nth
            for nth, each in enumerate(sets)
            if not suspects[nth] and (each[1:] or len(_corners_to_test(each[0], thorough)))
        ]
        if rest:
            suspects[rest] = _sampled([sets[nth] for nth in rest], step, thorough)
    return suspects.tolist()


def _sampled(sets: list[Meshes], step: int, thorough: bool) -> Array:
    """Try every `step`th sampled corner of all the sets at once, and return which have a doubled one."""
    meshes = [mesh for each in sets for mesh in each]
    set_of_mesh = np.repeat(np.arange(len(sets), dtype=np.uint32), [len(each) for each in sets])
    starts = np.cumsum([0, *(mesh.primitives.size for mesh in meshes)])
    samples = [
        np.append(mesh.corners_to_test, mesh.sampled_corners)
        if thorough and each[1:] and mesh.splits_at_creases
        else _corners_to_test(mesh, thorough)
        for each in sets
        for mesh in each
    ]
    tried = [sample[::step] + start for sample, start in zip(samples, starts, strict=False)]
    keys = _joined(
        [
            mesh.position_keys ^ salt if salt else mesh.position_keys
            for mesh, salt in zip(meshes, set_of_mesh, strict=True)
        ]
    )
    corners = overlapping(*_as_one(meshes), keys, np.concatenate(tried))
    suspects = np.zeros(len(sets), dtype=bool)
    suspects[set_of_mesh[np.searchsorted(starts, corners, side="right") - 1]] = True
    return suspects


def _doubling(meshes: Meshes) -> Doubling | None:
    vertices, faces = _as_one(meshes)
    doubled, weld = doubled_faces(vertices, faces)
    if not doubled.any():
        return None
    parts = np.split(doubled, np.cumsum([len(mesh.primitives) for mesh in meshes[:-1]], dtype=int))
    is_copy = np.zeros(len(weld), dtype=bool)
    is_copy[faces[doubled]] = True
    copies = np.flatnonzero(is_copy & (weld != np.arange(len(weld))))
    return Doubling([~part if part.any() else None for part in parts], np.array([copies, weld[copies]]))


def _is_still_doubled(snapshot: Snapshot, indices: list[int], doubling: Doubling) -> bool:
    """Return whether faces that were made back to back still are, in every view, as their vertices move."""
    shapes = [snapshot.shapes[index] for index in indices]
    if all(shape.is_at_rest for shape in shapes) and snapshot.vertices.keys().isdisjoint(indices):
        return True
    poses = [_poses_to_check(snapshot.vertices.get(index), snapshot.shapes[index]) for index in indices]
    views = max(map(len, poses))
    together = np.concatenate([np.broadcast_to(each, (views, *each.shape[1:])) for each in poses], axis=1)
    here, there = together.take(doubling.welds, axis=1).swapaxes(0, 1)
    with np.errstate(invalid="ignore"):
        rounding = 8 * max(np.finfo(here.dtype).eps, 1e-12) * np.abs(here).max(axis=2, keepdims=True)
        return not (np.abs(here - there) > rounding).any()


def _poses_to_check(per_view: PerViewVertices | None, shape: Shape) -> Array:
    """Return (1 or N, V, 3) vertices. Those that a rig moves alike stay together, so one pose tells."""
    if isinstance(per_view, Poses):
        return per_view[len(per_view) // 2][None]
    return shape.vertices[None] if per_view is None else per_view


def _as_one(meshes: Sequence[Topology]) -> tuple[Array, Array]:
    """Return the vertices and faces of several meshes at rest, as those of one."""
    starts = np.cumsum([0, *(len(mesh.rest_vertices) for mesh in meshes)]).tolist()
    faces = [
        mesh.primitives + start if start else mesh.primitives
        for mesh, start in zip(meshes, starts, strict=False)
    ]
    return _joined([mesh.rest_vertices for mesh in meshes]), _joined(faces)


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
