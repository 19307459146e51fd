"""The installed package works in an empty folder, away from the checkout."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile

from pipeline import ROOT, call, write_study

PACKAGED = ("solver", "geometry", "workflow", "profiles")


def test_a_wheel_holds_every_file_and_runs_a_study(tmp_path, monkeypatch):
    source, home, empty = tmp_path / "source", tmp_path / "environment", tmp_path / "empty"
    for name in PACKAGED:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    shipped = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "Snakefile", "LICENSE", "README.md"):
        if (ROOT / name).exists():
            shutil.copy(ROOT / name, source)
    call([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path], source)
    (wheel,) = tmp_path.glob("*.whl")
    assert not shipped - {name.removeprefix("outcouple/") for name in zipfile.ZipFile(wheel).namelist()}

    # The new environment borrows this one's libraries, but not its link to the checkout.
    venv.create(home, symlinks=True)
    python = home / "bin/python"
    install = ["--python", python, "install", "--no-deps", "--no-index", "--no-compile", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    libraries = sysconfig.get_path("purelib", "venv", {"base": home})
    borrowed = [path for path in sys.path if path.endswith("site-packages")] + site.getsitepackages()
    (tmp_path / libraries / "borrowed.pth").write_text("\n".join(borrowed))
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    empty.mkdir()
    where = call([python, "-c", "import outcouple.workflow as w; print(w.__file__)"], empty).stdout
    assert where.startswith(str(home))
    outcouple = home / "bin/outcouple"
    call([outcouple, "init"], empty)
    assert "is valid" in call([outcouple, "check", "study.yaml"], empty).stdout
    write_study(empty, ("[100 nm, 120 nm]", "[100 nm]"), name="tiny.yaml")
    call([outcouple, "run", "tiny.yaml", "--out", "my {results}", "--cores", "1"], empty)
    for name in ("enhancement.csv", "spectra.csv", "runs.csv", "report.html", "figures"):
        assert (empty / "my {results}/tiny" / name).exists()
