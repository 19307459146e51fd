"""The processes that share a solve: one, or the ranks of an MPI communicator."""

import platform
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numpy as np

from outcouple.solver.arrays import Array
from outcouple.solver.errors import DivergedError, SolverError

Value = TypeVar("Value")


class Ranks:
    def __init__(self, communicator: Any = None) -> None:
        self.size: int = 1 if communicator is None else communicator.Get_size()
        self.rank: int = 0 if communicator is None else communicator.Get_rank()
        self.communicator = communicator if self.size > 1 else None

    def everyones(self, value: Value) -> list[Value]:
        return [value] if self.communicator is None else list(self.communicator.allgather(value))

    def total(self, array: Array, everywhere: bool = True) -> Array:
        """The sum over the ranks; unless `everywhere`, only rank 0 has it."""
        if self.communicator is None:
            return array
        array = np.ascontiguousarray(array)
        total = np.zeros_like(array)
        self.communicator.Reduce(array, total, root=0)
        if everywhere:  # A broadcast, so that every rank has the same bits and decides alike.
            self.communicator.Bcast(total, root=0)
        return total

    def firsts(self, value: Value) -> Value:
        """Rank 0's value, for decisions that all must share."""
        return value if self.communicator is None else cast(Value, self.communicator.bcast(value))

    def hosts(self) -> list[str]:
        """The machine of each rank."""
        return self.everyones(platform.node())

    @contextmanager
    def together(self) -> Iterator[None]:
        """If the block raises a SolverError on any rank, it does on all. It must hold no collective call."""
        failure: SolverError | None = None
        try:
            yield
        except SolverError as error:
            failure = error
        for other in self.everyones(failure):
            if other is not None:
                other.agreed = True  # type: ignore[attr-defined]
                raise other

    @contextmanager
    def ending_together(self) -> Iterator[None]:
        """An error on one rank ends the job, where the others would wait for ever."""
        try:
            yield
        except BaseException as error:
            shared = isinstance(error, DivergedError) or hasattr(error, "agreed")
            if self.communicator is not None and not shared:
                traceback.print_exc()
                sys.stderr.flush()
                self.communicator.Abort(1)
            raise
