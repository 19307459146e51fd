"""LEDs with independently known answers. Each case solves its studies, and returns rows to compare.

A quick case uses coarser cells, and its tolerances grow with the step, at most as its square.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Emission
from outcouple.workflow.validation.cases import led_values as known

Solve: TypeAlias = Callable[[Mapping[str, Any]], DesignResult]


class Row(NamedTuple):
    quantity: str
    value: float
    reference: float
    tolerance: float  # absolute

    @property
    def passed(self) -> bool:
        return abs(self.value - self.reference) <= self.tolerance


def reference_study(
    stack: Sequence[tuple[str, float | None]], depth: float, cell: float, **sections: Any
) -> dict[str, Any]:
    """A study at 460 nm, for FDTD. `sections` are merged into it."""
    study: dict[str, Any] = {
        "materials": known.MATERIALS,
        "stack": [{"material": name, "thickness": size and f"{size} nm"} for name, size in stack],
        "emitter": {"depth": f"{depth} nm", "wavelength": "460 nm"},
        "simulation": {"engine": "fdtd", "cell": f"{cell} nm"},
    }
    return study | {key: study[key] | own if key in study else own for key, own in sections.items()}


def _listed(wavelengths: Sequence[float]) -> dict[str, list[str]]:
    return {"wavelengths": [f"{wavelength} nm" for wavelength in wavelengths]}


def relative(quantity: str, value: float, reference: float, share: float) -> Row:
    return Row(quantity, float(value), float(reference), share * float(reference))


def _spectrum(
    label: str,
    result: DesignResult,
    emission: Emission | None,
    name: str,
    table: Mapping[float, float],
    share: float,
) -> Iterator[Row]:
    assert emission
    for wavelength, reference in table.items():
        value = emission.powers[name][np.searchsorted(result.wavelengths, wavelength)]
        yield relative(f"{label}{name} at {wavelength:g} nm", value, reference, share)


def flat_stacks(solve: Solve, quick: bool) -> Iterator[Row]:
    """In-plane and vertical dipoles in four stacks, against Sommerfeld's integral."""
    cell, loose = (20, 3) if quick else (10, 1)
    for name, (stack, depth) in known.FLAT_STACKS.items():
        purcell_share, top_share = (0.005, 0.02) if name == "mirror" else (0.002, 0.01)
        for orientation in ("in-plane", "z"):
            table = known.FLAT_POWERS[name, orientation]
            sections = {"emitter": {"orientation": orientation}, "simulation": _listed(known.WAVELENGTHS)}
            result = solve(reference_study(stack, depth, cell, **sections))
            label = f"{name}, {orientation}: "
            for power, share in (("purcell", purcell_share), ("top", top_share)):
                values = dict(zip(known.WAVELENGTHS, table[power], strict=True))
                yield from _spectrum(label, result, result.flat, power, values, share * loose)
            yield Row(f"{label}energy balance", result.summary["balance_error"], 0.0, 0.02)
    stack, depth = known.FLAT_STACKS["mirror"]
    simulation = {"cell_z": f"{cell / 2} nm", **_listed(known.WAVELENGTHS)}
    result = solve(reference_study(stack, depth, cell, simulation=simulation))
    values = dict(zip(known.WAVELENGTHS, known.FLAT_POWERS["mirror", "in-plane"]["top"], strict=True))
    yield from _spectrum("mirror, half the z step: ", result, result.flat, "top", values, 0.01 * loose)


