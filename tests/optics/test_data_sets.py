"""Two materials or spectra in one file are never mixed, and a label is read as it is meant."""

import numpy as np
import pytest

from outcouple.workflow.optical_data.dispersion import read_dispersion
from outcouple.workflow.optical_data.spectrum import GaussianSpectrum, read_spectrum
from outcouple.workflow.readers.text import DataError

NM = np.arange(400.0, 601, 4)
BLUE, GREEN = (GaussianSpectrum(centre, 25)(NM) for centre in (460, 530))
EV = 1239.841984332 / NM


def table(header, *columns):
    rows = zip(*np.broadcast_arrays(*columns), strict=True)
    return f"{header}\n" * bool(header) + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.fixture
def saved(tmp_path):
    def save(*texts):
        (path := tmp_path / "data.csv").write_text("".join(texts), encoding="utf-8")
        return path

    return save


def test_stacked_sets_are_refused_where_the_second_starts(saved):
    with pytest.raises(DataError, match=r"line 5\d: a second data set starts"):
        read_spectrum(saved(table("nm,counts", NM, BLUE), table("nm,counts", NM, GREEN)))
    for shift, n in ((0, 1.9), (1, 1.46)):
        with pytest.raises(DataError, match="a second data set starts"):
            read_dispersion(saved(table("nm,n,k", NM, 2.0, 0.01), table("", NM + shift, n, 0.01)))


def test_repeated_scans_and_two_detectors_are_one_set(saved):
    there_and_back = saved(table("nm,counts", NM, BLUE), table("", NM[::-1], 0.9 * BLUE[::-1]))
    assert read_spectrum(there_and_back).centre_nm == pytest.approx(460, abs=0.05)
    overlapping = saved(table("nm,n", NM, 2.0), table("", NM + 180, 2.05))
    assert read_dispersion(overlapping).index(np.array([460, 700])) == pytest.approx([2.0, 2.05])


@pytest.mark.parametrize(("label", "names"), [("sample", ["blue", "green"]), ("Current (mA)", ["20", "350"])])
def test_a_column_that_names_the_sets_picks_one(saved, label, names):
    path = saved(
        table(f"{label},nm,counts", np.tile(names, NM.size), NM.repeat(2), np.c_[BLUE, GREEN].ravel())
    )
    with pytest.raises(DataError, match=f"Pick one of '{names[0]}', '{names[1]}'"):
        read_spectrum(path)
    assert read_spectrum(path, column=names[1]).centre_nm == pytest.approx(530, abs=0.05)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (table("nm,n',n''", NM, 2.0, 0.05), None),
        (table("nm,ε′,ε″", NM, 3.9975, 0.2), None),
        (table('"λ,n (nm)",n,"λ,k (nm)",k', NM, 2.0, NM + 1, 0.05), None),
        (table("", NM, EV, 2.0, 0.05), "3"),
    ],
)
def test_a_material_keeps_its_loss(saved, text, column):
    assert read_dispersion(saved(text), column=column).index(np.array([460])) == pytest.approx(2 + 0.05j)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        (table("nm,n,Absorption (1/cm)", NM, 2.0, 1e4), "2", "Give k = αλ / 4π"),
        (table("", NM, 2.0, 0.05, 1.5, 0.0), "3", "Pick one of '2', '4'"),
        (table("# eps1 and eps2 against nm", NM, 3.9975, 0.2), None, "labels no column"),
    ],
)
def test_what_would_be_read_as_another_material_is_refused(saved, text, column, cause):
    with pytest.raises(DataError, match=cause):
        read_dispersion(saved(text), column=column)


@pytest.mark.parametrize(
    ("label", "power"), [("Radiance (ph/s/nm)", 1), ("Photon flux (s-1 eV-1)", 3), ("photons/(s cm2 eV)", 3)]
)
def test_photons_and_energies_in_a_label_are_converted(saved, label, power):
    spectrum = read_spectrum(saved(table(f"nm,{label}", NM, BLUE * NM**power)))
    assert spectrum.centre_nm == pytest.approx(460, abs=0.03)


def test_raw_counts_are_not_preferred_to_corrected_ones(saved):
    with pytest.raises(DataError, match="column: Corrected"):
        read_spectrum(saved(table("nm,Raw counts,Corrected", NM, GREEN, BLUE)))
