"""The columns of enhancement.csv and their bars, from made-up powers."""

import math
from dataclasses import replace

import numpy as np
import pytest
from led_designs import thin

from outcouple.workflow.engines.interface import Deviation, ErrorBar, Remedies, Solution
from outcouple.workflow.enhancement.checks import failed_checks
from outcouple.workflow.enhancement.columns import as_columns, estimates
from outcouple.workflow.enhancement.recycling import recycling_notes
from outcouple.workflow.led.emission import Emission

IQE = 0.6
FLAT = {"purcell": 1.1, "top": 0.06, "cone": 0.02, "normal": 0.02, "bottom": 0.2, "absorbed:ITO": 0.3}
CRYSTAL = {"purcell": 0.9, "top": 0.15, "cone": 0.03, "normal": 0.05, "bottom": 0.25, "absorbed:ITO": 0.2}
REMEDIES = Remedies("", "", "", "", {"orders": "more orders", "sampling": "more samples"})


def spec_with(objective=None, **emitter):
    return thin({}, emitter={"iqe": IQE, **emitter}, objective=objective).spec


def emission(given):
    means = {name: value for name, value in given.items() if ":" not in name}
    means["absorbed"] = given["absorbed:ITO"]
    means["guided"] = means["purcell"] - means["top"] - means["bottom"] - means["absorbed"]
    powers = {name: np.array([value]) for name, value in means.items()}
    return Emission(powers, means, {"ITO": powers["absorbed"]})


def solution(deviations=(), flat=FLAT, crystal=CRYSTAL, **others):
    structures = {"flat": emission(flat), "crystal": crystal and emission(crystal)}
    return Solution(np.array([460.0]), np.ones(1), exact={}, deviations=deviations, **structures, **others)


def row(*given, spec=None, **others):
    return as_columns(estimates(spec or spec_with(), solution(*given, **others)))


def warnings(spec, solved):
    return "; ".join(failed_checks(spec, solved, estimates(spec, solved), {}, REMEDIES))


def by_hand(ours, flat):
    """Recycling is summed pass by pass."""
    values = {}
    for suffix, own in (("", ours), ("_flat", flat)):
        radiative = IQE * own["purcell"] / (IQE * own["purcell"] + 1 - IQE)
        photons = radiative * sum((radiative * own["absorbed:ITO"] / own["purcell"]) ** n for n in range(40))
        values[f"purcell{suffix}"] = own["purcell"]
        for power, prefix in (("top", ""), ("cone", "cone_"), ("bottom", "bottom_")):
            values[f"{power}{suffix}"] = own[power]
            values[f"{prefix}extraction{suffix}"] = own[power] / own["purcell"]
            values[f"{prefix}enhancement"] = ours[power] / flat[power]
            if power != "cone":
                values[f"{prefix}eqe{suffix}"] = photons * own[power] / own["purcell"]
    return values | {"normal_enhancement": ours["normal"] / flat["normal"]}


def test_each_bar_is_the_scatter_of_its_column_when_the_causes_are_drawn_at_random():
    random = np.random.default_rng(1)

    def shifts(means):
        return {name: 0.005 * value * random.normal() for name, value in means.items()}

    parts = ("orders", "sampling", "sampling", "grid")
    deviations = tuple(Deviation(part, shifts(CRYSTAL), shifts(FLAT)) for part in parts)
    draws = random.normal(size=(len(parts), 50_000))
    drawn = (
        {
            name: value + [getattr(own, which)[name] for own in deviations] @ draws
            for name, value in means.items()
        }
        for which, means in (("crystal", CRYSTAL), ("flat", FLAT))
    )
    found, exact = row(deviations, spec=spec_with(recycling=True)), by_hand(CRYSTAL, FLAT)
    for column, values in by_hand(*drawn).items():
        assert found[column] == pytest.approx(exact[column], rel=1e-12), column
        assert found[f"{column}_error"] == pytest.approx(values.std(), rel=0.015), column


