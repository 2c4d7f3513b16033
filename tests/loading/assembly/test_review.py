"""Files that would come out blank, and files whose normals are of no use."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgpu_lambert as wl
from tests.support.model_files import (
    CUBE,
    SQUARE,
    Gltf,
    area_vectors,
    collada,
    collada_primitive,
    collada_source,
    front_view,
    image_bytes,
    mesh_nodes,
    only_node,
    ply,
    threemf,
    threemf_model,
    threemf_square,
    write,
)

ORANGE = (255, 102, 0)
QUAD = "mtllib a.mtl\n" + "".join(f"v {x} {y} 0\nvt {x} {y}\n" for x, y, _ in SQUARE.tolist())
QUAD += "usemtl paint\nf 1/1 2/2 3/3 4/4\n"


@pytest.mark.parametrize("more", ["", "map_d skin.png\n"])
def test_a_texture_with_no_alpha_anywhere_is_opaque(load, tmp_path, renderer, more):
    write(tmp_path / "skin.png", image_bytes([[(*ORANGE, 0)] * 2]))
    write(tmp_path / "a.mtl", f"newmtl paint\nmap_Kd skin.png\n{more}")
    assert (front_view(load("a.obj", QUAD), renderer) == (*ORANGE, 255)).all()


def test_3mf_colours_with_no_alpha_anywhere_are_opaque(load, renderer):
    bases = '<basematerials id="2"><base displaycolor="#FF660000"/></basematerials>'
    scene = load("a.3mf", threemf(threemf_model(bases + threemf_square('pid="2" pindex="0"'))))
    assert (front_view(scene, renderer) == (*ORANGE, 255)).all()


@pytest.mark.parametrize("statement", ["d 0", "d 0.004", "map_d black.png"])
def test_a_wholly_transparent_file_is_drawn_opaque(load, tmp_path, renderer, statement):
    write(tmp_path / "black.png", image_bytes([[(0, 0, 0)]]))
    write(tmp_path / "a.mtl", f"newmtl paint\nKd 1 0.4 0\n{statement}\n")
    with pytest.warns(wl.LoadWarning, match="drawn opaque"):
        assert (front_view(load("a.obj", QUAD), renderer) == (*ORANGE, 255)).all()


def test_one_invisible_part_among_others_stays_so(load, tmp_path):
    write(tmp_path / "a.mtl", "newmtl paint\nd 0\nnewmtl solid\n")
    clear, _ = mesh_nodes(load("a.obj", QUAD + "usemtl solid\nf 1 2 3\n"))
    assert (clear.material.color[3], clear.material.alpha) == (0, "auto")


@pytest.mark.parametrize(
    ("mode", "factor", "vertex", "u"),
    [("BLEND", 0, 1, 0.9), ("MASK", 0.6, 0.6, 0.9), ("BLEND", 1, 0, 0.9), ("BLEND", 1, 1, 0.2)],
    ids=["factor", "cut off", "vertices", "clear part of a texture"],
)
def test_a_wholly_transparent_gltf_stays_so_and_warns(load, hardware, mode, factor, vertex, u):
    gltf = Gltf()
    texture = gltf.texture(image_bytes([[(*ORANGE, 0)] * 8 + [(*ORANGE, 255)] * 8]))
    base = {"baseColorFactor": [1, 1, 1, factor], "baseColorTexture": {"index": texture}}
    material = gltf.add("materials", pbrMetallicRoughness=base, alphaMode=mode)
    attributes = {"TEXCOORD_0": [[u, 0.5]] * 4, "COLOR_0": [[1, 1, 1, vertex]] * 4}
    with pytest.warns(wl.LoadWarning, match="wholly transparent"):
        scene = load("a.glb", gltf.show(mesh=gltf.mesh(SQUARE, attributes, mode=6, material=material)).glb())
    assert not front_view(scene, hardware)[..., 3].any()


@pytest.mark.parametrize(("stretch", "scale"), [((1, 0, 0), [1, 1, 1]), ((1, 1, 1), [0, 0, 0])])
def test_a_file_whose_faces_have_no_area_warns(load, stretch, scale):
    gltf = Gltf()
    with pytest.warns(wl.LoadWarning, match="area"):
        load("a.glb", gltf.show(mesh=gltf.mesh(SQUARE * stretch, mode=6), scale=scale).glb())


def with_normals(suffix, corners, normals):
    """Return a file of (T, 3, 3) corners, with a normal for each."""
    points, normals = corners.reshape(-1, 3), np.broadcast_to(normals, corners.shape).reshape(-1, 3)
    faces, rows = np.arange(len(points)).reshape(-1, 3).tolist(), np.hstack([points, normals]).tolist()
    if suffix == "glb":
        gltf = Gltf()
        return gltf.show(mesh=gltf.mesh(points, {"NORMAL": normals})).glb()
    if suffix == "ply":
        vertex = [f"float {name}" for name in ("x", "y", "z", "nx", "ny", "nz")]
        face = ["list uchar int vertex_indices"]
        return ply("ascii", {"vertex": (vertex, rows), "face": (face, [[each] for each in faces])})
    if suffix == "dae":
        indices = " ".join(map(str, range(len(points))))
        body = f'<input semantic="NORMAL" source="#n" offset="0"/><p>{indices}</p>'
        return collada(collada_source("n", normals) + collada_primitive(body=body), points)
    text = "".join("v {} {} {}\nvn {} {} {}\n".format(*row) for row in rows)
    return text + "".join("f {0}//{0} {1}//{1} {2}//{2}\n".format(*np.add(face, 1)) for face in faces)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def cards(count=30):
    """Return the (T, 3, 3) corners of small upright squares, scattered and turned at random."""
    chance = np.random.default_rng(0)
    angles = chance.uniform(0, 2 * np.pi, (count, 1, 1))
    x, y, _ = SQUARE[[0, 1, 2, 0, 2, 3]].T[..., None] / 5
    corners = np.concatenate(np.broadcast_arrays(x * np.cos(angles), y, x * np.sin(angles)), axis=2)
    return (corners + chance.normal(size=(count, 1, 3))).reshape(-1, 3, 3)


SIDES = unit(area_vectors(CUBE))[:, None]
BALL = wl.primitives.sphere().vertices[wl.primitives.sphere().faces[::3]]
BUSH = np.concatenate([CUBE / 5 + place for place in np.random.default_rng(0).normal(size=(20, 3))])


@pytest.mark.parametrize("suffix", ["obj", "ply", "dae", "glb"])
@pytest.mark.parametrize(
    ("corners", "normals"),
    [
        (CUBE, (0, 0, -1)),
        (CUBE, SIDES[..., [0, 2, 1]] * (1, 1, -1)),
        (BALL, unit(np.random.default_rng(0).normal(size=BALL.shape))),
    ],
    ids=["all alike", "in other axes", "random"],
)
def test_normals_unrelated_to_their_faces_are_replaced(load, suffix, corners, normals):
    with pytest.warns(wl.LoadWarning, match="normals.*unrelated"):
        assert only_node(load(f"a.{suffix}", with_normals(suffix, corners, normals))).mesh.normals is None


@pytest.mark.parametrize(
    ("corners", "normals"),
    [
        (CUBE, -SIDES),
        (CUBE, SIDES * np.resize([1, -1], (12, 1, 1))),
        (CUBE, unit(CUBE - 0.5)),
        (cards(), (0, 1, 0)),
        (np.concatenate([cards(), cards()[:, ::-1]]), (0, 1, 0)),
        (cards(), unit(cards())),
        (BUSH, unit(BUSH)),
    ],
    ids=["opposed", "mixed winding", "rounded box", "grass", "two-sided grass", "crown", "crown of solids"],
)
def test_normals_that_follow_their_faces_or_a_design_are_kept(load, corners, normals):
    mesh = only_node(load("a.glb", with_normals("glb", corners, normals))).mesh
    assert_allclose(mesh.normals[mesh.faces], np.broadcast_to(normals, corners.shape), atol=1e-6)


def test_only_the_mesh_with_stray_normals_loses_them(load):
    gltf = Gltf()
    good = SIDES.repeat(3, axis=1).reshape(-1, 3)
    for normals in (good, [(0, 0, 1)] * 36):
        gltf.show(mesh=gltf.mesh(CUBE.reshape(-1, 3), {"NORMAL": normals}))
    with pytest.warns(wl.LoadWarning, match="1 mesh"):
        kept, replaced = mesh_nodes(load("a.glb", gltf.glb()))
    assert_array_equal(kept.mesh.normals, good)
    assert replaced.mesh.normals is None
