"""Sizes past which a geometry is refused, all well above real use."""

from outcouple.geometry.errors import GeometryError

MAX_INSTANCES = 250_000  # holes, pillars or particles in a scene
MAX_TRIANGLES = 2_000_000  # in one file
MAX_BODIES = 10_000  # separate pieces in one file
MAX_FILE_BYTES = 256 * 2**20
MAX_MESHING_SECONDS = 120  # for gmsh to read and mesh one file


def check_instances(count: int) -> None:
    if count > MAX_INSTANCES:
        raise GeometryError(
            f"{count:,} holes or other solids are more than the limit of {MAX_INSTANCES:,}. "
            "Use fewer, or an infinite crystal."
        )


def check_triangles(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise GeometryError(
            f"it has {count:,} triangles, more than the limit of {MAX_TRIANGLES:,}. Export a coarser mesh."
        )


def check_bodies(count: int) -> None:
    if count > MAX_BODIES:
        raise GeometryError(
            f"it has {count:,} separate pieces, more than the limit of {MAX_BODIES:,}. Export fewer."
        )
