"""Reading and checking a user's solid. Whatever is wrong, one `GeometryError` names the file."""

import hashlib
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from outcouple.geometry import limits
from outcouple.geometry.errors import GeometryError
from outcouple.geometry.gmsh_session import check_gmsh
from outcouple.geometry.solid_files.orientation import closed_bodies
from outcouple.solver.arrays import Floats

FORMATS = {".step": "STEP", ".stp": "STEP", ".stl": "STL", ".geo": ".geo", ".msh": ".msh"}
# gmsh runs whatever it does not recognise as a script, so nothing reaches it without its format's signature.
SIGNATURES = {"STEP": b"ISO-10303-21", ".msh": b"$MeshFormat"}
STL_HEADER_BYTES, STL_TRIANGLE_BYTES = 84, 50


def read_bodies(path: Path, unit_nm: float, group: str | None) -> tuple[tuple[Floats, ...], str]:
    """The solid's bodies in nm, and their hash. A file is read once, for as long as it does not change."""
    try:
        if not path.is_file():
            raise GeometryError("there is no such file. Check the path.")
        status = path.stat()
        if status.st_size > limits.MAX_FILE_BYTES:
            raise GeometryError(
                f"it takes {status.st_size / 2**20:,.0f} MiB, more than the limit of "
                f"{limits.MAX_FILE_BYTES // 2**20} MiB. Export a coarser mesh."
            )
        return _read(path, unit_nm, group, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except OSError as error:
        raise GeometryError(f"{path}: it cannot be read ({error.strerror}).") from None
    except GeometryError as error:
        raise GeometryError(f"{path}: {error}") from None


@lru_cache(maxsize=16)
def _read(
    path: Path, unit_nm: float, group: str | None, _version: tuple[int, ...]
) -> tuple[tuple[Floats, ...], str]:
    kind = FORMATS.get(path.suffix.lower())
    if kind is None:
        raise GeometryError(f"{path.suffix!r} is not a format for solids. Use one of {', '.join(FORMATS)}.")
    if group is not None and kind in ("STEP", "STL"):
        raise GeometryError(f"{kind} files have no physical groups. Leave out the group {group!r}.")
    parts = [_read_stl(path)] if kind == "STL" else _read_with_gmsh(path, kind, unit_nm, group)
    limits.check_triangles(sum(map(len, parts)))
    if not all(np.all(abs(part) < 1e9 / unit_nm) for part in parts):
        raise GeometryError("it has coordinates beyond a metre, or that are not numbers. Check its unit.")
    bodies = tuple(body for part in parts for body in closed_bodies(part * unit_nm))
    limits.check_bodies(len(bodies))
    digest = hashlib.sha256()
    for body in bodies:
        digest.update(f"{len(body)} ".encode() + body.tobytes())
    return bodies, digest.hexdigest()


def _read_stl(path: Path) -> Floats:
    """Only its size tells a binary file from text: both may start with "solid"."""
    import meshio

    with path.open("rb") as file:
        count = int.from_bytes(file.read(STL_HEADER_BYTES)[80:], "little")
        if count and path.stat().st_size == STL_HEADER_BYTES + count * STL_TRIANGLE_BYTES:
            limits.check_triangles(count)
            mesh = meshio.stl.read(path)
            return np.asarray(mesh.points[mesh.cells[0].data], dtype=float)
    # meshio's reader of text trips over empty lines and capitals, which exporters do write.
    text = path.read_bytes().lower()
    count = text.count(b"endloop")
    limits.check_triangles(count)
    vertices = re.finditer(rb"^[ \t]*vertex[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", text, re.MULTILINE)
    with suppress(ValueError):
        numbers = np.fromiter((float(word) for vertex in vertices for word in vertex.groups()), float)
        if count and b"endsolid" in text[text.rfind(b"endloop") :]:
            return numbers.reshape(count, 3, 3)
    raise GeometryError("it is not a whole STL file, text or binary. Export it again.")


def _read_with_gmsh(path: Path, kind: str, unit_nm: float, group: str | None) -> list[Floats]:
    """In a process of its own, because a damaged file can crash gmsh, and a script can exit or never end."""
    with path.open("rb") as file:
        if not file.read(256).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(SIGNATURES.get(kind, b"")):
            raise GeometryError(
                f"it is not a {kind} file, which starts with {SIGNATURES[kind].decode()}. Export it again."
            )
    check_gmsh()
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.npz")
        arguments = [str(path), kind, repr(unit_nm), group or "", str(answer)]
        try:
            finished = subprocess.run(
                [sys.executable, "-P", "-m", "outcouple.geometry.solid_files.gmsh_reader", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=limits.MAX_MESHING_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise GeometryError(
                f"gmsh has not meshed it within the limit of {limits.MAX_MESHING_SECONDS} s. "
                "Check its unit, simplify it, or export it as STL."
            ) from None
        if finished.returncode or not answer.exists():
            raise GeometryError(
                f"gmsh stopped while reading it (status {finished.returncode}). "
                + ("Check the script, and remove any Exit command." if kind == ".geo" else "Export it again.")
            )
        with np.load(answer) as stored:
            if "refusal" in stored:
                raise GeometryError(str(stored["refusal"]))
            return [stored[name] for name in stored.files]
