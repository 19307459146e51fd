"""The study's tables, and its answer in a few lines."""

from pathlib import Path

from outcouple.workflow.cache.published import set_aside, withdraw
from outcouple.workflow.cache.store import write_text
from outcouple.workflow.publish.csv import write_csv
from outcouple.workflow.publish.latex import latex_table
from outcouple.workflow.publish.ranking import study_objective, study_side
from outcouple.workflow.publish.search_answer import search_tables
from outcouple.workflow.publish.study_results import StudyResults
from outcouple.workflow.publish.summary import short_answer
from outcouple.workflow.stages.job import Job


def tables(job: Job) -> list[Path]:
    study = StudyResults.from_json(job.work, job.cache)
    folder, made = job.cache.out / study.name, study.tables | search_tables(study.findings)
    for stage in job.read()["outdates"]:
        withdraw(job.cache, study.name, stage)
        if stage == "report":
            set_aside(folder / "report.html")  # one that the user has edited
    for name, table in made.items():
        write_csv(table, folder / f"{name}.csv")
    write_text(folder / "summary.txt", "\n".join(short_answer(study)) + "\n")
    rows, results = made["enhancement"].to_dict("records"), study.results
    latex = latex_table(rows, study.columns, study_objective(results), study_side(results))
    write_text(folder / "enhancement.tex", latex)
    return [folder / "summary.txt", folder / "enhancement.tex", *(folder / f"{name}.csv" for name in made)]
