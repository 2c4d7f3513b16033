"""Behind a lens, every output is what the ray through the pixel's centre meets."""

import cv2
import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_identical, assert_matches_ray_caster, assert_rgb
from tests.support.lenses import EVERY_LENS, LENSES, intrinsics, lens_camera
from tests.support.raycaster import cast
from tests.support.staging import (
    OUTPUTS,
    WHITE,
    rectangle,
    scene_of,
    sheet,
    shoot,
    short_or_long,
    still_life,
    torus,
    turned,
    unlit,
)

ALL_OUTPUTS = (*OUTPUTS, "position", "distance", "barycentric")
EYE, TARGET = (1.3, 0.9, 1.7), (0.1, -0.1, 0)
SAMPLES = [(-0.125, -0.375), (0.375, -0.125), (-0.375, 0.125), (0.125, 0.375)]
ONE_OF_EACH_MODEL = "barrel", "fisheye past 180 degrees", "panorama"


def room(scale=1.0, position=(0, 0, 0)):
    """Twelve huge triangles round the camera, boxes that intersect, and rings beside, above and behind it."""
    scene = still_life(scale, position)
    group = scene.add(scale=scale, position=position)
    group.add(wl.primitives.cube(), material=wl.Material(color=(0.7, 0.7, 0.6)), scale=(7, 5, 8))
    ring, flat = wl.Mesh(*torus(16, 6)), wl.Material(color=(0.3, 0.8, 0.4), flat=True, cull="back")
    for number, place in enumerate([(2.2, 1.5, 2.8), (1.2, 2.0, 1.9), (-0.5, 0.6, 2.4)]):
        size = np.array([0.5 * (-1) ** number, 0.5, 0.5])
        group.add(ring, material=flat, position=place, scale=size, rotation=turned((1, number, 1), 70))
    return scene


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("lens", EVERY_LENS)
def test_every_output_matches_the_ray_caster(renderer, lens):
    scene, camera = room(), lens_camera(lens, EYE, TARGET)

    frame = shoot(renderer, scene, camera, None, outputs=ALL_OUTPUTS)

    assert_matches_ray_caster(frame, scene, camera)
    expected = cast(scene, camera, camera.size)
    assert np.mean((frame.face_id == expected.face_id) & (frame.node_id == expected.node_id)) >= 0.995


@pytest.mark.parametrize("lens", LENSES)
def test_opencv_projects_each_pixels_point_onto_its_centre(renderer, lens):
    size = 640, 480
    camera, (_, distortion, fisheye) = lens_camera(lens, EYE, TARGET, size), LENSES[lens]
    frame = renderer.render(room(), camera, outputs=("position", "depth"))
    ahead = frame.depth > 0.01  # OpenCV projects nothing from behind
    _, R, t = camera.to_opencv()

    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    points = np.float64(frame.position[ahead])[None]
    found = project(points, cv2.Rodrigues(R)[0], t, intrinsics(lens, size), np.array(distortion, float))[0]

    assert ahead.mean() > 0.15
    np.testing.assert_allclose(found.reshape(-1, 2), np.argwhere(ahead)[:, ::-1], rtol=0, atol=0.05)


def test_points_of_a_vast_floor_project_onto_their_pixels(renderer):
    scene = wl.Scene()
    scene.add(rectangle(), scale=1e4, rotation=turned((1, 0, 0), -90))
    camera = lens_camera("fisheye", EYE, TARGET, (640, 480))

    frame = renderer.render(scene, camera, outputs=("position", "mask"))

    assert frame.mask.mean() > 0.5
    np.testing.assert_allclose(
        camera.project(frame.position[frame.mask]), np.argwhere(frame.mask)[:, ::-1], atol=0.05
    )
    np.testing.assert_allclose(frame.position[..., 1], 0, atol=3e-3)


