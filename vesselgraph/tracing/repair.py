"""Gaps at bifurcations and crossings, closed with B-splines."""

import math
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.codes import UNKNOWN
from vesselgraph.graph.editing import dissolve_nodes, drop_unused_nodes, split_segments
from vesselgraph.graph.ends import EndFrames, end_frames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.kernel import lean_kernel
from vesselgraph.tracing.continuations import find_continuations
from vesselgraph.tracing.grid import Grid, cell_range
from vesselgraph.tracing.splines import redraw_ends

REACH_WIDTHS = 1.5
TOUCH_PX = 1.0  # a gap this small is the rounding of two edges that touch
# The least cosine between a tip's heading and the way to what it joins.
FACING_TIP, FACING_SIDE = 0.8, 0.7


class Gaps(NamedTuple):
    """Possible bridges, each from a free end to another one or to the side of a segment."""

    ends: Ints
    points: Ints  # the point reached
    partners: Ints  # the free end at that point, or -1 for a side
    open_px: Floats  # the length of the bridge that lies in no vessel
    costs: Floats


def repair_junctions(
    graph: VesselGraph, *, degree: int = 3, reach_widths: float = REACH_WIDTHS
) -> VesselGraph:
    """Close the gaps that segmentation leaves at junctions, and type the result.

    Two free ends that face each other become one vessel, with a crossing on whatever lies
    between them. A free end that points at the side of a segment becomes its branch. An artery
    never joins a vein: one that ends on it makes a crossing with three ends. A gap may be
    `reach_widths` widths of the vessel long, not counting the vessels that it passes over. The
    bridge is a B-spline: `degree=1` (order 2) is straight, and `degree=3` follows the vessels.
    """
    return find_continuations(bridge_gaps(graph, degree=degree, reach_widths=reach_widths))


def bridge_gaps(graph: VesselGraph, *, degree: int = 3, reach_widths: float) -> VesselGraph:
    """The bridges of `repair_junctions`, leaving the graph untyped.

    With a reach of 0, free ends meet only the vessels of another label that they touch.
    """
    if degree not in (1, 3):
        raise VesselGraphError(f"degree must be 1 or 3, not {degree!r}")
    frames = end_frames(graph)
    reach = reach_widths * (frames.widths + 0.5)
    if not reach_widths:
        reach = np.where(np.repeat(graph.segment_labels, 2) == UNKNOWN, TOUCH_PX, -np.inf)
    gaps = find_gaps(graph, frames, reach, graph.segment_labels)
    return close_gaps(graph, gaps, np.argsort(gaps.costs, kind="stable"), degree=degree)


def find_gaps(graph: VesselGraph, frames: EndFrames, reach: Floats, labels: Ints) -> Gaps:
    """For each free end, the best facing end and the best side within its `reach` of open gap."""
    free = graph.node_degrees[graph.end_nodes] == 1
    tips = np.flatnonzero(free)
    point_tips = np.full(graph.n_points, -1)
    point_tips[graph.end_points[free]] = np.flatnonzero(free)
    found = np.full((len(tips), 2, 3), np.inf)
    _search(
        *Grid.of(graph),
        graph.point_coords,
        graph.point_widths,
        graph.point_segments,
        graph.end_points,
        np.array(labels),
        point_tips,
        frames.directions,
        tips,
        reach,
        float(graph.point_widths.max(initial=0)),
        found,
    )
    rows, sides = np.nonzero(np.isfinite(found[..., 0]))
    costs, points, open_px = found[rows, sides].T
    points = points.astype(np.int64)
    return Gaps(tips[rows], points, point_tips[points], open_px, costs)


def close_gaps(graph: VesselGraph, gaps: Gaps, order: Ints, *, degree: int = 3) -> VesselGraph:
    """Bridge the gaps listed in `order`, skipping any whose end an earlier one has used."""
    taken = _first_come(graph, gaps, order)
    if not len(taken):
        return graph
    ends, points, partners = gaps.ends[taken], gaps.points[taken], gaps.partners[taken]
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


