"""The exact emission of a dipole in a flat stack, as Sommerfeld integrals over plane waves.

A wave is labelled by u, its in-plane wave number over that of vacuum; kz = √(ε − u²) is in the same unit.
Powers are relative to the same dipole in the unbounded host without its loss. A `depth` is measured down from
the top interface, and the dipole may be in either half-space, but not in an incoherent layer.
"""

from outcouple.solver.planar.budget import PlanarBudget, power_budget
from outcouple.solver.planar.density import PowerDensity, power_density
from outcouple.solver.planar.fate import Fates, fates
from outcouple.solver.planar.radiation import PlanarPowers, cone_power, dipole_powers, radiant_intensity
from outcouple.solver.planar.stack import FlatStack

__all__ = [
    "Fates",
    "FlatStack",
    "PlanarBudget",
    "PlanarPowers",
    "PowerDensity",
    "cone_power",
    "dipole_powers",
    "fates",
    "power_budget",
    "power_density",
    "radiant_intensity",
]
