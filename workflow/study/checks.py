"""Faults that span several keys of a design, and need no grid to be found."""

from collections.abc import Iterable

from outcouple.workflow.optical_data.angle_resolved import read_angle_resolved
from outcouple.workflow.readers.text import DataError
from outcouple.workflow.study.crystal_checks import check_crystal
from outcouple.workflow.study.errors import Mistake, SpecError, suggest
from outcouple.workflow.study.materials import central_permittivity, check_data, is_transparent
from outcouple.workflow.study.mesa_checks import check_mesa
from outcouple.workflow.study.sections import Measured
from outcouple.workflow.study.spec import Spec


def checked(stated: Spec) -> Spec:
    """The settled design, or a SpecError for its first fault. A value of None quotes the file."""
    _check_stack(stated)
    spec = stated.settled()
    check_data(spec)
    _check_half_spaces(spec)
    for depth in spec.emitter.depth:
        _check_well(spec, depth)
    if spec.crystal:
        check_crystal(spec, spec.crystal)
    if spec.mesa:
        check_mesa(spec, spec.mesa)
    if spec.emitter.area == "cell" and not spec.crystal and (spec.mesa or spec.solids):
        raise SpecError(
            "emitter.area", None, "only a crystal has a cell. Remove this key, or list 'positions'"
        )
    return spec


def _check_stack(spec: Spec) -> None:
    names = spec.layer_names
    for index, layer in enumerate(spec.stack):
        is_half_space = index in (0, len(names) - 1)
        if is_half_space and layer.thickness:
            remedy = (
                "the first and the last layer are half-spaces. Remove the thickness, or add a layer beyond"
            )
            raise Mistake(f"stack.{index}.thickness", None, remedy)
        if is_half_space and layer.coherent is not None:
            remedy = (
                "no light returns from a half-space. Remove this key, or add a thickness and a layer beyond"
            )
            raise Mistake(f"stack.{index}.coherent", None, remedy)
        if not is_half_space and not layer.thickness:
            remedy = "this key is missing. Every layer but the first and the last needs one, such as 100 nm"
            raise Mistake(f"stack.{index}.thickness", None, remedy)
        if names[index] in names[:index]:
            raise Mistake(f"stack.{index}.name", None, "another layer has this name. Give each its own")
    for key, motif in spec.crystal.motifs.items() if spec.crystal else ():
        if motif.layer == names[0] and motif.depth is None and motif.shape != "spheres":
            raise Mistake(f"{key}.depth", None, "this key is missing. An etch into a half-space needs it")
        if motif.layer is not None and motif.layer not in names[:-1]:
            remedy = f"no layer under the top medium has this name. {suggest(motif.layer, names[:-1])}"
            raise Mistake(f"{key}.layer", None, remedy)


def _check_half_spaces(spec: Spec) -> None:
    if not any(is_transparent(spec, spec.stack[end].material) for end in (0, -1)):
        remedy = (
            "the top and the bottom medium both absorb or reflect, so there is no far field. "
            "List the stack from bottom to top, with a transparent medium such as air where the light leaves"
        )
        raise SpecError(f"stack.{len(spec.stack) - 1}.material", None, remedy)


def _check_well(spec: Spec, depth: float) -> None:
    def fault(remedy: str) -> SpecError:
        return SpecError("emitter.depth", f"{depth:g} nm" if len(spec.emitter.depth) > 1 else None, remedy)

    total = -spec.interfaces[0]
    if not 0 < depth < total:
        raise fault(
            f"the dipole is outside the stack's layers. Use more than 0 and less than {total:g} nm; "
            "for a dipole in the substrate, add a layer of the substrate's material"
        )
    index = spec.layer_at(depth)
    material, above = spec.stack[index].material, spec.stack[index + 1].material
    if spec.interfaces[index] == -depth and material != above:
        raise fault(f"the dipole lies on the interface of {material} and {above}. Move it into one of them")
    if central_permittivity(spec, material).real <= 0:
        raise fault(f"the dipole is inside {material}, a metal. Move it into a transparent layer")


def check_measured(measured: Measured, specs: Iterable[Spec]) -> None:
    """The file can be read, and shares some wavelengths with a design."""
    try:
        scan = read_angle_resolved(measured.file.path)
    except DataError as error:
        raise SpecError("figures.measured", None, str(error)) from None
    if not any(scan.within(spec.emitter.emission).wavelength_nm.size > 1 for spec in specs):
        remedy = (
            f"its {scan.wavelength_nm[0]:g} to {scan.wavelength_nm[-1]:g} nm miss the emitter's band. "
            "Give the emitter its 'fwhm' or 'spectrum' there"
        )
        raise SpecError("figures.measured", None, remedy)
