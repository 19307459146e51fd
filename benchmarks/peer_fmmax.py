"""FMMAX on an etched film on sapphire: the intensity in one direction, by reciprocity, in double precision.

That is less than outcouple's whole budget for a sample. Lengths are in µm.
"""

import os
import time
from typing import NamedTuple

import fmmax
import jax
import jax.numpy as jnp
import numpy as np

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # CuPy shares the card
jax.config.update("jax_enable_x64", True)
SAPPHIRE = 1.78**2
_X, _Y = (np.indices((256, 256)) + 0.5) / 256 - 0.5  # in periods


class Film(NamedTuple):
    periods: tuple[float, float]
    inside: np.ndarray  # how far each point is within the hole, in periods
    etch: float
    well: float
    thickness: float
    index: complex


THIN = Film((0.4, 0.4), 0.12 / 0.4 - np.hypot(_X, _Y), 0.2, 0.3, 0.5, 2.45 + 0.005j)
# So short a period along the grooves leaves only the orders across them.
GRATING = Film((0.3, 0.001), 0.065 / 0.3 - abs(_X), 0.1, 0.17, 0.26, 2.45 + 0.01j)


def intensities(
    own: Film, orders: int, wavelengths_nm: np.ndarray, theta: np.ndarray, phi: np.ndarray
) -> tuple:
    """The power per steradian for each sample, the orders that were used, and the samples per second."""
    lattice = fmmax.LatticeVectors(u=own.periods[0] * fmmax.X, v=own.periods[1] * fmmax.Y)
    expansion = fmmax.generate_expansion(lattice, orders, fmmax.Truncation.CIRCULAR)
    hole, gan = np.clip(own.inside * len(_X) + 0.5, 0, 1), own.index**2
    count = expansion.num_terms

    @jax.jit
    def solve(wavelengths: jax.Array, bloch: jax.Array) -> jax.Array:
        air, etch, film, substrate = (
            fmmax.eigensolve_isotropic_media(
                wavelengths,
                bloch,
                lattice,
                jnp.asarray(eps, complex),
                expansion,
                fmmax.Formulation.JONES_DIRECT_FOURIER,
            )
            for eps in ([[1]], gan + (1 - gan) * hole, [[gan]], [[SAPPHIRE]])
        )
        thicknesses = [jnp.asarray(size) for size in (0.0, own.etch, own.thickness - own.etch, 0.0)]
        incident = jnp.zeros((2 * count, 2), complex).at[0, 0].set(1).at[count, 1].set(1)
        nothing = jnp.zeros_like(incident)
        matrices = fmmax.stack_s_matrices_interior([air, etch, film, substrate], thicknesses)
        forward, backward = fmmax.stack_amplitudes_interior(matrices, incident, nothing)[2]
        at_well = fmmax.colocate_amplitudes(forward, backward, own.well - own.etch, film, thicknesses[2])
        well, outside = (
            fmmax.fields_from_wave_amplitudes(*wave)[0]
            for wave in ((*at_well, film), (incident, nothing, air))
        )
        # The two incident waves are not orthonormal, so their own products are divided out.
        inside, norm = (sum(e.conj().mT @ e for e in field) for field in (well[:2], outside))
        return (
            3
            / (16 * np.pi * own.index.real)
            * jnp.trace(jnp.linalg.solve(norm, inside), axis1=1, axis2=2).real
        )

    wavelengths = wavelengths_nm / 1e3
    bloch = (2 * np.pi / wavelengths * np.sin(theta))[:, None] * np.column_stack([np.cos(phi), np.sin(phi)])
    # JAX's batched solves can wait for each other for ever on a CPU of few cores.
    parts = len(bloch) if jax.default_backend() == "cpu" else 1
    batches = list(zip(np.split(wavelengths, parts), np.split(bloch, parts), strict=True))
    solve(*batches[0]).block_until_ready()
    started = time.perf_counter()
    found = np.concatenate([np.asarray(solve(*batch)) for batch in batches])
    return found, count, len(found) / (time.perf_counter() - started)
