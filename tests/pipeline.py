"""A tiny study, and ways to run it as a user does."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
OUTCOUPLE = [sys.executable, "-m", "outcouple.workflow"]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile"), "--cores", "1"]
UNTIL_TABLES = ["--until", "tables"]

TINY = """\
name: tiny
materials:
  GaN: {n: 2.45}
  sapphire: {n: 1.78}
stack:
  - {material: sapphire}
  - {name: film, material: GaN, thickness: 240 nm}
  - {material: air}
crystal: {lattice: square, period: 320 nm, radius: 100 nm, depth: 80 nm, count: 1}
emitter: {depth: 160 nm, wavelength: 600 nm, orientation: x, positions: [[0 nm, 0 nm]]}
simulation: {cell: 40 nm, error_estimate: false, backend: cpu}
figures: {formats: [pdf, png], dpi: 50, designs: 1}
sweep:
  crystal.radius: [100 nm, 120 nm]
"""


def write_study(folder, *changes, name="study.yaml"):
    """The tiny study, after each (old, new) change of its text."""
    text = TINY
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def write_flat_study(folder, depths):
    (folder / "study.yaml").write_text(
        "name: flat\n"
        "stack: [{material: Ag}, {material: GaN, thickness: 240 nm}, {material: air}]\n"
        "emitter: {depth: 160 nm, wavelength: 460 nm, fwhm: 20 nm}\n"
        "figures: {formats: png, dpi: 50, designs: 1}\n"
        f"sweep: {{emitter.depth: [{', '.join(f'{depth} nm' for depth in depths)}]}}\n"
    )
    return folder / "study.yaml"


def environment(folder):
    """Keeps the tiny runs out of the user's record of this machine's speed."""
    return {**os.environ, "XDG_CACHE_HOME": str(folder / "cache"), "MPLCONFIGDIR": _matplotlib_folder()}


def call(command, folder, status=0):
    done = subprocess.run(
        command, cwd=folder, env=environment(folder), capture_output=True, encoding="utf-8", timeout=600
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run(folder, *snakemake_args, status=0):
    return call([*OUTCOUPLE, "run", "study.yaml", "--cores", "1", "--", *snakemake_args], folder, status)


def start(command, folder):
    """In a process group of its own, as from a shell."""
    return subprocess.Popen(
        command,
        cwd=folder,
        env=environment(folder),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    )


def wait_for(condition, process=None):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert process is None or process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def alive(processes):
    living = []
    for process in processes:
        try:
            living += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            continue
    return living


def solved_runs(folder):
    """When each finished run was written, by its key."""
    receipts = (folder / "results/.cache/runs").glob("[0-9a-f]*.receipt")
    return {path.stem: path.with_suffix(".h5").stat().st_mtime_ns for path in receipts}


def copy_of(finished, folder):
    """With new file times, as after a copy to another machine."""
    shutil.copytree(finished, folder, dirs_exist_ok=True, copy_function=shutil.copy)
    return folder


def _matplotlib_folder():
    import matplotlib

    return matplotlib.get_cachedir()  # or each test would list the fonts again
