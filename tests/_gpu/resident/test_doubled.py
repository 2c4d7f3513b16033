"""Faces that are stored twice, back to back, and normals that oppose the winding."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_alike, assert_rgb
from tests.support.raycaster import unit
from tests.support.staging import (
    BLACK,
    BLUE,
    RED,
    WHITE,
    moved,
    octahedron,
    rectangle,
    scene_of,
    sheet,
    shoot,
    turned,
    unlit,
)

FRONT, BACK = wl.Camera.look_at((1.1, 0.7, 3)), wl.Camera.look_at((-0.9, 0.5, -3))
SQUARE = rectangle().vertices
FACES = np.array([(0, 1, 2), (0, 2, 3)])


def square_and_back(cut):
    """The vertices and faces of a square that faces +Z, and of a copy that faces -Z."""
    if cut == "finer":
        vertices, faces = sheet(3)
        return (SQUARE, FACES), (vertices.astype(float), faces[:, ::-1])
    corners = SQUARE + np.outer([0, 0, 0.1 * (cut == "bent"), 0], (0, 0, 1))
    return (corners, FACES), (corners, FACES[:, ::-1] if cut == "same" else np.array([(3, 2, 1), (3, 1, 0)]))


def assert_shows(frame, color):
    assert frame.mask.mean() > 0.1
    assert_rgb(frame.color[frame.mask], np.multiply(color, 255))


cuts = pytest.mark.parametrize("cut", ["same", "other diagonal", "bent", "finer"])


@cuts
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("scale", [1, (-1, 1, 1)], ids=["plain", "mirrored"])
def test_of_two_meshes_back_to_back_the_one_that_faces_the_viewer_is_drawn(renderer, cut, order, scale):
    scene, nodes = wl.Scene(), {}
    group = scene.add(scale=scale)
    for arrays, color in list(zip(square_and_back(cut), (RED, BLUE), strict=True))[::order]:
        nodes[color] = group.add(wl.Mesh(*arrays), material=unlit(color))

    for camera, color in ((FRONT, RED), (BACK, BLUE)):
        frame = shoot(renderer, scene, camera, size=48)
        assert_shows(frame, color)
        assert (frame.node_id[frame.mask] == nodes[color].id).all()


@cuts
def test_one_mesh_with_doubled_and_single_faces_keeps_every_face_id(renderer, cut):
    (front, faces), (back, back_faces) = square_and_back(cut)
    # A single wing on the square's left edge, ahead of the others in the list and after them.
    vertices = np.vstack([front, back, [(-1.8, -1, 0), (-1.8, 1, 0)]])
    wing = len(vertices) - 2
    all_faces = np.vstack([[(wing, 0, 3)], faces, back_faces + 4, [(wing, 3, wing + 1)]])
    if cut == "finer":  # layers with vertices of their own are told only where nothing else hangs on them
        vertices = np.vstack([vertices, [(-1.01, -1, 0), (-1.01, 1, 0)]])
        all_faces[[0, -1]] = (wing, wing + 2, wing + 3), (wing, wing + 3, wing + 1)
    scene, last = scene_of(wl.Mesh(vertices, all_faces)), len(all_faces) - 1

    for camera, seen in ((FRONT, {0, 1, 2, last}), (BACK, {0, *range(3, last + 1)})):
        frame = shoot(renderer, scene, camera, size=(96, 64))
        assert set(frame.face_id[frame.mask].tolist()) == seen


@cuts
@pytest.mark.parametrize("inside", [(0, 0, 1, 0.5), (0, 0, 1, 1.0)], ids=["glass", "opaque"])
def test_doubled_glass_blends_once_whatever_is_on_its_back(hardware, cut, inside):
    scene = wl.Scene(background=BLACK, color_space="gamma")
    for arrays, color in zip(square_and_back(cut), ((1, 0, 0, 0.5), inside), strict=True):
        scene.add(wl.Mesh(*arrays), material=unlit(color))

    assert_shows(shoot(hardware, scene, FRONT, size=48), (0.5, 0, 0))


def test_a_thin_closed_pane_is_two_layers_of_glass(hardware):
    cube = wl.primitives.cube()
    pane = wl.Mesh(cube.vertices * (2, 2, 1e-4), cube.faces)
    scene = scene_of(pane, unlit((1, 1, 1, 0.5)), background=BLACK, color_space="gamma")

    assert_rgb(shoot(hardware, scene).color[4:-4, 4:-4], 0.75 * 255)


@pytest.mark.parametrize("tilt", [0, 50])
def test_layers_a_fifth_of_a_millimetre_apart_keep_their_order_from_200_metres(renderer, tilt):
    scene = wl.Scene()
    group = scene.add(rotation=turned((0, 1, 0), tilt))
    group.add(
        wl.Mesh(SQUARE + np.array((0, 0, 2e-4)), FACES[:, ::-1]), material=unlit(RED)
    )  # seen from behind
    group.add(wl.Mesh(SQUARE, FACES), material=unlit(BLUE))
    frame = shoot(renderer, scene, wl.Camera.look_at((0, 0, 200), fov=0.3), size=32)

    assert frame.mask.all()
    assert_shows(frame, RED)


def test_a_sheet_that_is_wound_like_a_chessboard_gets_no_holes(renderer):
    vertices, faces = sheet(4)
    row, column = np.divmod(np.arange(32) // 2, 4)
    faces = np.where(((row + column) % 2 == 1)[:, None], faces[:, ::-1], faces)
    tag = np.array([(5, 0, 0), (6, 0, 0), (5, 1, 0)])  # doubled, so that the whole mesh is searched
    mesh = wl.Mesh(np.vstack([vertices, tag]), np.vstack([faces, [(25, 26, 27), (27, 26, 25)]]))

    assert shoot(renderer, scene_of(mesh)).mask.all()


@pytest.mark.parametrize("parting", ["hidden", "moved", "removed", "new vertices"])
def test_a_face_is_two_sided_again_once_its_twin_has_left(renderer, parting):
    scene = wl.Scene()
    front, back = (
        scene.add(wl.Mesh(*arrays), material=unlit(color))
        for arrays, color in zip(square_and_back("same"), (RED, BLUE), strict=True)
    )
    assert_shows(shoot(renderer, scene, BACK), BLUE)

    if parting == "hidden":
        back.visible = False
    elif parting == "moved":
        back.position = (100, 0, 0)
    elif parting == "removed":
        back.remove()
    else:
        back.mesh.vertices = SQUARE + np.array((100, 0, 0))
    frame = shoot(renderer, scene, BACK)

    assert_shows(frame, RED)
    assert (frame.node_id[frame.mask] == front.id).all()


@pytest.mark.parametrize("key", ["matrix", "vertices"])
def test_doubled_faces_that_move_from_view_to_view_stay_one_surface(renderer, key):
    vertices = np.vstack([SQUARE, SQUARE, [(3, 0, 0), (4, 0, 0), (3, 1, 0)]])
    faces = [*FACES, (7, 6, 5), (7, 5, 4), (8, 9, 10)]
    scene = wl.Scene()
    node = scene.add(wl.Mesh(vertices, faces, face_colors=[RED, RED, BLUE, BLUE, WHITE]), material=unlit())
    half_turn = np.diag([-1.0, 1, -1, 1])
    matrices = np.array([moved((0, 0.1, 0)), half_turn])
    poses = vertices @ matrices[:, :3, :3] + matrices[:, None, :3, 3]
    frames = shoot(renderer, scene, FRONT, per_view={node: {key: matrices if key == "matrix" else poses}})

    assert_shows(frames[0], RED)
    assert_shows(frames[1], BLUE)


@pytest.mark.parametrize("crease_angle", [40, 120, 180])
def test_the_normals_of_a_doubled_ball_are_those_of_a_single_one(renderer, crease_angle):
    ball = wl.primitives.sphere()
    once, twice = (
        shoot(renderer, scene_of(wl.Mesh(2 * ball.vertices, faces, crease_angle=crease_angle)), FRONT, 32)
        for faces in (ball.faces, np.vstack([ball.faces, ball.faces[:, ::-1]]))
    )

    assert_alike(twice, once)


@pytest.mark.parametrize("per_vertex", [False, True])
@pytest.mark.parametrize("flipped", ["normals", "winding", "every other face", "doubled"])
def test_a_two_sided_surface_is_lit_on_the_side_that_is_seen(renderer, flipped, per_vertex):
    faces = {
        "normals": FACES,
        "winding": FACES[:, ::-1],
        "every other face": [(0, 1, 2), (3, 2, 0)],
        "doubled": [*FACES, *FACES[:, ::-1]],
    }[flipped]
    normal = unit((0.3, 0, 1)) * (-1 if flipped in ("normals", "doubled") else 1)
    mesh, light = wl.Mesh(SQUARE, faces, normals=[normal] * 4), wl.DirectionalLight((0, 0, -1))
    scene = scene_of(mesh, wl.Material(per_vertex=per_vertex), light, ambient=BLACK, color_space="gamma")
    frame = shoot(renderer, scene)

    assert_rgb(frame.color, 255 * unit((0.3, 0, 1))[2])
    np.testing.assert_allclose(frame.normal, np.broadcast_to(unit((0.3, 0, 1)), (16, 16, 3)), atol=1e-3)


def test_a_culled_surface_keeps_its_normals_as_unity_does(renderer):
    scene = scene_of(rectangle(normals=[(0, 0, -1)] * 4), wl.Material(cull="back"))
    scene.add(rectangle(normals=[(0, 0, -1)] * 4), position=(9, 0, 0))

    assert (shoot(renderer, scene).normal[..., 2] < -0.99).all()


def test_smooth_normals_are_not_turned_by_a_stretch(renderer):
    vertices, faces = octahedron()
    scene = wl.Scene()
    scene.add(scale=(1, 1, 0.1)).add(
        wl.Mesh(vertices, faces, normals=vertices), rotation=turned((1, 2, 0), 50)
    )
    cameras = wl.Camera.orbit(scene, 6)
    alone = shoot(renderer, scene, cameras, size=32)
    scene.add(rectangle(normals=[(0, 0, -1)] * 4), position=(0, 99, 0))

    np.testing.assert_allclose(shoot(renderer, scene, cameras, size=32).normal, alone.normal, atol=1e-5)


def test_one_doubled_square_is_found_among_many_single_faces(renderer):
    vertices, faces = sheet(150)
    pair = np.array([*FACES, (3, 2, 1), (3, 1, 0)]) + len(vertices)
    all_faces = np.vstack([faces[:7777], pair, faces[7777:]])
    scene = scene_of(wl.Mesh(np.vstack([vertices + np.array((0, 50, 0)), SQUARE]), all_faces))

    for camera, seen in ((FRONT, {7777, 7778}), (BACK, {7779, 7780})):
        frame = shoot(renderer, scene, camera, size=48)
        assert set(frame.face_id[frame.mask].tolist()) == seen
