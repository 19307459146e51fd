"""The cores, memory and GPUs that are there, and each job's share of them."""
