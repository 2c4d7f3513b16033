"""A small training set in the manner of Zero123, as WebDataset shards. Writes training_set.png.

Give a folder as an argument to keep the models and the shards in it.
"""

import io
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import wgpu_lambert as wl

SIZE, VIEWS, STEPS = 128, 3, 96
TURN, TILT = np.meshgrid(*2 * [np.linspace(0, 2 * np.pi, STEPS + 1)], indexing="ij")


def write_model(path, radius, height, colors):
    """Write the striped surface that a profile sweeps as it turns about y."""
    points = np.dstack([radius * np.cos(TURN), height, radius * np.sin(TURN)])
    share = np.clip(0.5 + 1.5 * np.sin(4 * TURN + 2 * TILT), 0, 1)[..., None]  # a hard step would be jagged
    stripes = (1 - share) * colors[0] + share * colors[1]
    number = 1 + np.arange(TURN.size).reshape(TURN.shape)
    quads = np.dstack([number[:-1, :-1], number[:-1, 1:], number[1:, 1:], number[1:, :-1]])
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as file:
        np.savetxt(file, np.dstack([points, stripes]).reshape(-1, 6), "v" + 6 * " %.6f")
        np.savetxt(file, quads.reshape(-1, 4), "f" + 4 * " %d")


def write_models(folder):
    cream, coral, teal, gold = (0.95, 0.9, 0.8), (0.95, 0.4, 0.3), (0.2, 0.7, 0.75), (1, 0.75, 0.25)
    write_model(folder / "toys/ring.obj", 30 + 12 * np.cos(TILT), 12 * np.sin(TILT), (cream, coral))
    write_model(folder / "toys/egg.obj", 2 * np.sin(TILT / 2), 5 - 3 * np.cos(TILT / 2), (teal, cream))
    write_model(folder / "tyre.v2.obj", 0.3 + 0.08 * np.cos(TILT), 0.2 * np.sin(TILT), (gold, teal))


def setup(scene, rng):
    """Look from random sides through random lenses, with the light in a new place for each view."""
    directions = rng.normal(size=(VIEWS, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    fov = rng.uniform(30, 60, VIEWS)
    distance = rng.uniform(0.58, 0.7, VIEWS) / np.sin(np.radians(fov / 2))
    cameras = wl.Camera.around(scene, directions, fov=fov, distance=distance)

    scene.ambient = rng.uniform(0.45, 0.55)
    lamp = scene.add(wl.PointLight(intensity=rng.uniform(50, 65)))
    toward = directions + rng.uniform(-0.6, 0.6, (VIEWS, 3))
    return cameras, {lamp: {"position": 10 * toward / np.linalg.norm(toward, axis=1, keepdims=True)}}


def pictures_in(shards):
    """Yield a column for each sample. To train on them, use `webdataset.WebDataset(shards).decode()`."""
    files = {}
    for path in shards:
        with tarfile.open(path) as shard:
            files |= {member.name: io.BytesIO(shard.extractfile(member).read()) for member in shard}
    for key in sorted(name.removesuffix(".json") for name in files if name.endswith(".json")):
        color, albedo = (np.array(Image.open(files[f"{key}.{name}.png"])) for name in ("color", "albedo"))
        normal, depth = (np.load(files[f"{key}.{name}.npy"]) for name in ("normal", "depth"))
        nearness = np.interp(depth, (depth[depth > 0].min(), depth.max()), (255, 70))
        panels = [
            np.where(depth[..., None] > 0, each, 30) for each in (127.5 * (normal + 1), nearness[..., None])
        ]
        yield np.vstack([color[..., :3], albedo[..., :3], panels[0], panels[1].repeat(3, axis=2)])


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
    write_models(folder / "models")
    report = wl.render_dataset(
        folder / "models",
        folder / "shards",
        size=SIZE,
        outputs=("color", "albedo", "normal", "depth"),
        setup=setup,
        normalize=True,
        background="#1e1e1e",
        format="webdataset",
        workers=1,
    )
    print(report)
    sheet = np.hstack(list(pictures_in(folder.glob("shards/*.tar"))))
Image.fromarray(sheet.round().astype(np.uint8)).save("training_set.png")
