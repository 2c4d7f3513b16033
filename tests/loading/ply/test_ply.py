import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import (
    RED_ABOVE_BLUE,
    SQUARE,
    area_vectors,
    image_bytes,
    mesh_nodes,
    only_node,
    ply,
    triangles,
    write,
)

pytestmark = pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])

XYZ = ["float x", "float y", "float z"]
RGB = ["uchar red", "uchar green", "uchar blue"]
INDICES = "list uchar int vertex_indices"
CORNERS = (XYZ, SQUARE.tolist())
HALVES = ([INDICES], [[[0, 1, 2]], [[0, 2, 3]]])


def with_values(properties, *values):
    return [*XYZ, *properties], [[*corner, *values] for corner in SQUARE.tolist()]


def test_doubles_and_normals_are_kept(load, encoding):
    far = SQUARE.astype(float) / 1000 + 6e6
    names = ["double x", "double y", "double z", "float nx", "float ny", "float nz"]
    vertices = names, [[*corner, 0, 0.6, 0.8] for corner in far.tolist()]
    mesh = only_node(load("a.ply", ply(encoding, {"vertex": vertices, "face": HALVES}))).mesh
    assert_array_equal(mesh.vertices, far)
    assert_allclose(mesh.normals, [[0, 0.6, 0.8]] * 4, atol=1e-6)


def test_faces_of_mixed_sizes_keep_their_colours(load, encoding):
    rows = [[7, [0, 1, 2], 255, 0, 0], [7, [0, 1, 2, 3], 0, 51, 0], [7, [3, 2, 1], 0, 0, 255]]
    faces = ["ushort flags", "list uchar uint vertex_index", *RGB], rows
    unknown = ["list int double anything"], [[[1.5]], [[]]]
    elements = {"extra": unknown, "vertex": with_values(RGB, 200, 200, 200), "face": faces}
    mesh = only_node(load("a.ply", ply(encoding, elements))).mesh
    assert_array_equal(mesh.faces, [[0, 1, 2], [0, 1, 2], [0, 2, 3], [3, 2, 1]])
    assert_allclose(mesh.face_colors[:, :3], [[1, 0, 0], [0, 0.2, 0], [0, 0.2, 0], [0, 0, 1]], atol=1e-6)


def test_vertex_colours_win_over_a_filler_face_colour(load, encoding):
    faces = [INDICES, *RGB], [[[0, 1, 2], 255, 255, 255]]
    mesh = only_node(
        load("a.ply", ply(encoding, {"vertex": with_values(RGB, 255, 0, 0), "face": faces}))
    ).mesh
    assert_array_equal(mesh.colors, [[1, 0, 0, 1]] * 4)


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("uchar", (1, 0, 1, 255), (1 / 255, 0, 1 / 255, 1)),
        ("uchar", (255, 51, 0, 0), (1, 0.2, 0, 1)),
        ("ushort", (65535, 13107, 0, 13107), (1, 0.2, 0, 0.2)),
        ("float", (1, 0.2, 0, 0.5), (1, 0.2, 0, 0.5)),
        ("float", (255, 51, 0, 1), (1, 0.2, 0, 1)),
    ],
)
def test_a_point_cloud_has_its_colours(load, encoding, kind, values, expected):
    vertices = with_values([f"{kind} {name}" for name in ("red", "green", "blue", "alpha")], *values)
    scene = load("a.ply", ply(encoding, {"vertex": vertices, "face": ([INDICES], [])}))
    assert scene.point_count == 4
    assert_allclose(only_node(scene).geometry.colors, [expected] * 4, atol=1e-6)


def test_strips_restart_and_keep_their_side(load, encoding):
    strips = ["list int int vertex_indices"], [[[0, 1, 3, 2, -1, 1, 2, 0, -1]], [[0, 0, 3, 1]]]
    corners = triangles(load("a.ply", ply(encoding, {"vertex": CORNERS, "tristrips": strips})))
    assert_array_equal(area_vectors(corners), [[0, 0, 0.5]] * 4)


def test_each_corner_has_its_own_uv_and_each_face_its_texture(load, encoding, tmp_path):
    write(tmp_path / "first map.png", image_bytes())
    write(tmp_path / "second.png", image_bytes(RED_ABOVE_BLUE[::-1]))
    rows = [[[0, 1, 2], [0, 0, 1, 0, 1, 1], 1], [[0, 2, 3], [0.5, 0.25] * 3, 0]]
    faces = [INDICES, "list uchar float texcoord", "int texnumber"], rows
    elements = {"vertex": with_values(RGB, 9, 9, 9), "face": faces}
    first, second = mesh_nodes(
        load("a.ply", ply(encoding, elements, ["TextureFile  first map.png ", "TextureFile second.png"]))
    )
    assert_array_equal(first.material.texture.pixels, RED_ABOVE_BLUE)
    assert_array_equal(second.material.texture.pixels, RED_ABOVE_BLUE[::-1])
    assert_array_equal(first.mesh.uvs, [[0.5, 0.75]] * 3)
    assert_array_equal(second.mesh.uvs[second.mesh.faces[0]], [[0, 1], [1, 1], [1, 0]])
    assert first.material.color == (1, 1, 1, 1)
    assert first.mesh.colors is None


def test_vertex_uvs_and_edges(load, encoding):
    edges = ["int vertex1", "int vertex2"], [[0, 2]]
    elements = {"vertex": with_values(["float s", "float t"], 0.5, 0.25), "face": HALVES, "edge": edges}
    mesh, lines = (node.geometry for node in load("a.ply", ply(encoding, elements)).nodes)
    assert_array_equal(mesh.uvs, [[0.5, 0.75]] * 4)
    assert_array_equal(lines.segments, [[0, 2]])


def test_a_header_of_crlf_lines(load, encoding):
    vertices = ["uchar flag", *XYZ], [[10, *corner] for corner in SQUARE.tolist()]
    header, end, body = ply(encoding, {"vertex": vertices, "face": HALVES}).partition(b"end_header\n")
    for newline in (b"\n", b"\r\n"):
        assert_array_equal(
            only_node(load("a.ply", (header + end).replace(b"\n", newline) + body)).mesh.vertices, SQUARE
        )


def test_every_cut_is_an_error(load, encoding):
    data = ply(encoding, {"vertex": CORNERS, "face": HALVES})
    for size in range(4, len(data) - 1):
        with pytest.raises(wl.LoadError, match="cut short"):
            load("a.ply", data[:size])


def test_false_counts_and_indices_are_errors(load, encoding):
    data = ply(encoding, {"vertex": CORNERS, "face": HALVES})
    with pytest.raises(wl.LoadError, match="claims 4,000,000,000,000 of 'vertex'"):
        load("a.ply", data.replace(b"vertex 4", b"vertex 4000000000000"))
    for index in (4, -1):
        with pytest.raises(wl.LoadError, match=f"vertex index {index} is out of range"):
            load("a.ply", ply(encoding, {"vertex": CORNERS, "face": ([INDICES], [[[0, 1, index]]])}))


def test_points_of_gaussian_splats_take_the_constant_harmonic(load, encoding):
    vertices = with_values([f"float f_dc_{channel}" for channel in range(3)], np.pi**0.5, 0, -9)
    assert_allclose(
        only_node(load("a.ply", ply(encoding, {"vertex": vertices}))).geometry.colors[0],
        (1, 0.5, 0, 1),
        atol=1e-6,
    )
