"""A dipole run for the solver. Its record holds the powers of a unit dipole in the whole structure."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from outcouple import solver
from outcouple.solver import Box, Result, Simulation
from outcouple.solver.arrays import Array, Floats
from outcouple.solver.yee.boundaries import Face
from outcouple.workflow.engines.fdtd.grids import CLEAR_CELLS
from outcouple.workflow.engines.fdtd.media import crop, effort_of, face, load_medium, z_faces
from outcouple.workflow.engines.fdtd.problem import GridSpec, Problem
from outcouple.workflow.led.record import Record

if TYPE_CHECKING:
    from outcouple.workflow.engines.fdtd.dipoles.run import DipoleRun

_SHORT_PULSE_BANDWIDTH = 0.15
_PICTURE_PIXELS = 600  # a side, at most, in a stored field map


def dipole_simulation(run: DipoleRun, voxels_path: Path | None) -> Simulation:
    problem, domain = run.problem, run.problem.domain
    grid, medium = crop(domain.grid(), load_medium(problem, voxels_path), run.first_cells)
    if run.pocket:
        medium = medium.with_pocket(grid, run.position, run.pocket, problem.centre)
    dipole = solver.Dipole(run.position, run.axis, order=run.order)
    monitors: dict[str, Any] = {"work": solver.DipolePower(dipole, problem.wavelengths)}
    box = _measuring_box(domain)
    if run.measures.far_field:
        monitors["far_field"] = solver.FarField(box, problem.wavelengths, run.measures.both_sides)
    if run.measures.absorption and any(material.is_lossy for material in problem.materials):
        monitors["absorption"] = solver.Absorption(box, problem.wavelengths)
    for index, (square, _) in enumerate(_windows(run)):
        monitors[f"window_{index}"] = solver.Flux(square, problem.wavelengths)
    if run.measures.fields:
        y, z = run.section_planes
        monitors["field_xz"] = solver.FieldMap(Box(y=y), [problem.centre])
        monitors["field_xy"] = solver.FieldMap(Box(z=z), [problem.centre])

    def faces(axis: str, low: Face, high: Face) -> tuple[Face, Face]:
        mirror: Face = "pec" if axis == run.axis else "pmc"
        return mirror if axis in run.mirrors else low, high

    side = face(problem, domain.side_absorber)
    boundaries = solver.Boundaries(
        faces("x", side, side), faces("y", side, side), faces("z", *z_faces(problem))
    )
    pulse = _pulse(problem)
    simulation = Simulation(grid, medium, pulse, [dipole], monitors, boundaries)
    if run.time_step and run.time_step < simulation.dt:
        return Simulation(grid, medium, pulse, [dipole], monitors, boundaries, time_step=run.time_step)
    return simulation


def dipole_record(run: DipoleRun, simulation: Simulation, result: Result) -> Record:
    images, regions = 2 ** len(run.mirrors), len(run.problem.materials)
    powers: dict[str, Array] = {"purcell": result["work"]}
    arrays: dict[str, Array] = {"wavelengths": np.array(run.problem.wavelengths)}
    if run.measures.far_field:
        radiation = result["far_field"]
        powers.update(top=radiation.top, bottom=radiation.bottom, guided=radiation.guided)
        powers.update(cumulative=radiation.cumulative, normal=radiation.intensity[:, 0].mean(axis=-1))
        arrays.update(theta_deg=radiation.theta_deg, phi_deg=radiation.phi_deg)
        if run.measures.both_sides:
            powers.update(zones=radiation.zones, normals=radiation.polarised[..., 0, :].mean(axis=-1))
        if run.measures.fields:
            name = "polarised" if run.measures.both_sides else "intensity"
            powers[name] = getattr(radiation, name).astype(np.float32)
        if run.measures.absorption:
            inside = result["absorption"] if "absorption" in simulation.monitors else 0.0
            # The materials after the regions are those of the pocket, and absorb nothing.
            powers["absorbed"] = (radiation.absorbed + inside)[:, :regions]
    if windows := _windows(run):
        powers["window"] = np.sum(
            [share * result[f"window_{n}"] for n, (_, share) in enumerate(windows)], axis=0
        )
    arrays.update({name: values / images for name, values in powers.items()})
    if run.measures.fields:
        for plane in ("xz", "xy"):
            arrays.update(_field_picture(run, plane, result[f"field_{plane}"]))
    return Record(effort_of(result), arrays)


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


def _windows(run: DipoleRun) -> list[tuple[Box, float]]:
    """Squares with their edges on nodes, and the shares that interpolate between them by area."""
    if run.measures.window is None:
        return []
    (width, height), domain = run.measures.window, run.problem.domain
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


def _field_picture(run: DipoleRun, plane: str, fields: solver.Fields) -> dict[str, Array]:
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
