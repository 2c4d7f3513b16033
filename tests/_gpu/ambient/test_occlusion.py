"""`Scene(occlusion=True)`: geometry blocks ambient light. A white floor shows the share it gets."""

from dataclasses import replace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.light import (
    NO_LIGHT,
    assert_shares,
    ball,
    decoded,
    dot,
    hidden_by_ball,
    misses_ball,
    on_floor,
    panorama,
    picture,
    solid_angles,
    texel,
)
from tests.support.raycaster import unit
from tests.support.staging import ring_eyes, turned
from wgpu_lambert._gpu.ambient import occlusion
from wgpu_lambert._gpu.baking import OcclusionBaker

SIZE = 32
CENTRE, EYE = np.array([0, 1.2, 0]), np.array([1.0, 4, 7])
CAMERA = wl.Camera.look_at(EYE)
PAINT = wl.Material(color="white")


def level_square(half_side, height=0.0):
    corners = np.array([(-1, 0, 1), (1, 0, 1), (1, 0, -1), (-1, 0, -1)]) * half_side + (0, height, 0)
    return wl.Mesh(corners.astype(float), [(0, 1, 2), (0, 2, 3)], uvs=[(0, 1), (1, 1), (1, 0), (0, 0)])


def stage(ambient=1.0):
    scene = wl.Scene(ambient=ambient, occlusion=True)
    scene.add(NO_LIGHT)
    return scene


def ball_over_floor(half_side=4.0, ambient=1.0, **placement):
    """The scene, and the ball's node."""
    scene = stage(ambient)
    group = scene.add(**placement)
    group.add(level_square(half_side), material=PAINT)
    return scene, group.add(ball(), material=PAINT, position=CENTRE)


def shares(color):
    return decoded(color[..., 1] / 255)


def assert_ball_shades_floor(color, camera=CAMERA, centre=CENTRE, radius=1.0):
    points, descends = on_floor(camera, SIZE)
    seen = descends & (abs(points).max(axis=-1) < 3.9) & misses_ball(camera, SIZE, centre, radius)
    assert_shares(shares(color)[seen], 1 - hidden_by_ball(points[seen], centre, radius))


def hidden_by_polygon(points, corners):
    """Lambert's formula for the share of even light on a level floor that a polygon above it blocks."""
    here = unit(np.asarray(corners, float) - points[..., None, :])
    ahead = np.roll(here, 1, axis=-2)
    angles = np.arccos(dot(here, ahead)[..., 0].clip(-1, 1))
    return abs(np.sum(angles * unit(np.cross(here, ahead))[..., 1], axis=-1)) / (2 * np.pi)


@pytest.fixture
def draws(monkeypatch):
    """A list that grows each time that the occlusion maps are drawn."""
    calls, draw = [], OcclusionBaker._baked
    monkeypatch.setattr(OcclusionBaker, "_baked", lambda *arguments: calls.append(1) or draw(*arguments))
    return calls


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("half_side", [4, 4000])
def test_a_ball_shades_a_floor_of_two_triangles(renderer, half_side):
    assert_ball_shades_floor(picture(renderer, ball_over_floor(half_side)[0], CAMERA, SIZE))


@pytest.mark.parametrize(
    ("half_side", "scale", "at"), [(4, 1e-6, (0, 0, 0)), (4000, 1e5, (0, 0, 0)), (4, 1, (3e6, -2e6, 1e6))]
)
def test_at_any_scale_and_place(renderer, half_side, scale, at):
    scene, _ = ball_over_floor(half_side, scale=scale, position=at)

    assert_ball_shades_floor(picture(renderer, scene, wl.Camera.look_at(EYE * scale + at, target=at), SIZE))


@pytest.mark.parametrize("half_side", [4, 4000])
def test_a_ball_and_its_floor_in_one_mesh(renderer, half_side):
    floor, scene = level_square(half_side), stage()
    vertices = np.vstack([floor.vertices, ball().vertices + CENTRE])
    scene.add(wl.Mesh(vertices, np.vstack([floor.faces, ball().faces + 4])), material=PAINT)

    assert_ball_shades_floor(picture(renderer, scene, CAMERA, SIZE))


def test_a_ball_blocks_each_part_of_a_sky_that_it_hides(renderer):
    directions = panorama(64)
    radiance = 0.2 + 3 * np.maximum(dot(directions, unit(np.array([1, 1, -0.5]))), 0) ** 8
    color = picture(renderer, ball_over_floor(ambient=wl.Sky(radiance))[0], CAMERA, SIZE)

    points, _ = on_floor(CAMERA, SIZE)
    seen = (abs(points).max(axis=-1) < 3.9) & misses_ball(CAMERA, SIZE, CENTRE)
    offsets = CENTRE - points[seen]
    is_clear = offsets @ directions.reshape(-1, 3).T < np.sqrt(dot(offsets, offsets) - 1)
    power = (radiance * solid_angles(64) * np.maximum(directions[..., 1:2], 0)).ravel() / np.pi
    assert_shares(shares(color)[seen] / power.sum(), is_clear @ power / power.sum())


