"""The viewer's camera and gestures, with no GPU. Expected pixels come from OpenCV's projection, done here."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wgpu_lambert as wl
from wgpu_lambert.viewer.navigation.camera_code import camera_call
from wgpu_lambert.viewer.navigation.gestures import Click, Drag, Pointer
from wgpu_lambert.viewer.navigation.orbit import Orbit
from wgpu_lambert.viewer.navigation.steering import Steering

SIZE = (400, 300)
BOX = np.array([[-1.0, -1, -1], [1, 1, 1]])
Y_UP = np.array([0.0, 1, 0])
CORNERS = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
K = [[500, 3, 180], [0, 450, 170], [0, 0, 1]]
CAMERAS = {
    "look_at": wl.Camera.look_at((3, 2, 5)),
    "rolled": wl.Camera.look_at((3, 2, 5), up=(1, 2, 0), near=0.5, far=90),
    "from above": wl.Camera.look_at((0, 6, 0)),
    "orthographic": wl.Camera.orthographic((3, 2, 5), height=4),
    "opencv": wl.Camera.from_opencv(K, t=(0.2, 0.1, 6), size=SIZE),
    "fx below 0": wl.Camera.from_opencv(np.multiply(K, (-1, 1, 1)), t=(0.2, 0.1, 6), size=SIZE),
    "fy below 0": wl.Camera.from_opencv(np.multiply(K, (1, -1, 1)), t=(0.2, 0.1, 6), size=SIZE),
    "both below 0": wl.Camera.from_opencv(
        [[-400, 0, 200], [0, -400, 150], [0, 0, 1]], t=(0, 0, 6), size=SIZE, pixel_center=0.5
    ),
    "weak": wl.Camera.weak_perspective(0.8, (0.1, -0.2), size=SIZE),
}
each_camera = pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)


def orbit_of(camera):
    return Orbit.of(camera, SIZE, BOX, Y_UP)


def pixels(camera, points, size=SIZE):
    K, R, t = camera.to_opencv(size, pixel_center=0.5)
    seen = np.atleast_2d(points) @ R.T + t
    plane = seen[:, :2] if camera.is_orthographic else seen[:, :2] / seen[:, 2:]
    return plane @ K[:2, :2].T + K[:2, 2]


def printed(orbit):
    names = {"wl": wl}
    exec(camera_call(orbit).code(), names)
    return names["camera"]


@each_camera
def test_the_first_view_is_that_of_the_camera(camera):
    shown = printed(orbit_of(camera))

    np.testing.assert_allclose(pixels(shown, CORNERS), pixels(camera, CORNERS), atol=0.01)
    assert (shown.nears, shown.fars) == (camera.nears, camera.fars)


@pytest.mark.parametrize(
    ("lens", "pinhole"),
    [
        (wl.Camera.from_opencv(K, t=(0.2, 0.1, 6), size=SIZE, distortion=[0.2, 0, 0, 0]), CAMERAS["opencv"]),
        (wl.Camera.from_opencv(K, t=(0.2, 0.1, 6), size=SIZE, fisheye=True), CAMERAS["opencv"]),
        (wl.Camera.panorama((3, 2, 5)), wl.Camera.look_at((3, 2, 5), fov=75)),
    ],
)
def test_a_lens_opens_as_a_pinhole_at_its_pose(lens, pinhole):
    scene = wl.Scene()
    scene.add(wl.Mesh(CORNERS, [[0, 1, 7]]))

    shown = printed(Steering(None, scene.snapshot(), [lens], SIZE).orbit)

    assert shown.lens == "pinhole"
    np.testing.assert_allclose(pixels(shown, CORNERS), pixels(pinhole, CORNERS), atol=0.01)


def test_dragging_right_by_90_degrees_shows_the_left_side():
    orbit = orbit_of(wl.Camera.look_at((0, 0, 5))).turned(90, 0)

    assert camera_call(orbit).arguments == {
        "eye": (-5, 0, 0),
        "target": (0, 0, 0),
        "up": (0, 1, 0),
        "fov": 40,
        "size": SIZE,
    }


def test_dragging_down_by_30_degrees_shows_the_top():
    orbit = orbit_of(wl.Camera.look_at((0, 0, 2))).turned(0, 30)

    np.testing.assert_allclose(orbit.eye, (0, 1, 3**0.5), atol=1e-12)


@each_camera
@pytest.mark.parametrize("tilt", [10, 160])  # never to a pole, where the near side lies on the axis
def test_the_near_side_follows_the_cursor_even_upside_down(camera, tilt):
    orbit = orbit_of(camera).turned(0, tilt)
    near_side = orbit.pivot - 0.5 * orbit.rotation[2]
    x, y = pixels(printed(orbit), near_side)[0]

    assert pixels(printed(orbit.turned(5, 0)), near_side)[0, 0] > x
    assert pixels(printed(orbit.turned(0, 5)), near_side)[0, 1] > y


@pytest.mark.parametrize("up", [(0, 0, 1), (0, -1, 0)])
def test_a_camera_with_another_up_turns_about_it(up):
    orbit = orbit_of(wl.Camera.look_at((4, 3, 1), up=up))

    assert orbit.turned(70, 0).eye @ up == pytest.approx(np.dot((4, 3, 1), up))


def test_a_camera_with_fy_below_0_stands_upright_as_its_picture_does():
    # Its own +Y, which is the world's, runs up the picture.
    assert orbit_of(CAMERAS["fy below 0"]).up.tolist() == [0, 1, 0]


@pytest.mark.parametrize("name", ["opencv", "fx below 0", "fy below 0", "both below 0"])
def test_framing_everything_neither_flips_nor_turns_the_picture(name):
    scene, camera = wl.Scene(), CAMERAS[name]
    scene.add(wl.primitives.cube())
    steering = Steering(None, scene.snapshot(), [camera], SIZE)
    steering.frame_all()

    before, after = (pixels(each, CORNERS[[0, 6]]) for each in (camera, printed(steering.orbit)))
    np.testing.assert_array_equal(np.sign(after[1] - after[0]), np.sign(before[1] - before[0]))
    np.testing.assert_allclose(np.ptp(after[:, 1]), 0.92 * SIZE[1], atol=0.01)


@each_camera
def test_a_grabbed_point_stays_under_the_cursor(camera):
    orbit, point = orbit_of(camera), CORNERS[5]
    start = pixels(camera, point)[0]

    moved = orbit.panned(start, start + np.array([40, -25]), orbit.depth_of(point))

    np.testing.assert_allclose(pixels(printed(moved), point)[0] - start, (40, -25), atol=0.01)


@each_camera
def test_zooming_magnifies_about_the_anchor(camera):
    orbit, anchor = orbit_of(camera), CORNERS[5]
    points = [anchor, anchor + 0.1 * orbit.rotation[0]]
    centre, beside = pixels(camera, points)

    after = pixels(printed(orbit.zoomed(anchor, 3)), points)

    np.testing.assert_allclose(after, [centre, centre + 3 * (beside - centre)], atol=0.01)


@each_camera
@pytest.mark.parametrize("factor", [1e4, 1e-4])
def test_endless_zooming_stops_where_it_can_be_undone(camera, factor):
    orbit, anchor = orbit_of(camera), CORNERS[5]
    for _ in range(200):
        orbit = orbit.zoomed(anchor, factor)

    assert 1e-6 < orbit.view_height < 1e5
    assert orbit.zoomed(anchor, 1 / factor).view_height == pytest.approx(orbit.view_height * factor)


@each_camera
def test_a_new_pivot_is_centred_and_stays_there(camera):
    orbit = orbit_of(camera).centred_on(CORNERS[3]).turned(50, 20)

    np.testing.assert_allclose(pixels(printed(orbit), CORNERS[3]), [(200, 150)], atol=0.01)


def test_a_calibrated_picture_is_centred_unstretched_in_a_wider_window():
    camera, size = CAMERAS["opencv"], (1000, 600)

    shown = pixels(printed(Orbit.of(camera, size, BOX, Y_UP)), CORNERS, size)

    np.testing.assert_allclose(shown, 2 * pixels(camera, CORNERS) + (100, 0), atol=1e-6)


def test_a_camera_that_looks_away_from_the_scene_turns_about_a_point_ahead():
    orbit = orbit_of(wl.Camera.look_at((0, 0, 5), target=(0, 0, 9)))

    assert orbit.pivot[2] > 5


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    turns=st.lists(st.tuples(st.floats(-200, 200), st.floats(-200, 200)), max_size=4),
    scale=st.sampled_from([1e-6, 1, 1e6]),
    distance=st.sampled_from([0, 1e6]),
    fov=st.sampled_from([1, 40, 120]),
)
def test_printed_code_keeps_the_view_at_any_scale_and_distance_from_the_origin(turns, scale, distance, fov):
    centre = np.full(3, distance * scale)
    eye = centre + scale * np.array([1, 2, 3]) / np.tan(np.radians(fov / 2))
    orbit = Orbit.of(wl.Camera.look_at(eye, centre, fov=fov), SIZE, centre + scale * BOX, Y_UP)
    for turn in turns:
        orbit = orbit.turned(*turn)
    points = centre + scale * CORNERS

    assert printed(orbit) == camera_call(orbit).camera()
    np.testing.assert_allclose(pixels(printed(orbit), points), list(map(orbit.project, points)), atol=0.01)


def gestures(*steps, button=1, modifiers=()):
    pointer, held = Pointer(), {"button": button, "buttons": (button,), "modifiers": modifiers}
    events = [{"event_type": f"pointer_{kind}", "x": x, "y": y, **held} for kind, x, y in steps]
    return [gesture for gesture in map(pointer.gesture, events) if gesture is not None]


def test_a_slip_of_the_hand_is_still_a_click():
    assert gestures(("down", 5, 5), ("move", 6, 7), ("up", 6, 7)) == [Click((6, 7))]


def test_a_drag_that_comes_back_is_not_a_click():
    assert gestures(("down", 5, 5), ("move", 25, 5), ("move", 5, 5), ("up", 5, 5), ("move", 50, 50)) == [
        Drag("orbit", (5, 5), (25, 5), begins=True),
        Drag("orbit", (25, 5), (5, 5), begins=False),
    ]


def test_a_drag_is_whole_though_a_browser_sends_its_moves_late():
    pointer, held = Pointer(), {"button": 1, "modifiers": ()}
    steps = [("down", 5, (1,)), ("move", 4, ()), ("move", 25, (1,)), ("up", 40, ()), ("move", 40, (1,))]

    made = [
        pointer.gesture({"event_type": f"pointer_{kind}", "x": x, "y": 0, "buttons": buttons, **held})
        for kind, x, buttons in steps
    ]

    assert [(drag.start[0], drag.end[0]) for drag in made if drag] == [(5, 25), (25, 40)]


@pytest.mark.parametrize(
    ("button", "modifiers", "kind"),
    [
        (2, (), "pan"),
        (3, (), "pan"),
        (1, ("Shift",), "pan"),
        (1, ("Control",), "light"),
        (1, ("Alt",), "light"),
    ],
)
def test_the_button_and_keys_choose_the_drag(button, modifiers, kind):
    (drag,) = gestures(("down", 0, 0), ("move", 9, 0), button=button, modifiers=modifiers)

    assert drag.kind == kind
