"""From a scene and cameras to frames."""

import os
import threading
import weakref
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import wgpu

from ._gpu.device.adapters import AdapterInfo
from ._gpu.device.gpu import open_gpu, usable_adapters
from ._gpu.drop_watch import DropWatch
from ._gpu.engine import Engine
from ._gpu.job import RenderJob
from ._gpu.picture import Picture, has_color
from ._gpu.visibility import node_visibility
from ._util.arrays import DEFAULT_SIZE, Size, choice, flag, image_size
from .camera.camera import Camera
from .errors import DeviceError
from .geometry.mesh import Mesh
from .geometry.points_and_lines import Lines, Points
from .output.attributes import attribute_outputs
from .output.coverage import NodeVisibility
from .output.frame import Frame, Outputs, output_names
from .output.labels import ids_of
from .output.table import OUTPUTS
from .parts.trimesh_objects import is_trimesh
from .scene.node import Node
from .scene.per_view import PerView
from .scene.scene import Scene
from .snapshot.snapshot import Snapshot

__all__ = ["AdapterInfo", "Renderer", "adapters", "as_scene", "render", "shared_renderer", "visibility"]
_ORDER = tuple(OUTPUTS)


class Renderer:
    """Draws scenes on one adapter, with no display. It may be shared between threads.

    adapter: an index or part of a name from `adapters()`. By default WGPU_LAMBERT_ADAPTER's, or the best.
    rasterizer: "hardware", "compute", or "auto" for whichever is faster at each piece of work.
    core_only: use no optional feature and only WebGPU's default limits, as WGPU_LAMBERT_CORE_ONLY=1 does.
    """

    def __init__(
        self,
        adapter: int | str | AdapterInfo | None = None,
        rasterizer: str = "auto",
        core_only: bool = False,
    ) -> None:
        choice(rasterizer, "rasterizer", ("auto", "hardware", "compute"))
        by_default = rasterizer != "compute" and os.environ.get("WGPU_LAMBERT_CORE_ONLY") == "1"
        gpu = open_gpu(adapter, flag(core_only, "core_only") or by_default)
        if rasterizer == "compute" and not gpu.can_compute:
            raise DeviceError(
                f"The compute rasteriser needs 64-bit atomics, which this device on {gpu.info.name} lacks: "
                'use rasterizer="auto"'
            )
        self._engine = Engine(gpu, rasterizer)
        # These refer to the last scene weakly, so that the user can drop it.
        self._framed: tuple[object, Camera] | None = None
        self._watched: tuple[object, DropWatch] | None = None

    @property
    def info(self) -> AdapterInfo:
        """The adapter in use."""
        return self._engine.gpu.info

    @property
    def device(self) -> wgpu.GPUDevice:
        """The wgpu device, which all renderers on the adapter share."""
        return self._engine.gpu.device

    @property
    def last_rasterizer(self) -> str | None:
        """What drew the latest batch: "hardware" or "compute"."""
        return self._engine.last_rasterizer

    def render(
        self,
        scene: Any,
        camera: Camera | None = None,
        size: Size | None = None,
        outputs: Outputs = ("color",),
        antialias: bool = True,
        per_view: PerView | None = None,
    ) -> Frame:
        """Return a frame of a scene, a model file, a mesh or a trimesh object.

        camera: one view, or a batch of N, which gives arrays a leading N. By default the scene is framed.
        size: (width, height) in pixels, or one int for a square. By default the camera's own, or 512.
        outputs: names of the arrays that `Frame` has, such as "color", "depth" and "mask", and of attributes.
        antialias: whether colours are the mean of four samples. The other outputs never are.
        per_view: {node: {"matrix": (N, 4, 4), "vertices": (N, V, 3), "visible": (N,)}}, any of them, for
            what differs from view to view. A single camera then serves all N.
        """
        job = self._job(scene, camera, size, outputs, antialias, per_view)
        arrays, batched = job.whole(), job.camera.batched or job.snapshot.view_count is not None
        if not batched:
            arrays = {name: array[0] for name, array in arrays.items()}
        return Frame(arrays, job.camera, job.snapshot.parents, batched=batched)

    def stream(
        self,
        scene: Any,
        camera: Camera | None = None,
        size: Size | None = None,
        outputs: Outputs = ("color",),
        antialias: bool = True,
        per_view: PerView | None = None,
    ) -> Iterator[Frame]:
        """Like `render`, but yield batched frames of consecutive views, in bounded memory.

        The GPU works ahead of the loop. All frames show the scene as it was at this call, and each one's
        `views` says which views it holds. Cameras of several sizes give frames of several sizes.
        """
        scene, snapshot, camera = self._resolved(scene, camera, size, per_view)
        picture = _picture(snapshot, DEFAULT_SIZE, outputs, antialias)

        def frames(first: int, stop: int, cameras: Camera, pixels: tuple[int, int]) -> Iterator[Frame]:
            views = snapshot.views(first, stop)
            job = RenderJob(self._engine, views, cameras, picture._replace(size=pixels), scene)

            def frame(batch: tuple[int, dict[str, Any]]) -> Frame:
                start, arrays = batch
                own = slice(start, start + len(next(iter(arrays.values()))))
                has_own = cameras.batched and len(cameras) == job.count
                return Frame(
                    arrays,
                    cameras[own] if has_own else cameras,
                    snapshot.parents,
                    first + start,
                    batched=True,
                )

            return map(frame, job.streamed())

        streams = (frames(*run) for run in _size_runs(snapshot, camera, size))
        begun = list(islice(streams, 1))
        return (frame for stream in chain(begun, streams) for frame in stream)

    def visibility(
        self,
        scene: Any,
        camera: Camera | None,
        nodes: Iterable[Node | int],
        size: Size | None = None,
        per_view: PerView | None = None,
    ) -> NodeVisibility:
        """Return how many pixels each node, with its descendants, would cover alone, and how many are seen.

        The counts and boxes are those of BOP's `scene_gt_info.json`. The other arguments are as for `render`.
        """
        scene, snapshot, camera = self._resolved(scene, camera, size, per_view)
        ids = ids_of(nodes, snapshot.parents).tolist()
        if unknown := set(ids).difference(snapshot.parents.ids.tolist()):
            raise ValueError(f"the scene has no node with the id {min(unknown)}")
        return node_visibility(self._engine, snapshot, _size_runs(snapshot, camera, size), ids, scene)

    def draw(
        self,
        scene: Any,
        camera: Camera | None = None,
        size: Size | None = None,
        outputs: Outputs = ("color",),
        antialias: bool = True,
    ) -> dict[str, wgpu.GPUTexture]:
        """Draw one view with the hardware rasteriser, and leave each output on `device` as a texture.

        Colours are rgba8unorm (sRGB values, straight alpha). docs/cameras.md lists the other formats. The
        textures can be bound or copied until this renderer next draws.
        """
        job = self._job(scene, camera, size, outputs, antialias, None)
        if job.count != 1:
            raise ValueError(f"camera must be one view to draw, not {job.count}")
        batch = job.only_view()
        if batch.picture.attributes:
            raise ValueError(
                f"draw has no texture for the attribute {batch.picture.attributes[0].name!r}: use render"
            )
        if max(batch.picture.size) > (limit := self._engine.gpu.texture_side - job.camera._has_lens):
            raise DeviceError(f"A texture's sides have a limit of {limit} pixels on this device")
        return self._engine.draw(batch._replace(read=False))

    def close(self) -> None:
        """Free everything that no array still uses. Frames stay valid."""
        self._engine.close()
        self._framed = self._watched = None

    def __enter__(self) -> Renderer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Renderer on {self.info.name} ({self.info.backend})>"

    def _job(
        self,
        scene: Any,
        camera: Camera | None,
        size: Size | None,
        outputs: Outputs,
        antialias: bool,
        per_view: PerView | None,
    ) -> RenderJob:
        scene, snapshot, camera = self._resolved(scene, camera, size, per_view)
        if size is None and camera._has_mixed_sizes:
            raise ValueError(
                "camera has views of several sizes, which one array cannot hold: use stream, or give a size"
            )
        picture = _picture(snapshot, camera._size_or_default(size), outputs, antialias)
        return RenderJob(self._engine, snapshot, camera, picture, scene)

    def _resolved(
        self, scene: Any, camera: Camera | None, size: Size | None, per_view: PerView | None
    ) -> tuple[object, Snapshot, Camera]:
        """Return the scene, its snapshot, and the camera that is given or that frames it."""
        if not isinstance(camera, Camera | None):
            raise TypeError(
                f"camera must be a wl.Camera, not {type(camera).__name__}: "
                "see Camera.from_pose for a matrix, and Camera.concatenate for a list"
            )
        pixels = DEFAULT_SIZE if size is None else image_size(size)
        if isinstance(scene, Snapshot):
            snapshot, self._watched = scene, None
        else:
            scene = as_scene(scene)
            snapshot = scene.snapshot(per_view)
            self._watch(scene, snapshot)
        if camera is None:
            framed, wanted = self._framed, (weakref.ref(snapshot), pixels)
            if framed is None or framed[0] != wanted:
                framed = self._framed = wanted, Camera.framing(snapshot, pixels)
            camera = framed[1]
        if snapshot.view_count is not None and len(camera) not in (1, snapshot.view_count):
            raise ValueError(f"per_view has {snapshot.view_count} views, but camera has {len(camera)}")
        return scene, snapshot, camera

    def _watch(self, scene: Scene, snapshot: Snapshot) -> None:
        """Have the engine let go of a large scene as soon as the user does."""
        contents, watched = scene._snapshot_builder.contents, self._watched
        if watched is None or watched[0] is not weakref.ref(contents):
            watch = DropWatch(snapshot, contents.geometries, self._engine.forget_scene)
            self._watched = weakref.ref(contents), watch


