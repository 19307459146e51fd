"""What a well's dipoles would radiate in their unbounded hosts, and lose from their near fields."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from outcouple.solver import Dipoles, Execution
from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.fdtd.dipoles.powers import Bulk
from outcouple.workflow.engines.fdtd.dipoles.simulation import Setup
from outcouple.workflow.engines.fdtd.whole_well.sources import Sources

if TYPE_CHECKING:
    from outcouple.workflow.engines.fdtd.whole_well.run import Sheet

_WALL_CELLS = 3  # further from a wall, the near field is that of the flat stack
_NEAR_FIELD_POINTS = 16, 600  # beside the walls: the fewest and the most


def well_bulk(sources: Sources, setup: Setup, execution: Execution) -> Bulk:
    """Of all sheets at their strengths."""
    alone, records = replace(execution, communicator=None, devices=1), {}
    radiated = near = np.zeros(())
    for sheet in sources.run.sheets:
        for run in sheet.bulk:
            if run.key not in records:
                records[run.key] = run.solve(lambda _: Path(), alone)
        solved = [record for run in sheet.bulk if (record := records[run.key])]
        own = Bulk.of(solved, np.ones(1))
        excess = float(np.array(sources.run.weights) @ (own.near[:, 0] / own.radiated))
        shares = (
            _near_field(sources, setup, sheet, excess)
            if excess
            else np.zeros(len(sources.run.problem.materials))
        )
        radiated, near = (
            radiated + sheet.strength * own.radiated,
            near + sheet.strength * own.near * shares,
        )
    return Bulk(radiated, near)


def _near_field(sources: Sources, setup: Setup, sheet: Sheet, excess: float) -> Floats:
    """[region]: its mean over the sheet, from enough points for about 0.2% of the bulk's power."""
    domain, scene = sources.run.problem.domain, sources.run.scene
    points = sheet.area.spread(scene, 20_000)[0]
    points = sources.snapped(sheet, points[sources.emits(sheet, points)])
    distances = sheet.area.wall_distance(scene, points)
    points, beside = (
        points[np.argsort(distances)],
        int(np.sum(distances < _WALL_CELLS * max(domain.dx, domain.dy))),
    )
    count = int(np.clip((100 * excess * beside / len(points)) ** 2, *_NEAR_FIELD_POINTS))
    mean = np.zeros(len(sources.run.problem.materials))
    for part, size in ((points[:beside], count), (points[beside:], 8)):
        if len(part):
            chosen = part[((np.arange(size) + 0.5) / size * len(part)).astype(int)]
            positions = np.column_stack([chosen, np.full(size, sheet.area.z)])
            moment = np.eye(3)["xyz".index(sheet.axis)]
            source = Dipoles(positions, moment, order=sources.run.order, host=sheet.permittivity)
            mean += setup.near_field(source, sheet.area.hosts[0]).mean(axis=0) * len(part) / len(points)
    return mean
