"""A graph drawn back into pixels."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.graph.codes import ARTERY, VEIN
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.kernel import lean_kernel

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph


def to_masks(graph: VesselGraph) -> VesselMaps:
    # Masks are scored against labels, which are drawn as vessels are traced, not as they measure.
    scale = np.nan_to_num(graph.point_data.get("mask_scale", 1.0), nan=1.0)
    traced = graph.replace(point_widths=graph.point_widths * scale)
    layers = draw_segments(traced, 1 << graph.segment_labels)
    return VesselMaps(layers & (1 << ARTERY) > 0, layers & (1 << VEIN) > 0, layers > 0)


def draw_segments(graph: VesselGraph, bits: Array) -> Array:
    """A uint8 image in which every segment sets its `bits` over its whole width."""
    return _draw(graph, bits, highest=False)


def draw_highest(graph: VesselGraph, levels: Array) -> Array:
    """A uint8 image of the highest level among the segments that cover each pixel."""
    return _draw(graph, levels, highest=True)


def values_at(plane: Array, coords: Floats) -> Array:
    """The nearest pixel of an image to each `(row, col)`."""
    rows, cols = (
        np.rint(coords[..., k]).astype(np.int64).clip(0, plane.shape[k] - 1) for k in (0, 1)
    )
    values: Array = plane[rows, cols]
    return values


def _draw(graph: VesselGraph, values: Array, *, highest: bool) -> Array:
    canvas = np.zeros(graph.shape, np.uint8)
    geometry = graph.offsets, graph.point_coords, graph.point_widths
    _stroke(canvas, *geometry, values.astype(np.uint8), highest)
    return canvas


@lean_kernel
def _stroke(
    canvas: Array, offsets: Ints, coords: Floats, widths: Floats, values: Array, highest: bool
) -> None:
    for segment in range(len(values)):
        value = values[segment]
        if value == 0:
            continue
        start, last = offsets[segment], offsets[segment + 1] - 1
        while start < last:
            # A wide vessel is straight over a fraction of its width, so one stroke spans several
            # points, and the work stays proportional to its area.
            row, col, stop = coords[start, 0], coords[start, 1], start + 1
            while stop < last and (
                abs(coords[stop + 1, 0] - row) + abs(coords[stop + 1, 1] - col) < widths[start] / 3
            ):
                stop += 1
            rise, run = coords[stop, 0] - row, coords[stop, 1] - col
            # At half a pixel or more, a line has no holes.
            near, far = max(widths[start] / 2, 0.5), max(widths[stop] / 2, 0.5)
            reach, inverse = max(near, far), 1 / (rise * rise + run * run + 1e-12)
            top = max(math.ceil(row + min(rise, 0.0) - reach), 0)
            bottom = min(math.floor(row + max(rise, 0.0) + reach) + 1, canvas.shape[0])
            left = max(math.ceil(col + min(run, 0.0) - reach), 0)
            right = min(math.floor(col + max(run, 0.0) + reach) + 1, canvas.shape[1])
            for y in range(top, bottom):
                line = canvas[y, left : max(left, right)]
                for index in range(len(line)):  # from zero and without a branch, so it vectorises
                    down, across = y - row, left + index - col
                    along = min(max((down * rise + across * run) * inverse, 0.0), 1.0)
                    dy, dx = down - along * rise, across - along * run
                    radius = near + along * (far - near)
                    ink = value * (dy * dy + dx * dx <= radius * radius)
                    line[index] = max(line[index], ink) if highest else line[index] | ink
            start = stop
