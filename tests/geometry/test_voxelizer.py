"""Fill fractions and normals, against closed forms, point sampling and symmetries."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import (
    AIR,
    FILM,
    OTHER,
    STACK,
    SUBSTRATE,
    frustum,
    frustum_volume,
    full_arrays,
    grid_over,
    painted,
    voxels_of,
)

from outcouple.geometry import (
    Block,
    Coat,
    Layers,
    Scene,
    Solid,
    Sphere,
    lattice_offsets,
    mesa_scene,
    periodic_offsets,
    region_at,
    unit_cell,
)
from outcouple.solver.materials import Material
from outcouple.solver.yee.grid import Grid


@pytest.mark.parametrize(
    "shape",
    [
        frustum(),  # both faces on node planes
        frustum(bottom=0),  # exactly as deep as its layer
        frustum(bottom=110),  # on a plane of cell centres
        frustum(93.7, bottom=-33.3, top=171.9),
        frustum(7, bottom=101, top=104),  # smaller than a cell
        frustum(radius_bottom=40),
        frustum(radius_bottom=0),
        frustum(0, radius_bottom=130),
        frustum(outline="square"),
        frustum(87.1, radius_bottom=131.3, outline="square"),
    ],
)
def test_volume_of_a_frustum(shape, tmp_path):
    volume = voxels_of(painted(shape), grid_over(), tmp_path).volumes()[OTHER]
    assert volume == pytest.approx(frustum_volume(shape), rel=2e-4 if shape.outline == "round" else 1e-6)


@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(offset=st.tuples(*[st.floats(-30, 30)] * 3), seed=st.integers(0, 99))
def test_volume_of_a_sphere_anywhere_on_an_uneven_grid(offset, seed, tmp_path_factory):
    grid = Grid(*np.cumsum(np.random.default_rng(seed).uniform(12, 30, (3, 24)), axis=1) - 160)
    voxels = voxels_of(painted(Sphere(radius=80), offsets=[offset]), grid, tmp_path_factory.mktemp("sphere"))
    assert voxels.volumes()[OTHER] == pytest.approx(4 / 3 * np.pi * 80**3, rel=1e-3)
    np.testing.assert_allclose(full_arrays(voxels)[0].sum(axis=1), 1, atol=3e-6)


def test_flat_layers_on_a_graded_grid(tmp_path):
    grid = Grid([0, 10, 20], [0, 10], [-50, -10, 0, 30, 190, 230, 300])
    fill, normal_squared = (
        a[..., 0, 0, :] for a in full_arrays(voxels_of(Scene(layers=STACK), grid, tmp_path))
    )
    np.testing.assert_allclose(fill[0, FILM], [0, 0, 15 / 20, 1, 90 / 100, 0], atol=1e-6)
    np.testing.assert_allclose(fill[2, FILM], [0, 0, 1, 1, 10 / 40, 0], atol=1e-6)
    np.testing.assert_array_equal(normal_squared[:2], 0)
    np.testing.assert_array_equal(normal_squared[2], [0, 0, 0, 0, 1, 0])


def test_a_hole_as_deep_as_its_layer_leaves_none_of_it(tmp_path):
    layers = Layers(interfaces=(3.3, 207.1), regions=STACK.regions)
    scene = painted(frustum(bottom=3.3, top=207.1), AIR, layers=layers)
    fill, _ = full_arrays(voxels_of(scene, grid_over(), tmp_path))
    assert not fill[:, FILM, 7:13, 7:13].any()
    assert fill[2, SUBSTRATE, 10, 10, 5] == pytest.approx(3.3 / 20, abs=1e-6)


def test_only_faces_between_different_regions_have_normals(tmp_path):
    """In the rim cell of a square hole's mouth, the film shows a wall and a top of known areas."""
    layers = Layers(interfaces=(0, 210), regions=STACK.regions)
    scene = painted(frustum(100, top=210, outline="square"), AIR, layers=layers)
    fill, normal_squared = full_arrays(voxels_of(scene, grid_over(), tmp_path))
    assert (fill[2, AIR, 10, 10, 15], normal_squared[2, 10, 10, 15]) == (1, 0)
    # The box of Ez is centred on the edge, so a quarter of it is film, with a wall and a top alike.
    assert (fill[2, FILM, 15, 10, 15], normal_squared[2, 15, 10, 15]) == (0.25, 0.5)


def test_normals_of_a_sphere_are_radial(tmp_path):
    grid = grid_over(180, 10, (-180, 180))
    fill, normal_squared = full_arrays(
        voxels_of(painted(Sphere(radius=150), 1, layers=Layers()), grid, tmp_path)
    )
    for c in range(3):
        position = np.array(np.meshgrid(*(grid.coordinates(c, a) for a in range(3)), indexing="ij"))
        cut = (fill[c, 1] > 0.01) & (fill[c, 1] < 0.99)
        radial = position[c, cut] ** 2 / (position[:, cut] ** 2).sum(axis=0)
        assert abs(normal_squared[c, cut] - radial).max() < 0.03


