"""`wl.Surface`, and the params and textures of both kinds of formula."""

from dataclasses import replace

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.comparing import assert_rgb
from tests.support.light import assert_light, decoded, dot, picture, texel
from tests.support.raycaster import unit
from tests.support.staging import (
    BLACK,
    EYE,
    WHITE,
    rectangle,
    scene_of,
    shoot,
    turned,
    unlit,
    wall_points,
)

SUN = wl.DirectionalLight(direction=(-0.6, 0, -0.8))
POINTS = wall_points()
UV = np.dstack([1 + POINTS[..., 0], 1 - POINTS[..., 1]]) / 2
STRIPES = np.tile(np.array([0, 255], np.uint8), (64, 32))
INPUTS = {
    "uv": "vec3f(in.uv, 0.0)",
    "uv2": "vec3f(in.uv2, 0.0)",
    "uv_dx": "vec3f(8.0 * in.uv_dx, 0.0)",
    "uv_dy": "vec3f(8.0 * in.uv_dy, 0.0)",
    "position": "in.position",
    "object_position": "in.object_position / 2.0",
    "normal": "in.normal",
    "tangent": "in.tangent",
    "bitangent": "in.bitangent",
    "to_eye": "in.to_eye",
    "distance": "vec3f(in.distance - 4.5)",
    "color": "in.color.gba",
    "is_front": "vec3f(f32(in.is_front))",
}
SHOWS_AN_INPUT = wl.Surface(
    f"var inputs = array({', '.join(INPUTS.values())}); out.albedo = 0.5 + 0.5 * inputs[u32(params.nth)];",
    params={"nth": 0},
)
DISSOLVE = wl.Surface("out.alpha = step(in.position.x, params.edge);", params={"edge": 0})


def shown(renderer, surface, **fields):
    """An unlit wall's colours, in a scene that leaves values as they are."""
    return picture(renderer, scene_of(rectangle(), unlit(surface=surface, **fields), color_space="gamma"))


def padded(pairs):
    return np.concatenate([pairs, np.zeros_like(pairs[..., :1])], axis=-1)


@pytest.mark.also_as_on_a_gpu
@pytest.mark.parametrize("name", INPUTS)
def test_each_input(renderer, name):
    # The node turns a quarter and shrinks by half, so that its own x is the world's y.
    corners = np.array([(0, 1), (1, 1), (1, 0), (0, 0)])
    mesh = rectangle(-2, 2, -2, 2, z=1, uvs2=corners / 2, colors=[(0.1, 0.3, 0.6, 0.8)] * 4)
    surface = SHOWS_AN_INPUT.with_params(nth=list(INPUTS).index(name))
    scene = wl.Scene(color_space="gamma")
    material = unlit(surface=surface, alpha="opaque")
    scene.add(mesh, material=material, rotation=turned((0, 0, 1), 90), scale=0.5, position=(0, 0, -0.5))

    local = POINTS[..., [1, 0, 2]] * (1, -1, 0) + (0, 0, 0.5)
    uv = padded(0.5 + local[..., :2] * (0.5, -0.5))
    expected = {
        "uv": uv,
        "uv2": uv / 2,
        "uv_dx": (0, 0.5, 0),
        "uv_dy": (-0.5, 0, 0),
        "position": POINTS,
        "object_position": local,
        "normal": (0, 0, 1),
        "tangent": (0, 1, 0),
        "bitangent": (-1, 0, 0),
        "to_eye": unit(EYE - POINTS),
        "distance": 0.5,
        "color": (0.3, 0.6, 0.8),
        "is_front": 1,
    }[name]
    assert_rgb(picture(renderer, scene), 127.5 * (1 + np.array(expected)), 1.5)


@pytest.mark.parametrize(("name", "expected"), [("normal", (0, 0, 1)), ("is_front", 0)])
def test_inputs_from_behind(renderer, name, expected):
    material = unlit(surface=SHOWS_AN_INPUT.with_params(nth=list(INPUTS).index(name)))
    scene = wl.Scene(color_space="gamma")
    scene.add(rectangle(), material=material, rotation=turned((0, 1, 0), 180))

    assert_rgb(picture(renderer, scene), 127.5 * (1 + np.array(expected)), 1.5)


