"""Dipoles in a finite structure, as the solver takes them and as a record holds their powers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from outcouple import solver
from outcouple.solver import Box, Dipoles, Grid, Medium, Result, Simulation
from outcouple.solver.arrays import Array, Floats
from outcouple.solver.near_field import static_shares
from outcouple.solver.stepping.simulation import driven_anew
from outcouple.solver.yee.boundaries import Face
from outcouple.workflow.engines.fdtd.grids import CLEAR_CELLS
from outcouple.workflow.engines.fdtd.media import crop, face, z_faces
from outcouple.workflow.engines.fdtd.problem import GridSpec, Problem

if TYPE_CHECKING:
    from outcouple.workflow.engines.fdtd.dipoles.run import OpenRun

_SHORT_PULSE_BANDWIDTH = 0.15
_PICTURE_PIXELS = 600  # a side, at most, in a stored field map


@dataclass(frozen=True)
class Setup:
    run: OpenRun
    medium: Medium  # of the whole domain
    _by_walls: dict[str, Simulation] = field(default_factory=dict)

    @cached_property
    def _solved_part(self) -> tuple[Grid, Medium]:
        return crop(self.run.problem.domain.grid(), self.medium, self.run.first_cells)

    def permittivity(self, region: int) -> float:
        return float(self.run.problem.materials[region].permittivity(self.run.problem.centre).real)

    def monitors(self, source: Dipoles, wavelengths: Floats, absorption: bool) -> dict[str, Any]:
        run, problem = self.run, self.run.problem
        monitors: dict[str, Any] = {"work": solver.DipolePower(source, wavelengths)}
        box = _measuring_box(problem.domain)
        if run.measures.far_field:
            monitors["far_field"] = solver.FarField(
                box, wavelengths, run.measures.both_sides, run.measures.pixel
            )
            if absorption and any(material.is_lossy for material in problem.materials):
                monitors["absorption"] = solver.Absorption(box, wavelengths)
        monitors |= {f"window_{n}": solver.Flux(own, wavelengths) for n, (own, _) in enumerate(_window(run))}
        if run.measures.fields:
            y, z = run.section_planes
            monitors["field_xz"] = solver.FieldMap(Box(y=y), [problem.centre])
            monitors["field_xy"] = solver.FieldMap(Box(z=z), [problem.centre])
        return monitors

    def simulation(self, source: Dipoles, electric: str, monitors: dict[str, Any]) -> Simulation:
        """The mirror planes across the axes in `electric` are electric walls, and the others magnetic."""
        if electric not in self._by_walls:
            self._by_walls[electric] = self._first_simulation(source, electric)
        return driven_anew(self._by_walls[electric], [source], monitors)

    def _first_simulation(self, source: Dipoles, electric: str) -> Simulation:
        run, problem = self.run, self.run.problem
        walls: dict[str, Face] = {axis: "pec" if axis in electric else "pmc" for axis in run.mirrors}
        make = partial(
            Simulation,
            *self._solved_part,
            _pulse(problem),
            [source],
            boundaries=_boundaries(problem, walls),
            kz_squared=problem.kz_squared[run.first_cells[2] :],
        )
        simulation = make()
        return (
            make(time_step=run.time_step) if run.time_step and run.time_step < simulation.dt else simulation
        )

    def arrays(self, result: Result, absorption: bool) -> dict[str, Array]:
        """The powers in the solved part, with their axes and the field maps."""
        run = self.run
        arrays: dict[str, Array] = {"purcell": result["work"]}
        if run.measures.far_field:
            radiation = result["far_field"]
            arrays.update(top=radiation.top, bottom=radiation.bottom, guided=radiation.guided)
            arrays.update(cumulative=radiation.cumulative, normal=radiation.intensity[:, 0].mean(axis=-1))
            arrays.update(theta_deg=radiation.theta_deg, phi_deg=radiation.phi_deg)
            if run.measures.both_sides:
                arrays.update(zones=radiation.zones, normals=radiation.polarised[..., 0, :].mean(axis=-1))
            if run.measures.pixel:
                own, nine = radiation.imaged.swapaxes(0, 1)
                arrays.update(pixel=own, neighbours=nine - own)
            if run.measures.fields:
                name = "polarised" if run.measures.both_sides else "intensity"
                arrays[name] = getattr(radiation, name).astype(np.float32)
            if absorption:
                inside = result.monitors.get("absorption", 0 * radiation.absorbed)
                arrays.update(flux=radiation.flux, outside=radiation.absorbed, inside=inside)
        if squares := _window(run):
            arrays["window"] = np.sum([own * result[f"window_{n}"] for n, (_, own) in enumerate(squares)], 0)
        for plane in ("xz", "xy") if run.measures.fields else ():
            arrays.update(_field_picture(run, plane, result[f"field_{plane}"]))
        return arrays

    def near_field(self, source: Dipoles, host: int) -> Floats:
        """[dipole, region]: what the host's material takes from the near field, over what its bulk would."""
        problem = self.run.problem
        grid, boundaries = problem.domain.grid(), _boundaries(problem, {})
        whole = Simulation(
            grid, self.medium, _pulse(problem), [source], {}, boundaries, kz_squared=problem.kz_squared
        )
        is_host = [own == problem.materials[host] for own in problem.materials]
        return np.asarray(static_shares(whole, source) * is_host)


