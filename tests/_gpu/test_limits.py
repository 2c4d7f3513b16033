"""Work that passes a device's limits is split, and the picture does not show where."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import SNAP, assert_identical, assert_rgb
from tests.support.staging import (
    BLACK,
    corner_camera,
    rectangle,
    scene_of,
    sheet,
    shoot,
    still_life,
    unlit,
    wall_points,
)
from wgpu_lambert._gpu.compute import workspace


@pytest.fixture
def cramped(each_rasterizer, monkeypatch):
    """A renderer whose storage bindings hold 128 KiB, and whose queue of large triangles starts short."""
    renderer = wl.Renderer(rasterizer=each_rasterizer)
    monkeypatch.setattr(renderer._engine.gpu, "binding_bytes", 1 << 17)
    monkeypatch.setattr(workspace, "_FIRST_QUEUE", 16)
    return renderer


def faces_of_sheet(cells, size):
    """Return the face of `sheet(cells)` at each pixel, and whether the pixel is clear of every edge."""
    place = (wall_points(size)[..., :2] + 1) / 2 * cells
    (column, row), (x, y) = np.moveaxis(place // 1, -1, 0), np.moveaxis(place % 1, -1, 0)
    clear = np.min([x, y, 1 - x, 1 - y, np.abs(x - y)], axis=0) > SNAP * cells / size
    return 2 * (row * cells + column) + (y > x), clear


def stack_of_walls(count, nearest):
    """One mesh of squares that each fill the view, of which number `nearest` is at z = 0."""
    square = rectangle(-1.5, 1.5, -1.6, 1.4)
    depths = 0.001 * np.abs(np.arange(count) - nearest)
    vertices = square.vertices - depths[:, None, None] * (0, 0, 1)
    return wl.Mesh(
        vertices.reshape(-1, 3), (square.faces + 4 * np.arange(count)[:, None, None]).reshape(-1, 3)
    )


def sheet_under_lights(cells, count):
    """A white sheet that faces `count` lights, which add up to 0.8."""
    lights = [wl.DirectionalLight(direction=(0, 0, -1), intensity=0.8 / count)] * count
    white = wl.Material(color=(1.0, 1.0, 1.0))
    return scene_of(wl.Mesh(*sheet(cells)), white, *lights, ambient=BLACK, color_space="gamma")


@pytest.mark.parametrize("antialias", [False, True])
def test_a_mesh_of_several_bindings_keeps_its_faces_and_colours(cramped, antialias):
    vertices, faces = sheet(100)
    mesh = wl.Mesh(vertices, faces, colors=(vertices + 1) / 2)
    frame = shoot(cramped, scene_of(mesh, unlit(), color_space="gamma"), size=47, antialias=antialias)

    expected, clear = faces_of_sheet(100, 47)
    assert frame.mask.all()
    assert clear.mean() > 0.5
    np.testing.assert_array_equal(frame.face_id[clear], expected[clear])
    np.testing.assert_allclose(frame.depth, 5, rtol=1e-5)
    assert_rgb(frame.color, 255 * (wall_points(47) + 1) / 2)


@pytest.mark.parametrize("walls", [300, 2000], ids=["the queue grows", "no queue would do"])
def test_more_large_triangles_than_the_queue_holds(cramped, walls):
    scene = scene_of(stack_of_walls(walls, nearest=walls - 7))
    for _ in range(4):  # in a loop, commands are recorded ahead
        frame = shoot(cramped, scene, size=24)

        assert (frame.face_id // 2 == walls - 7).all()
        np.testing.assert_allclose(frame.depth, 5, rtol=1e-5)


def test_tiles_join_without_a_seam(cramped):
    frame = shoot(cramped, scene_of(wl.Mesh(*sheet(7))), size=131)

    expected, clear = faces_of_sheet(7, 131)
    assert frame.mask.all()
    np.testing.assert_array_equal(frame.face_id[clear], expected[clear])


@pytest.mark.parametrize("layers", [8, 60], ids=["the lists grow", "in strips"])
def test_more_blended_layers_than_their_buffer_holds(monkeypatch, layers):
    renderer = wl.Renderer(rasterizer="hardware")
    monkeypatch.setattr(renderer._engine.gpu, "binding_bytes", 1 << 17)
    glass = unlit((1.0, 1.0, 1.0, 0.02))
    scene = scene_of(stack_of_walls(layers, nearest=0), glass, background=BLACK, color_space="gamma")

    for _ in range(4):
        assert_rgb(shoot(renderer, scene, size=24).color, 255 * (1 - 0.98**layers))


def test_too_many_nodes_name_the_limit_and_spoil_nothing(cramped):
    expected = shoot(cramped, still_life(), corner_camera())
    scene = wl.Scene()
    scene.add_instances(rectangle(), positions=np.zeros((2000, 3)))

    with pytest.raises(wl.DeviceError, match=r"2,000 things.*limit is 1,365"):
        shoot(cramped, scene)
    assert_identical(shoot(cramped, still_life(), corner_camera()), expected)


@pytest.mark.parametrize("antialias", [False, True])
def test_thousands_of_lights_all_count(renderer, antialias):
    # lavapipe silently ends a thread's loops after 65,535 turns in all.
    count = 5000
    scene = sheet_under_lights(19, count)

    assert_rgb(shoot(renderer, scene, size=20, antialias=antialias).color, 0.8 * 255)


@pytest.mark.parametrize("count", [20_000, 70_000])
def test_more_lights_than_a_thread_can_take_are_right_or_refused(automatic, count):
    scene = sheet_under_lights(3, count)

    if count > 32_500 and automatic.info.kind == "cpu":
        with pytest.raises(wl.DeviceError, match="limit is about 32,"):
            shoot(automatic, scene, size=4, antialias=True)
    else:
        assert_rgb(shoot(automatic, scene, size=4, antialias=True).color, 0.8 * 255)


def test_a_pile_of_masked_triangles_is_drawn_to_the_last(renderer):
    count, square = 1000, rectangle(-0.9, 0.9, -0.9, 0.9)
    vertices = square.vertices + np.linspace(-1, 0, count)[:, None, None] * (0, 0, 1)
    faces = square.faces + 4 * np.arange(count)[:, None, None]
    pile = wl.Mesh(vertices.reshape(-1, 3), faces.reshape(-1, 3), uvs=np.tile(square.uvs, (count, 1)))
    texture = np.full((30, 30, 4), 200, np.uint8)
    frame = shoot(renderer, scene_of(pile, unlit(texture=texture, alpha="mask")), size=11, antialias=True)

    assert (frame.face_id[1:-1, 1:-1] // 2 == count - 1).all()
