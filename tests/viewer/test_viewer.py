"""The viewer's controls, fed events directly and drawn offscreen."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support.viewing import (
    FRONT,
    MIDDLE,
    SIZE,
    assert_grey,
    drag,
    lit_wall,
    open_viewer,
    press,
    printed_camera,
    scroll,
    two_quads,
)


def test_the_picture_is_the_offscreen_render_byte_for_byte(hardware):
    scene = wl.Scene(background=(49, 77, 121))
    scene.add(wl.primitives.capsule(), material=wl.Material(color="#d08030"))
    viewer = open_viewer(hardware, scene, camera=None)
    drag(viewer, (10, 10), (70, 40))
    drag(viewer, (48, 32), (55, 30), button=2)
    scroll(viewer, (50, 25), 2)

    frame = hardware.render(scene, printed_camera(viewer))

    assert (frame.color[..., :3] != (49, 77, 121)).any(axis=-1).mean() > 0.1
    np.testing.assert_array_equal(viewer.picture(), frame.color[..., :3])


def test_a_see_through_surface_is_laid_over_the_backdrop(automatic):
    scene = wl.Scene()
    scene.add(wl.primitives.quad(), material=wl.Material(color=(1.0, 1.0, 1.0, 0.5), lighting="unlit"))

    picture = open_viewer(automatic, scene).picture().astype(float)

    backdrop = picture[MIDDLE[0], 0]
    assert 30 < backdrop.min() <= backdrop.max() < 100
    np.testing.assert_allclose(picture[MIDDLE], (backdrop + 255) / 2, atol=1.5)


def test_the_lighting_key_steps_through_each_formula_and_back(automatic):
    viewer = open_viewer(automatic, lit_wall())
    lambert = 0.5 * 0.2 + 0.5 * 0.6
    # With v = n: r.v = 0.6, and n.h = sqrt(0.8). The middle pixel is half a pixel off the axis.
    to_eye = np.array([-1 / 32, 1 / 32, 5]) / np.linalg.norm([1 / 32, 1 / 32, 5])
    half = to_eye + np.array([0, 0.8, 0.6])
    expected = [
        0.2 * 0.2 + 0.5 * 0.6,  # basic diffuse
        0.2 + 0.5 * 0.6,  # vertex level
        0.2 + 0.5 * 0.6,  # pixel level
        lambert,
        0.5 * 0.2 + 0.5 * 0.8,  # half-Lambert
        lambert + 0.6 * 0.6**20,  # Phong
        lambert + 0.6 * (half[2] / np.linalg.norm(half)) ** 20,  # Blinn-Phong
        0.5,  # unlit
        lambert,  # the scene's own again
    ]
    for value in expected:
        press(viewer, "l")
        assert_grey(viewer, value)

    press(viewer, "L", ("Shift",))
    assert_grey(viewer, 0.5)


def test_the_view_key_shows_depth_normals_and_ids(automatic):
    viewer = open_viewer(automatic, two_quads())
    near, far, nothing = (32, 32), (32, 64), (2, 2)
    upper_left, lower_right = (26, 30), (37, 33)  # off both diagonals, on opposite sides of each

    press(viewer, "v")
    depth = viewer.picture()
    assert [depth[at].tolist() for at in (near, far, nothing)] == [[255] * 3, [55] * 3, [0] * 3]

    press(viewer, "v")
    np.testing.assert_allclose(viewer.picture()[near], (127.5, 127.5, 255), atol=1)

    press(viewer, "v")
    nodes = viewer.picture().astype(int)
    assert (nodes[upper_left] == nodes[lower_right]).all()
    assert np.abs(nodes[near] - nodes[far]).max() > 50

    press(viewer, "v")
    faces = viewer.picture().astype(int)
    assert np.abs(faces[upper_left] - faces[lower_right]).max() > 50


def test_the_depth_view_spans_negative_depths(automatic):
    scene = two_quads()
    scene.add(wl.primitives.quad())  # at depth 0, which elsewhere stands for nothing
    viewer = open_viewer(automatic, scene, wl.Camera.orthographic((0, 0, 0), (0, 0, -1), height=4, near=-3))

    press(viewer, "v")

    np.testing.assert_allclose(viewer.picture()[32, [32, 48, 64], 0], (255, 155, 55), atol=1)


def test_the_wireframe_key_darkens_edges_and_only_edges(automatic):
    viewer = open_viewer(automatic, lit_wall())
    plain = viewer.picture().astype(int)

    press(viewer, "w")
    darker = (viewer.picture() - plain)[..., 0] < -20
    assert darker[31:33, 47:49].any()  # the diagonal
    assert not darker[22:25, 46:50].any()

    press(viewer, "w")
    np.testing.assert_array_equal(viewer.picture(), plain)


@pytest.mark.parametrize("light", [wl.DirectionalLight((0, 0, -1)), wl.PointLight()], ids=["sun", "point"])
def test_dragging_the_light_60_degrees_halves_the_diffuse_term(automatic, light):
    viewer = open_viewer(automatic, lit_wall(light))

    drag(viewer, (0, 0), (150, 0), modifiers=("Control",))

    middle = viewer.picture()[31:33, 47:49].mean()
    assert middle == pytest.approx(255 * (0.5 * 0.2 + 0.5 * 0.5), abs=1)
    press(viewer, "r")
    assert_grey(viewer, 0.5 * 0.2 + 0.5)


@pytest.mark.parametrize("has_light", [True, False], ids=["own light", "key light"])
@pytest.mark.parametrize("step", [(120, 0), (-120, 0), (0, 120), (0, -120)])
def test_the_bright_side_follows_the_drag_from_any_view(automatic, has_light, step):
    scene = wl.Scene(background=(0, 0, 0))
    scene.add(wl.primitives.sphere(), scale=3)
    if has_light:
        scene.add(wl.DirectionalLight((1, 0, 0)))
    viewer = open_viewer(automatic, scene, wl.Camera.orthographic((-5, 0, 0), height=4))

    def bright_centre():
        weights = viewer.picture()[..., 0] ** 4.0
        return np.array([np.average(axis, weights=weights) for axis in np.indices(weights.shape)[::-1]])

    before = bright_centre()
    drag(viewer, (0, 0), step, modifiers=("Alt",))

    assert (bright_centre() - before) @ step / 120 > 2


def test_the_key_light_does_not_jump_when_it_is_first_dragged(automatic):
    scene = wl.Scene()
    scene.add(wl.primitives.sphere())
    viewer = open_viewer(automatic, scene, camera=None)
    before = viewer.picture()

    drag(viewer, (0, 0), (50, 0), modifiers=("Control",))
    drag(viewer, (50, 0), (0, 0), modifiers=("Control",))

    np.testing.assert_allclose(viewer.picture(), before.astype(int), atol=1)


def test_no_control_edits_the_scene(automatic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = lit_wall()
    untouched = scene.snapshot()
    viewer = open_viewer(automatic, scene)

    drag(viewer, (0, 0), (40, 40), modifiers=("Control",))
    press(viewer, "lwfnschegtuo15ixz")

    assert scene.snapshot() is untouched


@pytest.mark.parametrize("ratio", [1, 2])
def test_a_click_names_the_node_and_face(automatic, ratio):
    scene = wl.Scene()
    scene.add(wl.primitives.cube(), position=(-2, 0, 0))
    corners = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    node = scene.add(wl.Mesh(corners, [(0, 1, 2), (0, 2, 3)]), name="lid\x1b[2J")
    viewer = open_viewer(automatic, scene)
    viewer.resize((SIZE[0] * ratio, SIZE[1] * ratio), ratio)

    for at in [(60, 29), (51, 20), (90, 5)]:
        drag(viewer, at, at)

    assert viewer.lines == [f"'lid\\x1b[2J': node {node.id}, face {face}" for face in (0, 1)]


@pytest.mark.parametrize("ratio", [1, 2])
def test_a_point_keeps_its_size_in_logical_pixels(hardware, ratio):
    scene = wl.Scene(background="black")
    node = scene.add(wl.Points([(0, 0, 0)], "white", size=4))
    viewer = open_viewer(hardware, scene)
    viewer.resize((SIZE[0] * ratio, SIZE[1] * ratio), ratio)

    for node.position in [(0, 0, 0), (1, 0, 0)]:
        viewer.tick()
        rows, columns = np.nonzero(viewer.picture()[..., 0])
        assert len(rows) == (4 * ratio) ** 2
        assert columns.mean() + 0.5 == (48 + 16 * node.position[0]) * ratio
    viewer.stale = False
    viewer.tick()
    assert not viewer.stale


def test_the_wheel_approaches_the_surface_under_the_cursor_and_never_passes_it(automatic):
    scene = two_quads()
    viewer = open_viewer(automatic, scene, wl.Camera.look_at((0, 0, 5)))

    for _ in range(10):
        scroll(viewer, (26.5, 32.5), 2)

    depth = automatic.render(scene, printed_camera(viewer), outputs=("depth",)).depth
    np.testing.assert_allclose(depth, 4 / 1.2**20, rtol=1e-4)


def test_a_pan_carries_the_grabbed_surface_with_the_cursor(automatic):
    viewer = open_viewer(automatic, two_quads(), wl.Camera.look_at((0, 0, 5)))
    red = viewer.picture()[..., 0] > 127

    drag(viewer, (26, 32), (36, 37), button=2)

    np.testing.assert_array_equal(viewer.picture()[..., 0] > 127, np.roll(red, (5, 10), axis=(0, 1)))


def test_a_double_click_centres_the_point(automatic):
    viewer = open_viewer(automatic, two_quads())

    viewer.handle({"event_type": "double_click", "x": 64, "y": 32})

    np.testing.assert_allclose(printed_camera(viewer).eyes, [(1, 0, 5)], atol=1e-6)


@pytest.mark.parametrize("camera", [FRONT, wl.Camera.look_at((0, 0, 5))], ids=["orthographic", "perspective"])
def test_framing_brings_everything_back_from_the_same_direction(automatic, camera):
    scene = two_quads()
    viewer = open_viewer(automatic, scene, camera)
    drag(viewer, (0, 0), (900, 0), button=2)

    press(viewer, "f")

    framed = printed_camera(viewer)
    ids = automatic.render(scene, framed, outputs=("node_id",)).node_id
    assert set(np.unique(ids)) == {-1, *(node.id for node in scene.nodes)}
    assert (ids >= 0).sum() == (ids[1:-1, 1:-1] >= 0).sum() > 300
    assert framed.is_orthographic == camera.is_orthographic
    np.testing.assert_allclose(framed.rotations, camera.rotations, atol=1e-5)


def test_a_key_steps_through_a_batch_of_cameras(automatic):
    eyes = [(0, 0, 5), (5, 0, 0), (0, 3, -4)]
    viewer = open_viewer(automatic, two_quads(), wl.Camera.look_at(eyes))

    for eye in [*eyes[1:], eyes[0]]:
        press(viewer, "n")
        np.testing.assert_allclose(printed_camera(viewer).eyes[0], eye)


def test_every_control_works_on_an_empty_scene(automatic):
    viewer = open_viewer(automatic, wl.Scene(background=(10, 20, 30)), camera=None)
    for modifiers in [(), ("Shift",), ("Control",)]:
        drag(viewer, (5, 5), (30, 30), modifiers=modifiers)
    scroll(viewer, (5, 5), 1e9)
    press(viewer, "flwnc 15ofuetixzgg")

    assert (viewer.picture() == (10, 20, 30)).all()


def test_screenshots_replace_nothing(automatic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "screenshot.png").write_text("mine")
    viewer = open_viewer(automatic, two_quads())

    press(viewer, "hss")

    assert (tmp_path / "screenshot.png").read_text() == "mine"
    assert viewer.lines == [f"Saved {tmp_path.resolve() / f'screenshot-{number}.png'}" for number in (2, 3)]
    with Image.open(tmp_path / "screenshot-3.png") as image:
        assert sorted(image.getcolors()) == [
            (256, (0, 255, 0)),
            (256, (255, 0, 0)),
            (96 * 64 - 512, (0, 0, 0)),
        ]


def test_pausing_stops_the_clock(automatic):
    times = []
    viewer = open_viewer(automatic, two_quads(), update=times.append)
    viewer.tick()
    press(viewer, " ")
    time.sleep(1)
    viewer.tick()
    press(viewer, " ")
    viewer.tick()

    assert len(times) == 3
    assert times[0] == times[1] == 0 <= times[2] < 1


def test_a_lighting_file_reloads_and_keeps_the_last_good_formula(automatic, tmp_path):
    path = tmp_path / "mine.wgsl"
    path.write_bytes(b"\xef\xbb\xbf// saved by Notepad\r\nreturn vec3f(0.7);\r\n")
    viewer = open_viewer(automatic, lit_wall(), lighting=path)
    assert_grey(viewer, 0.1 + 0.7)

    def after_saving(text):
        path.unlink() if text is None else path.write_text(text)
        time.sleep(0.25)
        viewer.tick()
        return viewer.lines[-1]

    assert "wgsl:2:" in after_saving("let a = 1.0;\nreturn vec3f(b);")
    assert_grey(viewer, 0.1 + 0.7)
    assert "empty" in after_saving("")
    assert "cannot read" in after_saving(None)
    assert_grey(viewer, 0.1 + 0.7)
    assert after_saving("return vec3f(0.3);") == "Reloaded mine.wgsl"
    assert_grey(viewer, 0.1 + 0.3)


@pytest.mark.parametrize("content", [None, b"return nothing;", b"\xff\xfe\x00"])
def test_a_lighting_file_that_is_bad_from_the_start_is_named(automatic, tmp_path, content):
    path = tmp_path / "mine.wgsl"
    if content is not None:
        path.write_bytes(content)

    with pytest.raises(ValueError, match=r"lighting: .*mine\.wgsl"):
        open_viewer(automatic, lit_wall(), lighting=path)


@pytest.mark.parametrize(
    "arguments",
    [
        {"camera": (0, 0, 5)},
        {"camera": FRONT[:0]},
        {"size": 0},
        {"update": 3},
        {"lighting": 3},
        {"surface": 3},
        {"title": 3},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
        wl.show(wl.Scene(), **arguments)


if sys.platform == "linux":  # elsewhere a process cannot be cut off from the display

    def run_without_display(code, folder):
        environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
        environment |= {"SSH_TTY": "/dev/null", "XDG_SESSION_TYPE": "tty"}
        command = [
            sys.executable,
            "-W",
            "error",
            "-c",
            f"import wgpu_lambert as wl, wgpu_lambert.viewer; {code}",
        ]
        return subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120
        )

    def test_with_no_display_show_suggests_render(tmp_path):
        done = run_without_display("wl.show(wl.primitives.cube())", tmp_path)

        assert done.stderr.count("Traceback") == 1
        assert "no display" in done.stderr.splitlines()[-1]
        assert "wgpu-lambert render" in done.stderr.splitlines()[-1]

    def test_with_no_display_the_demo_writes_a_new_picture(tmp_path):
        (tmp_path / "wgpu-lambert-demo.png").write_text("mine")

        done = run_without_display("wl.viewer.demo()", tmp_path)

        assert done.returncode == 0, done.stderr
        assert (tmp_path / "wgpu-lambert-demo.png").read_text() == "mine"
        with Image.open(done.stdout.partition(" is in ")[2].strip()) as image:
            thirds = np.split(np.array(image), 3, axis=1)
        basic, *others = (set(map(tuple, third.reshape(-1, 3).tolist())) for third in thirds)
        # The unlit sides: 0.2 of Unity's ambient, and all of it.
        assert (11, 12, 13) in basic
        assert all((54, 58, 66) in third and (11, 12, 13) not in third for third in others)
        # Under the lamp, 2.6 / (1 + 25 (0.45 / 1.7)^2) = 0.94 of red saturates the floor, but at no vertex.
        _, per_vertex, per_pixel = (np.count_nonzero(third[375:425, :, 0] == 255) for third in thirds)
        assert per_vertex == 0 and per_pixel > 1000
