import numpy as np
import pytest
from led_designs import thin

from outcouple.workflow.led.record import Record
from outcouple.workflow.publish.tables import make_tables

SECTIONS = {
    "emitter": {"fwhm": "25 nm", "samples": 1, "iqe": 0.6},
    "materials": {"ITO": {"n": 2.0, "k": 0.003}},
    "simulation": {},
}


@pytest.fixture(scope="module")
def result(solve):
    return solve(thin({}, cell=32, **SECTIONS))


def test_the_summary_follows_from_the_spectra(result):
    tables = make_tables([result])
    (row,) = tables["enhancement"].itertuples()
    spectra = tables["spectra"].set_index(["structure", "wavelength_nm"]).drop(columns="design")
    weights = np.exp2(-4 * ((spectra.loc["flat"].index.to_numpy() - 460) / 25) ** 2)
    flat, crystal = (
        spectra.loc[name].mul(weights / weights.sum(), axis=0).sum() for name in ("flat", "crystal")
    )
    assert row.enhancement == pytest.approx(crystal.top / flat.top)
    assert row.cone_enhancement == pytest.approx(crystal.cone / flat.cone)
    assert row.normal_enhancement == pytest.approx(crystal.normal / flat.normal)
    assert row.extraction == pytest.approx(crystal.top / crystal.purcell)
    assert row.eqe == pytest.approx(row.extraction * 0.6 * row.purcell / (0.6 * row.purcell + 0.4))
    assert abs(row.enhancement_extrapolated - row.enhancement) < row.enhancement_error * 1.5
    assert row.positions_error > 0
    assert "not an infinite one" in row.notes


def test_the_budget_adds_up_to_the_emitted_power(result):
    tables = make_tables([result])
    assert tables["budget"].groupby("structure").share.sum().tolist() == pytest.approx([1, 1], abs=0.02)
    layers = tables["absorption"].groupby(["structure", "wavelength_nm"]).absorbed.sum()
    total = tables["spectra"].set_index(["structure", "wavelength_nm"]).absorbed.sort_index()
    assert layers.to_numpy() == pytest.approx(total.to_numpy())


def test_a_shared_run_is_listed_once(result):
    assert len(make_tables([result, result])["runs"]) == len(result.runs)


def test_only_the_listed_wavelengths_are_in_the_spectra(solve):
    listed = solve(thin(emitter={"fwhm": "25 nm"}, simulation={"wavelengths": ["400 nm", "441 nm"]}))
    assert make_tables([listed])["spectra"].wavelength_nm.tolist() == [400, 441]
    own = solve(thin(emitter={"fwhm": "25 nm"}))
    assert listed.summary["extraction"] == pytest.approx(own.summary["extraction"], rel=2e-3)


def test_a_failed_design_is_named_and_has_no_numbers(result):
    for results in ([result], []):
        last = make_tables(results, [(thin({}), "the fields grew")])["enhancement"].iloc[-1]
        assert "the fields grew" in last.warnings
        assert np.isnan(last.enhancement)
        assert not last.converged


def test_a_file_of_another_format_is_refused(tmp_path):
    import h5py

    with h5py.File(tmp_path / "run.h5", "w") as file:
        file.attrs.update(format="outcouple run", format_version=0)
    with pytest.raises(OSError, match="format"):
        Record.read(tmp_path / "run.h5")
