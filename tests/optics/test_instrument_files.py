"""Files in the forms that instruments and spreadsheets save give the values that were written into them."""

import zipfile

import numpy as np
import openpyxl
import pytest

from outcouple.workflow.optical_data.dispersion import read_dispersion
from outcouple.workflow.optical_data.spectrum import read_spectrum
from outcouple.workflow.readers.text import DataError

NM = np.arange(400, 521, 5)
LIGHT = np.exp2(-4 * ((NM - 460) / 25) ** 2)
INDEX = 2.44 + 0.009j  # at 460 nm


def rows(form, mark="."):
    """Of a spectrum about 460 nm, and of another one 20 nm further."""
    values = zip(NM, LIGHT, np.roll(LIGHT, 4), strict=True)
    lines = (
        form.format(i=i, nm=nm, m=nm * 1e-9, y=f"{y:.6f}", other=f"{other:.6f}", photons=f"{y * nm:.6f}")
        for i, (nm, y, other) in enumerate(values)
    )
    return "".join(f"{line}\n" for line in lines).replace(".", mark)


def nk_rows(form):
    lines = []
    for i, nm in enumerate(range(400, 581, 20), 1):
        index = INDEX - (nm - 460) * (5e-4 + 2e-5j)
        eps = index**2
        names = {"n": index.real, "k": index.imag, "e1": eps.real, "e2": eps.imag, "ev": 1239.841984332 / nm}
        lines.append(form.format(i=i, nm=nm, a=10 * nm, m=nm * 1e-9, **names) + "\n")
    return "".join(lines)


def saved(folder, text):
    (folder / "data.txt").write_bytes(text.encode("cp1252"))
    return folder / "data.txt"


WITH_UNITS = (
    "Integration time [ms]:   8,50\nWave  ;Sample  ;Dark    ;Absolute Irradiance ;Photon Counts\n"
    "[nm]  ;[counts];[counts];[µWatt/cm²/nm]      ;[µMol/s/m²/nm]\n\n"
) + rows("{nm}.00; {other}; 0.0; {y}; {photons}", ",")
LETTERS = "Lamp: off\n>>>>>Begin Processed Spectral Data<<<<<\nW\tD\tS\tP\n" + rows("{nm}\t3\t{other}\t{y}")
SCANS = "Labels,one,two\nStart,400,400\nStop,520,520\nXaxis,Wavelength,Wavelength\nRepeats,1,1\n\n" + rows(
    "{nm},{other},{y},"
)
SPECTRA = {
    "a row of units": (WITH_UNITS, "Absolute Irradiance"),
    "photons by their label": (WITH_UNITS, "photon counts"),
    "fewer units than names": (
        "Wave;Dark;Scope Corrected for Dark\n[nm];[counts]\n" + rows("{nm};2;{y}"),
        "Scope Corrected for Dark",
    ),
    "letters for labels": (LETTERS + ">>>>>End Processed Spectral Data<<<<<\n", "P"),
    "a padded name": (
        "Serial: 77U1" + "\0" * 9 + "\nWave ;Sample\n[nm] ;[counts]\n" + rows("{nm};{y}"),
        None,
    ),
    "settings in comments": (
        "#FTS\n[SpectrumHeader]\n#XAxisUnit;nm\n#YAxisUnit;intensity\n#Length;25\n[Data]\n"
        + rows("{nm:.6e};{y}")
        + "[EndOfFile]\n",
        None,
    ),
    "settings above and below": (
        "TITLE,blue\nXUNITS,NANOMETERS\nYUNITS,photons/s\nFIRSTX,400\nNPOINTS,25\nXYDATA\n"
        + rows("{nm},{photons}")
        + "\n[Measurement]\nSlit,5\nMode,Emission\nRange,400,520\nSpeed,200\n",
        None,
    ),
    "a setting whose value is a unit": ("Device,Meter\nGain,2\nDelay,3\n" + rows("{nm},{y}"), None),
    "a setting just above": ("Gain,2\nDetector,PMT\n" + rows("{nm},{y}"), None),
    "a pixel's number": ("Boxcar,0\n\nPixel,Wavelength,Processed\n" + rows("{i},{nm},{y}"), None),
    "a pixel's number and no header": (rows("{i} {nm} {y}"), None),
    "a unit on each row": ("Model\tMeter\nCCT\t0\nPeak\t460\n" + rows("{nm}nm\t{y}") + "R1\t55\n", None),
    "words on each row": ("Peak [nm],460\n" + rows("Spectral Data {nm}[nm],{y}") + "\nTM-30,3,4\n", None),
    "photons on each row": ("PPFD\t3\n" + rows("{nm}nm(umol/m^2/s)\t{photons}"), None),
    "scans by number": (SCANS, "3"),
    "numbers for labels": ("Wavelength (nm),20,50\n" + rows("{nm},{other},{y}"), "50"),
    "numbered labels": ("nm,LED #1,LED #2\n" + rows("{nm},{other},{y}"), "LED #2"),
    "names above pairs": (
        "red,,blue,\nWavelength (nm),Intensity,Wavelength (nm),Intensity\n" + rows("{nm},{other},{nm},{y}"),
        "blue",
    ),
    "names, then units": (
        "Wavelength\tS1\tS1c / R1\nnm\tCPS\tCPS / uA\n" + rows("{nm}\t{other}\t{y}"),
        "S1c/R1",
    ),
    "a count of the rows": ("25\n" + rows("{nm} {y}") + "0 0\n0 0\n", None),
    "a summary below": ("nm,counts\n" + rows("{nm},{y}") + "\nCCT,Duv\n6500,0.002\n", None),
    "metres": (rows("{m:.4e};{y}"), None),
    "a line of units above the header": ("Units: nm\nnm,counts\n" + rows("{nm},{y}"), None),
    "the laser's energy": ("Photon energy (eV) 3.06\n" + rows("{nm} {y}"), None),
    "unknown labels": ("x,y\n" + rows("{nm},{y}"), None),
}


