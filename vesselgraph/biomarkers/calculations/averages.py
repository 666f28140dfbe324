"""Averages that give a reason, and not NaN, when there is nothing to average."""

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.biomarkers.registry import Unmeasurable


def mean(values: Floats, weights: Floats, chosen: Bools, what: str) -> float:
    """The weighted mean of the chosen values that are finite."""
    weights = np.where(chosen & np.isfinite(values), weights, 0)
    total = weights.sum()
    if not total > 0:
        raise Unmeasurable(f"no {what} could be measured")
    return float(np.where(weights > 0, values, 0) @ weights / total)


def midmean(values: Floats, chosen: Bools, what: str) -> float:
    """The mean between the quartiles: as robust as a median, and it does not jump."""
    values = values[chosen & np.isfinite(values)]
    if not len(values):
        raise Unmeasurable(f"no {what} could be measured")
    return float(values @ middle_half(values))


def middle_half(values: Floats) -> Floats:
    """Weights that give the mean of the values between the quartiles."""
    weights = np.empty(len(values))
    edges = np.clip(np.arange(len(values) + 1) / len(values), 0.25, 0.75)
    weights[np.argsort(values, kind="stable")] = 2 * (edges[1:] - edges[:-1])
    return weights


def ratio(part: Array, whole: Array) -> Floats:
    """`part / whole`, and NaN where the whole is not positive."""
    ratios: Floats = part / np.where(whole > 0, whole, np.nan)
    return ratios
