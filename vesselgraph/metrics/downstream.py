"""How well the measurements of two graphs agree."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from vesselgraph.arrays import Floats
from vesselgraph.biomarkers import measure
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.metrics.score import Score, Scores, ratio

BIOMARKERS = ("avr", "avr_arcades", "crae_px", "crve_px")
_DEVIATIONS = 1.96  # either side of the mean, they hold 95% of a normal distribution


def agreement(predicted: ArrayLike, reference: ArrayLike) -> Scores:
    """Agreement of paired values, over the pairs in which neither is NaN.

    `error` is the mean absolute difference. `bias` is the mean of predicted less reference, and
    `limit_low` and `limit_high` lie 1.96 standard deviations from it (Bland-Altman). `icc` is
    ICC(2,1), absolute agreement. `measured` is the share of reference values that have a
    predicted one.

    Parameters
    ----------
    predicted, reference : array_like of float
        One value for each image, in the same order.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.

    Examples
    --------
    >>> scores = agreement([1.0, 3.0, float("nan")], [2.0, 3.0, 4.0])
    >>> scores["bias"], round(scores["measured"], 2)
    (-0.5, 0.67)
    """
    ours, theirs = np.array(predicted, float, ndmin=1), np.array(reference, float, ndmin=1)
    if ours.shape != theirs.shape:
        raise VesselGraphError(f"values must come in pairs, not {ours.shape} and {theirs.shape}")
    has_reference = np.isfinite(theirs)
    paired = has_reference & np.isfinite(ours)
    gaps, sums = (ours - theirs)[paired], (ours + theirs)[paired]
    moments = len(gaps), gaps.sum(), (gaps**2).sum(), sums.sum(), (sums**2).sum()
    one, several = "a value on both sides", "two or more images with a value on both sides"
    return Scores(
        error=ratio(abs(gaps).sum(), len(gaps), one),
        bias=ratio(gaps.sum(), len(gaps), one),
        limit_low=Score(partial(_limit, deviations=-_DEVIATIONS), moments, several),
        limit_high=Score(partial(_limit, deviations=_DEVIATIONS), moments, several),
        icc=Score(_intraclass_correlation, moments, several),
        measured=ratio(len(gaps), has_reference.sum(), "a value for the reference"),
    )


def biomarker_agreement(
    predicted: VesselGraph, reference: VesselGraph, *, names: Sequence[str] = BIOMARKERS
) -> Scores:
    """`agreement` of each biomarker, as `avr_error`, `avr_bias` and so on. Pool it over a set.

    Each graph is measured with its own disc.

    Parameters
    ----------
    predicted, reference : VesselGraph
        Of the same image.
    names : sequence of str
        Columns of `measure`.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    ours, theirs = measure(predicted, names=names), measure(reference, names=names)
    scores = Scores()
    for name in names:
        for statistic, score in agreement(ours[name], theirs[name]).items():
            scores[f"{name}_{statistic}"] = score
    return scores


def _variance(count: Floats, total: Floats, squares: Floats) -> Floats:
    spread = np.maximum(squares - total**2 / count, 0)
    return np.where(count > 1, spread / (count - 1), math.nan)


def _limit(moments: Floats, deviations: float) -> Floats:
    limit: Floats = moments[1] / moments[0] + deviations * np.sqrt(_variance(*moments[:3]))
    return limit


def _intraclass_correlation(moments: Floats) -> Floats:
    count = moments[0]
    # With two raters, the mean squares of a two-way analysis come from the sums and differences.
    subjects, residual = _variance(count, *moments[3:]) / 2, _variance(*moments[:3]) / 2
    raters = moments[1] ** 2 / count / 2
    icc: Floats = (subjects - residual) / (subjects + residual + 2 * (raters - residual) / count)
    return icc
