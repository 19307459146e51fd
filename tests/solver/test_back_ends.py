"""CUDA, Numba and plain NumPy agree to rounding, however the grid is split."""

from functools import cache

import pytest
from plain_stepper import plain_fields, product_fields
from solver_scenes import (
    BACKENDS,
    DISPERSIVE,
    FUSABLE,
    GAN,
    PULSE,
    SCENES,
    SILVER,
    THIN,
    assert_close,
    assert_same_results,
    mixture,
    monitored_led,
    scatterer,
    uneven_grid,
    with_slopes,
)

from outcouple.solver import Boundaries, Dipole, Execution, Simulation, Steps, run
from outcouple.solver.backends.cuda import programs
from outcouple.solver.bench import benchmark

STEPS = 231  # two rounds that are replayed, and an odd rest


@cache
def reference(name):
    return plain_fields(SCENES[name](), STEPS)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", SCENES)
def test_fields_match_plain_numpy(name, backend):
    assert_close(product_fields(SCENES[name](), STEPS, backend=backend, scheme="two-pass"), reference(name))


@pytest.mark.gpu
@pytest.mark.parametrize("devices", [1, 3])
@pytest.mark.parametrize("name", FUSABLE)
def test_fused_kernel_matches_plain_numpy(name, devices):
    fields = product_fields(SCENES[name](), STEPS, backend="cuda", scheme="fused", devices=devices)
    assert_close(fields, reference(name))


@pytest.mark.gpu
@pytest.mark.parametrize("name", [*FUSABLE, "long"])
def test_two_step_kernel_matches_plain_numpy(name):
    assert_close(product_fields(SCENES[name](), STEPS, backend="cuda", scheme="two-step"), reference(name))


@pytest.mark.gpu
@pytest.mark.parametrize("tuning", programs.TUNED_TWO_STEPS, ids=str)
@pytest.mark.parametrize("devices", [1, 2])
def test_two_step_tiles_meet(tuning, devices, monkeypatch):
    """Several tiles along each axis, of each size that a card may take, with every feature on their rims."""
    monkeypatch.setattr(programs, "TUNED_TWO_STEPS", [tuning])
    grid, walls = uneven_grid(20, 270, 50), Boundaries(THIN, THIN, ("pmc", THIN))
    medium = mixture(grid, (GAN, DISPERSIVE, SILVER))
    sources = [Dipole((0, y, z), (1, 2, 3)) for y in range(-2800, 2801, 400) for z in (-450, 0, 400)]
    medium = with_slopes(grid, medium) if devices == 1 else medium
    problem = Simulation(grid, medium, PULSE, sources, boundaries=walls)
    fields = product_fields(problem, STEPS, backend="cuda", scheme="two-step", devices=devices)
    assert_close(fields, product_fields(problem, STEPS, backend="cpu"))


@pytest.mark.gpu
@pytest.mark.parametrize(("devices", "through_host"), [(2, False), (3, True), (5, False)])
@pytest.mark.parametrize("name", ["long", "mirrors", "poles", "ring"])
def test_two_step_slabs_change_nothing(name, devices, through_host):
    settings = {"scheme": "two-step", "devices": devices, "through_host": through_host}
    assert_close(product_fields(SCENES[name](), STEPS, backend="cuda", **settings), reference(name))


@pytest.mark.gpu
@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("problem", [scatterer, monitored_led])
def test_two_step_kernel_records_the_same(problem, devices):
    expected = run(problem(), Steps(901), Execution("cpu"))
    found = run(problem(), Steps(901), Execution("cuda", devices, scheme="two-step"))
    assert_same_results(found, expected)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("devices", "halo", "through_host"),
    [
        (2, "sync", False),
        (2, "async", True),
        (3, "async", False),
        (3, "sync", True),
        (5, "async", False),
        (5, "sync", False),
    ],
)
@pytest.mark.parametrize("name", SCENES)
def test_slabs_change_nothing(name, devices, halo, through_host, backend):
    fields = product_fields(
        SCENES[name](), STEPS, backend=backend, devices=devices, halo=halo, through_host=through_host
    )
    assert_close(fields, reference(name))


@pytest.mark.parametrize("name", ["cpml", "bloch", "TM"])
@pytest.mark.parametrize("devices", [1, 2])
def test_threads_change_nothing(name, devices, monkeypatch):
    from outcouple.solver.backends.cpu import slab

    # Five pieces, whatever the number of cores that they then run on.
    monkeypatch.setattr(slab.CpuSlab, "_pieces", lambda self, planes: min(5, planes))
    assert_close(product_fields(SCENES[name](), STEPS, backend="cpu", devices=devices), reference(name))


@pytest.mark.parametrize(
    "settings",
    [
        {"backend": "cpu", "devices": 2},
        {"backend": "cpu", "devices": 5, "halo": "sync"},
        pytest.param({"backend": "cuda", "scheme": "two-pass"}, marks=pytest.mark.gpu),
        pytest.param({"backend": "cuda", "scheme": "fused"}, marks=pytest.mark.gpu),
        pytest.param({"backend": "cuda", "scheme": "two-pass", "devices": 2}, marks=pytest.mark.gpu),
        pytest.param({"backend": "cuda", "scheme": "fused", "devices": 5}, marks=pytest.mark.gpu),
    ],
    ids=str,
)
@pytest.mark.parametrize("problem", [monitored_led, scatterer])
def test_monitors_agree_with_one_cpu_slab(problem, settings):
    expected = run(problem(), Steps(700), Execution("cpu"))
    assert_same_results(run(problem(), Steps(700), Execution(**settings)), expected)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "settings",
    [*({"scheme": name} for name in ("two-pass", "fused", "two-step")), {"devices": 3, "through_host": True}],
    ids=str,
)
def test_half_precision_stays_near_single(settings):
    """Each step rounds a field by up to 2^-11 of itself; over a run that adds up to parts in a thousand."""
    single = run(monitored_led(), Steps(700), Execution("cuda", **settings))
    half = run(monitored_led(), Steps(700), Execution("cuda", precision="half", **settings))
    assert half.memory_bytes < single.memory_bytes
    assert_close(half["far"].top, single["far"].top, 0.005)
    assert_close(half["work"], single["work"], 0.005)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("mirror", [False, True])
def test_the_benchmark_runs(backend, mirror):
    report = benchmark((40, 40, 32), backend, steps=200, mirror=mirror)
    assert report["gcells_per_s"] > 0 and report["backend"] == backend and report["steps"] == 200
