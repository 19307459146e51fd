"""Tells light from what a detector adds to it: noise, hot pixels, stray ends and a dark level."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from outcouple.solver.arrays import Floats

_FEWEST_POINTS = 30  # in fewer, noise cannot be told from a peak
_NOISE_WINDOW = 31  # points
_MANY_POINTS = 300
_SMOOTHED_OVER = 5  # points
_MEDIAN_CURVATURE = 0.6745 * np.sqrt(6)  # the median |second difference| of white noise, in deviations
_LOWEST_TENTH = 1.28  # deviations below zero
_CLEAR = 4.5  # deviations, on each of `_RUN` points in a row
_RUN = 3
_STRAY_POINTS = 10  # at a detector's very end, no longer a run is a peak
_FAINT = 1e-3  # of the peak
_CUT_OFF = 0.1  # of the peak
_SPIKE = 0.3  # of the peak
_MATTERS = 0.01  # of the power
_FAINT_SHARE = 0.04  # of the power, under `_CUT_OFF`. A Gaussian has 3.2% there
_FLOOR_WIDTHS = 8  # of all that is over `_CUT_OFF`. A Lorentzian's band has 7
_LINE_WIDTHS = 30  # of the peak, at half its height. A white LED's band has 20


def _around(values: Floats, count: int) -> Floats:
    """[point, the `count` values about it]"""
    return sliding_window_view(np.pad(values, count // 2, mode="reflect"), count)


def _smooth(values: Floats) -> Floats:
    return np.asarray(np.median(_around(values, 5), axis=1))


def _noise(values: Floats) -> Floats:
    """The standard deviation at each point: a calibration multiplies it many times at a detector's ends."""
    # An instrument may have smoothed its many pixels, so that neighbours err alike.
    lags = (1, _SMOOTHED_OVER) if len(values) > _MANY_POINTS else (1,)
    estimates = [-np.quantile(_around(values, _NOISE_WINDOW), 0.1, axis=1) / _LOWEST_TENTH]
    for lag in lags:
        curvature = np.pad(abs(values[2 * lag :] - 2 * values[lag:-lag] + values[: -2 * lag]), lag, "reflect")
        window = _NOISE_WINDOW if lag == 1 else 3 * _NOISE_WINDOW
        estimates.append(np.median(_around(curvature, window), axis=1) / _MEDIAN_CURVATURE)
    return np.asarray(np.max(estimates, axis=0))


def lit_points(values: Floats) -> slice:
    """From the first to the last light that stands clear of the noise about it, with its tails."""
    count = len(values)
    if count < _FEWEST_POINTS:
        return slice(0, count)
    noise = _noise(values)
    held = _around(values, _RUN).min(axis=1)
    is_clear = _around(values - _CLEAR * noise, _RUN).min(axis=1) > 0
    starts, stops = (
        np.flatnonzero(np.diff(is_clear & (held > 0), prepend=False, append=False)).reshape(-1, 2).T
    )
    is_stray = ((starts == 0) | (stops == count)) & (stops - starts <= _STRAY_POINTS)
    if is_stray.all():
        return slice(0, count)
    for start, stop in zip(starts[is_stray], stops[is_stray], strict=True):
        is_clear[start:stop] = False
    peak = held[is_clear].max()
    lit = np.flatnonzero(is_clear & (held > _FAINT * peak))
    # A line too narrow for a run is light too, if it has more power than all the runs.
    lit = np.union1d(lit, np.flatnonzero(values > np.maximum(values[lit].sum(), 50 * noise)))
    dark = np.flatnonzero(_smooth(values) <= np.maximum(_FAINT * peak / 2, np.median(noise)))
    first, last = dark[dark < lit[0]].max(initial=0), dark[dark > lit[-1]].min(initial=count - 1)
    return slice(int(first), int(last) + 1)


