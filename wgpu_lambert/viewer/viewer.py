"""What the viewer shows and how it answers input, apart from any window."""

import math
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import wgpu

from .._util.arrays import Array, Floats
from .._util.transform import rotation_about
from ..camera.camera import Camera
from ..renderer import Renderer
from ..scene.animation.playing import Animations
from ..scene.scene import Scene
from . import screenshot
from .drawing import overlay, styling
from .drawing.display_modes import DISPLAY_MODES
from .drawing.formula_file import FormulaFile
from .drawing.presenter import Presenter
from .navigation.camera_code import camera_call
from .navigation.gestures import Click, Drag, Event, Point, Pointer
from .navigation.orbit import Pixel
from .navigation.steering import Hit, Steering
from .playback import Playback

HELP = (
    ("drag", "orbit"),
    ("right- or Shift-drag", "pan"),
    ("wheel", "zoom toward the cursor"),
    ("Ctrl- or Alt-drag", "move the light"),
    ("click", "name the node and face"),
    ("double-click", "orbit about that point"),
    ("F", "frame everything"),
    ("L", "next lighting model (Shift: back)"),
    ("V", "next view: colour, depth, normals, ids, ..."),
    ("W", "wireframe"),
    ("N", "next camera"),
    ("Space", "play or pause"),
    ("A", "next animation"),
    ("Left, Right", "step a frame"),
    ("R", "reset"),
    ("S", "save a screenshot"),
    ("C", "print the camera as code"),
    ("H", "show or hide these keys"),
    ("Q or Esc", "close"),
)

_DEGREES_PER_PIXEL = 0.4  # of a drag, in logical pixels
_ZOOM_PER_NOTCH = 1.2
_WHEEL_NOTCH = 100  # the `dy` that rendercanvas reports for one notch
_MOST_NOTCHES = 50
_MESSAGE_SECONDS = 3.0


class Caption(NamedTuple):
    """A line of text that is shown below a (3,) point in the world."""

    text: str
    point: Floats


