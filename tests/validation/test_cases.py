"""The quick version of each of the solver's cases. The LED cases' quick versions are in tests/led."""

import math

import pytest

from outcouple.solver import Absorber, Execution
from outcouple.workflow.validation.cases.echo import BANDS, EchoTest
from outcouple.workflow.validation.drawing import draw_case
from outcouple.workflow.validation.findings import Findings, Setting, within
from outcouple.workflow.validation.registry import CASES


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.module != "led"])
def test_a_quick_case_passes_and_is_drawn(name, tmp_path):
    findings = CASES[name].solve(Setting(True, Execution(), tmp_path))
    assert findings.rows and not [row for row in findings.rows if not row.passed]
    stored = Findings.model_validate_json(findings.model_dump_json())
    assert stored.rows == findings.rows
    assert all(path.stat().st_size > 5000 for path in draw_case(name, stored, tmp_path / name))


def test_a_figure_that_is_only_reported_is_not_drawn_as_a_pass(tmp_path):
    check, reported = within("top", 1.01, 1, 0.02), within("crosstalk", 0.4, 0, math.inf)
    alone, beside = (
        draw_case("case", Findings(rows=rows), tmp_path / "case")[0].read_bytes()
        for rows in ([check], [check, reported])
    )
    assert alone == beside


def test_the_echo_test_sees_a_bad_absorber():
    """At normal incidence a round trip keeps exp(-1.6 sigma cells): 4% here. Oblique waves keep more."""
    assert EchoTest(BANDS["optical"], "TM", Execution()).reflection(Absorber(sigma=0.2)) > 0.02
