"""Each kind of channel, against values worked out by hand from the glTF specification."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import wgpu_lambert as wl
from tests.support.animated import about, add_animation, loaded, turn
from tests.support.model_files import TRIANGLE, Gltf

Z = (0, 0, 1)


def triangle(**node):
    gltf = Gltf()
    targets = [{"POSITION": gltf.accessor(np.tile(axis, (3, 1)))} for axis in np.eye(3)]
    return gltf.show(mesh=gltf.mesh(targets=targets), name="it", **node)


def value_at(scene, path, time):
    """The three targets move the triangle along x, y and z, so its first corner shows their weights."""
    node, per_view = scene.node("it"), scene.animate([time])
    scene.pose(time)
    if path == "weights":
        assert_allclose(np.asarray(per_view[node]["vertices"])[0], node.mesh.vertices)
        return node.mesh.vertices[0]
    assert_allclose(per_view[node]["matrix"][0], node.matrix, atol=1e-12)
    return node.position if path == "translation" else node.scale


KEYS = np.array([[1, 2, 3], [3, 2, -1], [7, 4, 1]])
# The slope before each key, its value, and the slope after. The outermost slopes are never used.
SPLINE = [[99] * 3, KEYS[0], [1, 0, 0], [0, 2, 0], KEYS[1], [0, 0, 4], [0, 0, 0], KEYS[2], [99] * 3]


@pytest.mark.parametrize("path", ["translation", "scale", "weights"])
@pytest.mark.parametrize(
    ("interpolation", "values", "expected"),
    [
        ("STEP", KEYS, {1.5: KEYS[0], 2.99: KEYS[0], 3.5: KEYS[1]}),
        ("LINEAR", KEYS, {1.5: (1.5, 2, 2), 3.25: (4, 2.5, -0.5)}),
        # A quarter of the way, the four weights are 27/32, 9/64, 5/32 and -3/64. Halfway they are 1/2, 1/8,
        # 1/2 and -1/8. Those of slopes are multiplied by the seconds between the keys.
        ("CUBICSPLINE", SPLINE, {1.5: (1.59375, 1.8125, 2.375), 2: (2.25, 1.5, 1), 3.5: (5, 3, 0.5)}),
    ],
)
def test_vectors_and_weights(tmp_path, path, interpolation, values, expected):
    scene = loaded(add_animation(triangle(), (0, path, [1, 3, 4], values, interpolation)), tmp_path)
    at_keys_and_beyond = {-5: KEYS[0], 0: KEYS[0], 1: KEYS[0], 3: KEYS[1], 4: KEYS[2], 1e300: KEYS[2]}

    assert scene.animations == {"0": 4}
    for time, value in (expected | at_keys_and_beyond).items():
        assert_allclose(value_at(scene, path, time), value, atol=1e-6, err_msg=f"at {time}")


@pytest.mark.parametrize(
    ("interpolation", "values", "time", "degrees"),
    [
        ("STEP", [about(Z, 10), about(Z, 130)], 1.9, 10),
        ("LINEAR", [about(Z, 10), about(Z, 130)], 0.5, 40),
        ("LINEAR", [about(Z, 10), -about(Z, 130)], 0.5, 40),
        ("LINEAR", [about(Z, 10), about(Z, 290)], 0.5, -10),
        ("LINEAR", [about(Z, 10), about(Z, 10)], 0.5, 10),
        ("LINEAR", [3 * about(Z, 10), about(Z, 130)], 0.5, 40),
        # Halfway, z is 1/2 + 2 * 1/8 * 2 = 1 and w is 1/2.
        (
            "CUBICSPLINE",
            [[0] * 4, about(Z, 0), [0, 0, 2, 0], [0] * 4, about(Z, 180), [0] * 4],
            1,
            2 * np.degrees(np.arctan(2)),
        ),
    ],
)
def test_rotations_turn_evenly_the_shorter_way(tmp_path, interpolation, values, time, degrees):
    scene = loaded(add_animation(triangle(), (0, "rotation", [0, 2], values, interpolation)), tmp_path)
    scene.pose(time)

    assert_allclose(scene.node("it").matrix, turn(Z, degrees), atol=1e-6)


def test_quantised_keys_and_a_single_key(tmp_path):
    gltf = triangle()
    turns = gltf.accessor([[0, 0, 0, 32767], [0, 0, -23170, 23170]], "i2", normalized=True)
    weights = gltf.accessor([255, 51, 0], "u1", normalized=True)
    scene = loaded(
        add_animation(gltf, (0, "rotation", [0, 1], turns), (0, "weights", [7], weights)), tmp_path
    )
    scene.pose(0.5)

    assert_allclose(scene.node("it").matrix, turn(Z, -45), atol=1e-6)
    assert_allclose(scene.node("it").mesh.vertices, TRIANGLE + np.array([1, 0.2, 0]), atol=1e-6)


def test_the_time_of_a_key_reaches_it_though_the_file_rounds_it_up(tmp_path):
    scene = loaded(add_animation(triangle(), (0, "translation", [0, 0.1, 1], KEYS, "STEP")), tmp_path)

    assert_allclose(value_at(scene, "translation", 0.1), KEYS[1])


def test_a_mirror_stays_on_the_axis_that_the_file_names(tmp_path):
    gltf = add_animation(triangle(scale=[1, -2, 1]), (0, "rotation", [0], [about(Z, 30)]))
    scene = loaded(gltf, tmp_path)
    scene.pose(0)

    assert_allclose(scene.node("it").matrix, turn(Z, 30) @ np.diag([1, -2, 1, 1]), atol=1e-6)


def test_nodes_that_share_a_mesh_have_weights_of_their_own(tmp_path):
    gltf = triangle().show(mesh=0).show(mesh=0, weights=[0, 0, 5])
    add_animation(gltf, (0, "weights", [0], [1, 0, 0]), (1, "weights", [0], [0, 2, 0]))
    scene = loaded(gltf, tmp_path)
    scene.pose(0)

    assert_allclose([node.mesh.vertices[0] for node in scene.nodes], np.diag([1, 2, 5]))


def test_names_are_distinct_and_in_the_files_order(tmp_path):
    gltf = triangle()
    for seconds, name in enumerate(["walk", None, "walk", "1"], start=1):
        add_animation(gltf, (0, "translation", [0, seconds], KEYS[:2]), name=name)

    expected = [("walk", 1), ("1", 2), ("walk (2)", 3), ("1 (3)", 4)]
    assert list(loaded(gltf, tmp_path).animations.items()) == expected


def test_pointers_move_nodes_and_name_what_else_they_aim_at(tmp_path):
    gltf = add_animation(triangle(), *[(0, "translation", [0, 2], KEYS[:2])] * 2)
    pointers = "/nodes/0/translation", "/materials/0/normalTexture/scale"
    for channel, pointer in zip(gltf.json["animations"][0]["channels"], pointers, strict=True):
        channel["target"] = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}}
    scene = loaded(gltf, tmp_path)

    with pytest.warns(wl.LoadWarning, match="animation '0' are left out: /materials/normalTexture/scale"):
        scene.pose(1)
    assert_allclose(scene.node("it").position, (2, 2, 1))


@pytest.mark.parametrize(
    ("channel", "cause"),
    [
        ((0, "scale", [1, 0, 2], KEYS), "out of order"),
        ((0, "scale", [0, np.nan, 2], KEYS), "not finite"),
        ((0, "scale", [0, 1], KEYS), "a finite scale for each time"),
        ((0, "scale", [0, 1, 2], KEYS * np.inf), "a finite scale for each time"),
        ((0, "scale", [0, 1, 2], KEYS, "BEZIER"), "'BEZIER' is unknown"),
        ((0, "scale", [0, 1, 2], 99), "index 99 of 'accessors'"),
        ((5, "scale", [0, 1, 2], KEYS), "index 5 of 'nodes'"),
        ((0, None, [0, 1, 2], KEYS), "not valid glTF"),
    ],
)
def test_a_bad_channel_spoils_no_still_picture_and_is_named_when_played(tmp_path, channel, cause):
    scene = loaded(add_animation(triangle(), channel, (0, "translation", [0, 2], KEYS[:2])), tmp_path)

    with pytest.warns(wl.LoadWarning, match=cause):
        scene.pose(1)
    assert_allclose([scene.node("it").position, scene.node("it").scale], [(2, 2, 1), (1, 1, 1)])
