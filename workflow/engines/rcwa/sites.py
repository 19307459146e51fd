"""The points of the map over the well. Of each set of mirror images, one is solved."""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Ints
from outcouple.solver.materials import Optical
from outcouple.workflow.led.device import Device
from outcouple.workflow.led.symmetry import Operation, crystal_group
from outcouple.workflow.led.well import Point, Well, fold_into_cell, is_averaged, probe_well
from outcouple.workflow.study import Spec


@dataclass(frozen=True)
class MapSites:
    well: Well
    solved: tuple[Point, ...]
    images: Ints  # for each site of the well, its place in `solved`


def map_sites(spec: Spec, device: Device[Optical]) -> MapSites:
    crystal, (x, y, _) = spec.crystal, spec.emitter.shares
    assert crystal
    well = probe_well(spec, crystal, device)
    group: tuple[Operation, ...] = (Operation(),)
    if is_averaged(spec):
        group = tuple(own for own in crystal_group(spec) if x == y or not own.angle_deg % 180)
    cell, lateral = crystal.unit_cell, well.sites[:, 0] + 1j * well.sites[:, 1]
    turned = [
        np.exp(1j * np.radians(op.angle_deg)) * (lateral.conj() if op.reflects else lateral) for op in group
    ]
    images = np.array(
        [
            fold_into_cell(crystal.lattice, cell, np.column_stack([own.real, own.imag, well.sites[:, 2]]))
            for own in turned
        ]
    ).round(3)
    chosen = images[np.lexsort(images.transpose(2, 1, 0))[:, -1], np.arange(len(lateral))]
    _, first, places = np.unique(chosen + 0.0, axis=0, return_index=True, return_inverse=True)
    return MapSites(well, tuple(map(tuple, well.sites[first].tolist())), places.ravel())
