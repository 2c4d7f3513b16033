import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import (
    CUBE,
    SQUARE,
    area_vectors,
    binary_stl,
    mesh_nodes,
    only_node,
    text_stl,
    triangles,
)

OFF_VERTICES = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"


@pytest.mark.parametrize(
    "content",
    [
        binary_stl(),
        binary_stl(header=b"solid cube"),
        binary_stl() + bytes(70),
        text_stl(),
        text_stl().upper(),
    ],
    ids=["binary", "binary that says solid", "padded", "text", "upper case"],
)
def test_an_stl_cube_has_eight_vertices_and_sharp_creases(load, content):
    scene = load("a.stl", content)
    shape = only_node(scene).mesh.shape
    assert_array_equal(triangles(scene), CUBE)
    assert len(shape.vertices) == 8
    assert_allclose(
        shape.normals[shape.layout.indices], 2 * area_vectors(CUBE)[:, None].repeat(3, 1), atol=1e-6
    )
    assert tuple(scene.up) == (0, 0, 1)


@pytest.mark.parametrize(("degrees", "lean"), [(20, 0), (30, 15)])
def test_an_stl_curve_is_smooth_but_a_chamfer_is_sharp(load, degrees, lean):
    x, z = np.cos(np.radians(degrees / 2)), -np.sin(np.radians(degrees / 2))
    roof = [[[0, 1, 0], [0, 0, 0], [x, 0, z]], [[0, 0, 0], [0, 1, 0], [-x, 0, z]]]
    shape = only_node(load("a.stl", binary_stl(roof))).mesh.shape
    expected = np.sin(np.radians(lean)), 0, np.cos(np.radians(lean))
    assert_allclose(shape.normals[shape.layout.indices[0, 0]], expected, atol=1e-6)


def test_only_equal_stl_corners_are_joined(load):
    corners = np.random.default_rng(0).integers(-15, 15, (20_000, 3, 3)).astype(np.float32) * np.float32(0.1)
    corners[::2] *= -1  # some zeros become negative
    scene = load("a.stl", binary_stl(corners))
    assert_array_equal(triangles(scene), corners)
    assert len(only_node(scene).mesh.vertices) == len(set(map(tuple, corners.reshape(-1, 3).tolist())))


def test_each_stl_solid_is_a_node(load):
    nodes = mesh_nodes(load("a.stl", text_stl(CUBE[:2], "Lid") + text_stl(CUBE[2:], "Big Box")))
    assert [(node.name, len(node.mesh.faces)) for node in nodes] == [("Lid", 2), ("Big Box", 10)]


@pytest.mark.parametrize(
    ("header", "words", "expected"),
    [
        (b"", [0xFC00, 0x801F], [[1, 0, 0], [0, 0, 1]]),
        (b"COLOR=\x00\xff\x00\xff", [0x001F, 0x8000], [[1, 0, 0], [0, 1, 0]]),
        (b"COLOR=\x00\xff\x00\xff", [0, 0], [[0, 1, 0], [0, 1, 0]]),
    ],
)
def test_stl_facet_colours(load, header, words, expected):
    assert_array_equal(
        only_node(load("a.stl", binary_stl(CUBE[:2], header, words))).mesh.face_colors[:, :3], expected
    )


def test_spaces_in_the_stl_attribute_are_not_a_colour(load):
    assert only_node(load("a.stl", binary_stl(words=0x2020))).mesh.face_colors is None


@pytest.mark.parametrize(
    "content", [binary_stl(CUBE[:2]), text_stl(CUBE[:2], "").strip()], ids=["binary", "text"]
)
def test_every_cut_of_an_stl_is_an_error(load, content):
    for size in range(len(content)):
        with pytest.raises(wl.LoadError):
            load("a.stl", content[:size])


def test_an_stl_count_that_is_too_large_or_small_is_reported(load):
    data = binary_stl()
    with pytest.raises(wl.LoadError, match="claims 4,294,967,295 triangles"):
        load("a.stl", data[:80] + b"\xff" * 4 + data[84:])
    with pytest.warns(wl.LoadWarning, match="500 bytes after the 2 triangles"):
        load("a.stl", data[:80] + b"\2" + data[81:])


@pytest.mark.parametrize(
    "header", ["OFF\n4 1 0", "OFF4 1 0", "# by hand\nOFF\n\n# counts\n4 1", "4 1 4", "nOFF\n3\n4 1 0"]
)
def test_off_headers(load, header):
    assert_array_equal(
        triangles(load("a.off", f"{header}\n{OFF_VERTICES}4 0 1 2 3\n")), SQUARE[[[0, 1, 2], [0, 2, 3]]]
    )


@pytest.mark.parametrize(("first", "second"), [("1.0 0.2 0.0 0.4", "0 0 1"), ("255 51 0 102", "0 0 255")])
def test_off_face_colours(load, first, second):
    mesh = only_node(
        load("a.off", f"OFF\n4 3 0\n{OFF_VERTICES}4 0 1 2 3 {first}\n3 0 1 2 {second}\n3 1 2 3\n")
    ).mesh
    assert_allclose(mesh.face_colors, [[1, 0.2, 0, 0.4]] * 2 + [[0, 0, 1, 1], [1, 1, 1, 1]], atol=1e-6)


def test_off_vertex_normals_colours_and_uvs(load):
    vertices = OFF_VERTICES.replace("\n", " 2  0 1 0  255 51 0 255  0.5 0.25\n")
    mesh = only_node(load("a.off", f"STCN4OFF\n4 1 0\n{vertices}3 0 1 2\n")).mesh
    assert_array_equal(mesh.vertices, SQUARE / 2)
    assert_allclose(
        np.hstack([mesh.normals, mesh.colors, mesh.uvs]), [[0, 1, 0, 1, 0.2, 0, 1, 0.5, 0.75]] * 4, atol=1e-6
    )


def test_off_with_no_faces_is_points(load):
    assert load("a.off", f"OFF\n4 0 0\n{OFF_VERTICES}").point_count == 4


@pytest.mark.parametrize(
    ("counts", "faces", "message"),
    [
        ("4 2 0", "3 0 1 2", "cut short"),
        ("4000000000 1 0", "3 0 1 2", "4,000,000,000 vertices"),
        ("4 1 0", "3 0 1", "cut short"),
        ("4 1 0", "3 0 1 4", "index 4 is out of range"),
        ("4 1 0", "3 0 1 x", "line 7: 'x'"),
    ],
)
def test_bad_off_files(load, counts, faces, message):
    with pytest.raises(wl.LoadError, match=message):
        load("a.off", f"OFF\n{counts}\n{OFF_VERTICES}{faces}\n")


def test_a_text_stl_cut_in_a_later_solid_is_an_error(load):
    first, second = text_stl(CUBE[:1], "first"), text_stl(CUBE[1:2], "second")
    for length in range(1, second.index("endsolid") + len("endsolid")):
        with pytest.raises(wl.LoadError, match="cut short"):
            load("a.stl", first + second[:length])


def test_an_off_face_may_run_over_several_lines(load):
    mesh = only_node(
        load("a.off", "OFF\n4 2 0\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n3\n0\n1\n2\n3 0\n2 3 1 0 0\n")
    ).mesh
    assert_array_equal(mesh.faces, [[0, 1, 2], [0, 2, 3]])
    assert_array_equal(mesh.face_colors, [[1, 1, 1, 1], [1, 0, 0, 1]])
