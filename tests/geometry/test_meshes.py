import pickle

import numpy as np
import pytest

import wgpu_lambert as wl
from wgpu_lambert._util import grouping
from wgpu_lambert.geometry.attributes import VERTEX_ATTRIBUTES

TRIANGLE = np.eye(3), [[0, 1, 2]]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def face_normals(vertices, faces):
    a, b, c = vertices[np.transpose(faces)]
    return unit(np.cross(b - a, c - a))


def corner_normals(mesh):
    return mesh.shape.normals[mesh.shape.layout.indices]


def welded(mesh):
    vertices, index = np.unique(mesh.vertices + 0, axis=0, return_inverse=True)
    return vertices, index.ravel()[mesh.faces]


def soup(vertices, faces):
    return vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)


def grid_faces(rows, columns):
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return (corner + np.array([0, columns, columns + 1, 0, columns + 1, 1])).reshape(-1, 3)


def hinge(degrees):
    """Two triangles on the Y axis, one facing +Z and one turned by `degrees`."""
    turn = np.radians(degrees)
    vertices = np.array([(0, 0, 0), (0, 1, 0), (-1, 0, 0), (np.cos(turn), 0, -np.sin(turn))])
    return vertices, np.array([[0, 1, 2], [1, 0, 3]])


def corner_angle(vertices, face, corner):
    here, ahead, behind = vertices[np.roll(face, -corner)]
    return np.arccos(unit(ahead - here) @ unit(behind - here))


def normals_by_walking(vertices, faces, crease_angle):
    """The definition, one corner at a time: spread round the vertex over edges that are not creases."""
    normals, result = face_normals(vertices, faces), np.zeros((len(faces), 3, 3))
    for (face, corner), vertex in np.ndenumerate(faces):
        around, fan = np.flatnonzero((faces == vertex).any(axis=1)), [face]
        for reached in fan:
            for other in around:
                beside = len(set(faces[reached]) & set(faces[other])) == 2
                smooth = normals[reached] @ normals[other] >= np.cos(np.radians(crease_angle))
                if beside and smooth and other not in fan:
                    fan.append(other)
        for each in fan:
            result[face, corner] += normals[each] * corner_angle(
                vertices, faces[each], list(faces[each]).index(vertex)
            )
    return unit(result)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_cube_is_sharp_at_any_scale(scale, dtype):
    vertices, faces = welded(wl.primitives.cube())
    mesh = wl.Mesh((vertices * scale).astype(dtype), faces)
    assert len(mesh.shape.normals) == 24
    np.testing.assert_allclose(
        corner_normals(mesh), face_normals(vertices, faces)[:, None].repeat(3, 1), atol=1e-6
    )


def test_normals_are_weighted_by_angle_and_not_by_how_faces_were_split():
    vertices, faces = welded(wl.primitives.cube())
    shape = wl.Mesh(vertices, faces, crease_angle=180).shape
    assert shape.layout.source is None
    np.testing.assert_allclose(shape.normals, unit(vertices), atol=1e-6)


