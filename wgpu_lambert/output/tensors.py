"""A frame's arrays as torch tensors."""

import weakref
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .._util.arrays import Array
from .._util.lent_memory import LentMemory, lent_memory_of

_tried_to_register: weakref.WeakSet[object] = weakref.WeakSet()  # owners of lent memory


def to_torch(arrays: Mapping[str, Array], device: Any) -> dict[str, Any]:
    """Return each array as a tensor on a torch device. On the CPU it shares the array's memory."""
    try:
        import torch
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("to_torch needs PyTorch: pip install torch", name="torch") from error

    device = torch.device(device)
    if device.type == "cuda" and torch.cuda.is_available():
        for array in arrays.values():
            if (memory := lent_memory_of(array)) is not None and memory.owner not in _tried_to_register:
                _register(memory, device)
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def _register(memory: LentMemory, device: Any) -> None:
    """Let CUDA read this memory directly, which is several times as fast as through its own staging copy.

    A renderer lends the same few buffers again and again, so each is registered once, until it is freed.
    """
    import torch

    _tried_to_register.add(memory.owner)
    with torch.cuda.device(device):
        runtime = torch.cuda.cudart()
        if int(runtime.cudaHostRegister(memory.address, memory.size, 0)) == 0:
            weakref.finalize(memory.owner, runtime.cudaHostUnregister, memory.address).atexit = False
            return
        # The copy works all the same. CUDA keeps the refusal for torch's next kernel to raise, so take it.
        with suppress(RuntimeError):
            torch.ones(1, device=device)
