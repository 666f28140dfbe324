"""Trees rooted at the disc: the direction of segments, parents, main daughters and node kinds."""

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.codes import BIFURCATION, BORDER, CROSSING, ENDPOINT, ROOT
from vesselgraph.graph.components import best_of_each, components, members
from vesselgraph.graph.editing import dissolve_nodes, flip_segments, split_segments
from vesselgraph.graph.ends import EndFrames, end_frames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.kernel import kernel

# Vessels fade or go unlabelled at the disc's margin, so an end this near, in radii, reaches it.
ROOT_REACH = 1.5


def root_trees(graph: VesselGraph) -> VesselGraph:
    """Point every segment downstream, and derive parents, main daughters and node kinds.

    Only *which* ends continue into each other is read. A tree that reaches the disc gets one
    root there; any other flows from its most trunk-like endpoint.
    """
    graph = _split_at_disc(dissolve_nodes(graph, graph.node_kinds == ROOT))
    frames = end_frames(graph)
    strands = components(2 * graph.n_segments, graph.pair_ends)
    strand_ends, strand_starts = members(strands, strands.max(initial=-1) + 1)
    at_disc = _can_be_root(graph)
    scores = _trunk_scores(graph, frames, strands) + 100 * at_disc
    flip, parents, origins = _spread(
        np.argsort(-scores, kind="stable"), strands, strand_ends, strand_starts
    )
    roots = origins[at_disc[origins]]

    daughters = np.flatnonzero(parents[strands] != np.arange(len(strands)))
    mothers = parents[strands[daughters]]
    straightness = -(frames.directions[mothers] * frames.directions[daughters]).sum(axis=1)
    main = np.zeros(len(daughters), bool)
    # A stub that never leaves the junction has only the junction's width.
    stubs = (frames.support == 0) & (graph.node_degrees[graph.segment_nodes[:, ::-1].ravel()] == 1)
    unlike = np.not_equal(*graph.segment_labels[[mothers // 2, daughters // 2]])
    fitness = (
        straightness + 1.5 * np.log(frames.widths[daughters]) - 3 * (stubs[daughters] | unlike)
    )
    main[best_of_each(mothers, fitness)] = True
    kinds = _node_kinds(graph, frames, strand_ends[strand_starts[:-1]], roots)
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
    return flip_segments(linked, flip > 0)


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
    rooted[trees[np.flatnonzero(tips) // 2]] = True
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
    far_ends = np.arange(len(strands)) ^ 1
    scores: Floats = np.log(np.repeat(graph.segment_widths, 2))
    scores += 0.3 * np.clip(opposed[far_ends], 0, 1.5) * (degrees[far_ends] > 2)
    scores += 0.01 * np.log(frames.widths) - 50 * (degrees > 2)
    if graph.disc is not None:
        radii = graph.disc.distance(graph.node_coords)[graph.end_nodes] / graph.disc.radius
        scores -= np.log1p(radii) + 10 * (radii > 1)
    return scores


def _node_kinds(graph: VesselGraph, frames: EndFrames, strand_heads: Ints, roots: Ints) -> Ints:
    degrees = graph.node_degrees
    kinds = np.where(degrees >= 3, BIFURCATION, ENDPOINT)
    strands = np.bincount(graph.end_nodes[strand_heads], minlength=graph.n_nodes)
    kinds[(strands >= 2) & (degrees >= 3)] = CROSSING

    tips = np.flatnonzero(degrees[graph.end_nodes] == 1)
    reach = frames.widths[tips, None] + 2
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
def _spread(
    order: Ints, strands: Ints, strand_ends: Ints, strand_starts: Ints
) -> tuple[Ints, Ints, Ints]:
    """Flow through each tree from its first end in `order`.

    Returns whether each segment is entered by its target, the end that feeds each strand (the
    ends joined at one node), and the end at which each tree starts.
    """
    flip = np.zeros(len(order) // 2, np.int64)
    seen = np.zeros(len(order) // 2, np.int64)
    parents = np.zeros(len(strand_starts) - 1, np.int64)
    fed = np.zeros(len(strand_starts) - 1, np.int64)
    origins = np.zeros(len(order) // 2, np.int64)
    queue = np.zeros(len(order), np.int64)
    trees = 0
    for origin in order:
        if seen[origin // 2]:
            continue
        origins[trees], queue[0], parents[strands[origin]] = origin, strands[origin], origin
        trees += 1
        head, tail = 0, 1
        while head < tail:
            strand = queue[head]
            head += 1
            for index in range(strand_starts[strand], strand_starts[strand + 1]):
                end = strand_ends[index]
                if seen[end // 2]:
                    continue
                seen[end // 2], flip[end // 2] = 1, end % 2
                reached = strands[end ^ 1]
                if not fed[reached]:
                    fed[reached], parents[reached], queue[tail] = 1, end ^ 1, reached
                    tail += 1
    return flip, parents, origins[:trees]