def _picture(snapshot: Snapshot, size: tuple[int, int], outputs: Outputs, antialias: bool) -> Picture:
    asked = output_names(outputs)
    names = tuple(sorted(filter(OUTPUTS.__contains__, asked), key=_ORDER.index))
    attributes = attribute_outputs(asked, snapshot) if len(names) < len(asked) else ()
    return Picture(size, names, flag(antialias, "antialias") and has_color(names), attributes=attributes)


def _size_runs(
    snapshot: Snapshot, camera: Camera, size: Size | None
) -> list[tuple[int, int, Camera, tuple[int, int]]]:
    """Return each run of views of one size: its start and stop, its cameras, and that size."""
    if size is None and camera._has_mixed_sizes:
        parts = [(start, stop, camera[start:stop]) for start, stop, _ in camera._size_runs()]
    else:
        parts = [(0, len(camera) if snapshot.view_count is None else snapshot.view_count, camera)]
    return [(start, stop, part, part._size_or_default(size)) for start, stop, part in parts]


def as_scene(thing: Any) -> Scene:
    """Return a scene as it is, or the scene of a model file, a mesh, points, lines or a trimesh object."""
    if isinstance(thing, Scene):
        return thing
    if isinstance(thing, str | os.PathLike):
        from .loading import load

        return load(thing)
    if not (isinstance(thing, Mesh | Points | Lines) or is_trimesh(thing)):
        raise TypeError(f"scene must be a Scene, a model file's path or a mesh, not {type(thing).__name__}")
    scene = Scene()
    scene.add(thing)
    return scene


