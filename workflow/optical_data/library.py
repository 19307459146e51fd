"""The built-in materials: fits to published data, which each study refits with poles over its band.

The data were read from the refractiveindex.info database (CC0; Polyanskiy, Sci. Data 11, 94, 2024).
"""

import numpy as np
from numpy.polynomial import Chebyshev

from outcouple.solver.arrays import Floats
from outcouple.workflow.optical_data.columns import HC_EV_NM
from outcouple.workflow.optical_data.dispersion import Dispersion
from outcouple.workflow.optical_data.piecewise import PIECEWISE


def _transparent(
    source: str,
    range_nm: tuple[float, float],
    eps_inf: float,
    strength: float,
    edge_ev: float,
    lattice: float,
) -> Dispersion:
    """n² = eps_inf + strength / (edge² − E²) − lattice / E², with the photon energy E in eV."""

    def index(wavelengths_nm: Floats) -> Floats:
        square = (HC_EV_NM / wavelengths_nm) ** 2
        return np.asarray(np.sqrt(eps_inf + strength / (edge_ev**2 - square) - lattice / square))

    return Dispersion(index, range_nm, source)


def _absorbing(source: str, range_nm: tuple[float, float], log_n: str, log_k: str) -> Dispersion:
    """Chebyshev series of ln n and ln k in ln λ, which keep both positive."""
    n, k = (Chebyshev([float(word) for word in text.split()], np.log(range_nm)) for text in (log_n, log_k))
    return Dispersion(lambda nm: np.exp(n(np.log(nm))) + 1j * np.exp(k(np.log(nm))), range_nm, source)


LIBRARY = {
    "air": Dispersion(np.ones_like, (0.0, np.inf), "taken as vacuum"),
    "GaN": _transparent(
        "Barker and Ilegems, Phys. Rev. B 7, 743 (1973); ordinary ray",
        (350.0, 2000.0),
        eps_inf=3.60059,
        strength=41.0319,
        edge_ev=4.84285,
        lattice=0.0199964,
    ),
    "sapphire": _transparent(
        "Malitson and Dodge, J. Opt. Soc. Am. 62, 1405 (1972); ordinary ray",
        (210.0, 2000.0),
        eps_inf=1.57014,
        strength=210.933,
        edge_ev=11.8103,
        lattice=0.0257757,
    ),
    "SiO2": _transparent(
        "Malitson, J. Opt. Soc. Am. 55, 1205 (1965)",
        (210.0, 2000.0),
        eps_inf=1.31483,
        strength=110.383,
        edge_ev=11.8232,
        lattice=0.0147137,
    ),
    "AlN": _transparent(
        "Pastrňák and Roskovcová, Phys. Status Solidi 14, K5 (1966); ordinary ray",
        (220.0, 2000.0),
        eps_inf=3.14105,
        strength=71.9829,
        edge_ev=7.22845,
        lattice=0.0267244,
    ),
    "Si3N4": _transparent(
        "Luke et al., Opt. Lett. 40, 4823 (2015)",
        (310.0, 2000.0),
        eps_inf=1.0,
        strength=253.855,
        edge_ev=9.1609,
        lattice=0.0403141,
    ),
    "silicone": _transparent(
        "Schneider et al., Sens. Actuators A 151, 95 (2009); Sylgard 184",
        (350.0, 700.0),
        eps_inf=1.0,
        strength=117.672,
        edge_ev=10.7976,
        lattice=0.0,
    ),
    "ITO": _absorbing(
        "König et al., ACS Nano 8, 6182 (2014)",
        (300.0, 1000.0),
        log_n="""
            0.59319 -0.25580 -0.03181 -0.03304 -0.00129 -0.00368 -0.00025 -0.00008 -0.00041 0.00024
            -0.00020
        """,
        log_k="""
            -4.46369 -0.94914 1.19789 -0.10756 -0.01275 -0.05577 0.05264 -0.01213 -0.00827 0.00733
            -0.00852
        """,
    ),
    "Ag": _absorbing(
        "McPeak et al., ACS Photonics 2, 326 (2015)",
        (340.0, 1000.0),
        log_n="""
            -2.79492 0.12842 0.34055 -0.15391 0.07694 -0.03091 0.01764 -0.01428 0.01162 -0.00135 0.00250
            -0.00036 0.00228 0.00286 0.00118
        """,
        log_k="""
            1.23750 0.84737 -0.15471 0.07883 -0.04262 0.02423 -0.01441 0.00847 -0.00512 0.00298 -0.00192
            0.00103 -0.00080 0.00041 -0.00043
        """,
    ),
    "Al": _absorbing(
        "Rakić, Appl. Opt. 34, 4755 (1995)",
        (210.0, 1000.0),
        log_n="""
            -0.50334 1.44865 -0.21539 -0.23800 -0.15936 -0.07268 -0.00751 0.03499 0.04296 0.03263
            0.01699 0.00014 -0.00633 -0.00441 -0.00446 -0.00120 0.00199 0.00152 -0.00160 -0.00232
            -0.00340
        """,
        log_k="""
            1.63040 0.68245 -0.09223 -0.02335 0.00676 0.02247 0.02263 0.01403 0.00376 -0.00367 -0.00690
            -0.00585 -0.00288 -0.00047 0.00090 0.00131 0.00075 -0.00026 -0.00067 -0.00055 -0.00014
        """,
    ),
    "Au": _absorbing(
        "Johnson and Christy, Phys. Rev. B 6, 4370 (1972)",
        (300.0, 1000.0),
        log_n="""
            -0.69312 -1.32621 0.13915 0.51205 0.03861 -0.20665 -0.01160 0.10228 0.00727 -0.03285
            -0.00173 -0.00346 -0.02059 0.00665 0.02189 -0.00760 -0.01344 0.00764 0.01342 -0.00584
            -0.01333 0.00754 0.00406 -0.00329 -0.00108 0.00265 -0.00250
        """,
        log_k="""
            1.11099 0.67667 0.17182 -0.08645 -0.04464 0.04086 0.02176 -0.03032 -0.01037 0.02577 -0.00142
            -0.01545 0.00621 0.00694 -0.00477 -0.00447 0.00418 0.00258 -0.00485 -0.00037 0.00373
            -0.00116 -0.00276 0.00127 0.00121 -0.00154 -0.00135
        """,
    ),
    **PIECEWISE,
}
PERFECT_CONDUCTOR_NAME = "pec"
LIBRARY_NAMES = (*LIBRARY, PERFECT_CONDUCTOR_NAME)
_SPELLINGS = {name.casefold(): name for name in LIBRARY_NAMES} | {
    "vacuum": "air",
    "al2o3": "sapphire",
    "silica": "SiO2",
    "silver": "Ag",
    "aluminium": "Al",
    "aluminum": "Al",
    "gold": "Au",
    "nickel": "Ni",
    "gan_uv": "GaN-UV",
    "ingap": "GaInP",
    "pdms": "silicone",
}


def library_name(text: str) -> str | None:
    """The library's spelling of a name in any letter case, if it has the material."""
    return _SPELLINGS.get(text.strip().casefold())
