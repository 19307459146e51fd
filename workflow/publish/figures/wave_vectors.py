"""A flat LED's emitted power against the wave vector along its layers."""

import numpy as np
from matplotlib.ticker import NullFormatter

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import BLUE, GREY, VERMILION, Plot
from outcouple.workflow.publish.labels import BULK_POWER, shortened

_DECADES = 3  # below the mean


def wave_vector_plot(result: DesignResult) -> Plot | None:
    if (density := result.flat.wave_vectors) is None:
        return None
    u, total = density.u, density.s + density.p
    figure = canvas.new_figure(3.0 if canvas.is_wide() else 2.1, 7)
    axes = figure.subplots()
    axes.fill_between(u, total, color="0.9", lw=0, label="total")
    axes.plot(u, density.s, color=BLUE, label="s (TE)")
    axes.plot(u, density.p, "--", color=VERMILION, label="p (TM)")
    floor = 10.0**-_DECADES * float(np.trapezoid(abs(total), u)) / max(density.light_lines.values())
    last = max(1.15 * max(density.light_lines.values()), u[total >= floor].max(initial=0))
    axes.set(yscale="log", xlim=(0, last), ylim=(floor, 3 * total.max()))
    # The default ticks of a logarithmic axis are mathtext, which is off so that a user's names stay text.
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel="In-plane wave vector k∥ / k₀", ylabel="Power density d(P / P₀) / d(k∥ / k₀)")
    # Layers of nearly one index share a line, so that their names do not collide.
    lines: dict[float, list[str]] = {}
    for name, index in sorted(density.light_lines.items(), key=lambda line: line[1]):
        axes.axvline(index, color=GREY, linestyle=":", linewidth=0.6)
        near = next((known for known in lines if index - known < 0.045 * last), index)
        lines.setdefault(near, []).append(shortened(name, 10))
    names = axes.secondary_xaxis("top")
    names.set_xticks(list(lines), [", ".join(own) for own in lines.values()], size="x-small", rotation=90)
    canvas.legend_above(figure, axes.get_legend_handles_labels()[0])
    whose = "The design's stack without its pattern, at" if result.crystal else "At"
    remark = f"{whose} {density.wavelength_nm:g} nm. Dotted: light lines."
    if density.broadening:
        remark += f" Sharp modes are widened by {density.broadening:.1g}, and keep their area."
    caption = (
        f"The total's integral is the Purcell factor. {BULK_POWER} "
        "Left of a half-space's light line, light can leave into it. Peaks beyond are guided modes "
        "and plasmons."
    )
    data = {"k_parallel_over_k0": u, "s": density.s, "p": density.p}
    return Plot("wave_vectors", "Power by in-plane wave vector", caption, figure, data, (remark,))
