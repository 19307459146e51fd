"""What the operating system and the user's account must offer. It imports nothing that Windows lacks."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def refuse_windows() -> None:
    if sys.platform == "win32":
        sys.exit("outcouple needs Linux. On Windows, use WSL: https://learn.microsoft.com/windows/wsl")


def spare_the_home() -> None:
    """CuPy fails where it cannot keep its kernels. Numba and Matplotlib find other places themselves."""
    if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111, as Path.home raises without a home
        folder = Path(tempfile.gettempdir(), f"outcouple-kernels-{os.getuid()}")
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            if folder.lstat().st_uid == os.getuid():  # Another user's kernels must not run.
                os.environ.setdefault("CUPY_CACHE_DIR", str(folder))
