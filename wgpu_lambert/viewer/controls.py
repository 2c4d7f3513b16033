"""What the pointer and each key do to a viewer."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._util.transform import rotation_about
from ..dataset.appearance import SIDES
from . import screenshot
from .content.surroundings import is_studio
from .navigation.camera_code import camera_call
from .navigation.gestures import Click, Drag, Event, Point, Pointer
from .navigation.orbit import Pixel
from .viewer import Viewer

SIDE_KEYS = {
    str(key): (side.title(), *SIDES[side])
    for key, side in enumerate(("front", "back", "left", "right", "top", "bottom"), 1)
}
"""Each key's side, and the azimuth and elevation in degrees from which it is seen."""

_POINTER_HELP = (
    ("drag", "orbit"),
    ("right-drag", "pan (or Shift-drag)"),
    ("wheel", "zoom to the cursor"),
    ("Ctrl-drag", "move the light"),
    ("click", "name a part"),
    ("double-click", "orbit about a point"),
)
_BACKWARD_KEYS = ("arrowleft", ",", "arrowup", "pageup")
_DEGREES_PER_PIXEL = 0.4  # of a drag, in logical pixels
_ZOOM_PER_NOTCH = 1.2
_WHEEL_NOTCH = 100  # the `dy` that rendercanvas reports for one notch
_MOST_NOTCHES = 50


class _Binding(NamedTuple):
    """Keys as events name them, their row in the help, and their action, which takes a step of 1 or -1."""

    keys: tuple[str, ...]
    label: str
    meaning: str
    action: Callable[[str, int], object]


