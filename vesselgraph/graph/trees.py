"""Trees rooted at the disc: the direction of segments, parents, main daughters and node kinds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.codes import BIFURCATION, BORDER, CROSSING, ENDPOINT, ROOT
from vesselgraph.graph.components import best_of_each, members
from vesselgraph.graph.editing import dissolve_nodes, flip_segments, split_segments
from vesselgraph.graph.ends import EndFrames, end_frames
from vesselgraph.graph.numbering import (
    far_end,
    segment_of,
    side_of,
)
from vesselgraph.graph.side import with_side_guessed
from vesselgraph.kernel import kernel

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph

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
SETTLED = 1000  # a pinned start, or a daughter that was the main one, outweighs all else
_PINNED = "start of a tree"  # a point array, so that it is carried through any structural step


def pin_starts(graph: VesselGraph, among: Bools | bool = True) -> VesselGraph:
    """Have the next `root_trees` keep the trees' starts that are `among` the ends."""
    starts = (side_of(np.arange(2 * graph.n_segments)) == 0) & among
    starts[graph.pair_ends[:, 1]] = False
    pinned = np.zeros(graph.n_points, bool)
    pinned[graph.end_points[starts]] = True
    return graph.replace(point_data={**graph.point_data, _PINNED: pinned})


def root_trees(graph: VesselGraph) -> VesselGraph:
    """Point every segment downstream, and derive parents, main daughters and node kinds.

    A tree that reaches the disc gets one root there; any other flows from its most trunk-like
    endpoint. After `pin_starts`, trees start where they did, and tips keep their kind.
    """
    graph = _split_at_disc(dissolve_nodes(graph, ~_pinned_nodes(graph)))
    frames = end_frames(graph)
    strands = graph.end_strands
    ends, starts = members(strands, int(strands.max(initial=-1)) + 1)
    at_disc = _can_be_root(graph)
    scores = _trunk_scores(graph, frames, at_disc) + np.where(_pinned_ends(graph), SETTLED, 0)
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
    main_mothers = np.full(len(strands), -1)
    main_mothers[graph.pair_ends[graph.pair_main, 1]] = graph.pair_ends[graph.pair_main, 0]
    fitness[main_mothers[daughters] == mothers] += SETTLED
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
        point_data={name: array for name, array in graph.point_data.items() if name != _PINNED},
    )
    # A root with two ends is none any more if its tree was joined to another.
    rooted = dissolve_nodes(flip_segments(linked, flip), kinds != ROOT)
    return rooted if _PINNED in graph.point_data else with_side_guessed(rooted)


def moved_by_disc(before: VesselGraph, after: VesselGraph) -> Bools:
    """The segments of trees that two graphs, alike but for their discs, would root differently."""
    trees, frames = before.segment_trees, end_frames(before)

    def rooting(graph: VesselGraph) -> Ints:
        at_disc = _can_be_root(graph)
        starts = best_of_each(trees.repeat(2), _trunk_scores(graph, frames, at_disc))
        inside = _in_disc(graph)
        enters = np.bincount(trees, graph.sum_by_segment(inside)) > 0
        roots = (graph.node_kinds[graph.end_nodes] == ROOT) & at_disc
        kept = np.bincount(trees.repeat(2), roots) > 0
        return np.array((starts, at_disc[starts], inside[graph.end_points[starts]], enters, kept))

    moved: Bools = (rooting(before) != rooting(after)).any(axis=0)[trees]
    return moved


def _pinned_ends(graph: VesselGraph) -> Bools:
    if _PINNED not in graph.point_data:
        return np.zeros(2 * graph.n_segments, bool)
    pinned: Bools = graph.point_data[_PINNED][graph.end_points]
    return pinned


def _pinned_nodes(graph: VesselGraph) -> Bools:
    return np.bincount(graph.end_nodes[_pinned_ends(graph)], minlength=graph.n_nodes) > 0


def _in_disc(graph: VesselGraph) -> Bools:
    if graph.disc is None:
        return np.zeros(graph.n_points, bool)
    rows, cols = graph.point_coords.T
    squared = (rows - graph.disc.row) ** 2 + (cols - graph.disc.col) ** 2
    inside: Bools = squared <= graph.disc.radius**2
    return inside


def _split_at_disc(graph: VesselGraph) -> VesselGraph:
    """Give a root node to each tree that runs through the disc with no endpoint in it."""
    if graph.disc is None:
        return graph
    inside = _in_disc(graph)
    trees = graph.segment_trees
    rooted = np.zeros(graph.n_segments, bool)
    degrees = graph.node_degrees[graph.end_nodes]
    tips = (inside[graph.end_points] & (degrees == 1)) | (degrees == 2)  # a ring has its anchor
    rooted[trees[segment_of(np.flatnonzero(tips | _pinned_ends(graph)))]] = True
    inside[graph.end_points] = False
    points = np.flatnonzero(inside & graph.point_measured)
    points = points[~rooted[trees[graph.point_segments[points]]]]
    if not len(points):
        return graph
    distances = graph.disc.distance(graph.point_coords[points])
    cuts = points[best_of_each(trees[graph.point_segments[points]], -distances)]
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


def _trunk_scores(graph: VesselGraph, frames: EndFrames, at_disc: Bools) -> Floats:
    """How much each end looks like the start of its tree."""
    degrees, strands = graph.node_degrees[graph.end_nodes], graph.end_strands
    # At a fork the daughters leave together, and their parent points the other way.
    together = np.column_stack([np.bincount(strands, axis) for axis in frames.directions.T])
    opposed = 1 - (frames.directions * together[strands]).sum(axis=1)
    far_ends = far_end(np.arange(len(strands)))
    scores: Floats = np.log(np.repeat(graph.segment_widths, 2))
    scores += np.where(degrees > 2, PARENT_OF_FORK * np.clip(opposed, 0, 1.5), 0)[far_ends]
    # An end that is lost under another vessel is a tip like any other.
    in_junction = (degrees > 2) & (np.bincount(strands)[strands] > 1)
    scores += WIDER_END * np.log(frames.widths) + np.where(in_junction, AT_JUNCTION, 0)
    scores[at_disc] += AT_DISC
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
    if _PINNED in graph.point_data:
        were_tips = (degrees == 1) & ((graph.node_kinds == ENDPOINT) | (graph.node_kinds == BORDER))
        kinds[were_tips] = graph.node_kinds[were_tips]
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
        # Nothing feeds the start, and its own segment goes first: either could close a cycle.
        fed[strands[origin]] = True
        for place in range(starts[strands[origin]], starts[strands[origin] + 1]):
            if ends[place] == origin:
                first = starts[strands[origin]]
                ends[place], ends[first] = ends[first], origin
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
