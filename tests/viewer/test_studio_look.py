"""The viewer's controls on a scene with a sky, a ground and glTF's materials."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.viewing import FRONT, drag, open_viewer, press, printed_camera
from wgpu_lambert.viewer.drawing.display_modes import DISPLAY_MODES
from wgpu_lambert.viewer.drawing.styling import SHADINGS

METAL = wl.Material(color="#d0a050", lighting="pbr", metallic=1, roughness=0.3)
FROM_ABOVE = wl.Camera.look_at((0, 2, 3))


def ball(material=METAL):
    scene = wl.Scene(background="white")
    scene.add(wl.primitives.sphere(), material=material, scale=2, name="ball")
    return scene


def test_the_keys_come_round_to_the_scenes_own_look(hardware):
    scene = ball().studio()
    viewer = open_viewer(hardware, scene, FROM_ABOVE)
    own = hardware.render(scene, printed_camera(viewer)).color[..., :3]
    np.testing.assert_array_equal(viewer.picture(), own)

    for key, count in [("l", len(SHADINGS)), ("v", len(DISPLAY_MODES)), ("w", 2)]:
        for _ in range(count - 1):
            press(viewer, key)
            assert (viewer.picture() != own).any()
        press(viewer, key)
        np.testing.assert_array_equal(viewer.picture(), own)


def test_the_ground_is_neither_framed_nor_picked(automatic):
    plain, studio = (open_viewer(automatic, scene, FROM_ABOVE) for scene in (ball(), ball().studio()))

    for viewer in (plain, studio):
        for at in [(48, 32), (4, 60)]:
            drag(viewer, at, at)
        press(viewer, "fc")

    assert studio.lines == plain.lines
    assert len(studio.lines) == 2


@pytest.mark.parametrize("in_studio", [False, True])
def test_a_metal_does_not_jump_when_the_light_is_first_dragged(automatic, in_studio):
    viewer = open_viewer(automatic, ball().studio() if in_studio else ball(), FROM_ABOVE)
    before = viewer.picture().astype(int)

    drag(viewer, (0, 0), (50, 0), modifiers=("Control",))
    drag(viewer, (50, 0), (0, 0), modifiers=("Control",))

    np.testing.assert_allclose(viewer.picture(), before, atol=1)


def test_dragging_the_light_turns_the_sky_as_it_turns_a_sun(automatic):
    scene = ball(wl.Material()).studio()
    viewer = open_viewer(automatic, scene, FRONT)
    before = viewer.picture().astype(int)

    drag(viewer, (0, 0), (175, 0), modifiers=("Control",))  # 70 degrees, which mirrors the key box

    turned = viewer.picture().astype(int)
    assert before[26, 38, 0] > before[26, 57, 0]
    assert turned[26, 38, 0] < turned[26, 57, 0]
    press(viewer, "r")
    np.testing.assert_array_equal(viewer.picture(), before)
    scene.ambient = wl.Sky.studio(rotation=70)
    viewer.tick()
    np.testing.assert_allclose(viewer.picture(), turned, atol=1)
