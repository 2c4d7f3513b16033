"""Time each feature through each interface, with default settings: `python -m benchmarks.interfaces`.

Each row is a process of its own. The same work is done at one size and at ten times that.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

import wgpu_lambert as wl
from wgpu_lambert.viewer.content.playlist import playlist_of
from wgpu_lambert.viewer.viewer import Viewer

from . import meshes
from .measure import median_time, timed
from .report import figure, line, machine
from .work import LENSES, Work

COLUMNS = "first picture", "`render`", "`stream`", "viewer", "command", "`dataset`"
SECONDS, WINDOW = 0.4, (960, 640)
DATASET_MODELS, DATASET_VIEWS = 4, 6


def mesh_file(suffix):
    return lambda size: meshes.model_file(size, suffix)


def cloud_file(suffix):
    def made(size):
        path, points = meshes.CACHE / f"cloud-{size}.{suffix}", Work("knot", points=size).point_cloud()[0]
        with meshes.writing(path) as partial:
            if suffix == "xyz":
                np.savetxt(partial, points, "%.6f")
            else:
                head = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {size}\nHEIGHT 1\nDATA binary\n"
                partial.write_bytes(head.encode() + points.tobytes())
        return path

    return made


def only_node(scene):
    return next(node for node in scene.nodes if node.geometry is not None)


def restyled(**fields):
    def edit(scene):
        only_node(scene).material = replace(only_node(scene).material, **fields)

    return edit


def as_beads(discs=False, studio=False):
    def edit(scene):
        cloud = only_node(scene).geometry
        cloud.radius = 1.5 / len(cloud.vertices) ** 0.5
        cloud.normals = cloud.vertices if discs else None
        return scene.studio() if studio else None

    return edit


def as_thick_lines(scene):
    mesh = only_node(scene).geometry
    only_node(scene).geometry = wl.Lines(mesh.vertices, mesh.faces[:, :2], width=4)


def with_frusta(scene):
    scene.add(wl.Camera.orbit(scene, len(only_node(scene).geometry.faces) // 100))


def with_attribute(scene):
    mesh = only_node(scene).geometry
    mesh.attributes = {"field": np.tile(mesh.vertices, 3)}


def with_shadow(scene):
    scene.add(wl.Ground())
    scene.add(wl.DirectionalLight((-1, -2, -1), shadows=True))


def fisheye(cameras):
    return wl.Camera.from_opencv(*cameras.to_opencv(512), 512, distortion=LENSES["fisheye"], fisheye=True)


class Feature(NamedTuple):
    """A model `file` of a size, an `edit` to its scene, and the `flags` that have a command do the same."""

    file: Callable = mesh_file("glb")
    edit: Callable = lambda scene: None
    flags: str | None = None
    outputs: tuple = ("color",)
    cameras: Callable = lambda orbit: orbit


VISION = "position", "uv", "barycentric", "distance"
FEATURES = {
    "plain": Feature(flags=""),
    "3MF": Feature(mesh_file("3mf"), flags=""),
    "five maps": Feature(meshes.file_with_maps, flags=""),
    "glass": Feature(edit=restyled(lighting="pbr", transmission=1)),
    "surface shader": Feature(edit=restyled(surface=wl.Surface("out.albedo *= fract(4.0 * in.position);"))),
    "studio": Feature(edit=wl.Scene.studio, flags="--look studio"),
    "shadow on a ground": Feature(edit=with_shadow),
    "fisheye": Feature(cameras=fisheye),
    "four outputs": Feature(flags=f"--outputs {','.join(VISION)}", outputs=VISION),
    "attribute": Feature(edit=with_attribute, outputs=("field",)),
    "edges": Feature(edit=restyled(edges="black"), flags="--edges black"),
    "thick edges": Feature(edit=restyled(edges="black", edge_width=3), flags="--edges black --edge-width 3"),
    "thick lines": Feature(edit=as_thick_lines),
    "frusta": Feature(edit=with_frusta),
    "cloud, PCD": Feature(cloud_file("pcd"), flags=""),
    "cloud, XYZ": Feature(cloud_file("xyz"), flags=""),
    "spheres": Feature(cloud_file("pcd"), as_beads()),
    "discs": Feature(cloud_file("pcd"), as_beads(discs=True)),
    "spheres, studio": Feature(cloud_file("pcd"), as_beads(studio=True)),
}


def seconds_of_command(*words):
    command = [sys.executable, "-m", "wgpu_lambert", *map(str, words)]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))


def seconds_in_viewer(scene):
    """A frame as the window draws it, while the view turns."""
    renderer = wl.Renderer()
    viewer, device = Viewer(playlist_of(scene, None), renderer, None, WINDOW), renderer.device
    target = device.create_texture(size=(*WINDOW, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC")

    def frame():
        viewer.steering.orbit = viewer.steering.orbit.turned(0.05, 0)
        viewer.draw(target)
        device.queue.read_texture({"texture": target}, {"bytes_per_row": 256}, (1, 1, 1))

    frame()
    return median_time(frame, SECONDS, at_least=2)[0]


def measure(feature, size):
    """Return the seconds for each of COLUMNS that the feature has."""
    path, renderer = feature.file(size), wl.Renderer()

    def new_scene():
        scene = wl.load(path)
        feature.edit(scene)
        return scene

    def first_picture():
        scene = new_scene()
        renderer.render(scene, feature.cameras(wl.Camera.orbit(scene, 1)), outputs=feature.outputs)
        return scene

    first_picture()  # Compiles the shaders.
    first, scene = median_time(first_picture, SECONDS)
    ring, turns = feature.cameras(wl.Camera.orbit(scene, 256)), count()
    call = median_time(
        lambda: renderer.render(scene, ring[97 * next(turns) % 256], outputs=feature.outputs), SECONDS, 3
    )[0]
    views = ring[np.arange(max(round(2 * SECONDS / call), 3)) * 97 % 256]
    stream = min(
        timed(lambda: deque(renderer.stream(scene, views, outputs=feature.outputs), 0)) for _ in "12"
    )
    shows_it = feature.outputs == ("color",) and feature.cameras is not fisheye
    seconds = [first, call, stream / len(views), seconds_in_viewer(scene) if shows_it else None]
    if feature.flags is not None:
        with tempfile.TemporaryDirectory() as name:
            folder, flags = Path(name), feature.flags.split()
            seconds.append(min(seconds_of_command("render", path, "-o", f"{name}/", *flags) for _ in "12"))
            (folder / "models").mkdir()
            for number in range(DATASET_MODELS):
                shutil.copy(path, folder / "models" / f"{number}{path.suffix}")
            words = "dataset", folder / "models", "-o", folder / "out", "--views", DATASET_VIEWS, *flags
            seconds.append(seconds_of_command(*words))
    return seconds


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("features", nargs="*", metavar="feature", help=f"any of: {'; '.join(FEATURES)}")
    parser.add_argument("--size", type=int, default=30_000, help="triangles or points (default: 30,000)")
    parser.add_argument("--one", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.features) - set(FEATURES):
        parser.error(f"there is no feature {unknown.pop()!r}")
    if options.one:
        print(json.dumps(measure(FEATURES[options.features[0]], options.size)))
        return
    print(f"{machine()}. Milliseconds for {options.size:,} triangles or points / for ten times as many.\n")
    print(line(["", *COLUMNS]), line(["---"] + ["---:"] * len(COLUMNS)), sep="\n")
    for name in options.features or FEATURES:
        command = [sys.executable, "-m", "benchmarks.interfaces", name, "--one", "--size"]
        rows = [json.loads(subprocess.check_output([*command, str(options.size * each)])) for each in (1, 10)]
        cells = [f"{figure(1000 * a)} / {figure(1000 * b)}" if a else "" for a, b in zip(*rows, strict=True)]
        print(line([name, *cells, *[""] * (len(COLUMNS) - len(cells))]), flush=True)


if __name__ == "__main__":
    main()
