"""The numbers of the stages that are keyed by a version and not by their code. See scripts/pin-numbers.

A stage is a row of `STAGES`. A case that is pinned must stay as it is: to change one, give it a new name.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import released_internals as internals
from released.summaries import HERE, PINNED, distance, read_json, summary

from outcouple import geometry
from outcouple.geometry import Block, Coat, Frustum, Layers, Scene, Solid, Sphere
from outcouple.solver import Grid
from outcouple.workflow.study import load_study


@dataclass(frozen=True)
class Stage:
    versions: tuple[str, ...]
    """Those that its keys hash, by their names in `released_internals.versions`."""
    cases: dict[str, Callable]
    """Each takes an empty folder, and gives arrays by name."""
    tolerance: float
    """For another CPU's rounding, as a share of an array's size."""
    looser: dict[str, float] = field(default_factory=dict)
    """For the arrays whose names end so."""


FILM = Layers(interfaces=(-200, 0), regions=(0, 1, 2))
GRID = Grid(np.linspace(-330, 330, 19), np.linspace(-310, 310, 18), [-260, -190, -130, -85, -45, -10, 30, 90])
_TAPERED = Frustum(z_bottom=-120, z_top=0, radius_bottom=55, radius_top=80)
_PILLAR = Frustum(outline="square", z_bottom=-100, z_top=0, radius_bottom=90, radius_top=70)
SCENES = {
    "tapered holes": Scene(
        layers=FILM,
        solids=(Solid(shape=_TAPERED, region=2, offsets=geometry.lattice_offsets("hexagonal", 210, 3)),),
    ),
    "sphere": Scene(
        layers=FILM, solids=(Solid(shape=Sphere(radius=70), region=3, offsets=((13, -7, -20),)),)
    ),
    "pillar": Scene(
        layers=FILM,
        solids=(
            Solid(shape=Block(low=(-200, -200, -100), high=(200, 200, 0)), region=3),
            Solid(shape=_PILLAR, region=FILM),
        ),
    ),
    "coated mesa": geometry.mesa_scene(
        FILM, "round", 300, 120, 15, [Coat(region=n, thickness=25) for n in (3, 4)]
    ),
}


def mesh_numbers(surfaces):
    """Integrals over each body, in units of 100 nm. The order of its triangles does not matter."""
    numbers = {"interfaces": surfaces.interfaces}
    for n, body in enumerate(body / 100 for solid in surfaces.solids for body in solid):
        normals, centres = np.cross(body[:, 1] - body[:, 0], body[:, 2] - body[:, 0]) / 2, body.mean(axis=1)
        areas = np.linalg.norm(normals, axis=1)
        numbers[f"body {n} area, volume"] = [areas.sum(), np.sum(normals * centres) / 3]
        numbers[f"body {n} centre, bounds"] = [
            areas @ centres / areas.sum(),
            body.min((0, 1)),
            body.max((0, 1)),
        ]
    return numbers


def voxel_numbers(voxels):
    fill, normal_squared = voxels.rows(np.arange(voxels.row_count))
    return {"fill": fill[voxels.row_of], "normal_squared": normal_squared[voxels.row_of]}


def _surfaces(scene, folder):
    geometry.build_mesh(scene, folder / "mesh.msh")
    return geometry.read_surfaces(folder / "mesh.msh")


def _mesh(scene, folder):
    return mesh_numbers(_surfaces(scene, folder))


def _voxels(scene, folder):
    return voxel_numbers(geometry.voxelize(scene, _surfaces(scene, folder), GRID, folder / "voxels.h5"))


def _runs(study, kind, structures, folder):
    (design,) = load_study(HERE / "cases" / f"{study}.yaml").designs
    runs = internals.planned_runs(design, folder)
    return {
        f"{structure} {n} {name}": values
        for structure in structures
        for n, solve in enumerate(solve for *what, solve in runs if what == [kind, structure])
        for name, values in solve().items()
    }


def _run_cases(kind, structures, *studies):
    return {study: partial(_runs, study, kind, structures) for study in studies}


def _crystal_cases(*studies):
    """The shifts of an error have no sign or order of their own, so their sum of squares is held."""

    def numbers(study, folder):
        arrays = _runs(study, "rcwa", ("crystal",), folder)
        return {
            name: np.linalg.norm(values, axis=0) if "sampling_" in name or "orders_" in name else values
            for name, values in arrays.items()
        }

    return {study: partial(numbers, study) for study in studies}


_GEOMETRY, _FDTD = ("GEOMETRY_VERSION",), ("SOLVER_VERSION", "RUN_VERSION")
_DIPOLES, _WAVES = ("lossy_guide", "sphere_on_metal"), ("hexagonal_cell", "square_cell")
# Rounding the source otherwise moves most arrays by 5e-7, and a wave's fitted ones by up to 1e-5.
_CANCELLING = {"normal": 1e-4}  # a z dipole sends next to nothing that way
_NOISE = {"drift": 30.0}  # in a settled run it is rounding itself, so only its order of size is held
_SMALL = {"top_error": 1e-2}  # a small difference of large numbers
# RCWA lets rounding grow to 1e-6 of a power (`march.GROWTH`), and these are gaps of a thousandth of one.
_GAPS = {"balance": 1e-2} | {
    f"orders_{power}": 1e-2 for power in ("purcell", "top", "cone", "bottom", "absorbed", "guided")
}
# Flat and bulk runs have no mesh, so a new GEOMETRY_VERSION is no excuse for them.
STAGES = {
    "mesh": Stage(_GEOMETRY, {name: partial(_mesh, scene) for name, scene in SCENES.items()}, 1e-6),
    "voxelize": Stage(_GEOMETRY, {name: partial(_voxels, scene) for name, scene in SCENES.items()}, 1e-5),
    "flat_dipoles": Stage(_FDTD, _run_cases("dipole", ("bulk", "flat"), *_DIPOLES), 1e-5, _CANCELLING),
    "dipoles": Stage(_FDTD + _GEOMETRY, _run_cases("dipole", ("crystal",), *_DIPOLES), 1e-5, _CANCELLING),
    "flat_waves": Stage(_FDTD, _run_cases("waves", ("flat",), *_WAVES), 1e-4, _NOISE),
    "waves": Stage(_FDTD + _GEOMETRY, _run_cases("waves", ("crystal",), *_WAVES), 1e-4, _NOISE),
    "waves_below": Stage(
        _FDTD + _GEOMETRY, _run_cases("added waves", ("flat", "crystal"), "hexagonal_cell"), 1e-4, _NOISE
    ),
    "planar": Stage(
        ("PLANAR_VERSION",), _run_cases("planar", ("flat",), "flat_on_metal", "flat_guide"), 1e-6, _SMALL
    ),
    "rcwa": Stage(("RCWA_VERSION",), _crystal_cases("crystal_on_wafer", "well_in_pillars"), 1e-4, _GAPS),
}


def file_of(name):
    return PINNED / f"numbers_{name}.json"


def pinned(name):
    return read_json(file_of(name)) if file_of(name).exists() else {"versions": {}, "cases": {}}


def measure(stage):
    cases = {}
    for case, solve in stage.cases.items():
        with TemporaryDirectory() as folder:
            cases[case] = {name: summary(values) for name, values in solve(Path(folder)).items()}
        assert cases[case], f"The case '{case}' gave no numbers."
    return {"versions": {name: internals.versions()[name] for name in stage.versions}, "cases": cases}


def refusal(stage, old, new):
    """Why `new` may not take the place of `old`; empty if it may."""
    if any(new["versions"].get(name, value) > value for name, value in old["versions"].items()):
        return ""
    moved = []
    for case in sorted(old["cases"].keys() & new["cases"].keys()):
        before, after = old["cases"][case], new["cases"][case]
        for name in before | after:
            far = distance(before.get(name), after.get(name))
            if far > stage.looser.get(name.split()[-1], stage.tolerance):
                moved.append(f"  {case}: {name} " + (f"by {far:.1e}" if far < np.inf else "in its form"))
    if not moved:
        return ""
    return "\n".join(
        [
            "These numbers moved and no version was raised, so caches would go on giving the old ones:",
            *moved,
            f"Undo the change, or raise {' or '.join(stage.versions)} and then run scripts/pin-numbers.",
        ]
    )
