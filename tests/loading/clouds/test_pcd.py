"""PCD, and what point clouds of every format have in common."""

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.model_files import Gltf, pcd, ply
from wgpu_lambert.loading.clouds.lzf import decompressed

POINTS = np.array([[0.5, 1, -2], [3, 4, 5.25], [6, 7.5, 8]], "f4")
XYZ = list(zip("xyz", POINTS.T, strict=True))
NORMALS = np.array([[0, 0.6, -0.8], [1, 0, 0], [0.28, 0.96, 0]], "f4")
PACKED = np.array([0xFF3300, 0x0000FF, 0x806699], "u4")
COLORS = np.array([[255, 51, 0], [0, 0, 255], [128, 102, 153]]) / 255
each_encoding = pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])


@pytest.fixture
def cloud(load):
    return lambda content, name="a.pcd": load(name, content).nodes[0].geometry


@each_encoding
def test_fields_of_every_kind(cloud, encoding):
    others = {
        "_": np.zeros((3, 3), "u1"),
        "Ring": np.array([1, 2, 60_000], "u2"),
        "time": np.array([0.5, 1.5, 2.5]),
        "histogram": np.arange(6, dtype="f4").reshape(3, 2),
    }
    normals = zip(("normal_x", "normal_y", "normal_z"), NORMALS.T, strict=True)

    points = cloud(pcd(encoding, [*XYZ, ("_", np.zeros(3, "u1")), *normals, *others.items()]))

    np.testing.assert_array_equal(points.vertices, POINTS)
    np.testing.assert_allclose(points.normals, NORMALS, atol=1e-6)
    assert list(points.attributes) == ["Ring", "time", "histogram"]
    assert points.attributes["Ring"].dtype == np.int32
    for name, values in points.attributes.items():
        np.testing.assert_array_equal(values, others[name])


@each_encoding
@pytest.mark.parametrize(
    ("name", "values", "alpha"),
    [
        ("rgb", PACKED.view("f4"), 1),
        ("rgb", PACKED | 0x33000000, 1),
        ("rgb", (PACKED | 0xFF000000).view("i4"), 1),
        ("rgba", PACKED, 1),
        ("rgba", PACKED | 0x33000000, 0.2),
    ],
)
def test_packed_colours(cloud, encoding, name, values, alpha):
    colors = cloud(pcd(encoding, [*XYZ, (name, values)])).colors

    np.testing.assert_allclose(colors, np.c_[COLORS, [alpha] * 3], atol=1e-6)


def test_text_may_print_a_float_colour_as_an_integer(cloud):
    text = pcd("ascii", [*XYZ, ("rgb", PACKED)]).replace(b"F F F U", b"F F F F")

    np.testing.assert_allclose(cloud(text).colors[:, :3], COLORS, atol=1e-6)


@each_encoding
@pytest.mark.filterwarnings("error")
def test_missed_rays_are_dropped_in_silence(cloud, encoding):
    fields = [("x", np.array([0.5, np.nan, 6], "f4")), *XYZ[1:], ("label", np.arange(3, dtype="u4"))]

    points = cloud(pcd(encoding, fields))

    np.testing.assert_array_equal(points.vertices, POINTS[[0, 2]])
    assert points.attributes["label"].tolist() == points.source_vertices.tolist() == [0, 2]


@pytest.mark.parametrize("encoding", ["binary", "binary_compressed"])
def test_every_cut_is_an_error(cloud, encoding):
    whole = pcd(encoding, XYZ)
    for length in range(1, len(whole)):
        with pytest.raises(wl.LoadError, match=r"cut short|its DATA is"):
            cloud(whole[:length])


@pytest.mark.parametrize(
    ("encoding", "old", "new", "cause"),
    [
        ("ascii", b"x y z", b"r g b", "no x, y and z: its fields are r g b"),
        ("ascii", b"SIZE 4 4 4", b"SIZE 4 4", "differ in length"),
        ("ascii", b"SIZE 4 4 4", b"SIZE 4 4 3", "'z' has TYPE F and SIZE 3"),
        ("ascii", b"POINTS 3", b"POINTS 4", "should have 4 points, not 3"),
        ("ascii", b" 5.25", b"", r"line 13: it has 2 number\(s\), not 3"),
        ("binary", b"POINTS 3", b"POINTS 900000000000", "cut short"),
        ("binary_compressed", b"POINTS 3", b"POINTS 900000000000", "holds 36 bytes"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(cloud, encoding, old, new, cause):
    with pytest.raises(wl.LoadError, match=cause):
        cloud(pcd(encoding, XYZ).replace(old, new))


def test_lzf_copies_short_long_overlapping_and_far_runs():
    # "abcde"; 3 bytes from 5 back; 300 - 36 from 2 back; and 4 from 272 back, which is the start.
    data = b"\x04abcde" + b"\x20\x04" + b"\xe0\xff\x01" + b"\x41\x0f"

    assert decompressed(data, 276) == b"abcdeabc" + b"bc" * 132 + b"abcd"
    with pytest.raises(wl.LoadError, match="corrupt"):
        decompressed(b"\x00a\x20\x01", 4)


def _numbered_lines(keyword, rows):
    return "".join(f"{keyword} {' '.join(map(str, row))}\n" for row in rows)


def _with_normals(name):
    both, gltf = np.hstack([POINTS, NORMALS]), Gltf()
    properties = [f"float {each}" for each in ("x", "y", "z", "nx", "ny", "nz")]
    vertices = _numbered_lines("v", POINTS)
    return {
        "a.ply": ply("binary_little_endian", {"vertex": (properties, both.tolist())}),
        "a.off": "NOFF\n3 0 0\n" + _numbered_lines("", both),
        "a.xyz": _numbered_lines("", both),
        "a.obj": vertices + _numbered_lines("vn", NORMALS),
        "listed.obj": vertices + _numbered_lines("vn", NORMALS[::-1]) + "p 1//3 2//2 3//1\n",
        "a.glb": gltf.show(mesh=gltf.mesh(POINTS, {"NORMAL": NORMALS}, mode=0)).glb(),
    }[name]


@pytest.mark.parametrize("name", ["a.ply", "a.off", "a.xyz", "a.obj", "listed.obj", "a.glb"])
def test_a_plain_cloud_keeps_its_normals_and_has_the_default_material(load, name):
    (node,) = [each for each in load(name, _with_normals(name)).nodes if each.geometry]

    np.testing.assert_allclose(node.geometry.normals, NORMALS, atol=1e-6)
    assert node.geometry.radius is None
    assert node.material is wl.Scene().add(node.geometry).material
