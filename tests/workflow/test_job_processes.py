"""The job server, and the forks that share a solve."""

import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pipeline import wait_for, write_study

from outcouple.workflow.cache.store import RUNS, Cache
from outcouple.workflow.engines.fdtd.dipoles.run import DipoleRun
from outcouple.workflow.led.record import Record
from outcouple.workflow.machine.resources import Machine
from outcouple.workflow.pipeline.planning import plan_study
from outcouple.workflow.pipeline.schedule import Schedule
from outcouple.workflow.stages.job import Job
from outcouple.workflow.stages.server import ask_server
from outcouple.workflow.stages.solve import solve

SERVER = """
import os, socket, sys
from outcouple.workflow.stages.server import serve
def job(word):
    print(word, os.getcwd(), os.environ["OWN"], os.getppid(), flush=True)
    return 7 if word == "hello" else os.kill(os.getpid(), 9)
serve(socket.socket(fileno=int(sys.argv[1])), os.getppid(), iter("a"), job)
"""


def test_a_fork_stands_in_for_the_job_and_without_a_server_there_is_none(tmp_path, monkeypatch, capfd):
    (folder := tmp_path / "own").mkdir()
    monkeypatch.chdir(folder)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("jobs")
        listener.listen()
        command = [sys.executable, "-c", SERVER, str(listener.fileno())]
        server = subprocess.Popen(
            command, cwd=tmp_path, pass_fds=[listener.fileno()], stdout=subprocess.DEVNULL
        )
    try:
        monkeypatch.setenv("OWN", "value")
        monkeypatch.setenv("OUTCOUPLE_JOB_SERVER", f"{os.getppid()} jobs")
        assert ask_server(["hello"]) == 7
        assert capfd.readouterr().out == f"hello {folder} value {server.pid}\n"
        assert ask_server(["killed"]) == 1
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("OUTCOUPLE_JOB_SERVER", f"{os.getppid() + 1} jobs")
            assert ask_server(["hello"]) is None
    finally:
        server.kill()
        server.wait()
    assert ask_server(["hello"]) is None


PRELOADED = """
import pathlib, sys, numba
from outcouple.workflow.cache.store import Cache
from outcouple.workflow.stages.job import Job
from outcouple.workflow.stages.process import run_job
job = Job(Cache(pathlib.Path(sys.argv[1])), "solve", "key", threads=2)
job.describe({job.key: {}})
def work(_):
    numba.set_num_threads(2)
    print("compiled", numba.njit(lambda: 7)())
    return []
sys.exit(run_job(job, work))
"""


def test_a_threaded_job_can_compile_though_numba_was_loaded_for_more_cores(tmp_path):
    environment = os.environ | {"NUMBA_NUM_THREADS": "4"}
    command = [sys.executable, "-c", PRELOADED, tmp_path]
    assert "compiled 7" in subprocess.run(command, env=environment, capture_output=True, text=True).stdout


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("assistant_dies", [False, True])
def test_forks_share_the_runs_and_the_job_solves_what_they_leave(tmp_path, monkeypatch, assistant_dies):
    graph = plan_study(write_study(tmp_path, ("orientation: x", "orientation: isotropic")))
    task = next(own for own in graph.tasks["solve"].values() if len(own.runs) > 1 and not own.needs)
    schedule, here = Schedule(graph, cache := Cache(tmp_path)), Machine(1)
    schedule.describe(schedule.about(here, False), here, 300)
    (job,) = Job(cache, "solve", task.key).parts()
    alone, own_pid, taken = DipoleRun.solve, os.getpid(), tmp_path / "taken"

    def noted(run, *arguments):
        if os.getpid() == own_pid:
            wait_for(taken.exists)
            solved.append(run.key)
        else:
            taken.touch()
            if assistant_dies:
                os.kill(os.getpid(), 9)
        return alone(run, *arguments)

    solved = []
    monkeypatch.setattr(DipoleRun, "solve", noted)
    shared = [Record.read(path) for path in solve(replace(job, hardware=job.hardware | {"processes": 2}))]
    assert all(cache.holds(RUNS, run.key) for run in task.runs)
    assert (len(solved) == len(task.runs)) == assistant_dies
    for record, path in zip(shared, solve(replace(job, again=True)), strict=True):
        np.testing.assert_array_equal(record["purcell"], Record.read(path)["purcell"])
