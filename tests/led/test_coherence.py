"""How a study's layers are cut into slabs, and flat LEDs with incoherent layers up to their results."""

import json

import numpy as np
import pytest
from pydantic_core import to_json

from outcouple.workflow.engines import engine_of, run_from_json
from outcouple.workflow.engines.planar.flat import flat_run
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.led.coherence import flat_slabs, slabs
from outcouple.workflow.pipeline.in_process import design_of
from outcouple.workflow.study import StudyError

MATERIALS = {"GaN": {"n": 2.45, "k": 1e-4}, "sapphire": {"n": 1.78}, "metal": {"n": 0.5, "k": 4}}
HOLES = {"period": "400 nm", "radius": "120 nm", "depth": "200 nm", "count": "infinite"}
GAP = 460 / 4
WAFER = [("sapphire", 150e3), ("GaN", 800)]


def led(layers, depth=300, ends=("air", "air"), emitter=(), **sections):
    """A layer is its material, its thickness in nm, and `coherent` if that is set."""
    keys = ("material", "thickness", "coherent")
    inner = [dict(zip(keys, (name, f"{size} nm", *rest), strict=False)) for name, size, *rest in layers]
    stack = [{"material": ends[0]}, *inner, {"material": ends[1]}]
    emitter = {
        "depth": [f"{own} nm" for own in np.atleast_1d(depth)],
        "wavelength": "460 nm",
        **dict(emitter),
    }
    return design_of({"materials": MATERIALS, "stack": stack, "emitter": emitter, **sections})


def signed(parts):
    """The thicknesses between the half-spaces, negative for an incoherent slab."""
    return [slab.thickness if slab.coherent else -slab.thickness for slab in parts[1:-1]]


@pytest.mark.parametrize(
    ("wafer", "expected"), [((46_000,), 46_000), ((46_001,), -46_001), ((1e6, True), 1e6), ((90, False), -90)]
)
def test_a_layer_is_coherent_up_to_100_wavelengths_unless_the_study_says_otherwise(wafer, expected):
    parts = slabs(led([("sapphire", *wafer), ("GaN", 800)]).spec)
    assert signed(parts) == [expected, 800] and [slab.layer for slab in parts] == [0, 1, 2, 3]
    assert parts[0].thickness == parts[-1].thickness == np.inf


@pytest.mark.parametrize(
    ("depth", "sections", "expected"),
    [
        (300, {}, [-(99_700 - GAP), 300 + GAP]),
        (99_700, {}, [300 + GAP, -(99_700 - GAP)]),
        (50_000, {}, [-(50_000 - GAP), 2 * GAP, -(50_000 - GAP)]),
        ([300, 99_700], {}, [300 + GAP, -(99_400 - 2 * GAP), 300 + GAP]),
        (300, {"crystal": HOLES | {"depth": "900 nm"}}, [-(99_100 - GAP), 900 + GAP]),
        (300, {"crystal": HOLES | {"top": "99.8 um"}}, [200 + GAP, -(99_500 - 2 * GAP), 300 + GAP]),
        (300, {"crystal": HOLES | {"depth": "100 um"}}, [100_000]),
        (300, {"crystal": HOLES | {"depth": "100 um", "radius": "0 nm"}}, [-(99_700 - GAP), 300 + GAP]),
        (300, {"mesa": {"width": "2 um", "depth": "1 um"}}, [-(99_000 - GAP), 1000 + GAP]),
        (300, {"solids": [{"sphere": {"radius": "2 um"}, "material": "air"}]}, [-(98_000 - GAP), 2000 + GAP]),
    ],
)
def test_wells_and_the_etch_keep_a_coherent_part_of_a_thick_layer(depth, sections, expected):
    assert signed(slabs(led([("GaN", 100_000)], depth, **sections).spec)) == expected


def test_an_etch_may_end_on_a_wafer_but_a_well_needs_room():
    assert signed(slabs(led(WAFER, crystal=HOLES | {"depth": "800 nm"}).spec)) == [-150e3, 800]
    assert signed(slabs(led([("GaN", 1e5), ("GaN", 300)]).spec)) == [-(1e5 - GAP), GAP, 300]


