"""How many cores this process may really use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def default_threads(processes: int = 1) -> int:
    """For each of so many processes: its share of the cores that the affinity mask and any container's quota allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([cores, *map(math.ceil, cgroup_quotas())]) // processes)


def cgroup_quotas() -> Iterator[float]:
    """In cores. A group's quota holds for all the groups below it, so there may be several."""
    lines = OWN_CGROUPS.read_text("utf-8", "replace").splitlines() if OWN_CGROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 1 has a tree for each set of controllers. Version 2 names none, and has one tree.
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # a container sees only part of the tree; "max" and -1 mean no quota
                texts = [(CGROUPS / controllers / folder / name).read_text("ascii") for name in files]
                quota, period = map(int, " ".join(texts).split())
                if quota > 0:
                    yield quota / period