class Viewer:
    """A scene, the camera that looks at it, and how it is shown. `stale` says that it must be drawn again.

    `cameras` are single views to step through; None stands for the automatic one. `lighting` and `surface`
    are the paths of .wgsl files. `animation` is one of the scene's to play at once.
    """

    def __init__(
        self,
        scene: Scene,
        renderer: Renderer,
        cameras: Sequence[Camera | None],
        size: tuple[int, int],
        update: Callable[[float], object] | None = None,
        lighting: str | os.PathLike[str] | None = None,
        surface: str | os.PathLike[str] | None = None,
        animation: Animations = None,
    ) -> None:
        self.renderer = renderer
        self.stale, self.closed = True, False
        self.report: Callable[[str], object] = partial(print, flush=True)
        # They name the scene's own materials, so they are hidden while another lighting model is shown.
        self.captions: Sequence[Caption] = ()
        self._scene, self._update = scene, update
        self._presenter, self._pointer = Presenter(renderer.device), Pointer()
        self._stylist, self._scaler = styling.Stylist(), styling.PointAndLineScaler()
        self._pixel_ratio = 1.0
        self._shows_help = self._paused = self._wireframe = False
        self._shading_index = self._mode_index = 0
        self._message, self._message_ends = "", math.inf
        self._seconds = 0.0
        self._last_tick: float | None = None
        if update is not None:
            update(0.0)  # before the camera is framed, since this may be what fills the scene
        self._playback = playback = Playback(scene, animation)
        self._steering = Steering(renderer, playback.snapshot(), cameras, size, playback.reach)
        self._files = {
            field: FormulaFile(field, path, renderer, self._steering.snapshot.items.materials)
            for field, path in (("lighting", lighting), ("surface", surface))
            if path is not None
        }

    @property
    def size(self) -> tuple[int, int]:
        """The picture's (width, height) in physical pixels."""
        return self._steering.orbit.size

    def resize(self, size: tuple[int, int], pixel_ratio: float) -> None:
        """Take the picture's size in physical pixels, and the number of those to a logical one."""
        if (size, pixel_ratio) != (self.size, self._pixel_ratio):
            self._steering.resize(size)
            self._pixel_ratio, self.stale = pixel_ratio, True

    def tick(self) -> None:
        """Animate, and notice edits to the scene and to the formulas' files."""
        now = time.monotonic()
        if self._is_animated and not self._paused:
            before, elapsed = self._changes(), 0 if self._last_tick is None else now - self._last_tick
            self._seconds += elapsed
            self._playback.advance(elapsed)
            self.stale |= self._changes() != before
            if self._update is not None:
                self._update(self._seconds)
        self._last_tick = now
        self._take_snapshot()
        for file in self._files.values():
            if file.poll(self._steering.snapshot.items.materials):
                if file.field == "lighting":
                    self._shading_index = 0
                self._announce(file.error or f"Reloaded {file.path.name}")
        if now > self._message_ends:
            self.flash("", math.inf)

    def handle(self, event: Event) -> None:
        """Answer one of rendercanvas's pointer, wheel or key events."""
        kind, steering, before = event["event_type"], self._steering, self._steering.orbit
        if kind == "key_down":
            if not {"Control", "Alt", "Meta"} & set(event["modifiers"]):  # leave shortcuts to the desktop
                self._press(event["key"].lower(), -1 if "Shift" in event["modifiers"] else 1)
        elif kind == "wheel":
            notches = min(max(-event["dy"] / _WHEEL_NOTCH, -_MOST_NOTCHES), _MOST_NOTCHES)
            steering.zoom(self._physical((event["x"], event["y"])), _ZOOM_PER_NOTCH**notches)
        elif kind == "double_click":
            steering.centre(self._physical((event["x"], event["y"])))
        elif isinstance(gesture := self._pointer.gesture(event), Click):
            self._identify(steering.pick(self._physical(gesture.at)))
        elif gesture is not None:
            self._drag(gesture)
        self.stale |= steering.orbit is not before

    def flash(self, text: str, seconds: float = _MESSAGE_SECONDS) -> None:
        """Show `text` over the picture for a while."""
        self._message, self._message_ends, self.stale = text, time.monotonic() + seconds, True

    def draw(self, target: wgpu.GPUTexture) -> None:
        """Draw the picture and its text into a texture of the viewer's size."""
        self.stale = False
        panels = []
        if text := self._message or "\n".join(file.error for file in self._files.values() if file.error):
            panels.append(overlay.message(text, self.size, self._pixel_ratio))
        if status := self._playback.status("A" if self._is_animated else "Space"):
            panels.append(overlay.status(status, self.size, self._pixel_ratio))
        if self._shows_help:
            panels.append(overlay.table(HELP, self._pixel_ratio))
        self._draw(target, panels)

    def picture(self) -> Array:
        """Return what is on screen as (H, W, 3) uint8, without the keys and messages."""
        device, (width, height) = self.renderer.device, self.size
        extent = (width, height, 1)
        target = device.create_texture(size=extent, format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC")
        self._draw(target, [])
        pixels = device.queue.read_texture({"texture": target}, {"bytes_per_row": 4 * width}, extent)
        return np.frombuffer(pixels, np.uint8).reshape(height, width, 4)[..., :3]

    def _draw(self, target: wgpu.GPUTexture, panels: list[overlay.Panel]) -> None:
        orbit, mode = self._steering.orbit, DISPLAY_MODES[self._mode_index]
        snapshot = self._stylist.apply(self._steering.snapshot, self._changes(), orbit.picture_axes)
        textures = self.renderer.draw(snapshot, camera_call(orbit).camera(), self.size, mode.outputs_to_draw)
        captions = [
            overlay.caption(text, *pixel, self._pixel_ratio)
            for text, point in self.captions
            if self._shading_index == 0 and (pixel := orbit.project(point)) is not None
        ]
        self._presenter.present(target, mode, textures, captions + panels)

    def _take_snapshot(self) -> None:
        snapshot = self._scaler.apply(self._playback.snapshot(), self._pixel_ratio)
        if snapshot is not self._steering.snapshot:
            self._steering.snapshot, self.stale = snapshot, True

    @property
    def _is_animated(self) -> bool:
        has_timed_file = any(file.is_animated for file in self._files.values())
        return self._update is not None or has_timed_file or self._playback.has_begun

    def _changes(self) -> styling.Changes:
        changes = self._shadings()[self._shading_index].changes
        if file := self._files.get("surface"):
            changes += file.changes(self._seconds)
        if self._wireframe:
            changes += styling.wireframe(self._pixel_ratio)
        return changes

    def _shadings(self) -> tuple[styling.Shading, ...]:
        if file := self._files.get("lighting"):
            return styling.Shading(file.path.name, file.changes(self._seconds)), *styling.SHADINGS
        return styling.SHADINGS

    def _physical(self, point: Point) -> Pixel:
        return point[0] * self._pixel_ratio, point[1] * self._pixel_ratio

    def _drag(self, drag: Drag) -> None:
        steering = self._steering
        rightward, downward = np.subtract(drag.end, drag.start) * _DEGREES_PER_PIXEL
        if drag.kind == "orbit":
            steering.orbit = steering.orbit.turned(rightward, downward)
        elif drag.kind == "pan":
            steering.pan(self._physical(drag.start), self._physical(drag.end), drag.begins)
        else:
            right, down, _ = np.eye(3)
            turn = rotation_about(down, -rightward) @ rotation_about(right, downward)
            self._stylist.turn_lights(turn, self._scene.snapshot(), steering.orbit.picture_axes)
            self.stale = True

    def _press(self, key: str, step: int) -> None:
        steering = self._steering
        match key:
            case "f":
                steering.frame_all()
            case "l":
                self._shading_index = (self._shading_index + step) % len(self._shadings())
                self._mode_index = 0
                self.flash(f"Lighting: {self._shadings()[self._shading_index].name}")
            case "v":
                self._mode_index = (self._mode_index + step) % len(DISPLAY_MODES)
                self.flash(f"View: {DISPLAY_MODES[self._mode_index].label}")
            case "w":
                self._wireframe, self._mode_index, self.stale = not self._wireframe, 0, True
            case "n":
                steering.step_camera(step)
                self.flash(f"Camera {steering.camera_index + 1} of {len(steering.cameras)}")
            case " " if self._is_animated or self._paused:
                self._paused = not self._paused
                self.flash("Paused" if self._paused else "")
            case " " | "a" if self._scene.animations:
                self._playback.choose(step if key == "a" else 1)
                self._paused = False
                self._take_snapshot()
                steering.follow_motion()
                self._last_tick = None  # The time that framing took is not played.
                self.flash("")
            case "arrowleft" | "," | "arrowright" | "." if self._scene.animations:
                self._playback.step(-1 if key in ("arrowleft", ",") else 1)
                self._paused = True
                self._take_snapshot()
            case "r":
                self._playback.reset()
                self._paused &= self._is_animated  # With nothing left to pause, Space plays again.
                self._take_snapshot()
                steering.step_camera(0)
                self._stylist.reset_lights()
                self._shading_index, self._mode_index, self._wireframe = 0, 0, False
                self.flash("")
            case "s":
                self._save_screenshot()
            case "c":
                self.report(camera_call(steering.orbit).code())
                self.flash("Printed the camera")
            case "h" | "?" | "/" | "f1":  # GLFW names the key, "/", and browsers the character, "?"
                self._shows_help = not self._shows_help
                self.flash("")
            case "q" | "escape":
                self.closed = True

    def _identify(self, hit: Hit | None) -> None:
        if hit is None:
            self.flash("")
            return
        try:
            name = self._scene.node(hit.node_id).name
        except ValueError:  # another thread has removed it since it was drawn
            name = None
        # repr keeps a name from a stranger's file from sending control codes to the terminal.
        node = f"node {hit.node_id}" if name is None else f"{name!r}: node {hit.node_id}"
        self._announce(f"{node}, face {hit.face_id}", math.inf)

    def _save_screenshot(self) -> None:
        try:
            self._announce(f"Saved {screenshot.save(self.picture(), 'screenshot')}")
        except OSError as error:
            self._announce(f"Cannot save a screenshot: {error}")

    def _announce(self, text: str, seconds: float = _MESSAGE_SECONDS) -> None:
        self.report(text)
        self.flash(text, seconds)
