"""The lighting equation, against values worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_matches_ray_caster, assert_rgb
from tests.support.raycaster import as_bytes, dot, unit, working
from tests.support.staging import (
    BLACK,
    BLUE,
    EYE,
    RED,
    WHITE,
    corner_camera,
    octahedron,
    pixel_camera,
    rectangle,
    scene_of,
    shoot,
    unlit,
    wall_points,
)

ALBEDO, LIGHT, AMBIENT = (0.9, 0.5, 0.2), (1.0, 0.9, 0.7), (0.2, 0.25, 0.3)
spaces = pytest.mark.parametrize("space", ["linear", "gamma"])
stages = pytest.mark.parametrize("per_vertex", [False, True], ids=["per_pixel", "per_vertex"])


def toward_light(degrees):
    return np.array([np.sin(np.radians(degrees)), 0, np.cos(np.radians(degrees))])


def lit_wall(material, degrees, space, wall=None):
    sun = wl.DirectionalLight(direction=-3 * toward_light(degrees), color=LIGHT, intensity=0.8)
    return scene_of(wall or rectangle(), material, sun, ambient=AMBIENT, color_space=space)


@spaces
@stages
@pytest.mark.parametrize(
    ("lighting", "degrees", "d"),
    [
        ("lambert", 0, 1.0),
        ("lambert", 60, 0.5),
        ("lambert", 120, 0.0),
        ("half_lambert", 0, 1.0),
        ("half_lambert", 60, 0.75),
        ("half_lambert", 120, 0.25),
    ],
)
def test_diffuse_follows_the_cosine(renderer, space, per_vertex, lighting, degrees, d):
    material = wl.Material(color=ALBEDO, lighting=lighting, per_vertex=per_vertex)
    frame = shoot(renderer, lit_wall(material, degrees, space))

    K, C, A = working([ALBEDO, LIGHT, AMBIENT], space)
    assert_rgb(frame.color, as_bytes(A * K + 0.8 * C * K * d, space))
    assert (frame.color[..., 3] == 255).all()


@spaces
@stages
@pytest.mark.parametrize("ambient_albedo", [False, True])
def test_ambient_is_weighted_and_emissive_adds(renderer, space, per_vertex, ambient_albedo):
    fields = {"ambient": 0.6, "ambient_albedo": ambient_albedo, "emissive": (0.1, 0.3, 0.5)}
    frame = shoot(renderer, lit_wall(wl.Material(color=ALBEDO, per_vertex=per_vertex, **fields), 120, space))

    K, A, E = working([ALBEDO, AMBIENT, fields["emissive"]], space)
    assert_rgb(frame.color, as_bytes(0.6 * A * (K if ambient_albedo else 1) + E, space))


def across_the_wall(corner_values):
    """Interpolate values at the corners of `rectangle()` over its two triangles."""
    x, y = np.split((wall_points()[..., :2] + 1) / 2, 2, axis=-1)
    a, b, c, d = np.asarray(corner_values)
    return np.where(x > y, a + (b - a) * x + (c - b) * y, a + (c - d) * x + (d - a) * y)


@spaces
@stages
@pytest.mark.parametrize("model", ["phong", "blinn_phong"])
@pytest.mark.parametrize("degrees", [20, 100], ids=["lit", "not masked by n.l"])
def test_specular_looks_toward_the_cameras_position(renderer, space, per_vertex, model, degrees):
    tint = (0.4, 0.8, 0.6)
    material = wl.Material(color=BLACK, specular=tint, specular_model=model, gloss=6, per_vertex=per_vertex)
    frame = shoot(renderer, lit_wall(material, degrees, space))

    toward, v = toward_light(degrees), unit(EYE - (rectangle().vertices if per_vertex else wall_points()))
    aligned = dot(toward * (-1, -1, 1), v) if model == "phong" else unit(toward + v)[..., 2:]
    s = np.maximum(aligned, 0) ** 6
    S, C = working([tint, LIGHT], space)
    assert_rgb(frame.color, as_bytes(0.8 * C * S * (across_the_wall(s) if per_vertex else s), space))


@spaces
@stages
def test_a_vertex_colour_is_interpolated_unclamped_and_a_pixel_normal_made_unit(renderer, space, per_vertex):
    normals = unit([(0, 0, 1), (3, 0, 1), (3, 1, 1), (-1, 0, 0.2)])
    sun = wl.DirectionalLight(direction=(0, 0, -1), intensity=1.6)
    wall = rectangle(normals=normals)
    frame = shoot(
        renderer, scene_of(wall, wl.Material(per_vertex=per_vertex), sun, ambient=BLACK, color_space=space)
    )

    n = across_the_wall(normals)
    assert_rgb(frame.color, as_bytes(1.6 * (n if per_vertex else unit(n))[..., 2:], space))
    np.testing.assert_allclose(frame.normal, unit(n), atol=2e-3)


@stages
def test_a_back_face_is_lit_with_its_normal_turned_to_the_viewer(renderer, per_vertex):
    material = wl.Material(color=ALBEDO, per_vertex=per_vertex)
    behind = wl.Camera.orthographic(-EYE, height=2)

    K, C, A = np.array([ALBEDO, LIGHT, AMBIENT])
    assert_rgb(shoot(renderer, lit_wall(material, 120, "gamma"), behind).color, 255 * K * (A + 0.4 * C))
    assert_rgb(shoot(renderer, lit_wall(material, 60, "gamma"), behind).color, 255 * K * A)


@spaces
def test_albedo_is_colour_times_texture_times_vertex_colour(renderer, space):
    texel, painted = np.array([204, 230, 153]), (0.7, 0.9, 0.8)
    material = wl.Material(color=ALBEDO, texture=np.full((2, 2, 3), texel, np.uint8))
    frame = shoot(renderer, lit_wall(material, 60, space, rectangle(colors=[painted] * 4)))

    K, T, V, C, A = working([ALBEDO, texel / 255, painted, LIGHT, AMBIENT], space)
    assert_rgb(frame.color, as_bytes(K * T * V * (A + 0.4 * C), space))


@spaces
def test_unlit_ignores_lights_ambient_and_emissive(renderer, space):
    frame = shoot(renderer, lit_wall(unlit("#e08020", emissive=BLUE, specular=WHITE), 10, space))

    assert_rgb(frame.color, (224, 128, 32), tolerance=0)


@spaces
@pytest.mark.parametrize("source", ["material", "vertex colour", "texture"])
def test_every_unlit_grey_comes_out_as_it_went_in(renderer, space, source):
    greys = np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(256, 3)
    scene = wl.Scene(color_space=space)
    if source == "texture":
        scene.add(rectangle(0, 256, -1, 0), material=unlit(texture=greys[None]))
    elif source == "material":
        for column, grey in enumerate(greys):
            scene.add(rectangle(column, column + 1, -1, 0), material=unlit(grey))
    else:
        for column, grey in enumerate(greys):
            scene.add(rectangle(column, column + 1, -1, 0, colors=np.tile(grey, (4, 1))), material=unlit())

    assert_rgb(shoot(renderer, scene, pixel_camera(256, 1), size=(256, 1)).color, greys, tolerance=0)


@pytest.mark.parametrize("color", [np.array([255, 51, 0], np.uint8), (1.0, 0.2, 0.0)], ids=["uint8", "float"])
def test_vertex_colours_as_bytes_and_as_floats_give_the_same_picture(renderer, color):
    frame = shoot(renderer, scene_of(rectangle(colors=np.tile(color, (4, 1))), unlit()))

    assert_rgb(frame.color, (255, 51, 0), tolerance=0)


@spaces
def test_vertex_colours_blend_in_the_scenes_colour_space(renderer, space):
    colors = [RED, ALBEDO, BLUE, AMBIENT]
    frame = shoot(renderer, scene_of(rectangle(colors=colors), unlit(), color_space=space))

    assert_rgb(frame.color, as_bytes(across_the_wall(working(colors, space)), space))


def test_face_colours_do_not_bleed_across_shared_vertices(renderer):
    frame = shoot(renderer, scene_of(rectangle(face_colors=[RED, BLUE]), unlit()))

    assert set(frame.face_id.flat) == {0, 1}
    assert_rgb(frame.color, 255 * np.array([RED, BLUE])[frame.face_id], tolerance=0)


@stages
def test_flat_shading_takes_each_faces_own_normal(renderer, per_vertex):
    vertices, faces = octahedron()
    sun = wl.DirectionalLight(direction=(-1, -2, -2))
    material = wl.Material(flat=True, per_vertex=per_vertex)
    scene = scene_of(
        wl.Mesh(vertices, faces, normals=vertices), material, sun, ambient=BLACK, color_space="gamma"
    )
    # Off the pixel grid: on the outline itself a near and a far face tie in depth.
    scene.nodes[0].position = (0.01, 0.02, 0)
    frame = shoot(renderer, scene)

    normals = unit(vertices[faces].sum(axis=1))[frame.face_id[frame.mask]]
    np.testing.assert_allclose(frame.normal[frame.mask], normals, atol=2e-3)
    assert_rgb(frame.color[frame.mask], as_bytes(dot(normals, np.array([1, 2, 2]) / 3), "gamma"))


@pytest.mark.parametrize(
    ("shader", "ambient", "dark_side"),
    [
        ("basic_diffuse", 0.2, (11, 12, 13)),
        ("diffuse_vertex_level", 1, (54, 58, 66)),
        ("diffuse_pixel_level", 1, (54, 58, 66)),
    ],
)
def test_the_unity_shaders_give_unitys_values(renderer, shader, ambient, dark_side):
    scene = wl.unity.scene()
    scene.add(wl.primitives.cube(), material=getattr(wl.unity, shader)((0.8, 0.6, 0.4, 0.3)))
    sunny, dark = shoot(renderer, scene, wl.Camera.orthographic([-EYE, EYE], height=2)).color

    lit = (
        ambient * 255 * np.array([0.212, 0.227, 0.259]) + np.array([255, 244, 214]) * (0.8, 0.6, 0.4) * 0.5567
    )
    assert_rgb(sunny[8, 8], lit)
    assert (*dark[8, 8],) == (*dark_side, 255)
    assert (*dark[0, 0],) == (49, 77, 121, 255)


def test_a_capsule_has_the_value_that_unity_draws(renderer):
    scene = wl.unity.scene()
    scene.add(wl.primitives.capsule(), material=wl.unity.diffuse_pixel_level(), position=(0, 1.12, 0))
    camera = wl.Camera.orthographic((0, 1, -10), target=(0, 1, 0), height=3.1)

    assert_rgb(shoot(renderer, scene, camera, size=(752, 423)).color[195, 410], (218, 215, 203), tolerance=2)


@stages
@pytest.mark.parametrize("model", ["phong", "blinn_phong"])
def test_a_stretched_shiny_body_in_perspective_matches_the_ray_caster(renderer, per_vertex, model):
    preset = wl.unity.diffuse_vertex_level if per_vertex else wl.unity.diffuse_pixel_level
    material = replace(preset(ALBEDO), specular=WHITE, specular_model=model)
    scene = scene_of(None, None, wl.DirectionalLight(direction=(-1, -2, -1)), color_space="gamma")
    scene.add(wl.primitives.cylinder(), material=material, scale=(2.4, 0.7, 1.2))

    assert_matches_ray_caster(shoot(renderer, scene, corner_camera(), size=32), scene, corner_camera())


@pytest.mark.parametrize("shape", ["cube", "sphere"])
def test_an_uncoloured_mesh_with_no_lights_reads_as_a_shape(renderer, shape):
    scene = scene_of(getattr(wl.primitives, shape)())
    color = renderer.render(scene, size=48, antialias=False).color

    grey = color[color[..., 3] == 255][:, :3].mean(axis=1)
    assert grey.min() > 40 and grey.max() < 250
    assert np.ptp(grey) > 40
