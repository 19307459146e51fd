"""`optimize` and `tolerances` as a user writes them."""

import pytest
from study_files import STUDY, changed, load, refusal

from outcouple.workflow.cache.store import Cache
from outcouple.workflow.machine.resources import Machine
from outcouple.workflow.pipeline.planning import plan_study
from outcouple.workflow.pipeline.rounds import as_it_stands
from outcouple.workflow.study.variation import design_at, design_off, simulated

PERIOD = "crystal.period: {from: 300 nm, to: 0.5 um}"


def varying(keys, more="", text=STUDY):
    return f"{text}optimize: {{vary: {{{keys}}}, {more}}}\n"


NINE = [f"crystal.{key}" for key in ("period", "radius", "depth", "top")]
NINE += [*(f"emitter.{key}" for key in ("depth", "wavelength", "fwhm", "dead_zone")), "stack.film.thickness"]


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        (varying("crystal.period: {from: 400 nm, to: 0.4 um}"), "optimize.vary.crystal.period", "empty"),
        (varying("crystal.period: {from: 500 nm, to: 300 nm}"), "optimize.vary.crystal.period", "reversed"),
        (varying("crystal.period: {from: 300 nm}"), "optimize.vary.crystal.period", "both"),
        (varying("crystal.period: {from: 300, to: 500}"), "crystal.period", "unit is missing"),
        (varying("crystal.period: 300 nm"), "optimize.vary.crystal.period", "from"),
        (varying("crystal.lattice: []"), "optimize.vary.crystal.lattice", "list"),
        (varying("crystal.lattice: [square, round]"), "crystal.lattice", "not a choice"),
        (varying("crystal.pitch: {from: 1 nm, to: 2 nm}"), "crystal.pitch", "unknown key"),
        (varying("crystal.fill_factor: {from: 0.2, to: 1.5}"), "crystal.fill_factor", "1"),
        (varying(""), "optimize.vary", "no key"),
        (
            varying(", ".join(f"{key}: {{from: 1 nm, to: 2 nm}}" for key in NINE)),
            "optimize.vary",
            "at most 8",
        ),
        (varying(PERIOD) + "sweep: {crystal.period: [1 um]}", "optimize.vary.crystal.period", "'sweep'"),
        (
            varying("crystal.fill_factor: {from: 0.2, to: 0.4}") + "sweep: {crystal.radius: [90 nm]}",
            "optimize.vary.crystal.fill_factor",
            "'sweep'",
        ),
        (varying(PERIOD, "constraints: {wall: 400 nm}"), "optimize.constraints.wall", "no design"),
        (
            varying("materials.GaN: [{n: 2.3}, {n: 2.5}]") + "sweep: {materials.GaN.n: [2, 2.2]}",
            "optimize.vary.materials.GaN",
            "'sweep'",
        ),
        (varying("materials.ITO.n: {from: 1.8, to: 2}"), "optimize.vary.materials.ITO.n", "no design uses"),
        (varying(PERIOD) + "exports: {designs: [base]}", "exports.designs", "how many"),
        (varying(PERIOD) + "exports: {mask: {die: 1.4 um}}", "exports.mask.die", "1500 nm"),
        (varying(PERIOD, "robust: true"), "optimize.robust", "tolerances"),
        (varying(PERIOD) + "objective: brightness", "objective", "not a choice"),
        (STUDY + "tolerances: {crystal.radius: 5}", "tolerances.crystal.radius", "120 nm"),
        (STUDY + "tolerances: {crystal.radius: -5 nm}", "tolerances.crystal.radius", "more than 0"),
        (STUDY + "tolerances: {crystal.radius: 5 deg}", "tolerances.crystal.radius", "120 nm"),
        (STUDY + "tolerances: {crystal.lattice: 5 nm}", "tolerances.crystal.lattice", "no size"),
        (STUDY + "tolerances: {stack.cap.thickness: 5 nm}", "tolerances.stack.cap.thickness", "no entry"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, key, words):
    error = refusal(tmp_path, text)
    assert error.key == key and words in error.remedy and error.line >= STUDY.count("\n")


