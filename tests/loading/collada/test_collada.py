import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import (
    RED_ABOVE_BLUE,
    SQUARE,
    TRIANGLE,
    area_vectors,
    collada,
    collada_primitive,
    collada_source,
    image_bytes,
    only_node,
    triangles,
    write,
)

SHAPE = '<instance_geometry url="#shape"/>'


@pytest.mark.parametrize(
    ("axis", "expected"), [("Y_UP", (1, 2, 3)), ("Z_UP", (1, 3, -2)), ("X_UP", (-2, 1, 3))]
)
@pytest.mark.parametrize("point", [".", ","])
def test_models_are_turned_y_up_and_into_metres(load, axis, expected, point):
    asset = f'<unit meter="0{point}01"/><up_axis> {axis} </up_axis>'
    text = collada(positions=TRIANGLE + np.array([150.0, 300.0, 450.0]), asset=asset).replace(
        "0.0", f"0{point}0"
    )
    assert_allclose(triangles(load("a.dae", text))[0, 0], np.multiply(expected, 1.5))


@pytest.mark.parametrize(("axis", "up"), [("X_UP", (1, 0, 0)), ("Y_UP", (0, 1, 0)), ("Z_UP", (0, 0, 1))])
def test_the_files_own_axes_can_be_kept(load, axis, up):
    text = collada(
        positions=TRIANGLE + np.array([100, 200, 300]), asset=f'<unit meter="0.01"/><up_axis>{axis}</up_axis>'
    )
    scene = load("a.dae", text, axes="file")
    assert_allclose(triangles(scene)[0, 0], (1, 2, 3))
    assert tuple(scene.up) == up
    with pytest.raises(ValueError, match="axes"):
        load("a.dae", text, axes="z_up")


@pytest.mark.parametrize(
    ("tag", "body"),
    [
        ("triangles", "<p>0 1 2\n0 2 3</p>"),
        ("polylist", "<vcount>4</vcount><p>0 1 2 3</p>"),
        ("polygons", "<p>0 1 2</p><p>0 2 3</p>"),
        ("tristrips", "<p>0 1 3 2</p>"),
        ("trifans", "<p>0 1 2 3</p>"),
    ],
)
def test_every_kind_of_face(load, tag, body):
    corners = triangles(load("a.dae", collada(collada_primitive(tag, body))))
    assert_array_equal(area_vectors(corners), [[0, 0, 0.5]] * 2)


def test_a_polygon_keeps_its_hole(load):
    primitive = collada_primitive("polygons", "<ph><p>0 1 2 3</p><h>4 5 6 7</h></ph>")
    corners = triangles(
        load("a.dae", collada(primitive, np.vstack([3 * SQUARE, SQUARE + np.array([1, 1, 0])])))
    )
    assert np.abs(area_vectors(corners)).sum() == area_vectors(corners).sum() == 8


def test_sketchup_faces_show_only_their_front(load):
    tool = "<contributor><authoring_tool>SketchUp 21</authoring_tool></contributor>"
    culls = [
        only_node(load("a.dae", collada(shader="<lambert/>", asset=each))).material.cull
        for each in (tool, "")
    ]
    assert culls == ["back", "none"]


def test_lines(load):
    primitives = collada_primitive("lines", "<p>0 1 2 3</p>") + collada_primitive(
        "linestrips", "<p>0 1 2 3</p>"
    )
    assert load("a.dae", collada(primitives)).line_count == 5


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("<translate>0 0 1</translate><rotate>0 0 1 90</rotate><scale>2 1 1</scale>", (-1, 2, 1)),
        ("<matrix>1 0 0 5 0 1 0 6 0 0 1 7 0 0 0 1</matrix><rotate>0 0 0 0</rotate>", (6, 7, 7)),
        ("<lookat>4 0 0  0 0 0  0 1 0</lookat>", (4, 1, -1)),
        ("<skew>45 0 1 0 1 0 0</skew>", (2, 1, 0)),
    ],
)
def test_transforms_apply_in_order_to_instanced_nodes(load, steps, expected):
    library = f'<library_nodes><node id="part">{SHAPE}</node></library_nodes>'
    nodes = f'<node>{steps}<instance_node url="#part"/></node><node><instance_node url="#part"/></node>'
    corners = triangles(load("a.dae", collada(nodes=nodes, libraries=library)))
    assert_allclose(corners[:, 2], [expected, (1, 1, 0)], atol=1e-12)


