"""What release 0.1.0 offered is still there. Later releases add lines to pinned/, and take none away."""

import numpy as np
import pytest
import released_internals as internals
from pipeline import SNAKEMAKE, call, write_study
from released.summaries import PINNED, read_json
from released.surface import FACTS, WAVELENGTHS, library_index

LIBRARY = read_json(PINNED / "library.json")


def pinned_lines(name):
    return (PINNED / f"{name}.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("name", FACTS)
def test_nothing_released_is_removed_or_changed(name):
    present = set(FACTS[name]())
    lost = [line for line in pinned_lines(name) if line not in present]
    assert not lost, "\n".join(["Users rely on these. Put them back, and give what is new a default:", *lost])


def test_the_library_keeps_its_spellings():
    assert LIBRARY["spellings"].items() <= internals.library_spellings().items()


@pytest.mark.parametrize(("spelling", "name"), LIBRARY["spellings"].items())
def test_a_library_material_keeps_its_index(spelling, name, tmp_path):
    found = [library_index(spelling, wavelength, tmp_path) for wavelength in WAVELENGTHS]
    np.testing.assert_allclose(found, [complex(text) for text in LIBRARY["indices"][name]], 1e-7)


def test_the_rules_keep_their_names(tmp_path):
    listed = call([*SNAKEMAKE, "--list-rules", "--config", f"study={write_study(tmp_path)}"], tmp_path).stdout
    assert set(pinned_lines("rules")) <= {line.split()[0] for line in listed.splitlines() if line.strip()}


def test_the_settings_name_the_study_and_the_folder(tmp_path):
    write_study(tmp_path)
    settings = ["study=study.yaml", "out=elsewhere", "checkpoint_s=60"]
    done = call([*SNAKEMAKE, "--dry-run", "--config", *settings], tmp_path)
    assert "elsewhere/tiny/enhancement.csv" in done.stdout + done.stderr


def test_the_checkpoint_setting_is_read_as_seconds(tmp_path):
    done = call([*SNAKEMAKE, "--dry-run", "--config", "checkpoint_s=soon"], tmp_path, status=2)
    assert "checkpoint_s = soon" in done.stderr
