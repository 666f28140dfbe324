"""Labels spread through bifurcations and crossings."""

import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.graph.components import components
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    segment_of,
)
from vesselgraph.labelling.voting import elect, label_signs


def propagate_labels(
    graph: VesselGraph,
    *,
    weights: Floats | None = None,
    main_only: bool = False,
    min_probability: float = 0.0,
) -> VesselGraph:
    """Give all segments that continue into each other the label of their majority.

    A segment votes with its weight, times how far its confidence lies above one half. Unknown
    segments abstain and take the result.

    Parameters
    ----------
    graph : VesselGraph
    weights : array of shape (segments,), optional
        By default, the segments' lengths.
    main_only : bool
        Spread labels over vessels, and not over whole trees.
    min_probability : float
        Less likely continuations are not followed.

    Returns
    -------
    VesselGraph
    """
    followed = (graph.pair_main | (not main_only)) & (graph.pair_probability >= min_probability)
    groups = components(graph.n_segments, segment_of(graph.pair_ends[followed]))
    votes = label_signs(graph) * (graph.segment_lengths if weights is None else weights)
    margins = votes * np.maximum(2 * graph.segment_confidence - 1, 1e-6)
    return elect(
        graph, np.bincount(groups, margins)[groups], np.bincount(groups, np.abs(votes))[groups]
    )
