"""What each face of the grid does."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from outcouple.solver.errors import SetupError, require_count
from outcouple.solver.yee.grid import AXES


@dataclass(frozen=True)
class Absorber:
    """An absorbing layer in the outermost cells. The defaults come from the `cpml-parameters` case."""

    kind: Literal["cpml", "upml", "lossy"] = "cpml"
    cells: int = 10
    grading: float = 3.5
    sigma: float = 1.0
    kappa: float = 1.0
    alpha: float = 0.3

    def __post_init__(self) -> None:
        if self.kind not in ("cpml", "upml", "lossy"):
            raise SetupError(f"There is no absorber {self.kind!r}: use 'cpml', 'upml' or 'lossy'.")
        require_count("cells", self.cells)
        if not (self.grading > 0 and self.sigma >= 0 and self.alpha >= 0):
            raise SetupError(f"{self}: grading must be positive, sigma and alpha not negative.")
        if not self.kappa >= 1:
            raise SetupError(f"{self}: kappa must be 1 or more.")

    @classmethod
    def for_periodic(cls, cells_per_wavelength: float, cells: int = 20) -> "Absorber":
        """A CPML for a periodic problem, where a wavelength in the medium spans this many of its cells.

        A plain PML turns the phase of an evanescent tail without shortening it, and so can feed the guided
        mode that the tail belongs to. In a periodic cell that mode never leaves. This much real stretch cuts
        the gain a thousandfold, and still reflects under 0.5% of the amplitude out to 75°.
        """
        return cls(cells=cells, grading=2, sigma=0.8, kappa=max(1.0, cells_per_wavelength / 2), alpha=1.5)


Face: TypeAlias = Absorber | Literal["pec", "pmc", "periodic"]


@dataclass(frozen=True)
class Boundaries:
    """For each axis, one face for both ends, or (low, high)."""

    x: Face | tuple[Face, Face] = Absorber()
    y: Face | tuple[Face, Face] = Absorber()
    z: Face | tuple[Face, Face] = Absorber()

    def __post_init__(self) -> None:
        for axis, name in enumerate(AXES):
            faces = self.faces(axis)
            for face in faces:
                if not isinstance(face, Absorber) and face not in ("pec", "pmc", "periodic"):
                    raise SetupError(
                        f"{name}: {face!r} is no face; use Absorber(), 'pec', 'pmc' or 'periodic'."
                    )
            if faces.count("periodic") == 1:
                raise SetupError(f"{name} is periodic at one end only: make both ends periodic, or neither.")
            if {face.kind for face in faces if isinstance(face, Absorber)} == {"cpml", "upml"}:
                raise SetupError(f"{name} has a CPML at one end and a UPML at the other: choose one.")

    def faces(self, axis: int) -> tuple[Face, Face]:
        faces = (self.x, self.y, self.z)[axis]
        return (faces[0], faces[1]) if isinstance(faces, tuple | list) else (faces, faces)
