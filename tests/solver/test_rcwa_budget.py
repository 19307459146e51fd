"""RCWA's sums over the spectrum and the zone, their error bars, and the ways in which they stop."""

import numpy as np
import pytest
from crystals import CRYSTALS, HOLES, LOSSY, crystal, emptied, flattened
from flat_media import AIR, GAN, SAPPHIRE, SILVER, medium

from outcouple.solver import PERFECT_CONDUCTOR, SetupError, planar
from outcouple.solver.rcwa import Etch, Hardware, Lattice, Wells, crystal_budget
from outcouple.solver.rcwa.sampling import Stream
from outcouple.solver.rcwa.streams import SMOOTH_SCALES

SPECTRUM = [440, 460, 480], [0, 1, 0]
FLAT = {name: (emptied(own), depth) for name, (own, depth) in CRYSTALS.items()} | {
    "guide": (crystal(SAPPHIRE, (GAN, 300), AIR), 180),
    "trapping wafer": (crystal(AIR, (SAPPHIRE, 1e5, None, False), (GAN, 300), AIR), 180),
    "quenched": (crystal(SILVER, (GAN, 200), AIR), 196),
}


def exact_budget(own, depth):
    wavelengths = np.linspace(440, 480, 41)
    arguments = flattened(own), depth, wavelengths, "isotropic"
    powers = vars(planar.power_budget(*arguments)) | {"cone": planar.cone_power(*arguments)}
    return {name: np.interp(wavelengths, *SPECTRUM) / 20 @ values for name, values in powers.items()}


def channels(powers):
    return powers.top + powers.bottom + powers.guided + powers.absorbed.sum()


@pytest.mark.parametrize(
    "name",
    ["holes", "between a mirror and a glass", "well in pillars", "guide", "trapping wafer", "quenched"],
)
def test_an_empty_crystal_has_the_budget_of_the_flat_stack(name):
    """One bar in 20 may miss, so each of these many gets two."""
    own, depth = FLAT[name]
    found, exact = crystal_budget(own, Wells([depth], "isotropic"), SPECTRUM, 0.1), exact_budget(own, depth)
    assert found.outcome == "settled"
    assert channels(found.powers) == pytest.approx(found.powers.purcell)
    assert abs(found.powers.cone[29] - exact.pop("cone")) <= 2 * found.bar("cone")[29]
    error = abs(found.powers.absorbed.sum(axis=0) - exact.pop("absorbed"))
    assert np.all(error <= 2 * found.bar("absorbed").sum(axis=0) + 1e-5)
    for power, value in exact.items():
        assert abs(getattr(found.powers, power) - value) <= 2 * found.bar(power) + 1e-5


def test_the_bar_holds_the_truth_for_most_seeds_and_is_not_idle():
    own, depth = crystal(SAPPHIRE, (LOSSY, 300), AIR), 180
    exact = exact_budget(own, depth)
    budgets = [
        crystal_budget(own, Wells([depth], "isotropic"), SPECTRUM, 0.1, seed=seed) for seed in range(16)
    ]
    ratios = [
        abs(getattr(found.powers, power) - exact[power]) / found.bar(power)
        for found in budgets
        for power in ("purcell", "top", "bottom")
    ]
    assert np.mean(np.array(ratios) < 1) >= 0.85 and np.median(ratios) > 0.15


def test_a_finer_accuracy_narrows_the_bar_and_stays_in_it():
    own, depth = CRYSTALS["holes"]
    loose, fine = (
        crystal_budget(own, Wells([depth]), SPECTRUM, accuracy, seed=seed)
        for seed, accuracy in enumerate((0.15, 0.03))
    )
    assert fine.samples > loose.samples and fine.orders > loose.orders
    for name in ("purcell", "top", "bottom"):
        value = getattr(fine.powers, name)
        assert fine.bar(name) < 0.03 * value
        assert abs(getattr(loose.powers, name) - value) < loose.bar(name) < 0.15 * value


