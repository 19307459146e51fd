"""A range of x planes on one device: its memory, and the loops that a back end supplies.

Fields are [lane, plane, component, z, y], a lane being the real or imaginary part of a member of a batch.
Planes 0 and -1 are ghosts. Their E comes from the neighbours, once a step. The low ghost's H is stepped here
too, so H need not be sent. E comes first among the components, so a halo is one contiguous block.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, DeviceArray, Floats, Ints
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.yee.absorbers import axis_table, filtered_ends, is_uniaxial
from outcouple.solver.yee.coefficients import coefficients
from outcouple.solver.yee.coupling import coupling
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.taps import Taps, turn_phases

MOST_KICKED = 0.5  # of the cells: the box in which E may gain something between two steps of one pass

# What the update kernels of both back ends are handed; `struct Layout` in cuda/cell.cu mirrors it.
LAYOUT = np.dtype(
    [
        ("fields", "i8"),
        ("previous", "i8"),  # the marching kernels' input
        ("psi", "i8", (2, 3)),  # [field, axis] -> [lane, plane, filter, z, y], cut to the PML along that axis
        ("previous_psi", "i8", (2, 3)),
        ("table", "i8", 3),
        ("rows", "i8"),
        ("gain", "i8"),
        ("loss", "i8"),
        ("poles", "i8"),
        ("drive", "i8"),
        ("pole_memory", "i8"),
        ("previous_pole_memory", "i8"),
        ("members", "i8"),  # the numbers of those that are still being stepped
        ("wrap", "i8"),  # [member, axis, (cos, sin)] of a period's phase, or zero at a wall
        ("field_lane", "i8"),  # the floats in one lane of each array
        ("psi_lane", "i8", 3),
        ("pole_lane", "i8"),
        ("size", "i4", 3),  # planes, padded row length, rows
        ("low", "i4", 3),  # an index is in the PML if it is under `low` or at least `high`
        ("high", "i4", 3),
        ("filters", "i4", 3),  # 2 for a CPML, 3 for a UPML
        ("slot", "i4", 6),  # where each component is in a plane, or -1
        ("ny", "i4"),
        ("parts", "i4"),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Injection:
    """fields[lane, index] += Σ weights[lane, tap, part] · signals[step, signal + part]"""

    index: DeviceArray
    weights: DeviceArray
    signal: DeviceArray


@dataclass(frozen=True, eq=False)
class Sampling:
    """samples[lane, slot] = Σ weight · phases[member, turn] · fields[index], over taps first[slot] onwards"""

    first: DeviceArray
    index: DeviceArray
    weight: DeviceArray
    turn: DeviceArray
    phases: DeviceArray


@dataclass(frozen=True, eq=False)
class Coupled:
    """The samples fields[lane, index], as they were `before` and as they have since `changed`.

    `links` sums what each gains from the others' changes, with those as its fields.
    """

    index: DeviceArray
    before: DeviceArray
    changed: DeviceArray
    links: Sampling


class Slab(ABC):
    xp: Any
    vector: int  # rows are padded to a multiple of this
    stored: type = np.float32  # the fields' type
    scheme: str
    device_name: str

    def __init__(self, domain: Domain, span: range, excitation: Excitation, round_steps: int) -> None:
        self.domain, self.span, self.excitation = domain, span, excitation
        self.lanes = domain.members * domain.parts
        self.electric_count = sum(c < 3 for c in domain.components)
        self.planes = np.arange(span.start - 1, span.stop + 1)
        self.size = (
            self.planes.size,
            -(-domain.axes[1].size // self.vector) * self.vector,
            domain.axes[2].size,
        )
        self.layout = np.zeros(1, LAYOUT)
        self.memory_bytes = 0
        self._referenced: list[DeviceArray] = []
        # Everything that a checkpoint holds, as [lane, flat], with where each plane starts in it.
        self.state: dict[str, tuple[DeviceArray, Ints]] = {}
        self._lay_out_fields()
        self._lay_out_absorbers()
        self._lay_out_materials()
        self.coupled = self._lay_out_coupling()
        self.signals = self.zeros((round_steps, excitation.signal_count), np.float32)
        self.lines = [
            (first, self.upload(np.concatenate([line.electric_gain, line.magnetic_gain, [line.mur]])))
            for first, line in excitation.lines
        ]
        self.line_fields = self.zeros(excitation.signal_count, np.float64)
        self.keep_stepping(np.arange(domain.members))

    def _address(self, array: Array) -> int:
        self._referenced.append(self.upload(np.ascontiguousarray(array)))
        self.memory_bytes += array.nbytes
        return self.pointer(self._referenced[-1])

    def _allocate(self, name: str, starts: Ints, dtype: type = np.float32) -> DeviceArray:
        self.state[name] = self.zeros((self.lanes, int(starts[-1])), dtype), starts
        return self.state[name][0]

    def _lay_out_fields(self) -> None:
        domain, layout = self.domain, self.layout
        planes, row, nz = self.size
        self.fields = self._allocate(
            "fields", np.arange(planes + 1) * len(domain.components) * nz * row, self.stored
        )
        layout["fields"], layout["field_lane"] = self.pointer(self.fields), self.fields.shape[1]
        layout["size"], layout["ny"], layout["parts"] = self.size, domain.axes[1].size, domain.parts
        layout["slot"] = [domain.components.index(c) if c in domain.components else -1 for c in range(6)]
        wrap = domain.period_phases * [axis.periodic for axis in domain.axes]
        layout["wrap"] = self._address(wrap.astype(np.complex64))

    def _lay_out_absorbers(self) -> None:
        domain, layout = self.domain, self.layout
        planes, row, nz = self.size
        for a, axis in enumerate(domain.axes):
            table = axis_table(axis, domain.face_indices(a), 2 * np.pi * domain.waveform.centre, domain.dt)
            index = self.planes if a == 0 else np.arange(self.size[a])
            wraps = a == 0 and axis.periodic
            inside = wraps | ((index >= 0) & (index < axis.size))
            layout["table"][0, a] = self._address((table[..., index % axis.size] * inside).astype(np.float32))
            low_cells, high_cells = filtered_ends(axis)
            low = int(np.sum(index < low_cells)) if low_cells else 0
            high = int(np.sum(index < axis.cells - high_cells)) if high_cells else index.size
            if a == 1:
                low = -(-low // self.vector) * self.vector
                high = max(low, high // self.vector * self.vector)
            filters = 3 if is_uniaxial(axis) else 2
            if a == 0:
                floats = ((np.arange(planes) < low) | (np.arange(planes) >= high)) * nz * row
            else:
                floats = np.full(planes, (low + index.size - high) * (nz if a == 1 else row))
            starts = np.concatenate([[0], np.cumsum(filters * floats)])
            layout["psi"][0, :, a] = [self.pointer(self._allocate(f"psi_{f}{a}", starts)) for f in "eh"]
            for name, value in (("psi_lane", starts[-1]), ("low", low), ("high", high), ("filters", filters)):
                layout[name][0, a] = value

    def _lay_out_materials(self) -> None:
        domain, length = self.domain, self.size[1]
        found = domain.remembered(
            "materials", (self.span, length), lambda: coefficients(domain, self.planes, length)
        )
        self.has_loss, self.has_poles = bool(found.loss.any()), bool(found.poles.size)
        for name in ("rows", "gain", "loss", "poles", "drive"):
            self.layout[name] = self._address(getattr(found, name))
        memory = self._allocate("poles", found.memory_rows * self.electric_count * self.size[1])
        self.layout["pole_memory"], self.layout["pole_lane"] = self.pointer(memory), memory.shape[1]

        # H is driven before it is stepped, on the ghost too. E is driven after, edges before they leave.
        taps, changes = self.excitation.taps, self.excitation.changes
        plane, electric = taps.i - self.planes[0], taps.component < 3
        last = self.size[0] - 2
        own = electric & (plane >= 1) & (plane <= last)
        gain = np.ones(len(taps))
        slot = self.layout["slot"][0][taps.component[own]]
        gain[own] = found.gain[found.rows[plane[own], taps.k[own], 0], slot, taps.j[own]]
        edge = (plane == 1) | (plane == last)
        period = self.domain.axes[0].size if self.domain.axes[0].periodic else 0
        magnetic = np.flatnonzero(~electric & (plane >= 0) & (plane <= last))
        wrapped = np.flatnonzero(~electric & (plane == period) & (period > 0))

        def injection(chosen: Ints, at: Ints) -> Injection | None:
            if not chosen.size:
                return None
            w = changes[:, chosen] * gain[chosen]
            lanes = [[w.real]] if self.domain.parts == 1 else [[w.real, -w.imag], [w.imag, w.real]]
            weights = np.ascontiguousarray(np.transpose(lanes, (2, 0, 3, 1)), dtype=np.float32)
            arrays = self.flat_index(taps[chosen], at), weights, taps.slot[chosen]
            return Injection(*(self.upload(array) for array in arrays))

        self.injections = {
            "magnetic": injection(np.append(magnetic, wrapped), np.append(plane[magnetic], 0 * wrapped)),
            "edges": injection(np.flatnonzero(own & edge), plane[own & edge]),
            "interior": injection(np.flatnonzero(own & ~edge), plane[own & ~edge]),
        }

    def _lay_out_coupling(self) -> Coupled | None:
        domain, span = self.domain, self.span
        found = domain.medium.off_diagonal and domain.remembered(
            "coupling", span, lambda: coupling(domain, span)
        )
        if not found:
            return None
        arrays = (
            self.flat_index(found.samples, found.samples.i - self.planes[0]),
            found.first.astype(np.int32),
            found.neighbour.astype(np.int32),
            found.weight.astype(np.float32),
            found.turn.astype(np.uint8),
            turn_phases(self.domain).astype(np.complex64),
        )
        self.memory_bytes += sum(array.nbytes for array in arrays)
        index, *links = (self.upload(array) for array in arrays)
        before, changed = (self.zeros((self.lanes, index.size), np.float32) for _ in range(2))
        return Coupled(index, before, changed, Sampling(*links))

    def flat_index(self, taps: Taps, plane: Ints) -> Ints:
        _, row, nz = self.size
        slot = self.layout["slot"][0][taps.component]
        return np.asarray(
            ((plane.astype(np.int64) * len(self.domain.components) + slot) * nz + taps.k) * row + taps.j
        )

    def keep_stepping(self, members: Ints) -> None:
        self.active = members.size
        self.layout["members"] = self._address(members.astype(np.int32))

    def halo_start(self, side: int, ghost: bool) -> int:
        """Where in a lane the E of the ghost plane or the last own plane on a side (0 low, 1 high) starts."""
        plane = (0, self.size[0] - 1)[side] if ghost else (1, self.size[0] - 2)[side]
        return plane * len(self.domain.components) * self.size[1] * self.size[2]

    @property
    def halo_floats(self) -> int:
        """A Bloch phase makes the ghost's H round differently from the original, and the difference would act
        as a steady current. So complex fields send H too."""
        components = self.electric_count if self.domain.parts == 1 else len(self.domain.components)
        return components * self.size[1] * self.size[2]

    def drive(self, which: str, step: int) -> None:
        if (injection := self.injections[which]) is not None:
            self.inject(injection, step)

    # Memory.

    def zeros(self, shape: int | tuple[int, ...], dtype: type) -> DeviceArray:
        self.memory_bytes += int(np.prod(shape)) * np.dtype(dtype).itemsize
        return self.scratch(shape, dtype)

    def scratch(self, shape: int | tuple[int, ...], dtype: type) -> DeviceArray:
        """Zeros that do not last, and so do not count in `memory_bytes`."""
        return self.xp.zeros(shape, dtype)

    def upload(self, array: Array) -> DeviceArray:
        return self.xp.asarray(array, order="C")

    @abstractmethod
    def to_host(self, array: DeviceArray) -> Array: ...

    @abstractmethod
    def pointer(self, array: DeviceArray) -> int: ...

    def halo_buffer(self) -> Array:
        """Host memory for one halo, as [lane, float]."""
        return np.zeros((self.lanes, self.halo_floats), np.float32)

    # Loops. They may return before their work is done.

    @abstractmethod
    def warm_up(self) -> None:
        """Load the kernels, and finish the uploads, without changing the fields."""

    def pairs_steps(self, driven: bool) -> bool:
        """Whether it has a faster way to take two steps at once. All the slabs of a problem agree."""
        return False

    def begin_pair(self, step: int, driven: bool, has_neighbours: bool) -> None:
        """Leave the first step's E on the edges, for the neighbours to fetch."""
        raise NotImplementedError

    def finish_pair(self, step: int, driven: bool) -> None:
        """Take both steps, sources included, but for the coupling after the second."""
        raise NotImplementedError

    def begin_step(self) -> None:  # noqa: B027
        """Called before the updates of each step."""

    @abstractmethod
    def update(self, magnetic: range, electric: range) -> None:
        """Step H on some planes, and then E on some."""

    @abstractmethod
    def inject(self, injection: Injection, step: int) -> None: ...

    @abstractmethod
    def note_changes(self, coupled: Coupled) -> None:
        """Fill `changed`, and bring `before` up to date."""

    @abstractmethod
    def couple(self, coupled: Coupled) -> None:
        """Add the links' sums to the samples, and to `before`."""

    @abstractmethod
    def load_signals(self, shared: Floats) -> None:
        """Fill `signals` for the next steps: the shared ones as given, the incident lines' by stepping."""

    @abstractmethod
    def sample(self, sampling: Sampling, samples: DeviceArray) -> None: ...

    @abstractmethod
    def accumulate(
        self, samples: DeviceArray, phases: Array, magnetic: DeviceArray, spectra: DeviceArray
    ) -> None:
        """spectra[member, f, slot] += Σ phases[magnetic[slot], sample, f] · samples[sample, member, slot]"""

    @abstractmethod
    def products(self, spectra: DeviceArray, weights: DeviceArray, shift: int) -> Floats:
        """[member, f, group] = Σ weights[group, s] Re(spectra[…, s] conj(spectra[…, s + shift]))"""

    @abstractmethod
    def sum_of_squares(self) -> float:
        """Over all fields. Waits for the device."""

    # Halos. A mark stands for the work issued so far; without a device there is nothing to wait for.

    @abstractmethod
    def send(self, side: int, buffer: Array, after: list[Any]) -> Any:
        """Copy the edge on a side to the host, and return the copy's mark."""

    @abstractmethod
    def receive(self, side: int, source: "Slab | Array", wraps: bool, after: list[Any]) -> Any:
        """Fill the ghost on a side from the neighbour or the host, with the Bloch phase if it `wraps`."""

    def reaches(self, other: "Slab") -> bool:
        """Whether it can read the other's memory directly."""
        return True

    def mark(self) -> Any:
        return None

    def wait(self, mark: Any) -> None:  # noqa: B027
        """Hold back later work on the device, but not the host, until the mark is reached."""

    def activated(self) -> AbstractContextManager[Any]:
        """Within this, `xp` works on this slab's device and stream."""
        return nullcontext()

    def beside(self) -> AbstractContextManager[Any]:
        """Work that is issued within this does not wait for what was issued before."""
        return nullcontext()

    def replay(self, key: Hashable, issue: Callable[[], None]) -> None:
        """Do what `issue` does, which is the same whenever the key is."""
        issue()
