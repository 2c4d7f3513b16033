"""The six outputs: what they hold, and what kind of arrays they are."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_alike, assert_identical, assert_rgb
from tests.support.staging import (
    BLUE,
    OUTPUTS,
    RED,
    corner_camera,
    rectangle,
    ring_eyes,
    scene_of,
    sheet,
    shoot,
    still_life,
    unlit,
    wall_points,
)

KINDS = {
    "color": (np.uint8, (4,)),
    "depth": (np.float32, ()),
    "normal": (np.float32, (3,)),
    "node_id": (np.int32, ()),
    "face_id": (np.int32, ()),
    "mask": (np.bool_, ()),
}


@pytest.mark.parametrize("batch", [(), (1,), (3,)])
def test_outputs_are_ordinary_contiguous_writable_arrays(renderer, batch):
    camera = wl.Camera.look_at(ring_eyes(*batch)) if batch else corner_camera()
    frame = shoot(renderer, still_life(), camera, size=(7, 5))

    for name, (dtype, channels) in KINDS.items():
        array = getattr(frame, name)
        assert type(array) is np.ndarray
        assert (array.dtype, array.shape) == (dtype, (*batch, 5, 7, *channels))
        assert array.flags.c_contiguous and array.flags.writeable and array.flags.aligned
    for name in OUTPUTS:
        getattr(frame, name)[...] = name == "depth"
    assert [name for name in OUTPUTS if getattr(frame, name).any()] == ["depth"]


@pytest.mark.parametrize("outputs", [("color",), ("depth",), ("mask", "face_id"), ("normal", "node_id")])
def test_an_output_does_not_depend_on_which_others_are_asked_for(renderer, outputs):
    scene, camera = still_life(), corner_camera()
    some = shoot(renderer, scene, camera, size=(19, 11), outputs=outputs)

    assert_identical(some, shoot(renderer, scene, camera, size=(19, 11)), outputs)


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (63, 3), (65, 17), (257, 2)])
def test_odd_sizes_keep_every_pixel_in_place(renderer, size):
    width, height = size
    vertices = [(-300, -300, 0), (300, -300, 0), (0, 600, 0)] @ np.array(
        [[1, 0, 0.01], [0, 1, 0.02], [0, 0, 1]]
    )
    cameras = wl.Camera.orthographic([(0, 0, 10), (0, 0, 20)], height=height)
    frame = shoot(renderer, scene_of(wl.Mesh(vertices, [(0, 1, 2)]), unlit(RED)), cameras, size=size)

    row, column = np.mgrid[:height, :width] + 0.5
    z = 0.01 * (column - width / 2) + 0.02 * (height / 2 - row)
    np.testing.assert_allclose(frame.depth, [10 - z, 20 - z], atol=1e-3)
    assert frame.mask.all()
    assert (frame.color == (255, 0, 0, 255)).all()


@pytest.mark.parametrize("empty", ["scene", "mesh", "hidden", "behind the camera"])
def test_nothing_to_draw_gives_the_background(renderer, empty):
    scene = wl.Scene(background="#314d79")
    if empty == "mesh":
        scene.add(wl.Mesh(np.zeros((3, 3)), np.zeros((0, 3), int)))
    elif empty == "hidden":
        scene.add(rectangle()).visible = False
    elif empty == "behind the camera":
        scene.add(rectangle(z=6))
    frame = shoot(renderer, scene)

    assert (frame.color == (49, 77, 121, 255)).all()
    assert not (frame.mask.any() or frame.depth.any() or frame.normal.any())
    assert (frame.node_id == -1).all() and (frame.face_id == -1).all()


def test_defaults_are_a_transparent_512_square_even_for_an_empty_scene(renderer):
    np.testing.assert_array_equal(renderer.render(wl.Scene()).color, np.zeros((512, 512, 4)))


def test_a_quad_seen_from_behind_is_as_from_the_front(renderer):
    scene = scene_of(rectangle(-0.5, 0.5, -0.5, 0.5))
    front, back = shoot(renderer, scene, wl.Camera.orthographic([(0, 0, 5), (0, 0, -5)], height=2))

    np.testing.assert_array_equal(back.mask, front.mask)
    np.testing.assert_allclose(back.depth, front.depth, atol=1e-5)
    np.testing.assert_allclose(back.normal[8, 8], (0, 0, -1), atol=1e-5)
    assert_rgb(back.color, front.color[..., :3])
    assert back.color[8, 8, :3].min() > 128


@pytest.mark.parametrize("normals", [None, [(0.5**0.5, 0.5**0.5, 0)] * 4], ids=["computed", "given"])
def test_normals_take_the_inverse_transpose(renderer, normals):
    vertices = [(1, -1, 1), (1, -1, -1), (-1, 1, -1), (-1, 1, 1)]
    scene = wl.Scene()
    scene.add(wl.Mesh(vertices, [(0, 1, 2), (0, 2, 3)], normals=normals), scale=(2, 1, 1))
    frame = shoot(renderer, scene, wl.Camera.look_at((2, 4, 0), fov=10))

    # The camera stands on the normal, so in its own axes that points straight back at it.
    np.testing.assert_allclose(frame.normal, np.full((16, 16, 3), (0.4472, 0.8944, 0)), atol=1e-3)
    np.testing.assert_allclose(frame.camera_normal, np.full((16, 16, 3), (0, 0, 1)), atol=1e-3)


def test_face_ids_index_the_faces_as_given(renderer):
    vertices, faces = sheet(16)
    order = np.random.default_rng(1).permutation(len(faces))
    # Looking a little aside puts each pixel's centre in the lower right triangle of its cell.
    aside = np.array([0.02, -0.02, 0])
    camera = wl.Camera.orthographic(np.add(aside, (0, 0, 5)), target=aside, height=2)
    frame = shoot(renderer, scene_of(wl.Mesh(vertices, faces[order])), camera)

    np.testing.assert_array_equal(order[frame.face_id], 2 * np.arange(256).reshape(16, 16)[::-1])


def test_faces_with_no_area_keep_their_place_in_the_numbering(renderer):
    mesh = wl.Mesh([(-9, -9, 0), (9, -9, 0), (0, 9, 0)], [(0, 0, 0), (0, 1, 1), (0, 1, 2)])

    assert (shoot(renderer, scene_of(mesh)).face_id == 2).all()


def test_the_mask_of_a_node_includes_its_descendants(renderer):
    scene = wl.Scene()
    group = scene.add()
    group.add().add(rectangle(-1, 0), material=unlit(RED))
    other = scene.add(rectangle(0, 1), material=unlit(BLUE))
    frame = shoot(renderer, scene)

    np.testing.assert_array_equal(frame.mask_of(group), wall_points()[..., 0] < 0)
    np.testing.assert_array_equal(frame.node_id == other.id, wall_points()[..., 0] > 0)


def test_a_triangle_with_a_nan_vertex_is_left_out_with_a_warning(renderer):
    cube = wl.primitives.cube()
    vertices = np.vstack([cube.vertices, [(np.nan, 0, 0), (0, 0.2, 0), (0, 0, 0.2)]])
    faces = np.vstack([cube.faces, len(cube.vertices) + np.arange(3)])
    options = {"size": 32, "outputs": OUTPUTS, "antialias": False}

    with pytest.warns(Warning, match=r"(?i)finite|nan"):
        frame = renderer.render(scene_of(wl.Mesh(vertices, faces)), **options)

    assert np.isfinite(frame.depth).all() and np.isfinite(frame.normal).all()
    assert_alike(frame, renderer.render(scene_of(wl.Mesh(cube.vertices, cube.faces)), **options))


def test_a_rasteriser_repeats_itself_exactly_even_where_depths_tie(renderer):
    scene = still_life()
    for color in (RED, BLUE):
        scene.add(rectangle(z=0.7), material=unlit(color))
    first, *rest = (shoot(renderer, scene, corner_camera(), size=32) for _ in range(4))

    for frame in rest:
        assert_identical(frame, first)


def test_a_forced_rasteriser_is_the_one_that_runs(renderer, each_rasterizer):
    shoot(renderer, still_life())

    assert renderer.last_rasterizer == each_rasterizer
