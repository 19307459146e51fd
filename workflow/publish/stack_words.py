"""A stack in words, with a run of layers that repeat as one part."""

from collections.abc import Iterable
from dataclasses import dataclass

from outcouple.workflow.publish.labels import shortened
from outcouple.workflow.study import Spec
from outcouple.workflow.study.stack import Layer

_LONGEST_PERIOD = 6  # layers
_MOST_PARTS = 12  # that a sentence lists


@dataclass(frozen=True)
class Part:
    layers: tuple[Layer, ...]
    copies: int = 1

    @property
    def text(self) -> str:
        if self.copies > 1:
            return f"{self.copies} × ({', '.join(map(_sized, self.layers))})"
        name = self.layers[0].name
        return _sized(self.layers[0]) + (f" ({shortened(name, 30)})" if name else "")


def parts_of(spec: Spec) -> list[Part]:
    """From the bottom."""
    kinds, parts = [(layer.material, layer.thickness) for layer in spec.stack], []
    place = 0
    while place < len(kinds):
        period, copies = 1, 1
        for size in range(2, _LONGEST_PERIOD + 1):
            count = 1
            while kinds[place + count * size :][:size] == kinds[place : place + size]:
                count += 1
            if count > 1 and count * size > copies * period:
                period, copies = size, count
        parts.append(Part(tuple(spec.stack[place : place + period]), copies))
        place += period * copies
    return parts


def listed(parts: Iterable[Part]) -> str:
    texts = [part.text for part in parts]
    half = _MOST_PARTS // 2
    return ", ".join(texts if len(texts) <= _MOST_PARTS else [*texts[:half], "…", *texts[-half:]])


def thickness_text(nm: float) -> str:
    return f"{nm:g} nm" if nm < 1e3 else f"{nm / 1e3:g} µm" if nm < 1e6 else f"{nm / 1e6:g} mm"


def _sized(layer: Layer) -> str:
    return (f"{thickness_text(layer.thickness)} of " if layer.thickness else "") + shortened(
        layer.material, 24
    )
