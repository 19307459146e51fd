"""The devices of the reference cases, and their answers. docs/validation.md says how to make each again."""

from typing import Any

MATERIALS = {
    "air": {"n": 1.0},
    "GaN": {"n": 2.45},
    "sapphire": {"n": 1.78},
    "ITO": {"n": 2.0, "k": 0.01},
    "epoxy": {"n": 1.5},
    "slab": {"n": 2.4},
    "silver": {"drude": {"eps_inf": 3.7, "plasma": "9.1 eV", "damping": "0.05 eV"}},
    "wall": {"perfect_conductor": True},
}
LOSSY_GAN = {"GaN": {"n": 2.45, "k": 0.005}}
DISPERSIVE_GAN = {
    "GaN": {"eps_inf": 3.6, "lorentz": {"strength": 1.0, "resonance": "3.7 eV", "damping": "0 eV"}}
}
HOLES: dict[str, Any] = {"period": "400 nm", "radius": "120 nm", "depth": "200 nm"}

# Bottom to top, with the depth of the dipole.
FLAT_STACKS: dict[str, tuple[list[tuple[str, float | None]], float]] = {
    "half-space": ([("GaN", None), ("GaN", 300), ("air", None)], 200),
    "film": ([("sapphire", None), ("GaN", 500), ("air", None)], 300),
    "mirror": ([("silver", None), ("GaN", 400), ("air", None)], 280),
    "contact": ([("sapphire", None), ("GaN", 500), ("ITO", 100), ("epoxy", None)], 300),
}
_SLAB = round(0.7 * 460 / 2.4, 3)
GUIDING_SLAB = [("wall", None), ("slab", _SLAB), ("air", None)], _SLAB / 2
WAVELENGTHS = (440.0, 460.0, 480.0)

# By a separate Sommerfeld integral, which agrees with image theory and transfer matrices to 1e-7.
FLAT_POWERS = {
    ("half-space", "in-plane"): {"purcell": (1.044, 1.036, 1.0161), "top": (0.048548, 0.048548, 0.048548)},
    ("half-space", "z"): {"purcell": (0.99871, 1.0041, 1.0087), "top": (0.0051346, 0.0051346, 0.0051346)},
    ("film", "in-plane"): {"purcell": (1.0378, 1.0482, 1.0252), "top": (0.056202, 0.068149, 0.06901)},
    ("film", "z"): {"purcell": (0.99715, 1.0018, 1.0059), "top": (0.0040812, 0.0040354, 0.0042255)},
    ("mirror", "in-plane"): {"purcell": (1.2027, 1.043, 0.87221), "top": (0.37565, 0.28071, 0.13628)},
    ("mirror", "z"): {"purcell": (1.053, 1.0727, 1.08), "top": (0.00024777, 0.00062921, 0.0029253)},
    ("contact", "in-plane"): {"purcell": (1.0261, 1.0234, 1.0031), "top": (0.1463, 0.14713, 0.13414)},
    ("contact", "z"): {"purcell": (0.99931, 1.0019, 1.0038), "top": (0.025684, 0.026157, 0.027594)},
}

# The bottom-emitting OLED of CAMFR's manual, at 565 nm, with its dipoles 200 nm down.
OLED_MATERIALS = {
    "metal": {"n": 1.031, "k": 6.861},
    "Alq": {"n": 1.655},
    "NPD": {"n": 1.807},
    "anode": {"n": 1.806, "k": 0.012},
    "glass": {"n": 1.528},
}
OLED_LAYERS = [("anode", 50), ("NPD", 45), ("Alq", 60), ("metal", 150), ("air", None)]
# That manual prints `purcell` and the share that enters the glass. The share that leaves it, after all
# passes, is from two separate codes.
OLED_POWERS = {
    "in-plane": (0.909, 0.758, 0.3395),
    "z": (2.393, 0.094, 0.0090),
    "isotropic": (1.404, 0.380, 0.1516),
}

# `top` of 4 µm of GaN on 150 µm of sapphire, by what is under that. From a separate code, by reciprocity.
WAFER_TOP = {"air": 0.0611, "silver": 0.1412}
WAFER_MATERIALS = {
    "GaN": {"n": 2.45, "k": 0.0005},
    "sapphire": {"n": 1.78},
    "silver": {"drude": {"eps_inf": 3.7, "plasma": "9.1 eV", "damping": "0.05 eV"}},
}

# By the Mie series: n = 2.45 and a radius of 150 nm, with the outer dipoles 230 nm from the centre.
SPHERE_PURCELL = {
    "centre": (0.77514, 1.04864, 1.41769),
    "radial": (0.86829, 1.06021, 1.39855),
    "tangential": (1.21052, 0.91646, 0.66741),
}

# Extrapolated to zero cell size: `window` from Meep 1.34 (±1.8%), `top` and `cone` from another FDTD code at
# 10 and 5 nm, and `purcell` the mean of the two.
CRYSTAL_WAVELENGTHS = (440.0, 450.0, 460.0, 470.0, 480.0)
CRYSTAL_POWERS = {
    "purcell": (1.253, 1.196, 1.091, 0.977, 0.917),
    "top": (0.0493, 0.0375, 0.0345, 0.0332, 0.0308),
    "cone": (0.0185, 0.0145, 0.0145, 0.0140, 0.0110),
    "window": (0.0498, 0.0373, 0.0342, 0.0330, 0.0301),
}
# By Meep alone, fitted to its values at 10, 6.7 and 5 nm. Pairs of those extrapolate to within 1% of the fit.
CRYSTAL_MEEP_TOP = (0.0494, 0.03743, 0.03441, 0.03310, 0.03046)

# By random signs on 10,000 sites with this package's solver, extrapolated from 20 and 10 nm cells: the value,
# its uncertainty, and the share by which it may be missed.
MESA_STACK = [("sapphire", None), ("GaN", 1000.0), ("air", None)], 200.0
MESA: dict[str, Any] = {
    "mesa": {"shape": "square", "width": "4 um", "depth": "600 nm"},
    "emitter": {"fwhm": "25 nm"},
    "outputs": {"cone": "20 deg"},
}
MESA_ANSWERS = {"extraction": (0.1255, 0.002, 0.03), "cone_extraction": (0.0079, 0.0003, 0.06)}
