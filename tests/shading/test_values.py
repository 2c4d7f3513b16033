"""Skies, grounds, formulas and the fields of glTF's materials: their checks, and their copies."""

import copy
import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from wgpu_lambert.shading.material import TEXTURE_SLOTS

CODE = "out.albedo = vec3f(1.0);"
PIXEL = np.uint8([[[10, 20, 30]]])
each_copy = pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)


def test_floats_are_linear_radiance_and_other_pictures_are_srgb(tmp_path):
    Image.new("RGB", (2, 1), (255, 188, 0)).save(tmp_path / "sky.png")

    for image in (tmp_path / "sky.png", Image.new("RGB", (2, 1), (255, 188, 0)), np.uint8([[[255, 188, 0]]])):
        np.testing.assert_allclose(wl.Sky(image).radiance[0, 0], (1, 0.5029, 0), atol=1e-4)
    assert wl.Sky([[7.5, -0.5]]).radiance.tolist() == [[[7.5] * 3, [0] * 3]]
    assert wl.Sky(np.float16([[[1, 2, 3, np.nan]]])).radiance.tolist() == [[[1, 2, 3]]]


def test_a_sky_is_immutable_and_apart_from_its_array():
    image = np.ones((2, 4, 3), np.float32)
    sky = wl.Sky(image)
    image[:] = 0

    assert sky.radiance.min() == 1
    assert not sky.radiance.flags.writeable
    assert wl.Sky(sky, rotation=90).radiance is sky.radiance
    with pytest.raises(FrozenInstanceError):
        sky.intensity = 2


def test_a_gradient_runs_from_the_sky_down_to_the_ground():
    column = wl.Sky.gradient("red", "lime", "blue").radiance[:, 0]

    np.testing.assert_allclose(column[[0, len(column) // 2, -1]], np.eye(3), atol=0.02)


@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        *(
            (wl.Sky, {"image": image})
            for image in ([[np.inf]], np.ones((0, 4)), np.ones((2, 2, 5)), 1.0, None)
        ),
        *((wl.Sky.studio, each) for each in ({"intensity": -1}, {"rotation": np.nan}, {"rotation": "left"})),
        (wl.Sky, {"key_light": "no", "image": [[1.0]]}),
        (wl.Sky.gradient, {"equator": "no colour", "sky": "red", "ground": "red"}),
        *((wl.Ground, each) for each in ({"height": np.inf}, {"height": "low"}, {"opacity": 1.5})),
        *((wl.Surface, {"wgsl": text}) for text in (" ", None, b"code")),
        *(
            (kind, {"params": params, "wgsl": CODE})
            for kind in (wl.Surface, wl.Lighting)
            for params in ([1], {"a b": 1}, {"__a": 1}, {1: 1}, {"a": np.nan}, {"a": [1] * 5}, {"a": "none!"})
        ),
        *((wl.Surface, {"textures": each, "wgsl": CODE}) for each in ([PIXEL], {"é": PIXEL})),
        *(
            (wl.Material, {name: value})
            for name in ("metallic", "roughness", "transmission", "sheen_roughness", "occlusion_strength")
            for value in (-0.1, 1.1, np.nan, "much")
        ),
        *((wl.Material, {"reflectance": value}) for value in (2.0, (0.1, 0.2), -1)),
        *((wl.Material, {name: "no colour"}) for name in ("sheen", "transmission_color")),
        *((wl.Material, {"surface": value}) for value in (CODE, wl.Lighting(CODE))),
        (wl.Material, {"lighting": wl.Surface(CODE)}),
        (wl.Material, {"normal_scale": np.inf}),
    ],
)
def test_a_bad_argument_is_named(make, arguments):
    with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
        make(**arguments)


def test_formulas_compare_by_value_and_stay_apart_from_the_dict_given():
    params = {"b": np.float32([1, 2]), "a": 1}
    surface = wl.Surface(CODE, params)
    params["a"] = 5

    assert len({surface, wl.Surface(CODE, {"a": 1.0, "b": (1, 2)})}) == 1
    assert surface != wl.Lighting(CODE, surface.params)
    assert surface.with_params(a=2) == wl.Surface(CODE, {"a": 2, "b": (1, 2)})
    with pytest.raises(ValueError, match="no param 'c': params has a, b"):
        surface.with_params(c=1)


@each_copy
def test_a_sky_and_a_ground_can_be_copied(copied):
    original = wl.Sky.studio(2, 30)
    sky = copied(original)

    assert (sky.intensity, sky.rotation, sky.key_light) == (2, 30, False)
    np.testing.assert_array_equal(sky.radiance, original.radiance)
    assert not sky.radiance.flags.writeable
    assert copied(wl.Ground(1, 0.5)) == wl.Ground(1, 0.5)


@each_copy
def test_a_material_can_be_copied_with_its_formulas_and_maps(copied):
    params = {"level": 0.5, "shift": (1, 2), "tint": "#336699"}
    plain = wl.Material(
        lighting=wl.Lighting(CODE, params), surface=wl.Surface(CODE, params), reflectance=0.1, sheen="red"
    )
    maps = dict.fromkeys((slot.name for slot in TEXTURE_SLOTS), PIXEL)
    mapped = copied(replace(plain, surface=wl.Surface(CODE, textures={"ramp": PIXEL}), **maps))

    assert len({plain, copied(plain), replace(plain)}) == 1
    for texture in (mapped.surface.textures["ramp"], *(getattr(mapped, name) for name in maps)):
        assert texture.pixels.tolist() == [[[10, 20, 30, 255]]]
        assert not texture.pixels.flags.writeable
