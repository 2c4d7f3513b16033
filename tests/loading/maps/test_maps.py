"""Normal, bump, occlusion, metal and roughness maps in OBJ and COLLADA."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import wgpu_lambert as wl
from tests.support.model_files import (
    SQUARE,
    collada,
    collada_primitive,
    collada_source,
    image_bytes,
    only_node,
    write,
)

OBJ = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"
TILTED = np.full((4, 4, 3), (204, 128, 230))


@pytest.fixture
def mtl(load, tmp_path):
    """Load a material of these statements, beside PNG files of these pixels."""

    def material(statements, materials="file", **images):
        for name, pixels in images.items():
            write(tmp_path / f"{name}.png", image_bytes(pixels))
        write(tmp_path / "a.mtl", f"newmtl paint\n{statements}\n")
        return only_node(load("a.obj", OBJ, materials=materials)).material

    return material


@pytest.fixture
def dae(load, tmp_path):
    """Load a material whose bump map is `TILTED`, on a triangle with two sets of UVs."""

    def material(texcoord="second", diffuse="", binding="", **options):
        write(tmp_path / "n.png", image_bytes(TILTED))
        uvs = "".join(f'<input semantic="TEXCOORD" source="#uvs" offset="0" set="{each}"/>' for each in "01")
        amount = '<extra><technique profile="MAX3D"><amount>0.5</amount></technique></extra>'
        texture = f'<texture texture="n" texcoord="{texcoord}">{amount}</texture>'
        bump = f'<bump bumptype="HEIGHTFIELD">{texture}</bump>'
        content = collada(
            collada_source("uvs", SQUARE[:, :2]) + collada_primitive(body=f"{uvs}<p>0 1 2</p>"),
            libraries='<library_images><image id="n"><init_from>n.png</init_from></image></library_images>',
            shader=f'<phong>{diffuse}</phong><extra><technique profile="FCOLLADA">{bump}</technique></extra>',
        ).replace("</instance_material>", f"{binding}</instance_material>")
        return only_node(load("a.dae", content, **options)).material

    return material


def vectors(texture):
    return texture.pixels[..., :3] / 127.5 - 1


@pytest.mark.parametrize(
    ("statement", "scale"),
    [
        ("norm n.png", 1),
        ("map_Kn n.png", 1),
        ("map_Bump -bm 0,5 n.png", 0.5),
        ("bump n.png -bm 2", 2),
        ("norm n.png\nbump gone.png", 1),
    ],
)
def test_a_normal_map_is_kept_under_any_keyword(mtl, statement, scale):
    material = mtl(statement, n=TILTED)
    assert (material.lighting, material.normal_scale) == ("lambert", scale)
    assert not material.normal_texture.is_decoded
    assert_array_equal(material.normal_texture.pixels[..., :3], TILTED)


@pytest.mark.parametrize("background", [0, 128, 255])
def test_normals_are_known_amid_an_atlass_background(mtl, background):
    atlas = np.full((12, 12, 3), background)
    atlas[:4, :4] = TILTED
    assert_array_equal(mtl("bump n.png", n=atlas).normal_texture.pixels[..., :3], atlas)


@pytest.mark.parametrize("color", [(201, 201, 201), (150, 90, 40), (0, 0, 0)])
def test_an_even_grey_or_photograph_is_flat(mtl, color):
    assert (
        mtl("bump n.png", n=np.full((4, 4, 3), color)).normal_texture.pixels == (128, 128, 255, 255)
    ).all()


def test_a_height_maps_normals_lean_downhill(mtl):
    rows, columns = np.mgrid[:6, :200]
    heights = (10 * columns + 20 * rows).clip(0, 255)
    # White is 2 texels high. The ground rises to the right and down the image, so normals lean left and up.
    expected = np.array([-10 * 2 / 255, 20 * 2 / 255, 1])
    normals = vectors(mtl("bump -clamp on h.png", h=heights).normal_texture)
    assert_allclose(normals[2, 3], expected / np.linalg.norm(expected), atol=1 / 255)


def test_a_noisy_height_map_is_not_all_cliffs(mtl):
    normals = vectors(
        mtl("bump h.png", h=np.random.default_rng(0).integers(0, 256, (8, 1000))).normal_texture
    )
    slopes = np.linalg.norm(normals[..., :2], axis=2) / normals[..., 2]
    assert np.sqrt(np.mean(slopes**2)) == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(
    ("statements", "counts"),
    [
        ("map_AO wood.png", True),
        ("map_Ka wood_ao.png", True),
        ("map_Ka wood.png", False),
        ("map_Ka chaos.png", False),
        ("map_Ka wood_ao.png\nmap_Kd wood_ao.png", False),
    ],
)
def test_an_ambient_map_is_occlusion_only_if_it_is_named_so(mtl, statements, counts):
    assert (mtl(statements, wood=[[9]], wood_ao=[[9]], chaos=[[9]]).occlusion_texture is not None) == counts


@pytest.mark.parametrize(
    ("statements", "metallic", "roughness", "texel"),
    [
        ("Pr 0.25\nPm 2", 1, 0.25, None),
        ("Pm 0.5\nNs 250", 0.5, 0.5, None),
        ("Pr 0\nPm 0.5\nmap_Pr rough.png", 0.5, 1, [40, 255]),
        ("map_Pr rough.png\nmap_Pm metal.png", 1, 1, [40, 90]),
        ("map_Pr both.png\nmap_Pm both.png", 1, 1, [2, 3]),
        ("map_Pr -imfchan r both.png", 0, 1, [1, 255]),
    ],
)
def test_the_pbr_extension_gives_metal_and_roughness(mtl, statements, metallic, roughness, texel):
    material = mtl(statements, rough=[[40]], metal=[[90] * 2] * 2, both=[[[1, 2, 3]]])
    assert (material.lighting, material.metallic, material.roughness) == ("pbr", metallic, roughness)
    texture = material.metallic_roughness_texture
    assert (texture and texture.pixels[-1, -1, 1:3].tolist()) == texel


def test_lambert_looks_for_no_map(mtl, dae):
    assert mtl("Pr 0\nbump gone.png\nmap_ao gone.png", materials="lambert") == wl.Material()
    assert dae(materials="lambert").normal_texture is None


def test_a_missing_map_warns(mtl):
    with pytest.warns(wl.LoadWarning, match=r"gone\.png"):
        assert mtl("map_Pm gone.png").metallic == 0


@pytest.mark.parametrize("kind", ["16-bit", "palette", "transparent"])
def test_a_maps_values_do_not_depend_on_how_they_are_stored(mtl, tmp_path, kind):
    greys, stream = np.array([[0, 1, 128, 255]], np.uint8), io.BytesIO()
    if kind == "16-bit":
        image = Image.fromarray(greys.astype(np.uint16) * 257)
    elif kind == "palette":
        image = Image.frombytes("P", (4, 1), bytes(range(4)))
        image.putpalette(greys.repeat(3).tobytes())
        image.info["transparency"] = 2
    else:
        image = Image.fromarray(np.dstack([greys] * 3 + [0 * greys]))
    image.save(stream, "PNG")
    write(tmp_path / "o.png", stream.getvalue())
    assert_array_equal(mtl("map_ao o.png").occlusion_texture.pixels[..., 0], greys)


def test_a_collada_bump_map_is_read_with_its_amount(dae):
    material = dae()
    assert (material.lighting, material.normal_scale) == ("lambert", 0.5)
    assert_array_equal(material.normal_texture.pixels[..., :3], TILTED)


def test_a_collada_bump_map_on_other_uvs_warns(dae):
    diffuse = '<diffuse><texture texture="n" texcoord="first"/></diffuse>'
    binding = '<bind_vertex_input semantic="first" input_semantic="TEXCOORD" input_set="0"/>'
    assert dae("first", diffuse, binding).normal_texture is not None
    with pytest.warns(wl.LoadWarning, match="second set of UVs"):
        assert dae("second", diffuse, binding).normal_texture is None
