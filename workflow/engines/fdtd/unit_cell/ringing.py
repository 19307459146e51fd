"""The spectrum of fields that still ring when a run stops.

Once the source is off, the fields at a set of probes are a sum of decaying modes. The modes are found from
the shift invariance of the samples (the matrix pencil method), and each one's tail is summed in closed form.
A resonance then needs only to be resolved from its neighbours, and not to die away. A thick film has more
modes than a short record can resolve. Their sum then decays smoothly, and that decay is carried on instead.
"""

from dataclasses import dataclass, replace

import numpy as np

from outcouple.solver.arrays import Complexes, Floats

_NOISE = 2e-5  # singular values under this share of the largest are single precision's rounding
_RANK_SHARE = 0.9  # of the samples, at most, so that the fit is always overdetermined
_HIGHEST_Q = 1e5  # a slower decay cannot be told from none
_CLEAR_OF_REST = 500  # how far a mode must stand above what the fit leaves out, for its decay to be trusted
# True modes are nearly orthogonal over the probes, so their energies add up to no more than the fields' own.
# Fitted ones that add up to this much more cancel each other, and would stop cancelling in the tail.
_CROWDED = 1.2
_NODE_SPACING = 0.15  # across a sharp line, in asinh(detuning / half-width)
_FAINT = 1e-5  # share of the energy under which a line gets no nodes of its own


def _energy(values: Complexes) -> float:
    return float(np.vdot(values, values).real)


@dataclass(frozen=True)
class Ringing:
    """Samples [time, channel], `interval` apart. The m-th after them is Σ modes[j] × factors[j]^m."""

    samples: Complexes
    interval: float
    carrier: float  # the angular frequency in the middle of the band that the samples resolve
    factors: Complexes
    modes: Complexes

    @classmethod
    def cut_off(cls, samples: Complexes, interval: float, carrier: float) -> "Ringing":
        """With nothing after the last sample."""
        return cls(samples, interval, carrier, np.zeros(0, complex), samples[:0])

    @classmethod
    def fit(cls, samples: Complexes, interval: float, carrier: float, first_free: int) -> "Ringing":
        """From sample `first_free` on, the source is off."""
        samples = np.asarray(samples, complex)
        free = samples[first_free:]
        none = cls.cut_off(samples, interval, carrier)
        if len(free) < 4:
            return none
        squares, vectors = np.linalg.eigh(free @ free.conj().T)
        floor = _NOISE**2 * max(squares[-1], _energy(samples) / len(samples))
        rank = min(int(np.sum(squares > floor)), int(_RANK_SHARE * (len(free) - 1)))
        if rank == 0:
            return none
        basis = vectors[:, -rank:]
        # Least squares for basis[:-1] @ step = basis[1:]. The columns are orthonormal but for their last row.
        step, last = basis[:-1].conj().T @ basis[1:], basis[-1]
        step += np.outer(last.conj(), last @ step) / max(1 - _energy(last), 1e-12)
        factors, shapes = np.linalg.eig(step)
        modes = (last @ shapes)[:, None] * np.linalg.solve(shapes, basis.conj().T @ free)
        # The structure is passive: a mode that seems to grow is one whose decay is lost in the noise.
        size = np.maximum(abs(factors), 1e-12)
        # Unresolved modes can mimic a long-lived one. So a mode that does not stand well clear of what the
        # fit leaves out is given a lifetime no longer than the record.
        left_out = np.sqrt(max(squares[-rank - 1], 0.0))
        doubt = np.minimum(_CLEAR_OF_REST * left_out / (np.linalg.norm(modes, axis=1) + 1e-300), 1)
        least_decay = np.maximum(doubt / len(free), carrier * interval / (2 * _HIGHEST_Q))
        passive = np.minimum(np.minimum(size, 1 / size), np.exp(-least_decay))
        return cls(samples, interval, carrier, factors * passive / size, modes)

    def is_crowded(self, first_free: int) -> bool:
        """Whether the modes are too close for the fit to have resolved them."""
        length = (len(self.samples) - first_free) // 3
        recent = self.samples[len(self.samples) - length :]
        return length > 1 and _energy(self.modes) > _CROWDED * _energy(recent) / length

    def fading(self, first_free: int) -> "Ringing":
        """Without modes: the last third of the free samples also carries the energy that is still to come.

        That follows the latest decay, and lasts no longer than the record. The end is smooth, or a strong
        line would leak into the rest of the spectrum.
        """
        length = (len(self.samples) - first_free) // 3
        samples, last = self.samples.copy(), self.samples[-length:]
        earlier, later = _energy(samples[-2 * length : -length]), _energy(last)
        phase = np.pi * (np.arange(length)[:, None] + 0.5) / length
        fade, hump = np.cos(phase / 2) ** 2, np.sin(phase) ** 2
        missing = later + later / max(earlier / later - 1, 1 / 3) - _energy(fade * last)
        samples[-length:] *= np.sqrt(fade**2 + hump**2 * missing / _energy(hump * last))
        return self.cut_off(samples, self.interval, self.carrier)

    def first(self, count: int) -> "Ringing":
        """The same for the first channels only."""
        return replace(self, samples=self.samples[:, :count], modes=self.modes[:, :count])

    def projected(self, matrix: Complexes) -> "Ringing":
        """The same for combinations [channel, new channel] of the channels."""
        return replace(self, samples=self.samples @ matrix, modes=self.modes @ matrix)

    def transform(self, omega: Floats) -> Complexes:
        """∫ field(t) exp(iωt) dt as [ω, channel], with t = 0 at the first sample."""
        turn = np.exp(1j * omega * self.interval)
        phases = np.vander(turn, len(self.samples), increasing=True)
        ratio = turn[:, None] * self.factors
        tail = phases[:, -1:] * ratio / (1 - ratio)
        return np.asarray(self.interval * (phases @ self.samples + tail @ self.modes))

    def quadrature(self, low: float, high: float, spacing: float) -> tuple[Floats, Floats]:
        """Frequencies at most `spacing` apart, and weights, that integrate |transform|² over every line."""
        spacing = min(spacing, np.pi / (len(self.samples) * self.interval))
        nodes = [np.linspace(low, high, int(np.ceil((high - low) / spacing)) + 1)]
        centres = (
            self.carrier - np.angle(self.factors * np.exp(1j * self.carrier * self.interval)) / self.interval
        )
        widths = -np.log(np.maximum(abs(self.factors), 1e-12)) / self.interval
        # Each line's peak, as one even node would count it if it fell there.
        peaks = np.sum(abs(self.modes) ** 2, axis=1) / widths**2 * spacing / (2 * np.pi * self.interval)
        sharp = (widths < 2 * spacing) & (peaks > _FAINT * _energy(self.samples))
        for centre, width in zip(centres[sharp], widths[sharp], strict=True):
            count = int(np.arcsinh(spacing / (_NODE_SPACING * width)) / _NODE_SPACING)
            nodes.append(centre + width * np.sinh(_NODE_SPACING * np.arange(-count, count + 1)))
        omega = np.unique(np.clip(np.concatenate(nodes), low, high))
        return omega, np.diff(np.r_[low, (omega[1:] + omega[:-1]) / 2, high])


def share_to_come(samples: Complexes, first_free: int) -> float:
    """The energy after the last sample over that before it, if the latest decay goes on."""
    energy = np.sum(abs(samples) ** 2, axis=1)
    length = (len(energy) - first_free) // 3
    if length < 2:
        return np.inf
    earlier, later = energy[-2 * length : -length].sum(), energy[-length:].sum()
    return float(later**2 / (earlier - later) / energy.sum()) if later < earlier else np.inf
