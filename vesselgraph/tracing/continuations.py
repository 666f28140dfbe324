"""Which segment ends belong together at each junction."""

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.codes import ARTERY, CROSSING, UNKNOWN, VEIN
from vesselgraph.graph.components import best_of_each, components, spanning_forest
from vesselgraph.graph.editing import (
    add_continuations,
    contract_segments,
    dissolve_nodes,
    select_continuations,
)
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    segment_of,
)
from vesselgraph.graph.trees import root_trees
from vesselgraph.scorer import log_odds, probability
from vesselgraph.tracing.centring import centre_junctions
from vesselgraph.tracing.crossings import SCORER, Candidates, crossing_candidates
from vesselgraph.tracing.intersections import insert_crossings

# An artery hardly ever crosses an artery, nor a vein a vein.
SAME_CLASS_LOG_ODDS = -4.0
# Trees have no loops: where joining two vessels would close one, a slight chance makes a crossing.
CHANCE_IN_LOOP = 0.1
CHANCE_ELSEWHERE = 0.7


def find_continuations(graph: VesselGraph, *, planar: bool = False) -> VesselGraph:
    """Type every junction, pair its ends, and root the trees.

    Labels decide where an artery meets a vein, and geometry elsewhere. Two forks with a short
    bridge become one node if they are a crossing, junctions move to where their axes meet, and
    centrelines that pass over each other get a crossing node. Whole crossings stay as they are.

    Parameters
    ----------
    graph : VesselGraph
    planar : bool
        A promise that the lines come from one skeleton, and so meet only at their nodes.

    Returns
    -------
    VesselGraph
        Its ids may differ.
    """
    graph = pair_ends(graph)
    graph = centre_junctions(graph, (graph.node_degrees >= 3) & (graph.node_kinds != CROSSING))
    return root_trees(graph if planar else insert_crossings(graph))


def pair_ends(graph: VesselGraph) -> VesselGraph:
    """Pair the ends at every node. Only crossings that were whole already keep their kind."""
    graph = dissolve_nodes(graph)
    paired = np.zeros(2 * graph.n_segments, bool)
    paired[graph.pair_ends] = True
    settled = graph.node_kinds == CROSSING
    settled[graph.end_nodes[~paired]] = False
    settled &= graph.node_degrees >= 4
    graph = select_continuations(graph, settled[graph.end_nodes[graph.pair_ends[:, 0]]])
    graph = graph.replace(node_kinds=np.where(settled, CROSSING, 0))

    labels = _end_classes(graph)
    mixed = _node_classes(graph, labels) == ARTERY | VEIN
    candidates = crossing_candidates(graph, end_frames(graph), ~settled & ~mixed)
    one_class = (graph.segment_labels[segment_of(candidates.ends[:, :4])] != UNKNOWN).all(axis=1)
    scores = log_odds(SCORER, candidates.features)
    chances = probability(np.where(one_class, scores + SAME_CLASS_LOG_ODDS, scores))

    # A strand is the ends that blood flows between at one node: a fork has one, a crossing two.
    strands = 2 * graph.end_nodes + np.where(mixed[graph.end_nodes] & (labels == VEIN), 1, 0)
    possible = _likeliest_first(candidates, chances)
    apart = _chained(_separate(strands, candidates, possible), ~settled[graph.end_nodes])
    taken = possible[_needed_apart(graph, apart, candidates.ends[possible], chances[possible])]
    strands = _separate(strands, candidates, taken)

    certainty = np.ones(graph.n_nodes)
    certainty[candidates.nodes[possible]] = np.maximum(1 - chances[possible, None], 0.5)
    certainty[candidates.nodes[taken]] = np.maximum(chances[taken, None], 0.5)
    bridges = np.zeros(graph.n_segments + 1, bool)
    bridges[candidates.bridges[taken]] = True
    pairs = _chained(strands, ~settled[graph.end_nodes] & ~np.repeat(bridges[:-1], 2))
    graph = add_continuations(graph, pairs, certainty[graph.end_nodes[pairs[:, 1]]])
    return contract_segments(graph, bridges[:-1])


def _node_classes(graph: VesselGraph, end_classes: Ints) -> Ints:
    classes = np.zeros(graph.n_nodes, np.int64)
    np.bitwise_or.at(classes, graph.end_nodes, end_classes)
    return classes


def _end_classes(graph: VesselGraph) -> Ints:
    """Each end's label. A piece of unknown class sides with what its widest end touches.

    Otherwise it could join an artery and a vein into one tree.
    """
    labels = np.repeat(graph.segment_labels, 2)
    unknown = labels == UNKNOWN
    if unknown.all() or not unknown.any():
        return labels
    touched = _node_classes(graph, labels)[graph.end_nodes]
    pieces = components(graph.n_segments, segment_of(_chained(graph.end_nodes, unknown))).repeat(2)
    widest = best_of_each(pieces, np.where(touched > 0, graph.point_widths[graph.end_points], 0))
    return np.where(unknown, np.minimum(touched[widest], VEIN)[pieces], labels)


def _likeliest_first(candidates: Candidates, chances: Floats) -> Ints:
    """The candidates with any real chance, giving each node to the likeliest that wants it."""
    # Each fork of a crossing also looks like one vessel ending on another.
    ranks = np.where(candidates.ends[:, 2] == candidates.ends[:, 3], chances / 3, chances)
    order = np.argsort(-ranks, kind="stable")
    order = order[ranks[order] > CHANCE_IN_LOOP]
    possible = []
    used: set[int] = set()
    for place, nodes in zip(order.tolist(), candidates.nodes[order].tolist(), strict=True):
        if used.isdisjoint(nodes):
            used.update(nodes)
            possible.append(place)
    return np.array(possible, np.int64)


def _separate(strands: Ints, candidates: Candidates, chosen: Ints) -> Ints:
    """Give the two vessels of each chosen candidate a strand each."""
    ends = candidates.ends[chosen]
    strands = strands.copy()
    # A bridge belongs to neither.
    bridged = chosen[candidates.bridges[chosen] >= 0]
    strands.reshape(-1, 2)[candidates.bridges[bridged]] = -1 - bridged[:, None]
    own = 2 * candidates.nodes[chosen, :1] + candidates.sides[chosen]
    strands[ends[ends >= 0]] = own[ends >= 0]
    return strands


def _needed_apart(graph: VesselGraph, pairs: Ints, ends: Ints, chances: Floats) -> Bools:
    """Join the vessels of the least likely candidates first, and see which would close a loop."""
    certain = np.concatenate((graph.pair_ends, pairs))
    doubtful = np.argsort(chances)[: np.count_nonzero(chances < CHANCE_ELSEWHERE)]
    links = segment_of(np.concatenate((certain, ends[doubtful, 1:3])))
    apart = np.ones(len(ends), bool)
    apart[doubtful] = ~spanning_forest(graph.n_segments, links)[1][len(certain) :]
    return apart


def _chained(strands: Ints, chosen: Bools) -> Ints:
    """Pairs that link the chosen ends of each strand, one to the next."""
    ends = np.flatnonzero(chosen)
    ends = ends[np.argsort(strands[ends], kind="stable")]
    pairs: Ints = np.column_stack((ends[:-1], ends[1:]))[np.diff(strands[ends]) == 0]
    return pairs
