"""The `render` command. What needs numpy is imported late, so that `opening_device` comes first."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from ..._util.overwriting import replaced_by
from ...errors import LoadError
from ...output.table import OUTPUTS
from .. import animation_option, output_paths
from ..library_arguments import appearance_of, given, output_names
from ..messages import complain, say
from ..output_paths import OutputPaths
from ..startup import opening_device

if TYPE_CHECKING:
    from ..._util.arrays import Array
    from ...camera.camera import Camera
    from ...dataset.appearance import Appearance, LoadedModel


def run(options: Namespace) -> int:
    """Write the outputs of each model. One that fails is named, and does not stop the others."""
    with opening_device():
        return _render(options)


def _render(options: Namespace) -> int:
    from ...camera.camera_file import read_camera_file

    models, appearance = output_paths.distinct_models(options.models), appearance_of(options)
    inputs, cameras, names = list(models), None, None
    if options.cameras is not None:
        for flag in ("fov", "orthographic", "save_cameras"):
            if (value := getattr(options, flag)) is not None and value is not False:
                raise ValueError(
                    f"--{flag.replace('_', '-')} does not go with --cameras, which sets the views"
                )
        camera_file = read_camera_file(options.cameras, options.size)
        cameras = camera_file.camera
        appearance = replace(appearance, normalize=appearance.normalize or camera_file.normalized)
        inputs.extend(camera_file.files)
        if options.image_names:
            names = cameras.names
            inputs.extend(camera_file.photos())
    if options.image_names and names is None:
        raise ValueError("--image-names needs --cameras with a file that names its images")
    if options.save_cameras is not None and len(models) > 1:
        raise ValueError("--save-cameras takes one model: `wgpu-lambert dataset` saves cameras for many")
    plans = _plan_paths(options, models, len(cameras) if cameras else 1, names)
    targets = [*chain.from_iterable(plans), *given(options, "save_cameras").values()]
    if len(models) > 1 and any(map(replaced_by, targets)):
        # One model's thumbnail could replace another's texture, which only loading them all can tell.
        inputs.extend(_side_files(models, appearance))
    output_paths.check_targets(targets, inputs)

    failures = 0
    for path, files in zip(models, plans, strict=True):
        try:
            model = appearance.load(path)
        except LoadError as error:
            complain(error)
            failures += 1
            continue
        if len(models) == 1:
            output_paths.check_targets(targets, model.files)
        try:
            _pose(model, options)
        except ValueError as error:
            complain(f"{path}: {error}")
            failures += 1
            continue
        views = cameras or _automatic_view(model, options)
        try:
            _write(model, views, files, options)
        except ValueError as error:  # such as a depth that its unit cannot hold
            complain(f"{path}: {error}")
            failures += 1
    return 1 if failures else 0


def _plan_paths(
    options: Namespace, models: list[Path], views: int, names: list[str] | None = None
) -> list[OutputPaths]:
    """Return where each model's files go, as -o asks."""
    from ...output.saving import suffixes_for
    from ...output.stream_writer import usual_suffix

    floats = options.floats or ("exr" if _names_an_exr(options) else "npy")
    suffixes = {output: usual_suffix(output, options.depth_unit, floats) for output in output_names(options)}
    if names is not None:
        if options.output is None or not output_paths.is_folder(options.output):
            raise ValueError("--image-names needs -o with a folder")
        return output_paths.named_after_images(Path(options.output), models, suffixes, names)
    if options.output is None:
        return output_paths.in_folder(None, models, suffixes, views)
    target, first = Path(options.output), next(iter(suffixes))
    suffix = target.suffix.lower()
    allowed = suffixes_for(first)
    if output_paths.is_folder(options.output) or (len(models) > 1 and suffix not in allowed):
        return output_paths.in_folder(target, models, suffixes, views)
    if len(models) > 1:
        raise ValueError(f"{len(models)} models cannot all be written to {target}: give -o a folder")
    if suffix not in allowed:
        raise ValueError(
            f"-o must be a folder or end in one of {', '.join(allowed)} for {first}, not {target}"
        )
    is_distance = first in OUTPUTS and OUTPUTS[first].encoding == "distance"
    if is_distance and (suffix == ".png") != (options.depth_unit is not None):
        raise ValueError(
            f"{first} is either .png with --depth-unit (such as 0.001), or float .npy or .exr without it"
        )
    return [OutputPaths(target.with_suffix(""), suffixes | {first: target.suffix}, views)]


def _names_an_exr(options: Namespace) -> bool:
    output = options.output or ""
    return output.lower().endswith(".exr") and not output_paths.is_folder(output)


def _side_files(models: list[Path], appearance: Appearance) -> Iterator[Path]:
    for path in models:
        # Errors and warnings are reported later, when the model is loaded to be rendered.
        with suppress(LoadError), warnings.catch_warnings(action="ignore"):
            files = replace(appearance, shading=None, color=None, normalize=False).load(path).files
            yield from files


def _pose(model: LoadedModel, options: Namespace) -> None:
    if options.time is not None or options.animation is not None:
        animation = animation_option.chosen(options.animation, model.scene.animations)
        model.scene.pose(options.time or 0, animation)


def _automatic_view(model: LoadedModel, options: Namespace) -> Camera:
    import numpy as np

    from ...camera.camera import Camera
    from ...camera.framing import directions_and_ups_at

    direction, up = options.view, model.scene.up
    if direction is not None and len(direction) == 2:
        azimuth, elevation = np.array(direction)
        direction, up = directions_and_ups_at(azimuth, elevation, up)
    return Camera.framing(
        model.scene, direction=direction, up=up, **given(options, "size", "fov", "orthographic")
    )


def _write(model: LoadedModel, cameras: Camera, files: OutputPaths, options: Namespace) -> None:
    from ..._util.atomic import replacing
    from ...camera.camera_file import camera_json
    from ...output import saving
    from ...output.attributes import attribute_outputs
    from ...output.stream_writer import write_stream
    from ...renderer import shared_renderer

    def write_file(output: str, view: int, values: Array) -> None:
        # Not `Frame.save`, which would put a number in place of a "{}" in the name.
        saving.write(files.path(output, view), output, values, options.depth_unit)

    renderer, outputs = shared_renderer(), tuple(files.suffixes)
    unnamed = outputs[1:] if _names_an_exr(options) else outputs  # the file that -o names keeps its name
    attributes = attribute_outputs(unnamed, model.scene.snapshot())
    files = files.with_integers(row.name for row in attributes if row.encoding == "id")
    write_stream(renderer.stream(model.scene, cameras, options.size, outputs, options.antialias), write_file)
    for output in outputs:
        first, last = files.path(output), files.path(output, files.views - 1)
        say(first if first == last else f"{first} to {last.name if last.parent == first.parent else last}")
    if options.save_cameras is not None:
        with replacing(options.save_cameras) as file:
            file.write(camera_json(cameras, normalized_from_model=model.normalized_from_model))
        say(options.save_cameras)
