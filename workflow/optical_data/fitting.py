"""The cheapest passive material that matches an index over a band.

A pole costs time and memory in every cell that holds it, so the order of preference is a constant, a
conductivity, one pole, and then more.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.materials import Material, Pole
from outcouple.workflow.optical_data.dispersion import Dispersion
from outcouple.workflow.optical_data.pole_search import PoleSearch

INDEX_TOLERANCE = 2e-3  # of |n + ik|
LOSS_TOLERANCE = 0.05  # of Im ε
_LOSS_SHARE = 0.3
_K_FLOOR = 1e-4  # an error in k below this changes the power by under 0.3% in a µm of visible light
TRANSPARENT_K = 1e-5  # absorbs under 0.3% in 10 µm, the size of a large solve
_MOST_POLES = 4
_WORTH_A_POLE = 1.5  # outside the tolerance, further poles must cut the error by this factor
_SAMPLES = 61
_CENTRE_WEIGHT = 3.0
_FAINTEST = 0.1  # the least weight of a wavelength, over that of the centre


@dataclass(frozen=True)
class Band:
    """The wavelengths that a study needs, and the one that matters most."""

    low_nm: float
    centre_nm: float
    high_nm: float

    def wavelengths(self) -> Floats:
        return np.unique([*np.linspace(self.low_nm, self.high_nm, _SAMPLES), self.centre_nm])


@dataclass(frozen=True, eq=False)
class MaterialFit:
    """What the solver is given for a material, beside what was asked for."""

    material: Material
    """With frequencies in rad/nm."""
    source: str
    wavelengths_nm: Floats
    target: Complexes
    """n + ik at those wavelengths; NaN for a perfect conductor."""
    is_fitted: bool = True
    """False where the solver is given exactly what the study states."""
    within_tolerance: bool = True

    @property
    def fitted(self) -> Complexes:
        return _index(self.material, self.wavelengths_nm) if self.is_fitted else self.target

    @property
    def error(self) -> float:
        """The largest error in n + ik over the band, as a share of its size."""
        return float(np.max(abs(self.fitted / self.target - 1))) if self.is_fitted else 0.0

    def loss_error(self, weights: Floats) -> float:
        """The mean error in a dielectric's k with these weights, past the share of k that may be missed."""
        error = weights @ (abs(self.fitted.imag - self.target.imag) * ((self.target**2).real > 0))
        return float(error - _LOSS_SHARE * (weights @ self.target.imag)) if self.is_fitted else 0.0

    @property
    def model(self) -> str:
        if self.material.perfect_conductor:
            return "perfect conductor"
        count = len(self.material.poles)
        terms = [f"{count} pole{'s' * (count > 1)}"] * (count > 0) + ["conductivity"] * (
            self.material.conductivity > 0
        )
        return " and ".join(terms) or "constant"


def as_given(material: Material, band: Band, source: str) -> MaterialFit:
    wavelengths = band.wavelengths()
    index = _index(material, wavelengths) * (np.nan if material.perfect_conductor else 1)
    return MaterialFit(material, source, wavelengths, index, is_fitted=False)


def fit_constant(index: complex, band: Band, source: str) -> MaterialFit:
    """Exact at the band's centre. No causal material keeps a loss, or an index below 1, over a band."""
    if index.imag <= TRANSPARENT_K and index.real >= 1:
        return as_given(Material(index.real**2), band, source)
    wavelengths = band.wavelengths()
    fit = MaterialFit(exact_at(index, band.centre_nm), source, wavelengths, np.full(len(wavelengths), index))
    if fit.error > INDEX_TOLERANCE and not fit.material.poles:
        # Strong loss in a dielectric can be held nearly level by broad poles. A metal's slope cannot.
        flatter = _search(fit, band, centre_weight=1e3)
        fit = flatter if flatter.error * _WORTH_A_POLE < fit.error else fit
    return replace(fit, within_tolerance=fit.error <= INDEX_TOLERANCE)


def fit_dispersion(dispersion: Dispersion, band: Band) -> MaterialFit:
    wavelengths = band.wavelengths()
    target: Complexes = dispersion.index(wavelengths) + 0j
    if target.imag.max() <= TRANSPARENT_K:
        target = target.real + 0j
    centre = complex(target[np.searchsorted(wavelengths, band.centre_nm)])
    if np.all(target == centre):
        return fit_constant(centre, band, dispersion.source)
    fit = MaterialFit(exact_at(centre, band.centre_nm), dispersion.source, wavelengths, target)
    if _misfit(fit) > 1:
        simplest, fit = fit, _search(fit, band, _CENTRE_WEIGHT)
        if _misfit(fit) > 1 and target.imag.any():
            fit = _search_where_the_light_is([simplest, fit], band)
    return replace(fit, within_tolerance=_misfit(fit) <= 1)


