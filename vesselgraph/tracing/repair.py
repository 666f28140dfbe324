"""Gaps at bifurcations and crossings, closed with B-splines."""

import math

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import UNKNOWN
from vesselgraph.graph.editing import dissolve_nodes, drop_unused_nodes, split_segments
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.grid import Grid, points_near
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    segment_of,
    source_end,
    target_end,
)
from vesselgraph.kernel import kernel
from vesselgraph.tracing.continuations import find_continuations, type_junctions
from vesselgraph.tracing.splines import redraw_ends

REACH_WIDTHS = 1.5
TOUCH_PX = 1.0  # a gap this small is the rounding of two edges that touch
# The least cosine between a tip's heading and the way to what it joins.
FACING_TIP, FACING_SIDE = 0.8, 0.7
# A bridge costs its length, and up to this many times more for turning aside.
TURN_TO_TIP, TURN_TO_SIDE = 8, 4
SIDE_COST = 1e6  # a facing tip always goes before a side
LEAST_SINE = 0.25  # at a flatter angle, a tip runs beside a vessel and not into it


def repair_junctions(
    graph: VesselGraph, *, degree: int = 3, reach_widths: float = REACH_WIDTHS
) -> VesselGraph:
    """Close the gaps that segmentation leaves at junctions, and type the result.

    Two free ends that face each other become one vessel, with a crossing on whatever lies
    between them. A free end that points at the side of a segment becomes its branch. An artery
    never joins a vein: one that ends on it makes a crossing with three ends.

    Parameters
    ----------
    graph : VesselGraph
    degree : {1, 3}
        Of the B-spline that bridges a gap: 1 (order 2) is straight, and 3 follows the
        vessels.
    reach_widths : float
        The longest gap, in widths of the vessel, not counting the vessels that it passes
        over.

    Returns
    -------
    VesselGraph
    """
    bridged = bridge_gaps(graph, degree=degree, reach_widths=reach_widths)
    return find_continuations(graph) if bridged is graph else type_junctions(bridged)


def bridge_gaps(graph: VesselGraph, *, degree: int = 3, reach_widths: float) -> VesselGraph:
    """The bridges of `repair_junctions`, leaving the graph untyped.

    With a reach of 0, free ends meet only the vessels of another label that they touch, and no
    two of one class meet each other there.
    """
    if degree not in (1, 3):
        raise VesselGraphError(f"degree must be 1 or 3, not {degree!r}")
    frames = end_frames(graph)
    reach = reach_widths * (frames.widths + 0.5)
    if not reach_widths:
        reach = np.where(np.repeat(graph.segment_labels, 2) == UNKNOWN, TOUCH_PX, -np.inf)
    free = np.flatnonzero(graph.node_degrees[graph.end_nodes] == 1)
    point_tips = np.full(graph.n_points, -1)
    point_tips[graph.end_points[free]] = free
    lines = graph.point_coords, graph.point_widths, graph.point_segments, graph.end_points
    grid, tips = Grid.of(graph.point_coords, graph.shape), (free, point_tips)
    costs, targets = _search(grid, lines, graph.segment_labels, tips, frames.directions, reach)
    order = np.argsort(costs, axis=None, kind="stable")[: np.isfinite(costs).sum()]
    ends, points = free.repeat(2)[order], targets.ravel()[order]
    taken = _first_come(ends, point_tips[points], graph.point_segments[points])
    if not reach_widths:
        taken = taken[_alone_at_point(points[taken], graph.segment_labels[segment_of(ends[taken])])]
    if not len(taken):
        return graph
    return _bridge(graph, ends[taken], points[taken], point_tips[points[taken]], degree)


def _bridge(
    graph: VesselGraph, ends: Ints, points: Ints, partners: Ints, degree: int
) -> VesselGraph:
    """Join free `ends` to `points`. `partners` are the free ends there, or -1 on a side."""
    end_nodes, to_tip = graph.end_nodes.copy(), partners >= 0
    end_nodes[ends[to_tip]] = graph.end_nodes[partners[to_tip]]

    cuts, branches = np.unique(points[~to_tip], return_inverse=True)
    clearance = graph.point_widths[cuts] / 2 + 1
    split, _ = split_segments(
        graph, cuts, np.arange(len(cuts)), graph.point_coords[cuts], clearance
    )
    end_nodes[ends[~to_tip]] = graph.n_nodes + branches
    # Nodes keep their numbers through a split, and a free end is the only one at its node.
    end_at = np.zeros(split.n_nodes, np.int64)
    end_at[split.end_nodes] = np.arange(2 * split.n_segments)
    moved = end_at[graph.end_nodes[ends]]
    new_nodes = split.end_nodes.copy()
    new_nodes[moved] = end_nodes[ends]
    leaving, arriving = np.zeros((2, len(new_nodes), 2))
    tangents = end_frames(graph, span_widths=0.5).directions
    leaving[moved] = -tangents[ends]
    arriving[moved[to_tip]] = tangents[partners[to_tip]]
    joined = split.replace(segment_nodes=new_nodes.reshape(-1, 2))
    bridged = redraw_ends(joined, split.end_points.copy(), leaving, arriving, degree=degree)
    return dissolve_nodes(drop_unused_nodes(bridged))


