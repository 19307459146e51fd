"""A process that loads the stages' libraries once, and forks for each job of one run on this machine.

Loading them takes seconds, and most jobs take less. Snakemake still starts a process for each job. That one
hands its arguments, folder, environment and log to the server, and waits for the fork, which ends with it.
Where there is no server, as on a cluster's node, it does the job itself.
"""

import atexit
import functools
import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

_ADDRESS = "OUTCOUPLE_JOB_SERVER"  # the process that owns the server, and its socket
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_BEGUN = b"."
_STREAMS = (1, 2)
_WATCH_S = 0.5


@functools.cache
def start_server(is_later_round: bool) -> None:
    """For the jobs that this process starts. They can call on it at once, though it is still loading."""
    owner, _, address = os.environ.get(_ADDRESS, "").partition(" ")
    if is_later_round and owner == str(os.getppid()):  # That run's server has loaded everything.
        os.environ[_ADDRESS] = f"{os.getpid()} {address}"
        return
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        folder = tempfile.mkdtemp(prefix="outcouple-")  # which no other user can enter
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        listener.bind(address := str(Path(folder, "jobs")))
        listener.listen(socket.SOMAXCONN)
        module, quiet = "outcouple.workflow.stages.main", subprocess.DEVNULL
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", module, "serve", str(listener.fileno()), str(os.getpid())],
            # A fork keeps no threads, so the libraries must start none. Numba's start on first use.
            env=os.environ
            | dict.fromkeys(_THREAD_LIMITS, "1")
            | {"NUMBA_NUM_THREADS": str(os.cpu_count() or 1)},
            pass_fds=[listener.fileno()],
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
        )
        atexit.register(server.wait)
        atexit.register(server.kill)
        os.environ[_ADDRESS] = f"{os.getpid()} {address}"


def ask_server(arguments: Sequence[str]) -> int | None:
    """The exit status of the job, or None if no server has begun it."""
    owner, _, address = os.environ.get(_ADDRESS, "").partition(" ")
    if owner != str(os.getppid()):  # a cluster or a container has put this job elsewhere
        return None
    request = {"arguments": list(arguments), "folder": str(Path.cwd()), "environment": dict(os.environ)}
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(address)
            socket.send_fds(server, [_BEGUN], _STREAMS)
            server.sendall(json.dumps(request).encode() + b"\n")
            if server.recv(1) != _BEGUN:
                return None
        except OSError:
            return None
        return (server.recv(1) or b"\x01")[0]  # a fork that was killed says nothing


def serve(listener: socket.socket, owner: int, loads: Iterator[object], job: Callable[..., int]) -> None:
    """Until the owner has ended. It takes a step of `loads` whenever no job is waiting."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    hang_up = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # it outlives the terminal, to remove its socket
    signal.signal(signal.SIGCHLD, _reap)
    gc.disable()
    next(loads)
    wait_s = 0.0
    while os.getppid() == owner:
        if select.select([listener], [], [], wait_s)[0]:
            with listener.accept()[0] as client:
                gc.freeze()  # or the fork's collector would copy every page
                if not os.fork():
                    listener.close()
                    signal.signal(signal.SIGHUP, hang_up)
                    _work(client, job)
        elif next(loads, None) is None:
            wait_s = _WATCH_S
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)


def _reap(*_: object) -> None:
    """Waited for, the forks count towards the CPU time of the command."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _work(client: socket.socket, job: Callable[..., int]) -> NoReturn:
    def end_with_client() -> None:
        with suppress(OSError):
            client.recv(1)
        os._exit(1)

    try:
        arguments = _take_the_place_of(client)
        client.sendall(_BEGUN)
        threading.Thread(target=end_with_client, daemon=True).start()
        status = job(*arguments)
        sys.stdout.flush()
        client.sendall(bytes([status]))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _take_the_place_of(client: socket.socket) -> list[str]:
    """Gives the job's arguments."""
    from threadpoolctl import threadpool_limits

    for theirs, ours in zip(socket.recv_fds(client, 1, len(_STREAMS))[1], _STREAMS, strict=True):
        os.dup2(theirs, ours)
        os.close(theirs)
    with client.makefile("rb") as lines:
        request = json.loads(lines.readline())
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    if (threads := int(os.environ.get(_THREAD_LIMITS[0], 1))) > 1:
        threadpool_limits(threads)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    gc.enable()
    return list(request["arguments"])
