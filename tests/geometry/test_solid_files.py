"""Users' own solids: each format, the ways in which files are untidy, and those that are refused."""

import re
import struct

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scenes import OTHER, frustum, full_arrays, grid_over, painted, voxels_of

from outcouple.geometry import Block, GeometryError, SolidFile, clearance, limits, region_at
from outcouple.geometry.gmsh_session import gmsh_session

QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def cuboid(low, high):
    corners = np.where(np.indices((2, 2, 2)).reshape(3, -1).T, high, low).astype(float)
    return corners[[face for a, b, c, d in QUADS for face in ((a, b, c), (a, c, d))]]


def tilted_cube():
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))
    return cuboid([-50] * 3, [50] * 3) @ rotation + (0, 0, 100)


def binary_stl(triangles):
    records = b"".join(struct.pack("<12fH", 0, 0, 0, *triangle.ravel(), 0) for triangle in triangles)
    return b"solid, though binary".ljust(80) + struct.pack("<I", len(triangles)) + records


def text_stl(triangles):
    loops = ("".join("vertex {} {} {}\n".format(*corner) for corner in triangle) for triangle in triangles)
    facets = "".join(f"facet normal 0 0 0\n outer loop\n{loop} endloop\nendfacet\n" for loop in loops)
    return f"solid part\n{facets}endsolid part\n".encode()


def saved(folder, name, contents):
    path = folder / name
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def volume_of(shape, folder):
    return voxels_of(painted(shape), grid_over(), folder).volumes()[OTHER]


def two_blocks(path, tagged, version=4.1):
    """A mesh of tetrahedra: blocks of 60 x 50 x 40 and 30 x 50 x 40 that share a face."""
    with gmsh_session() as gmsh:
        blocks = [(3, gmsh.model.occ.addBox(x, 0, 0, width, 50, 40)) for x, width in ((0, 60), (60, 30))]
        gmsh.model.occ.fragment(blocks[:1], blocks[1:])
        gmsh.model.occ.synchronize()
        for name, volumes in tagged.items():
            gmsh.model.addPhysicalGroup(3, volumes, name=name)
        gmsh.option.setNumber("Mesh.SaveAll", version > 4)
        gmsh.option.setNumber("Mesh.MshFileVersion", version)
        gmsh.model.mesh.generate(3)
        gmsh.write(str(path))
    return path


def test_an_stl_in_microns_gives_the_voxels_of_the_same_block(tmp_path):
    low, high = (-100, -73.1, 0), (100, 60, 200)
    path = saved(tmp_path, "pièce 1.STL", binary_stl(cuboid(low, high) / 1000))
    shapes = SolidFile.open(path, 1000), Block(low=low, high=high)
    for own, built in zip(
        *(full_arrays(voxels_of(painted(s), grid_over(), tmp_path)) for s in shapes), strict=True
    ):
        np.testing.assert_array_equal(own, built)


@pytest.mark.parametrize("flipped", [slice(None), slice(0, None, 3)])
def test_flipped_normals_give_the_same_voxels(flipped, tmp_path):
    triangles = tilted_cube()
    tidy = SolidFile.open(saved(tmp_path, "tidy.stl", text_stl(triangles)), 1)
    triangles[flipped] = triangles[flipped, ::-1]
    untidy = SolidFile.open(saved(tmp_path, "untidy.stl", text_stl(triangles[::-1])), 1)
    np.testing.assert_array_equal(untidy.bodies(), tidy.bodies())
    assert painted(untidy).fingerprint() == painted(tidy).fingerprint()
    assert volume_of(untidy, tmp_path) == pytest.approx(100**3, rel=1e-4)


def test_text_as_exporters_write_it(tmp_path):
    text = text_stl(tilted_cube())
    untidy = b"\xef\xbb\xbf" + text.upper().replace(b"\n", b"\r\n\r\n\t")
    assert (
        len({SolidFile.open(saved(tmp_path, f"{n}.stl", t), 1).digest for n, t in enumerate((text, untidy))})
        == 1
    )


