"""refractiveindex.info's YAML records."""

import contextlib
from math import sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outcouple.workflow.optical_data.dispersion import read_dispersion
from outcouple.workflow.readers.text import DataError

FORMULA = "DATA:\n  - type: formula {}\n    wavelength_range: 0.3 2.5\n    coefficients: {}\n"
LOSS = "  - type: tabulated k\n    data: |\n        0.4 2e-3\n        0.6 0\n"


def read(folder, text):
    path = folder / "record.yml"
    path.write_text(text, encoding="utf-8")
    return read_dispersion(path)


# Worked out at 0.5 µm, where λ² = 1/4.
@pytest.mark.parametrize(
    ("number", "coefficients", "n"),
    [
        (1, "0.5 1.2 0.1 0.3 2", sqrt(1.5 + 0.3 / 0.24 - 0.075 / 3.75)),
        (2, "0.5 1.2 0.1 0.3 2", sqrt(1.5 + 0.3 / 0.15 - 0.075 / 1.75)),
        (3, "2 0.4 2 0.1 -2", sqrt(2 + 0.1 + 0.4)),
        (4, "2 0.3 2 0.1 2 0.2 0 0.05 1 0.4 3", sqrt(2 + 0.075 / 0.24 + 0.2 / 0.2 + 0.05)),
        (4, "5.913 0.2441 0 0.0803 1 0 0 0 1", sqrt(5.913 + 0.2441 / 0.1697)),
        (5, "1.5 0.01 -2 0.001 -4", 1.5 + 0.04 + 0.016),
        (6, "0.001 0.05 204 0.002 54", 1.001 + 0.05 / 200 + 0.002 / 50),
        (7, "3 0.1 0.01 0.2 0.16 0.64", 3 + 0.1 / 0.222 + 0.01 / 0.222**2 + 0.05 + 0.01 + 0.01),
        (8, "0.3 0.1 0.05 -0.1", sqrt(1.8 / 0.6)),
        (9, "2 0.03 0.1 0.02 0.3 0.06", sqrt(2 + 0.2 + 0.004 / 0.1)),
    ],
)
def test_the_nine_formulas(tmp_path, number, coefficients, n):
    data = read(tmp_path, FORMULA.format(number, coefficients))
    assert data.index(np.array([500.0])) == pytest.approx([n])
    assert data.range_nm == (300, 2500)


def test_a_formula_with_tabulated_loss(tmp_path):
    data = read(tmp_path, FORMULA.format(5, "1.5") + LOSS)
    assert data.range_nm == (400, 600)
    assert data.index(np.array([500.0])) == pytest.approx([1.5 + 1e-3j])


def test_a_formula_gives_n_within_its_range_and_a_table_the_rest(tmp_path):
    table = "  - type: tabulated nk\n    data: |\n        0.2 1.8 0.4\n        0.6 1.4 0\n"
    data = read(tmp_path, FORMULA.format(5, "1.45") + table)
    assert data.range_nm == (200, 600)
    assert data.index(np.array([250.0, 500.0])) == pytest.approx([1.75 + 0.35j, 1.45 + 0.1j])


def test_a_table_out_of_order_and_with_a_repeat(tmp_path):
    rows = "".join(
        f"        {row}\n" for row in ("4.0E-01 0.05 2.0", "0.6 0.06 4.0", "0.5 0.04 3.0", "0.5 0.06 3.02")
    )
    data = read(tmp_path, f'REFERENCES: "<b>x</b>"\nDATA:\n  - type: tabulated nk\n    data: |\n{rows}')
    assert data.index(np.array([450.0, 500.0])) == pytest.approx([0.05 + 2.505j, 0.05 + 3.01j])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name: a study", "no DATA list"),
        (FORMULA.format(10, "1"), "line 2: the type 'formula 10'"),
        (FORMULA.format(8, "1 2 3 4 5"), "1 to 4 numbers"),
        (FORMULA.format(1, "1").replace("wavelength_range", "span"), "'wavelength_range' needs 2"),
        ("DATA:\n" + LOSS, "no refractive index"),
        ("DATA:\n" + LOSS.replace("d k", "d nk").replace("6 0", "6 1"), "needs 3 columns"),
        (FORMULA.format(1, "1") + LOSS.replace("0.6 0", "0.6 O"), "line 8: 'O' is not a number"),
    ],
)
def test_faults(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, text)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.integers(1, 9),
    st.lists(st.floats() | st.sampled_from([0, 0.25, 1, -1]), max_size=12),
    st.integers(0, 150),
)
def test_fuzzed_records_are_read_or_refused(tmp_path_factory, number, coefficients, cut):
    text = FORMULA.format(number, " ".join(map(str, coefficients))) + LOSS
    with contextlib.suppress(DataError):
        index = read(tmp_path_factory.getbasetemp(), text[:cut] + text[cut + 1 :]).index(np.array([500.0]))
        assert np.isnan(index[0]) or index[0].real > 0
