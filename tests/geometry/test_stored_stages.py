"""The mesh file, the voxel file, and the medium that the solver reads from it."""

import importlib
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from scenes import AIR, FILM, STACK, frustum, full_arrays, grid_over, painted, voxels_of

from outcouple.geometry import (
    Block,
    GeometryError,
    Sphere,
    Voxels,
    build_mesh,
    check_gmsh,
    read_surfaces,
    voxelize,
)
from outcouple.geometry.voxelizing import voxels as voxel_file
from outcouple.solver.materials import Material, Pole
from outcouple.solver.yee.smoothing import smoothed_weights

MATERIALS = [Material(3.2), Material(6.0), Material(), Material(3.7, poles=(Pole(2e-3, 0, 1e-4),))]
PARTICLE = painted(Sphere(radius=70), offsets=[(13, -40, 180)])


def test_the_mesh_holds_the_layers_and_is_reproducible_off_the_main_thread(tmp_path):
    scene = painted(frustum(radius_bottom=60))
    build_mesh(scene, tmp_path / "a.msh")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(build_mesh, scene, tmp_path / "b.msh").result()
    assert (tmp_path / "a.msh").read_bytes() == (tmp_path / "b.msh").read_bytes()
    assert read_surfaces(tmp_path / "a.msh").interfaces == STACK.interfaces
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.msh", "b.msh"]


@pytest.mark.parametrize("kept", [0, 0.1, 0.6, 0.9999])
def test_truncated_files_are_noticed(kept, tmp_path, capfd):
    voxels = voxels_of(painted(frustum()), grid_over(), tmp_path)
    for path, read in ((next(tmp_path.glob("*.msh")), read_surfaces), (voxels.path, Voxels.open)):
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
        with pytest.raises(GeometryError, match=path.name):
            read(path)
    assert capfd.readouterr() == ("", "")


def test_another_format_version_is_refused(tmp_path):
    path = voxels_of(painted(frustum()), grid_over(), tmp_path).path
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(GeometryError, match="format 1"):
        Voxels.open(path)


def test_the_mesh_of_another_scene_is_refused(tmp_path):
    build_mesh(painted(frustum(90)), tmp_path / "a.msh")
    with pytest.raises(GeometryError, match="another scene"):
        voxelize(painted(frustum(91)), read_surfaces(tmp_path / "a.msh"), grid_over(), tmp_path / "a.h5")


@pytest.mark.parametrize("block_bytes", [voxel_file.BLOCK_BYTES, 5000])
def test_the_medium_is_the_smoothed_voxels(block_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(voxel_file, "BLOCK_BYTES", block_bytes)
    voxels = voxels_of(PARTICLE, grid_over(), tmp_path)
    expected = smoothed_weights(*voxels.rows(np.arange(voxels.row_count)), MATERIALS, 460)
    table, place = voxels.medium(MATERIALS, 460).rows(voxels.row_of[::3])
    np.testing.assert_allclose(table[place], expected[voxels.row_of[::3]], atol=1e-6)


def test_a_large_medium_reads_only_the_rows_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(voxel_file, "BLOCK_BYTES", 5000)
    voxels, read, rows = voxels_of(PARTICLE, grid_over(), tmp_path), [], Voxels.rows
    monkeypatch.setattr(Voxels, "rows", lambda self, numbers: read.extend(numbers) or rows(self, numbers))
    voxels.medium(MATERIALS, 460).rows(voxels.row_of[8])
    assert read == sorted(set(voxels.row_of[8]))


def test_a_thin_layer_is_in_parallel_along_it_and_in_series_across_it(tmp_path):
    scene = painted(Block(low=(-999, -999, 41), high=(999, 999, 46)), AIR)
    medium = voxels_of(scene, grid_over(), tmp_path).medium(MATERIALS[:3], 460)
    eps = [m.eps_inf for m in medium.materials] @ medium.weights[medium.row_of[3, 7]][:, :, 3].T
    assert eps == pytest.approx([0.25 + 0.75 * 6, 0.25 + 0.75 * 6, 1 / (0.25 + 0.75 / 6)], rel=1e-5)


def test_sections(tmp_path):
    voxels = voxels_of(PARTICLE, grid_over(), tmp_path)
    fill, _ = full_arrays(voxels)
    np.testing.assert_array_equal(voxels.section("x", 5), fill[0, :, 10])
    np.testing.assert_array_equal(voxels.section("y", -35), fill[1, :, :, 8])
    np.testing.assert_array_equal(voxels.section(2, 170), fill[2, :, :, :, 13])
    assert voxels.section("z", 170)[FILM, 0, 0] == 1


def test_a_missing_system_library_gives_the_line_to_type(monkeypatch):
    def fail(name):
        raise OSError("libGLU.so.1: cannot open shared object file")

    with monkeypatch.context() as patch, pytest.raises(GeometryError) as refusal:
        patch.setattr(importlib, "import_module", fail)
        check_gmsh()
    assert "libGLU.so.1" in str(refusal.value)
    assert str(refusal.value).splitlines()[-1].split()[:5] == [
        "sudo",
        "apt-get",
        "install",
        "-y",
        "libglu1-mesa",
    ]
