# Sends each job to Slurm. Copy this folder, fill in your account and partitions, and see docs/clusters.md.
#   snakemake --profile profiles/slurm --config study=FILE
#   outcouple run FILE -- --profile slurm
executor: slurm
jobs: 100
latency-wait: 60  # seconds for a file to show on a shared file system

# A job that is preempted, or reaches its time limit, goes on from its checkpoint.
retries: 2

# Each rule works out its own threads, memory, run time, GPUs and ranks.
# default-resources:
#   slurm_account: my-project
#   slurm_partition: cpu
# set-resources:
#   solve:
#     slurm_partition: gpu
