"""Junctions moved to where the axes of their vessels meet."""

import numpy as np

from vesselgraph.arrays import Bools
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import perpendicular
from vesselgraph.graph.numbering import (
    inward_step,
)
from vesselgraph.tracing.splines import redraw_ends

# How firmly a junction holds to its place on the skeleton, against the pull of its vessels.
HOLD = 0.02
MAX_SHIFT_WIDTHS = 0.4


def centre_junctions(graph: VesselGraph, chosen: Bools) -> VesselGraph:
    """Move the chosen nodes to the least-squares meeting point of their segments' axes.

    Thinning puts a fork where the daughters part, which is well downstream of where their axes
    meet; that would shorten the daughters and widen the angle.
    """
    frames = end_frames(graph)
    nodes = graph.end_nodes

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(nodes, values, graph.n_nodes)

    weights = frames.widths * np.minimum(frames.support / (2 * frames.widths) + 0.02, 1)
    normal_row, normal_col = perpendicular(frames.directions).T
    away = frames.coords - graph.node_coords[nodes]
    misses = weights * (away[:, 0] * normal_row + away[:, 1] * normal_col)
    hold = HOLD * total(frames.widths) + 1e-9
    rr, cc = total(weights * normal_row**2) + hold, total(weights * normal_col**2) + hold
    rc = total(weights * normal_row * normal_col)
    pull_row, pull_col = total(misses * normal_row), total(misses * normal_col)
    shifts = np.column_stack((cc * pull_row - rc * pull_col, rr * pull_col - rc * pull_row))
    shifts /= (rr * cc - rc * rc)[:, None]

    # No junction may pass a neighbour, or leave its vessel.
    limits = np.zeros(graph.n_nodes)
    np.maximum.at(limits, nodes, MAX_SHIFT_WIDTHS * frames.widths)
    sizes = np.hypot(*shifts.T) + 1e-9
    advance = (shifts[nodes] * frames.directions).sum(axis=1) / sizes[nodes]
    room = 0.4 * np.repeat(graph.segment_lengths, 2) / np.maximum(advance, 1e-3)
    np.minimum.at(limits, nodes, room)
    shifts *= np.minimum(limits / sizes, 1)[:, None]
    moved = np.clip(graph.node_coords + shifts, -0.5, np.subtract(graph.shape, 0.5))
    moved = np.where(chosen[:, None], moved, graph.node_coords)

    # A node that moved into a segment takes the measured points that it passed, and a margin.
    passed = ((moved[nodes] - frames.coords) * frames.directions).sum(axis=1) + frames.widths / 2
    inward = inward_step(np.arange(len(nodes)))
    anchors = frames.anchors + inward * np.ceil(np.maximum(passed, 0)).astype(np.int64)
    anchors = np.where(chosen[nodes], anchors, graph.end_points).reshape(-1, 2)
    # Where nothing is left between two junctions, one point in the middle stands for it.
    crowded = anchors[:, 0] >= anchors[:, 1]
    middles = (graph.offsets[:-1] + graph.offsets[1:] - 1) // 2
    anchors[crowded] = middles[crowded, None]
    coords, measured = graph.point_coords.copy(), graph.point_measured.copy()
    measured[middles[crowded]] = False
    straightened = crowded & np.not_equal(*graph.segment_nodes.T)
    coords[middles[straightened]] = moved[graph.segment_nodes[straightened]].mean(axis=1)

    anchors = anchors.ravel()
    leaving = coords[anchors] - coords[anchors + inward]
    leaving *= np.where(measured[anchors], 1 / (np.hypot(*leaving.T) + 1e-9), 0)[:, None]
    placed = graph.replace(node_coords=moved, point_coords=coords, point_measured=measured)
    return redraw_ends(placed, anchors, leaving, np.zeros_like(leaving))