def test_the_foot_of_a_wall(renderer):
    scene, corners = stage(), [(-4, 0, 0), (4, 0, 0), (4, 3, 0), (-4, 3, 0)]
    scene.add(level_square(4), material=PAINT)
    scene.add(wl.Mesh(np.array(corners, float), [(0, 1, 2), (0, 2, 3)]), material=PAINT)
    camera = wl.Camera.orthographic((0, 9, 1.5), target=(0, 0, 1.5), up=(0, 0, -1), height=3)

    points, _ = on_floor(camera, SIZE)
    assert_shares(shares(picture(renderer, scene, camera, SIZE)), 1 - hidden_by_polygon(points, corners))


@pytest.mark.parametrize(
    "body", [ball(), wl.primitives.sphere(), wl.primitives.cube()], ids=["fine", "coarse", "cube"]
)
def test_a_convex_body_does_not_shade_itself(renderer, body):
    scene = stage()
    scene.add(body, material=PAINT, rotation=turned((1, 2, 3), 40))
    color = picture(renderer, scene, wl.Camera.framing(scene, size=SIZE), SIZE)

    assert_shares(shares(color)[color[..., 3] > 0], 1)


def test_a_closed_box_is_dark_inside(renderer):
    scene = stage()
    scene.add(wl.primitives.cube(), material=PAINT, scale=2)
    camera = wl.Camera.look_at((0.2, 0.1, 0.5), target=(-1, -1, -1), fov=90)

    assert_shares(shares(picture(renderer, scene, camera, SIZE)), 0)


def test_only_ambient_light_is_blocked(renderer):
    scene, _ = ball_over_floor(ambient=wl.Sky(np.full((1, 1), 0.5)))
    scene.add(wl.DirectionalLight(direction=(0, -1, 0), intensity=0.5))
    color = picture(renderer, scene, CAMERA, SIZE)

    points, _ = on_floor(CAMERA, SIZE)
    seen = (abs(points).max(axis=-1) < 3.9) & misses_ball(CAMERA, SIZE, CENTRE)
    assert_shares(2 * shares(color)[seen] - 1, 1 - hidden_by_ball(points[seen], CENTRE))


def test_a_point_is_the_same_from_every_view_and_in_a_batch(renderer):
    scene, _ = ball_over_floor()
    spot, eyes = np.array([0.9, 0, 0.4]), np.array([(5, 1, 0), (2, 2, 6), (30, 30, 9), (1, 0.2, 0.5)])
    batch = picture(renderer, scene, wl.Camera.look_at(eyes, target=spot), size=9)

    assert_rgb(batch[:, 4, 4], batch[0, 4, 4, :3])
    for eye, color in zip(eyes, batch, strict=True):
        assert_rgb(picture(renderer, scene, wl.Camera.look_at(eye, target=spot), size=9), color[..., :3])


@pytest.mark.parametrize(
    ("material", "right"),
    [
        (wl.Material(cull="back"), 1.5),
        (wl.Material(color=(1.0, 1, 1, 0.7)), 1.5),
        (wl.Material(color=(1.0, 1, 1, 0.3)), -1.5),
        (wl.Material(lighting="pbr", transmission=1), -1.5),
        (
            wl.Material(texture=wl.Texture([[(9, 9, 9, 255), (9, 9, 9, 0)]], filter="nearest"), alpha="mask"),
            0,
        ),
        (wl.Material(surface=wl.Surface("out.alpha = step(in.position.x, 0.0);"), alpha="mask"), 0),
    ],
    ids=["culled", "mostly opaque", "mostly clear", "glass", "half masked", "half cut by a surface shader"],
)
def test_light_passes_through_the_clear_parts_of_a_roof(renderer, material, right):
    scene, camera = stage(), wl.Camera.look_at((0, 0.9, 4), fov=30)
    scene.add(level_square(3), material=PAINT)
    scene.add(level_square(1.5, height=1), material=material)
    color = picture(renderer, scene, camera, SIZE)

    points, descends = on_floor(camera, SIZE)
    seen = descends & (abs(points).max(axis=-1) < 2.9)
    solid = [(-1.5, 1, -1.5), (right, 1, -1.5), (right, 1, 1.5), (-1.5, 1, 1.5)]
    hidden = hidden_by_polygon(points[seen], solid) if right > -1.5 else 0
    assert_shares(shares(color)[seen], 1 - hidden)


