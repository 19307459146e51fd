"""One view of far_field.h5 as a table."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd

FORMAT_VERSION = 1
COLUMNS = {
    "pattern": ("theta_deg", "phi_deg", "intensity"),
    "spectra": ("wavelength_nm", "theta_deg", "intensity", "s", "p", "weight"),
    "cuts": ("wavelength_nm", "theta_deg", "phi_deg", "intensity", "weight"),
}


def read_far_field(path: Path, view: str) -> pd.DataFrame:
    if view not in COLUMNS:
        raise ValueError(f"There is no view {view!r}. The views are {', '.join(COLUMNS)}.")
    # By its path, HDF5 would refuse a file that the user's program has open with other flags.
    with path.open("rb") as stream, h5py.File(stream) as file:
        if file.attrs.get("format") != FORMAT_VERSION:
            raise OSError(f"{path} holds no far field of format {FORMAT_VERSION}. Delete it, and run again.")
        blocks = [
            _rows(views[view]).assign(design=design, structure=structure, side=side)
            for design, structures in file.items()
            for structure, sides in structures.items()
            for side, views in sides.items()
            if view in views
        ]
    table = pd.concat(blocks, ignore_index=True) if blocks else pd.DataFrame()
    return table.reindex(columns=["design", "structure", "side", *COLUMNS[view]])


def _rows(group: h5py.Group) -> pd.DataFrame:
    intensity = group["intensity"]
    scales = [dimension[0] for dimension in intensity.dims]
    grids = np.meshgrid(*(scale[()] for scale in scales), indexing="ij")
    columns = {scale.name.rpartition("/")[2]: grid for scale, grid in zip(scales, grids, strict=True)}
    for name, own in group.items():
        if not own.is_scale:  # one with fewer axes has the first of them
            columns[name] = np.broadcast_to(own[()].T, intensity.shape[::-1]).T.astype(float)
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})
