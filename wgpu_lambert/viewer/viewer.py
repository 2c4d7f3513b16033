"""What the viewer shows, apart from any window and from the input that changes it."""

import math
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import wgpu

from .._util.arrays import Array, Floats
from ..camera.camera import Camera
from ..errors import LoadError
from ..renderer import Renderer
from ..scene.scene import Scene
from .content.parts import PartFilter
from .content.playback import Playback
from .content.playlist import PlaylistEntry
from .content.surroundings import Surroundings
from .drawing import overlay, styling
from .drawing.formula_file import FormulaFile
from .drawing.grid import FloorGrid
from .drawing.look import SurfaceLook
from .drawing.presenter import Presenter
from .navigation.camera_code import camera_call
from .navigation.steering import Steering
from .status import Census

PROGRAM = "wgpu-lambert"
_MESSAGE_SECONDS = 3.0
_TRANSPARENT = (0.0, 0.0, 0.0, 0.0)


class Caption(NamedTuple):
    """Text that is shown below a (3,) point in the world."""

    text: str
    point: Floats


class Viewer:
    """One of a playlist's models, its camera, and how it is shown. `stale` says that it must be drawn again.

    The arguments are those of `show`. If the only model cannot be loaded, this raises.
    """

    def __init__(
        self,
        playlist: Sequence[PlaylistEntry],
        renderer: Renderer,
        camera: Camera | None,
        size: tuple[int, int],
        update: Callable[[float], object] | None = None,
        lighting: str | os.PathLike[str] | None = None,
        surface: str | os.PathLike[str] | None = None,
        title: str | None = None,
    ) -> None:
        self.playlist, self.renderer, self.pixel_ratio = playlist, renderer, 1.0
        self.stale, self.closed, self.paused = True, False, False
        self.report: Callable[[str], object] = partial(print, flush=True)
        # They name the scene's own materials, so they are hidden while another lighting model is shown.
        self.captions: Sequence[Caption] = ()
        self.help: overlay.Rows = ()
        self.stylist, self.surroundings = styling.Stylist(), Surroundings()
        self.grid: FloorGrid | None = None
        self._camera, self._update, self._title = camera, update, title
        self._presenter, self._scaler, self._census = (
            Presenter(renderer.device),
            styling.PixelScaler(),
            Census(),
        )
        self._message, self._message_ends = "", math.inf
        self._seconds = 0.0
        self._last_tick: float | None = None
        self._index = self._wanted_index = self._announced_index = 0
        if update is not None:
            update(0.0)  # before the camera is framed, since this may be what fills the scene
        self._open(size)
        materials, paths = self.steering.snapshot.items.materials, {"lighting": lighting, "surface": surface}
        self.look = SurfaceLook(
            {
                key: FormulaFile(key, path, renderer, materials)
                for key, path in paths.items()
                if path is not None
            }
        )
        self.refresh()

    @property
    def size(self) -> tuple[int, int]:
        """The picture's (width, height) in physical pixels."""
        return self.steering.orbit.size

    @property
    def title(self) -> str:
        """What its window is called."""
        return (self._name or PROGRAM) if self._title is None else self._title

    @property
    def is_animated(self) -> bool:
        """Whether there is anything to pause."""
        has_timed_file = any(file.is_animated for file in self.look.files.values())
        return self._update is not None or has_timed_file or self.playback.has_begun

    def resize(self, size: tuple[int, int], pixel_ratio: float) -> None:
        """Take the picture's size in physical pixels, and the number of those to a logical one."""
        if (size, pixel_ratio) != (self.size, self.pixel_ratio):
            self.steering.resize(size)
            self.pixel_ratio, self.stale = pixel_ratio, True

    def tick(self) -> None:
        """Load the wanted model, animate, and notice edits to the scene and to the formulas' files."""
        if self._index != self._wanted_index == self._announced_index:
            self._open_wanted()
        now = time.monotonic()
        if self.is_animated and not self.paused:
            before, elapsed = self._changes(), 0 if self._last_tick is None else now - self._last_tick
            self._seconds += elapsed
            self.playback.advance(elapsed)
            self.stale |= self._changes() != before
            if self._update is not None:
                self._update(self._seconds)
        self._last_tick = now
        if self._take_snapshot() and not self.is_animated:  # A grid that followed a motion would hide it.
            self.fit_grid()
        for file in self.look.files.values():
            if file.poll(self.steering.snapshot.items.materials):
                if file.field == "lighting":
                    self.look.shading_index = 0
                self.announce(file.error or f"Reloaded {file.path.name}")
        if now > self._message_ends:
            self.flash("", math.inf)

    def refresh(self) -> None:
        """Follow a change to the moment, the parts or the surroundings."""
        self._take_snapshot()
        self.fit_grid()
        self._last_tick = None  # The time that such a change takes is not played.

    def fit_grid(self, show: bool = False) -> None:
        """Lay the grid under what is shown now, if there is a grid or one is to `show`."""
        if show or self.grid is not None:
            self.grid = FloorGrid.under(self.steering.bounds(), self.steering.snapshot.up)

    def step_model(self, steps: int) -> None:
        """Ask for a later or earlier model. Loading may be slow, so it waits until a frame has said so."""
        self._wanted_index = (self._wanted_index + steps) % len(self.playlist)
        name = self.playlist[self._wanted_index].name
        self.flash("" if self._wanted_index == self._index else f"Loading {name}")

    def flash(self, text: str, seconds: float = _MESSAGE_SECONDS) -> None:
        """Show `text` over the picture for a while."""
        self._message, self._message_ends, self.stale = text, time.monotonic() + seconds, True

    def announce(self, text: str, seconds: float = _MESSAGE_SECONDS) -> None:
        """Flash `text`, and report it too."""
        self.report(text)
        self.flash(text, seconds)

    def status(self) -> list[str]:
        """Return the parts of the status line."""
        look, snapshot, hidden = self.look, self.steering.snapshot, self.parts.hidden_count
        own = look.shading() is styling.SHADINGS[0] and self._census.lighting(snapshot)
        lighting = f"own lighting: {own}" if own else f"lighting: {look.shading().name}"
        parts = (
            self._name,
            self._census.counts(snapshot) + (f" ({hidden:,} hidden)" if hidden else ""),
            f"view: {look.mode.label}" if look.mode_index else lighting,
            "orthographic" if self.steering.orbit.lens.is_orthographic else "",
            "" if self.grid is None else f"grid: {self.grid.cell:g}",
        )
        return [self._name, "not loaded"] if self.load_error else [part for part in parts if part]

    def draw(self, target: wgpu.GPUTexture) -> None:
        """Draw the picture and its text into a texture of the viewer's size."""
        self.stale, self._announced_index = False, self._wanted_index
        screen = self.size, self.pixel_ratio
        panels = [overlay.status_line(self.status(), *screen)]
        errors = (self.load_error, *(file.error for file in self.look.files.values()))
        if text := self._message or "\n".join(filter(None, errors)):
            panels.append(overlay.message(text, *screen))
        if clock := self.playback.status("A" if self.is_animated else "Space"):
            panels.append(overlay.corner_note(clock, *screen))
        if self.help:
            panels.append(overlay.table(self.help, *screen))
        self._draw(target, panels)

    def picture(self) -> Array:
        """Return what is on screen as (H, W, 3) uint8, without the keys, messages and status line."""
        device, (width, height) = self.renderer.device, self.size
        extent = (width, height, 1)
        target = device.create_texture(size=extent, format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC")
        self._draw(target, [])
        pixels = device.queue.read_texture({"texture": target}, {"bytes_per_row": 4 * width}, extent)
        return np.frombuffer(pixels, np.uint8).reshape(height, width, 4)[..., :3]

    def _draw(self, target: wgpu.GPUTexture, panels: list[overlay.Panel]) -> None:
        orbit, mode, grid = self.steering.orbit, self.look.mode, None
        snapshot = self.stylist.apply(self.steering.snapshot, self._changes(), orbit.picture_axes)
        labels = [
            overlay.caption(text, *pixel, self.pixel_ratio)
            for text, point in self.captions
            if self.look.shading_index == 0 and (pixel := orbit.project(point)) is not None
        ]
        if self.grid is not None and mode.output.encoding == "color":
            grid = self.grid.uniform(orbit, snapshot.background, self.pixel_ratio)
            if snapshot.background[3]:  # It would cover the grid, so it is painted with that.
                snapshot = self.stylist.with_background(snapshot, _TRANSPARENT)
            labels.append(overlay.axes(orbit.picture_axes, self.size, self.pixel_ratio))
        arguments = snapshot, camera_call(orbit).camera(), self.size, mode.outputs_to_draw
        # Only `render` takes the compute rasteriser. On a GPU, that must repay the way through host memory.
        is_heavy = self.renderer.info.kind == "cpu" or self._census.work(snapshot) > math.prod(self.size)
        if is_heavy and mode.output.encoding == "color":
            name = mode.output.name
            picture = self.renderer.render(*arguments)[name].reshape(
                *self.size[::-1], 4
            )  # a pose is a batch of one
            textures = {name: self._presenter.holding(picture)}
        else:
            textures = self.renderer.draw(*arguments)
        self._presenter.present(target, mode, textures, labels + panels, grid)

    @property
    def _name(self) -> str:
        name, count = self.playlist[self._index].name, len(self.playlist)
        return f"{name or 'scene'} ({self._index + 1} of {count})" if count > 1 else name or self._title or ""

    def _open(self, size: tuple[int, int]) -> None:
        self.load_error, self.parts = "", PartFilter()
        try:
            self.scene, animation = self.playlist[self._index].load()
            self.playback = Playback(self.scene, animation)
        except (LoadError, MemoryError, ValueError) as failure:
            if len(self.playlist) == 1:
                raise
            self.load_error, self.scene = _escaped(str(failure) or repr(failure)), Scene()
            self.playback = Playback(self.scene, None)
            self.report(self.load_error)
        cameras = [None, *self.scene.cameras] if self._camera is None else list(self._camera)
        self.steering = Steering(self.renderer, self.playback.snapshot(), cameras, size, self._reach)

    def _open_wanted(self) -> None:
        """Show another model in the same way: only the camera, the lights and the hidden parts start anew."""
        was_switched, self._index, self.paused = self.steering.is_switched, self._wanted_index, False
        self._open(self.size)
        self.stylist.reset_lights()
        self.refresh()
        if self.surroundings.up is not None:
            self.steering.survey()
        if was_switched:
            self.steering.switch_projection()
        self.flash("")

    def _reach(self) -> Floats | None:
        return None if self.parts.hidden_count else self.playback.reach()  # It is that of every part.

    def _take_snapshot(self) -> bool:
        """Return whether the snapshot has changed."""
        snapshot = self.surroundings.apply(self.parts.apply(self.playback.snapshot()), self.playback)
        snapshot = self._scaler.apply(snapshot, self.pixel_ratio)
        if has_changed := snapshot is not self.steering.snapshot:
            self.steering.snapshot, self.stale = snapshot, True
        return has_changed

    def _changes(self) -> styling.Changes:
        return self.look.changes(self._seconds, self.pixel_ratio)


def _escaped(text: str) -> str:
    """Keep words from a stranger's file from sending control codes to the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