@pytest.mark.parametrize(("degrees", "seen"), [(39, 19.5), (40, 20), (41, 0), (179, 0)])
@pytest.mark.parametrize("form", [lambda *mesh: mesh, soup])
def test_an_edge_is_sharp_only_past_the_crease_angle(degrees, seen, form):
    normal = corner_normals(wl.Mesh(*form(*hinge(degrees))))[0, 0]
    np.testing.assert_allclose(normal, (np.sin(np.radians(seen)), 0, np.cos(np.radians(seen))), atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", [lambda *mesh: mesh, soup])
def test_rough_ground_has_the_normals_of_the_definition(seed, form):
    x, y = np.indices((7, 7)).reshape(2, -1)
    vertices = np.stack([x, y, np.random.default_rng(seed).normal(0, 0.3, 49)], axis=1)
    faces = grid_faces(7, 7)
    mesh = wl.Mesh(*form(vertices, faces))
    np.testing.assert_allclose(corner_normals(mesh), normals_by_walking(vertices, faces, 40), atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_seam_of_a_parametric_tube_is_smooth(dtype):
    turn, y = np.meshgrid(np.linspace(0, 2 * np.pi, 25), [0, 1], indexing="ij")
    outward = np.stack([np.sin(turn), 0 * y, np.cos(turn)], axis=-1).reshape(-1, 3)
    vertices = outward + y.reshape(-1, 1) * (0, 1, 0)
    np.testing.assert_allclose(
        wl.Mesh(vertices.astype(dtype), grid_faces(25, 2)).shape.normals, outward, atol=1e-6
    )


def test_each_side_of_a_doubled_surface_is_smooth_by_itself():
    vertices, faces = hinge(20)
    normals = corner_normals(wl.Mesh(vertices, np.concatenate([faces, faces[:, ::-1]])))
    half = np.array([np.sin(np.radians(10)), 0, np.cos(np.radians(10))])
    np.testing.assert_allclose([normals[0, 0], normals[2, 2]], [half, -half], atol=1e-6)


def test_rows_whose_hashes_collide_are_still_told_apart(monkeypatch):
    monkeypatch.setattr(grouping, "HASH_MULTIPLIER", np.uint64(0))
    rows = np.uint32([[1, 2], [3, 4], [1, 2], [5, 6], [3, 4]])
    assert grouping.first_equal(rows).tolist() == [0, 1, 0, 3, 1]


def test_moving_vertices_keeps_the_creases_and_the_layout():
    mesh = wl.Mesh(*hinge(10))
    before = mesh.shape
    mesh.vertices = hinge(90)[0]
    assert (before.moved, mesh.shape.moved, mesh.shape.layout) == (False, True, before.layout)
    np.testing.assert_allclose(corner_normals(mesh)[0, 0], unit(np.array([1, 0, 1])), atol=1e-6)
    mesh.colors = "red"
    np.testing.assert_allclose(corner_normals(mesh)[0, 0], unit(np.array([1, 0, 1])), atol=1e-6)


def test_zeros_may_stand_in_for_the_first_pose():
    vertices, faces = hinge(20)
    mesh = wl.Mesh(np.zeros((4, 3)), faces)
    mesh.vertices = vertices
    np.testing.assert_allclose(corner_normals(mesh), normals_by_walking(vertices, faces, 40), atol=1e-6)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("face_colors", [None, "red"])
def test_fans_give_the_normals_of_a_moved_mesh(own, face_colors):
    source = wl.primitives.cylinder()
    mesh = wl.Mesh(source.vertices, source.faces, source.normals if own else None, face_colors=face_colors)
    mesh.vertices = vertices = source.vertices @ np.array([[2, 0, 0], [0.5, 1, 0], [0, 0.3, 1]])
    starts, corners, group = mesh.shape.layout.fans
    normals = face_normals(vertices, mesh.faces)
    weighted = np.array(
        [normals[c // 3] * corner_angle(vertices, mesh.faces[c // 3], c % 3) for c in corners.tolist()]
    )
    sums = np.array([weighted[starts[g] : starts[g + 1]].sum(axis=0) for g in group])
    np.testing.assert_allclose(mesh.shape.normals, unit(sums), atol=1e-5)
    assert len(starts) - 1 == 2 * 20 + 2 * 21  # the wall's seam is joined, and its rims are not


def test_own_normals_are_kept_and_unusable_ones_computed():
    mesh = wl.Mesh(*TRIANGLE, normals=[(0, 0, 5), (0, 0, 0), (np.nan, 0, 0)])
    np.testing.assert_allclose(mesh.shape.normals, [(0, 0, 1), *unit(np.ones((2, 3)))], atol=1e-6)
    layout = mesh.shape.layout
    mesh.vertices, mesh.normals = 2 * np.eye(3), np.eye(3)
    assert (mesh.shape.layout, mesh.shape.moved) == (layout, False)
    np.testing.assert_array_equal(mesh.shape.normals, np.eye(3))


def test_attributes_follow_split_vertices():
    vertices, faces = welded(wl.primitives.cube())
    mesh = wl.Mesh(vertices, faces, uvs=vertices[:, :2], colors=vertices + 0.5)
    layout = mesh.shape.layout
    np.testing.assert_array_equal(layout.source[layout.indices], faces)
    np.testing.assert_array_equal(layout.attributes["uvs"][layout.indices], vertices[faces, :2])
    np.testing.assert_array_equal(layout.attributes["colors"][layout.indices, :3], vertices[faces] + 0.5)
    assert not layout.translucent
    mesh.face_colors = colors = np.arange(48).reshape(12, 4)
    layout = mesh.shape.layout
    np.testing.assert_allclose(
        layout.attributes["colors"][layout.indices] * 255, colors[:, None].repeat(3, 1), atol=1e-5
    )
    assert layout.translucent
    assert mesh.colors is None


@pytest.mark.parametrize("name", [name for name in VERTEX_ATTRIBUTES if name != "tangents"])  # a mesh's alone
@pytest.mark.parametrize(
    "make",
    [lambda: wl.Mesh(*TRIANGLE), lambda: wl.Points(np.eye(3)), lambda: wl.Lines(np.eye(3), [[0, 1]])],
)
def test_each_attribute_of_the_table_can_be_assigned_and_removed(name, make):
    geometry, attribute = make(), VERTEX_ATTRIBUTES[name]
    rows = np.eye(3, attribute.channels) / 2
    setattr(geometry, name, rows)
    assert list(geometry.shape.layout.attributes) == [name]
    np.testing.assert_array_equal(geometry.shape.layout.attributes[name], rows)
    assert len(attribute.default) == attribute.channels
    setattr(geometry, name, None)
    assert getattr(geometry, name) is None
    assert not geometry.shape.layout.attributes


def test_colours_are_on_the_vertices_or_the_faces_and_removing_one_kind_leaves_the_other():
    mesh = wl.Mesh(*TRIANGLE, face_colors="red")
    mesh.colors = None
    assert mesh.face_colors.tolist() == [[1, 0, 0, 1]]
    mesh.colors = "blue"
    assert mesh.face_colors is None
    mesh.face_colors = None
    assert mesh.colors.tolist() == [[0, 0, 1, 1]] * 3


def test_uvs_that_are_not_finite_become_zero_and_the_warning_names_the_callers_file():
    uvs = [(np.nan, 1), (0, 0), (0, 0)]
    with pytest.warns(RuntimeWarning, match="some uvs are") as made:
        mesh = wl.Mesh(*TRIANGLE, uvs=uvs)
    with pytest.warns(RuntimeWarning, match="some uvs2 are") as assigned:
        mesh.uvs2 = uvs
    assert made[0].filename == assigned[0].filename == __file__
    assert mesh.uvs[0].tolist() == mesh.uvs2[0].tolist() == [0, 1]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_face_with_a_bad_vertex_warns_and_is_left_out_of_the_box(bad):
    vertices = [*np.eye(3), (bad, 0, 0), (50, 0, 0), (0, 50, 0), (-70, 0, 0)]
    with pytest.warns(RuntimeWarning, match="1 of the vertices"):
        shape = wl.Mesh(vertices, [[0, 1, 2], [3, 4, 5]]).shape
    assert shape.box.tolist() == [[0, 0, 0], [1, 1, 1]]
    assert np.isfinite(shape.normals).all()


@pytest.mark.parametrize("vertices", [[], np.eye(3)])
def test_a_mesh_may_have_no_faces(vertices):
    shape = wl.Mesh(vertices, []).shape
    assert (shape.count, shape.layout.indices.shape, shape.normals.shape) == (0, (0, 3), (len(vertices), 3))
    assert not shape.box.any()
    assert len(shape.layout.fans[1]) == 0


def test_inputs_are_copied_and_arrays_are_read_only_even_after_pickling():
    vertices = np.eye(3)
    mesh = wl.Mesh(vertices[::-1], np.array([[0.0, 1, 2]]), np.eye(3), np.zeros((3, 2)), np.eye(3))
    vertices[:] = 7
    for each in (mesh, pickle.loads(pickle.dumps(mesh))):
        np.testing.assert_array_equal(each.vertices, np.eye(3)[::-1])
        for name in ("vertices", "faces", "normals", "uvs", "colors"):
            with pytest.raises(ValueError, match="read-only"):
                getattr(each, name)[0] = 0


def test_a_cloud_may_change_its_number_of_points_unless_each_has_a_colour():
    points = wl.Points(np.eye(3), colors="red", size=5)
    points.vertices = np.ones((7, 3))
    assert (points.shape.count, points.size, points.colors.tolist()) == (7, 5, [[1, 0, 0, 1]] * 7)
    with pytest.raises(ValueError, match="colors"):
        wl.Points(np.eye(3), colors=np.eye(3)).vertices = np.ones((7, 3))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wl.Mesh(np.zeros((3, 2)), [[0, 1, 2]]), r"vertices must have shape \(V, 3\)"),
        (lambda: wl.Mesh([(0, 0, 0), (0, 0)], []), "vertices"),
        (lambda: wl.Mesh(None, []), "vertices"),
        (lambda: wl.Mesh(np.broadcast_to(0.0, (2**40, 3)), []), "vertices may have at most"),
        (lambda: wl.Mesh(np.eye(3), [[1, 2, 3]]), "faces holds the index 3"),
        (lambda: wl.Mesh(np.eye(3), [[0, 1, -1]]), "faces holds the index -1"),
        (lambda: wl.Mesh(np.eye(3), [[0, 1, 2**32]]), "out of range"),
        (lambda: wl.Mesh(np.eye(3), [[0, 1, 1.5]]), "whole"),
        (lambda: wl.Mesh(np.eye(3), [[0, 1, 2, 0]]), "faces"),
        (lambda: wl.Mesh(*TRIANGLE, uvs=np.zeros((2, 2))), "uvs"),
        (lambda: wl.Mesh(*TRIANGLE, face_colors=np.eye(3)), "face_colors"),
        (lambda: wl.Mesh(*TRIANGLE, colors="red", face_colors="red"), "not both"),
        (lambda: setattr(wl.Mesh(*TRIANGLE), "vertices", np.zeros((4, 3))), "vertices"),
        (lambda: wl.Lines(np.eye(3), [[0, 3]]), "segments"),
        (lambda: wl.Points(np.eye(3), size=0), "size"),
    ],
)
def test_bad_geometry_is_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize(
    ("name", "triangles", "sides"),
    [
        ("cube", 12, (1, 1, 1)),
        ("sphere", 768, (1, 1, 1)),
        ("capsule", 832, (1, 2, 1)),
        ("cylinder", 80, (1, 2, 1)),
        ("plane", 200, (10, 0, 10)),
        ("quad", 2, (1, 1, 0)),
    ],
)
def test_primitives_have_unitys_sizes_and_face_outward(name, triangles, sides):
    mesh = getattr(wl.primitives, name)()
    assert len(mesh.faces) == triangles
    np.testing.assert_allclose(mesh.shape.box, np.outer((-0.5, 0.5), sides), atol=1e-12)
    normals = face_normals(mesh.vertices, mesh.faces)
    assert (np.einsum("fci,fi->fc", mesh.normals[mesh.faces], normals) > 0.97).all()
    assert (np.einsum("fi,fi->f", mesh.vertices[mesh.faces[:, 0]], normals) >= 0).all()
    # With v running down, a texture that is not mirrored winds clockwise.
    (du, dv), (eu, ev) = (mesh.uvs[mesh.faces[:, 1:]] - mesh.uvs[mesh.faces[:, :1]]).transpose(1, 2, 0)
    assert (du * ev - dv * eu < 0).all()
    assert mesh.uvs.min() >= 0
    assert mesh.uvs.max() <= 1


@pytest.mark.parametrize("name", ["cube", "sphere", "capsule", "cylinder"])
def test_solid_primitives_are_closed(name):
    _, faces = welded(getattr(wl.primitives, name)())
    edges = faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()
    assert sorted(edges) == sorted(edge[::-1] for edge in edges)


def test_the_capsule_is_two_hemispheres_and_a_band_split_as_unitys_is():
    mesh = wl.primitives.capsule()
    centres = np.sign(mesh.vertices[:, 1:2]) * (0, 0.5, 0)
    np.testing.assert_allclose(np.linalg.norm(mesh.vertices - centres, axis=1), 0.5)
    corners = mesh.vertices[mesh.faces]
    band = corners[np.ptp(corners[..., 1], axis=1) > 0.9]
    edges = (np.roll(band, 1, axis=1) - band).reshape(-1, 3)
    rightward = np.einsum("ei,ei->e", edges, np.cross((0, 1, 0), band.reshape(-1, 3)))
    assert len(band) == 64
    assert np.count_nonzero(rightward * edges[:, 1] > 1e-9) == 64  # each rises to the right
    for pole in (1, -1):
        fan = corners[np.isclose(corners[..., 1], pole).any(axis=1)]
        assert len(fan) == 6
        assert (fan[..., 0] * fan[..., 2]).min() > -1e-12  # diagonals reach the pole only where x z > 0


def test_unitys_materials_and_scene_have_its_numbers():
    materials = [wl.unity.basic_diffuse(), wl.unity.diffuse_vertex_level(), wl.unity.diffuse_pixel_level()]
    assert [(each.ambient, each.per_vertex) for each in materials] == [(0.2, True), (1, True), (1, False)]
    assert {(each.ambient_albedo, each.cull, each.alpha) for each in materials} == {(False, "back", "opaque")}
    snapshot = wl.unity.scene().snapshot()
    np.testing.assert_allclose(-snapshot.lights.directions[0, 0], (-0.3214, 0.7660, -0.5567), atol=1e-4)
    assert (snapshot.color_space, snapshot.background) == ("gamma", (49 / 255, 77 / 255, 121 / 255, 1))


def test_another_number_of_points_drops_the_normals_of_squares_but_not_of_discs():
    points = wl.Points(np.eye(3), normals=np.eye(3), radius=0.5)
    with pytest.raises(ValueError, match="set normals = None"):
        points.vertices = np.ones((2, 3))
    points.radius = None
    points.vertices = np.ones((2, 3))

    assert points.normals is None and len(points.vertices) == 2
