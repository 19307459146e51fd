"""The `outcouple` command. Each subcommand imports what it needs, so `bench` runs on a bare GPU node."""

import json
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from outcouple.workflow.machine.system import refuse_windows, spare_the_home

app = typer.Typer(
    help="How much more light leaves an LED with a photonic crystal than without it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
cache_app = typer.Typer(help="See and free the cache.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(cache_app, name="cache")

StudyFile = Annotated[Path, typer.Argument(metavar="FILE", help="The study file.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")]
Cores = Annotated[str, typer.Option(metavar="N", help="The CPU cores to use.")]
RESULTS = Path("results")


@contextmanager
def one_message() -> Iterator[None]:
    """Turn our own errors, and those of the file system, into one message without a traceback."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            typer.echo(f"Error: {error.filename}: {error.strerror}.", err=True)
        elif isinstance(error, OSError | MemoryError) or type(error).__module__.startswith("outcouple."):
            typer.echo(f"Error: {error}", err=True)
        else:
            raise
        raise typer.Exit(2) from None


def core_count(cores: str) -> int | None:
    if cores == "all":
        return None
    if not cores.isdecimal() or int(cores) < 1:
        raise typer.BadParameter(f"'{cores}': use a whole number from 1 up, or 'all'.", param_hint="--cores")
    return int(cores)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("outcouple"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Write a commented study to start from."""
    import shlex

    from outcouple.workflow.study import TEMPLATE

    path = folder / "study.yaml"
    with one_message():
        if path.exists():
            raise FileExistsError(f"{path} exists already. Move it away, or name another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(TEMPLATE.read_bytes())
    quoted = shlex.quote(str(path))
    typer.echo(f"Wrote {path}. Edit it, then:\n  outcouple check {quoted}\n  outcouple run {quoted}")


@app.command()
def check(
    file: StudyFile,
    out: Out = RESULTS,
    cores: Cores = "all",
    gpu: Annotated[
        str | None, typer.Option(metavar="NAME", help="Estimate for this GPU, such as H100 or 2xRTX4090.")
    ] = None,
) -> None:
    """Validate a study, and show its size, its run time and what is cached. Solves nothing."""
    from outcouple.workflow.pipeline.forecast import forecast

    with one_message():
        typer.echo(forecast(file, out, core_count(cores), gpu))


@app.command()
def preview(
    file: StudyFile,
    out: Out = RESULTS,
    designs: Annotated[int, typer.Option(metavar="N", min=1, help="The most designs to draw.")] = 50,
) -> None:
    """Draw each design's sections and a 3-D view with the well, in DIR/<name>/preview/. Solves nothing."""
    from outcouple.workflow.pipeline.previews import draw_previews

    with one_message():
        for line in draw_previews(file, out, designs):
            typer.echo(line)


@app.command()
def run(
    file: StudyFile,
    snakemake_args: Annotated[list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE_ARGS]")] = None,
    out: Out = RESULTS,
    cores: Cores = "all",
) -> None:
    """Run a study, and write DIR/<name>/. Only what changed is solved."""
    from outcouple.workflow.stages.process import uncollected
    from outcouple.workflow.stages.server import start_server

    start_server(False)  # first, so that it loads its libraries while this process plans
    with uncollected():
        from outcouple.solver import find_gpus
        from outcouple.workflow.cache.store import Cache
        from outcouple.workflow.pipeline.launch import launch
        from outcouple.workflow.pipeline.planning import plan_once
        from outcouple.workflow.pipeline.progress import print_answer
        from outcouple.workflow.pipeline.rounds import as_it_stands

    count, study = core_count(cores), file.absolute()
    with one_message():
        graph = plan_once(study)  # first, so that bad input leaves no folder behind
        if graph.study.search and not snakemake_args:
            graph = as_it_stands(graph, Cache(out))
        if not snakemake_args and not graph.pending(Cache(out)):  # Snakemake takes seconds to load
            typer.echo("Nothing to be done: the results are up to date.")
            return print_answer(out.resolve() / graph.study.name)
        out.mkdir(parents=True, exist_ok=True)
    threading.Thread(target=find_gpus, daemon=True).start()  # the driver starts while Snakemake loads
    launch(out, {"study": str(study)}, count, snakemake_args or ())


@app.command()
def validate(
    cases: Annotated[list[str] | None, typer.Argument(metavar="[CASE...]", help="By default, all.")] = None,
    out: Out = RESULTS,
    cores: Cores = "all",
    quick: Annotated[bool, typer.Option("--quick", help="Coarser grids, with tolerances to match.")] = False,
) -> None:
    """Check the solver against known answers, and write DIR/validation.csv and figures."""
    from outcouple.workflow.validation import command

    with one_message():
        passed = command.validate(cases or (), out, core_count(cores), quick)
    raise typer.Exit(0 if passed else 1)


@app.command()
def schema() -> None:
    """Print the JSON Schema of the study file, for editors."""
    from outcouple.workflow.study import study_schema

    typer.echo(json.dumps(study_schema(), indent=2))


@app.command()
def bench(
    grid: Annotated[str, typer.Option(metavar="XxYxZ", help="Cells, the absorber included.")] = "200x200x96",
    backend: Literal["auto", "cuda", "cpu"] = "auto",
    scheme: Annotated[Literal["auto", "two-pass", "fused"], typer.Option(help="The CUDA kernels.")] = "auto",
    devices: Annotated[int, typer.Option(min=1, help="Slabs that the grid is split into.")] = 1,
    halo: Literal["async", "sync"] = "async",
    precision: Annotated[Literal["single", "half"], typer.Option(help="Of the stored fields.")] = "single",
    threads: Annotated[int | None, typer.Option(min=1, help="CPU threads; by default all.")] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Time steps; by default chosen for the grid.")
    ] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Put a silver mirror under the film.")] = False,
    through_host: Annotated[
        bool, typer.Option("--through-host", help="Move halos through the host.")
    ] = False,
    mpi: Annotated[bool, typer.Option("--mpi", help="Share the grid among the ranks of mpiexec.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure the solver's speed on a layered LED with a crystal, an absorber and a dipole."""
    if not (match := re.fullmatch(r"([1-9]\d*)[x×]([1-9]\d*)[x×]([1-9]\d*)", grid.lower())):
        raise typer.BadParameter(f"'{grid}': give three sizes, as in 400x400x160.", param_hint="--grid")
    shape = int(match[1]), int(match[2]), int(match[3])
    world = None
    if mpi:
        try:
            from mpi4py import MPI
        except ImportError:
            raise typer.BadParameter("type 'pip install mpi4py mpich' first.", param_hint="--mpi") from None
        from outcouple.workflow.machine.mpi import require_one_world

        with one_message():
            require_one_world((world := MPI.COMM_WORLD).size)
    from outcouple.solver.bench import benchmark

    try:
        with one_message():
            result = benchmark(
                shape, backend, scheme, devices, halo, threads, steps, mirror, through_host, world, precision
            )
    except typer.Exit:
        if world is not None and world.size > 1:
            world.Abort(2)  # or the other ranks would wait for this one
        raise
    if world is None or world.rank == 0:
        lines = (
            f"{key}: {value:.4g}" if isinstance(value, float) else f"{key}: {value}"
            for key, value in result.items()
        )
        typer.echo(json.dumps(result) if as_json else "\n".join(lines))


@cache_app.command("list")
def cache_list(out: Out = RESULTS) -> None:
    """Show what the cache holds, and how much of it no study uses."""
    from outcouple.workflow.cache.pruning import overview
    from outcouple.workflow.cache.store import Cache

    with one_message():
        typer.echo(overview(Cache(out)))


@cache_app.command("prune")
def cache_prune(
    out: Out = RESULTS,
    everything: Annotated[bool, typer.Option("--all", help="Also delete what studies use.")] = False,
) -> None:
    """Delete what the latest version of no study uses. Tables, figures and reports stay."""
    from outcouple.workflow.cache.pruning import prune
    from outcouple.workflow.cache.store import Cache
    from outcouple.workflow.pipeline.launch import claim_folder

    cache, freed = Cache(out), 0
    if cache.root.is_dir():
        with one_message(), claim_folder(cache):
            freed = prune(cache, everything)
    typer.echo(f"Freed {freed / 1e6:,.1f} MB.")


def main() -> None:
    refuse_windows()
    spare_the_home()
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")  # a name with accents must not fail in an ASCII locale
    app(prog_name="outcouple")