_sharing = threading.Lock()
_shared: list[Renderer] = []


def shared_renderer() -> Renderer:
    """Return the renderer that `render` uses. It is replaced if it is closed or its device is lost."""
    if not (_shared and _shared[0]._engine.is_usable):
        with _sharing:
            if not (_shared and _shared[0]._engine.is_usable):
                _shared[:] = [Renderer()]
    return _shared[0]


def render(
    scene: Any,
    camera: Camera | None = None,
    size: Size | None = None,
    outputs: Outputs = ("color",),
    antialias: bool = True,
    per_view: PerView | None = None,
) -> Frame:
    """Return a frame of a scene, a model file or a mesh, as `Renderer.render` does, on a shared renderer."""
    return shared_renderer().render(scene, camera, size, outputs, antialias, per_view)


def visibility(
    scene: Any,
    camera: Camera | None,
    nodes: Iterable[Node | int],
    size: Size | None = None,
    per_view: PerView | None = None,
) -> NodeVisibility:
    """Return nodes' counts of pixels and their boxes, as `Renderer.visibility` does, on a shared renderer."""
    return shared_renderer().visibility(scene, camera, nodes, size, per_view)


def adapters() -> list[AdapterInfo]:
    """Return the GPUs and software renderers that can be used, best first."""
    return usable_adapters()