def doubts(nm: Floats, values: Floats, band_nm: tuple[float, float], is_cropped: bool) -> Iterator[str]:
    """What may be no light but still counts in the band, as the ends of sentences about the spectrum."""
    if len(nm) < 8 or band_nm[0] == band_nm[1]:
        return
    smooth = _smooth(values) if len(nm) >= _FEWEST_POINTS else values
    inside = (nm >= band_nm[0]) & (nm <= band_nm[1])
    peak = smooth[inside].max(initial=0)
    if peak <= 0:
        return
    spikes = nm[inside & (values > np.maximum(1.5 * smooth, smooth + _SPIKE * peak))]
    if spikes.size and (smooth > peak / 2).sum() >= 5:
        yield f"has a spike at {spikes[0]:.4g} nm, which counts as light: remove that row if it is none"
    if (level := np.median(values[~inside]) / peak if (~inside).sum() >= _FEWEST_POINTS else 0) < -0.02:
        yield f"lies at {level:.1%} of its peak where it is dark, which narrows it: correct the dark level"
    fine = np.union1d(nm, np.linspace(*band_nm, 101))
    ends = [
        _unlike_a_tail(fine, np.interp(fine, nm, smooth / peak), band_nm, side, is_cropped) for side in (0, 1)
    ]
    is_judged = not is_cropped and inside.sum() >= _FEWEST_POINTS
    line, floor = _line_and_floor(nm[inside], smooth[inside] / peak) if is_judged else ("", "")
    if not line and (places := " and ".join(filter(None, ends))):
        verb = "never falls" if all(ends) else "does not fall"
        yield (
            f"{verb} to zero, with {places}, and all of that counts as light: "
            "subtract any dark level, or keep only the light with 'crop'"
        )
    elif cause := line or floor:
        yield f"{cause}, and all of that counts as light: if it is not, keep only the light with 'crop'"


def _line_and_floor(nm: Floats, level: Floats) -> tuple[str, str]:
    """Two causes of a band far wider than its peak: a pump laser, and stray light that fades at the ends."""
    steps = np.gradient(nm)
    power, band, top = np.maximum(level, 0) * steps, np.ptp(nm), nm[level.argmax()]
    width, is_bright = steps[level > 0.5].sum(), level > _CUT_OFF
    beside = abs(nm - top) > 2 * width
    is_line = band > _LINE_WIDTHS * width and level[beside].max() > _CUT_OFF
    share = power[~is_bright].sum() / power.sum()
    is_floor = band > _FLOOR_WIDTHS * steps[is_bright].sum() and share > _FAINT_SHARE
    return (
        f"has a narrow line at {top:.4g} nm beside a broad band"
        * bool(is_line and power @ beside > power.sum() / 2),
        f"has {share:.0%} of its power in a faint floor from {nm[0]:.4g} to {nm[-1]:.4g} nm" * bool(is_floor),
    )


def _unlike_a_tail(
    nm: Floats, level: Floats, band_nm: tuple[float, float], side: int, is_cropped: bool
) -> str:
    """Light fades towards the end of its band. A dark level stays, and a stray end rises."""
    depth = (nm - band_nm[side]) / (band_nm[1 - side] - band_nm[side])
    outer, inner = np.flatnonzero((depth >= 0) & (depth <= 0.05)), (depth >= 0.1) & (depth <= 0.2)
    point = outer[level[outer].argmax()]
    filled = nm[abs(level) > 1e-6]  # pixels without a calibration are saved as zeros
    is_at_the_end = abs(nm[point] - filled[-side]) <= 0.06 * np.ptp(filled)
    within = np.median(level[inner])
    stays = np.median(level[outer]) > 0.75 * within or level[point] > 1.5 * within
    is_level = stays and (is_at_the_end or level[point] < _CUT_OFF)
    power = np.maximum(level, 0) * np.gradient(nm) * ((depth >= 0) & (depth <= 1))
    pedestal = level[point] * abs(nm[point] - np.average(nm, weights=power))
    if is_level and pedestal > _MATTERS * power.sum() and not (is_cropped and level[point] > _CUT_OFF):
        return f"{level[point]:.1%} of its peak at {nm[point]:.4g} nm"
    if level[-side] > _CUT_OFF and depth[-side] > -0.01 and not is_cropped:
        return f"{level[-side]:.1%} of its peak at {nm[-side]:.4g} nm"
    return ""
