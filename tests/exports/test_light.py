"""The far field, its photometry and its colour, against the tables and closed forms."""

from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from led_designs import CPU, at, film, thin
from made_up_results import make_results
from photompy import IESFile

from outcouple.workflow import Results
from outcouple.workflow.led.emission import Emission, Spectra
from outcouple.workflow.optical_data.spectrum import GaussianSpectrum, MeasuredSpectrum
from outcouple.workflow.pipeline.in_process import solve_design
from outcouple.workflow.publish.chromaticity import colour_table, colours
from outcouple.workflow.publish.exports.far_field import write_far_fields
from outcouple.workflow.publish.exports.ies import ies_text

pytestmark = pytest.mark.xdist_group("exports")
ONE_DIPOLE = {"fwhm": "50 nm", "orientation": "x", "positions": at((0, 0))}
PLANAR, PLAIN_FDTD = {"engine": "planar"}, {"error_estimate": False}


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    designs = {
        "planar": thin(emitter=ONE_DIPOLE, simulation=PLANAR),
        "fdtd": thin(cell=30, emitter=ONE_DIPOLE, simulation=PLAIN_FDTD),
        "s and p": thin(cell=30, emitter=ONE_DIPOLE, simulation=PLAIN_FDTD, outputs={"polarisation": True}),
    }
    return {name: solve_design(replace(own, name=name), folder, CPU) for name, own in designs.items()}