def _first_come(graph: VesselGraph, gaps: Gaps, order: Ints) -> Ints:
    used: set[int] = set()
    links: set[frozenset[int]] = set()
    taken = []
    rows = np.column_stack((order, gaps.ends[order], gaps.partners[order]))
    targets = graph.point_segments[gaps.points[order]]
    for (gap, end, partner), target in zip(rows.tolist(), targets.tolist(), strict=True):
        # Two segments are linked once: a second bridge would close a false loop.
        link = frozenset((end // 2, target))
        if end not in used and partner not in used and link not in links:
            used.update((end, partner) if partner >= 0 else (end,))
            links.add(link)
            taken.append(gap)
    return np.array(taken, np.int64)


@lean_kernel
def _search(
    heads: Ints,
    following: Ints,
    size: float,
    coords: Floats,
    widths: Floats,
    segments: Ints,
    end_points: Ints,
    labels: Ints,
    point_tips: Ints,
    directions: Floats,
    tips: Ints,
    reaches: Floats,
    widest: float,
    found: Floats,
) -> None:
    """Fill `found[tip, side]` with cost, point and open length; side 0 is a tip, 1 a flank."""
    for index in range(len(tips)):
        end = tips[index]
        own, tip, reach = end // 2, end_points[end], reaches[end]
        row, col, radius = coords[tip, 0], coords[tip, 1], widths[tip] / 2
        rise, run = -directions[end, 0], -directions[end, 1]
        span = (max(reach, TOUCH_PX) + 2 * radius + 1.5 * widest) / 2
        top, bottom = cell_range(row + span * rise, 1.5 * span, size, heads.shape[0])
        left, right = cell_range(col + span * run, 1.5 * span, size, heads.shape[1])
        # The first sweep finds the flanks, and how much vessel lies across the way.
        covered = 0.0
        for side in range(1, -1, -1):
            for i in range(top, bottom):
                for j in range(left, right):
                    upcoming = heads[i, j]
                    while upcoming >= 0:
                        point, upcoming = upcoming, following[upcoming]
                        theirs, partner = segments[point], point_tips[point]
                        if theirs == own or (partner < 0) != side:
                            continue
                        down, across = coords[point, 0] - row, coords[point, 1] - col
                        distance = math.sqrt(down * down + across * across) + 1e-9
                        # Near a tip, a pixel of play matters more than the angle.
                        play = radius / 2 + 0.5
                        facing = (down * rise + across * run + play) / (distance + play)
                        gap = distance - radius - widths[point] / 2
                        if side:
                            if facing < FACING_SIDE or gap > max(reach, TOUCH_PX):
                                continue
                            down = coords[point + 1 - (point == end_points[2 * theirs + 1]), 0]
                            across = coords[point + 1 - (point == end_points[2 * theirs + 1]), 1]
                            down, across = down - coords[point, 0], across - coords[point, 1]
                            sine = abs(rise * across - run * down) / (
                                math.sqrt(down * down + across * across) + 1e-9
                            )
                            if sine > 0.25:
                                covered = max(covered, widths[point] / max(sine, 0.4))
                            alike = labels[own] in (labels[theirs], UNKNOWN)
                            joinable = gap <= (reach if alike else TOUCH_PX)
                            interior = end_points[2 * theirs] < point < end_points[2 * theirs + 1]
                            if not (joinable and interior and sine > 0.25):
                                continue
                            cost = 1e6 + distance * (1 + 4 * (1 - facing))
                        else:
                            onward = down * directions[partner, 0] + across * directions[partner, 1]
                            facing = min(facing, (onward + play) / (distance + play))
                            straight = rise * directions[partner, 0] + run * directions[partner, 1]
                            gap = max(gap - covered, min(gap, 0.0))
                            if min(facing, straight + 0.2) < FACING_TIP or gap > reach:
                                continue
                            if labels[own] != labels[theirs]:
                                continue
                            cost = distance * (1 + 8 * (1 - facing))
                        if cost < found[index, side, 0]:
                            found[index, side, 0], found[index, side, 1] = cost, point
                            found[index, side, 2] = gap
