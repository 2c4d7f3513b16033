"""Every row of the table of outputs is read, shown and saved by its encoding, whatever its name."""

import io

import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support.made_up_outputs import EVERY_ROW, add_made_up_rows, random_values

CAMERA = wl.Camera.look_at((0, 0, 5))

each_row = pytest.mark.parametrize("output", EVERY_ROW, ids=lambda output: output.name)


@pytest.fixture(autouse=True)
def made_up_rows(monkeypatch):
    add_made_up_rows(monkeypatch)


def frame_of(name, values):
    return wl.Frame({name: values}, CAMERA)


def read(path):
    with Image.open(path) as image:
        return np.array(image)


@each_row
@pytest.mark.parametrize("shape", [(5, 7), (4, 5, 7)], ids=["one view", "batch"])
def test_a_frame_gives_an_output_by_name_and_shows_it(output, shape):
    values = random_values(output, shape)
    frame = frame_of(output.name, values)

    assert frame[output.name] is values
    assert (frame.size, frame.batched) == ((7, 5), len(shape) == 3)
    picture = np.asarray(frame.image(output.name))
    assert picture.shape[:2] == ((10, 14) if frame.batched else (5, 7))
    assert not picture[:, 0].any()
    np.testing.assert_array_equal(read(io.BytesIO(frame._repr_png_())), picture)


def test_a_name_that_a_frame_cannot_give_is_explained():
    frame = frame_of("normal", np.float32([[(0, 1, 0)]]))

    np.testing.assert_array_equal(frame["camera_normal"], frame.camera_normal)
    with pytest.raises(ValueError, match=r"outputs=\('normal', 'depth'\)"):
        frame["depth"]
    with pytest.raises(ValueError, match=r"one of 'color', .* not 'size'"):
        frame["size"]


@pytest.mark.parametrize(
    "output", [row for row in EVERY_ROW if row.encoding != "quantity"], ids=lambda output: output.name
)
def test_a_png_gives_the_values_back_to_the_nearest_step(output, tmp_path):
    values = random_values(output, (2, 5, 7))
    frame_of(output.name, values).save(tmp_path / "{}.png", output.name, depth_unit=0.001)

    pixels = np.stack([read(tmp_path / f"{view}.png") for view in range(2)]).astype(float)
    low, high = output.span
    step, first = {
        "color": (1, 0),
        "distance": (0.001, 0),
        "vector": ((high - low) / 255, low),
        "id": (1, -1),
        "mask": (1 / 255, 0),
    }[output.encoding]
    if output.encoding == "vector":
        assert not pixels[..., output.channels :].any()
        pixels = pixels[..., : output.channels]
    assert not pixels[:, :, 0].any()
    np.testing.assert_allclose(first + step * pixels[:, :, 1:], values[:, :, 1:], rtol=0, atol=0.501 * step)


@each_row
def test_only_colours_are_saved_as_webp(output, tmp_path):
    frame = frame_of(output.name, random_values(output, (5, 7)))

    if output.encoding == "color":
        frame.save(tmp_path / "a.webp", output.name)
        np.testing.assert_array_equal(read(tmp_path / "a.webp"), frame[output.name])
    else:
        exr = ", .exr" if output.dtype == "float32" else ""
        with pytest.raises(ValueError, match=f"must end in one of .png, .npy{exr} for {output.name}"):
            frame.save(tmp_path / "a.webp", output.name)


def test_vectors_outside_their_span_are_shown_wrapped_round():
    shares = [0, 1, 0.2, 1.2, -0.8, 2, -1, 100.4, np.nan, np.inf, 3e37]
    expected = [0, 255, 51, 51, 51, 0, 0, 102, 0, 0]
    for name, low, high in (("place", 0, 1), ("flow", -2, 6)):
        values = np.float32([[(low + share * (high - low), high) for share in shares]])

        red, green, blue = np.asarray(frame_of(name, values).image(name))[0].T.tolist()

        assert red[:-1] == expected  # the last has no fraction left in float32, and must only not warn
        assert (green[:8], set(blue)) == ([255] * 8, {0})


@pytest.mark.parametrize("value", [1.01, -0.01, np.nan, np.inf])
def test_a_vector_outside_its_span_raises_before_any_png_is_written(value, tmp_path):
    values = np.full((3, 1, 1, 2), 0.5, np.float32)
    values[2, 0, 0, 1] = value

    for frame in (frame_of("place", values), frame_of("place", values[2])):
        with pytest.raises(ValueError, match=r"place runs from .* only 0 to 1: save it as \.npy"):
            frame.save(tmp_path / "{}.png", "place")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["normal", "camera_normal"])
def test_a_normal_that_passes_1_by_rounding_is_shown_and_saved_as_1(name, tmp_path):
    frame = frame_of("normal", np.float32([[(1.001, 0, 0), (0, -1.001, 0)]]))
    frame.save(tmp_path / "a.png", name)

    expected = [[[255, 128, 128], [128, 0, 128]]]
    assert read(tmp_path / "a.png").tolist() == np.asarray(frame.image(name)).tolist() == expected


def test_the_colours_of_ids_step_round_by_fixed_fractions():
    ids = np.arange(100_000, dtype=np.int32)[None]
    fractions = (ids[..., None] + 1.0) * (0.8191725134, 0.6710436067, 0.2997001779) % 1

    colors = np.asarray(frame_of("node_id", ids).image("node_id"))

    np.testing.assert_allclose(colors, np.floor(56 + 200 * fractions), rtol=0, atol=1)
