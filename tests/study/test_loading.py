"""A study means the same however it is spelled, and only then."""

import subprocess
import sys

import jsonschema
import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from study_files import STUDY, changed, load, spec_of

from outcouple.workflow.study import TEMPLATE, Spec, fingerprint, load_study, study_schema
from outcouple.workflow.study.units import ANGLE, ENERGY, LENGTH

EVERY_KEY = """\
materials:
  host: {n: 2.45, k: 0.005}
  metal: {drude: {eps_inf: 3.7, plasma: 9.1 eV, damping: 50 meV}, lorentz: {strength: 1, resonance: 5 eV}}
  contact: {file: data/ito.csv, unit: um}
  oxide: SiO2
stack:
  - {material: metal}
  - {name: n, material: host, thickness: 0.4 um}
  - {name: p, material: host, thickness: 100.1 nm}
  - {material: contact, thickness: 50.2 nm}
  - {material: air}
crystal: {lattice: hexagonal, shape: pillars, period: 400 nm, radius: 100 nm, count: 3, layer: p,
          sidewall_angle: 5 deg, fill: oxide}
mesa: {width: 2 um, depth: 400 nm, passivation: {material: oxide, thickness: 40 nm},
       mirror: {material: al, thickness: 80 nm}}
solids:
  - {sphere: {radius: 30 nm}, material: gold, position: [0, 0, 30 nm]}
  - {file: data/lens.stl, unit: µm, material: pec}
emitter: {depth: [200 nm, 210 nm], spectrum: data/led.csv, iqe: 80%, positions: [0 nm, 10 nm]}
simulation: {cell_z: 5 nm, max_time: 2 ps, wavelengths: {from: 450 nm, to: 0.47 um, step: 10 nm}}
outputs: {window: {width: 2400 nm, height: 200 nm}}
figures: {formats: png, width: double}
"""


def with_data(folder):
    (folder / "data").mkdir(parents=True)
    (folder / "data/ito.csv").write_text("0.4 2.0 0.01\n0.5 1.9 0.01\n")
    (folder / "data/led.csv").write_text("nm,counts\n440,0\n460,1\n480,0\n")
    (folder / "data/lens.stl").write_text("solid")
    return folder


def test_every_key_is_read_and_normalised(tmp_path):
    study = load(with_data(tmp_path), EVERY_KEY)
    spec = study.designs[0].spec
    assert (study.name, study.designs[0].name, study.figures.formats) == ("study", "base", ("png",))
    assert set(spec.materials) == {"host", "metal", "contact", "oxide", "air", "Al", "Au", "pec"}
    assert spec.layer_names == ("metal", "n", "p", "contact", "air")
    assert spec.interfaces == (-550.3, -150.3, -50.2, 0)
    assert (spec.crystal_top, spec.crystal_depth, spec.crystal_fill) == (50.2, 100.1, "oxide")
    assert [spec.layer_at(depth) for depth in (-1, 10, 100, 200, 600)] == [4, 3, 2, 1, 0]
    assert (spec.emitter.depth, spec.emitter.wavelength, spec.emitter.iqe) == ((200, 210), 460, 0.8)
    assert spec.emitter.positions == ((0, 10),)
    assert (spec.simulation.max_time, spec.simulation.wavelengths) == (2000, (450, 460, 470))
    assert (spec.materials["metal"].drude.damping, spec.solids[1].unit_nm) == (0.05, 1000)


def test_a_spec_is_frozen_and_survives_json(tmp_path):
    spec = spec_of(with_data(tmp_path), EVERY_KEY)
    copy = Spec.model_validate_json(spec.model_dump_json())
    assert copy == spec
    assert hash(copy) == hash(spec)
    with pytest.raises(ValidationError):
        spec.crystal.radius = 1


def test_the_fingerprint_follows_contents_and_not_places(tmp_path):
    here, there = with_data(tmp_path / "a"), with_data(tmp_path / "mes données")
    assert fingerprint(spec_of(here, EVERY_KEY)) == fingerprint(spec_of(there, EVERY_KEY))
    (there / "data/ito.csv").write_text("0.4 2.1 0.01\n0.5 1.9 0.01\n")
    assert fingerprint(spec_of(here, EVERY_KEY)) != fingerprint(spec_of(there, EVERY_KEY))


@pytest.mark.parametrize(
    "text",
    ["0.12 um", "0.12um", "120e-9 m", "0.12 \u00b5m", "0.12 \u03bcm", "120 NM", "0.12 UM", "0,12 um",
     "1.2E2nm", "120\u00a0nm", "0.00012 mm", "1200 Å", "1.2000000000000002e-07 m", "'120 nm'"],
)  # fmt: skip
def test_spellings_of_a_length(tmp_path, text):
    assert spec_of(tmp_path, changed("120 nm", text)) == spec_of(tmp_path)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 10**9), st.sampled_from([("um", -3), ("mm", -6), ("m", -9)]))
