"""Where a run's cells come from, in words."""

from collections.abc import Iterator

import numpy as np

from outcouple.workflow.engines.fdtd.dipoles.run import OpenRun
from outcouple.workflow.engines.fdtd.run import FdtdRun
from outcouple.workflow.engines.fdtd.unit_cell.run import WaveRun


def size_lines(run: FdtdRun) -> Iterator[str]:
    domain, mesh = run.problem.domain, run.problem.mesh
    bounds = mesh.scene.bounds() if mesh else None
    reaches = np.zeros(2) if bounds is None else abs(bounds[:, :2]).max(axis=0)
    for axis, count, step, reach in zip("xy", domain.shape, (domain.dx, domain.dy), reaches, strict=False):
        line = f"{axis}: {count:,} of {step:.4g} nm"
        if not isinstance(run, OpenRun):
            yield f"{line} in the unit cell"
            continue
        structure, absorbers = round(2 * reach / step), 2 * domain.side_absorber
        margins = count - structure - absorbers
        line += f" = {structure:,} of structure + {margins:,} round it + {absorbers} absorbing"
        yield line + ", halved by a mirror plane" * (axis in run.mirrors)
    z, absorbers = np.array(domain.z), domain.bottom_absorber + domain.top_absorber
    core = int(np.sum((z[1:] > domain.core[0]) & (z[1:] <= domain.core[1])))
    height, rest = domain.core[1] - domain.core[0], z.size - 1 - core - absorbers
    layers = f"{core:,} in {height:,.0f} nm of layers"
    yield f"z: {z.size - 1:,} = {layers} + {rest} beyond them + {absorbers} absorbing"
    if isinstance(run, WaveRun):
        yield f"times {len(run.waves)} plane waves, and 2 for complex fields"
