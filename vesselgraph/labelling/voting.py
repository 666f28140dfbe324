"""Labels by majority."""

import numpy as np

from vesselgraph.arrays import Array, Floats
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import ARTERY, UNKNOWN, VEIN
from vesselgraph.graph.model import VesselGraph


def vote_segments(graph: VesselGraph, point_votes: Array) -> VesselGraph:
    """Give each segment the label that most of its points vote for.

    A tie is "unknown". The confidence is the winner's share of the votes.

    Parameters
    ----------
    graph : VesselGraph
    point_votes : array of shape (points,)
        Positive for artery and negative for vein. A vote's size is its weight; 0 and NaN
        abstain.

    Returns
    -------
    VesselGraph
    """
    votes = np.nan_to_num(np.asarray(point_votes, np.float64))
    if votes.shape != (graph.n_points,):
        raise VesselGraphError(f"give one vote per point: {graph.n_points}, not {votes.shape}")
    return elect(graph, graph.sum_by_segment(votes), graph.sum_by_segment(np.abs(votes)))


def elect(graph: VesselGraph, margins: Array, turnouts: Array) -> VesselGraph:
    """Label each segment by its margin of artery over vein votes, out of its turnout."""
    labels = np.select([margins > 0, margins < 0], [ARTERY, VEIN], UNKNOWN)
    shares = 0.5 + 0.5 * np.minimum(np.abs(margins) / np.maximum(turnouts, 1e-300), 1)
    shares[labels == UNKNOWN] = 0
    return graph.replace(segment_labels=labels, segment_confidence=shares)


def label_signs(graph: VesselGraph) -> Floats:
    """Per segment: 1 for artery, -1 for vein, 0 for unknown."""
    return np.select([graph.segment_labels == ARTERY, graph.segment_labels == VEIN], [1.0, -1.0])
