# Snakemake loads this profile by itself, and `outcouple run` passes the same settings.

# A file's name is a hash of all that it depends on, so nothing else need trigger a rerun.
rerun-triggers: mtime

# Snakemake's lock and its "incomplete" marks outlive a kill -9. Ours is a lock that dies with its
# process, and a file appears only when it is whole.
nolock: true
ignore-incomplete: true

# All but Snakemake's cache of sources, which it would keep in a home that may be read-only.
shared-fs-usage: [input-output, persistence, software-deployment, software-deployment-cache, sources, storage-local-copies]

# A job's message says what it does. Its reason would be a list of hashes.
quiet: [reason, host]

# A failed design does not stop the others.
keep-going: true

# The default scheduler solves an integer program each time that a job ends, while the GPUs wait.
scheduler: greedy

# Jobs ask for thousandths of this machine's memory, and of its GPUs.
resources: [memory_share=1000, gpu_share=1000]
