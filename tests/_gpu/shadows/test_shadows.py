"""Where shadows fall, and that they fall nowhere else."""

from dataclasses import replace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_matches_ray_caster, assert_rgb
from tests.support.raycaster import dot, unit
from tests.support.staging import (
    BLACK,
    BLUE,
    RED,
    WHITE,
    rectangle,
    ring_eyes,
    scene_of,
    sheet,
    shoot,
    turned,
    wall_points,
)
from wgpu_lambert._gpu.compute import workspace

SIZE = 64
BLUR = 1.5  # pixels over which a filtered edge may spread, each way
LAMP = np.array([-0.2, 0.1, 2.0])
kinds = pytest.mark.parametrize("kind", ["directional", "point", "spot"])


def light_of(kind, position, scale=1.0, shadows=True):
    """A light that shines from `position` toward the origin, about as brightly whatever its kind."""
    if kind == "directional":
        return wl.DirectionalLight(direction=-position, intensity=0.6, shadows=shadows)
    fields = {"intensity": 0.7, "range": 20 * np.linalg.norm(position) * scale, "shadows": shadows}
    if kind == "point":
        return wl.PointLight(**fields)
    return wl.SpotLight(direction=-position, angle=110, **fields)


class ShadowPlay:
    """A wall at z = 0 and a square of side 0.5 at z = 1, which is behind the camera."""

    def __init__(self, kind="directional", scale=1.0, at=(0, 0, 0), shadows=True, wall=None, blocker=None):
        self.scene = wl.Scene(ambient=(0.2, 0.2, 0.2), color_space="gamma")
        stage = self.scene.add(scale=scale, position=at)
        stage.add(rectangle(-1.5, 1.5, -1.5, 1.5), material=wall)
        self.blocker = stage.add(rectangle(-0.25, 0.25, -0.25, 0.25, z=1), material=blocker)
        self.lamp = stage.add(light_of(kind, LAMP, scale, shadows), position=LAMP)
        self.camera = wl.Camera.orthographic(np.add(at, (0, 0, 0.5 * scale)), target=at, height=2 * scale)

    def color(self, renderer):
        return shoot(renderer, self.scene, self.camera, size=SIZE).color


def regions(half_side, centre=(0.1, -0.05)):
    """The pixels well inside and well outside a rectangle on the wall."""
    beyond = (np.abs(wall_points(SIZE)[..., :2] - centre) - half_side).max(axis=-1) * SIZE / 2
    return beyond < -BLUR, beyond > BLUR


def test_a_painted_surface_that_is_just_half_opaque_casts_a_whole_shadow(renderer):
    play = ShadowPlay(blocker=wl.Material(color=(1.0, 1.0, 1.0, 0.5)), kind="point")
    play.blocker.mesh.colors = [RED, BLUE, WHITE, BLACK]
    play.blocker.rotation = turned((1, 1, 0), 1)

    assert_rgb(play.color(renderer)[regions(0.4, centre=-LAMP[:2])[0]], 51)


def assert_square_shadows(frames, centres):
    for color, centre in zip(frames.color, centres, strict=True):
        inside, outside = regions(0.25, centre)
        assert_rgb(color[inside], 51)
        assert color[outside][:, :3].min() > 100


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("change", ["matrix", "vertices"])
@pytest.mark.parametrize("reach", [0.05, 0.6], ids=["in one frustum", "in several"])
def test_each_pose_of_a_batch_casts_its_own_shadow(renderer, change, reach):
    play, moves = ShadowPlay(), np.outer(np.linspace(-reach, reach, 11), (1, 0.5, 0))
    matrices = np.tile(np.eye(4), (len(moves), 1, 1))
    matrices[:, :3, 3] = moves
    values = matrices if change == "matrix" else play.blocker.mesh.vertices + moves[:, None]
    frames = shoot(renderer, play.scene, play.camera, size=SIZE, per_view={play.blocker: {change: values}})

    assert_square_shadows(frames, moves[:, :2] - LAMP[:2] / 2)


