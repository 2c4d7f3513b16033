"""A file's animations in the viewer, on a clock that the tests set."""

from types import SimpleNamespace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.sliding_square import red_span, write_sliding_square
from tests.support.viewing import click, drag, open_viewer, press, printed_camera
from wgpu_lambert.viewer import viewer as viewer_module
from wgpu_lambert.viewer.drawing import overlay


@pytest.fixture
def wait(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(viewer_module, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def wait(viewer, seconds):
        viewer.tick()
        viewer.stale = False
        clock.now += seconds
        viewer.tick()
        return red_span(viewer.picture())

    return wait


@pytest.fixture(params=["nodes", "skin"])
def scene(request, tmp_path):
    return wl.load(write_sliding_square(tmp_path / "a.glb", skinned=request.param == "skin"))


def test_it_plays_in_real_time_round_the_loop_and_draws_nothing_while_paused(renderer, scene, wait):
    viewer = open_viewer(renderer, scene, animation=0)

    assert (wait(viewer, 0.25), viewer.stale) == ((48, 64), True)
    assert wait(viewer, 1.25) == (56, 72)
    press(viewer, " ")
    assert (wait(viewer, 0.25), viewer.stale) == ((56, 72), False)
    press(viewer, " ")
    assert wait(viewer, 0.25) == (64, 80)


def test_a_scene_opens_as_it_was_posed_and_is_never_edited(renderer, scene, wait):
    scene.pose(0.75)
    before, viewer = scene.snapshot(), open_viewer(renderer, scene)

    assert (wait(viewer, 0.5), viewer.stale) == ((64, 80), False)
    press(viewer, " ")
    assert wait(viewer, 0.25) == (48, 64)
    assert scene.snapshot() is before
    press(viewer, " r")
    assert wait(viewer, 0.25) == (64, 80)
    press(viewer, " ")
    assert wait(viewer, 0.5) == (56, 72)


def test_a_goes_round_the_animations_and_keeps_those_that_were_given_together(renderer, scene, wait):
    viewer, seen = open_viewer(renderer, scene, animation=["slide", "shrink"]), []

    for modifiers in ((), (), (), ("Shift",), ()):
        seen.append(wait(viewer, 0.25))
        press(viewer, "a", modifiers)

    both, slide, shrink = (50, 62), (48, 64), (42, 54)
    assert seen == [both, slide, shrink, both, shrink]


def test_the_arrows_pause_and_step_a_25th_of_a_second(renderer, tmp_path, wait):
    scene = wl.load(write_sliding_square(tmp_path / "a.glb", seconds=0.16))  # 8 pixels a frame
    viewer, lefts = open_viewer(renderer, scene, animation=0), []

    for key in ("ArrowRight", ".", ",", "ArrowLeft", "ArrowLeft", "ArrowRight"):
        press(viewer, [key])
        lefts.append(wait(viewer, 0.1)[0])

    assert lefts == [48, 56, 48, 40, 64, 40]


def test_a_click_finds_the_surface_where_it_is_now(renderer, scene, wait):
    viewer = open_viewer(renderer, scene, animation=0)
    wait(viewer, 0.75)

    for x in (48, 72):
        for kind in ("pointer_down", "pointer_up"):
            viewer.handle(
                {"event_type": kind, "x": x, "y": 30, "button": 1, "buttons": (1,), "modifiers": ()}
            )
        assert len(viewer.lines) == (x == 72)

    assert viewer.lines[0].startswith("'square'")


@pytest.mark.parametrize(("animation", "keys"), [(None, ""), ("slide", ""), ("shrink", "a"), ("slide", "f")])
def test_automatic_views_hold_the_whole_motion(renderer, scene, animation, keys):
    viewer = open_viewer(renderer, scene, camera=None, animation=animation, size=(192, 128))
    press(viewer, keys)

    corners = printed_camera(viewer).project([(x, y, 0) for x in (-0.5, 2.5) for y in (-0.5, 0.5)])

    assert (corners >= 0).all() and (corners < viewer.size).all()
    if keys == "f":
        assert (np.ptp(corners, axis=0) / viewer.size).max() > 0.8
    else:  # The sphere round the motion spans 0.92 of the height, at 40 degrees.
        distance = np.hypot(1.5, 0.5) / np.sin(np.arctan(0.92 * np.tan(np.radians(20))))
        assert np.linalg.norm(printed_camera(viewer).eyes[0] - (1, 0, 0)) == pytest.approx(distance, rel=1e-5)


def test_a_view_that_the_user_chose_stays_for_the_next_animation(renderer, scene):
    viewer = open_viewer(renderer, scene, camera=None, animation=0)
    drag(viewer, (10, 10), (30, 10))
    chosen = printed_camera(viewer)

    press(viewer, "a")

    assert printed_camera(viewer) == chosen


def test_the_name_and_time_show_in_the_window_or_else_the_key_that_plays(renderer, scene, wait, monkeypatch):
    texts, status = [], overlay.corner_note
    monkeypatch.setattr(overlay, "corner_note", lambda text, *more: texts.append(text) or status(text, *more))
    target = renderer.device.create_texture(size=(96, 64, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT")
    still, updated = open_viewer(renderer, scene), open_viewer(renderer, scene, update=lambda seconds: None)

    still.draw(target)
    updated.draw(target)
    press(still, " ")
    wait(still, 0.25)
    still.draw(target)

    assert texts == ["Space plays slide", "A plays slide", "slide   0.25 / 1.00 s"]


def test_edits_show_while_it_plays_and_may_take_the_model_away(renderer, scene, wait):
    viewer, model = open_viewer(renderer, scene, animation=0), scene.children
    wait(viewer, 0.25)
    scene.add(wl.primitives.quad(), material=wl.Material(color="red", lighting="unlit"), position=(-2, 0, 0))

    assert wait(viewer, 0.25) == (8, 72)
    for node in model:
        node.remove()
    press(viewer, [" ", "a", "ArrowLeft"])
    assert wait(viewer, 0.25) == (8, 24)


@pytest.mark.parametrize("by_key", [False, True])
def test_the_ground_stays_under_the_whole_motion(automatic, scene, wait, by_key):
    viewer = open_viewer(automatic, scene if by_key else scene.studio(), animation="shrink")
    press(viewer, "t" * by_key)

    wait(viewer, 0.25)

    assert viewer.steering.snapshot.ground.height == pytest.approx(-0.5)  # The square now ends at -0.375.


def test_parts_are_hidden_while_it_plays(renderer, scene, wait):
    scene.add(wl.primitives.quad(), material=wl.Material(color="red", lighting="unlit"), position=(-2, 0, 0))
    viewer = open_viewer(renderer, scene, animation=0)

    click(viewer, (48, 30))
    press(viewer, "i")
    assert wait(viewer, 0.25) == (48, 64)
    press(viewer, "x")
    assert wait(viewer, 0.25) == (8, 24)
    click(viewer, (16, 30))
    press(viewer, "xf")
    viewer.tick()
    assert not (viewer.picture() == (255, 0, 0)).all(axis=-1).any()
    press(viewer, "r")
    assert wait(viewer, 0.25) == (8, 64)
