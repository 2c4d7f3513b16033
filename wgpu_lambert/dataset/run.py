"""A dataset run: check its arguments, find what is missing, and hand that to the workers."""

import math
import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .._util.arrays import Size, flag, positive, whole_number
from .._util.machine import usable_cores
from ..color import Color
from ..loading import SUFFIXES
from .appearance import Appearance
from .executors import cluster_outcomes, local_outcomes
from .ledger import DatasetReport, Ledger, progress_bar
from .listing import ModelList, find_models
from .settings import DatasetSettings
from .staging.chance import Ranged
from .staging.setup import PackedSetup, Setup
from .storage.store import continues_version_1, open_store
from .worker import RunContext

__all__ = ["DatasetReport", "render_dataset"]

_SHARD_MEGABYTES = 500


def render_dataset(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    views: int = 24,
    size: Size | None = None,
    outputs: Sequence[str] = ("color",),
    *,
    models: Iterable[str | os.PathLike[str]] | None = None,
    layout: str = "ring",
    elevation: Ranged[float] = 20,
    seed: int = 0,
    fov: Ranged[float] | None = None,
    orthographic: bool = False,
    distance: Ranged[float] | None = None,
    random_lights: Ranged[int] | None = None,
    light_intensity: Ranged[float] | None = None,
    setup: Setup | None = None,
    same_setup: bool = False,
    format: str = "folders",
    shard_size: float | None = None,
    floats: str = "npy",
    normalize: bool = False,
    depth_unit: float | None = None,
    antialias: bool = True,
    up: Any = None,
    background: Color = None,
    look: str = "plain",
    sky: str | os.PathLike[str] | None = None,
    materials: str | None = None,
    shading: str | None = None,
    color: Color = None,
    edges: Color = None,
    edge_width: float | None = None,
    lights: bool = False,
    axes: str = "y_up",
    root: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout: float = 600,
    memory: float | None = None,
    progress: bool = True,
) -> DatasetReport:
    """Render `views` pictures of `size` pixels of each model under `folder`, with their cameras.

    Each model gets `output`/<its path under folder>/, whole or not at all, holding color_000.png and so on
    for each of `outputs`, and cameras.json. Called again, it renders only what is missing or has
    changed; other settings raise ValueError. A model that fails, or a subfolder that cannot be read, is in
    the report's `failed`, and does not stop the rest.

    size: by default 512, or the size of each camera that `setup` returns.
    models: only these paths under `folder`.
    layout: "ring", `elevation` degrees up; "sphere", evenly spread; or "random", by `seed` and model.
    fov, distance: the vertical field of view in degrees, and the distance from the model's centre in
        lengths of its longest side. These and `elevation` may be a range (least, most), for each view.
    orthographic: parallel views, in place of `fov`, which is 40 by default, and `distance`.
    random_lights, light_intensity: the number of lights that each model gets, and the most that they shed
        on a surface together. Each may be a range.
    setup: `setup(scene, rng)` runs in a worker for each loaded model, and may edit the scene. It returns
        cameras, or None for the automatic ones, or a pair of either and a `per_view`. `rng` is a numpy
        generator that `seed` and the model's path fix.
    same_setup: go on in a folder that was begun with another `setup`.
    format: "folders"; "nerf", which adds transforms.json; or "webdataset", for tar shards in their place.
    shard_size: the megabytes at which a shard is closed, by default 500.
    floats: "npy", or "exr" for lossless compression of depth and other floats.
    normalize: centre each model and scale its longest side to 1. cameras.json records the matrix.
    depth_unit: write depth as 16-bit PNG in steps of this many scene units, not as float .npy.
    up: "x", "y", "z", "-x", "-y", "-z" or a (3,) vector, in place of each file's own axis.
    background, shading: an sRGB colour, and a name such as "flat" or "unlit", as on the command line.
    color: a base colour in place of each model's own colours and textures.
    edges, edge_width: the colour of lines on creases, borders and silhouettes, and their width in pixels.
    look, sky: "plain", or "studio" for `Scene.studio`; and a panorama's file to be the ambient light.
    materials: as for `load`. By default "file", but "lambert" if `shading` names a lighting model or
        `output` is a folder of version 1, which was begun that way.
    lights, axes, root: as for `load`. Side files may come from anywhere in `folder` as well.
    workers: the number of local processes, by default one a core. No `__main__` guard is needed.
    scheduler: the address of a Dask scheduler to run on instead.
    timeout, memory: the seconds and gigabytes that one model's process may take.
    """
    source, target = Path(folder).resolve(), Path(output).resolve()
    if not source.is_dir():
        raise ValueError(f"{os.fspath(folder)} is not a folder")
    if source.is_relative_to(target):
        raise ValueError(f"the output folder {os.fspath(output)} must not be, or hold, the models' folder")
    if workers is not None and scheduler is not None:
        raise ValueError("give workers or a scheduler, not both: a cluster has its own workers")
    appearance = Appearance(
        up, background, shading, lights, normalize, root, axes, materials, look, sky, color, edges, edge_width
    )
    packed = None if setup is None else PackedSetup(setup)
    settings = DatasetSettings(
        str(source),
        views,
        size,
        outputs,
        layout,
        elevation,
        seed,
        fov,
        depth_unit,
        antialias,
        appearance,
        distance=distance,
        random_lights=random_lights,
        light_intensity=light_intensity,
        setup=None if packed is None else packed.digest,
        format=format,
        floats=floats,
        orthographic=orthographic,
    )
    if materials is None:
        as_begun = replace(settings, appearance=replace(appearance, materials="lambert"))
        if continues_version_1(target, as_begun.record()):
            settings = as_begun
    workers = usable_cores() if workers is None else whole_number(workers, "workers", 1, 1024)
    timeout = positive(timeout, "timeout")
    memory_bytes = math.inf if memory is None else 1e9 * positive(memory, "memory")
    if shard_size is not None and format != "webdataset":
        raise ValueError("a shard size was given, but the format is not webdataset")
    shard_bytes = 1e6 * positive(_SHARD_MEGABYTES if shard_size is None else shard_size, "shard_size")
    listed = None if models is None else ModelList(models, Path(folder), target)
    find = partial(find_models, source, target) if listed is None else listed.find
    is_retried = None if listed is None else listed.covers
    if listed is None:
        _check_holds_models(folder, source, target)
    settings.check_outputs_can_exist(lambda: find(lambda *_: None))

    with (
        open_store(target, settings.record(), flag(same_setup, "same_setup"), is_retried) as store,
        closing(Ledger(settings, store, shard_bytes, listed=listed is not None)) as ledger,
    ):
        ledger.take_stock(find)
        if ledger.count:
            workers = min(workers, ledger.count)
            threads = None if scheduler else max(usable_cores() // workers, 1)
            stored_setup = None if packed is None else packed.stored(store.scratch)
            run = RunContext(settings, store, timeout, memory_bytes, threads, stored_setup, shard_bytes)
            outcomes = (
                local_outcomes(run, ledger, workers)
                if scheduler is None
                else cluster_outcomes(run, ledger, scheduler)
            )
            with closing(outcomes), progress_bar(ledger.report.skipped, ledger.count, progress) as bar:
                for outcome in outcomes:
                    ledger.enter(outcome)
                    if outcome.failure is not None:
                        bar.set_postfix(failed=len(ledger.report.failed), refresh=False)
                    bar.update()
        return ledger.finish(workers_are_gone=scheduler is None)


def _check_holds_models(folder: str | os.PathLike[str], source: Path, target: Path) -> None:
    unreadable: dict[str, str] = {}
    if next(find_models(source, target, unreadable.__setitem__), None) is None:
        unread = "".join(f"; {name}: {reason}" for name, reason in unreadable.items())
        raise ValueError(f"there are no models ({', '.join(SUFFIXES)}) under {os.fspath(folder)}{unread}")
