"""The cases by name, and what the result of each depends on."""

import difflib
import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

from outcouple.workflow.cache.code_key import code_key
from outcouple.workflow.cache.store import content_key
from outcouple.workflow.validation.cases import led
from outcouple.workflow.validation.findings import Findings, Setting


class UnknownCaseError(Exception):
    pass


@dataclass(frozen=True)
class Case:
    name: str
    module: str  # in cases/
    function: str = "solve"
    large: bool = False  # whether its grids keep many CPU threads busy

    def solve(self, setting: Setting) -> Findings:
        module = importlib.import_module(f"outcouple.workflow.validation.cases.{self.module}")
        arguments = (self.name, setting) if self.module == "led" else (setting,)
        findings: Findings = getattr(module, self.function)(*arguments)
        return findings

    def key(self, quick: bool, backend: str) -> str:
        """The back end is part of it, since the back end is among what a case verifies."""
        code = code_key(f"outcouple.workflow.validation.cases.{self.module}")
        return content_key(self.name, code, quick, backend, version("outcouple"))


CASES = {
    case.name: case
    for case in (
        Case("dipole-power", "dipole_power"),
        Case("cpml-parameters", "cpml_parameters"),
        Case("upml", "upml"),
        Case("line-source", "line_source"),
        Case("plane-wave", "plane_wave"),
        Case("mie-sphere", "scattering", "sphere", large=True),
        Case("mie-cylinder", "scattering", "cylinder"),
        Case("patch-antenna", "patch_antenna"),
        Case("lowpass-filter", "lowpass_filter"),
        *(Case(name, "led", large=True) for name in led.CASES),
    )
}


def chosen_cases(names: Sequence[str]) -> list[Case]:
    """In the registry's order; all of them if none is named."""
    for name in names:
        if name not in CASES:
            guess = "".join(f" Did you mean '{near}'?" for near in difflib.get_close_matches(name, CASES, 1))
            raise UnknownCaseError(f"there is no case '{name}'.{guess} The cases are: {', '.join(CASES)}.")
    return [case for case in CASES.values() if case.name in names or not names]
