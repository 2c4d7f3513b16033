"""A glTF file's animations. A fault in one spoils no still picture, so it is named only when that plays."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._util.arrays import Array, Floats, all_finite
from ..._util.text import printable
from ..._util.transform import normalized, parts_from_linear
from ...animation.keyframes import INTERPOLATIONS, Clip, Track
from ...animation.rig import Rig
from ...errors import LoadError
from ...scene.animation.model import PARTS, AnimatedModel, RigUse, Skin
from ...snapshot.hierarchy import Hierarchy, with_ancestors
from .document import GltfDocument, Json, extension

_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3}
_NODE_POINTER = re.compile(r"/nodes/(\d{1,9})/(translation|rotation|scale|weights)")
_FAULTS = (LoadError, AttributeError, LookupError, TypeError, ValueError)
_MOST_LEFT_OUT = 6  # that a warning names


class GltfAnimations:
    """What the animations aim at, which is known before their keys are read."""

    def __init__(self, document: GltfDocument) -> None:
        self._document, self._times = document, dict[int, Array]()
        listed = document.json.get("animations")
        self._listed: list[Json] = (
            [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
        )
        self._channels: list[list[tuple[Json, int, str]]] = []
        self._left_out: list[list[str]] = []
        for animation in self._listed:
            self._read_targets(animation)
        targets = {(node, path) for channels in self._channels for _, node, path in channels}
        self.morphed_nodes = {node for node, path in targets if path == "weights"}
        self.moved_nodes = {node for node, path in targets if path != "weights"}

    def __bool__(self) -> bool:
        return bool(self._listed)

    def model(
        self, parents: Array, matrices: Floats, skins: Mapping[int, Skin], rigs: Mapping[Rig, RigUse]
    ) -> tuple[AnimatedModel, Array]:
        """Return the model, and the number that each of the file's nodes has in it, or -1.

        The arguments count nodes as the file does, and have their (n,) parents and (n, 4, 4) local matrices.
        """
        joints = (skin.joints for skin in skins.values())
        used = np.concatenate([[*self.moved_nodes, *(use.node for use in rigs.values())], *joints])
        nodes = with_ancestors(parents, used.astype(np.intp))
        role = np.full(len(parents) + 1, -1)  # the extra entry maps -1 to itself
        role[nodes] = np.arange(len(nodes))
        stored = [_rest_parts(self._document.item("nodes", node), matrices[node]) for node in nodes.tolist()]
        rest = {
            path: np.array([each[index] for each in stored], dtype=np.float64).reshape(-1, _WIDTHS[path])
            for index, path in enumerate(PARTS)
        }
        model = AnimatedModel(
            self._clips(role, {use.node: len(use.weights) for use in rigs.values()}),
            Hierarchy(nodes, role[parents[nodes]]),
            rest,
            matrices[nodes],
            {number: skin._replace(joints=role[skin.joints]) for number, skin in skins.items()},
            {rig: use._replace(node=int(role[use.node])) for rig, use in rigs.items()},
        )
        return model, role[:-1]

    def _read_targets(self, animation: Json) -> None:
        channels, left_out = [], []
        listed: Any = animation.get("channels")
        for channel in listed if isinstance(listed, list) else ():
            try:
                target = channel["target"]
                node, path = target.get("node"), target["path"]
                if pointer := extension(target, "KHR_animation_pointer"):
                    found = _NODE_POINTER.fullmatch(path := pointer["pointer"])
                    node, path = (int(found[1]), found[2]) if found else (None, re.sub(r"/\d+", "", path))
                if path not in (*PARTS, "weights"):
                    left_out.append(printable(f"{path:.120}"))
                elif node is not None:
                    self._document.item("nodes", node)
                    channels.append((channel, node, path))
            except _FAULTS as error:
                left_out.append(_fault(error))
        self._channels.append(channels)
        self._left_out.append(left_out)

    def _clips(self, role: Array, target_counts: Mapping[int, int]) -> dict[str, Clip]:
        clips: dict[str, Clip] = {}
        for index, animation in enumerate(self._listed):
            tracks, left_out, seconds = {}, self._left_out[index], 0.0
            for channel, node, path in self._channels[index]:
                try:
                    sampler = animation["samplers"][channel["sampler"]]
                    seconds = max(seconds, float(self._read_times(sampler["input"])[-1]))
                    if width := _WIDTHS.get(path) or target_counts.get(node):
                        tracks[node, path] = self._track(sampler, int(role[node]), path, width)
                except _FAULTS as error:
                    left_out.append(_fault(error))
            name = printable(str(animation.get("name") or index))
            while name in clips:  # names need not be unique
                name += f" ({index})"
            named = list(dict.fromkeys(left_out))[:_MOST_LEFT_OUT]
            clips[name] = Clip(seconds, list(tracks.values()), named)
        return clips

    def _read_times(self, accessor: int) -> Array:
        if accessor not in self._times:
            times = self._document.floats(accessor).astype(np.float32).ravel()
            if not (len(times) and all_finite(times)) or np.count_nonzero(times[1:] < times[:-1]):
                raise LoadError(f"the times in accessor {accessor} are missing, not finite or out of order")
            self._times[accessor] = times
        return self._times[accessor]

    def _track(self, sampler: Json, node: int, path: str, width: int) -> Track:
        times, interpolation = self._read_times(sampler["input"]), sampler.get("interpolation", "LINEAR")
        if interpolation not in INTERPOLATIONS:
            raise LoadError(f"the interpolation {interpolation!r:.40} is unknown")
        # A copy, since a view would keep the whole file in memory.
        values = np.array(self._document.floats(sampler["output"]))
        shape = len(times), 3 if interpolation == "CUBICSPLINE" else 1, width
        if values.size != shape[0] * shape[1] * width or not all_finite(values):
            raise LoadError(f"accessor {sampler['output']} does not hold a finite {path} for each time")
        return Track(node, path, interpolation, times, values.reshape(shape))


def _rest_parts(node: Json, matrix: Floats) -> Sequence[Any]:
    """Return a node's PARTS. Those that the file gives are kept, since a mirror splits in several ways."""
    if "matrix" in node:
        return matrix[:3, 3], *parts_from_linear(matrix[:3, :3])
    rotation = normalized(np.array(node.get("rotation", (0, 0, 0, 1)), dtype=np.float64))
    return matrix[:3, 3], rotation if rotation.any() else (0, 0, 0, 1), node.get("scale", (1, 1, 1))


def _fault(error: Exception) -> str:
    return error.reason if isinstance(error, LoadError) else "a channel that is not valid glTF"