def planar_engine(solve: Solve, quick: bool) -> Iterator[Row]:
    """The same stacks and a guiding slab, solved exactly."""
    simulation = {"engine": "planar", **_listed(known.WAVELENGTHS)}
    for (name, orientation), table in known.FLAT_POWERS.items():
        emitter, label = {"orientation": orientation}, f"{name}, {orientation}: "
        result = solve(reference_study(*known.FLAT_STACKS[name], 10, emitter=emitter, simulation=simulation))
        for power, references in table.items():
            values = dict(zip(known.WAVELENGTHS, references, strict=True))
            yield from _spectrum(label, result, result.flat, power, values, 1e-4)
        yield Row(f"{label}energy balance", result.summary["balance_error"], 0.0, 1e-3)
    slab = solve(reference_study(*known.GUIDING_SLAB, 10, simulation=simulation)).flat.means
    yield Row("guiding slab: share that is guided", slab["guided"] / slab["purcell"], 1 - 0.1808, 1e-4)


def incoherent_layers(solve: Solve, quick: bool) -> Iterator[Row]:
    """An OLED on 1 mm of glass, and a film on its wafer with and without a mirror."""

    def printed(quantity: str, value: float, reference: float, digits: int) -> Row:
        return Row(quantity, value, reference, max(3e-3 * reference, 0.5 * 10.0**-digits))

    study = partial(reference_study, cell=10, simulation={"engine": "planar"})
    for orientation, (purcell, entering, leaving) in known.OLED_POWERS.items():
        emitter, label = {"wavelength": "565 nm", "orientation": orientation}, f"OLED, {orientation}: "
        in_glass, in_air = (
            solve(study([*glass, *known.OLED_LAYERS], 200, materials=known.OLED_MATERIALS, emitter=emitter))
            for glass in ([("glass", None)], [("air", None), ("glass", 1e6)])
        )
        yield printed(f"{label}purcell", in_air.summary["purcell"], purcell, 3)
        yield printed(
            f"{label}share that enters the glass", in_glass.summary["bottom_extraction"], entering, 3
        )
        yield printed(f"{label}bottom_extraction", in_air.summary["bottom_extraction"], leaving, 4)
        yield Row(f"{label}energy balance", in_air.summary["balance_error"], 0.0, 1e-4)
    for back, top in known.WAFER_TOP.items():
        stack = [(back, None), ("sapphire", 150e3), ("GaN", 4000), ("air", None)]
        wafer = solve(study(stack, 300, materials=known.WAFER_MATERIALS, emitter={"fwhm": "25 nm"})).summary
        yield printed(f"wafer on {back}: top", wafer["top"], top, 4)
        yield Row(f"wafer on {back}: energy balance", wafer["balance_error"], 0.0, 1e-4)


def flat_limits(solve: Solve, quick: bool) -> Iterator[Row]:
    """Stacks in which a careless measure of extraction, or of the dipole's power, goes wrong."""
    cell, loose = (20, 4) if quick else (10, 1)
    slab = solve(reference_study(*known.GUIDING_SLAB, cell))
    yield Row("guiding slab: extraction", slab.summary["extraction"], 0.1808, 0.005 * loose)
    yield relative("guiding slab: purcell", slab.summary["purcell"], 1.1249, 0.01 * loose)
    mirror = solve(reference_study([("wall", None), ("air", 300), ("air", None)], 150, cell))
    yield Row("perfect mirror in vacuum: extraction", mirror.summary["extraction"], 1.0, 0.01)
    for share in (0.0, 0.25, 0.5):
        # The depth moves the dipole along z, and a window makes the flat LED take its lateral position.
        study = reference_study(
            [("GaN", None), ("GaN", 200), ("GaN", None)],
            100 + share * cell,
            cell,
            emitter={"orientation": "x", "positions": [[f"{share * cell} nm"] * 2]},
            outputs={"window": {"width": "400 nm", "height": "40 nm"}},
        )
        bulk = solve(study).flat.means
        yield relative(f"bulk, {share:g} cell off: purcell", bulk["purcell"], 1.0, 0.005)
        yield relative(f"bulk, {share:g} cell off: top", bulk["top"], 0.5, 0.005)
    stack, depth = known.FLAT_STACKS["film"]
    study = reference_study(
        stack, depth, cell, materials=known.DISPERSIVE_GAN, simulation=_listed(known.WAVELENGTHS)
    )
    unbounded = solve(study | {"stack": [layer | {"material": "GaN"} for layer in study["stack"]]})
    for name, share in (("purcell", 1.0), ("top", 0.5)):
        yield from _spectrum(
            "dispersive bulk: ",
            unbounded,
            unbounded.flat,
            name,
            dict.fromkeys(known.WAVELENGTHS, share),
            0.005,
        )
    yield from _against_exact("dispersive host", solve, study, 0.01 * loose)


