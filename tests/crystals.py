"""Small crystals for the tests of RCWA."""

from dataclasses import replace

from flat_media import AIR, GAN, ITO, SAPPHIRE, SILICA, SILVER, Table, medium

from outcouple.solver import PERFECT_CONDUCTOR
from outcouple.solver.planar import FlatStack
from outcouple.solver.rcwa import Crystal, Etch, Lattice, Layer

SQUARE, HEXAGONAL = Lattice("square", 250), Lattice("hexagonal", 280)
LOSSY = medium(2.45, 0.01)
HOLES = Etch(AIR, [80])


def crystal(*layers, lattice=SQUARE):
    """A layer is a material, or the arguments of `Layer`."""
    return Crystal(lattice, [Layer(*own) if isinstance(own, tuple) else Layer(own) for own in layers])


# A crystal, and the depth of its well.
CRYSTALS = {
    "holes": (crystal(SAPPHIRE, (LOSSY, 200), (LOSSY, 100, HOLES), AIR), 180),
    "tapered, on silver": (
        crystal(SILVER, (GAN, 150), (GAN, 100, Etch(AIR, [50, 100])), AIR, lattice=HEXAGONAL),
        225,
    ),
    "buried, under the well": (
        crystal(SAPPHIRE, (LOSSY, 80, Etch(SILICA, [70])), (LOSSY, 150), (ITO, 50), AIR),
        120,
    ),
    "through two layers": (
        crystal(PERFECT_CONDUCTOR, (GAN, 150), (GAN, 50, HOLES), (ITO, 60, HOLES), AIR),
        170,
    ),
    "filled with an absorber": (crystal(SAPPHIRE, (LOSSY, 200), (LOSSY, 100, Etch(ITO, [80])), SILICA), 180),
    "on a wafer": (
        crystal(AIR, (medium(1.78, 1e-5), 1e5, None, False), (LOSSY, 200), (LOSSY, 100, HOLES), AIR),
        180,
    ),
    "between a mirror and a glass": (
        crystal(
            SILVER,
            (SAPPHIRE, 1e5, None, False),
            (LOSSY, 200),
            (LOSSY, 100, Etch(SILICA, [80])),
            (SILICA, 1e6, None, False),
            (medium(1.25), 90),
            AIR,
        ),
        1e6 + 270,
    ),
    "well in pillars": (crystal(SAPPHIRE, (ITO, 40), (GAN, 200, Etch(AIR, [90, 70], True)), AIR), 90),
    "well between holes": (crystal(SILVER, (GAN, 80), (GAN, 200, HOLES), AIR, lattice=HEXAGONAL), 150),
}


def emptied(own):
    """With a fill that only another name tells from its layer, so that the etch is still solved."""
    layers = [
        replace(layer, etch=layer.etch and replace(layer.etch, fill=Table(layer.material.eps)))
        for layer in own.layers
    ]
    return Crystal(own.lattice, layers)


def flattened(own):
    incoherent = [place for place, layer in enumerate(own.layers) if not layer.coherent]
    thicknesses = [layer.thickness for layer in own.layers[1:-1]]
    return FlatStack([layer.material for layer in own.layers], thicknesses, incoherent)
