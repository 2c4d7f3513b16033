"""Animations through `render`, `turntable` and `view`."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.sliding_square import red_span, write_sliding_square
from tests.support.small_models import pixels, write_box
from tests.support.videos import decoded
from wgpu_lambert.cli import animation_option, main
from wgpu_lambert.cli.commands import view
from wgpu_lambert.output.video.timing import looped_times, whole_cycles


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sliding_square(tmp_path / "square.glb")


def run(line):
    return main(shlex.split(line))


def places_in(path):
    """Return how far the square is from its first place in each frame, in its own widths, and the seconds."""
    frames, seconds = decoded(Path(path))
    left, right = np.array([red_span(frame) for frame in frames]).T
    return (left - left[0]) / (right - left).mean(), seconds


@pytest.mark.parametrize(
    ("options", "left", "right"),
    [
        ("", -0.5, 0.5),
        ("--time 0.25", 0, 1),
        ("--time 9", 1.5, 2.5),
        ("--time 0.25 --animation shrink", -0.375, 0.375),
        ("--time 0.25 --animation 1", -0.375, 0.375),
        ("--time 0.5 --animation all", 0.75, 1.25),
        ("--time 0.5 --animation slide --animation shrink", 0.75, 1.25),
        ("--time 0.5 --animation all --normalize", 0.75, 1.25),  # as stored, it is centred and of size 1
    ],
)
def test_render_shows_a_moment_and_is_framed_on_it(options, left, right):
    assert run(f"render square.glb -o a.npy --outputs position,mask --view front --size 100 {options}") == 0

    x = np.load("a.npy")[pixels("a_mask.png") > 0, 0]
    assert len(x) == 92 * 92
    np.testing.assert_allclose([x.min(), x.max()], [left, right], rtol=0, atol=(right - left) / 92)


def test_a_model_without_the_animation_is_named_and_the_others_are_rendered(capsys):
    write_box(Path("box.obj"))

    assert run("render box.obj square.glb -o out/ --size 16 --time 0.5") == 1
    assert run("render square.glb -o out/b.png --time 0.5 --animation walk") == 1

    first, second = capsys.readouterr().err.splitlines()
    assert "box.obj: the scene has no animations" in first
    assert all(word in second for word in ("square.glb", "'walk'", "'slide', 'shrink'"))
    assert [path.name for path in Path("out").iterdir()] == ["square.png"]


def test_an_animations_own_name_comes_before_all_and_before_numbers():
    assert animation_option.chosen(["all", "1", "0", None], {"1": 2.0, "all": 3.0}) == ["all", "1", 0, 0]


@pytest.mark.parametrize("skinned", [False, True])
def test_with_no_spin_one_cycle_plays_at_true_speed_within_the_picture(skinned, capsys):
    write_sliding_square(Path("square.glb"), skinned=skinned)

    assert run("turntable square.glb -o a.gif --animation --no-spin --fps 10 --elevation 0 --size 192") == 0

    places, seconds = places_in("a.gif")
    np.testing.assert_allclose(places, 2 * np.arange(10) / 10, rtol=0, atol=0.03)  # two of 60 pixels
    assert (seconds, capsys.readouterr().err) == (1, "")


def test_frames_that_are_asked_for_keep_the_true_speed_and_wrap_round():
    scene = wl.load(write_sliding_square(Path("square.glb"), seconds=0.4))

    wl.save_turntable(scene, "a.gif", 7, 192, fps=10, elevation=0, animation="slide", spin=False)

    np.testing.assert_allclose(places_in("a.gif")[0], [0, 0.5, 1, 1.5, 0, 0.5, 1], rtol=0, atol=0.03)
    np.testing.assert_array_equal(scene.bounds[:, 0], [-0.5, 0.5])


def test_a_turn_holds_whole_cycles_and_the_whole_motion():
    write_sliding_square(Path("square.glb"), seconds=0.8, across=5)

    assert run("turntable square.glb -o a.mp4 --animation slide --size 64") == 0

    frames, seconds = decoded(Path("a.mp4"))
    assert (len(frames), seconds) == (80, 3.2)
    assert frames[..., 1].min() < 30
    assert min(frames[:, [0, -1], :, 1].min(), frames[:, :, [0, -1], 1].min()) > 200


@pytest.mark.parametrize("about", [1, 75])
@pytest.mark.parametrize("seconds", [1e-6, 0.01, 0.05, 0.13, 0.708, 1, 2.1, 35, 600])
def test_a_cycle_of_any_length_loops_without_a_seam_near_its_true_speed(seconds, about):
    frames, cycles_per_frame = whole_cycles(seconds, 25, about)

    cycles = frames * cycles_per_frame
    assert cycles == pytest.approx(round(cycles), abs=1e-6)
    assert cycles * seconds == pytest.approx(frames / 25, rel=0.05)
    assert round(cycles) == 1 or frames <= max(1.34 * about, 20)
    times = looped_times(seconds, frames, cycles_per_frame)
    assert times[0] == 0 <= times.min() <= times.max() < seconds


@pytest.mark.parametrize(("options", "count"), [("", 75), ("--no-spin", 1), ("--frames 3", 3)])
def test_an_animation_of_no_length_is_a_pose(options, count):
    write_sliding_square(Path("square.glb"), seconds=0)

    assert run(f"turntable square.glb -o a.mp4 --animation --size 16 {options}") == 0

    assert len(decoded(Path("a.mp4"))[0]) == count


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--animation", "600 s takes 15,000 frames, but the limit here is 2,048"),
        ("--animation walk", "'slide', 'shrink'"),
        ("--no-spin", "needs an animation"),
    ],
)
def test_a_turntable_that_cannot_be_made_says_why(options, cause, capsys):
    write_sliding_square(Path("square.glb"), seconds=600)

    assert run(f"turntable square.glb -o a.gif {options}") == 1

    assert cause in capsys.readouterr().err
    assert not Path("a.gif").exists()


def test_a_still_turntable_of_an_animated_file_names_its_animations(capsys):
    assert run("turntable square.glb -o a.gif --frames 2 --size 16") == 0

    output, errors = capsys.readouterr()
    (line,) = errors.splitlines()
    assert output == "a.gif\n"
    assert all(word in line for word in ("--animation", "'slide', 'shrink'"))


def test_view_plays_the_first_animation_or_those_named(monkeypatch):
    write_box(Path("box.obj"))
    played = []
    monkeypatch.setattr(view, "show", lambda scene, animation, **_: played.append(animation))

    for line in ("view box.obj", "view square.glb", "view square.glb --animation all"):
        assert run(line) == 0

    assert played == [None, 0, ["slide", "shrink"]]
