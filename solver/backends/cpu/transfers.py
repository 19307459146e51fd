"""The small loops round the update: sources, incident lines, sampling and sums. `Slab` gives each formula."""

import numpy as np

from outcouple.solver.arrays import Array
from outcouple.solver.backends.cpu.update import compiled


@compiled()
def inject(
    fields: Array, members: Array, index: Array, weights: Array, signal: Array, signals: Array
) -> None:
    parts = weights.shape[1]
    for member in members:
        for part in range(parts):
            for tap in range(index.size):
                for p in range(parts):
                    change = weights[member, part, tap, p] * signals[signal[tap] + p]
                    fields[member * parts + part, index[tap]] += change


@compiled()
def step_line(gains: Array, fields: Array, signals: Array, first: int) -> None:
    cells = gains.size // 2 - 1
    e, h = fields[first : first + cells + 1], fields[first + cells + 1 : first + 2 * cells + 1]
    for step in range(signals.shape[0]):
        for m in range(cells + 1):
            signals[step, first + m] = e[m]
        for m in range(cells):
            h[m] -= gains[cells + 1 + m] * (e[m + 1] - e[m])
            signals[step, first + cells + 1 + m] = h[m]
        neighbour = e[cells - 1]
        for m in range(1, cells):
            e[m] -= gains[m] * (h[m] - h[m - 1])
        e[0] = signals[step, 1]
        e[cells] = neighbour + gains[-1] * (e[cells - 1] - e[cells])


@compiled()
def sample(
    fields: Array,
    members: Array,
    first: Array,
    index: Array,
    weight: Array,
    turn: Array,
    phases: Array,
    out: Array,
) -> None:
    is_complex = fields.shape[0] > phases.shape[0]
    for member in members:
        for slot in range(first.size - 1):
            total = 0j
            for tap in range(first[slot], first[slot + 1]):
                if is_complex:
                    value = complex(fields[2 * member, index[tap]], fields[2 * member + 1, index[tap]])
                    total += weight[tap] * phases[member, turn[tap]] * value
                else:
                    total += weight[tap] * fields[member, index[tap]]
            out[member, 0, slot] = total.real
            if is_complex:
                out[member, 1, slot] = total.imag


@compiled()
def note_changes(fields: Array, lanes: Array, index: Array, before: Array, changed: Array) -> None:
    for lane in lanes:
        for n in range(index.size):
            now = fields[lane, index[n]]
            changed[lane, n], before[lane, n] = now - before[lane, n], now


@compiled()
def couple(
    fields: Array,
    members: Array,
    index: Array,
    before: Array,
    changed: Array,
    first: Array,
    neighbour: Array,
    weight: Array,
    turn: Array,
    phases: Array,
) -> None:
    parts = fields.shape[0] // phases.shape[0]
    for member in members:
        lane = member * parts
        for n in range(index.size):
            real = imaginary = np.float32(0)
            for link in range(first[n], first[n + 1]):
                a = weight[link] * changed[lane, neighbour[link]]
                if parts == 1:
                    real += a
                else:
                    b, phase = weight[link] * changed[lane + 1, neighbour[link]], phases[member, turn[link]]
                    real += phase.real * a - phase.imag * b
                    imaginary += phase.real * b + phase.imag * a
            before[lane, n] += real
            fields[lane, index[n]] = before[lane, n]
            if parts == 2:
                before[lane + 1, n] += imaginary
                fields[lane + 1, index[n]] = before[lane + 1, n]


@compiled(fastmath=True)
def accumulate(samples: Array, members: Array, phases: Array, magnetic: Array, spectra: Array) -> None:
    """Works through runs of slots of one field that are short enough to stay in the cache."""
    count, _, parts, slots = samples.shape
    for member in members:
        start = 0
        while start < slots:
            stop = start + 1
            while stop < min(slots, start + 512) and magnetic[stop] == magnetic[start]:
                stop += 1
            for f in range(spectra.shape[1]):
                sums = spectra[member, f, start:stop].view(np.float64)
                for s in range(count):
                    phase = phases[magnetic[start], s, f]
                    for part in range(parts):
                        values = samples[s, member, part, start:stop]
                        for n in range(values.size):
                            sums[2 * n] += phase.real * values[n]
                            sums[2 * n + 1] += phase.imag * values[n]
                        phase *= 1j
            start = stop


@compiled(fastmath=True)
def products(spectra: Array, weights: Array, shift: int, out: Array) -> None:
    for member in range(spectra.shape[0]):
        for f in range(spectra.shape[1]):
            a, b = spectra[member, f], spectra[member, f, shift:]
            for group in range(weights.shape[0]):
                total = 0.0
                for s in range(weights.shape[1]):
                    total += weights[group, s] * (a[s].real * b[s].real + a[s].imag * b[s].imag)
                out[member, f, group] = total


@compiled(fastmath=True)
def sum_of_squares(values: Array) -> float:
    total = 0.0
    for n in range(values.size):
        total += float(values[n]) * float(values[n])
    return total


@compiled()
def copy_halo(
    to: Array, at: int, origin: Array, start: int, count: int, members: Array, phases: Array
) -> None:
    if to.shape[0] == phases.size:
        real, source = to[0, at : at + count], origin[0, start : start + count]
        for n in range(count):
            real[n] = source[n]
        return
    for member in members:
        real, imaginary = to[2 * member, at : at + count], to[2 * member + 1, at : at + count]
        a, b = origin[2 * member, start : start + count], origin[2 * member + 1, start : start + count]
        cos, sin = phases[member].real, phases[member].imag
        for n in range(count):
            real[n], imaginary[n] = cos * a[n] - sin * b[n], cos * b[n] + sin * a[n]
