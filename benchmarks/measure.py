"""One measurement, in a process of its own: `python -m benchmarks.measure REQUEST RESULT_FILE`."""

import compileall
import io
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import zlib
from bisect import bisect_left
from collections import deque
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from statistics import median_low

import numpy as np
from PIL import Image

from . import meshes, pictures
from .work import Work

WARM_UP_TRIANGLES = 2000
REFERENCE_SAMPLES = 2 * 23**2  # Two halves, each a square grid.
# The counts that fill a stratified sampler's grid, up to where the reference is no longer much better.
SAMPLE_COUNTS = [rows * columns for rows in range(1, 23) for columns in (rows, rows + 1)]
OPEN_DEVICE = "import numpy, PIL.Image, wgpu; wgpu.gpu.request_adapter_sync().request_device_sync()"


def timed(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def median_time(function, seconds, at_least=1):
    """The median time of as many calls as take `seconds`, and what the last call returned."""
    times, results = [], deque(maxlen=1)
    while sum(times) < seconds or len(times) < at_least:
        times.append(timed(lambda: results.append(function())))
    return median_low(times), results[0]


def views_in(seconds, drawer):
    """About how many views take that long."""
    count = 1
    while True:
        run = drawer.prepare(count)
        # Twice, for the first run at a new size may compile a shader or allocate buffers.
        if timed(run) > seconds / 6 and (elapsed := timed(run)) > seconds / 6:
            return max(1, round(count * seconds / elapsed))
        count *= 3


def renderer_of(request):
    return import_module(f".renderers.{request['renderer']}", __package__)


def keep(color, request):
    if not color[..., 3].any():
        raise RuntimeError("nothing was drawn")
    Image.fromarray(color).save(request["picture"], compress_level=1)


def draw(work, request):
    drawer, seconds = renderer_of(request).Drawer(work), request["seconds"]
    second_view = drawer.prepare(2)().copy()
    count = work.views or views_in(seconds / 3, drawer)
    elapsed, last_view = median_time(drawer.prepare(count), 0.8 * seconds, at_least=min(count, 2))
    # A long stream may be drawn another way than a short one. Single calls end at any step of a motion.
    keep(second_view if work.call == "single" else last_view, request)
    facts = {name: getattr(drawer, name, None) for name in ("device", "remark", "multisampled")}
    return {"rate": count / elapsed, "ms": 1000 * elapsed / (1 if work.views else count), **facts}


def ground_truth(work, request):
    """The task names a class of renderers/vision.py, or of the peer's module."""
    module = (
        import_module(".renderers.vision", __package__)
        if request["renderer"] == "lambert"
        else renderer_of(request)
    )
    worker, seconds = getattr(module, request["task"])(work), request["seconds"]
    worker.prepare(2)()
    count = views_in(seconds / 3, worker)
    elapsed, last = median_time(worker.prepare(count), 0.8 * seconds, at_least=2)
    totals = {} if last is None else {"total": float(np.abs(last).sum(dtype=float))}
    return {"rate": count / elapsed, "device": worker.device, **totals}


def load(work, request):
    """From a file to its frame: the first time, when its shaders may be new, and later times, by part."""
    drawer, path = renderer_of(request).FileDrawer(work), work.model_file()
    drawer.draw(drawer.load(meshes.model_file(WARM_UP_TRIANGLES, path.suffix[1:], not work.culled)))
    loading = []

    def load_and_draw():
        start = time.perf_counter()
        model = drawer.load(path)
        loading.append(time.perf_counter() - start)
        return drawer.draw(model)

    first = timed(load_and_draw)
    later, color = median_time(load_and_draw, request["seconds"], at_least=2)
    keep(color, request)
    reading = median_low(loading[1:])
    times = {"ms": later, "first_ms": first, "load_ms": reading, "frame_ms": later - reading}
    return {**{name: 1000 * seconds for name, seconds in times.items()}, "device": drawer.device}


def first_depth(work, request):
    """Timed once, since a renderer may remember what it found out about a mesh."""

    def arrays(triangles):
        vertices, faces = meshes.SHAPES[work.shape](triangles)
        return vertices.astype(np.float32), faces.astype(np.uint32)

    depth_of = renderer_of(request).depth_of_arrays(work)
    depth_of(*arrays(work.triangles // 50))  # Large enough to be drawn by the same shaders.
    seconds, depth = median_time(partial(depth_of, *arrays(work.triangles)), 0)
    keep(np.dstack(4 * [np.uint8(255) * (depth > 0)]), request)
    return {"ms": 1000 * seconds}


def first_picture(work, request):
    """From arrays to the first picture of a new scene, once the shaders are compiled."""
    drawer = renderer_of(request).SceneDrawer(work)
    drawer.draw()
    seconds, color = median_time(drawer.draw, request["seconds"], at_least=3)
    keep(color, request)
    return {"ms": 1000 * seconds, "device": drawer.device}


def reference(work, request):
    """The converged picture, in two halves. The first compiles the code, so the second is timed for both."""
    drawer = renderer_of(request).SceneDrawer(work, as_reference=True)
    first = drawer.draw(REFERENCE_SAMPLES // 2, seed=1)
    seconds, second = median_time(partial(drawer.draw, REFERENCE_SAMPLES // 2, seed=2), 0)
    light, path = (first + second) / 2, Path(request["picture"]).with_suffix(".npy")
    np.save(path, light)
    keep(pictures.encoded(light), request)
    # Half the difference of the halves is distributed as the error of their mean is.
    noise = pictures.mean_error(first, second) / 2
    remark = f"at {REFERENCE_SAMPLES:,} samples, noise {noise:.4f}"
    return {"ms": 2000 * seconds, "array": str(path), "remark": remark, "device": drawer.device}


def given_pictures(request):
    """Ours and the reference, as (H, W, 4) linear light and coverage."""
    ours, converged = request["given"]
    return pictures.decoded(np.asarray(Image.open(ours["picture"]))), np.load(converged["array"])


def light_error(work, request):
    ours, converged = given_pictures(request)
    if (difference := np.abs(ours - converged)[..., 3].sum() / converged[..., 3].sum()) > 0.05:
        raise RuntimeError(f"the silhouette differs from the reference's by {difference:.1%}")
    return {"light": pictures.mean_error(ours, converged)}


def brightness(work, request):
    ours, converged = given_pictures(request)
    return {"light": pictures.mean_error(ours * (0, 0, 0, 1), converged)}


def equal_error(work, request):
    """A path tracer's first picture, with the fewest samples that bring it as near the reference as ours."""
    drawer, (ours, converged) = renderer_of(request).SceneDrawer(work), given_pictures(request)
    goal = pictures.mean_error(ours, converged)
    error_at = cache(lambda samples: pictures.mean_error(drawer.draw(samples), converged))
    samples = SAMPLE_COUNTS[bisect_left(SAMPLE_COUNTS[:-1], True, key=lambda count: error_at(count) <= goal)]
    error = error_at(samples)
    seconds, _ = median_time(partial(drawer.draw, samples), request["seconds"], at_least=3)
    return {
        "ms": 1000 * seconds,
        "remark": f"at {samples} samples, error {error:.4f}",
        "device": drawer.device,
    }


def over(work, request):
    frame = renderer_of(request).one_frame(work)
    photo = np.random.default_rng(0).integers(0, 256, (work.height, work.width, 3), np.uint8)

    def by_pillow():
        picture, color = Image.fromarray(photo), Image.fromarray(frame.color)
        picture.paste(color, mask=color)
        return np.asarray(picture)

    function = by_pillow if request["task"] == "over_by_pillow" else partial(frame.over, photo)
    seconds, mixed = median_time(function, request["seconds"], at_least=3)
    keep(np.dstack([mixed, frame.color[..., 3]]), request)
    return {"rate": 1 / seconds}


def dataset(work, request):
    render_dataset = renderer_of(request).render_dataset
    if library := find_spec("wgpu_lambert"):  # As pip does, or every worker might compile it.
        compileall.compile_dir(Path(library.origin).parent, quiet=2)
    models = meshes.textured_samples(work.sample) if work.sample else [work.model_file()]
    work = replace(work, models=math.ceil(work.models / len(models)) * len(models))
    with tempfile.TemporaryDirectory(dir=meshes.CACHE) as scratch:
        folder, out = Path(scratch, "models"), Path(scratch, "out")
        folder.mkdir()
        for number, model in enumerate(islice(cycle(models), work.models)):
            (folder / f"{number:05}{model.suffix}").write_bytes(model.read_bytes())
        seconds = timed(partial(render_dataset, work, folder, out))
        result = {"rate": 60 * work.models / seconds, "mib": peak_memory(), "multisampled": True}
        if work.shards:
            keep(first_picture_in_shards(out, work), request)
            return result
        finished = sorted(finish_time(cameras.parent, work) for cameras in out.glob("*/cameras.json"))
        keep(np.asarray(Image.open(min(out.glob("*/color_000.png")))), request)
    if len(finished) != work.models:
        raise RuntimeError(f"{len(finished)} of {work.models} models were written")
    first = work.models // 4  # By then every worker has started.
    steady = 60 * (work.models - 1 - first) / (finished[-1] - finished[first])
    return result | {"steady_rate": steady}


def first_picture_in_shards(out, work):
    """The first model's first view, once the shards are found to hold every picture."""
    shard_of = {}
    for path in out.glob("*.tar"):
        with tarfile.open(path) as shard:
            shard_of |= {name: path for name in shard.getnames() if not name.endswith(".json")}
    if len(shard_of) != (wanted := 2 * work.views * work.models):
        raise RuntimeError(f"the shards have {len(shard_of)} of {wanted} pictures")
    with tarfile.open(shard_of[first := min(shard_of)]) as shard:
        return np.asarray(Image.open(io.BytesIO(shard.extractfile(first).read())))


def finish_time(folder, work):
    files = [*folder.glob("color_*.png"), *folder.glob("depth_*.npy")]
    if len(files) != 2 * work.views:
        raise RuntimeError(f"{folder.name} has {len(files)} of {2 * work.views} pictures")
    return max(picture.stat().st_mtime for picture in files)


def time_python(arguments, request):
    run = partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True)
    run()  # Fills the caches of files, bytecode and shaders.
    return {"ms": 1000 * median_time(run, request["seconds"], at_least=3)[0]}


def open_device(work, request):
    return time_python(["-c", OPEN_DEVICE], request)


def render_command(work, request):
    model = request["model"] or work.model_file()
    return time_python(["-m", "wgpu_lambert", "render", model, "-o", meshes.CACHE / "cold.png"], request)


def use_library(checkout):
    """Have this process, and those that it starts, import wgpu-lambert from another checkout."""
    # A checkout keeps its shaders beside the package, so this lays a copy out as pip would.
    installed = meshes.CACHE / f"library-{zlib.crc32(bytes(checkout)):08x}"
    shutil.rmtree(installed, ignore_errors=True)
    shutil.copytree(checkout / "wgpu_lambert", installed / "wgpu_lambert")
    shutil.copytree(checkout / "wgsl", installed / "wgpu_lambert" / "wgsl", dirs_exist_ok=True)
    sys.path[:0] = [str(installed), str(checkout)]
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    os.chdir(installed)


def peak_memory():
    """This process's peak in MiB. getrusage would count what its parent held when it started."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


TASKS = {
    task.__name__: task for task in (draw, load, first_depth, over, dataset, open_device, render_command)
}
TASKS |= {task.__name__: task for task in (first_picture, reference, light_error, brightness, equal_error)}
TASKS["over_by_pillow"] = over
TASKS |= dict.fromkeys(("Outputs", "ByNumpy", "Link", "Counter"), ground_truth)

if __name__ == "__main__":
    request = json.loads(sys.argv[1])
    if request["library"]:
        use_library(Path(request["library"]))
    result = TASKS[request["task"]](Work(**request["work"]), request)
    Path(sys.argv[2]).write_text(json.dumps({"mib": peak_memory(), **result}))
    os._exit(0)  # Some peers take seconds to free their scene, or crash in trying.
