"""An LED study, from parameters to enhancement tables and figures.

    snakemake --cores all                       runs config/config.yaml
    snakemake --cores all --config study=FILE   runs another study

    study -> mesh -> voxelize -> solve -> powers -> tables, draw -> exports, figures, report

A design on the planar engine starts at `solve`, and such cheap designs share a job. Another workflow can
import this one as a `module`: see docs/commands.md.

Each job is named by a hash of only what it depends on, so only what changed reruns, and designs share what
they can. Inputs are `ancient` because of that: a file's age says nothing. A job ends by writing a receipt
with its files' checksums, and receipts are what the rules pass on. See docs/architecture.md.
"""

from outcouple.workflow.machine.system import refuse_windows

refuse_windows()

from outcouple.workflow.pipeline.lifecycle import open_study

study = open_study(workflow, config)

# `exec` makes Snakemake the job's parent, which the job watches.
JOB = "exec {params.command:q} {threads} > {log:q} 2>&1"


wildcard_constraints:
    key="[0-9a-f]+",


rule all:
    input:
        study.targets,
    message:
        "The study is complete"


include: "workflow/rules/geometry.smk"
include: "workflow/rules/solve.smk"
include: "workflow/rules/results.smk"


onstart:
    study.start()


onsuccess:
    study.succeed()


onerror:
    study.salvage()
