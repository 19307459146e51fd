"""Whether a mesa's parts fit one another, and their neighbours."""

import math

from outcouple.geometry import Cap
from outcouple.geometry.scene.shapes import reach_of
from outcouple.workflow.study.errors import SpecError
from outcouple.workflow.study.materials import central_permittivity
from outcouple.workflow.study.sections import Cup, Mesa
from outcouple.workflow.study.spec import Spec

_SLACK_NM = 1e-6


def check_mesa(spec: Spec, mesa: Mesa) -> None:
    if mesa.width / 2 + mesa.depth * _slope(mesa) <= 0:
        remedy = "the mesa is cut off above its foot. Use an angle nearer 0, which is vertical"
        raise SpecError("mesa.sidewall_angle", None, remedy)
    for key, material in (("cup.material", mesa.cup and mesa.cup.material), ("filler", mesa.filler)):
        if material and math.isinf(central_permittivity(spec, material).real):
            remedy = (
                "light that gets through a perfect conductor cannot be measured. Use a real metal, such as Al"
            )
            raise SpecError(f"mesa.{key}", None, remedy)
    if mesa.cup:
        _check_cup(mesa, mesa.cup)
    if not mesa.pitch:
        return
    if lens := mesa.lens:
        widest = 2 * Cap(width=lens.width, height=lens.height).bounds()[1, 0]
        if widest > mesa.pitch + _SLACK_NM:
            key = "width" if lens.width > mesa.pitch else "height"
            remedy = f"the lens is {widest:g} nm across, which is wider than the pitch. Use a smaller one"
            raise SpecError(f"mesa.lens.{key}", None, remedy)
    widths = [_coated_width(mesa, z) for z in (0, -mesa.depth)]
    widths += [_opening(mesa, mesa.cup, z) for z in (mesa.rim, _floor(mesa))] if mesa.cup else []
    if (least := max(widths) * reach_of(mesa.shape)) > mesa.pitch + _SLACK_NM:
        what = "cups" if mesa.cup else "mesas"
        raise SpecError(
            "mesa.pitch", None, f"neighbouring {what} overlap. Use at least {math.ceil(least):g} nm"
        )


def _check_cup(mesa: Mesa, cup: Cup) -> None:
    if mesa.rim <= _floor(mesa):
        raise SpecError("mesa.cup.height", None, "the passivation on the floor is higher. Use a higher cup")
    heights = _floor(mesa), min(mesa.rim, 0)
    if (lack := max(_coated_width(mesa, z) - _opening(mesa, cup, z) for z in heights)) > _SLACK_NM:
        remedy = f"the cup's wall cuts the mesa. Use at least {math.ceil(cup.width + lack):g} nm"
        raise SpecError("mesa.cup.width", None, remedy)


def _slope(part: Mesa | Cup) -> float:
    return math.tan(math.radians(part.sidewall_angle))


def _floor(mesa: Mesa) -> float:
    return (mesa.passivation.thickness if mesa.passivation else 0.0) - mesa.depth


def _coated_width(mesa: Mesa, z: float) -> float:
    coats = sum(coat.thickness for coat in (mesa.passivation, mesa.mirror) if coat)
    return mesa.width + 2 * (coats * math.hypot(1, _slope(mesa)) - z * _slope(mesa))


def _opening(mesa: Mesa, cup: Cup, z: float) -> float:
    return cup.width - 2 * (mesa.rim - z) * _slope(cup)
