"""Setting a scene's table to one moment of its animations, or making a `per_view` of many. Hold its lock."""

import operator
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._util.arrays import Array, Floats
from ..._util.transform import joined
from ...animation.played import PlayedMatrices
from ...animation.rig import Poses, Rig
from ...errors import LoadWarning
from ...geometry.base import Geometry, set_pose
from ...snapshot.motion import Deferred
from ..table import LINEAR, TRANSLATION, NodeTable
from .cast import Cast
from .model import PARTS, matrices_of
from .performance import Performance

type Animations = str | int | Sequence[str | int] | None
"""One animation by its name or number, several to play together, or None for the first."""

_MOST_NAMED = 12  # in a message


class _Movers:
    """The (m,) `rows` that one cast moves, with a copy of what they have that no clip drives."""

    def __init__(self, table: NodeTable, cast: Cast, names: Sequence[str], times: Floats) -> None:
        # What only an earlier pose drove returns to how the file has it.
        own = _own(cast, names)
        driven = cast.model.driven_by(tuple(sorted({*own, *cast.posed_by})))
        self.performance = Performance(cast.model, own, driven, times)
        members = np.flatnonzero(np.append(driven.moves, False)[cast.roles])  # -1 indexes the last
        rows, is_alive = table.rows_of(cast.ids[members])
        members, self.rows = members[is_alive], rows[is_alive]
        for row in self.rows[np.isnan(table.rotation[self.rows, 0])].tolist():
            table.parts(row)
        self._roles, self._factors = cast.roles[members], cast.factors[members, None, None]
        self._offsets = cast.offsets[members, :, None]
        self._own = {path: getattr(table, path)[self.rows, :, None] for path in PARTS}

    def parts_in(self, block: slice) -> dict[str, Floats]:
        """Return the rows' (m, 3|4, B) PARTS in a block of views."""
        played, driven = self.performance.moments_in(block)[0], self.performance.driven.paths
        parts = {path: played[path][self._roles] for path in PARTS}
        parts["translation"] = parts["translation"] * self._factors + self._offsets
        parts["scale"] *= self._factors
        return {
            path: np.where(driven[path][self._roles, None, None], parts[path], self._own[path])
            for path in PARTS
        }

    def matrices_in(self, block: slice) -> list[Floats]:
        """Return their (B, m, 3, 4) matrices, as `Deferred` takes them."""
        return [matrices_of(self.parts_in(block)).transpose(3, 0, 1, 2)]


def durations(table: NodeTable) -> dict[str, float]:
    """Return the seconds of each animation. Models that have one of the same name play it together."""
    seconds: dict[str, float] = {}
    for cast in table.living_casts():
        for name, clip in cast.model.clips.items():
            seconds[name] = max(clip.seconds, seconds.get(name, 0.0))
    return seconds


def pose(table: NodeTable, time: float, animation: Animations) -> None:
    """Set the nodes and the geometry to a moment."""
    names, casts, poses = _chosen(table, animation), [], dict[Rig, Poses]()
    for cast in table.casts:
        movers = _Movers(table, cast, names, np.array([time]))
        rows, parts = movers.rows, movers.parts_in(slice(0, 1))
        table.translation[rows], table.rotation[rows], table.scale[rows] = (
            parts[path][..., 0] for path in PARTS
        )
        table.linear[rows] = matrices_of(parts)[:, :, :3, 0]
        table.changed |= (LINEAR | TRANSLATION) * (len(rows) > 0)
        casts.append(replace(cast, posed_by=_own(cast, names)))
        poses |= movers.performance.poses()
    table.casts = tuple(casts)
    for geometry, each in {table.thing[row]: each for row, each in _rows_in(table, poses)}.items():
        set_pose(geometry, each)


def per_view_for(table: NodeTable, times: Floats, animation: Animations) -> dict[Any, dict[str, Any]]:
    """Return the `per_view` for (N,) times."""
    names, per_view, poses = _chosen(table, animation), dict[Any, dict[str, Any]](), dict[Rig, Poses]()
    for cast in table.casts:
        movers = _Movers(table, cast, names, times)
        matrices = movers.performance.deferred(movers.matrices_in)
        for nth, row in enumerate(movers.rows.tolist()):
            played = PlayedMatrices(movers.performance.views, partial(_matrices_of_one, matrices, nth))
            per_view[table.node(row)] = {"matrix": played}
        poses |= movers.performance.poses()
    for row, vertices in _rows_in(table, poses):
        node = table.node(table.parent.item(row) if table.is_instance(row) else row)
        per_view.setdefault(node, {})["vertices"] = vertices
    if not per_view:  # it must still say how many views there are
        row = int(table.alive.argmax())
        per_view[table.node(row)] = {"visible": table.visible[row].repeat(len(times))}
    return per_view


def _matrices_of_one(matrices: Deferred, nth: int, views: Array) -> Floats:
    rows = matrices.take(views)[0][:, nth]
    return joined(rows[..., :3], rows[..., 3])


def listed(names: Collection[str]) -> str:
    """Return the names of animations, for a message."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(repr, list(names)[:_MOST_NAMED])) + more


def _chosen(table: NodeTable, animation: Animations) -> list[str]:
    """Return the names that `animation` stands for, and warn of what they leave out."""
    known = list(durations(table))
    if not known:
        raise ValueError("the scene has no animations")
    names = []
    for each in animation if isinstance(animation, list | tuple) else [0 if animation is None else animation]:
        if not (isinstance(each, str) or hasattr(each, "__index__")):
            raise TypeError(f"animation must be a name, a number or a list of them, not {each!r}")
        if not (each in known if isinstance(each, str) else 0 <= operator.index(each) < len(known)):
            raise ValueError(f"the scene has no animation {each!r}: it has {listed(known)}")
        names.append(each if isinstance(each, str) else known[each])
    for cast in table.casts:
        for name in _own(cast, names):
            if left_out := cast.model.clips[name].left_out:
                message = f"these parts of the animation {name!r} are left out: {'; '.join(left_out)}"
                warnings.warn(LoadWarning(message), stacklevel=4)
    return names


def _own(cast: Cast, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name in cast.model.clips)


def _rows_in(table: NodeTable, poses: dict[Rig, Poses]) -> Iterator[tuple[int, Poses]]:
    """Yield each row whose geometry has one of these rigs, with the rig's poses."""
    for row, thing in enumerate(table.thing[: table.count].tolist() if poses else ()):
        if isinstance(thing, Geometry) and thing.shape.rig in poses:
            yield row, poses[thing.shape.rig]
