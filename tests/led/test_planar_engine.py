"""Flat designs from a study's keys to its tables, against independent answers."""

import numpy as np
import pytest
from led_designs import film

from outcouple.solver.planar import FlatStack, dipole_powers
from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.engines.planar import run as planar_run
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.pipeline.in_process import solve_design
from outcouple.workflow.publish.tables import make_tables
from outcouple.workflow.study import load_study, materials
from outcouple.workflow.validation.cases.led_values import FLAT_POWERS, FLAT_STACKS, WAVELENGTHS

SPECTRUM = {"fwhm": "25 nm"}
MIRRORS = {"low": {"n": 1.5}, "high": {"n": 2.4}}
PAIR = [("high", 460 / 4 / 2.4), ("low", 460 / 4 / 1.5)]
# A half-wave cavity whose line is 0.3 nm wide.
CAVITY = [("low", None), *PAIR * 9, ("high", 460 / 2.4), *PAIR[::-1] * 6, ("air", None)]
CAVITY_DEPTH = 6 * (PAIR[0][1] + PAIR[1][1]) + 460 / 4.8


def flat(name="film", simulation=(), **sections):
    stack, depth = FLAT_STACKS[name]
    sections = {"stack": stack, "depth": depth} | sections
    return film(simulation={"engine": "planar", **dict(simulation)}, **sections)


@pytest.mark.parametrize(("name", "orientation"), FLAT_POWERS)
def test_the_reference_stacks_are_exact_and_their_budget_closes(name, orientation, solve):
    listed = {"wavelengths": [f"{wavelength} nm" for wavelength in WAVELENGTHS]}
    tables = make_tables([solve(flat(name, listed, emitter={"orientation": orientation}))])
    spectra, (row,) = tables["spectra"], tables["enhancement"].itertuples()
    for power, reference in FLAT_POWERS[name, orientation].items():
        assert list(spectra[power]) == pytest.approx(reference, rel=1e-4)
    spent = spectra[["top", "bottom", "guided", "absorbed"]].sum(axis=1)
    assert list(spent) == pytest.approx(list(spectra.purcell), rel=1e-3)
    assert tables["budget"].share.sum() == pytest.approx(1, abs=1e-3)
    assert (row.engine, row.converged, row.enhancement) == ("planar", True, 1)


def test_fdtd_finds_the_same_budget_and_far_field(solve):
    stack, depth = FLAT_STACKS["contact"]
    emitter = {"orientation": "x", "depth": [f"{depth} nm", "420 nm"]}
    exact, stepped = solve(flat("contact", emitter=emitter)), solve(film(12.5, stack=stack, emitter=emitter))
    assert stepped.summary["engine"] == "fdtd" and list(exact.flat.absorbed) == list(stepped.flat.absorbed)

    def channels(means):
        # FDTD counts the guided light that the ITO has yet to absorb at the edge of its grid.
        return [means["top"], means["cone"], means["bottom"], means["guided"] + means["absorbed"]]

    assert channels(exact.flat.means) == pytest.approx(channels(stepped.flat.means), rel=0.04)
    for theta, phi in ((0, 0), (50, 0), (50, 90)):
        ours, theirs = (
            own.intensity[abs(own.theta_deg - theta).argmin(), abs(own.phi_deg - phi).argmin()]
            for own in (exact.flat.pattern, stepped.flat.pattern)
        )
        assert ours == pytest.approx(theirs, rel=0.04)


def test_the_far_field_integrates_to_top_and_the_wave_vectors_to_purcell(solve):
    emission = solve(flat("mirror", emitter={"orientation": "isotropic", "depth": ["280 nm", "380 nm"]})).flat
    theta, density = np.radians(emission.pattern.theta_deg), emission.wave_vectors
    top = 2 * np.pi * np.trapezoid(emission.pattern.intensity.mean(axis=1) * np.sin(theta), theta)
    assert top == pytest.approx(emission.means["top"], rel=1e-3)
    assert np.trapezoid(density.s + density.p, density.u) == pytest.approx(
        emission.means["purcell"], rel=0.01
    )
    assert density.light_lines == pytest.approx({"air": 1, "GaN": 2.45})