def _alone_at_point(points: Ints, labels: Ints) -> Bools:
    """Only the first end of a class may take a point: a second one there would mend a cut."""
    alone: Bools = labels == UNKNOWN
    alone[np.unique(np.column_stack((points, labels)), axis=0, return_index=True)[1]] = True
    return alone


def _first_come(ends: Ints, partners: Ints, segments: Ints) -> Ints:
    """Which bridges to build, skipping any whose end an earlier one has used."""
    used: set[int] = set()
    links: set[frozenset[int]] = set()
    taken = []
    for gap, (end, partner, target) in enumerate(np.array((ends, partners, segments)).T.tolist()):
        # Two segments are linked once: a second bridge would close a false loop.
        link = frozenset((segment_of(end), target))
        if end not in used and partner not in used and link not in links:
            used.update((end, partner) if partner >= 0 else (end,))
            links.add(link)
            taken.append(gap)
    return np.array(taken, np.int64)


@kernel
def _search(
    grid: Grid,
    lines: tuple[Floats, Floats, Ints, Ints],
    labels: Ints,
    tips: tuple[Ints, Ints],
    directions: Floats,
    reaches: Floats,
) -> tuple[Floats, Ints]:
    """For each free end, the cost and the point of its best bridge to a tip, and to a side.

    `tips` holds the free ends, and for each point the free end there or -1.
    """
    (coords, widths, segments, end_points), (free, point_tips) = lines, tips
    costs, targets = np.full((len(free), 2), np.inf), np.empty((len(free), 2), np.int64)
    widest = widths.max() if len(free) else 0.0
    for index, end in enumerate(free):
        own, tip, reach = segment_of(end), end_points[end], reaches[end]
        row, col, radius = coords[tip, 0], coords[tip, 1], widths[tip] / 2
        rise, run = -directions[end, 0], -directions[end, 1]
        span = (max(reach, TOUCH_PX) + 2 * radius + 1.5 * widest) / 2
        near = points_near(grid, row + span * rise, col + span * run, 1.5 * span)
        play = radius / 2 + 0.5  # near a tip, a pixel of it matters more than the angle
        covered = 0.0  # how much vessel lies across the way, which the sides tell
        for column, to_side in ((1, True), (0, False)):
            for point in near:
                theirs, partner = segments[point], point_tips[point]
                if theirs == own or (partner < 0) != to_side:
                    continue
                down, across = coords[point, 0] - row, coords[point, 1] - col
                distance = math.sqrt(down * down + across * across) + 1e-9
                facing = (down * rise + across * run + play) / (distance + play)
                gap = distance - radius - widths[point] / 2
                if to_side:
                    if facing < FACING_SIDE or gap > max(reach, TOUCH_PX):
                        continue
                    first, last = end_points[source_end(theirs)], end_points[target_end(theirs)]
                    down = coords[min(point + 1, last), 0] - coords[point, 0]
                    across = coords[min(point + 1, last), 1] - coords[point, 1]
                    step = math.sqrt(down * down + across * across) + 1e-9
                    sine = abs(rise * across - run * down) / step
                    if sine <= LEAST_SINE:
                        continue
                    covered = max(covered, widths[point] / max(sine, 0.4))
                    alike = labels[own] in (labels[theirs], UNKNOWN)
                    if gap > (reach if alike else TOUCH_PX) or not first < point < last:
                        continue
                    cost = SIDE_COST + distance * (1 + TURN_TO_SIDE * (1 - facing))
                else:
                    onward = down * directions[partner, 0] + across * directions[partner, 1]
                    facing = min(facing, (onward + play) / (distance + play))
                    straight = rise * directions[partner, 0] + run * directions[partner, 1]
                    gap = max(gap - covered, min(gap, 0.0))
                    alike = labels[own] == labels[theirs]
                    if min(facing, straight + 0.2) < FACING_TIP or gap > reach or not alike:
                        continue
                    cost = distance * (1 + TURN_TO_TIP * (1 - facing))
                if cost < costs[index, column]:
                    costs[index, column], targets[index, column] = cost, point
    return costs, targets
