"""Every fault gives one message with the file, the line, the key, the value and a remedy."""

import contextlib
import copy
import re
import tracemalloc

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from study_files import STUDY, changed, load, refusal

from outcouple.workflow.optical_data.library import LIBRARY_NAMES
from outcouple.workflow.study import StudyError, load_study
from outcouple.workflow.study.errors import suggest

CHANGES = [
    ("radius", "raduis", 11, "crystal.raduis = 120 nm", "Did you mean 'radius'"),
    ("emitter", "emiter", 14, "emiter", "Did you mean 'emitter'"),
    ("120 nm", "120", 11, "crystal.radius = 120", "Write '120 nm'"),
    ("120 nm", "120 kg", 11, "crystal.radius = 120 kg", "nm, um"),
    ("120 nm", "-120 nm", 11, "crystal.radius = -120 nm", "from 0"),
    ("120 nm", "1e999 nm", 11, "crystal.radius = 1e999 nm", "too large"),
    ("120 nm", "[100 nm, 120 nm]", 11, "crystal.radius = [100 nm, 120 nm]", "one length"),
    ("120 nm", "250 nm", 11, "crystal.radius = 250 nm", "at most 200 nm"),
    ("400 nm", "1,200 nm", 10, "crystal.period = 1,200 nm", "thousands"),
    ("square", "hexagon", 9, "crystal.lattice = hexagon", "Did you mean 'hexagonal'"),
    ("count: 5", "count: 2.5", 13, "crystal.count = 2.5", "whole number"),
    ("count: 5", "count: 100000", 13, "crystal.count = 100000", "from 1 to"),
    ("count: 5", "count: 5\n  count: 7", 14, "duplicate key 'crystal.count'", "line 13"),
    ("count: 5", "count: 5\n  layer: flim", 14, "crystal.layer = flim", "Did you mean 'film'"),
    ("count: 5", "count: 5\n  sidewall_angle: 60 deg", 14, "crystal.sidewall_angle = 60 deg", "nearer 0"),
    ("  period: 400 nm\n", "", 8, "crystal.period", "missing"),
    ("  period", "\tperiod", 10, "not valid YAML", "spaces, not tabs"),
    ("300 nm", "900 nm", 15, "emitter.depth = 900 nm", "less than 500 nm"),
    ("300 nm", "-5 nm", 15, "emitter.depth = -5 nm", "outside the stack"),
    ("300 nm", "300", 15, "emitter.depth = 300", "unit is missing"),
    ("  wavelength: 460 nm\n", "", 14, "emitter.wavelength", "missing"),
    ("460 nm", "0.46 nm", 16, "emitter.wavelength = 0.46 nm", "out of range"),
    ("460 nm", "200 nm", 16, "emitter.wavelength = 200 nm", "sapphire covers 210 to 2000 nm"),
    ("25 nm", "400 nm", 17, "emitter.fwhm = 400 nm", "230 nm or less"),
    ("{n: 2.45}", "{n: 0.04, k: 2.65}", 15, "emitter.depth = 300 nm", "a metal"),
    ("{n: 2.45}", "{n: 2.45, k: -0.1}", 3, "materials.GaN.k = -0.1", "from 0"),
    ("{n: 2.45}", "{n: 2,45}", 3, "materials.GaN.45", "decimal point"),
    ("{n: 2.45}", "{n:2.45}", 3, "materials.GaN.n:2.45", "space after the colon"),
    ("{n: 2.45}", "{n: nan}", 3, "materials.GaN.n = nan", "not a number"),
    ("{n: 2.45}", "{n: 2.45, eps_inf: 6}", 3, "materials.GaN = {n: 2.45, eps_inf: 6}", "one way"),
    ("{n: 2.45}", "2.45", 3, "materials.GaN = 2.45", "{n: 2.45}"),
    ("{n: 2.45}", "{file: gan.csv}", 3, "materials.GaN.file = gan.csv", "no file"),
    ("{n: 2.45}", "{lorentz: {strength: 1, resonance: 4}}", 3, "lorentz.resonance = 4", "Write '4 eV'"),
    ("sapphire", "saphire", 5, "stack.0.material = saphire", "Did you mean 'sapphire'"),
    ("sapphire", "sapphire, thickness: 1 um", 5, "stack.0.thickness = 1 um", "half-spaces"),
    (", thickness: 500 nm", "", 6, "stack.film.thickness", "missing"),
    ("material: air", "material: air, name: film", 7, "stack.2.name = film", "its own"),
    (
        "  - {material: air}",
        "  - {material: ITO, thickness: 300 nm}\n  - {material: air}",
        16,
        "emitter.depth",
        "interface",
    ),
    ("name: led", "name: !!python/name:os.getcwd", 1, "tags", "Remove"),
]
ADDITIONS = [
    ("  positions: [[0 nm]]", "emitter.positions.0 = [0 nm]", "[x, y]"),
    ("  positions: [0 nm, 5]", "emitter.positions.1 = 5", "unit is missing"),
    ("  positions: []", "emitter.positions = []", "empty"),
    ("outputs: {cone: 30}", "outputs.cone = 30", "Write '30 deg'"),
    ("simulation: {backend: gpu}", "simulation.backend = gpu", "auto, cuda, cpu"),
    ("simulation: {wavelengths: [100 nm]}", "simulation.wavelengths = [100 nm]", "sapphire covers"),
    ("simulation: fast", "simulation = fast", "section"),
    ("figures: {dpi: high}", "figures.dpi = high", "whole number"),
    ("solids: [{file: study.yaml, material: air}]", "solids.0.unit", "need a unit"),
    ("sweep: {crystal.raduis: [1 nm]}", "crystal.raduis = 1 nm", "Did you mean 'radius'"),
    ("sweep: {cristal.radius: [1 nm]}", "sweep.cristal.radius", "Did you mean 'crystal'"),
    ("sweep: {stack.flim.thickness: [1 nm]}", "sweep.stack.flim.thickness", "Did you mean 'film'"),
    ("sweep: {crystal.radius: []}", "sweep.crystal.radius", "no values"),
    ("sweep: {crystal.radius: {from: 1 nm, to: 2 nm, step: 0 nm}}", "sweep.crystal.radius", "step is zero"),
    ("sweep: {crystal.radius: {from: 1 nm, to: 2 nm, step: 1}}", "sweep.crystal.radius", "need a unit"),
    ("sweep: {crystal.radius: {from: 1 nm, to: 2 nm, step: 1e-99 nm}}", "sweep.crystal.radius", "limit"),
    ("sweep: {materials.ITO.n: [2]}", "materials.ITO.n", "no design uses"),
    ("sweep: {stack.film.thickness: [400 nm], stack.1.thickness: [500 nm]}", "stack.1.thickness", "twice"),
    ("designs: [{name: a}, {name: A}]", "designs.1.name = A", "its own"),
    ("designs: [{name: ../a}]", "designs.0.name = ../a", "Choose another"),
]


