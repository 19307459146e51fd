"""A Yee solver in plain NumPy and double precision: the reference for both back ends.

It takes the absorbers' tables and the sources' currents from the product. Walls, Bloch phases, materials,
poles and the full tensor are written out afresh from the equations, on whole arrays.
"""

from itertools import product

import numpy as np

from outcouple.solver.parallel.execution import Execution
from outcouple.solver.parallel.ranks import Ranks
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.stepping.state import Solve
from outcouple.solver.stepping.stopping import Steps
from outcouple.solver.yee import absorbers


def product_fields(simulation, steps, **execution):
    """The product's fields after some steps, as [member, component, x, y, z]."""
    settings = Execution(**execution)
    ranks = Ranks(settings.communicator)
    solve = Solve(simulation, Steps(steps), settings, ranks)
    while not solve.finished:
        solve.advance()
    domain = solve.domain
    fields = np.zeros((domain.members, 6, *(axis.size for axis in domain.axes)), complex)
    for slab in solve.slabs:
        planes, row, nz = slab.size
        lanes = slab.to_host(slab.fields).reshape(domain.members, domain.parts, planes, -1, nz, row)
        values = np.tensordot([1, 1j][: domain.parts], lanes, (0, 1))[:, 1:-1, ..., : domain.axes[1].size]
        fields[:, list(domain.components), slab.span.start : slab.span.stop] = values.transpose(0, 2, 1, 4, 3)
    return ranks.total(fields) * solve.excitation.scale


def plain_fields(simulation, steps):
    return np.array([_member(simulation, member, steps) for member in range(simulation._domain.members)])


def _along(values, axis):
    return values.reshape([-1 if a == axis else 1 for a in range(3)])


def _off_diagonal(domain, member, weights, inverse_gain):
    """The function from the diagonal change of E to the rest of it."""
    tensor, axes, materials = domain.medium.off_diagonal, domain.axes, domain.medium.materials
    if tensor is None:
        return lambda change: 0
    whole, instant, metal = np.tensordot(
        np.transpose([(m.permittivity(460.0).real, m.eps_inf, m.is_metal(460.0)) for m in materials]),
        weights,
        1,
    )
    factor, volume = whole / instant * (metal == 0), np.ones_like(whole)
    for c, a in product(range(3), repeat=2):
        index, (low, high) = np.arange(axes[a].size), axes[a].interior
        is_held = (index == 0) & (a != c) & (axes[a].faces[0] == "pec")
        factor[c] *= _along((low <= index) & (index < high) & ~is_held, a)
        volume[c] *= _along(axes[a].widths(a == c)[index], a)
    entries = tensor.rows[tensor.row_of].transpose(2, 3, 0, 4, 1) * volume[:, None]

    def beside(values, c, b, ahead, behind, phases=False):
        for a, way in [(c, 1)] * ahead + [(b, -1)] * behind:
            wrapped = (domain.period_phases[member, a] ** way if phases else 1) * axes[a].periodic
            ends = np.arange(axes[a].size) == (axes[a].size - 1 if way > 0 else 0)
            values = np.roll(values, -way, a) * _along(np.where(ends, wrapped, 1), a)
        return values

    links = {}
    for c, n, *sides in product(range(3), *[(0, 1)] * 3):
        link = c, (b := (c + 1 + n) % 3), *sides
        links[link] = (
            (entries[c, n] + beside(entries[b, 1 - n], *link)) / 8 * factor[c] * beside(factor[b], *link)
        )
    scale, sums = np.sqrt(inverse_gain / volume), np.zeros_like(volume)
    for link, values in links.items():
        sums[link[0]] += abs(values) * scale[link[0]] * beside(scale[link[1]], *link) / 0.9
    for link in links:
        links[link] /= (
            np.maximum(np.maximum(sums[link[0]], beside(sums[link[1]], *link)), 1) * volume[link[0]]
        )

    def rest(change):
        total = np.zeros_like(change)
        for link, values in links.items():
            total[link[0]] += values * beside((change * inverse_gain)[link[1]], *link, phases=True)
        return total

    return rest


