"""Positions and normals into their pages: as Python has them, or through the kernels that move them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats, all_finite, same_objects
from ..._util.grouping import coordinates_at
from ..._util.parallel import in_blocks
from ...animation.rig import PerViewVertices, Poses
from ...geometry.shape import Shape
from ..deforming.skinning import PoseBuffers, RiggedShape, Skinner
from ..deforming.vertices import Deformer, can_deform
from ..device.gpu import Gpu
from .pages import ORIGIN, VERTEX_POSE, Page, Piece, Slot, vertex_count


class NewVertices(NamedTuple):
    """A slot that is to hold a shape's vertices, or those that it has `per_view`."""

    slot: Slot
    shape: Shape
    per_view: PerViewVertices | None


class VertexWriter:
    """Writes vertices for one batch at a time."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._pose_buffers = gpu, PoseBuffers(gpu)

    def write(self, new: Sequence[NewVertices], pages: Sequence[Page]) -> bool:
        """Write these, and return whether any slot has another centre."""
        centres = tuple(each.slot.centre for each in new)
        # A character is often dozens of meshes, which one dispatch moves.
        characters: dict[tuple[object, ...], list[tuple[NewVertices, Poses]]] = defaultdict(list)
        for each in new:
            slot, shape, per_view = each
            poses = shape.pose if per_view is None else per_view
            is_skinned = isinstance(poses, Poses) and not shape.has_point_normals
            if is_skinned and (per_view is not None or self._can_move(slot, shape)):
                assert isinstance(poses, Poses)
                alone = slot if _computes_normals(shape) else None
                characters[slot.pieces[0].page, poses.source, poses.views.tobytes(), alone].append(
                    (each, poses)
                )
            else:
                self._write_given(each, pages)
        self._pose_buffers.start_batch()
        for members in characters.values():
            if not self._skin(members, pages):
                for each, _ in members:
                    self._write_given(each, pages)
        return not same_objects(centres, tuple(each.slot.centre for each in new))

    def _can_move(self, slot: Slot, shape: Shape) -> bool:
        is_whole = len(slot.pieces) == 1 and slot.pieces[0].vertex_count == vertex_count(shape)
        return is_whole and can_deform(self._gpu, shape)

    def _skin(self, members: Sequence[tuple[NewVertices, Poses]], pages: Sequence[Page]) -> bool:
        """Have a kernel pose the meshes of one character, and return whether it can."""
        (first, shape, _), poses = members[0]
        rigged = [RiggedShape(each.shape, own.rig, each.slot.pieces[0].first_vertex) for each, own in members]
        if first.skinner is None or not first.skinner.serves(rigged):
            centre = _centre_of_sample(_sorted_sample(shape, shape.layout.topology.rest_vertices), shape)
            deformer = self._deformer(first, shape, pages) if _computes_normals(shape) else None
            vertices = pages[first.pieces[0].page].vertex_poses
            first.skinner = Skinner(self._gpu, rigged, poses, vertices, centre, deformer)
        if first.skinner.is_usable:
            first.skinner.run(poses, self._pose_buffers)
            for each, _ in members:
                each.slot.centre = first.skinner.centre
        return first.skinner.is_usable

    def _write_given(self, new: NewVertices, pages: Sequence[Page]) -> None:
        slot, shape, per_view = new
        points = shape.vertices[None] if per_view is None else np.asarray(per_view)
        sample = _sorted_sample(shape, points[0])
        if per_view is not None and shape.has_point_normals:
            slot.centre, (piece,) = _centre_of_sample(sample, shape), slot.pieces
            poses = (replace(shape, stored_vertices=each, pose=None) for each in points)
            rows = np.concatenate([_pose_rows(each, slot, piece).view(np.uint8) for each in poses])
            self._gpu.write(pages[piece.page].vertex_poses, rows, piece.first_vertex * VERTEX_POSE.itemsize)
            return
        if per_view is not None or (shape.moved and self._can_move(slot, shape)):
            slot.centre = _centre_of_sample(sample, shape)
            self._deformer(slot, shape, pages).run(points if slot.centre is ORIGIN else points - slot.centre)
            return
        # If a part of the shape is near the origin then so is the whole, and its bounds need not be found.
        is_near = all_finite(sample) and _centre(sample.take((0, -1), axis=0)) is ORIGIN
        slot.centre = ORIGIN if is_near else _centre(shape.box)
        for piece in slot.pieces:
            offset = piece.first_vertex * VERTEX_POSE.itemsize
            self._gpu.write(pages[piece.page].vertex_poses, _pose_rows(shape, slot, piece), offset)

    def _deformer(self, slot: Slot, shape: Shape, pages: Sequence[Page]) -> Deformer:
        if slot.deformer is None:
            piece = slot.pieces[0]
            vertices = pages[piece.page].vertex_poses
            slot.deformer = Deformer(self._gpu, shape, vertices, piece.first_vertex, piece.vertex_count)
        return slot.deformer


def _computes_normals(shape: Shape) -> bool:
    return shape.kind == "triangles" and not shape.takes_rig_normals


def _pose_rows(shape: Shape, slot: Slot, piece: Piece) -> Array:
    """Return a piece's rows of VertexPose."""
    rows = np.zeros(piece.vertex_count, VERTEX_POSE)
    source = None if slot.is_bare else shape.layout.source
    has_normals = shape.kind == "triangles" or shape.has_point_normals
    normals = shape.normals if has_normals and not slot.is_bare else None
    if shape.pose is not None and shape.takes_rig_tangents:
        tangents = shape.layout.from_smoothing(shape.pose.first_tangents)[piece.chosen]
        rows["tangent_xy"], rows["tangent_zw"] = packed_units(tangents).T

    def fill(block: slice) -> None:
        chosen = piece.chosen_in(block)
        own = chosen if source is None else source[chosen]
        positions = shape.vertices[own].T if isinstance(own, slice) else coordinates_at(shape.vertices, own)
        if slot.centre is not ORIGIN:
            positions = positions - slot.centre[:, None]
        if not all_finite(positions):  # hardware drops a primitive with NaN, but infinity is undefined
            positions = np.where(np.isfinite(positions), positions, np.nan)
        for axis in range(3):  # numpy copies a whole column faster than short rows
            rows["position"][block, axis] = positions[axis]
            if normals is not None:
                rows["normal"][block, axis] = normals[chosen, axis]

    in_blocks(fill, len(rows))
    return rows


def packed_units(values: Array) -> Array:
    """Return (V, 4) values from -1 to 1 as (V, 2) words of snorm16."""
    return np.rint(32767 * values).astype("<i2").view("<u4")


def _sorted_sample(shape: Shape, vertices: Array) -> Array:
    """Return a few of (V, 3) vertices, with each column sorted."""
    return np.sort(vertices.take(shape.layout.topology.sampled_vertices, axis=0), axis=0)


def _centre_of_sample(sample: Array, shape: Shape) -> Floats:
    # The quartiles of a sample stand in for the bounds: they are quick, and ignore a stray vertex.
    middle = sample.take((len(sample) // 4, -1 - len(sample) // 4), axis=0)
    return _centre(middle if all_finite(middle) else shape.box)


def _centre(box: Floats) -> Floats:
    """Return the point that a shape's positions are stored relative to.

    It is the origin unless the shape lies far from that, so that shapes which share a border round it alike.
    """
    low, high = box.tolist()
    if max(map(abs, low)) <= 8 * max(b - a for a, b in zip(low, high, strict=True)):
        return ORIGIN
    return box.mean(axis=0, dtype=np.float64)
