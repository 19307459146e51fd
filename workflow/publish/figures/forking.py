"""Spreads a drawing job over its cores."""

import multiprocessing
import sys
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import TypeVar

T = TypeVar("T")


def in_parallel(tasks: Sequence[Callable[[], T]], processes: int) -> list[T]:
    """The results, in order.

    A fork starts with Matplotlib loaded and the figures in memory. Unlike a pool's workers, it never waits
    for more work, so it cannot outlive a killed job for long.
    """
    count = min(processes, len(tasks)) if sys.platform == "linux" else 1
    if count < 2:
        return [task() for task in tasks]
    context, children = multiprocessing.get_context("fork"), []
    for first in range(1, count):
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_serve, args=(tasks[first::count], receiver, sender), daemon=True)
        child.start()
        sender.close()
        children.append((child, receiver))
    shares = [[task() for task in tasks[::count]]]
    for child, receiver in children:
        with receiver:
            share = receiver.recv()
        child.join()
        if isinstance(share, Exception):
            raise share
        shares.append(share)
    return [shares[place % count][place // count] for place in range(len(tasks))]


def _serve(tasks: Sequence[Callable[[], object]], receiver: Connection, sender: Connection) -> None:
    receiver.close()
    try:
        sender.send([task() for task in tasks])
    except Exception as error:
        sender.send(error)
