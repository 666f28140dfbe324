"""Trees rooted at the disc: the direction of segments, parents, main daughters and node kinds."""

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.codes import BIFURCATION, BORDER, CROSSING, ENDPOINT, ROOT
from vesselgraph.graph.components import best_of_each, components, members
from vesselgraph.graph.editing import dissolve_nodes, flip_segments, split_segments
from vesselgraph.graph.ends import EndFrames, end_frames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    far_end,
    segment_of,
    side_of,
)
from vesselgraph.kernel import kernel

# Vessels fade or go unlabelled at the disc's margin, so an end this near, in radii, reaches it.
ROOT_REACH = 1.5
# A tree starts at its end of highest score, in units of log width. These three outweigh any
# width, and each outweighs the next, so they act as rules in this order.
AT_DISC, AT_JUNCTION, OUTSIDE_DISC = 100, -50, -10
PARENT_OF_FORK = 0.3  # up to 1.5 times this, where the far end meets a fork as a parent would
WIDER_END = 0.01  # only breaks the tie between a segment's two ends
# The main daughter has the highest sum of straightness (a cosine) and of these.
DAUGHTER_WIDTH = 1.5  # per unit of log width: twice as wide makes up for a right angle
STUB_OR_UNLIKE = -3  # more than any bend costs


def root_trees(graph: VesselGraph) -> VesselGraph:
    """Point every segment downstream, and derive parents, main daughters and node kinds.

    Only *which* ends continue into each other is read. A tree that reaches the disc gets one
    root there; any other flows from its most trunk-like endpoint.
    """
    graph = _split_at_disc(dissolve_nodes(graph, graph.node_kinds == ROOT))
    frames = end_frames(graph)
    # A strand is the ends that blood flows between at one node: a fork has one, a crossing two.
    strands = components(2 * graph.n_segments, graph.pair_ends)
    ends, starts = members(strands, strands.max(initial=-1) + 1)
    at_disc = _can_be_root(graph)
    scores = _trunk_scores(graph, frames, strands) + np.where(at_disc, AT_DISC, 0)
    flip, parents, origins = _spread(np.argsort(-scores, kind="stable"), strands, ends, starts)
    roots = origins[at_disc[origins]]

    daughters = np.flatnonzero(parents[strands] != np.arange(len(strands)))
    mothers = parents[strands[daughters]]
    straightness = -(frames.directions[mothers] * frames.directions[daughters]).sum(axis=1)
    main = np.zeros(len(daughters), bool)
    # A stub that never leaves the junction has only the junction's width.
    stubs = (frames.support == 0) & (graph.node_degrees[graph.segment_nodes[:, ::-1].ravel()] == 1)
    unlike = np.not_equal(*graph.segment_labels[[segment_of(mothers), segment_of(daughters)]])
    fitness = straightness + DAUGHTER_WIDTH * np.log(frames.widths[daughters])
    fitness[stubs[daughters] | unlike] += STUB_OR_UNLIKE
    main[best_of_each(mothers, fitness)] = True
    kinds = _node_kinds(graph, frames, ends[starts[:-1]], roots)
    # Blood flows away from a root on both sides, so two vessels start there.
    main &= kinds[graph.end_nodes[mothers]] != ROOT

    certainty = np.zeros(len(strands))
    np.maximum.at(certainty, graph.pair_ends.ravel(), np.repeat(graph.pair_probability, 2))
    linked = graph.replace(
        node_kinds=kinds,
        pair_ends=np.column_stack((mothers, daughters)),
        pair_probability=np.minimum(certainty[mothers], certainty[daughters]),
        pair_main=main,
    )
    return flip_segments(linked, flip)


def _split_at_disc(graph: VesselGraph) -> VesselGraph:
    """Give a root node to each tree that runs through the disc with no endpoint in it."""
    if graph.disc is None:
        return graph
    distance = graph.disc.distance(graph.point_coords)
    inside = distance <= graph.disc.radius
    trees = graph.segment_trees
    rooted = np.zeros(graph.n_segments, bool)
    degrees = graph.node_degrees[graph.end_nodes]
    tips = (inside[graph.end_points] & (degrees == 1)) | (degrees == 2)  # a ring has its anchor
    rooted[trees[segment_of(np.flatnonzero(tips))]] = True
    inside[graph.end_points] = False
    points = np.flatnonzero(inside & ~rooted[trees][graph.point_segments] & graph.point_measured)
    if not len(points):
        return graph
    cuts = points[best_of_each(trees[graph.point_segments[points]], -distance[points])]
    split, _ = split_segments(
        graph, cuts, np.arange(len(cuts)), graph.point_coords[cuts], np.zeros(len(cuts))
    )
    # A root is no junction, so the width there still counts.
    measured = split.point_measured.copy()
    measured[split.end_points[split.end_nodes >= graph.n_nodes]] = True
    return split.replace(point_measured=measured)


