import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from outcouple.solver import find_gpus

        if not find_gpus():
            pytest.skip("no CUDA device")
