"""Choosing among several GPUs, on a made-up machine."""

import sys
from types import SimpleNamespace

import pytest
import wgpu

import wgpu_lambert as wl
from wgpu_lambert._gpu.device import adapters, identities, nvidia
from wgpu_lambert.cli import main

NVIDIA, MESA = 0x10DE, 0x10005
UUIDS = {
    "A": "GPU-aa110000-0000-0000-0000-000000000000",
    "B": "GPU-aa220000-0000-0000-0000-000000000000",
    "C": "GPU-cc000000-0000-0000-0000-000000000000",
}


def adapter(name, vendor=NVIDIA, kind="DiscreteGPU", backend="Vulkan"):
    info = {"device": name, "vendor_id": vendor, "adapter_type": kind, "backend_type": backend}
    return SimpleNamespace(info=info, features=set(), limits={"max-storage-buffers-per-shader-stage": 8})


CPU = adapter("llvmpipe", MESA, "CPU")
CARDS = [adapter(f"NVIDIA {letter}") for letter in UUIDS]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Call it with the variable's value. `cuda` has the letters of the cards that CUDA then lists."""

    def build(visible, cuda=None, found=(CPU, *CARDS), device_files=3):
        def answer():
            asked.append(True)
            vulkan = [(MESA, "GPU-0"), *((NVIDIA, uuid) for uuid in UUIDS.values())]
            return {"vulkan": vulkan, "cuda": None if cuda is None else [UUIDS[letter] for letter in cuda]}

        asked = []
        for number in range(device_files):
            (tmp_path / f"nvidia{number}").touch()
        if visible is not None:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        monkeypatch.setattr(nvidia, "_identities", answer)
        monkeypatch.setattr(adapters, "_every_adapter", lambda: list(found))
        return asked

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("WGPU_LAMBERT_ADAPTER", raising=False)
    monkeypatch.setattr(nvidia, "_DEVICE_FILES", str(tmp_path / "nvidia[0-9]*"))
    adapters.find_adapters.cache_clear()
    yield build
    adapters.find_adapters.cache_clear()


def letters(found):
    return "".join(each.name[-1] for each in found if each.kind != "cpu")


def test_cuda_says_which_cards_an_index_means_whatever_vulkans_order(machine):
    machine("0,1", cuda="CA")

    assert [each.name for each in wl.adapters()] == ["NVIDIA C", "NVIDIA A", "llvmpipe"]
    assert [adapters.choose_adapter(each).name[-1] for each in (None, 0, 1, "nvidia")] == list("CCAC")
    with pytest.raises(wl.DeviceError, match="CUDA_VISIBLE_DEVICES is '0,1'"):
        adapters.choose_adapter("NVIDIA B")


@pytest.mark.parametrize(
    ("visible", "expected"),
    [
        ("2, 1", "CB"),
        ("0,2,-1,1", "AC"),
        ("1,7,0", "B"),
        (UUIDS["B"], "B"),
        ("GPU-cc,GPU-aa1", "CA"),
        ("GPU-aa", ""),
    ],
)
def test_without_cuda_the_variable_is_read_by_cudas_rules(machine, visible, expected):
    machine(visible)

    assert letters(wl.adapters()) == expected


@pytest.mark.parametrize(
    ("visible", "cards", "expected"), [(None, 3, "ABC"), ("", 3, ""), ("-1", 3, ""), ("0", 1, "A")]
)
def test_no_driver_is_asked_and_nothing_is_said_where_the_answer_is_plain(machine, visible, cards, expected):
    asked = machine(visible, found=[CPU, *CARDS[:cards]], device_files=cards)

    adapters.choose_adapter(None)

    assert (letters(wl.adapters()), asked) == (expected, [])


def test_other_makers_cards_stay_and_a_hidden_card_does_not_return_through_dx12(machine):
    twins = [adapter(f"NVIDIA {letter}", backend="D3D12") for letter in UUIDS]
    machine("1", cuda="B", found=[adapter("Radeon R", 0x1002), *CARDS, *twins])

    assert letters(wl.adapters()) == "BR"


@pytest.mark.parametrize(("wanted", "expected"), [("", "CA"), ("nvidia", "CA"), ("1", "A")])
def test_workers_share_the_allowed_gpus_unless_one_is_named(machine, monkeypatch, wanted, expected):
    machine("0,1", cuda="CA", found=[CPU, adapter("Intel I", 0x8086, "IntegratedGPU"), *CARDS])
    monkeypatch.setenv("WGPU_LAMBERT_ADAPTER", wanted)

    assert letters(adapters.matching_adapters(None)) == expected


def test_a_card_with_no_vulkan_driver_is_named_unless_the_cpu_was_asked_for(machine):
    machine(None, found=[CPU])

    with pytest.warns(RuntimeWarning, match="on the CPU.*NVIDIA_DRIVER_CAPABILITIES=.*graphics"):
        assert adapters.choose_adapter(None).kind == "cpu"
    assert adapters.choose_adapter("cpu").kind == "cpu"


def test_with_no_driver_at_all_the_error_names_the_cards(machine, capsys):
    machine(None, found=[])

    assert main(["adapters"]) == 1
    assert "NVIDIA_DRIVER_CAPABILITIES" in capsys.readouterr().err


def test_a_variable_that_names_no_card_is_named(machine):
    machine("5", cuda="")

    with pytest.warns(RuntimeWarning, match="CUDA_VISIBLE_DEVICES=5 names no GPU"):
        assert adapters.choose_adapter(None).kind == "cpu"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Vulkan")
def test_the_script_lists_vulkans_real_devices_as_wgpu_does():
    adapters.find_adapters()
    listed = [each.info for each in wgpu.gpu.enumerate_adapters_sync()]

    devices = nvidia._identities()["vulkan"]

    vendors = [info["vendor_id"] for info in listed if info["backend_type"] == "Vulkan"]
    assert [vendor for vendor, _ in devices] == vendors
    assert all(uuid.strip("GPU-0") for _, uuid in devices)


def test_cudas_bytes_are_written_as_nvidia_smi_writes_them(monkeypatch):
    def set_to(target, value):
        target._obj.value = value

    def fill(uuid, device):
        uuid[:] = range(device.value, device.value + 16)

    cuda = SimpleNamespace(
        cuInit=lambda _: 0,
        cuDeviceGetCount=lambda count: set_to(count, 2),
        cuDeviceGet=lambda device, ordinal: set_to(device, 16 * ordinal),
        cuDeviceGetUuid=fill,
    )
    monkeypatch.setattr(identities, "CDLL", lambda _: cuda)

    assert identities.cuda_devices() == [
        "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f",
        "GPU-10111213-1415-1617-1819-1a1b1c1d1e1f",
    ]
