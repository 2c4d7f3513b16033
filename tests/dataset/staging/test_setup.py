"""A user's `setup`, from wherever it is defined to what it leaves in the dataset."""

import json
import operator
import subprocess
import sys
import threading
from functools import partial
from random import random

import numpy as np
import pytest
from jupyter_client.manager import KernelManager
from numpy.random import rand

import wgpu_lambert as wl
from tests.support.small_models import contents, pixels, write_box
from wgpu_lambert.cli import main
from wgpu_lambert.color import srgb_from_linear
from wgpu_lambert.dataset.staging.setup import PackedSetup

render_dataset = partial(wl.render_dataset, workers=1, progress=False)


def boxes(tmp_path, count):
    """Write 0.obj, 1.obj, ..., which a setup can tell apart by `number_of`."""
    for number in range(count):
        write_box(tmp_path / "models" / f"{number}.obj", (-1, -1, -1 - number), (1, 1, 1))
    return tmp_path / "models"


def number_of(scene):
    return round(-1 - scene.bounds[0, 2])


def views_in(folder):
    return json.loads((folder / "cameras.json").read_text())["views"]


def test_each_model_gets_the_views_that_setup_returns_or_fails_alone(tmp_path):
    front = wl.Camera.look_at((0, 0, 5), size=(12, 8))
    fisheye = wl.Camera.from_opencv([[9, 0, 4], [0, 9, 4], [0, 0, 1]], t=(0, 0, 5), size=9, fisheye=True)

    def setup(scene, rng):
        print("noise on standard output", flush=True)
        node = scene.nodes[-1]
        moves = {node: {"position": [(0, 0, 0), (0, 0, 1), (0, 0, 2)]}}
        match number_of(scene):
            case 0:
                return front, moves
            case 1:
                return [front, fisheye]
            case 2:
                node.position = (100, 0, 0)
                return None
            case 3:
                return None, moves
            case 4:
                return {}["missing"]
            case 5:
                sys.exit(3)
            case 6:
                return "cameras"
            case 7:
                return wl.Camera.orbit(scene, 2), moves
        return front, {node: {"colour": 1}}

    out = tmp_path / "out"
    report = render_dataset(boxes(tmp_path, 9), out, views=2, outputs="depth", setup=setup)

    assert [np.load(out / f"0.obj/depth_00{view}.npy")[4, 6] for view in range(3)] == pytest.approx([4, 3, 2])
    assert [view["t"] for view in views_in(out / "0.obj")] == 3 * [[0, 0, 5]]
    assert wl.load_cameras(out / "1.obj").lens == ["pinhole", "fisheye"]
    assert [view["size"] for view in views_in(out / "1.obj")] == [[12, 8], [9, 9]]
    assert [np.load(out / f"1.obj/depth_00{view}.npy").shape for view in range(2)] == [(8, 12), (9, 9)]
    np.testing.assert_allclose(wl.load_cameras(out / "2.obj").eyes[:, 0], [100, 100])
    assert [view["size"] for view in views_in(out / "3.obj")] == 3 * [[512, 512]]
    assert (report.rendered, list(report.failed)) == (4, [f"{number}.obj" for number in range(4, 9)])
    causes = ["KeyError: 'missing'", "SystemExit: 3", "not 'cameras'", "2 cameras", "per_view that cannot"]
    for reason, cause in zip(report.failed.values(), causes, strict=True):
        assert cause in reason
    recorded = json.loads((out / "failures.jsonl").read_text().splitlines()[0])["reason"]
    assert "Traceback" in recorded and __file__ in recorded and 'return {}["missing"]' in recorded


class Placer:
    """It changes its own state, which must not reach the next model."""

    def __init__(self):
        self.distances = [5, 6, 7, 8]

    def __call__(self, scene: OnlyForTypeCheckers, rng, spread):  # noqa: F821
        return wl.Camera.look_at((rng.uniform(0, spread), random(), self.distances.pop()), target=rand(3))


