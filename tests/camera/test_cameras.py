import pickle

import numpy as np
import pytest

import wgpu_lambert as wl
from wgpu_lambert import Camera
from wgpu_lambert.snapshot import bounds

K = np.array([[100, 3, 31.5], [0, 120, 13.5], [0, 0, 1]])
R = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])
SIZES = [(256, 256), (640, 120), (90, 400), (16, 16)]


def project(camera, points, size):
    """Return (N, M, 2) pixel coordinates with centres at 0.5, and (N, M) depths."""
    local = (np.reshape(points, (1, -1, 3)) - camera.eyes[:, None]) @ camera.rotations.swapaxes(1, 2)
    depths = local[..., 2].copy()
    if camera.is_orthographic:
        local[..., 2] = 1
    return (local / local[..., 2:] @ camera.intrinsics(size).swapaxes(1, 2))[..., :2], depths


def scene_of(thing, **arguments):
    scene = wl.Scene()
    scene.add(thing, **arguments)
    return scene


def world_points(scene):
    nodes = [(node.geometry.vertices, node.world_matrix) for node in scene.nodes if node.geometry]
    return np.concatenate([vertices @ matrix[:3, :3].T + matrix[:3, 3] for vertices, matrix in nodes])


def fill(camera, points, size):
    """Return how much of the picture the points reach, having checked that they keep off its border."""
    pixels, depths = project(camera, points, size)
    assert depths.min() > 0
    assert ((pixels > 1) & (pixels < np.subtract(size, 1))).all()
    return np.abs(2 * pixels / size - 1).max()


def test_look_at_has_a_vertical_field_of_view_with_y_up():
    pixels, depths = project(Camera.look_at((0, 0, 2), fov=90), [(0, 2, 0), (2, 0, 0)], (200, 100))
    np.testing.assert_allclose(pixels[0], [(100, 0), (150, 50)], atol=1e-9)
    assert depths.tolist() == [[2, 2]]


def test_an_orthographic_camera_sees_its_height_at_any_depth():
    pixels, _ = project(Camera.orthographic((0, 0, 2), height=4), [(0, 2, -50), (2, 0, 9)], (200, 100))
    np.testing.assert_allclose(pixels[0], [(100, 0), (150, 50)], atol=1e-9)


@pytest.mark.parametrize("up", [(0, 1, 0), (0, 0, 1), (1, 1, 1)])
def test_looking_along_up_picks_another_up(up):
    eyes = np.array([up, np.negative(up), (3, 1, 2)])
    batch = Camera.look_at(eyes, up=up)
    np.testing.assert_allclose(batch.rotations @ batch.rotations.swapaxes(1, 2), [np.eye(3)] * 3, atol=1e-12)
    np.testing.assert_allclose(np.linalg.det(batch.rotations), 1)
    for eye, view in zip(eyes, batch, strict=True):
        np.testing.assert_allclose(Camera.look_at(eye, up=up).rotations, view.rotations, atol=1e-12)


@pytest.mark.parametrize("pixel_center", [0.0, 0.5])
def test_opencv_projects_as_k_does_and_comes_back(pixel_center):
    camera = Camera.from_opencv(K, R, [[1], [2], [3]], size=(64, 48), pixel_center=pixel_center)
    # R (4, 7, -0.5) + t = (0.5, 6, 10), and K maps that to (5 + 1.8 + 31.5, 72 + 13.5).
    expected = np.array([38.3, 85.5]) + 0.5 - pixel_center
    np.testing.assert_allclose(project(camera, (4, 7, -0.5), None)[0][0, 0], expected)
    np.testing.assert_allclose(project(camera, (4, 7, -0.5), (128, 24))[0][0, 0], expected * (2, 0.5))
    for ours, given in zip(camera.to_opencv((64, 48), pixel_center), (K, R, (1, 2, 3)), strict=True):
        np.testing.assert_allclose(ours, given, atol=1e-12)


