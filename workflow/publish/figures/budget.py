"""Where the emitted power goes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgb

from outcouple.solver.arrays import Floats
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import DARK, Emission
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import (
    BLUE,
    GREEN,
    ORANGE,
    PALE,
    PURPLE,
    SKY,
    VERMILION,
    YELLOW,
    Plot,
)
from outcouple.workflow.publish.labels import shortened
from outcouple.workflow.publish.shares import budget_shares, layer_materials

_CHANNELS = {"top": BLUE, "bottom": SKY, "guided": GREEN}
_LOSS_COLOURS = (VERMILION, ORANGE, PURPLE, YELLOW, "#777777")


@dataclass(frozen=True)
class Bar:
    label: str
    shares: dict[tuple[str, str], float]
    """Of the emitted power, by channel and layer."""
    kinds: dict[str, str]
    """The material of each layer that may be drawn as one with its like: all but those that hold a well."""

    @classmethod
    def of(cls, label: str, result: DesignResult, emission: Emission) -> "Bar":
        spec = result.design.spec
        hosts = {spec.layer_names[spec.layer_at(depth)] for depth in spec.emitter.depth}
        kinds = {layer: material for layer, material in layer_materials(spec).items() if layer not in hosts}
        return cls(label, budget_shares(result, emission), kinds)


def design_budget_plot(result: DesignResult) -> Plot:
    structures = (("crystal", result.crystal), ("flat", result.flat))
    return budget_plot("budget", [Bar.of(name, result, own) for name, own in structures if own])


def budget_plot(name: str, bars: Sequence[Bar], notes: tuple[str, ...] = ()) -> Plot:
    parts = _parts(bars)
    figure = canvas.new_figure(0.1, 3.2 + 1.5 * len(bars) + 0.25 * len(parts))
    axes = figure.subplots()
    rows, left = np.arange(len(bars)), np.zeros(len(bars))
    for label, colour, widths in parts:
        axes.barh(rows, widths, 0.72, left, color=colour, edgecolor="white", label=label)
        ink = "black" if np.dot(to_rgb(colour), (0.3, 0.6, 0.1)) > 0.5 else "white"
        for row in np.flatnonzero(
            widths > np.where(widths < 9.5, 130, 240) * canvas.em_inch() / canvas.width_inch()
        ):
            place = left[row] + widths[row] / 2, float(row)
            axes.text(*place, f"{widths[row]:.0f}", color=ink, size="x-small", ha="center", va="center")
        left = left + widths
    # Plane waves say only what leaves an infinite crystal through its top.
    if partial := [
        row for row, bar in enumerate(bars) if any((channel, "") not in bar.shares for channel in _CHANNELS)
    ]:
        rest = np.maximum(100 - left[partial], 0)
        axes.barh(partial, rest, 0.72, left[partial], color=PALE, edgecolor="white", label="not measured")
    axes.axvline(100, color="black", linestyle=":", linewidth=0.8)
    axes.set_yticks(rows, [bar.label for bar in bars])
    axes.set(
        xlabel="Share of the emitted power (%)",
        xlim=(0, max(104, 1.02 * left.max())),
        ylim=(len(bars) - 0.5, -0.5),
    )
    axes.spines[["top", "right"]].set_visible(False)
    canvas.legend_above(figure, axes.get_legend_handles_labels()[0], handlelength=1)
    entries = [(bar.label, *key, share) for bar in bars for key, share in bar.shares.items()]
    data = {
        column: [entry[n] for entry in entries]
        for n, column in enumerate(("bar", "channel", "layer", "share"))
    }
    caption = (
        "Any distance from 100% is the error of the energy balance. RCWA's parts are corrected to add up, "
        "and balance_error says by how much."
    )
    return Plot(name, "Power budget", caption, figure, data, notes)


def _parts(bars: Sequence[Bar]) -> list[tuple[str, str, Floats]]:
    """The label, the colour and the width in each bar. Layers that absorb little are lumped together."""
    keys = dict.fromkeys(key for bar in bars for key in bar.shares)
    widths = {key: np.array([100 * max(0.0, bar.shares.get(key, 0.0)) for bar in bars]) for key in keys}
    parts = [
        (channel, colour, widths[channel, ""])
        for channel, colour in _CHANNELS.items()
        if (channel, "") in keys
    ]
    losses = {layer: own for (_, layer), own in widths.items() if layer}
    named = _by_material(losses, bars)
    named.sort(key=lambda part: -part[1].max())
    if len(named) > len(_LOSS_COLOURS):
        rest = np.sum([own for _, own in named[len(_LOSS_COLOURS) - 1 :]], axis=0)
        named[len(_LOSS_COLOURS) - 1 :] = [("absorbed elsewhere", rest)]
    parts += [(label, colour, own) for (label, own), colour in zip(named, _LOSS_COLOURS, strict=False)]
    return [part for part in parts if part[2].max() > 100 * DARK]


def _by_material(losses: dict[str, Floats], bars: Sequence[Bar]) -> list[tuple[str, Floats]]:
    """If there are more layers than colours, those of one material count as one, as in a Bragg mirror."""
    groups: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for layer in losses:
        kinds = {bar.kinds.get(layer) for bar in bars if ("absorbed", layer) in bar.shares}
        material = kinds.pop() if len(kinds) == 1 and len(losses) > len(_LOSS_COLOURS) else None
        groups[material is None, material or layer].append(layer)
    return [
        (
            f"absorbed in {shortened(layers[0], 18)}"
            if len(layers) == 1
            else f"absorbed in {len(layers)} layers of {shortened(name, 12)}",
            np.sum([losses[layer] for layer in layers], axis=0),
        )
        for (_, name), layers in groups.items()
    ]
