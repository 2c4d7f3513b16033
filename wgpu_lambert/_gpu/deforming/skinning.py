"""Poses of a rig: only joints and weights go up, and a kernel moves the vertices."""

import weakref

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


class Skinner:
    """Writes one rigged layout's vertices into a page, less `centre`, for each view of a batch.

    Where normals are computed from the faces, it hands its positions on to a `deformer`. If its tables do not
    fit the device it is not `is_usable`, and numpy has to move the vertices.
    """

    def __init__(
        self,
        gpu: Gpu,
        shape: Shape,
        poses: Poses,
        vertices: wgpu.GPUBuffer,
        first_vertex: int,
        centre: Floats,
        deformer: Deformer | None,
    ) -> None:
        self._gpu, self._deformer, self.centre = gpu, deformer, centre
        self._rig, self._vertices = weakref.ref(poses.rig), vertices
        tables = _tables(shape, poses.rig)
        if deformer is None and shape.layout.source is not None:
            tables["rigged"] = tables["rigged"][shape.layout.source]
        self._count, self._first_byte = len(tables["rigged"]), first_vertex * _VERTEX_BYTES
        self.is_usable = (
            max(each.nbytes for each in tables.values()) <= gpu.binding_bytes
            and poses.weights.shape[1] < _MOST_TURNS
            and not (deformer and deformer.has_hubs)
        )
        if not self.is_usable:
            return
        sizes = first_vertex, self._count, poses.joints.shape[1], poses.weights.shape[1], deformer is not None
        self._resources = {
            **{name: gpu.upload(table) for name, table in tables.items()},
            "skinning": gpu.upload(np.array([sizes], struct("Skinning", _FILE)), UNIFORM),
            "vertex_poses": vertices,
        }
        self._program, self._no_positions = program(gpu, _FILE, {}), gpu.buffer(0)
        self._bound: dict[str, wgpu.GPUBuffer] = {}
        self._groups = workgroups_for(self._count)
        self._group: wgpu.GPUBindGroup

    def serves(self, poses: Poses) -> bool:
        """Return whether it was made for the rig of these poses."""
        return self._rig() is poses.rig

    def run(self, poses: Poses, buffers: PoseBuffers) -> None:
        """Have the next submission start with the work for these poses."""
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
            self._gpu.mirrors.note_change(
                self._vertices, self._first_byte, views * self._count * _VERTEX_BYTES
            )
        else:
            deformer.run_on_points(views)


def _tables(shape: Shape, rig: Rig) -> dict[str, Array]:
    """Return the kernel's tables by name, with a row of "rigged" for each of the rig's vertices."""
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
    return {"rigged": rigged, "pulls": pulls, "changes": changes}
