"""Where the power of an infinite crystal's wells goes, to a stated accuracy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.errors import SetupError, require_count
from outcouple.solver.rcwa.bloch import BlochSolver
from outcouple.solver.rcwa.convergence import Convergence, Outcome
from outcouple.solver.rcwa.crystal import Crystal, Wells
from outcouple.solver.rcwa.estimate import GAP, TO_NO_LOSS, Estimate
from outcouple.solver.rcwa.hardware import Hardware
from outcouple.solver.rcwa.lattice import MOST_ORDERS
from outcouple.solver.rcwa.rungs import rungs
from outcouple.solver.rcwa.sampling import (
    ACCOUNTS,
    BOTTOM,
    BOUND,
    CONE,
    GUIDED,
    REPLICATES,
    TOP,
    WORK,
    Points,
    Spectrum,
    Wavelengths,
    sobol,
    total,
)
from outcouple.solver.rcwa.streams import Streams

_FIRST_LOSS = 0.006, 0.024  # the least and the most, at an accuracy of 1%: else the spectrum's own width
_FEW = 100  # orders, up to which a cell starts with three rungs
_SINGLE_SAMPLES = 32
_FEW_HITS = 5


@dataclass(frozen=True)
class Powers:
    """Over that of the bulk dipole. As errors or spectra, they have one more axis in front."""

    purcell: Floats
    top: Floats
    bottom: Floats
    guided: Floats
    cone: Floats  # [..., 90]: the part of `top` within 1°, 2° and so on of the normal
    absorbed: Floats  # [..., the material or the fill, layer]

    @classmethod
    def of(cls, tally: Floats) -> "Powers":
        absorbed = tally[..., ACCOUNTS].reshape(*tally.shape[:-1], 2, -1)
        purcell, top, bottom, guided = (tally[..., column] for column in (WORK, TOP, BOTTOM, GUIDED))
        return cls(purcell, top, bottom, guided, tally[..., CONE], absorbed)


@dataclass(frozen=True)
class CrystalBudget:
    """Each error is a list of shifts of all the powers. They add in quadrature, to a bar of 95 in 100."""

    powers: Powers
    sampling_errors: Powers
    order_errors: Powers
    wavelengths: Floats
    spectra: Powers  # means round those wavelengths; noisier than `powers`
    outcome: Outcome
    balance: float  # the sampled channels' total over `purcell`, less 1; NaN where one is a remainder
    orders: int
    samples: int
    streams: Streams  # not part of the public interface

    def bar(self, name: str) -> Floats:
        """Of one of the powers."""
        shifts = [getattr(errors, name) for errors in (self.sampling_errors, self.order_errors)]
        return np.asarray(np.linalg.norm(np.concatenate(shifts), axis=0))


def crystal_budget(
    crystal: Crystal,
    wells: Wells,
    spectrum: Spectrum,
    accuracy: float = 0.01,
    *,
    cone_deg: float | None = None,
    spectrum_points: int = 21,
    hardware: Hardware | None = None,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> CrystalBudget:
    """The accuracy is asked of `purcell`, `top`, `bottom`, any cone that is named, and their ratios."""
    if not 1e-5 <= accuracy <= 0.5 or not (cone_deg is None or 0 < cone_deg <= 90):
        raise SetupError("The accuracy must be from 1e-5 to 0.5, and a cone's half-angle up to 90°.")
    require_count("spectrum_points", spectrum_points)
    drawn = Wavelengths(spectrum)
    solvers = _rungs(crystal, wells, drawn.band, hardware or Hardware())
    if not solvers:
        raise SetupError(f"This cell needs over {MOST_ORDERS} orders: its period is too many wavelengths.")
    if (precise := _precise_enough(solvers[0], drawn, accuracy)) is not solvers[0].hardware:
        solvers = _rungs(crystal, wells, drawn.band, precise)
    first = _first_count(solvers, accuracy)
    grid = np.unique(np.linspace(*drawn.band, spectrum_points))
    loss = float(np.clip(drawn.width, *_FIRST_LOSS)) * min(math.sqrt(accuracy / 0.01), 1.5)
    streams = Streams(solvers[:first], drawn, grid, loss, seed, cone_deg)
    found, outcome = Convergence(streams, solvers[first:], accuracy, cone_deg).run(progress)

    noise = _fewest_rows(np.concatenate([found.noise[streams.base], found.noise[streams.smooth]]))
    of_steps = _fewest_rows(np.concatenate([found.noise[stream] for stream in streams.all[2:]]))
    values = np.maximum(found.values, 0)
    # A cone that hardly a sample has hit shows no scatter, and may hold as much as a few hits would.
    missed, hits = np.zeros((1, values.size)), REPLICATES * streams.base.count / 2
    narrow = slice(CONE.start, CONE.start + math.ceil(cone_deg) - 1 if cone_deg else CONE.stop)
    missed[0, narrow] = np.maximum(_FEW_HITS * values[TOP] / hits - values[narrow], 0)
    return CrystalBudget(
        powers=Powers.of(values),
        sampling_errors=Powers.of(np.concatenate([noise, found.extrapolation, found.unseen, missed])),
        order_errors=Powers.of(np.concatenate([of_steps, found.beyond, found.damped_steps])),
        wavelengths=grid,
        spectra=Powers.of(_spectra(streams, found)),
        outcome=outcome,
        balance=float(found.values[GAP] / values[WORK]) if streams.remainder is None else math.nan,
        orders=streams.solvers[-1].orders,
        samples=REPLICATES * sum(stream.count * len(stream.terms) for stream in streams.all),
        streams=streams,
    )


def first_solvers(
    crystal: Crystal, wells: Wells, band: tuple[float, float], accuracy: float
) -> list[BlochSolver]:
    """The rungs that a budget starts with, for a forecast; none if the cell is too large."""
    solvers = _rungs(crystal, wells, band, Hardware())
    return solvers[: _first_count(solvers, accuracy)] if solvers else []


def _rungs(
    crystal: Crystal, wells: Wells, band: tuple[float, float], hardware: Hardware
) -> list[BlochSolver]:
    counts = rungs(crystal, wells, band)
    return [BlochSolver(crystal, wells, count, band, hardware) for count in counts] if len(counts) > 1 else []


def _first_count(solvers: list[BlochSolver], accuracy: float) -> int:
    return 3 if solvers[0].orders <= _FEW and accuracy < 0.04 else 2


def _precise_enough(solver: BlochSolver, spectrum: Wavelengths, accuracy: float) -> Hardware:
    """Single precision that was not asked for must first agree with double."""
    hardware = solver.hardware
    if hardware.precision != "auto" or hardware.dtype == np.complex128:
        return hardware
    double = Hardware(hardware.backend, hardware.threads, "double", hardware.batch_bytes)
    points = Points.of(sobol([0]).random(_SINGLE_SAMPLES), solver, spectrum)
    ours, exact = (
        np.column_stack([own.work.sum(axis=1), own.leaving.sum(axis=(1, 3, 4))])
        for each in (solver, BlochSolver(solver.crystal, solver.wells, solver.orders, solver.band, double))
        for own in [each.solve(points.wavelengths, points.bloch)]
    )
    return (
        hardware
        if np.all(abs(ours - exact).sum(axis=0) <= 0.1 * accuracy * abs(exact).sum(axis=0))
        else double
    )


def _fewest_rows(rows: Floats) -> Floats:
    """Shifts with the same covariance."""
    _, sizes, directions = np.linalg.svd(rows, full_matrices=False)
    kept = max(1, int(np.sum(sizes > 1e-4 * sizes[0])))
    return np.asarray((sizes[:, None] * directions)[:kept] * rows.any(axis=0))


def _spectra(streams: Streams, found: Estimate) -> Floats:
    """[wavelength, column], with the work of whichever stream knows it better."""
    base, smooth = streams.base, streams.smooth
    spectra, damped = np.maximum(base.spectra[0], 0), np.tensordot(TO_NO_LOSS, smooth.spectra, 1)
    spectra[:, GUIDED] += np.maximum(damped[:, BOUND], 0)
    is_rough = np.linalg.norm(found.noise[base][:, GAP]) > np.linalg.norm(found.noise[smooth][:, GAP])
    spectra[:, WORK] = damped[:, WORK] if is_rough or streams.remainder is not None else total(spectra)
    if streams.remainder is not None:
        host = ACCOUNTS.start + streams.remainder
        spectra[:, host] = np.maximum(spectra[:, host] + spectra[:, WORK] - total(spectra), 1e-9)
    return np.asarray(spectra)
