"""Enhancement against the swept parameters."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd
from matplotlib.figure import Figure


def sweep_figures(table: pd.DataFrame, columns: Sequence[str]) -> Iterator[tuple[str, Figure]]:
    for column in columns or ["design"]:
        figure = Figure()
        axes = figure.subplots()
        others = [other for other in columns if other != column]
        for values, rows in table.groupby(others, dropna=False, sort=False) if others else [((), table)]:
            x = rows[column] if pd.api.types.is_numeric_dtype(table[column]) else rows[column].map(str)
            label = ", ".join(map(str, values))
            axes.errorbar(x, rows["enhancement"], rows["enhancement_error"].fillna(0), fmt="o-", label=label)
        axes.axhline(1, color="0.5", linestyle="--")
        axes.set(xlabel=column, ylabel="Enhancement")
        if others:
            axes.legend(title=", ".join(others))
        yield "enhancement_" + re.sub(r"\W", "_", column), figure
    if len(columns) == 2:
        grid = table.pivot_table(index=columns[1], columns=columns[0], values="enhancement")
        figure = Figure()
        axes = figure.subplots()
        figure.colorbar(axes.imshow(grid, origin="lower", aspect="auto"), label="Enhancement")
        axes.set_xticks(range(grid.shape[1]), map(str, grid.columns))
        axes.set_yticks(range(grid.shape[0]), map(str, grid.index))
        axes.set(xlabel=columns[0], ylabel=columns[1])
        yield "enhancement_map", figure
