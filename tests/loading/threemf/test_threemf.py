import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import (
    RED_ABOVE_BLUE,
    SQUARE,
    front_view,
    image_bytes,
    mesh_nodes,
    only_node,
    threemf,
    threemf_model,
    threemf_square,
    triangles,
)
from wgpu_lambert.color import linear_from_srgb, srgb_from_linear

HALVES = SQUARE[[[0, 1, 2], [0, 2, 3]]]
BASES = '<basematerials id="2"><base displaycolor="#FF0000"/><base displaycolor="#0000ff33"/></basematerials>'
COLORS = '<m:colorgroup id="3"><m:color color="#00FF00"/><m:color color="#00003333"/></m:colorgroup>'


def assembly(number, *components):
    return f'<object id="{number}"><components>{"".join(components)}</components></object>'


def test_components_in_other_parts_are_placed_by_both_transforms(load):
    turned = '<component p:path="/3D/Objects/A%20b.model" objectid="1" transform="0 1 0 -1 0 0 0 0 1 5 0 0"/>'
    model = threemf_model(
        assembly(1, turned),
        '<item objectid="1" transform="2 0 0 0 2 0 0 0 2 0 0 1"/>',
        'requiredextensions="p"',
    )
    scene = load("a.3mf", threemf(model, {"3D/objects/a b.model": threemf_model(threemf_square(), "")}))
    x, y, z = np.moveaxis(HALVES, -1, 0)
    assert_array_equal(triangles(scene), np.stack([2 * (5 - y), 2 * x, z + 1], axis=-1))
    assert tuple(scene.up) == (0, 0, 1)


def test_a_triangle_overrides_its_objects_colour(load):
    square = threemf_square('pid="2" pindex="1"', second='pid="3" p1="0"')
    mesh = only_node(load("a.3mf", threemf(threemf_model(BASES + COLORS + square)))).mesh
    assert_allclose(mesh.face_colors, [[0, 0, 1, 0.2], [0, 1, 0, 1]], atol=1e-6)


def test_corners_have_their_own_colours(load):
    square = threemf_square('pid="3" pindex="0"', first='p1="1" p2="0" p3="1"')
    mesh = only_node(load("a.3mf", threemf(threemf_model(COLORS + square)))).mesh
    navy, green = [0, 0, 0.2, 1], [0, 1, 0, 1]
    assert_allclose(mesh.colors[mesh.faces], [[navy, green, navy], [green] * 3], atol=1e-6)


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        (
            '<m:multiproperties id="4" pids="2 3"><m:multi pindices="0 1"/></m:multiproperties>',
            srgb_from_linear((0.8, 0, 0.2 * linear_from_srgb(0.2))),
        ),
        (
            '<m:compositematerials id="4" matid="2" matindices="1 0"><m:composite values=".1 .3"/>'
            "</m:compositematerials>",
            (0.75, 0, 0.25),
        ),
    ],
)
def test_layers_and_mixtures(load, group, expected):
    model = threemf_model(BASES + COLORS + group + threemf_square('pid="4" pindex="0"'))
    assert_allclose(
        only_node(load("a.3mf", threemf(model))).mesh.face_colors[:, :3], [expected] * 2, atol=1e-6
    )


def test_textures(load):
    resources = (
        '<m:texture2d id="5" path="/3D/skin.png" tilestyleu="mirror"/><m:texture2dgroup id="6" texid="5">'
        '<m:tex2coord u="0" v="0"/><m:tex2coord u="1" v="0.25"/></m:texture2dgroup>'
    )
    model = threemf_model(resources + threemf_square(second='pid="6" p1="0" p2="1" p3="1"'))
    plain, painted = mesh_nodes(load("a.3mf", threemf(model, {"3D/skin.png": image_bytes()})))
    assert plain.material is None or plain.material.texture is None
    assert_array_equal(painted.material.texture.pixels, RED_ABOVE_BLUE)
    assert painted.material.texture.wrap == ("mirror", "repeat")
    assert_array_equal(painted.mesh.uvs[painted.mesh.faces[0]], [[0, 1], [1, 0.75], [1, 0.75]])


