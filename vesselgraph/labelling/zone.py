"""Where vessels cross circles around the optic disc, and which are neighbours there."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.optic_disc import Disc

COMPANION_CIRCLES_DD = np.arange(0.625, 5, 0.125)
COMPANION_STRENGTH = 1.0  # log odds of unlike labels, for two trunks side by side on one circle
COMPANION_REACH_DD = 0.65
COMPANION_SIBLINGS = 0.4
COMPANION_LIMIT = 4.0  # further circles say little that is new


class Passages(NamedTuple):
    """A passage is a place where a centreline crosses a circle. They go by circle, then angle."""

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
    points = np.where(misses[1] < misses[0], steps + 1, steps)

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


def companion_links(graph: VesselGraph) -> tuple[Ints, Floats]:
    """Arteries and veins alternate: pairs of segments, and the (negative) log odds of a match.

    Each circle, out to five disc diameters, on which two segments are neighbours adds to their
    link: more if they are close and wide, and less if they meet at a node, as daughters do.
    """
    passages = find_passages(graph, COMPANION_CIRCLES_DD)
    segments = graph.point_segments[passages.points]
    pairs = np.sort(np.column_stack((segments, segments[passages.following])), axis=1)
    one, other = graph.segment_nodes[pairs.T]
    siblings = (one[:, :, None] == other[:, None]).any(axis=(1, 2))
    apart = passages.gaps * COMPANION_CIRCLES_DD[passages.circles]
    widths = relative_widths(graph)
    strengths = np.exp(-apart / COMPANION_REACH_DD) * widths[pairs].min(axis=1) ** 0.6
    strengths *= COMPANION_STRENGTH * np.where(siblings, COMPANION_SIBLINGS, 1)
    distinct = pairs[:, 0] != pairs[:, 1]
    links, rows = np.unique(pairs[distinct], axis=0, return_inverse=True)
    limits = COMPANION_LIMIT * np.sqrt(widths[links].mean(axis=1)) + 1e-9
    return links, -limits * np.tanh(np.bincount(rows.ravel(), strengths[distinct]) / limits)