def test_an_error_common_to_both_terms_cancels_in_a_ratio():
    scaled = [{name: 0.1 * value for name, value in means.items()} for means in (CRYSTAL, FLAT)]
    found = row((Deviation("grid", *scaled),))
    assert found["top_error"] == pytest.approx(0.015)
    assert [found["extraction_error"], found["enhancement_error"]] == pytest.approx([0, 0], abs=1e-15)


def test_the_enhancements_bar_has_its_parts_unless_the_engine_gives_its_own():
    deviations = (Deviation("orders", {"top": 0.0018}), Deviation("sampling", {"top": -0.0024}))
    names = ("enhancement", "orders", "sampling", "grid")
    found = row(deviations)
    assert [found[f"{name}_error"] for name in names] == pytest.approx([0.05, 0.03, 0.04, 0])
    assert found["enhancement_extrapolated"] == found["enhancement"]
    found = row(deviations, error_bar=ErrorBar(2.4, grid=0.2))
    assert [found[f"{name}_error"] for name in names] == [0.2, 0, 0, 0.2]
    assert (found["enhancement_extrapolated"], found["top_error"]) == pytest.approx((2.4, 0.003))


def test_bars_are_empty_without_an_estimate_and_zero_for_an_exact_answer():
    assert all(math.isnan(value) for column, value in row(None).items() if column.endswith("_error"))
    assert {value for column, value in row(()).items() if column.endswith("_error")} == {0}


def test_a_flat_designs_ratios_are_exactly_one():
    for deviations in (None, (Deviation("grid", flat={"top": 0.007}),)):
        found = row(deviations, crystal=None)
        assert (found["enhancement"], found["enhancement_error"]) == (1, 0)
    assert found["top_error"] == found["top_flat_error"] == 0.007


def test_a_wide_bar_on_the_objective_is_a_warning_with_the_remedy_for_its_largest_part():
    solved = solution((Deviation("orders", {"cone": 0.01}), Deviation("sampling", {"top": 0.02})))
    assert not warnings(spec_with(), solved)
    assert warnings(spec_with("cone_extraction"), solved).endswith("cone_extraction: more orders")


def test_only_the_side_that_counts_is_checked():
    wide = solution((Deviation("sampling", {"top": 0.1}),))
    assert "20% of the enhancement" in warnings(spec_with(), wide)
    assert not warnings(spec_with("bottom"), wide)
    dark = replace(solution(flat=FLAT | {"top": 0}, crystal=CRYSTAL | {"top": 0}), deviations=wide.deviations)
    assert not warnings(spec_with(), dark) and not warnings(spec_with("extraction"), dark)
    wide_below = replace(dark, deviations=(Deviation("sampling", {"bottom": 0.1}),))
    assert "bottom_enhancement: more samples" in warnings(spec_with(), wide_below)


def test_a_ratio_to_a_dark_flat_led_is_not_blamed_on_a_setting():
    pierced = solution((Deviation("sampling", flat={"top": 1e-12}),), FLAT | {"top": 1e-12}, flat_error=5.0)
    said = warnings(spec_with(), pierced)
    assert said.startswith("almost no light leaves the flat LED upwards") and ";" not in said
    closed = solution(flat=FLAT | {"bottom": 0}, crystal=CRYSTAL | {"bottom": 0})
    assert warnings(spec_with("bottom"), closed).startswith("no light leaves the flat LED downwards")


def test_an_objective_that_was_not_measured_is_a_warning():
    partial = solution(crystal=CRYSTAL | {"bottom": math.nan})
    assert "has no bottom_extraction" in warnings(spec_with("bottom_extraction"), partial)


def test_recycling_needs_the_loss_to_be_measured_and_says_what_it_leaves_out():
    spec, solved = spec_with(recycling=True), solution()
    assert "guided light is not recycled" in next(recycling_notes(spec, solved))
    unknown = replace(solved.crystal, absorbed={}, means=solved.crystal.means | {"absorbed": math.nan})
    assert "has no eqe" in warnings(spec, replace(solved, crystal=unknown))
    assert "did not measure" in next(recycling_notes(spec, replace(solved, crystal=unknown)))
