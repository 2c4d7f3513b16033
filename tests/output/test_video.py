"""Videos of frames and of arrays, decoded again."""

import subprocess
import sys
from itertools import repeat

import av
import numpy as np
import pytest
from PIL import Image

import wgpu_lambert as wl
from tests.support.videos import decoded
from wgpu_lambert.output.video import writing

CAMERA = wl.Camera.look_at((0, 0, 5))
COLORS = np.uint8([(255, 0, 0), (0, 255, 0), (0, 0, 255), (51, 102, 153), (0, 0, 0), (255, 255, 255)])
RGB = np.broadcast_to(COLORS[:, None, None], (6, 16, 24, 3))
RGBA = np.pad(RGB, ((0, 0), (0, 0), (0, 0), (0, 1)), constant_values=255)
# GIF's palette holds these few colours exactly. The others round them to limited-range YUV and back.
TOLERANCES = {".gif": 0, ".webp": 3, ".mp4": 3}

each_format = pytest.mark.parametrize("suffix", TOLERANCES)


def in_one_buffer(pictures):
    buffer = np.empty_like(pictures[0])
    for picture in pictures:
        buffer[...] = picture
        yield buffer


SOURCES = {
    "batch": lambda: wl.Frame({"color": RGBA}, CAMERA),
    "stream": lambda: (wl.Frame({"color": part}, CAMERA) for part in (RGBA[:3], RGBA[3], RGBA[4:])),
    "array": lambda: RGB,
    "batches": lambda: iter([RGBA[:4], RGBA[4:]]),
    "floats": lambda: RGB / 255,
    "int64": lambda: list(RGB.astype(np.int64)),
    "uint16": lambda: RGB * np.uint16(257),
    "images": lambda: map(Image.fromarray, RGBA),
    "mixed": lambda: [*RGB[:3], *RGBA[3:]],
    "strided": lambda: np.asfortranarray(RGBA)[:, ::-1],
    "reused rgb": lambda: in_one_buffer(RGB.copy()),
    "reused rgba": lambda: in_one_buffer(RGBA),
}


@each_format
@pytest.mark.parametrize("source", SOURCES)
def test_each_kind_of_source_gives_its_colours_in_order_at_the_rate_asked(source, suffix, tmp_path):
    wl.save_video(tmp_path / f"a{suffix}", SOURCES[source](), fps=12)

    frames, seconds = decoded(tmp_path / f"a{suffix}")
    np.testing.assert_allclose(frames.astype(int), RGBA, rtol=0, atol=TOLERANCES[suffix])
    assert seconds == pytest.approx(0.5, abs=1e-3)


def test_an_mp4_holds_bt709_and_says_so(tmp_path):
    wl.save_video(tmp_path / "a.mp4", RGB)

    with av.open(tmp_path / "a.mp4") as video:
        frames = list(video.decode(video=0))
    red, green, blue = COLORS.T / 255
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    expected = [16 + 219 * luma, 128 + 224 * (blue - luma) / 1.8556, 128 + 224 * (red - luma) / 1.5748]
    found = [[bytes(plane)[0] for plane in frame.planes] for frame in frames]
    np.testing.assert_allclose(found, np.transpose(expected), rtol=0, atol=1.5)
    assert (frames[0].format.name, frames[0].colorspace, frames[0].color_range) == ("yuv420p", 1, 1)


@pytest.mark.parametrize(
    ("levels", "greys"),
    [
        (np.uint8([0, 90, 200]), [0, 90, 200]),
        (np.array([True, False]), [255, 0]),
        (np.float16([0.2, 1]), [51, 255]),
        (np.int32([1, 200]), [1, 200]),
        (np.uint16([200, 65535]), [0, 255]),
    ],
)
def test_greys_are_scaled_by_their_type_so_that_a_dark_frame_stays_dark(levels, greys, tmp_path):
    wl.save_video(tmp_path / "a.gif", np.broadcast_to(levels[:, None, None], (len(levels), 8, 8)))

    assert decoded(tmp_path / "a.gif")[0][:, 4, 4, 1].tolist() == greys


@each_format
def test_alpha_is_kept_in_webp_and_laid_over_white_in_the_others(suffix, tmp_path):
    wl.save_video(tmp_path / f"a{suffix}", RGBA * np.uint8([1, 1, 1, 0]) + np.uint8([0, 0, 0, 51]))

    frames = decoded(tmp_path / f"a{suffix}")[0][:, 8, 8].astype(int)
    expected = np.c_[COLORS, [51] * 6] if suffix == ".webp" else np.c_[COLORS / 5 + 204, [255] * 6]
    np.testing.assert_allclose(frames, expected, rtol=0, atol=TOLERANCES[suffix] + 0.5)


@pytest.mark.parametrize(("width", "height"), [(33, 17), (32, 17), (1, 1)])
def test_an_mp4_of_an_odd_size_repeats_its_edge_and_is_not_stretched(width, height, tmp_path):
    stripes = np.broadcast_to(np.uint8([40, 200])[np.arange(width) % 2], (2, height, width))

    wl.save_video(tmp_path / "a.mp4", stripes)

    frames, _ = decoded(tmp_path / "a.mp4")
    expected = np.pad(stripes, ((0, 0), (0, height % 2), (0, width % 2)), "edge")
    np.testing.assert_array_equal(frames[..., 1] > 120, expected > 120)


@pytest.mark.parametrize("kind", ["save", "batch", "stream"])
def test_depth_is_shown_across_one_range_for_the_whole_video(kind, tmp_path):
    depth = np.broadcast_to(np.float32([2, 0, 1, 5])[:, None, None], (4, 8, 8))
    frames, path = wl.Frame({"depth": depth}, CAMERA), tmp_path / "new" / "a.gif"

    if kind == "save":
        frames.save(path, "depth")
    else:
        wl.save_video(path, frames if kind == "batch" else iter(frames))

    assert decoded(path)[0][:, 0, 0, 0].tolist() == [205, 0, 255, 55]  # from 255 at 1 to 55 at 5
    assert list(tmp_path.rglob("*")) == [path.parent, path]


