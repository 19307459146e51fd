"""The fewest dipole runs that give an ensemble, and the bulk runs that normalise them."""

import math
from bisect import bisect_right
from functools import lru_cache

from outcouple.geometry import Layers, clearance
from outcouple.solver.materials import Material
from outcouple.workflow.engines.fdtd.dipoles.run import DipoleRun, Measures
from outcouple.workflow.engines.fdtd.grids import bulk_domain
from outcouple.workflow.engines.fdtd.media import FittedDevice
from outcouple.workflow.engines.fdtd.problem import GridSpec, Problem
from outcouple.workflow.engines.fdtd.recipe import Ensemble, Term
from outcouple.workflow.led.device import refractive_index
from outcouple.workflow.led.symmetry import Operation, dihedral_group, mirror_group
from outcouple.workflow.led.well import ROUND_FOLDS, Point, Well

POCKET_RADIUS = 30.0


class DipolePlanner:
    """Collects the runs of one structure on one grid."""

    def __init__(self, device: FittedDevice, problem: Problem, measures: Measures, shares: Point) -> None:
        self.runs: dict[tuple[Point, str], DipoleRun] = {}
        self.bulk: dict[tuple[Point, str], DipoleRun] = {}
        self._device, self._problem, self._measures = device, problem, measures
        self._shares = shares
        self._mirrors = self._symmetries()
        self._group = mirror_group(frozenset(self._mirrors))

    def _symmetries(self) -> set[str]:
        """Those that the scene and the grid share."""
        domain = self._problem.domain
        is_square = (domain.dx, domain.nx) == (domain.dy, domain.ny)
        return {name for name in self._device.scene.symmetries() if name != "xy" or is_square}

    def ensemble(self, well: Well) -> Ensemble:
        shares = self._shares
        if well.is_round:
            # Round a ring an x dipole is radial as often as it is tangential.
            shares = ((shares[0] + shares[1]) / 2,) * 2 + (shares[2],)
        gaps = clearance(self._device.scene, well.sites, stencil_reach(self._problem.domain, well)).tolist()
        hosts = well.hosts.tolist()
        terms = []
        for site, (x, y, z) in enumerate(well.sites.tolist()):
            for axis, share in zip("xyz", shares, strict=True):
                if not share:
                    continue
                lateral, solved_axis, operation = _representative(x, y, axis, self._group, well.is_round)
                dipole = ((*lateral, z), solved_axis)
                if dipole not in self.runs:
                    self._add(*dipole, hosts[site], gaps[site])
                terms.append(
                    Term(
                        site=site,
                        share=share,
                        run=self.runs[dipole].key,
                        bulk=self.bulk[dipole].key,
                        operation=operation,
                    )
                )
        return Ensemble(sites=well.sites.tolist(), weights=well.weights.tolist(), terms=tuple(terms))

    def _add(self, position: Point, axis: str, host: int, gap: float) -> None:
        problem = self._problem
        steps, offsets = place_in_cell(problem.domain, position)
        order = stencil_order(steps, gap)
        material = problem.materials[host]
        self.runs[position, axis] = DipoleRun(
            problem=problem,
            position=position,
            axis=axis,
            order=order,
            mirrors="".join(
                a for a, at in zip("xy", position, strict=False) if at == 0 and a in self._mirrors
            ),
            pocket=POCKET_RADIUS if material.is_lossy else 0.0,
            measures=self._measures,
        )
        self.bulk[position, axis] = _bulk_run(
            material, steps, offsets, axis, order, problem.wavelengths, problem.centre, problem.time_step
        )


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


def stencil_reach(domain: GridSpec, well: Well) -> float:
    """How far from a site an interface can matter."""
    return 2 * max(max(place_in_cell(domain, (0, 0, z))[0]) for z in set(well.sites[:, 2].tolist()))


def stencil_order(steps: Point, gap: float) -> int:
    """Four points an axis, unless they would reach across an interface."""
    return 4 if gap >= 2 * max(steps) - 1e-6 else 2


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
) -> DipoleRun:
    # Space is isotropic, so the axes are put in one order: the dipole's own first.
    own = "xyz".index(axis)
    others = sorted((steps[a], offsets[a]) for a in range(3) if a != own)
    sorted_steps, (x, y, z) = zip((steps[own], offsets[own]), *others, strict=True)
    domain = bulk_domain(sorted_steps, centre / refractive_index(host, centre).real)
    host = host.without_loss(centre)
    problem = Problem(
        domain=domain, layers=Layers(), materials=(host,), wavelengths=wavelengths, centre=centre
    )
    mirrors = "".join(name for name, offset in zip("xyz", (x, y, z), strict=True) if offset == 0)
    # Rounded, so that nearly equal time steps share a run.
    time_step = float(f"{min(time_step, problem.time_step):.3g}")
    return DipoleRun(
        problem=problem, position=(x, y, z), axis="x", order=order, mirrors=mirrors, time_step=time_step
    )
