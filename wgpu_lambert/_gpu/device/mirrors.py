"""Textures that hold the same bytes as buffers, for a CPU's shaders to read. See `shaders/tables.py`."""

import weakref
from typing import NamedTuple

import wgpu

ROW_TEXELS = 8192
MOST_BYTES = 4 * ROW_TEXELS**2  # of a buffer, whatever its texels
_FORMATS = {1: "r32uint", 2: "rg32uint", 4: "rgba32uint"}


class _Mirror(NamedTuple):
    view: wgpu.GPUTextureView
    texel_bytes: int


class Mirrors:
    """The mirrors of one device's buffers. Each goes when its buffer does."""

    def __init__(self, device: wgpu.GPUDevice) -> None:
        self._device = device
        self._mirrors = weakref.WeakKeyDictionary[wgpu.GPUBuffer, _Mirror]()
        # The bytes from and up to which a mirror is behind its buffer. This keeps the buffer until they are
        # copied, since a bind group may be all that is left of it.
        self._stale: dict[wgpu.GPUBuffer, tuple[int, int]] = {}

    @property
    def are_stale(self) -> bool:
        """Whether `update` has anything to do."""
        return bool(self._stale)

    def of(self, buffer: wgpu.GPUBuffer, texel_words: int) -> wgpu.GPUTextureView:
        """Return a buffer's mirror, in rows of ROW_TEXELS."""
        if buffer not in self._mirrors:
            texels = buffer.size // (4 * texel_words)
            texture = self._device.create_texture(
                size=(min(texels, ROW_TEXELS), -(-texels // ROW_TEXELS), 1),
                format=_FORMATS[texel_words],
                usage=wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_DST,
            )
            self._mirrors[buffer] = _Mirror(texture.create_view(), 4 * texel_words)
            self.note_change(buffer, 0, buffer.size)
        return self._mirrors[buffer].view

    def note_change(self, buffer: wgpu.GPUBuffer, offset: int, size: int) -> None:
        """Have the next `update` copy these bytes, if the buffer has a mirror."""
        if buffer in self._mirrors:
            start, end = self._stale.get(buffer, (offset, offset))
            self._stale[buffer] = min(start, offset), max(end, offset + size)

    def update(self, encoder: wgpu.GPUCommandEncoder) -> None:
        """Record copies of the rows that have changed."""
        for buffer, (start, end) in [*self._stale.items()]:
            view, texel_bytes = self._mirrors[buffer]
            row_bytes = ROW_TEXELS * texel_bytes
            whole_rows, rest = divmod(min(end + -end % row_bytes, buffer.size), row_bytes)
            first = start // row_bytes
            for top, width, rows in (
                (first, ROW_TEXELS, whole_rows - first),
                (whole_rows, rest // texel_bytes, 1),
            ):
                if width and rows:
                    source = {"buffer": buffer, "offset": top * row_bytes, "bytes_per_row": row_bytes}
                    target = {"texture": view.texture, "origin": (0, top, 0)}
                    encoder.copy_buffer_to_texture(source, target, (width, rows, 1))
        self._stale.clear()
