"""GPUs of other kinds, and several of them. Unless a test is marked, CUDA is a stand-in."""

import ctypes
import importlib.util
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from outcouple.solver import DeviceError, find_gpus, resolve_backend
from outcouple.solver.backends import cuda, devices
from outcouple.solver.backends.devices import Gpu
from outcouple.solver.parallel.halos import Stepper, _Link


class Held(np.ndarray):
    data = property(lambda self: SimpleNamespace(ptr=self.ctypes.data))
    get = np.ndarray.copy


class StandIn:
    """As much of CuPy as is used here. As in CUDA, switching to a GPU makes a context on it."""

    CUDARuntimeError = RuntimeError

    def __init__(self):
        self.current, self.contexts, self.peers, self.busy, self.lost_bytes = 0, set(), set(), False, 0
        self.cuda = self.runtime = self
        self.getDevice = lambda: self.current
        self.Device = lambda gpu: SimpleNamespace(use=lambda: self.use(gpu))
        self.deviceCanAccessPeer = lambda gpu, other: True
        self.deviceEnablePeerAccess, self.deviceDisablePeerAccess = self.peers.add, self.peers.remove
        self.deviceSynchronize = self.compile = self.free_all_blocks = lambda: None
        self.get_default_memory_pool = self.RawModule = lambda **_: self
        self.memGetInfo = lambda: (1, 2)
        self.get_function = lambda name: self.copy
        self.asarray = lambda values: values.copy().view(Held)
        self.zeros = lambda *shape: np.zeros(*shape).view(Held)

    def use(self, gpu):
        if self.busy:
            raise RuntimeError("cudaErrorDevicesUnavailable: CUDA-capable device(s) is/are busy")
        self.current = gpu
        self.contexts.add(gpu)

    def copy(self, grid, block, arguments):
        target, source = arguments
        ctypes.memmove(target.ctypes.data, int(source), target.nbytes - self.lost_bytes)


@pytest.fixture
def simulated(monkeypatch):
    """The stand-in, and copies of the modules that use it."""
    monkeypatch.setitem(sys.modules, "cupy", cupy := StandIn())
    for name in ("runtime", "peers"):
        full, path = f"{cuda.__name__}.{name}", Path(cuda.__file__).with_name(f"{name}.py")
        module = importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location(full, path))
        monkeypatch.setitem(sys.modules, full, module)
        monkeypatch.setattr(cuda, name, module, raising=False)
        spec.loader.exec_module(module)
    return cupy


def test_no_context_is_made_on_a_gpu_that_has_no_work(simulated):
    cuda.runtime.free_bytes(2)
    with cuda.runtime.on(2):
        assert cuda.peers.reads_directly(3, 2)
        assert simulated.current == 2
    assert simulated.contexts == {2, 3}


def test_a_peer_that_gives_wrong_data_is_not_read(simulated):
    assert cuda.peers.reads_directly(0, 1)
    simulated.lost_bytes = 4
    with pytest.warns(UserWarning, match="GPU 0 reads wrong data from GPU 2"):
        assert not cuda.peers.reads_directly(0, 2)
    assert simulated.peers == {1}


def test_a_busy_gpu_is_not_blamed_on_cupy(simulated):
    simulated.busy = True
    with pytest.raises(DeviceError, match="exclusive-process mode") as refusal:
        cuda.runtime.free_bytes(0)
    assert "CuPy" not in str(refusal.value)


@pytest.mark.parametrize(
    ("own", "cause"),
    [({"capability": (6, 1)}, r"compute capability is 6\.1, and 7\.0"), ({"compute_mode": 2}, "Prohibited")],
)
def test_a_gpu_that_cannot_solve_is_refused_with_the_cause(monkeypatch, own, cause):
    monkeypatch.setattr(devices, "_ask_the_driver", lambda: ((Gpu("GTX 1080", 8 << 30, **own),), ""))
    with pytest.raises(DeviceError, match=f"GTX 1080.*{cause}.*set the backend to cpu"):
        resolve_backend("auto")
    assert resolve_backend("cpu") == "cpu"


def test_halos_of_half_precision_need_no_mpi_type_of_their_own():
    def double(buffer, peer, tag):
        assert buffer.dtype.kind == "u"
        buffer[...] = np.float16(2).view(buffer.dtype)

    link = _Link(None, object(), 0, False, 1, 0, np.ones((2, 4), np.float16))
    Stepper._post(
        SimpleNamespace(links=[link], ranks=SimpleNamespace(communicator=SimpleNamespace(Irecv=double)))
    )
    assert (link.buffer == 2).all()


@pytest.mark.gpu
def test_the_pattern_arrives_on_one_gpu():
    from outcouple.solver.backends.cuda.peers import pattern_arrives

    assert pattern_arrives(0, 0)


@pytest.mark.gpu
def test_a_gpu_is_described_as_nvidia_smi_does():
    query = ["nvidia-smi", "--query-gpu=uuid,compute_cap,compute_mode", "--format=csv,noheader"]
    gpu = find_gpus()[0]
    mode = "Exclusive_Process" if gpu.is_exclusive else "Default"
    listed = subprocess.run(query, capture_output=True, text=True, check=True).stdout
    assert f"{gpu.uuid}, {gpu.capability[0]}.{gpu.capability[1]}, {mode}" in listed