@pytest.mark.parametrize(("text", "column"), SPECTRA.values(), ids=SPECTRA)
def test_spectra(tmp_path, text, column):
    spectrum = read_spectrum(saved(tmp_path, text), column=column)
    assert spectrum.centre_nm == pytest.approx(460, abs=0.01)
    assert spectrum(NM[8:17]) == pytest.approx(LIGHT[8:17], abs=1e-5)
    assert not spectrum.warnings


SHEET = "Wavelength (nm),ITO_n,ITO_k,p_GaN_n,p_GaN_k\n" + nk_rows("{nm},1.9,0.1,{n},{k}")
TWICE = nk_rows("{nm},1.9,0.1,{n},{k}")
TABLES = {
    "metres": (nk_rows("{m:.3e} {n} {k}"), None),
    "tagged rows": (
        "VERSION*1*\nFORMAT*1*\nPOINTS*10*\n" + nk_rows("DATA1*{i}*{nm:.4e}*{n}*{k}*") + "EOF*\n",
        None,
    ),
    "permittivity by a far setting": (
        "Name=film\nUnits=eV,E1E2\n"
        + "Option=off\n" * 12
        + "Begin of array\n"
        + nk_rows(" {ev}  {e1}  {e2}")
        + "End of array\n",
        None,
    ),
    "permittivity by a line": ("20 nm film\neV\nE1E2\n" + nk_rows("{ev}\t{e1}\t{e2}"), None),
    "a model's name in the labels": (
        "Opt. Const. of film vs. nm\nnm\te1 Gen-Osc\te2 Gen-Osc\te1 Ref.\te2 Ref.\n"
        + nk_rows("{nm}\t{e1}\t{e2}\t4\t0\t"),
        "Gen-Osc",
    ),
    "one model": ("Wavelength (nm)\tn, Cauchy film\tk, Cauchy film\n" + nk_rows("{nm}\t{n}\t{k}"), None),
    "sections": (
        "# START:\n2.1 eV\n# POINTS:\n10\n# DATA:\neV n k\n"
        + nk_rows("{ev} {n} {k}")
        + "# MINIMA:\n2.1 2.38\n",
        None,
    ),
    "numbers above and below": (
        "film\n1,0,3\nTable\n" + nk_rows("{nm},{n},{k}") + "Fit\nThickness,80,1\nEnd\n7\n",
        None,
    ),
    "text between rows": (nk_rows("{nm},{n},{k}").replace("\n", "\nSecond detector\n", 1), None),
    "semicolons for comments": ("; film 1 2\n; Lambda (A) n k\n;\n" + nk_rows("{a} {n} {k}"), None),
    "a sheet": (SHEET, "p-GaN"),
    "a sheet, by a label": (SHEET, "p_GaN_n"),
    "a sheet, by a number": (SHEET, "4"),
    "a wide sheet": (
        "nm," + "".join(f"m{i}_n,m{i}_k," for i in range(40)) + "n (film),k (film)\n"
        "" + nk_rows("{nm}," + "1.5,0," * 40 + "{n},{k}"),
        "film",
    ),
    "names above": (",ITO,,GaN,\nnm,n,k,n,k\n" + TWICE, "GaN"),
    "names beside the wavelength": ("Wavelength (nm),ITO,,GaN,\n,n,k,n,k\n" + TWICE, "GaN"),
    "names below": ("Wavelength,n,k,n,k\nnm,,,,\n,ITO,ITO,GaN,GaN\n" + TWICE, "GaN"),
    "no names": (TWICE, "4"),
    "two rays": ("nm,no,ko,ne,ke\n" + TWICE, "e"),
    "two rays and one k": ("nm,n_o,n_e,k\n" + nk_rows("{nm},{n},2,{k}"), "o"),
    "a material on each row": (
        "material,nm,n,k\n" + nk_rows("ITO,{nm},1.9,0") + nk_rows("GaN,{nm},{n},{k}"),
        "GaN",
    ),
    "errors beside the values": ("nm,n,k,n std dev,k std dev\n" + nk_rows("{nm},{n},{k},0.1,0.1"), None),
}


