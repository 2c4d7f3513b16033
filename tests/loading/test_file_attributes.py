"""Files' own values as attributes, and the numbers that vertices and faces have in their files."""

import DracoPy
import meshopt
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import (
    CUBE,
    SQUARE,
    TRIANGLE,
    Gltf,
    binary_stl,
    image_bytes,
    mesh_nodes,
    only_node,
    ply,
    text_stl,
    write,
)

XYZ = ["float x", "float y", "float z"]
INDICES = "list uchar int vertex_indices"
each_encoding = pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])


def corners(columns):
    """The square's vertices, with a property for each header line in `columns`."""
    rows = zip(SQUARE.tolist(), *columns.values(), strict=True)
    return [*XYZ, *columns], [[*corner, *values] for corner, *values in rows]


def described(attributes):
    return {name: (values.dtype.name, values.tolist()) for name, values in attributes.items()}


@each_encoding
@pytest.mark.parametrize("is_mesh", [True, False])
def test_the_other_properties_of_a_ply_are_attributes(load, encoding, is_mesh):
    known = {
        f"uchar {name}": [9] * 4 for name in ("red", "green", "blue", "alpha", "nx", "ny", "nz", "s", "t")
    }
    own = {
        "ushort objectId": [7, 0, 65535, 2],
        "double quality": [0.5, 1, -2, 8],
        "list uchar float feature": [[1, 2], [3, 4], [5, 6], [7, 8]],
        "list uchar int ragged": [[1], [], [2, 3], [4]],
    }
    elements = {"vertex": corners(known | own), "face": ([INDICES], [[[0, 1, 2, 3]]] * is_mesh)}

    geometry = only_node(load("a.ply", ply(encoding, elements))).geometry

    assert described(geometry.attributes) == {
        "objectId": ("int32", [7, 0, 65535, 2]),
        "quality": ("float32", [0.5, 1, -2, 8]),
        "feature": ("float32", [[1, 2], [3, 4], [5, 6], [7, 8]]),
    }
    assert geometry.source_vertices.tolist() == [0, 1, 2, 3]


@each_encoding
def test_a_name_that_is_taken_gets_its_element_in_front(load, encoding):
    names = ("depth", "vertex_depth", "mask", "id", "ID")
    vertices = corners({f"int {name}": [number] * 4 for number, name in enumerate(names)})
    faces = [INDICES, "int id", "float distance"], [[[0, 1, 2], 5, 6]]

    mesh = only_node(load("a.ply", ply(encoding, {"vertex": vertices, "face": faces}))).mesh

    firsts = {name: values[0] for name, values in (mesh.attributes | mesh.face_attributes).items()}
    assert firsts == {
        **{"vertex_vertex_depth": 0, "vertex_depth": 1, "vertex_mask": 2, "id": 3, "ID": 4},
        **{"face_face_id": 5, "face_distance": 6},  # "face_id" is an output
    }


@each_encoding
def test_unsigned_integers_past_int32_keep_their_bits(load, encoding):
    values = [0, 2**31, 2**32 - 1, 5]
    with pytest.warns(wl.LoadWarning, match="'segment' passes the range of int32"):
        scene = load("a.ply", ply(encoding, {"vertex": corners({"uint segment": values})}))

    assert only_node(scene).geometry.attributes["segment"].view(np.uint32).tolist() == values


def test_text_that_belies_its_declared_type_still_loads(load):
    vertices = corners({"int huge": [0, 1e30, 0, 0], "int half": [0, 0.5, 0, 0]})
    with pytest.warns(wl.LoadWarning, match="'huge' is left out"):
        scene = load("a.ply", ply("ascii", {"vertex": vertices}))

    assert described(only_node(scene).geometry.attributes) == {"half": ("float32", [0, 0.5, 0, 0])}


