"""Named attributes at every pixel."""

import gc
import weakref

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.lenses import lens_camera
from tests.support.raycaster import cast
from tests.support.staging import (
    corner_camera,
    front_camera,
    moved,
    rectangle,
    ring_eyes,
    scene_of,
    sheet,
    torus,
    wall_points,
)

VERTICES, FACES = torus(9, 4)


def ramps(channels):
    """A wall whose attribute is linear in x and y, and that attribute at each pixel of `front_camera`."""
    vertices, faces = sheet(3)
    slopes = np.random.default_rng(channels).normal(size=(3, channels))
    return wl.Mesh(vertices, faces, attributes={"ramps": vertices @ slopes}), wall_points() @ slopes


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("channels", [1, 3, 5, 384, 1024])
def test_floats_of_any_width_are_interpolated(renderer, channels):
    mesh, expected = ramps(channels)

    found = renderer.render(mesh, front_camera(), 16, "ramps")["ramps"]

    assert (found.dtype, found.shape) == (np.float32, (16, 16, channels))
    np.testing.assert_allclose(found, expected, atol=5e-3)


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize(
    "camera", [corner_camera(), lens_camera("fisheye", (1, 0.8, 1.5))], ids=["pinhole", "lens"]
)
def test_each_kind_matches_the_ray_caster(renderer, camera):
    random = np.random.default_rng(0)
    heat, label = random.normal(size=len(VERTICES)), random.integers(-(2**31), 2**31, (len(VERTICES), 2))
    part, tint = random.integers(0, 99, len(FACES)), random.normal(size=(len(FACES), 3))
    ring = wl.Mesh(
        VERTICES,
        FACES,
        attributes={"heat": heat, "label": label},
        face_attributes={"part": part, "tint": tint},
    )
    scene = wl.Scene()
    scene.add(rectangle(z=-1))  # which has none of them
    scene.add(rectangle(z=-9, attributes={"heat": [1.0] * 4})).visible = False
    node = scene.add(ring)

    frame = renderer.render(scene, camera, (61, 47), ("heat", "label", "color", "part", "tint", "mask"))

    seen = cast(scene, camera, (61, 47))
    on_it, weights = seen.node_id == node.id, np.sort(seen.barycentric)
    inside = on_it & (weights[..., 0] > 0.01)
    face, corners = seen.face_id[inside], FACES[seen.face_id[inside]]
    np.testing.assert_allclose(
        frame["heat"][inside], (heat[corners] * seen.barycentric[inside]).sum(axis=1), atol=0.02
    )
    np.testing.assert_array_equal(frame["part"][inside], part[face])
    np.testing.assert_array_equal(frame["tint"][inside], np.float32(tint[face]))
    nearest = corners[np.arange(len(face)), seen.barycentric[inside].argmax(axis=1)]
    is_clear = (weights[..., 2] - weights[..., 1] > 0.01)[inside]
    np.testing.assert_array_equal(frame["label"][inside][is_clear], label[nearest][is_clear])
    assert np.mean((frame["part"] >= 0) == on_it) > 0.998
    elsewhere = frame["part"] < 0
    assert (elsewhere & frame.mask).any() and is_clear.sum() > 100
    assert (frame["label"][elsewhere] == -1).all() and not frame["heat"][elsewhere].any()
    np.testing.assert_array_equal(frame.color, renderer.render(scene, camera, (61, 47)).color)


def test_a_value_that_the_corners_share_is_exact(renderer):
    values = np.float32([0.1, 1e30, -np.inf])
    ring = wl.Mesh(VERTICES, FACES, attributes={"same": np.tile(values, (len(VERTICES), 1))})

    frame = renderer.render(ring, corner_camera(), 32, ("same", "mask"))

    assert frame.mask.any() and (frame["same"][frame.mask] == values).all()


