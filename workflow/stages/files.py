"""Where the cache keeps the files of runs and of their geometry."""

from collections.abc import Iterable, Iterator

from outcouple.workflow.cache.store import RUNS, Cache
from outcouple.workflow.engines.interface import Files, GeometryFile, Run


def geometry_chain(file: GeometryFile | None) -> Iterator[GeometryFile]:
    """The file after those that it is made from."""
    if file:
        yield from geometry_chain(file.needs)
        yield file


def cached_files(cache: Cache, runs: Iterable[Run] = (), geometry: GeometryFile | None = None) -> Files:
    kinds = {file.key: file.stage for file in geometry_chain(geometry)}
    for run in runs:
        kinds |= {run.key: RUNS} | {file.key: file.stage for file in geometry_chain(run.needs)}
    return lambda key: cache.file(kinds[key], key)