def _boundaries(problem: Problem, walls: dict[str, Face]) -> solver.Boundaries:
    """`walls` take the place of the low faces, by axis."""
    side, (bottom, top) = face(problem, problem.domain.side_absorber), z_faces(problem)
    return solver.Boundaries(
        (walls.get("x", side), side), (walls.get("y", side), side), (walls.get("z", bottom), top)
    )


def _pulse(problem: Problem) -> solver.Pulse:
    """Shorter than the band needs, unless that would ring a pole, or waves that the grid cannot carry."""
    pulse, domain = solver.Pulse.covering(problem.wavelengths), problem.domain
    resolved = problem.centre / problem.highest_index >= 6 * max(domain.dx, domain.dy, _core_step(domain))
    if resolved and not any(material.poles for material in problem.materials):
        return replace(pulse, bandwidth=max(pulse.bandwidth, _SHORT_PULSE_BANDWIDTH))
    return pulse


def _core_step(domain: GridSpec) -> float:
    z = np.array(domain.z)
    return float(np.diff(z)[(z[1:] >= domain.core[0]) & (z[1:] <= domain.core[1])].max())


def _measuring_box(domain: GridSpec) -> Box:
    """Round the core, as wide as the absorbers allow. Mirror planes and the wall cut it where they are."""
    x, y = (
        (n // 2 - domain.side_absorber - CLEAR_CELLS) * step
        for n, step in ((domain.nx, domain.dx), (domain.ny, domain.dy))
    )
    return Box((-x, x), (-y, y), domain.core)


def _window(run: OpenRun) -> list[tuple[Box, float]]:
    """Squares with their edges on nodes, and the shares that interpolate between them by area."""
    if not run.measures.window:
        return []
    domain, (width, height) = run.problem.domain, run.measures.window
    inner, outer = (
        [step * max(1, rounded(round(width / 2 / step, 6))) for step in (domain.dx, domain.dy)]
        for rounded in (math.floor, math.ceil)
    )
    small, large = (4 * x * y for x, y in (inner, outer))
    if inner == outer:
        shares = [(outer, width**2 / large)]
    else:
        share = (width**2 - small) / (large - small)
        shares = [(inner, 1 - share), (outer, share)]
    return [(Box((-x, x), (-y, y), height), share) for (x, y), share in shares]


def _field_picture(run: OpenRun, plane: str, fields: solver.Fields) -> dict[str, Array]:
    """|E|² on a plane, unfolded across the mirror planes."""
    values = (abs(fields.values[0]) ** 2).sum(axis=0).squeeze(axis=1 if plane == "xz" else 2)
    picture: dict[str, Array] = {}
    for index, axis in enumerate(plane):
        nodes: Floats = getattr(fields, axis)
        if axis in run.mirrors:
            order = np.r_[nodes.size - 1 : 0 : -1, : nodes.size]
            nodes, values = np.r_[-nodes[:0:-1], nodes], values.take(order, axis=index)
        kept = np.arange(0, nodes.size, math.ceil(nodes.size / _PICTURE_PIXELS))
        picture[f"field_{plane}_{axis}"], values = nodes[kept], values.take(kept, axis=index)
    return {**picture, f"field_{plane}": values.astype(np.float32)}
