"""A glTF file whose motion is known in closed form."""

import numpy as np

from tests.support.model_files import Gltf

_CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) / 2


def write_sliding_square(path, seconds=1.0, across=2.0, skinned=False):
    """Write an unlit red unit square that faces +Z from the origin.

    "slide" takes it steadily to x = `across` in `seconds`, and "shrink" to half its size in 0.5 s.
    """
    gltf = Gltf()
    red = gltf.add(
        "materials",
        pbrMetallicRoughness={"baseColorFactor": [1, 0, 0, 1]},
        extensions={"KHR_materials_unlit": {}},
        doubleSided=True,
    )
    if skinned:
        weights = {"JOINTS_0": gltf.accessor(np.zeros((4, 4)), "u1"), "WEIGHTS_0": [(1, 0, 0, 0)] * 4}
        mesh = gltf.mesh(_CORNERS, weights, mode=6, material=red)
        gltf.show().show(name="square", mesh=mesh, skin=gltf.add("skins", joints=[0]))
    else:
        gltf.show(name="square", mesh=gltf.mesh(_CORNERS, mode=6, material=red))
    for name, target, length, values in (
        ("slide", "translation", seconds, [(0, 0, 0), (across, 0, 0)]),
        ("shrink", "scale", 0.5, [(1, 1, 1), (0.5, 0.5, 0.5)]),
    ):
        times = [0, length] if length else [0]
        sampler = {"input": gltf.accessor(times), "output": gltf.accessor(values[-len(times) :])}
        channel = {"sampler": 0, "target": {"node": 0, "path": target}}
        gltf.add("animations", name=name, samplers=[sampler], channels=[channel])
    path.write_bytes(gltf.glb())
    return path


def red_span(picture):
    """Return the first column that is red, and the one after the last."""
    (columns,) = np.nonzero(((picture[..., 0] > 200) & (picture[..., 1] < 128)).any(axis=0))
    return int(columns[0]), int(columns[-1]) + 1
