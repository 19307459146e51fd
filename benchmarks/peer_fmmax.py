"""FMMAX on the thin reference crystal: the intensity in one direction, by reciprocity, in double precision.

That is less than outcouple's whole budget for a sample. Lengths are in µm.
"""

import os
import time

import fmmax
import jax
import jax.numpy as jnp
import numpy as np

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # CuPy shares the card
jax.config.update("jax_enable_x64", True)
PERIOD, RADIUS, ETCH, WELL, FILM = 0.4, 0.12, 0.2, 0.3, 0.5
GAN, SAPPHIRE = (2.45 + 0.005j) ** 2, 1.78**2
_GRID = 256


def intensities(orders: int, wavelengths_nm: np.ndarray, theta: np.ndarray, phi: np.ndarray) -> tuple:
    """The power per steradian for each sample, the orders that were used, and the samples per second."""
    lattice = fmmax.LatticeVectors(u=PERIOD * fmmax.X, v=PERIOD * fmmax.Y)
    expansion = fmmax.generate_expansion(lattice, orders, fmmax.Truncation.CIRCULAR)
    x = ((np.arange(_GRID) + 0.5) / _GRID - 0.5) * PERIOD
    hole = np.clip((RADIUS - np.hypot(x[:, None], x)) * _GRID / PERIOD + 0.5, 0, 1)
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
            for eps in ([[1]], GAN + (1 - GAN) * hole, [[GAN]], [[SAPPHIRE]])
        )
        thicknesses = [jnp.asarray(own) for own in (0.0, ETCH, FILM - ETCH, 0.0)]
        incident = jnp.zeros((2 * count, 2), complex).at[0, 0].set(1).at[count, 1].set(1)
        nothing = jnp.zeros_like(incident)
        matrices = fmmax.stack_s_matrices_interior([air, etch, film, substrate], thicknesses)
        forward, backward = fmmax.stack_amplitudes_interior(matrices, incident, nothing)[2]
        at_well = fmmax.colocate_amplitudes(forward, backward, WELL - ETCH, film, thicknesses[2])
        well, outside = (
            fmmax.fields_from_wave_amplitudes(*own)[0] for own in ((*at_well, film), (incident, nothing, air))
        )
        # The two incident waves are not orthonormal, so their own products are divided out.
        inside, norm = (sum(e.conj().mT @ e for e in own) for own in (well[:2], outside))
        return (
            3
            / (16 * np.pi * (GAN**0.5).real)
            * jnp.trace(jnp.linalg.solve(norm, inside), axis1=1, axis2=2).real
        )

    wavelengths = wavelengths_nm / 1e3
    bloch = (2 * np.pi / wavelengths * np.sin(theta))[:, None] * np.column_stack([np.cos(phi), np.sin(phi)])
    found = np.asarray(solve(wavelengths, bloch))
    started = time.perf_counter()
    solve(wavelengths, bloch).block_until_ready()
    return found, count, len(found) / (time.perf_counter() - started)
