"""Dispersion by stretched wavelengths, against the planar solver and against FDTD with poles."""

import numpy as np
import pytest

from outcouple.solver.planar import FlatStack, dipole_powers
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.engines.fdtd.restoring import Restorer
from outcouple.workflow.led.record import Record
from outcouple.workflow.pipeline.in_process import design_of
from outcouple.workflow.study.materials import given_materials

HOLES = {"lattice": "square", "period": "320 nm", "radius": "100 nm", "depth": "120 nm", "count": 3}
FILM = {"material": "GaN", "thickness": "300 nm"}
PAIRS = {
    "repeat": 12,
    "layers": [{"material": "TiO2", "thickness": "45 nm"}, {"material": "SiO2", "thickness": "77 nm"}],
}


def led(stack=({"material": "sapphire"}, FILM), fwhm="25 nm", simulation=(), **sections):
    emitter = {"depth": "180 nm", "wavelength": "460 nm", "fwhm": fwhm, "positions": [["0 nm", "0 nm"]]}
    simulation = {"engine": "fdtd", "cell": "30 nm", "error_estimate": False, **dict(simulation)}
    stack = [*stack, {"material": "air"}]
    return design_of({"stack": stack, "emitter": emitter, "simulation": simulation, **sections})


def poles(design):
    return [len(material.poles) for material in Block.of(design.spec).device().materials]


def test_a_thick_film_of_constants_gives_the_fringes_of_the_dispersive_one():
    """The planar solver stands in for FDTD. Without the stretch, the film's fringes would be 15% too wide."""
    spec = led([{"material": "sapphire"}, FILM | {"thickness": "2 um"}]).spec
    block, wavelengths = Block.of(spec), np.linspace(430, 490, 13)
    device, given = block.device(), given_materials(spec)
    assert not any(material.poles for material in device.materials)
    true = dipole_powers(FlatStack([given[layer.material] for layer in spec.stack], [2000]), 180, wavelengths)
    solved = dipole_powers(FlatStack(device.materials, [2000]), 180, device.stretch(wavelengths))
    arrays = {name: getattr(solved, name) for name in ("top", "bottom", "purcell")}
    restored = Restorer.of(block, wavelengths)(Record(None, arrays))
    for name in arrays:
        assert restored[name] == pytest.approx(getattr(true, name), rel=1e-3)
    assert solved.purcell == pytest.approx(true.purcell, rel=5e-3)


def test_a_crystal_agrees_with_its_poles_within_what_the_bar_allows(solve):
    auto, exact = (solve(led(crystal=HOLES, simulation={"dispersion": own})) for own in ("auto", "poles"))
    allowed = auto.crystal.sampling_error / auto.crystal.means["top"]
    assert exact.crystal.sampling_error < auto.crystal.sampling_error and allowed < 0.01
    assert auto.summary["enhancement"] == pytest.approx(exact.summary["enhancement"], rel=allowed)
    assert auto.summary["balance_error"] == pytest.approx(exact.summary["balance_error"], abs=1e-3)
    assert auto.crystal.bands.wavelength_nm == pytest.approx(exact.wavelengths)
    assert "stretching" in auto.summary["notes"] and "stretching" not in exact.summary["notes"]


def test_a_mirror_and_an_absorbing_contact_keep_their_poles():
    design = led([{"material": "Ag"}, FILM, {"material": "ITO", "thickness": "60 nm"}])
    assert poles(design) == [1, 0, 2, 0]


@pytest.mark.parametrize(
    "changes",
    [
        {"simulation": {"dispersion": "poles"}},
        {"fwhm": "50 nm"},
        {"stack": [{"material": "sapphire"}, PAIRS, FILM]},
        {"crystal": HOLES | {"count": "infinite"}},
        {"crystal": HOLES | {"fill": "Ag"}},
        {"crystal": HOLES, "simulation": {"wavelengths": ["450 nm", "470 nm"]}},
        {"materials": {"GaN": {"eps_inf": 3.6, "lorentz": [{"strength": 1.7, "resonance": "4.8 eV"}]}}},
    ],
)
def test_poles_stay_where_a_stretch_would_not_do(changes):
    block = Block.of(led(**changes).spec)
    assert block.device() == block.fitted()
    assert any(material.poles for material in block.device().materials)
