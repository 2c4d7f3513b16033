"""What is wanted of each view, and where each output lies in the buffer that is read back."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from .._util.arrays import Array
from ..output.table import OUTPUTS, Need
from .shaders.source import Options, constant

STATUS_BYTES = 1024  # at the start of every buffer that is read back: whether the work was all done
SLOTS = 8  # the most outputs that one pass writes, as in options.wgsl

OutputNames = tuple[str, ...]


class Picture(NamedTuple):
    """What is wanted of each view. `antialias` is only ever set along with an output that is a colour.

    With `solids_only`, the hardware rasteriser leaves blended surfaces, points and lines out of the outputs.
    """

    size: tuple[int, int]
    outputs: OutputNames
    antialias: bool
    solids_only: bool = False

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def bytes(self) -> int:
        return self.pixels * sum(map(array_bytes, self.outputs))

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


class Region(NamedTuple):
    """Where an output starts in a buffer, and its bytes from view to view, row to row and pixel to pixel."""

    offset: int
    strides: tuple[int, int, int]


class Layout:
    """A batch's outputs in one buffer. Copies from render targets are `padded` as WebGPU demands."""

    def __init__(self, picture: Picture, views: int, padded: bool) -> None:
        self.picture, self.views = picture, views
        self.regions: dict[str, Region] = {}
        self._arguments = []  # of each array, worked out here because a layout serves many batches
        width, height = picture.size
        end = STATUS_BYTES
        for name in picture.outputs:
            pixel = target_bytes(name) if padded else array_bytes(name)
            row = _aligned(width * pixel, 256) if padded else width * pixel
            self.regions[name] = region = Region(end, (height * row, row, pixel))
            dtype, shape = np.dtype(OUTPUTS[name].dtype), (views, height, width, *OUTPUTS[name].pixel_shape)
            self._arguments.append((name, shape, dtype, end, (*region.strides, dtype.itemsize)[: len(shape)]))
            end = _aligned(end + views * height * row, 512)  # as DX12 prefers
        self.bytes = end

    def arrays(self, memory: Array) -> dict[str, Array]:
        """Return each output as (N, H, W, ...) in `memory`. Those that are padded are not contiguous."""
        return {
            name: np.ndarray(shape, dtype, memory, offset, strides)
            for name, shape, dtype, offset, strides in self._arguments
        }


def _aligned(size: int, multiple: int) -> int:
    return size + -size % multiple
