"""Reading .hdr, with OpenCV as the reference, and .exr."""

import struct

import cv2
import numpy as np
import OpenEXR
import pytest

import wgpu_lambert as wl
from wgpu_lambert.shading.radiance_files import read_radiance


def panorama(width=300, height=6):
    """Noise over many stops, with a black stretch and an even one that a writer stores as runs."""
    rng = np.random.default_rng(0)
    picture = rng.random((height, width, 3)) * 2.0 ** rng.integers(-9, 12, (height, width, 1))
    picture[1, : width // 2], picture[2] = 0, (0.25, 1, 3)
    return picture.astype(np.float32)


def write_hdr(path, size, pixels, header="#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n"):
    path.write_bytes(f"{header}\n{size}\n".encode() + bytes(np.ravel(pixels).tolist()))
    return path


def grey(value):
    return value, value, value, 136  # With this exponent, a byte stands for itself.


def write_exr(path, channels, **header):
    OpenEXR.File(header, {name: np.ascontiguousarray(each) for name, each in channels.items()}).write(
        str(path)
    )
    return path


def window(*corners):
    return tuple(np.array(corner, np.int32) for corner in corners)


@pytest.mark.parametrize("width", [1, 7, 8, 300, 33000])
@pytest.mark.parametrize("runs", [cv2.IMWRITE_HDR_COMPRESSION_NONE, cv2.IMWRITE_HDR_COMPRESSION_RLE])
def test_an_hdr_file_reads_as_opencv_reads_it(tmp_path, width, runs):
    path, picture = tmp_path / "sky.hdr", panorama(width)
    assert cv2.imwrite(str(path), picture[..., ::-1], [cv2.IMWRITE_HDR_COMPRESSION, runs])

    read = read_radiance(path)

    assert read.dtype == np.float32
    np.testing.assert_array_equal(read, cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1])
    assert (np.abs(read - picture) <= picture.max(axis=2, keepdims=True) / 128).all()


def test_old_runs_repeat_a_pixel_and_rows_may_differ_in_encoding(tmp_path):
    old = [grey(5), (1, 1, 1, 2), grey(9), (1, 1, 1, 3), (1, 1, 1, 1)]  # 1 + 2, then 1 + 3 + 256
    new = [2, 2, 1, 7, *(byte for value in grey(7) for byte in (255, value, 255, value, 137, value))]
    pixels = [*np.ravel(old), *new, *grey(3) * 263]

    read = read_radiance(write_hdr(tmp_path / "a.hdr", "-Y 3 +X 263", pixels, "#?RGBE\n"))

    assert read[..., 0].tolist() == [[5] * 3 + [9] * 260, [7] * 263, [3] * 263]


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("-Y 2 +X 3", [[2, 3, 4], [5, 6, 7]]),
        ("+Y 2 +X 3", [[5, 6, 7], [2, 3, 4]]),
        ("-Y 2 -X 3", [[4, 3, 2], [7, 6, 5]]),
        ("+Y 2 -X 3", [[7, 6, 5], [4, 3, 2]]),
        ("+X 3 -Y 2", [[2, 4, 6], [3, 5, 7]]),
        ("+X 3 +Y 2", [[3, 5, 7], [2, 4, 6]]),
        ("-X 3 -Y 2", [[6, 4, 2], [7, 5, 3]]),
        ("-X 3 +Y 2", [[7, 5, 3], [6, 4, 2]]),
    ],
)
def test_every_order_of_rows_comes_out_upright(tmp_path, size, expected):
    path = write_hdr(tmp_path / "a.hdr", size, [grey(value) for value in range(2, 8)])

    assert read_radiance(path)[..., 1].tolist() == expected


def test_exposures_are_undone(tmp_path):
    header = "#?RADIANCE\r\n# EXPOSURE=7\r\nEXPOSURE=2\r\nEXPOSURE= 4.0e0\r\n\r"

    assert read_radiance(write_hdr(tmp_path / "a.hdr", "-Y 1 +X 1", grey(200), header)).tolist() == [
        [[25] * 3]
    ]


@pytest.mark.parametrize(
    ("header", "size", "pixels", "cause"),
    [
        ("P6\n", "-Y 1 +X 1", grey(2), "neither"),
        ("#?RGBE\n", "-Y 1 +Y 1", grey(2), "does not end in a size"),
        ("#?RGBE\n", "-Y 0 +X 1", [], "claims 1 x 0"),
        ("#?RGBE\n", "-Y 60000 +X 50000", grey(2), "claims 50000 x 60000"),
        ("#?RGBE\n", "-Y 4000 +X 8000", grey(5), "cut short"),
        ("#?RGBE\nFORMAT=32-bit_rle_xyze\n", "-Y 1 +X 1", grey(2), "xyze"),
        ("#?RGBE\nEXPOSURE=0\n", "-Y 1 +X 1", grey(2), "EXPOSURE"),
        ("#?RGBE\nEXPOSURE=bright\n", "-Y 1 +X 1", grey(2), "EXPOSURE"),
        ("#?RGBE\n", "-Y 1 +X 8", [2, 2, 0, 9], "corrupt"),
        ("#?RGBE\n", "-Y 1 +X 8", [2, 2, 0, 8, 255, 1], "corrupt"),
        ("#?RGBE\n", "-Y 1 +X 8", [2, 2, 0, 8, 0, 0], "corrupt"),
        ("#?RGBE\n", "-Y 1 +X 8", [1, 1, 1, 8], "corrupt"),
        ("#?RGBE\n", "-Y 1 +X 8", [*grey(2), 1, 1, 1, 200], "corrupt"),
    ],
)
def test_a_bad_hdr_file_is_named_with_the_cause(tmp_path, header, size, pixels, cause):
    with pytest.raises(wl.LoadError, match=rf"a\.hdr: .*{cause}"):
        read_radiance(write_hdr(tmp_path / "a.hdr", size, pixels, header))