def test_the_permittivity_follows_the_radius_smoothly(tmp_path):
    """Steps of a tenth of a cell, through radii that touch a node and a cell centre."""
    materials = [Material(n**2) for n in (1.78, 2.45, 1.0)]
    sums, maps = [], []
    for radius in np.arange(96, 115, 2.0):
        medium = voxels_of(painted(frustum(radius), AIR), grid_over(), tmp_path).medium(materials, 460)
        maps.append(np.einsum("xzcmy,m->xzcy", medium.weights[medium.row_of], [m.eps_inf for m in materials]))
        sums.append(maps[-1].sum(dtype=float))
    steps = np.diff(sums)
    assert np.all(steps < 0)
    assert abs(np.diff(steps) / steps[1:]).max() < 0.25
    # The harmonic mean is the steepest: a tenth of air takes ε from 6 to 4.
    assert abs(np.diff(maps, axis=0)).max() < 2.1


SYMMETRIC = {
    "holes": painted(frustum(50, radius_bottom=30), AIR, lattice_offsets("square", 130, 3)),
    "sphere": painted(Sphere(radius=111), offsets=[(0, 0, 150)]),
    "round mesa": mesa_scene(
        STACK, "round", 200, 130, 15, [Coat(region=3, thickness=7), Coat(region=4, thickness=30)]
    ),
    "square mesa": mesa_scene(STACK, "square", 200, 130, 15, [Coat(region=3, thickness=7, on_top=True)]),
    "upright mesa": mesa_scene(STACK, "square", 200, 200, 0, [Coat(region=3, thickness=10, on_floor=False)]),
}


@pytest.mark.parametrize("name", SYMMETRIC)
def test_voxels_have_the_symmetries_of_the_scene(name, tmp_path):
    scene, grid = SYMMETRIC[name], grid_over()
    assert scene.symmetries() == {"x", "y", "xy"}
    whole = full_arrays(voxels_of(scene, grid, tmp_path))
    quarter = Grid(grid.nodes[0][10:], grid.nodes[1][10:], grid.nodes[2])
    for values, part in zip(whole, full_arrays(voxels_of(scene, quarter, tmp_path)), strict=True):
        np.testing.assert_allclose(part, values[..., 10:, 10:, :], atol=2e-6)
        np.testing.assert_allclose(values[[1, 0, 2]].swapaxes(-3, -2), values, atol=1e-5)
        np.testing.assert_allclose(values[0, ..., ::-1, :, :], values[0], atol=1e-5)
        np.testing.assert_allclose(values[1:, ..., :0:-1, :, :], values[1:, ..., 1:, :, :], atol=1e-5)


def test_the_size_of_the_domain_changes_no_voxel(tmp_path):
    scene = painted(frustum(455 * 0.3), AIR, lattice_offsets("square", 455, 3))
    step, z = 455 / 23, np.arange(-40, 260, 20.0)
    small, large = (
        full_arrays(voxels_of(scene, Grid(*[np.linspace(-n * step, n * step, 2 * n + 1)] * 2, z), tmp_path))
        for n in (30, 37)
    )
    for inner, outer in zip(small, large, strict=True):
        np.testing.assert_array_equal(inner, outer[..., 7:-7, 7:-7, :])


@pytest.mark.parametrize("lattice", ["square", "hexagonal"])
@pytest.mark.parametrize("start", [0, -0.5])
def test_a_periodic_cell_holds_its_share_of_holes(lattice, start, tmp_path):
    hole = frustum(220)  # nearly touching its neighbours
    x, y = ((start + np.linspace(0, 1, 24)) * side for side in unit_cell(lattice, 455))
    voxels = voxels_of(
        painted(hole, offsets=periodic_offsets(lattice, 455, 220)), Grid(x, y, [0, 150, 300]), tmp_path
    )
    holes = 2 if lattice == "hexagonal" else 1
    assert voxels.volumes()[OTHER] == pytest.approx(holes * frustum_volume(hole), rel=2e-4)


def test_overlapping_holes_count_once(tmp_path):
    radius, apart = 100, 130
    lens = 2 * radius**2 * np.arccos(apart / 2 / radius) - apart / 2 * np.sqrt(4 * radius**2 - apart**2)
    scene = painted(frustum(radius), offsets=[(-62, 3, 0), (68, 3, 0)])
    volume = voxels_of(scene, grid_over(), tmp_path).volumes()[OTHER]
    assert volume == pytest.approx((2 * np.pi * radius**2 - lens) * 100, rel=5e-4)


