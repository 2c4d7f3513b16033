"""A row for each thing drawn, sorted into runs that one draw call can take."""

from typing import NamedTuple

import numpy as np

from ..._util.arrays import Array, Floats, same_objects
from ...errors import DeviceError
from ...geometry.shape import Shape
from ...snapshot.motion import ItemColors
from ...snapshot.snapshot import Snapshot
from ..ambient.occlusion import DrawnTriangles
from ..cameras import split_precision
from ..device.gpu import STORAGE, UNIFORM, Gpu, GrowingBuffer
from ..shaders.source import TYPES, constant, struct
from .forms import Form, form_of
from .geometry import ResidentGeometry
from .materials import ResidentMaterials, in_color_space
from .sides import CULL_NONE, Draws

INSTANCE = struct("Instance")
_MIRRORED, _HIDDEN = (np.uint32(constant(TYPES, name)) for name in ("MIRRORED", "HIDDEN"))
_FIRST_FORM, _FIRST_COLOR_ROW = (constant(TYPES, name) for name in ("FIRST_FORM", "FIRST_COLOR_ROW"))
_LEAST_VISIBLE_ALPHA = 1e-4  # a blended surface counts in depth and ids from this alpha up


class PipelineState(NamedTuple):
    """What needs a pipeline of its own. `cull` is "shader" for culled instances that may be mirrored."""

    form: Form
    alpha: str
    cull: str


_ALPHAS = "opaque", "mask", "blend"
_CULLS = "none", "back", "front", "shader"  # the first three are in the order of their flags
_STATES = [PipelineState(form, alpha, cull) for form in Form for alpha in _ALPHAS for cull in _CULLS]


class DrawRun(NamedTuple):
    """Consecutive rows that draw the same `primitives`."""

    page: int
    state: PipelineState
    first_row: int
    rows: int
    first_index: int
    primitives: int


