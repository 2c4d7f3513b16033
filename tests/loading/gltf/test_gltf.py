import math
import re

import DracoPy
import meshopt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import (
    RED_ABOVE_BLUE,
    SQUARE,
    TRIANGLE,
    Gltf,
    area_vectors,
    front_view,
    image_bytes,
    only_node,
    triangles,
    write,
)

QUARTER_TURN_ABOUT_Z = [0, 0, 0.5**0.5, 0.5**0.5]
UVS = {"TEXCOORD_0": TRIANGLE[:, :2]}
HALF = 0.735357  # linear 0.5 as sRGB


@pytest.fixture
def gltf():
    return Gltf()


@pytest.fixture
def shown(load, gltf):
    """Show one primitive, and return its node."""
    return lambda *args, **fields: only_node(load("a.glb", gltf.show(mesh=gltf.mesh(*args, **fields)).glb()))


def test_nested_nodes_put_each_part_in_its_place(load, gltf):
    mesh = gltf.mesh()
    hand = gltf.add("nodes", name="hand", mesh=mesh, matrix=[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 3, 0, 0, 1])
    gltf.add("nodes", name="in no scene", mesh=mesh)
    gltf.show(
        name="arm",
        mesh=mesh,
        children=[hand],
        translation=[0, 0, 5],
        rotation=QUARTER_TURN_ABOUT_Z,
        scale=[2, 1, 1],
    )
    scene = load("a.glb", gltf.glb())
    expected = [[[0, 0, 5], [0, 2, 5], [-1, 0, 5]], [[0, 6, 5], [0, 8, 5], [-1, 6, 5]]]
    assert_allclose(triangles(scene), expected, atol=1e-12)
    arm, hand = scene.nodes
    assert (arm.name, hand.name, hand.parent.id) == ("arm", "hand", arm.id)
    assert arm.mesh is hand.mesh


def test_only_the_default_scene_and_its_visible_nodes_are_drawn(load, gltf):
    mesh = gltf.mesh()
    hidden = gltf.add(
        "nodes",
        children=[gltf.add("nodes", mesh=mesh)],
        extensions={"KHR_node_visibility": {"visible": False}},
    )
    gltf.show(mesh=mesh).json["scene"] = gltf.add(
        "scenes", nodes=[hidden, gltf.add("nodes", mesh=mesh, translation=[0, 0, 1])]
    )
    assert_array_equal(triangles(load("a.glb", gltf.glb())), [TRIANGLE + np.array([0, 0, 1])])


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (0, [[0], [1], [3], [2]]),
        (1, [[0, 1], [3, 2]]),
        (2, [[0, 1], [1, 3], [3, 2], [2, 0]]),
        (3, [[0, 1], [1, 3], [3, 2]]),
        (4, [[0, 1, 3]]),
        (5, [[0, 1, 3], [1, 2, 3]]),
        (6, [[0, 1, 3], [0, 3, 2]]),
    ],
)
def test_primitive_modes(gltf, shown, mode, expected):
    shape = shown(SQUARE, indices=gltf.accessor([0, 1, 3, 2], "u1"), mode=mode).geometry.shape
    assert_array_equal(shape.vertices[shape.layout.topology.primitives], SQUARE[expected])


@pytest.mark.parametrize("stored", [True, False])
def test_sparse_values_replace_the_stored_ones_or_zeros(gltf, shown, stored):
    sparse = {
        "count": 2,
        "indices": {"bufferView": gltf.view(b"\0\2"), "componentType": 5121},
        "values": {"bufferView": gltf.view(np.float32([0, 0, 3, 0, 4, 0]).tobytes())},
    }
    mesh = shown(gltf.accessor(TRIANGLE, stored=stored, sparse=sparse)).mesh
    assert_array_equal(mesh.vertices, [[0, 0, 3], [stored, 0, 0], [0, 4, 0]])


