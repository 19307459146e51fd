"""A study as a graph of jobs, and its run under Snakemake."""
