"""One bad row in a batch of anything: the error gives its index."""

import numpy as np
import pytest

import wgpu_lambert as wl
from wgpu_lambert import Camera

COUNT, BAD = 60, 37
EYE, K, POSE = (0, 0, 1), np.diag([9, 9, 1]), np.eye(4)
CUBE = wl.primitives.cube()


def opencv(**arguments):
    return Camera.from_opencv(**{"K": K, "size": 8} | arguments)


def set_on_copies(name, values):
    setattr(wl.Scene().add_instances(CUBE, positions=np.zeros((COUNT, 3))), name, values)


def vary(key, values):
    scene = wl.Scene()
    scene.snapshot({scene.add_instances(CUBE, positions=np.zeros((2, 3))): {key: values}})


NOT_VECTORS = [(0, np.nan, 1), (-np.inf, 0, 0), (1, 2), None, (0, None, 1), (0, "1", 1)]
NOT_POSES = [POSE * np.nan, POSE * 0, np.tril(np.ones((4, 4))), np.eye(3), None]
BATCHES = {
    "eye": (Camera.look_at, EYE, [*NOT_VECTORS, (0, 0, 0)]),
    "target": (lambda rows: Camera.orthographic(EYE, rows), (0, 0, 0), [*NOT_VECTORS, EYE]),
    "up": (lambda rows: Camera.look_at(EYE, up=rows), (0, 1, 0), [*NOT_VECTORS, (0, 0, 0)]),
    "fov": (lambda rows: Camera.look_at(EYE, fov=rows), 40, [0, 180, np.nan, None]),
    "height": (lambda rows: Camera.from_pose(POSE, height=rows), 2, [0, np.inf]),
    "near": (lambda rows: Camera.look_at(EYE, near=rows, far=5), 1, [-1, np.nan, 6]),
    "far": (lambda rows: Camera.look_at(EYE, near=2, far=rows), 5, [1, np.nan]),
    "K": (lambda rows: opencv(K=rows), K, [K * np.nan, K * 0, K * (0, 1, 1), np.ones((3, 3))]),
    "R": (lambda rows: opencv(R=rows), np.eye(3), [K, -np.eye(3), K * np.nan]),
    "t": (lambda rows: opencv(t=rows), EYE, NOT_VECTORS),
    "pose": (Camera.from_pose, POSE, [*NOT_POSES, np.diag([1, -1, 1, 1]), np.diag([1, 0, 1, 1])]),
    "scale": (lambda rows: Camera.weak_perspective(rows, (0, 0)), (1, 1), [(1, 0), (np.nan, 1)]),
    "translation": (lambda rows: Camera.weak_perspective(1, rows), (0, 0), [(np.nan, 1)]),
    "directions": (lambda rows: Camera.around(wl.Scene(), rows), EYE, [*NOT_VECTORS, (0, 0, 0)]),
    "elevation": (lambda rows: Camera.orbit(wl.Scene(), COUNT, rows), 20, [np.nan]),
    "cameras": (
        Camera.concatenate,
        Camera.look_at(EYE, size=8),
        [None, Camera.orthographic(EYE)],
    ),
    "new positions": (lambda rows: wl.Scene().add_instances(CUBE, positions=rows), EYE, NOT_VECTORS),
    "new matrices": (lambda rows: wl.Scene().add_instances(CUBE, matrices=rows), POSE, NOT_POSES),
    "set positions": (lambda rows: set_on_copies("positions", rows), EYE, NOT_VECTORS),
    "set matrices": (lambda rows: set_on_copies("matrices", rows), POSE, NOT_POSES),
    "per_view position": (lambda rows: vary("position", rows), EYE, NOT_VECTORS),
    "per_view positions": (lambda rows: vary("positions", rows), [EYE] * 2, [[EYE, (0, np.nan, 0)], [EYE]]),
    "per_view matrix": (lambda rows: vary("matrix", rows), POSE, NOT_POSES),
    "per_view matrices": (lambda rows: vary("matrices", rows), [POSE] * 2, [[POSE, x] for x in NOT_POSES]),
    "per_view vertices": (lambda rows: vary("vertices", rows), CUBE.vertices, [CUBE.vertices[1:], None]),
    "faces": (lambda rows: wl.Mesh(np.eye(3), rows), (0, 1, 2), [(0, 1, 3), (0, -1, 2), (0, 0.5, 2), (0, 1)]),
    "colors": (
        lambda rows: wl.Points(np.zeros((COUNT, 3)), rows),
        (0.5, 0, 0),
        [(np.nan, 0, 0), (2.0, 0, 0), (-1, 0, 0)],
    ),
    "color names": (lambda rows: wl.Points(np.zeros((COUNT, 3)), rows), "red", ["rde"]),
    "segments": (lambda rows: wl.Lines(np.eye(3), rows), (0, 1), [(0, 3), (np.nan, 1), (np.inf, 1)]),
}


@pytest.mark.parametrize(("make", "good", "bad_rows"), BATCHES.values(), ids=BATCHES)
def test_the_error_gives_the_index_of_the_bad_row(make, good, bad_rows):
    make([good] * COUNT)
    for bad in bad_rows:
        with pytest.raises((TypeError, ValueError), match=rf"at index \[?{BAD}\b"):
            make([bad if row == BAD else good for row in range(COUNT)])


@pytest.mark.parametrize(
    ("fov", "ending"), [(200, "not 200.0"), ([40, 200, 300], "not 200.0 (at index 1, the first of 2)")]
)
def test_the_error_gives_the_bad_value_and_how_many_there_are(fov, ending):
    with pytest.raises(ValueError, match="fov") as caught:
        Camera.look_at(EYE, fov=fov)

    assert str(caught.value).endswith(ending)
