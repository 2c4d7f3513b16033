import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import (
    RED_ABOVE_BLUE,
    SQUARE,
    TRIANGLE,
    area_vectors,
    image_bytes,
    mesh_nodes,
    only_node,
    triangles,
    write,
)

VERTICES = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
MAPPED = f"mtllib a.mtl\n{VERTICES}vt 0 0\nvt 1 0\nvt 1 1\nusemtl paint\nf 1/1 2/2 3/3\n"


@pytest.fixture
def material(load, tmp_path):
    """Return the material that these MTL statements make."""
    write(tmp_path / "skin.png", image_bytes())

    def build(statements):
        write(tmp_path / "a.mtl", f"newmtl paint\n{statements}\n")
        return only_node(load("a.obj", MAPPED)).material

    return build


def test_vertices_keep_their_order_and_precision(load):
    mesh = only_node(load("a.obj", "v 4500000.001 0 0\nv 9 9 9\nv 1e-3 +1 -.5\nv 0 1 0\nf 4 1 3\n")).mesh
    assert_array_equal(mesh.vertices, [[4500000.001, 0, 0], [9, 9, 9], [0.001, 1, -0.5], [0, 1, 0]])
    assert_array_equal(mesh.faces, [[3, 0, 2]])


def test_negative_indices_count_back_from_their_own_line_in_a_long_file(load):
    text = "".join(f"v 0 0 {z}\nv 1 0 {z}\nv 0 1 {z}\nf -3 -2 -1\n" for z in range(40_000))
    assert len(text) > 1 << 20
    assert_array_equal(
        triangles(load("a.obj", text)), TRIANGLE + np.arange(40_000)[:, None, None] * (0, 0, 1)
    )


@pytest.mark.parametrize("start", range(8))
@pytest.mark.parametrize(
    ("outline", "area"),
    [
        ([(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)], 7),  # a U
        ([(0, 0), (2, 1), (4, 0), (2, 3)], 4),  # a dart
    ],
)
@pytest.mark.parametrize("side", [1, -1])
def test_a_concave_face_is_covered_once_and_keeps_its_side(load, outline, area, start, side):
    text = "".join(f"v 5 {y} {z}\n" for y, z in np.roll(outline, start, axis=0)[::side])
    vectors = area_vectors(
        triangles(load("a.obj", f"{text}f {' '.join(map(str, range(-len(outline), 0)))}\n"))
    )
    assert len(vectors) == len(outline) - 2
    assert (side * vectors[:, 0] >= 0).all()
    assert side * vectors[:, 0].sum() == area


def test_corner_forms_may_be_mixed(load):
    faces = "f 1/1/1 2/2/1 3/1/1\nf 1//1 3//1 4//1\nf 1/2 2/2 4/2\nf 2 3 4\nf 2// 3// 4//\n"
    mesh = only_node(load("a.obj", f"{VERTICES}vt 0.25 1\nvt 0.5 0.25\nvn 0 3 4\n{faces}")).mesh
    assert_array_equal(
        mesh.vertices[mesh.faces], SQUARE[[[0, 1, 2], [0, 2, 3], [0, 1, 3], [1, 2, 3], [1, 2, 3]]]
    )
    assert_allclose(mesh.uvs[mesh.faces[0]], [[0.25, 0], [0.5, 0.75], [0.25, 0]])
    assert_allclose(mesh.uvs[mesh.faces[2]], [[0.5, 0.75]] * 3)
    assert_allclose(mesh.normals[mesh.faces[:2]], np.broadcast_to((0, 0.6, 0.8), (2, 3, 3)), atol=1e-6)
    assert_allclose(mesh.normals[mesh.faces[2:]], np.broadcast_to((0, 0, 1), (3, 3, 3)), atol=1e-6)


def test_groups_become_named_nodes_with_no_seam_in_their_shading(load):
    roof = "v 0 0 0\nv 0 1 0\nv -5 0 -1\nv 5 0 -1\nv 5 0 -1\n"
    left, right = mesh_nodes(load("a.obj", f"{roof}o left\nf 1 2 3\no house\ng right wing\nf 2 1 4\n"))
    assert (left.name, right.name) == ("left", "right wing")
    for mesh in (left.mesh, right.mesh):
        assert_allclose(mesh.normals[mesh.faces[0, :2]], [[0, 0, 1]] * 2, atol=1e-6)


