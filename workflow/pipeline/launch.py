"""Running a Snakefile of this package from any folder, and what every such Snakefile sets up."""

import atexit
import gc
import json
import logging
import math
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NoReturn

import psutil
import yaml

from outcouple.workflow.cache.locks import lock
from outcouple.workflow.cache.store import Cache
from outcouple.workflow.stages.process import uncollected

PACKAGE = Path(__file__).resolve().parents[2]
BAD_INPUT = 2  # the exit status; a failed job gives 1
_ECHO_S = 2.0  # A later round's Snakemake gets a signal from the terminal, and then from its parent.
INTERRUPTED = threading.Event()  # Snakemake ends the same way after a signal as after a failed job


def launch(
    out: Path,
    config: Mapping[str, str],
    cores: int | None = None,
    extra: Sequence[str] = (),
    snakefile: Path = PACKAGE / "Snakefile",
) -> NoReturn:
    """Become Snakemake, working in `out`. In this process, so that a signal to it reaches the workflow.

    The Snakefile finds `config`, with `out` set to "." and `brief` set unless there are `extra` arguments.
    Then Snakemake says nothing itself.
    """
    with uncollected():
        from snakemake.cli import args_to_api, parse_args
    atexit.register(gc.freeze)  # Python would take a third of a second to collect Snakemake at exit

    settings = {**config, "out": ".", **({} if extra else {"brief": "yes"})}
    # Snakemake reads each value as YAML, and keeps only the last --config.
    pairs = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
    arguments = ["--snakefile", str(snakefile), "--directory", str(out.absolute()), *_profile_flags()]
    arguments += ["--config", *pairs, "--cores", str(cores or "all")]
    arguments += [] if extra else ["--quiet", "all"]
    for previous, argument in zip(["", *extra], extra, strict=False):
        shipped = PACKAGE / "profiles" / argument
        if previous == "--profile" and not Path(argument).exists() and shipped.is_dir():
            argument = str(shipped)
        arguments += [argument, *pairs] if argument in ("--config", "-C") else [argument]
    try:
        parser, options = parse_args(arguments)
    except Exception as error:
        refuse(error)
    if options.executor in (None, "local"):
        # The limit on submissions wakes the scheduler ever more often, and delays the exit. No flag lifts it.
        options.max_jobs_per_timespan = None
    raise SystemExit(0 if args_to_api(options, parser) else 1)


def launch_described(out: Path, cores: int) -> None:
    """Run the jobs that are described in a folder that the caller holds, in a process of their own."""
    subprocess.run([sys.executable, "-P", "-m", __name__, out, str(cores)], stdin=subprocess.DEVNULL)


def refuse(message: object) -> NoReturn:
    """End with one message. Snakemake would add a traceback to any exception but this one."""
    print(f"Error: {message}", file=sys.stderr)
    raise SystemExit(BAD_INPUT)


def claim_folder(cache: Cache) -> IO[bytes]:
    """Wait until no other run uses this results folder. It is ours until the returned file is closed."""
    logging.raiseExceptions = False  # on a full disk, each line of Snakemake's log would print a traceback
    waiting = f"Another run is using {cache.out.resolve()}. Waiting for it to end."
    try:
        return lock(cache.folder_lock, lambda: print(waiting, file=sys.stderr, flush=True))
    except OSError as error:
        refuse(f"cannot write to {cache.out.resolve()}: {error.strerror}.")


def discard_backup(output: Path) -> None:
    """Snakemake copies an `update` output before its job, and fails on a copy that a kill -9 has left."""
    shutil.rmtree(Path(".snakemake/backups", output.relative_to(output.anchor)), ignore_errors=True)


def pass_on_interrupts() -> None:
    """Stop the jobs on SIGINT or SIGTERM. Snakemake alone would wait for them, which can take hours."""
    last = -math.inf

    def interrupt(*_: Any) -> None:
        nonlocal last
        if time.monotonic() < last + _ECHO_S:
            return
        last = time.monotonic()
        INTERRUPTED.set()
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                child.terminate()
        raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, interrupt)
        signal.signal(signal.SIGTERM, interrupt)


def _profile_flags() -> list[str]:
    """The default profile as flags: as a profile it would be announced, and one in the folder would win."""
    profile = yaml.safe_load((PACKAGE / "profiles/default/config.yaml").read_text())
    flags = []
    for key, value in profile.items():
        flags += [f"--{key}", *([] if value is True else value if isinstance(value, list) else [value])]
    return [*flags, "--workflow-profile=none"]


if __name__ == "__main__":
    launch(Path(sys.argv[1]), {"described": "yes"}, int(sys.argv[2]))
