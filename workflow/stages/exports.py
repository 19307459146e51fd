"""The files that other tools take, for the best designs or the named ones."""

from collections.abc import Iterator
from pathlib import Path

from outcouple.workflow.cache.published import record, withdraw
from outcouple.workflow.cache.store import writing
from outcouple.workflow.publish.chromaticity import colour_table
from outcouple.workflow.publish.csv import write_columns
from outcouple.workflow.publish.exports.far_field import write_far_fields
from outcouple.workflow.publish.exports.ies import ies_text
from outcouple.workflow.publish.exports.mask import write_mask
from outcouple.workflow.publish.ranking import ranked
from outcouple.workflow.publish.study_results import StudyResults
from outcouple.workflow.stages.job import Job
from outcouple.workflow.study.exports import Exports


def exports(job: Job) -> list[Path]:
    study, options = StudyResults.from_json(job.work, job.cache), Exports.model_validate(job.work["exports"])
    folder = job.cache.out / study.name / "exports"
    if isinstance(options.designs, int):
        names = [result.design.name for result in ranked(study.results)[: options.designs]]
    else:
        names = list(options.designs)
    withdraw(job.cache, study.name, job.stage)
    return record(job.cache, study.name, job.stage, list(_write(study, names, options, folder)))


def _write(study: StudyResults, names: list[str], options: Exports, folder: Path) -> Iterator[Path]:
    solved = {result.design.name: result for result in study.results}
    results = [solved[name] for name in names if name in solved]
    with writing(path := folder / "far_field.h5") as partial:
        write_far_fields(results, partial)
    yield path
    with writing(path := folder / "colour.csv") as partial:
        write_columns(colour_table(results), partial)
    yield path
    for result in results:
        for side in (result.crystal or result.flat).lit_sides:
            if text := ies_text(result, side):
                with writing(path := folder / "designs" / result.design.name / f"{side}.ies") as partial:
                    partial.write_bytes(text.encode("ascii"))
                yield path
    for design in study.designs:
        if options.mask and design.name in names:
            with writing(path := folder / "designs" / design.name / "mask.gds") as partial:
                write_mask(design.spec, options.mask, partial)
            yield path
