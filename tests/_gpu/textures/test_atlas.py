"""Only what is new and needed is uploaded, and the atlas stays within bounds."""

import gc

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.staging import pixel_camera, rectangle, shoot, unlit
from wgpu_lambert._gpu.textures import atlas


@pytest.fixture
def fresh(each_rasterizer):
    return wl.Renderer(rasterizer=each_rasterizer)


@pytest.fixture
def uploads(fresh, monkeypatch):
    """The (width, height) of each image that has gone to the device."""
    sizes, write = [], fresh.device.queue.write_texture

    def counted(destination, data, layout, size):
        sizes.append(size[:2])
        write(destination, data, layout, size)

    monkeypatch.setattr(fresh.device.queue, "write_texture", counted)
    return sizes


def striped(grey, size=(64, 64)):
    """A texture whose mean is `grey`, though none of its own texels is."""
    image = np.full((*size[::-1], 3), grey - 10, np.uint8)
    image[::2] += 20
    return wl.Texture(image)


def row_of(textures, **fields):
    scene = wl.Scene(color_space="gamma")
    for index, texture in enumerate(textures):
        scene.add(rectangle(index, index + 1, -1, 0), material=unlit(texture=texture, **fields))
    return scene


def assert_shows(renderer, scene, greys):
    size = len(greys), 1
    assert_rgb(shoot(renderer, scene, pixel_camera(*size), size=size).color, np.array(greys)[:, None])


def resident(renderer):
    return renderer._engine._state.resident


def texels(renderer):
    return sum(np.prod(page.texture.size) for page in resident(renderer)._materials.atlas.pages)


@pytest.mark.parametrize("size", [(4, 4), (200, 100)], ids=["into free room", "into new pages"])
def test_a_new_texture_beside_eight_goes_up_alone(fresh, uploads, size):
    greys = [20 * index + 20 for index in range(8)]
    textures = [striped(grey) for grey in greys]
    assert_shows(fresh, row_of(textures), greys)
    uploads.clear()

    assert_shows(fresh, row_of([striped(222, size), *textures]), [222, *greys])
    assert uploads == [size]


def test_two_scenes_in_turn_go_up_once_however_large(fresh, uploads, monkeypatch):
    monkeypatch.setattr(atlas, "_IDLE_TEXELS", 0)
    first, second = row_of([striped(50), striped(100)]), row_of([striped(200, (8, 8))])
    for _ in range(3):
        assert_shows(fresh, first, [50, 100])
        assert_shows(fresh, second, [200])

    assert len(uploads) == 3


@pytest.mark.parametrize("kept", [False, True], ids=["dropped", "kept"])
def test_a_new_texture_every_frame_takes_bounded_room(fresh, monkeypatch, kept):
    monkeypatch.setattr(atlas, "_IDLE_TEXELS", 3 * 64 * 64)
    frames, pages = [], set()
    for grey in range(20, 220, 5):
        frames = [*frames * kept, striped(grey)]
        assert_shows(fresh, row_of(frames[-1:]), [grey])
        pages.add(resident(fresh)._materials.atlas.pages[0])

    assert texels(fresh) < 8 * 64 * 64
    assert len(pages) <= 3


def test_dropped_textures_give_their_room_back(fresh):
    textures = [striped(20 * index + 20) for index in range(8)]
    assert_shows(fresh, row_of(textures), range(20, 180, 20))
    before = texels(fresh)
    del textures[2:]
    for greys in ([20, 40], [20]):  # The first of these lets go of the previous scene.
        assert_shows(fresh, row_of(textures[: len(greys)]), greys)

    assert texels(fresh) < before / 3


def test_an_earlier_scene_is_freed_once_it_is_dropped_though_no_material_changes(fresh, monkeypatch):
    monkeypatch.setattr(atlas, "_WORTH_FREEING", 64 * 64)
    earlier, later = row_of([striped(50), striped(100)]), row_of([striped(200, (8, 8))])
    assert_shows(fresh, earlier, [50, 100])
    assert_shows(fresh, later, [200])
    del earlier
    gc.collect()
    later.background = "red"

    assert_shows(fresh, later, [200])
    assert texels(fresh) < 16 * 16


@pytest.mark.parametrize("page_texels", [1 << 20, 1 << 14], ids=["one page", "several"])
def test_textures_that_come_and_go_at_random_never_mix(fresh, monkeypatch, page_texels):
    monkeypatch.setattr(atlas, "_PAGE_TEXELS", page_texels)
    rng, held = np.random.default_rng(0), {}
    for _ in range(40):
        for grey in rng.choice(np.arange(20, 240, 20), 2).tolist():
            held[grey] = striped(grey, tuple(2 ** rng.integers(3, 7, 2)))
        greys = rng.permutation(list(held))[:4].tolist()
        assert_shows(fresh, row_of([held[grey] for grey in greys]), greys)


def test_a_texture_that_fills_a_page_has_its_mipmaps_in_another(fresh, monkeypatch):
    monkeypatch.setattr(atlas, "_PAGE_TEXELS", 65 * 65)
    assert_shows(fresh, row_of([striped(70)]), [70])

    assert len(resident(fresh)._materials.atlas.pages) == 2


def test_textures_wait_for_a_picture_that_shows_them(fresh, uploads):
    scene, camera = row_of([striped(50)]), pixel_camera(1, 1)
    assert shoot(fresh, scene, camera, size=1, outputs=("depth", "normal", "uv", "mask")).mask.all()
    assert uploads == []

    assert_shows(fresh, scene, [50])
    draw_list = resident(fresh).draw_list
    shoot(fresh, scene, camera, size=1, outputs=("depth",))
    assert_shows(fresh, scene, [50])

    assert len(uploads) == 1
    assert resident(fresh).draw_list is draw_list


def test_only_a_texture_that_cuts_holes_goes_up_for_a_mask(fresh, uploads):
    scene = row_of([np.zeros((2, 2, 4), np.uint8), striped(50)], alpha="mask")
    frame = shoot(fresh, scene, pixel_camera(2, 1), size=(2, 1), outputs=("mask",))

    assert frame.mask.tolist() == [[False, True]]
    assert uploads == [(2, 2)]
