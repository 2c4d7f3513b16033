"""Setting a scene's table to one moment of its animations, or making a `per_view` of many. Hold its lock."""

import operator
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats
from ...animation.rig import Poses, Rig
from ...errors import LoadWarning
from ...geometry.mesh import Geometry, set_pose
from ..table import LINEAR, TRANSLATION, NodeTable
from .cast import Cast
from .model import PARTS, matrices_of

type Animations = str | int | Sequence[str | int] | None
"""One animation by its name or number, several to play together, or None for the first."""

_MOST_NAMED = 12  # in an error's message


class _Changes(NamedTuple):
    """What one cast does at N times: the (N, m, 3|4) `parts` of its (m,) `rows`, and its rigs' `poses`."""

    rows: Array
    parts: dict[str, Floats]
    poses: dict[Rig, Poses]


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
        rows, parts, of_cast = _changes(table, cast, names, np.array([time]))
        table.translation[rows], table.rotation[rows], table.scale[rows] = (parts[path][0] for path in PARTS)
        table.linear[rows] = matrices_of(parts)[0, :, :3, :3]
        table.changed |= (LINEAR | TRANSLATION) * (len(rows) > 0)
        casts.append(replace(cast, posed_by=_own(cast, names)))
        poses |= of_cast
    table.casts = tuple(casts)
    for geometry, each in {table.thing[row]: each for row, each in _rows_in(table, poses)}.items():
        set_pose(geometry, each)


def per_view_for(table: NodeTable, times: Floats, animation: Animations) -> dict[Any, dict[str, Any]]:
    """Return the `per_view` for (N,) times."""
    names, per_view, poses = _chosen(table, animation), {}, dict[Rig, Poses]()
    for cast in table.casts:
        rows, parts, of_cast = _changes(table, cast, names, times)
        matrices = matrices_of({path: each.swapaxes(0, 1) for path, each in parts.items()})
        for row, each in zip(rows.tolist(), matrices, strict=True):
            per_view[table.node(row)] = {"matrix": each}
        poses |= of_cast
    for row, vertices in _rows_in(table, poses):
        node = table.node(table.parent.item(row) if table.is_instance(row) else row)
        per_view.setdefault(node, {})["vertices"] = vertices
    return per_view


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
            listed = ", ".join(map(repr, known[:_MOST_NAMED])) + " and more" * (len(known) > _MOST_NAMED)
            raise ValueError(f"the scene has no animation {each!r}: it has {listed}")
        names.append(each if isinstance(each, str) else known[each])
    for cast in table.casts:
        for name in _own(cast, names):
            if left_out := cast.model.clips[name].left_out:
                message = f"these parts of the animation {name!r} are left out: {'; '.join(left_out)}"
                warnings.warn(LoadWarning(message), stacklevel=4)
    return names


def _own(cast: Cast, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name in cast.model.clips)


def _changes(table: NodeTable, cast: Cast, names: Sequence[str], times: Floats) -> _Changes:
    """Play some animations. What only an earlier pose drove returns to how the file has it."""
    model, own = cast.model, _own(cast, names)
    driven, moments = model.driven_by((*own, *cast.posed_by)), model.at(own, times)
    is_moved = np.append(np.any([driven[path] for path in PARTS], axis=0), False)  # -1 indexes the last
    members = np.flatnonzero(is_moved[cast.roles])
    rows, is_alive = table.rows_of(cast.ids[members])
    members, rows = members[is_alive], rows[is_alive]
    for row in rows[np.isnan(table.rotation[rows, 0])].tolist():
        table.parts(row)
    roles, factors = cast.roles[members], cast.factors[members, None]
    parts = {path: moments.parts[path].take(roles, axis=1) for path in PARTS}
    parts["translation"] = parts["translation"] * factors + cast.offsets[members]
    parts["scale"] *= factors
    for path in PARTS:  # what is not driven stays as the user has it
        is_own = ~driven[path][roles]
        parts[path][:, is_own] = getattr(table, path)[rows[is_own]]
    return _Changes(rows, parts, model.poses(moments, driven))


def _rows_in(table: NodeTable, poses: dict[Rig, Poses]) -> Iterator[tuple[int, Poses]]:
    """Yield each row whose geometry has one of these rigs, with the rig's poses."""
    for row, thing in enumerate(table.thing[: table.count].tolist() if poses else ()):
        if isinstance(thing, Geometry) and thing.shape.rig in poses:
            yield row, poses[thing.shape.rig]
