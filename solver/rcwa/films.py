"""A run of flat films, in which each wave keeps to itself.

Each end opens onto a medium, or is a *port* to the etched core: a load with i = v, which reflects nothing of
the amplitudes (v ± i) / 2. A source is a jump of v and i across a segment of no thickness. The run has such
a segment, an *inlet*, at each end, so that incoming light is a source like any other.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from outcouple.solver.arrays import DeviceArray
from outcouple.solver.rcwa.segments import Film, Sheet
from outcouple.solver.rcwa.waves import Waves


class Fields(NamedTuple):
    """[sample, plane, wave]. Segment n lies between planes n and n + 1, and `i` counts upwards."""

    v: DeviceArray
    i: DeviceArray


class Films:
    def __init__(self, waves: Waves, below: Film | None, parts: Sequence[Film | Sheet], above: Film | None):
        self.waves, self.segments = waves, (None, *parts, None)
        self.ends = [
            waves.outgoing(end.material, True) if end else waves.both(1 + 0j, 1 + 0j)
            for end in (below, above)
        ]
        self._crossings = {part: _crossing(waves, part) for part in parts if isinstance(part, Film)}
        self._down, self._down_gains = self._outgoing(self.ends[0], self.segments)
        self._up, self._up_gains = (part[::-1] for part in self._outgoing(self.ends[1], self.segments[::-1]))

    def respond(self, segment: int, v_jump: Any, i_jump: Any) -> Fields:
        up, down = self._up[segment + 1], self._down[segment]
        # Without loss, a sample can lie right on a bound mode.
        echoes = 1 / (up * (2 - down) + down * (2 - up) + 1e-300)
        rising = [(v_jump * (2 - down) + i_jump * down) * echoes]
        falling = [(i_jump * up - v_jump * (2 - up)) * echoes]
        for gain in self._up_gains[segment + 1 :]:
            rising.append(rising[-1] if gain is None else rising[-1] * gain)
        for gain in self._down_gains[:segment][::-1]:
            falling.append(falling[-1] if gain is None else falling[-1] * gain)
        xp = self.waves.xp
        amplitudes = xp.stack([*falling[::-1], *rising], 1)
        v = amplitudes * xp.stack([*self._down[: segment + 1], *self._up[segment + 1 :]], 1)
        i = 2 * amplitudes - v
        i[:, : segment + 1] *= -1
        return Fields(v, i)

    @cached_property
    def from_below(self) -> Fields:
        """For a wave that comes in with v + i = 2. Plane 0 has what is reflected, and not the wave itself."""
        return self.respond(0, self.ends[0], 2 - self.ends[0])

    @cached_property
    def from_above(self) -> Fields:
        return self.respond(len(self.segments) - 1, -self.ends[1], 2 - self.ends[1])

    def _outgoing(
        self, end: DeviceArray, inwards: Sequence[Film | Sheet | None]
    ) -> tuple[list[Any], list[Any]]:
        """Of light that leaves by an end: v at each plane if v + i = 2, and each segment's gain outwards."""
        planes: list[Any] = [end]
        gains: list[Any] = []
        for part in inwards:
            v, gain = planes[-1], None
            if isinstance(part, Film) and part.material.perfect_conductor:
                v = gain = 0 * v
            elif isinstance(part, Film):
                phase, cos, impedance, admittance = self._crossings[part]
                v, i = cos * v + impedance * (2 - v), cos * (2 - v) + admittance * v
                scale = 2 / (v + i)
                v, gain = v * scale, phase * scale
            planes.append(v)
            gains.append(gain)
        return planes, gains


def _crossing(waves: Waves, film: Film) -> tuple[Any, ...]:
    """exp(i kz d), and the film's transfer matrix times that, which stays bounded at any thickness."""
    if film.material.perfect_conductor:
        return ()
    eps, kz = waves.medium(film.material)
    phase = waves.xp.exp(kz * (1j * film.thickness * waves.k0))
    cos, sin = (1 + phase**2) / 2, (1 - phase**2) / 2
    return (
        waves.both(phase, phase),
        waves.both(cos, cos),
        waves.both(sin / kz, sin * kz / eps),
        waves.both(sin * kz, sin / kz * eps),
    )
