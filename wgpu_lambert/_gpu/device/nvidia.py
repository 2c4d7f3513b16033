"""Applying CUDA_VISIBLE_DEVICES, by which schedulers assign NVIDIA's cards, and which Vulkan ignores."""

import json
import os
import sys
from glob import glob
from pathlib import Path
from typing import Any

import wgpu

from ...errors import DeviceError

_VARIABLE = "CUDA_VISIBLE_DEVICES"
_VENDOR = 0x10DE
_DEVICE_FILES = "/dev/nvidia[0-9]*"  # A container has one for each card that it was given.


def allowed(adapters: list[wgpu.GPUAdapter]) -> list[wgpu.GPUAdapter]:
    """Return `adapters` without the cards that CUDA may not use, and with the others in CUDA's order."""
    entries, others = _entries(), [each for each in adapters if not _is_nvidia(each)]
    if entries is None or len(others) == len(adapters):
        return adapters
    # Windows lists each card for Vulkan and again for DX12. Only the Vulkan adapters can be matched to CUDA's
    # devices, so their DX12 twins are kept only if no card is hidden.
    vulkan = [each for each in adapters if _is_nvidia(each) and each.info["backend_type"] == "Vulkan"]
    twins = [each for each in adapters if _is_nvidia(each) and each not in vulkan]
    cards, twins = (vulkan, twins) if vulkan else (twins, [])
    chosen = [cards[position] for position in _visible_positions(entries, len(cards))]
    return [*chosen, *(twins if len(chosen) == len(cards) else []), *others]


def why_unused(adapters: list[wgpu.GPUAdapter]) -> str | None:
    """Explain why no card is allowed, if this machine has one and the user has not turned it off."""
    if _entries() == []:
        return None
    if any(map(_is_nvidia, adapters)):
        return f"{_VARIABLE}={os.environ.get(_VARIABLE)} names no GPU that can draw."
    if glob(_DEVICE_FILES):
        return (
            "There is an NVIDIA GPU, but no Vulkan driver for it. Start a container with "
            "NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics, and install libvulkan1, libegl1 and "
            "libxext6 in it. Outside a container, install the graphics part of NVIDIA's driver."
        )
    return None


def visibility_note() -> str:
    """Return a sentence for an error about adapters, if the environment may have hidden some."""
    return f" {_VARIABLE} is {os.environ[_VARIABLE]!r}." if _VARIABLE in os.environ else ""


def _is_nvidia(adapter: wgpu.GPUAdapter) -> bool:
    return adapter.info["vendor_id"] == _VENDOR


def _entries() -> list[str] | None:
    """Return the variable's entries up to the first that cannot name a GPU, or None if it is not set."""
    if _VARIABLE not in os.environ:
        return None
    entries = []
    for entry in map(str.strip, os.environ[_VARIABLE].split(",")):
        if not (entry.isdecimal() or entry.startswith(("GPU-", "MIG-"))):
            break
        entries.append(entry)
    return entries


def _visible_positions(entries: list[str], count: int) -> list[int]:
    """Return the places, among `count` cards in Vulkan's order, of those that `entries` name."""
    if not entries:
        return []
    if entries == ["0"] and count == 1 and len(glob(_DEVICE_FILES)) <= 1:
        return [0]  # With one card there is no need to start CUDA, which is slow.
    identities = _identities()
    uuids = [uuid for vendor, uuid in identities["vulkan"] if vendor == _VENDOR]
    if len(uuids) != count:  # wgpu has left a card out, so the UUIDs cannot be matched by position.
        uuids = []
    if uuids and identities["cuda"] is not None:
        # CUDA itself has applied the variable, CUDA_DEVICE_ORDER and its own ranking by speed.
        return [
            place for visible in identities["cuda"] for place, uuid in enumerate(uuids) if uuid == visible
        ]
    # With no CUDA to ask, an index counts in Vulkan's order.
    positions: list[int] = []
    for entry in entries:
        if entry.isdecimal():
            named = [int(entry)] if int(entry) < count else []
        else:
            named = [place for place, uuid in enumerate(uuids) if uuid.lower().startswith(entry.lower())]
        if len(named) != 1 or named[0] in positions:
            break
        positions += named
    return positions


def _identities() -> Any:
    """Return what identities.py prints: the UUIDs of Vulkan's devices and of CUDA's."""
    import subprocess

    script = Path(__file__).with_name("identities.py")
    done = subprocess.run([sys.executable, "-I", "-S", script], capture_output=True, errors="replace")
    if done.returncode != 0:
        raise DeviceError(
            f"The drivers did not tell which GPUs {_VARIABLE} names (status {done.returncode}). {done.stderr}"
        )
    return json.loads(done.stdout.splitlines()[-1])  # A driver may have printed something first.