@pytest.mark.parametrize("orthographic", [False, True])
@pytest.mark.parametrize("signs", [(-1, 1, 1), (1, -1, 1), (-1, -1, 1)])
def test_negative_focal_lengths_project_as_k_does_and_come_back(tmp_path, signs, orthographic):
    flipped, point, t = K * signs, np.array([4, 7, -0.5]), (1, 2, 3)
    camera = Camera.from_opencv(flipped, R, t, size=(64, 48), orthographic=orthographic)
    # R point + t = (0.5, 6, 10).
    expected = (flipped @ ((0.5, 6, 1) if orthographic else (0.05, 0.6, 1)))[:2] + 0.5
    wl.save_cameras(tmp_path / "cameras.json", camera)
    moved = camera.transformed([[0, -2, 0, 1], [2, 0, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]])

    np.testing.assert_allclose(project(camera, point, (128, 24))[0][0, 0], expected * (2, 0.5))
    np.testing.assert_allclose(project(moved, (-13, 8, -1), None)[0][0, 0], expected)
    for each in (camera, wl.load_cameras(tmp_path / "cameras.json")[0]):
        for ours, given in zip(each.to_opencv(), (flipped, R, t), strict=True):
            np.testing.assert_allclose(ours, given, atol=1e-12)
    # R turns the world's +X to the camera's +Y, which is -Y in OpenGL's axes.
    assert wl.Frame({"normal": np.float32([[(1, 0, 0)]])}, camera).camera_normal.tolist() == [[[0, -1, 0]]]


def test_weak_perspective_spans_minus_one_to_one():
    camera = Camera.weak_perspective([2, 4], (0.25, 0), size=(100, 50))
    pixels, depths = project(camera, (0, -0.25, -7), None)
    np.testing.assert_allclose(pixels[:, 0], [(75, 12.5), (100, 0)])
    assert (depths.tolist(), camera.nears.tolist()) == ([[-7]] * 2, [-np.inf] * 2)


def test_a_pose_looks_down_its_minus_z_whatever_its_scale():
    pose = np.array([[0, 0, 1, 5], [0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 1]])
    assert Camera.from_pose(pose * (3, 3, 3, 1), fov=30) == Camera.look_at((5, 0, 0), fov=30)
    np.testing.assert_allclose(Camera.look_at((5, 0, 0)).pose, pose)


def test_a_slice_with_a_step_is_a_batch_like_any_other():
    eyes = np.arange(1, 19).reshape(6, 3)
    stepped = Camera.look_at(eyes)[::-2]
    joined = Camera.concatenate([stepped, stepped])
    assert {stepped} == {joined[:3]} == {joined[[3, 4, 5]]} == {pickle.loads(pickle.dumps(stepped))}
    np.testing.assert_array_equal(stepped[[2, 0]].eyes, eyes[[1, 5]])
    np.testing.assert_array_equal(stepped[np.array([False, True, False])].eyes, eyes[[3]])
    np.testing.assert_array_equal(stepped.transformed(np.diag([2, 2, 2, 1])).eyes, 2 * eyes[::-2])
    assert len(stepped[[]]) == len(Camera.concatenate([stepped[:0]])) == 0


