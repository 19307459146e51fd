"""A small valid study as text, and ways to load changed copies of it."""

import pytest

from outcouple.workflow.study import StudyError, load_study

STUDY = """\
name: led
materials:
  GaN: {n: 2.45}
stack:
  - {material: sapphire}
  - {name: film, material: GaN, thickness: 500 nm}
  - {material: air}
crystal:
  lattice: square
  period: 400 nm
  radius: 120 nm
  depth: 200 nm
  count: 5
emitter:
  depth: 300 nm
  wavelength: 460 nm
  fwhm: 25 nm
"""


def changed(old, new, text=STUDY):
    assert text.count(old) == 1
    return text.replace(old, new)


def load(folder, text=STUDY):
    path = folder / "study.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_study(path)


def spec_of(folder, text=STUDY):
    (design,) = load(folder, text).designs
    return design.spec


def refusal(folder, text):
    with pytest.raises(StudyError) as caught:
        load(folder, text)
    return caught.value
