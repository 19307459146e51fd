"""Cross-sections of a device as the solver saw it, with the field of one of its dipoles."""

from typing import Literal

import numpy as np

from outcouple.geometry import Voxels
from outcouple.workflow.engines.fdtd.dipoles.run import DipoleRun
from outcouple.workflow.engines.fdtd.recipe import FdtdRecipe
from outcouple.workflow.engines.fdtd.whole_well.run import WellRun
from outcouple.workflow.engines.interface import Files
from outcouple.workflow.led.device import refractive_index
from outcouple.workflow.led.emission import Section
from outcouple.workflow.led.record import Record


def cross_sections(recipe: FdtdRecipe, files: Files, block_depth: float = 0.0) -> list[Section]:
    """A vertical and a horizontal plane through the structure, lit by the well or by one of its dipoles."""
    ensemble = recipe.main.crystal or recipe.main.flat
    assert ensemble
    runs = [run for term in ensemble.terms if isinstance(run := recipe.runs[term.run], DipoleRun | WellRun)]
    run = min(runs, key=lambda run: (abs(run.position[1]), abs(run.position[0])))
    record, problem, domain = Record.read(files(run.key), fields_too=True), run.problem, run.problem.domain
    voxels = Voxels.open(files(problem.voxels.key)) if problem.voxels else None
    metal = np.array([material.is_metal(problem.centre) for material in problem.materials])
    indices = np.array([refractive_index(material, problem.centre).real for material in problem.materials])
    nodes = dict(zip("xyz", domain.grid().nodes, strict=True))
    side = (domain.side_absorber,) * 2
    absorbers = {"x": side, "y": side, "z": (domain.bottom_absorber, domain.top_absorber)}
    x, y, z = run.position
    row, height = run.section_planes
    # Where a well's y dipoles are the images of its x dipoles, they are not solved.
    along = "".join(sorted({own.axis for own in (run.sheets if isinstance(run, WellRun) else [run])}))
    sections = []
    planes: tuple[Literal["xz", "xy"], ...] = ("xz", "xy")
    for plane in planes:
        places, kept, cells = [], [], []
        for axis in plane:
            stored, (low, high) = record[f"field_{plane}_{axis}"], absorbers[axis]
            kept.append(np.flatnonzero((nodes[axis][low] <= stored) & (stored <= nodes[axis][-1 - high])))
            places.append(stored[kept[-1]])
            # The node on a wall at the top has no cell above it.
            cells.append(np.searchsorted(nodes[axis][:-2], places[-1] - 1e-6))
        if voxels:
            whole = voxels.section(1, row) if plane == "xz" else voxels.section(2, height)
            fill = whole[:, cells[0][:, None], cells[1]]
        else:
            heights = places[1] if plane == "xz" else np.full(places[1].size, z)
            fill = np.eye(metal.size)[:, np.tile(problem.layers.region_at(heights), (places[0].size, 1))]
        clear = np.tensordot(~metal[: len(fill)], fill, 1)
        index = np.tensordot((indices * ~metal)[: len(fill)], fill, 1) / np.where(clear > 0.5, clear, np.nan)
        field = record[f"field_{plane}"][np.ix_(*kept)]
        v, dipole = (places[1] - block_depth, z - block_depth) if plane == "xz" else (places[1], y)
        star, sheet = (
            ((x, dipole), None) if isinstance(run, DipoleRun) else (None, dipole if plane == "xz" else None)
        )
        cut, source = (row, y) if plane == "xz" else (height - block_depth, z - block_depth)
        sections.append(Section(plane, places[0], v, index, field, star, sheet, cut, source, along))
    return sections
