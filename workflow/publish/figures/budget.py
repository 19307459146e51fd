"""Where the emitted power goes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import SubFigure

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
from outcouple.workflow.publish.labels import STRUCTURES, shortened
from outcouple.workflow.publish.shares import budget_shares, layer_materials

_CHANNELS = {
    "top": ("out of the top", BLUE),
    "bottom": ("out of the bottom", SKY),
    "guided": ("guided", GREEN),
}
_LOSS_COLOURS = (VERMILION, ORANGE, PURPLE, YELLOW, "#777777")


@dataclass(frozen=True)
class Bar:
    name: str
    """In the CSV file."""
    label: str
    side: str
    shares: dict[tuple[str, str], float]
    """Of the emitted power, by channel and layer."""
    kinds: dict[str, str]
    """The material of each layer that may be drawn as one with its like: all but those that hold a well."""

    @classmethod
    def of(cls, name: str, label: str, result: DesignResult, emission: Emission) -> "Bar":
        spec = result.design.spec
        hosts = {spec.layer_names[spec.layer_at(depth)] for depth in spec.emitter.depth}
        kinds = {layer: material for layer, material in layer_materials(spec).items() if layer not in hosts}
        return cls(name, label, result.side, budget_shares(result, emission), kinds)


def design_budget_plot(result: DesignResult, into: SubFigure | None = None) -> Plot:
    structures = (("crystal", result.crystal), ("flat", result.flat))
    bars = [Bar.of(name, STRUCTURES[name].replace(" ", "\n"), result, own) for name, own in structures if own]
    return budget_plot("budget", bars, into=into)


def budget_plot(
    name: str, bars: Sequence[Bar], notes: tuple[str, ...] = (), into: SubFigure | None = None
) -> Plot:
    parts = _parts(bars)
    lines = sum(1.5 + 0.6 * bar.label.count("\n") for bar in bars)
    figure = into or canvas.new_figure(0.1, 4.4 + lines + 0.25 * len(parts))
    axes = figure.subplots()
    rows, left = np.arange(len(bars)), np.zeros(len(bars))
    for label, colour, widths in parts:
        axes.barh(rows, widths, 0.72, left, color=colour, edgecolor="white", label=label)
        ink = "black" if np.dot(to_rgb(colour), (0.3, 0.6, 0.1)) > 0.5 else "white"
        for row in np.flatnonzero(widths > 380 * canvas.em_inch() / canvas.width_inch()):
            place = left[row] + widths[row] / 2, float(row)
            axes.text(*place, f"{widths[row]:.1f}", color=ink, size="x-small", ha="center", va="center")
        left = left + widths
    # Plane waves say only what leaves an infinite crystal through its top.
    if partial := [
        row for row, bar in enumerate(bars) if any((channel, "") not in bar.shares for channel in _CHANNELS)
    ]:
        rest = np.maximum(100 - left[partial], 0)
        axes.barh(partial, rest, 0.72, left[partial], color=PALE, edgecolor="white", label="not computed")
    axes.axvline(100, color="black", linestyle=":", linewidth=0.8)
    axes.set_yticks(rows, [bar.label for bar in bars])
    axes.set(
        xlabel="Share of the emitted power (%)",
        xlim=(0, max(104, 1.02 * left.max())),
        ylim=(len(bars) - 0.5, -0.5),
    )
    axes.spines[["top", "right"]].set_visible(False)
    extracted = axes.secondary_yaxis("right")
    shares = (100 * bar.shares.get((bar.side, ""), math.nan) for bar in bars)
    extracted.set_ticks(rows, [f"{share:#.3g}%" for share in shares])
    extracted.tick_params(length=0)
    extracted.spines["right"].set_visible(False)
    axes.annotate("Extracted", (1, 1), (0, 1), "axes fraction", "offset points", size="small", va="bottom")
    canvas.legend_above(figure, axes.get_legend_handles_labels()[0], handlelength=1)
    entries = [(bar.name, *key, share) for bar in bars for key, share in bar.shares.items()]
    data = {
        column: [entry[n] for entry in entries]
        for n, column in enumerate(("bar", "channel", "layer", "share"))
    }
    caption = "The shares of the emitted power, by where it ends. The extraction efficiency is on the right."
    caption += " The dotted line is 100%."
    if np.any(abs(np.delete(left, partial) - 100) > 0.1):
        caption += " A bar that misses it does so by the error of its energy balance."
    if any(label == "guided" for label, *_ in parts) and any(
        label.startswith("absorbed") for label, *_ in parts
    ):
        caption += (
            " Guided light is still unabsorbed where the solved region ends, so between LEDs, compare the "
            "guided and the absorbed shares together."
        )
    return Plot(name, "Power budget", caption, figure, data, notes)


def _parts(bars: Sequence[Bar]) -> list[tuple[str, str, Floats]]:
    """The label, the colour and the width in each bar. Layers that absorb little are lumped together."""
    keys = dict.fromkeys(key for bar in bars for key in bar.shares)
    widths = {key: np.array([100 * max(0.0, bar.shares.get(key, 0.0)) for bar in bars]) for key in keys}
    parts = [
        (label, colour, widths[channel, ""])
        for channel, (label, colour) in _CHANNELS.items()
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
