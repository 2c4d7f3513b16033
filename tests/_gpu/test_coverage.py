"""Which pixels a triangle covers: the fill rule, clipping, culling, mirrors and precision."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_alike, assert_matches_ray_caster, assert_rgb
from tests.support.staging import (
    BLUE,
    GREEN,
    RED,
    block,
    corner_camera,
    front_camera,
    pixel_camera,
    rectangle,
    scene_of,
    sheet,
    shoot,
    short_or_long,
    still_life,
    turned,
    unlit,
    wall_points,
)

SUN = wl.DirectionalLight(direction=(-1, -2, -3))


@pytest.mark.parametrize("side", [1, 4, 100])
@pytest.mark.parametrize("winding", [1, -1])
def test_a_centre_on_an_edge_belongs_to_the_top_and_left(renderer, side, winding):
    square = rectangle(2.5, 2.5 + side, -3.5 - side, -3.5)
    mesh = wl.Mesh(square.vertices, square.faces[:, ::winding])
    frame = shoot(renderer, scene_of(mesh), pixel_camera(128, 128), size=128)

    np.testing.assert_array_equal(frame.mask, block((128, 128), (3, 2 + side), (2, 1 + side)))
    # The diagonal runs through centres too, and is the left edge of the lower right triangle.
    row, column = np.nonzero(frame.mask)
    np.testing.assert_array_equal(frame.face_id[frame.mask], row + column < 5 + side)


def test_triangles_that_meet_at_a_centre_cover_it_once(renderer):
    spokes = np.array([(4, 0), (4, 4), (0, 4), (-4, 4), (-4, 0), (-4, -4), (0, -4), (4, -4)])
    vertices = np.insert(np.vstack([spokes, (0, 0)]) + np.array([8.5, -8.5]), 2, 0, axis=1)
    wedges = [wl.Mesh(vertices, [(8, k, (k + 1) % 8)]) for k in range(8)]

    covered = sum(shoot(renderer, scene_of(wedge), pixel_camera(16, 16)).mask.astype(int) for wedge in wedges)

    np.testing.assert_array_equal(covered, block((16, 16), (4, 11), (4, 11)))


def test_a_tiny_triangle_shows_only_if_it_holds_a_centre(renderer):
    scene = scene_of(rectangle(3.45, 3.55, -5.55, -5.45))
    scene.add(rectangle(8.55, 9.45, -16, 0))

    np.testing.assert_array_equal(np.argwhere(shoot(renderer, scene, pixel_camera(16, 16)).mask), [(5, 3)])


@pytest.mark.parametrize("reach", [10, 1e3, 1e5])
def test_a_triangle_far_larger_than_the_view_keeps_its_edge(renderer, reach):
    mesh = wl.Mesh([(0, -reach, 0), (reach, 0, 0), (0, reach, 0)], [(0, 1, 2)])
    frame = shoot(renderer, scene_of(mesh), wl.Camera.look_at((0, 0, 2)))

    np.testing.assert_array_equal(frame.mask, wall_points()[..., 0] > 0)
    np.testing.assert_allclose(frame.depth[frame.mask], 2, rtol=1e-4)


@pytest.mark.parametrize("near", [None, 2.0])
def test_a_floor_that_runs_behind_the_camera_is_clipped(renderer, near):
    scene = wl.Scene()
    scene.add(rectangle(-100, 100, -100, 100), position=(0, -1, 0), rotation=turned((1, 0, 0), -90))
    frame = shoot(renderer, scene, wl.Camera.look_at((0, 0, 0), target=(0, 0, -1), fov=90, near=near))

    depth = -1 / wall_points()[..., 1]
    shown = depth > (near or 0)
    np.testing.assert_array_equal(frame.mask, shown)
    # Half a pixel under the horizon, snapping to 1/256 of a pixel moves depth by nearly 1%.
    np.testing.assert_allclose(frame.depth, depth * shown, rtol=1e-2)


@pytest.mark.parametrize("orthographic", [False, True])
def test_near_and_far_cut_through_surfaces(renderer, orthographic):
    planes = {"near": 3.5, "far": 4.6}
    eye = (2.1, 1.7, 3.2)
    camera = (
        wl.Camera.orthographic(eye, height=3, **planes) if orthographic else wl.Camera.look_at(eye, **planes)
    )
    scene = still_life()
    frame = shoot(renderer, scene, camera, size=32)

    assert_matches_ray_caster(frame, scene, camera)
    assert 3.499 < frame.depth[frame.mask].min() < frame.depth.max() < 4.601


def test_a_room_seen_from_inside_keeps_its_attributes_through_clipping(renderer):
    cube = wl.primitives.cube()
    room = wl.Mesh(cube.vertices * 6, cube.faces, normals=cube.normals, colors=cube.vertices * 0.6 + 0.6)
    scene = scene_of(room, None, (wl.PointLight(intensity=6), (0.5, 1, 0)))
    camera = wl.Camera.look_at((2.6, -2.5, 1), target=(-1, -1.2, -2), fov=110)
    frame = shoot(renderer, scene, camera, size=(48, 32))

    assert frame.mask.all()
    assert_matches_ray_caster(frame, scene, camera)


@pytest.mark.parametrize(("cull", "depth"), [("none", 4.5), ("back", 4.5), ("front", 5.5)])
@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (1, 1, -1), (-1, -1, 1), (-1, -1, -1)])
def test_culling_knows_a_bodys_outside_even_in_a_mirror(renderer, cull, depth, scale):
    scene = wl.Scene()
    scene.add(scale=scale).add(wl.primitives.cube(), material=wl.Material(cull=cull))
    frame = shoot(renderer, scene)

    np.testing.assert_allclose(frame.depth, depth * block((16, 16), (4, 11), (4, 11)), atol=1e-5)


@pytest.mark.parametrize(("cull", "shown"), [("back", [True, False]), ("front", [False, True])])
def test_a_culled_quad_shows_from_one_side(renderer, cull, shown):
    cameras = wl.Camera.look_at([(0, 0, 2), (0, 0, -2)])
    frames = shoot(renderer, scene_of(rectangle(), wl.Material(cull=cull)), cameras)

    assert frames.mask.mean(axis=(1, 2)).tolist() == shown


@pytest.mark.parametrize("cull", ["none", "back"])
def test_mirrored_and_plain_nodes_of_one_mesh_are_both_lit_right(renderer, cull):
    scene, cube, material = wl.Scene(), wl.primitives.cube(), wl.Material(cull=cull)
    scene.add(SUN)
    for x, scale in ((-0.8, (1, 1.5, 0.7)), (0.8, (-1, 1.5, 0.7))):
        scene.add(cube, material=material, position=(x, 0, 0), rotation=turned((1, 1, 0), 30), scale=scale)

    assert_matches_ray_caster(shoot(renderer, scene, corner_camera(), size=32), scene, corner_camera())


def test_a_scene_far_from_the_origin_looks_as_it_does_there(renderer):
    far = (4e7, -3e6, 1e8)
    frame = shoot(renderer, still_life(position=far), corner_camera(position=far), size=32)

    assert_alike(frame, shoot(renderer, still_life(), corner_camera(), size=32))


def test_float64_vertices_far_from_the_origin_keep_their_precision(renderer):
    cube, survey = wl.primitives.cube(), np.array([512345.678, 4182736.455, 211.3])

    def picture(at):
        lamp = (wl.PointLight(intensity=4), np.add(at, (1, 2, 2)))
        scene = scene_of(wl.Mesh(cube.vertices.astype(float) + at, cube.faces), None, lamp)
        return shoot(renderer, scene, corner_camera(position=at), size=32)

    assert_alike(picture(survey), picture(np.zeros(3)))


def test_depth_tells_distant_surfaces_apart_beside_a_very_near_one(renderer):
    scene = scene_of(rectangle(-1e4, 1e4, -1e4, 1e4, z=-1000.1), unlit(RED))
    scene.add(rectangle(-1e4, 1e4, -1e4, 1e4, z=-1000), material=unlit(GREEN))
    scene.add(rectangle(-1e4, 1e4, -1e4, 1e4, z=-1000.2), material=unlit(RED))
    scene.add(rectangle(-1e-3, 0, -1e-3, 1e-3, z=-1e-3), material=unlit(BLUE))
    frame = shoot(renderer, scene, wl.Camera.look_at((0, 0, 0), target=(0, 0, -1)))

    assert_rgb(frame.color[:, :8], (0, 0, 255))
    assert_rgb(frame.color[:, 8:], (0, 255, 0))
    np.testing.assert_allclose(frame.depth, np.tile(np.repeat([1e-3, 1000], 8), (16, 1)), rtol=1e-5)


def test_a_mesh_of_very_many_triangles_is_whole(renderer):
    # The long form has 20 million, which no 128 MiB storage binding holds.
    cells = short_or_long(300, 3200)
    vertices, faces = sheet(cells)
    mesh = wl.Mesh(vertices, faces, normals=np.broadcast_to([0, 0, 1], vertices.shape))
    frame = shoot(renderer, scene_of(mesh), front_camera(), size=64)

    assert frame.mask.all()
    centres = vertices[faces[frame.face_id]].mean(axis=-2)
    np.testing.assert_allclose(centres, wall_points(64), atol=2 / cells)


def test_a_flattened_surface_keeps_its_front_however_it_is_turned(renderer):
    rng = np.random.default_rng(0)
    scene = wl.Scene()
    outer = scene.add()
    inner = outer.add(scale=(1, 1, 0)).add(rectangle(), material=wl.Material(cull="back"))
    for _ in range(12):
        outer.rotation, inner.rotation = (turned(rng.normal(size=3), 20) for _ in range(2))

        assert shoot(renderer, scene).mask[8, 8]