@pytest.mark.parametrize(
    ("params", "image"),
    [
        (
            '<newparam sid="flat"><surface><init_from>picture</init_from></surface></newparam><newparam '
            'sid="map"><sampler2D><source>flat</source><wrap_s>CLAMP</wrap_s></sampler2D></newparam>',
            "<init_from>file:///C:/art/my%20skin.png</init_from>",
        ),
        (
            '<newparam sid="map"><sampler2D><instance_image url="#picture"/><wrap_s>CLAMP</wrap_s>'
            "</sampler2D></newparam>",
            "<init_from><ref>my skin.png</ref></init_from>",
        ),
    ],
    ids=["1.4", "1.5"],
)
def test_a_texture_uses_the_uv_set_that_it_is_bound_to(load, tmp_path, params, image):
    write(tmp_path / "my skin.png", image_bytes())
    sources = (
        collada_source("one", [[9, 9]])
        + collada_source("two", [[0.5, 0.25, 0]])
        + collada_source("up", [[0, 1, 0]])
    )
    body = (
        '<input semantic="TEXCOORD" source="#one" offset="1" set="0"/>'
        '<input semantic="NORMAL" source="#up" offset="1"/>'
        '<input semantic="TEXCOORD" source="#two" offset="2" set="1"/><p>0 0 0 1 0 0 2 0 0</p>'
    )
    text = collada(
        sources + collada_primitive(body=body),
        libraries=f'<library_images><image id="picture">{image}</image></library_images>',
        shader='<phong><diffuse><texture texture="map" texcoord="second"/></diffuse></phong>',
        params=params,
    )
    node = only_node(load("a.dae", text))
    assert_array_equal(node.material.texture.pixels, RED_ABOVE_BLUE)
    assert node.material.texture.wrap == ("clamp", "repeat")
    assert_array_equal(np.hstack([node.mesh.uvs, node.mesh.normals])[:3], [[0.5, 0.75, 0, 1, 0]] * 3)


@pytest.mark.parametrize(
    ("mode", "color", "factor", "alpha"),
    [
        ("A_ONE", "0 0 0 0.5", 0.5, 0.25),
        ("RGB_ZERO", "1 1 1 1", 0.25, 0.75),
        ("RGB_ZERO", "0 0 0 1", 1, 1),
        ("A_ONE", "1 1 1 1", 0, 1),
    ],
)
def test_colour_and_transparency(load, mode, color, factor, alpha):
    shader = (
        f'<lambert><diffuse><color>1 0,5 0 1</color></diffuse><transparent opaque="{mode}"><color>{color}'
        f"</color>"
        f"</transparent><transparency><float>{factor}</float></transparency></lambert>"
    )
    assert_allclose(
        only_node(load("a.dae", collada(shader=shader))).material.color, (1, 0.5, 0, alpha), atol=1e-5
    )


@pytest.mark.parametrize(("mode", "alpha"), [("RGB_ONE", 64), ("RGB_ZERO", 191)])
def test_a_transparency_map_becomes_alpha(load, tmp_path, mode, alpha):
    write(tmp_path / "holes.png", image_bytes(np.full((2, 2), 64)))
    body = '<input semantic="TEXCOORD" source="#positions" offset="0"/><p>0 1 2</p>'
    text = collada(
        collada_primitive(body=body),
        libraries='<library_images><image id="a"><init_from>holes.png</init_from></image></library_images>',
        shader=f'<phong><transparent opaque="{mode}"><texture texture="a"/></transparent></phong>',
    )
    material = only_node(load("a.dae", text)).material
    assert material.alpha == "auto"
    assert (material.texture.pixels == (255, 255, 255, alpha)).all()


def test_a_skin_over_a_morph_follows_its_joint(load):
    raised = (
        f'<geometry id="raised"><mesh>{collada_source("high", TRIANGLE + np.array([0, 0, 4]))}<vertices>'
        f'<input semantic="POSITION" source="#high"/></vertices></mesh></geometry>'
    )
    morph = (
        f'<controller id="morph"><morph source="#shape">'
        f"{collada_source('targets', ['raised'], 'IDREF_array')}"
        f'{collada_source("amounts", [0.25])}<targets><input semantic="MORPH_TARGET" source="#targets"/>'
        '<input semantic="MORPH_WEIGHT" source="#amounts"/></targets></morph></controller>'
    )
    skin = (
        '<controller id="skin"><skin source="#morph">'
        "<bind_shape_matrix>2 0 0 0 0 2 0 0 0 0 2 0 0 0 0 1</bind_shape_matrix>"
        f"{collada_source('names', ['bone'], 'Name_array')}{collada_source('inverses', [np.eye(4)])}"
        f"{collada_source('weights', [1])}"
        '<joints><input semantic="JOINT" source="#names"/>'
        '<input semantic="INV_BIND_MATRIX" source="#inverses"/></joints>'
        '<vertex_weights><input semantic="JOINT" source="#names" offset="0"/>'
        '<input semantic="WEIGHT" source="#weights" offset="1"/>'
        "<vcount>1 1 1</vcount><v>0 0 0 0 -1 0</v></vertex_weights></skin></controller>"
    )
    nodes = (
        '<node id="hip" sid="bone"><translate>5 0 0</translate></node><node>'
        '<instance_controller url="#skin"><skeleton>#hip</skeleton></instance_controller></node>'
    )
    libraries = (
        f"<library_geometries>{raised}</library_geometries><library_controllers>{morph}{skin}"
        f"</library_controllers>"
    )
    scene = load("a.dae", collada(positions=TRIANGLE, nodes=nodes, libraries=libraries))
    assert_allclose(triangles(scene), [[[5, 0, 2], [7, 0, 2], [0, 2, 2]]])


