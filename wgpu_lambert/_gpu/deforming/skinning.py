"""Poses of a rig: only joints and weights go up, and a kernel moves the vertices."""

import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import wgpu

from ..._util.arrays import Array, Floats
from ...animation.rig import Poses, Rig
from ...geometry.shape import Shape
from ..device import native
from ..device.gpu import UNIFORM, Gpu, GrowingBuffer
from ..shaders.program import program, workgroups_for
from ..shaders.source import struct
from .vertices import Deformer

_FILE = "deforming/skinning.wgsl"
_VERTEX_BYTES = struct("VertexPose").itemsize
_RIGGED, _PULL, _CHANGE = (struct(name, _FILE) for name in ("RiggedVertex", "Pull", "Change"))
_MOST_TURNS = 1 << 15  # of one thread's loops, which lavapipe would cut short


class PoseBuffers:
    """The joints and weights of one batch. The meshes of one character share theirs, which go up once."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._buffers: list[GrowingBuffer] = []
        # By the id of an array, which is held so that no other takes that id, and by the centre.
        self._filled: dict[tuple[int, bytes], tuple[Floats, wgpu.GPUBuffer]] = {}

    def start_batch(self) -> None:
        """Let the buffers be filled anew."""
        self._filled.clear()

    def holding(self, values: Floats, centre: Floats | None = None) -> wgpu.GPUBuffer:
        """Return a buffer of weights, or of joints whose translations are less a (3,) `centre`."""
        key = id(values), b"" if centre is None else centre.tobytes()
        if key not in self._filled:
            if len(self._buffers) == len(self._filled):
                self._buffers.append(GrowingBuffer(self._gpu))
            rows, buffer = values.astype(np.float32, order="C"), self._buffers[len(self._filled)]
            if centre is not None and centre.any():
                rows[..., 3] = values[..., 3] - centre
            buffer.fill(rows)
            self._filled[key] = values, buffer.buffer
        return self._filled[key][1]


class RiggedShape(NamedTuple):
    """A shape, the rig that moves it, and where its vertices start in their page."""

    shape: Shape
    rig: Rig
    first_vertex: int


class Skinner:
    """Writes the vertices of meshes that share joints and weights into a page, less `centre`, for each view.

    For a single mesh whose normals are computed from its faces, it hands the positions on to a `deformer`.
    If its tables do not fit the device it is not `is_usable`, and numpy has to move the vertices.
    """

    def __init__(
        self,
        gpu: Gpu,
        members: Sequence[RiggedShape],
        poses: Poses,
        vertices: wgpu.GPUBuffer,
        centre: Floats,
        deformer: Deformer | None,
    ) -> None:
        self._gpu, self._deformer, self._vertices, self.centre = gpu, deformer, vertices, centre
        self._made_for, tables = _identities(members), _joined_tables(members, splits=deformer is None)
        rigged, (joints, weights) = tables["rigged"], poses.source(poses.views)
        self.is_usable = (
            max(each.nbytes for each in tables.values()) <= gpu.binding_bytes
            and weights.shape[1] < _MOST_TURNS
            and not (deformer and deformer.has_hubs)
        )
        if not self.is_usable:
            return
        sizes = len(rigged), joints.shape[1], weights.shape[1], deformer is not None
        self._resources = {
            **{name: gpu.upload(table) for name, table in tables.items()},
            "skinning": gpu.upload(np.array([sizes], struct("Skinning", _FILE)), UNIFORM),
            "vertex_poses": vertices,
        }
        self._first_place, last = int(rigged["place"].min()), rigged[rigged["place"].argmax()]
        self._last_place, self._last_step = int(last["place"]), int(last["step_per_view"])
        self._program, self._no_positions = program(gpu, _FILE, {}), gpu.buffer(0)
        self._groups = workgroups_for(len(rigged))
        self._bound: dict[str, wgpu.GPUBuffer] = {}
        self._group: wgpu.GPUBindGroup

    def serves(self, members: Sequence[RiggedShape]) -> bool:
        """Return whether it was made for these."""
        return self._made_for == _identities(members)

    def run(self, poses: Poses, buffers: PoseBuffers) -> None:
        """Have the next submission start with the work for the poses of any one of its meshes."""
        views, deformer, (joints, weights) = len(poses), self._deformer, poses.source(poses.views)
        bound = {
            "joints": buffers.holding(joints, self.centre),
            "weights": buffers.holding(weights) if weights.size else self._resources["changes"],
            "positions": deformer.points.reserve(4 * poses.size) if deformer else self._no_positions,
        }
        if bound != self._bound:
            self._bound, self._group = bound, self._program.bind(0, self._resources | bound)
        self._gpu.defer(native.Dispatch(self._program.kernel("skin"), (self._group,), (*self._groups, views)))
        if deformer is None:
            count = self._last_place + (views - 1) * self._last_step + 1 - self._first_place
            self._gpu.mirrors.note_change(
                self._vertices, self._first_place * _VERTEX_BYTES, count * _VERTEX_BYTES
            )
        else:
            deformer.run_on_points(views)


def _identities(members: Sequence[RiggedShape]) -> list[tuple[object, ...]]:
    """Return what tells these from others, and keeps no mesh alive."""
    return [(weakref.ref(shape.layout), weakref.ref(rig), first) for shape, rig, first in members]


def _joined_tables(members: Sequence[RiggedShape], splits: bool) -> dict[str, Array]:
    """Return the kernel's tables by name. With `splits`, "rigged" has the vertices of the layouts."""
    parts, pull_count, change_count = [], 0, 0
    for shape, rig, first_vertex in members:
        rigged, pulls, changes = _tables(shape, rig)
        if splits and shape.layout.source is not None:
            rigged = rigged[shape.layout.source]
        for name, offset in (("pull", pull_count), ("change", change_count)):
            rigged[f"first_{name}"] += offset
            rigged[f"end_{name}"] += offset
        rigged["place"], rigged["step_per_view"] = first_vertex + np.arange(len(rigged)), len(rigged)
        parts.append((rigged, pulls, changes))
        pull_count, change_count = pull_count + len(pulls), change_count + len(changes)
    dtypes = {"rigged": _RIGGED, "pulls": _PULL, "changes": _CHANGE}
    return {
        name: np.concatenate([each[nth] for each in parts], dtype=dtype)
        for nth, (name, dtype) in enumerate(dtypes.items())
    }


