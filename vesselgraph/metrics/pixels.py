"""Scores that count pixels."""

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.metrics.score import Score, Scores, ratio
from vesselgraph.metrics.segmentation import (
    CLASSES,
    Scorable,
    Segmentation,
    as_segmentations,
    layer,
    require_same_shape,
)

# Bins even in log-odds keep every 8-bit level apart, and probabilities near 0 and 1 too.
_BINS = 4096
_LARGEST_LOG_ODDS = 16.0


def pixel_scores(predicted: Scorable, reference: Scorable, *, fov: Bools | None = None) -> Scores:
    """`av_accuracy`, `overlap` and `areas_under_curves` together.

    Parameters
    ----------
    predicted, reference : VesselGraph, VesselMaps or Segmentation
        Of the same image.
    fov : ndarray of bool, optional
        Count only the pixels inside this mask.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    sides = as_segmentations(predicted, reference)
    scores = av_accuracy(*sides, fov=fov) | overlap(*sides, fov=fov)
    return Scores(scores | areas_under_curves(*sides, fov=fov))


def av_accuracy(predicted: Scorable, reference: Scorable, *, fov: Bools | None = None) -> Scores:
    """How many reference artery or vein pixels (no crossings, none uncertain) are rightly classed.

    A pixel is right where its class's map is the higher. Both classes alike count half, and
    neither counts wrong. `av_accuracy_all` is over all those pixels, `av_accuracy_detected` over
    those where a vessel was found, and `av_coverage` is the share found.

    Parameters
    ----------
    predicted, reference : VesselGraph, VesselMaps or Segmentation
        Of the same image.
    fov : ndarray of bool, optional
        Count only the pixels inside this mask.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    ours, theirs = as_segmentations(predicted, reference)
    pixels = np.flatnonzero(_inside(theirs.masks.artery ^ theirs.masks.vein, fov))
    artery, vein = ours.maps.artery.take(pixels), ours.maps.vein.take(pixels)
    is_right = np.where(theirs.masks.artery.take(pixels), artery > vein, vein > artery)
    credit = np.select([is_right, (artery == vein) & (artery > 0)], [1.0, 0.5])
    found = ours.masks.vessels.take(pixels)
    needs = "reference artery or vein pixels"
    return Scores(
        av_accuracy_all=ratio(credit.sum(), len(pixels), needs),
        av_accuracy_detected=ratio(credit[found].sum(), found.sum(), f"detected {needs}"),
        av_coverage=ratio(found.sum(), len(pixels), needs),
    )


def overlap(predicted: Scorable, reference: Scorable, *, fov: Bools | None = None) -> Scores:
    """`dice`, `sensitivity`, `specificity` and `precision`, and each with `_artery` and `_vein`.

    Probabilities are cut at one half. A crossing is in both classes. Uncertain reference pixels
    count as vessel, and are left out for artery and vein.

    Parameters
    ----------
    predicted, reference : VesselGraph, VesselMaps or Segmentation
        Of the same image.
    fov : ndarray of bool, optional
        Count only the pixels inside this mask.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    ours, theirs = as_segmentations(predicted, reference)
    scores = Scores()
    for suffix, label in CLASSES.items():
        counted = _counted(theirs, label, fov)
        said, truth = layer(ours.masks, label) & counted, layer(theirs.masks, label) & counted
        hits, n_said, n_true = map(np.count_nonzero, (said & truth, said, truth))
        n_background = np.count_nonzero(counted) - n_true
        needs = "reference pixels of the class"
        scores[f"dice{suffix}"] = ratio(2 * hits, n_said + n_true, needs)
        scores[f"sensitivity{suffix}"] = ratio(hits, n_true, needs)
        scores[f"specificity{suffix}"] = ratio(
            n_background - n_said + hits, n_background, "pixels known not to be of the class"
        )
        scores[f"precision{suffix}"] = ratio(hits, n_said, "predicted pixels of the class")
    return scores


def areas_under_curves(
    predicted: Scorable, reference: Scorable, *, fov: Bools | None = None
) -> Scores:
    """`auc` (ROC) and `pr_auc` (average precision), and each with `_artery` and `_vein`.

    Masks have no curve and give no scores. Uncertain pixels count as in `overlap`.

    Parameters
    ----------
    predicted, reference : VesselGraph, VesselMaps or Segmentation
        Of the same image.
    fov : ndarray of bool, optional
        Count only the pixels inside this mask.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    ours, theirs = as_segmentations(predicted, reference)
    scores = Scores()
    if ours.maps.vessels.dtype == bool:
        return scores
    for suffix, label in CLASSES.items():
        counted = _counted(theirs, label, fov)
        counts = _histograms(layer(ours.maps, label)[counted], layer(theirs.masks, label)[counted])
        needs = "reference pixels both in and outside the class"
        scores[f"auc{suffix}"] = Score(_roc_area, counts, needs)
        scores[f"pr_auc{suffix}"] = Score(_average_precision, counts, needs)
    return scores


def _counted(reference: Segmentation, label: int | None, fov: Bools | None) -> Bools:
    return _inside(np.ones(reference.shape, bool) if label is None else ~reference.uncertain, fov)


def _inside(pixels: Bools, fov: Bools | None) -> Bools:
    if fov is None:
        return pixels
    require_same_shape(np.shape(fov), pixels.shape)
    inside: Bools = pixels & np.asarray(fov, bool)
    return inside


def _histograms(probabilities: Array, truth: Bools) -> Array:
    """Negatives and then positives, each binned from the most probable down."""
    with np.errstate(divide="ignore"):
        odds_against = np.log((1 - probabilities) / probabilities)
    bins = ((odds_against / _LARGEST_LOG_ODDS + 1) * (_BINS / 2)).clip(0, _BINS - 1)
    bins = bins.astype(np.int64)
    return np.bincount(np.where(truth, bins + _BINS, bins), minlength=2 * _BINS)


def _roc_area(counts: Floats) -> Floats:
    negatives, positives = counts[:_BINS], counts[_BINS:]
    outranked = negatives * (positives.cumsum(axis=0) - positives / 2)
    area: Floats = outranked.sum(axis=0) / (negatives.sum(axis=0) * positives.sum(axis=0))
    return area


def _average_precision(counts: Floats) -> Floats:
    negatives, positives = counts[:_BINS], counts[_BINS:]
    precision = positives.cumsum(axis=0) / np.maximum((negatives + positives).cumsum(axis=0), 1)
    area: Floats = (positives * precision).sum(axis=0) / positives.sum(axis=0)
    return area