def test_every_length_converts_exactly(picometres, unit):
    name, power = unit
    assert LENGTH.parse(f"{picometres}e{power - 3} {name}") == picometres / 1000


def test_other_units():
    assert ANGLE.parse("30°") == ANGLE.parse("30 Degrees") == 30
    assert ANGLE.parse("0.5 rad") == pytest.approx(28.6479, rel=1e-5)
    for text in ("1.519267e15 rad/s", "241.7989 THz", "8065.544 cm-1", "1000 meV"):
        assert ENERGY.parse(text) == pytest.approx(1, rel=1e-6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings(tmp_path, encoding, newline):
    text = changed("name: led", "name: Étude à 30°  # café", changed("120 nm", "0.12 µm"))
    study = load(tmp_path, text.replace("\n", newline).encode(encoding))
    assert study.name == "Étude à 30°"
    assert study.designs[0].spec == spec_of(tmp_path)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.characters(categories=["L", "N", "S"], exclude_characters="~"), min_size=1, max_size=20))
@example("AAAÃÀaAࠑ脀")
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, word):
    text = changed("name: led", f"name: a{word}", changed("120 nm", "0.12 µm"))
    assert load(tmp_path_factory.getbasetemp(), text).name == f"a{word}"


def test_order_comments_case_and_defaults_change_nothing(tmp_path):
    reordered = "# A comment\n" + yaml.safe_dump(yaml.safe_load(STUDY), sort_keys=True)
    cased = STUDY.replace("sapphire", "SAPPHIRE").replace("square", "Square").replace("l: GaN", "l: gan")
    spelled_out = STUDY + "simulation: {cell: 10 nm}\noutputs:\nfigures: {dpi: 600}\n"
    unused = changed("materials:\n", "materials:\n  spare: {n: 3}\n")
    merged = changed(
        "  - {material: air}",
        "  - {<<: *end, material: air}",
        STUDY.replace("- {material: s", "- &end {material: s"),
    )
    for text in (reordered, cased, spelled_out, unused, merged):
        assert fingerprint(spec_of(tmp_path, text)) == fingerprint(spec_of(tmp_path))


@pytest.mark.parametrize("name", ["010", "no", "1e3", "2024-05-01", "R&D <1> $x"])
def test_a_name_stays_text(tmp_path, name):
    assert load(tmp_path, changed("name: led", f"name: {name}")).name == name


def test_an_entry_overrides_the_library_in_any_case(tmp_path):
    spec = spec_of(tmp_path, changed("  GaN: {n", "  gan: {n"))
    assert spec.materials[spec.stack[1].material].n == 2.45


def test_spheres_rest_on_the_surface(tmp_path):
    spec = spec_of(tmp_path, changed("  depth: 200 nm", "  shape: spheres\n  fill: Ag"))
    assert (spec.crystal_top, spec.crystal_depth) == (-240, 240)


def test_the_resolved_text_loads_to_the_same_designs(tmp_path):
    text = EVERY_KEY + "designs: [{name: flat, crystal: null}, {}]\nsweep: {crystal.count: [3, 5]}\n"
    study = load(with_data(tmp_path), text)
    assert "cell: 10 nm" in study.text
    assert study.designs[0].spec.materials["contact"].file.sha256 in study.text
    assert load(tmp_path, study.text) == study


def test_the_schema_accepts_studies_and_finds_faults():
    validator = jsonschema.Draft202012Validator(study_schema())
    validator.check_schema(study_schema())
    for text in (STUDY, EVERY_KEY, TEMPLATE.read_text(encoding="utf-8")):
        validator.validate(yaml.safe_load(text))
    for old, new in [
        ("120 nm", "120"),
        ("radius", "radios"),
        ("square", "round"),
        ("count: 5", "count: many"),
    ]:
        assert not validator.is_valid(yaml.safe_load(changed(old, new)))


def test_the_template_is_a_sweep():
    assert [design.name for design in load_study(TEMPLATE).designs] == ["radius-100nm", "radius-140nm"]


def test_a_transparent_study_imports_nothing_heavy(tmp_path):
    script = (
        "import sys; from outcouple.workflow.study import load_study, resolve_materials; "
        "resolve_materials(load_study(sys.argv[1]).designs[0].spec); "
        "print(*{'pandas', 'numba', 'gmsh', 'matplotlib', 'snakemake', 'scipy'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, load(tmp_path).path], text=True).strip() == ""
    )
