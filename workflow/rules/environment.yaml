# What a job needs beyond the Python that Snakemake runs in, for `--software-deployment-method conda`: nothing.
# Jobs use that Python, since it has planned them with the same code. constraints.txt pins its libraries.
channels: [conda-forge, nodefaults]
dependencies: []
