"""A quiet, reproducible gmsh, and one clear line when it cannot be loaded."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from outcouple.geometry.errors import GeometryError

APT_LINE = "sudo apt-get install -y libglu1-mesa libgl1 libxcursor1 libxft2 libxinerama1 libgomp1"
TRIANGLE = 2  # gmsh's number for the element type


def check_gmsh() -> None:
    """Raise a `GeometryError` that says what to install, unless gmsh loads."""
    try:
        importlib.import_module("gmsh")
    except OSError as error:
        raise GeometryError(
            f"gmsh cannot load a system library ({error}). On Debian or Ubuntu, type:\n  {APT_LINE}"
        ) from None
    except ImportError:
        raise GeometryError("gmsh is not installed. Type:\n  pip install gmsh") from None


@contextmanager
def gmsh_session() -> Iterator[Any]:
    """The gmsh module, with an empty model. A session that the caller has open is left as it was."""
    check_gmsh()
    import gmsh

    borrowed = gmsh.isInitialized()
    if not borrowed:
        # Only the main thread may install the signal handler that makes gmsh interruptible.
        gmsh.initialize(readConfigFiles=False, interruptible=False)
    options = {
        "General.Terminal": 0,
        "General.NumThreads": 1,  # meshes are reproducible with one thread only
        "Mesh.Binary": 1,  # text would round the coordinates
        "Mesh.MshFileVersion": 4.1,
        "Mesh.SaveAll": 0,
        "Mesh.ElementOrder": 1,
        "Mesh.RecombineAll": 0,
        "Geometry.AutoCoherence": 0,  # solids that touch must stay separate
    }
    before = {name: gmsh.option.getNumber(name) for name in options}
    current = gmsh.model.getCurrent()
    try:
        for name, value in options.items():
            gmsh.option.setNumber(name, value)
        gmsh.model.add("outcouple")
        yield gmsh
    finally:
        if borrowed:
            gmsh.model.remove()
            gmsh.model.setCurrent(current)
            for name, previous in before.items():
                gmsh.option.setNumber(name, previous)
        else:
            gmsh.finalize()