@each_encoding
def test_attributes_follow_a_ply_that_is_cut_by_texture_and_at_seams(load, encoding, tmp_path):
    write(tmp_path / "t.png", image_bytes())
    rows = [
        [[3, 2, 1, 0], [0, 0, 1, 0, 1, 1, 0, 1], 1, 50],
        [[0, 1], [], 0, 51],
        [[1, 2, 3], [0, 0, 1, 0, 1, 1], 0, 52],
        [[0, 1, 2], [0.5] * 6, 1, 53],
    ]
    faces = [INDICES, "list uchar float texcoord", "int texnumber", "int label"], rows
    elements = {"vertex": corners({"int part": [10, 11, 12, 13]}), "face": faces}

    with pytest.warns(wl.LoadWarning, match="fewer than three corners"):
        scene = load("a.ply", ply(encoding, elements, ["TextureFile t.png"] * 2))

    meshes = [node.mesh for node in mesh_nodes(scene)]
    assert [mesh.source_faces.tolist() for mesh in meshes] == [[2], [0, 0, 3]]
    assert meshes[1].source_vertices[meshes[1].faces].tolist() == [[3, 2, 1], [3, 1, 0], [0, 1, 2]]
    for mesh in meshes:
        assert_array_equal(mesh.vertices, SQUARE[mesh.source_vertices])
        assert_array_equal(mesh.attributes["part"], 10 + mesh.source_vertices)
        assert described(mesh.face_attributes) == {"label": ("int32", (50 + mesh.source_faces).tolist())}


def test_strips_and_edges_have_their_vertices_attributes(load):
    elements = {
        "vertex": corners({"int part": [10, 11, 12, 13]}),
        "tristrips": (["list int int vertex_indices"], [[[0, 1, 3, 2, -1, 0, 0, 1, 2]], [[1, 2, 3]]]),
        "edge": (["int vertex1", "int vertex2", "uchar r", "uchar g", "uchar b"], [[3, 1, 9, 9, 9]]),
    }

    mesh, lines = (node.geometry for node in load("a.ply", ply("ascii", elements)).nodes)

    assert mesh.source_faces.tolist() == [0, 0, 0, 1]
    assert mesh.attributes["part"].tolist() == [10, 11, 12, 13]
    assert (lines.source_vertices.tolist(), lines.attributes["part"].tolist()) == ([3, 1], [13, 11])


def test_an_obj_numbers_its_faces_across_groups(load):
    vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in [(9, 9, 9), *SQUARE.tolist()])
    text = vertices + "g a\nf 2 3 4 5\ng b\nf 2 3\nl 5 3\nf -1 -2 -3\ng a\nf 3 4 5\n"

    with pytest.warns(wl.LoadWarning, match="fewer than three corners"):
        a, b, lines = (node.geometry for node in load("a.obj", text).nodes)

    assert (a.source_faces.tolist(), b.source_faces.tolist()) == ([0, 0, 3], [2])
    assert a.source_vertices[a.faces].tolist() == [[1, 2, 3], [1, 3, 4], [2, 3, 4]]
    assert b.source_vertices[b.faces].tolist() == [[4, 3, 2]]
    assert lines.source_vertices[lines.segments].tolist() == [[4, 2]]


def test_an_off_numbers_its_polygons(load):
    text = "OFF\n4 2 0\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n4 0 1 2 3\n3 3 2 1\n"
    mesh = only_node(load("a.off", text)).mesh

    assert (mesh.source_faces.tolist(), mesh.source_vertices.tolist()) == ([0, 0, 1], [0, 1, 2, 3])
    mesh.faces = mesh.faces[:, ::-1]
    assert mesh.source_faces.tolist() == [0, 0, 1]
    mesh.faces = mesh.faces[1:]
    assert mesh.source_faces.tolist() == [0, 1]


def test_a_vertex_of_an_stl_has_the_number_of_its_first_corner(load):
    facets = np.random.default_rng(0).integers(0, 40, (70_000, 3, 3)).astype(np.float32)
    firsts = np.unique(facets.reshape(-1, 3) @ (1600, 40, 1), return_index=True)[1]

    mesh = only_node(load("a.stl", binary_stl(facets))).mesh

    assert_array_equal(np.sort(mesh.source_vertices), np.sort(firsts))
    assert_array_equal(mesh.vertices, facets.reshape(-1, 3)[mesh.source_vertices])
    assert_array_equal(mesh.source_faces, np.arange(len(facets)))


def test_the_solids_of_an_stl_count_on(load):
    second = mesh_nodes(load("a.stl", text_stl(CUBE) + text_stl(CUBE + 5)))[1].mesh

    assert second.source_faces.tolist() == list(range(12, 24))
    assert_array_equal(second.vertices, (CUBE + 5).reshape(-1, 3)[second.source_vertices - 36])