def test_the_numbers_depend_on_the_seed_and_not_on_the_threads():
    own, depth = CRYSTALS["holes"]
    one, two, other = (
        crystal_budget(
            own, Wells([depth]), 460, 0.2, hardware=Hardware(threads=threads), seed=seed
        ).powers.top
        for threads, seed in ((1, 0), (2, 0), (1, 1))
    )
    assert one == pytest.approx(two, rel=1e-9) and one != pytest.approx(other, rel=1e-4)


def test_light_that_no_order_can_take_out_is_guided():
    own = crystal(SAPPHIRE, (GAN, 200), (GAN, 100, Etch(AIR, [25])), AIR, lattice=Lattice("square", 100))
    found = crystal_budget(own, Wells([180]), SPECTRUM, 0.2)
    mean = planar.FlatStack([SAPPHIRE, GAN, medium(2.14), AIR], [200, 100])
    exact = planar.power_budget(mean, 180, [460])
    assert found.outcome == "settled"
    assert abs(found.powers.guided - exact.guided[0]) < found.bar("guided") < exact.guided[0] / 2


def test_lines_that_are_too_sharp_for_the_samples_are_reported():
    own = crystal(SAPPHIRE, (GAN, 300), (GAN, 1, Etch(AIR, [10])), AIR)
    found = crystal_budget(own, Wells([180]), 460, 0.1)
    assert found.outcome == "missed_lines" and found.balance < -0.1
    assert found.powers.purcell == pytest.approx(
        planar.power_budget(flattened(own), 180, [460]).purcell[0], rel=0.1
    )


def test_an_independent_total_that_starts_too_low_does_not_overrule_the_samples(monkeypatch):
    grow_to = Stream.grow_to

    def unlucky(stream, count):
        is_first = not stream.count
        grow_to(stream, count)
        if is_first and len(stream.terms) == len(SMOOTH_SCALES):
            stream._sums *= 0.8

    monkeypatch.setattr(Stream, "grow_to", unlucky)
    own, depth = crystal(GAN, (LOSSY, 300), AIR), 180
    found = crystal_budget(own, Wells([depth], "isotropic"), SPECTRUM, 0.05)
    assert abs(found.powers.purcell - exact_budget(own, depth)["purcell"]) < found.bar("purcell")


def test_all_the_light_leaves_where_nothing_absorbs():
    own = crystal(
        PERFECT_CONDUCTOR, (GAN, 100), (GAN, 120, Etch(AIR, [100])), AIR, lattice=Lattice("square", 330)
    )
    found = crystal_budget(own, Wells([160]), SPECTRUM, 0.1)
    assert found.powers.top == pytest.approx(found.powers.purcell) and abs(found.balance) < 0.2


@pytest.mark.parametrize(
    ("period", "spectrum", "options", "words"),
    [
        (250, ([480, 440], [1, 1]), {}, "ascending"),
        (250, ([440, 480], [0, 0]), {}, "a power for each"),
        (250, 460, {"accuracy": 0}, "accuracy"),
        (250, 460, {"cone_deg": 120}, "half-angle"),
        (9000, 460, {}, "too many wavelengths"),
    ],
)
def test_a_mistake_is_named(period, spectrum, options, words):
    own = crystal(SAPPHIRE, (LOSSY, 200), (LOSSY, 100, HOLES), AIR, lattice=Lattice("square", period))
    with pytest.raises(SetupError, match=words):
        crystal_budget(own, Wells([180]), spectrum, **options)


def test_a_cone_that_no_sample_hits_is_not_called_exact():
    own, depth = CRYSTALS["holes"]
    aimed, blind = (crystal_budget(own, Wells([depth]), SPECTRUM, 0.1, cone_deg=cone) for cone in (1, None))
    assert blind.powers.cone[0] == 0 < aimed.powers.cone[0] < blind.bar("cone")[0]
