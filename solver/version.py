"""Raise this whenever a change to the solver changes its results: cached solves are keyed by it."""

SOLVER_VERSION = 3
# And this only if the stepped fields or the monitors' sums change: checkpoints are keyed by it.
STEPPING_VERSION = 1
