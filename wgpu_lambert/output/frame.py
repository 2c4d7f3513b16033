"""What a render returns."""

import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray
lazy from PIL import Image

from .._util.arrays import Array, as_array
from ..camera.camera import Camera
from ..geometry.reserved_names import BUILT_IN_OUTPUTS
from ..scene.node import Node
from ..shading.image_input import Picture
from ..snapshot.hierarchy import Hierarchy
from . import compositing, saving, tensors
from .contact_sheet import contact_sheet
from .false_color import false_colors
from .labels import id_of, ids_of, labels_of
from .table import OUTPUTS, Output, output_named
from .video.steady_colors import steady_colors
from .video.writing import DEFAULT_FPS, VideoFile

Outputs = str | Iterable[str]


def output_names(outputs: Outputs) -> tuple[str, ...]:
    """Return the outputs that are asked for, once each and in the order given.

    A name that is not built in is an attribute's, which `attribute_outputs` looks for in the scene.
    """
    names = (outputs,) if isinstance(outputs, str) or not isinstance(outputs, Iterable) else outputs
    distinct = tuple(dict.fromkeys(map(str, names)))
    if not distinct:
        raise ValueError(f"outputs must name at least one of {', '.join(OUTPUTS)}")
    if "camera_normal" in distinct:
        raise ValueError("outputs cannot name 'camera_normal': ask for 'normal', and the frame derives it")
    return distinct


class NotRenderedError(AttributeError, ValueError):
    """An output was asked of a frame that was rendered without it."""