def absorbing_layers(solve: Solve, quick: bool) -> Iterator[Row]:
    """Hosts that absorb, at several cells, and a gold mirror in the blue."""
    film = [("epoxy", None), ("host", 208.33), ("air", None)]
    for k, cell in ((0.05, 40), (0.005, 40)) if quick else product((0.05, 0.005), (20, 10, 5)):
        sections = {"materials": {"host": {"n": 2.4, "k": k}}, "emitter": {"wavelength": "1 um"}}
        study = reference_study(film, 104.17, cell, **sections)
        yield from _against_exact(f"k = {k}, cells of {cell}", solve, study, 0.03)
    layers = [("glass", None), ("absorber", 20), ("host", 100), ("air", None)]
    indices = {"host": {"n": 1.75, "k": 1e-4}, "absorber": {"n": 1.8, "k": 0.1}, "glass": {"n": 1.8}}
    study = reference_study(layers, 85, 10, materials=indices, emitter={"wavelength": "520 nm"})
    yield from _against_exact("an absorber beside the well", solve, study, 0.01)
    gold = reference_study([("Au", None), ("GaN", 200), ("air", None)], 100, 15 if quick else 10)
    yield from _against_exact("on gold", solve, gold, 0.03)


def _against_exact(label: str, solve: Solve, study: Mapping[str, Any], share: float) -> Iterator[Row]:
    ours = solve(study).summary
    exact = solve({**study, "simulation": {"engine": "planar"}}).summary
    for column in ("purcell", "extraction"):
        yield relative(f"{label}: {column}", ours[column], exact[column], share)
    yield Row(f"{label}: energy balance", ours["balance_error"], 0.0, 0.02)


