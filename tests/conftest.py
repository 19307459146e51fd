import gc

import pytest


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all the libraries and all the tests


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from outcouple.solver import find_gpus

        if not find_gpus():
            pytest.skip("no CUDA device")