def test_a_solid_painted_over_its_twin_leaves_nothing_of_it(tmp_path):
    shape = frustum(93, 37, 177, radius_bottom=120)
    both = Scene(
        layers=STACK, solids=(Solid(shape=shape, region=SUBSTRATE), Solid(shape=shape, region=OTHER))
    )
    for twice, once in zip(
        *(full_arrays(voxels_of(s, grid_over(), tmp_path)) for s in (both, painted(shape))), strict=True
    ):
        np.testing.assert_allclose(twice, once, atol=2e-6)


@pytest.mark.parametrize("outline", ["round", "square"])
@pytest.mark.parametrize("angle", [0, 20, -10])
def test_coats_thinner_than_a_cell_keep_their_volumes(outline, angle, tmp_path):
    coats = [
        Coat(region=3, thickness=4, on_top=True, on_floor=False),
        Coat(region=4, thickness=3, on_floor=False),
    ]
    scene = mesa_scene(STACK, outline, 203, 150, angle, coats)
    mirror, passivation, mesa = (frustum_volume(solid.shape) for solid in scene.solids)
    volumes = voxels_of(scene, grid_over(), tmp_path).volumes()
    assert volumes[3:] == pytest.approx([passivation - mesa, mirror - passivation], rel=2e-3)
    assert volumes[FILM] == pytest.approx(400**2 * 50 + mesa, rel=2e-4)


def test_pillars_keep_the_layers_that_they_are_etched_from(tmp_path):
    patch = Solid(shape=Block(low=(-163, -163, -50), high=(163, 163, 200)), region=AIR)
    pillars = Solid(shape=frustum(40, bottom=-50), region=STACK, offsets=lattice_offsets("square", 100, 3))
    volumes = voxels_of(Scene(layers=STACK, solids=(patch, pillars)), grid_over(), tmp_path).volumes()
    standing = 400**2 - 326**2 + 9 * np.pi * 40**2
    assert volumes[:2] == pytest.approx([400**2 * 50 + standing * 50, standing * 200], rel=1e-4)


def test_a_crowded_scene_agrees_with_point_sampling(tmp_path):
    solids = (
        Solid(
            shape=frustum(60, 20, 230, radius_bottom=90, outline="square"), region=3, offsets=[(11, -7, 0)]
        ),
        Solid(shape=Sphere(radius=55), region=4, offsets=[(70, 20, 190), (-40, -80, 10)]),
        Solid(shape=frustum(35, -30, 160), region=STACK, offsets=[(60, 40, 0)]),
    )
    scene, grid = Scene(layers=STACK, solids=solids), grid_over(140, z=(-60, 260))
    fill, _ = full_arrays(voxels_of(scene, grid, tmp_path))
    random = np.random.default_rng(1)
    samples = (np.indices((16, 16, 16)).reshape(3, -1).T + random.random((16**3, 3))) * 20 / 16 - 10
    for c in range(3):
        for cell in random.permutation(np.argwhere(fill[c].max(axis=0) < 1))[:60]:
            regions = region_at(
                scene, samples + np.array([grid.coordinates(c, a)[cell[a]] for a in range(3)])
            )
            sampled = np.bincount(regions, minlength=5) / len(samples)
            np.testing.assert_allclose(fill[c, :, *cell], sampled, atol=0.03)


def test_a_crystal_has_no_more_rows_than_its_unit_cell(tmp_path):
    step, z = 455 / 23, np.arange(-40, 260, 20.0)
    grid = Grid(*[np.arange(-120, 121) * step] * 2, z)
    column = [offset for offset in lattice_offsets("square", 455, 9) if offset[0] == 0]
    one, nine = (
        voxels_of(painted(frustum(137), AIR, offsets), grid, tmp_path).row_count
        for offsets in (column, lattice_offsets("square", 455, 9))
    )
    assert nine == one


def test_a_billion_cells_take_little_memory(tmp_path):
    script = f"""
import numpy as np
from outcouple.geometry import *
from outcouple.solver.yee.grid import Grid
hole = Frustum(z_bottom=-200, z_top=0, radius_bottom=120, radius_top=120)
holes = Solid(shape=hole, region=2, offsets=lattice_offsets("square", 400, 49))
scene = Scene(layers=Layers(interfaces=(0,), regions=(0, 1)), solids=(holes,))
build_mesh(scene, {str(tmp_path / "a.msh")!r})
grid = Grid.uniform((2000, 2000, 250), 10.0)
voxels = voxelize(scene, read_surfaces({str(tmp_path / "a.msh")!r}), grid, {str(tmp_path / "a.h5")!r})
print(voxels.volumes()[2], next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    volume, peak_kb = map(float, output.stdout.split())
    assert volume == pytest.approx(49**2 * np.pi * 120**2 * 200, rel=2e-4)
    assert peak_kb < 700_000