class ResidentInstances:
    """The rows on the GPU. `runs` is a new list whenever it changes.

    `per_view` is the number of rows that each view has to itself, or 0 if all views share them.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.table = GrowingBuffer(gpu, STORAGE | UNIFORM)
        self.runs: list[DrawRun] = []
        self.per_view = 0
        self.has_colors = self.has_colors_per_view = self.has_tangents = self.has_opposed_normals = False
        self._two_sided: list[int] = []  # indices of shapes
        # What the rows were last made from. These are compared by identity, since a snapshot reuses whatever
        # has not changed.
        self._sort_inputs: tuple[object, ...] = ()
        self._sorted_values: tuple[object, ...] = ()  # a new scene often has the same as the last
        self._transform_inputs: tuple[object, ...] = (None,) * 5
        self._template = self._rows = np.zeros((1, 0), INSTANCE)
        self._item_of_row: Array | slice = slice(None)
        self._own_flags: Array = np.zeros(0, dtype=np.uint32)  # of each row: its culling and its form
        self._mirrored: Array = np.zeros((1, 0), dtype=bool)  # for each view and item
        self._ever_mirrored: Array = np.zeros(0, dtype=bool)  # for each item
        self._shapes: tuple[Shape, ...] = ()
        self._pens: list[tuple[Form, float]] = []  # of each shape: its form and its width in pixels
        self._shape_of_row: Array = np.zeros(0, dtype=np.intp)

    def update(
        self,
        snapshot: Snapshot,
        shapes: tuple[Shape, ...],
        draws: Draws,
        geometry: ResidentGeometry,
        materials: ResidentMaterials,
    ) -> bool:
        """Hold a row for each draw in each of the snapshot's views. Return whether anything changed."""
        linear, translation, visible = snapshot.linear, snapshot.translation, snapshot.visible
        colors, self.has_colors_per_view = snapshot.colors, snapshot.colors is not None
        transform_inputs = linear, visible, colors, geometry.centres, translation
        axes_changed = not same_objects(transform_inputs[:3], self._transform_inputs[:3])
        if linear is not self._transform_inputs[0]:
            self._mirrored = _mirrors(linear)
            ever_mirrored: Array = self._mirrored.max(axis=0)
            if not np.array_equal(ever_mirrored, self._ever_mirrored):
                self._ever_mirrored = ever_mirrored
        if reshaped := shapes is not self._shapes:
            self._shapes, pens = shapes, [(form_of(shape), shape.pixel_width) for shape in shapes]
            self._pens = self._pens if pens == self._pens else pens
        sort_inputs = snapshot.items, geometry.slots, draws, self._ever_mirrored, self._pens
        if resorted := not same_objects(sort_inputs, self._sort_inputs):
            self._sort(snapshot, draws, geometry, materials)
            self._sort_inputs, axes_changed = sort_inputs, True
        if reshaped or resorted:
            self.has_opposed_normals = any(
                self._shapes[index].has_opposed_normals for index in self._two_sided
            )
        if not resorted and same_objects(transform_inputs, self._transform_inputs):
            return False

        items = self._item_of_row
        if axes_changed:
            varying = linear, visible, None if colors is None else colors.values
            views = max(len(each) for each in varying if each is not None)
            self._rows = (
                self._template
                if views == 1
                else self._template.view(f"V{INSTANCE.itemsize}").repeat(views, axis=0).view(INSTANCE)
            )
            self.per_view = 0 if views == 1 else self._template.size
            axes = linear[:, items]
            for index, name in enumerate(("x_axis", "y_axis", "z_axis")):
                self._rows[name] = axes[..., index]
            flags = self._mirrored * _MIRRORED
            if visible is not None:
                flags = flags | ~visible * _HIDDEN
            self._rows["flags"] = flags[:, items] | self._own_flags
            if colors is not None:
                is_own = self._own_flags < Form.EDGE * _FIRST_FORM  # edges keep their colour
                self._rows["flags"] |= _color_flags(colors, items, self._rows.size) * is_own
        origins = translation[:, items]
        if geometry.centres is not None:
            origins = origins + np.einsum(
                "pnij,nj->pni", linear[:, items], geometry.centres[self._shape_of_row]
            )
        self._rows["origin"], self._rows["origin_low"] = split_precision(origins)
        self.table.fill(self._with_extra_rows(colors, snapshot.color_space == "linear", geometry.centres))
        self._transform_inputs = transform_inputs
        return True

    def drawn_triangles(self, geometry: ResidentGeometry) -> DrawnTriangles:
        """Return the rows of the first view that draw triangles or beads."""
        pieces = {(each.page, each.first_index): each for slot in geometry.slots for each in slot.pieces}
        runs = [run for run in self.runs if run.state.form.is_solid]
        rows = np.concatenate([np.arange(0), *(run.first_row + np.arange(run.rows) for run in runs)])
        of_runs = [
            (
                each.first_face,
                len(each.indices),
                each.first_vertex,
                each.vertex_count * (run.state.form is Form.FACE),
            )
            for run in runs
            for each in [pieces[run.page, run.first_index]]
        ]
        columns = np.array(of_runs, dtype=np.int64).reshape(-1, 4).repeat([run.rows for run in runs], axis=0)
        return DrawnTriangles(rows, self._template[0]["node_id"][rows], *columns.T)

    def _with_extra_rows(self, colors: ItemColors | None, linear: bool, centres: Floats | None) -> Array:
        """Return the rows, and after them one for each colour and each of the shapes' centres, if any."""
        tables = [self._rows]
        if colors is not None:
            rgba, of_colors = (
                in_color_space(colors.values, linear),
                np.zeros(colors.values.shape[:2], INSTANCE),
            )
            of_colors["x_axis"], of_colors["alpha_cutoff"] = rgba[..., :3], rgba[..., 3]
            tables.append(of_colors)
        if centres is not None:
            self._rows["centre_row"] = sum(each.size for each in tables) + self._shape_of_row
            tables.append(np.zeros(len(centres), INSTANCE))
            tables[-1]["origin"] = centres
        elif self._transform_inputs[3] is not None:  # the rows were last made with centres
            self._rows["centre_row"] = self._template["centre_row"] = 0
        return np.concatenate([each.ravel().view(np.uint8) for each in tables]) if tables[1:] else self._rows

    def _sort(
        self, snapshot: Snapshot, draws: Draws, geometry: ResidentGeometry, materials: ResidentMaterials
    ) -> None:
        items, shapes, slots = snapshot.items, self._shapes, geometry.slots
        places = [
            (
                piece.page,
                piece.first_index,
                len(piece.indices),
                piece.first_face,
                piece.vertex_count * (slot.copies > 0),
            )
            for slot in slots
            for piece in slot.pieces
        ]
        self.has_colors = any(shape.layout.has_colors for shape in shapes)
        self.has_tangents = any("tangents" in shape.layout.vertex_attributes for shape in shapes)
        of_materials = (
            materials.alpha,
            materials.has_alpha,
            materials.transmits,
            materials.cutoff,
            materials.cull_flags,
        )
        arrays = items.ids, items.shape, items.material, *draws, *of_materials, self._ever_mirrored
        values = (
            places,
            [len(slot.pieces) for slot in slots],
            self._pens,
            [shape.layout.translucent for shape in shapes],
            [array.tobytes() for array in arrays],
        )
        if values == self._sorted_values:
            return
        self._sorted_values, pieces = values, np.array(places, dtype=np.int64).reshape(-1, 5)
        # A draw has a row for each piece of its shape.
        piece_counts = np.array([len(slot.pieces) for slot in slots], dtype=np.intp)
        counts = piece_counts[draws.shape]
        draw = np.repeat(np.arange(len(counts)), counts)
        if len(draw) > (most := self._gpu.binding_bytes // INSTANCE.itemsize):
            raise DeviceError(f"The scene draws {len(draw):,} things, and this device's limit is {most:,}")
        nth = np.arange(len(draw)) - (np.cumsum(counts) - counts)[draw]
        piece = (np.cumsum(piece_counts) - piece_counts)[draws.shape[draw]] + nth
        state, cutoff, flags = self._states(draws, materials)

        key = (pieces[piece, 0] * len(_STATES) + state[draw]) * len(pieces) + piece
        order = np.argsort(key, kind="stable")
        key, draw, piece = key[order], draw[order], piece[order]
        item, self._shape_of_row = draws.item[draw], draws.shape[draw]
        self._item_of_row = slice(None) if np.array_equal(item, np.arange(len(items.ids))) else item
        rows = np.zeros(len(item), INSTANCE)
        rows["node_id"], rows["material"] = items.ids[item], draws.material[draw]
        rows["first_index"], rows["first_face"], rows["vertices_per_view"] = pieces[piece][:, [1, 3, 4]].T
        rows["pixel_width"] = np.array([width for _, width in self._pens])[self._shape_of_row]
        rows["alpha_cutoff"], self._own_flags = cutoff[draw], flags[draw].astype(np.uint32)
        self._template = rows[None]
        self._two_sided = np.unique(items.shape[(materials.cull_flags == CULL_NONE)[items.material]]).tolist()

        firsts = np.flatnonzero(np.diff(key, prepend=-1))
        columns = pieces[piece[firsts]].tolist(), state[draw[firsts]].tolist(), firsts.tolist()
        runs = [
            DrawRun(page, _STATES[code], first, count, first_index, primitives)
            for (page, first_index, primitives, *_), code, first, count in zip(
                *columns, np.diff(firsts, append=len(key)).tolist(), strict=True
            )
        ]
        if runs != self.runs:
            self.runs = runs

    def _states(self, draws: Draws, materials: ResidentMaterials) -> tuple[Array, Array, Array]:
        """Return each draw's index into _STATES, its alpha cutoff, and its flags for culling and form."""
        material, form = draws.material, np.array([form for form, _ in self._pens], dtype=int)[draws.shape]
        has_alpha = np.array([each.layout.translucent for each in self._shapes], dtype=bool)[draws.shape]
        has_alpha |= materials.has_alpha[material]
        cutoff = materials.cutoff[material]
        masked = (materials.alpha == "mask")[material] & (has_alpha | (cutoff > 1)) & (cutoff > 0)
        blended = np.isin(materials.alpha, ("auto", "blend"))[material] & has_alpha
        cull_flags = draws.cull_flags * (form == Form.FACE)
        cull = np.where(
            (cull_flags != CULL_NONE) & self._ever_mirrored[draws.item], _CULLS.index("shader"), cull_flags
        )
        alpha = np.where(blended | materials.transmits[material], _ALPHAS.index("blend"), masked)
        state = (form * len(_ALPHAS) + alpha) * len(_CULLS) + cull
        flags = cull_flags | form * _FIRST_FORM
        return state.astype(np.int64), cutoff * masked + _LEAST_VISIBLE_ALPHA * blended, flags


def _color_flags(colors: ItemColors, items: Array | slice, first_row: int) -> Array:
    """Return the (N, rows) flags that point to colours, which are listed view by view from `first_row` on."""
    (views, count, _), column = colors.values.shape, colors.column[items]
    rows = first_row + count * np.arange(views)[:, None] + column
    return np.where(column < 0, 0, rows * _FIRST_COLOR_ROW).astype(np.uint32)


def _mirrors(linear: Floats) -> Array:
    """Return which (..., 3, 3) matrices mirror. One that flattens does not, whichever way it was rounded."""
    determinants = _determinants(linear)
    mirrors = determinants < 0
    if mirrors.any():
        negative = linear[mirrors]
        squares = np.einsum("nij,nij->nj", negative, negative)
        upright_volume = np.sqrt(squares[:, 0] * squares[:, 1] * squares[:, 2])
        mirrors[mirrors] = determinants[mirrors] < -1e-14 * upright_volume
    return mirrors


def _determinants(m: Floats) -> Floats:
    """Several times as fast as numpy's on many 3 x 3 matrices."""
    return (
        m[..., 0, 0] * (m[..., 1, 1] * m[..., 2, 2] - m[..., 1, 2] * m[..., 2, 1])
        - m[..., 0, 1] * (m[..., 1, 0] * m[..., 2, 2] - m[..., 1, 2] * m[..., 2, 0])
        + m[..., 0, 2] * (m[..., 1, 0] * m[..., 2, 1] - m[..., 1, 1] * m[..., 2, 0])
    )
