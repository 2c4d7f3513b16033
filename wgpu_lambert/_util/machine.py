"""The memory and the cores that this process may use.

Docker, Kubernetes and SLURM set limits through Linux's control groups, while the usual calls report the
whole host. A group is bound by each group above it too. psutil reads none of these limits.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_THIS_PROCESS = Path("/proc/self")


class _MemoryFiles(NamedTuple):
    """A group's files, and the rows of its memory.stat that the kernel gives back when memory runs short."""

    limit: str
    usage: str
    reclaimable: tuple[str, ...]


# By the type of file system, which is "cgroup" for version 1.
_MEMORY_FILES = {
    "cgroup": _MemoryFiles(
        "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
    ),
    "cgroup2": _MemoryFiles(
        "memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable")
    ),
}
_QUOTA_FILES = {"cgroup": ("cpu.cfs_quota_us", "cpu.cfs_period_us"), "cgroup2": ("cpu.max",)}


class Memory(NamedTuple):
    """The bytes that are free under one limit, and the limit."""

    free: int
    total: int


def free_memory() -> int:
    """Return the bytes that this process can still take. Cached files count as free."""
    return tightest_memory().free


def tightest_memory() -> Memory:
    """Return the memory of the host or of a control group, whichever has the least free."""
    import psutil

    host = psutil.virtual_memory()
    return min([Memory(host.available, host.total), *_group_memories(host.total)])


def usable_cores() -> int:
    """Return the number of cores that this process may keep busy."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *_group_cores()])


def _group_memories(host_total: int) -> Iterator[Memory]:
    for kind, group in _groups("memory"):
        files = _MEMORY_FILES[kind]
        with suppress(OSError, ValueError):  # A group with no limit lacks the file, or has "max" in it.
            limit = int((group / files.limit).read_text())
            if limit < host_total:
                rows = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                cached = sum(int(rows.get(name, 0)) for name in files.reclaimable)
                held = max(int((group / files.usage).read_text()) - cached, 0)
                yield Memory(max(limit - held, 0), limit)


def _group_cores() -> Iterator[int]:
    for kind, group in _groups("cpu"):
        with suppress(OSError, ValueError):  # A group with no quota lacks the file, or has "max" or -1 in it.
            words = " ".join((group / name).read_text() for name in _QUOTA_FILES[kind]).split()
            quota, period = map(int, words)
            if quota > 0:
                yield math.ceil(quota / period)


def _groups(controller: str) -> Iterator[tuple[str, Path]]:
    """Yield the type of file system and the folder of this process's group, and of each one above it."""
    try:
        memberships, mounts = (
            os.fsdecode((_THIS_PROCESS / name).read_bytes()).splitlines() for name in ("cgroup", "mountinfo")
        )
    except OSError:  # Only Linux has them.
        return
    own: dict[str, PurePosixPath] = {}
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if controllers == "" or controller in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for mount in mounts:
        fields = mount.split(" ")
        mounted_group, mount_point, kind, options = fields[3], fields[4], fields[-3], fields[-1]
        controls = kind == "cgroup2" or controller in options.split(",")
        # A container has only its own part of the tree mounted.
        if kind in own and controls and own[kind].is_relative_to(mounted_group):
            below = own[kind].relative_to(mounted_group)
            yield from ((kind, Path(mount_point, level)) for level in (below, *below.parents))
