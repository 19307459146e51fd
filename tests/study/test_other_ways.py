"""`emitter.layer`, `fill_factor`, `triangular` and `repeat`: other ways to state the same design."""

import json
import math
import time

import jsonschema
import pytest
import yaml
from pydantic_core import to_json
from study_files import STUDY, changed, load, refusal, spec_of

from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.study import Spec, study_schema
from outcouple.workflow.study.study import design_as_json, design_from_json

CAPPED = """\
stack:
  - {material: sapphire}
  - {name: n, material: GaN, thickness: 400 nm}
  - {name: p, material: GaN, thickness: 100.1 nm}
  - {material: ITO, thickness: 50.2 nm}
  - {material: air}
emitter: {layer: n, depth: 30 nm, wavelength: 460 nm}
"""
FILLED = changed("radius: 120 nm", "fill_factor: 0.3")
MIRRORED = """\
stack:
  - {material: sapphire}
  - name: mirror
    repeat: 3
    layers:
      - {material: ITO, thickness: 58 nm}
      - {name: low, material: SiO2, thickness: 77 nm}
  - {name: film, material: GaN, thickness: 500 nm}
  - {material: air}
emitter: {depth: 300 nm, wavelength: 460 nm}
"""
MIXED = STUDY + "  orientation: {vertical: 24%}\nsimulation: {accuracy: 0.5%}\n"


def swept(folder, text, line):
    return load(folder, f"{text}sweep:\n  {line}\n").designs


def test_a_depth_in_a_layer_shares_its_runs_with_the_depth_below_the_surface(tmp_path):
    below_surface = changed("layer: n, depth: 30 nm", "depth: 180.3 nm", CAPPED)
    one, other = (load(tmp_path, text).designs[0] for text in (CAPPED, below_surface))
    assert one.spec == other.spec
    assert [run.key for run in runs_of(plan_design(one))] == [run.key for run in runs_of(plan_design(other))]
    assert Spec.model_validate(yaml.safe_load(CAPPED)) == other.spec


@pytest.mark.parametrize(
    ("line", "values", "depths"),
    [
        ("stack.p.thickness: [100 nm, 200 nm]", [100, 200], [180.2, 280.2]),
        ("stack.n.thickness: [100 nm, 200 nm]", [100, 200], [180.3, 180.3]),
        ("emitter.depth: [10 nm, 20 nm]", [10, 20], [160.3, 170.3]),
        ("emitter.layer: [n, p, null]", ["n", "p", None], [180.3, 80.2, 30]),
        ("stack.ITO.thickness: [1 mm, 10 mm]", [1e6, 1e7], [1_000_130.1, 10_000_130.1]),
    ],
)
def test_the_well_moves_with_its_layer(tmp_path, line, values, depths):
    designs = swept(tmp_path, CAPPED, line)
    assert [value for design in designs for value in design.parameters.values()] == values
    assert [depth for design in designs for depth in design.spec.emitter.depth] == depths
    assert [design_from_json(json.loads(to_json(design_as_json(d)))) for d in designs] == list(designs)


def test_a_well_in_each_copy_of_a_repeated_layer(tmp_path):
    text = changed("depth: 300 nm", "layer: low, depth: 7 nm", MIRRORED)
    assert spec_of(tmp_path, text).emitter.depth == (507, 642, 777)
    assert spec_of(tmp_path, changed("layer: low", "layer: low_1", text)).emitter.depth == (777,)


@pytest.mark.parametrize(("lattice", "area"), [("square", 1), ("triangular", math.sin(math.pi / 3))])
def test_the_fill_factor_stays_while_the_period_is_swept(tmp_path, lattice, area):
    designs = swept(tmp_path, changed("square", lattice, FILLED), "crystal.period: [300 nm, 500 nm]")
    covered = [math.pi * d.spec.crystal.radius**2 / (area * d.spec.crystal.period**2) for d in designs]
    assert covered == pytest.approx([0.3, 0.3], rel=1e-10)


def test_a_swept_size_replaces_the_studys_own(tmp_path):
    (design,) = swept(tmp_path, STUDY, "crystal.fill_factor: [30%]")
    assert (design.name, design.parameters) == ("fill_factor-0.3", {"crystal.fill_factor": 0.3})
    assert design.spec == spec_of(tmp_path, FILLED)
    assert swept(tmp_path, FILLED, "crystal.radius: [120 nm]")[0].spec == spec_of(tmp_path)


def test_triangular_is_hexagonal(tmp_path):
    one, other = (spec_of(tmp_path, changed("square", name)) for name in ("Triangular", "hexagonal"))
    assert one == other


def test_a_block_is_its_layers_written_out(tmp_path):
    pair = "  - {material: ITO, thickness: 58 nm}\n  - {name: low_%d, material: SiO2, thickness: 77 nm}\n"
    block = MIRRORED[MIRRORED.index("  - name: mirror") : MIRRORED.index("  - {name: film")]
    spec = spec_of(tmp_path, MIRRORED)
    assert spec == spec_of(tmp_path, changed(block, pair % 1 + pair % 2 + pair % 3, MIRRORED))
    assert spec.layer_names[1:5] == ("ITO_1", "low_1", "ITO_3", "low_2")