def test_faces_return_to_an_earlier_material(load, tmp_path):
    write(tmp_path / "a.mtl", "newmtl Material #1\nKd 1 0 0\nnewmtl Material #2\nKd 0 0 1 # blue\n")
    uses = "usemtl Material #1\nf 1 2 3\nusemtl Material #2\nf 1 2 3 4\nusemtl Material #1\nf 2 3 4\n"
    red, blue = mesh_nodes(load("a.obj", f"mtllib a.mtl\n{VERTICES}{uses}"))
    assert (red.material.color, blue.material.color) == ((1, 0, 0, 1), (0, 0, 1, 1))
    assert_array_equal(red.mesh.vertices[red.mesh.faces], SQUARE[[[0, 1, 2], [1, 2, 3]]])
    assert_array_equal(blue.mesh.vertices[blue.mesh.faces], SQUARE[[[0, 1, 2], [0, 2, 3]]])


def test_lines_and_points(load):
    scene = load("a.obj", f"{VERTICES}l 1 2 3\nl -1 -4\np 2 4\n")
    lines, points = (node.geometry for node in scene.nodes)
    assert_array_equal(lines.vertices[lines.segments], SQUARE[[[0, 1], [1, 2], [3, 0]]])
    assert_array_equal(points.vertices, SQUARE[[1, 3]])
    assert load("b.obj", VERTICES).point_count == 4


@pytest.mark.parametrize("orange", ["1 0.2 0", "255 51 0"])
def test_vertex_colours_are_not_darkened_by_a_placeholder_material(load, tmp_path, orange):
    write(tmp_path / "a.mtl", "newmtl grey\nKd 0.75 0.75 0.75\n")
    vertices = VERTICES.replace("\n", f" {orange}\n")
    node = only_node(load("a.obj", f"mtllib a.mtl\n{vertices}usemtl grey\nf 1 2 3\n"))
    assert_allclose(node.mesh.colors, [[1, 0.2, 0, 1]] * 4, atol=1e-6)
    assert node.material.color == (1, 1, 1, 1)


def test_zbrush_polypaint(load):
    mesh = only_node(
        load("a.obj", f"{VERTICES}#MRGB ffff0000ff00ff00ff0000ff\n#MRGB 00333333\nf 1 2 3 4\n")
    ).mesh
    assert_allclose(mesh.colors[:, :3], [*np.eye(3), [0.2] * 3], atol=1e-6)


def test_continued_lines_comments_and_decimal_commas(load):
    text = "# C:\\models\\\nv 0 0 0 1\n  v 1,0 0 \\\n 0 # second\nv 0 1 0\n"
    text += "vn -1.#IND00 1.#QNAN 0\nf 1 \\\n2 3#x\n"
    assert_array_equal(triangles(load("a.obj", text)), [TRIANGLE])


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("f 1 2 5\n", "line 5: vertex index 5 is out of range"),
        ("f 1 2 4294967299\n", "line 5: vertex index 4294967299 is out of range"),
        ("f 0 1 2\n", "line 5: vertex index 0"),
        ("f -5 1 2\n", "line 5: vertex index -5"),
        ("vt 0 0\nf 1/1 2/2 3/1\n", "line 6: texture coordinate index 2"),
        ("v 1 two 3\n", "line 5: 'two' is not a number"),
        ("f 1 2 3\nf 1 2 3.5\n", "line 6: '3.5' is not a whole number"),
        ("v 1 2", "line 5: .*cut short"),
        ("f 1 2", "cut short"),
        ("vt 0 0\n", "cut short"),
    ],
)
def test_an_error_names_the_line(load, last, message):
    with pytest.raises(wl.LoadError, match=rf"a\.obj: .*{message}"):
        load("a.obj", VERTICES + last)


@pytest.mark.parametrize(
    ("extra", "message"), [("f 1 2\n", "fewer than three"), ("surf 0 1 0 1 1 2 3 4\n", "free-form")]
)
def test_what_is_left_out_is_named(load, extra, message):
    with pytest.warns(wl.LoadWarning, match=message):
        assert load("a.obj", f"{VERTICES}{extra}f 1 2 3\n").triangle_count == 1


