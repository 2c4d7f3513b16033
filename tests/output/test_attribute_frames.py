"""Frames of positions, named attributes and labels."""

import io

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl

CAMERA = wl.Camera.look_at((0, 0, 5))


def shown(name, values):
    return np.asarray(wl.Frame({name: values}, CAMERA).image(name))[0].tolist()


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("pixel_shape", [(), (1,), (2,), (3,), (40,)])
def test_a_batch_of_one_attribute_is_sliced_shown_and_saved(dtype, pixel_shape, tmp_path):
    values = np.random.default_rng(0).uniform(1, 99, (4, 5, 7, *pixel_shape)).astype(dtype)
    batch = wl.Frame({"own": values}, CAMERA, batched=True)

    assert (len(batch), len(batch[1:]), batch[2].batched) == (4, 3, False)
    assert (batch.size, batch[2].size, batch[2].image("own").size) == ((7, 5),) * 3
    assert Image.open(io.BytesIO(batch._repr_png_())).size == (14, 10)
    batch.save(tmp_path / "{}.npy", "own")
    np.testing.assert_array_equal(np.load(tmp_path / "2.npy"), values[2], strict=True)
    if dtype == "int32" and pixel_shape in ((), (1,)):
        batch.save(tmp_path / "{}.png", "own")
        with Image.open(tmp_path / "2.png") as image:
            np.testing.assert_array_equal(image, values[2].reshape(5, 7) + 1)
    else:
        with pytest.raises(ValueError, match=r"own .* save it as \.npy"):
            batch.save(tmp_path / "{}.png", "own")
        assert not list(tmp_path.glob("*.png"))


def test_floats_run_from_55_to_255_across_each_channels_range():
    assert shown("heat", np.float32([[0, -3, -2, 1, np.nan, np.inf]])) == [0, 55, 105, 255, 0, 0]
    # The z differs only by rounding, so it is the middle grey throughout.
    points = np.float32([[(0, 0, 0), (1, 40, 7), (2, 0, 7.000001), (5, 20, 7)]])
    assert shown("position", points) == [[0, 0, 0], [55, 255, 155], [105, 55, 155], [255, 155, 155]]
    assert shown("wide", np.concatenate([points, 9 * points], axis=2)) == shown("position", points)
    assert shown("position", 0 * points) == [[0, 0, 0]] * 4


def test_integers_are_shown_as_ids():
    ids = np.int32([[-1, 0, 7, -100]])

    assert shown("label", ids) == shown("label", ids[..., None]) == shown("node_id", ids)
    assert [any(color) for color in shown("label", ids)] == [False, True, True, True]
    background, *colors = shown("pair", np.int32([[(-1, -1), (0, 1), (1, 0), (0, 0), (-1, 0)]]))
    assert (background, len(set(map(tuple, colors)))) == ([0, 0, 0], 4)


def test_what_is_negative_is_shown_but_not_saved_as_png(tmp_path):
    frame = wl.Frame({"depth": np.float32([[-2, 0, -1, 2]]), "label": np.int32([[-2, 0, 1, 2]])}, CAMERA)

    assert np.asarray(frame.image("depth")).tolist() == [[255, 0, 205, 55]]
    for name in frame.outputs:
        with pytest.raises(ValueError, match=rf"{name} goes down to -2.*\.npy"):
            frame.save(tmp_path / "a.png", name, depth_unit=0.001)


def test_labels_name_the_nearest_listed_ancestor():
    scene = wl.Scene()
    scene.add().remove()
    arm, other = scene.add(), scene.add()
    sleeve = arm.add()
    hand = sleeve.add()
    finger = hand.add()
    ids = np.int32([[[-1, arm.id, other.id, sleeve.id, hand.id, finger.id]]] * 2)
    frame = wl.Frame({"node_id": ids}, CAMERA, scene.snapshot().parents)
    later = scene.add()

    labels = frame.labels([later, hand, arm.id, hand])

    assert (labels.dtype, labels.tolist()) == (np.int32, [[[-1, 2, -1, 2, 1, 1]]] * 2)
    assert frame[0].labels(np.array([other.id])).tolist() == [[-1, -1, 0, -1, -1, -1]]
    assert (frame.labels([]) == -1).all()
    assert wl.Frame({"node_id": ids[0]}, CAMERA).labels([hand]).tolist() == [[-1, -1, -1, -1, 0, -1]]
    with pytest.raises(ValueError, match="not of the scene"):
        frame.labels([wl.Scene().add()])
    with pytest.raises(TypeError, match="list of nodes"):
        frame.labels(arm)
    with pytest.raises(TypeError, match="node or its id, not str"):
        frame.labels(["arm"])


def test_labels_of_many_instances():
    scene, rng = wl.Scene(), np.random.default_rng(0)
    group = scene.add_instances(wl.primitives.cube(), positions=np.zeros((100_000, 3)))
    copies = rng.integers(0, 100_000, (3, 400, 500))
    frame = wl.Frame({"node_id": group.ids[copies]}, CAMERA, scene.snapshot().parents)

    np.testing.assert_array_equal(frame.labels(group.ids[::-1]), 99_999 - copies)
    assert not frame.labels([group]).any()