def test_a_panorama_has_longitude_across_and_latitude_down(renderer):
    scene = scene_of(wl.primitives.cube(), None)
    longitude, latitude = np.meshgrid(
        (np.arange(64) - 31.5) * np.pi / 32, (15.5 - np.arange(32)) * np.pi / 32
    )
    rays = np.dstack(
        [np.sin(longitude) * np.cos(latitude), np.sin(latitude), -np.cos(longitude) * np.cos(latitude)]
    )

    frame = renderer.render(
        scene, wl.Camera.panorama((0, 0, 0), (0, 0, -1)), (64, 32), ("position", "distance", "depth")
    )

    np.testing.assert_allclose(frame.distance, 0.5 / np.abs(rays).max(axis=2), rtol=1e-5)
    np.testing.assert_allclose(frame.position, rays * frame.distance[..., None], atol=1e-5)
    np.testing.assert_allclose(frame.depth, -frame.position[..., 2], atol=1e-6)


def test_pixels_that_no_ray_reaches_are_background(renderer):
    K = [[10, 0, 39.5], [0, 10, 39.5], [0, 0, 1]]
    camera = wl.Camera.from_opencv(K, size=80, distortion=[0, 0, 0, 0], fisheye=True)

    frame = renderer.render(scene_of(wl.primitives.cube(), None), camera, outputs=("color", "mask"))

    reached = np.hypot(*np.indices((80, 80)) - 39.5) < 10 * np.pi
    np.testing.assert_array_equal(frame.mask, reached)
    np.testing.assert_array_equal(frame.color[..., 3], 255 * reached)


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("cells", short_or_long([1, 24], [1, 7, 24, 150]))
@pytest.mark.parametrize("lens", short_or_long(["pincushion", "fisheye all round", "panorama"], EVERY_LENS))
def test_no_ray_slips_out_of_a_closed_room(renderer, lens, cells):
    """The camera looks straight at corners, and has vertices on its poles, its seam and its axis."""
    scene, wall = wl.Scene(), wl.Mesh(*sheet(cells))
    for axis, degrees in [((0, 1, 0), turn) for turn in (0, 90, 180, 270)] + [
        ((1, 0, 0), 90),
        ((1, 0, 0), -90),
    ]:
        scene.add(rotation=turned(axis, degrees)).add(wall, material=unlit(), position=(0, 0, -1))
    eyes = [(0, 0, 0), (0, 0, 0), (0.3, -0.97, 0.9)]
    cameras = wl.Camera.concatenate(
        lens_camera(lens, eye, target, (201, 151))
        for eye, target in zip(eyes, [(0, 0, -1), (1, 1, 1), (-1, -0.5, 0)], strict=True)
    )

    frames = renderer.render(scene, cameras, outputs=("color", "mask"))

    reached = np.any(cameras.rays()[1], axis=-1)
    np.testing.assert_array_equal(frames.mask, reached)
    well_inside = (
        np.all([np.roll(reached, (y, x), (1, 2)) for y in (-2, 2) for x in (-2, 2)], axis=0) & reached
    )
    assert (frames.color[well_inside] == 255).all()


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("lens", ONE_OF_EACH_MODEL)
def test_colour_is_the_mean_of_four_samples_with_glass_and_holes(renderer, lens):
    scene, camera = (
        wl.Scene(color_space="gamma", background=(0.2, 0.3, 0.4)),
        lens_camera(lens, (0.2, 0.1, 1.1)),
    )
    scene.add(rectangle(), material=unlit((1, 0.5, 0)), rotation=turned((1, 2, 0), 30))
    scene.add(rectangle(), material=unlit((0, 1, 0.5)), rotation=turned((0, 1, 1), -40))
    scene.add(rectangle(z=0.3), material=unlit((0.2, 0.2, 1, 0.5)), rotation=turned((1, 0, 1), 20))
    fading = rectangle(z=0.6, colors=[(1.0, 1, 1, 1), (1, 1, 1, 0), (1, 1, 1, 0), (1, 1, 1, 1)])
    scene.add(fading, material=unlit(alpha="mask", alpha_cutoff=0.7))

    color = renderer.render(scene, camera).color

    expected = np.mean([cast(scene, camera, camera.size, offset).color for offset in SAMPLES], axis=0)
    assert np.mean(np.abs(color - expected).max(axis=2) > 1.5) < 0.002
    assert len(np.unique(color.reshape(-1, 4), axis=0)) > 20


def test_glass_is_laid_once_along_its_own_diagonal(renderer):
    camera = wl.Camera.from_opencv(
        [[20, 0, 15], [0, 20, 15], [0, 0, 1]], size=31, distortion=[0] * 4, fisheye=True
    )
    scene = scene_of(rectangle(-9, 9, -9, 9, z=1), unlit((1, 1, 1, 0.5)))

    for antialias in (False, True):
        alpha = renderer.render(scene, camera, antialias=antialias).color[..., 3]
        np.testing.assert_allclose(alpha, 127.5, atol=1)