def test_a_table_with_a_band_edge_is_used_as_given(tmp_path, solve, monkeypatch):
    """Light along the normal crosses the cap once, so Beer's law gives what is left of it."""
    monkeypatch.setattr(materials, "_fit", None)
    k = {400: 0.002, 459: 0.002, 461: 0.0, 520: 0.0}
    (tmp_path / "cap.csv").write_text("nm,n,k\n" + "".join(f"{nm},2,{value}\n" for nm, value in k.items()))
    (tmp_path / "study.yaml").write_text(
        "materials: {host: {n: 2}, cap: {file: cap.csv}}\n"
        "stack: [{material: host}, {material: host, thickness: 1 um}, {material: cap, thickness: 9 um},"
        " {material: host}]\n"
        "emitter: {depth: 9.5 um, wavelength: 460 nm, fwhm: 10 nm}\n"
    )
    result = solve(load_study(tmp_path / "study.yaml").designs[0])
    loss = 4 * np.pi * np.interp(result.wavelengths, list(k), list(k.values())) * 9000 / result.wavelengths
    assert result.flat.powers["normal"] == pytest.approx(3 / (8 * np.pi) * np.exp(-loss), rel=2e-3)


def test_a_trace_of_loss_in_a_half_space_keeps_its_far_field(solve):
    clear, trace, dark = (
        solve(flat(materials={"sapphire": {"n": 1.78, "k": k}})).flat for k in (0, 1e-7, 1e-3)
    )
    assert trace.means["bottom"] == pytest.approx(clear.means["bottom"], rel=1e-6)
    assert dark.means["bottom"] == 0 and dark.absorbed["sapphire"][0] > clear.means["bottom"]


def test_wavelengths_are_added_until_a_cavitys_lines_are_resolved(solve, tmp_path, monkeypatch):
    design = flat(stack=CAVITY, depth=CAVITY_DEPTH, materials=MIRRORS, emitter=SPECTRUM)
    result, spec = solve(design), design.spec
    dense = spec.emitter.emission.wavelengths(750)
    stack = FlatStack([materials.given_materials(spec)[name] for name, _ in CAVITY], spec.thicknesses)
    top = spec.emitter.emission.weights(dense) @ dipole_powers(stack, CAVITY_DEPTH, dense).top
    assert result.summary["converged"] and len(result.wavelengths) > runs_of(plan_design(design))[0].count
    assert result.flat.means["top"] == pytest.approx(top, rel=5e-3)
    monkeypatch.setattr(planar_run, "MOST_WAVELENGTHS", 40)
    assert "had not settled" in solve_design(design, tmp_path, None).summary["warnings"]


@pytest.mark.parametrize("depth", [2, 10, 40])
def test_a_well_at_the_edge_of_an_absorbing_layer_is_marked_if_the_loss_moves_purcell(depth, solve):
    clear, lossy = (
        solve(flat(depth=depth, materials={"GaN": {"n": 2.45, "k": k}}, emitter={"orientation": "z"})).summary
        for k in (0, 0.02)
    )
    assert clear["converged"] and lossy["converged"] == (abs(lossy["purcell"] - clear["purcell"]) < 0.03)


@pytest.mark.parametrize(
    ("change", "solves"),
    [
        ({"cell": 7, "simulation": {"backend": "cuda", "ranks": 3, "precision": "half"}}, False),
        ({"outputs": {"cone": "10 deg"}, "emitter": {"iqe": 0.5, "positions": [["9 nm", "0 nm"]]}}, False),
        ({"materials": {"sapphire": {"n": 1.77}}}, True),
        ({"emitter": {"orientation": "z"}}, True),
        ({"emitter": SPECTRUM}, True),
        ({"depth": 301}, True),
    ],
)
def test_only_what_changes_a_power_solves_again(change, solves):
    (before,), (after,) = (runs_of(plan_design(flat(**own))) for own in ({}, change))
    assert (before.key != after.key) == solves
