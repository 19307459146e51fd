"""The search on landscapes whose best is known, and the tolerances against plain Monte Carlo."""

import numpy as np
import pytest
from study_files import STUDY, load

from outcouple.solver import Material
from outcouple.solver.planar import FlatStack, dipole_powers
from outcouple.workflow.search.campaign import Campaign
from outcouple.workflow.study.search import Constraints

RANGES = "crystal.period: {from: 300 nm, to: 700 nm}, crystal.depth: {from: 50 nm, to: 250 nm}"


class Formula:
    """A bench whose objective is a function of the design, with noise as large as its bar says."""

    def __init__(self, function, noise=0.0):
        self.function, self.noise = function, noise

    def refusal(self, design):
        return None

    def remembered(self, designs, settings, find):
        return find()

    def summary(self, design):
        if (value := self.function(design.spec)) is None:
            return None
        bar = self.noise * value * design.spec.simulation.accuracy / 0.01
        draw = np.random.default_rng([int(1e9 * value), design.spec.simulation.seed]).normal()
        return {"objective": "top", "top": value + bar / 2 * draw, "top_error": bar}


def finished(folder, sections, function, noise=0.0):
    campaign = Campaign(load(folder, STUDY + sections), Formula(function, noise))
    solved = [design for designs in campaign.rounds() for design in designs]
    return campaign.findings, campaign.listed, solved


def rippled(spec):
    """1 at a period of 580 nm and a depth of 200 nm, among lesser hills."""
    x, y = (spec.crystal.period - 580) / 400, (spec.crystal.depth - 200) / 200
    return np.exp(-(x**2) - y**2) * (0.8 + 0.2 * np.cos(18 * x) * np.cos(9 * y))


def test_it_comes_nearer_to_the_best_than_even_samples_do(tmp_path):
    def shortfall(seed, at_once):
        sections = f"optimize: {{vary: {{{RANGES}}}, designs: 40, round: {at_once}, seed: {seed}}}"
        findings, listed, _ = finished(tmp_path, sections, rippled, 0.005)
        assert len(listed) == 40 and not findings.edges
        return 1 - rippled(listed[findings.winner].spec)

    searched, even = ([shortfall(seed, at_once) for seed in (0, 1)] for at_once in (5, 40))
    assert max(searched) < 0.01 and np.mean(even) > 0.02


def test_a_larger_budget_goes_on_from_a_smaller_one_and_another_seed_does_not(tmp_path):
    def tried(count, seed=0):
        sections = f"optimize: {{vary: {{{RANGES}}}, designs: {count}, round: 5, seed: {seed}}}"
        return [own.design for own in finished(tmp_path, sections, rippled)[0].tried if not own.is_repeat]

    assert tried(26)[:18] == tried(18) and len(set(tried(26))) == 26
    assert not set(tried(5)) & set(tried(5, seed=1))


def test_the_winners_number_is_from_fresh_samples_at_the_studys_accuracy(tmp_path):
    """All designs are alike here, so the best of the search's own values is luck."""
    sections = f"optimize: {{vary: {{{RANGES}}}, designs: 60, round: 60, accuracy: 10%}}"
    findings, listed, _ = finished(tmp_path, sections, lambda spec: 1 + 1e-7 * spec.crystal.period, 0.01)
    values = {own.design: own.value for own in findings.tried}
    assert max(values.values()) > 1.06 and values[findings.winner] == pytest.approx(1, abs=0.02)
    assert listed[findings.winner].spec.simulation.seed == 1
    assert findings.winner.removesuffix("_again") not in listed


def test_finalists_settle_what_the_loose_values_leave_open(tmp_path):
    """A loose solve makes the second best design look 2% better than it is."""

    def flattering(design):
        period, accuracy = design.spec.crystal.period, design.spec.simulation.accuracy
        return 1 + period / 5000 + 0.02 * (accuracy > 0.01 and period == 650), accuracy

    found = crowned(tmp_path, flattering)
    assert found.winner == "period-700nm_again"
    assert [own.stage for own in found.tried[9:]] == ["final"] * 4 + ["again"]


class Stated(Formula):
    """Its function takes the design, and gives the value with its bar."""

    def summary(self, design):
        found = self.function(design)
        return found and {"objective": "top", "top": found[0], "top_error": found[1]}


def crowned(folder, function, more=""):
    sections = "optimize: {vary: {crystal.period: {from: 300 nm, to: 700 nm, step: 50 nm}}}\n"
    campaign = Campaign(load(folder, STUDY + sections + more), Stated(function))
    assert list(campaign.rounds())
    return campaign.findings


def test_a_sound_design_wins_over_finalists_that_fall_short(tmp_path):
    def unconverged(design):
        if design.spec.crystal.period < 550:
            return design.spec.crystal.period / 625, 0.01
        return (1.2, 0.1) if design.spec.simulation.accuracy > 0.01 else (0.65, 0.02)

    assert crowned(tmp_path, unconverged).winner == "period-500nm_again"


