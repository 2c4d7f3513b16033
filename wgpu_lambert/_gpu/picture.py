"""What is wanted of each view, and where each output lies in the buffer that is read back."""

import math
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._util.arrays import Array
from ..output.table import OUTPUTS, Need, Output
from .shaders.source import Options, constant

STATUS_BYTES = 1024  # at the start of every buffer that is read back: whether the work was all done
SLOTS = 8  # the most outputs that one pass writes, as in options.wgsl

TALLY, TALLY_WORDS = "tally", constant("gathering/tally.wgsl", "TALLY_WORDS")

OutputNames = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Tally:
    """Which pixels to count: those of each of the sorted `node_ids`, under its label, below `count`."""

    node_ids: Array
    labels: Array
    count: int


class Picture(NamedTuple):
    """What is wanted of each view. `antialias` is only ever set along with an output that is a colour.

    With `solids_only`, the hardware rasteriser leaves blended surfaces, points and lines out of the outputs.
    `attributes` and a `tally` are gathered afterwards, from what is `drawn`.
    """

    size: tuple[int, int]
    outputs: OutputNames
    antialias: bool
    solids_only: bool = False
    attributes: tuple[Output, ...] = ()
    tally: Tally | None = None

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def bytes(self) -> int:
        of_pixel = sum(map(array_bytes, self.outputs)) + sum(4 * each.channels for each in self.attributes)
        return self.pixels * of_pixel

    @property
    def drawn(self) -> Picture:
        """What a rasteriser has to draw for it: this same object, unless something is gathered."""
        if not (self.attributes or self.tally):
            return self
        needed = {*self.outputs, "node_id", *(("face_id", "barycentric") if self.attributes else ())}
        return Picture(self.size, tuple(name for name in OUTPUTS if name in needed), self.antialias)

    @property
    def has_one_word_a_pixel(self) -> bool:
        """Whether no output takes more, so that shaders write each without gaps."""
        return all(array_bytes(name) <= 4 for name in self.outputs)

    @property
    def has_color(self) -> bool:
        return has_color(self.outputs)

    @property
    def is_lit(self) -> bool:
        return "lights" in needs_of(self.outputs)


@lru_cache(maxsize=256)
def needs_of(outputs: OutputNames) -> frozenset[Need]:
    """Return all that shaders must work out for these outputs."""
    return frozenset(need for name in outputs for need in OUTPUTS[name].needs)


@lru_cache(maxsize=256)
def has_color(outputs: OutputNames) -> bool:
    """Return whether any of these outputs is a colour, which is shaded, blended and anti-aliased."""
    return any(OUTPUTS[name].encoding == "color" for name in outputs)


@lru_cache(maxsize=256)
def in_passes(outputs: OutputNames) -> tuple[OutputNames, ...]:
    """Return outputs in groups that fit the slots of a pass, each with at most one colour, in front."""
    groups = [[name] for name in outputs if has_color((name,))] or [[]]
    for name in outputs:
        if not has_color((name,)):
            if (group := next((each for each in groups if len(each) < SLOTS), None)) is None:
                groups.append(group := [])
            group.append(name)
    return tuple(map(tuple, groups))


@lru_cache(maxsize=256)
def output_options(outputs: OutputNames) -> Options:
    """Return the options of a shader that writes one group of `in_passes`."""
    options: dict[str, bool | int | str] = {"WRITES_COLOR": has_color(outputs)}
    slots = ["OutputSlot()"] * SLOTS
    for slot, name in enumerate(outputs):
        output = OUTPUTS[name]
        number = constant("shading/outputs.wgsl", f"OUTPUT_{'COLOR' if has_color((name,)) else name.upper()}")
        words = output.channels if np.dtype(output.dtype).itemsize == 4 else 0
        empty_bits = np.array(output.empty, output.dtype).view("u4") if words else 0
        slots[slot] = f"OutputSlot({number}u, {words}u, {empty_bits}u)"
        if output.texture_format.endswith("int"):
            options[f"Target{slot}"] = "vec4i" if output.texture_format.endswith("sint") else "vec4u"
        if output.encoding == "mask":
            options["MASK_SLOT"] = slot
    return {**options, "OUTPUT_SLOTS": f"array({', '.join(slots)})"}


@cache
def array_bytes(name: str) -> int:
    """Return the bytes of one pixel in an output's array."""
    return np.dtype(OUTPUTS[name].dtype).itemsize * OUTPUTS[name].channels


@cache
def target_bytes(name: str) -> int:
    """Return the bytes of one pixel in an output's render target."""
    channels, bits = re.findall(r"([rgba]+)(\d+)", OUTPUTS[name].texture_format)[0]
    return len(channels) * int(bits) // 8


@lru_cache(maxsize=64)
def pixel_bytes(picture: Picture) -> int:
    """Return more than the bytes of one pixel in any layout of a picture, or of what is drawn for it."""
    return (
        sum(map(target_bytes, picture.drawn.outputs))
        + sum(4 * each.channels for each in picture.attributes)
        + 3
    )


class Region(NamedTuple):
    """Where an output starts in a buffer, and its bytes from view to view, row to row and pixel to pixel."""

    offset: int
    strides: tuple[int, int, int]


class Layout:
    """A batch's outputs in one buffer. Copies from render targets are `padded` as WebGPU demands.

    What is gathered comes after those `regions`, unpadded, at the offsets that `gathered` has.
    """

    def __init__(self, picture: Picture, views: int, padded: bool) -> None:
        self.picture, self.views = picture, views
        self.regions: dict[str, Region] = {}
        self.gathered: dict[str, int] = {}
        self._arguments: list[tuple[Any, ...]] = []  # of each array, since a layout serves many batches
        width, height = picture.size
        end = STATUS_BYTES
        for name in picture.outputs:
            pixel = target_bytes(name) if padded else array_bytes(name)
            row = _aligned(width * pixel, 256) if padded else width * pixel
            self.regions[name] = region = Region(end, (height * row, row, pixel))
            dtype, shape = np.dtype(OUTPUTS[name].dtype), (views, height, width, *OUTPUTS[name].pixel_shape)
            self._arguments.append((name, shape, dtype, end, (*region.strides, dtype.itemsize)[: len(shape)]))
            end = _aligned(end + views * height * row, 512)  # as DX12 prefers
        gathered = [
            (each.name, (height, width, *each.pixel_shape), each.dtype) for each in picture.attributes
        ]
        if picture.tally is not None:
            gathered.append((TALLY, (picture.tally.count, TALLY_WORDS), "int32"))
        for name, shape_of_view, word_type in gathered:
            self.gathered[name] = end
            self._arguments.append((name, (views, *shape_of_view), word_type, end, None))
            end = _aligned(end + 4 * views * math.prod(shape_of_view), 512)
        self.bytes = end

    def arrays(self, memory: Array) -> dict[str, Array]:
        """Return each output as (N, H, W, ...) in `memory`. Those that are padded are not contiguous."""
        return {
            name: np.ndarray(shape, dtype, memory, offset, strides)
            for name, shape, dtype, offset, strides in self._arguments
        }


def _aligned(size: int, multiple: int) -> int:
    return size + -size % multiple