class Controls:
    """Answers rendercanvas's events. Unless it `can_close`, no key ends the viewer."""

    def __init__(self, viewer: Viewer, can_close: bool = True) -> None:
        self._viewer, self._pointer = viewer, Pointer()
        bindings = [
            _Binding(("1", "2"), "1, 2", "front, back", self._view_side),
            _Binding(("3", "4"), "3, 4", "left, right", self._view_side),
            _Binding(("5", "6"), "5, 6", "top, bottom", self._view_side),
            _Binding(("f",), "F", "frame everything", self._frame),
            _Binding(("o",), "O", "orthographic", lambda *_: viewer.steering.switch_projection()),
            _Binding(("u",), "U", "next up axis", self._step_up),
            _Binding(("n",), "N", "next camera", self._step_camera),
            _Binding(("x", "delete"), "X", "hide the clicked part", self._filter_parts),
            _Binding(("i",), "I", "show it alone", self._filter_parts),
            _Binding(("z",), "Z", "show all parts", self._filter_parts),
            _Binding(("l",), "L", "next lighting model", self._step_shading),
            _Binding(("v",), "V", "next view: depth, ids, ...", self._step_mode),
            _Binding(("w",), "W", "wireframe", lambda *_: viewer.look.switch_lines("wireframe")),
            _Binding(("e",), "E", "creases and outlines", lambda *_: viewer.look.switch_lines("edges")),
            _Binding(("g",), "G", "grid and axes", self._switch_grid),
            _Binding(("t",), "T", "studio look", self._switch_studio),
            _Binding((" ",), "Space", "play or pause", self._play_or_pause),
            _Binding(("a",), "A", "next animation", self._step_animation),
            _Binding(("arrowleft", ",", "arrowright", "."), "Left, Right", "step a frame", self._step_frame),
            _Binding(
                ("arrowup", "pageup", "arrowdown", "pagedown"),
                "Up, Down",
                "previous, next file",
                lambda _, step: viewer.step_model(step),
            ),
            _Binding(("r",), "R", "reset", self._reset),
            _Binding(("s",), "S", "save a screenshot", self._save_screenshot),
            _Binding(("c",), "C", "print the camera", self._print_camera),
            # GLFW names the key, "/", and browsers the character, "?".
            _Binding(("h", "?", "/", "f1"), "H", "these keys", self._switch_help),
        ]
        if can_close:
            bindings.append(_Binding(("q", "escape"), "Q, Esc", "close", self._close))
        self._actions = {key: binding.action for binding in bindings for key in binding.keys}
        keys_help = ((binding.label, binding.meaning) for binding in bindings)
        self._help = (*_POINTER_HELP, *keys_help, ("Shift", "back, for each 'next'"))

    def handle(self, event: Event) -> None:
        """Answer a pointer, wheel or key event."""
        viewer, kind = self._viewer, event["event_type"]
        steering, before = viewer.steering, viewer.steering.orbit
        if kind == "key_down":
            key, modifiers = event["key"].lower(), set(event["modifiers"])
            # Shortcuts are left to the desktop.
            if key in self._actions and not {"Control", "Alt", "Meta"} & modifiers:
                self._actions[key](key, -1 if "Shift" in modifiers or key in _BACKWARD_KEYS else 1)
                viewer.stale = True
        elif kind == "wheel":
            notches = min(max(-event["dy"] / _WHEEL_NOTCH, -_MOST_NOTCHES), _MOST_NOTCHES)
            steering.zoom(self._physical((event["x"], event["y"])), _ZOOM_PER_NOTCH**notches)
        elif kind == "double_click":
            steering.centre(self._physical((event["x"], event["y"])))
        elif isinstance(gesture := self._pointer.gesture(event), Click):
            self._identify(self._physical(gesture.at))
        elif gesture is not None:
            self._drag(gesture)
        viewer.stale |= steering.orbit is not before

    def _physical(self, point: Point) -> Pixel:
        return point[0] * self._viewer.pixel_ratio, point[1] * self._viewer.pixel_ratio

    def _drag(self, drag: Drag) -> None:
        viewer, steering = self._viewer, self._viewer.steering
        rightward, downward = np.subtract(drag.end, drag.start) * _DEGREES_PER_PIXEL
        if drag.kind == "orbit":
            steering.orbit = steering.orbit.turned(rightward, downward)
        elif drag.kind == "pan":
            steering.pan(self._physical(drag.start), self._physical(drag.end), drag.begins)
        else:
            right, down, _ = np.eye(3)
            turn = rotation_about(down, -rightward) @ rotation_about(right, downward)
            viewer.stylist.turn_lights(turn, steering.snapshot, steering.orbit.picture_axes)
            viewer.stale = True

    def _identify(self, pixel: Pixel) -> None:
        viewer, hit = self._viewer, self._viewer.steering.pick(pixel)
        viewer.parts.clicked = None if hit is None else hit.node_id
        if hit is None:
            viewer.flash("")
            return
        try:
            name = viewer.scene.node(hit.node_id).name
        except ValueError:  # another thread has removed it since it was drawn
            name = None
        # repr keeps a name from a stranger's file from sending control codes to the terminal.
        node = f"node {hit.node_id}" if name is None else f"{name!r}: node {hit.node_id}"
        viewer.announce(f"{node}, face {hit.face_id}", math.inf)

    def _view_side(self, key: str, _step: int) -> None:
        name, azimuth, elevation = SIDE_KEYS[key]
        self._viewer.steering.survey((azimuth, elevation))
        self._viewer.flash(name)

    def _frame(self, *_: object) -> None:
        self._viewer.steering.frame_all()
        self._viewer.fit_grid()

    def _step_up(self, _key: str, step: int) -> None:
        viewer = self._viewer
        name = viewer.surroundings.step_up(viewer.steering.snapshot, step)
        viewer.refresh()
        viewer.steering.survey()
        viewer.flash(f"Up: {name}")

    def _step_camera(self, _key: str, step: int) -> None:
        steering = self._viewer.steering
        steering.step_camera(step)
        self._viewer.flash(f"Camera {steering.camera_index + 1} of {len(steering.cameras)}")

    def _filter_parts(self, key: str, _step: int) -> None:
        viewer, parts = self._viewer, self._viewer.parts
        if key != "z" and parts.clicked is None:
            viewer.flash("Click a part first")
            return
        {"z": parts.show_all, "i": parts.isolate}.get(key, parts.hide)()
        viewer.refresh()
        viewer.flash("Z shows all parts" if parts.hidden_count else "")

    def _step_shading(self, _key: str, step: int) -> None:
        self._viewer.look.step_shading(step)
        self._viewer.flash(f"Lighting: {self._viewer.look.shading().name}")

    def _step_mode(self, _key: str, step: int) -> None:
        self._viewer.look.step_mode(step)
        self._viewer.flash(f"View: {self._viewer.look.mode.label}")

    def _switch_grid(self, *_: object) -> None:
        viewer = self._viewer
        was_shown, viewer.grid, viewer.look.mode_index = viewer.grid is not None, None, 0
        viewer.fit_grid(show=not was_shown)

    def _switch_studio(self, *_: object) -> None:
        viewer = self._viewer
        viewer.surroundings.switch_studio(viewer.steering.snapshot)
        viewer.look.mode_index = 0
        viewer.refresh()
        viewer.flash(f"Studio look: {'on' if is_studio(viewer.steering.snapshot) else 'off'}")

    def _play_or_pause(self, key: str, _step: int) -> None:
        viewer = self._viewer
        if viewer.is_animated or viewer.paused:
            viewer.paused = not viewer.paused
            viewer.flash("Paused" if viewer.paused else "")
        else:
            self._step_animation(key, 1)

    def _step_animation(self, _key: str, step: int) -> None:
        viewer = self._viewer
        if viewer.scene.animations:
            viewer.playback.choose(step)
            viewer.paused = False
            viewer.refresh()
            viewer.steering.follow_motion()
            viewer.flash("")

    def _step_frame(self, key: str, _step: int) -> None:
        viewer = self._viewer
        if viewer.scene.animations:
            viewer.playback.step(-1 if key in _BACKWARD_KEYS else 1)
            viewer.paused = True
            viewer.refresh()

    def _reset(self, *_: object) -> None:
        viewer = self._viewer
        viewer.playback.reset()
        viewer.paused &= viewer.is_animated  # With nothing left to pause, Space plays again.
        viewer.grid = viewer.surroundings.up = viewer.surroundings.studio = viewer.parts.clicked = None
        viewer.parts.show_all()
        viewer.refresh()
        viewer.steering.reset()
        viewer.stylist.reset_lights()
        viewer.look.reset()
        viewer.flash("")

    def _save_screenshot(self, *_: object) -> None:
        try:
            self._viewer.announce(f"Saved {screenshot.save(self._viewer.picture(), 'screenshot')}")
        except OSError as error:
            self._viewer.announce(f"Cannot save a screenshot: {error}")

    def _print_camera(self, *_: object) -> None:
        self._viewer.report(camera_call(self._viewer.steering.orbit).code())
        self._viewer.flash("Printed the camera")

    def _switch_help(self, *_: object) -> None:
        self._viewer.help = () if self._viewer.help else self._help
        self._viewer.flash("")

    def _close(self, *_: object) -> None:
        self._viewer.closed = True
