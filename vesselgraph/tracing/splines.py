"""Segment ends drawn to their nodes as B-splines."""

import math

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.editing import resample
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    far_end,
    segment_of,
    side_of,
)
from vesselgraph.kernel import kernel


def redraw_ends(
    graph: VesselGraph, anchors: Ints, leaving: Floats, arriving: Floats, *, degree: int = 3
) -> VesselGraph:
    """Replace the points between each end's anchor and its node by a clamped B-spline.

    Degree 1 is a straight line. Degree 3 leaves the anchor along `leaving` and reaches the node
    along `arriving` (unit vectors, one per end; zero leaves that direction free). An end whose
    anchor already lies on its node is not touched.
    """
    stops = graph.node_coords.take(graph.end_nodes, axis=0)
    if degree == 1:
        leaving = arriving = np.zeros_like(stops)
    lines = graph.point_coords, graph.point_measured
    offsets, sources, coords, measured = _lay_points(*lines, anchors, stops, leaving, arriving)
    return resample(graph, sources, offsets, point_coords=coords, point_measured=measured)


@kernel
def _lay_points(
    old: Floats,
    was_measured: Bools,
    anchors: Ints,
    stops: Floats,
    leaving: Floats,
    arriving: Floats,
) -> tuple[Ints, Ints, Floats, Bools]:
    """The offsets, and for each new point the old one that gives its width, its place and flag."""
    gaps, added = np.empty(len(anchors)), np.empty(len(anchors), np.int64)
    offsets = np.zeros(len(anchors) // 2 + 1, np.int64)
    for end, anchor in enumerate(anchors):
        kept = abs(anchors[far_end(end)] - anchor) + 1
        gaps[end] = math.hypot(stops[end, 0] - old[anchor, 0], stops[end, 1] - old[anchor, 1])
        # Every segment keeps an interior point.
        added[end] = math.ceil(gaps[end] - 1e-9) + (1 if kept < 3 else 0)
        if side_of(end):
            segment = segment_of(end)
            offsets[segment + 1] = offsets[segment] + added[end - 1] + kept + added[end]

    coords, sources = np.empty((offsets[-1], 2)), np.empty(offsets[-1], np.int64)
    measured, point = np.zeros(offsets[-1], np.bool_), 0
    for end, anchor in enumerate(anchors):
        if side_of(end):
            for source in range(anchors[end - 1], anchor + 1):
                coords[point, 0], coords[point, 1] = old[source, 0], old[source, 1]
                sources[point], measured[point] = source, was_measured[source]
                point += 1
        free_start = leaving[end, 0] == 0 and leaving[end, 1] == 0
        free_stop = arriving[end, 0] == 0 and arriving[end, 1] == 0
        for axis in range(2):
            start, stop = old[anchor, axis], stops[end, axis]
            second = start + (stop - start if free_start else gaps[end] * leaving[end, axis]) / 3
            third = (second + stop) / 2 if free_stop else stop - gaps[end] * arriving[end, axis] / 3
            for index in range(added[end]):
                u = (index + 1 if side_of(end) else added[end] - index) / added[end]
                v = 1 - u
                place = v * v * v * start + 3 * v * u * (v * second + u * third) + u * u * u * stop
                coords[point + index, axis], sources[point + index] = place, anchor
        point += added[end]
    return offsets, sources, coords, measured
