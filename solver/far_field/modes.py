"""The bound modes of a flat stack."""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.far_field.stack import Stack

# An open end is continued by cells that grow by this factor, for this many wavelengths.
GROWTH, TAIL_WAVELENGTHS = 1.2, 30


@dataclass(frozen=True, eq=False)
class Mode:
    """Scaled so that, with `a` its overlap with the currents, it carries ∫ |a|² dφ / 4π² away."""

    polarization: int  # 0 for TE, 1 for TM
    wave_number: float
    decay: float  # its imaginary part
    voltage: Complexes
    current: Complexes
    # Lossy modes also carry power together: modes m and n carry Σ flow[m] conj(shape[n]).
    shape: Complexes
    flow: Complexes


def bound_modes(stack: Stack, f: int, largest: float, reach: float) -> list[Mode]:
    """The modes at wavelength number `f`, with K under `largest`, that survive the distance `reach`.

    A lossy mode keeps its complex profile but gets a real K. The overlap on a box then picks up its
    amplitude where it crosses the box, rather than where it started.
    """
    omega = stack.omega[f]
    tails = [
        _tail(stack.steps[-end], 2 * np.pi / omega) if not stack.shorted[end] else np.empty(0)
        for end in (0, 1)
    ]
    added = (tails[0].size, tails[1].size)
    steps = np.concatenate([tails[0][::-1], stack.steps[1:-1], tails[1]])
    below, above = (tail * stack.shared[-end] / stack.steps[-end] for end, tail in enumerate(tails))
    shared = np.concatenate([below[::-1], stack.shared[1:-1], above])
    duals = (shared[1:] + shared[:-1]) / 2
    node_eps = np.pad(stack.node_eps[f], added, mode="edge")[1:-1]
    cell_eps = np.pad(stack.cell_eps[f], added, mode="edge")
    nodes = slice(added[0], steps.size + 1 - added[1])
    cells = slice(added[0], steps.size - added[1])
    cutoff = max(stack.light_line(0)[f], stack.light_line(1)[f])

    # K² mass · u = (potential - stiffness) u, for V on the inner nodes (TE) or I in the cells (TM).
    problems = (
        (duals + 0j, omega**2 * node_eps * duals, 1 / steps + 0j),
        (steps / cell_eps, omega**2 * steps + 0j, np.pad(1 / (node_eps * duals), 1)),
    )
    modes = []
    for polarization, (mass, potential, links) in enumerate(problems):
        for squared, profile in _eigenpairs(mass, potential, links, cutoff**2):
            beta = np.sqrt(squared + 0j)
            if not (cutoff < beta.real < largest and abs(beta.imag) < min(0.2 * beta.real, 4 / reach)):
                continue
            if polarization == 0:
                voltage = np.pad(profile, 1)
                current = np.diff(voltage) / (1j * omega * steps)
            else:
                current = profile
                voltage = np.pad(np.diff(current) / (1j * omega * node_eps * duals), 1)
            # The residue of the line's Green's function at K = β.
            flux = abs(0.5 * np.sum((beta * mass).real * np.abs(profile) ** 2) / omega)
            slope = 2 * beta * np.sum(mass * profile**2) / omega
            # A lossy mode's line has a tail inside the light cones, and that part is counted as absorbed.
            tail = np.diff(np.arctan2(abs(beta.imag), beta.real + np.array([cutoff, -cutoff])))[0] / np.pi
            scale = np.sqrt(2 * np.pi * beta.real * flux * (1 - tail)) / slope
            shape, flow = profile / np.sqrt(flux), 0.5 * beta * mass * profile / (omega * np.sqrt(flux))
            modes.append(
                Mode(
                    polarization,
                    float(beta.real),
                    float(abs(beta.imag)),
                    scale * voltage[nodes],
                    scale * current[cells],
                    shape,
                    flow,
                )
            )
    return modes


def shared_flux(modes: list[Mode]) -> Complexes:
    """With amplitudes a, the modes carry Re Σ a[m] shared[m, n] conj(a[n]). Without loss it is the unit."""
    shared = np.array(
        [[np.vdot(n.shape, m.flow) if m.polarization == n.polarization else 0 for n in modes] for m in modes]
    )
    np.fill_diagonal(shared, 1)
    return shared


def _tail(step: float, wavelength: float) -> Floats:
    count = np.log(1 + TAIL_WAVELENGTHS * wavelength * (GROWTH - 1) / step) / np.log(GROWTH)
    return np.asarray(step * GROWTH ** np.arange(int(count) + 1))


def _eigenpairs(
    mass: Complexes, potential: Complexes, links: Complexes, least: float
) -> list[tuple[complex, Complexes]]:
    """Those of the tridiagonal problem whose eigenvalue's root may have a real part over √least."""
    from scipy import linalg

    root = np.sqrt(mass)
    diagonal, beside = (potential - links[1:] - links[:-1]) / mass, links[1:-1] / (root[1:] * root[:-1])
    if diagonal.imag.any() or beside.imag.any():
        values, vectors = linalg.eig(np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1))
    else:
        values, vectors = linalg.eigh_tridiagonal(
            diagonal.real, beside.real, select="v", select_range=(least, np.inf)
        )
    return [
        (value, vector / root) for value, vector in zip(values, vectors.T, strict=True) if abs(value) > least
    ]