def test_hardware_draws_each_poses_shadow_in_a_batch_that_falls_to_it(hardware, monkeypatch):
    monkeypatch.setattr(type(hardware._engine), "most_shadow_texels", 1 << 25)
    play, moves = ShadowPlay(), np.outer([-0.1, 0.1, 0], (1, 0, 0))
    per_view = {play.blocker: {"vertices": play.blocker.mesh.vertices + moves[:, None]}}
    (frames,) = hardware.stream(play.scene, play.camera, SIZE, antialias=False, per_view=per_view)

    assert_square_shadows(frames, moves[:, :2] - LAMP[:2] / 2)


@pytest.mark.also_as_on_a_gpu
def test_more_large_casters_than_the_queue_holds(renderer, monkeypatch):
    monkeypatch.setattr(workspace, "_FIRST_QUEUE", 1)
    renderer._engine.forget_scene()
    play, (vertices, faces) = ShadowPlay(), sheet(4)
    play.blocker.mesh = wl.Mesh(vertices / 4 + (0, 0, 1), faces)
    for _ in range(3):  # later calls use the same maps
        frame = shoot(renderer, play.scene, wl.Camera.concatenate([play.camera]), size=SIZE)
        assert_square_shadows(frame, [-LAMP[:2] / 2])


@kinds
@pytest.mark.parametrize(
    ("scale", "at"),
    [(1, (0, 0, 0)), (1e-4, (0, 0, 0)), (1e-12, (0, 0, 0)), (1e5, (0, 0, 0)), (1, (3e6, -2e6, 1e6))],
)
def test_a_shadows_edge_lands_where_the_light_projects_it(renderer, kind, scale, at):
    color = ShadowPlay(kind, scale, at).color(renderer)

    # Parallel rays move the square by -LAMP / 2; rays from LAMP, twice as high, double it.
    inside, outside = regions(0.25) if kind == "directional" else regions(0.5, centre=-LAMP[:2])
    assert_rgb(color[inside], 51)
    assert color[outside][:, :3].min() > 100
    assert_rgb(color[outside], ShadowPlay(kind, shadows=False).color(renderer)[outside][:, :3])


@kinds
@pytest.mark.parametrize("elevation", [5, 10, 30, 60, 90])
def test_a_lone_plane_does_not_shadow_itself(renderer, kind, elevation):
    up = np.radians(elevation)
    position = 8 * np.array([0.8 * np.cos(up), np.sin(up), 0.6 * np.cos(up)])
    shadowed, plain = (
        shoot(
            renderer,
            scene_of(wl.primitives.plane(), None, (light, position)),
            wl.Camera.look_at((3, 9, 8)),
            48,
        )
        for light in (light_of(kind, position), light_of(kind, position, shadows=False))
    )

    assert_rgb(shadowed.color, plain.color[..., :3])


@kinds
@pytest.mark.also_as_on_a_gpu
def test_the_lit_side_of_a_ball_has_no_acne(renderer, kind):
    position = np.array([2.0, 1.5, 1.0])
    camera = wl.Camera.look_at((0, 0, 1.7))
    shadowed, plain = (
        shoot(renderer, scene_of(wl.primitives.sphere(), None, (light, position)), camera, size=SIZE)
        for light in (light_of(kind, position), light_of(kind, position, shadows=False))
    )

    facing = dot(plain.normal, unit(position))[..., 0] > 0.4
    assert_rgb(shadowed.color[facing], plain.color[facing][:, :3])


