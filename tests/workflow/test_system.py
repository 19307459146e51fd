"""Systems and accounts that lack something."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from outcouple.workflow.cli import main
from outcouple.workflow.machine.system import spare_the_home


def test_windows_is_pointed_to_wsl(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="WSL"):
        main()


@pytest.mark.parametrize("has_a_home", [True, False])
def test_kernels_are_kept_elsewhere_without_a_home(tmp_path, monkeypatch, has_a_home):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path if has_a_home else tmp_path / "none")})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    spare_the_home()
    folder = os.environ.get("CUPY_CACHE_DIR")
    assert folder is None if has_a_home else Path(folder).parent == tmp_path and Path(folder).is_dir()
