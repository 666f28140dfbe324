"""Junction F1."""

from typing import Any

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import BIFURCATION, CROSSING, KINDS
from vesselgraph.graph.field import Field
from vesselgraph.graph.model import VesselGraph
from vesselgraph.metrics.neighbours import close_pairs, match_one_to_one
from vesselgraph.metrics.score import Scores, ratio
from vesselgraph.metrics.segmentation import require_same_shape, tolerance

JUNCTION_KINDS = (BIFURCATION, CROSSING)
_KINDS_BY_SUFFIX = {"": JUNCTION_KINDS, "_bifurcation": (BIFURCATION,), "_crossing": (CROSSING,)}


def junction_f1(
    predicted: VesselGraph, reference: VesselGraph | Any, *, tolerance_px: float | None = None
) -> Scores:
    """`junction_f1`, `junction_precision`, `junction_recall`; also `_bifurcation` and `_crossing`.

    Junctions are matched one to one within the tolerance, as many as can be. With no suffix the
    kind is ignored.

    Parameters
    ----------
    predicted : VesselGraph
        Its bifurcations and crossings are scored.
    reference : VesselGraph, DataFrame or mapping of columns
        A graph of the same image, or a table with `row`, `col` and `kind`.
    tolerance_px : float, optional
        How far apart two points may be and still match. By default 5 px for every 584 px of the
        image's longer side, and at least 3 px.

    Returns
    -------
    Scores
        Floats by name. `reasons` says why one is NaN.
    """
    if isinstance(reference, VesselGraph):
        require_same_shape(predicted.shape, reference.shape)
    (coords, kinds), (true_coords, true_kinds) = junctions_of(predicted), junctions_of(reference)
    reach = tolerance(predicted.shape, tolerance_px)
    ours, theirs, _ = close_pairs(coords, true_coords, reach, predicted.shape)
    scores = Scores()
    for suffix, wanted in _KINDS_BY_SUFFIX.items():
        said, truth = np.isin(kinds, wanted), np.isin(true_kinds, wanted)
        kept = said[ours] & truth[theirs]
        hits = np.count_nonzero(match_one_to_one(ours[kept], theirs[kept], len(kinds)) >= 0)
        needs = "a junction of the kind"
        scores[f"junction_f1{suffix}"] = ratio(2 * hits, said.sum() + truth.sum(), needs)
        scores[f"junction_precision{suffix}"] = ratio(hits, said.sum(), f"{needs}, predicted")
        scores[f"junction_recall{suffix}"] = ratio(hits, truth.sum(), f"{needs} in the reference")
    return scores


def junctions_within(source: VesselGraph | Any, field: Field) -> dict[str, Any]:
    """The table of those that lie in a field."""
    coords, kinds = junctions_of(source)
    inside = field.contains(coords)
    return {
        "row": coords[inside, 0],
        "col": coords[inside, 1],
        "kind": np.take(KINDS, kinds[inside]),
    }


def junctions_of(source: VesselGraph | Any) -> tuple[Floats, Ints]:
    """The positions and kinds of a graph's or a table's bifurcations and crossings."""
    if isinstance(source, VesselGraph):
        coords, kinds = source.node_coords, source.node_kinds
    else:
        try:
            coords = np.column_stack((source["row"], source["col"])).astype(np.float64)
            kinds = np.array([KINDS.index(str(kind).strip().lower()) for kind in source["kind"]])
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise VesselGraphError(
                f"a junction table needs numbers under row and col, and one of {KINDS} under kind"
            ) from error
        if not np.isfinite(coords).all():
            raise VesselGraphError("the junction table has an empty row or col")
    chosen = np.isin(kinds, JUNCTION_KINDS)
    return coords[chosen], kinds[chosen].astype(np.int64)