@pytest.mark.parametrize(("old", "new", "line", "subject", "remedy"), CHANGES)
def test_a_wrong_value(tmp_path, old, new, line, subject, remedy):
    message = str(refusal(tmp_path, changed(old, new)))
    assert message.startswith(f"{tmp_path / 'study.yaml'}, line {line}: ")
    assert subject in message
    assert remedy in message
    assert "\n" not in message


@pytest.mark.parametrize(("addition", "subject", "remedy"), ADDITIONS)
def test_a_wrong_addition(tmp_path, addition, subject, remedy):
    message = str(refusal(tmp_path, f"{STUDY}{addition}\n"))
    assert "study.yaml, line 18: " in message
    assert subject in message
    assert remedy in message


@pytest.mark.parametrize(
    "name", ["..", "../up", "/root", "a/b", "a\\\\b", ".cache", "~", "a\\nb", "x" * 300, "{a}"]
)
def test_a_name_cannot_leave_the_results_folder(tmp_path, name):
    assert refusal(tmp_path, changed("name: led", f'name: "{name}"')).key == "name"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "not a study"), (b"- a list", "not a study"), (b"PK\3\4\0\0\x9d", "not a text file"),
     (f"{STUDY}---\n{STUDY}", "second YAML document"), ("a: &a [*a]", "alias")],
    ids=range(5),
)  # fmt: skip
def test_a_file_that_is_no_study(tmp_path, content, cause):
    assert cause in str(refusal(tmp_path, content))


