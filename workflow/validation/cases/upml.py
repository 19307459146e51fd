"""The UPML beside the CPML, 10 cells thick: reflection, speed and memory."""

import math
from dataclasses import replace
from typing import Literal

from outcouple.solver import (
    Absorber,
    Boundaries,
    Dipole,
    Grid,
    Medium,
    Pulse,
    Result,
    Simulation,
    Steps,
    resolve_backend,
    run,
)
from outcouple.workflow.validation.cases.echo import BANDS, EchoTest
from outcouple.workflow.validation.findings import Bars, Findings, Setting, decibels, under_db, within

ABSORBERS = {"CPML": Absorber("cpml"), "UPML": Absorber("upml")}


def timed(absorber: Absorber, dimensions: int, setting: Setting) -> Result:
    on_gpu = resolve_backend(setting.execution.backend) == "cuda"
    sides, steps = (
        ((256, 48), 100) if setting.quick else ((4096, 256), 1000) if on_gpu else ((1024, 128), 300)
    )
    grid = Grid.uniform((sides[dimensions - 2],) * dimensions, 1 / 20)
    simulation = Simulation(
        grid,
        Medium.uniform(grid),
        Pulse(1.0, 0.3),
        [Dipole((0, 0, 0), "z")],
        boundaries=Boundaries(absorber, absorber, absorber),
        polarization="TM" if dimensions == 2 else None,
    )
    # The same kernel for both: the fused ones have no UPML.
    return run(simulation, Steps(steps), replace(setting.execution, scheme="two-pass"))


def solve(setting: Setting) -> Findings:
    rows, names = [], []
    echoes: dict[str, list[float]] = {kind: [] for kind in ABSORBERS}
    kinds: tuple[Literal["TM", "TE"] | None, ...] = ("TM", "TE", None)
    for band in ["microwave"] if setting.quick else BANDS:
        for polarization in kinds:
            test = EchoTest(BANDS[band], polarization, setting.execution)
            names.append(f"{band}, {polarization or '3-D'}")
            for kind, absorber in ABSORBERS.items():
                echoes[kind].append(test.reflection(absorber))
                rows.append(under_db(f"{names[-1]}: {kind} reflection", echoes[kind][-1], -60))

    runs = {kind: [timed(absorber, n, setting) for n in (2, 3)] for kind, absorber in ABSORBERS.items()}
    speed = {kind: [result.gcells_per_s for result in results] for kind, results in runs.items()}
    memory = {
        kind: [result.memory_bytes / result.cells for result in results] for kind, results in runs.items()
    }
    sizes = [
        f"{n}-D, {round(result.cells ** (1 / n))}{'²³'[n - 2]}" for n, result in enumerate(runs["CPML"], 2)
    ]
    for label, found in (("Gcells/s", speed), ("bytes per cell", memory)):
        for size, upml, cpml in zip(sizes, found["UPML"], found["CPML"], strict=True):
            rows.append(within(f"{size}: UPML beside CPML ({label})", upml, cpml, math.inf))
    panels = [
        Bars(title="Reflection", label="dB", names=names, groups={k: decibels(v) for k, v in echoes.items()}),
        Bars(title=f"Speed on {runs['CPML'][0].device}", label="Gcells/s", names=sizes, groups=speed),
        Bars(title="Memory", label="bytes per cell", names=sizes, groups=memory),
    ]
    return Findings(rows=rows, panels=panels)
