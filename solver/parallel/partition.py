"""Memory and cost, and how the planes are dealt out among slabs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.backends.slab import MOST_KICKED
from outcouple.solver.errors import DeviceError, SetupError
from outcouple.solver.yee.absorbers import filtered_ends, is_uniaxial
from outcouple.solver.yee.coefficients import memory_rows_by_material
from outcouple.solver.yee.domain import Domain

# The asynchronous step needs two edges whose H planes do not overlap.
FEWEST_PLANES = 3
FASTEST_OVER_LEAST = 2 + MOST_KICKED  # the most that any of `scheme_bytes` takes, over the least
_COUPLED_BYTES = 80  # for each entry off the diagonal: the samples that it couples, and their links


def memory_needed(
    shape: Sequence[int], *, pole_share: float = 0.0, monitor_values: float = 0.0, lanes: int = 1
) -> int:
    """Roughly the least bytes that a 3-D solve with 10-cell absorbers takes.

    `pole_share` is the mean number of poles in a cell, `monitor_values` the monitors' samples times their
    wavelengths, and `lanes` twice the members of a Bloch batch.
    """
    cells = float(np.prod(shape, dtype=float))
    absorbing = sum(min(1.0, 24 / n) for n in shape)
    return int(lanes * cells * (24 + 16 * absorbing + 24 * pole_share) + 24 * monitor_values)


def plane_bytes(domain: Domain) -> tuple[Floats, Floats]:
    """For each x plane, the bytes of its fields, and of its absorbers, poles and couplings.

    The step is bound by memory traffic, so their sum is also the plane's cost.
    """
    x, y, z = domain.axes
    plane = 4.0 * y.size * z.size * domain.members * domain.parts
    filters = [2 * (3 if is_uniaxial(axis) else 2) for axis in domain.axes]
    low, high = filtered_ends(x)
    index = np.arange(x.size)
    memories = filters[0] * ((index < low) | (index >= x.size - high)).astype(float)
    memories += sum(filters[a] * sum(filtered_ends(domain.axes[a])) / domain.axes[a].size for a in (1, 2))
    poles = (domain.medium.row_contents @ memory_rows_by_material(domain))[domain.medium.row_of].mean(axis=1)
    memories += sum(c < 3 for c in domain.components) * poles[np.minimum(index, x.cells - 1)]
    memories *= plane
    if tensor := domain.medium.off_diagonal:
        entries = tensor.counts[tensor.row_of].sum(axis=1)
        memories += (_COUPLED_BYTES + 16 * domain.members * domain.parts) * entries[
            np.minimum(index, x.cells - 1)
        ]
    return np.full(x.size, plane * len(domain.components)), memories


def scheme_bytes(fields: Floats, memories: Floats, monitors: Floats) -> dict[str, Floats]:
    """What each scheme holds of each plane."""
    in_place = fields + memories + monitors
    return {
        "two-pass": in_place,
        "fused": in_place + fields + memories / 2,
        "two-step": in_place + (1 + MOST_KICKED) * fields + memories,
    }


def deal(cost: Floats, memory: Floats, speeds: Sequence[float], room: Sequence[float]) -> list[range]:
    """Cut the planes so that the slabs finish together, and each fits in the bytes that it has room for."""
    count, planes = len(speeds), cost.size
    if count == 1 and memory.sum() <= room[0]:
        return [range(planes)]
    if count > 1 and planes < FEWEST_PLANES * count:
        most = max(1, planes // FEWEST_PLANES)
        raise SetupError(f"{planes} cells along x cannot be cut into {count} slabs: use at most {most}.")
    spent, held = (np.concatenate([[0], np.cumsum(values)]) for values in (cost, memory))

    def cuts(seconds: float) -> list[int]:
        """Each slab takes all that it can hold and do in that time."""
        found = [0]
        for n, (speed, free) in enumerate(zip(speeds, room, strict=True)):
            start = found[-1]
            by_time = np.searchsorted(spent, spent[start] + seconds * speed, side="right") - 1
            by_room = np.searchsorted(held, held[start] + free, side="right") - 1
            latest = planes - FEWEST_PLANES * (count - n - 1)
            found.append(int(min(max(min(by_time, by_room), start + FEWEST_PLANES), latest)))
        return found

    low, high = 0.0, 2 * spent[-1] / min(speeds)
    widest = cuts(high)
    if widest[-1] < planes or np.any(np.diff(held[widest]) > room):
        raise DeviceError(
            f"The problem needs {memory.sum() / 2**30:.1f} GiB, and {sum(room) / 2**30:.1f} GiB is free. "
            "Use larger cells, a smaller domain, fewer wavelengths or more devices."
        )
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (low, middle) if cuts(middle)[-1] == planes else (middle, high)
    found = cuts(high)
    return [range(start, stop) for start, stop in pairwise(found)]