def whole_mesa(solve: Solve, quick: bool) -> Iterator[Row]:
    """All of a mesa's well: against many separate dipoles, and against a long run of random signs."""
    stack = [("sapphire", None), ("ITO", 160), ("air", None)]
    side, count = 480, 8
    mesa = {"shape": "square", "width": f"{side} nm", "depth": "160 nm"}
    study = partial(
        reference_study, stack, 110, 40 if quick else 20, mesa=mesa, simulation={"error_estimate": False}
    )
    nodes, weights = np.polynomial.legendre.leggauss(count)
    half = list(zip(nodes[count // 2 :] * side / 2, weights[count // 2 :], strict=True))
    sums = dict.fromkeys(("purcell", "top", "cone", "bottom"), 0.0)
    for (x, along_x), (y, along_y) in product(half, half):
        site = solve(study(emitter={"fwhm": "25 nm", "positions": [[f"{x:.3f} nm", f"{y:.3f} nm"]]})).summary
        sums = {name: total + along_x * along_y * site[name] for name, total in sums.items()}
    whole = solve(study(emitter={"fwhm": "25 nm", "samples": 1})).summary
    for name, total in sums.items():
        yield relative(f"small mesa, against Gauss's rule: {name}", whole[name], total, 0.02)
    if quick:
        return
    summary = solve(reference_study(*known.MESA_STACK, 10, **known.MESA)).summary
    for column, (value, uncertainty, share) in known.MESA_ANSWERS.items():
        yield relative(f"4 µm mesa: {column}", summary[column], value, share)
        bars = math.hypot(summary[f"{column}_error"], uncertainty)
        yield Row(f"4 µm mesa: {column}, within its error bar", summary[column], value, bars)


def finite_crystal(solve: Solve, quick: bool) -> Iterator[Row]:
    """One dipole under the middle of 5 × 5 holes, against two other FDTD codes."""
    cell, loose = (20, 4) if quick else (10, 1)
    study = partial(
        reference_study,
        *known.FLAT_STACKS["film"],
        cell,
        crystal=known.HOLES | {"count": 5},
        emitter={"fwhm": "25 nm", "orientation": "x", "positions": [["0 nm", "0 nm"]]},
        outputs={"window": {"width": "2400 nm", "height": "200 nm"}},
    )
    result = solve(study(simulation=_listed(known.CRYSTAL_WAVELENGTHS)))
    for name, share in (("purcell", 0.01), ("top", 0.015), ("window", 0.02), ("cone", 0.05)):
        values = dict(zip(known.CRYSTAL_WAVELENGTHS, known.CRYSTAL_POWERS[name], strict=True))
        yield from _spectrum("", result, result.crystal, name, values, share * loose)
    values = dict(zip(known.CRYSTAL_WAVELENGTHS, known.CRYSTAL_MEEP_TOP, strict=True))
    yield from _spectrum("against Meep, ", result, result.crystal, "top", values, 0.012 * loose)
    yield Row("energy balance", result.summary["balance_error"], 0.0, 0.02)
    # The reference has five wavelengths, so the error bar is tried on the ratio that those five give.
    assert result.crystal
    five = np.searchsorted(result.wavelengths, known.CRYSTAL_WAVELENGTHS)
    weights = result.design.spec.emitter.emission(known.CRYSTAL_WAVELENGTHS)
    ours = weights @ result.crystal.powers["top"][five] / (weights @ result.flat.powers["top"][five])
    theirs = weights @ known.CRYSTAL_POWERS["top"] / (weights @ result.exact["top"][five])
    yield Row(
        "enhancement, within its error bar", float(ours), float(theirs), result.summary["enhancement_error"]
    )


def sphere_dipole(solve: Solve, quick: bool) -> Iterator[Row]:
    """A dipole in and beside a dielectric sphere, against the Mie series."""
    cell, loose = (20, 4) if quick else (10, 1)
    for name, x, axis in (("centre", 0, "x"), ("radial", 230, "x"), ("tangential", 230, "y")):
        study = reference_study(
            [("air", None), ("air", 300), ("air", None)],
            150,
            cell,
            solids=[
                {"sphere": {"radius": "150 nm"}, "material": "GaN", "position": ["0 nm", "0 nm", "-150 nm"]}
            ],
            emitter={"orientation": axis, "positions": [[f"{x} nm", "0 nm"]]},
            simulation={"error_estimate": False, **_listed(known.WAVELENGTHS)},
        )
        result = solve(study)
        values = dict(zip(known.WAVELENGTHS, known.SPHERE_PURCELL[name], strict=True))
        yield from _spectrum(f"{name}: ", result, result.crystal, "purcell", values, 0.015 * loose)


def infinite_crystal(solve: Solve, quick: bool) -> Iterator[Row]:
    """A well under an infinite square crystal, against coupled-wave analysis."""
    cell, loose = (25, 6.25) if quick else (10, 1)
    film = partial(reference_study, *known.FLAT_STACKS["film"], cell, emitter={"fwhm": "25 nm"})
    crystal = known.HOLES | {"count": "infinite"}
    # The Purcell factor is not compared, so a quick run spends only one dipole on it.
    one_dipole = {"emitter": {"fwhm": "25 nm", "samples": 1}}
    fewer = one_dipole | {"simulation": {"angles": 5, "error_estimate": False}} if quick else {}
    result = solve(film(crystal=crystal, materials=known.LOSSY_GAN, **fewer))
    summary = result.summary
    yield relative("normal_enhancement", summary["normal_enhancement"], 1.252, 0.02 * loose)
    yield relative("cone_enhancement", summary["cone_enhancement"], 1.69, 0.04 * loose)
    yield relative("enhancement", summary["enhancement"], 1.59, 0.03 * loose)
    yield relative("top of the flat LED", result.flat.means["top"], 0.0630, 0.01 * loose)
    if not quick:
        # The reference is itself uncertain by 0.02.
        yield Row(
            "enhancement, within its error bar",
            summary["enhancement"],
            1.59,
            summary["enhancement_error"] + 0.02,
        )
    few = {"angles": 1, "error_estimate": False}
    lossless = solve(film(crystal=crystal, simulation=few, **one_dipole))
    yield relative(
        "normal_enhancement, lossless", lossless.summary["normal_enhancement"], 1.649, 0.02 * loose
    )


def empty_crystal(solve: Solve, quick: bool) -> Iterator[Row]:
    """An infinite hexagonal crystal of the film's own index is the flat LED."""
    cell, loose = (25, 6.25) if quick else (10, 1)
    crystal = {
        "lattice": "hexagonal",
        "period": "155 nm",
        "radius": "50 nm",
        "depth": "200 nm",
        "fill": "GaN",
    }
    study = reference_study(
        *known.FLAT_STACKS["film"],
        cell,
        crystal=crystal | {"count": "infinite"},
        emitter={"fwhm": "25 nm", "samples": 1},
        simulation={"angles": 4 if quick else None, "error_estimate": False},
    )
    result = solve(study)
    assert result.crystal
    for name in ("top", "cone"):
        yield relative(
            name, result.crystal.means[name], float(result.weights @ result.exact[name]), 0.01 * loose
        )
    yield relative("enhancement", result.summary["enhancement"], 1.0, 0.01 * loose)


def wafers_by_fdtd(solve: Solve, quick: bool) -> Iterator[Row]:
    """A film among incoherent layers, flat and with holes of its own index, against the planar engine."""
    cell, loose = (20, 4) if quick else (10, 1)
    materials = {"lossy": {"n": 1.78, "k": 1e-4}}
    film, wafer, air = ("GaN", 300.0), ("sapphire", 150e3), ("air", None)
    stacks: dict[str, list[tuple[str, float | None]]] = {
        "wafer": [air, wafer, film, air],
        "lossy wafer on a mirror": [("silver", None), ("lossy", 150e3), film, air],
        "under a glass": [air, wafer, film, ("epoxy", 500e3), air],
        "downwards": [air, wafer, film, ("silver", None)],
    }
    holes = {
        "period": "200 nm",
        "radius": "60 nm",
        "depth": "100 nm",
        "count": 2,
        "layer": "GaN",
        "fill": "GaN",
    }
    emitter = {"layer": "GaN", "fwhm": "25 nm", "positions": [["0 nm", "0 nm"]]}
    study = partial(reference_study, depth=200, cell=cell, materials=materials, emitter=emitter)
    for name, stack in stacks.items():
        exact = solve(study(stack, simulation={"engine": "planar"})).summary
        empty = solve(study(stack, crystal=holes)).summary
        for label, summary in ((name, solve(study(stack)).summary), (f"{name}, empty crystal", empty)):
            for power in (power for power in ("top", "cone", "bottom") if exact[power]):
                yield relative(f"{label}: {power}", summary[power], exact[power], 0.01 * loose)
            yield Row(f"{label}: energy balance", summary["balance_error"], 0.0, 0.02)
        for power in (power for power in ("purcell", "top", "cone", "bottom") if exact[power]):
            label = f"{name}, empty crystal: {power}, within its error bar"
            yield Row(label, empty[power], exact[power], empty[f"{power}_error"])
    bare, matched = (solve(study([("sapphire", None), *own, film, air])).summary for own in ([], [wafer]))
    for power in ("top", "cone", "bottom"):
        yield relative(f"index-matched wafer: {power}", matched[power], bare[power], 2e-3)
