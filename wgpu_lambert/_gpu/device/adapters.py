"""Finding the adapters, and choosing one."""

import os
import shutil
import sys
import tempfile
import warnings
from dataclasses import dataclass
from functools import cache

import wgpu

from ...errors import DeviceError
from . import native, nvidia

COMPUTE_FEATURES = ("shader-int64", "shader-int64-atomic-min-max")
_COMPUTE_STORAGE_BUFFERS = 15
_BACKENDS = {"Vulkan": "Vulkan", "Metal": "Metal", "D3D12": "DX12"}
_KINDS = {"DiscreteGPU": "discrete", "IntegratedGPU": "integrated", "Unknown": "other", "CPU": "cpu"}
_INSTALL_COMMANDS = {
    "apt-get": "sudo apt-get install mesa-vulkan-drivers libvulkan1",
    "dnf": "sudo dnf install mesa-vulkan-drivers vulkan-loader",
    "pacman": "sudo pacman -S vulkan-swrast vulkan-icd-loader",
    "zypper": "sudo zypper install libvulkan_lvp libvulkan1",
    "apk": "sudo apk add mesa-vulkan-swrast vulkan-loader",
}


@dataclass(frozen=True)
class AdapterInfo:
    """A GPU or a software renderer.

    `index` or part of `name` selects it. `backend` is "Vulkan", "Metal" or "DX12". `kind` is "discrete",
    "integrated", "other" or "cpu". `compute` says whether it can run the compute rasteriser.
    """

    index: int
    name: str
    backend: str
    kind: str
    compute: bool


@cache
def find_adapters() -> dict[AdapterInfo, wgpu.GPUAdapter]:
    """Return the adapters that this process may use, best first."""
    kinds = list(_KINDS.values())
    found = sorted(
        nvidia.allowed(_every_adapter()), key=lambda each: (kinds.index(_kind(each)), not _can_compute(each))
    )
    return {
        AdapterInfo(
            index, each.info["device"], _BACKENDS[each.info["backend_type"]], _kind(each), _can_compute(each)
        ): each
        for index, each in enumerate(found)
    }


@cache
def _every_adapter() -> list[wgpu.GPUAdapter]:
    # Without this variable, Mesa prints an error when it looks for a Wayland socket. It is set only for this
    # call, and with `putenv`, so that `os.environ` never shows it.
    lacks_runtime_dir = sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ
    if lacks_runtime_dir:
        os.putenv("XDG_RUNTIME_DIR", tempfile.gettempdir())
    try:
        return native.enumerate_adapters()
    finally:
        if lacks_runtime_dir:
            os.unsetenv("XDG_RUNTIME_DIR")


def choose_adapter(wanted: int | str | AdapterInfo | None) -> AdapterInfo:
    """Return the adapter with this index or part of a name, by default WGPU_LAMBERT_ADAPTER or the best."""
    return matching_adapters(wanted)[0]


def matching_adapters(wanted: int | str | AdapterInfo | None) -> list[AdapterInfo]:
    """Return the adapter that `choose_adapter` gives, then the other matches of its kind and back end."""
    if not isinstance(wanted, int | str | AdapterInfo | None):
        raise TypeError(f"adapter must be an index or part of a name, not {wanted!r}")
    found = list(find_adapters())
    if not found:
        advice = (
            nvidia.why_unused(_every_adapter())
            or f"{nvidia.visibility_note()} {_how_to_get_a_driver()}".lstrip()
        )
        raise DeviceError(f"No graphics adapter was found. {advice}")
    if wanted is None:
        wanted = os.environ.get("WGPU_LAMBERT_ADAPTER", "")
    text = str(wanted.index if isinstance(wanted, AdapterInfo) else wanted).casefold()
    matches = [each for each in found if text == str(each.index)]
    if not (isinstance(wanted, int) or (text.isdecimal() and len(text) < 3)):  # "4090" is a name, "1" is not
        matches += [each for each in found if text in f"{each.name} {each.backend} {each.kind}".casefold()]
    if not matches:
        listed = "; ".join(f"{each.index}: {each.name} ({each.backend})" for each in found)
        raise DeviceError(f"No adapter matches {wanted!r}. There are {listed}.{nvidia.visibility_note()}")
    best = matches[0]
    if wanted == "" and best.kind == "cpu" and (reason := nvidia.why_unused(_every_adapter())):
        warnings.warn(f"Rendering on the CPU. {reason}", RuntimeWarning, stacklevel=1)
    return [each for each in matches if (each.kind, each.backend) == (best.kind, best.backend)]


def _kind(adapter: wgpu.GPUAdapter) -> str:
    return _KINDS.get(adapter.info["adapter_type"], "other")


def _can_compute(adapter: wgpu.GPUAdapter) -> bool:
    buffers = adapter.limits["max-storage-buffers-per-shader-stage"]
    return adapter.features.issuperset(COMPUTE_FEATURES) and buffers >= _COMPUTE_STORAGE_BUFFERS


def _how_to_get_a_driver() -> str:
    if sys.platform == "darwin":
        return "Metal comes with macOS: run `softwareupdate --install --all`, outside a virtual machine."
    if sys.platform == "win32":
        return "DX12 and its software renderer come with Windows 10: run `start ms-settings:windowsupdate`."
    for manager, command in _INSTALL_COMMANDS.items():
        if shutil.which(manager):
            return f"Install a Vulkan driver, which needs no GPU and no display: {command}"
    return "Install a Vulkan driver, which needs no GPU: conda install -c conda-forge mesa-lavapipe"
