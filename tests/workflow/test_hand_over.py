"""A sweep of infinite crystals, of which RCWA gives one up."""

import os

from pipeline import OUTCOUPLE, UNTIL_TABLES, call, run, solved_runs

from outcouple.workflow import load_results

STUDY = """\
materials: {film: {n: 2.2, k: 0.03}, glass: {n: 1.5}}
stack: [{material: glass}, {material: film, thickness: 200 nm}, {material: air}]
crystal: {period: 240 nm, radius: 80 nm, depth: 80 nm, count: infinite}
emitter: {depth: 130 nm, wavelength: 620 nm, fwhm: 20 nm, orientation: x, positions: [[0 nm, 0 nm]]}
simulation: {accuracy: 10%, cell: 40 nm, angles: 2, error_estimate: false, backend: cpu}
figures: {formats: png, dpi: 50, designs: 1}
objective: purcell
sweep: {crystal.radius: [60 nm, 70 nm, 80 nm]}
"""
GIVE_UP = """
import sys
if 'outcouple.workflow.stages.main' in sys.orig_argv:
    from dataclasses import replace
    from outcouple.solver import rcwa
    budget = rcwa.crystal_budget
    def stuck(crystal, *arguments, **options):
        found = budget(crystal, *arguments, **options)
        if crystal.layers[2].etch.radii[0] != 70:
            return found
        errors = replace(found.order_errors, purcell=found.order_errors.purcell + 1)
        return replace(found, outcome='order_cap', order_errors=errors)
    rcwa.crystal_budget = stuck
"""


def test_one_command_ends_with_that_design_on_fdtd_and_the_next_solves_nothing(tmp_path, monkeypatch):
    (tmp_path / "study.yaml").write_text(STUDY)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(GIVE_UP)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
        said = run(tmp_path, *UNTIL_TABLES).stderr
    assert "unused by the rcwa engine: simulation.cell" in said and "The next one takes them" in said
    table = load_results(tmp_path / "results/study").enhancement
    assert table["engine"].tolist() == ["rcwa", "fdtd", "rcwa"]
    assert "did not converge" in table["notes"][1] and table["enhancement"].notna().all()
    drawn = {path.stem for path in (tmp_path / "results/study/figures").glob("*.png")}
    assert {"far_field", "far_field_bottom", "polarisation", "budget", "band_diagram", "spectra"} <= drawn
    logs = [path.read_text() for path in (tmp_path / "results/study/logs/solve").iterdir()]
    assert sorted(log.count("Bloch vectors of an infinite crystal") for log in logs)[-1] == 3

    before = solved_runs(tmp_path)
    call([*OUTCOUPLE, "cache", "prune"], tmp_path)
    run(tmp_path, *UNTIL_TABLES)
    assert solved_runs(tmp_path) == before
    assert load_results(tmp_path / "results/study").enhancement.equals(table)
