localrules:
    tables,
    figures,
    report,


rule tables:
    """The enhancement of each design, its spectra, and the record of the solves."""
    input:
        ancient(session.inputs("tables")),
    output:
        enhancement=report(str(RESULTS / "enhancement.csv"), category="Tables"),
        spectra=report(str(RESULTS / "spectra.csv"), category="Tables"),
        runs=report(str(RESULTS / "runs.csv"), category="Tables"),
        receipt=session.receipt("tables"),
    log:
        session.log("tables"),
    resources:
        **session.resources("tables"),
    shell:
        session.command("tables")


rule draw:
    """The figures of one design, of the material fits, or of the sweep."""
    input:
        ancient(session.inputs("draw")),
    output:
        receipt=session.receipt("draw"),
    log:
        session.log("draw"),
    threads: session.demand("draw", "threads")
    resources:
        **session.resources("draw"),
    shell:
        session.command("draw")


rule figures:
    """Gathers the drawings from the cache."""
    input:
        ancient(session.inputs("figures")),
    output:
        figures=report(directory(str(RESULTS / "figures")), patterns=["{figure}.png"], category="Figures"),
        receipt=session.receipt("figures"),
    log:
        session.log("figures"),
    resources:
        **session.resources("figures"),
    shell:
        session.command("figures")


rule report:
    """One self-contained page that opens with the answer."""
    input:
        ancient(session.inputs("report")),
    output:
        page=report(str(RESULTS / "report.html"), category="Report"),
        receipt=session.receipt("report"),
    log:
        session.log("report"),
    resources:
        **session.resources("report"),
    shell:
        session.command("report")
