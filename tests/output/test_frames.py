import io
import pickle

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from wgpu_lambert.output import saving

CAMERA = wl.Camera.look_at((5, 0, 0))


def frame_of(**arrays):
    return wl.Frame(arrays, CAMERA)


def batch_of(count, start=0):
    color = np.arange(start, start + count, dtype=np.uint8).repeat(24).reshape(count, 2, 3, 4)
    return wl.Frame({"color": color}, wl.Camera.look_at((0, 0, 1), fov=np.arange(count) + 1), start=start)


def read(path):
    with Image.open(path) as image:
        return np.array(image)


def test_an_output_that_was_not_rendered_says_how_to_get_it():
    frame = frame_of(mask=np.ones((2, 3), bool))
    with pytest.raises(ValueError, match=r"outputs=\('mask', 'depth'\)"):
        _ = frame.depth
    assert (hasattr(frame, "color"), frame.size, frame.batched) == (False, (3, 2), False)


def test_a_batch_indexes_with_its_cameras():
    batch = pickle.loads(pickle.dumps(batch_of(4)))
    assert [view.color[0, 0, 0] for view in batch] == [0, 1, 2, 3]
    assert (batch[-1].camera, batch[-1].batched) == (batch.camera[3], False)
    assert batch[::2].color.flags.c_contiguous
    assert (list(batch[::2].views), batch[[3, 1]].color[:, 0, 0, 0].tolist()) == ([0, 2], [3, 1])


def test_camera_normals_have_z_toward_the_viewer():
    normal = np.float32([[(1, 0, 0), (0, 1, 0), (0, 0, -1), (0, 0, 0)]])
    expected = [[(0, 0, 1), (0, 1, 0), (1, 0, 0), (0, 0, 0)]]
    np.testing.assert_allclose(frame_of(normal=normal).camera_normal, expected, atol=1e-7)
    batch = wl.Frame({"normal": np.stack([normal] * 2)}, wl.Camera.look_at([(5, 0, 0), (0, 0, 5)]))
    np.testing.assert_allclose(batch.camera_normal, [expected, normal], atol=1e-7)


def test_mask_of_takes_in_descendants_as_they_were_at_the_render():
    scene = wl.Scene()
    parent, other = scene.add(), scene.add()
    child = parent.add().add()
    frame = wl.Frame({"node_id": np.int32([[-1, 0, 1, 3]])}, CAMERA, scene.snapshot().parents)
    child.parent = other
    assert frame.mask_of(parent).tolist() == [[False, True, False, True]]
    assert frame.mask_of(other.id).tolist() == [[False, False, True, False]]
    with pytest.raises(ValueError, match="scene"):
        frame.mask_of(wl.Scene().add())


def test_over_mixes_by_straight_alpha():
    frame = frame_of(color=np.uint8([[(255, 0, 0, 255), (255, 0, 0, 51), (255, 0, 0, 0)]]))
    photo = Image.new("RGB", (3, 1), (0, 100, 200))
    assert frame.over(photo).tolist() == [[[255, 0, 0], [51, 80, 160], [0, 100, 200]]]
    assert frame.over(np.zeros((1, 3, 4), np.uint8))[0, 1].tolist() == [255, 0, 0, 51]
    with pytest.raises(ValueError, match=r"size=\(2, 1\)"):
        frame.over(np.zeros((1, 2, 3)))
    photos = np.full((2, 2, 3, 3), 200, np.uint8)
    assert batch_of(2).over(photos).shape == batch_of(2).over(photos[0]).shape == photos.shape


@pytest.mark.parametrize("name", ["a.png", "new/folder/b.PNG", "c.webp"])
def test_colour_is_saved_exactly(tmp_path, name):
    color = np.random.default_rng(0).integers(0, 256, (5, 7, 4), dtype=np.uint8)
    frame_of(color=color).save(tmp_path / name)
    np.testing.assert_array_equal(read(tmp_path / name), color)


def test_jpeg_is_laid_over_white(tmp_path):
    frame_of(color=np.zeros((8, 8, 4), np.uint8)).save(tmp_path / "a.jpg")
    assert read(tmp_path / "a.jpg").min() == 255


@pytest.mark.parametrize(
    ("output", "values", "pixels"),
    [
        ("depth", np.float32([[0, 7], [65.535, 0.0016]]), [[0, 7000], [65535, 2]]),
        ("node_id", np.int32([[-1, 0, 65534]]), [[0, 1, 65535]]),
        ("mask", np.array([[False, True]]), [[0, 255]]),
        (
            "normal",
            np.float32([[(0, 0, 0), (0, 1, 0), (-1, 0, 0)]]),
            [[[0, 0, 0], [128, 255, 128], [0, 128, 128]]],
        ),
    ],
)
def test_other_outputs_save_as_png_and_npy(tmp_path, output, values, pixels):
    for name in ("a.png", "a.npy"):
        frame_of(**{output: values}).save(tmp_path / name, output, depth_unit=0.001)
    assert read(tmp_path / "a.png").tolist() == pixels
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), values, strict=True)


@pytest.mark.parametrize(
    ("output", "value", "name", "unit", "message"),
    [
        ("depth", 7.0, "a.png", 0.0001, "ends at 6.5535"),
        ("depth", 7.0, "a.png", 100, "rounds to 0"),
        ("depth", 7.0, "a.png", None, "needs depth_unit"),
        ("depth", -1.0, "a.png", 1, "negative"),
        ("depth", 7.0, "a.jpg", 1, "must end in"),
        ("face_id", 65535, "a.png", None, "16-bit"),
    ],
)
def test_what_does_not_fit_raises_and_leaves_the_old_file(tmp_path, output, value, name, unit, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=message):
        frame_of(**{output: np.array([[value]])}).save(tmp_path / name, output, unit)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), saving.replacing(tmp_path / "a") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_saving_over_a_file_keeps_its_permissions(tmp_path):
    (tmp_path / "a.png").touch(0o600)
    mode = (tmp_path / "a.png").stat().st_mode
    batch_of(1).save(tmp_path / "a.png")
    assert (tmp_path / "a.png").stat().st_mode == mode


def test_batches_of_a_stream_number_their_files_in_turn(tmp_path):
    for batch in (batch_of(2), batch_of(2, start=2), batch_of(3, start=2)[2]):
        batch.save(tmp_path / "v_{:02d}.png")
    assert {path.name: read(path)[0, 0, 0] for path in tmp_path.iterdir()} == {
        f"v_0{i}.png": i for i in range(5)
    }
    with pytest.raises(ValueError, match=r"v_\{:03d\}\.png"):
        batch_of(2).save(tmp_path / "v.png")


def test_a_batch_shows_as_a_contact_sheet():
    sheet = read(io.BytesIO(batch_of(5, start=1)._repr_png_()))
    assert sheet[::2, ::3, 0].tolist() == [[1, 2, 3], [4, 5, 0]]


def test_depth_and_ids_have_pictures():
    frame = frame_of(depth=np.float32([[0, 2, 3, 4]]), node_id=np.int32([[-1, 0, 1, 0]]))
    assert np.asarray(frame.image("depth")).tolist() == [[0, 255, 155, 55]]
    nothing, first, second, again = np.asarray(frame.image("node_id"))[0].tolist()
    assert nothing == [0, 0, 0] != first == again != second