@pytest.mark.parametrize("per_vertex", [False, True], ids=["per_pixel", "per_vertex"])
def test_albedo_normal_and_emission_start_as_the_materials_and_are_then_lit(renderer, per_vertex):
    surface = wl.Surface("""
        out.albedo = out.albedo.bgr;
        out.normal += vec3f(2.0, 0.0, 0.0);
        out.emission *= in.uv.x;
    """)
    material = wl.Material((0.8, 0.6, 0.3), emissive=(0.4, 0.2, 0), surface=surface, per_vertex=per_vertex)
    scene = scene_of(rectangle(), material, SUN, ambient=0.3)
    frame = shoot(renderer, scene, outputs=("color", "albedo", "normal"))

    n = unit(np.array([2, 0, 1.0]))
    lit = decoded((0.3, 0.6, 0.8)) * (decoded(0.3) + dot(n, (0.6, 0, 0.8)))
    assert_light(frame.color, lit + decoded((0.4, 0.2, 0)) * UV[..., :1])
    assert_rgb(frame.albedo, 255 * np.array([0.3, 0.6, 0.8]))
    for normal in (frame.normal, shoot(renderer, scene, outputs=("normal",)).normal):
        np.testing.assert_allclose(normal, np.broadcast_to(n, normal.shape), atol=2e-3)


def test_a_surface_that_sets_alpha_blends(renderer):
    color = shown(renderer, wl.Surface("out.alpha = in.uv.x;"))

    np.testing.assert_allclose(color[..., 3], 255 * UV[..., 0], atol=1.5)
    assert_rgb(color, 255)


def test_a_mask_is_cut_from_every_output(renderer):
    scene = scene_of(rectangle(), wl.Material(surface=DISSOLVE, alpha="mask"))
    frame, kept = shoot(renderer, scene), POINTS[..., 0] < 0

    for found in (frame.mask, frame.color[..., 3] > 0, frame.node_id >= 0, frame.normal.any(axis=-1)):
        np.testing.assert_array_equal(found, kept)
    np.testing.assert_array_equal(np.isclose(shoot(renderer, scene, outputs=("depth",)).depth, 5), kept)


@pytest.mark.also_as_on_a_gpu
def test_a_mask_is_cut_from_shadows_as_its_params_change(renderer):
    scene = scene_of(rectangle(), wl.Material(color=WHITE), replace(SUN, shadows=True), ambient=BLACK)
    screen = scene.add(rectangle(1.5, 4.5, -2, 2, z=4))  # out of view; its shadow falls 3 to the left

    for edge in (3, 2.5):
        screen.material = wl.Material(surface=DISSOLVE.with_params(edge=edge), alpha="mask")
        assert_light(picture(renderer, scene), 0.8 * (POINTS[..., :1] > edge - 3))


def test_params_of_each_type_and_new_values_compile_nothing(renderer, monkeypatch):
    surface = wl.Surface(
        "out.albedo = params.tint.rgb * vec3f(params.one, params.two.y, params.three.z * params.four.w);",
        params={"one": 1, "two": (0, 0.5), "three": (0, 0, 0.8), "four": (0, 0, 0, 0.5), "tint": "#c080ff"},
    )
    scene = scene_of(rectangle(), unlit(surface=surface))
    assert_light(picture(renderer, scene), decoded(np.divide((192, 128, 255), 255)) * (1, 0.5, 0.4))

    for name in ("create_shader_module", "create_render_pipeline", "create_compute_pipeline"):
        monkeypatch.setattr(renderer._engine.gpu.device, name, lambda **_: pytest.fail("it compiled"))
    for one in (0.2, 0.7, 0):
        scene.nodes[0].material = unlit(surface=surface.with_params(one=one, two=(1, 0.25), tint="white"))
        assert_light(picture(renderer, scene), (one, 0.25, 0.4))


def test_sample_filters_as_the_uvs_change_and_the_others_as_they_are_told(renderer):
    surface = wl.Surface(
        """
        let on_a_stripe = vec2f(1.5 / 64.0, 0.5);
        out.albedo = vec3f(
            sample(textures.stripes, on_a_stripe).r,
            sample_grad(textures.stripes, on_a_stripe, params.step.xy, params.step.yx).r,
            lookup(textures.stripes, on_a_stripe).r,
        );
        """,
        params={"step": (0, 0)},
        textures={"stripes": STRIPES},
    )

    assert_rgb(shown(renderer, surface), (127.5, 255, 255), 1.5)
    assert_rgb(shown(renderer, surface.with_params(step=(0.25, 0))), (127.5, 127.5, 255), 1.5)


