"""A study that was solved stays solved: its keys change only when a stage's version is raised on purpose."""

import pytest
import released_internals as internals
from released.keys import FILE, STUDIES, keys_of
from released.summaries import read_json

ADVICE = """\
The cache keys of {study} changed, so everyone who has solved it would solve it again.
Keys may change only when a stage's version is raised on purpose. If you did that, run scripts/pin-numbers.
If not, undo what changed them: often a new or renamed field of a run, a scene or a material."""


@pytest.mark.parametrize("study", STUDIES)
def test_a_shipped_study_keeps_its_keys(study):
    pinned = read_json(FILE)["studies"][study]
    assert keys_of(study, pinned["fits"]) == pinned, ADVICE.format(study=study)


def test_the_keys_are_pinned_at_the_present_versions():
    assert read_json(FILE)["versions"] == internals.versions(), "A version changed: run scripts/pin-numbers."
