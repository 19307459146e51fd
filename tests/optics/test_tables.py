"""n,k tables as people save them give the clean file's values, or a message that names the cause."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outcouple.workflow.optical_data.dispersion import read_dispersion
from outcouple.workflow.optical_data.spectrum import read_spectrum
from outcouple.workflow.readers.text import DataError

ENDS = np.array([400.0, 500.0])


def read(folder, text, unit=None, encoding="utf-8"):
    path = folder / "nk.csv"
    path.write_bytes(text.encode(encoding))
    return read_dispersion(path, unit)


AXES = [
    *[
        (label, lambda nm: nm)
        for label in ("wavelength_nm", "Wavelength (nm)", "λ [nm]", "WL/nm", "nm", "wavelength in nm")
    ],
    *[
        (label, lambda nm: nm / 1e3)
        for label in ("wl", "Wavelength (µm)", "lambda_um", "Wavelength, μm", "microns")
    ],
    *[
        (label, lambda nm: 1239.841984332 / nm)
        for label in ("Energy (eV)", "photon energy [eV]", "E (eV)", "energy_ev")
    ],
]
TITLES = [
    "72 nm ITO film",
    "# measured at 300 K, n and k",
    "Sample: 12",
    "Données; lot 3",
    "",
    "% 1 2 3",
    "2024-05-01",
]


@st.composite
def saved_tables(draw):
    nm = np.array(sorted(draw(st.sets(st.integers(250, 1800), min_size=2, max_size=8))), dtype=float)
    n, k = (np.array([draw(st.integers(low, 5000)) for _ in nm]) / 1000 for low in (1, 0))
    label, convert = draw(st.sampled_from(AXES))
    delimiter = draw(st.sampled_from([",", ", ", ";", "\t", " ", "   "]))
    mark = "." if "," in delimiter else draw(st.sampled_from(".,"))
    style = draw(st.sampled_from(["{:.10f}", "{:.10E}"]))
    names = draw(st.sampled_from([("n", "k"), ("N", "K"), ("Refractive index", "Extinction coefficient")]))
    rows = draw(st.permutations(range(len(nm)))) + draw(st.sampled_from([[], [0]]))
    padding = delimiter if draw(st.booleans()) else ""

    def block(columns):
        head = [f'"{name}"' if "," in name else name for name in columns]
        lines = [draw(st.sampled_from(["", "# "])) + delimiter.join(head)]
        for row in rows:
            cells = (style.format(values[row]).replace(".", mark) for values in columns.values())
            lines += [
                delimiter.join(cells) + padding,
                *draw(st.sampled_from([[], [], [padding], ["# a remark"]])),
            ]
        return lines

    axis, first, second = {label: convert(nm)}, {names[0]: n}, {names[1]: k}
    layouts = [
        [axis | first | second],
        [axis | second | first],
        [first | second | axis],
        [axis | first, axis | second],
    ]
    lines = draw(st.lists(st.sampled_from(TITLES), max_size=3))
    for columns in draw(st.sampled_from(layouts)):
        lines += block(columns)
    return draw(st.sampled_from(["\n", "\r\n", "\r"])).join(lines), nm, n + 1j * k


@settings(derandomize=True, deadline=None, max_examples=300)
@given(saved_tables(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_way_of_saving_gives_the_same_values(tmp_path_factory, table, encoding):
    text, nm, index = table
    data = read(tmp_path_factory.getbasetemp(), text, encoding=encoding)
    assert data.range_nm == pytest.approx((nm[0], nm[-1]))
    assert data.index(nm) == pytest.approx(index, abs=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "wl,n\n0.4,2.5\n0.5,2.4\n\nwl,k\n0.3,0.3\n0.4,0.2\n0.5,0.1\n",
        "nm,n,nm,k\n400,2.5,400,0.2\n450,2.45,500,0.1\n500,2.4,,\n",
        'Wavelength (nm),n,k\n"400,0","2,5","0,2"\n"500,0","2,4","0,1"\n',
        "sep=;\nWellenlänge (nm);n;k\n400;2,500;0,200\n500;2,400;0,100\n",
        "Wavelength\tn\tk\nnm\t-\t-\n400\t2.5\t0.2\n500\t2.4\t0.1\n",
        "ITO on glass\nAngstroms\nNK\n4000 2.5 0.2\n5000 2.4 0.1\n",
        "# wavelength in microns\n.4 2.5 .2 # edge\n.5 2.4 .1\n",
        "# columns: wavelength_nm, n, k\n400 2.5 0.2\n500 2.4 0.1\n",
        "400,2.5,0.2\n500,2.4,0.1\n",
        "n k Energy (eV)\n2.5 0.2 3.09960496083\n2.4 0.1 2.479683968664\n",
        "wavelength,n,k\n400,2.5,0.2\n500,2.4,0.1\n",
        ",nm,n,k,note\n0,400,2.5,0.2,first\n1,450,NaN,,\n2,500,2.4,0.1,run 2\nMean,450,2.45,0.15\n",
        "nm,n,k\n400,2.49,0.2\n400,2.51,0.2\nnm,n,k\n500,2.4,0.1\n",
        "wavelength (m),eps1,eps2\n4e-7,6.21,1.0\n5e-7,5.75,0.48\n",
    ],
)
def test_other_layouts(tmp_path, text):
    data = read(tmp_path, text)
    assert data.range_nm == (400, 500)
    assert data.index(ENDS) == pytest.approx([2.5 + 0.2j, 2.4 + 0.1j])


@pytest.mark.parametrize(
    "text", ['nm,n\n900,2.5\n"1,100",2.4\n', "nm;n\n900;2,5\n1.100;2,4\n", "nm;n\n900;2,5\n1 100,0;2,4\n"]
)
def test_thousands_separators(tmp_path, text):
    assert read(tmp_path, text).range_nm == (900, 1100)


def test_windows_micro_sign(tmp_path):
    assert read(tmp_path, "Wavelength (µm);n\n0,4;2,5\n0,5;2,4\n", encoding="cp1252").range_nm == (400, 500)


def test_a_unit_from_the_study(tmp_path):
    assert read(tmp_path, "2.0 2.4\n3.0 2.5\n", "eV").range_nm == pytest.approx((413.28, 619.92), abs=0.01)
    with pytest.raises(DataError, match="the header says nm, but the study says um"):
        read(tmp_path, "nm,n\n400,2\n500,2\n", "um")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2.0,2.4,0\n3.0,2.5,0\n", "unit of 2 to 3 cannot be told"),
        ("72 nm ITO\n\nwavelength,n\n0.4,2.4\n0.5,2.5\n", "cannot be told"),
        ("wavelength,n\n4000,2.4\n5000,2.5\n", "cannot be told"),
        ("Frequency (THz),n\n600,2.4\n700,2.5\n", "line 1: .* no column of wavelengths"),
        ("Wavelength (mil),n\n600,2.4\n700,2.5\n", "not supported"),
        ("nm,n,k\n400,2,5,0,2\n500,2,4,0,1\n", "line 2: 5 cells, but 3 columns. Use decimal points"),
        ("nm n k\n400 2.5 0.2\n450 0.1\n500 2.4 0.1\n", "line 3: 2 cells"),
        ("nm,n,k\n400,2.5,0.2\n45O,2.4,0.1\n500,2.4,0.1\n", "line 3: '45O' is not a number"),
        ("nm,n\n400,2.5\n#REF!,2.4\n500,2.4\n", "line 3: '#REF!'"),
        ("nm;n\n400;2.5\n500;2,4\n", "decimal mark"),
        ("nm;n\n900;2\n1,100;2\n", "line 3: .* thousands"),
        ("nm,n,k\n400,2.5,-0.2\n500,2.4,-0.1\n", "line 2: k = -0.2 would be gain"),
        ("nm,n,k\n400,2.5,\n500,2.4,\n", "'k' has no values"),
        ("nm,n\n400,2.5\n500,2.4\n400,1.5\n", "line 4: 400 nm is given with 1.5 and with 2.5"),
        ("nm,n_o,n_e\n400,2.5,2.4\n500,2.4,2.3\n", "one 'n' and one 'k'"),
        ("nm,n,alpha\n400,2.5,100\n500,2.4,10\n", "'alpha'"),
        ("nm,k\n400,0.2\n500,0.1\n", "no refractive index"),
        ("nm,n\n400,2\n410,2\nnm,k\n500,0\n510,0\n", "share no wavelength"),
        ("nm,n\n0,2.5\n500,2.4\n", "line 2: the wavelength"),
        ("nm,n,k\n", "no rows of numbers"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    ["1 2\n" * 3_000_000, "1 2\n" * 200_000, "1 " * 10_000, "nm n\n1 2\n" * 1000],
    ids=["bytes", "lines", "width", "blocks"],
)
def test_limits(tmp_path, text):
    with pytest.raises(DataError, match="limit"):
        read(tmp_path, text)


PIECES = [
    *'0123456789,,;;\t  ..\n\n\n-e"#(',
    "nm",
    "wl",
    "eV",
    "n",
    "k",
    "eps1",
    "eps2",
    "NaN",
    "400",
    "2.5",
    "1e300",
    "1,234",
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.sampled_from(["", "nm,n,k\n", "eV n\n2 2\n", "wl;counts\n"]),
    st.lists(st.sampled_from(PIECES), max_size=40),
)
def test_fuzzed_text_is_read_or_refused(tmp_path_factory, head, pieces):
    folder = tmp_path_factory.getbasetemp()
    with contextlib.suppress(DataError):
        data = read(folder, head + "".join(pieces))
        index = data.index(np.array(data.range_nm))
        assert np.isfinite(index).all()
        assert (index.imag >= 0).all()
    with contextlib.suppress(DataError):
        spectrum = read_spectrum(folder / "nk.csv")
        assert spectrum.weights(spectrum.wavelengths()).sum() == pytest.approx(1)