def test_the_maps_are_drawn_once_for_a_still_scene(renderer, draws):
    scene, node = ball_over_floor()
    renderer.render(scene, CAMERA, 8, outputs=("depth",))
    assert not draws

    picture(renderer, scene, CAMERA, SIZE)
    picture(renderer, scene, wl.Camera.look_at(ring_eyes(3)))
    renderer.render(scene, CAMERA, 8, outputs=("depth",))
    node.material = replace(PAINT, color="red")
    picture(renderer, scene, CAMERA)
    scene.ambient, scene.background = 0.5, "blue"
    scene.nodes[0].light = replace(NO_LIGHT, intensity=0.3)
    picture(renderer, scene, CAMERA)
    assert len(draws) == 1


def test_each_edit_draws_the_maps_again(hardware, draws):
    scene, node = ball_over_floor()
    node.mesh = wl.Mesh(ball().vertices, ball().faces)
    aside, nowhere = np.array([1.5, 1.2, 0]), np.array([0, 1e4, 0])

    def check(centre, radius):
        draws.clear()
        for _ in range(2):
            assert_ball_shades_floor(picture(hardware, scene, CAMERA, SIZE), CAMERA, centre, radius)
        assert len(draws) == 1

    check(CENTRE, 1)
    node.position = aside
    check(aside, 1)
    node.scale = 0.6
    check(aside, 0.6)
    node.mesh.vertices = 1.5 * ball().vertices
    check(aside, 0.9)
    node.material = wl.Material(texture=texel(9, 9, 9, 0), alpha="mask")
    check(nowhere, 1)
    node.material = wl.Material(alpha="mask", alpha_cutoff=0.2)
    node.mesh = wl.Mesh(ball().vertices, ball().faces, colors=np.full((len(ball().vertices), 4), 0.3))
    check(aside, 0.6)
    node.material = replace(node.material, alpha_cutoff=0.4)
    check(nowhere, 1)
    node.material = replace(node.material, alpha="opaque")
    check(aside, 0.6)
    node.visible = False
    check(nowhere, 1)
    scene.add(ball(), material=PAINT, position=CENTRE)
    check(CENTRE, 1)


def test_occlusion_can_be_turned_off_and_on(renderer):
    scene, _ = ball_over_floor()
    picture(renderer, scene, CAMERA, SIZE)
    scene.occlusion = False
    color = picture(renderer, scene, CAMERA, SIZE)
    assert_rgb(color[color[..., 3] > 0], 255)

    scene.occlusion = True
    assert_ball_shades_floor(picture(renderer, scene, CAMERA, SIZE))


@pytest.mark.parametrize("key", ["position", "vertices", "visible"])
def test_per_view_equals_separate_renders(renderer, key):
    scene, node = ball_over_floor()
    node.mesh = wl.Mesh(ball().vertices, ball().faces)
    moves = np.outer([-1, 1.5], (1, 0, 0))
    values = {"position": CENTRE + moves, "vertices": ball().vertices + moves[:, None]}.get(
        key, [False, True]
    )
    batch = picture(renderer, scene, CAMERA, SIZE, per_view={node: {key: values}})

    for value, color in zip(values, batch, strict=True):
        setattr(node.mesh if key == "vertices" else node, key, value)
        assert_rgb(picture(renderer, scene, CAMERA, SIZE), color[..., :3])


def test_on_core_webgpu():
    renderer = wl.Renderer(core_only=True)
    for half_side in (4, 4000):
        assert_ball_shades_floor(picture(renderer, ball_over_floor(half_side)[0], CAMERA, SIZE))


def test_a_scene_too_large_to_bake_looks_at_the_maps(renderer, monkeypatch, draws):
    for name in ("_ON_CPU", "_ON_GPU"):
        monkeypatch.setattr(occlusion, name, getattr(occlusion, name)._replace(lookups=0))

    assert_ball_shades_floor(picture(renderer, ball_over_floor()[0], CAMERA, SIZE))
    assert not draws


def test_a_floor_of_slivers_has_no_streaks(renderer):
    scene, _ = ball_over_floor()
    near, far = ([(x, 0, z) for x in np.linspace(-4, 4, 41)] for z in (4, -4))
    faces = [face for at in range(40) for face in ((at, at + 1, at + 42), (at, at + 42, at + 41))]
    scene.nodes[2].mesh = wl.Mesh(near + far, faces)

    assert_ball_shades_floor(picture(renderer, scene, CAMERA, SIZE))