@pytest.mark.also_as_on_a_gpu
def test_a_shadows_edge_is_filtered(renderer):
    play = ShadowPlay()
    play.camera = wl.Camera.orthographic((0.35, 0, 0.5), target=(0.35, 0, 0), height=0.012)
    row = play.color(renderer)[SIZE // 2, :, 0].astype(int)

    assert row[0] == 51 and row[-1] > 200
    assert (np.diff(row) >= -1).all()
    assert len(set(row)) > 3


@pytest.mark.parametrize("per_vertex", [False, True], ids=["per_pixel", "per_vertex"])
def test_a_shadow_takes_away_one_lights_diffuse_and_specular_and_nothing_else(renderer, per_vertex):
    wall = wl.Material(specular=WHITE, gloss=2, emissive=(0, 0.2, 0), per_vertex=per_vertex)
    play = ShadowPlay(wall=wall)
    other = ShadowPlay(wall=wall)
    other.lamp.remove()
    for each in (play, other):
        each.scene.add(wl.DirectionalLight(direction=(0, 0, -1), color=BLUE, intensity=0.2))
    color, (inside, outside) = play.color(renderer), regions(0.25)

    assert_rgb(color[inside], other.color(renderer)[inside][:, :3])
    assert (color[inside][:, :2] == (51, 102)).all()
    assert color[outside][:, 0].min() > 200


@pytest.mark.also_as_on_a_gpu
def test_each_light_has_a_shadow_of_its_own(renderer):
    play = ShadowPlay()
    play.lamp.remove()
    for kind, color, x in (("directional", RED, 1), ("spot", (0, 1.0, 0), -0.3), ("point", BLUE, 0.2)):
        position = np.array([x, 0.3 * x, 2])
        play.scene.add(replace(light_of(kind, position), color=color), position=position)
    frame = shoot(renderer, play.scene, play.camera, size=48)

    assert_matches_ray_caster(frame, play.scene, play.camera, shadow_blur=BLUR)


@pytest.mark.also_as_on_a_gpu
def test_a_shadow_follows_every_kind_of_change(renderer):
    play = ShadowPlay()

    def assert_shadow(half_side, centre):
        color, (inside, outside) = play.color(renderer), regions(half_side, centre)
        assert_rgb(color[inside], 51)
        assert color[outside][:, 0].min() > 190

    assert_shadow(0.25, (0.1, -0.05))
    play.blocker.position = (0.4, 0, 0)
    assert_shadow(0.25, (0.5, -0.05))
    play.blocker.mesh.vertices = play.blocker.mesh.vertices * (1, 2, 1)
    assert_shadow((0.25, 0.5), (0.5, -0.05))
    play.lamp.rotation = turned((0, 0, 1), 180)
    assert_shadow((0.25, 0.5), (0.3, 0.05))
    play.blocker.visible = False
    assert play.color(renderer)[..., 0].min() > 190


@pytest.mark.also_as_on_a_gpu
def test_the_holes_of_a_masked_surface_let_light_through(renderer):
    left_half = wl.Texture(
        np.array([[(255,) * 4, (255, 255, 255, 0)]], np.uint8), filter="nearest", wrap="clamp"
    )
    color = ShadowPlay(blocker=wl.Material(texture=left_half, alpha="mask")).color(renderer)

    inside, outside = regions((0.125, 0.25), centre=(-0.025, -0.05))
    assert_rgb(color[inside], 51)
    assert color[outside][:, 0].min() > 190


@pytest.mark.parametrize(("alpha", "casts"), [(0.3, False), (0.7, True)])
@pytest.mark.also_as_on_a_gpu
def test_a_blended_surface_casts_a_shadow_where_it_is_at_least_half_opaque(renderer, alpha, casts):
    color = ShadowPlay(blocker=wl.Material(color=(1, 1, 1, alpha))).color(renderer)

    assert_rgb(color[regions(0.25)[0]], 51 if casts else 51 + 153 * unit(LAMP)[2])


@kinds
def test_a_box_on_a_floor_casts_its_shadow_from_its_foot_in_every_view(renderer, kind):
    position = np.array([2.0, 2.5, 0.9])
    scene = scene_of(None, None, (light_of(kind, position), position))
    scene.add(rectangle(-2, 2, -2, 2), rotation=turned((1, 0, 0), -90))
    scene.add(wl.primitives.cube(), position=(0, 0.5, 0))
    cameras = wl.Camera.look_at(ring_eyes(3) * (1, 2, 1))
    frames = shoot(renderer, scene, cameras, size=40)

    for view in range(3):
        assert_matches_ray_caster(frames[view], scene, cameras[view], shadow_blur=BLUR)


@pytest.mark.also_as_on_a_gpu
def test_a_point_light_casts_shadows_in_all_directions(renderer):
    scene, cube = wl.Scene(ambient=BLACK), wl.primitives.cube()
    scene.add(cube, scale=6)
    scene.add(wl.PointLight(intensity=7, shadows=True))
    axes = np.vstack([np.eye(3), -np.eye(3)])
    for position in (*(axes + 0.15 * np.roll(axes, 1, axis=1)), (0.8, 0.8, 0.8)):
        scene.add(cube, position=position, scale=0.35)
    cameras = wl.Camera.look_at(1.5 * axes, target=3 * axes, fov=125)
    frames = shoot(renderer, scene, cameras, size=32)

    assert (frames.color[..., 0] == 0).any(axis=(1, 2)).all()
    for view in range(6):
        assert_matches_ray_caster(frames[view], scene, cameras[view], shadow_blur=BLUR)


@pytest.mark.parametrize("distance", [3e3, 1e6, 1.5e11])
@pytest.mark.parametrize("kind", ["point", "spot"])
@pytest.mark.also_as_on_a_gpu
def test_a_very_distant_lamp_casts_the_shadow_of_parallel_rays(renderer, kind, distance):
    play = ShadowPlay(kind)
    play.lamp.remove()
    play.scene.add(light_of(kind, LAMP * distance), position=LAMP * distance)
    color = play.color(renderer)

    inside, outside = regions(0.25)
    assert_rgb(color[inside], 51)
    assert_rgb(color[outside], 51 + 255 * 0.7 / (1 + 25 / 400) * unit(LAMP)[2])


@pytest.mark.parametrize("kind", ["directional", "point"])
@pytest.mark.parametrize("ground", ["flat", "slab", "bumpy"])
def test_a_small_thing_on_a_vast_ground_has_no_second_blurred_shadow(renderer, kind, ground):
    position = LAMP * 500
    scene = scene_of(None, None, (light_of(kind, position), position), ambient=BLACK, color_space="gamma")
    if ground == "slab":
        scene.add(wl.primitives.cube(), scale=(1000, 1000, 2), position=(0, 0, -1))
    else:
        vertices, faces = sheet(10)
        scene.add(wl.Mesh(500 * vertices - (ground == "bumpy") * (vertices[:, :1] == 1) * (0, 0, 9), faces))
    blocker = scene.add(rectangle(-0.25, 0.25, -0.25, 0.25, z=5))
    lit = 255 * unit(LAMP)[2] * (0.6 if kind == "directional" else 0.7 / (1 + 25 / 400))
    # Steps of a fraction of a texel of the map that sees the whole ground.
    for step in np.linspace(0, 0.5, 5):
        blocker.position = step, step, 0
        middle = np.array([step + 0.5, step - 0.25, 0])
        camera = wl.Camera.orthographic(np.add(middle, (0, 0, 0.5)), target=middle, height=2)
        color = shoot(renderer, scene, camera, size=SIZE).color

        inside, outside = regions(0.25, centre=(0, 0))
        assert_rgb(color[inside], 0)
        assert_rgb(color[outside], lit)


@kinds
@pytest.mark.parametrize(
    "far", [(1e3, 0, 0), (0, -1e6, 0), (1e3, -500, -1e4)], ids=["beside", "far", "behind"]
)
@pytest.mark.parametrize("perspective", [False, True])
def test_a_distant_object_changes_no_shadow(renderer, kind, far, perspective):
    play = ShadowPlay(kind)
    play.scene.add(wl.primitives.cube(), position=far)
    if perspective:
        play.camera = wl.Camera.look_at((0, 0, 0.9), fov=2 * np.degrees(np.arctan(1 / 0.9)))
    color = play.color(renderer)

    inside, outside = regions(0.25) if kind == "directional" else regions(0.5, centre=-LAMP[:2])
    assert_rgb(color[inside], 51)
    assert_rgb(color[outside], ShadowPlay(kind, shadows=False).color(renderer)[outside][:, :3])


@pytest.mark.parametrize("glass", [False, True], ids=["plain", "through glass"])
def test_a_distant_part_of_the_same_mesh_changes_no_shadow(renderer, glass):
    parts = [rectangle(-1.5, 1.5, -1.5, 1.5), rectangle(-0.25, 0.25, -0.25, 0.25, z=1), rectangle(900, 901)]
    faces = [part.faces + 4 * index for index, part in enumerate(parts)]
    mesh = wl.Mesh(np.vstack([part.vertices for part in parts]), np.vstack(faces))
    scene = scene_of(mesh, None, light_of("directional", LAMP), ambient=(0.2,) * 3, color_space="gamma")
    if glass:
        scene.add(rectangle(z=0.4), material=wl.Material(color=(0, 0, 0, 0.001)))
    color = shoot(renderer, scene, ShadowPlay().camera, size=SIZE).color

    inside, outside = regions(0.25)
    assert_rgb(color[inside], 51)
    assert_rgb(color[outside], 51 + 153 * unit(LAMP)[2])


def test_each_view_of_a_batch_has_sharp_shadows_however_far_apart_they_look(renderer):
    scene = scene_of(None, None, light_of("directional", LAMP), ambient=(0.2,) * 3, color_space="gamma")
    places = np.outer(np.arange(15), (300, 200, 0))
    scene.add(rectangle(-9000, 9000, -9000, 9000))
    scene.add_instances(rectangle(-0.25, 0.25, -0.25, 0.25, z=1), positions=places)
    cameras = wl.Camera.orthographic(places + np.array((0, 0, 0.5)), target=places, height=2)
    whole = shoot(renderer, scene, cameras, size=SIZE).color
    streamed = np.concatenate([each.color for each in renderer.stream(scene, cameras, SIZE, antialias=False)])

    inside, outside = regions(0.25)
    for colors in (whole, streamed):
        assert_rgb(colors[:, inside], 51)
        assert_rgb(colors[:, outside], 51 + 153 * unit(LAMP)[2])


@pytest.mark.also_as_on_a_gpu
def test_shadows_are_sharp_near_and_far_in_a_view_toward_the_horizon(renderer):
    scene = scene_of(None, None, wl.DirectionalLight((1, -1, 0.3), intensity=0.6, shadows=True))
    for side in (300, 30):  # float32 places the points of one vast triangle too roughly to compare
        scene.add(rectangle(-side, side, -side, side, z=-side / 1000), rotation=turned((1, 0, 0), -90))
    for distance in (2, 5, 15, 60, 4000):
        size = min(distance / 6, 10)
        scene.add(wl.primitives.cube(), position=(-distance / 4, size / 2, -distance), scale=size)
    camera = wl.Camera.look_at((0, 1, 0), target=(0, 0, -3.5), fov=50)

    assert_matches_ray_caster(shoot(renderer, scene, camera, size=96), scene, camera, shadow_blur=BLUR)


WRAPPED = wl.Lighting("return albedo * max(dot(n, l) + 0.6, 0.0) / 1.6;")


@pytest.mark.parametrize("lighting", ["lambert", "half_lambert", WRAPPED], ids=["lambert", "half", "wrapped"])
@pytest.mark.parametrize("shape", [wl.primitives.sphere, wl.primitives.capsule])
def test_a_smooth_body_passes_smoothly_into_its_own_shadow(renderer, lighting, shape):
    toward = unit((-0.8, 0.5, 0.2))
    light = wl.DirectionalLight(-toward, shadows=True)
    scene = scene_of(shape(), wl.Material(lighting=lighting), light, ambient=BLACK, color_space="gamma")
    frame = shoot(renderer, scene, wl.Camera.look_at((0, 0.2, 2)), size=200)

    # What a formula gives beyond Lambert's fades in between n.l = 0 and 0.2.
    cosine = frame.normal[frame.mask] @ toward
    plain, step = np.maximum(cosine, 0), np.clip(cosine / 0.2, 0, 1)
    given = {"lambert": plain, "half_lambert": 0.5 * cosine + 0.5}.get(lighting, (cosine + 0.6) / 1.6)
    expected = plain + (given - plain) * step**2 * (3 - 2 * step)
    assert_rgb(frame.color[frame.mask], 255 * expected[:, None], tolerance=3)


@pytest.mark.parametrize("side", [1, -1], ids=["lit", "dark"])
def test_a_flat_half_lambert_ground_is_shadowed_on_its_far_side_alone(renderer, side):
    toward = unit((1, 0, 0.1 * side))
    light, material = wl.DirectionalLight(-toward, shadows=True), wl.Material(lighting="half_lambert")
    scene = scene_of(rectangle(), material, light, ambient=BLACK, color_space="gamma")
    scene.add(wl.primitives.cube(), position=(0, 1.5, 0), scale=0.1)

    assert_rgb(shoot(renderer, scene).color, 255 * (0.5 * toward[2] + 0.5) * (side > 0))
