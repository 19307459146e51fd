"""Photon recycling in flat LEDs."""

import numpy as np
import pytest

from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.pipeline.in_process import design_of
from outcouple.workflow.publish.tables import make_tables
from outcouple.workflow.study import StudyError


def led(well_k=0.02, contact_k=0.0, depth="250 nm", objective=None, **emitter):
    indices = {"active": (2.4, well_k), "contact": (2.0, contact_k), "glass": (1.5, 0)}
    layers = [("active", "lower"), ("active", "upper"), ("contact", "contact")]
    return design_of(
        {
            "materials": {name: {"n": n, "k": k} for name, (n, k) in indices.items()},
            "stack": [
                {"material": "glass"},
                *({"name": name, "material": own, "thickness": "170 nm"} for own, name in layers),
                {"material": "air"},
            ],
            "emitter": {"depth": depth, "wavelength": "460 nm", "fwhm": "20 nm", **emitter},
            "objective": objective,
        }
    )


def test_every_photon_leaves_in_the_end_if_only_the_wells_layers_absorb(solve):
    row = solve(led(depth=["250 nm", "420 nm"], iqe=1, recycling=True)).summary
    assert row["extraction"] + row["bottom_extraction"] < 0.3
    assert row["eqe"] + row["bottom_eqe"] == pytest.approx(1, abs=1e-3)
    assert "recycled" not in row["notes"]


def test_the_efficiencies_are_those_of_carriers_followed_one_by_one(solve):
    iqe, pairs = 0.8, 1_000_000
    once, recycled = (solve(led(contact_k=0.01, iqe=iqe, recycling=on)) for on in (False, True))
    budget = make_tables([once])["budget"]
    fates, shares = (budget.channel + budget.layer).tolist(), budget.share.clip(0).to_numpy()
    radiative = iqe * once.summary["purcell"]
    random, alive, ends = np.random.default_rng(0), pairs, np.zeros(len(fates))
    while alive:
        photons = random.binomial(alive, radiative / (radiative + 1 - iqe))
        ends += (counts := random.multinomial(photons, shares / shares.sum()))
        alive = counts[fates.index("absorbedupper")]
    for column, fate in (("eqe", "top"), ("bottom_eqe", "bottom")):
        count = ends[fates.index(fate)]
        assert recycled.summary[column] == pytest.approx(count / pairs, abs=4 * count**0.5 / pairs)
        assert recycled.summary[column] > 1.2 * once.summary[column]
    changed = {name for name, value in once.summary.items() if repr(value) != repr(recycled.summary[name])}
    assert {"eqe", "eqe_flat"} <= changed and all("eqe" in name for name in changed)


def test_a_clear_well_recycles_nothing_and_says_so(solve):
    once, recycled = (solve(led(0, 0.01, iqe=0.8, recycling=on)).summary for on in (False, True))
    assert recycled["eqe"] == once["eqe"] and "absorbs nothing" in recycled["notes"]


def test_neither_recycling_nor_the_objective_solves_anything():
    designs = led(), led(iqe=0.5, recycling=True), led(objective="bottom")
    assert len({tuple(run.key for run in runs_of(plan_design(design))) for design in designs}) == 1


@pytest.mark.parametrize(
    ("keys", "key", "remedy"),
    [
        ({"recycling": True}, "emitter.recycling", "iqe"),
        ({"objective": "bottom_eqe"}, "objective", "emitter.iqe"),
        ({"objective": "extration"}, "objective", "extraction"),
    ],
)
def test_bad_keys_are_refused(keys, key, remedy):
    with pytest.raises(StudyError) as error:
        led(**keys)
    assert error.value.key == key and remedy in error.value.remedy
