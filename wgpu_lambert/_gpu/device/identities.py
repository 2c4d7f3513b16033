"""A script that prints, as JSON, the UUIDs of the GPUs as Vulkan and as CUDA list them.

wgpu does not give an adapter's UUID, and identical cards differ in nothing else. This runs in a process of
its own, because once CUDA has started it ignores changes to the environment and fails in every forked child.
"""

import json
import sys
from ctypes import CDLL, Structure, byref, c_int, c_ubyte, c_uint32, c_uint64, c_void_p, pointer
from ctypes import cast as cast_pointer
from uuid import UUID

# Values of VkStructureType
_APPLICATION_INFO, _INSTANCE_CREATE_INFO, _PROPERTIES_2, _ID_PROPERTIES = 0, 1, 1000059001, 1000071004
_VULKAN_1_1 = 1 << 22 | 1 << 12
_CUDA_ERROR_NO_DEVICE, _CUDA_ERROR_INVALID_DEVICE = 100, 101
_Uuid = c_ubyte * 16
_HEAD = (("type", c_int), ("next", c_void_p))  # Each of Vulkan's structures starts with these fields.


class _ApplicationInfo(Structure):
    _fields_ = (
        *_HEAD,
        ("name", c_void_p),
        ("version", c_uint32),
        ("engine_name", c_void_p),
        ("engine_version", c_uint32),
        ("api_version", c_uint32),
    )


class _InstanceCreateInfo(Structure):
    _fields_ = (
        *_HEAD,
        ("flags", c_uint32),
        ("application", c_void_p),
        ("layers_and_extensions", c_void_p * 4),
    )


class _Properties(Structure):
    _fields_ = (
        *_HEAD,
        ("versions", c_uint32 * 2),
        ("vendor", c_uint32),
        ("room_for_the_rest", c_uint64 * 128),
    )


class _IdProperties(Structure):
    _fields_ = (*_HEAD, ("device_uuid", _Uuid), ("room_for_the_rest", c_uint64 * 4))


def vulkan_devices() -> list[tuple[int, str]]:
    """Return the vendor's number and the UUID of each of Vulkan's devices, in its order."""
    try:
        vulkan = CDLL("vulkan-1.dll" if sys.platform == "win32" else "libvulkan.so.1")
    except OSError:
        return []
    application = _ApplicationInfo(_APPLICATION_INFO, api_version=_VULKAN_1_1)
    request = _InstanceCreateInfo(_INSTANCE_CREATE_INFO, application=_address(application))
    instance, count = c_void_p(), c_uint32()
    if vulkan.vkCreateInstance(byref(request), None, byref(instance)):
        return []
    vulkan.vkEnumeratePhysicalDevices(instance, byref(count), None)
    handles = (c_void_p * count.value)()
    vulkan.vkEnumeratePhysicalDevices(instance, byref(count), handles)
    devices = []
    for handle in handles[: count.value]:
        identity = _IdProperties(_ID_PROPERTIES)
        properties = _Properties(_PROPERTIES_2, _address(identity))
        vulkan.vkGetPhysicalDeviceProperties2(c_void_p(handle), byref(properties))
        devices.append((properties.vendor, _as_nvidia_writes(bytes(identity.device_uuid))))
    vulkan.vkDestroyInstance(instance, None)
    return devices


def cuda_devices() -> list[str] | None:
    """Return the UUID of each device that CUDA may use, in its order, or None if there is no CUDA to ask."""
    try:
        cuda = CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    if failure := cuda.cuInit(0):
        return [] if failure in (_CUDA_ERROR_NO_DEVICE, _CUDA_ERROR_INVALID_DEVICE) else None
    count, device, uuid, uuids = c_int(), c_int(), _Uuid(), []
    cuda.cuDeviceGetCount(byref(count))
    for ordinal in range(count.value):
        cuda.cuDeviceGet(byref(device), ordinal)
        cuda.cuDeviceGetUuid(uuid, device)
        uuids.append(_as_nvidia_writes(bytes(uuid)))
    return uuids


def _address(structure: Structure) -> c_void_p:
    return cast_pointer(pointer(structure), c_void_p)


def _as_nvidia_writes(uuid: bytes) -> str:
    return f"GPU-{UUID(bytes=uuid)}"


if __name__ == "__main__":
    print(json.dumps({"vulkan": vulkan_devices(), "cuda": cuda_devices()}))
