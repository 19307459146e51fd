"""Locks that die with their process, so that a kill -9 leaves nothing to clean up.

Not filelock: it polls for a GPU's turn, slows the start of every job, and on a file system without locks it
raises, hangs or leaves a marker file, by its version.
"""

import errno
import fcntl
from collections.abc import Callable
from pathlib import Path
from typing import IO

# Some network file systems have no locks. Files still appear only when whole, so we go on without.
_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, 524)  # the last is the kernel's own ENOTSUPP


def try_lock(path: Path) -> IO[bytes] | None:
    """Take the lock if it is free. Closing the returned file releases it."""
    file = _open(path)
    try:
        _flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def lock(path: Path, on_wait: Callable[[], object] | None = None) -> IO[bytes]:
    """Take the lock, after calling `on_wait` if another process has it."""
    if file := try_lock(path):
        return file
    if on_wait:
        on_wait()
    file = _open(path)
    _flock(file, fcntl.LOCK_EX)
    return file


def _open(path: Path) -> IO[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("ab")


def _flock(file: IO[bytes], operation: int) -> None:
    try:
        fcntl.flock(file, operation)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
