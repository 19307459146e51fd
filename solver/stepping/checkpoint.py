"""Saving a solve's state, and going on from it on any number of devices.

Each slab writes a file of its own. Renaming the manifest into place makes the set count, so a kill at any
moment leaves the older set or the newer one whole. A damaged set is ignored. Each problem has a
folder of its own inside the one given, and nothing outside that is touched.
"""

import hashlib
import json
import os
import shutil
import time
import warnings
import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from outcouple.solver.atomic_write import replacing
from outcouple.solver.stepping.state import Solve
from outcouple.solver.version import STEPPING_VERSION

FORMAT_VERSION = 1
PREFIX, MANIFEST = "checkpoint-", "manifest.json"
BLOCK_FLOATS = 2**24  # moved at a time, so that the host never holds a whole slab of a GPU


@dataclass(frozen=True)
class Checkpoint:
    folder: str | Path
    every_s: float = 300.0


class Checkpointer:
    def __init__(self, checkpoint: Checkpoint, solve: Solve) -> None:
        self.parent, self.every_s, self.solve = Path(checkpoint.folder), checkpoint.every_s, solve
        self.saved_at = time.monotonic()

    @cached_property
    def folder(self) -> Path:
        return self.parent / f"{PREFIX}{self._fingerprint()[:24]}"

    def _fingerprint(self) -> str:
        solve, domain = self.solve, self.solve.domain
        rule = solve.settling and (solve.settling.tolerance, solve.settling.window, solve.settling.min_time)
        watch = getattr(getattr(solve.until, "watch", None), "__qualname__", None)
        faces = [axis.faces for axis in domain.axes]
        described = (
            STEPPING_VERSION,
            domain.medium.materials,
            domain.waveform,
            faces,
            domain.components,
            domain.dt,
        )
        digest = hashlib.sha256(
            repr((described, rule, watch, list(solve.recordings), solve.slabs[0].vector)).encode()
        )
        arrays = [*domain.grid.nodes, domain.medium.row_of, domain.period_phases, solve.excitation.changes]
        arrays += [r.wavelengths for r in solve.recordings.values() if r.wavelengths is not None]
        arrays += [
            np.array([solve.excitation.scale, *(shares[0].stride for shares in solve.recorders.values())])
        ]
        arrays += [axis.stretch for axis in domain.axes if axis.stretch is not None]
        if solve.excitation.delays.size:
            arrays += [solve.excitation.delays, solve.excitation.taps.slot]
        for taps in (solve.excitation.taps, *(r.taps for r in solve.recordings.values())):
            arrays += [taps.component, taps.i, taps.j, taps.k, taps.weight]
        for array in arrays:
            digest.update(np.ascontiguousarray(array).tobytes())
        rest = domain.medium.off_diagonal
        for table in (domain.medium.weights, *([rest.rows] if rest else [])):
            for block in np.array_split(np.arange(len(table)), -(-len(table) // 512)):
                digest.update(table[block].tobytes())
        return digest.hexdigest()

    def is_due(self) -> bool:
        return bool(self.solve.ranks.firsts(time.monotonic() - self.saved_at >= self.every_s))

    def save(self, seconds: float) -> None:
        solve = self.solve
        written, fault = {}, ""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            for number, slab in enumerate(solve.slabs):
                path = self.folder / f"{solve.steps}-{slab.span.start}-{slab.span.stop}.h5"
                self._write_slab(number, path)
                written[path.name] = _checksum(path)
        except (OSError, RuntimeError) as error:
            fault = str(error)
        reports = solve.ranks.everyones((written, fault))
        if solve.ranks.rank == 0:
            files = {name: checksum for some, _ in reports for name, checksum in some.items()}
            fault = "".join(fault for _, fault in reports) or self._publish(files, seconds)
            if fault:
                warnings.warn(f"No checkpoint was saved in {self.folder}: {fault}", stacklevel=1)
            for file in self.folder.glob(f"{solve.steps}-*.h5" if fault else "*.h5"):
                if fault or file.name not in files:
                    file.unlink(missing_ok=True)
        solve.ranks.everyones(None)
        self.saved_at = time.monotonic()

    def _publish(self, files: dict[str, int], seconds: float) -> str:
        manifest = {
            "format_version": FORMAT_VERSION,
            "steps": self.solve.steps,
            "seconds": seconds,
            "files": files,
        }
        try:
            with replacing(self.folder / MANIFEST) as partial:
                partial.write_text(json.dumps(manifest))
        except OSError as error:
            return str(error)
        return ""

    def _whole_manifest(self) -> dict[str, Any] | None:
        """Each rank checks its share of the files."""
        ranks = self.solve.ranks
        try:
            if not any(self.parent.glob(f"{PREFIX}*")):  # which saves working out the fingerprint
                return None
            manifest: dict[str, Any] = json.loads((self.folder / MANIFEST).read_text())
            usable = manifest["format_version"] == FORMAT_VERSION and manifest["steps"] < self.solve.last_step
            files = list(manifest["files"].items())[ranks.rank :: ranks.size]
            return (
                manifest
                if usable and all(_checksum(self.folder / name) == sum_ for name, sum_ in files)
                else None
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def _write_slab(self, number: int, path: Path) -> None:
        import h5py

        solve, slab = self.solve, self.solve.slabs[number]
        with path.open("w+b") as stream:
            with h5py.File(stream, "w") as file, slab.activated():
                file.attrs["first_plane"], file.attrs["planes"] = slab.planes[0], slab.planes.size
                for name, (array, starts) in slab.state.items():
                    file[f"starts/{name}"] = starts
                    stored = file.create_dataset(f"state/{name}", array.shape, "f4")
                    for at in range(0, array.shape[1], BLOCK_FLOATS):
                        stored[:, at : at + BLOCK_FLOATS] = slab.to_host(array[:, at : at + BLOCK_FLOATS])
                for n, shares in enumerate(solve.recorders.values()):
                    file[f"slots/{n}"], file[f"values/{n}"] = shares[number].slots, shares[number].values()
                file["line_fields"] = slab.to_host(slab.line_fields)
                file["member_steps"], file["stepping"] = solve.member_steps, solve.stepping
                file.create_group("growth").attrs.update(vars(solve.growth))
                history = solve.settling.history if solve.settling and slab.span.start == 0 else []
                file["watched_at"], file["watched"] = (
                    [t for t, _ in history],
                    [values for _, values in history],
                )
            os.fsync(stream.fileno())

    def resume(self) -> float:
        """Load this problem's saved state, if there is a whole one. Returns the seconds that it took."""
        solve, manifest = self.solve, self._whole_manifest()
        if not all(solve.ranks.everyones(manifest is not None)) or manifest is None:
            return 0.0
        import h5py

        with ExitStack() as opened:
            paths = (self.folder / name for name in manifest["files"])
            files = [opened.enter_context(h5py.File(path, "r", locking=False)) for path in paths]
            for number in range(len(solve.slabs)):
                self._read_slab(number, files)
            first = files[0]
            solve.steps, solve.member_steps = manifest["steps"], first["member_steps"][()]
            solve.retire(~first["stepping"][()])
            vars(solve.growth).update(first["growth"].attrs)
            if solve.settling:
                solve.settling.history = list(zip(first["watched_at"][()], first["watched"][()], strict=True))
            return float(manifest["seconds"])

    def _read_slab(self, number: int, files: list[Any]) -> None:
        solve, slab = self.solve, self.solve.slabs[number]
        with slab.activated():
            for file in files:
                # A file gives its own planes, and its ghosts at the two ends of the grid.
                theirs = int(file.attrs["first_plane"])
                start = max(theirs + (file is not files[0]), slab.planes[0])
                stop = min(theirs + int(file.attrs["planes"]) - (file is not files[-1]), slab.planes[-1] + 1)
                for name, (array, starts) in slab.state.items() if start < stop else ():
                    source = int(file[f"starts/{name}"][start - theirs])
                    first, last = starts[start - slab.planes[0]], starts[stop - slab.planes[0]]
                    for at in range(first, last, BLOCK_FLOATS):
                        count, origin = min(BLOCK_FLOATS, last - at), source + at - first
                        array[:, at : at + count] = slab.upload(
                            file[f"state/{name}"][:, origin : origin + count]
                        )
            slab.line_fields[...] = slab.upload(files[0]["line_fields"][()])
            for n, shares in enumerate(solve.recorders.values()):
                # A slot's sum may have been spread over slabs. All goes to the one with its first plane.
                share, taps = shares[number], shares[number].recording.taps
                home = np.full(share.recording.slot_count, np.iinfo(np.int32).max)
                np.minimum.at(home, taps.slot, taps.home)
                example = files[0][f"values/{n}"]
                values = np.zeros((*example.shape[:2], share.slots.size), example.dtype)
                for file in files:
                    slots = file[f"slots/{n}"][()]
                    mine = (home[slots] >= slab.span.start) & (home[slots] < slab.span.stop)
                    if mine.any():
                        values[..., np.searchsorted(share.slots, slots[mine])] += file[f"values/{n}"][()][
                            ..., mine
                        ]
                if share.spectra is None:
                    share.series = [values]
                else:
                    share.spectra[...] = slab.upload(values)

    def clear(self) -> None:
        if self.solve.ranks.rank == 0 and any(self.parent.glob(f"{PREFIX}*")):
            shutil.rmtree(self.folder, ignore_errors=True)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as stream:
        while block := stream.read(2**24):
            checksum = zlib.crc32(block, checksum)
    return checksum
