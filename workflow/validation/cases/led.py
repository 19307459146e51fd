"""The LED reference cases, which go all the way from a study file to the tables' numbers."""

from outcouple.workflow.validation.cases.led_studies import run_case
from outcouple.workflow.validation.findings import Findings, Setting, within


def solve(name: str, setting: Setting) -> Findings:
    return Findings(
        rows=[within(*row) for row in run_case(name, setting.folder, setting.execution, setting.quick)]
    )
