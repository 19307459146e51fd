"""What the solver raises."""


class SolverError(Exception):
    """A solve cannot start or go on. The message gives the cause and the remedy."""


class SetupError(SolverError, ValueError):
    """The problem is not one that can be solved as stated."""


class DivergedError(SolverError):
    """The fields grew without bound; no result is returned."""


class DeviceError(SolverError):
    """The hardware asked for is missing, unusable or too small."""
