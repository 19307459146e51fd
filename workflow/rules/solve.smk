rule solve:
    """FDTD for all the dipoles of one structure: a crystal, the flat LED, or the bulk medium.

    Each run is cached when it ends, and is no output of this rule: Snakemake deletes those of a failed job.
    """
    input:
        ancient(session.inputs("solve")),
    output:
        receipt=session.receipt("solve"),
    log:
        session.log("solve"),
    # Keep the GPUs busy. The other stages fill the cores that are left.
    priority: session.priority("solve", 2)
    threads: session.demand("solve", "threads")
    resources:
        **session.resources("solve"),
    shell:
        session.command("solve")


rule powers:
    """One design's runs, summed over the well, normalised, and checked against the exact planar solution."""
    input:
        ancient(session.inputs("powers")),
    output:
        powers=session.cache.file("powers", "{key}"),
        receipt=session.receipt("powers"),
    log:
        session.log("powers"),
    resources:
        **session.resources("powers"),
    shell:
        session.command("powers")