def test_a_lens_that_hardly_bends_filters_textures_as_a_pinhole_does(renderer):
    checks = np.uint8(255) * (np.indices((256, 256)).sum(axis=0) // 20 % 2).astype(np.uint8)
    scene = wl.Scene(background="grey", color_space="gamma")
    scene.add(
        rectangle(),
        material=unlit(texture=np.dstack([checks] * 3)),
        rotation=turned((1, 0.2, 0), -70),
        scale=0.8,
    )
    K, R, t = wl.Camera.look_at((0, 0.3, 3), size=96).to_opencv()

    pinhole, bent = (
        renderer.render(scene, wl.Camera.from_opencv(K, R, t, 96, distortion=[k, 0, 0, 0])).color
        for k in (0, 1e-9)
    )

    assert np.mean(np.abs(pinhole.astype(int) - bent).max(axis=2) > 3) < 0.005
    assert pinhole[..., 0].std() > 30


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("lens", ONE_OF_EACH_MODEL)
def test_a_line_bends_and_keeps_its_width(renderer, lens):
    ends, camera = (
        np.array([(-1.5, 1.0, 0.2), (1.6, 1.1, -0.3)]),
        lens_camera(lens, (0, 0, 2.5), size=(100, 75)),
    )
    scene = scene_of(wl.Lines(ends, [(0, 1)], width=5), unlit())

    frame = renderer.render(scene, camera, outputs=("mask", "position", "barycentric", "face_id"))

    curve = camera.project(np.linspace(*ends, 400))
    apart = np.linalg.norm(np.indices((75, 100))[::-1].transpose(1, 2, 0)[:, :, None] - curve, axis=-1)
    beside = (apart.argmin(axis=2) > 20) & (apart.argmin(axis=2) < 380)
    assert frame.mask[beside & (apart.min(axis=2) < 2.4)].all()
    assert not frame.mask[(beside & (apart.min(axis=2) > 2.6)) | (apart.min(axis=2) > 4)].any()
    np.testing.assert_allclose(
        frame.barycentric[frame.mask][:, :2] @ ends, frame.position[frame.mask], atol=1e-5
    )
    assert (frame.face_id[frame.mask] == 0).all()


@pytest.mark.parametrize("lens", ONE_OF_EACH_MODEL)
def test_a_point_is_a_square_where_it_projects(renderer, lens):
    points = np.random.default_rng(1).normal(size=(40, 3)) * 2
    camera = lens_camera(lens, EYE, TARGET, (200, 150))

    frame = renderer.render(wl.Points(points, size=1), camera, outputs=("face_id", "distance"))

    places = np.round(camera.project(points))
    seen = np.flatnonzero(((places >= 0) & (places < (200, 150))).all(axis=1))
    columns, rows = places[seen].astype(int).T
    assert len(seen) == (frame.face_id >= 0).sum() > 10
    np.testing.assert_array_equal(frame.face_id[rows, columns], seen)
    np.testing.assert_allclose(
        frame.distance[rows, columns], np.linalg.norm(points[seen] - EYE, axis=1), rtol=1e-5
    )


@pytest.mark.parametrize("lens", ONE_OF_EACH_MODEL)
def test_near_and_far_clip_each_ray(renderer, lens):
    scene, camera = room(), lens_camera(lens, EYE, TARGET, near=1.5, far=4.5)

    assert_matches_ray_caster(shoot(renderer, scene, camera, None), scene, camera)


@pytest.mark.parametrize(("scale", "position"), [(1e-6, (0, 0, 0)), (1e6, (0, 0, 0)), (1, (4e6, -3e5, 5e6))])
def test_the_picture_is_the_same_at_any_scale_and_place(renderer, scale, position):
    def face_ids(scale, position):
        camera = lens_camera("fisheye", *(np.multiply([EYE, TARGET], scale) + position))
        return renderer.render(room(scale, position), camera, outputs="face_id").face_id

    assert np.mean(face_ids(scale, position) == face_ids(1, (0, 0, 0))) > 0.999


@pytest.mark.also_as_on_a_gpu
def test_shadows_and_vertex_lighting_are_seen_through_a_lens(renderer):
    scene, camera = wl.Scene(), lens_camera("fisheye past 180 degrees", (0.5, -0.3, 1.2), (0, 0, 0.3))
    scene.add(rectangle(-40, 40, -40, 40), material=wl.Material(color=WHITE))
    scene.add(
        rectangle(-0.3, 0.3, -0.3, 0.3, z=0.5), material=wl.Material(color=(1, 0.5, 0), per_vertex=True)
    )
    scene.add(wl.DirectionalLight(direction=(1, 0.4, -1), shadows=True))

    assert_matches_ray_caster(shoot(renderer, scene, camera, None), scene, camera, shadow_blur=1.5)


@pytest.mark.also_as_on_a_gpu
def test_a_batch_may_mix_lenses_and_pinholes(renderer):
    scene, (_, R, t) = room(), wl.Camera.look_at(EYE, TARGET).to_opencv()
    K = intrinsics("barrel", (48, 36))
    many = wl.Camera.from_opencv(
        K, R, t, (48, 36), distortion=np.linspace([0.2, 0, 0, 0], [0.01, 0, 0, 0], 70)
    )
    others = [
        lens_camera(name, EYE, TARGET, (48, 36)) for name in ("fisheye", "panorama", "barrel", "fisheye")
    ]
    cameras = wl.Camera.concatenate([*others, wl.Camera.from_opencv(K, R, t, (48, 36)), many])

    frames = shoot(renderer, scene, cameras, None)

    for view in (0, 1, 2, 3, 4, 5, 40, 63, 64, 74):
        assert_identical(frames[view], shoot(renderer, scene, cameras[view], None))


def test_a_negative_focal_length_flips_the_picture(renderer):
    _, R, t = wl.Camera.look_at(EYE, TARGET).to_opencv()

    def picture(sign):
        K = [[sign * 30, 0, 47.5], [0, 30, 35.5], [0, 0, 1]]
        camera = wl.Camera.from_opencv(K, R, t, (96, 72), distortion=[0.01, 0, 0, 0], fisheye=True)
        return shoot(renderer, room(), camera, None)

    assert_rgb(picture(-1).color[:, ::-1], picture(1).color[..., :3])


@pytest.mark.parametrize("lens", ONE_OF_EACH_MODEL)
def test_tiles_join_up(renderer, lens, monkeypatch):
    scene, camera = room(), lens_camera(lens, EYE, TARGET)
    monkeypatch.setattr(renderer._engine.gpu, "texture_side", 40)

    assert_matches_ray_caster(shoot(renderer, scene, camera, None), scene, camera)


def test_per_view_vertices_move_behind_a_lens(renderer):
    scene, camera = wl.Scene(), lens_camera("fisheye", (0, 0, 2))
    wall = scene.add(rectangle(-9, 9, -9, 9))
    heights = np.array([0, 0.5, 1.5])
    vertices = wall.mesh.vertices + heights[:, None, None] * (0, 0, 1)

    frames = renderer.render(
        scene, camera, outputs=("depth", "mask"), per_view={wall: {"vertices": vertices}}
    )

    for frame, height in zip(frames, heights, strict=True):
        np.testing.assert_allclose(frame.depth[frame.mask], 2 - height, rtol=1e-5)


def test_cameras_of_several_sizes_stream_at_their_own(automatic):
    sizes = [(40, 30), (40, 30), (24, 32), (40, 30)]
    parts = [lens_camera("barrel", (1.3, 0.9, 1.7 + view), TARGET, size) for view, size in enumerate(sizes)]
    scene, cameras = room(), wl.Camera.concatenate(parts)

    frames = [frame for batch in automatic.stream(scene, cameras, outputs=OUTPUTS) for frame in batch]

    assert [list(frame.views) for frame in frames] == [[0], [1], [2], [3]]
    for frame, camera in zip(frames, parts, strict=True):
        assert_identical(frame, automatic.render(scene, camera, outputs=OUTPUTS))
    with pytest.raises(ValueError, match=r"several sizes.*stream"):
        automatic.render(scene, cameras)
    assert automatic.render(scene, cameras, 16).color.shape == (4, 16, 16, 4)
