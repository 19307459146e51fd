"""Sharing GPUs and cores. A GPU is only a name and a size here, so none is needed."""

import os
import threading
import time
from dataclasses import asdict

import pytest
from pipeline import write_study

from outcouple.solver.backends.devices import Gpu, find_gpus
from outcouple.solver.parallel.partition import scheme_bytes
from outcouple.workflow.machine import gpu_sharing as gpus
from outcouple.workflow.machine import resources as hardware
from outcouple.workflow.machine.gpu_load import Load, gpu_load
from outcouple.workflow.machine.gpu_sharing import SEATS, Card, cards_of, claim, take_seats
from outcouple.workflow.machine.resources import WHOLE, Machine
from outcouple.workflow.pipeline import forecast as forecasting
from outcouple.workflow.pipeline.demands import demand_of, refuse_unfit
from outcouple.workflow.pipeline.planning import plan_study
from outcouple.workflow.stages import solve as solving
from outcouple.workflow.study import StudyError

GB = 10**9


@pytest.fixture(autouse=True)
def load(monkeypatch):
    own = Load({}, set())
    monkeypatch.setattr(gpus, "gpu_load", lambda: own)
    return own


def cards(*gigabytes, exclusive=False):
    return [Card(str(n), f"uuid{n}", int(size * GB), exclusive) for n, size in enumerate(gigabytes)]


def machine(cores, gpu_memory=(), cluster=False, exclusive=False):
    made, own = Machine(cores, cluster), cards(*(size / GB for size in gpu_memory), exclusive=exclusive)
    vars(made).update(cards=own, has_gpus=bool(own), memory_bytes=64 * GB)
    return made


def leave(*seatings):
    for seating in seatings:
        for files in seating.files.values():
            for file in files:
                file.close()


def crystal_solve(folder, *changes):
    plan = plan_study(write_study(folder, ("backend: cpu", "backend: auto"), *changes))
    return plan, next(task for task in plan.tasks["solve"].values() if task.needs)


@pytest.mark.parametrize(
    ("memory", "slabs", "expected"),
    [(1, 1, (1, 1)), (40, 1, (1, 3)), (70, 1, (1, 5)), (100, 1, (2, 4)), (1, 3, (3, 1)), (1, 9, (4, 1))],
)
def test_a_solve_takes_gpus_and_seats_by_its_size(memory, slabs, expected):
    wanted = claim(cards(80, 80, 80, 80), memory * GB, slabs=slabs)
    assert (wanted.count, *set(wanted.seats.values())) == expected


@pytest.mark.parametrize(
    ("memory", "count", "seats"),
    [(20, 1, {"1": 2, "0": 3}), (60, 1, {"1": 4}), (110, 2, {"1": SEATS, "0": SEATS})],
)
def test_unequal_gpus_each_take_what_they_can_hold(memory, count, seats):
    wanted = claim(cards(48, 80), memory * GB)
    assert (wanted.count, {card.name: own for card, own in wanted.seats.items()}) == (count, seats)


def test_seats_hold_what_the_fastest_scheme_takes(tmp_path):
    _, task = crystal_solve(tmp_path, ("cell: 40 nm", "cell: 2 nm"))
    least, card = task.cost.memory_bytes, cards(7 * task.cost.memory_bytes / GB)
    (seats,) = claim(card, least, task.cost.growth).seats.values()
    fastest = max(scheme_bytes(least, 0, 0).values())
    assert least < card[0].memory_bytes / SEATS < fastest <= seats / SEATS * card[0].memory_bytes


def test_gpus_are_named_within_the_visible_ones(monkeypatch):
    two = [Gpu("a", 80 * GB), Gpu("b", 80 * GB)]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, GPU-8f2a,-1")
    assert [card.name for card in cards_of(two)] == ["3", "GPU-8f2a"]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert [card.name for card in cards_of(two)] == ["0", "1"]


