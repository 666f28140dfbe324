"""Junctions moved to where the axes of their vessels meet."""

import math

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.ends import EndFrames, end_frames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import inward_step, segment_of, source_end, target_end
from vesselgraph.kernel import kernel
from vesselgraph.tracing.splines import redraw_ends

# How firmly a junction holds to its place on the skeleton, against the pull of its vessels.
HOLD = 0.02
MAX_SHIFT_WIDTHS = 0.4


def centre_junctions(graph: VesselGraph, chosen: Bools) -> VesselGraph:
    """Move the chosen nodes to the least-squares meeting point of their segments' axes.

    Thinning puts a fork where the daughters part, which is well downstream of where their axes
    meet; that would shorten the daughters and widen the angle.
    """
    frames, nodes = end_frames(graph), graph.end_nodes
    shifts = _shifts(frames, nodes, graph.node_coords, graph.segment_lengths)
    moved = (graph.node_coords + shifts).clip(-0.5, np.subtract(graph.shape, 0.5))
    moved = np.where(chosen[:, None], moved, graph.node_coords)
    coords, measured = graph.point_coords.copy(), graph.point_measured.copy()
    anchors, leaving = _anchors(frames, nodes, graph.end_points, chosen, moved, coords, measured)
    placed = graph._adopt(node_coords=moved, point_coords=coords, point_measured=measured)
    return redraw_ends(placed, anchors, leaving, np.zeros(leaving.shape))


@kernel
def _shifts(frames: EndFrames, nodes: Ints, places: Floats, lengths: Floats) -> Floats:
    """How far each node moves towards the meeting point of its axes."""
    _, coords, directions, widths, support = frames
    # For each node, the normal equations: a symmetric matrix, and then the pull on each axis.
    sums, limits = np.zeros((len(places), 5)), np.zeros(len(places))
    for end, node in enumerate(nodes):
        weight = widths[end] * min(support[end] / (2 * widths[end]) + 0.02, 1)
        normal_row, normal_col = -directions[end, 1], directions[end, 0]
        miss = (coords[end, 0] - places[node, 0]) * normal_row
        miss += (coords[end, 1] - places[node, 1]) * normal_col
        sums[node, 0] += weight * normal_row * normal_row + HOLD * widths[end]
        sums[node, 1] += weight * normal_col * normal_col + HOLD * widths[end]
        sums[node, 2] += weight * normal_row * normal_col
        sums[node, 3] += weight * miss * normal_row
        sums[node, 4] += weight * miss * normal_col
        limits[node] = max(limits[node], MAX_SHIFT_WIDTHS * widths[end])
    shifts, sizes = np.empty((len(places), 2)), np.empty(len(places))
    for node in range(len(places)):
        rr, cc, rc = sums[node, 0] + 1e-9, sums[node, 1] + 1e-9, sums[node, 2]
        shifts[node, 0] = (cc * sums[node, 3] - rc * sums[node, 4]) / (rr * cc - rc * rc)
        shifts[node, 1] = (rr * sums[node, 4] - rc * sums[node, 3]) / (rr * cc - rc * rc)
        sizes[node] = math.sqrt(shifts[node, 0] ** 2 + shifts[node, 1] ** 2) + 1e-9

    # No junction may pass a neighbour, or leave its vessel.
    for end, node in enumerate(nodes):
        advance = shifts[node, 0] * directions[end, 0] + shifts[node, 1] * directions[end, 1]
        room = 0.4 * lengths[segment_of(end)] / max(advance / sizes[node], 1e-3)
        limits[node] = min(limits[node], room)
    for node in range(len(places)):
        for axis in range(2):
            shifts[node, axis] *= min(limits[node] / sizes[node], 1)
    return shifts


@kernel
def _anchors(
    frames: EndFrames,
    nodes: Ints,
    end_points: Ints,
    chosen: Bools,
    moved: Floats,
    coords: Floats,
    measured: Bools,
) -> tuple[Ints, Floats]:
    """The point from which each end is drawn to its moved node, and the direction there."""
    anchors, leaving = end_points.copy(), np.zeros((len(nodes), 2))
    for end, node in enumerate(nodes):
        if chosen[node]:
            # A node that moved into a segment takes the points that it passed, and a margin.
            passed = frames.widths[end] / 2
            for axis in range(2):
                passed += (moved[node, axis] - frames.coords[end, axis]) * frames.directions[
                    end, axis
                ]
            anchors[end] = frames.anchors[end] + inward_step(end) * math.ceil(max(passed, 0))
    for segment in range(len(nodes) // 2):
        source, target = source_end(segment), target_end(segment)
        if anchors[source] >= anchors[target]:
            # Nothing is left between two junctions, so one point in the middle stands for it.
            middle = (end_points[source] + end_points[target]) // 2
            anchors[source] = anchors[target] = middle
            measured[middle] = False
            for axis in range(2 if nodes[source] != nodes[target] else 0):
                coords[middle, axis] = (moved[nodes[source], axis] + moved[nodes[target], axis]) / 2
    for end, anchor in enumerate(anchors):
        if measured[anchor]:
            rise = coords[anchor, 0] - coords[anchor + inward_step(end), 0]
            run = coords[anchor, 1] - coords[anchor + inward_step(end), 1]
            norm = math.sqrt(rise * rise + run * run) + 1e-9
            leaving[end, 0], leaving[end, 1] = rise / norm, run / norm
    return anchors, leaving
