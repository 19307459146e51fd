"""Where the emitted power goes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_rgb

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Emission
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

_CHANNELS = {"top": BLUE, "bottom": SKY, "guided": GREEN}
_LOSS_COLOURS = (VERMILION, ORANGE, PURPLE, YELLOW, "#777777")


def shares(result: DesignResult, emission: Emission) -> dict[tuple[str, str], float]:
    """Of the emitted power, by channel and layer."""
    powers = {(channel, ""): emission.means[channel] for channel in _CHANNELS}
    powers |= {("absorbed", layer): float(result.weights @ row) for layer, row in emission.absorbed.items()}
    return {key: power / emission.means["purcell"] for key, power in powers.items() if np.isfinite(power)}


def design_budget_plot(result: DesignResult) -> Plot:
    structures = (("crystal", result.crystal), ("flat", result.flat))
    return budget_plot("budget", [(name, shares(result, own)) for name, own in structures if own])


def budget_plot(
    name: str, bars: Sequence[tuple[str, dict[tuple[str, str], float]]], notes: tuple[str, ...] = ()
) -> Plot:
    parts = _parts([own for _, own in bars])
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
        row for row, (_, own) in enumerate(bars) if any((channel, "") not in own for channel in _CHANNELS)
    ]:
        rest = np.maximum(100 - left[partial], 0)
        axes.barh(partial, rest, 0.72, left[partial], color=PALE, edgecolor="white", label="not measured")
    axes.axvline(100, color="black", linestyle=":", linewidth=0.8)
    axes.set_yticks(rows, [label for label, _ in bars])
    axes.set(
        xlabel="Share of the emitted power (%)",
        xlim=(0, max(104, 1.02 * left.max())),
        ylim=(len(bars) - 0.5, -0.5),
    )
    axes.spines[["top", "right"]].set_visible(False)
    canvas.legend_above(figure, axes.get_legend_handles_labels()[0], handlelength=1)
    entries = [(label, *key, share) for label, own in bars for key, share in own.items()]
    data = {
        column: [entry[n] for entry in entries]
        for n, column in enumerate(("bar", "channel", "layer", "share"))
    }
    caption = (
        "Each part is measured on its own, so the distance from 100% is the error of the energy balance."
    )
    return Plot(name, "Power budget", caption, figure, data, notes)


def _parts(bars: Sequence[dict[tuple[str, str], float]]) -> list[tuple[str, str, np.ndarray]]:
    """The label, the colour and the width in each bar. Layers that absorb little are lumped together."""
    keys = dict.fromkeys(key for own in bars for key in own)
    widths = {key: np.array([100 * max(0.0, own.get(key, 0.0)) for own in bars]) for key in keys}
    parts = [
        (channel, colour, widths[channel, ""])
        for channel, colour in _CHANNELS.items()
        if (channel, "") in keys
    ]
    losses = sorted((key for key in keys if key[1]), key=lambda key: -widths[key].max())
    named = losses if len(losses) <= len(_LOSS_COLOURS) else losses[: len(_LOSS_COLOURS) - 1]
    parts += [
        (f"absorbed in {shortened(key[1], 18)}", colour, widths[key])
        for key, colour in zip(named, _LOSS_COLOURS, strict=False)
    ]
    if rest := losses[len(named) :]:
        parts.append(("absorbed elsewhere", _LOSS_COLOURS[-1], np.sum([widths[key] for key in rest], axis=0)))
    return [part for part in parts if part[2].max() > 0]
