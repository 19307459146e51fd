"""The keys that pick from a data file, and what `check` says of what it read."""

import re

import numpy as np
import pytest
from study_files import load, refusal, spec_of

from outcouple.workflow.led.notes import design_notes
from outcouple.workflow.pipeline.forecast import forecast
from outcouple.workflow.pipeline.planning import plan_study
from outcouple.workflow.study import resolve_materials

STUDY = """\
materials:
  film: {{file: {material}}}
stack: [{{material: air}}, {{material: film, thickness: 300 nm}}, {{material: air}}]
emitter: {{depth: 150 nm, spectrum: {{file: led.csv, {spectrum}}}}}
"""
RECORD = "DATA:\n  - type: tabulated nk\n    data: |\n" + "".join(
    f"        {row}\n" for row in ("0.21 1.83 -0.048", "0.3 1.81 0", "0.4 1.79 0", "0.6 1.77 0", "12 0.6 0.2")
)


@pytest.fixture
def study(tmp_path):
    nm = np.arange(380, 701.0)
    blue, green = (np.exp2(-4 * ((nm - centre) / 25) ** 2) for centre in (460, 560))
    columns, header = np.c_[nm, blue, blue + green, blue + 0.04], "nm,Processed,Both,Raw"
    np.savetxt(tmp_path / "led.csv", columns, delimiter=",", header=header, comments="")
    (tmp_path / "nk.csv").write_text("nm,ITO_n,ITO_k,host_n,host_k\n300,2,0.02,2.5,0\n800,1.9,0,2.3,0\n")

    def written(spectrum="column: Processed", material="nk.csv, column: host", more=""):
        (tmp_path / "study.yaml").write_text(
            text := STUDY.format(spectrum=spectrum, material=material) + more
        )
        return text

    return written


def checked(folder):
    return forecast(folder / "study.yaml", folder / "results", 1)


def test_check_prints_the_spectrum_and_a_file_as_given(tmp_path, study):
    study("column: Both, crop: [0.51 um, 400 nm]")
    text = checked(tmp_path)
    read = re.search(r"spectrum led.csv, 'Both': centre (.*) nm, FWHM (.*) nm, band (.*) to (.*) nm", text)
    # The floor ends the light 38 nm out, with 0.017% of the power beyond. 0.117% lie past 3.04 σ.
    assert list(map(float, read.groups())) == pytest.approx([460, 25, 427.7, 492.3], abs=0.1)
    assert "material film (nk.csv): n = 2.436, k = 0 at 460 nm; used as given" in text
    assert "Warning" not in text


def test_check_prints_a_fits_errors(tmp_path, study):
    spec = spec_of(tmp_path, study(material="nk.csv, column: ITO", more="simulation: {engine: fdtd}"))
    fit = resolve_materials(spec)["film"]
    error = np.sqrt(fit.material.permittivity(fit.wavelengths_nm)) - fit.target
    printed = re.search(r"up to (\S+) in n and (\S+) in k", checked(tmp_path)).groups()
    assert list(map(float, printed)) == pytest.approx(
        [abs(error.real).max(), abs(error.imag).max()], rel=0.05
    )


def test_a_dark_level_is_warned_of_and_kept_in_the_notes(tmp_path, study):
    spec = spec_of(tmp_path, study("column: Raw"))
    assert "Warning: the spectrum in led.csv never falls to zero" in checked(tmp_path)
    assert "never falls to zero" in next(design_notes(spec, 0))


def test_columns_can_be_swept_and_have_keys_of_their_own(tmp_path, study):
    study(more="sweep: {materials.film.column: [ITO, host], emitter.spectrum.column: [Processed, Both]}")
    assert len({recipe.run.key for recipe in plan_study(tmp_path / "study.yaml").recipes.values()}) == 4


def test_only_a_corrected_spectrum_adds_to_its_key(tmp_path, study):
    def described():
        source = spec_of(tmp_path, study("column: 2")).emitter.spectrum
        return set(source.model_dump(mode="json", exclude_defaults=True, context={"contents": True}))

    assert described() == {"file", "column"}
    (tmp_path / "led.csv").write_text("nm,photons\n450,1\n460,2\n470,1\n")
    assert described() == {"file", "column", "corrected"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"spectrum": "unit: nm"}, "Pick one of 'Processed', 'Both', 'Raw'"),
        ({"spectrum": "column: Raw, crop: 400 nm"}, "the first and the last wavelength"),
        ({"spectrum": "column: Raw, crop: [1 um, 2 um]"}, "the file spans 380 to 700 nm"),
        ({"material": "nk.csv"}, "{file: nk.csv, column: host}"),
    ],
)
def test_faults(tmp_path, study, keys, cause):
    assert cause in str(refusal(tmp_path, study(**keys)))


@pytest.mark.parametrize("row", ["1.83 -0.048", "0 0", "1.83", "1.8.3 0"])
def test_a_bad_row_matters_only_beside_the_band(tmp_path, study, row):
    (tmp_path / "nk.yml").write_text(RECORD.replace("1.83 -0.048", row))
    (design,) = load(tmp_path, study(material="nk.yml")).designs
    fit = resolve_materials(design.spec)["film"]
    assert fit.target[fit.wavelengths_nm == 460] == pytest.approx([1.784])
    (tmp_path / "near.yml").write_text(RECORD.replace("-0.048", "0").replace("1.77 0", row))
    assert "near.yml, line 7" in str(refusal(tmp_path, study(material="near.yml")))