def test_cameras_and_lights(load):
    libraries = (
        '<library_cameras><camera id="eye"><optics><technique_common><perspective><xfov>90</xfov>'
        "<aspect_ratio>2</aspect_ratio>"
        "</perspective></technique_common></optics></camera></library_cameras><library_lights>"
        '<light id="sun"><technique_common>'
        "<directional><color>4 2 0</color></directional></technique_common></light></library_lights>"
    )
    nodes = (
        f'<node><translate>0 0 3</translate><instance_camera url="#eye"/><instance_light url="#sun"/>'
        f"{SHAPE}</node>"
    )
    scene = load(
        "a.dae", collada(nodes=nodes, libraries=libraries, asset="<up_axis>Z_UP</up_axis>"), lights=True
    )
    assert_allclose(scene.cameras[0].eyes, [[0, 3, 0]])
    assert_allclose(scene.cameras[0].intrinsics((200, 100))[0, 0, 0], 100)
    lights = scene.snapshot().lights
    assert_allclose(lights.directions[0], [[0, -1, 0]])
    assert (lights.lights[0].color, lights.lights[0].intensity) == ((1, 0.5, 0), 4)


def test_geometry_in_another_file_is_left_out_with_a_warning(load):
    with pytest.warns(wl.LoadWarning, match=r"other\.dae"):
        scene = load(
            "a.dae", collada(nodes=f'<node>{SHAPE}<instance_geometry url="other.dae#shape"/></node>')
        )
    assert scene.triangle_count == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (collada(nodes=f'<node id="a">{SHAPE}<node><instance_node url="#a"/></node></node>'), "cycle"),
        (collada(collada_primitive(body="<p>0 1 4</p>")), "vertex index 4"),
        (collada(collada_primitive("polylist", "<vcount>4000000000</vcount><p>0 1 2</p>")), "does not match"),
        (
            collada().replace("<COLLADA", '<!DOCTYPE a [<!ENTITY b "bb">]><COLLADA'),
            "entities are not allowed",
        ),
        (collada()[:-20], "cut short"),
        ("<svg/>", "not COLLADA"),
    ],
    ids=["cycle", "index", "count", "entity", "cut", "other XML"],
)
def test_bad_files(load, text, message):
    with pytest.raises(wl.LoadError, match=message):
        load("a.dae", text)


CENTIMETRES = '<asset><unit meter="0.01"/></asset>'


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (f"<node>{CENTIMETRES}<translate>0 0 300</translate>{SHAPE}</node>", (0.01, 0.01, 3)),
        (f"<node>{CENTIMETRES}<node>{CENTIMETRES}{SHAPE}</node></node>", (0.01, 0.01, 0)),
        (f"<node><translate>0 0 1</translate><node>{CENTIMETRES}{SHAPE}</node></node>", (0.01, 0.01, 2)),
        (f"<node><asset><up_axis>Z_UP</up_axis></asset>{SHAPE}</node>", (2, 0, -2)),
        (f"{CENTIMETRES}<node>{SHAPE}</node>", (0.01, 0.01, 0)),
    ],
    ids=["node", "twice", "child", "up axis", "scene"],
)
def test_a_nodes_own_unit_and_axis_replace_the_files(load, nodes, expected):
    scene = load("a.dae", collada(nodes=nodes, asset='<unit meter="2"/>'))
    assert_allclose(triangles(scene)[0, 2], expected, atol=1e-12)


def test_a_geometrys_own_unit_leaves_its_node_in_place(load):
    text = collada(nodes=f"<node><translate>0 0 3</translate>{SHAPE}</node>")
    scene = load("a.dae", text.replace("<mesh>", f"{CENTIMETRES}<mesh>"))
    assert_allclose(triangles(scene)[0, 2], (0.01, 0.01, 3))


@pytest.mark.parametrize("content", ["", "<init_from/>", "<data> </data>"])
def test_an_empty_image_is_named_as_such(load, content):
    images = f'<library_images><image id="skin">{content}</image></library_images>'
    shader = '<lambert><diffuse><texture texture="skin"/></diffuse></lambert>'
    with pytest.warns(wl.LoadWarning, match="'skin'.*<image> is empty"):
        load("a.dae", collada(libraries=images, shader=shader))


@pytest.mark.parametrize("encoding", ["Shift_JIS", "GB2312", "x-unknown", "UTF-16"])
def test_an_encoding_that_cannot_be_read_is_named(load, encoding):
    with pytest.raises(wl.LoadError, match=f"encoding '{encoding}'; save it as UTF-8"):
        load("a.dae", collada().replace("?>", f' encoding="{encoding}"?>'))


def test_utf_32_is_named(load):
    with pytest.raises(wl.LoadError, match="encoding UTF-32"):
        load("a.dae", collada().encode("utf-32"))
