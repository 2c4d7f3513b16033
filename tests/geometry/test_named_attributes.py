"""Named attributes of meshes, points and lines, and the outputs that describe them."""

import pickle

import numpy as np
import pytest

import wgpu_lambert as wl
from wgpu_lambert.output.attributes import attribute_outputs

CORNERS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
FACES = [(0, 1, 2), (0, 2, 3)]


def square(**attributes):
    return wl.Mesh(CORNERS, FACES, attributes=attributes)


def snapshot_of(*meshes):
    scene = wl.Scene()
    for mesh in meshes:
        scene.add(mesh)
    return scene.snapshot()


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "?", "u1", "i8", "u8"])
@pytest.mark.parametrize("shape", [(4,), (4, 1), (4, 1024)])
def test_values_are_read_only_copies_as_float32_or_int32(dtype, shape):
    given = np.asfortranarray((np.arange(np.prod(shape)) % 2).reshape(shape).astype(dtype))
    expected = given.tolist()

    made = (
        square(a=given),
        wl.Points(CORNERS, attributes={"a": given}),
        wl.Lines(CORNERS, [(0, 1)], attributes={"a": given}),
    )
    given[:] = 0

    for geometry in (*made, *pickle.loads(pickle.dumps(made))):
        values = geometry.attributes["a"]
        assert values.tolist() == expected
        assert values.dtype == (np.float32 if "f" in dtype else np.int32)
        assert values.flags.c_contiguous
        assert not values.flags.writeable


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"attributes": {"a": [1, 2, 3]}},
            r"attributes\['a'\] must have shape \(4,\) or \(4, C\), not \(3,\)",
        ),
        ({"face_attributes": {"a": [1, 2, 3, 4]}}, r"face_attributes\['a'\] must have shape \(2,\)"),
        ({"attributes": {"a": np.zeros((4, 1025))}}, "from 1 to 1,024 channels"),
        ({"attributes": {"a": np.zeros((4, 0))}}, "from 1 to 1,024 channels"),
        ({"attributes": {"a": [0, 0, 2**31, 0]}}, r"int32, not 2147483648 \(at index 2\)"),
        ({"attributes": {"a": np.uint32([0, 2**31, 0, 0])}}, "int32"),
        ({"attributes": {"a": [0, 1e39, 0, 0]}}, r"float32, not 1e\+39 \(at index 1\)"),
        ({"attributes": {"a": list("abcd")}}, "real numbers"),
        ({"attributes": {"depth": [0] * 4}}, "built-in output"),
        ({"face_attributes": {"camera_normal": [0] * 2}}, "built-in output"),
        ({"attributes": {"a": [0] * 4}, "face_attributes": {"a": [0] * 2}}, "not in both"),
        ({"attributes": {1: [0] * 4}}, "must be a string"),
        ({"attributes": np.zeros(4)}, "must be a dict"),
    ],
)
def test_bad_attributes_are_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wl.Mesh(CORNERS, FACES, **arguments)


def test_an_edit_keeps_the_objects_that_it_does_not_change():
    mesh = wl.Mesh(CORNERS, FACES, attributes={"a": [1, 2, 3, 4]}, face_attributes={"f": [5, 6]})
    before = mesh.shape

    mesh.attributes = mesh.attributes | {"b": np.ones((4, 2))}
    assert mesh.shape.layout is before.layout
    assert mesh.vertices is before.vertices

    mesh.vertices, mesh.colors, mesh.faces = mesh.vertices + 1, "red", FACES[::-1]
    assert list(mesh.attributes) == ["a", "b"]
    assert mesh.attributes["a"] is before.attributes["a"].values
    assert mesh.face_attributes["f"] is before.attributes["f"].values


def test_rows_cannot_be_taken_from_under_an_attribute():
    mesh = wl.Mesh(CORNERS, FACES, face_attributes={"f": [5, 6]})
    points = wl.Points(CORNERS, attributes={"a": [1, 2, 3, 4]})

    with pytest.raises(ValueError, match="face_attributes = None"):
        mesh.faces = FACES[:1]
    with pytest.raises(ValueError, match="attributes = None"):
        points.vertices = CORNERS[:3]
    mesh.face_attributes = points.attributes = None
    mesh.faces, points.vertices = FACES[:1], CORNERS[:3]


def test_an_output_has_its_attributes_type_and_width():
    snapshot = snapshot_of(square(), square(a=[1, 2, 3, 4], b=np.ones((4, 1)), c=np.ones((4, 5), bool)))

    rows = attribute_outputs(("c", "depth", "a", "b"), snapshot)

    assert [(row.name, row.dtype, row.channels, row.pixel_shape, row.empty) for row in rows] == [
        ("c", "int32", 5, (5,), -1),
        ("a", "int32", 1, (), -1),
        ("b", "float32", 1, (1,), 0),
    ]


def test_hidden_meshes_and_later_edits_count():
    scene = wl.Scene()
    node = scene.add(square(a=[1, 2, 3, 4]))
    node.visible = False
    assert attribute_outputs(["a"], scene.snapshot())[0].dtype == "int32"

    node.mesh.attributes = {"a": np.ones(4)}
    assert attribute_outputs(["a"], scene.snapshot())[0].dtype == "float32"

    node.remove()
    with pytest.raises(ValueError, match="has no attributes"):
        attribute_outputs(["a"], scene.snapshot())


def test_a_missing_or_disputed_attribute_is_refused():
    snapshot = snapshot_of(square(label=[1, 2, 3, 4]), square(label=np.ones((4, 2))))

    with pytest.raises(ValueError, match=r"Did you mean 'label'\?.*'depth'.*attributes are 'label'"):
        attribute_outputs(["labels"], snapshot)
    with pytest.raises(ValueError, match=r"float32 \(n, 2\) and int32 \(n,\)"):
        attribute_outputs(["label"], snapshot)
