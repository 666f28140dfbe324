"""How each segment leaves its nodes, judged clear of the junction."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.numbering import (
    far_end,
    inward_step,
)
from vesselgraph.kernel import kernel

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph


class EndFrames(NamedTuple):
    """One row per segment end."""

    anchors: Ints  # the first measured point, or the end's own where the segment has none
    coords: Floats  # where the anchor lies
    directions: Floats  # unit vectors from the anchor into the segment
    widths: Floats
    support: Floats  # the measured length in pixels that direction and width rest on


def end_frames(graph: VesselGraph, *, span_widths: float = 2.5) -> EndFrames:
    """Direction and width at every end, over `span_widths` vessel widths plus 3 px."""
    arrays = graph.end_points, graph.point_coords, graph.point_widths, graph.point_measured
    anchors, *rest = _fit_frames(*arrays, float(span_widths))
    return EndFrames(anchors, graph.point_coords.take(anchors, axis=0), *rest)


@kernel
def _fit_frames(
    end_points: Ints, coords: Floats, point_widths: Floats, measured: Bools, span_widths: float
) -> tuple[Ints, Floats, Floats, Floats]:
    count = len(end_points)
    anchors, directions = np.empty(count, np.int64), np.empty((count, 2))
    widths, support = np.empty(count), np.empty(count)
    for end in range(count):
        anchor, last, step = end_points[end], end_points[far_end(end)], inward_step(end)
        while anchor != last and not measured[anchor]:
            anchor += step
        trusted = measured[anchor]
        if trusted:
            while not measured[last]:
                last -= step
        else:
            anchor = end_points[end]
        span = span_widths * point_widths[anchor] + 3
        point, length, total = anchor, 0.0, point_widths[anchor]
        while point != last and length < span:
            point += step
            total += point_widths[point]
            rise = coords[point, 0] - coords[point - step, 0]
            run = coords[point, 1] - coords[point - step, 1]
            length += math.sqrt(rise * rise + run * run)
        anchors[end], support[end] = anchor, length if trusted else 0.0
        widths[end] = total / (abs(point - anchor) + 1)
        if length < 2:  # too short to have a direction of its own
            anchor, point = end_points[end], end_points[far_end(end)] - (0 if length else step)
        rise, run = coords[point, 0] - coords[anchor, 0], coords[point, 1] - coords[anchor, 1]
        norm = math.sqrt(rise * rise + run * run)
        directions[end, 0] = rise / norm if norm > 0 else 0.0
        directions[end, 1] = run / norm if norm > 0 else float(step)
    return anchors, directions, widths, support
