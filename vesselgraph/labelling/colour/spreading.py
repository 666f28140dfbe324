"""From labelled focus points to a whole labelled graph."""

import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.graph.editing import contract_segments, select_continuations
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import segment_of
from vesselgraph.labelling.colour.focus_points import CIRCLES_DD, VOTES, FocusPoints
from vesselgraph.labelling.colour.pooling import artery_log_odds
from vesselgraph.labelling.flow import solve_flow
from vesselgraph.labelling.voting import elect, label_signs
from vesselgraph.labelling.zone import find_passages
from vesselgraph.scorer import probability
from vesselgraph.tracing.continuations import find_continuations

# The log odds that the zone's label of a segment is worth: more than any colour gives.
ZONE_LOG_ODDS = 12.0
# Belief propagation counts evidence again round every loop, so its log odds are too large.
OVERCONFIDENCE = 1.7
HIGHEST_CONFIDENCE = 0.99
LEAST_LOG_ODDS = 0.01  # for a label that the rules gave against its colour
LONGEST_CROSSING_TRUNKS = 4.0


def spread_labels(focus: FocusPoints) -> VesselGraph:
    """Label the whole graph, from the zone along the trees (`solve_flow`).

    The zone's labels are final. With the paper's colours they are the only evidence, and every
    confidence is one half. With the default's, the other segments' own colours count too.
    Junctions are then typed again to fit the labels, so ids change.

    Parameters
    ----------
    focus : FocusPoints

    Returns
    -------
    VesselGraph
    """
    graph = focus.graph
    zone = np.sign(np.bincount(focus.segments, focus.signs, graph.n_segments))
    colours = focus.segment_colours
    evidence = np.where(zone, ZONE_LOG_ODDS * zone, 0 if colours is None else colours.sum(axis=1))
    chances = solve_flow(graph, evidence, companions=colours is not None)
    log_odds = artery_log_odds(chances) / OVERCONFIDENCE
    if colours is None:
        labelled = _elect(graph, np.where(zone, zone, log_odds))
        labelled = labelled.replace(segment_confidence=0.5 * np.abs(label_signs(labelled)))
    else:
        # The zone was not left to the solver, so its confidence is that of its pooled colour.
        support = np.zeros(graph.n_segments)
        support[focus.segments] = zone[focus.segments] * focus.colours.sum(axis=1)
        log_odds = np.where(zone, zone * np.maximum(support, LEAST_LOG_ODDS), log_odds)
        labelled = _with_overlaps(_elect(graph, log_odds), chances)
    return _with_votes(_retyped(labelled), focus)


def label_zone(focus: FocusPoints) -> VesselGraph:
    """The graph with its focus points' labels, by majority, on their own segments alone.

    A label that stands keeps its confidence. One that changed has a confidence of one half: the
    rules give no probability.

    Parameters
    ----------
    focus : FocusPoints

    Returns
    -------
    VesselGraph
    """
    graph = focus.graph
    before = label_signs(graph)
    after = before.copy()
    after[focus.segments] = np.sign(np.bincount(focus.segments, focus.signs))[focus.segments]
    confidence = np.where(after == before, graph.segment_confidence, 0.5 * np.abs(after))
    return elect(graph, after, np.abs(after)).replace(segment_confidence=confidence)


def _elect(graph: VesselGraph, log_odds: Floats) -> VesselGraph:
    shares = probability(log_odds).clip(1 - HIGHEST_CONFIDENCE, HIGHEST_CONFIDENCE)
    # Rounding leaves a segment that no evidence reaches unknown.
    return elect(graph, (2 * shares - 1).round(9), np.ones(graph.n_segments))


def _with_overlaps(graph: VesselGraph, chances: Floats) -> VesselGraph:
    """A short overlap of an artery and a vein is a crossing. A long one has no width to measure."""
    both = chances[:, 2] > 0.5
    graph = graph.replace(point_measured=graph.point_measured & ~both[graph.point_segments])
    short = graph.segment_lengths < LONGEST_CROSSING_TRUNKS * graph.trunk_width
    between_junctions = (graph.node_degrees[graph.segment_nodes] > 2).all(axis=1)
    return contract_segments(graph, both & short & between_junctions)


def _retyped(graph: VesselGraph) -> VesselGraph:
    """Pair the ends anew, but for crossings whose continuations already fit the labels."""
    labels = graph.segment_labels[segment_of(graph.pair_ends)]
    nodes = graph.end_nodes[graph.pair_ends[:, 0]]
    fitting = ~np.isin(nodes, nodes[labels[:, 0] != labels[:, 1]])
    return find_continuations(select_continuations(graph, fitting))


def _with_votes(graph: VesselGraph, focus: FocusPoints) -> VesselGraph:
    """Keep the votes for the plot. Typing junctions moves points, so they are matched by place."""
    votes = np.zeros(graph.n_points, np.int8)
    if len(focus):
        from scipy.spatial import KDTree

        points = find_passages(graph, CIRCLES_DD).points
        votes[points] = focus.votes[KDTree(focus.coords).query(graph.point_coords[points])[1]]
    return graph.with_data(points={VOTES: votes})
