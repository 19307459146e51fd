"""The emission of dipoles in an infinite crystal, by rigorous coupled-wave analysis. See docs/rcwa.md."""

from outcouple.solver.rcwa.bloch import BlochSolver, Samples
from outcouple.solver.rcwa.budget import CrystalBudget, Powers, crystal_budget
from outcouple.solver.rcwa.crystal import Crystal, Etch, Layer, Wells
from outcouple.solver.rcwa.far_field import radiant_intensity
from outcouple.solver.rcwa.hardware import Hardware
from outcouple.solver.rcwa.lattice import Lattice

__all__ = [
    "BlochSolver",
    "Crystal",
    "CrystalBudget",
    "Etch",
    "Hardware",
    "Lattice",
    "Layer",
    "Powers",
    "Samples",
    "Wells",
    "crystal_budget",
    "radiant_intensity",
]