def test_an_exact_leader_keeps_its_place(tmp_path):
    designs = "designs: [{name: flat, crystal: null}, {name: holes}]"
    found = crowned(tmp_path, lambda design: (0.99, 0.03) if design.spec.crystal else (1.0, 0.0), designs)
    assert found.winner.startswith("flat")


def test_the_best_finalist_stands_if_none_can_be_solved_again(tmp_path):
    def failing(design):
        return None if design.spec.simulation.seed else (1 + design.spec.crystal.period / 1e4, 0.03)

    found = crowned(tmp_path, failing, "tolerances: {crystal.depth: 5 nm}")
    assert found.winner == found.tolerances.design == "period-700nm_final"


def test_it_keeps_to_the_constraints_steps_round_failures_and_names_the_edge(tmp_path):
    def rising(spec):
        crystal = spec.crystal
        return (
            None
            if crystal.depth < 90
            else (crystal.depth + (crystal.shape == "pillars") * 100) / crystal.period
        )

    keys = f"{RANGES}, crystal.shape: [holes, pillars]"
    sections = f"optimize: {{vary: {{{keys}}}, designs: 40, constraints: {{wall: 100 nm, aspect_ratio: 3}}}}"
    findings, listed, solved = finished(tmp_path, sections, rising)
    best = listed[findings.winner].spec.crystal
    assert best.shape == "pillars" and best.depth == 250 and 340 <= best.period < 350
    assert findings.edges == ["crystal.depth_nm"]
    assert min(design.spec.crystal.period for design in solved) >= 340
    assert any(np.isnan(own.value) for own in findings.tried)


@pytest.mark.parametrize(
    ("limits", "breach"),
    [
        ({"feature": 240, "wall": 160, "aspect_ratio": 0.84}, None),
        ({"feature": 241}, "feature"),
        ({"wall": 161}, "wall"),
        ({"aspect_ratio": 0.83}, "aspect_ratio"),
    ],
)
def test_each_constraint(tmp_path, limits, breach):
    assert Constraints(**limits).breach(load(tmp_path).designs[0].spec) == breach


def test_a_few_names_are_each_solved_once_for_each_swept_design(tmp_path):
    sections = "optimize: {vary: {crystal.shape: [holes, pillars]}}\nsweep: {crystal.depth: [50 nm, 90 nm]}"
    findings, listed, _ = finished(tmp_path, sections, lambda s: s.crystal.depth + len(s.crystal.shape))
    assert len(listed) == 4 and findings.winner == "depth-90nm_shape-pillars_again"


@pytest.mark.parametrize(("robust", "period"), [("false", 400), ("true", 600)])
def test_a_robust_search_leaves_a_sharp_peak_for_a_broad_one(tmp_path, robust, period):
    def peaks(spec):
        x = spec.crystal.period
        return 0.1 + np.exp(-(((x - 400) / 20) ** 2)) + 0.8 * np.exp(-(((x - 600) / 80) ** 2))

    keys = "crystal.period: {from: 300 nm, to: 700 nm}"
    sections = f"optimize: {{vary: {{{keys}}}, designs: 60, round: 5, robust: {robust}}}\n"
    findings, listed, _ = finished(tmp_path, sections + "tolerances: {crystal.period: 20 nm}", peaks)
    assert listed[findings.winner].spec.crystal.period == pytest.approx(period, abs=5)
    assert len(listed) == (20 if robust == "true" else 60)


def test_the_tolerances_of_a_cavity_match_plain_monte_carlo(tmp_path):
    """A film over a mirror, at a peak in its thickness and on a slope in the depth of its well."""
    media = [Material(1.0, 0.5), Material(2.45**2), Material(1.0)]

    def top(thickness, depth):
        return float(
            dipole_powers(FlatStack(media, [thickness]), depth, np.array([460.0]), "in-plane").top[0]
        )

    sections = "tolerances: {stack.film.thickness: 6 nm, emitter.depth: 3 nm}"
    found = finished(tmp_path, sections, lambda spec: top(*spec.thicknesses, *spec.emitter.depth))[
        0
    ].tolerances
    random = np.random.default_rng(0)
    draws, others = random.normal((500, 300), (6, 3), (2, 400, 2))
    values = np.array([top(*own) for own in draws])
    error = values.std() / np.sqrt(len(values))
    assert found.mean == pytest.approx(values.mean(), abs=3 * error)
    assert found.spread == pytest.approx(values.std(), abs=3 * error)
    assert found.percentiles[4] == pytest.approx(np.percentile(values, 5), abs=3 * 2.1 * error)
    effects = [
        np.mean((values[:150] - [top(*own) for own in np.where(key, others, draws)[:150]]) ** 2)
        for key in np.eye(2)
    ]
    assert list(found.shares.values()) == pytest.approx(effects / np.sum(effects), abs=0.08)
