"""glTF's materials beyond colour, emission and alpha."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import TRIANGLE, Gltf, image_bytes, mesh_nodes, only_node
from wgpu_lambert.color import linear_from_srgb, srgb_from_linear
from wgpu_lambert.loading.files import textures
from wgpu_lambert.shading.texture import decode_together

SURFACE = {"TEXCOORD_0": TRIANGLE[:, :2], "NORMAL": [[0, 0, 1]] * 3}
TANGENTS = {**SURFACE, "TANGENT": [[1, 0, 0, 1]] * 3}
GLASS = {"transmissionFactor": 1}
SMOOTH = {"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0}}
VOLUME = {"thicknessFactor": 0.004, "attenuationDistance": 0.002, "attenuationColor": [0.5, 1, 0]}


def extended(**layers):
    return {"extensions": {f"KHR_materials_{name}": layer for name, layer in layers.items()}}


@pytest.fixture
def gltf():
    return Gltf()


@pytest.fixture
def image(gltf):
    """Add a texture of these pixels, and return a reference to it."""
    return lambda pixels=(((9, 8, 7),),), **fields: {"index": gltf.texture(image_bytes(pixels)), **fields}


@pytest.fixture
def node(load, gltf):
    """Show a triangle of this material, and return its node."""

    def shown(material, attributes=SURFACE, materials="file", **primitive):
        gltf.show(
            mesh=gltf.mesh(TRIANGLE, attributes, material=gltf.add("materials", **material), **primitive)
        )
        return only_node(load("a.glb", gltf.glb(), materials=materials))

    return shown


def test_the_default_material_is_a_rough_metal(node):
    material = node({}).material
    assert (material.lighting, material.metallic, material.roughness) == ("pbr", 1, 1)
    assert material.reflectance == (0.04,) * 3


def test_each_map_and_factor_reaches_its_field(node, image, gltf):
    names = ["normal", "occlusion", "metallic_roughness", "transmission", "thickness", "sheen"]
    maps = {name: image([[[index, 0, 0]]]) for index, name in enumerate(names)}
    fields = extended(
        transmission={"transmissionFactor": 0.75, "transmissionTexture": maps["transmission"]},
        volume={**VOLUME, "thicknessTexture": maps["thickness"]},
        sheen={
            "sheenColorFactor": [0.5, 0, 1],
            "sheenRoughnessFactor": 0.3,
            "sheenColorTexture": maps["sheen"],
        },
    )
    gltf.json["extensionsRequired"] = list(fields["extensions"])
    fields["normalTexture"] = {**maps["normal"], "scale": -2}
    fields["occlusionTexture"] = {**maps["occlusion"], "strength": 0.5}
    fields["pbrMetallicRoughness"] = {
        "metallicFactor": 0.25,
        "roughnessFactor": 7,
        "metallicRoughnessTexture": maps["metallic_roughness"],
    }
    material = node(fields).material
    loaded = [getattr(material, f"{name}_texture") for name in names]
    assert not any(each.is_decoded for each in loaded)
    assert [each.pixels[0, 0, 0] for each in loaded] == [0, 1, 2, 3, 4, 5]
    assert (material.normal_scale, material.occlusion_strength) == (-2, 0.5)
    assert (material.metallic, material.roughness, material.transmission) == (0.25, 1, 0.75)
    assert (material.alpha, material.sheen_roughness) == ("opaque", 0.3)
    assert_allclose(linear_from_srgb(material.sheen), (0.5, 0, 1), atol=1e-6)


def test_lambert_reads_no_other_map_and_no_tangents(node, gltf):
    missing = {"index": gltf.add("textures", source=gltf.add("images", uri="gone.png"))}
    fields = {"normalTexture": missing, **extended(clearcoat={"clearcoatFactor": 1}, transmission=GLASS)}
    shown = node(fields, TANGENTS, materials="lambert")
    assert shown.material == wl.Material(cull="back", alpha="opaque")
    assert shown.mesh.tangents is None


def test_an_unknown_rule_for_materials_is_refused(node):
    with pytest.raises(ValueError, match="materials"):
        node({}, materials="pbr")


@pytest.mark.parametrize(
    ("fields", "mode", "lighting"), [(extended(unlit={}), 4, "unlit"), ({}, 0, "lambert")]
)
def test_unlit_surfaces_and_points_have_no_finish(node, image, fields, mode, lighting):
    material = node({"normalTexture": image(), **fields}, mode=mode).material
    assert (material.lighting, material.normal_texture) == (lighting, None)


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ({"ior": {"ior": 3}}, [0.25] * 3),
        ({"ior": {"ior": 0}}, [1] * 3),
        ({"specular": {"specularFactor": 0.5, "specularColorFactor": [50, 1, 0]}}, [0.5, 0.02, 0]),
    ],
)
def test_ior_and_specular_give_the_reflectance(node, layers, expected):
    assert_allclose(node(extended(**layers)).material.reflectance, expected)


def test_a_volume_tints_by_its_thickness_in_the_world(load, gltf):
    glass = gltf.add("materials", doubleSided=True, **SMOOTH, **extended(transmission=GLASS, volume=VOLUME))
    mesh = gltf.mesh(material=glass)
    gltf.show(mesh=mesh).show(
        scale=[3, 3, 3], children=[gltf.add("nodes", mesh=mesh, scale=[-0.5, 0.5, 0.5])]
    )
    plain, scaled = mesh_nodes(load("a.glb", gltf.glb()))
    assert plain.mesh is scaled.mesh
    assert plain.material.cull == "back"
    # The light crosses two attenuation distances, and three at a scale of 1.5.
    assert_allclose(linear_from_srgb(plain.material.transmission_color), (1 / 4, 1, 0), atol=1e-6)
    assert_allclose(linear_from_srgb(scaled.material.transmission_color), (1 / 8, 1, 0), atol=1e-6)


def test_what_scatters_is_painted_and_not_dark_glass(node):
    scatter = {"scatterStrengthFactor": 0.75, "multiscatterColorFactor": [0.2, 0.6, 1]}
    with pytest.warns(wl.LoadWarning, match="subsurface scattering"):
        material = node(SMOOTH | extended(transmission={"transmissionFactor": 1}, scatter=scatter)).material
    assert material.transmission == 0.25
    assert_allclose(linear_from_srgb(material.color[:3]), (0.4, 0.7, 1), atol=1e-6)


def test_a_specular_factor_that_is_meant_for_a_texture_adds_no_shine(node, image):
    specular = {"specularColorFactor": [10, 10, 0.5], "specularColorTexture": image()}
    with pytest.warns(wl.LoadWarning, match="specular textures"):
        assert_allclose(node(SMOOTH | extended(specular=specular)).material.reflectance, (0.04, 0.04, 0.02))


@pytest.mark.parametrize("absent", ["thicknessFactor", "attenuationDistance"])
def test_a_thin_or_clear_volume_has_no_tint(node, absent):
    volume = {name: value for name, value in VOLUME.items() if name != absent}
    assert node(SMOOTH | extended(transmission=GLASS, volume=volume)).material.transmission_color == (1, 1, 1)


@pytest.mark.parametrize(
    ("attributes", "has_map", "kept"),
    [(TANGENTS, True, True), (TANGENTS, False, False), ({**TANGENTS, "NORMAL": None}, True, False)],
)
def test_tangents_are_read_beside_normals_and_a_normal_map(node, image, attributes, has_map, kept):
    attributes = {name: values for name, values in attributes.items() if values is not None}
    mesh = node({"normalTexture": image()} if has_map else {}, attributes).mesh
    assert (mesh.tangents is not None) == kept


def test_tangents_are_morphed_and_skinned(load, gltf, image):
    skin = {"JOINTS_0": gltf.accessor([[0] * 4] * 3, "u1"), "WEIGHTS_0": [[1, 0, 0, 0]] * 3}
    mesh = gltf.mesh(
        TRIANGLE,
        TANGENTS | skin,
        material=gltf.add("materials", normalTexture=image()),
        targets=[{"TANGENT": gltf.accessor([[0, 2, 0]] * 3)}],
    )
    gltf.show(scale=[-3, 4, 1]).show(mesh=mesh, weights=[0.5], skin=gltf.add("skins", joints=[0]))
    # (1, 0, 0) is morphed to (1, 1, 0), and stretched to (-3, 4, 0) by a joint that mirrors.
    assert_allclose(only_node(load("a.glb", gltf.glb())).mesh.tangents, [[-0.6, 0.8, 0, -1]] * 3, atol=1e-6)


def test_two_sets_of_uvs_are_kept_and_a_third_warns(node, image):
    moved = {"KHR_texture_transform": {"offset": [0.5, 0], "texCoord": 2}}
    fields = {
        "pbrMetallicRoughness": {"baseColorTexture": image(), "metallicRoughnessTexture": image()},
        "normalTexture": image(extensions=moved),
        "occlusionTexture": image(texCoord=1),
    }
    with pytest.warns(wl.LoadWarning, match="third set"):
        shown = node(fields, {**SURFACE, "TEXCOORD_1": [[1, 1]] * 3, "TEXCOORD_2": [[2, 2]] * 3})
    assert_array_equal(shown.mesh.uvs2, [[2, 2]] * 3)
    assert_array_equal(shown.material.normal_texture.transform, [[1, 0, 0.5], [0, 1, 0]])
    assert (shown.material.normal_texture.uv_set, shown.material.metallic_roughness_texture.uv_set) == (1, 0)
    assert shown.material.occlusion_texture is None


def test_a_map_without_uvs_is_dropped(node, image):
    assert node({"normalTexture": image()}, {}).material.normal_texture is None


def test_glossy_factors_keep_their_reflectance(node):
    glossy = {"diffuseFactor": [1, 0, 0, 1], "specularFactor": [0.1, 0.2, 0.3], "glossinessFactor": 0.75}
    material = node(extended(pbrSpecularGlossiness=glossy)).material
    assert (material.color, material.reflectance) == ((1, 0, 0, 1), (0.1, 0.2, 0.3))
    assert (material.metallic, material.roughness) == (0, 0.25)


def test_glossy_gold_is_a_metal(node):
    glossy = {"diffuseFactor": [0, 0, 0, 0.5], "specularFactor": [1, 0.766, 0.336]}
    material = node(extended(pbrSpecularGlossiness=glossy)).material
    assert (material.metallic, material.roughness, material.color[3]) == (1, 0, 0.5)
    assert_allclose(linear_from_srgb(material.color[:3]), (1, 0.766, 0.336), atol=1e-6)


def test_glossy_maps_give_back_the_metal_and_roughness_that_they_stand_for(node, image):
    base = np.array([[0.8, 0.1, 0.1], [0.9, 0.7, 0.3], [0.3, 0.5, 0.4]])
    metallic, alpha, gloss = np.array([[0], [1], [0.5]]), [255, 0, 40], [0, 100, 254]
    specular = 0.04 * (1 - metallic) + base * metallic
    diffuse = base * (1 - metallic) * 0.96 / (1 - specular.max(axis=1, keepdims=True))
    diffuse, specular = (np.rint(255 * srgb_from_linear(each)) for each in (diffuse, specular))
    glossy = {
        "diffuseTexture": image([np.column_stack([diffuse, alpha])] * 2),
        "specularGlossinessTexture": image([np.column_stack([specular, gloss])]),
        "glossinessFactor": 0.5,
    }
    material = pickle.loads(pickle.dumps(node(extended(pbrSpecularGlossiness=glossy)).material))
    assert (material.metallic, material.roughness, material.color) == (1, 1, (1, 1, 1, 1))
    color, finish = material.texture.pixels[1], material.metallic_roughness_texture.pixels[1]
    assert_allclose(color[:, :3], 255 * srgb_from_linear(base), atol=2)
    assert_array_equal(color[:, 3], alpha)
    assert_allclose(finish[:, 2], 255 * metallic[:, 0], atol=3)
    assert_array_equal(finish[:, 1], [255, 205, 128])


def test_a_glossy_map_on_other_uvs_gives_only_roughness(node, image):
    glossy = {
        "diffuseTexture": image(),
        "specularGlossinessTexture": image([[[255, 255, 255, 55]]], texCoord=1),
    }
    with pytest.warns(wl.LoadWarning, match="specular colours"):
        material = node(
            extended(pbrSpecularGlossiness=glossy), {**SURFACE, "TEXCOORD_1": [[0, 0]] * 3}
        ).material
    assert (material.metallic, material.metallic_roughness_texture.pixels[0, 0, 1]) == (0, 200)


def test_one_warning_names_all_that_is_left_out(node, image):
    fields = extended(
        clearcoat={"clearcoatFactor": 1},
        iridescence={"iridescenceFactor": 1},
        anisotropy={"anisotropyStrength": 0.5},
        diffuse_transmission={"diffuseTransmissionFactor": 0.5},
        dispersion={"dispersion": 0.4},
        specular={"specularTexture": image()},
        transmission=GLASS,
        volume={"thicknessFactor": 0.5},
    )
    with pytest.warns(wl.LoadWarning) as caught:
        node({"pbrMetallicRoughness": {"metallicFactor": 0}, **fields})
    assert [each.message.reason.partition(": ")[2] for each in caught] == [
        "anisotropy, clearcoat, diffuse transmission, dispersion, iridescence, refraction, "
        "specular textures, the blur of rough glass"
    ]


@pytest.mark.parametrize(
    "layers",
    [
        {"clearcoat": {"clearcoatRoughnessFactor": 1}, "iridescence": {}, "anisotropy": {}},
        {"specular": {"specularFactor": 0, "specularColorTexture": {"index": 0}}},
        {"volume": {"thicknessFactor": 1}, "dispersion": {"dispersion": 1}},
        {"transmission": GLASS, "volume": {"thicknessFactor": 1}, "ior": {"ior": 1}},
    ],
)
def test_what_would_change_nothing_does_not_warn(node, layers):
    assert (
        node({"pbrMetallicRoughness": {"metallicFactor": 0}, **extended(**layers)}).material.lighting == "pbr"
    )


@pytest.mark.parametrize("is_color_too", [False, True])
def test_an_image_in_several_slots_is_decoded_once(node, image, monkeypatch, is_color_too):
    calls, decode = [], textures.channels_or_cause
    monkeypatch.setattr(textures, "channels_or_cause", lambda data: calls.append(data) or decode(data))
    shared = image([[[10, 20, 30, 0]]])
    metal = {"metallicRoughnessTexture": shared} | ({"baseColorTexture": shared} if is_color_too else {})
    material = node(
        {"normalTexture": shared, "occlusionTexture": shared, "pbrMetallicRoughness": metal}
    ).material
    assert len(calls) == is_color_too
    maps = [material.normal_texture, material.occlusion_texture, material.metallic_roughness_texture]
    decode_together(maps)
    assert len(calls) == 1
    assert all(each.pixels is maps[0].pixels for each in maps)
    assert_array_equal(maps[0].pixels, [[[10, 20, 30, 0]]])


def test_a_map_can_be_copied_before_and_after_it_is_decoded(node, image):
    material = node({"normalTexture": image()}).material
    for _ in range(2):
        for other in (pickle.loads(pickle.dumps(material)), copy.deepcopy(material), replace(material)):
            assert_array_equal(other.normal_texture.pixels, [[[9, 8, 7, 255]]])


def test_a_map_that_proves_damaged_warns_when_it_is_read_and_does_nothing(node, gltf):
    cut = {"index": gltf.texture(image_bytes()[:50])}
    material = node({"normalTexture": cut, "occlusionTexture": cut}).material
    with pytest.warns(wl.LoadWarning, match=r"a\.glb.*image 0.*damaged"):
        assert (material.normal_texture.pixels == (128, 128, 255, 255)).all()
    assert (material.occlusion_texture.pixels == 255).all()


def test_a_map_that_is_not_in_the_file_warns(node):
    with pytest.warns(wl.LoadWarning, match="texture 3 is left out"):
        assert node({"normalTexture": {"index": 3}}).material.normal_texture is None


def test_a_factor_of_the_wrong_type_is_named(node):
    with pytest.raises(wl.LoadError, match="roughnessFactor should be a number"):
        node({"pbrMetallicRoughness": {"roughnessFactor": "high"}})


def test_glass_warns_of_blur_only_if_its_map_is_rough(node, image, gltf):
    def glass(roughness):
        gltf.json["scenes"][0]["nodes"].clear()
        metal = {"metallicRoughnessTexture": image([[[0, roughness, 0]]])}
        return node({"pbrMetallicRoughness": metal, **extended(transmission=GLASS)})

    assert glass(20).material.transmission == 1
    with pytest.warns(wl.LoadWarning, match="blur"):
        glass(200)
