"""Memory and cores under control groups, laid out as the kernel's manuals describe them."""

import os
from types import SimpleNamespace

import psutil
import pytest

from wgpu_lambert._util import machine

GB = 10**9
NO_V1_LIMIT = 2**63 - 4096


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A host with 64 cores and 100 of 128 GB free. Call it with its groups, its mounts and their files."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GB, total=128 * GB))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(machine, "_THIS_PROCESS", tmp_path)

    def lay_out(groups, mounts, files):
        lines = [
            f"30 20 0:30 {top} {tmp_path / folder} rw shared:4 - {kind} cgroup rw,{options}"
            for top, folder, kind, options in mounts
        ]
        lines.append("21 1 8:1 / / rw - ext4 /dev/sda1 rw")
        for name, text in {"cgroup": groups, "mountinfo": "\n".join(lines), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return lay_out


def v2_memory(folder, limit, anonymous, cached=0):
    return {
        f"{folder}/memory.max": limit,
        f"{folder}/memory.current": anonymous + cached,
        f"{folder}/memory.stat": f"anon {anonymous}\nactive_file {cached // 2}\ninactive_file {cached // 2}",
    }


def test_with_no_groups_the_hosts_figures_hold(host):
    assert (machine.free_memory(), machine.usable_cores()) == (100 * GB, 64)


def test_a_version_2_container_has_its_limits_and_its_cached_files_are_free(host):
    files = v2_memory("fs", 8 * GB, anonymous=3 * GB, cached=4 * GB) | {"fs/cpu.max": "250000 100000"}
    host("0::/", [("/", "fs", "cgroup2", "nsdelegate")], files)

    assert (machine.tightest_memory(), machine.usable_cores()) == ((5 * GB, 8 * GB), 3)


def test_a_step_is_bound_by_its_job_and_by_what_the_jobs_other_steps_hold(host):
    files = {"fs/job/cpu.max": "400000 100000", "fs/job/step/task/cpu.max": "max 100000"}
    files |= v2_memory("fs/job", 16 * GB, anonymous=14 * GB)
    files |= v2_memory("fs/job/step", 8 * GB, anonymous=GB)
    files |= v2_memory("fs/job/step/task", "max", anonymous=GB)
    host("0::/job/step/task", [("/", "fs", "cgroup2", "nsdelegate")], files)

    assert (machine.free_memory(), machine.usable_cores()) == (2 * GB, 4)


@pytest.mark.parametrize(("top", "below"), [("/", "/docker/abc"), ("/docker/abc", "")])
@pytest.mark.parametrize(
    ("limit", "quota", "expected"), [(4 * GB, 50000, (3 * GB, 1)), (NO_V1_LIMIT, -1, (100 * GB, 64))]
)
def test_version_1_is_read_from_the_host_or_from_inside_a_container(host, top, below, limit, quota, expected):
    host(
        "5:cpuset:/other\n4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/",
        [
            (top, "memory", "cgroup", "memory"),
            (top, "cpu", "cgroup", "cpu,cpuacct"),
            ("/", "v2", "cgroup2", ""),
        ],
        {
            f"memory{below}/memory.limit_in_bytes": limit,
            f"memory{below}/memory.usage_in_bytes": 3 * GB,
            f"memory{below}/memory.stat": f"active_file 0\ntotal_active_file {GB}\ntotal_inactive_file {GB}",
            f"cpu{below}/cpu.cfs_quota_us": quota,
            f"cpu{below}/cpu.cfs_period_us": 100000,
        },
    )

    assert (machine.free_memory(), machine.usable_cores()) == expected


def test_a_generous_group_does_not_hide_a_full_host_or_a_narrow_affinity(host, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3, 7})
    files = v2_memory("fs", 120 * GB, anonymous=GB) | {"fs/cpu.max": "800000 100000"}
    host("0::/", [("/", "fs", "cgroup2", "")], files)

    assert (machine.free_memory(), machine.usable_cores()) == (100 * GB, 2)