def test_crystals_share_their_flat_run_unless_they_change_what_interferes():
    def spec(depth):
        crystal = {"crystal": HOLES | {"depth": f"{depth} nm"}} if depth else {}
        return led([("sapphire", 150e3), ("GaN", 800)], **crystal).spec

    flat, shallow, into_wafer, through = (flat_run(spec(depth)) for depth in (0, 200, 1500, 150_800))
    assert flat.key == shallow.key == into_wafer.key != through.key
    assert signed(flat_slabs(spec(150_800))) == [150e3, 800]
    assert run_from_json(json.loads(to_json(flat))).key == flat.key


def test_a_wafer_adds_no_wavelengths():
    broad = {"emitter": {"fwhm": "25 nm"}}
    assert flat_run(led(WAFER, **broad).spec).count == flat_run(led(WAFER[1:], **broad).spec).count == 21


def test_wells_at_both_faces_of_a_thick_layer(solve):
    upper, lower, both = (solve(led([("GaN", 1e5)], own)).flat for own in (300, 99_700, [300, 99_700]))
    assert upper.means["top"] == pytest.approx(lower.means["bottom"], rel=1e-5)
    mean = (upper.means["top"] + lower.means["top"]) / 2
    # The far well's own face is coherent in one study and not in the other, which matters at order k.
    assert [both.means["top"], both.means["bottom"]] == pytest.approx([mean, mean], rel=1e-4)
    assert list(both.absorbed) == ["GaN"]
    assert 2 * both.means["top"] + both.absorbed["GaN"] == pytest.approx(both.means["purcell"], rel=1e-4)
    bare = solve(led([("GaN", 500)], ends=("GaN", "air"))).flat
    assert upper.means["purcell"] == pytest.approx(bare.means["purcell"], rel=1e-6)


def test_an_led_turned_over_gives_the_same_light_downwards(solve):
    emitter = {"orientation": "x", "fwhm": "10 nm"}
    up = solve(led(WAFER[::-1], 150_500, ("metal", "air"), emitter)).flat
    result = solve(led(WAFER, 300, ("air", "metal"), emitter))
    down = result.flat
    assert result.summary["converged"] and down.means["top"] == down.means["cone"] == 0
    assert down.means["bottom"] == pytest.approx(up.means["top"], rel=1e-6)
    assert down.absorbed["metal"] == pytest.approx(up.absorbed["metal"], rel=1e-5)
    assert down.bottom_pattern.intensity == pytest.approx(up.pattern.intensity, rel=1e-5)
    assert down.bottom_bands.intensity == pytest.approx(up.bands.intensity, rel=1e-5)
    assert down.pattern is up.bottom_pattern is None and list(down.polarised) == ["bottom"]
    light = down.polarised["bottom"]
    theta = np.radians(light.theta_deg)
    power = 2 * np.pi * np.trapezoid((light.s + light.p) * np.sin(theta), theta)
    assert power == pytest.approx(down.powers["bottom"], rel=2e-3)


def test_vertical_dipoles_give_only_p(solve):
    for light in solve(led(WAFER, emitter={"orientation": "z"})).flat.polarised.values():
        assert light.p.max() > 0 == light.s.max()


def test_one_half_space_must_be_transparent():
    with pytest.raises(StudyError, match=r"stack\.3\.material.*no far field"):
        led(WAFER, ends=("metal", "metal"))


def test_a_finer_accuracy_narrows_the_bars_which_hold_the_finer_answer(solve):
    layers, emitter = [("sapphire", 150e3), ("GaN", 1500)], {"fwhm": "25 nm"}
    usual, fine = (
        solve(led(layers, emitter=emitter, simulation={"accuracy": own})).summary for own in (0.01, 1e-4)
    )
    for column in ("purcell", "top", "cone", "bottom", "extraction"):
        assert abs(usual[column] - fine[column]) < usual[f"{column}_error"] < 0.01 * usual[column]
    assert fine["converged"] and fine["top_error"] < min(1e-4 * fine["top"], usual["top_error"])


@pytest.mark.parametrize(("layers", "depth"), [(WAFER, 300), (WAFER[::-1], 150_300)])
def test_the_cross_section_shows_the_film_and_not_the_whole_wafer(layers, depth):
    design = led(layers, depth)
    recipe = plan_design(design)
    (section,) = engine_of(recipe).cross_sections(design.spec, recipe, None)
    shares = [np.mean(np.isclose(section.index, index)) for index in (1, 1.78, 2.45)]
    assert shares == pytest.approx(np.array([230, 230, 800]) / 1260, abs=0.01)
