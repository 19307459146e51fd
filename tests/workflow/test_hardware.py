"""Sharing GPUs and cores. A GPU is only a name and a size here, so none is needed."""

import os
import threading
import time
from contextlib import ExitStack

import pytest
from pipeline import write_study

from outcouple.workflow.machine import gpu_sharing as gpus
from outcouple.workflow.machine import resources as hardware
from outcouple.workflow.machine.gpu_sharing import SEATS, gpus_and_seats, seated, visible_ids
from outcouple.workflow.machine.resources import WHOLE, Machine
from outcouple.workflow.pipeline.demands import demand_of, refuse_unfit
from outcouple.workflow.pipeline.planning import plan_study
from outcouple.workflow.stages import solve as solving
from outcouple.workflow.study import StudyError

GB = 10**9


def machine(cores, gpu_memory=(), cluster=False):
    made = Machine(cores, cluster)
    vars(made).update(gpu_memory=list(gpu_memory), has_gpus=bool(gpu_memory), memory_bytes=64 * GB)
    return made


def crystal_solve(folder, *changes):
    plan = plan_study(write_study(folder, ("backend: cpu", "backend: auto"), *changes))
    return plan, next(task for task in plan.tasks["solve"].values() if task.needs)


@pytest.mark.parametrize(
    ("memory", "slabs", "expected"),
    [(1, 1, (1, 1)), (40, 1, (1, 3)), (70, 1, (1, 5)), (100, 1, (2, 4)), (1, 3, (3, 1)), (1, 9, (4, 1))],
)
def test_a_solve_takes_gpus_and_seats_by_its_size(memory, slabs, expected):
    assert gpus_and_seats(memory * GB, slabs, [80 * GB] * 4) == expected


def test_gpus_are_named_within_the_visible_ones(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, GPU-8f2a,-1")
    assert visible_ids(2) == ["3", "GPU-8f2a"]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert visible_ids(2) == ["0", "1"]


def test_each_job_has_its_own_gpu_before_any_is_shared(tmp_path):
    ids = ["0", "2", "5"]
    with ExitStack() as jobs:
        given = [jobs.enter_context(seated(ids, 1, 1, tmp_path)).ids[0] for _ in range(3 * SEATS)]
        assert given == ids * SEATS
        assert gpus._take_seats(ids, 1, 1, tmp_path) is None
    with seated(ids, 1, 1, tmp_path), seated(ids, 2, SEATS, tmp_path) as large:
        assert large.ids == ["2", "5"]


def test_jobs_on_one_gpu_step_one_at_a_time(tmp_path):
    stepping, seen = [], []

    def job(count):
        with seated(["0", "1"], count, 1, tmp_path) as seating, seating.turn():
            stepping.extend(seating.ids)
            seen.append(max(map(stepping.count, seating.ids)))
            time.sleep(0.01)
            for gpu in seating.ids:
                stepping.remove(gpu)

    threads = [threading.Thread(target=job, args=(1 + n % 2,)) for n in range(12)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == [1] * 12


def test_a_job_sees_only_the_gpu_that_it_was_given(tmp_path, monkeypatch):
    _, task = crystal_solve(tmp_path)
    monkeypatch.setattr(gpus.tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    settings = {"backend": "cuda", "cluster": False, "devices": 1, "ranks": 1, "gpu_memory": [80 * GB] * 2}
    with seated(["4"], 1, 1), solving._gpus(task.cost, settings):
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "6"


def test_gpu_solves_leave_cores_for_the_other_stages(tmp_path):
    _, task = crystal_solve(tmp_path)
    demand = demand_of(task, machine(16, [80 * GB] * 2), 2 * task.solve_work)
    assert WHOLE // demand.gpu_share == 2 * SEATS
    assert 2 * SEATS * demand.threads < 16


def test_a_lone_design_fills_the_seats_of_a_gpu_and_a_sweep_needs_no_forks(tmp_path):
    _, task = crystal_solve(tmp_path, ("orientation: x, positions: [[0 nm, 0 nm]]", "samples: 8"))

    def processes(here, large_jobs):
        return demand_of(task, here, task.solve_work, large_jobs).processes

    assert [processes(machine(16, [80 * GB]), jobs) for jobs in (1, SEATS)] == [SEATS, 1]
    assert processes(machine(1, [80 * GB]), 1) == processes(machine(16), 1) == 1


def test_cpu_solves_get_threads_by_their_share_of_the_work(tmp_path):
    _, task = crystal_solve(tmp_path)
    assert [demand_of(task, machine(16), n * task.solve_work).threads for n in (1000, 4, 1)] == [1, 4, 16]


def test_a_cluster_is_asked_for_gpus_and_ranks(tmp_path):
    _, task = crystal_solve(tmp_path, ("cell: 40 nm", "cell: 40 nm, ranks: 4"))
    demand = demand_of(task, machine(1, [80 * GB], cluster=True), 0)
    assert (demand.gpu, demand.tasks, demand.gpu_share, demand.memory_share) == (4, 4, 0, 0)
    assert (demand.tasks_per_gpu, demand.cpus_per_gpu, demand.nodes) == (0, demand.threads, None)
    _, task = crystal_solve(tmp_path, ("cell: 40 nm", "cell: 40 nm, devices: 4"))
    demand = demand_of(task, machine(1, [80 * GB], cluster=True), 0)
    assert (demand.gpu, demand.tasks, demand.nodes) == (4, None, 1)


def test_a_grid_must_fit_in_all_the_gpus_together(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "resolve_backend", lambda name: "cuda")
    graph, task = crystal_solve(tmp_path, ("cell: 40 nm", "cell: 2 nm"))
    each = int(0.6 * task.cost.memory_bytes + gpus.CONTEXT_BYTES)
    refuse_unfit(graph, [task], machine(16, [each] * 2))
    with pytest.raises(StudyError, match=r"simulation.cell = 2 nm: .* needs [\d.]+ GB .* the GPU has"):
        refuse_unfit(graph, [task], machine(16, [each]))
