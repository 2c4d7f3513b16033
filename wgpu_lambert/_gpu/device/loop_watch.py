"""Noticing that lavapipe has cut a shader's loop short, which it does silently after 65,535 iterations."""

import wgpu

from .gpu import Gpu

# The flag's index among the status words of a staging buffer. DX12 copies texels to multiples of 512 bytes.
REPORT_WORD = 128


class LoopWatch:
    """`flag` is the texel that `report_cut_loops` in loop_check.wgsl sets.

    It is a texture because core WebGPU leaves the hardware rasteriser no storage buffer to spare.
    """

    def __init__(self, gpu: Gpu) -> None:
        usage = wgpu.TextureUsage.STORAGE_BINDING | wgpu.TextureUsage.COPY_SRC | wgpu.TextureUsage.COPY_DST
        texture = gpu.device.create_texture(size=(1, 1, 1), format="r32uint", usage=usage)
        self.flag, self._texel, self._zero = texture.create_view(), {"texture": texture}, gpu.buffer(0)

    def report(self, encoder: wgpu.GPUCommandEncoder, staging: wgpu.GPUBuffer) -> None:
        """Record commands that copy the flag to `staging`, and then clear it for the next batch."""
        report = {"buffer": staging, "offset": 4 * REPORT_WORD, "bytes_per_row": 256}
        encoder.copy_texture_to_buffer(self._texel, report, (1, 1, 1))
        encoder.copy_buffer_to_texture({"buffer": self._zero, "bytes_per_row": 256}, self._texel, (1, 1, 1))