@pytest.fixture(scope="module")
def results(solved, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    (folder / "exports").mkdir()
    write_far_fields(solved.values(), folder / "exports/far_field.h5")
    return Results(folder, *[pd.DataFrame()] * 3)


def power(by_angle, up_to_deg=90):
    """Of a series of intensities, by their polar angle."""
    own = by_angle[by_angle.index <= up_to_deg]
    return 2 * np.pi * np.trapezoid(own * np.sin(np.radians(own.index)), np.radians(own.index))


def weighted(rows, column="intensity"):
    return (rows[column] * rows["weight"]).groupby(rows["theta_deg"]).sum()


def test_the_far_field_loads_while_its_file_is_open(results):
    closed = results.far_field()
    with h5py.File(results.folder / "exports/far_field.h5"):
        assert len(closed) and results.far_field().equals(closed)


@pytest.mark.parametrize("name", ["planar", "fdtd", "s and p"])
def test_each_view_integrates_to_the_tables_power(solved, results, name):
    pattern, spectra, cuts = (
        results.far_field(view).query(f"design == {name!r} and side == 'top'")
        for view in ("pattern", "spectra", "cuts")
    )
    summary, around = solved[name].summary, pattern.groupby("theta_deg")["intensity"].mean()
    assert power(around) == pytest.approx(summary["top"], rel=0.01)
    assert power(weighted(spectra)) == pytest.approx(summary["top"], rel=0.01)
    assert power(around, 30) == pytest.approx(summary["cone"], rel=0.01)
    for phi, cut in cuts.groupby("phi_deg"):
        seen = pattern.groupby("theta_deg").apply(
            lambda own, phi=phi: np.interp(phi, own.phi_deg, own.intensity)
        )
        assert list(weighted(cut)) == pytest.approx(list(seen), abs=0.005 * seen.max())


def test_fdtd_gives_s_and_p_when_asked_and_they_are_the_exact_ones(results):
    spectra = results.far_field("spectra").set_index(["design", "side"]).sort_index()
    assert spectra.loc["fdtd", "s"].isna().all() and set(spectra.loc["fdtd"].index) == {"top"}
    for side in ("top", "bottom"):
        ours, exact = (
            [power(weighted(spectra.loc[name, side].reset_index(), kind)) for kind in "sp"]
            for name in ("s and p", "planar")
        )
        assert ours == pytest.approx(exact, rel=0.04)


def test_the_file_names_its_axes(results):
    with h5py.File(results.folder / "exports/far_field.h5") as file:
        assert list(file) == ["planar", "fdtd", "s and p"]
        axes = [dimension.keys() for dimension in file["planar/flat/top/cuts/intensity"].dims]
    assert axes == [["wavelength_nm"], ["theta_deg"], ["phi_deg"]]
    with pytest.raises(ValueError, match="pattern, spectra, cuts"):
        results.far_field("bands")


def opened(result, side, folder):
    text = ies_text(result, side)
    assert text.isascii() and max(map(len, text.split("\r\n"))) <= 132
    (folder / "led.ies").write_bytes(text.encode())
    return IESFile.read(folder / "led.ies").photometry


@pytest.mark.parametrize(("side", "column"), [("top", "extraction"), ("bottom", "bottom_extraction")])
def test_another_reader_integrates_the_photometry_to_the_extraction(solved, tmp_path, side, column):
    result = solved["planar"]
    result = replace(result, design=replace(result.design, name="größer 光 " * 20))
    assert opened(result, side, tmp_path).total() == pytest.approx(1000 * result.summary[column], rel=0.01)


def test_the_top_is_turned_over_and_not_mirrored(tmp_path):
    """The made-up top is brightest towards +y, and the bottom towards −y."""
    (result,) = make_results(tmp_path).results
    for side in ("top", "bottom"):
        photometry = opened(result, side, tmp_path)
        assert photometry.get_intensity(40, 270) > 1.5 * photometry.get_intensity(40, 90)


def emission_of(wavelengths, theta, intensity):
    spectra = Spectra(wavelengths, theta, intensity)
    return Emission({"top": intensity.sum(axis=1)}, {}, unpolarised=spectra)


@pytest.mark.parametrize(
    ("spectrum", "xy"),
    [
        (GaussianSpectrum(460), (0.1440, 0.0297)),  # on the spectral locus of CIE 15
        (GaussianSpectrum(520), (0.0743, 0.8338)),
        (MeasuredSpectrum(np.linspace(380, 780, 9), np.ones(9)), (1 / 3, 1 / 3)),
    ],
)
def test_lines_and_equal_energy_have_their_published_colours(spectrum, xy):
    wavelengths, (x, y) = spectrum.wavelengths(), xy
    flat = emission_of(wavelengths, np.array([0.0, 90]), np.ones((wavelengths.size, 2)))
    found = colours(spectrum, wavelengths, flat, "top")
    assert found.xy[0] == pytest.approx(xy, abs=2e-4) and found.shift.max() < 1e-9
    assert found.uv[0] == pytest.approx(np.array([4 * x, 9 * y]) / (3 - 2 * x + 12 * y), abs=4e-4)


def test_a_filter_that_moves_with_the_angle_shifts_the_colour():
    spectrum, theta = GaussianSpectrum(500, 60), np.linspace(0, 90, 46)
    wavelengths = spectrum.wavelengths(721)
    passed = np.exp(-(((wavelengths[:, None] - 520 + theta) / 0.5) ** 2))
    found = colours(spectrum, wavelengths, emission_of(wavelengths, theta, passed), "top")
    (place,) = np.flatnonzero(found.theta_deg == 60)
    assert found.xy[place] == pytest.approx((0.1440, 0.0297), abs=2e-4)
    assert found.shift[place] == pytest.approx(np.hypot(0.1877 - 0.0231, 0.0871 - 0.5837), abs=5e-4)


def test_fdtds_colour_converges_to_the_exact_one(solved, tmp_path):
    finer = (solve_design(thin(cell=cell, emitter=ONE_DIPOLE), tmp_path, CPU) for cell in (20, 10))
    exact, *ours = (
        pd.DataFrame(colour_table([own])).query("side == 'top'")["shift"]
        for own in (solved["planar"], *finer)
    )
    coarse, fine = (abs(own - exact).max() for own in ours)
    assert fine < coarse / 3 and fine < 0.1 * exact.max()


def test_the_ultraviolet_has_no_colour(tmp_path):
    violet = solve_design(
        film(emitter={"wavelength": "370 nm", "fwhm": "9 nm"}, simulation=PLANAR), tmp_path, CPU
    )
    assert colour_table([violet])["x"] == []
