"""Lenses on the GPU: the ray through each pixel, which kernels work out once for each lens and size."""

import math

import numpy as np
import wgpu

from ..._util.arrays import Array, Floats
from ...camera.distortion import FISHEYE, OPENCV, PINHOLE, undistorted, widest_angle
from ..cameras import CameraBatch
from ..device.gpu import UNIFORM, Gpu
from ..device.native import Dispatch
from ..shaders.program import Resources, program
from ..shaders.source import TYPES, constant, struct

_LENS, _NEW_LENS = struct("Lens"), struct("NewLens")
_MOST_LENSES = constant(TYPES, "MOST_LENSES")
_REGIONS = constant("lens/model.wgsl", "REGIONS")
_MOST_TEXELS = 1 << 23  # of the table of rays, unless one lens needs more
_FEWEST_LAYERS = 2  # one for the picture, and one for the small depth maps that shadows are planned with
_WIDEST_DEPTH_ONE_RAY = math.radians(89.9)
_CORNERS = np.array([(0, 0, 1), (1, 0, 1), (0, 1, 1), (1, 1, 1)])


def most_lenses(size: tuple[int, int]) -> int:
    """Return how many different lenses a batch of pictures of this size may have."""
    return min(max(_MOST_TEXELS // (size[0] * size[1]), 1), _MOST_LENSES)


class ResidentLenses:
    """The tables of the lenses used last. `resources` is empty while the views are pinholes.

    `of_views` is the place in those tables of each view of the last batch, or one place for them all.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.model = PINHOLE
        self.of_views: Array | int = 0
        self._tables: Resources = {}
        self._room = 0, 0, 0  # width, height and layers
        self._layers: dict[tuple[int, tuple[int, int], bytes], int] = {}  # the least recently used first

    @property
    def resources(self) -> Resources:
        """The tables, by their names in common/scene.wgsl."""
        return {} if self.model == PINHOLE else self._tables

    def update(self, cameras: CameraBatch, size: tuple[int, int]) -> None:
        """Have the tables hold these views' lenses by the time that the next commands run."""
        self.model = model = cameras.lens_model
        if model == PINHOLE:
            self.of_views = 0
            return
        rows = np.hstack([cameras.intrinsics.reshape(-1, 9), cameras.coefficients])
        keys = [(model, size, row.tobytes()) for row in (rows[:1] if (rows == rows[0]).all() else rows)]
        view_with = {key: view for view, key in enumerate(keys)}
        self._make_room(size, len(view_with))
        layers = self._layers
        layers.update({key: layers.pop(key) for key in view_with if key in layers})
        new = [key for key in view_with if key not in layers]
        for key in new:
            layers[key] = len(layers) if len(layers) < self._room[2] else layers.pop(next(iter(layers)))
        if new:
            views = [view_with[key] for key in new]
            lenses = np.zeros(len(new), _NEW_LENS)
            lenses["lens"] = _lens_rows(model, cameras.intrinsics[views], cameras.coefficients[views], size)
            lenses["layer"] = [layers[key] for key in new]
            self._fill(lenses, size)
        self.of_views = np.array([layers[key] for key in keys])

    def _make_room(self, size: tuple[int, int], lenses: int) -> None:
        wanted = size[0] + 1, size[1] + 1, max(lenses, min(_FEWEST_LAYERS, most_lenses(size)))
        if all(each <= room for each, room in zip(wanted, self._room, strict=True)):
            return
        grown = np.maximum(wanted, self._room).tolist()
        self._room = tuple(grown) if math.prod(grown) <= _MOST_TEXELS else wanted
        self._layers = {}
        self._tables = {
            "lens_table": self._gpu.buffer(_MOST_LENSES * _LENS.itemsize, UNIFORM),
            "ray_table": self._texture(self._room),
            "cone_table": self._texture((_REGIONS, _REGIONS, self._room[2])),
        }

    def _texture(self, size: tuple[int, int, int]) -> wgpu.GPUTextureView:
        usage = wgpu.TextureUsage.STORAGE_BINDING | wgpu.TextureUsage.TEXTURE_BINDING
        texture = self._gpu.device.create_texture(size=size, format="rgba32float", usage=usage)
        return texture.create_view(dimension="2d-array")

    def _fill(self, lenses: Array, size: tuple[int, int]) -> None:
        gpu, table = self._gpu, self._tables["lens_table"]
        assert isinstance(table, wgpu.GPUBuffer)
        for nth, layer in enumerate(lenses["layer"].tolist()):
            gpu.write(table, lenses["lens"][nth : nth + 1].copy(), layer * _LENS.itemsize)
        new_lenses = gpu.buffer(_MOST_LENSES * _NEW_LENS.itemsize, UNIFORM)
        gpu.write(new_lenses, lenses)
        kernels = program(gpu, "lens/rays.wgsl", {"LENS_MODEL": self.model})
        groups = (kernels.bind(0, {**self._tables, "new_lenses": new_lenses}),)
        blocks = size[0] // 8 + 1, size[1] // 8 + 1, len(lenses)
        gpu.defer(Dispatch(kernels.kernel("fill_rays"), groups, blocks))
        gpu.defer(Dispatch(kernels.kernel("fill_cones"), groups, (_REGIONS, _REGIONS, len(lenses))))


def _lens_rows(model: int, intrinsics: Floats, coefficients: Floats, size: tuple[int, int]) -> Array:
    """Return (N,) rows of Lens."""
    rows = np.zeros(len(intrinsics), _LENS)
    rows["focal"], rows["centre"] = intrinsics[:, (0, 1), (0, 1)], intrinsics[:, :2, 2]
    rows["skew"], rows["size"] = intrinsics[:, 0, 1], size
    widest = widest_angle(model, coefficients)
    if model == OPENCV:
        rows["numerator"][:, :3], rows["denominator"][:, :3] = (
            coefficients[:, (0, 1, 4)],
            coefficients[:, 5:8],
        )
        rows["tangential"], rows["prism"] = coefficients[:, 2:4], coefficients[:, 8:]
        widest = np.minimum(widest, _WIDEST_DEPTH_ONE_RAY)
    else:
        rows["numerator"] = coefficients[:, :4]
    rows["widest_radius"] = np.tan(widest) if model == OPENCV else widest
    rows["widest_cosine"] = np.where(widest < math.pi, np.cos(widest), -2)  # rounding may pass -1
    farthest = widest
    if model in (OPENCV, FISHEYE):
        plane = (_CORNERS * (*size, 1) @ np.linalg.inv(intrinsics).swapaxes(1, 2))[..., :2]
        at_corners = np.arccos(undistorted(model, coefficients[:, None], plane)[..., 2]).max(axis=1)
        # A lens that is not round may see a little farther between the corners. NaN is past its field.
        farthest = np.fmin(1.1 * at_corners, widest)
    rows["reach"] = 2 * np.sin(farthest / 2) + 1e-3
    return rows
