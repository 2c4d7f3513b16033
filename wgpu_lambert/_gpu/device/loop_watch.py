"""Noticing that lavapipe has cut a shader's loop short, which it does in silence after 65,535 turns."""

import wgpu

from .gpu import Gpu

REPORT_WORD = 128  # among the status words of a buffer that is read back, where DX12 can copy a texel


class LoopWatch:
    """`flag` is the texel that `report_cut_loops` in scene.wgsl sets.

    It is a texture because core WebGPU leaves the hardware rasteriser no storage buffer to spare.
    """

    def __init__(self, gpu: Gpu) -> None:
        usage = wgpu.TextureUsage.STORAGE_BINDING | wgpu.TextureUsage.COPY_SRC | wgpu.TextureUsage.COPY_DST
        texture = gpu.device.create_texture(size=(1, 1, 1), format="r32uint", usage=usage)
        self.flag, self._texel, self._zero = texture.create_view(), {"texture": texture}, gpu.buffer(0)

    def report(self, encoder: wgpu.GPUCommandEncoder, staging: wgpu.GPUBuffer) -> None:
        """Record moving the flag to its word of `staging`, so that the next batch starts without it."""
        report = {"buffer": staging, "offset": 4 * REPORT_WORD, "bytes_per_row": 256}
        encoder.copy_texture_to_buffer(self._texel, report, (1, 1, 1))
        encoder.copy_buffer_to_texture({"buffer": self._zero, "bytes_per_row": 256}, self._texel, (1, 1, 1))
