"""Which designs are exported, and what a later run removes."""

import json

import pytest
from made_up_results import make_results
from pydantic_core import to_json

from outcouple.workflow.cache.store import Cache
from outcouple.workflow.stages.exports import exports
from outcouple.workflow.stages.job import Job
from outcouple.workflow.study import StudyError
from outcouple.workflow.study.study import design_as_json

SWEEP = {"crystal.radius": ["60 nm", "130 nm", "110 nm", "180 nm"]}


def exported(folder, **options):
    """The last design has failed."""
    study, cache = make_results(folder, failed=[3], sweep=SWEEP, exports=options), Cache(folder)
    cache.file("powers", "0").parent.mkdir(parents=True, exist_ok=True)
    keys = {
        name: path.replace(cache.file("powers", path.stem)).stem for name, path in study.powers_files.items()
    }
    work = {"name": "led", "text": "", "figures": {}, "powers": keys, "failed": study.failed, "skipped": []}
    work |= {"designs": list(map(design_as_json, study.designs)), "exports": options}
    exports(Job(cache, "exports", "0", work=json.loads(to_json(work))))
    designs = folder / "led/exports/designs"
    return {own.name: sorted(file.name for file in own.iterdir()) for own in designs.iterdir()}


def test_the_best_or_the_named_are_exported_and_the_users_files_stay(tmp_path):
    far = ["bottom.ies", "top.ies"]
    assert exported(tmp_path, designs=2) == {"radius-130nm": far, "radius-110nm": far}
    (tmp_path / "led/exports/designs/radius-110nm/quote.txt").write_text("mine")
    assert exported(tmp_path, designs=["radius-60nm", "radius-180nm"], mask={"die": "5 um"}) == {
        "radius-60nm": ["bottom.ies", "mask.gds", "top.ies"],
        "radius-180nm": ["mask.gds"],
        "radius-110nm": ["quote.txt"],
    }


@pytest.mark.parametrize(
    ("designs", "message"),
    [(["radius-61nm"], "Did you mean 'radius-60nm'"), ("-1", "how many of the best"), ("best", "a list")],
)
def test_a_wrong_choice_of_designs_is_refused(tmp_path, designs, message):
    with pytest.raises(StudyError, match=message):
        exported(tmp_path, designs=designs)
