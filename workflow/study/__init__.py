"""The study file: its keys, units and sweeps, and the materials and spectrum of each design."""

from pathlib import Path

from outcouple.workflow.study.errors import SpecError, StudyError
from outcouple.workflow.study.field_types import fingerprint
from outcouple.workflow.study.load import load_study
from outcouple.workflow.study.materials import (
    emission_spectrum,
    resolve_materials,
    sample_wavelengths,
    spectral_weights,
)
from outcouple.workflow.study.schema import study_schema
from outcouple.workflow.study.sections import Figures
from outcouple.workflow.study.spec import Spec
from outcouple.workflow.study.study import Design, Study

TEMPLATE = Path(__file__).with_name("template.yaml")

__all__ = [
    "TEMPLATE",
    "Design",
    "Figures",
    "Spec",
    "SpecError",
    "Study",
    "StudyError",
    "emission_spectrum",
    "fingerprint",
    "load_study",
    "resolve_materials",
    "sample_wavelengths",
    "spectral_weights",
    "study_schema",
]
