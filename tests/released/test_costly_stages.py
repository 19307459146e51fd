"""A costly stage's numbers move only together with its version."""

import numpy as np
import pytest
from released.costly_stages import STAGES, Stage, measure, pinned, refusal
from released.summaries import summary


@pytest.mark.parametrize("name", STAGES)
def test_the_numbers_are_those_of_the_version(name):
    old, new = pinned(name), measure(STAGES[name])
    if reason := refusal(STAGES[name], old, new):
        pytest.fail(reason, pytrace=False)
    assert new["versions"] == old["versions"], "A version changed: run scripts/pin-numbers."
    assert new["cases"].keys() == old["cases"].keys(), "The cases changed: run scripts/pin-numbers."


RAMP = np.linspace(1, 2, 400).reshape(20, 20)


@pytest.mark.parametrize(
    ("version", "arrays", "refused"),
    [
        (2, {"top": RAMP * (1 + 1e-6)}, False),
        (2, {"top": RAMP * (1 + 1e-4)}, True),
        (2, {"top": RAMP.T}, True),
        (2, {"top": RAMP.ravel()}, True),
        (2, {"top": np.where(RAMP == 2, np.nan, RAMP)}, True),
        (2, {"top": RAMP, "bottom": RAMP}, True),
        (2, {}, True),
        (1, {"top": 2 * RAMP}, True),
        (3, {"top": 2 * RAMP}, False),
    ],
)
def test_moved_numbers_are_refused_unless_the_version_rose(version, arrays, refused):
    old = {"versions": {"V": 2}, "cases": {"case": {"top": summary(RAMP)}}}
    new = {"versions": {"V": version}, "cases": {"case": {name: summary(a) for name, a in arrays.items()}}}
    assert bool(refusal(Stage(("V",), {}, 1e-5), old, new)) == refused