def _can_be_root(graph: VesselGraph) -> Bools:
    if graph.disc is None:
        return np.zeros(2 * graph.n_segments, bool)
    near = graph.disc.distance(graph.node_coords) <= ROOT_REACH * graph.disc.radius
    possible: Bools = (near & (graph.node_degrees <= 2))[graph.end_nodes]
    return possible


def _trunk_scores(graph: VesselGraph, frames: EndFrames, strands: Ints) -> Floats:
    """How much each end looks like the start of its tree."""
    degrees = graph.node_degrees[graph.end_nodes]
    # At a fork the daughters leave together, and their parent points the other way.
    together = np.column_stack([np.bincount(strands, axis) for axis in frames.directions.T])
    opposed = 1 - (frames.directions * together[strands]).sum(axis=1)
    far_ends = far_end(np.arange(len(strands)))
    scores: Floats = np.log(np.repeat(graph.segment_widths, 2))
    scores += np.where(degrees > 2, PARENT_OF_FORK * np.clip(opposed, 0, 1.5), 0)[far_ends]
    scores += WIDER_END * np.log(frames.widths) + np.where(degrees > 2, AT_JUNCTION, 0)
    if graph.disc is not None:
        radii = graph.disc.distance(graph.node_coords)[graph.end_nodes] / graph.disc.radius
        scores += np.where(radii > 1, OUTSIDE_DISC, 0) - np.log1p(radii)
    return scores


def _node_kinds(graph: VesselGraph, frames: EndFrames, strand_heads: Ints, roots: Ints) -> Ints:
    degrees = graph.node_degrees
    kinds = np.where(degrees >= 3, BIFURCATION, ENDPOINT)
    strands = np.bincount(graph.end_nodes[strand_heads], minlength=graph.n_nodes)
    kinds[(strands >= 2) & (degrees >= 3)] = CROSSING

    tips = np.flatnonzero(degrees[graph.end_nodes] == 1)
    reach = frames.widths[tips, None] + 2  # past the round cap, and the pixel grid's play
    beyond = graph.node_coords[graph.end_nodes[tips]] - reach * frames.directions[tips]
    field = graph.scene.field
    if field is None or field.estimated:
        inside = ((beyond > -0.5) & (beyond < np.subtract(graph.shape, 0.5))).all(axis=1)
    else:
        inside = field.contains(beyond)
    kinds[graph.end_nodes[tips[~inside]]] = BORDER
    kinds[graph.end_nodes[roots]] = ROOT
    return kinds


@kernel
def _spread(order: Ints, strands: Ints, ends: Ints, starts: Ints) -> tuple[Bools, Ints, Ints]:
    """Flow through each tree from its first end in `order`. `ends` and `starts` list the strands.

    Returns whether each segment is entered by its target, the end that feeds each strand, and
    the end at which each tree starts.
    """
    flip, seen = np.zeros(len(order) // 2, np.bool_), np.zeros(len(order) // 2, np.bool_)
    parents, fed = np.zeros(len(starts) - 1, np.int64), np.zeros(len(starts) - 1, np.bool_)
    origins, queue = np.zeros(len(seen), np.int64), np.zeros(len(order), np.int64)
    trees = 0
    for origin in order:
        if seen[segment_of(origin)]:
            continue
        origins[trees], queue[0], parents[strands[origin]] = origin, strands[origin], origin
        trees += 1
        head, tail = 0, 1
        while head < tail:
            strand = queue[head]
            head += 1
            for end in ends[starts[strand] : starts[strand + 1]]:
                if seen[segment_of(end)]:
                    continue
                seen[segment_of(end)], flip[segment_of(end)] = True, side_of(end) == 1
                reached = strands[far_end(end)]
                if not fed[reached]:
                    fed[reached], parents[reached], queue[tail] = True, far_end(end), reached
                    tail += 1
    return flip, parents, origins[:trees]