@pytest.mark.parametrize(
    ("blocks", "volume"),
    [
        pytest.param([([0] * 3, [99] * 3), ([10] * 3, [60] * 3)], 99**3 - 50**3, id="cavity"),
        pytest.param(
            [([0] * 3, [99] * 3), ([10] * 3, [60] * 3), ([20] * 3, [41] * 3)],
            99**3 - 50**3 + 21**3,
            id="island",
        ),
        pytest.param([([0] * 3, [50] * 3), ([25] * 3, [75] * 3)], 2 * 50**3 - 25**3, id="overlapping"),
        pytest.param([([0] * 3, [50] * 3), ([50, 50, 0], [100, 100, 50])], 2 * 50**3, id="sharing an edge"),
        pytest.param([([0] * 3, [50] * 3), ([50, 0, 0], [100, 50, 50])], 2 * 50**3, id="sharing a face"),
        pytest.param([([0] * 3, [50] * 3)] * 2, 50**3, id="written twice"),
    ],
)
def test_several_surfaces_in_one_file(blocks, volume, tmp_path):
    triangles = np.concatenate([cuboid(*block) for block in blocks])
    triangles[::5] = triangles[::5, ::-1]
    shape = SolidFile.open(saved(tmp_path, "parts.stl", binary_stl(triangles)), 1)
    assert volume_of(shape, tmp_path) == pytest.approx(volume, rel=1e-5)


def test_points_in_a_solid_with_a_cavity(tmp_path):
    triangles = np.concatenate([cuboid([20] * 3, [120] * 3), cuboid([60] * 3, [80] * 3)])
    scene = painted(SolidFile.open(saved(tmp_path, "hollow.stl", binary_stl(triangles)), 1))
    points = [(30, 30, 30), (70, 70, 70), (150, 70, 70)]
    assert list(region_at(scene, points) == OTHER) == [True, False, False]
    assert clearance(scene, points) == pytest.approx([10, 10, 30])


def half_ball_in_step(folder, unit, scale=1.0):
    """Of radius 9 × `scale`. `unit` is the prefix of a metre, or the name of a unit with its size in mm."""
    path = folder / "lens.step"
    with gmsh_session() as gmsh:
        gmsh.model.occ.addSphere(0, 0, 10, 9, angle1=0)
        gmsh.model.occ.synchronize()
        gmsh.write(str(path))
    text, millimetre = path.read_text(), "( LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT(.MILLI.,.METRE.) );"
    assert millimetre in text
    declared = millimetre.replace(".MILLI.", str(unit))
    if isinstance(unit, tuple):
        declared = f"""( CONVERSION_BASED_UNIT ( '{unit[0]}', #901 ) LENGTH_UNIT ( ) NAMED_UNIT ( #903 ) );
            /* the unit's size; in mm */
            #901 = LENGTH_MEASURE_WITH_UNIT( LENGTH_MEASURE( {unit[1]} ), #902 );
            #902 = {millimetre}
            #903 = DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.);"""
    lengths = r"(?s)(CARTESIAN_POINT\('',\([^,]*,[^,)]*,|SPHERICAL_SURFACE|CIRCLE|LENGTH_MEASURE).*?;"

    def scaled(entity):
        return re.sub(r"-?\d+\.\d*(E[-+]\d+)?", lambda own: f"{float(own[0]) * scale:.12E}", entity[0])

    path.write_text(re.sub(lengths, scaled, text).replace(millimetre, declared))
    return path


@pytest.mark.parametrize(
    "unit", [".MILLI.", "$", ".NANO.", ("MICRON", "1.E-3"), ("METRE", "1000."), ("MIL", "0.0254")], ids=str
)
def test_the_stated_unit_applies_to_the_numbers_in_a_step_file(unit, tmp_path):
    shape = SolidFile.open(half_ball_in_step(tmp_path, unit), 10)
    assert volume_of(shape, tmp_path) == pytest.approx(2 / 3 * np.pi * 90**3, rel=2e-3)


