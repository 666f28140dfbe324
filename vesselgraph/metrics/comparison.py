"""Every score at once."""

from typing import Any

from vesselgraph.arrays import Bools
from vesselgraph.graph.model import VesselGraph
from vesselgraph.metrics import connections, route_scores
from vesselgraph.metrics.centreline_scores import centreline_accuracy, cldice
from vesselgraph.metrics.downstream import biomarker_agreement
from vesselgraph.metrics.junction_scores import junction_f1
from vesselgraph.metrics.matching import Matching
from vesselgraph.metrics.pixels import pixel_scores
from vesselgraph.metrics.score import Scores
from vesselgraph.metrics.segmentation import Scorable, as_segmentations


def compare(
    predicted: Scorable,
    reference: Scorable,
    *,
    fov: Bools | None = None,
    junctions: Any = None,
    tolerance_px: float | None = None,
    seed: int = 0,
) -> Scores:
    """Score a prediction against a reference of the same image: pixels, topology and biomarkers.

    Two graphs give every score. Where a side is bare `VesselMaps`, the scores that need its graph
    are left out.

    Parameters
    ----------
    predicted, reference : VesselGraph, VesselMaps or Segmentation
        Of the same image.
    fov : ndarray of bool, optional
        Count only the pixels inside this mask. By default it is the reference graph's field of
        view, unless that is estimated.
    junctions : DataFrame or mapping of columns, optional
        `row`, `col` and `kind`, to use in place of the reference's own junctions.
    tolerance_px : float, optional
        How far apart two points may be and still match. By default 5 px for every 584 px of the
        image's longer side, and at least 3 px.
    seed : int
        Chooses the points that paths start from.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN. `pool` joins those of many images.

    Examples
    --------
    >>> import numpy as np
    >>> import vesselgraph as vg
    >>> mask = np.zeros((60, 100), bool)
    >>> mask[28:33, 10:90] = True
    >>> reference = vg.from_masks(artery=mask)
    >>> mask[:, 45:55] = False  # a cut
    >>> scores = vg.compare(vg.from_masks(artery=mask, repair=False), reference)
    >>> scores["dice"] > 0.9, scores["apls"] > 0.9, scores["tree_splits"]
    (True, False, 1.0)
    >>> scores.reasons["apls_vein"]
    'needs a vessel of the class'
    """
    ours, theirs = as_segmentations(predicted, reference)
    field = theirs.graph.scene.field if theirs.graph else None
    if fov is None and field is not None and not field.estimated:
        fov = field.to_mask()
    scores = pixel_scores(ours, theirs, fov=fov)
    if ours.graph:
        scores |= centreline_accuracy(ours, theirs)
    scores |= cldice(ours, theirs)
    if ours.graph and theirs.graph:
        scores |= topology_scores(ours.graph, theirs.graph, tolerance_px=tolerance_px, seed=seed)
        scores |= biomarker_agreement(ours.graph, theirs.graph)
    if ours.graph and junctions is not None:
        scores |= junction_f1(ours.graph, junctions, tolerance_px=tolerance_px)
    return scores


def topology_scores(
    predicted: VesselGraph,
    reference: VesselGraph,
    *,
    tolerance_px: float | None = None,
    seed: int = 0,
) -> Scores:
    """The scores that need no pixels, from one matching of the two graphs.

    Parameters
    ----------
    predicted, reference : VesselGraph
        Of the same image.
    tolerance_px : float, optional
        How far apart two points may be and still match. By default 5 px for every 584 px of the
        image's longer side, and at least 3 px.
    seed : int
        Chooses the points that paths start from.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    matching = Matching(predicted, reference, tolerance_px)
    return Scores(
        connections.betti_errors(predicted, reference)
        | route_scores.score_paths(matching, seed)
        | route_scores.score_topo(matching, seed)
        | junction_f1(predicted, reference, tolerance_px=tolerance_px)
        | connections.score_continuations(matching)
        | connections.score_trees(matching)
        | connections.score_label_changes(matching)
    )