@pytest.mark.parametrize(("text", "column"), TABLES.values(), ids=TABLES)
def test_tables(tmp_path, text, column):
    data = read_dispersion(saved(tmp_path, text), column=column)
    assert data.index(np.array([460.0])) == pytest.approx([INDEX])
    assert data.range_nm == pytest.approx((400, 580))


@pytest.mark.parametrize(
    ("read", "text", "column", "cause"),
    [
        (read_spectrum, WITH_UNITS, None, "Pick one of 'Sample', 'Dark', 'Absolute Irradiance', 'Photon Co"),
        (read_spectrum, LETTERS, None, "{file: data.txt, column: P}"),
        (read_spectrum, LETTERS, "Q", "'Q' does not pick one spectrum.* 'D', 'S', 'P'"),
        (read_spectrum, SCANS, None, "Pick one of '2', '3'"),
        (read_spectrum, "nm,Dark counts,Sample\n" + rows("{nm},1,{y}"), None, "'Dark counts', 'Sample'"),
        (read_spectrum, "#YAxisUnit;dBm\n[Data]\n" + rows("{nm};{y}"), None, "in dB"),
        (read_spectrum, "#XAxisUnit;THz\n#A;1\n#B;2\n[Data]\n" + rows("{nm};{y}"), None, "'thz'"),
        (read_spectrum, "f,signal\n" + rows("{nm},{y}"), None, "no column of wavelengths"),
        (read_spectrum, rows("{nm}nm,{y}").replace("450nm", "45Onm"), None, "line 11: '45Onm'"),
        (read_spectrum, "\n".join(",".join(map(str, own)) for own in (NM, LIGHT)), None, "on its side"),
        (read_dispersion, SHEET, None, "Pick one of 'ITO', 'p_GaN'"),
        (read_dispersion, TWICE, None, "Pick one of '2', '4'"),
        (read_dispersion, SHEET.replace("ITO_k", "IT0_k"), "ITO", "no n belongs to 'IT0_k'"),
        (read_dispersion, "1 1.5 3.5 9\n" + nk_rows("{n} {k}"), None, "Give a wavelength on each row"),
        (read_dispersion, TABLES["a material on each row"][0], None, "Pick one of 'ITO', 'GaN'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_told_is_asked(tmp_path, read, text, column, cause):
    with pytest.raises(DataError, match=cause):
        read(saved(tmp_path, text), column=column)


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Operator", "A. N. Other", 2024])
    for name, table in sheets.items():
        sheet = book.create_sheet(name)
        for row in table:
            sheet.append(row)
    book.save(folder / "data.xlsx")
    return folder / "data.xlsx"


def test_a_workbook_with_one_table(tmp_path):
    table = [["Blue LED"], [], [None, "Wavelength\n(nm)", "Counts"]]
    table += [[None, nm, y] for nm, y in zip(NM.tolist(), LIGHT.tolist(), strict=True)]
    assert read_spectrum(workbook(tmp_path, EL=table)).centre_nm == 460


def test_a_workbook_with_several(tmp_path):
    pair = [["nm", "top_n", "low_n"], [400, 1.5, 1.234], [500, 1.5, 12]]
    path = workbook(tmp_path, ITO=[["nm", "n"], [400, 1.9], [500, 1.8]], pair=pair)
    for column, n in (("ITO", 1.9), ("pair/top", 1.5), ("low", 1.234)):
        assert read_dispersion(path, column=column).index(np.array([400.0])) == pytest.approx([n])
    with pytest.raises(DataError, match=r"several sheets.* 'ITO', 'pair'"):
        read_dispersion(path)


def test_faults_of_a_workbook(tmp_path):
    path = workbook(tmp_path, ITO=[["nm", "n"], [400, 1.9], [], [450, "1.9?"], [500, 1.8]])
    with pytest.raises(DataError, match=r"line 4: '1.9\?' is not a number"):
        read_dispersion(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/large.xml", bytes(33 << 20))
    with pytest.raises(DataError, match="limit"):
        read_dispersion(path)
    path.write_text("nm,n\n400,2\n")
    with pytest.raises(DataError, match="no Excel workbook"):
        read_dispersion(path)
