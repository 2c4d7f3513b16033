"""`wl.Lighting`: a formula of the user's own in place of albedo * d."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_alike, assert_rgb
from tests.support.raycaster import unit
from tests.support.staging import (
    BLACK,
    EYE,
    WHITE,
    corner_camera,
    rectangle,
    scene_of,
    shoot,
    still_life,
    wall_points,
)

HEADER = "fn lighting(n: vec3f, l: vec3f, v: vec3f, albedo: vec3f) -> vec3f {"
LAMBERT = wl.Lighting("return albedo * max(dot(n, l), 0.0);")
ARGUMENTS = wl.Lighting("return vec3f(n.z * albedo.g, l.x, 0.5 + 2.0 * v.y);")
BANDS = wl.Lighting(f"""
fn band(x: f32) -> f32 {{ return ceil(x * 3.0) / 3.0; }}
{HEADER}
    return albedo * band(max(dot(n, l), 0.0));
}}""")
SUN = wl.DirectionalLight(direction=(-0.8, 0, -0.6))
PLAIN = {"ambient": BLACK, "color_space": "gamma"}


def test_the_formula_gets_unit_vectors_in_world_space_and_the_albedo(renderer):
    scene = scene_of(rectangle(), wl.Material(color=(0.1, 0.4, 0.9), lighting=ARGUMENTS), SUN, **PLAIN)
    color = shoot(renderer, scene).color

    v = unit(EYE - wall_points())
    assert_rgb(color, 255 * np.stack(np.broadcast_arrays(0.4, 0.8, 0.5 + 2 * v[..., 1]), axis=-1))


def test_several_formulas_and_the_built_in_one_share_a_scene(renderer):
    scene = scene_of(rectangle(-1, -0.5), wl.Material(lighting=BANDS), SUN, **PLAIN)
    scene.add(rectangle(-0.5, 0), material=wl.Material(lighting=LAMBERT))
    scene.add(rectangle(0, 1), material=wl.Material(lighting="half_lambert"))

    assert_rgb(shoot(renderer, scene).color, 255 * np.repeat([2 / 3, 0.6, 0.8, 0.8], 4)[:, None])


@pytest.mark.parametrize("per_vertex", [False, True], ids=["per_pixel", "per_vertex"])
def test_lamberts_formula_equals_the_built_in_one_with_every_light_and_shadow(renderer, per_vertex):
    def picture(lighting):
        scene = still_life()
        scene.add(wl.SpotLight(direction=(0, -1, 0), angle=80, intensity=4, shadows=True), position=(0, 3, 0))
        for node in scene.nodes:
            if node.mesh is not None:
                node.material = wl.Material((0.8, 0.5, 0.3), lighting, per_vertex=per_vertex, specular=WHITE)
        return shoot(renderer, scene, corner_camera(), size=32)

    assert_alike(picture(LAMBERT), picture("lambert"))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("let d = dot(n, l);\nlet e = d;\nreturn albedo * mistake;", 3),
        (f"// A comment.\n\n{HEADER}\n    let d = dot(n, l) +* 2.0;\n    return albedo * d;\n}}", 4),
    ],
    ids=["body", "function"],
)
def test_a_compile_error_names_the_users_line_and_harms_nothing(renderer, text, line):
    scene = scene_of(rectangle(), wl.Material(lighting=wl.Lighting(text)), SUN, **PLAIN)

    for _ in range(2):
        with pytest.raises(ValueError, match=rf"(?s)does not compile.*wgsl:{line}:\d+"):
            shoot(renderer, scene)

    scene.nodes[0].material = wl.Material()
    assert_rgb(shoot(renderer, scene).color, 153)


def test_a_function_of_the_wrong_shape_is_an_error(renderer):
    wrong = "fn lighting(n: vec3f) -> f32 { return n.z; }"

    with pytest.raises(ValueError, match=r"(?i)lighting"):
        shoot(renderer, scene_of(rectangle(), wl.Material(lighting=wl.Lighting(wrong)), SUN))
