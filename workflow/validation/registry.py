"""The cases by name, and what the result of each depends on."""

import difflib
import importlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from outcouple.geometry.scene.scene import GEOMETRY_VERSION
from outcouple.solver import SOLVER_VERSION, Absorber
from outcouple.workflow.cache.store import content_key
from outcouple.workflow.validation.cases import led_studies as references
from outcouple.workflow.validation.findings import Findings, Setting

WORKFLOW = Path(__file__).resolve().parents[1]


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
        sources = [path.read_text(encoding="utf-8") for path in sorted(set(self._sources()))]
        versions = (version("outcouple"), SOLVER_VERSION, GEOMETRY_VERSION, repr(Absorber()))
        return content_key(self.name, sources, quick, backend, versions)

    def _sources(self) -> list[Path]:
        own = WORKFLOW / "validation/cases" / f"{self.module}.py"
        shared = re.findall(r"validation\.cases\.(\w+) import", own.read_text(encoding="utf-8"))
        led = (WORKFLOW / "led").glob("*.py") if self.module == "led" else ()
        return [own, WORKFLOW / "validation/findings.py", *(own.with_stem(name) for name in shared), *led]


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
        *(Case(name, "led", large=True) for name in references.CASES),
    )
}


def chosen_cases(names: Sequence[str]) -> list[Case]:
    """In the registry's order; all of them if none is named."""
    for name in names:
        if name not in CASES:
            guess = "".join(f" Did you mean '{near}'?" for near in difflib.get_close_matches(name, CASES, 1))
            raise UnknownCaseError(f"there is no case '{name}'.{guess} The cases are: {', '.join(CASES)}.")
    return [case for case in CASES.values() if case.name in names or not names]
