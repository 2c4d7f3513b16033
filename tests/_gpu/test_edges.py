"""Lines on creases, borders and silhouettes."""

from itertools import combinations, product

import numpy as np
import pytest
import trimesh

import wgpu_lambert as wl
from tests.support.animated import Worm, loaded
from tests.support.comparing import assert_identical, assert_rgb, distances_to_segments
from tests.support.staging import BLUE, OUTPUTS, RED, WHITE, rectangle, scene_of, sheet, shoot, unlit

pytestmark = pytest.mark.also_as_on_a_gpu

PIXELS = np.stack(np.mgrid[:96, :96][::-1], axis=-1)
EYE = np.array([1.5, 1.2, 2.2])


def outlined(width=3, edges=RED, **fields):
    return unlit(WHITE, edges=edges, edge_width=width, **fields)


def ink(frame):
    """The share of each pixel that red lines cover, over white or nothing."""
    return (1 - frame.color[..., 1] / 255) * frame.color[..., 3] / 255


def camera_of(kind, eye=EYE):
    camera = (
        wl.Camera.orthographic(eye, height=2.2, size=96)
        if kind == "orthographic"
        else wl.Camera.look_at(eye, size=96)
    )
    if kind != "lens":
        return camera
    forward = -eye / np.linalg.norm(eye)
    right = np.cross(forward, (0, 1, 0)) / np.hypot(forward[0], forward[2])
    rotation = np.array([right, np.cross(forward, right), forward])
    intrinsics = [(130, 0, 48), (0, 130, 48), (0, 0, 1)]
    # This is too little distortion to see, but it is drawn as any lens is.
    return wl.Camera.from_opencv(
        intrinsics, rotation, -rotation @ eye, size=(96, 96), distortion=(1e-6, 0, 0, 0)
    )


def box_mesh(kind):
    box = trimesh.creation.box().subdivide()
    if kind == "unwelded":
        return wl.Mesh(box.triangles.reshape(-1, 3), np.arange(box.faces.size).reshape(-1, 3))
    flipped = np.where(np.arange(len(box.faces))[:, None] % 3 == 0, box.faces[:, ::-1], box.faces)
    faces = {"plain": box.faces, "doubled": np.vstack([box.faces, box.faces[:, ::-1]]), "miswound": flipped}
    return wl.Mesh(box.vertices, faces[kind])


@pytest.mark.parametrize(
    ("mesh", "kind", "width"),
    [
        *product(["plain"], ["pinhole", "orthographic", "lens"], [2, 5]),
        *product(["unwelded", "doubled", "miswound"], ["pinhole"], [2]),
    ],
)
def test_a_box_shows_its_nine_near_edges_and_no_diagonal(renderer, mesh, kind, width):
    camera, corners = camera_of(kind), np.array([*product((-0.5, 0.5), repeat=3)])
    frame = shoot(renderer, scene_of(box_mesh(mesh), outlined(width)), camera, None)

    edges = np.array([(a, b) for a, b in combinations(corners, 2) if np.abs(a - b).sum() == 1])
    near = camera.project(edges[(edges > 0).all(axis=1).any(axis=1)])
    distances = distances_to_segments(PIXELS, near)
    from_corners = np.linalg.norm(PIXELS[..., None, :] - near.reshape(-1, 2), axis=-1).min(axis=-1)
    assert len(near) == 9
    # Thin edges have no caps, and a hidden edge shows for as far as it is lifted.
    assert (ink(frame)[(distances < 0.45 * width) & ((from_corners > 1) | (width > 2))] == 1).all()
    assert not ink(frame)[(distances > 0.53 * width) & (from_corners > 2 * width)].any()


@pytest.mark.parametrize("antialias", [False, True])
def test_edges_change_colour_alone(renderer, antialias):
    mesh, camera = box_mesh("plain"), camera_of("pinhole")
    frame = shoot(renderer, scene_of(mesh, outlined()), camera, None, antialias=antialias)

    assert ink(frame).sum() > 500
    assert_identical(frame, shoot(renderer, scene_of(mesh), camera, None, antialias=antialias), OUTPUTS[1:])


