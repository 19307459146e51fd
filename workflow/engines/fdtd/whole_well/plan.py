"""The run that averages over a whole well."""

import numpy as np

from outcouple.geometry import clearance
from outcouple.workflow.engines.fdtd.dipoles.plan import bulk_runs, stencil_orders, symmetries
from outcouple.workflow.engines.fdtd.dipoles.run import Measures
from outcouple.workflow.engines.fdtd.media import FittedDevice
from outcouple.workflow.engines.fdtd.problem import Problem
from outcouple.workflow.engines.fdtd.recipe import Ensemble, Term
from outcouple.workflow.engines.fdtd.stretch import at_solved_wavelengths
from outcouple.workflow.engines.fdtd.whole_well.run import Sheet, WellRun
from outcouple.workflow.led.area import whole_area
from outcouple.workflow.led.symmetry import Operation
from outcouple.workflow.led.well import AREA_SAMPLES
from outcouple.workflow.study import Spec

_ORDER_POINTS, _NEAREST_POINTS = 2000, 50  # of a well; and of those, the ones that decide the stencil


def well_run(
    spec: Spec,
    device: FittedDevice,
    problem: Problem,
    measures: Measures,
    weights: tuple[float, ...],
) -> tuple[WellRun, Ensemble]:
    problem = at_solved_wavelengths(device, problem)
    mirrors, (x, y, z) = symmetries(device, problem.domain), spec.emitter.shares
    # The y dipoles are then the images of the x dipoles.
    is_swapped = "xy" in mirrors and x == y
    shares = {
        axis: own for axis, own in zip("xyz", (x + y, 0, z) if is_swapped else (x, y, z), strict=True) if own
    }
    areas = [
        (own, size)
        for area in (whole_area(spec, device, depth) for depth in spec.emitter.depth)
        for own in (area.model_copy(update={"hosts": hosts}) for hosts in _by_material(device, area.hosts))
        if (size := own.spread(device.scene, AREA_SAMPLES)[1])
    ]
    sites = np.concatenate([area.sites(device.scene, _ORDER_POINTS) for area, _ in areas])
    sites = sites[np.argsort(clearance(device.scene, sites), kind="stable")[:_NEAREST_POINTS]]
    order, total = int(stencil_orders(device, problem, sites).min(initial=4)), sum(size for _, size in areas)
    steps = {"x": (problem.domain.dx / 2, 0.0), "y": (0.0, problem.domain.dy / 2), "z": (0.0, 0.0)}
    run = WellRun(
        problem=problem,
        position=(0.0, 0.0, areas[0][0].z),
        mirrors="".join(axis for axis in "xy" if axis in mirrors),
        measures=measures.model_copy(
            update={"absorption": True}
        ),  # so that all of its solves record the same
        weights=weights,
        scene=device.scene,
        sheets=tuple(
            Sheet(
                area=area,
                size=float(f"{size:.6g}"),
                axis=axis,
                share=round(share * size / total, 9),
                permittivity=float(problem.materials[area.hosts[0]].permittivity(problem.centre).real),
                bulk=bulk_runs(problem, (*steps[axis], area.z), axis, order, area.hosts[0]),
            )
            for area, size in areas
            for axis, share in shares.items()
        ),
        order=order,
        accuracy=spec.simulation.accuracy,
        seed=spec.simulation.seed,
        cone_deg=spec.outputs.cone if spec.objective_power == "cone" else None,
    )
    images = [Operation(), *[Operation(90, True)] * is_swapped]
    terms = tuple(Term(site=0, share=1 / len(images), run=run.key, bulk=(), operation=op) for op in images)
    return run, Ensemble(sites=(run.position,), weights=(1.0,), terms=terms)


def _by_material(device: FittedDevice, regions: tuple[int, ...]) -> list[tuple[int, ...]]:
    materials = dict.fromkeys(device.materials[region] for region in regions)
    return [tuple(region for region in regions if device.materials[region] == own) for own in materials]