def _tables(shape: Shape, rig: Rig) -> tuple[Array, Array, Array]:
    """Return a RiggedVertex for each of a rig's vertices, and their pulls and changes."""
    count = len(rig.positions.rest)
    used = {
        name: each
        for name, each, is_used in (
            ("position", rig.positions, True),
            ("normal", rig.normals, shape.takes_rig_normals),
            ("tangent", rig.tangents, shape.takes_rig_tangents),
        )
        if each is not None and is_used
    }
    # Most targets move a small part of a mesh, so a vertex lists only those that change it.
    is_changed = np.zeros((count, max(len(each.changes) for each in used.values())), dtype=bool)
    for each in used.values():
        is_changed[:, : len(each.changes)] |= each.changes.any(axis=2).T
    vertex, target = np.nonzero(is_changed)
    rigged, changes = np.zeros(count, _RIGGED), np.zeros(len(vertex), _CHANGE)
    for name, each in used.items():
        rigged[name] = each.rest
        if len(each.changes):
            changes[name] = each.changes[target, vertex]
    changes["morph_target"], first_changes = target, vertex.searchsorted(np.arange(count + 1))
    rigged["first_change"], rigged["end_change"] = first_changes[:-1], first_changes[1:]
    rigged["first_pull"], rigged["end_pull"] = rig.first_pulls[:-1], rig.first_pulls[1:]
    pulls = np.zeros(len(rig.pulls.joints), _PULL)
    pulls["joint"], pulls["weight"] = rig.pulls.joints, rig.pulls.weights
    return rigged, pulls, changes