def test_a_drawing_in_metres_is_read_or_refused_by_its_cause(tmp_path):
    shape = SolidFile.open(half_ball_in_step(tmp_path, "$", 1e-8), 1e9)
    assert volume_of(shape, tmp_path) == pytest.approx(2 / 3 * np.pi * 90**3, rel=2e-3)
    cone = "Cone(1) = {0, 0, 0, 0, 0, 200e-9, 150e-9, 50e-9};"
    ring = """Cylinder(1) = {0, 0, 0, 0, 0, 5e-7, 5e-7}; Cylinder(2) = {0, 0, 0, 0, 0, 5e-7, 4.2e-7};
        BooleanDifference(3) = {Volume{1}; Delete;}{Volume{2}; Delete;};"""
    for script in (cone, ring):
        with pytest.raises(GeometryError, match="draw in µm or nm"):
            SolidFile.open(saved(tmp_path, "solid.geo", f'SetFactory("OpenCASCADE"); {script}'), 1e9)


def test_a_ball_of_the_built_in_kernel(tmp_path):
    script = """r = 90e-9;
        Point(1) = {0, 0, 0}; Point(2) = {r, 0, 0}; Point(3) = {0, r, 0}; Point(4) = {0, 0, r};
        Circle(1) = {2, 1, 3}; Circle(2) = {3, 1, 4}; Circle(3) = {4, 1, 2};
        Curve Loop(1) = {1, 2, 3}; Surface(1) = {1};
        For i In {1:3}
          Rotate {{0, 0, 1}, {0, 0, 0}, i * Pi / 2} { Duplicata { Surface{1}; } }
        EndFor
        Rotate {{1, 0, 0}, {0, 0, 0}, Pi} { Duplicata { Surface{:}; } }
    """
    (triangles,) = SolidFile.open(saved(tmp_path, "ball.geo", script), 1e9).bodies()
    assert np.linalg.det(triangles).sum() / 6 == pytest.approx(4 / 3 * np.pi * 90**3, rel=2e-3)


def test_a_script_with_overlapping_volumes(tmp_path):
    script = """SetFactory("OpenCASCADE");
        Cylinder(1) = {0, 0, 0.1, 0, 0, 0.07, 0.1};
        Cylinder(2) = {0, 0, 0.13, 0, 0, 0.07, 0.1};
    """
    shape = SolidFile.open(saved(tmp_path, "rod.geo", script), 1000)
    own, built = (voxels_of(painted(s), grid_over(), tmp_path) for s in (shape, frustum()))
    assert own.volumes()[OTHER] == pytest.approx(np.pi * 100**3, rel=2e-3)
    np.testing.assert_allclose(full_arrays(own)[0], full_arrays(built)[0], atol=0.01)


@pytest.mark.parametrize("version", [2.2, 4.1])
def test_a_group_is_chosen_from_a_mesh(version, tmp_path):
    path = two_blocks(tmp_path / "blocks.msh", {"wide": [1], "narrow": [2]}, version)
    assert volume_of(SolidFile.open(path, 1, "narrow"), tmp_path) == pytest.approx(30 * 50 * 40, rel=1e-5)


def test_the_volumes_of_one_group_are_one_solid(tmp_path):
    path = two_blocks(tmp_path / "blocks.msh", {"both": [1, 2]})
    assert volume_of(SolidFile.open(path, 1), tmp_path) == pytest.approx(90 * 50 * 40, rel=1e-5)


@pytest.mark.parametrize(
    ("tagged", "group", "cause"),
    [
        ({"wide": [1]}, "wide", r"untagged volumes \(2\)"),
        ({}, None, r"untagged volumes \(1, 2\)"),
        ({"wide": [1], "narrow": [2]}, None, "several physical volumes.*wide, narrow"),
        ({"wide": [1], "narrow": [2]}, "thin", "no physical group 'thin'.*wide, narrow"),
    ],
)
def test_a_mesh_that_leaves_the_solid_in_doubt_is_refused(tagged, group, cause, tmp_path):
    with pytest.raises(GeometryError, match=f"blocks.msh: .*{cause}"):
        SolidFile.open(two_blocks(tmp_path / "blocks.msh", tagged), 1, group)