def doubling(levels):
    objects = (assembly(level + 1, *[f'<component objectid="{level}"/>'] * 2) for level in range(1, levels))
    return threemf_model(threemf_square() + "".join(objects), f'<item objectid="{levels}"/>')


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (threemf_model(assembly(1, '<component objectid="1"/>')), "cycle"),
        (doubling(60), "limit of 1,000,000 nodes"),
        (threemf_model(threemf_square().replace('v3="3"', 'v3="4"')), "vertex index 4"),
        (threemf_model(COLORS + threemf_square(first='pid="3" p1="2"')), "property index 2"),
        (threemf_model(""), "resource 1"),
        (
            threemf_model(threemf_square(), attributes='xmlns:b="urn:beams" requiredextensions="b"'),
            "urn:beams",
        ),
        (threemf_model(threemf_square())[:-30], "cut short"),
    ],
    ids=["cycle", "doubling", "vertex", "colour", "object", "extension", "cut"],
)
def test_bad_models(load, model, message):
    with pytest.raises(wl.LoadError, match=message):
        load("a.3mf", threemf(model))


def test_an_archive_that_would_unpack_past_the_limit_is_refused(load):
    data = bytearray(threemf(threemf_model(threemf_square())))
    size = data.rindex(b"PK\1\2") + 24
    data[size : size + 4] = (1 << 30).to_bytes(4, "little")
    with pytest.raises(wl.LoadError, match="1,024 MiB, past the limit"):
        load("a.3mf", data)
    with pytest.raises(wl.LoadError, match="does not allow"):
        load("a.3mf", threemf(threemf_model(threemf_square()), compression=zipfile.ZIP_BZIP2))


def test_a_required_triangle_set_changes_nothing(load):
    sets = '<t:trianglesets><t:triangleset name="a" identifier="a"><t:ref index="0"/></t:triangleset>'
    square = threemf_square().replace("</mesh>", f"{sets}</t:trianglesets></mesh>")
    required = (
        'xmlns:t="http://schemas.microsoft.com/3dmanufacturing/trianglesets/2021/07" requiredextensions="t"'
    )
    assert_array_equal(triangles(load("a.3mf", threemf(threemf_model(square, attributes=required)))), HALVES)


def test_over_a_material_the_other_layers_make_one_coat(load):
    layers = '<m:multiproperties id="4" pids="2 3" blendmethods="multiply"><m:multi pindices="0 0"/>'
    model = threemf_model(
        f"{BASES}{COLORS}{layers}</m:multiproperties>" + threemf_square('pid="4" pindex="0"')
    )
    # The specification skips the material's blend method, so opaque green covers the red.
    assert_allclose(only_node(load("a.3mf", threemf(model))).mesh.face_colors, [[0, 1, 0, 1]] * 2, atol=1e-6)


def decal(number, corners, attributes=""):
    uvs = "".join(f'<m:tex2coord u="{u}" v="{v}"/>' for u, v in corners)
    return (
        f'<m:texture2d id="1{number}" path="/3D/decal.png" {attributes}/>'
        f'<m:texture2dgroup id="{number}" texid="1{number}">{uvs}</m:texture2dgroup>'
    )


