"""Meep on one core, for the Python that has pymeep: `peer_meep.py rate`, or `peer_meep.py crystal CELL_NM`.

`rate` steps 200×200×96 cells of a layered scene with a 10-cell PML. `crystal` solves the finite reference
crystal with both mirror planes, and its bulk run. Meep has no far field through a stack, so it measures the
flux through the reference's window, which is within 2.5% of `top`. Lengths are in µm. The last line is JSON.
"""

import json
import sys
import time

import meep as mp
import numpy as np

GAN, SAPPHIRE = mp.Medium(index=2.45), mp.Medium(index=1.78)
FREQUENCIES = 1 / np.array([0.44, 0.45, 0.46, 0.47, 0.48])
PULSE = mp.GaussianSource(1 / 0.46, fwidth=0.1 * 2 * np.pi / 0.46)  # as Pulse(460) has


def layers(bottom: float, top: float) -> list:
    slabs = ((bottom - 9, bottom, SAPPHIRE), (bottom, top, GAN))
    return [mp.Block((mp.inf, mp.inf, b - a), center=(0, 0, (a + b) / 2), material=m) for a, b, m in slabs]


def rate() -> dict:
    source = mp.Source(PULSE, mp.Ex, (0, 0, 0))
    simulation = mp.Simulation(
        (2, 2, 0.96), 100, layers(-0.24, 0.12), [source], boundary_layers=[mp.PML(0.1)]
    )
    simulation.init_sim()
    simulation.fields.step()
    started = time.perf_counter()
    for _ in range(60):
        simulation.fields.step()
    return {
        "gcells_per_s": 200 * 200 * 96 * 60 / (time.perf_counter() - started) / 1e9,
        "version": mp.__version__,
    }


def emit(cell: float, size: tuple, geometry: list, medium: mp.Medium, window: bool) -> np.ndarray:
    """The dipole is at the origin. The run ends 70 fs after it starts, when `top` is within 0.1%."""
    simulation = mp.Simulation(
        [round((s + 20 * cell) / (2 * cell)) * 2 * cell for s in size], 1 / cell, geometry,
        [mp.Source(PULSE, mp.Ex, (0, 0, 0))], boundary_layers=[mp.PML(10 * cell)], default_material=medium,
        symmetries=[mp.Mirror(mp.X, -1), mp.Mirror(mp.Y)], Courant=0.57,
    )  # fmt: skip
    faces = [((0, 0, 0.5), (2.4, 2.4, 0), 1)]
    if not window:
        faces = [(0.08 * s * np.eye(3)[a], 0.16 * (1 - np.eye(3)[a]), s) for a in range(3) for s in (-1, 1)]
    flux = simulation.add_flux(
        FREQUENCIES, *(mp.FluxRegion(tuple(c), tuple(s), weight=w) for c, s, w in faces)
    )
    simulation.run(until=21 if window else 10)
    return np.array(mp.get_fluxes(flux))


def crystal(cell: float) -> dict:
    started = time.perf_counter()
    centres = 0.4 * np.arange(-2, 3)
    holes = [
        mp.Cylinder(0.12, height=0.2, center=(x, y, 0.2), material=mp.air) for x in centres for y in centres
    ]
    window = emit(cell, (2.48, 2.48, 1.08), layers(-0.2, 0.3) + holes, mp.air, True)
    window /= emit(cell, (0.24, 0.24, 0.24), [], GAN, False)
    return {"window": window.tolist(), "seconds": time.perf_counter() - started}


if __name__ == "__main__":
    mp.verbosity(0)
    print("\n" + json.dumps(rate() if sys.argv[1] == "rate" else crystal(float(sys.argv[2]) / 1e3)))