@pytest.mark.parametrize("mode", [0, 3, 4], ids=["points", "lines", "triangles"])
def test_gltf_attributes_with_an_underscore_follow_their_vertices(load, mode):
    gltf, numbers = Gltf(), np.arange(100)
    attributes = {
        "_Label": gltf.accessor(numbers, "u2"),
        "_SHARE": gltf.accessor(np.full((100, 4), 51), "u1", normalized=True),
        "_FLOW": numbers[:, None] * (1, -1),
        "TANGENT": np.ones((100, 4)),
    }
    morph = {"targets": [{"_FLOW": gltf.accessor(np.full((100, 2), 4))}]}
    indices = gltf.accessor([70, 5, 9], "u2")
    mesh = gltf.mesh(numbers[:, None] ** (1, 2, 0), attributes, indices=indices, mode=mode, **morph)

    geometry = only_node(load("a.glb", gltf.show(mesh=mesh, weights=[0.5]).glb())).geometry

    x = geometry.vertices[:, 0].tolist()
    assert sorted(x) == [5, 9, 70]
    assert described(geometry.attributes) == {
        "_Label": ("int32", x),
        "_SHARE": ("float32", [[np.float32(0.2)] * 4] * 3),
        "_FLOW": ("float32", [[2 + each, 2 - each] for each in x]),
    }


def test_a_gltf_attribute_that_cannot_be_read_is_left_out(load):
    gltf = Gltf()
    matrices = gltf.accessor(np.ones((3, 9)))
    gltf.json["accessors"][matrices]["type"] = "MAT3"
    mesh = gltf.mesh(attributes={"_SHORT": [1, 2], "_FRAME": matrices, "_GOOD": [1, 2, 3]})

    with pytest.warns(wl.LoadWarning, match="'_SHORT' is left out|'_FRAME' is left out") as caught:
        scene = load("a.glb", gltf.show(mesh=mesh).glb())

    assert (len(caught), list(only_node(scene).mesh.attributes)) == (2, ["_GOOD"])


def test_attributes_in_draco_data(load):
    gltf, labels = Gltf(), (SQUARE @ (10, 300, 0)).astype(np.uint16)[:, None]
    data = DracoPy.encode(SQUARE, np.array([[0, 1, 2], [0, 2, 3]]), generic_attributes={7: labels})
    ids = {each["attribute_type"]: each["unique_id"] for each in DracoPy.decode(data).attributes}
    packed = {"bufferView": gltf.view(data), "attributes": {"POSITION": ids[0], "_LABEL": 7}}
    positions, own = gltf.accessor(SQUARE, stored=False), gltf.accessor(labels, "u2", stored=False)
    index = gltf.mesh(positions, {"_LABEL": own}, extensions={"KHR_draco_mesh_compression": packed})

    mesh = only_node(load("a.glb", gltf.show(mesh=index).glb())).mesh

    assert described(mesh.attributes) == {
        "_LABEL": ("int32", (mesh.vertices.round() @ (10, 300, 0)).tolist())
    }


def test_attributes_in_meshopt_data(load):
    gltf, labels = Gltf(), np.uint32([[5], [70_000], [6]])
    place = gltf.json["bufferViews"][gltf.view(meshopt.encode_gltf_buffer(labels, "ATTRIBUTES"))]
    packed = {"EXT_meshopt_compression": {**place, "mode": "ATTRIBUTES", "byteStride": 4, "count": 3}}
    view = gltf.add("bufferViews", buffer=0, byteLength=12, extensions=packed)
    index = gltf.mesh(TRIANGLE, {"_LABEL": gltf.accessor(labels, "u4", bufferView=view)})

    mesh = only_node(load("a.glb", gltf.show(mesh=index).glb())).mesh

    assert described(mesh.attributes) == {"_LABEL": ("int32", [5, 70_000, 6])}


def test_a_trimesh_keeps_the_attributes_that_are_rows_of_numbers():
    heat = np.float32([1, 2, 3])
    thing = trimesh.Trimesh(TRIANGLE, [[0, 1, 2]], process=False)
    thing.vertex_attributes.update(heat=heat, depth=[4, 5, 6], short=[1], words=list("abc"), note=None)
    thing.face_attributes.update(heat=np.array([[True, False]]))

    mesh = wl.Scene().add(thing).mesh
    heat[:] = 0

    assert described(mesh.attributes) == {
        "heat": ("float32", [1, 2, 3]),
        "vertex_depth": ("int32", [4, 5, 6]),
    }
    assert described(mesh.face_attributes) == {"face_heat": ("int32", [[1, 0]])}
    assert (mesh.source_vertices.tolist(), mesh.source_faces.tolist()) == ([0, 1, 2], [0])
