"""Hidden parts, the grid, the studio look and edges."""

import sys

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.viewing import (
    MIDDLE,
    SIZE,
    click,
    lit_wall,
    open_viewer,
    press,
    printed_camera,
    screen,
    two_quads,
)
from wgpu_lambert._gpu.resident.vertex_poses import VertexWriter
from wgpu_lambert.viewer.drawing.styling import SHADINGS

RED, GREEN = (255, 0, 0), (0, 255, 0)
X_COLOR, Y_COLOR, Z_COLOR = (235, 85, 85), (115, 200, 80), (80, 145, 250)
FROM_ABOVE = wl.Camera.look_at((0, 3, 4))


def colors(viewer):
    return {color for color in (RED, GREEN) if (viewer.picture() == color).all(axis=-1).any()}


def cube(side=1.0, position=(0, 0, 0), **options):
    scene = wl.Scene(**options)
    scene.add(wl.primitives.cube(), scale=side, position=position)
    return scene


def test_the_clicked_part_is_hidden_or_shown_alone_until_all_are_shown(automatic):
    viewer = open_viewer(automatic, two_quads())
    press(viewer, "xi")
    assert colors(viewer) == {RED, GREEN}

    click(viewer, (32, 32))
    for key, expected in [("i", {RED}), ("i", {RED, GREEN}), ("x", {GREEN}), ("x", {GREEN})]:
        press(viewer, key)
        assert colors(viewer) == expected
    assert viewer.status()[0] == "2 triangles (1 hidden)"

    click(viewer, (32, 32))
    assert len(viewer.lines) == 1
    press(viewer, "f")
    np.testing.assert_allclose(printed_camera(viewer).project((1, 0, -1)) + 0.5, (48, 32), atol=1e-3)
    press(viewer, "zf")
    assert colors(viewer) == {RED, GREEN}


def test_a_hidden_part_casts_no_shadow(hardware):
    scene = cube(background="white")
    other = scene.add(wl.primitives.sphere(), position=(1.3, 0, 0))
    viewer = open_viewer(hardware, scene.studio(), FROM_ABOVE)

    click(viewer, FROM_ABOVE.project((1.3, 0, 0), SIZE))
    press(viewer, "x")

    picture, other.visible = viewer.picture(), False
    np.testing.assert_array_equal(picture, hardware.render(scene, printed_camera(viewer)).color[..., :3])


@pytest.mark.parametrize("keys", ["t", "ut"])
def test_t_gives_what_studio_does_and_takes_it_away_again(hardware, keys):
    up = (0, 0, 1) if "u" in keys else (0, 1, 0)
    plain, studio = cube(background="white", up=up), cube(background="white", up=up).studio()
    viewer = open_viewer(hardware, cube(background="white"), FROM_ABOVE)

    for pressed, scene in ((keys, studio), ("t", plain)):
        press(viewer, pressed)
        picture = viewer.picture()
        np.testing.assert_array_equal(picture, hardware.render(scene, printed_camera(viewer)).color[..., :3])


def test_t_takes_a_scenes_own_studio_away(hardware):
    plain = open_viewer(hardware, cube(), FROM_ABOVE).picture()
    viewer = open_viewer(hardware, cube().studio(), FROM_ABOVE)

    press(viewer, "t")

    np.testing.assert_array_equal(viewer.picture(), plain)


@pytest.mark.parametrize(("side", "cell"), [(1, "0.1"), (13, "2"), (0.004, "0.0005"), (700, "100")])
def test_the_grids_squares_are_round_and_at_least_six_span_the_model(automatic, side, cell):
    viewer = open_viewer(automatic, cube(side), camera=None)

    press(viewer, "g")

    assert viewer.status() == ["12 triangles", "own lighting: Lambert", f"grid: {cell}"]


@pytest.mark.parametrize("projection", ["", "o"])
@pytest.mark.parametrize("up", [(0, 1, 0), (0, 0, 1)])
@pytest.mark.parametrize("offset", [0, 1e7])
def test_the_grid_lies_under_the_model_with_its_lines_at_round_places(automatic, projection, up, offset):
    x, up = np.array([1, 0, 0]), np.array(up)
    ahead, middle = np.cross(x, up), offset * x
    camera = wl.Camera.look_at(middle + 22 * up + 9 * ahead + 5 * x, middle, up)
    viewer = open_viewer(automatic, cube(6, middle, background="black", up=up), camera, size=(600, 600))
    press(viewer, projection + "g")
    picture, camera = viewer.picture(), printed_camera(viewer)

    def brightest_near(along_x, along_ahead):
        column, row = np.rint(camera.project(middle + along_x * x + along_ahead * ahead - 3 * up)).astype(int)
        patch = picture[row - 1 : row + 2, column - 1 : column + 2].reshape(-1, 3)
        return patch[patch.sum(axis=1).argmax()]

    assert brightest_near(4.5, 1.5).max() == 0
    assert brightest_near(4, 1.5).min() > 30 and brightest_near(4.5, 1).min() > 30
    np.testing.assert_allclose(brightest_near(4.5, 0), X_COLOR, atol=2)
    if not offset:
        np.testing.assert_allclose(brightest_near(0, 4.5), Z_COLOR if up[1] else Y_COLOR, atol=2)


