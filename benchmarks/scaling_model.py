"""A prediction of one solve on many GPUs, from costs measured on one."""

from collections.abc import Iterator

from outcouple.solver.backends.devices import find_gpus
from outcouple.solver.bench import benchmark

PLANE = (512, 256)


def step_seconds(planes: int, devices: int = 1, **more: object) -> float:
    found = benchmark((planes, *PLANE), "cuda", "fused", devices=devices, steps=300, **more)
    return planes * PLANE[0] * PLANE[1] / found["gcells_per_s"] / 1e9


def predict() -> Iterator[dict[str, object]]:
    """A GPU's step is its planes, plus what two seams add; a halo that takes longer than that shows through.

    Halos are taken to go through the host, the slowest route, with a PCIe link and a process for each GPU.
    """
    plane = step_seconds(1024) / 1024
    # Four slabs on one GPU have three seams, and a GPU inside a chain has one slab with two half seams.
    seam = (step_seconds(1024, 4, gpus=[0]) - 1024 * plane) / 3
    halo = (step_seconds(1024, 4, gpus=[0], halo="sync", through_host=True) - 1024 * plane) / 3
    yield {"plane_us": plane * 1e6, "seam_us": seam * 1e6, "halo_through_host_us": halo * 1e6}
    for gpus in (2, 4, 8, 16, 32, 64):
        row: dict[str, object] = {"gpus": gpus}
        for name, planes in (("fixed_1024", 1024), ("1024_each", 1024 * gpus)):
            seconds = max(planes / gpus * plane + seam, halo + seam)
            row[f"predicted_speed_up_{name}"] = planes * plane / seconds
        if gpus <= len(find_gpus()):
            row["measured_speed_up_fixed_1024"] = 1024 * plane / step_seconds(1024, gpus)
        yield row