def test_a_batch_indexes_joins_and_pickles():
    batch = Camera.look_at((0, 0, 1), fov=[10, 20, 30], far=[1, 2, 3])
    assert (len(batch), batch.batched, batch[0].batched, batch[:1].batched) == (3, True, False, True)
    assert batch[-1] == Camera.look_at((0, 0, 1), fov=30, far=3)
    assert batch[[2, 0]].fars.tolist() == [3, 1]
    assert Camera.concatenate([batch[0], batch[1:]]) == pickle.loads(pickle.dumps(batch)) == batch
    assert [part.shape for part in batch.to_opencv(8)] == [(3, 3, 3), (3, 3, 3), (3, 3)]
    with pytest.raises(IndexError):
        batch[3]
    with pytest.raises(ValueError, match="read-only"):
        batch.eyes[0] = 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Camera.look_at((0, 0, np.nan)), "eye"),
        (lambda: Camera.look_at((0, 0, 0)), "eye and target"),
        (lambda: Camera.look_at((0, 0, 1), up=(0, 0, 0)), "up"),
        (lambda: Camera.look_at((0, 0, 1), fov=180), "fov"),
        (lambda: Camera.look_at((0, 0, 1), near=-1), "near"),
        (lambda: Camera.look_at((0, 0, 1), near=2, far=1), "far"),
        (lambda: Camera.look_at((0, 0, 1), far=np.nan), "far"),
        (lambda: Camera.look_at(np.eye(3), fov=[10, 20]), "2 and 3"),
        (lambda: Camera.orthographic((0, 0, 1), height=0), "height"),
        (lambda: Camera.from_opencv(K), "size"),
        (lambda: Camera.from_opencv(K.T, size=8), "transposed"),
        (lambda: Camera.from_opencv(np.diag([0, 1, 1]), size=8), "singular"),
        (lambda: Camera.from_opencv(K, 2 * R, size=8), "R must be a rotation"),
        (lambda: Camera.from_opencv(K, -R, size=8), "mirrors"),
        (lambda: Camera.from_pose(np.diag([0, 1, 1, 1])), "world_from_camera"),
        (lambda: Camera.weak_perspective(0, (0, 0)), "scale"),
        (lambda: Camera.orbit(wl.Scene(), 0), "count"),
        (lambda: Camera.orbit(wl.Scene(), 2.5), "count"),
        (lambda: Camera.from_opencv(np.eye(3), size=8, orthographic="no"), "orthographic"),
        (lambda: Camera.orbit("model.obj", 3), "scene"),
        (lambda: Camera.concatenate([Camera.look_at((0, 0, 1)), Camera.orthographic((0, 0, 1))]), "all"),
    ],
)
def test_a_bad_camera_is_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e7), ((9, 1, 0.1), 3)])
def test_framing_is_tight_centred_and_off_the_border(size, scale, offset):
    scene = scene_of(wl.primitives.capsule(), scale=scale, position=(offset,) * 3, rotation=(1, 2, 3, 9))
    camera = Camera.framing(scene, size)
    assert fill(camera, world_points(scene), size) > (0.9 if min(size) > 16 else 0.8)
    pixels = project(camera, world_points(scene), size)[0][0]
    np.testing.assert_allclose(pixels.min(0) + pixels.max(0), size, atol=0.01)


@pytest.mark.parametrize("normal", [*np.eye(3), *-np.eye(3), (1, 1, -1)])
@pytest.mark.parametrize("up", [(0, 1, 0), (0, 0, 1)])
@pytest.mark.parametrize(("cull", "mirror", "side"), [("back", 1, 1), ("front", 1, -1), ("back", -1, 1)])
def test_a_one_sided_sheet_is_seen_from_the_side_that_shows(normal, up, cull, mirror, side):
    facing = Camera.look_at(normal).pose[:3, :3]
    scene = scene_of(
        wl.primitives.quad(), material=wl.Material(cull=cull), rotation=facing, scale=(mirror, 1, 1)
    )
    scene.up = up
    right, _, ahead = Camera.framing(scene).rotations[0]
    assert 0.4 < -ahead @ facing[:, 2] * side < 1
    assert right @ up == pytest.approx(0, abs=1e-12)


def test_a_solid_is_seen_from_the_front_right_and_above():
    scene = scene_of(wl.primitives.cube())
    assert np.sign(Camera.framing(scene).eyes).tolist() == [[1, 1, 1]]
    scene.up = (0, 0, 1)
    assert np.sign(Camera.framing(scene).eyes).tolist() == [[1, -1, 1]]


@pytest.mark.parametrize("side", [1, -1])
def test_a_room_is_seen_through_its_open_side(side):
    cube = wl.primitives.cube()
    walls = cube.faces[cube.normals[cube.faces[:, 0], 2] != side, ::-1]
    assert Camera.framing(scene_of(wl.Mesh(cube.vertices, walls))).eyes[0, 2] * side > 1


