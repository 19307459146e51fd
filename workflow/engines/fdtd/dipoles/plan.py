"""The fewest dipole runs that give an ensemble, and the bulk runs that normalise them."""

import math
from bisect import bisect_right
from functools import lru_cache

import numpy as np

from outcouple.geometry import Layers, clearance, region_at
from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.materials import Material
from outcouple.workflow.engines.fdtd.dipoles.run import DipoleRun, Measures
from outcouple.workflow.engines.fdtd.grids import bulk_domain
from outcouple.workflow.engines.fdtd.media import FittedDevice
from outcouple.workflow.engines.fdtd.problem import GridSpec, Problem
from outcouple.workflow.engines.fdtd.recipe import Ensemble, Term
from outcouple.workflow.engines.fdtd.stretch import at_solved_wavelengths
from outcouple.workflow.led.device import refractive_index
from outcouple.workflow.led.symmetry import Operation, dihedral_group, mirror_group
from outcouple.workflow.led.well import ROUND_FOLDS, Point, Well

_STENCIL_CELLS = 2  # that four points reach each way
_FAINT_NEAR_FIELD = 2e-3  # of the bulk power: an absorbing host that takes less needs no second bulk run


class DipolePlanner:
    """Collects the runs of one structure on one grid."""

    def __init__(
        self,
        device: FittedDevice,
        problem: Problem,
        measures: Measures,
        shares: Point,
        weights: tuple[float, ...],
    ) -> None:
        self.runs: dict[tuple[Point, str], DipoleRun] = {}
        self.bulk: dict[tuple[Point, str], tuple[DipoleRun, ...]] = {}
        self._device, self._problem, self._measures = device, at_solved_wavelengths(device, problem), measures
        self._shares, self._weights = shares, weights
        self._mirrors = symmetries(device, problem.domain)
        self._group = mirror_group(frozenset(self._mirrors))

    def ensemble(self, well: Well) -> Ensemble:
        shares = self._shares
        if well.is_round:
            # Round a ring an x dipole is radial as often as it is tangential.
            shares = ((shares[0] + shares[1]) / 2,) * 2 + (shares[2],)
        orders = stencil_orders(self._device, self._problem, well.sites).tolist()
        hosts = well.hosts.tolist()
        terms = []
        for site, (x, y, z) in enumerate(well.sites.tolist()):
            for axis, share in zip("xyz", shares, strict=True):
                if not share:
                    continue
                lateral, solved_axis, operation = _representative(x, y, axis, self._group, well.is_round)
                dipole = ((*lateral, z), solved_axis)
                if dipole not in self.runs:
                    self._add(*dipole, hosts[site], orders[site])
                terms.append(
                    Term(
                        site=site,
                        share=share,
                        run=self.runs[dipole].key,
                        bulk=tuple(run.key for run in self.bulk[dipole]),
                        operation=operation,
                    )
                )
        return Ensemble(sites=well.sites.tolist(), weights=well.weights.tolist(), terms=tuple(terms))

    def _add(self, position: Point, axis: str, host: int, order: int) -> None:
        self.runs[position, axis] = DipoleRun(
            problem=self._problem,
            position=position,
            axis=axis,
            order=order,
            host=host,
            mirrors="".join(
                a for a, at in zip("xy", position, strict=False) if at == 0 and a in self._mirrors
            ),
            measures=self._measures,
            weights=self._weights,
        )
        self.bulk[position, axis] = bulk_runs(self._problem, position, axis, order, host)


def symmetries(device: FittedDevice, domain: GridSpec) -> set[str]:
    """Those that the scene and the grid share."""
    is_square = (domain.dx, domain.nx) == (domain.dy, domain.ny)
    return {name for name in device.scene.symmetries() if name != "xy" or is_square}


