"""Texels that no face uses stay out of the mipmaps, so islands of one colour keep it at every size."""

from dataclasses import replace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.staging import rectangle, scene_of, sheet, shoot, unlit
from wgpu_lambert._gpu.textures import atlas, charts, masks

ORANGE, BLUE = (200, 90, 30), (20, 60, 220)
UVS = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])
LEFT, RIGHT = (5, 37, 9, 41), (85, 117, 75, 107)  # the first and last edges of columns, then of rows


def baked(*islands, size=(128, 128)):
    """Black, with a colour in each box of texels."""
    image = np.zeros((*size[::-1], len(islands[0][1])), np.uint8)
    for (left, right, top, bottom), color in islands:
        image[top:bottom, left:right] = color
    return image


def uvs_of(box, size=(128, 128)):
    left, right, top, bottom = box
    return (UVS * (right - left, bottom - top) + (left, top)) / size


def seen(renderer, scene, size=4):
    return shoot(renderer, scene, size=size, outputs=("color",)).color


def as_if_whole(monkeypatch, rasterizer, scene, size):
    with monkeypatch.context() as patch:
        patch.setattr(charts, "charts_of", lambda *_: None)
        return seen(wl.Renderer(rasterizer=rasterizer), scene, size)


@pytest.fixture
def work(monkeypatch):
    """The names of the steps that have run: a mask drawn, or masked levels made."""
    names = []

    def watch(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: names.append(name) or function(*given))

    watch(masks, "_draw")
    watch(atlas, "make_masked_mipmaps")
    return names


@pytest.mark.parametrize("size", [(128, 128), (101, 75), (300, 47)], ids=str)
@pytest.mark.parametrize("space", ["linear", "gamma"])
def test_an_island_keeps_its_colour_at_every_size(renderer, size, space):
    material = unlit(texture=baked((LEFT, ORANGE), size=size))
    scene = scene_of(rectangle(uvs=uvs_of(LEFT, size)), material, color_space=space)

    for pixels in (16, 11, 7, 4, 3, 2, 1):
        assert_rgb(seen(renderer, scene, pixels), ORANGE)


def test_islands_keep_their_colours_in_an_atlas_of_several_pages(each_rasterizer, monkeypatch):
    monkeypatch.setattr(atlas, "_PAGE_TEXELS", 20_000)
    scene = scene_of(rectangle(right=0, uvs=uvs_of(LEFT)), unlit(texture=baked((LEFT, ORANGE))))
    scene.add(rectangle(left=0, uvs=uvs_of(RIGHT)), material=unlit(texture=baked((RIGHT, BLUE))))

    assert_rgb(seen(wl.Renderer(rasterizer=each_rasterizer), scene, 2), [ORANGE, BLUE])


def test_taps_along_a_squeezed_island_find_no_black(renderer):
    scene = scene_of(rectangle(-0.02, 0.02, uvs=uvs_of(LEFT)), unlit(texture=baked((LEFT, ORANGE))))

    assert_rgb(seen(renderer, scene, 13)[:, 6], ORANGE)


def test_the_black_rim_that_slanted_edges_touch_stays_out(renderer):
    vertices, faces = sheet(90)  # its triangles are smaller than a texel
    turn = np.array([(0.8, 0.6), (-0.6, 0.8)])
    centres = np.stack(np.meshgrid(*[np.arange(128) + 0.5] * 2), axis=-1)
    is_inside = (np.abs((centres - 64) @ turn.T) < 20).all(axis=-1)
    mesh = wl.Mesh(vertices, faces, uvs=(64 + 20 * vertices[:, :2] @ turn) / 128)
    scene = scene_of(mesh, unlit(texture=np.uint8(is_inside[..., None] * ORANGE)))

    for pixels in (19, 9, 4, 1):
        assert_rgb(seen(renderer, scene, pixels), ORANGE)


@pytest.mark.parametrize("box", [(90.1, 90.3, 20, 100), (90.1, 90.3, 20.1, 20.3)], ids=["thin", "tiny"])
def test_triangles_that_hold_no_texels_centre_count(renderer, box):
    material = unlit(texture=baked((LEFT, ORANGE), ((90, 91, 20, 100), BLUE)))
    scene = scene_of(rectangle(z=-1, uvs=uvs_of(LEFT)), material)
    # One pixel sees the middle of the face, with a footprint of 2.5 texels.
    half_width, half_height = (box[1] - box[0]) / 2.5, (box[3] - box[2]) / 2.5
    scene.add(
        rectangle(-half_width, half_width, -half_height, half_height, uvs=uvs_of(box)), material=material
    )

    assert_rgb(seen(renderer, scene, 1), BLUE)


def test_an_islands_alpha_is_its_own(renderer):
    material = unlit(texture=baked((LEFT, (*ORANGE, 128))))
    scene = scene_of(rectangle(uvs=uvs_of(LEFT)), material, background=(0, 0, 0, 0))

    np.testing.assert_allclose(seen(renderer, scene), np.full((4, 4, 4), (*ORANGE, 128)), atol=1)


def test_a_normal_map_keeps_its_direction(renderer):
    material = wl.Material(normal_texture=baked((LEFT, (128, 128, 255))))
    normals = shoot(renderer, scene_of(rectangle(uvs=uvs_of(LEFT)), material), size=3).normal

    np.testing.assert_allclose(np.abs(normals), np.full((3, 3, 3), (0, 0, 1)), atol=0.01)