def test_ground_that_is_wound_downward_is_still_seen_from_above():
    assert Camera.framing(scene_of(wl.primitives.plane(), scale=(1, -1, 1))).eyes[0, 1] > 0


def elevation_of(scene):
    return np.degrees(np.arcsin(-Camera.framing(scene).rotations[0, 2] @ scene.up))


@pytest.mark.parametrize("cull", ["none", "back"])
@pytest.mark.parametrize("inward", [False, True])
@pytest.mark.parametrize("walls", [0, 400])
def test_a_building_with_no_roof_is_seen_from_a_little_above(cull, inward, walls):
    cube, material = wl.primitives.cube(), wl.Material(cull=cull)
    shell = cube.faces[cube.normals[cube.faces[:, 0], 1] != 1, :: -1 if inward else 1]
    scene = scene_of(wl.Mesh(cube.vertices, shell), material=material, scale=(60, 3, 50))
    places = np.random.default_rng(0).uniform(-20, 20, (walls, 3)) * (1, 0, 1)
    scene.add_instances(wl.primitives.quad(), material, positions=places)

    assert 15 < elevation_of(scene) < 30


@pytest.mark.parametrize("sheets", [1, 3000])
def test_a_table_is_seen_from_a_little_above_however_finely_its_top_is_cut(sheets):
    cube, plane = wl.primitives.cube(), wl.primitives.plane()
    leg = cube.vertices * (0.3, 8, 0.3) - (0, 4, 0)
    faces = np.r_[cube.faces, np.tile(plane.faces, (sheets, 1)) + len(leg)]

    assert 15 < elevation_of(scene_of(wl.Mesh(np.r_[leg, plane.vertices], np.roll(faces, 2, axis=0)))) < 30


def test_what_is_flat_is_seen_from_higher_up_and_what_shows_nothing_there_from_below():
    assert elevation_of(scene_of(wl.primitives.plane())) > 40
    scene = wl.Scene()
    for height in (0, 5):
        scene.add(wl.primitives.plane(), wl.Material(cull="front"), position=(0, height, 0))
    assert elevation_of(scene) < 0


@pytest.mark.parametrize("on_ground", [False, True])
def test_unitys_scene_is_seen_from_the_side_that_its_light_falls_on(on_ground):
    scene = wl.unity.scene()
    scene.add(wl.primitives.capsule())
    if on_ground:
        scene.add(wl.primitives.plane(), position=(0, -1, 0))

    assert Camera.framing(scene).rotations[0, 2] @ scene.nodes[0].light.direction > 0.7
    assert 15 < elevation_of(scene) < 30


@pytest.mark.parametrize("azimuth", np.radians(range(0, 360, 45)))
@pytest.mark.parametrize("kind", ["sun", "lamp", "lamp with a range"])
def test_a_solid_is_seen_from_the_side_of_its_stronger_light(kind, azimuth):
    toward = np.array([np.sin(azimuth), 0, np.cos(azimuth)])
    scene = scene_of(wl.primitives.sphere(), position=(9, 0, 0))
    lamp = wl.PointLight(intensity=9, range=None if kind == "lamp" else 8)
    scene.add(wl.DirectionalLight(-toward) if kind == "sun" else lamp, position=(9, 0, 0) + 3 * toward)
    scene.add(wl.DirectionalLight(toward, intensity=0.05))

    # From less than a right angle to the light, more than half of the disc is lit.
    assert -Camera.framing(scene).rotations[0, 2] @ toward > 0.1


@pytest.mark.parametrize(("cull", "side"), [("none", -1), ("back", 1)])
def test_a_sheet_is_seen_from_its_lit_side_if_that_is_drawn(cull, side):
    scene = scene_of(wl.primitives.quad(), material=wl.Material(cull=cull))
    scene.add(wl.DirectionalLight((-5, -1, 1)))

    assert Camera.framing(scene).eyes[0, 2] * side > 0