@lru_cache(maxsize=65536)
def _representative(
    x: float, y: float, axis: str, group: tuple[Operation, ...], is_round: bool
) -> tuple[tuple[float, float], str, Operation]:
    """The dipole that is solved in the place of this one, and the operation that brings it back here."""
    # The sum over two crossed dipoles is the same for any such pair, so on a ring one pair stands for all.
    turn = max(dihedral_group(ROUND_FOLDS) if is_round else (Operation(),), key=lambda op: op.apply(x, y))
    turned = turn.apply(x, y)
    mirror = max(group, key=lambda op: (op.turn_axis(axis) == "x", op.apply(*turned)))
    return mirror.apply(*turned), mirror.turn_axis(axis), mirror.after(turn).inverse


def place_in_cell(domain: GridSpec, position: Point) -> tuple[Point, Point]:
    """The steps at a position, and its distances from the nearest node planes."""
    k = bisect_right(domain.z, position[2]) - 1
    steps = (domain.dx, domain.dy, round(domain.z[k + 1] - domain.z[k], 6))
    local = (position[0], position[1], position[2] - domain.z[k])
    x, y, z = (round(abs(math.remainder(at, step)), 4) for at, step in zip(local, steps, strict=True))
    return steps, (x, y, z)


def stencil_orders(device: FittedDevice, problem: Problem, sites: Floats) -> Ints:
    """Four points per axis for each site, or two where four would reach into a metal."""
    orders = np.full(len(sites), 4)
    is_metal = np.array([material.is_metal(problem.centre) for material in device.materials])
    if not is_metal.any():
        return orders
    cube = np.stack(np.meshgrid(*[np.linspace(-1, 1, 9)] * 3), axis=-1).reshape(-1, 3) * (1 - 1e-6)
    for z in set(sites[:, 2].tolist()):
        reach = _STENCIL_CELLS * np.array(place_in_cell(problem.domain, (0, 0, z))[0])
        own = np.flatnonzero(sites[:, 2] == z)
        limit = float(np.linalg.norm(reach))
        own = own[clearance(device.scene, sites[own], limit) < limit]
        orders[own[is_metal[region_at(device.scene, sites[own, None] + cube * reach)].any(axis=1)]] = 2
    return orders


def bulk_runs(problem: Problem, position: Point, axis: str, order: int, host: int) -> tuple[DipoleRun, ...]:
    """The same dipole in its unbounded host. For one that absorbs: without the loss, and with it."""
    material, (steps, offsets) = problem.materials[host], place_in_cell(problem.domain, position)
    eps, wavelengths = material.permittivity(problem.wavelengths), np.array(problem.wavelengths)
    near_field = 2 * np.pi * eps.imag / abs(eps) ** 2.5 * (wavelengths / (2 * np.pi)) ** 3 / math.prod(steps)
    clear = Material(float(material.permittivity(problem.centre).real))
    cell = np.array([bisect_right(problem.domain.z, position[2]) - 1])
    shared = problem.wavelengths, problem.centre, problem.time_step, float(problem.kz_squared_in(cell)[0])
    return tuple(
        _bulk_run(own, steps, offsets, axis, order, *shared)
        for own in [*[clear] * bool(near_field.max() > _FAINT_NEAR_FIELD), material]
    )


@lru_cache(maxsize=4096)
def _bulk_run(
    host: Material,
    steps: Point,
    offsets: Point,
    axis: str,
    order: int,
    wavelengths: tuple[float, ...],
    centre: float,
    time_step: float,
    kz_squared: float,
) -> DipoleRun:
    # x and y are alike, so they are put in one order: the dipole's own first.
    first, second = sorted(range(2), key=lambda a: ("xy"[a] != axis, steps[a], offsets[a]))
    position = offsets[first], offsets[second], offsets[2]
    domain = bulk_domain(
        (steps[first], steps[second], steps[2]), centre / refractive_index(host, centre).real
    )
    problem = Problem(
        domain=domain,
        layers=Layers(),
        materials=(host,),
        wavelengths=wavelengths,
        centre=centre,
        bulk_kz_squared=kz_squared,
    )
    return DipoleRun(
        problem=problem,
        position=position,
        axis="z" if axis == "z" else "x",
        order=order,
        mirrors="".join(name for name, offset in zip("xyz", position, strict=True) if offset == 0),
        # Rounded, so that nearly equal time steps share a run.
        time_step=float(f"{min(time_step, problem.time_step):.3g}"),
    )
