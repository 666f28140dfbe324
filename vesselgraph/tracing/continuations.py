"""Which segment ends belong together at each junction."""

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.codes import (
    ARTERY,
    BIFURCATION,
    BORDER,
    CROSSING,
    ENDPOINT,
    ROOT,
    UNKNOWN,
    VEIN,
)
from vesselgraph.graph.components import best_of_each, components, spanning_forest
from vesselgraph.graph.editing import (
    add_continuations,
    contract_segments,
    dissolve_nodes,
    select_continuations,
)
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.framing import keep_inside
from vesselgraph.graph.intersections import insert_crossings, may_cross
from vesselgraph.graph.invariants import has_cycle
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    segment_of,
)
from vesselgraph.graph.rewiring import edited_nodes
from vesselgraph.graph.trees import pin_starts, root_trees
from vesselgraph.kernel import kernel
from vesselgraph.scorer import log_odds, probability
from vesselgraph.tracing.centring import centre_junctions
from vesselgraph.tracing.crossings import SCORER, Candidates, crossing_candidates

# An artery hardly ever crosses an artery, nor a vein a vein.
SAME_CLASS_LOG_ODDS = -4.0
# Trees have no loops: where joining two vessels would close one, a slight chance makes a crossing.
CHANCE_IN_LOOP = 0.1
CHANCE_ELSEWHERE = 0.7
_NEAR = "beside an open junction"  # a point array, so that it is carried along


def find_continuations(graph: VesselGraph, *, planar: bool = False) -> VesselGraph:
    """Type the junctions that need it, pair their ends, and root their trees.

    Labels decide where an artery meets a vein, and geometry elsewhere. Two forks with a short
    bridge become one node if they are a crossing, junctions move to where their axes meet, and
    centrelines that pass over each other get a crossing node.

    A junction needs it if it is new, has lost a continuation, or joins an artery to a vein
    without having been set by hand. All else stays, so a finished graph is returned as it is.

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
    if not len(graph.pair_ends) and not graph.edits:
        return type_junctions(graph, planar=planar)
    touched = ~_finished_nodes(graph)
    if not touched.any() and not has_cycle(graph):
        return keep_inside(graph)
    # A tree that is touched may turn round, unless it starts at the disc.
    beside = np.logical_or(*touched[graph.segment_nodes.T])
    steady = np.bincount(graph.segment_trees, beside) == 0
    at_root = graph.node_kinds[graph.end_nodes] == ROOT
    pinned = pin_starts(graph, steady[graph.segment_trees].repeat(2) | at_root)
    near = beside[graph.point_segments]
    graph = pinned.replace(
        node_kinds=np.where(touched, ENDPOINT, graph.node_kinds),
        point_data={**pinned.point_data, _NEAR: near},
    )
    graph = dissolve_nodes(graph, touched)
    graph = _pair_open_ends(graph, graph.node_kinds != ENDPOINT)
    graph = centre_junctions(graph, (graph.node_degrees >= 3) & (graph.node_kinds == ENDPOINT))
    point_data = dict(graph.point_data)
    near, graph = point_data.pop(_NEAR), graph.replace(point_data=point_data)
    graph = graph if planar else insert_crossings(graph, may_cross(graph) & near)
    return keep_inside(root_trees(graph))


def type_junctions(graph: VesselGraph, *, planar: bool = False) -> VesselGraph:
    """Type every junction anew, but for whole crossings and those that were set by hand."""
    graph = pair_ends(graph)
    graph = centre_junctions(graph, (graph.node_degrees >= 3) & (graph.node_kinds == ENDPOINT))
    return keep_inside(root_trees(graph if planar else insert_crossings(graph, may_cross(graph))))


def pair_ends(graph: VesselGraph) -> VesselGraph:
    """Pair the ends at every node. Those that were settled keep their kind; the rest get 0."""
    graph = dissolve_nodes(graph)
    paired = np.zeros(2 * graph.n_segments, bool)
    paired[graph.pair_ends] = True
    settled = (graph.node_kinds == CROSSING) & (graph.node_degrees >= 4)
    settled[graph.end_nodes[~paired]] = False
    if (edited := edited_nodes(graph)).any():
        settled |= edited & _finished_nodes(graph)
    return _pair_open_ends(graph, settled)


def _finished_nodes(graph: VesselGraph) -> Bools:
    """The nodes whose kind, continuations and labels fit each other."""
    degrees, kinds = graph.node_degrees, graph.node_kinds
    pair_nodes = graph.end_nodes[graph.pair_ends[:, 0]]
    strands = degrees - np.bincount(pair_nodes, minlength=graph.n_nodes)
    tips = (degrees == 1) & np.isin(kinds, (ENDPOINT, BORDER, ROOT))
    on_ring = np.isin(
        np.arange(graph.n_nodes), graph.segment_nodes[np.equal(*graph.segment_nodes.T)]
    )
    joints = (degrees == 2) & (strands == 1) & ((kinds == ROOT) | on_ring)
    forks = (kinds == BIFURCATION) & (strands == 1)
    crossings = (kinds == CROSSING) & (strands >= 2) & (strands < degrees)
    labels = graph.segment_labels[segment_of(graph.pair_ends)]
    mixed = np.zeros(graph.n_nodes, bool)
    mixed[pair_nodes[(labels[:, 0] | labels[:, 1]) == (ARTERY | VEIN)]] = True
    junctions = (degrees >= 3) & (forks | crossings) & (edited_nodes(graph) | ~mixed)
    finished: Bools = tips | joints | junctions
    return finished


def _pair_open_ends(graph: VesselGraph, settled: Bools) -> VesselGraph:
    graph = select_continuations(graph, settled[graph.end_nodes[graph.pair_ends[:, 0]]])
    graph = graph.replace(node_kinds=np.where(settled, graph.node_kinds, ENDPOINT))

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
    order = (ranks > CHANCE_IN_LOOP).nonzero()[0]
    order = order[(-ranks[order]).argsort(kind="stable")]
    return order[_first_to_want(candidates.nodes[order], int(candidates.nodes.max(initial=0)) + 1)]


@kernel
def _first_to_want(nodes: Ints, count: int) -> Bools:
    used, first = np.zeros(count, np.bool_), np.zeros(len(nodes), np.bool_)
    for place in range(len(nodes)):
        one, other = nodes[place, 0], nodes[place, 1]
        if not (used[one] or used[other]):
            first[place] = used[one] = used[other] = True
    return first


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
    ends = chosen.nonzero()[0]
    ends = ends[strands[ends].argsort(kind="stable")]
    linked = (strands[ends[:-1]] == strands[ends[1:]]).nonzero()[0]
    pairs: Ints = ends[linked[:, None] + (0, 1)]
    return pairs
