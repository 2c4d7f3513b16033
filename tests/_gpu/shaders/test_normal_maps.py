"""Normal and occlusion maps, as glTF defines them."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.light import assert_light, dot, picture, texel
from tests.support.raycaster import unit
from tests.support.staging import BLACK, EYE, rectangle, scene_of, shoot, turned, wall_points
from wgpu_lambert.shading.texture import DeferredImage

TILTED = texel(191, 96, 230)
X, Y, Z = TILTED[0, 0] / 127.5 - 1
MIRRORED_UVS = [(1, 1), (0, 1), (0, 0), (1, 0)]
TO_LIGHT = unit(np.array([0.5, -0.3, 0.8]))
SUN = wl.DirectionalLight(direction=-TO_LIGHT, intensity=0.8)
LAMBERT = wl.Lighting("return albedo * max(dot(n, l), 0.0);")


def assert_normal(renderer, expected, mesh=None, material=None, eye=EYE, **placement):
    """Check the `normal` output, and the colour under a light on the camera's side."""
    to_light = TO_LIGHT * (1, 1, np.sign(eye[2]))
    scene = wl.Scene(ambient=BLACK)
    scene.add(wl.DirectionalLight(direction=-to_light))
    scene.add(mesh or rectangle(), material=material or wl.Material(normal_texture=TILTED), **placement)
    frame = shoot(renderer, scene, wl.Camera.orthographic(eye, height=1), outputs=("color", "normal"))

    expected = unit(np.array(expected, float))
    np.testing.assert_allclose(frame.normal, np.broadcast_to(expected, frame.normal.shape), atol=3e-3)
    assert_light(frame.color, dot(expected, to_light))


@pytest.mark.also_as_on_a_gpu
def test_red_tilts_the_normal_along_u_and_green_up_the_image(renderer):
    assert_normal(renderer, (X, Y, Z))


@pytest.mark.parametrize(
    ("uvs", "expected"),
    [
        (MIRRORED_UVS, (-X, Y, Z)),
        ([(0, 0), (1, 0), (1, 1), (0, 1)], (X, -Y, Z)),
        ([(1, 1), (1, 0), (0, 0), (0, 1)], (Y, -X, Z)),
    ],
    ids=["u mirrored", "v mirrored", "turned"],
)
def test_the_tilt_follows_the_uvs(renderer, uvs, expected):
    assert_normal(renderer, expected, rectangle(uvs=uvs))


@pytest.mark.parametrize("tangents", [None, [(1, 0, 0, 1)] * 4], ids=["from uvs", "given"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (X, Y, Z)),
        ({"scale": (-1, 1, 1)}, (-X, Y, Z)),
        ({"scale": (1, -1, 1)}, (X, -Y, Z)),
        ({"scale": (3, 1, 0.2)}, (X, Y, Z)),
        ({"rotation": turned((0, 0, 1), 90)}, (-Y, X, Z)),
        ({"eye": -EYE}, (-X, -Y, -Z)),
        ({"eye": -EYE, "scale": (-1, 1, 1)}, (X, -Y, -Z)),
    ],
    ids=["plain", "x mirrored", "y mirrored", "stretched", "turned", "behind", "mirrored, from behind"],
)
def test_the_tilt_follows_the_node_and_is_reversed_from_behind(renderer, tangents, options, expected):
    assert_normal(renderer, expected, rectangle(tangents=tangents), **options)


@pytest.mark.parametrize(
    ("tangent", "expected"),
    [((0, 1, 0, 1), (-Y, X, Z)), ((1, 0, 0, -1), (X, -Y, Z)), ((-1, 0, 0, -1), (-X, Y, Z))],
)
def test_given_tangents_count_and_not_the_uvs(renderer, tangent, expected):
    assert_normal(renderer, expected, rectangle(tangents=[tangent] * 4))


def test_meshes_with_and_without_tangents_share_a_scene(renderer):
    material = wl.Material(normal_texture=TILTED)
    scene = scene_of(rectangle(-1, 0, tangents=[(0, 1, 0, 1)] * 4), material)
    scene.add(rectangle(0, 1), material=material)
    normal = shoot(renderer, scene, outputs=("normal",)).normal

    expected = np.repeat(unit(np.array([(-Y, X, Z), (X, Y, Z)])), 8, axis=0)
    np.testing.assert_allclose(normal, np.broadcast_to(expected, normal.shape), atol=3e-3)


@pytest.mark.parametrize("scale", [0, 0.4, 2, -1])
def test_normal_scale_multiplies_x_and_y(renderer, scale):
    material = wl.Material(normal_texture=TILTED, normal_scale=scale)
    assert_normal(renderer, (scale * X, scale * Y, Z), material=material)


def test_the_tilt_turns_with_the_textures_transform(renderer):
    # u' = v grows down the wall, and v' = -u makes the image's up the wall's right.
    texture = wl.Texture(TILTED, transform=[(0, 1, 0), (-1, 0, 0)])
    assert_normal(renderer, (Y, -X, Z), material=wl.Material(normal_texture=texture))


def test_uvs_that_do_not_change_leave_the_normal_alone(renderer):
    assert_normal(renderer, (0, 0, 1), rectangle(uvs=[(0.5, 0.5)] * 4))


@pytest.mark.parametrize("per_vertex", [False, True], ids=["per_pixel", "per_vertex"])
def test_every_lighting_model_takes_the_map(renderer, per_vertex):
    scene = wl.Scene(ambient=BLACK)
    scene.add(SUN)
    for left, lighting in zip((-1, -0.5, 0, 0.5), ("lambert", "half_lambert", LAMBERT, "pbr"), strict=True):
        material = wl.Material(lighting=lighting, per_vertex=per_vertex, normal_texture=TILTED, reflectance=0)
        scene.add(rectangle(left, left + 0.5), material=material)

    d = dot(unit(np.array([X, Y, Z])), TO_LIGHT)
    assert_light(picture(renderer, scene), 0.8 * np.repeat([d, 0.5 * d + 0.5, d, d], 4, axis=0))


def test_a_highlight_follows_the_map(renderer):
    material = wl.Material(color=BLACK, specular="white", gloss=8, normal_texture=TILTED)
    color = picture(renderer, scene_of(rectangle(), material, SUN, ambient=BLACK))

    h = unit(TO_LIGHT + unit(EYE - wall_points()))
    assert_light(color, 0.8 * dot(unit(np.array([X, Y, Z])), h) ** 8)


@pytest.mark.parametrize("strength", [1, 0.5, 0])
def test_an_occlusion_maps_red_scales_the_ambient_light_alone(renderer, strength):
    material = wl.Material(
        occlusion_texture=texel(51, 255, 0),
        occlusion_strength=strength,
        emissive="white",
        emissive_strength=0.1,
    )
    light = wl.DirectionalLight(direction=(0, 0, -1), intensity=0.2)
    scene = scene_of(rectangle(), material, light, ambient=wl.Sky(np.full((1, 1), 0.6)))

    assert_light(picture(renderer, scene), 0.6 * (1 + strength * (0.2 - 1)) + 0.2 + 0.1)


def test_a_map_is_decoded_only_for_an_output_that_needs_it(renderer):
    normals, shares = (DeferredImage((2, 2), lambda: texel(191, 96, 230, 255)) for _ in range(2))
    scene = scene_of(rectangle(), wl.Material(normal_texture=normals, occlusion_texture=shares))

    for output, decoded in [("depth", (False, False)), ("normal", (True, False)), ("color", (True, True))]:
        shoot(renderer, scene, outputs=(output,))
        assert (normals.is_decoded, shares.is_decoded) == decoded, output