@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize("kind", ["pinhole", "orthographic", "lens"])
def test_a_sphere_has_a_ring_of_the_whole_width_round_it(renderer, kind, width):
    ball, camera = trimesh.creation.icosphere(4, radius=0.8), camera_of(kind)
    scene = scene_of(wl.Mesh(ball.vertices, ball.faces), outlined(width))
    frame = shoot(renderer, scene, camera, None, antialias=True)

    from_middle = np.linalg.norm(PIXELS - camera.project((0, 0, 0)), axis=-1)
    radius = np.linalg.norm(camera.project(ball.vertices) - camera.project((0, 0, 0)), axis=-1).max()
    assert not ink(frame)[np.abs(from_middle - radius - width / 2) > width / 2 + 0.7].any()
    assert ink(frame).sum() == pytest.approx(np.pi * ((radius + width) ** 2 - radius**2), rel=0.08)


@pytest.mark.parametrize(("fold", "crease_angle", "shows"), [(35, 40, False), (45, 40, True), (35, 20, True)])
def test_a_fold_shows_if_it_passes_the_crease_angle(renderer, fold, crease_angle, shows):
    drop = 3 * np.tan(np.radians(fold / 2))
    roof = [(0, -3, 0), (0, 3, 0), (-3, 0, -drop), (3, 0, -drop)]
    frame = shoot(
        renderer, scene_of(wl.Mesh(roof, [(0, 1, 2), (1, 0, 3)], crease_angle=crease_angle), outlined(2))
    )

    np.testing.assert_array_equal(ink(frame), np.tile(np.isin(np.arange(16), (7, 8)) * shows, (16, 1)))


def test_a_sheet_shows_its_border_unless_something_hides_it(renderer):
    vertices, faces = sheet(5)
    scene = scene_of(wl.Mesh(vertices / 2, faces), outlined(2))
    scene.add(rectangle(0, 1, z=0.5), material=unlit(WHITE))
    frame = shoot(renderer, scene, size=32)

    from_border = np.abs(np.abs(PIXELS[:32, :32] - 15.5).max(axis=-1) - 8)
    expected = (from_border < 1) & (np.arange(32) < 16) & (np.abs(PIXELS[:32, :32] - 15.5).min(axis=-1) < 8)
    np.testing.assert_array_equal(ink(frame), expected)


def test_edges_follow_each_views_vertices_and_keep_their_own_colour(renderer):
    scene, square = wl.Scene(color_space="gamma"), rectangle(-0.5, 0.5, -0.5, 0.5)
    node = scene.add(square, material=outlined(2, edges=(1, 0, 0, 0.5)))
    per_view = {node: {"vertices": [square.vertices, square.vertices / 2], "color": [BLUE, WHITE]}}
    frames = shoot(renderer, scene, size=32, per_view=per_view)

    assert_rgb(frames.color[0, 16, 8], (127.5, 0, 127.5))
    assert_rgb(frames.color[1, 16, 12], (255, 127.5, 127.5))
    assert frames.color[1, 16, 7:12, 3].tolist() == pytest.approx([0, 0, 0, 0, 127.5], abs=0.5)


def test_edges_follow_a_skeleton(renderer, tmp_path):
    worm, camera = Worm(normals=False), wl.Camera.look_at((0.4, 1.2, 3.6), target=(0.4, 0.9, 0), size=64)
    scene = loaded(worm.gltf, tmp_path)
    scene.node("worm").material = outlined(2)
    frames = shoot(renderer, scene, camera, None, per_view=scene.animate([0.5, 2]))

    for frame, time in zip(frames, (0.5, 2), strict=True):
        expected = ink(shoot(renderer, worm.still(time, outlined(2)), camera, None))
        assert np.abs(ink(frame) - expected).sum() <= 0.01 * expected.sum() and expected.sum() > 200


def test_each_node_of_one_mesh_has_its_own_materials_edges(renderer):
    scene, square = wl.Scene(), rectangle(-0.25, 0.25, -0.25, 0.25)
    materials = outlined(2), outlined(4), unlit(WHITE)
    nodes = [
        scene.add(square, material=each, position=(0, y, 0))
        for each, y in zip(materials, (0.75, 0, -0.75), strict=True)
    ]

    assert ink(shoot(renderer, scene, size=64))[8::24].sum(axis=1).tolist() == [4, 8, 0]
    nodes[2].material, nodes[1].visible = outlined(6), False
    assert ink(shoot(renderer, scene, size=64))[8::24].sum(axis=1).tolist() == [4, 0, 12]


def test_points_and_lines_ignore_a_materials_edges(renderer):
    scene = scene_of(wl.Points([(0, 0.5, 0)]), outlined())
    scene.add(wl.Lines([(-1, 0, 0), (1, 0, 0)], [(0, 1)]), material=outlined())
    frame = shoot(renderer, scene)

    assert frame.mask.any() and not ink(frame).any()
