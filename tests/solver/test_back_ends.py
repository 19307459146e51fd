"""CUDA, Numba and plain NumPy agree to rounding, however the grid is split."""

from functools import cache, partial

import pytest
from plain_stepper import plain_fields, product_fields
from solver_scenes import (
    BACKENDS,
    FUSABLE,
    SAPPHIRE,
    SCENES,
    assert_close,
    assert_same_results,
    monitored_led,
    scatterer,
)

from outcouple.solver import Execution, Steps, run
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
@pytest.mark.parametrize("name", ["cpml", "long", "walls", "mirrors", "lossy absorbers"])
def test_two_step_kernel_matches_plain_numpy(name):
    assert_close(product_fields(SCENES[name](), STEPS, backend="cuda", scheme="two-step"), reference(name))


@pytest.mark.gpu
@pytest.mark.parametrize("problem", [scatterer, partial(monitored_led, SAPPHIRE)])
def test_two_step_kernel_records_the_same(problem):
    expected = run(problem(), Steps(901), Execution("cpu"))
    assert_same_results(run(problem(), Steps(901), Execution("cuda", scheme="two-step")), expected)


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
    "settings", [{"scheme": "two-pass"}, {"scheme": "fused"}, {"devices": 3, "through_host": True}], ids=str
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