@pytest.mark.parametrize("name", ["a.hdr", "a.exr"])
def test_a_cut_file_raises_and_a_damaged_one_raises_nothing_else(tmp_path, name):
    path, picture, rng = tmp_path / name, panorama(16), np.random.default_rng(1)
    cv2.imwrite(str(path), picture) if name == "a.hdr" else write_exr(path, {"RGB": picture})
    whole = path.read_bytes()

    for length in [*range(0, len(whole), 7), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(wl.LoadError, match=name):
            read_radiance(path)
    for place in range(0, min(len(whole), 400), 3):
        path.write_bytes(whole[:place] + rng.bytes(1) + whole[place + 1 :])
        try:
            assert np.isfinite(read_radiance(path)).all()
        except wl.LoadError as error:
            assert name in str(error)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    (tmp_path / "folder.exr").mkdir()
    for name in ("missing.hdr", "folder.exr"):
        with pytest.raises(wl.LoadError, match=name):
            wl.Sky(tmp_path / name)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("compression", [OpenEXR.ZIP_COMPRESSION, OpenEXR.PIZ_COMPRESSION], ids=str)
@pytest.mark.parametrize("names", ["RGB", "RGBA", "Y"])
def test_an_exr_file_keeps_its_values(tmp_path, dtype, compression, names):
    picture = panorama().astype(dtype)
    channels = {name: picture[..., place % 3] for place, name in enumerate(names)}

    sky = wl.Sky(write_exr(tmp_path / "himmel-ü.EXR", channels, compression=compression))

    np.testing.assert_array_equal(sky.radiance, picture[..., [0, 0, 0]] if names == "Y" else picture)


@pytest.mark.parametrize("main", ["", "View Layer.Combined.", "sky."])
def test_the_finished_picture_is_chosen_among_layers(tmp_path, main):
    layers = {"Normal.": "XYZ", "zenith.": "RGB", main: "RGB"} | ({} if main == "sky." else {"AO.": "RGB"})
    channels = {
        layer + letter: np.full((2, 2), place + 1 if layer == main else 9, np.float32)
        for layer, letters in layers.items()
        for place, letter in enumerate(letters)
    }

    assert (read_radiance(write_exr(tmp_path / "a.exr", channels)) == (1, 2, 3)).all()


def test_the_data_window_is_placed_in_the_display_window(tmp_path):
    values = np.arange(1, 7, dtype=np.float32).reshape(2, 3)
    windows = {"dataWindow": window((-2, 11), (0, 12)), "displayWindow": window((-1, 10), (2, 12))}

    read = read_radiance(write_exr(tmp_path / "a.exr", {"Y": values}, **windows))

    assert read[..., 0].tolist() == [[0, 0, 0, 0], [2, 3, 0, 0], [5, 6, 0, 0]]


@pytest.mark.parametrize(("dtype", "bright", "sun"), [(np.float16, 8, 65504), (np.float32, 1e6, 1e6)])
def test_an_infinite_sun_becomes_finite_and_nan_black(tmp_path, dtype, bright, sun):
    values = np.array([[np.inf, np.nan, -np.inf, bright]], dtype)

    assert read_radiance(write_exr(tmp_path / "a.exr", {"Y": values}))[0, :, 0].tolist() == [
        sun,
        0,
        0,
        bright,
    ]


@pytest.mark.parametrize(
    ("names", "header", "cause"),
    [
        ("Z", {}, "no channels R, G and B"),
        ("Y RY BY", {}, "chroma"),
        ("Y", {"envmap": OpenEXR.ENVMAP_CUBE}, "cube"),
    ],
)
def test_an_exr_file_that_is_no_panorama_is_refused(tmp_path, names, header, cause):
    path = write_exr(tmp_path / "a.exr", dict.fromkeys(names.split(), np.ones((6, 1), np.float32)), **header)

    with pytest.raises(wl.LoadError, match=rf"a\.exr: .*{cause}"):
        read_radiance(path)


@pytest.mark.parametrize("name", [b"dataWindow", b"displayWindow"])
def test_an_exr_file_that_claims_a_vast_size_is_refused(tmp_path, name):
    path = write_exr(tmp_path / "a.exr", {"Y": np.ones((2, 2), np.float32)})
    before, attribute, after = path.read_bytes().partition(name + b"\0box2i\0\x10\0\0\0")
    path.write_bytes(
        before + attribute + struct.pack("<4i", 0, 0, 49999, 49999) + after[16:] + bytes(1 << 16)
    )

    with pytest.raises(wl.LoadError, match="claims 50000 x 50000"):
        read_radiance(path)