@pytest.mark.parametrize(
    ("pids", "quarters"),
    [
        # Linear light at the top left, top right, bottom left and bottom right.
        ("2 5", [(0.8, 0, 0.2), (0.8, 0, 0.2), (1, 0, 0), (1, 0, 0)]),
        ("3 5 6", [(0, 0.8, 0.2), (0, 0.64, 0.36), (0, 1, 0), (0, 0.8, 0.2)]),
        ("3 7", [(0, 0.8, 0.2), (0, 1, 0), (0, 0.8, 0.2), (0, 1, 0)]),
    ],
    ids=["one texture", "two mapped differently", "not tiled"],
)
def test_textures_blend_with_the_layers_beneath(load, renderer, pids, quarters):
    faint_blue_above_nothing = [[(0, 0, 255, 51)] * 16] * 8 + [[(0, 0, 255, 0)] * 16] * 8
    corners = SQUARE[:, :2]
    decals = decal(5, corners) + decal(6, corners[:, ::-1])
    decals += decal(7, [(2 * x, 0.75) for x, _ in corners], 'tilestyleu="none"')
    rows = "".join(f'<m:multi pindices="0{f" {corner}" * pids.count(" ")}"/>' for corner in range(4))
    square = threemf_square('pid="4" pindex="0"', 'p1="0" p2="1" p3="2"', 'p1="0" p2="2" p3="3"')
    layers = f'<m:multiproperties id="4" pids="{pids}">{rows}</m:multiproperties>'
    model = threemf_model(BASES + COLORS + decals + layers + square)
    scene = load("a.3mf", threemf(model, {"3D/decal.png": image_bytes(faint_blue_above_nothing)}))
    picture = front_view(scene, renderer)
    assert_allclose(picture[8::16, 8::16, :3].reshape(4, 3), 255 * srgb_from_linear(quarters), atol=1)


def test_a_stand_in_for_slices_warns(load):
    with pytest.warns(wl.LoadWarning, match="slices"):
        load("a.3mf", threemf(threemf_model(threemf_square('xmlns:s="urn:s" s:meshresolution="lowres"'))))


@pytest.mark.parametrize("alpha", [51, 255])
def test_objects_with_the_same_layers_share_a_texture(load, alpha):
    layers = '<m:multiproperties id="4" pids="2 5"><m:multi pindices="0 0"/></m:multiproperties>'
    square = threemf_square('pid="4" pindex="0"')
    resources = BASES + decal(5, [(0, 0)]) + layers + square + square.replace('id="1"', 'id="9"')
    model = threemf_model(resources, '<item objectid="1"/><item objectid="9"/>')
    image = image_bytes([[(0, 0, 255, alpha)]])
    first, second = (
        node.material.texture for node in mesh_nodes(load("a.3mf", threemf(model, {"3D/decal.png": image})))
    )
    assert first is second
    assert_allclose(
        first.pixels[0, 0, :3], 255 * srgb_from_linear([1 - alpha / 255, 0, alpha / 255]), atol=0.5
    )


@pytest.mark.parametrize("gap", ["", "\r\n\t"])
def test_long_runs_of_plain_elements_keep_their_order_among_others(load, gap):
    # This is over a megabyte, so elements are also cut between the pieces that are read.
    positions = np.random.default_rng(0).normal(size=(30_000, 3)) * [1, 1e-7, 1e3]
    faces = np.random.default_rng(1).permutation(30_000).reshape(-1, 3)
    vertices = [f'<vertex x="{x}" y="{y}" z="{z}" />' for x, y, z in positions.tolist()]
    corners = [f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in faces.tolist()]
    vertices[40] = "<vertex z='{2}' x='{0}' y='{1}'></vertex>".format(*positions[40].tolist())
    vertices[90] += f"<!-- {''.join(vertices[:30])} -->"
    corners[77] = corners[77].replace("/>", ' pid="3" p1="0"/>')
    mesh = f"<vertices>{gap.join(vertices)}</vertices><triangles>{gap.join(corners)}</triangles>"
    scene = load("a.3mf", threemf(threemf_model(f'{COLORS}<object id="1"><mesh>{mesh}</mesh></object>')))

    assert_allclose(triangles(scene), positions[faces], rtol=1e-6)
    assert np.flatnonzero(only_node(scene).mesh.face_colors[:, 0] == 0).tolist() == [77]
