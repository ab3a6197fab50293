"""Refuse work that cannot fit in memory, before the system kills the process for it."""

from pathlib import Path

import psutil

# A container (Binder, for one) is killed at its own limit, which psutil does not see.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ALWAYS_FITS = 2**25


def available_bytes() -> int:
    available = int(psutil.virtual_memory().available)
    for path in _CONTAINER_LIMITS:
        try:
            ceiling = int(Path(path).read_text())
        except (OSError, ValueError):  # no such file, or "max"
            continue
        available = min(available, ceiling - psutil.Process().memory_info().rss)
    return available


def require_memory(needed: float, request: str, remedy: str) -> None:
    if needed > _ALWAYS_FITS and needed > (available := available_bytes()):
        raise MemoryError(
            f"{request} needs about {needed / 2**30:,.1f} GiB, and "
            f"{available / 2**30:,.1f} GiB is available; {remedy}."
        )
