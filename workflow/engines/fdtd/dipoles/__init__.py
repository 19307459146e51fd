"""A finite structure, driven by one dipole in each run."""