def test_quantized_and_interleaved_attributes(gltf, shown):
    rows = np.zeros(3, [("position", "<i2", 4), ("normal", "i1", 4), ("uv", "<u2", 2)])
    rows["position"][:, :3], rows["normal"], rows["uv"] = TRIANGLE * -300, (0, -128, 0, 0), (65535, 13107)
    view = gltf.view(rows.tobytes(), byteStride=16)
    attributes = {
        "NORMAL": gltf.accessor(TRIANGLE, "i1", bufferView=view, byteOffset=8, normalized=True),
        "TEXCOORD_0": gltf.accessor(rows["uv"], "u2", bufferView=view, byteOffset=12, normalized=True),
    }
    mesh = shown(gltf.accessor(TRIANGLE, "i2", bufferView=view), attributes).mesh
    assert_array_equal(mesh.vertices, TRIANGLE * -300)
    assert_allclose(np.hstack([mesh.normals, mesh.uvs]), [[0, -1, 0, 1, 0.2]] * 3, atol=1e-6)


def test_a_primitive_takes_only_what_it_uses_of_a_shared_accessor(gltf, shown):
    positions = np.arange(300).reshape(100, 3) ** 2
    mesh = shown(positions, {"TEXCOORD_0": positions[:, :2]}, indices=gltf.accessor([70, 5, 9], "u2")).mesh
    assert len(mesh.vertices) == 3
    assert_array_equal(mesh.vertices[mesh.faces[0]], positions[[70, 5, 9]])
    assert_array_equal(mesh.uvs, mesh.vertices[:, :2])


def draco_square(gltf, damage=lambda data: data):
    data = DracoPy.encode(SQUARE, np.array([[0, 1, 2], [0, 2, 3]]), tex_coord=np.float64(SQUARE[:, :2]) / 2)
    ids = {each["attribute_type"]: each["unique_id"] for each in DracoPy.decode(data).attributes}
    packed = {"bufferView": gltf.view(damage(data)), "attributes": {"POSITION": ids[0], "TEXCOORD_0": ids[3]}}
    gltf.json["extensionsRequired"] = ["KHR_draco_mesh_compression"]
    uvs = {"TEXCOORD_0": gltf.accessor(SQUARE[:, :2], stored=False)}
    mesh = gltf.mesh(
        gltf.accessor(SQUARE, stored=False), uvs, extensions={"KHR_draco_mesh_compression": packed}
    )
    return gltf.show(mesh=mesh).glb()


def test_draco(load, gltf):
    scene = load("a.glb", draco_square(gltf))
    assert_allclose(area_vectors(triangles(scene)), [[0, 0, 0.5]] * 2, atol=1e-3)
    assert_allclose(only_node(scene).mesh.uvs, only_node(scene).mesh.vertices[:, :2] / 2, atol=1e-3)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:30], lambda data: data[:11] + b"\xff\xff\xff\xff\x07" * 9]
)
def test_damaged_draco_is_an_error(load, gltf, damage):
    with pytest.raises(wl.LoadError, match="Draco"):
        load("a.glb", draco_square(gltf, damage))


@pytest.mark.parametrize("name", ["EXT_meshopt_compression", "KHR_meshopt_compression"])
def test_meshopt(gltf, shown, name):
    def packed(values, **fields):
        place = gltf.json["bufferViews"][gltf.view(meshopt.encode_gltf_buffer(values, fields["mode"]))]
        return gltf.add(
            "bufferViews",
            buffer=1,
            byteLength=values.nbytes,
            extensions={name: {**place, **fields, "count": len(values)}},
        )

    gltf.json["buffers"] = [{}, {"extensions": {name: {"fallback": True}}}]
    gltf.json["extensionsRequired"] = [name]
    order = np.array([0, 1, 2], np.uint16)
    positions = packed(
        meshopt.encode_filter_exp(TRIANGLE * 3, 12), mode="ATTRIBUTES", byteStride=12, filter="EXPONENTIAL"
    )
    indices = gltf.accessor(order, "u2", bufferView=packed(order, mode="TRIANGLES", byteStride=2))
    mesh = shown(gltf.accessor(TRIANGLE, bufferView=positions), indices=indices).mesh
    assert_array_equal(mesh.vertices[mesh.faces], [TRIANGLE * 3])


