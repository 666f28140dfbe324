"""Every score at once."""

from typing import Any

import numpy as np

from vesselgraph.arrays import Bools
from vesselgraph.graph.model import VesselGraph
from vesselgraph.metrics import connections, route_scores
from vesselgraph.metrics.centreline_scores import centreline_accuracy, cldice
from vesselgraph.metrics.downstream import biomarker_agreement
from vesselgraph.metrics.junction_scores import junction_f1, junctions_within
from vesselgraph.metrics.matching import Matching, has_classes
from vesselgraph.metrics.pixels import pixel_scores
from vesselgraph.metrics.score import Scores
from vesselgraph.metrics.segmentation import Scorable, Segmentation, as_segmentations, split_name


def compare(
    predicted: Scorable,
    reference: Scorable,
    *,
    fov: Bools | None = None,
    junctions: Any = None,
    tolerance_px: float | None = None,
    seed: int = 0,
    align: bool = False,
) -> Scores:
    """Score a prediction against a reference of the same image: pixels, topology and biomarkers.

    Two graphs give every score. Where a side is bare `VesselMaps`, the scores that need its graph
    are left out. Tracing by class and tracing without give different graphs of the same pixels. So
    where only one side has classes, or both come with their maps, the topology scores with no class
    in their name are those of the vessel masks, traced alike.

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
    align : bool
        The two are graphs of different photographs of one eye. The prediction is laid on the
        reference with `align`, and only the field that both show is scored.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN. `pool` joins those of many images.

    Raises
    ------
    VesselGraphError
        If the shapes differ or, with `align`, the two are not graphs of one eye.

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
    if align:
        from vesselgraph.metrics.common_field import on_common_field

        inside = None if fov is None else np.asarray(fov, bool)
        predicted, reference, common = on_common_field(predicted, reference, inside)
        fov = None
        junctions = None if junctions is None else junctions_within(junctions, common)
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
        if alike := _traced_alike(ours, theirs):
            graphs = (side.graph for side in alike if side.graph)
            again = cldice(*alike) | topology_scores(*graphs, tolerance_px=tolerance_px, seed=seed)
            del again["label_changes"]  # the one that reads labels with no class in its name
            scores |= {name: x for name, x in again.items() if split_name(name)[1] is None}
    if ours.graph and junctions is not None:
        scores |= junction_f1(ours.graph, junctions, tolerance_px=tolerance_px)
    return scores


def _traced_alike(
    ours: Segmentation, theirs: Segmentation
) -> tuple[Segmentation, Segmentation] | None:
    """The sides for the scores that ignore classes, or None where their own graphs serve."""
    assert ours.graph and theirs.graph
    if ours.has_own_pixels and theirs.has_own_pixels:
        return ours.classless, theirs.classless
    if not (ours.graph.n_segments and theirs.graph.n_segments):
        return None
    if has_classes(ours.graph) == has_classes(theirs.graph):
        return None
    if ours.has_own_pixels and has_classes(ours.graph):
        return ours.classless, theirs
    if theirs.has_own_pixels and has_classes(theirs.graph):
        return ours, theirs.classless
    return ours.classless, theirs.classless  # drawing loses detail, so let both sides lose it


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