def test_several_meshes_points_and_instances_share_a_name(renderer):
    scene = wl.Scene()
    scene.add(rectangle(-1, 0, 0, 1, attributes={"class": [7] * 4}))
    scene.add(rectangle(0, 1, 0, 1, face_attributes={"class": [8, 8]}))
    tile = rectangle(0, 0.5, -1, -0.5, attributes={"class": [9] * 4})
    scene.add_instances(tile, positions=[(-1, 0, 0), (0.5, 0, 0)])
    scene.add(wl.Points([(9, 9, 9), (-0.25, -0.25, 0)], size=1, attributes={"class": [3, 4]}))

    found = renderer.render(scene, front_camera(), 4, "class")["class"]

    np.testing.assert_array_equal(found, [[7, 7, 8, 8], [7, 7, 8, 8], [-1, 4, -1, -1], [9, -1, -1, 9]])


@pytest.mark.also_as_on_a_gpu
def test_they_stay_with_their_points_in_a_batch_with_per_view(renderer):
    mesh, expected = ramps(2)
    scene = wl.Scene()
    node = scene.add(mesh)
    motion = {
        "vertices": [mesh.vertices, mesh.vertices * (-1, 1, 1), mesh.vertices, mesh.vertices],
        "matrix": [np.eye(4), np.eye(4), moved((0.5, 0, 0)), np.eye(4)],
        "visible": [True, True, True, False],
    }

    frames = renderer.render(scene, front_camera(), 16, "ramps", per_view={node: motion})

    shifted = np.pad(expected[:, :-4], [(0, 0), (4, 0), (0, 0)])
    assert len(frames) == 4
    np.testing.assert_allclose(
        frames["ramps"], [expected, expected[:, ::-1], shifted, 0 * expected], atol=5e-3
    )


def test_a_stream_of_many_batches_equals_single_views(renderer):
    features = np.random.default_rng(0).normal(size=(len(VERTICES), 200))
    scene, cameras = (
        scene_of(wl.Mesh(VERTICES, FACES, attributes={"f": features})),
        wl.Camera.look_at(ring_eyes(12)),
    )

    views = [view for batch in renderer.stream(scene, cameras, 70, ("f", "depth")) for view in batch]

    for view in (0, 7, 11):
        alone = renderer.render(scene, cameras[view], 70, ("f", "depth"))
        np.testing.assert_array_equal(views[view]["f"], alone["f"])
        np.testing.assert_array_equal(views[view].depth, alone.depth)


def test_a_loop_of_like_calls_sees_each_new_value(renderer):
    wall = rectangle(attributes={"step": [0] * 4})
    scene = scene_of(wall)

    for step in (0, 0, 0, 1, 2, 2, 2, 0.5):
        if step != wall.attributes["step"][0]:
            wall.attributes = {"step": [step] * 4}
        assert (renderer.render(scene, front_camera(), 8, "step")["step"] == step).all()


@pytest.mark.parametrize("core_only", [False, True])
def test_values_and_pictures_that_no_binding_holds_are_split(core_only, monkeypatch):
    renderer, (vertices, faces) = wl.Renderer(core_only=core_only), sheet(30)
    slopes = np.random.default_rng(0).normal(size=(3, 700))
    monkeypatch.setattr(renderer._engine.gpu, "binding_bytes", 1 << 20)

    frame = renderer.render(
        wl.Mesh(vertices, faces, attributes={"f": vertices @ slopes}), front_camera(), 32, "f"
    )

    np.testing.assert_allclose(frame["f"], wall_points(32) @ slopes, atol=5e-3)


def test_values_leave_the_device_with_their_scene_and_need_no_garbage_collection():
    renderer = wl.Renderer()
    renderer.render(ramps(3)[0], front_camera(), 8, "ramps")
    held = weakref.ref(renderer._engine._state.gatherer._attributes["ramps"])
    gc.disable()
    try:
        renderer.render(rectangle(), front_camera(), 8, "depth")
        assert held() is None
    finally:
        gc.enable()


def test_draw_refuses_them(hardware):
    with pytest.raises(ValueError, match="no texture for the attribute 'ramps'"):
        hardware.draw(ramps(1)[0], outputs="ramps")