@pytest.mark.parametrize(
    ("statements", "alpha"),
    [
        ("d 0.75\nTr 0.5", 0.75),
        ("Tr 0.5\nd 0.75", 0.75),
        ("Tr 0.25", 0.75),
        ("Tr 1", 1),
        ("d -halo 0.5", 0.5),
    ],
)
def test_dissolve_wins_over_transparency(material, statements, alpha):
    assert material(statements).color[3] == alpha


def test_map_options_move_the_texture_as_they_would_the_files_own_uvs(material):
    texture = material("map_Kd -blendu on -o 0.1 0.2 0 -s 2 3 -clamp on -bm 1 skin.png").texture
    # (0.5, 0.25) from the bottom goes to (1.1, 0.95) from the bottom.
    assert_allclose(texture.transform @ (0.5, 0.75, 1), (1.1, 0.05))
    assert texture.wrap == ("clamp", "clamp")
    assert_array_equal(texture.pixels, RED_ABOVE_BLUE)


def test_colour_tints_a_texture_unless_it_is_black(material):
    assert material("Kd 0.5 1 1\nmap_Kd skin.png").color == (0.5, 1, 1, 1)
    assert material("Kd 0 0 0\nmap_Kd skin.png").color == (1, 1, 1, 1)
    assert material("Kd 0 0 0\nKe 0.5").color == (0, 0, 0, 1)
    assert material("Ke 0.5").emissive == (0.5, 0.5, 0.5)


def test_an_opacity_map_becomes_alpha(material, tmp_path):
    write(tmp_path / "holes.png", image_bytes(np.full((2, 2), 64)))
    pixels = material("map_Kd skin.png\nmap_d holes.png").texture.pixels
    assert_array_equal(pixels[..., :3], RED_ABOVE_BLUE[..., :3])
    assert (pixels[..., 3] == 64).all()


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("my wood 2.png", "my wood 2.png"),
        ('"my wood.png"', "my wood.png"),
        ("-s 1 1 1 2 wood.png", "2 wood.png"),
        ("wood.png -s 1 1", "wood.png"),
        ("wood.png # oak", "wood.png"),
        ("wood #2.png", "wood #2.png"),
        (".\\Maps\\\\WOOD.PNG", "maps/wood.png"),
        ("C:\\Users\\author\\Desktop\\wood.png", "wood.png"),
        ("/home/author/project/maps/wood.png", "maps/wood.png"),
        ("\\\\studio\\share\\wood.png", "Textures/wood.png"),
        ("bl\u00e5b\u00e6r \u6728.png", "bla\u030ab\u00e6r \u6728.png"),
    ],
)
def test_textures_are_found_however_the_path_is_written(material, tmp_path, written, stored):
    write(tmp_path / stored, image_bytes())
    assert_array_equal(material(f"map_Kd {written}").texture.pixels, RED_ABOVE_BLUE)


@pytest.mark.parametrize("line", ["mtllib my paints.mtl", "mtllib other.mtl my paints.mtl", "mtllib OLD.mtl"])
def test_libraries_are_found(load, tmp_path, line):
    write(tmp_path / "other.mtl", "newmtl other\n")
    write(tmp_path / ("b.mtl" if "OLD" in line else "my paints.mtl"), "newmtl paint\nKd 0 1 0\n")
    assert only_node(load("b.obj", MAPPED.replace("mtllib a.mtl", line))).material.color == (0, 1, 0, 1)


def test_a_missing_texture_library_or_material_warns(load, material, tmp_path):
    with pytest.warns(wl.LoadWarning, match=r"a\.mtl.*no such file"):
        assert load("a.obj", MAPPED).triangle_count == 1
    with pytest.warns(wl.LoadWarning, match=r"gone\.png"):
        assert material("Kd 0 1 0\nmap_Kd gone.png").color == (0, 1, 0, 1)
    write(tmp_path / "a.mtl", "newmtl other\n")
    with pytest.warns(wl.LoadWarning, match="'paint' is not defined"):
        load("a.obj", MAPPED)


@pytest.mark.parametrize(("more", "color"), [("", (1, 0, 0, 1)), ("newmtl blue\nKd 0 0 1\n", (1, 1, 1, 1))])
def test_a_lone_material_needs_no_usemtl(load, tmp_path, more, color):
    write(tmp_path / "a.mtl", f"newmtl red\nKd 1 0 0\n{more}")
    material = only_node(load("a.obj", "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")).material
    assert material.color == color
