"""Poses that the GPU skins, against plain meshes whose vertices a reference has skinned."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.animated import Worm, loaded
from tests.support.comparing import assert_alike, assert_identical
from tests.support.staging import OUTPUTS
from wgpu_lambert._gpu.device.gpu import Gpu
from wgpu_lambert.animation.rig import Poses

TIMES = [0, 0.7, 2]
CAMERA = wl.Camera.look_at((0.4, 1.2, 3.6), target=(0.4, 0.9, 0))


def shoot(renderer, scene, per_view=None, camera=CAMERA):
    outputs = (*OUTPUTS, "uv", "_RING")
    return renderer.render(scene, camera, 64, outputs, antialias=False, per_view=per_view)


def assert_each_pose_is_right(renderer, worm, scene, camera=CAMERA):
    frames = shoot(renderer, scene, scene.animate(TIMES), camera)
    for view, time in enumerate(TIMES):
        wanted = shoot(renderer, worm.still(time, scene.node("worm").material), camera=camera)
        scene.pose(time)
        for frame in (frames[view], shoot(renderer, scene, camera=camera)):
            assert_alike(frame, wanted)
            same = frame.face_id == wanted.face_id
            np.testing.assert_allclose(frame.uv[same], wanted.uv[same], atol=2e-3)
            assert (frame["_RING"] != wanted["_RING"]).sum() <= 2


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("kind", [{}, {"bumpy": True}, {"normals": False}, {"skinned": False}], ids=str)
def test_a_batch_and_a_pose_match_the_reference(renderer, tmp_path, kind):
    worm = Worm(**kind)
    scene = loaded(worm.gltf, tmp_path)
    node = scene.node("worm")
    node.material = replace(node.material, flat=False)

    assert_each_pose_is_right(renderer, worm, scene)


def test_far_from_the_origin(renderer, tmp_path):
    far = np.array([4e6, 0, -2e6])
    worm = Worm(origin=far.tolist())
    camera = wl.Camera.look_at(far + np.array([0.4, 1.2, 3.6]), target=far + np.array([0.4, 0.9, 0]))

    assert_each_pose_is_right(renderer, worm, loaded(worm.gltf, tmp_path), camera)


def test_a_rig_too_large_for_the_device_is_skinned_by_numpy(each_rasterizer, tmp_path, monkeypatch):
    worm, cramped = Worm(bumpy=True, rings=250), wl.Renderer(rasterizer=each_rasterizer)
    monkeypatch.setattr(cramped._engine.gpu, "binding_bytes", 1 << 17)
    scene = loaded(worm.gltf, tmp_path)
    scene.pose(2)
    pictures = [
        cramped.render(each, CAMERA, 48, OUTPUTS, antialias=False)
        for each in (scene, worm.still(2, scene.node("worm").material))
    ]

    assert_alike(*pictures)


def test_poses_upload_joints_and_work_out_no_vertices(renderer, tmp_path, monkeypatch):
    scene, written, write = loaded(Worm(rings=1000).gltf, tmp_path), [], Gpu.write
    scene.pose(0)
    for per_view in [scene.animate(np.zeros(20)), None] * 2:  # until the buffers have room for both
        renderer.render(scene, CAMERA, 32, per_view=per_view)
    monkeypatch.setattr(
        Gpu, "write", lambda gpu, *given: (written.append(given[1].nbytes), write(gpu, *given))
    )
    monkeypatch.setattr(Poses, "__array__", lambda *_, **__: pytest.fail("numpy was asked for the vertices"))
    scene.pose(1)

    assert renderer.render(scene, CAMERA, 32).color.any()
    assert renderer.render(scene, CAMERA, 32, per_view=scene.animate(np.linspace(0, 2, 20))).color.any()
    assert sum(written) < scene.node("worm").mesh.shape.stored_vertices.nbytes / 4


def test_characters_keep_their_own_poses_across_batches(renderer, tmp_path, monkeypatch):
    worms, scene = [Worm(), Worm(skinned=False), Worm(normals=False)], wl.Scene()
    for place, worm in enumerate(worms):
        scene.add(loaded(worm.gltf, tmp_path), position=(place - 1, 0, -2))
    scene.node("joint 5").add(wl.primitives.cube(), position=(0, 0, 1), scale=0.3, name="hat")
    times = np.linspace(0, 2, 7)
    monkeypatch.setattr("wgpu_lambert._gpu.job.RenderJob._views_per_batch", 3)
    frames = shoot(renderer, scene, scene.animate(times))

    assert frames.mask_of(scene.node("hat")).any(axis=(1, 2)).sum() > 3
    for view, time in enumerate(times):
        scene.pose(time)
        assert_alike(frames[view], shoot(renderer, scene))


def test_a_per_view_can_be_sliced_and_pickled(renderer, tmp_path):
    scene = loaded(Worm().gltf, tmp_path)
    per_view = scene.animate(TIMES)
    last = {node: {key: each[2:] for key, each in changes.items()} for node, changes in per_view.items()}

    whole = shoot(renderer, scene, per_view)
    assert_identical(shoot(renderer, *pickle.loads(pickle.dumps((scene, last))))[0], whole[2])


@pytest.mark.also_as_on_a_gpu
def test_shadows_and_visibility_follow_the_pose(renderer, tmp_path):
    worm = Worm()
    scene = loaded(worm.gltf, tmp_path)
    stills = [worm.still(time, scene.node("worm").material) for time in TIMES]
    for each in (scene, *stills):
        each.add(wl.primitives.quad(), position=(0.4, 1, -1.5), scale=5)
        each.add(wl.DirectionalLight((0.5, 0, -1), shadows=True))
    frames = renderer.render(scene, CAMERA, 64, ("color", "node_id"), per_view=scene.animate(TIMES))
    counts = renderer.visibility(scene, CAMERA, [scene.node("worm")], 64, per_view=scene.animate(TIMES))

    for view, still in enumerate(stills):
        wanted = renderer.render(still, CAMERA, 64, ("color", "node_id"))
        assert (np.abs(frames.color[view].astype(int) - wanted.color) > 24).mean() < 0.003
        assert abs(counts.visible_pixels[view, 0] - (wanted.node_id == 0).sum()) <= 1
