"""Averages that give a reason, and not NaN, when there is nothing to average."""

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.biomarkers.registry import Unmeasurable

QUARTILES = (0.25, 0.75)


def mean(values: Floats, weights: Floats, chosen: Bools, what: str) -> float:
    """The weighted mean of the chosen values that are finite."""
    weights = np.where(chosen & np.isfinite(values), weights, 0)
    total = weights.sum()
    if not total > 0:
        raise Unmeasurable(f"no {what} could be measured")
    return float(np.where(weights > 0, values, 0) @ weights / total)


def midmean(values: Floats, chosen: Bools, what: str) -> float:
    """The mean between the quartiles: as robust as a median, and it does not jump."""
    return trimmed_mean(values, np.where(chosen, 1.0, 0.0), what)


def trimmed_mean(
    values: Floats, weights: Floats, what: str, kept: tuple[float, float] = QUARTILES
) -> float:
    """The weighted mean of the finite values between two weighted quantiles."""
    usable = np.isfinite(values) & (weights > 0)
    if not usable.any():
        raise Unmeasurable(f"no {what} could be measured")
    return float(values[usable] @ _between(values[usable], weights[usable], kept))


def middle_half(values: Floats) -> Floats:
    """Weights that give the mean of the values between the quartiles."""
    return _between(values, np.ones(len(values)), QUARTILES)


def _between(values: Floats, weights: Floats, kept: tuple[float, float]) -> Floats:
    order, shares = np.argsort(values, kind="stable"), np.empty(len(values))
    edges = np.clip(np.append(0, np.cumsum(weights[order])) / weights.sum(), *kept)
    shares[order] = np.diff(edges) / (kept[1] - kept[0])
    return shares


def ratio(part: Array, whole: Array) -> Floats:
    """`part / whole`, and NaN where the whole is not positive."""
    ratios: Floats = part / np.where(whole > 0, whole, np.nan)
    return ratios
