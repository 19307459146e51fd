"""FDTD's error on infinite crystals, where `outcouple validate` does not try it."""

import numpy as np
from studies import Rows, solved

from outcouple.solver import Execution
from outcouple.workflow.validation.cases import crystal_values as known


def summary(study: dict, **simulation: object) -> dict:
    return solved(study | {"simulation": simulation}, Execution())[0].summary


def on_grid(study: dict, cell: float, **simulation: object) -> dict:
    return summary(study, engine="fdtd", cell=f"{cell} nm", error_estimate=False, **simulation)


def thin_and_thick() -> Rows:
    for name, cell, column in (("thin", 10, "top"), ("thick", 20, "enhancement")):
        study, answers, _ = known.REAL_LEDS[name]
        found = float(on_grid(study, cell)[column])
        yield {"case": name, "cell_nm": cell, column: found, "error": found / answers[column] - 1}


def along_the_normal() -> Rows:
    """`normal_enhancement` against RCWA's, on the crystals of `led-rcwa-fdtd`. It needs few directions."""
    column = "normal_enhancement"
    lit = {name: own for name, own in known.VARIED.items() if own["emitter"].get("orientation") != "z"}
    true = {name: summary(study, engine="rcwa")[column] for name, study in lit.items()}
    for cell in (20, 10):
        off = {name: float(on_grid(lit[name], cell, angles=4)[column] / true[name] - 1) for name in lit}
        yield {"cell_nm": cell, "rms": float(np.sqrt(np.mean(np.square([*off.values()])))), **off}


def purcell_of_a_line() -> Rows:
    """The error over its bar, for the same crystals at single wavelengths and on 20 nm cells."""
    for shift in (0.97, 1.03):
        for name, study in known.VARIED.items():
            wavelength = float(study["emitter"]["wavelength"].split()[0]) * shift
            line = study | {
                "emitter": study["emitter"] | {"wavelength": f"{wavelength:.0f} nm", "fwhm": None}
            }
            found, true = summary(line, engine="fdtd", cell="20 nm", angles=4), summary(line, engine="rcwa")
            bars = abs(found["purcell"] - true["purcell"]) / found["purcell_error"]
            yield {"case": name, "wavelength_nm": wavelength, "bars": float(bars)}
