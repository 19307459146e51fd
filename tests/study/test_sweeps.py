"""`sweep:` and `designs:`."""

import pytest
from study_files import STUDY, changed, load, refusal, spec_of

from outcouple.workflow.study import SpecError, StudyError


def rows(study):
    return [tuple(design.parameters.values()) for design in study.designs]


def test_every_combination(tmp_path):
    sweep = """sweep:
  crystal.radius: [100 nm, 0.12 um]
  stack.film.thickness: {from: 400 nm, to: 0.6 um, step: 100 nm}
"""
    study = load(tmp_path, STUDY + sweep)
    assert study.columns == ("crystal.radius_nm", "stack.film.thickness_nm")
    assert rows(study) == [(radius, film) for radius in (100, 120) for film in (400, 500, 600)]
    assert study.designs[4].name == "radius-120nm_film.thickness-500nm"
    assert study.designs[4].spec == spec_of(tmp_path)


@pytest.mark.parametrize(
    ("line", "column", "values"),
    [
        ("crystal.count: [3, infinite]", "crystal.count", [3, "infinite"]),
        ("crystal.count: {from: 3, to: 8, step: 2}", "crystal.count", [3, 5, 7]),
        ("crystal.lattice: [square, Hexagonal]", "crystal.lattice", ["square", "hexagonal"]),
        ("crystal.fill: [null, sio2]", "crystal.fill", [None, "SiO2"]),
        ("crystal: {radius: [90 nm, 100 nm]}", "crystal.radius_nm", [90, 100]),
        ("crystal.radius: [120 nm, 0.12 um]", "crystal.radius_nm", [120]),
        ("crystal.radius: {from: 100 nm, to: 80 nm, count: 3}", "crystal.radius_nm", [100, 90, 80]),
        (
            "crystal.sidewall_angle: {from: 0, to: 10 deg, step: 5 deg}",
            "crystal.sidewall_angle_deg",
            [0, 5, 10],
        ),
        ("materials.GaN.n: {from: 2.3, to: 2.6, step: 0.1}", "materials.GaN.n", [2.3, 2.4, 2.5, 2.6]),
        ("materials.sapphire.n: [1.7, 1.8]", "materials.sapphire.n", [1.7, 1.8]),
        ("materials.GaN: [{n: 2.4}, GaN]", "materials.GaN", ["{n: 2.4}", "GaN"]),
        ("stack.sapphire.material: [Ag, al]", "stack.sapphire.material", ["Ag", "Al"]),
        ("stack.1.thickness: 400 nm", "stack.1.thickness_nm", [400]),
        ("emitter.depth: [250 nm, 300 nm]", "emitter.depth_nm", [250, 300]),
        ("emitter.depth: [250 nm, [0.25 um, 260 nm]]", "emitter.depth", ["250 nm", "[250 nm, 260 nm]"]),
        ("emitter.orientation: [x, y, z]", "emitter.orientation", ["x", "y", "z"]),
        ("outputs.cone: [15 deg, 30 deg]", "outputs.cone_deg", [15, 30]),
        ("simulation.error_estimate: [true, no]", "simulation.error_estimate", [True, False]),
    ],
)
def test_any_key_can_be_swept(tmp_path, line, column, values):
    study = load(tmp_path, f"{STUDY}sweep:\n  {line}\n")
    assert [design.parameters for design in study.designs] == [{column: value} for value in values]
    assert len({design.spec for design in study.designs}) == len(values)
    assert len({design.name for design in study.designs}) == len(values)


def test_names_with_dots(tmp_path):
    text = STUDY.replace("GaN", "Al0.2Ga0.8N").replace("name: film, ", "")
    sweep = "sweep:\n  materials.Al0.2Ga0.8N.n: [2.3]\n  stack.Al0.2Ga0.8N.thickness: [450 nm]\n"
    spec = spec_of(tmp_path, text + sweep)
    assert (spec.materials["Al0.2Ga0.8N"].n, spec.thicknesses) == (2.3, (450,))


def test_a_swept_key_need_not_be_in_the_base(tmp_path):
    text = changed("  radius: 120 nm\n", "") + "sweep: {crystal.radius: [120 nm]}"
    assert spec_of(tmp_path, text) == spec_of(tmp_path)


def test_names_stay_when_the_sweep_grows(tmp_path):
    few, more = (
        load(tmp_path, f"{STUDY}sweep: {{crystal.radius: [{radii}]}}") for radii in ("90 nm", "80 nm, 90 nm")
    )
    assert few.designs[0] == more.designs[1]


def test_listed_designs_combine_with_a_sweep(tmp_path):
    extra = """designs:
  - {name: flat, crystal: null}
  - {name: deep, crystal: {depth: 250 nm}}
  - {crystal.lattice: hexagonal}
sweep:
  crystal.radius: [100 nm, 120 nm]
"""
    study = load(tmp_path, STUDY + extra)
    assert [design.name for design in study.designs] == [
        "flat",
        "deep_radius-100nm",
        "deep_radius-120nm",
        "lattice-hexagonal_radius-100nm",
        "lattice-hexagonal_radius-120nm",
    ]
    assert study.designs[0].spec.crystal is None
    assert study.columns == ("crystal.depth_nm", "crystal.lattice", "crystal.radius_nm")
    assert rows(study)[:4] == [
        (None,) * 3,
        (250, "square", 100),
        (250, "square", 120),
        (200, "hexagonal", 100),
    ]


def test_a_thousand_designs_have_distinct_names(tmp_path):
    keys = ("crystal.radius", "crystal.depth", "emitter.depth")
    sweep = "".join(f"  {key}: {{from: 100 nm, to: 190 nm, step: 10 nm}}\n" for key in keys)
    assert len({design.name for design in load(tmp_path, f"{STUDY}sweep:\n{sweep}").designs}) == 1000


def test_a_bad_value_is_blamed_on_its_own_line(tmp_path):
    error = refusal(tmp_path, STUDY + "sweep:\n  crystal.radius:\n    - 100 nm\n    - 150 kg\n")
    assert (error.line, error.key, error.value) == (21, "crystal.radius", "150 kg")


def test_later_stages_can_blame_a_key(tmp_path):
    study = load(tmp_path, STUDY + "sweep:\n  simulation.cell:\n    - 10 nm\n    - 0.08 um\n")
    with pytest.raises(StudyError) as caught, study.blame(study.designs[1]):
        raise SpecError("simulation.cell", None, "too coarse. Use 20 nm")
    assert str(caught.value).endswith(
        "line 21 (design cell-80nm): simulation.cell = 0.08 um: too coarse. Use 20 nm."
    )
    assert study.error("stack.film.thickness", None, "too thick").line == 6
