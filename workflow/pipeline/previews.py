"""`outcouple preview`. It plans no run, so a design may be too large to solve and still be seen."""

from collections.abc import Iterator
from pathlib import Path

from outcouple.workflow.cache.published import record, set_aside, withdraw
from outcouple.workflow.cache.store import Cache, writing
from outcouple.workflow.enhancement.plan import as_solved
from outcouple.workflow.publish.figures.canvas import style
from outcouple.workflow.publish.figures.preview import Preview
from outcouple.workflow.publish.labels import settings_text
from outcouple.workflow.study import SpecError, load_study

_STAGE, _DPI = "preview", 200


def draw_previews(path: Path, out: Path, most: int) -> Iterator[str]:
    """Gives the lines to print, as it goes."""
    study, cache, files, faults = load_study(path), Cache(out), list[Path](), []
    withdraw(cache, study.name, _STAGE)
    with style(study.figures.model_copy(update={"width": "double"})):
        for design in study.designs[:most]:
            try:
                title = design.name if design.is_titled else settings_text(design.parameters) or study.name
                figure = Preview(as_solved(design.spec)).figure(title)
            except SpecError as fault:
                faults.append(error := design.error(fault.key, fault.value, fault.remedy))
                yield f"Skipped {design.name}: {error.cause}"
                continue
            set_aside(file := out / study.name / _STAGE / f"{design.name}.png")
            with writing(file) as partial:
                figure.savefig(partial, format="png", dpi=_DPI)
            record(cache, study.name, _STAGE, files := [*files, file])
            yield str(file)
    if not files:
        raise faults[0]
    yield from (f"Skipped {own.name}: {own.cause}" for own in study.skipped[:most])
    if (more := len(study.designs) - most) > 0:
        yield f"{more:,} more are not drawn: raise --designs."