def test_textures_keep_their_samplers_and_only_colours_are_decoded(renderer):
    ramp = wl.Texture([[40, 200]], wrap="clamp", filter="nearest", transform=[(2, 0, 0), (0, 1, 0)])
    surface = wl.Surface(
        "out.albedo = vec3f(sample(textures.ramp, in.uv).r, sample(textures.numbers, in.uv).gb);",
        textures={"ramp": ramp, "numbers": wl.Texture(texel(0, 51, 153), data=True)},
    )
    color = picture(renderer, scene_of(rectangle(), unlit(surface=surface)))

    red = decoded(np.where(UV[..., 0] < 0.25, 40, 200) / 255)
    assert_light(color, np.stack(np.broadcast_arrays(red, 0.2, 0.6), axis=-1))


def test_unpack_normal_reads_a_normal_map(renderer):
    bumps = wl.Texture(texel(191, 96, 230), data=True)
    surface = wl.Surface(
        "out.normal = unpack_normal(in, sample(textures.bumps, in.uv));", textures={"bumps": bumps}
    )
    mirrored = rectangle(uvs=[(1, 1), (0, 1), (0, 0), (1, 0)])
    normal = shoot(renderer, scene_of(mirrored, wl.Material(surface=surface)), outputs=("normal",)).normal

    expected = unit(np.array([191, 96, 230]) / 127.5 - 1) * (-1, 1, 1)
    np.testing.assert_allclose(normal, np.broadcast_to(expected, normal.shape), atol=3e-3)


@pytest.mark.parametrize("per_vertex", [False, True], ids=["per_pixel", "per_vertex"])
def test_a_lighting_has_params_and_textures(renderer, per_vertex):
    lighting = wl.Lighting(
        "return params.gain * lookup(textures.ramp, vec2f(dot(n, l), 0.5)).rgb;",
        params={"gain": 0.5},
        textures={"ramp": wl.Texture([[(255, 0, 0), (50, 100, 200)]], filter="nearest")},
    )
    scene = scene_of(rectangle(), wl.Material(lighting=lighting, per_vertex=per_vertex), SUN, ambient=BLACK)

    assert_light(picture(renderer, scene), 0.5 * decoded(np.divide((50, 100, 200), 255)))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("let a = 1.0;\n/* two\nlines */\nout.albedo = mistake;", 4),
        ("\nout.albedo.r = params.missing;", 2),
        ("fn surface(in: SurfaceInput, given: SurfaceOutput) -> SurfaceOutput {\n\n  return +* given;\n}", 3),
    ],
    ids=["body", "param", "function"],
)
def test_a_compile_error_names_the_users_line_and_harms_nothing(renderer, text, line):
    with pytest.raises(ValueError, match=rf"(?s)surface does not compile.*wgsl:{line}:\d+"):
        shown(renderer, wl.Surface(text, params={"given": 1}))

    assert_rgb(shown(renderer, None), 255)


def test_a_users_names_may_be_the_librarys_or_those_of_members(renderer):
    surface = wl.Surface(
        """
        const LINEAR = 0.25;
        const alpha = 0.5;
        struct Material { shade: f32 }
        fn unit(x: f32) -> f32 { return x * params.unit; }
        fn shade(material: Material) -> f32 { return material.shade; }
        fn surface(in: SurfaceInput, given: SurfaceOutput) -> SurfaceOutput {
            var out = given;
            out.albedo = vec3f(unit(LINEAR), shade(Material(alpha)), lookup(textures.loop, in.uv).r);
            out.alpha = 2.0 * alpha;
            return out;
        }
        """,
        params={"unit": 3},
        textures={"loop": texel(51)},
    )

    assert_rgb(shown(renderer, surface), (191.25, 127.5, 51), 1.5)


def test_several_surfaces_and_lightings_share_a_scene(renderer):
    flat = wl.Surface("out.albedo = vec3f(params.level);", params={"level": 0.2})
    mapped = wl.Surface("out.albedo = sample(textures.level, in.uv).rgb;", textures={"level": texel(153)})
    dimmed = wl.Lighting("return albedo * params.level;", params={"level": 0.5})
    materials = [
        wl.Material(surface=flat),
        wl.Material(surface=flat.with_params(level=0.9), lighting=dimmed),
        wl.Material(surface=mapped, lighting=dimmed.with_params(level=0.25)),
        wl.Material(),
    ]
    scene = wl.Scene(ambient=BLACK, color_space="gamma")
    scene.add(SUN)
    for left, material in zip((-1, -0.5, 0, 0.5), materials, strict=True):
        scene.add(rectangle(left, left + 0.5), material=material)

    assert_rgb(picture(renderer, scene), 255 * np.repeat([0.16, 0.45, 0.15, 0.8], 4)[:, None], 1.5)
