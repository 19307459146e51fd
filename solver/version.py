"""Raise this whenever a change to the solver changes its results: cached solves are keyed by it."""

SOLVER_VERSION = 1
