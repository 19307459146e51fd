"""Meep on one core, for the Python that has pymeep. Lengths are in µm. The last line is JSON.

peer_meep.py rate               steps 200×200×96 cells of a layered scene with a 10-cell PML
peer_meep.py crystal CELL_NM    the finite reference crystal's `window`, on the least domain, timed
peer_meep.py top CELL_NM...     its `top`, extrapolated from these cells; 10 6.667 5 take over an hour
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


def fluxes(cell: float, size: tuple, pml: float, until: float, surfaces: list, **scene: object) -> np.ndarray:
    """[surface, wavelength] of a dipole at the origin. A surface is a list of (centre, size, sign)."""
    simulation = mp.Simulation(
        [round((s + 2 * pml) / (2 * cell)) * 2 * cell for s in size], 1 / cell,
        sources=[mp.Source(PULSE, mp.Ex, (0, 0, 0))], boundary_layers=[mp.PML(pml)],
        symmetries=[mp.Mirror(mp.X, -1), mp.Mirror(mp.Y)], Courant=0.57, **scene,
    )  # fmt: skip
    monitors = [
        simulation.add_flux(FREQUENCIES, *(mp.FluxRegion(tuple(c), tuple(s), weight=w) for c, s, w in faces))
        for faces in surfaces
    ]
    simulation.run(until=until)
    return np.array([mp.get_fluxes(own) for own in monitors])


def windows(cell: float, widths: list, pml: float, until: float) -> np.ndarray:
    """[width, wavelength], 200 nm over the crystal, and over the power in bulk GaN."""
    centres, side = 0.4 * np.arange(-2, 3), max(widths) + 0.08
    holes = [
        mp.Cylinder(0.12, height=0.2, center=(x, y, 0.2), material=mp.air) for x in centres for y in centres
    ]
    squares = [[((0, 0, 0.5), (width, width, 0), 1)] for width in widths]
    box = [(0.08 * s * np.eye(3)[a], 0.16 * (1 - np.eye(3)[a]), s) for a in range(3) for s in (-1, 1)]
    bulk = fluxes(cell, (0.24, 0.24, 0.24), 10 * cell, 10, [box], default_material=GAN)
    return fluxes(cell, (side, side, 1.08), pml, until, squares, geometry=layers(-0.2, 0.3) + holes) / bulk


def crystal(cell: float) -> dict:
    """The run ends 70 fs after it starts, when `top` is within 0.1%."""
    started = time.perf_counter()
    (window,) = windows(cell, [2.4], 10 * cell, 21)
    return {"window": window.tolist(), "seconds": time.perf_counter() - started}


def top(*cells: float) -> dict:
    """Meep has no far field through a stack. But `top` is the flux through an ever wider window."""
    narrow, wide, widest = windows(0.02, [2.4, 6, 8], 0.4, 30)
    # The excess falls as the width to the -1.5, by which a flat LED's ratio is within 0.2% of the exact one.
    ratio = (widest - (wide - widest) / ((8 / 6) ** 1.5 - 1)) / narrow
    tops = [ratio * windows(cell, [2.4], 0.16, 24)[0] for cell in cells]
    limit = np.polyfit(np.square(cells), tops, 1)[1]
    return {"top": limit.tolist(), "by_cell": np.array(tops).tolist(), "top_over_window": ratio.tolist()}


if __name__ == "__main__":
    mp.verbosity(0)
    command = {"rate": rate, "crystal": crystal, "top": top}[sys.argv[1]]
    print("\n" + json.dumps(command(*(1 / round(1e3 / float(nm)) for nm in sys.argv[2:]))))