class Frame:
    """The outputs of one view, or of a batch with a leading N, as ordinary numpy arrays. Row 0 is the top.

    An output is read as `frame.depth` or `frame["depth"]`. Only colours are anti-aliased: the other outputs
    describe the surface at each pixel's centre. A batch has `len()`, and can be indexed, sliced and looped
    over. `camera` is the camera that the frame was rendered with. `views` holds each view's number within
    the whole render or stream, beginning at `start`.

    `batched` says whether the arrays have a leading N. It is needed where they are all attributes and one
    camera serves a batch, since (N, H, W) then looks like (H, W, C).
    """

    __slots__ = ("__weakref__", "_arrays", "_parents", "_shape", "camera", "views")

    def __init__(
        self,
        arrays: dict[str, Array],
        camera: Camera,
        parents: Hierarchy | None = None,
        start: int = 0,
        *,
        batched: bool | None = None,
    ) -> None:
        self._arrays, self.camera, self._parents = arrays, camera, parents
        batched = _is_batch(arrays, camera) if batched is None else batched
        self._shape = shape = next(iter(arrays.values())).shape[: 3 if batched else 2]
        self.views: Sequence[int] = range(start, start + (shape[0] if batched else 1))

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the outputs that were rendered."""
        return tuple(self._arrays)

    @property
    def batched(self) -> bool:
        """Whether the arrays have a leading N."""
        return len(self._shape) == 3

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) in pixels."""
        *_, height, width = self._shape
        return width, height

    @property
    def color(self) -> NDArray[np.uint8]:
        """(H, W, 4) uint8 sRGB with straight alpha."""
        return self._rendered("color")

    @property
    def depth(self) -> NDArray[np.float32]:
        """(H, W) float32 distance along the view axis, in scene units. 0 where nothing is drawn."""
        return self._rendered("depth")

    @property
    def normal(self) -> NDArray[np.float32]:
        """(H, W, 3) float32 unit shading normals in world space. 0 where nothing is drawn."""
        return self._rendered("normal")

    @property
    def node_id(self) -> NDArray[np.int32]:
        """(H, W) int32 `Node.id`. -1 where nothing is drawn."""
        return self._rendered("node_id")

    @property
    def face_id(self) -> NDArray[np.int32]:
        """(H, W) int32 index into the faces, segments or points as they were given. -1 where nothing is."""
        return self._rendered("face_id")

    @property
    def mask(self) -> NDArray[np.bool_]:
        """(H, W) bool: where anything is drawn, points, lines and blended surfaces included."""
        return self._rendered("mask")

    @property
    def albedo(self) -> NDArray[np.uint8]:
        """(H, W, 4) uint8: `color` as it would be if every material were unlit."""
        return self._rendered("albedo")

    @property
    def uv(self) -> NDArray[np.float32]:
        """(H, W, 2) float32 `uvs`, before any texture transform. 0 where there are none."""
        return self._rendered("uv")

    @property
    def position(self) -> NDArray[np.float32]:
        """(H, W, 3) float32 points in world space. 0 where nothing is drawn."""
        return self._rendered("position")

    @property
    def object_position(self) -> NDArray[np.float32]:
        """(H, W, 3) float32 points in the coordinates of the mesh's own `vertices`. 0 where nothing is."""
        return self._rendered("object_position")

    @property
    def distance(self) -> NDArray[np.float32]:
        """(H, W) float32 distance from the eye along each pixel's ray. 0 where nothing is drawn."""
        return self._rendered("distance")

    @property
    def barycentric(self) -> NDArray[np.float32]:
        """(H, W, 3) float32 weights, in space, of the corners `mesh.faces[face_id]`. 0 where nothing is."""
        return self._rendered("barycentric")

    @property
    def camera_normal(self) -> NDArray[np.float32]:
        """(H, W, 3) float32: `normal` in the OpenGL axes of `camera.pose`, with +Z toward the viewer."""
        normal = self.normal
        axes = self.camera.pose[..., :3, :3].astype(np.float32)
        *batch, height, width, _ = normal.shape
        return (normal.reshape(*batch, height * width, 3) @ axes).reshape(normal.shape)

    def mask_of(self, node: Node | int) -> NDArray[np.bool_]:
        """Return the (H, W) bool mask of a node, or its id, with its descendants. It needs "node_id"."""
        number = id_of(node, self._parents)
        subtree = () if self._parents is None else self._parents.subtree(number)
        return np.isin(self.node_id, subtree) if len(subtree) > 1 else self.node_id == number

    def labels(self, nodes: Iterable[Node | int]) -> NDArray[np.int32]:
        """Return (H, W) int32: the index in `nodes` of each pixel's node or its nearest listed ancestor.

        It is -1 where there is none. `nodes` holds nodes or their ids. It needs "node_id".
        """
        return labels_of(self.node_id, ids_of(nodes, self._parents), self._parents)

    def over(self, photo: Picture) -> NDArray[np.uint8]:
        """Return `color` laid over a photo of the same size: (H, W, 3) uint8, or (H, W, 4) if it has alpha.

        `photo` is a path, a Pillow image or an RGB array; a batch takes one for all its views, or N of them.
        Encoded values are mixed, as Pillow and browsers mix them.
        """
        return compositing.over(self.color, photo)

    def to_torch(self, device: Any = "cpu") -> dict[str, Any]:
        """Return a torch tensor on `device` for each output, by name, with its array's shape and dtype.

        On the CPU a tensor shares its array's memory.
        """
        return tensors.to_torch(self._arrays, device)

    def image(self, output: str = "color") -> Image.Image:
        """Return an output as a Pillow image to look at. A batch becomes a contact sheet.

        Depth is grey, with near light and far dark; normals are (n + 1) / 2; each id has a colour of its own.
        Positions and float attributes run from dark to light across their own range, in up to three channels.
        """
        row, values = self._row_and_values(output)
        if self.batched:
            return contact_sheet(row, values)
        # A copy, since Pillow would share the memory of a colour array with the frame.
        return Image.fromarray(np.array(false_colors(row, values)))

    def save(
        self,
        path: str | os.PathLike[str],
        output: str = "color",
        depth_unit: float | None = None,
        fps: float = DEFAULT_FPS,
    ) -> None:
        """Write an output to a file, whole or not at all, in the format that the suffix names.

        ".npy" holds any output exactly, and ".exr" one view of floats, exactly and compressed.
        Colour may be ".png", ".webp" (lossless) or ".jpg" (over white). As
        PNG, depth is 16-bit in steps of `depth_unit` scene units, ids are 16-bit id + 1, normals are 8-bit
        (n + 1) / 2, and a mask is 0 or 255; a value that does not fit raises, as positions and float
        attributes do. For a batch, write one ".npy", or leave a place in the file's name for the numbers in
        `views`, as in "view_{:03d}.png". Or write it as ".mp4", ".gif" or ".webp", as `save_video` does, at
        `fps` frames a second.
        """
        if saving.names_a_video(path, len(self.views)):
            self._save_video(VideoFile(path, fps), output)
        else:
            saving.save(path, *self._row_and_values(output), self.batched, self.views, depth_unit)

    def _save_video(self, video: VideoFile, output: str) -> None:
        row, values = self._row_and_values(output)
        video.check_fits(len(self.views), self.size)
        video.write(steady_colors(row, lambda: values if self.batched else [values]))

    def _rendered(self, name: str) -> Array:
        try:
            return self._arrays[name]
        except KeyError:
            wanted = (*self._arrays, name)
            raise NotRenderedError(f"this frame has no {name}: render it with outputs={wanted!r}") from None

    def _named(self, output: str) -> Array:
        if not (isinstance(output, str) and (output in self._arrays or output in BUILT_IN_OUTPUTS)):
            known = ", ".join(map(repr, dict.fromkeys((*BUILT_IN_OUTPUTS, *self._arrays))))
            raise ValueError(
                f"output must be one of {known}, not {output!r}: a frame has only the attributes that were "
                "named in its outputs"
            )
        return self.camera_normal if output == "camera_normal" else self._rendered(output)

    def _row_and_values(self, output: str) -> tuple[Output, Array]:
        values = self._named(output)
        return output_named(output, values.dtype.name, values.shape[len(self._shape) :]), values

    def __len__(self) -> int:
        if not self.batched:
            raise TypeError("this frame is a single view, not a batch")
        return self._shape[0]

    def __bool__(self) -> bool:
        return True

    @overload
    def __getitem__(self, index: str) -> Array: ...

    @overload
    def __getitem__(self, index: SupportsIndex | slice | list[int] | Array) -> Frame: ...

    def __getitem__(self, index: Any) -> Array | Frame:
        """Return an output for its name. Of a batch, return one view for an int, or a smaller batch for a
        slice, an array of indices or a mask.
        """
        if isinstance(index, str):
            return self._named(index)
        count = len(self)
        index = as_array(index) if hasattr(index, "ndim") else index  # it may be a tensor
        batched = isinstance(index, slice) or np.ndim(index) > 0
        if not batched:
            index = operator.index(index)
            views: Sequence[int] = [self.views[index]]
        else:
            views = self.views[index] if isinstance(index, slice) else np.array(self.views)[index].tolist()
        arrays = {name: np.ascontiguousarray(array[index]) for name, array in self._arrays.items()}
        # With `per_view`, a single camera may serve the whole batch.
        camera = self.camera[index] if len(self.camera) == count else self.camera[0]
        part = Frame(arrays, camera, self._parents, batched=batched)
        part.views = views
        return part

    def __iter__(self) -> Iterator[Frame]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        views = f"{len(self)} views of " if self.batched else ""
        return f"<Frame: {views}{self.size[0]} x {self.size[1]}, {', '.join(self._arrays)}>"

    def _repr_png_(self) -> bytes:
        shown = self.image(next(name for name in (*OUTPUTS, *self._arrays) if name in self._arrays))
        return saving.png(np.asarray(shown))


def _is_batch(arrays: dict[str, Array], camera: Camera) -> bool:
    """Return whether arrays have a leading N. Where their shapes do not tell, the camera decides."""
    for name, array in arrays.items():
        if name in OUTPUTS:
            return array.ndim - len(OUTPUTS[name].pixel_shape) == 3
        if array.ndim != 3:
            return array.ndim == 4
    return camera.batched
