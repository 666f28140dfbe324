"""Segment ends drawn to their nodes as B-splines."""

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.editing import resample
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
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
    starts = graph.point_coords.take(anchors, axis=0)
    stops = graph.node_coords.take(graph.end_nodes, axis=0)
    gaps = np.hypot(*(stops - starts).T)
    handles = gaps[:, None] / 3 if degree == 3 else 0.0
    second, third = starts + handles * leaving, stops - handles * arriving
    free_start = ~(handles * leaving).any(axis=1, keepdims=True)
    free_stop = ~(handles * arriving).any(axis=1, keepdims=True)
    second = np.where(free_start, starts + (stops - starts) / 3, second)
    third = np.where(free_stop, (second + stops) / 2, third)

    added = np.ceil(gaps - 1e-9).astype(np.int64)
    kept = anchors[1::2] - anchors[::2] + 1
    added[np.repeat(kept < 3, 2)] += 1  # every segment keeps an interior point
    offsets = np.append(0, np.cumsum(added[::2] + kept + added[1::2]))
    controls = np.stack((starts, second, third, stops), axis=1)
    coords, sources, drawn = _lay_points(graph.point_coords, anchors, added, controls, offsets[-1])
    measured = graph.point_measured[sources] & ~drawn
    return resample(graph, sources, offsets, point_coords=coords, point_measured=measured)


@kernel
def _lay_points(
    old: Floats, anchors: Ints, added: Ints, controls: Floats, count: int
) -> tuple[Floats, Ints, Bools]:
    """The new points, the old point that each takes its width from, and which are drawn anew."""
    coords, sources = np.empty((count, 2)), np.empty(count, np.int64)
    drawn, point = np.zeros(count, np.bool_), 0
    for end in range(len(anchors)):
        if side_of(end):
            for source in range(anchors[end - 1], anchors[end] + 1):
                coords[point, 0], coords[point, 1] = old[source, 0], old[source, 1]
                sources[point] = source
                point += 1
        for index in range(added[end]):
            u = (index + 1 if side_of(end) else added[end] - index) / added[end]
            v = 1 - u
            for axis in range(2):
                coords[point, axis] = (
                    v * v * v * controls[end, 0, axis]
                    + 3 * v * v * u * controls[end, 1, axis]
                    + 3 * v * u * u * controls[end, 2, axis]
                    + u * u * u * controls[end, 3, axis]
                )
            sources[point], drawn[point] = anchors[end], True
            point += 1
    return coords, sources, drawn
