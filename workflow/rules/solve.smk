rule solve:
    """The runs of one structure: a crystal, the flat LED, or the bulk medium. Cheap designs share a job.

    Each run is cached when it ends, and is no output of this rule: Snakemake deletes those of a failed job.
    """
    input:
        ancient(study.inputs("solve")),
    output:
        receipt=study.receipt("solve"),
    log:
        study.log("solve"),
    # Keep the GPUs busy. The other stages fill the cores that are left.
    priority: study.priority("solve", 2)
    threads: study.demand("solve", "threads")
    resources:
        **study.resources("solve"),
    params:
        command=study.command("solve"),
        doing=study.message("solve"),
    message:
        "{params.doing}"
    conda:
        "environment.yaml"
    shell:
        JOB


rule powers:
    """A design's runs, summed over the well, compared with its flat LED, and checked. Cheap designs share a job."""
    input:
        ancient(study.inputs("powers")),
    output:
        receipt=study.receipt("powers"),
    log:
        study.log("powers"),
    resources:
        **study.resources("powers"),
    params:
        command=study.command("powers"),
        doing=study.message("powers"),
    message:
        "{params.doing}"
    conda:
        "environment.yaml"
    shell:
        JOB