@pytest.mark.parametrize(
    ("arrays", "sampling"),
    [
        ({"uvs": np.add(uvs_of(LEFT), (-3, 1))}, {}),
        ({"uvs": 2 - uvs_of(LEFT)}, {"wrap": "mirror"}),
        ({"uvs": uvs_of(LEFT)}, {"wrap": "clamp", "uv_set": 1}),
        ({"uvs2": uvs_of(LEFT)}, {"uv_set": 1}),
        ({}, {"transform": [(0, 0.25, 5 / 128), (0.25, 0, 9 / 128)]}),
    ],
    ids=["repeat", "mirror", "no second set", "second set", "transform"],
)
def test_islands_lie_where_the_texture_is_sampled(renderer, arrays, sampling):
    texture = wl.Texture(baked((LEFT, ORANGE)), **sampling)

    assert_rgb(seen(renderer, scene_of(rectangle(**arrays), unlit(texture=texture))), ORANGE)


def test_an_island_may_cross_the_edge_of_a_repeating_texture(renderer):
    image = baked(((0, 16, 9, 41), ORANGE), ((112, 128, 9, 41), BLUE))
    color = seen(renderer, scene_of(rectangle(uvs=uvs_of((-16, 16, 9, 41))), unlit(texture=image)))

    assert_rgb(color[:, 0], BLUE)
    assert_rgb(color[:, 3], ORANGE)


def test_every_mesh_and_slot_that_has_the_image_counts(renderer):
    texture = wl.Texture(baked((LEFT, ORANGE), (RIGHT, BLUE)))
    scene = scene_of(rectangle(right=0, uvs=uvs_of(LEFT)), unlit(texture=texture))
    glowing = wl.Material(color=0.0, emissive=1.0, emissive_texture=wl.Texture(texture, wrap="clamp"))
    scene.add(rectangle(left=0, uvs=uvs_of(RIGHT)), material=glowing)
    color = seen(renderer, scene, 8)

    assert_rgb(color[:, :4], ORANGE)
    assert_rgb(color[:, 4:], BLUE)


def test_levels_follow_the_uvs_and_the_meshes(renderer):
    mesh, material = rectangle(uvs=uvs_of(LEFT)), unlit(texture=baked((LEFT, ORANGE), (RIGHT, BLUE)))
    scene = scene_of(mesh, material)
    assert_rgb(seen(renderer, scene), ORANGE)

    mesh.uvs = uvs_of(RIGHT)
    assert_rgb(seen(renderer, scene), BLUE)
    whole = scene_of(rectangle(), material)
    np.testing.assert_array_equal(seen(renderer, whole), seen(wl.Renderer(rasterizer="hardware"), whole))


def test_moving_and_recolouring_redo_nothing_and_video_keeps_its_mask(renderer, work):
    mesh, scene = rectangle(uvs=uvs_of((6, 36, 10, 40))), wl.Scene()
    node = scene.add(mesh, material=unlit(texture=baked((LEFT, ORANGE))))
    seen(renderer, scene)
    work.clear()

    mesh.vertices = mesh.vertices * 1.01
    node.position = (0, 0, -1)
    node.material = replace(node.material, color=0.5)
    seen(renderer, scene)
    assert work == []
    node.material = unlit(texture=baked((LEFT, BLUE)))
    assert_rgb(seen(renderer, scene), BLUE)
    assert work == ["make_masked_mipmaps"]


@pytest.mark.parametrize(
    "thing",
    [
        rectangle(),
        rectangle(uvs=UVS * (3, 0.5)),
        wl.Mesh(*sheet(7), uvs=sheet(7)[0][:, :2] / 2 + 0.5),
        wl.Points([(0, 0, 0)], uvs=[(0.1, 0.1)]),
    ],
    ids=["whole", "tiled", "grid", "points"],
)
def test_an_image_that_counts_as_whole_needs_no_mask(renderer, work, thing):
    seen(renderer, scene_of(thing, unlit(texture=baked((LEFT, ORANGE)))))

    assert work == []


@pytest.mark.parametrize("size", [(64, 64), (37, 101), (1, 1), (1, 19)], ids=str)
def test_an_image_that_meshes_cover_between_them_is_unchanged(renderer, each_rasterizer, monkeypatch, size):
    material = unlit(texture=np.random.default_rng(0).integers(0, 256, (*size, 4), dtype=np.uint8))
    scene = scene_of(rectangle(right=0, uvs=UVS * (0.5, 1)), material)
    scene.add(rectangle(left=0, uvs=UVS * (0.5, 1) + (0.5, 0)), material=material)

    for pixels in (24, 6):
        expected = as_if_whole(monkeypatch, each_rasterizer, scene, pixels)
        # Two kernels make these levels, and a GPU may round a tie differently in each.
        np.testing.assert_allclose(
            seen(wl.Renderer(rasterizer=each_rasterizer), scene, pixels).astype(int), expected, atol=1
        )


def test_an_image_that_a_formula_samples_counts_as_whole(renderer):
    texture = wl.Texture(baked((LEFT, ORANGE), (RIGHT, BLUE)))
    surface = wl.Surface(
        "out.albedo = sample(textures.other, in.uv + vec2f(80.0, 66.0) / 128.0).rgb;",
        textures={"other": texture},
    )
    scene = scene_of(rectangle(uvs=uvs_of(LEFT)), unlit(texture=texture, surface=surface))

    assert_rgb(seen(renderer, scene, 8)[2:6, 2:6], BLUE)


def test_a_magnified_island_keeps_its_pixels(each_rasterizer, monkeypatch):
    image = np.random.default_rng(0).integers(0, 256, (128, 128, 3), dtype=np.uint8)
    scene = scene_of(rectangle(uvs=uvs_of((0, 20, 0, 20))), unlit(texture=image))

    expected = as_if_whole(monkeypatch, each_rasterizer, scene, 64)
    np.testing.assert_array_equal(seen(wl.Renderer(rasterizer=each_rasterizer), scene, 64), expected)
