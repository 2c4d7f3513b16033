"""Spheres and discs, against rays cast in numpy."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.lenses import lens_camera
from tests.support.raycaster import unit
from tests.support.staging import BLACK, BLUE, RED, front_camera, rectangle, scene_of, shoot, turned, unlit

pytestmark = pytest.mark.also_as_on_a_gpu

SIZE = 64, 48
TOWARD_LIGHT = unit(np.array([1.0, 2, 2]))
CAMERAS = {
    "pinhole": lambda: wl.Camera.look_at((1, 1.5, 3), size=SIZE),
    "orthographic": lambda: wl.Camera.orthographic((1, 1.5, 3), height=3, size=SIZE),
    "amid them": lambda: wl.Camera.look_at((0.1, 0.1, 0.2), fov=120, size=SIZE),
    "fisheye": lambda: lens_camera("fisheye", (0.3, 0.4, 1.2), size=SIZE),
    "panorama": lambda: wl.Camera.panorama((0.1, 0.1, 0.2), size=SIZE),
}


def cast(camera, centres, radii, normals, matrix):
    """Return the nearest bead or -1, the distance, the normal on the side seen, and where it is sure."""
    origins, ways = (each[..., None, :] for each in camera.rays())
    inverse = np.linalg.inv(matrix)
    offsets, local = origins @ inverse[:3, :3].T + inverse[:3, 3] - centres, ways @ inverse[:3, :3].T
    with np.errstate(all="ignore"):
        if normals is None:
            a, b, c = (np.sum(each, axis=-1) for each in (local**2, offsets * local, offsets**2))
            room = (b * b - a * (c - radii**2)) / (a * radii**2)
            half = np.sqrt(room / a) * radii
            reach = np.where(-b / a > half, -b / a - half, -b / a + half)
            normals = offsets + reach[..., None] * local
        else:
            reach = -np.sum(offsets * normals, axis=-1) / np.sum(local * normals, axis=-1)
            room = 1 - np.sum((offsets + reach[..., None] * local) ** 2, axis=-1) / radii**2
            normals = np.broadcast_to(normals, offsets.shape)
        reach = np.where((room >= 0) & (reach > 0), reach, np.inf)
        index = reach.argmin(axis=-1)
        normal = unit(np.take_along_axis(normals, index[..., None, None], axis=2)[:, :, 0] @ inverse[:3, :3])
    normal *= -np.sign(np.sum(normal * ways[:, :, 0], axis=-1, keepdims=True))
    distance = reach.min(axis=-1)
    return np.where(distance < np.inf, index, -1), distance, normal, ~(np.abs(room) < 0.01).any(axis=-1)


def random_beads(discs):
    rng = np.random.default_rng(3)
    normals = unit(rng.normal(size=(30, 3))) if discs else None
    return (
        rng.uniform(-1, 1, (30, 3)),
        np.append(rng.uniform(0.03, 0.25, 29), 0.7),
        normals,
        rng.random((30, 3)),
    )


@pytest.mark.parametrize("discs", [False, True])
@pytest.mark.parametrize("kind", CAMERAS)
def test_beads_are_what_rays_meet(renderer, kind, discs):
    centres, radii, normals, colors = random_beads(discs)
    scene = scene_of(wl.DirectionalLight(direction=-TOWARD_LIGHT), ambient=BLACK, color_space="gamma")
    beads = wl.Points(centres, colors=colors, radius=radii, normals=normals)
    node = scene.add(beads, rotation=turned((1, 2, 3), 50), scale=(1.2, -0.8, 1), position=(0.1, 0, 0))
    camera = CAMERAS[kind]()
    frame = shoot(renderer, scene, camera, None, outputs=("color", "distance", "normal", "face_id"))

    index, distance, normal, is_sure = cast(camera, centres, radii, normals, node.matrix)
    np.testing.assert_array_equal(frame.face_id[is_sure], index[is_sure])
    seen = is_sure & (index >= 0)
    assert seen.sum() > 100
    np.testing.assert_allclose(frame.distance[seen], distance[seen], rtol=1e-4)
    np.testing.assert_allclose(frame.normal[seen], normal[seen], atol=2e-3)
    lit = 255 * colors[index[seen]] * np.maximum(normal[seen] @ TOWARD_LIGHT, 0)[:, None]
    assert_rgb(frame.color[seen], lit, tolerance=1.5)


@pytest.mark.parametrize("alpha", [1, 0.5])
@pytest.mark.parametrize("pixels", [4, 100])
def test_a_sphere_is_antialiased_to_its_area(renderer, pixels, alpha):
    scene = scene_of(wl.Points([(0.013, 0.021, 0)], colors=(1, 1, 1, alpha), radius=pixels / 128))
    color = shoot(renderer, scene, size=256, antialias=True).color

    assert color[..., 3].sum() / 255 == pytest.approx(
        alpha * np.pi * pixels**2, rel=0.03 if pixels == 4 else 0.005
    )


def test_a_sphere_far_away_and_far_from_the_origin_is_still_round(renderer):
    centre = np.array([4e6, 5e6, 100])
    camera = wl.Camera.look_at(centre + np.array([0, 0, 5000]), target=centre, fov=np.degrees(2 / 5000))
    frame = shoot(renderer, scene_of(wl.Points([centre], radius=0.8)), camera, size=32)

    x, y = (np.mgrid[:32, :32][::-1] - 15.5) / 16
    inside = np.hypot(x, y) < 0.78
    assert frame.mask[inside].all() and not frame.mask[np.hypot(x, y) > 0.82].any()
    np.testing.assert_allclose(frame.normal[inside][:, :2], np.stack([x, -y], -1)[inside] / 0.8, atol=5e-3)


def test_a_sphere_is_cut_by_a_wall_where_they_meet(renderer):
    scene = scene_of(wl.Points([(0, 0, -0.6)], radius=1), unlit(RED))
    scene.add(rectangle(), material=unlit(BLUE))
    color = shoot(renderer, scene, size=64, antialias=True).color

    assert color[..., 0].sum() / 255 == pytest.approx(np.pi * (0.8 * 32) ** 2, rel=0.005)


@pytest.mark.parametrize("light", ["sun", "lamp", "far lamp"])
def test_a_sphere_casts_a_round_shadow(renderer, light):
    toward = unit(np.array([1.0, 0, 1]))
    centre, lamp = 1.2 * toward + (0.2, 0, 0), (4 if light == "lamp" else 4e4) * toward
    scene = scene_of(rectangle(), ambient=BLACK)
    scene.add(wl.Points([centre], radius=0.3))
    if light == "sun":
        scene.add(wl.DirectionalLight(direction=-toward, shadows=True))
    else:
        scene.add(wl.PointLight(intensity=lamp @ lamp, shadows=True), position=lamp)
    frame = shoot(renderer, scene, size=64, outputs=("color", "position"))

    ways = toward if light == "sun" else unit(lamp - frame.position)
    passes_by = np.linalg.norm(np.cross(centre - frame.position, ways), axis=-1)
    on_wall = np.abs(frame.position[..., 2]) < 1e-4
    assert (on_wall & (passes_by < 0.27)).sum() > 200
    assert frame.color[on_wall & (passes_by < 0.27), :3].max() == 0
    assert frame.color[on_wall & (passes_by > 0.33), :3].min() > 100


def sphere_over_a_wall(renderer, half_side):
    """Return the frame under an even sky, the share of light at each pixel, and which pixels see the wall."""
    wall = rectangle(-half_side, half_side, -half_side, half_side)
    scene = scene_of(wall, ambient=1.0, color_space="gamma", occlusion=True)
    scene.add(wl.DirectionalLight((0, 0, -1), intensity=0))
    ball = scene.add(wl.Points([(0, 0, 0.6)], radius=0.5))
    frame = shoot(renderer, scene, size=32, outputs=("color", "position", "normal", "node_id"))
    return frame, frame.color[..., 0] / 255, frame.node_id != ball.id


def test_a_sphere_blocks_ambient_light(renderer):
    frame, light, on_wall = sphere_over_a_wall(renderer, 2)

    # A sphere that is wholly above the horizon hides cos(angle) (radius / distance)^2 of the light.
    distance = np.linalg.norm(frame.position - (0, 0, 0.6), axis=-1)
    assert np.abs(light - (1 - 0.6 / distance * (0.5 / distance) ** 2))[on_wall].mean() < 0.01


def test_a_sphere_has_its_ambient_light_blocked(renderer):
    frame, light, on_wall = sphere_over_a_wall(renderer, 30)

    assert np.abs(light - (1 + frame.normal[..., 2]) / 2)[~on_wall].mean() < 0.02  # as for an endless wall


def test_a_new_radius_new_normals_and_vertices_for_each_view_show(renderer):
    beads = wl.Points([(0, 0, 0)], radius=0.5)
    scene = wl.Scene()
    node = scene.add(beads)

    def area(**options):
        return (
            shoot(renderer, scene, size=64, outputs="mask", **options).mask.sum(axis=(-2, -1)) / 32**2 / np.pi
        )

    assert area() == pytest.approx(0.25, rel=0.03)
    beads.radius = [0.8]
    assert area() == pytest.approx(0.64, rel=0.03)
    beads.normals = [(0.8, 0, 0.6)]
    assert area() == pytest.approx(0.64 * 0.6, rel=0.03)
    moved = area(per_view={node: {"vertices": [[(0, 0, 1.0)], [(0, 1.0, 0)]]}})
    assert moved == pytest.approx(np.array([1, 0.5]) * 0.64 * 0.6, rel=0.03)
    beads.radius = None
    assert area() == pytest.approx(9 / 32**2 / np.pi)


def test_a_large_cloud_of_beads_has_its_radius_in_a_picture_of_depth_alone(renderer):
    centres = np.zeros((40_000, 3)) - (0, 0, 1) * np.linspace(0, 1, 40_000)[:, None] + (9, 0, 0)
    centres[7] = 0
    frame = shoot(
        renderer, scene_of(wl.Points(centres, radius=0.5)), front_camera(), size=33, outputs="depth"
    )

    assert frame.depth[16, 16] == pytest.approx(4.5, abs=1e-4)


@pytest.mark.parametrize("count", [2, 20_000])
def test_bounds_and_framing_hold_the_whole_of_each_bead(automatic, count):
    centres = np.linspace((-1, 0, 0), (1, 0, 0), count) ** 31
    scene = scene_of(wl.Points(centres, radius=np.where(np.abs(centres[:, 0]) == 1, 0.5, 0.01)))
    mask = automatic.render(scene, size=64, outputs="mask").mask

    np.testing.assert_allclose(scene.bounds, [(-1.5, -0.5, -0.5), (1.5, 0.5, 0.5)])
    assert mask.sum() == mask[1:-1, 1:-1].sum() > 300


def test_a_discs_bounds_are_those_of_its_rim():
    scene = scene_of(wl.Points([(0, 0, 0)], radius=2, normals=[(0.6, 0.8, 0)]))

    np.testing.assert_allclose(scene.bounds, np.outer((-2, 2), (0.8, 0.6, 1)), rtol=1e-6)


@pytest.mark.parametrize("radius", [0, -1, np.nan, [1, 2], [-1], "big"])
def test_a_bad_radius_is_refused(radius):
    with pytest.raises((ValueError, TypeError), match="radius"):
        wl.Points([(0, 0, 0)], radius=radius)