def test_instances_are_placed_inside_their_node(load, gltf):
    attributes = {
        "TRANSLATION": gltf.accessor([[0, 0, 0], [0, 0, 2]]),
        "ROTATION": gltf.accessor([[0, 0, 0, 1], QUARTER_TURN_ABOUT_Z]),
        "SCALE": gltf.accessor([[1, 1, 1], [3, 2, 1]]),
    }
    gltf.show(
        mesh=gltf.mesh(),
        translation=[10, 0, 0],
        extensions={"EXT_mesh_gpu_instancing": {"attributes": attributes}},
    )
    scene = load("a.glb", gltf.glb())
    assert scene.triangle_count == 2
    assert_allclose(scene.bounds, [[8, 0, 0], [11, 3, 2]], atol=1e-6)


def test_morph_weights_come_from_the_node_or_else_the_mesh(load, gltf):
    mesh = gltf.mesh(targets=[{"POSITION": gltf.accessor([[0, 0, 4]] * 3)}])
    gltf.json["meshes"][mesh]["weights"] = [0.5]
    scene = load("a.glb", gltf.show(mesh=mesh).show(mesh=mesh, weights=[0.25]).glb())
    assert_array_equal(triangles(scene)[:, :, 2], [[2] * 3, [1] * 3])


def test_a_skin_is_placed_by_its_joints_alone(load, gltf):
    attributes = {
        "NORMAL": [[1, 0, 0]] * 3,
        "JOINTS_0": gltf.accessor([[0, 9, 9, 9], [0, 1, 0, 0], [1, 0, 0, 0]], "u1"),
        "WEIGHTS_0": [[1, 0, 0, 0], [0.5, 0.5, 0, 0], [1, 0, 0, 0]],
    }
    tip = gltf.add("nodes", rotation=QUARTER_TURN_ABOUT_Z)
    gltf.show(translation=[0, 0, 7], children=[tip])
    lowered = np.eye(4)
    lowered[2, 3] = -2
    skin = gltf.add("skins", joints=[tip + 1, tip], inverseBindMatrices=gltf.accessor([np.eye(4), lowered.T]))
    scene = load("a.glb", gltf.show(mesh=gltf.mesh(TRIANGLE, attributes), skin=skin, scale=[9, 9, 9]).glb())
    assert_allclose(triangles(scene), [[[0, 0, 7], [0.5, 0.5, 6], [-1, 0, 5]]], atol=1e-6)
    assert_allclose(only_node(scene).mesh.normals, [[1, 0, 0], [0.5**0.5, 0.5**0.5, 0], [0, 1, 0]], atol=1e-6)


def test_colours_are_linear(gltf, shown):
    material = gltf.add(
        "materials",
        pbrMetallicRoughness={"baseColorFactor": [0.5, 0.001, 1, 0.5]},
        emissiveFactor=[0.5, 0, 0],
    )
    colors = gltf.accessor([[32768, 0, 65535, 32768]] * 3, "u2", normalized=True)
    node = shown(TRIANGLE, {"COLOR_0": colors}, material=material)
    assert_allclose(node.material.color, (HALF, 0.01292, 1, 0.5), atol=1e-6)
    assert_allclose(node.material.emissive, (HALF, 0, 0), atol=1e-6)
    assert_allclose(node.mesh.colors, [[HALF, 0, 1, 0.5]] * 3, atol=1e-4)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, {"alpha": "opaque", "cull": "back", "lighting": "pbr", "flat": True}),
        ({"doubleSided": True, "alphaMode": "BLEND"}, {"alpha": "blend", "cull": "none"}),
        ({"alphaMode": "MASK", "alphaCutoff": 0.25}, {"alpha": "mask", "alpha_cutoff": 0.25}),
        ({"extensions": {"KHR_materials_unlit": {}}}, {"lighting": "unlit"}),
        (
            {"extensions": {"KHR_materials_pbrSpecularGlossiness": {"diffuseFactor": [0, 1, 0, 1]}}},
            {"color": (0, 1, 0, 1)},
        ),
    ],
)
def test_material_settings(gltf, shown, fields, expected):
    material = shown(material=gltf.add("materials", **fields)).material
    assert {name: getattr(material, name) for name in expected} == expected


