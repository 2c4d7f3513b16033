"""XYZ and its kin."""

import numpy as np
import pytest

import wgpu_lambert as wl

POINTS = np.array([[0.5, 1, -2], [500_000.125, 4, 5.25], [6, 7.5, 8]])
BYTES = np.array([[255, 204, 153], [51, 60, 40], [0, 10, 20]])
NORMALS = np.array([[0, 0.6, -0.8], [1, 0, 0], [0.28, 0.96, 0]])
LEVELS = np.array([[7], [250], [128]])


@pytest.fixture
def cloud(load):
    return lambda text, name="a.xyz": load(name, text).nodes[0].geometry


def lines(*columns):
    return "".join(" ".join(f"{value:.12g}" for value in row) + "\n" for row in np.hstack([POINTS, *columns]))


@pytest.mark.parametrize(
    "text",
    [
        lines(),
        lines().replace(" ", ","),
        lines().replace(" ", ", "),
        lines().replace(" ", ";").replace(".", ","),
        lines().replace(".", ","),
        lines().replace("\n", ",\n").replace(" ", ","),
        '"0,5",1,-2\n"500000,125",4,"5,25"\n6,"7,5",8\n',
        '"X","Y","Z"\n"0.5","1","-2"\n"500000.125","4","5.25"\n"6","7.5","8"\n',
        "2024 survey of x y z\n\n3\n" + lines(),
        "//X Y Z\n" + lines().replace("\n", " // seen\n", 1) + "# the end\n",
        "1\n" + lines().replace("\n", "\n2\n", 1),
        lines() + "nan nan nan\n",
        "id,Northing (m),Easting (m),Elevation (m)\n1,1,0.5,-2\n2,4,500000.125,5.25\n3,7.5,6,8\n",
        ",x,y,z\n0,0.5,1,-2\n1,500000.125,4,5.25\n2,6,7.5,8\n",
    ],
)
def test_every_way_to_write_three_columns(cloud, text):
    points = cloud(text)

    np.testing.assert_array_equal(points.vertices, POINTS)
    assert points.colors is None and points.normals is None


@pytest.mark.parametrize(
    ("suffix", "columns", "meanings"),
    [
        ("xyz", [LEVELS], "intensity"),
        ("xyz", [BYTES], "colors"),
        ("xyz", [BYTES / 255], "colors"),
        ("xyz", [BYTES * 257], "colors"),
        ("xyzrgb", [BYTES / 255], "colors"),
        ("xyz", [NORMALS], "normals"),
        ("xyzn", [3 * NORMALS], "normals"),
        ("pts", [LEVELS, BYTES], "intensity colors"),
        ("xyz", [LEVELS, BYTES], "intensity colors"),
        ("xyz", [BYTES, LEVELS], "colors column_7"),
        ("xyz", [NORMALS, LEVELS], "normals column_7"),
        ("xyz", [BYTES, NORMALS], "colors normals"),
        ("xyz", [NORMALS, BYTES / 255], "normals colors"),
        ("pts", [LEVELS, BYTES, NORMALS], "intensity colors normals"),
    ],
)
def test_values_tell_what_the_columns_are(cloud, suffix, columns, meanings):
    points = cloud(lines(*columns), f"a.{suffix}")

    found = {"colors": points.colors, "normals": points.normals, **points.attributes}
    assert {name for name, values in found.items() if values is not None} == set(meanings.split())
    for name in meanings.split():
        if name in ("colors", "normals"):
            expected = BYTES / 255 if name == "colors" else NORMALS
            np.testing.assert_allclose(found[name][:, :3], expected, atol=1e-6)
        else:
            np.testing.assert_array_equal(found[name], LEVELS[:, 0])


def test_pure_red_green_and_blue_are_colours_but_one_direction_for_all_is_a_normal(cloud):
    np.testing.assert_array_equal(cloud(lines(np.eye(3))).colors[:, :3], np.eye(3))
    np.testing.assert_array_equal(cloud(lines([[0, 0, 1]] * 3)).normals, [[0, 0, 1]] * 3)


def test_a_last_column_of_text_is_left_out_with_a_warning(cloud):
    with pytest.warns(wl.LoadWarning, match="text after column 4"):
        points = cloud("id,x,y,z,note\n1,0.5,1,-2,old oak\n2,500000.125,4,5.25,\n3,6,7.5,8,post 2\n")

    np.testing.assert_array_equal(points.vertices, POINTS)


def test_a_header_names_the_columns(cloud):
    points = cloud("//X,Y,Z,Class id,Intensity,B,G,R\n" + lines(LEVELS, LEVELS, BYTES).replace(" ", ","))

    np.testing.assert_allclose(points.colors[:, :3], BYTES[:, ::-1] / 255, atol=1e-6)
    assert {name: each.dtype for name, each in points.attributes.items()} == {
        "Class id": np.int32,
        "Intensity": np.float32,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3\nwater\nO 0 0 0.1\nH 0 0.7 -0.4\nH 0 -0.7 -0.4\n", "chemistry"),
        ("1\n\n  Fe  0.0 0.0 0.0\n", "chemistry"),
        ("x y\n1 2\n3 4\n", "line 2: a point needs x, y and z"),
        ("title\n1 2 3\n\n4 5 6 7\n1 2 3\n", r"line 4: it has 4 number\(s\), not 3"),
        ("1,2,3\n4,,6\n7,8,9\n", r"line 2: it has 2 number\(s\), not 3"),
        ("1 2 3\n4 5", "line 2: .*cut short"),
        ("1 2 3\n4 five 6\n", "line 2: 'five' is not a number"),
        ("4\n" + lines(), "cut short: it should have 4 points, not 3"),
        ("id,x,y,z,note\n1,2,3,4,\n", "does not name 4 distinct columns"),
        ("x,y,z\nn/a,2,3\n4,5,6\n", "line 2: 'n/a' is not a number"),
        ("\uff11 \uff12 \uff13\n4 5 6\n", "line 1: .* is not a number"),
        ("nan nan nan\n", "finite"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(cloud, text, cause):
    with pytest.raises(wl.LoadError, match=cause):
        cloud(text)
