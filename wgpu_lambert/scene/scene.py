"""The scene: a forest of nodes, with its ambient light and background."""

import operator
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Floats, choice, finite, flag, number, read_only
from .._util.transform import joined, unit_vector
from ..camera.camera import Camera
from ..color import RGB, RGBA, Color, rgb, rgba
from ..shading.light import PointLight, SpotLight
from ..shading.sky import Ground, Sky
from ..snapshot.bounds import exact_bounds
from ..snapshot.snapshot import Snapshot
from .animation import playing
from .node import Container, Node
from .per_view import PerView, apply_per_view
from .snapshot_builder import SceneSettings, SnapshotBuilder
from .table import EVERYTHING, NOWHERE


class _NodeList(NamedTuple):
    """A scene's nodes, and two counts of which one changes whenever a node is added or removed."""

    next_id: int
    living_count: int
    nodes: tuple[Node, ...]


_NO_NODE_LIST = _NodeList(0, 0, ())


class Scene(Container):
    """What is drawn. Threads may edit it and render it at the same time.

    `ambient` and `background` are sRGB colours; with no background it is transparent. `ambient` may also be
    a `Sky`, and with `occlusion` the geometry blocks it. `color_space` is
    "linear", which decodes sRGB, lights and encodes, or "gamma", which lights the stored values as a Unity
    Gamma project does. `up` is the (3,) axis that automatic views keep upright. A scene with no light in it
    gets a key light that moves with the camera. `cameras` lists the cameras that came with a loaded file.
    """

    __slots__ = ("_node_list", "_settings", "_snapshot_builder", "cameras")

    def __init__(
        self,
        ambient: Color | Sky = (0.35, 0.35, 0.35),
        background: Color = None,
        color_space: str = "linear",
        up: ArrayLike = (0, 1, 0),
        occlusion: bool = False,
    ) -> None:
        super().__init__()
        self._snapshot_builder = SnapshotBuilder()
        self._node_list = _NO_NODE_LIST
        self._settings = SceneSettings(
            _ambient(ambient),
            _background(background),
            _color_space(color_space),
            _up(up),
            flag(occlusion, "occlusion"),
        )
        self.cameras: list[Camera] = []

    @property
    def ambient(self) -> RGB | Sky:
        """The light that comes from everywhere: three sRGB floats, or a `Sky`."""
        return self._settings.ambient

    @ambient.setter
    def ambient(self, light: Color | Sky) -> None:
        self._change(ambient=_ambient(light))

    @property
    def occlusion(self) -> bool:
        """Whether geometry blocks the ambient light."""
        return self._settings.occlusion

    @occlusion.setter
    def occlusion(self, is_on: bool) -> None:
        self._change(occlusion=flag(is_on, "occlusion"))

    @property
    def background(self) -> RGBA | None:
        """The colour where nothing is drawn, as four sRGB floats, or None for transparent."""
        return self._settings.background

    @background.setter
    def background(self, color: Color) -> None:
        self._change(background=_background(color))

    @property
    def color_space(self) -> str:
        """Where lighting is summed: "linear" or "gamma"."""
        return self._settings.color_space

    @color_space.setter
    def color_space(self, name: str) -> None:
        self._change(color_space=_color_space(name))

    @property
    def up(self) -> Floats:
        """The (3,) unit vector that automatic views keep upright."""
        return self._settings.up

    @up.setter
    def up(self, up: ArrayLike) -> None:
        self._change(up=_up(up))

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Every node, instances included, in the order of their ids."""
        table = self._table
        with table.lock:
            # The tuple is cached, so that `nodes[i]` in a loop does not build it each time.
            cached = self._node_list
            if cached.next_id != table.next_id or cached.living_count != table.living_count:
                rows = np.flatnonzero(table.alive[: table.count]).tolist()
                self._node_list = _NodeList(table.next_id, table.living_count, tuple(map(table.node, rows)))
            return self._node_list.nodes

    def node(self, key: int | str) -> Node:
        """Return the node with this id, as in `Frame.node_id`, or the first with this name."""
        table = self._table
        with table.lock:
            row = table.row_named(key) if isinstance(key, str) else table.row_of(operator.index(key))
            if row == NOWHERE:
                raise ValueError(f"the scene has no node with the id or name '{key}'")
            return table.node(row)

    @property
    def bounds(self) -> Floats:
        """The (2, 3) least and greatest world coordinates of what is drawn, or zeros if nothing is."""
        return read_only(exact_bounds(self.snapshot()))

    @property
    def triangle_count(self) -> int:
        """The number of triangles in visible nodes, counting every instance."""
        return self._count("triangles")

    @property
    def line_count(self) -> int:
        """The number of line segments in visible nodes, counting every instance."""
        return self._count("lines")

    @property
    def point_count(self) -> int:
        """The number of points in visible nodes, counting every instance."""
        return self._count("points")

    @property
    def animations(self) -> dict[str, float]:
        """The seconds that each animation of a glTF file lasts. One with no name has its index, as text."""
        with self._table.lock:
            return playing.durations(self._table)

    def pose(self, time: float, animation: playing.Animations = None) -> None:
        """Set the nodes and meshes to `time`, in seconds, of an animation: by default the first.

        `animation` is a name, a number, or a list of them to play together. A time outside the animation
        gives its nearer end.
        """
        time = number(time, "time")
        with self._table.lock:
            playing.pose(self._table, time, animation)

    def animate(self, times: ArrayLike, animation: playing.Animations = None) -> dict[Node, dict[str, Any]]:
        """Return a `per_view` that shows what `pose` would at each of (N,) `times`."""
        moments = finite(times, "times", ("N",), ()).flatten()
        if not len(moments):
            raise ValueError("times must hold at least one time")
        with self._table.lock:
            return playing.per_view_for(self._table, moments, animation)

    def studio(self) -> Self:
        """Give it `Sky.studio()`, occlusion and, unless it has one, a `Ground`. Return the scene."""
        table = self._table
        with table.lock:
            self._change(ambient=Sky.studio(), occlusion=True)
            if not any(isinstance(thing, Ground) for thing in table.thing[: table.count].tolist()):
                self.add(Ground(), name="ground")
        return self

    def normalize(self) -> Floats:
        """Centre the scene, scale its longest side to 1, and return the (4, 4) matrix that does so.

        Lights and `cameras` go along, with ranges and intensities scaled, so that pictures stay the same.
        """
        table = self._table
        with table.lock:
            low, high = self.bounds
            longest = float((high - low).max())
            factor, centre = 1 / longest if longest > 0 else 1.0, (low + high) / 2
            roots = np.flatnonzero(table.parent[: table.count] == NOWHERE)
            table.translation[roots] = (table.translation[roots] - centre) * factor
            table.linear[roots] *= factor
            table.scale[roots] *= factor
            table.casts = tuple(cast.normalized(table.ids[roots], factor, centre) for cast in table.casts)
            for row, thing in enumerate(table.thing[: table.count].tolist()):
                if isinstance(thing, PointLight | SpotLight):
                    table.thing[row] = _scaled(thing, factor)
            table.changed = EVERYTHING
            matrix = joined(np.eye(3) * factor, -centre * factor)
            self.cameras[:] = [camera.transformed(matrix) for camera in self.cameras]
        return matrix

    def snapshot(self, per_view: PerView | None = None) -> Snapshot:
        """Return the scene as it is now, immutable: the same object for as long as nothing is edited.

        `per_view` maps nodes to dicts of what differs between N views, in place of the node's own: "matrix"
        (N, 4, 4), "position" (N, 3), "vertices" (N, V, 3), "visible" (N,), "color" (N, 3|4) and, for a light,
        "intensity" (N,). Descendants follow. For n `Instances` there are also "matrices" (N, n, 4, 4),
        "positions" (N, n, 3), "colors" (N, n, 3|4) and "visible" (N, n).
        """
        table = self._table
        with table.lock:
            still = self._snapshot_builder.build(table, self._settings)
            return (
                still if per_view is None else apply_per_view(table, self._snapshot_builder, still, per_view)
            )

    def _count(self, kind: str) -> int:
        snapshot = self.snapshot()
        counts = np.array([shape.count * (shape.kind == kind) for shape in snapshot.shapes], dtype=np.int64)
        return int(counts[snapshot.items.shape].sum())

    def _change(self, **settings: Any) -> None:
        with self._table.lock:
            self._settings = self._settings._replace(**settings)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._table, self._settings, self.cameras

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._table, self._settings, self.cameras = state
        self._snapshot_builder, self._node_list = SnapshotBuilder(), _NO_NODE_LIST
        read_only(self._settings.up)

    def __copy__(self) -> Scene:
        twin = Scene()
        with self._table.lock:
            twin._table.__setstate__(self._table.__getstate__())
        twin._table.unshare_rigged(slice(0, twin._table.count))
        twin._settings, twin.cameras = self._settings, list(self.cameras)
        return twin

    def __repr__(self) -> str:
        return f"<Scene: {self._table.living_count} nodes, {self.triangle_count} triangles>"


def _ambient(light: Color | Sky) -> RGB | Sky:
    return light if isinstance(light, Sky) else rgb(light, "ambient")


def _background(color: Color) -> RGBA | None:
    return None if color is None else rgba(color, "background")


def _color_space(name: str) -> str:
    return choice(name, "color_space", ("linear", "gamma"))


def _up(up: ArrayLike) -> Floats:
    return read_only(np.array(unit_vector(up, "up")))


def _scaled(light: PointLight | SpotLight, factor: float) -> PointLight | SpotLight:
    """Return the light that gives the same picture when every distance is multiplied by `factor`."""
    if light.range is None:
        return replace(light, intensity=light.intensity * factor**2)
    return replace(light, range=light.range * factor)