def test_samplers_and_transforms(gltf, shown):
    texture = gltf.texture(sampler=gltf.add("samplers", wrapS=33071, wrapT=33648, magFilter=9728))
    # The extension's own example: the lower left quarter of the image, turned clockwise.
    transform = {"offset": [0, 1], "rotation": math.pi / 2, "scale": [0.5, 0.5]}
    reference = {"index": texture, "extensions": {"KHR_texture_transform": transform}}
    texture = shown(
        TRIANGLE, UVS, material=gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": reference})
    ).material.texture
    assert (texture.wrap, texture.filter) == (("clamp", "mirror"), "nearest")
    assert_allclose(
        [(0, 0, 1), (1, 0, 1), (1, 1, 1)] @ texture.transform.T, [(0, 1), (0, 0.5), (0.5, 0.5)], atol=1e-12
    )


@pytest.mark.parametrize("sets", [(0, 1), (1, 0), (3, 2)])
def test_each_texture_has_its_own_uv_set(gltf, shown, sets):
    base, glow = ({"index": gltf.texture(), "texCoord": number} for number in sets)
    material = gltf.add(
        "materials",
        pbrMetallicRoughness={"baseColorTexture": base},
        emissiveTexture=glow,
        emissiveFactor=[1, 1, 1],
    )
    node = shown(
        TRIANGLE, {f"TEXCOORD_{number}": np.full((3, 2), number) for number in range(4)}, material=material
    )
    for texture, number in zip((node.material.texture, node.material.emissive_texture), sets, strict=True):
        assert ((node.mesh.uvs, node.mesh.uvs2)[texture.uv_set] == number).all()


def test_many_images_each_reach_their_material_and_only_those_that_are_drawn_are_decoded(load, gltf):
    images = np.random.default_rng(0).integers(0, 256, (6, 40, 40, 3), np.uint8)
    files = [image_bytes(image[: 10 + 5 * number]) for number, image in enumerate(images)]
    cut_short = files[0][:-200]
    for data in (*files, cut_short, files[5][:-200]):
        material = gltf.add(
            "materials",
            pbrMetallicRoughness={"baseColorTexture": {"index": gltf.texture(data)}},
            normalTexture={"index": gltf.texture(cut_short)},
        )
        gltf.add("nodes", mesh=gltf.mesh(TRIANGLE, UVS, material=material))
    unseen = gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": {"index": gltf.texture(b"?")}})
    gltf.add("nodes", mesh=gltf.mesh(TRIANGLE, UVS, material=unseen))
    gltf.json["scenes"] = [{"nodes": list(range(8))}]

    with pytest.warns(wl.LoadWarning) as caught:
        scene = load("a.glb", gltf.glb())

    assert [re.search(r"'image (\d+)'", str(each.message))[1] for each in caught] == ["12", "14"]
    *textures, first_damaged, second_damaged = (node.material.texture for node in scene.nodes if node.mesh)
    assert first_damaged is second_damaged is None
    for number, (texture, image) in enumerate(zip(textures, images, strict=True)):
        assert_array_equal(texture.pixels[..., :3], image[: 10 + 5 * number])
        assert not texture.has_alpha


def test_webp(gltf, shown):
    image = gltf.add("images", bufferView=gltf.view(image_bytes(kind="WEBP", lossless=True)))
    reference = {"index": gltf.add("textures", extensions={"EXT_texture_webp": {"source": image}})}
    node = shown(
        TRIANGLE, UVS, material=gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": reference})
    )
    assert_array_equal(node.material.texture.pixels, RED_ABOVE_BLUE)


@pytest.mark.parametrize(
    ("uri", "stored"), [("my%20%C3%A5", "my \u00e5"), ("my \u00e5", "my \u00e5"), ("50%25", "50%25")]
)
def test_side_files_with_escaped_or_raw_names(load, gltf, tmp_path, uri, stored):
    reference = {"index": gltf.add("textures", source=gltf.add("images", uri=f"{uri}.png"))}
    material = gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": reference})
    gltf.show(mesh=gltf.mesh(TRIANGLE, UVS, material=material))
    write(tmp_path / f"{stored}.png", image_bytes())
    write(tmp_path / f"{stored}.bin", gltf.binary)
    assert_array_equal(
        only_node(load("a.gltf", gltf.text(f"{uri}.bin"))).material.texture.pixels, RED_ABOVE_BLUE
    )


