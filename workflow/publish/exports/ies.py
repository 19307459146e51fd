"""One side's far field as an IES LM-63-2002 file, in type C photometry."""

import textwrap

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Side

LAMP_LUMENS = 1000  # all that the well emits
_LINE = 120


def ies_text(result: DesignResult, side: Side) -> str | None:
    """The side's normal points down, as a luminaire's axis does. The top is turned over about x for that."""
    emission = result.crystal or result.flat
    if (pattern := emission.pattern_of(side)) is None:
        return None
    planes = np.append(pattern.phi_deg, 360)
    order = np.arange(planes.size) * (-1 if side == "top" else 1)
    theta, share = np.radians(pattern.theta_deg), emission.means[side] / emission.means["purcell"]
    # The side's power is known better than a sum over the pattern's samples.
    total = 2 * np.pi * np.trapezoid(pattern.intensity.mean(axis=1) * np.sin(theta), theta)
    candela = pattern.intensity.take(order, axis=1, mode="wrap").T * (LAMP_LUMENS * share / total)
    keywords = {
        "TEST": f"Computed by outcouple, through the {side}",
        "TESTLAB": "None: a simulation",
        "ISSUEDATE": "None",
        "MANUFAC": "None",
        "LUMINAIRE": result.design.name,
        "LAMP": f"The well, at {result.design.spec.emitter.wavelength:g} nm. Not weighted for the eye",
        "OTHER": " ".join(["Not converged:", *result.warnings]) if result.warnings else "Converged",
    }
    if pattern.blur_deg:
        keywords["OTHER"] += (
            f". That is of the total: a single direction is a noisy mean over {pattern.blur_deg:.2g} degrees"
        )
    lines = ["IESNA:LM-63-2002"]
    for keyword, text in keywords.items():
        plain = text.encode("ascii", "backslashreplace").decode()
        lines += textwrap.wrap(plain, _LINE, initial_indent=f"[{keyword}] ", subsequent_indent="[MORE] ")
    lines += ["TILT=NONE", f"1 {LAMP_LUMENS} 1 {theta.size} {planes.size} 1 2 0 0 0", "1 1 0"]
    lines += map(_numbers, (pattern.theta_deg, planes, *np.maximum(candela, 0)))
    return "\r\n".join([*lines, ""])


def _numbers(values: Floats) -> str:
    """Without exponents, which some readers do not know."""
    words = (np.format_float_positional(own, 5, fractional=False, trim="-") for own in np.round(values, 10))
    return "\r\n".join(textwrap.wrap(" ".join(words), _LINE))
