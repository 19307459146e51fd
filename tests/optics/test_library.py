"""The library against its sources, and each material in an LED that would have it."""

import numpy as np
import pytest
from study_files import load

from outcouple.solver import Execution
from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.optical_data.library import LIBRARY

# The sources' values by wavelength in nm, read linearly between their points, and the library's accuracy.
PUBLISHED = {
    "AlN": ({230: 2.4988, 275: 2.3226, 450: 2.1793}, 1e-4),
    "Si3N4": ({400: 2.1004, 550: 2.0523, 690: 2.0331}, 1e-4),
    "silicone": ({400: 1.4491, 550: 1.4336, 690: 1.4276}, 1e-4),
    "glass": ({320: 1.5514 + 3.062e-6j, 550: 1.5251 + 4.632e-8j, 900: 1.5153 + 8.328e-7j}, 1e-4),
    "GaN-UV": ({275: 2.5955 + 0.4537j, 365: 2.5327 + 0.3342j, 400: 2.5219 + 0.1082j}, 5e-3),
    "GaP": ({400: 4.194 + 0.231j, 460: 3.798 + 0.01j, 630: 3.319}, 5e-3),
    "GaInP": ({450: 4.0645 + 0.4116j, 650: 3.5991 + 0.1154j, 700: 3.4943}, 5e-3),
    "GaAs": ({450: 4.8427 + 0.8615j, 630: 3.8619 + 0.2011j, 800: 3.6835 + 0.08566j}, 5e-3),
    "TiO2": ({330: 3.2084 + 0.2284j, 450: 2.5472, 630: 2.4111}, 5e-3),
    "Ni": ({275: 2.0029 + 2.264j, 450: 1.729 + 2.944j, 630: 1.99 + 4.094j}, 5e-3),
}
# The wavelength, the layers from the bottom with the well in the last but one, and those that absorb.
LEDS = [
    (275, "Al Ni GaN-UV SiO2 sapphire AlN air", "Ni GaN-UV"),
    (400, "sapphire SiO2 TiO2 GaN silicone", ""),
    (400, "sapphire Si3N4 GaN glass", ""),
    (650, "sapphire GaAs GaInP GaP silicone", "GaAs GaInP"),
    (650, "Ag GaP glass", ""),
]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_material_has_its_sources_values(name):
    values, accuracy = PUBLISHED[name]
    found, expected = (
        LIBRARY[name].index(np.array(list(values), dtype=float)),
        np.array(list(values.values())),
    )
    assert found == pytest.approx(expected, rel=accuracy)
    assert found.imag == pytest.approx(expected.imag, rel=0.1 if name == "glass" else 0.03, abs=0)


@pytest.mark.parametrize(("wavelength", "layers", "lossy"), LEDS)
def test_a_flat_led_loses_light_in_just_the_materials_that_absorb(tmp_path, wavelength, layers, lossy):
    bottom, *films, top = layers.split()
    stack = ", ".join(f"{{material: {film}, thickness: 60 nm}}" for film in films)
    text = f"stack: [{{material: {bottom}}}, {stack}, {{material: {top}}}]\n"
    text += f"emitter: {{depth: 30 nm, wavelength: {wavelength} nm, fwhm: {wavelength // 25} nm}}\n"
    (run,) = runs_of(plan_design(load(tmp_path, text).designs[0]))
    record = run.solve(None, Execution())
    absorbed = record["weights"] @ record["absorbed"]
    assert [film for film, loss in zip(films, absorbed[1:-1], strict=True) if loss > 1e-6] == lossy.split()
    assert np.all((record["top"] > 0.01) & (record["top"] < record["purcell"]))
