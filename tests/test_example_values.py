"""The ground truth that the examples work out agrees with closed forms, OpenCV and yourdfpy."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import trimesh

import wgpu_lambert as wl

EXAMPLES = Path(__file__).parent.parent / "examples"

# A rasteriser snaps corners to a grid, so a pixel whose centre is on an outline may go either way.
AGREEING_SHARE = 0.995
PIXEL_TOLERANCE = 0.05


@pytest.fixture
def run(renderer, tmp_path, monkeypatch):
    """A function that runs an example on each rasteriser, and returns its variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(wl, "render", renderer.render)
    monkeypatch.setattr(wl, "visibility", renderer.visibility)

    def variables_of(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        return SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__"))

    return variables_of


def pixel_grid(width, height):
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(float)


def pinhole_rays(K, pixels):
    return np.insert(pixels, 2, 1, axis=-1) @ np.linalg.inv(K).T


def looking_at(eye, target, fov, size):
    """Return the matrix that takes a pixel (u, v, 1) to its ray's direction, for a camera with Y up."""
    forward = trimesh.unitize(np.subtract(target, eye))
    right = trimesh.unitize(np.cross(forward, (0, 1, 0)))
    focal = size[1] / 2 / np.tan(np.radians(fov) / 2)
    K = [[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]
    return np.column_stack([right, np.cross(forward, right), forward]) @ np.linalg.inv(K)


def steps_to_convex(corners, eye, rays):
    """Return how many lengths of each ray lead from `eye` to a convex solid of (F, 3, 3) corners, or inf."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    enters, leaves = np.full(rays.shape[:-1], -np.inf), np.full(rays.shape[:-1], np.inf)
    for normal, corner in zip(normals, corners[:, 0], strict=True):
        slope = rays @ normal
        with np.errstate(divide="ignore"):
            steps = (corner - eye) @ normal / slope
        enters = np.where(slope < 0, np.maximum(enters, steps), enters)
        leaves = np.where(slope >= 0, np.minimum(leaves, steps), leaves)
    # From inside a solid, as in a room, a ray meets it on the way out.
    return np.where((enters <= leaves) & (leaves > 0), np.where(enters > 0, enters, leaves), np.inf)


def nearest(steps):
    """Return for each ray which of the solids along the first axis it meets first, or -1."""
    return np.where(np.isfinite(steps).any(axis=0), np.argmin(steps, axis=0), -1)


def moved(points, matrix):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def test_object_coordinates_and_their_pose_project_onto_their_own_pixels(run):
    example = run("object_poses")
    sides = [(110, 160, 60), (70, 110, 70), (90, 45, 45)]

    for index, view in np.ndindex(3, example.VIEWS):
        mask = example.frames[view].mask_of(example.objects[index])
        points = (example.coordinates[view][mask] - 0.5) * sides[index]
        projected = moved(points, example.poses[index, view]) @ example.K.T

        found = projected[:, :2] / projected[:, 2:]
        np.testing.assert_allclose(found, pixel_grid(*example.SIZE)[mask], rtol=0, atol=PIXEL_TOLERANCE)
    assert example.frames.mask_of(example.objects[0]).any(axis=(1, 2)).all()


def test_visibility_is_what_rays_find_of_the_convex_objects(run):
    example = run("object_poses")
    (width, height), seen = example.SIZE, example.seen
    margin = 60  # No object reaches further than this out of the picture.
    pixels = pixel_grid(width + 2 * margin, height + 2 * margin) - margin
    in_picture = ((pixels >= 0) & (pixels < (width, height))).all(axis=-1)
    rays = pinhole_rays(example.K, pixels)
    solids = [node.mesh.vertices[node.mesh.faces] for node in example.objects]

    for view in range(example.VIEWS):
        posed = [moved(solid, pose) for solid, pose in zip(solids, example.poses[:, view], strict=True)]
        steps = np.array([steps_to_convex(corners, 0, rays) for corners in posed])
        for index, alone in enumerate(np.isfinite(steps)):
            visible = (nearest(steps) == index) & in_picture
            slack = (1 - AGREEING_SHARE) * alone.sum()
            assert seen.pixels[view, index] == pytest.approx(alone.sum(), abs=slack)
            assert seen.visible_pixels[view, index] == pytest.approx(visible.sum(), abs=slack)
            low, high = pixels[alone].min(axis=0), pixels[alone].max(axis=0)
            assert seen.boxes[view, index].tolist() == [*low, *(high - low + 1)]
    assert (seen.fraction == 0).any() and (seen.fraction == 1).any() and (seen.boxes[..., 0] < -1).any()


def room_hits(example, eye, rays):
    """Return the label and the point that each ray meets among the room's boxes."""
    solids = [trimesh.creation.box(bounds=box[:2]).triangles for box in example.BOXES.values()]
    steps = np.array([steps_to_convex(corners, eye, rays) for corners in solids])
    return nearest(steps), eye + steps.min(axis=0)[..., None] * rays


def fisheye_rays(example):
    """Return each pixel's ray by OpenCV's fisheye equation, r = a (1 + k1 a^2 + k2 a^4) at an angle a."""
    offsets = pinhole_rays(example.K, pixel_grid(300, 300))[..., :2]
    radii = np.linalg.norm(offsets, axis=-1, keepdims=True)
    table, (k1, k2, _, _) = np.linspace(0, 2.6, 10_000), example.distortion
    angles = np.interp(radii, table * (1 + k1 * table**2 + k2 * table**4), table)
    return np.concatenate([np.sin(angles) * offsets / radii, np.cos(angles)], axis=-1) @ example.R


def corner_weights(mesh, face_ids, points):
    """Return the corners of the faces, and the weights with which they add up to the points."""
    corners = mesh.faces[face_ids]
    return corners, trimesh.triangles.points_to_barycentric(mesh.vertices[corners], points)


def test_the_room_has_the_labels_that_the_fisheye_rays_meet(run):
    example = run("fisheye_room")

    labels, _ = room_hits(example, example.eye, fisheye_rays(example))

    for label in range(len(example.BOXES)):
        found, expected = example.photo["label"] == label, labels == label
        assert (found & expected).sum() >= AGREEING_SHARE * (found | expected).sum() > 0


def test_a_vertex_gets_the_weighted_mean_of_the_features_seen_round_it(run):
    example = run("fisheye_room")
    _, points = room_hits(example, example.eye, fisheye_rays(example))
    corners, weights = corner_weights(example.room, example.photo.face_id.ravel(), points.reshape(-1, 3))
    features = example.room.attributes["features"]

    totals = np.bincount(corners.ravel(), weights.ravel(), minlength=len(features))
    well_seen = np.flatnonzero(totals > 1)[::10]
    assert len(well_seen) > 100
    for vertex in well_seen:
        pixel, corner = np.nonzero(corners == vertex)
        expected = np.average(example.pixel_features[pixel], axis=0, weights=weights[pixel, corner])
        np.testing.assert_allclose(features[vertex], expected, rtol=0, atol=1e-3)
    floor_underside = (example.labels == 1) & (example.room.vertices[:, 1] < -0.04)
    assert floor_underside.any() and not features[floor_underside].any()


def test_lifted_features_are_interpolated_in_the_second_view(run):
    example = run("fisheye_room")
    eye, size = np.array([1.6, 2.1, 1.8]), (400, 300)
    rays = np.insert(pixel_grid(*size), 2, 1, axis=-1) @ looking_at(eye, (-0.3, 0.9, -1.5), 62, size).T
    sample = np.s_[::7, ::7]
    _, points = room_hits(example, eye, rays[sample].reshape(-1, 3))

    _, _, face_ids = trimesh.proximity.closest_point(example.scan, points)
    corners, weights = corner_weights(example.room, face_ids, points)
    expected = np.einsum("pk,pkc->pc", weights, example.room.attributes["features"][corners])

    errors = np.abs(example.lifted["features"][sample].reshape(-1, 384) - expected).max(axis=1)
    assert (errors < 1e-3).mean() >= AGREEING_SHARE


def test_the_flow_is_that_of_each_rigid_motion(run):
    example = run("optical_flow")
    eyes = np.array([(0, 2.4, 4.4), (0, 2.3, 4.1)])
    ray_from_pixel = [looking_at(eye, (0, 0.4, 0), 36, example.SIZE) for eye in eyes]
    pixels = pixel_grid(*example.SIZE)
    rays = np.insert(pixels, 2, 1, axis=-1) @ ray_from_pixel[0].T
    on_crate, on_ball = example.first.mask_of(example.crate), example.first.mask_of(example.ball)
    on_floor = example.first.mask & ~on_crate & ~on_ball

    def assert_flows_to(later_points, mask):
        projected = (later_points - eyes[1]) @ np.linalg.inv(ray_from_pixel[1]).T
        errors = np.abs(pixels[mask] + example.flow[mask] - projected[:, :2] / projected[:, 2:]).max(axis=1)
        assert mask.sum() > 1000
        assert (errors < PIXEL_TOLERANCE).mean() >= AGREEING_SHARE

    def points_on(corners, mask):
        steps = steps_to_convex(corners, eyes[0], rays[mask])[:, None]
        return eyes[0] + np.where(np.isfinite(steps), steps, np.nan) * rays[mask]

    def turned(points, degrees):
        return points @ cv2.Rodrigues(np.radians([0, degrees, 0]))[0].T

    assert_flows_to(eyes[0] - eyes[0, 1] * rays[on_floor] / rays[on_floor][:, 1:2], on_floor)
    centre = np.array([-0.8, 0.5, 0])
    crate = turned(trimesh.creation.box().triangles, 20) + centre
    assert_flows_to(turned(points_on(crate, on_crate) - centre, 25) + centre, on_crate)
    ball = trimesh.convex.convex_hull(example.ball.mesh.vertices + np.array([0.9, 0.5, 0.4])).triangles
    assert_flows_to(points_on(ball, on_ball) + np.array([-0.15, 0.3, 0]), on_ball)
    assert not example.flow[~example.first.mask].any()


def assert_masks_follow_the_kinematics(example):
    """Cast rays at each link's convex visuals, placed where yourdfpy says that the link is."""
    K, R, t = example.frame.camera.to_opencv(420)
    rays = pinhole_rays(K, pixel_grid(420, 420)) @ R

    def steps_to(name, visual):
        box, cylinder = visual.geometry.box, visual.geometry.cylinder
        if cylinder:
            solid = trimesh.creation.cylinder(cylinder.radius, cylinder.length)
        else:
            solid = trimesh.creation.box(box.size if box else (1, 1, 1))  # The mesh file is a unit cube.
        world_from_visual = example.robot.get_transform(name) @ visual.origin
        return steps_to_convex(moved(solid.triangles, world_from_visual), -t @ R, rays)

    links = [example.robot.link_map[name] for name in example.masks]
    steps = [np.min([steps_to(link.name, visual) for visual in link.visuals], axis=0) for link in links]
    for index, found in enumerate(example.masks.values()):
        expected = nearest(np.array(steps)) == index
        assert (found & expected).sum() >= AGREEING_SHARE * (found | expected).sum() > 0


def test_each_link_has_one_mask_across_its_materials(run):
    example = run("robot_links")

    assert list(example.masks) == ["base", "upper_arm", "forearm", "hand"]
    np.testing.assert_allclose(example.robot.cfg, [0.6, 1.0, 0.8])
    assert_masks_follow_the_kinematics(example)
    for mask in example.masks.values():
        red, _, blue, _ = example.frame.color[mask].T.astype(int)
        assert (red > blue + 50).mean() > 0.1 and (red < blue).mean() > 0.1  # the beam, and the hub


def test_a_urdf_on_the_command_line_may_have_mesh_files_bare_links_and_mimic_joints(run, tmp_path):
    trimesh.creation.box().export(tmp_path / "cube.stl")
    visual = '<visual><origin xyz="0 0 .2"/><geometry><mesh filename="cube.stl"/></geometry></visual>'
    hinge = '<origin xyz="1.3 0 0"/><axis xyz="0 1 0"/><limit lower="-1" upper="0" effort="1" velocity="1"/>'
    (tmp_path / "finger.urdf").write_text(f"""<robot name="finger">
        <link name="world"/><link name="palm">{visual}</link>
        <link name="middle">{visual}</link><link name="tip">{visual}</link>
        <joint name="mount" type="fixed"><parent link="world"/><child link="palm"/></joint>
        <joint name="first" type="revolute"><parent link="palm"/><child link="middle"/>{hinge}</joint>
        <joint name="second" type="revolute"><parent link="middle"/><child link="tip"/>{hinge}
            <mimic joint="first"/></joint></robot>""")

    example = run("robot_links", str(tmp_path / "finger.urdf"))

    assert list(example.masks) == ["palm", "middle", "tip"]
    assert_masks_follow_the_kinematics(example)
