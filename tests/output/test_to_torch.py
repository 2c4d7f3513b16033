"""Frames as torch tensors. These need torch, and some a CUDA device."""

import sys

import numpy as np
import pytest

import wgpu_lambert as wl
from tests.support.staging import ring_eyes, shoot, still_life


def test_without_torch_the_message_says_what_to_install(hardware, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)

    with pytest.raises(ModuleNotFoundError, match="pip install torch"):
        shoot(hardware, still_life()).to_torch()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("size", [8, 256], ids=["copied", "lent"])
def test_each_output_becomes_a_tensor_that_outlives_its_frame_and_renderer(each_rasterizer, device, size):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    kept = []
    for eyes in ring_eyes(12).reshape(2, 3, 2, 3):
        with wl.Renderer(rasterizer=each_rasterizer) as renderer:
            for each in eyes:
                frame = shoot(renderer, still_life(), wl.Camera.look_at(each), size=size)
                kept.append((frame.to_torch(device), {name: frame[name].copy() for name in frame.outputs}))

    for tensors, arrays in kept:
        assert tensors.keys() == arrays.keys()
        for name, tensor in tensors.items():
            assert tensor.device.type == device
            np.testing.assert_array_equal(tensor.cpu().numpy(), arrays[name], strict=True)