def test_a_missing_file_and_a_folder(tmp_path):
    for path in (tmp_path / "absent.yaml", tmp_path):
        with pytest.raises(StudyError, match="cannot be read"):
            load_study(path)


def test_a_fault_in_a_data_file_names_both_files(tmp_path):
    (tmp_path / "gan.csv").write_text("nm,n\n400,2.5\n450,2.4S\n500,2.4\n")
    message = str(refusal(tmp_path, changed("{n: 2.45}", "{file: gan.csv}")))
    assert "study.yaml, line 3: materials.GaN.file = gan.csv: gan.csv, line 3: '2.4S'" in message


def test_a_wavelength_outside_the_data(tmp_path):
    (tmp_path / "gan.csv").write_text("nm,n\n450,2.5\n500,2.4\n")
    message = str(refusal(tmp_path, changed("{n: 2.45}", "{file: gan.csv}")))
    assert "covers 450 to 500 nm" in message
    assert "422.5 to 497.5 nm" in message


WIDE = "{from: 100 nm, to: 199 nm, step: 1 nm}"
OVERSIZED = {
    "file": "#" * (3 << 20),
    "nesting": "a: " + "[" * 100_000,
    "aliases": "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)),
    "sweep": f"{STUDY}sweep: {{crystal.radius: {WIDE}, crystal.depth: {WIDE}, emitter.depth: {WIDE}}}",
    "positions": f"{STUDY}  positions: [{'[0, 0], ' * 2000}]",
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_limits_hold_in_little_memory(tmp_path, kind):
    tracemalloc.start()
    try:
        assert "limit" in str(refusal(tmp_path, OVERSIZED[kind]))
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


WORDS = re.findall(
    r"\S+",
    """name materials stack crystal mesa solids emitter simulation outputs figures sweep designs GaN film n k
    file unit drude lorentz material thickness radius depth count layer top fill shape spheres spectrum
    repeat layers fill_factor orientation vertical coherent
    positions wavelengths from to step sphere infinite pec 0 1 -1 3 1e400 . study.yaml <<""",
)
SCALARS = st.sampled_from([*WORDS, "100 nm", "0 nm", "1 m", "5 deg", "2 eV", None, ""]) | st.text(max_size=4)
KEYS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(".".join) | st.sampled_from(WORDS)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
BASE = yaml.safe_load(STUDY + "sweep: {crystal.count: [3]}\ndesigns: [{name: a, emitter.depth: 250 nm}]")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data())
def test_fuzzed_values_load_or_are_refused(tmp_path_factory, data):
    node = study = copy.deepcopy(BASE)
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not isinstance(node[key], dict | list) or data.draw(st.booleans()):
            break
        node = node[key]
    node[data.draw(st.just(key) | KEYS) if isinstance(node, dict) else key] = data.draw(VALUES)
    with contextlib.suppress(StudyError):
        assert load(tmp_path_factory.getbasetemp(), yaml.safe_dump(study)).text


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.integers(0, len(STUDY)),
    st.integers(0, 8),
    st.binary(max_size=4) | st.text("[]{}&*!|>'\":,-?%\n ", max_size=4).map(str.encode),
)
def test_fuzzed_bytes_load_or_are_refused(tmp_path_factory, start, length, junk):
    content = STUDY.encode()
    with contextlib.suppress(StudyError):
        assert load(
            tmp_path_factory.getbasetemp(), content[:start] + junk + content[start + length :]
        ).designs


@pytest.mark.parametrize(
    ("word", "meant"),
    [
        *((own, None) for own in ("pitch", "length", "AlGaN", "InGaN", "GaInN", "ZnO", "SiN", "silicon")),
        *((own, None) for own in ("TiO", "In", "AlN-UV", "AlGaN-UV", "algaas", "algainp")),
        *{"Si02": "SiO2", "period_x": "period", "peroid_y": "period_y"}.items(),
        *{"widht": "width", "dept": "depth", "gan": "GaN", "SIO2": "SiO2", "Saphire": "sapphire"}.items(),
    ],
)
def test_a_suggestion_is_made_only_for_a_likely_slip(word, meant):
    remedy = suggest(word, ["width", "depth", "period", "period_y", *LIBRARY_NAMES])
    assert remedy.startswith(f"Did you mean '{meant}'?" if meant else "Use one of width, depth")