@pytest.mark.parametrize(
    ("line", "name", "thicknesses"),
    [
        ("stack.mirror.repeat: [2]", "mirror.repeat-2", (58, 77, 58, 77, 500)),
        ("stack.1.repeat: [0]", "1.repeat-0", (500,)),
        ("stack.low.thickness: [0.08 um]", "low.thickness-80nm", (58, 80) * 3 + (500,)),
        ("stack.ITO.thickness: [60 nm]", "ITO.thickness-60nm", (60, 77) * 3 + (500,)),
        ("stack.mirror.ITO.thickness: [60 nm]", "mirror.ITO.thickness-60nm", (60, 77) * 3 + (500,)),
        ("stack.1.layers.1.thickness: [80 nm]", "1.layers.1.thickness-80nm", (58, 80) * 3 + (500,)),
        ("stack.film.thickness: [400 nm]", "film.thickness-400nm", (58, 77) * 3 + (400,)),
    ],
)
def test_sweeps_reach_into_a_block(tmp_path, line, name, thicknesses):
    (design,) = swept(tmp_path, MIRRORED, line)
    assert (design.name, design.spec.thicknesses) == (name, thicknesses)


@pytest.mark.parametrize(
    ("line", "names", "values"),
    [
        ("emitter.orientation.vertical: [0, 24%]", [".vertical-0", ".vertical-0.24"], [0, 0.24]),
        ("emitter.orientation: {vertical: [1/4]}", [".vertical-0.25"], [0.25]),
        ("emitter.orientation: [z, {vertical: 24%}]", ["-z", "-vertical-0.24"], ["z", "{vertical: 0.24}"]),
    ],
)
def test_a_mix_of_dipoles_is_swept(tmp_path, line, names, values):
    designs = swept(tmp_path, STUDY + "  orientation: x\n", line)
    assert [design.name.removeprefix("orientation") for design in designs] == names
    assert [value for design in designs for value in design.parameters.values()] == values


@pytest.mark.parametrize("text", [CAPPED, changed("square", "triangular", FILLED), MIRRORED, MIXED])
def test_the_schema_json_and_the_resolved_text_keep_the_design(tmp_path, text):
    jsonschema.validate(yaml.safe_load(text), study_schema())
    study = load(tmp_path, text)
    spec = study.designs[0].spec
    assert Spec.model_validate_json(spec.model_dump_json()) == spec
    assert load(tmp_path, study.text) == study


@pytest.mark.parametrize(
    ("text", "old", "new", "line", "message"),
    [
        (CAPPED, "30 nm", "400 nm", 7, "emitter.depth = 400 nm: the well is outside its layer, n"),
        (CAPPED, "30 nm", "[5 nm, -5 nm]", 7, "emitter.depth = -5 nm: the well is outside its layer"),
        (CAPPED, "layer: n", "layer: air", 7, "emitter.layer = air: no layer with a thickness"),
        (CAPPED, ", thickness: 400 nm", "", 3, "stack.n.thickness: this key is missing"),
        (CAPPED, "air", "air, coherent: false", 6, "stack.4.coherent = false: no light returns"),
        (FILLED, "0.3", "0.8", 11, "= 0.8: the holes overlap in a square lattice. Use at most 0.785"),
        (FILLED, "0.3", "30", 11, "crystal.fill_factor = 30: out of range"),
        (FILLED, "0.3", "0.3\n  radius: 9 nm", 11, "Keep one of the two"),
        (
            FILLED,
            "  fill_factor: 0.3\n",
            "",
            8,
            "crystal.radius: this key is missing. Add it, or 'fill_factor'",
        ),
        (FILLED, "square", "triangle", 9, "Did you mean 'triangular'"),
        (MIXED, "24%", "2", 18, "emitter.orientation.vertical = 2: out of range"),
        (MIXED, "vertical", "verticle", 18, "emitter.orientation.verticle = 24%: unknown key"),
        (MIXED, "{vertical: 24%}", "0.3", 18, "{vertical: 0.24}"),
        (MIRRORED, "77 nm", "77", 7, "stack.mirror.layers.low.thickness = 77: the unit is missing"),
        (MIRRORED, "SiO2", "SiO3", 7, "stack.mirror.layers.low.material = SiO3: unknown material"),
        (MIRRORED, ", thickness: 58 nm", "", 6, "stack.mirror.layers.0.thickness: this key is missing"),
        (MIRRORED, "GaN", "GaM", 8, "stack.film.material = GaM: unknown material"),
        (MIRRORED, "repeat: 3", "repeat: 2.5", 4, "stack.mirror.repeat = 2.5: expected a whole number"),
        (
            MIRRORED,
            "repeat: 3",
            "repeat: 99",
            4,
            "repeat = 99: the stack has 201 layers, more than the limit",
        ),
        (MIRRORED, "repeat: 3", "repeats: 3", 4, "Did you mean 'repeat'"),
        (MIRRORED, "  - {material: sapphire}\n", "", 3, "Add one below this block"),
        (MIRRORED, "material: ITO, thickness: 58 nm", "repeat: 2", 6, "cannot hold another"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_fault_is_blamed_on_its_line(tmp_path, text, old, new, line, message):
    error = refusal(tmp_path, changed(old, new, text))
    assert error.line == line
    assert message in str(error)


def test_a_huge_count_is_refused_at_once(tmp_path):
    started = time.process_time()
    assert "200" in refusal(tmp_path, changed("repeat: 3", "repeat: 1000000000", MIRRORED)).remedy
    assert time.process_time() - started < 1
