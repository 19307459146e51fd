"""A micro-LED: a mesa etched from a stack, with coats such as a passivation and a mirror."""

import math
from collections.abc import Sequence

from pydantic import NonNegativeInt, PositiveFloat

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.scene.base import Frozen
from outcouple.geometry.scene.lattice import Offsets
from outcouple.geometry.scene.scene import Layers, Scene, Solid
from outcouple.geometry.scene.shapes import Frustum, Outline


class Coat(Frozen):
    """A film on the mesa's sidewall. Its thickness is measured along the normal of what it covers."""

    region: NonNegativeInt
    thickness: PositiveFloat
    on_top: bool = False
    on_floor: bool = True


class Cup(Frozen):
    """A bank on the etched floor, with an opening of the mesa's outline round it."""

    region: NonNegativeInt
    width: PositiveFloat  # of the opening, at its rim
    rim: float  # its z
    sidewall_deg: float = 0.0  # from the vertical; positive if the opening narrows on the way down


def mesa_scene(
    layers: Layers,
    outline: Outline,
    width: float,
    height: float,
    sidewall_deg: float = 0.0,
    coats: Sequence[Coat] = (),
    *,
    cup: Cup | None = None,
    filler: int | None = None,
    offsets: Offsets = ((0.0, 0.0, 0.0),),
) -> Scene:
    """Etch `height` down from the top surface round a mesa on the z axis, and add the coats in turn.

    `width` is the diameter or the side at the top. `sidewall_deg` is the wall's tilt from the vertical, and
    is positive if the foot is wider. The scene's layers are the flat stack far from the mesa.
    The region `filler` fills what is left up to the surface, or to a cup's rim if that is higher.
    """
    if not layers.interfaces:
        raise GeometryError("A mesa needs a stack with a top surface to be etched from.")
    if not abs(sidewall_deg) < 90:
        raise GeometryError(f"A sidewall {sidewall_deg:g}° from the vertical is no wall: keep it under 90°.")
    tilt = math.radians(sidewall_deg)
    surface = top = layers.interfaces[-1]
    # An etch that ends on an interface must not leave a layer as thin as the rounding error.
    floor = next((z for z in layers.interfaces if abs(surface - height - z) < 1e-6), surface - height)
    interfaces = [*(z for z in layers.interfaces if z < floor), floor]
    regions = list(layers.regions[: len(interfaces)])

    def frustum(radius: float, bottom: float, top: float) -> Frustum:
        radius_bottom, radius_top = (radius + (surface - z) * math.tan(tilt) for z in (bottom, top))
        return Frustum(
            outline=outline, z_bottom=bottom, z_top=top, radius_bottom=radius_bottom, radius_top=radius_top
        )

    radius = width / 2
    solids = [Solid(shape=frustum(radius, floor, top), region=layers)]
    for coat in coats:
        radius += coat.thickness / math.cos(tilt)
        top += coat.thickness * coat.on_top
        if top > floor:
            solids.insert(0, Solid(shape=frustum(radius, floor, top), region=coat.region))
        if coat.on_floor:
            floor += coat.thickness
            interfaces.append(floor)
            regions.append(coat.region)
    outside = layers.regions[-1]
    if cup:
        foot = cup.width / 2 - (cup.rim - floor) * math.tan(math.radians(cup.sidewall_deg))
        opening = Frustum(
            outline=outline, z_bottom=floor, z_top=cup.rim, radius_bottom=foot, radius_top=cup.width / 2
        )
        solids.insert(0, Solid(shape=opening, region=outside if filler is None else filler))
        interfaces.append(floor := cup.rim)
        regions.append(cup.region)
    if filler is not None and surface > floor:
        interfaces.append(surface)
        regions.append(filler)
    etched = Layers(interfaces=tuple(interfaces), regions=(*regions, outside))
    return Scene(layers=etched, solids=tuple(own.model_copy(update={"offsets": offsets}) for own in solids))
