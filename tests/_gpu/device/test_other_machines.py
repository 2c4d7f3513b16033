"""What Metal, Direct3D and Windows do differently, planted on whichever adapter this is."""

import numpy as np
import pytest
import wgpu

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.isolation import in_fresh_process
from tests.support.raycaster import cast
from tests.support.staging import BLACK, RED, rectangle, ring_eyes, scene_of, sheet, shoot, turned, unlit
from wgpu_lambert._gpu.device import native
from wgpu_lambert._gpu.shaders import source


@pytest.mark.parametrize("planted", [False, True], ids=["as it is", "as on Direct3D"])
@in_fresh_process
def test_a_slanted_texture_is_right_whatever_a_fragments_position_holds_in_w(planted):
    if planted:
        text, signature = source._text, "fn fragment_of(in: Varyings, front_facing: bool, covered: u32)"
        assert signature in text("hardware/fragment.wgsl")
        with_w = f"{signature} -> Fragment {{ var changed = in; changed.clip.w = 1.0 / in.clip.w;"
        with_w += "return original(changed, front_facing, covered); }"
        with_w += signature.replace("fragment_of", "original")
        source._text = lambda name: text(name).replace(signature, with_w)
    # Each triangle is shaded amid the samples that it covers, so a ramp comes out as its mean at them.
    ramp = wl.Texture(np.tile(np.uint8([0, 255])[:, None, None], (1, 2, 3)), wrap="clamp")
    uvs = np.array([(0.5, 0.25), (0.5, 0.25), (0.5, 0.75), (0.5, 0.75)])
    scene = wl.Scene(color_space="gamma", background=BLACK)
    floor = rectangle(-3, 3, -0.8, 3, uvs=uvs)
    scene.add(floor, material=unlit(texture=ramp), rotation=turned((1, 0, 0), -90))
    camera = wl.Camera.look_at((0, 1, 0.3), target=(0, 0, -0.3), fov=70)
    frame = shoot(wl.Renderer(rasterizer="hardware"), scene, camera, size=3, antialias=True)

    samples = [(-0.125, -0.375), (0.375, -0.125), (-0.375, 0.125), (0.125, 0.375)]
    looks = [cast(scene, camera, (3, 3), offset) for offset in samples]
    faces, expected = np.array([look.face_id for look in looks]), np.zeros((3, 3, 3))
    assert (faces >= 0).all() and (faces != faces[0]).any()
    for row, column, face in np.ndindex(3, 3, 2):
        if (covered := faces[:, row, column] == face).any():
            middle = np.mean(np.compress(covered, samples, axis=0), axis=0)
            expected[row, column] += (
                covered.mean() * cast(scene, camera, (3, 3), middle).color[row, column, :3]
            )
    assert_rgb(frame.color, expected, tolerance=1.5)


@pytest.fixture
def passes(monkeypatch):
    """The number of passes in each submission."""
    counts = [0]

    def counted(function):
        def begin(*arguments, **options):
            counts[-1] += 1
            return function(*arguments, **options)

        return begin

    def submit(*arguments, real=native.submit):
        counts.append(0)
        return real(*arguments)

    encoder = wgpu.backends.wgpu_native.GPUCommandEncoder
    monkeypatch.setattr(encoder, "begin_render_pass", counted(encoder.begin_render_pass))
    monkeypatch.setattr(native, "compute", counted(native.compute))
    monkeypatch.setattr(native, "submit", submit)
    return counts


# Metal loses its device at 4,096 open command buffers, and wgpu opens up to three for a pass and its copies.
MOST_PASSES = 4096 // 4


def test_a_batch_of_many_small_views_is_submitted_in_parts(hardware, passes):
    scene = scene_of(wl.primitives.sphere(), unlit((1, 0, 0, 0.5)), background=BLACK, color_space="gamma")
    frames = shoot(hardware, scene, wl.Camera.look_at(ring_eyes(400), fov=3), size=2)

    assert sum(passes) > MOST_PASSES >= max(passes)
    assert_rgb(frames.color, (0.75 * 255, 0, 0))


def test_many_shadow_maps_are_submitted_in_parts(hardware, passes):
    lamps = [(wl.PointLight(intensity=0.8 / 200, shadows=True), (0, 0, 1))] * 200
    scene = scene_of(rectangle(), None, *lamps, ambient=BLACK, color_space="gamma")
    frame = shoot(hardware, scene, size=1)

    assert sum(passes) > MOST_PASSES >= max(passes)
    assert_rgb(frame.color, 204)


def test_many_meshes_that_move_share_one_pass(hardware, passes):
    scene = wl.Scene()
    for _ in range(50):
        scene.add(rectangle(), material=unlit(RED)).mesh.vertices = rectangle(z=1).vertices

    np.testing.assert_allclose(shoot(hardware, scene, outputs=("depth",)).depth, 4, rtol=1e-6)
    assert sum(passes) == 2


@pytest.mark.parametrize("views", [1, 12])
def test_no_submission_holds_more_work_than_the_watchdog_allows(each_rasterizer, views, passes, monkeypatch):
    lights = [wl.DirectionalLight((0, 0, -1), intensity=0.8 / 160)] * 160
    scene = scene_of(wl.Mesh(*sheet(2)), None, *lights, ambient=BLACK, color_space="gamma")
    renderer, size = wl.Renderer(rasterizer=each_rasterizer), 64 if views == 1 else 16
    monkeypatch.setattr(renderer._engine.gpu, "is_cpu", False)
    monkeypatch.setattr(renderer._engine.gpu, "most_work", 16 * 16 * 11 * 2)
    frames = shoot(renderer, scene, wl.Camera.orthographic([(0, 0, 5)] * views), size, outputs=("color",))

    assert len(passes) > size * size * views // (16 * 16 * 2)
    assert_rgb(frames.color, 204)
