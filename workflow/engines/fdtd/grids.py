"""The grid of a structure.

Margins are physical lengths, so that the two grids of an error estimate solve the same problem. `coarsening`
multiplies the steps that the study asks for.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from outcouple.solver.materials import Material, Optical
from outcouple.workflow.engines.fdtd.media import FittedDevice
from outcouple.workflow.engines.fdtd.problem import GridSpec
from outcouple.workflow.led.coherence import COHERENT_WAVELENGTHS
from outcouple.workflow.led.device import Device, refractive_index
from outcouple.workflow.study import Spec, SpecError

ABSORBER_CELLS = 8
# A plane wave meets its absorber at up to grazing incidence, and a unit cell makes the extra cells cheap.
_GRAZING_ABSORBER_CELLS = (14, 20)  # on the far side, and on its own
_LOSSY_ABSORBER_CELLS = 40
_GROWTH = 0.15  # of a step along z over the one before, in a half-space
_LARGEST_STEP = 2.0  # in a half-space, over the step in the film
_ECHO = 1e-3  # the amplitude that may come back from a wall in an opaque layer
# Where the layer allows, the wall goes to an echo of 10⁻⁴. Near a dark fringe, 10⁻³ is 0.5% of the power.
_DEEPER = 4 / 3
CLEAR_CELLS = 2  # between the measuring box and an absorber, or anything that is not flat
_MAX_CELLS_A_SIDE = 20_000
# In vacuum wavelengths:
_SIDE_MARGIN = 0.25
_RESONATOR_MARGIN = 0.5  # beside a mesa or a solid: a PML can feed a whispering mode through its tail
_HALF_SPACE_MARGIN = 0.5
_LEAST_HALF_WIDTH = 1.25
_ORDINARY_WAVELENGTHS = 5


def open_domain(
    spec: Spec, device: FittedDevice, positions: Sequence[Sequence[float]], coarsening: float
) -> GridSpec:
    """A finite structure with absorbers all round, and room for dipoles at `positions`."""
    wavelength, window = spec.emitter.wavelength, spec.outputs.window
    lossy = spec.simulation.absorber == "lossy"
    absorber = _LOSSY_ABSORBER_CELLS if lossy else ABSORBER_CELLS
    steps = lateral_steps(spec, device, coarsening)
    planes = [window.height] if window else []
    z, core, walled = _z_axis(spec, device, coarsening, (absorber, absorber), planes)
    reach = np.abs(np.asarray(positions))[:, :2].max(axis=0)
    if (bounds := device.scene.bounds()) is not None:
        reach = np.maximum(reach, np.abs(bounds[:, :2]).max(axis=0))
        if spec.crystal and not spec.mesa:
            # Up to the edge of the outermost cells, so that a sweep of the radius keeps one grid.
            sites = np.abs(device.scene.solids[-1 - len(spec.solids)].offsets)[:, :2]
            reach = np.maximum(reach, sites.max(axis=0) + np.divide(spec.crystal.periods, 2))
    if spec.mesa and spec.mesa.pitch and bounds is not None:
        reach = np.maximum(reach, 1.5 * spec.mesa.pitch)
    margin = spec.simulation.margin or wavelength * (
        _RESONATOR_MARGIN if spec.mesa or spec.solids else _SIDE_MARGIN
    )
    # The light that escapes runs nearly along the side absorbers, and they reflect it if it grazes them.
    least = max(_LEAST_HALF_WIDTH * wavelength, core[1] - core[0] - (window.height if window else 0.0))
    nx, ny = (
        2 * (absorber + _cell_count(spec, half_width, step))
        for extent, step in zip(reach, steps, strict=True)
        for half_width in [
            max(
                extent + max(margin, (2 * CLEAR_CELLS + 1) * step),
                least,
                window.width / 2 + CLEAR_CELLS * step if window else 0.0,
            )
        ]
    )
    return GridSpec(
        dx=steps[0],
        dy=steps[1],
        nx=nx,
        ny=ny,
        z=z,
        side_absorber=absorber,
        bottom_absorber=0 if walled[0] else absorber,
        top_absorber=0 if walled[1] else absorber,
        core=core,
    )


def periodic_domain(spec: Spec, device: FittedDevice, coarsening: float, from_below: bool) -> GridSpec:
    """One unit cell. That of a flat stack is a single column, and that of lines a single row."""
    dx, dy = lateral_steps(spec, device, coarsening)
    crystal = spec.crystal if device.scene.solids else None
    width, length = crystal.unit_cell if crystal else (dx, dy)
    length = dy if crystal and crystal.lattice == "lines" else length
    lossy = spec.simulation.absorber == "lossy"
    bottom, top = (
        (2 * _LOSSY_ABSORBER_CELLS,) * 2 if lossy else _GRAZING_ABSORBER_CELLS[:: -1 if from_below else 1]
    )
    z, core, walled = _z_axis(spec, device, coarsening, (bottom, top), ())
    return GridSpec(
        dx=dx,
        dy=dy,
        nx=round(width / dx),
        ny=round(length / dy),
        z=z,
        side_absorber=0,
        bottom_absorber=0 if walled[0] else bottom,
        top_absorber=0 if walled[1] else top,
        core=core,
    )


def bulk_domain(steps: Sequence[float], wavelength_in_host: float) -> GridSpec:
    """A uniform grid round the origin, with its absorbers outside the dipole's near field."""
    nx, ny, nz = (2 * (ABSORBER_CELLS + max(6, math.ceil(wavelength_in_host / 2 / step))) for step in steps)
    z = tuple(round((k - nz // 2) * steps[2], 9) for k in range(nz + 1))
    return GridSpec(
        dx=steps[0],
        dy=steps[1],
        nx=nx,
        ny=ny,
        z=z,
        side_absorber=ABSORBER_CELLS,
        bottom_absorber=ABSORBER_CELLS,
        top_absorber=ABSORBER_CELLS,
        core=(0.0, 0.0),
    )


def lateral_steps(spec: Spec, device: FittedDevice, coarsening: float) -> tuple[float, float]:
    """Steps that put every site of the crystal at the same place in its cell."""
    cell, crystal = spec.simulation.cell, spec.crystal
    if crystal is None or not device.scene.solids:
        return cell * coarsening, cell * coarsening
    pitches = crystal.unit_cell
    share = 0.5 if crystal.lattice == "hexagonal" else 1.0
    dx, dy = (share * pitch / _divisions(spec, share * pitch, cell, coarsening) for pitch in pitches)
    return dx, dy


def widest_setting(spec: Spec) -> str | None:
    """The key of a length that is no part of the device, if it is what makes the grid large."""
    crystal, window = spec.crystal, spec.outputs.window
    device = max(
        _ORDINARY_WAVELENGTHS * spec.emitter.wavelength,
        sum(own for own in spec.thicknesses if own < COHERENT_WAVELENGTHS * spec.emitter.wavelength),
        max(spec.mesa.width, 3 * (spec.mesa.pitch or 0.0)) if spec.mesa else 0.0,
        max(crystal.periods) * crystal.count if crystal and crystal.count != "infinite" else 0.0,
    )
    lengths = {
        "simulation.margin": 2 * (spec.simulation.margin or 0.0),
        "outputs.window.width": window.width if window else 0.0,
        "outputs.window.height": window.height if window else 0.0,
        "emitter.positions": 2 * float(np.abs(spec.emitter.positions or 0.0).max()),
    }
    key = max(lengths, key=lambda key: lengths[key])
    return key if lengths[key] > 2 * device else None


def _cell_count(spec: Spec, length: float, step: float) -> int:
    count = math.ceil(length / step - 1e-6)
    if count > _MAX_CELLS_A_SIDE:
        if widest := widest_setting(spec):
            raise SpecError(widest, None, f"the grid would be {count:,} cells long. Use a smaller one")
        remedy = f"{length:g} nm of the device would take {count} cells. Use larger cells or a smaller device"
        raise SpecError("simulation.cell", f"{spec.simulation.cell:g} nm", remedy)
    return max(count, 1)


def _divisions(spec: Spec, length: float, step: float, coarsening: float) -> int:
    return max(1, math.floor(_cell_count(spec, length, step) / coarsening + 0.5))


def _z_axis(
    spec: Spec,
    device: FittedDevice,
    coarsening: float,
    absorbers: tuple[int, int],
    extra_nodes: Sequence[float],
) -> tuple[tuple[float, ...], tuple[float, float], tuple[bool, bool]]:
    """The nodes, the core's extent, and whether a wall ends the grid below and above."""
    nominal = spec.simulation.cell_z or spec.simulation.cell
    step, wavelength, layers = nominal * coarsening, spec.emitter.wavelength, device.scene.layers
    anchors = list(device.stack.interfaces)
    # A node beside another would cost a tiny time step; smoothing then places these faces instead.
    for z in (*layers.interfaces, *extra_nodes):
        if min(abs(z - anchor) for anchor in anchors) > nominal / 2:
            anchors.append(z)
    heights, wall, lid = _heights(spec, device), floor_wall(spec, device), _lid(spec, device)
    if wall is not None:
        anchors = [z for z in anchors if z > wall + 1e-6]
        # The wall may go deeper than it must, which keeps the step in the metal equal to the one above.
        perfect = device.materials[int(layers.region_at(wall - 1e-6))].perfect_conductor
        lowest = min(anchors)
        anchors.append(wall if perfect else lowest - _cell_count(spec, lowest - wall, nominal) * nominal)
    if lid is not None and lid > (highest := max(anchors)) + 1e-6:
        anchors.append(highest + _cell_count(spec, lid - highest, nominal) * nominal)
    anchors.sort()
    nodes = [anchors[0]]
    for low, high in pairwise(anchors):
        nodes += np.linspace(low, high, _divisions(spec, high - low, nominal, coarsening) + 1)[1:].tolist()
    indices = [_guided_index(material, wavelength) for material in device.materials]
    film = max(indices[region] for region in device.stack.regions[1:-1])

    def half_space(region: int, structure: float, absorber: int) -> tuple[list[float], float]:
        """Distances of the nodes from the last anchor, and that of the core's end."""
        even = CLEAR_CELLS + (_cell_count(spec, structure, step) if structure > 1e-6 else 0)
        largest = step * min(max(film / indices[region], 1.0), _LARGEST_STEP)
        sizes = [step] * even
        end = max(structure, 0.0) + _HALF_SPACE_MARGIN * wavelength
        while sum(sizes) < end or len(sizes) < even + 2 * CLEAR_CELLS:
            sizes.append(min(sizes[-1] * (1 + _GROWTH * coarsening), largest))
        return np.cumsum(sizes + sizes[-1:] * absorber).tolist(), even * step

    above: list[float] = []
    below: list[float] = []
    top = bottom = 0.0
    if lid is None:
        above, top = half_space(layers.regions[-1], max(heights) - anchors[-1], absorbers[1])
    if wall is None:
        below, bottom = half_space(layers.regions[0], anchors[0] - min(heights), absorbers[0])
    nodes = [*(anchors[0] - d for d in reversed(below)), *nodes, *(anchors[-1] + d for d in above)]
    core = round(anchors[0] - bottom, 9), round(anchors[-1] + top, 9)
    return tuple(round(z, 9) + 0.0 for z in nodes), core, (wall is not None, lid is not None)


@lru_cache(maxsize=256)
def _guided_index(material: Material, wavelength: float) -> float:
    return 1.0 if material.is_metal(wavelength) else refractive_index(material, wavelength).real


@lru_cache(maxsize=256)
def _opaque_depth(material: Optical, wavelengths: tuple[float, ...]) -> float:
    decay = np.sqrt(material.permittivity(wavelengths)).imag * 2 * np.pi / np.array(wavelengths)
    return math.log(1 / _ECHO) / max(2 * float(decay.min()), 1e-30)


def opaque_depth(spec: Spec, material: Optical) -> float:
    """From how deep in it no light of the design's wavelengths comes back."""
    band = (*spec.emitter.emission.band_nm, *(spec.simulation.wavelengths or ()))
    return 0.0 if material.perfect_conductor else _opaque_depth(material, band)


def _heights(spec: Spec, device: Device[Optical]) -> list[float]:
    """Of the wells, and of the two ends of all that is not flat."""
    bounds = device.scene.bounds()
    return [-depth for depth in spec.emitter.depth] + ([] if bounds is None else list(bounds[:, 2]))


def _lid(spec: Spec, device: FittedDevice) -> float | None:
    """In an opaque top medium, the level from which no light comes back."""
    depth = opaque_depth(spec, device.top_medium)
    highest = max(0.0, *device.scene.layers.interfaces, *_heights(spec, device))
    return highest + _DEEPER * depth if depth < spec.emitter.wavelength else None


def floor_wall(spec: Spec, device: FittedDevice) -> float | None:
    """A level under everything that is not flat, from which no light comes back."""
    layers, lowest = device.scene.layers, min(_heights(spec, device))
    floors = (-math.inf, *layers.interfaces)
    for floor, ceiling, region in reversed(
        list(zip(floors, layers.interfaces, layers.regions, strict=False))
    ):
        material = device.materials[region]
        depth = opaque_depth(spec, material)
        start = min(ceiling, lowest)
        spare = 0.0 if material.perfect_conductor else spec.simulation.cell_z or spec.simulation.cell
        if depth < spec.emitter.wavelength and start - depth - spare > floor:
            return max(start - _DEEPER * depth, floor + spare)
    return None