SHEET = 'SetFactory("OpenCASCADE");\nRectangle(1) = {0, 0, 0, 10, 10};\n'
REFUSED = {
    "open.stl": (binary_stl(tilted_cube()[1:]), "surface is open: 3 edges"),
    "cut.stl": (binary_stl(tilted_cube())[:-7], "not a whole STL"),
    "cut-text.stl": (text_stl(tilted_cube())[:-200], "not a whole STL"),
    "empty.stl": (b"", "not a whole STL"),
    "nan.stl": (binary_stl(tilted_cube() * np.nan), "not numbers"),
    "tiny.stl": (binary_stl(tilted_cube() * 1e-9), "no volume. Check its unit"),
    "junk.step": ("Point(1) = {0, 0, 0};", "not a STEP file"),
    "cut.step": ("ISO-10303-21;\nHEADER;", "cannot use it as a STEP"),
    "junk.msh": ("Point(1) = {0, 0, 0};", "not a .msh file"),
    "cut.msh": ("$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Nodes\n3 9 1", "cannot use it as a .msh"),
    "junk.geo": ("this is no script", "cannot use it as a .geo"),
    "empty.geo": ("// nothing yet\n", "holds no solid"),
    "exits.geo": ("Exit;\n", "remove any Exit"),
    "sheet.geo": (SHEET, "surface is open"),
    "part.obj": ("v 0 0 0", "not a format for solids"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_by_name(name, tmp_path, capfd):
    contents, cause = REFUSED[name]
    with pytest.raises(GeometryError, match=f"{name}: .*{cause}"):
        SolidFile.open(saved(tmp_path, name, contents), 1)
    assert capfd.readouterr() == ("", "")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(GeometryError, match=r"absent\.stl: there is no such file"):
        SolidFile.open(tmp_path / "absent.stl", 1)


def test_a_file_that_changes_after_its_check_is_noticed(tmp_path):
    shape = SolidFile.open(saved(tmp_path, "part.stl", text_stl(tilted_cube())), 1)
    saved(tmp_path, "part.stl", text_stl(cuboid([0] * 3, [9] * 3)))
    with pytest.raises(GeometryError, match="has changed"):
        shape.bounds()


@pytest.mark.parametrize(
    ("limit", "value", "name", "contents"),
    [
        ("MAX_TRIANGLES", 11, "a.stl", binary_stl(tilted_cube())),
        ("MAX_TRIANGLES", 11, "a.stl", text_stl(tilted_cube())),
        ("MAX_FILE_BYTES", 100, "a.stl", text_stl(tilted_cube())),
        ("MAX_BODIES", 1, "a.stl", binary_stl(np.concatenate([tilted_cube(), tilted_cube() + 500]))),
        ("MAX_MESHING_SECONDS", 0.01, "a.geo", SHEET),
    ],
    ids=["binary triangles", "text triangles", "bytes", "bodies", "time"],
)
def test_limits(limit, value, name, contents, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(GeometryError, match="the limit of"):
        SolidFile.open(saved(tmp_path, name, contents), 1)


@settings(
    max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(
    write=st.sampled_from([binary_stl, text_stl]),
    start=st.floats(0, 1),
    cut=st.integers(0, 60),
    junk=st.binary(max_size=8),
)
def test_a_damaged_stl_is_read_right_or_refused(write, start, cut, junk, tmp_path_factory):
    whole = write(tilted_cube())
    at = int(start * len(whole))
    path = saved(tmp_path_factory.mktemp("damaged"), "part.stl", whole[:at] + junk + whole[at + cut :])
    try:
        (body,) = SolidFile.open(path, 1).bodies()
    except GeometryError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert np.linalg.det(body).sum() / 6 == pytest.approx(100**3, rel=1e-4)
