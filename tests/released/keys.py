"""The cache keys of the studies in studies/, which are copies of those that were shipped.

RCWA has become the default for an infinite crystal, so those studies have gained `engine: fdtd`.
"""

import hashlib
from dataclasses import astuple

import numpy as np
import released_internals as internals
from released.summaries import HERE, PINNED

from outcouple.solver import Material, Pole

FILE = PINNED / "keys.json"
STUDIES = sorted(path.stem for path in (HERE / "studies").glob("*.yaml"))
_SAME_FIT = 1e-4


def keys_of(study, pinned_fits=()):
    """A count and a digest for each kind of key, and the fits with poles that went into them.

    Such a fit can end a digit away on another CPU. One that is as near as that to a pinned fit counts as it.
    """
    fits = []

    def held(material):
        if not material.poles:
            return material
        own = [
            material.eps_inf,
            material.conductivity,
            *(n for pole in material.poles for n in astuple(pole)),
        ]
        near = (fit for fit in pinned_fits if len(fit) == len(own) and np.allclose(fit, own, _SAME_FIT, 0))
        fit = next(near, own)
        fits.extend([fit] * (fit not in fits))
        return Material(*fit[:2], tuple(Pole(*fit[n : n + 3]) for n in range(2, len(fit), 3)))

    with internals.fitted_materials_changed(held):
        keys = internals.cache_keys(HERE / "studies" / f"{study}.yaml")
    digests = {
        kind: [len(own), hashlib.sha256(" ".join(sorted(own)).encode()).hexdigest()[:16]]
        for kind, own in keys.items()
    }
    return digests | {"fits": fits}


def moved_without_a_version(old, new, pinned_versions):
    """The kinds of key that changed, though no version that they hash was raised."""
    raised = {
        name for name, value in internals.versions().items() if value > pinned_versions.get(name, value)
    }
    hashed = {"mesh": {"GEOMETRY_VERSION"}, "voxelize": {"GEOMETRY_VERSION"}, "runs": set(pinned_versions)}
    return [kind for kind, names in hashed.items() if old[kind] != new[kind] and not raised & names]