def test_a_models_views_depend_on_the_seed_and_its_path_alone(tmp_path):
    models = boxes(tmp_path, 3)
    write_box(tmp_path / "moved" / "2.obj")

    def eyes(folder, out, **options):
        render_dataset(folder, tmp_path / out, 1, 4, "mask", setup=partial(Placer(), spread=3), **options)
        return {path.name: tuple(wl.load_cameras(path).eyes[0]) for path in (tmp_path / out).glob("*.obj")}

    every = eyes(models, "all")

    assert [len({eye[axis] for eye in every.values()}) for axis in (0, 1)] == [3, 3]
    assert [eye[2] for eye in every.values()] == pytest.approx([8, 8, 8])
    assert eyes(tmp_path / "moved", "one") == {"2.obj": every["2.obj"]}
    assert eyes(tmp_path / "moved", "reseeded", seed=1)["2.obj"] != every["2.obj"]


def test_a_sky_is_not_copied_for_each_model(tmp_path):
    skies = [wl.Sky(np.full((2, 4, 3), level)) for level in (0.2, 0.7)]
    setup = PackedSetup(lambda scene, rng: skies).stored(tmp_path)

    first, second = setup(None, None), setup(None, None)

    assert first is not second and all(map(operator.is_, first, second, strict=True))
    assert [sky.radiance.mean() for sky in first] == pytest.approx([0.2, 0.7])


def test_another_setup_is_refused_until_the_user_vouches_for_it(tmp_path):
    def ring_of(count):
        return lambda scene, rng: wl.Camera.orbit(scene, count)

    models, out = boxes(tmp_path, 1), tmp_path / "out"
    run = partial(render_dataset, models, out, size=4, outputs="mask")
    run(setup=ring_of(3))
    (out / "0.obj" / "mask_007.png").write_text("mine")
    before = contents(out)

    assert run(setup=ring_of(3)).skipped == 1
    with pytest.raises(ValueError, match=r"another setup.*same_setup=True"):
        run(setup=ring_of(1))
    with pytest.raises(ValueError, match=r"other settings \(setup "):
        run(same_setup=True)
    with pytest.raises(ValueError, match=r"other settings \(seed "):
        run(setup=ring_of(1), same_setup=True, seed=1)
    assert contents(out) == before
    assert run(setup=ring_of(1), same_setup=True).skipped == 1

    write_box(models / "0.obj", high=(2, 2, 2))
    assert run(setup=ring_of(1)).rendered == 1
    assert sorted(path.name for path in (out / "0.obj").glob("mask*")) == ["mask_000.png", "mask_007.png"]


def test_a_setup_that_cannot_be_used_is_refused_before_anything_is_written(tmp_path):
    lock = threading.Lock()
    causes = {
        "pickled.*lock": lambda scene, rng: lock,
        "two arguments": lambda scene: None,
        "not str": "a.py",
    }

    for cause, setup in causes.items():
        with pytest.raises((TypeError, ValueError), match=f"^setup .*{cause}"):
            render_dataset(boxes(tmp_path, 1), tmp_path / "out", setup=setup)
    assert not (tmp_path / "out").exists()


def test_a_setup_can_play_an_animation_under_a_changing_light(tmp_path):
    corners = np.array([[-9, -9, 0], [9, -9, 0], [0, 9, 0]], np.float32)
    keys = np.array([0, 1, 0, 0, 0, 0, 0, 2], np.float32)  # two times, and a translation at each
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "animations": [
            {
                "samplers": [{"input": 1, "output": 2}],
                "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}],
            }
        ],
        "buffers": [{"uri": "wall.bin", "byteLength": 68}],
        "bufferViews": [{"buffer": 0, "byteLength": 68}],
        "accessors": [
            {"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": count, "type": kind}
            for offset, count, kind in [(0, 3, "VEC3"), (36, 2, "SCALAR"), (44, 2, "VEC3")]
        ],
    }
    (models := tmp_path / "models").mkdir()
    (models / "wall.gltf").write_text(json.dumps(document))
    (models / "wall.bin").write_bytes(corners.tobytes() + keys.tobytes())
    intensities = [0.2, 0.5, 0.8]

    def setup(scene, rng):
        scene.ambient = 0
        for node in scene.nodes:
            if node.mesh is not None:
                node.material = wl.Material(color="white")
        sun = scene.add(wl.DirectionalLight((0, 0, -1)))
        return wl.Camera.look_at((0, 0, 5)), scene.animate([0, 0.25, 1]) | {sun: {"intensity": intensities}}

    assert render_dataset(models, tmp_path / "out", 1, 8, ("color", "depth"), setup=setup).failed == {}

    folder = tmp_path / "out" / "wall.gltf"
    assert [np.load(folder / f"depth_00{view}.npy")[4, 4] for view in range(3)] == pytest.approx([5, 4.5, 3])
    greys = [pixels(folder / f"color_00{view}.png")[4, 4, 0] for view in range(3)]
    np.testing.assert_allclose(greys, 255 * srgb_from_linear(intensities), atol=1)


