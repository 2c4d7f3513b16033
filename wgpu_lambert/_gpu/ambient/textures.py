"""The ambient light's textures, by the names that shaders bind them under."""

import wgpu

from ..._util.arrays import Array
from ..device.gpu import Gpu

_Usage = wgpu.TextureUsage


class NamedTextures(dict[str, wgpu.GPUTextureView]):
    """Each stays the same object while its size does, so bind groups stay valid."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu

    def make(self, name: str, format: str, size: tuple[int, ...], usage: int = _Usage.COPY_DST) -> None:
        """Have a texture of this (width, height), or an array of (width, height, layers)."""
        extent = (*size, 1)[:3]
        if name not in self or self[name].texture.size != extent:
            usage |= _Usage.TEXTURE_BINDING
            texture = self._gpu.device.create_texture(size=extent, format=format, usage=usage)
            self[name] = texture.create_view(dimension="2d-array" if len(size) == 3 else "2d")

    def fill(self, name: str, format: str, texels: Array) -> None:
        """Have a texture that holds (H, W, 4) texels."""
        self.make(name, format, texels.shape[1::-1])
        texture = self[name].texture
        self._gpu.queue.write_texture(
            {"texture": texture}, texels, {"bytes_per_row": texels[0].nbytes}, texture.size
        )
