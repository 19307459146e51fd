"""How fast this machine is: the rate of its last solves."""

import platform
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

TYPICAL_GCELLS_PER_S = {"cuda": 10.0, "cpu": 0.08}
"""For one GPU or one CPU thread, until the machine has shown its own rate."""


def measured_rate(backend: str) -> float | None:
    """Gcells/s of one GPU or one CPU thread."""
    with suppress(OSError, RuntimeError, ValueError):
        rate = float(_record(backend).read_text())
        return rate if rate > 0 else None
    return None


def remember_rate(backend: str, gcells_per_s: float) -> None:
    # It serves only an estimate, so a lost update or a read-only or missing home does no harm.
    with suppress(OSError, RuntimeError):
        mean = (gcells_per_s + (measured_rate(backend) or gcells_per_s)) / 2
        _record(backend).parent.mkdir(parents=True, exist_ok=True)
        _record(backend).write_text(f"{mean:.4g}\n")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _record(backend: str) -> Path:
    """Raises `RuntimeError` for a user without a home."""
    return user_cache_path("outcouple") / f"{platform.node()}.{backend}.gcells_per_s"
