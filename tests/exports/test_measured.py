"""An angle-resolved spectrum as instruments save it, and beside the computed one."""

import numpy as np
import pytest
from made_up_results import make_results

from outcouple.workflow.optical_data.angle_resolved import read_angle_resolved
from outcouple.workflow.publish.figures.canvas import style
from outcouple.workflow.publish.figures.measured import measured_plot
from outcouple.workflow.study import StudyError

WAVELENGTHS, ANGLES = np.arange(400.5, 520, 0.25), np.arange(-60.0, 61, 20)
# That of the made-up results, on another scale.
COUNTS = 812 * np.outer(np.exp2(-4 * ((WAVELENGTHS - 460) / 25) ** 2), np.cos(np.radians(ANGLES)))


def grid(corner, delimiter, label="{:g}", down=WAVELENGTHS, across=ANGLES, values=COUNTS):
    rows = [[*corner, *map(label.format, across)]]
    rows += [[f"{first:g}", *map("{:.7e}".format, row)] for first, row in zip(down, values, strict=True)]
    return "\n".join(map(delimiter.join, rows))


def columns(line, between=""):
    scans = (
        "".join(line.format(w, angle, value) for w, value in zip(WAVELENGTHS, scan, strict=True))
        for angle, scan in zip(ANGLES, COUNTS.T, strict=True)
    )
    return between.join(scans)


FORMS = {
    "empty corner": grid([""], ","),
    "no corner": grid([], " "),
    "labelled corner": grid(["Wavelength (nm)"], " "),
    "degree signs": "Sample 12, 20 mA\nExposure: 100 ms\n" + grid(["λ"], "\t", "{:g}°"),
    "commented heading": "# " + grid(["nm"], " ", "{:+g}deg"),
    "a line of units": grid(["nm"], ",").replace("\n", "\nnm" + ",counts" * ANGLES.size + "\n", 1),
    "named angles": grid(["nm"], ",", "theta={:g}"),
    "decimal commas": grid([""], ";").replace(".", ","),
    "falling": grid(["0"], ",", down=WAVELENGTHS[::-1], across=ANGLES[::-1], values=COUNTS[::-1, ::-1]),
    "a row for each angle": grid(["angle"], ",", "{:g} nm", ANGLES, WAVELENGTHS, COUNTS.T),
    "columns": "wavelength,angle,counts\n" + columns("{},{},{}\n"),
    "columns, scan by scan": columns("{1}\t{0}\t{2}\n", "next angle\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_scan(tmp_path, form):
    (path := tmp_path / "scan.txt").write_text(FORMS[form], "utf-16" if "signs" in form else "utf-8-sig")
    scan = read_angle_resolved(path)
    assert list(scan.wavelength_nm) == list(WAVELENGTHS) and list(scan.theta_deg) == list(ANGLES)
    np.testing.assert_allclose(scan.intensity, COUNTS, rtol=1e-6)


FAULTS = {
    "no spectrum by angle": "450,1\n460,2\n470,1\n",
    "must be in nm": grid([""], ",", down=WAVELENGTHS / 1e3),
    "from −90 to 90": grid([""], ",", across=ANGLES + 90),
    "90 degrees": grid([""], ",", across=np.radians(ANGLES)),
    "no line above": grid(["nm"], ",", "scan{:g}", values=COUNTS / 812),
    "each of them once": grid([""], ",", across=abs(ANGLES)),
    "does not head each column": "nm,a,b,c\n450,1,,\n460,1,2,3\n470,1,2,3\n",
    "no intensity at 460 nm and 10°": ",0,10,20\n450,1,2,3\n460,1,,3\n",
    "the same wavelength twice": columns("{},{},{}\n") * 2,
    "not dB": grid([""], ",", values=-COUNTS),
    "miss the emitter's band": grid([""], ",", down=WAVELENGTHS + 200),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_scan_that_cannot_be_used_is_refused_with_the_study(tmp_path, cause):
    (tmp_path / "scan.csv").write_text(FAULTS[cause], "utf-8")
    with pytest.raises(StudyError, match=f"figures.measured = scan.csv: .*{cause}"):
        make_results(tmp_path, figures={"measured": "scan.csv"})


@pytest.mark.parametrize("exponent", [0, 1])
def test_the_figure_agrees_with_a_like_scan_and_not_with_a_narrower_one(tmp_path, exponent):
    values = COUNTS * np.cos(np.radians(ANGLES)) ** exponent
    (tmp_path / "scan.csv").write_text(grid([""], ",", values=values))
    study = make_results(tmp_path, figures={"measured": {"file": "scan.csv", "azimuth": "diagonal"}})
    with style(study.figures):
        plot = measured_plot(study.results[0], study.figures.measured)
    ratio = plot.data["measured"] / plot.data["computed"]
    shape = np.cos(np.radians(plot.data["theta_deg"])) ** exponent
    assert ratio == pytest.approx(shape * ratio.max(), rel=1e-5) and "φ = 45°" in plot.caption
    assert ratio.min() < 1.00001 and ratio.max() > 0.99999
