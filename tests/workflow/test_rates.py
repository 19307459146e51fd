"""What is known of this machine's speed."""

import pwd

from outcouple.solver.cores import usable_cores, usable_threads
from outcouple.workflow.machine.rates import measured_rate, remember_rate


def test_a_limit_on_threads_is_no_limit_on_jobs(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    assert (usable_cores(), usable_threads()) == (8, 2)


def test_a_rate_is_kept_in_the_users_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    remember_rate("cpu", 0.25)
    assert measured_rate("cpu") == 0.25 and any((tmp_path / "outcouple").iterdir())


def test_a_user_without_a_home_can_solve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    remember_rate("cpu", 0.25)
    assert measured_rate("cuda") is None
