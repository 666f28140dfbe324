"""Where a graph's vessels cross circles around the optic disc."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc


class Passages(NamedTuple):
    """One row for each time a centreline crosses a circle, by circle and then by angle."""

    points: Ints  # the graph's point nearest to the circle
    circles: Ints
    angles: Floats  # radians counter-clockwise from the right, from 0 to 2π
    following: Ints  # the next row on the same circle, counter-clockwise

    @property
    def gaps(self) -> Floats:
        """The angle from each row to the following one."""
        return (self.angles[self.following] - self.angles) % (2 * np.pi)


def require_disc(graph: VesselGraph) -> Disc:
    if graph.disc is None:
        raise VesselGraphError(
            "vessels are compared on circles around the optic disc, and none was found or given: "
            "pass disc=Disc(row, col, radius)"
        )
    return graph.disc


def find_passages(graph: VesselGraph, radii_dd: Iterable[float]) -> Passages:
    """Cut the centrelines with circles of ascending radii, in disc diameters."""
    disc = require_disc(graph)
    radii = np.fromiter(radii_dd, np.float64)
    distances = disc.distance(graph.point_coords) / disc.diameter
    rings = np.searchsorted(radii, distances)
    steps = np.flatnonzero((np.diff(rings) != 0) & (np.diff(graph.point_segments) == 0))
    circles = np.minimum(rings[steps], rings[steps + 1])
    misses = [np.abs(distances[point] - radii[circles]) for point in (steps, steps + 1)]
    points = steps + (misses[1] < misses[0])

    down, right = (graph.point_coords[points] - (disc.row, disc.col)).T
    angles = np.arctan2(-down, right) % (2 * np.pi)
    order = np.lexsort((angles, circles))
    circles = circles[order]
    following = np.arange(1, len(order) + 1)
    last = np.diff(circles, append=-1) != 0
    following[last] = np.searchsorted(circles, circles[last])
    return Passages(points[order], circles, angles[order], following)


def relative_widths(graph: VesselGraph) -> Floats:
    """Each segment's width over the `trunk_width`."""
    return graph.segment_widths / graph.trunk_width