def test_a_light_from_the_front_or_from_above_keeps_the_usual_view():
    usual = Camera.framing(scene_of(wl.primitives.cube()))
    for direction in [(0, -1, 0), (0, 0, -1), (-1, -2, -1), (1, -2, -1)]:
        scene = scene_of(wl.primitives.cube())
        scene.add(wl.DirectionalLight(direction))
        assert Camera.framing(scene) == usual


def test_a_line_is_not_seen_end_on_and_its_width_keeps_off_the_border():
    usual = Camera.framing(wl.Scene()).rotations[0, 2]
    scene = scene_of(wl.Lines([usual, -usual], [[0, 1]], width=20))
    camera = Camera.framing(scene, 100)
    assert abs(camera.rotations[0, 2] @ usual) < 0.9
    assert fill(camera, world_points(scene), (100, 100)) < 0.8


@pytest.mark.parametrize("point", [(0, 0, 0), (1e-20, 0, 0), (3e12, 1, 2)])
def test_a_single_point_is_in_the_middle(point):
    scene = scene_of(wl.Points([point]))
    for camera in (Camera.framing(scene), Camera.orbit(scene, 3)):
        assert fill(camera, point, (512, 512)) < 1e-6


def test_framing_holds_every_view_of_a_moving_scene():
    scene, mesh = wl.Scene(), wl.primitives.cube()
    node = scene.add(mesh)
    positions, poses = np.array([(0, 0, 0), (9, 0, 0)]), mesh.vertices * np.array([3, 1])[:, None, None]
    camera = Camera.framing(scene.snapshot({node: {"vertices": poses + positions[:, None]}}))
    assert fill(camera, poses + positions[:, None], (512, 512)) > 0.9
    for changes, points in (({}, mesh.vertices), ({"vertices": poses}, poses)):
        camera = Camera.framing(scene.snapshot({node: {"position": positions, **changes}}))
        assert fill(camera, points + positions[:, None], (512, 512)) > 0.9


@pytest.mark.parametrize("count", [2, 30, 2000])
def test_framing_stays_safe_and_fairly_tight_on_a_thinned_outline(monkeypatch, count):
    monkeypatch.setattr(bounds, "_OUTLINE_POINTS", 20_000)
    rng, scene = np.random.default_rng(0), wl.Scene()
    cloud = wl.Points(rng.normal(size=(60_000 // count, 3)))
    scene.add_instances(cloud, positions=rng.normal(0, count**0.5, (count, 3)))
    assert fill(Camera.framing(scene), world_points(scene), (512, 512)) > 0.8


@pytest.mark.parametrize("count", [1, 7, 5000])
@pytest.mark.parametrize("size", SIZES[:3])
def test_an_orbit_holds_the_scene_in_pictures_of_any_shape(count, size):
    scene = scene_of(wl.primitives.cube(), scale=(3, 1, 2), position=(5, 6, 7))
    # With no size the ring is fitted to a square, and any other shape only adds room.
    assert 0.65 < fill(Camera.orbit(scene, count), world_points(scene), (256, 256)) < 0.93
    assert fill(Camera.orbit(scene, count), world_points(scene), size) < 0.93
    assert fill(Camera.orbit(scene, count, size=size), world_points(scene), size) > 0.65


def test_an_orbit_starts_at_the_front_and_turns_counter_clockwise():
    scene = scene_of(wl.primitives.cube(), position=(5, 0, 0))
    level = np.sqrt(3)
    expected = [(5, 1, level), (5 + level, 1, 0), (5, 1, -level), (5 - level, 1, 0)]
    np.testing.assert_allclose(Camera.orbit(scene, 4, elevation=30, distance=2).eyes, expected, atol=1e-12)


@pytest.mark.parametrize("elevation", [-90, 0, 60, 90])
def test_an_orbit_turns_its_pictures_even_from_straight_above(elevation):
    rights = Camera.orbit(scene_of(wl.primitives.cube()), 4, elevation).rotations[:, 0]

    # From +Z, +X is to the right; each quarter turn about Y carries that along.
    np.testing.assert_allclose(rights, [(1, 0, 0), (0, 0, -1), (-1, 0, 0), (0, 0, 1)], atol=1e-12)