SCRIPT = """
import functools
import wgpu_lambert as wl
import rig

@functools.cache
def loads():
    return []

def setup(scene, rng):
    loads().append(1)
    return wl.Camera.look_at((0, 0, rig.distance() + len(loads())))

if __name__ == "__main__":
    report = wl.render_dataset("models", "out", 1, 4, "mask", setup=setup, workers=1, progress=False)
    print(report.rendered, report.skipped)
"""


@pytest.mark.parametrize("rig_state", ["1", "__import__('threading').Lock()"], ids=["copied", "imported"])
def test_a_script_with_a_module_beside_it_runs_and_resumes_as_a_setup_file(
    tmp_path, monkeypatch, capsys, rig_state
):
    monkeypatch.chdir(boxes(tmp_path, 2).parent)
    (code := tmp_path / "code").mkdir()
    (code / "make.py").write_text(SCRIPT)
    (code / "rig.py").write_text(f"STATE = {rig_state}\ndef distance(): return STATE and 10\n")

    assert subprocess.check_output([sys.executable, code / "make.py"], text=True) == "2 0\n"
    write_box(tmp_path / "models" / "later.obj")
    options = "--views 1 --size 4 --outputs mask --setup code/make.py"
    status = main(f"dataset models -o out {options}".split())
    del sys.modules["rig"]

    assert (status, capsys.readouterr().out) == (0, "out: 1 rendered, 2 already there\n")
    distances = sorted(views_in(folder)[0]["t"][2] for folder in tmp_path.glob("out/*.obj"))
    assert distances == [11, 11, 12]  # A cache lasts as long as its worker.


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\ndef setup(:", "rig.py, line 2)"),
        ("\n\nimport no_such_module", "rig.py, line 3)"),
        ("def set_up(scene, rng): pass", "must define a function setup(scene, rng)"),
        ("def setup(scene): pass", "two arguments"),
        ("import wgpu_lambert as wl\ndef setup(scene, rng):\n wl.Camera.orbit(scene, 0)", "rig.py, line 3)"),
    ],
)
def test_a_mistake_in_a_setup_file_gets_one_line(tmp_path, monkeypatch, capsys, source, message):
    monkeypatch.chdir(boxes(tmp_path, 1).parent)
    (tmp_path / "rig.py").write_text(source)

    assert main(["dataset", "models", "-o", "out", "--setup", "rig.py", "--no-progress"]) == 1

    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def run_cells(folder, *cells):
    """Run cells in a new Jupyter kernel."""
    manager = KernelManager()
    manager.start_kernel(cwd=str(folder))
    client = manager.blocking_client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        for cell in cells:
            reply = client.execute_interactive(cell, timeout=120)["content"]
            assert reply["status"] == "ok", reply
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_notebooks_setup_runs_and_resumes_after_a_restart(tmp_path):
    boxes(tmp_path, 2)
    (tmp_path / "rig.py").write_text("VIEWS = 2")
    define = """def setup(scene, rng):
        import rig
        assert scene.bounds[0, 2] > -2, "too long"
        return wl.Camera.orbit(scene, rig.VIEWS, elevation=rng.uniform(*ELEVATIONS))"""
    start = "import wgpu_lambert as wl\nELEVATIONS = (0, 30)"
    run = "report = wl.render_dataset('models', 'out', size=4, outputs='mask', setup=setup, workers=1)"

    run_cells(tmp_path, start, define, run, "assert report.rendered == 1")
    run_cells(tmp_path, "other = 1", f"{start}\n# a comment\n{define}", run, "assert report.skipped == 1")

    assert len(views_in(tmp_path / "out" / "0.obj")) == 2
    assert "assert scene.bounds" in json.loads((tmp_path / "out" / "failures.jsonl").read_text())["reason"]
