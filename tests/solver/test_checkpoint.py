"""An interrupted solve goes on to the same numbers."""

import fcntl

import pytest
from solver_scenes import BACKENDS, SCENES, WAVELENGTHS, assert_same_results, monitored_led, scatterer

from outcouple.solver import Checkpoint, Execution, Probe, Settled, Steps, run


def interrupt(simulation, until, execution, folder, after=3):
    seen = []

    def progress(report):
        seen.append(report.steps)
        if len(seen) == after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(simulation, until, execution, progress, Checkpoint(folder, every_s=0))
    return seen[-1]


def resume(simulation, until, execution, folder):
    """The result, and the steps done at the first report."""
    seen = []
    return run(simulation, until, execution, seen.append, Checkpoint(folder)), seen[0].steps


def batch():
    simulation = SCENES["bloch"]()
    simulation.monitors["probe"] = Probe([(0, 0, 0), (150, 70, 10)], WAVELENGTHS)
    return simulation


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("before", "after"), [(1, 1), (1, 3), (2, 1), (5, 2)])
@pytest.mark.parametrize(
    ("problem", "until"), [(monitored_led, Settled(0.01)), (scatterer, Steps(700)), (batch, Settled())]
)
def test_resumes_on_any_number_of_slabs(problem, until, before, after, backend, tmp_path):
    scheme = ("two-step" if before == 1 else "fused") if problem is monitored_led else "auto"
    stopped_at = interrupt(problem(), until, Execution(backend, before, scheme=scheme), tmp_path)
    result, first_report = resume(problem(), until, Execution(backend, after), tmp_path)
    assert first_report > stopped_at
    assert_same_results(result, run(problem(), until, Execution(backend)))
    assert not list(tmp_path.iterdir())


def test_resuming_needs_no_file_lock(tmp_path):
    stopped_at = interrupt(scatterer(), Steps(700), Execution(), tmp_path)
    with max(tmp_path.glob("*/*.h5")).open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # so that HDF5's own fails, as on a file system without locks
        assert resume(scatterer(), Steps(700), Execution(), tmp_path)[1] > stopped_at


@pytest.mark.parametrize("damage", ["truncated", "zeroed", "missing", "manifest", "another problem"])
def test_an_unusable_checkpoint_is_ignored(damage, tmp_path):
    other = monitored_led if damage == "another problem" else scatterer
    stopped_at = interrupt(other(), Steps(700), Execution(devices=2), tmp_path)
    file = max(tmp_path.glob("*/manifest.json" if damage == "manifest" else "*/*.h5"))
    if damage == "missing":
        file.unlink()
    elif damage == "zeroed":
        data = file.read_bytes()
        file.write_bytes(data[:150_000] + bytes(4096) + data[154_096:])
    elif damage != "another problem":
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    result, first_report = resume(scatterer(), Steps(700), Execution(), tmp_path)
    assert first_report < stopped_at
    assert_same_results(result, run(scatterer(), Steps(700)))


def test_a_solve_survives_a_checkpoint_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="No checkpoint was saved"):
        result = run(scatterer(), Steps(700), checkpoint=Checkpoint(tmp_path / "file" / "folder", every_s=0))
    assert_same_results(result, run(scatterer(), Steps(700)))


def test_other_files_in_the_folder_are_left_alone(tmp_path):
    theirs = {tmp_path / name for name in ("manifest.json", "100-0-24.h5")}
    for file in theirs:
        file.touch()
    run(scatterer(), Steps(300), checkpoint=Checkpoint(tmp_path, every_s=0))
    assert set(tmp_path.iterdir()) == theirs