def test_a_varied_key_needs_no_value_of_its_own_and_counts_stay_whole(tmp_path):
    keys = f"{PERIOD}, crystal.count: {{from: 3, to: 9}}, crystal.shape: [holes, pillars]"
    study = load(tmp_path, varying(keys, text=changed("  period: 400 nm\n", "")))
    design = design_at(study.designs[0], study.search.axes, [0.2512, 0.4, 1.0])
    assert design.name == "period-350nm_count-5_shape-pillars"
    assert design.parameters == {"crystal.period_nm": 350, "crystal.count": 5, "crystal.shape": "pillars"}
    assert (design.spec.crystal.period, design.spec.crystal.shape) == (350, "pillars")


def test_a_search_starts_where_a_design_can_be_built_though_the_middle_cannot(tmp_path):
    study = load(tmp_path, varying("crystal.period: {from: 100 nm, to: 260 nm}"))
    assert study.designs[0].spec.crystal.period >= 240
    assert design_at(study.designs[0], study.search.axes, [0.5]) is None


def test_a_tolerance_on_the_radius_moves_a_design_that_was_found_by_its_fill_factor(tmp_path):
    text = varying("crystal.fill_factor: {from: 0.2, to: 0.4}")
    study = load(tmp_path, text + "tolerances: {crystal.radius: 0.005 um, stack.film.thickness: 2%}")
    design = design_at(study.designs[0], study.search.axes, [1.0])
    off = design_off(design, study.search.tolerances, [2, -1]).spec
    assert off.crystal.radius == pytest.approx(design.spec.crystal.radius + 10)
    assert off.thicknesses == (490,)


def test_a_radius_with_a_tolerance_does_not_follow_the_period(tmp_path):
    text = changed("radius: 120 nm", "fill_factor: 0.3")
    study = load(tmp_path, text + "tolerances: {crystal.radius: 2 nm, crystal.period: 10 nm}")
    off = design_off(study.designs[0], study.search.tolerances, [0, 2]).spec.crystal
    assert (off.radius, off.period) == pytest.approx((study.designs[0].spec.crystal.radius, 420))


def test_all_designs_have_the_same_columns_though_one_is_flat_or_a_line(tmp_path):
    keys = f"{PERIOD}, crystal.count: {{from: 3, to: 9}}, emitter.fwhm: {{from: 0 nm, to: 30 nm}}"
    study = load(tmp_path, varying(keys) + "designs: [{name: flat, crystal: null}, {name: holes}]")
    flat, holes = (design_at(own, study.search.axes, [0.0] * 3).parameters for own in study.designs)
    assert holes == {"crystal.period_nm": 300, "crystal.count": 3, "emitter.fwhm_nm": 0}
    assert flat == {"crystal.period_nm": None, "crystal.count": None, "emitter.fwhm_nm": 0}


def test_a_design_that_is_too_large_for_the_machine_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(Machine, "memory_bytes", 4e9)
    load(tmp_path, varying("crystal.count: [3, 200]") + "simulation: {cell: 40 nm, backend: cpu}")
    graph = as_it_stands(plan_study(tmp_path / "study.yaml"), Cache(tmp_path))
    assert [design.name for design in graph.study.designs] == ["count-3"]


def test_another_seed_is_another_run_only_where_samples_are_drawn(tmp_path):
    def runs(count, seed):
        load(tmp_path, changed("count: 5", f"count: {count}") + f"simulation: {{seed: {seed}, cell: 40 nm}}")
        return plan_study(tmp_path / "study.yaml").entries()["runs"]

    assert runs("infinite", 0) != runs("infinite", 1)
    assert runs(1, 0) == runs(1, 1)
    assert simulated(load(tmp_path).designs[0], seed=3).spec.simulation.seed == 3
