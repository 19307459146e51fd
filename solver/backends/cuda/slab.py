"""A slab in a GPU's memory. Each has a stream for its updates, and one for each side's halos."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, DeviceArray, Floats
from outcouple.solver.backends.cuda import peers, programs, runtime
from outcouple.solver.backends.cuda.runtime import cupy
from outcouple.solver.backends.slab import Coupled, Injection, Sampling, Slab
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.yee.domain import Domain

THREADS = 128
TAPS_FOR_A_WARP = 16  # in a slot, on average. With more, a warp shares the work of sampling it
MOST_BLOCKS = 65535  # along y and z of a launch


@cache
def tile_shape(columns: int, rows: int, tuning: programs.Tuning) -> tuple[int, int]:
    """The tile that covers a plane of threads with the fewest blocks, in whole 32-byte sectors."""
    step = 8 // tuning.cells
    shapes = [(w, min(rows, (tuning.threads - w) // (w + 1))) for w in range(tuning.widest, 3 * step, -step)]
    return min(shapes, key=lambda shape: -(-columns // shape[0]) * -(-rows // shape[1]) * (1 + 4 / shape[0]))


class CudaSlab(Slab):
    xp = cupy
    vector = (
        8  # as on the CPU, so that either can resume the other's checkpoint; it aligns rows to sectors too
    )

    def __init__(
        self,
        domain: Domain,
        span: range,
        excitation: Excitation,
        round_steps: int,
        gpu: int,
        fused: bool,
        half: bool,
    ) -> None:
        self.stored = np.float16 if half else np.float32
        self.gpu, self.device, self.fused = gpu, cupy.cuda.Device(gpu), fused
        self.scheme, self.device_name = "fused" if fused else "two-pass", runtime.device_name(gpu)
        self.device.use()
        self.stream = cupy.cuda.Stream(non_blocking=True)
        self.halo_streams = [cupy.cuda.Stream(non_blocking=True, priority=-1) for _ in range(2)]
        self._graphs: dict[Hashable, Any] = {}
        with self.activated():
            super().__init__(domain, span, excitation, round_steps)
            self._sum = self.zeros(1, np.float64)
            self._other = {
                name: self.zeros(array.shape, array.dtype)
                for name, (array, _) in self.state.items()
                if self._is_doubled(name)
            }
        self._other_layout = self.layout.copy()
        own = {name: array for name, (array, _) in self.state.items()}
        self._point(self.layout, own, own | self._other)
        self._point(self._other_layout, own | self._other, own)
        self.tune(programs.TUNED_FOR_HALF if half else programs.TUNED)

    def _is_doubled(self, name: str) -> bool:
        """Whether an array of the state is stepped into a second one, because other blocks read it too."""
        return self.fused and name.startswith(("fields", "psi_h"))

    def _point(self, layout: Array, new: dict[str, DeviceArray], old: dict[str, DeviceArray]) -> None:
        layout["fields"], layout["previous"] = self.pointer(new["fields"]), self.pointer(old["fields"])
        for prefix, arrays in (("", new), ("previous_", old)):
            layout[f"{prefix}psi"] = [[self.pointer(arrays[f"psi_{f}{a}"]) for a in range(3)] for f in "eh"]
            layout[f"{prefix}pole_memory"] = self.pointer(arrays["poles"])

    def tune(self, tuning: programs.Tuning) -> None:
        self.tuning, half = tuning, self.stored is np.float16
        program = programs.update_program(
            self.domain, self.fused, tuning, self.has_loss, self.has_poles, half
        )
        update, transfers = (
            runtime.module(program, self.gpu),
            runtime.module(programs.transfers_program(half), self.gpu),
        )
        names = ("inject", "step_line", "sample", "accumulate", "products", "sum_of_squares", "copy_halo")
        self._kernels = {name: transfers.get_function(name) for name in (*names, "note_changes", "couple")}
        self._kernels |= {
            n: update.get_function(n) for n in (["step_fused"] if self.fused else ["step_h", "step_e"])
        }
        self._graphs.clear()

    def __del__(self) -> None:
        # The halo streams may still be using memory that is about to go back to the pool.
        for stream in getattr(self, "halo_streams", ()):
            stream.synchronize()

    @contextmanager
    def activated(self) -> Iterator[None]:
        with runtime.on(self.gpu), self.stream:
            yield

    @contextmanager
    def beside(self) -> Iterator[None]:
        busy, self.stream = self.stream, self.halo_streams[0]
        try:
            yield
        finally:
            self.stream = busy

    def to_host(self, array: DeviceArray) -> Array:
        with self.activated():
            return np.asarray(array.get())

    def pointer(self, array: DeviceArray) -> int:
        return int(array.data.ptr)

    def halo_buffer(self) -> Array:
        count = self.lanes * self.halo_floats
        memory = cupy.cuda.PinnedMemory(self.fields.itemsize * count, cupy.cuda.runtime.hostAllocPortable)
        return np.frombuffer(cupy.cuda.PinnedMemoryPointer(memory, 0), self.stored, count).reshape(
            self.lanes, -1
        )

    def _launch(
        self,
        name: str,
        grid: tuple[int, ...],
        *arguments: Any,
        threads: int = THREADS,
        stream: Any = None,
        shared_bytes: int = 0,
    ) -> None:
        """Plain integers go as `int`; pass np.int64 for an `Index` or an address."""
        self.device.use()
        typed = tuple(np.int32(value) if isinstance(value, int) else value for value in arguments)
        self._kernels[name](grid, (threads,), typed, stream=stream or self.stream, shared_mem=shared_bytes)

    def _each(self, items: int) -> tuple[int, int]:
        return -(-items // THREADS), self.active

    @property
    def _lane(self) -> np.int64:
        return np.int64(self.fields.shape[1])

    @property
    def _members(self) -> tuple[Any, int]:
        return self.layout["members"][0], self.domain.parts

    def warm_up(self) -> None:
        self.sum_of_squares()

    def begin_step(self) -> None:
        if self.fused:
            for name, spare in self._other.items():
                self._other[name], starts = self.state[name]
                self.state[name] = spare, starts
            self.fields = self.state["fields"][0]
            self.layout, self._other_layout = self._other_layout, self.layout

    def _march(self, planes: range, rows: range, for_e_alone: bool = False) -> None:
        """The fused kernel, on at least these rows."""
        columns, march = self.size[1] // self.tuning.cells, self.tuning.march
        wide, tall = tile_shape(columns, len(rows), self.tuning)
        grid = -(-columns // wide), -(-len(rows) // tall), -(-len(planes) // march)
        arguments = self.layout[0], planes.start, planes.stop, rows.start, march, wide, tall, int(for_e_alone)
        self._launch("step_fused", grid, *arguments, threads=-(-(wide * tall + wide + tall) // 32) * 32)

    def update(self, magnetic: range, electric: range) -> None:
        _, row, nz = self.size
        tuning, layout = self.tuning, self.layout[0]
        if self.fused:
            if electric:
                self._march(electric, range(nz))
            return
        blocks, lanes = -(-row * nz // (tuning.cells * THREADS)), self.active * self.domain.parts
        for name, planes in (("step_h", magnetic), ("step_e", electric)):
            for first in planes[::MOST_BLOCKS]:
                self._launch(name, (blocks, min(planes.stop - first, MOST_BLOCKS), lanes), layout, first)

    def inject(self, injection: Injection, step: int) -> None:
        self._inject_into(self.fields, injection, step)

    def _inject_into(self, fields: DeviceArray, injection: Injection, step: int) -> None:
        taps, signals = injection.index.size, self.pointer(self.signals) + step * self.signals.strides[0]
        arrays = injection.index, injection.weights, injection.signal, np.int64(signals)
        self._launch("inject", self._each(taps), fields, self._lane, *self._members, taps, *arrays)

    def note_changes(self, coupled: Coupled) -> None:
        samples = self._coupled_samples(self.fields, coupled)
        self._launch("note_changes", self._each(coupled.index.size), *samples)

    def couple(self, coupled: Coupled) -> None:
        self._couple_into(self.fields, coupled, gains_alone=False)

    def _couple_into(self, fields: DeviceArray, coupled: Coupled, gains_alone: bool) -> None:
        links, samples = coupled.links, self._coupled_samples(fields, coupled)
        arrays = links.first, links.index, links.weight, links.turn, links.phases, links.phases.shape[1]
        self._launch("couple", self._each(coupled.index.size), *samples, *arrays, int(gains_alone))

    def _coupled_samples(self, fields: DeviceArray, coupled: Coupled) -> tuple[Any, ...]:
        arrays = coupled.index, coupled.before, coupled.changed
        return fields, self._lane, *self._members, coupled.index.size, *arrays

    def load_signals(self, shared: Floats) -> None:
        signals = np.zeros(self.signals.shape, np.float32)
        signals[: len(shared), : shared.shape[1]] = shared
        with self.activated():
            self.signals.set(signals)
        for first, gains in self.lines:
            arguments = self.line_fields[first:], self.signals, signals.shape[1], first, len(shared)
            self._launch("step_line", (1,), gains, gains.size // 2 - 1, *arguments, threads=256)

    def sample(self, sampling: Sampling, samples: DeviceArray) -> None:
        slots = samples.shape[-1]
        taps = sampling.first, sampling.index, sampling.weight, sampling.turn, sampling.phases
        arguments = self.fields, self._lane, *self._members, slots, *taps, sampling.phases.shape[1], samples
        team = 32 if sampling.index.size > TAPS_FOR_A_WARP * slots else 1
        self._launch("sample", self._each(slots * team), *arguments, team)

    def accumulate(
        self, samples: DeviceArray, phases: Array, magnetic: DeviceArray, spectra: DeviceArray
    ) -> None:
        count, slots = len(samples), samples.shape[-1]
        with self.activated():
            arguments = *self._members, slots, self.upload(phases), phases.shape[-1], magnetic, spectra
            self._launch(
                "accumulate", self._each(slots), samples, count, np.int64(samples.size // count), *arguments
            )

    def products(self, spectra: DeviceArray, weights: DeviceArray, shift: int) -> Floats:
        (members, wavelengths, slots), (groups, count) = spectra.shape, weights.shape
        with self.activated():
            out = self.scratch((members, wavelengths, groups), np.float64)
        if count:
            grid = min(-(-count // 1024), 256), wavelengths, members
            self._launch("products", grid, spectra, slots, weights, groups, count, shift, out, threads=256)
        return self.to_host(out)

    def sum_of_squares(self) -> float:
        self.device.use()
        self._sum.data.memset_async(0, 8, self.stream)
        blocks = 16 * runtime.multiprocessors(self.gpu)
        self._launch(
            "sum_of_squares", (blocks,), self.fields, np.int64(self.fields.size // 4), self._sum, threads=512
        )
        return float(self.to_host(self._sum)[0])

    def _halo(self, side: int, ghost: bool) -> int:
        return self.pointer(self.fields) + int(self.fields.itemsize) * self.halo_start(side, ghost)

    def _halo_stream(self, side: int, after: list[Any]) -> Any:
        """A slab that is its own neighbour has nothing to wait for, and keeps to one stream."""
        self.device.use()
        if after and all(mark is None for mark in after):
            return self.stream
        for mark in after:
            self.halo_streams[side].wait_event(mark)
        return self.halo_streams[side]

    def _copy(self, to: int, to_lane: int, source: int, source_lane: int, stream: Any) -> None:
        """Between the device and the host, on a copy engine."""
        cuda = cupy.cuda.runtime
        size, to_pitch, pitch = (self.fields.itemsize * n for n in (self.halo_floats, to_lane, source_lane))
        if self.lanes == 1 or max(to_pitch, pitch) >= 2**31:
            for lane in range(self.lanes):
                cuda.memcpyAsync(
                    to + lane * to_pitch, source + lane * pitch, size, cuda.memcpyDefault, stream.ptr
                )
        else:
            cuda.memcpy2DAsync(to, to_pitch, source, pitch, size, self.lanes, cuda.memcpyDefault, stream.ptr)

    def send(self, side: int, buffer: Array, after: list[Any]) -> Any:
        stream = self._halo_stream(side, after)
        self._copy(buffer.ctypes.data, self.halo_floats, self._halo(side, False), int(self._lane), stream)
        return self._record(stream)

    def receive(self, side: int, source: Slab | Array, wraps: bool, after: list[Any]) -> Any:
        stream, ghost = self._halo_stream(side, after), self._halo(side, True)
        turns = (2 * side - 1) * (wraps and self.domain.parts == 2)
        if isinstance(source, CudaSlab):
            edge, lane = source._halo(1 - side, False), source._lane
        else:
            self._copy(ghost, int(self._lane), np.asarray(source).ctypes.data, self.halo_floats, stream)
            edge, lane = ghost, self._lane
        if edge != ghost or turns:
            arguments = *self._members, self.halo_floats, self.layout["wrap"][0], turns
            grid = self._each(self.halo_floats)
            self._launch(
                "copy_halo",
                grid,
                np.int64(ghost),
                self._lane,
                np.int64(edge),
                lane,
                *arguments,
                stream=stream,
            )
        return None if stream is self.stream else self._record(stream)

    def reaches(self, other: Slab) -> bool:
        return isinstance(other, CudaSlab) and peers.reads_directly(self.gpu, other.gpu)

    def _record(self, stream: Any) -> Any:
        self.device.use()
        return stream.record(cupy.cuda.Event(disable_timing=True))

    def mark(self) -> Any:
        return self._record(self.stream)

    def wait(self, mark: Any) -> None:
        if mark is not None:
            self.device.use()
            self.stream.wait_event(mark)

    def replay(self, key: Hashable, issue: Callable[[], None]) -> None:
        """A CUDA graph takes the host out of the round. A round is the same launches an even number of times,
        so the fused kernels' buffers end as they began."""
        with self.activated():
            if key not in self._graphs:
                self.stream.begin_capture()
                try:
                    issue()
                finally:
                    self._graphs[key] = self.stream.end_capture()
            self._graphs[key].launch(self.stream)
