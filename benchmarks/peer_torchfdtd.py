"""TorchFDTD's rate with its fused CUDA kernels: layers, a 10-cell CPML, a dipole and a point monitor."""

import torch
from torchfdtd import Material, Monitor, Project, Region, Simulation, Source, Structure

CELL_UM, STEPS = 0.01, 600


def gcells_per_s(shape: tuple[int, int, int]) -> float:
    x, y, z = (n * CELL_UM for n in shape)
    region = Region(
        dimension="3d", size=(x, y, z), mesh=CELL_UM, steps=STEPS, backend="cuda", cuda_kernel="fused",
        cuda_monitor_kernel="fused", snapshot_interval=10_000,
    )  # fmt: skip
    project = Project(
        name="LED",
        region=region,
        materials=[Material(name="GaN", index=2.45)],
        structures=[Structure(name="film", size=(x, y, z / 4), material="GaN")],
        sources=[Source(center=(0, 0, 0), wavelength=0.46)],
        monitors=[Monitor(name="point", center=(0.1, 0, 0))],
    )
    assert tuple(project.region.shape) == shape
    rate = Simulation(project).run().summary["mcells_per_second"] / 1e3
    torch.cuda.empty_cache()
    return rate
