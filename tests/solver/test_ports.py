"""Microstrip ports against the closed forms of a line, and Touchstone against scikit-rf."""

from functools import cache

import numpy as np
import pytest

from outcouple.solver import (
    PERFECT_CONDUCTOR,
    Absorber,
    Boundaries,
    Box,
    Execution,
    Grid,
    Material,
    Medium,
    MicrostripPort,
    Settled,
    SetupError,
    SParameters,
    s_parameters,
)

HEIGHT, WIDTH, LENGTH, EPS = 0.8, 2.4, 8.0, 2.2  # mm
FREQUENCIES = np.linspace(2e9, 14e9, 7)
ABSORBER = Absorber(cells=8, alpha=0)
WALLS = Boundaries(ABSORBER, ABSORBER, ("pec", ABSORBER))


def line(along="y"):
    def box(y, width=WIDTH):
        strip = (-width / 2, width / 2)
        return Box(strip, y, HEIGHT) if along == "y" else Box(y, strip, HEIGHT)

    half = np.cumsum([0, *[0.4] * 6, 0.6, 0.9, *[1.3] * 15])
    lateral = [np.append(-half[:0:-1], half), np.arange(-24, 25) * 0.8]
    grid = Grid(
        *lateral[:: 1 if along == "y" else -1], np.cumsum([0, *[0.8 / 3] * 6, 0.4, 0.6, 0.9, *[1.3] * 15])
    )
    boxes = [(Box(z=(0, HEIGHT)), Material(EPS)), (box((-np.inf, np.inf)), PERFECT_CONDUCTOR)]
    ports = [MicrostripPort(box(-LENGTH / 2), f"+{along}"), MicrostripPort(box(LENGTH / 2), f"-{along}")]
    problem = {"grid": grid, "medium": Medium.from_boxes(grid, boxes, 30.0), "ports": ports}
    return problem | {
        "frequencies_hz": FREQUENCIES,
        "unit_m": 1e-3,
        "boundaries": WALLS,
        "until": Settled(1e-3),
    }


@cache
def through(along="y", impedance_ohm=50.0, devices=1):
    return s_parameters(**line(along), impedance_ohm=impedance_ohm, execution=Execution(devices=devices))


def as_network(found):
    skrf = pytest.importorskip("skrf")
    return skrf.Network(f=found.frequencies_hz, f_unit="Hz", s=found.s, z0=found.impedance_ohm)


def test_a_line_has_the_impedance_and_the_delay_of_the_closed_forms():
    """Hammerstad's static formulas. On the grid, a sheet's edges act about a third of a cell further out."""
    u = (WIDTH + 2 * 0.4 / 3) / HEIGHT
    effective = (EPS + 1) / 2 + (EPS - 1) / 2 / np.sqrt(1 + 12 / u)
    impedance = 376.73 / np.sqrt(effective) / (u + 1.393 + 0.667 * np.log(u + 1.444))
    found = through()
    chain = as_network(found).a[0]
    assert found.settled
    assert np.sqrt(chain[0, 1] / chain[1, 0]) == pytest.approx(impedance, rel=0.03)
    delay = 2 * np.pi * FREQUENCIES / 2.998e11 * np.sqrt(effective) * LENGTH
    np.testing.assert_allclose(np.unwrap(np.angle(found.s[:, 1, 0])), -delay, rtol=0.03)


def test_a_line_has_no_gain_and_little_loss():
    """The ports take the static mode, so at high frequencies they see a little radiation."""
    amplitudes = np.linalg.svd(through().s, compute_uv=False)
    assert amplitudes.max() < 1 + 1e-3
    assert amplitudes[0].min() > 1 - 1e-3 and amplitudes.min() > 0.99


def test_the_axis_the_slabs_and_the_reference_impedance_do_not_change_the_line():
    other = as_network(through("x", 75.0, devices=2))
    other.renormalize(50)
    np.testing.assert_allclose(other.s, through().s, atol=1e-3)


@pytest.mark.parametrize("ports", [1, 2, 3, 5])
def test_scikit_rf_reads_the_touchstone_file(ports, tmp_path):
    s = np.random.default_rng(0).normal(size=(FREQUENCIES.size, ports, ports, 2)) @ [1, 1j]
    path = SParameters(FREQUENCIES, s, 75.0, True).write_touchstone(tmp_path / "rev1.2")
    read = pytest.importorskip("skrf").Network(str(path))
    assert path.name == f"rev1.2.s{ports}p"
    np.testing.assert_allclose(read.s, s, rtol=1e-8)
    np.testing.assert_allclose(read.f, FREQUENCIES)
    np.testing.assert_allclose(read.z0, 75)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ports": [MicrostripPort(Box((-1.2, 1.2), -4, HEIGHT), "+z")]}, "direction"),
        ({"ports": [MicrostripPort(Box((-1.2, 1.2), (-4, 0), HEIGHT), "+y")]}, "one y"),
        ({"ports": [MicrostripPort(Box((-1.2, 1.2), -4, HEIGHT), "+y", ground=2)]}, "above the ground"),
        ({"ports": [MicrostripPort(Box((-1.2, 1.2), -4, HEIGHT), "+y", ground=0.3)]}, "no ground"),
        ({"ports": [MicrostripPort(Box(y=-4, z=HEIGHT), "+y")]}, "at its sides"),
        ({"ports": [MicrostripPort(Box((-0.8, 1.2), -4, HEIGHT), "+y")]}, "no strip of just this width"),
        ({"ports": [MicrostripPort(Box((-1.2, 1.2), -11, HEIGHT), "+y")]}, "4 or more"),
        ({"ports": line()["ports"][:1] * 2}, "twice"),
        ({"ports": []}, "need a port"),
        ({"boundaries": Boundaries(ABSORBER, "pec", ("pec", ABSORBER))}, "out of an absorber"),
        ({"frequencies_hz": [2e9, 1e9]}, "increase"),
        ({"frequencies_hz": [1.0, 20.0]}, "in Hz"),
        ({"unit_m": 1.0}, "unit_m"),
    ],
)
def test_a_bad_port_is_refused_with_its_cause(changes, message):
    with pytest.raises(SetupError, match=message):
        s_parameters(**line() | changes)