def test_a_display_card_and_an_old_one_get_no_jobs(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    found = [Gpu("display", 4 * GB), Gpu("Pascal", 80 * GB, capability=(6, 1)), Gpu("large", 24 * GB)]
    assert [card.name for card in cards_of([*found, Gpu("medium", 12 * GB)])] == ["2", "3"]


def test_each_job_has_its_own_gpu_before_any_is_shared(tmp_path):
    three = cards(80, 80, 80)
    jobs = [take_seats(claim(three), tmp_path) for _ in range(3 * SEATS)]
    assert [job.names[0] for job in jobs] == ["0", "1", "2"] * SEATS
    assert take_seats(claim(three), tmp_path) is None
    leave(*jobs[1:])
    large = take_seats(claim(three, 140 * GB), tmp_path)
    assert large.names == ["1", "2"]
    leave(jobs[0], large)


def test_studies_that_number_a_gpu_differently_share_its_seats(tmp_path):
    first = take_seats(claim([Card("1", "large", 80 * GB)], 70 * GB), tmp_path)
    assert take_seats(claim([Card("0", "large", 80 * GB)]), tmp_path) is None
    other = take_seats(claim([Card("1", "another", 80 * GB)]), tmp_path)
    assert other
    leave(first, other)


def test_a_gpu_in_exclusive_mode_takes_one_process(tmp_path, monkeypatch):
    first = take_seats(claim(cards(80, exclusive=True)), tmp_path)
    assert take_seats(claim(cards(80, exclusive=True)), tmp_path) is None
    leave(first)
    here = machine(16, [80 * GB], exclusive=True)
    _, task = crystal_solve(tmp_path, ("orientation: x, positions: [[0 nm, 0 nm]]", "samples: 8"))
    demand = demand_of(task, here, task.solve_work)
    assert (demand.processes, demand.gpu_share) == (1, WHOLE)
    monkeypatch.setattr(hardware, "resolve_backend", lambda name: "cuda")
    graph, task = crystal_solve(tmp_path, ("cell: 40 nm", "cell: 40 nm, ranks: 2"))
    with pytest.raises(StudyError, match="exclusive-process mode takes one rank"):
        refuse_unfit(graph, [task], here)


def test_gpus_that_other_programs_hold_or_have_filled_are_passed_over(tmp_path, load):
    load.in_use.add("uuid0")
    wanted = claim(cards(80, 80, exclusive=True))
    first = take_seats(wanted, tmp_path)
    assert first.names == ["1"] and take_seats(wanted, tmp_path) is None
    leave(first)
    load.free_bytes["uuid0"] = 2 * GB
    small, large = (claim(cards(80, 80), size * GB) for size in (1, 5))
    for wanted, name in ((small, "0"), (large, "1")):
        leave(seating := take_seats(wanted, tmp_path))
        assert seating.names == [name]


def test_small_jobs_do_not_keep_a_large_one_waiting(tmp_path):
    small, large, doors = claim(cards(80, 80)), claim(cards(80, 80), 70 * GB), []
    running = [take_seats(small, tmp_path) for _ in range(4)]
    for _ in range(4):
        if seating := take_seats(large, tmp_path, doors):
            break
        running.append(take_seats(small, tmp_path))
        leave(running.pop(0))
    assert seating and not doors
    leave(seating, *running)


def test_a_job_prefers_the_gpu_with_room_for_its_fastest_scheme():
    assert [card.name for card in claim(cards(12, 24), 6 * GB, growth=2.5).seats] == ["1"]
    assert claim(cards(80, 80), 75 * GB).count == 2  # The solver leaves a share of each free.


def test_check_says_which_gpu_gets_no_work(tmp_path, monkeypatch):
    monkeypatch.setattr(forecasting, "find_gpus", lambda: [Gpu("large", 80 * GB), Gpu("T400", 4 * GB)])
    said = forecasting.forecast(write_study(tmp_path), tmp_path, 1)
    assert "GPU 1 (T400) gets no work" in said


def test_jobs_on_one_gpu_step_one_at_a_time(tmp_path):
    stepping, seen = [], []

    def job(count):
        while not (seating := take_seats(claim(cards(80, 80), slabs=count), tmp_path)):
            time.sleep(0.01)
        with seating.turn():
            stepping.extend(seating.names)
            seen.append(max(map(stepping.count, seating.names)))
            time.sleep(0.01)
            for gpu in seating.names:
                stepping.remove(gpu)
        leave(seating)

    threads = [threading.Thread(target=job, args=(1 + n % 2,)) for n in range(12)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == [1] * 12


def test_a_job_sees_only_the_gpu_that_it_was_given_and_keeps_it(tmp_path, monkeypatch):
    _, task = crystal_solve(tmp_path)
    monkeypatch.setattr(gpus.tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(gpus, "_seatings", [])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    two = cards_of([Gpu("a", 80 * GB, "first"), Gpu("b", 80 * GB, "second")])
    settings = {"backend": "cuda", "cluster": False, "devices": 1, "ranks": 1, "cards": [*map(asdict, two)]}
    other = take_seats(claim(two[:1]), tmp_path / f"outcouple-gpus-{os.getuid()}")
    for _ in range(2):
        solving._placed(task.cost, settings)
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "6"
        leave(other)
    leave(*gpus._seatings)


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
    each = int(0.65 * task.cost.memory_bytes + gpus.CONTEXT_BYTES)
    refuse_unfit(graph, [task], machine(16, [each] * 2))
    refuse_unfit(graph, [task], machine(16, [1.3 * each, 0.7 * each]))
    with pytest.raises(StudyError, match=r"simulation.cell = 2 nm: .* needs [\d.]+ GB .* the GPU has"):
        refuse_unfit(graph, [task], machine(16, [each]))


@pytest.mark.gpu
def test_nvidia_smi_names_a_gpu_as_cuda_does():
    gpu = find_gpus()[0]
    assert 0 < gpu_load().free_bytes[gpu.uuid] < 1.1 * gpu.memory_bytes
