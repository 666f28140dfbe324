"""Which segment ends belong together at each junction."""

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.codes import ARTERY, CROSSING, UNKNOWN, VEIN
from vesselgraph.graph.editing import (
    add_continuations,
    contract_segments,
    dissolve_nodes,
    select_continuations,
)
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.trees import root_trees
from vesselgraph.scorer import log_odds, probability
from vesselgraph.tracing.crossings import SCORER, Candidates, crossing_candidates
from vesselgraph.tracing.intersections import insert_crossings
from vesselgraph.tracing.junctions import centre_junctions

# An artery hardly ever crosses an artery, nor a vein a vein.
SAME_CLASS_LOG_ODDS = -4.0


def find_continuations(graph: VesselGraph) -> VesselGraph:
    """Type every junction, pair its ends, and root the trees.

    Labels decide where an artery meets a vein, and geometry elsewhere. Two forks with a short
    bridge become one node if they are a crossing, junctions move to where their axes meet, and
    centrelines that pass over each other get a crossing node. Whole crossings stay as they are.
    """
    graph = _pair_ends(graph)
    graph = centre_junctions(graph, (graph.node_degrees >= 3) & (graph.node_kinds != CROSSING))
    # Lines of one layer meet only at nodes, unless a gap between them was bridged.
    labels = graph.segment_labels[graph.point_segments]
    layered = labels != np.bincount(labels, minlength=1).argmax()
    return root_trees(insert_crossings(graph, layered | ~graph.point_measured))


def link_ends(graph: VesselGraph) -> VesselGraph:
    """Like `find_continuations`, for centrelines that are exact: nothing is redrawn."""
    return root_trees(_pair_ends(graph))


def _pair_ends(graph: VesselGraph) -> VesselGraph:
    """Pair the ends at every node. Only crossings that were whole already keep their kind."""
    graph = dissolve_nodes(graph)
    paired = np.zeros(2 * graph.n_segments, bool)
    paired[graph.pair_ends] = True
    settled = graph.node_kinds == CROSSING
    settled[graph.end_nodes[~paired]] = False
    settled &= graph.node_degrees >= 4
    graph = select_continuations(graph, settled[graph.end_nodes[graph.pair_ends[:, 0]]])
    graph = graph.replace(node_kinds=np.where(settled, CROSSING, 0))

    labels = np.repeat(graph.segment_labels, 2)
    classes = np.zeros(graph.n_nodes, np.int64)
    np.bitwise_or.at(classes, graph.end_nodes, labels)
    mixed = classes == ARTERY | VEIN
    candidates = crossing_candidates(graph, end_frames(graph), ~settled & ~mixed)
    one_class = (labels[candidates.ends[:, :4]] != UNKNOWN).all(axis=1)
    chances = probability(log_odds(SCORER, candidates.features) + SAME_CLASS_LOG_ODDS * one_class)
    taken = _likeliest_first(candidates, chances)

    # A strand is the ends that blood flows between at one node: a fork has one, a crossing two.
    strands = 2 * graph.end_nodes + (mixed[graph.end_nodes] & (labels == VEIN))
    doubt = np.zeros(graph.n_nodes)
    np.maximum.at(doubt, candidates.nodes.ravel(), np.repeat(np.minimum(chances, 0.5), 2))
    certainty = 1 - doubt[graph.end_nodes]
    places, slots = np.nonzero((candidates.ends >= 0) & taken[:, None])
    ends = candidates.ends[places, slots]
    strands[ends] = 2 * candidates.nodes[places, 0] + candidates.sides[places, slots]
    certainty[ends] = chances[places]

    bridges = np.zeros(graph.n_segments, bool)
    bridges[candidates.bridges[taken & (candidates.bridges >= 0)]] = True
    ends = np.flatnonzero(~settled[graph.end_nodes] & ~np.repeat(bridges, 2))
    pairs = _chained(ends, strands[ends])
    return contract_segments(add_continuations(graph, pairs, certainty[pairs[:, 1]]), bridges)


def _chained(ends: Ints, strands: Ints) -> Ints:
    """Pairs that link the ends of each strand, one to the next."""
    order = np.argsort(strands, kind="stable")
    pairs: Ints = np.column_stack((ends[order[:-1]], ends[order[1:]]))[np.diff(strands[order]) == 0]
    return pairs


def _likeliest_first(candidates: Candidates, chances: Floats) -> Bools:
    """Accept the likely candidates, giving each node to the likeliest that wants it."""
    taken = np.zeros(len(chances), bool)
    used: set[int] = set()
    order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances > 0.5)]
    for place, nodes in zip(order.tolist(), candidates.nodes[order].tolist(), strict=True):
        if used.isdisjoint(nodes):
            used.update(nodes)
            taken[place] = True
    return taken
