"""The etched part of a block, between the flat films below and above it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from outcouple.solver.arrays import DeviceArray
from outcouple.solver.rcwa.fourier import Basis, as_waves
from outcouple.solver.rcwa.march import Crossing, State, inverse, normalised, shifted
from outcouple.solver.rcwa.segments import Probe, Sheet, Slice
from outcouple.solver.rcwa.waves import Waves, power

BELOW, ABOVE = 0, 1
KEPT_CROSSINGS = 3  # for a march the other way


@dataclass
class Response:
    """For each column of a source. Plane n lies under segment n."""

    leaving: list[DeviceArray]  # below and above, [sample, wave, column]: the amplitudes that enter the films
    fluxes: dict[int, DeviceArray]  # [sample, column], upwards through each of `Core.watched`
    losses: dict[int, DeviceArray]  # [sample, column, material or fill], at each probe


class Core:
    def __init__(
        self,
        basis: Basis,
        waves: Waves,
        segments: Sequence[Slice | Sheet | Probe],
        reflections: Sequence[Any],
    ) -> None:
        """`reflections` are those [sample, wave] of the films below and above, at their ports."""
        self.basis, self.waves, self.segments = basis, waves, segments
        self._reflections = [own.astype(basis.dtype) for own in reflections]
        self.watched = [
            plane
            for plane, (lower, upper) in enumerate(pairwise(segments), 1)
            if lower.layer != upper.layer or isinstance(lower, Sheet) or isinstance(upper, Sheet)
        ]
        self._crossings: dict[Slice, Crossing] = {}
        self._marches = {side: [State(1 + own, 1 - own)] for side, own in enumerate(self._reflections)}
        self._inverses: dict[int, DeviceArray] = {}

    def from_port(self, side: int, arriving: DeviceArray | None) -> Response:
        """`arriving` [sample, wave, column] is what the films would send into a port; None for each wave."""
        near = 0 if side == BELOW else len(self.segments)
        state = self._state(1 - side, near)
        if side not in self._inverses:
            reflection = self._reflections[side][:, :, None]
            matching = (1 - reflection) / 2 * state.v
            matching += (1 + reflection) / 2 * state.i
            self._inverses[side] = inverse(self.basis.xp, matching)
        amplitudes = self._inverses[side]
        if arriving is not None:
            amplitudes = amplitudes @ arriving.astype(self.basis.dtype)
        response = Response([None, None], {}, {})
        response.leaving[side] = (state.v - state.i) @ amplitudes
        response.leaving[side] *= 0.5
        self._trace(1 - side, near, amplitudes, response)
        return response

    def from_sheet(self, segment: int, v_jump: Any, i_jump: Any) -> tuple[Response, DeviceArray, DeviceArray]:
        """Also v and i just above it."""
        xp, above = self.basis.xp, self._state(ABOVE, segment + 1)
        up, down = (shifted(state.v.copy(), -1) for state in (above, self._state(BELOW, segment)))
        rising, falling = (i_jump + v_jump) / 2, (i_jump - v_jump) / 2
        rising = inverse(xp, shifted(-(down @ up), 1)) @ (rising + down @ falling)
        reflected = up @ rising
        response = Response([None, None], {}, {})
        self._trace(ABOVE, segment + 1, rising, response)
        self._trace(BELOW, segment, falling + reflected, response)
        return response, rising + reflected, rising - reflected

    def _planes(self, origin: int) -> range:
        return range(len(self.segments) + 1)[:: 1 if origin == BELOW else -1]

    def _state(self, origin: int, plane: int) -> State:
        """Marches from one end as far as the plane. At a well, the state is normalised."""
        states, planes = self._marches[origin], self._planes(origin)
        ahead = self.segments[:: planes.step]
        while True:
            count = len(states)
            if count <= len(ahead) and isinstance(ahead[count - 1], Sheet):
                states[-1] = normalised(self.basis.xp, states[-1])
            if count > planes.index(plane):
                return states[planes.index(plane)]
            part, state = ahead[count - 1], replace(states[-1], back=())
            if isinstance(part, Slice):
                state = self._crossing(part)(state)
            if not self._is_read(planes[count - 1]):
                states[-1] = replace(states[-1], v=None, i=None)
            states.append(state)

    def _crossing(self, part: Slice) -> Crossing:
        if part not in self._crossings:
            if len(self._crossings) == KEPT_CROSSINGS:
                self._crossings.popitem()
            self._crossings[part] = Crossing(self.basis, self.waves, part)
        return self._crossings[part]

    def _is_read(self, plane: int) -> bool:
        ahead = self.segments[plane : plane + 1]
        return plane in self.watched or any(isinstance(part, Probe) for part in ahead)

    def _trace(self, origin: int, start: int, amplitudes: DeviceArray, response: Response) -> None:
        """Follows the fields back along a march, from a plane to the end where it began."""
        planes, upwards = self._planes(origin), 1 if origin == ABOVE else -1
        for place in range(planes.index(start), -1, -1):
            plane, state = planes[place], self._marches[origin][place]
            if self._is_read(plane):
                v, i = state.v @ amplitudes, state.i @ amplitudes
                response.fluxes[plane] = upwards * power(v, i).sum(axis=1)
                if isinstance(probe := self.segments[plane], Probe):
                    response.losses[plane] = self._losses(probe.within, v, i)
            for undo in state.back[::-1]:
                amplitudes = undo @ amplitudes
        response.leaving[origin] = amplitudes

    def _losses(self, within: Slice, v: DeviceArray, i: DeviceArray) -> DeviceArray:
        """The parts of Im ε that the material and the fill each bring, between the fields of a plane."""
        basis, waves, count = self.basis, self.waves, len(self.basis.vectors)
        media = waves.damped(within.material), waves.damped(within.fill)
        along, across = basis.mixtures(within, *media)
        vertical = basis.matrix(within, 1 / along) @ (waves.u.astype(basis.real)[:, :, None] * i[:, count:])
        host, losses = basis.host(within)[0], []
        for eps, share in zip(media, (host, 1 - host), strict=True):
            eps = eps[: len(along), None]
            loss = eps.imag * share
            lateral = as_waves(
                basis.lateral(within, loss, loss * abs(across / eps) ** 2), waves.axes.astype(basis.real)
            )
            losses.append(
                power(lateral @ v, v).sum(axis=1)
                + power(basis.matrix(within, loss) @ vertical, vertical).sum(axis=1)
            )
        return basis.xp.stack(losses, 2) * within.thickness
