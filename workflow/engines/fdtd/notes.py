"""What a user should know of a design's FDTD result, as far as it is known before any solve."""

from collections.abc import Iterable

import numpy as np

from outcouple.geometry import Layers, clearance, region_at
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.engines.fdtd.dipoles.plan import place_in_cell
from outcouple.workflow.engines.fdtd.media import FittedDevice
from outcouple.workflow.engines.fdtd.problem import GridSpec
from outcouple.workflow.engines.fdtd.unit_cell.plan import PURCELL_COUNT
from outcouple.workflow.engines.planar.engine import HOST_NOTE
from outcouple.workflow.led.area import whole_area
from outcouple.workflow.led.crystal_solids import followed_at
from outcouple.workflow.led.well import Well, is_whole
from outcouple.workflow.study import Spec, resolve_materials

_HARMLESS_K = 1e-3  # takes 3% in a µm. A structure sends out light that has gone ten times as far


def fdtd_warnings(spec: Spec, device: FittedDevice, well: Well, domain: GridSpec) -> Iterable[str]:
    least = np.array([min(place_in_cell(domain, site)[0]) for site in well.sites.tolist()])
    in_plane = not spec.emitter.shares[2]
    # A dipole along a flat interface drives only fields that are continuous across it.
    scene = device.scene
    if in_plane:
        solids = tuple(solid.model_copy(update={"region": 0}) for solid in scene.solids)
        scene = scene.model_copy(update={"layers": Layers(), "solids": solids})
    if well.weights[clearance(scene, well.sites, least.max()) < 0.49 * least].sum() > 0.5:
        yield "the dipoles are within half a cell of an interface: use smaller cells"
    if _reaches_a_metal(spec, device, well, max(domain.dx, domain.dy)):
        yield (
            "the well comes within a cell of a metal, which quenches it the more the finer the grid is: "
            "add a passivation or an emitter.dead_zone, of a cell or more"
        )
    for name, fit in resolve_materials(spec).items():
        weights = spec.emitter.emission.weights(fit.wavelengths_nm)
        if fit.loss_error(weights) > _HARMLESS_K / (10 if device.scene.solids else 1):
            ours, given = (weights @ own.imag for own in (fit.fitted, fit.target))
            yield (
                f"the fit of {name} misses its loss, with a mean k of {ours:.2g} for {given:.2g}: "
                "narrow the spectrum, or give that material a constant n and k"
            )


def _reaches_a_metal(spec: Spec, device: FittedDevice, well: Well, step: float) -> bool:
    """Along the plane of a well that is averaged over."""
    quenches = np.array([own.is_lossy and own.is_metal(spec.emitter.wavelength) for own in device.materials])
    if not (well.outline and quenches.any()):
        return False
    turns = np.arange(8) * np.pi / 4
    around = 0.9 * step * np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    for depth in spec.emitter.depth:
        area = whole_area(spec, device, depth)
        area = area if is_whole(spec) else area.model_copy(update={"outline": well.outline})
        sites = well.sites if followed_at(spec, -depth) else area.sites(device.scene, 4096)
        if quenches[region_at(device.scene, sites[:, None] + around)].any():
            return True
    return False


def fdtd_notes(block: Block, device: FittedDevice, well: Well) -> Iterable[str]:
    spec, crystal = block.spec, block.spec.crystal
    if block.has_bounces and device.scene.solids:
        yield "light that comes back across an incoherent layer meets the flat stack, far from the structure"
    if block.has_bounces and spec.outputs.window:
        yield "the window has none of the light that comes back across an incoherent layer"
    if crystal and crystal.count == "infinite":
        yield f"purcell and extraction use dipoles in a crystal of {PURCELL_COUNT} periods per side"
        if spec.outputs.window:
            yield "an infinite crystal has no flux through a window: only the flat LED's is given"
    for name, fit in resolve_materials(spec).items():
        if not fit.within_tolerance:
            yield f"the fit of {name} is {fit.error:.1%} from its data"
    if device.scene.solids and not spec.simulation.error_estimate:
        yield "there is no error bar, as error_estimate is off: flat_error shows how far off this grid can be"
    if spec.simulation.precision == "half":
        yield (
            "dipole runs stored their fields in half precision, whose error is not in the error bar: "
            "about 2% of purcell and extraction on 10 nm cells, and more on finer ones"
        )
    if any(device.materials[host].is_lossy for host in set(well.hosts.tolist())):
        yield HOST_NOTE