def test_cameras(load, gltf):
    lens = gltf.add("cameras", type="perspective", perspective={"yfov": math.pi / 2, "znear": 0.1})
    flat = gltf.add(
        "cameras", type="orthographic", orthographic={"xmag": 5, "ymag": 5, "znear": 0, "zfar": 9}
    )
    gltf.show(mesh=gltf.mesh()).show(camera=lens, translation=[1, 2, 3]).show(
        camera=flat, rotation=QUARTER_TURN_ABOUT_Z
    )
    first, second = load("a.glb", gltf.glb()).cameras
    assert (first.is_orthographic, second.is_orthographic) == (False, True)
    assert_allclose(first.eyes, [[1, 2, 3]])
    assert_allclose([first.intrinsics(100)[0, 1, 1], second.intrinsics(100)[0, 1, 1]], [50, 10])
    assert_allclose(second.rotations[0], [[0, 1, 0], [1, 0, 0], [0, 0, -1]], atol=1e-12)


def test_lights_come_on_request(load, gltf):
    lights = [
        {"type": "directional", "color": [0.5, 1, 1], "intensity": 2},
        {"type": "spot", "spot": {"outerConeAngle": math.pi / 6}},
        {"type": "point", "intensity": 8, "range": 20},
    ]
    gltf.json["extensions"] = {"KHR_lights_punctual": {"lights": lights}}
    for number in range(3):
        gltf.show(translation=[0.5, 0.5, 2], extensions={"KHR_lights_punctual": {"light": number}})
    data = gltf.show(mesh=gltf.mesh()).glb()
    assert load("a.glb", data).snapshot().lights.uses_key_light
    placed = load("a.glb", data, lights=True).snapshot().lights
    sun, spot, bulb = placed.lights
    assert_allclose([*sun.color, sun.intensity, spot.angle, bulb.range], [HALF, 1, 1, 2, 60, 20], atol=1e-6)
    assert_allclose(placed.directions[0, :2], [[0, 0, -1]] * 2)
    # Two units away, on the model, the file means 8 / 2^2.
    assert bulb.intensity / (1 + 25 * (2 / 20) ** 2) == pytest.approx(2)


def test_a_texture_that_needs_an_optional_extension_warns(load, gltf):
    reference = {"index": gltf.add("textures", extensions={"KHR_texture_basisu": {"source": 0}})}
    material = gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": reference})
    with pytest.warns(wl.LoadWarning, match="KHR_texture_basisu"):
        scene = load("a.glb", gltf.show(mesh=gltf.mesh(TRIANGLE, UVS, material=material)).glb())
    assert scene.triangle_count == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda json: json.update(extensionsRequired=["KHR_texture_basisu"]), "extension KHR_texture_basisu"),
        (lambda json: json["asset"].update(version="1.0"), "glTF 1.0"),
        (lambda json: json["nodes"][0].update(children=[0]), "cycle"),
        (lambda json: json["nodes"][0].update(mesh=-1), "index -1 of 'meshes'"),
        (lambda json: json["accessors"][1].update(count=2), "vertex index 2 is out of range"),
        (lambda json: json["accessors"][1].update(count=10**12), "do not fit"),
        (
            lambda json: json["accessors"][1].update(count=10**9) or json["accessors"][1].pop("bufferView"),
            "limit",
        ),
        (lambda json: json["bufferViews"][1].update(byteLength=10**6), "past the end"),
        (lambda json: json["scenes"][0].update(nodes=[]), "nothing to draw"),
    ],
)
def test_bad_documents(load, gltf, change, message):
    change(gltf.show(mesh=gltf.mesh(indices=gltf.accessor([0, 1, 2], "u1"))).json)
    with pytest.raises(wl.LoadError, match=message):
        load("a.glb", gltf.glb())


def test_every_cut_of_a_glb_is_an_error(load, gltf):
    data = gltf.show(mesh=gltf.mesh()).glb()
    for size in range(1, len(data)):
        with pytest.raises(wl.LoadError, match="cut short"):
            load("a.glb", data[:size])


