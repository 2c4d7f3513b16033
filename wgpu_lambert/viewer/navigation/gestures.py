"""Turns rendercanvas's pointer events into clicks and drags."""

from collections.abc import Mapping
from math import dist
from typing import Any, Literal, NamedTuple

Event = Mapping[str, Any]
Point = tuple[float, float]
DragKind = Literal["orbit", "pan", "light"]

_LEFT_BUTTON = 1
_CLICK_TOLERANCE = 3.0  # logical pixels that the pointer may move during a click


class Click(NamedTuple):
    """The left button went down and up at one place."""

    at: Point


class Drag(NamedTuple):
    """One step of a drag, from `start` to `end` in logical pixels; `begins` marks the first."""

    kind: DragKind
    start: Point
    end: Point
    begins: bool


class Pointer:
    """Follows one pointer from a press to its release."""

    def __init__(self) -> None:
        self._kind: DragKind | None = None
        self._last: Point = (0.0, 0.0)
        self._dragging = False

    def gesture(self, event: Event) -> Click | Drag | None:
        """Return what a pointer_down, pointer_move or pointer_up event adds up to."""
        at = (event["x"], event["y"])
        if event["event_type"] == "pointer_down":
            self._kind, self._last, self._dragging = _drag_kind(event), at, False
            return None
        kind = self._kind
        if kind is None:
            return None
        # A browser holds moves back for a moment, so one from before a press or a release may come after it.
        has_moved = dist(at, self._last) > (0 if self._dragging else _CLICK_TOLERANCE)
        if event["event_type"] == "pointer_up":
            self._kind = None
            if not (has_moved or self._dragging) and event["button"] == _LEFT_BUTTON:
                return Click(at)
        elif not event["buttons"]:
            if self._dragging:  # the button was released outside the window, with no event
                self._kind = None
            return None
        if not has_moved:
            return None
        drag = Drag(kind, self._last, at, begins=not self._dragging)
        self._last, self._dragging = at, True
        return drag


def _drag_kind(press: Event) -> DragKind:
    # Both keys are offered because macOS takes Control-click, and many Linux desktops Alt-drag.
    if {"Control", "Alt"} & set(press["modifiers"]):
        return "light"
    return "pan" if press["button"] != _LEFT_BUTTON or "Shift" in press["modifiers"] else "orbit"
