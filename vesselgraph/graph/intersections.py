"""Crossing nodes where centrelines that were traced apart pass over each other."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.codes import CROSSING
from vesselgraph.graph.editing import split_segments
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.grid import Grid, points_near
from vesselgraph.graph.polylines import spans
from vesselgraph.kernel import kernel

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph


def insert_crossings(graph: VesselGraph, suspects: Bools) -> VesselGraph:
    """Put one crossing node wherever a step from a suspect point passes over another segment.

    Two vessels that overlap for a stretch cross once if they part on opposite sides, and
    otherwise not at all.
    """
    if not suspects.any():
        return graph
    grid, longest_step = Grid.of(graph.point_coords, graph.shape), graph.point_steps.max()
    lines = graph.point_coords, graph.point_segments, graph.segment_nodes, graph.point_measured
    hits = _find_hits(grid, *lines, suspects, longest_step)
    if not len(hits):
        return graph
    steps = np.sort(hits[:, :2].astype(np.int64), axis=1)
    chosen = _one_per_overlap(graph, steps)
    steps, coords, sines = steps[chosen], hits[chosen, 2:4], hits[chosen, 4:]

    # The nearer point of each step becomes the node, unless it ends the segment.
    offsets = [
        np.linalg.norm(graph.point_coords[steps + k] - coords[:, None], axis=2) for k in (0, 1)
    ]
    segments = graph.point_segments[steps]
    first, last = graph.offsets[segments] + 1, graph.offsets[segments + 1] - 2
    points = np.clip(np.where(offsets[1] < offsets[0], steps + 1, steps), first, last)
    fresh = np.zeros(points.size, bool)
    fresh[np.unique(points, return_index=True)[1]] = True
    usable = (fresh.reshape(-1, 2) & (first <= last)).all(axis=1)
    points, coords, sines = points[usable], coords[usable], np.maximum(sines[usable], 0.25)

    widths = graph.point_widths[points]
    clearance = (widths[:, ::-1] + widths * np.sqrt(1 - sines**2)) / (2 * sines) + 0.5
    nodes = np.repeat(np.arange(len(points)), 2)
    split, _ = split_segments(graph, points.ravel(), nodes, coords, clearance.ravel())
    kinds = np.where(np.arange(split.n_nodes) < graph.n_nodes, split.node_kinds, CROSSING)
    return split.replace(node_kinds=kinds)


def may_cross(graph: VesselGraph) -> Bools:
    """Lines of one label were traced together and meet only at nodes, except in a bridged gap."""
    suspects = ~graph.point_measured
    suspects[spans(graph.end_points, end_frames(graph).anchors)[0]] = False
    suspects[:-1] |= suspects[1:]
    labels = graph.segment_labels
    if (layered := labels != np.bincount(labels, minlength=1).argmax()).any():
        suspects |= layered[graph.point_segments]
    return suspects


def _one_per_overlap(graph: VesselGraph, steps: Ints) -> Ints:
    """The middle hit of each odd run of hits between two vessels that never part."""
    segments = graph.point_segments[steps]
    order = np.lexsort((steps[:, 0], segments[:, 1], segments[:, 0]))
    steps, segments = steps[order], segments[order]
    between = (steps[1:] + steps[:-1]) // 2
    apart = np.hypot(*(graph.point_coords[between[:, 0]] - graph.point_coords[between[:, 1]]).T)
    same_run = (segments[1:] == segments[:-1]).all(axis=1)
    same_run &= apart < graph.point_widths[between].mean(axis=1)
    starts = np.flatnonzero(np.append(True, ~same_run))
    sizes = np.diff(starts, append=len(steps))
    chosen: Ints = order[(starts + sizes // 2)[sizes % 2 == 1]]
    return chosen


@kernel
def _find_hits(
    grid: Grid,
    coords: Floats,
    segments: Ints,
    segment_nodes: Ints,
    measured: Bools,
    suspects: Bools,
    longest_step: float,
) -> Floats:
    """A row for each two steps that cut each other: their first points, row, col, and sine."""
    hits, count, last = np.empty((len(coords), 5)), 0, len(coords) - 1
    for point in range(last):
        own = segments[point]
        if not suspects[point] or segments[point + 1] != own:
            continue
        row, col = coords[point, 0], coords[point, 1]
        rise, run = coords[point + 1, 0] - row, coords[point + 1, 1] - col
        reach = longest_step + max(abs(rise), abs(run)) / 2
        for other in points_near(grid, row + rise / 2, col + run / 2, reach):
            theirs = segments[other]
            if theirs == own or other == last or segments[other + 1] != theirs:
                continue
            if suspects[other] and other < point:
                continue
            down = coords[other + 1, 0] - coords[other, 0]
            across = coords[other + 1, 1] - coords[other, 1]
            # The odd shift keeps symmetric drawings from meeting exactly at a vertex.
            gap_row, gap_col = coords[other, 0] - row + 1.3e-7, coords[other, 1] - col + 0.7e-7
            area = rise * across - run * down
            along = (gap_row * across - gap_col * down) / area
            if not (0 <= along < 1 and 0 <= (gap_row * run - gap_col * rise) / area < 1):
                continue
            nodes = segment_nodes[theirs, 0], segment_nodes[theirs, 1]
            neighbours = segment_nodes[own, 0] in nodes or segment_nodes[own, 1] in nodes
            in_junction = not (measured[point] and measured[other])
            if (neighbours and in_junction) or count == len(hits):
                continue
            lengths = math.sqrt((rise * rise + run * run) * (down * down + across * across))
            hits[count, 0], hits[count, 1] = point, other
            hits[count, 2], hits[count, 3] = row + along * rise, col + along * run
            hits[count, 4] = min(abs(area) / lengths, 1.0)
            count += 1
    return hits[:count]