def _member(simulation, member, steps):
    domain = simulation._domain
    dt, axes, medium = domain.dt, domain.axes, domain.medium
    shape = [axis.size for axis in axes]
    omega = 2 * np.pi * domain.waveform.centre
    tables = [absorbers.axis_table(axis, domain.face_indices(a), omega, dt) for a, axis in enumerate(axes)]
    # As stored: a UPML integrates, which would magnify the rounding of its own coefficients.
    tables = [table.astype(np.float32).astype(float) for table in tables]
    cells = [np.minimum(i.ravel(), n - 1) for i, n in zip(np.indices(shape), domain.grid.shape, strict=True)]
    weights = np.array([medium.at(c, *cells).T.reshape(-1, *shape) for c in range(3)]).swapaxes(0, 1)
    pairs = list(zip(weights, medium.materials, strict=True))
    eps = sum(w * m.eps_inf for w, m in pairs)
    sigma = sum(w * m.conductivity for w, m in pairs)
    for c in range(3):
        for a, axis in enumerate(axes):
            sigma[c] += eps[c] * _along(absorbers.added_loss(axis, a == c, domain.face_indices(a)), a)
    open_to_fields = sum(w * m.perfect_conductor for w, m in pairs) == 0
    poles = [[w, pole, 0, 0] for w, m in pairs for pole in m.poles]  # with P now, and a step ago
    memory, rest = {}, _off_diagonal(domain, member, weights, eps + sigma * dt / 2)

    def filtered(values, key, decay, feed, gain):
        psi = memory.get(key, 0)
        memory[key] = decay * psi + feed * values
        return gain * values + psi

    def derivative(values, a, field, c):
        phase = domain.period_phases[member, a] * axes[a].periodic
        first, last = np.take(values, [0], a), np.take(values, [-1], a)
        ends = {"append": first * phase} if field else {"prepend": last * np.conj(phase)}
        lines = [_along(line, a) for line in tables[a][field]]
        result = np.diff(values, axis=a, **ends) * lines[absorbers.INVERSE]
        if absorbers.is_uniaxial(axes[a]):
            return result
        return filtered(result, (field, a, c), lines[absorbers.DECAY], lines[absorbers.FEED], 1)

    def curl(other, field):
        result = []
        for c in range(3):
            p, q = (c + 1) % 3, (c + 2) % 3
            values = derivative(other[q], p, field, c) - derivative(other[p], q, field, c)
            for a in (a for a in range(3) if absorbers.is_uniaxial(axes[a])):
                first = absorbers.NORMAL_DECAY if a == c else absorbers.DECAY
                values = filtered(
                    values, (field, a, c), *(_along(v, a) for v in tables[a][field, first:][:3])
                )
            result.append(values)
        return np.array(result)

    excitation = Excitation(domain, simulation.sources)
    taps = excitation.taps
    kick = np.zeros((3, *shape), complex)
    np.add.at(kick, (taps.component, taps.i, taps.j, taps.k), excitation.changes[member] * excitation.scale)
    waveform = domain.waveform if domain.bloch is None else domain.waveform.analytic
    e, h = np.zeros((2, 3, *shape), complex)
    for step in range(steps):
        h = h - curl(e, 1)
        change = curl(h, 0) + kick * waveform(np.array([(step + 0.5) * dt]))
        for state in poles:
            w, pole, now, before = state
            friction = pole.damping * dt / 2
            force = dt**2 * (pole.strength * w * e - pole.resonance**2 * now)
            state[2:] = (2 * now - (1 - friction) * before + force) / (1 + friction), now
            change -= state[2] - now
        change = open_to_fields * (change - sigma * dt * e) / (eps + sigma * dt / 2)
        e = e + change + rest(change)
    return np.concatenate([e, h])