def test_the_grid_is_not_in_the_model_the_framing_a_click_or_the_depths(automatic):
    plain, gridded = (open_viewer(automatic, cube(), FROM_ABOVE, size=(300, 300)) for _ in range(2))
    press(gridded, "g")
    differs = (plain.picture() != gridded.picture()).any(axis=-1)
    assert differs.mean() > 0.05 and not differs[120:180, 120:180].any()

    for viewer in (plain, gridded):
        click(viewer, (60, 150))
        press(viewer, "fcv")

    assert gridded.lines == plain.lines and len(plain.lines) == 1
    np.testing.assert_array_equal(gridded.picture(), plain.picture())


def test_the_grid_follows_an_edit_to_a_still_scene(automatic):
    scene = cube()
    viewer = open_viewer(automatic, scene)
    press(viewer, "g")

    scene.nodes[0].scale = 100
    viewer.tick()

    assert viewer.status()[-1] == "grid: 10"


@pytest.mark.parametrize("ratio", [1, 2])
@pytest.mark.parametrize("keys", ["", "e"])
def test_edges_and_wireframes_are_as_wide_in_logical_pixels_on_any_screen(hardware, ratio, keys):
    def lined(edges, edge_width, wireframe_width):
        scene = wl.Scene(background="white")
        material = wl.Material(
            wireframe="red", wireframe_width=wireframe_width, edges=edges, edge_width=edge_width
        )
        scene.add(wl.primitives.cube(), material=material, scale=2)
        return scene

    viewer = open_viewer(hardware, lined(None if keys else "blue", 3, 2), FROM_ABOVE)
    viewer.resize((SIZE[0] * ratio, SIZE[1] * ratio), ratio)
    viewer.tick()
    press(viewer, keys)

    scene = lined("black", ratio, 2 * ratio) if keys else lined("blue", 3 * ratio, 2 * ratio)
    picture = viewer.picture()
    np.testing.assert_array_equal(picture, hardware.render(scene, printed_camera(viewer)).color[..., :3])


@pytest.mark.parametrize("ratio", [1, 2])
def test_with_everything_on_a_still_view_needs_no_drawing_and_no_vertex_is_uploaded_again(
    hardware, monkeypatch, ratio
):
    viewer, uploaded, write = open_viewer(hardware, two_quads()), [], VertexWriter.write
    viewer.resize((SIZE[0] * ratio, SIZE[1] * ratio), ratio)
    viewer.tick()
    monkeypatch.setattr(
        VertexWriter, "write", lambda self, new, *more: uploaded.extend(new) or write(self, new, *more)
    )
    viewer.picture()
    assert uploaded
    uploaded.clear()

    click(viewer, (32, 32))
    for key in "ixzgtuoh":
        press(viewer, key)
        screen(viewer)
        viewer.flash("", np.inf)
        viewer.stale = False
        viewer.tick()
        assert not viewer.stale

    assert not uploaded


def test_e_draws_a_cubes_outline_but_not_the_diagonals_of_its_faces(automatic):
    viewer = open_viewer(automatic, cube(2, background="white"))
    plain = viewer.picture().astype(int)

    press(viewer, "e")

    darker = (viewer.picture() - plain)[..., 0] < -40
    assert darker[18:46, 31:33].any(axis=1).all() and not darker[19:45, 35:61].any()


def test_l_lights_points_that_have_normals_as_it_lights_a_mesh(automatic):
    scene = lit_wall()
    scene.node("wall").remove()
    scene.add(wl.Points([(0, 0, 0)], radius=1, normals=[(0, 0, 1)]), material=wl.Material(color=0.5))
    discs, wall = open_viewer(automatic, scene), open_viewer(automatic, lit_wall())

    for _ in SHADINGS:
        for viewer in (discs, wall):
            press(viewer, "l")
        np.testing.assert_allclose(discs.picture()[MIDDLE], wall.picture()[MIDDLE].astype(int), atol=1)


def test_no_key_makes_python_visit_each_node(hardware):
    scene, places = wl.Scene(), np.indices((200, 100, 1)).reshape(3, -1).T * 2.0 - (200, 100, 0)
    scene.add(wl.primitives.quad(), position=(0, 0, 1))
    scene.add_instances(wl.primitives.quad(), positions=places)
    viewer, lines = open_viewer(hardware, scene), []
    click(viewer, (48, 32))

    def count(_frame, _event, _argument):
        lines.append(None)
        return count

    for key in "iixzgtuo1fr":
        lines.clear()
        before = sys.gettrace()
        sys.settrace(count)
        try:
            press(viewer, key)
            viewer.tick()
            viewer.status()
        finally:
            sys.settrace(before)
        assert 0 < len(lines) < len(places) / 2, key
