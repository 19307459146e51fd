rule tables:
    """The enhancement of each design, its spectra, and the record of the solves."""
    input:
        ancient(study.inputs("tables")),
        study.renewal("tables"),
    output:
        enhancement=report(str(study.folder / "enhancement.csv"), category="Tables"),
        spectra=report(str(study.folder / "spectra.csv"), category="Tables"),
        runs=report(str(study.folder / "runs.csv"), category="Tables"),
        receipt=study.receipt("tables"),
    log:
        study.log("tables"),
    localrule: True
    resources:
        **study.resources("tables"),
    params:
        command=study.command("tables"),
        doing=study.message("tables"),
    message:
        "{params.doing}: {output.enhancement} and those beside it"
    conda:
        "environment.yaml"
    shell:
        JOB


rule exports:
    """The far field, its colour and photometry, and the mask, for other tools."""
    input:
        ancient(study.inputs("exports")),
        study.renewal("exports"),
    output:
        far_field=str(study.folder / "exports" / "far_field.h5"),
        receipt=study.receipt("exports"),
    log:
        study.log("exports"),
    localrule: True
    resources:
        **study.resources("exports"),
    params:
        command=study.command("exports"),
        doing=study.message("exports"),
    message:
        "{params.doing}"
    conda:
        "environment.yaml"
    shell:
        JOB


rule draw:
    """The figures of one design, of the material fits, or of the sweep."""
    input:
        ancient(study.inputs("draw")),
    output:
        receipt=study.receipt("draw"),
    log:
        study.log("draw"),
    resources:
        **study.resources("draw"),
    params:
        command=study.command("draw"),
        doing=study.message("draw"),
    message:
        "{params.doing}"
    conda:
        "environment.yaml"
    shell:
        JOB


# Snakemake deletes an output folder before its job. With `update` it copies it, and puts that back if the job
# fails. So the folder is no output while it holds files of the user's.
GALLERY = report(
    update(directory(str(study.folder / "figures"))), patterns=["{figure}.png"], category="Figures"
)


rule figures:
    """Gathers the drawings from the cache."""
    input:
        ancient(study.inputs("figures")),
        study.renewal("figures"),
    output:
        **({} if study.shares_figures else {"figures": GALLERY}),
        receipt=study.receipt("figures"),
    log:
        study.log("figures"),
    localrule: True
    resources:
        **study.resources("figures"),
    params:
        command=study.command("figures"),
        doing=study.message("figures"),
    message:
        "{params.doing}"
    conda:
        "environment.yaml"
    shell:
        JOB


rule report:
    """One self-contained page that opens with the answer."""
    input:
        ancient(study.inputs("report")),
        study.renewal("report"),
    output:
        page=report(str(study.folder / "report.html"), category="Report"),
        receipt=study.receipt("report"),
    log:
        study.log("report"),
    localrule: True
    resources:
        **study.resources("report"),
    params:
        command=study.command("report"),
        doing=study.message("report"),
    message:
        "{params.doing}: {output.page}"
    conda:
        "environment.yaml"
    shell:
        JOB