def test_emissive_strength_lifts_a_dim_texture(load, gltf, renderer):
    material = gltf.add(
        "materials",
        pbrMetallicRoughness={"baseColorFactor": [0, 0, 0, 1]},
        emissiveFactor=[1, 0.5, 0],
        emissiveTexture={"index": gltf.texture(image_bytes([[(137, 137, 137)]]))},
        extensions={"KHR_materials_emissive_strength": {"emissiveStrength": 4}},
    )
    mesh = gltf.mesh(SQUARE, {"TEXCOORD_0": SQUARE[:, :2]}, mode=6, material=material)
    # Level 137 is a quarter of white in linear light.
    picture = front_view(load("a.glb", gltf.show(mesh=mesh).glb()), renderer)
    assert_allclose(picture[16, 16], (255, 255 * HALF, 0, 255), atol=1)


@pytest.mark.parametrize("mode", [0, 1], ids=["points", "lines"])
@pytest.mark.parametrize("uv_set", [0, 1])
def test_points_and_lines_show_texture_plus_emission(load, gltf, hardware, mode, uv_set):
    base = {"baseColorTexture": {"index": gltf.texture(), "texCoord": uv_set}}
    material = gltf.add("materials", pbrMetallicRoughness=base, emissiveFactor=[0, 0.5, 0])
    ends = (np.array([[4, 8], [28, 8], [4, 24], [28, 24]]) + 0.5) / 32
    uvs = {f"TEXCOORD_{uv_set}": [[0.5, 0.75]] * 2 + [[0.5, 0.25]] * 2}
    order = gltf.accessor([2, 3, 0, 1], "u2")
    mesh = gltf.mesh(np.pad(ends, ((0, 0), (0, 1))), uvs, mode=mode, material=material, indices=order)
    picture = front_view(load("a.glb", gltf.show(mesh=mesh).glb()), hardware)
    expected = [(255, 255 * HALF, 0, 255), (0, 255 * HALF, 255, 255)]
    assert_allclose(picture[[7, 23], 16 if mode else 4], expected, atol=1)


@pytest.mark.parametrize("form", [r"\1.0", r"\1e0"])
def test_integers_may_be_written_as_decimals(load, gltf, form):
    mesh = gltf.mesh(SQUARE, indices=gltf.accessor([0, 2, 3], "u2"), mode=4)
    text = re.sub(r"(?<= )(\d+)(?=,?\n)", form, gltf.show(mesh=mesh).text())
    assert_array_equal(triangles(load("a.gltf", text)), [SQUARE[[0, 2, 3]]])


def test_a_camera_under_a_hidden_node_is_kept(load, gltf):
    camera = gltf.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 0.1})
    hidden = {"KHR_node_visibility": {"visible": False}}
    gltf.show(children=[gltf.add("nodes", camera=camera, mesh=gltf.mesh())], extensions=hidden)
    with pytest.warns(wl.LoadWarning, match="all its meshes are hidden"):
        assert len(load("a.glb", gltf.glb()).cameras) == 1
    scene = load("a.glb", gltf.show(mesh=gltf.mesh()).glb())
    assert (len(scene.cameras), scene.triangle_count) == (1, 1)


@pytest.mark.parametrize(
    "name",
    ["KHR_xmp_json_ld", "KHR_animation_pointer", "EXT_lights_image_based", "KHR_materials_volume_scatter"],
)
def test_a_required_extension_for_what_is_not_drawn_is_no_obstacle(gltf, shown, name):
    gltf.json["extensionsRequired"] = [name]
    assert len(shown().mesh.faces) == 1


def test_required_ktx2_is_an_error_only_if_a_drawn_texture_needs_it(gltf, shown):
    gltf.json["extensionsRequired"] = ["KHR_texture_basisu"]
    reference = {"index": gltf.add("textures", extensions={"KHR_texture_basisu": {"source": 0}})}
    with pytest.warns(wl.LoadWarning, match="KTX2"):
        node = shown(TRIANGLE, UVS, material=gltf.add("materials", normalTexture=reference))
    assert node.material.normal_texture is None
    with pytest.raises(wl.LoadError, match="KTX2"):
        shown(
            TRIANGLE,
            UVS,
            material=gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": reference}),
        )


def test_a_value_of_the_wrong_type_is_named(shown):
    with pytest.raises(wl.LoadError, match="/meshes/0/primitives/0/extensions should be an object"):
        shown(extensions=["KHR_draco_mesh_compression"])
