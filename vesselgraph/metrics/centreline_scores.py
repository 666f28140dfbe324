"""Scores that count centreline points."""

import numpy as np

from vesselgraph.arrays import Bools, Floats
from vesselgraph.biomarkers import regions
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import ARTERY, VEIN
from vesselgraph.graph.drawing import values_at
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.metrics.neighbours import nearest
from vesselgraph.metrics.score import Score, Scores, harmonic_mean, ratio
from vesselgraph.metrics.segmentation import (
    CLASSES,
    Scorable,
    Segmentation,
    as_segmentations,
    image_scale,
    layer,
)

CONFIDENCE_BINS = 10
# In pixels at RITE's size.
WIDTH_BANDS = {"thin": (0.0, 3.0), "medium": (3.0, 5.0), "wide": (5.0, np.inf)}
# In disc diameters from the disc's centre. Zone C holds zone B.
ZONES = {"inner": (0.0, 1.0), **regions.ZONES, "outer": (2.5, np.inf)}


def centreline_accuracy(
    predicted: VesselGraph | Segmentation, reference: Scorable, *, disc: Disc | None = None
) -> Scores:
    """Of the predicted centreline points on a reference artery or vein, the share rightly labelled.

    "unknown" is wrong. Artery is the positive class of `centreline_sensitivity` and
    `centreline_specificity`. `centreline_coverage` is the share of the reference's artery and vein
    centreline that has a predicted point within its half-width plus one pixel.
    `centreline_accuracy_<band>` goes by the reference's width, and `centreline_accuracy_<zone>` by
    the distance from the disc.

    Parameters
    ----------
    predicted : VesselGraph, or a Segmentation that has one
        The labelled centrelines to score.
    reference : VesselGraph, VesselMaps or Segmentation
        Of the same image.
    disc : Disc, optional
        Places the zones. By default it is the reference's, or else the prediction's.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    ours, theirs = as_segmentations(predicted, reference)
    graph = ours.graph
    if graph is None:
        raise VesselGraphError("centreline accuracy needs a predicted graph: see `from_masks`")
    true_coords, true_widths = theirs.centreline_with_widths()
    pixels = ours.centreline_pixels()
    on_artery = theirs.masks.artery.take(pixels)
    judged = on_artery ^ theirs.masks.vein.take(pixels)
    if theirs.graph is not None:
        judged[graph.end_points] = False  # a node lies on several segments at once
    points = np.flatnonzero(judged)
    coords = graph.point_coords.take(points, axis=0)
    partners = nearest(true_coords, coords, true_widths.max(initial=1) + 2, graph.shape)[1]
    on_artery = on_artery[points]
    truth = np.where(on_artery, ARTERY, VEIN)
    is_right = ours.point_labels[points] == truth
    is_plain = np.ones(len(points), bool)
    if theirs.graph is not None:
        # Masks do not show a thin or unlabelled vessel where it passes over another.
        is_plain = np.append(theirs.point_labels, -1)[partners] == truth

    def accuracy(chosen: Bools, where: str) -> Score:
        needs = f"predicted centreline on a reference {where}"
        chosen = chosen & is_plain
        return ratio(np.count_nonzero(is_right & chosen), np.count_nonzero(chosen), needs)

    classed = (theirs.masks.artery | theirs.masks.vein).take(theirs.centreline_pixels())
    wanted, reaches = true_coords.compress(classed, axis=0), true_widths[classed] / 2 + 1
    covered = nearest(graph.point_coords, wanted, reaches, graph.shape)[1] >= 0
    scores = Scores(
        centreline_accuracy=accuracy(np.ones_like(is_right), "artery or vein"),
        centreline_sensitivity=accuracy(on_artery, "artery"),
        centreline_specificity=accuracy(~on_artery, "vein"),
        centreline_coverage=ratio(covered.sum(), len(covered), "a reference artery or vein"),
    )
    widths = np.append(true_widths, np.nan)[partners]
    widths /= image_scale(theirs.shape)
    for band, (low, high) in WIDTH_BANDS.items():
        chosen = (widths >= low) & (widths < high)
        scores[f"centreline_accuracy_{band}"] = accuracy(chosen, f"{band} artery or vein")
    disc = disc or (theirs.graph and theirs.graph.disc) or graph.disc
    radii = disc.distance(coords) / disc.diameter if disc else np.full(len(coords), np.nan)
    for zone, (low, high) in ZONES.items():
        chosen = (radii >= low) & (radii < high)
        scores[f"centreline_accuracy_{zone}"] = accuracy(chosen, "vessel in the zone, and a disc")
    return scores


def cldice(predicted: Scorable, reference: Scorable) -> Scores:
    """`cldice`, also `_artery` and `_vein`: how much of each centreline lies in the other's mask.

    It is the harmonic mean of the two shares (Shit et al. 2021). A graph brings its own
    centrelines, and maps are thinned.

    Parameters
    ----------
    predicted, reference : VesselGraph, VesselMaps or Segmentation
        Of the same image.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    ours, theirs = as_segmentations(predicted, reference)
    scores = Scores()
    for suffix, label in CLASSES.items():
        our_mask, their_mask = layer(ours.masks, label), layer(theirs.masks, label)
        said, truth = ours.centreline_pixels(label), theirs.centreline_pixels(label)
        # A smooth centreline can leave a thin mask of its own, which a skeleton never does.
        counted = our_mask.take(said)
        if label is not None:
            counted &= ~theirs.uncertain.take(said)
        inside = their_mask.take(said)[counted]
        found = our_mask.take(truth)[their_mask.take(truth)]
        shares = (ratio(h.sum(), len(h), "a centreline of the class") for h in (inside, found))
        scores[f"cldice{suffix}"] = harmonic_mean(*shares)
    return scores


def calibration_error(predicted: VesselGraph, reference: Scorable) -> Scores:
    """`calibration_error`: how far `confidence` is from the share of labels that are right.

    Over labelled centreline points on a reference artery or vein, in ten even bins of confidence,
    weighted by the points in each.

    Parameters
    ----------
    predicted : VesselGraph
        The labelled centrelines to score.
    reference : VesselGraph, VesselMaps or Segmentation
        Of the same image.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    confidence, is_right = judged_points(predicted, as_segmentations(predicted, reference)[1].masks)
    excess = np.where(is_right, confidence - 1, confidence)
    bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(np.int64)
    by_bin = np.bincount(bins, excess, minlength=CONFIDENCE_BINS)
    needs = "labelled centreline on a reference artery or vein"
    return Scores(calibration_error=Score(_mean_gap, (len(excess), *by_bin), needs))


def judged_points(graph: VesselGraph, masks: VesselMaps) -> tuple[Floats, Bools]:
    """For each labelled point on one class of `masks`: its confidence, and whether it is right."""
    on_artery = values_at(masks.artery, graph.point_coords)
    labels = graph.segment_labels[graph.point_segments]
    on_one = on_artery ^ values_at(masks.vein, graph.point_coords)
    judged = on_one & np.isin(labels, (ARTERY, VEIN))
    confidence = graph.segment_confidence[graph.point_segments]
    return confidence[judged], ((labels == ARTERY) == on_artery)[judged]


def _mean_gap(counts: Floats) -> Floats:
    gap: Floats = np.abs(counts[1:]).sum(axis=0) / counts[0]
    return gap
