import math

import numpy as np
import pytest
from led_designs import film

from outcouple.workflow.engines.fdtd.grids import open_domain, periodic_domain
from outcouple.workflow.engines.fdtd.media import fitted_device
from outcouple.workflow.validation.cases.led_values import FLAT_STACKS


def domain_of(design, coarsening=1.0):
    return open_domain(design.spec, fitted_device(design.spec), [(0, 0, -100)], coarsening)


@pytest.mark.parametrize("coarsening", [1.0, 1.5, 2.0])
@pytest.mark.parametrize(("lattice", "length"), [("square", 455), ("hexagonal", 455 * math.sqrt(3))])
def test_the_period_is_exact_at_any_cell(lattice, length, coarsening):
    spec = film(crystal={"period": "455 nm", "lattice": lattice, "count": "infinite"}).spec
    domain = periodic_domain(spec, fitted_device(spec), coarsening, from_below=False)
    assert (domain.nx * domain.dx, domain.ny * domain.dy) == pytest.approx((455, length))
    assert 0.9 < max(domain.dx, domain.dy) / (20 * coarsening) <= (1 if coarsening == 1 else 1.1)


@pytest.mark.parametrize("coarsening", [1.0, 1.5])
def test_interfaces_lie_on_nodes_and_steps_grow_smoothly_beyond_them(coarsening):
    stack = [("sapphire", None), ("GaN", 437), ("ITO", 63), ("air", None)]
    domain = domain_of(film(stack=stack, simulation={"cell_z": "8 nm"}), coarsening)
    z, steps = np.array(domain.z), np.diff(domain.z)
    assert {-500, -63, 0} <= set(domain.z)
    assert steps[(z[:-1] >= -500) & (z[:-1] < 0)].max() <= 8 * coarsening * (1 if coarsening == 1 else 1.1)
    assert np.abs(np.log(steps[1:] / steps[:-1])).max() < 0.15 * coarsening
    assert steps[-domain.top_absorber - 1 :] == pytest.approx(16 * coarsening)
    assert domain.dx == 20 * coarsening


def test_an_opaque_mirror_ends_in_a_wall_from_which_nothing_comes_back():
    design = film(10, stack=FLAT_STACKS["mirror"][0])
    domain = domain_of(design)
    decay = 2 * np.pi / 460 * np.sqrt(fitted_device(design.spec).materials[0].permittivity(460)).imag
    assert domain.bottom_absorber == 0
    assert 1e-5 < np.exp(-2 * decay * (-400 - domain.z[0])) < 1e-4


def test_the_wall_stays_within_a_mirror_that_is_only_just_opaque():
    domain = domain_of(film(10, stack=[("sapphire", None), ("silver", 115), ("GaN", 400), ("air", None)]))
    assert domain.bottom_absorber == 0
    assert -515 <= domain.z[0] <= -500


def test_a_thin_mirror_lets_light_through_to_the_absorber():
    assert domain_of(
        film(stack=[("sapphire", None), ("silver", 40), ("GaN", 400), ("air", None)])
    ).bottom_absorber


def test_the_grid_holds_all_that_is_not_flat():
    spheres = {"shape": "spheres", "fill": "silver", "radius": "60 nm", "depth": None}
    assert domain_of(film(crystal=spheres)).core[1] > 120
    deep = domain_of(film(crystal={"depth": "700 nm"}))
    assert deep.core[0] < -700
    assert (deep.nx // 2 - deep.side_absorber) * deep.dx > 2 * 400 + 120 + 460 / 4