def test_a_rendered_stream_shows_the_output_asked_for(renderer, tmp_path):
    scene = wl.Scene()
    scene.add(wl.primitives.cube())
    cameras = wl.Camera.orbit(scene, 5, size=32)

    wl.save_video(
        tmp_path / "a.gif", renderer.stream(scene, cameras, outputs=("color", "mask")), output="mask"
    )

    masks = renderer.render(scene, cameras, outputs="mask").mask
    np.testing.assert_array_equal(decoded(tmp_path / "a.gif")[0][..., 0], 255 * masks)


@each_format
def test_a_batch_saves_itself_as_the_same_video(suffix, tmp_path):
    frames = wl.Frame({"color": RGBA}, CAMERA)

    frames.save(tmp_path / f"a{suffix}", fps=10)
    wl.save_video(tmp_path / f"b{suffix}", RGBA, fps=10)

    np.testing.assert_equal(decoded(tmp_path / f"a{suffix}"), decoded(tmp_path / f"b{suffix}"))


def test_webp_stays_a_lossless_picture_for_one_view_or_a_numbered_name(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(2, 8, 8, 4), dtype=np.uint8)
    frames = wl.Frame({"color": noise}, CAMERA)

    frames[1:].save(tmp_path / "a.webp")
    frames.save(tmp_path / "{}.webp")

    for name in ("a.webp", "1.webp"):
        with Image.open(tmp_path / name) as image:
            np.testing.assert_array_equal(image, noise[1])


def failing_after(pictures, error):
    yield from pictures
    raise error


@each_format
@pytest.mark.parametrize(
    ("frames", "error", "cause"),
    [
        (lambda: [], ValueError, "empty"),
        (lambda: RGB[:0], ValueError, "empty"),
        (lambda: wl.Frame({"color": RGBA[:0]}, CAMERA), ValueError, "empty"),
        (lambda: RGB[0], ValueError, "one picture in a list"),
        (lambda: "a.png", TypeError, "frames must be a Frame"),
        (lambda: [*RGB, RGB[0, :8]], ValueError, "frame 6 is 24 x 8 and those before it are 24 x 16"),
        (lambda: [RGB[0], RGB[0] * 0.5], ValueError, "frame 1 .* floats in 0..1"),
        (lambda: [RGB[0], RGB[0] * np.int32(2)], ValueError, "frame 1 .* integers in 0..255"),
        (lambda: [np.full((4, 4), np.nan)], ValueError, "frame 0 .* nan"),
        (lambda: RGB.transpose(0, 3, 1, 2), ValueError, r"frame 0 must have shape .* not \(3, 16, 24\)"),
        (lambda: [wl.Frame({"color": RGBA}, CAMERA), RGB[0]], TypeError, "no ndarray"),
        (lambda: [np.zeros((1, 70_000), np.uint8)], ValueError, "pixels a side"),
        (lambda: failing_after(RGB, KeyboardInterrupt("stop")), KeyboardInterrupt, "stop"),
        (lambda: failing_after(RGB, FileNotFoundError(2, "Missing", "7.png")), FileNotFoundError, "7.png"),
    ],
)
def test_bad_frames_are_named_and_leave_the_old_file(frames, error, cause, suffix, tmp_path):
    path = tmp_path / f"a{suffix}"
    path.write_bytes(b"old")

    with pytest.raises(error, match=cause):
        wl.save_video(path, frames())

    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == {path: b"old"}


@pytest.mark.parametrize("suffix", [".gif", ".webp"])
def test_an_endless_stream_stops_at_the_limit_of_a_format_that_is_built_in_memory(
    suffix, tmp_path, monkeypatch
):
    monkeypatch.setattr(writing, "_MOST_HELD_PIXELS", 10 * 16 * 24)

    with pytest.raises(ValueError, match=r"10 frames of 24 x 16: use \.mp4"):
        wl.save_video(tmp_path / f"a{suffix}", repeat(RGB[0]))
    assert not any(tmp_path.iterdir())


MEASURE_MEMORY = """
import sys, numpy as np, psutil, wgpu_lambert as wl
from wgpu_lambert.output.video import mp4

def frames():
    ramp = np.linspace(1, 2, 256 * 256, dtype=np.float32).reshape(256, 256)
    camera = wl.Camera.look_at((0, 0, 5))
    for index in range(1500):
        values = ramp / (2 + index % 9)
        yield wl.Frame({"depth": values}, camera) if sys.argv[2] == "depth" else values

def as_yuv(color, convert=mp4._as_yuv):
    used.append(psutil.Process().memory_info().rss)
    return convert(color)

used, mp4._as_yuv = [], as_yuv
start = psutil.Process().memory_info().rss
wl.save_video(sys.argv[1], frames())
print(used[0] - start, max(used[500:]) - used[500])
"""


@pytest.mark.parametrize("source", ["pictures", "depth"])
def test_an_mp4_takes_no_more_memory_as_it_grows(source, tmp_path):
    command = [sys.executable, "-c", MEASURE_MEMORY, tmp_path / "a.mp4", source]

    before_the_first, over_the_last_1000 = map(int, subprocess.check_output(command).split())

    # Holding them would take 390 MB before the first is encoded, or 98 MB for the last 1,000 as YUV.
    assert before_the_first < 100e6
    assert over_the_last_1000 < 10e6
    with av.open(tmp_path / "a.mp4") as video:
        assert video.streams.video[0].frames == 1500
