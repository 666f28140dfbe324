"""The formulas that join the widths of several vessels into one central equivalent."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.errors import VesselGraphError

# The parent's squared width, as factors of (narrow², wide², narrow · wide, 1).
Rule = tuple[float, float, float, float]
KNUDTSON: dict[str, Rule] = {"artery": (0.88**2, 0.88**2, 0, 0), "vein": (0.95**2, 0.95**2, 0, 0)}
HUBBARD: dict[str, Rule] = {"artery": (0.87, 1.01, -0.22, -10.76), "vein": (0.72, 0.91, 0, 450.05)}


def knudtson(widths: Sequence[float] | Floats, label: Literal["artery", "vein"]) -> float:
    """Knudtson's equivalent of the six widest: `k * sqrt(w1² + w2²)`, widest with narrowest.

    `k` is 0.88 for "artery" and 0.95 for "vein". Widths are sorted again in each round, and of
    an odd number the median passes on.

    Parameters
    ----------
    widths : sequence of float
        Of vessels of one class, in any one unit.
    label : {"artery", "vein"}
        Their class, which sets the constants.

    Returns
    -------
    float
        CRAE or CRVE, in the unit of the widths.

    Examples
    --------
    >>> round(knudtson([100, 90, 80, 70, 60, 50], "artery"), 4)
    134.4219
    """
    return float(combine(_checked(widths, label)[:, :6], KNUDTSON[label])[0])


def parr_hubbard(widths_um: Sequence[float] | Floats, label: Literal["artery", "vein"]) -> float:
    """The Parr-Hubbard equivalent of all the widths, in micrometres, paired in Knudtson's order.

    Parameters
    ----------
    widths_um : sequence of float
        Of vessels of one class. The constants hold for micrometres only.
    label : {"artery", "vein"}
        Their class, which sets the constants.

    Returns
    -------
    float
        CRAE or CRVE in micrometres.

    Examples
    --------
    >>> round(parr_hubbard([100, 80], "vein"), 1)
    119.0
    """
    return float(combine(_checked(widths_um, label), HUBBARD[label])[0])


def combine(widths: Floats, rule: Rule) -> Floats:
    """One equivalent for each row of widths, in which 0 stands for no vessel."""
    equivalents = np.zeros(len(widths))
    counts = np.count_nonzero(widths, axis=1)
    ordered = np.sort(widths, axis=1)
    for count in np.unique(counts[counts > 0]):
        left = ordered[counts == count, -count:]
        while half := left.shape[1] // 2:
            narrow, wide = left[:, :half], left[:, : -half - 1 : -1]
            squares = rule[0] * narrow**2 + rule[1] * wide**2 + rule[2] * narrow * wide + rule[3]
            joined = np.sqrt(np.maximum(squares, 0))
            left = np.sort(np.concatenate((joined, left[:, half:-half]), axis=1), axis=1)
        equivalents[counts == count] = left[:, 0]
    return equivalents


def _checked(widths: Sequence[float] | Floats, label: str) -> Floats:
    values = np.asarray(widths, np.float64)
    if label not in KNUDTSON:
        raise VesselGraphError(f"label must be 'artery' or 'vein', not {label!r}")
    if values.ndim != 1 or not len(values) or not (np.isfinite(values) & (values > 0)).all():
        raise VesselGraphError("widths must be a list of positive numbers")
    return -np.sort(-values)[None]