def refit(material: Material, wavelengths_nm: Floats, target: Complexes, centre_nm: float) -> Material:
    """With no more poles, to an index that is close to its own."""
    omega, weights = 2 * np.pi / centre_nm, _weights(target, allowed_loss_error(target))
    search = PoleSearch(centre_nm / wavelengths_nm, target**2, weights, lossless=not material.is_lossy)
    return _scaled(search.near(_scaled(material, 1 / omega, digits=12)), omega)


def _search(simplest: MaterialFit, band: Band, centre_weight: float) -> MaterialFit:
    weights = _weights(simplest.target, allowed_loss_error(simplest.target))
    weights[simplest.wavelengths_nm == band.centre_nm] *= centre_weight
    fits = [simplest]
    for fit in _fits(simplest, band, weights):
        fits.append(fit)
        if _misfit(fit) <= 1:
            return fit
    return _simplest_good(fits, _misfit)


def _search_where_the_light_is(fits: list[MaterialFit], band: Band) -> MaterialFit:
    """At a band edge the loss falls faster than any few poles can follow.

    The clear side's tolerance would then cost the loss everywhere. So errors count as a spectrum would weigh
    them, and those of the loss against its mean.
    """
    wavelengths, target = fits[0].wavelengths_nm, fits[0].target
    reach = max(band.high_nm - band.centre_nm, band.centre_nm - band.low_nm)
    emphasis = np.maximum(np.exp(-3 * ((wavelengths - band.centre_nm) / reach) ** 2), _FAINTEST)
    allowed = allowed_loss_error(target)
    centre = wavelengths == band.centre_nm
    weights = _weights(target, np.maximum(allowed, allowed[centre])) * emphasis
    weights[centre] *= _CENTRE_WEIGHT

    def mean_misfit(fit: MaterialFit) -> float:
        errors = fit.fitted**2 - target**2
        return float(np.linalg.norm(np.hypot(errors.real * weights.real, errors.imag * weights.imag)))

    fits = sorted([*fits, *_fits(fits[0], band, weights)], key=lambda fit: len(fit.material.poles))
    return _simplest_good(fits, mean_misfit)


def _weights(target: Complexes, allowed_loss_error: Floats) -> Complexes:
    allowed = 2 * INDEX_TOLERANCE * abs(target) ** 2
    return np.asarray(1 / allowed + 1j / np.minimum(allowed, allowed_loss_error))


def _fits(simplest: MaterialFit, band: Band, weights: Complexes) -> Iterator[MaterialFit]:
    eps = simplest.target**2
    search = PoleSearch(band.centre_nm / simplest.wavelengths_nm, eps, weights, lossless=not eps.imag.any())
    for material in search.fits(_MOST_POLES):
        yield replace(simplest, material=_scaled(material, 2 * np.pi / band.centre_nm))


def _simplest_good(fits: list[MaterialFit], misfit: Callable[[MaterialFit], float]) -> MaterialFit:
    least = min(map(misfit, fits))
    return next(fit for fit in fits if misfit(fit) <= _WORTH_A_POLE * least)


def allowed_loss_error(index: Complexes) -> Floats:
    return np.asarray(LOSS_TOLERANCE * (index**2).imag + 2 * _K_FLOOR * abs(index))


def _misfit(fit: MaterialFit) -> float:
    """The worse of the errors in the index and in the loss; 1 is at the tolerance."""
    loss = abs((fit.fitted**2 - fit.target**2).imag) / allowed_loss_error(fit.target)
    return max(fit.error / INDEX_TOLERANCE, float(loss.max()))


def exact_at(index: complex, wavelength_nm: float) -> Material:
    """A conductivity, or below ε = 1 the Drude pole with the least dispersion."""
    eps = index**2
    if eps.real >= 1 - INDEX_TOLERANCE:
        material = Material(max(eps.real, 1.0), eps.imag)
    else:
        # Just below ε = 1 the damping would grow without limit, so there eps_inf rises instead.
        eps_inf = max(1.0, eps.real + eps.imag / 2)
        damping = eps.imag / (eps_inf - eps.real)
        material = Material(eps_inf, poles=(Pole((eps_inf - eps.real) * (1 + damping**2), 0.0, damping),))
    return _scaled(material, 2 * np.pi / wavelength_nm, digits=12)


def _scaled(material: Material, omega: float, digits: int = 6) -> Material:
    """From units of `omega` to rad/nm. Rounded, so that a machine's last bits do not change a cache key."""

    def rounded(value: float) -> float:
        return float(f"{value:.{digits}g}")

    poles = tuple(
        Pole(
            rounded(pole.strength * omega**2), rounded(pole.resonance * omega), rounded(pole.damping * omega)
        )
        for pole in material.poles
    )
    return Material(rounded(material.eps_inf), rounded(material.conductivity * omega), poles)


def _index(material: Material, wavelengths_nm: Floats) -> Complexes:
    eps = material.permittivity(wavelengths_nm)
    return np.asarray(np.sqrt(eps.real + 1j * abs(eps.imag)))
