"""Vessel widths read from the photograph, at its full resolution."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.tracing.cross_sections import place_stations, read_sections
from vesselgraph.tracing.deblurring import deblurred_widths

# The logarithms below are of widths. A correction this far from that of other vessels of the same
# traced width begins to be doubted, and is ignored: it belongs to a neighbour or a lesion.
DOUBTED, IGNORED = 0.2, 0.4
LIKE_WIDTHS, KNOTS = 0.15, 12  # how near a traced width is "the same", and at how many it is fitted
# What is kept of a profile's own departure from that. The traced width knows the rest as well.
OWN_SHARE = 0.5
MASK_SCALE = "mask_scale"


def measure_widths(graph: VesselGraph, pixels: Array, *, share: float = 1.0) -> VesselGraph:
    """Give the graph the widths that a photograph shows, with its blur taken off.

    A wall lies where the vessel is half as dark as at its darkest on that side, so a bright
    central reflex does not narrow it. If the image shows no clear walls, the graph's widths stay.

    Parameters
    ----------
    graph : VesselGraph
        In the pixels of the photograph.
    pixels : ndarray
        An 8-bit grey or RGB image, whose green channel is read.
    share : float
        The photograph's weight in a geometric mean with the graph's own widths, from 0 to 1.

    Returns
    -------
    VesselGraph
        With other `point_widths`. `point_data["mask_scale"]` holds the traced width over the new.
    """
    if pixels.shape[:2] != graph.shape:
        raise VesselGraphError(f"the image is {pixels.shape[:2]}, but the graph's {graph.shape}")
    stations = place_stations(graph)
    if not len(stations.points):
        return graph
    sections = read_sections(green_of(pixels), stations, graph.field.diameter_px)
    corrections = np.log(deblurred_widths(sections) / stations.traced)
    usual = _by_traced_width(graph, stations.points, corrections, sections.clarity)
    excess = corrections - usual[graph.point_segments[stations.points]]
    trust = sections.clarity * np.interp(np.abs(excess), (DOUBTED, IGNORED), (1, 0))
    logs = usual[graph.point_segments] + OWN_SHARE * _spread(graph, stations.points, excess, trust)
    factors = np.exp(share * logs)
    mask_scale = graph.point_data.get(MASK_SCALE, 1.0) / factors
    return graph.replace(
        point_widths=graph.point_widths * factors,
        point_data={**graph.point_data, MASK_SCALE: mask_scale.astype(np.float32)},
    )


def green_of(pixels: Array) -> Array:
    return np.ascontiguousarray(pixels) if pixels.ndim == 2 else cv2.extractChannel(pixels, 1)


def _by_traced_width(graph: VesselGraph, points: Ints, values: Floats, weights: Floats) -> Floats:
    """For each segment, the mean of the values at points on segments about as wide."""
    logs = np.log(np.maximum(graph.segment_widths, 0.1))
    at_points = logs[graph.point_segments[points]]
    knots = np.linspace(at_points.min(), at_points.max(), KNOTS)
    near = weights * np.exp(-0.5 * ((knots[:, None] - at_points) / LIKE_WIDTHS) ** 2)
    means: Floats = np.interp(logs, knots, near @ values / np.maximum(near.sum(axis=1), 1e-3))
    return means


def _spread(graph: VesselGraph, points: Ints, values: Floats, weights: Floats) -> Floats:
    """Values at some points, averaged with their neighbours in a segment, for all points."""
    segments = graph.point_segments[points]
    joined = segments[1:] == segments[:-1]
    sums = np.array((values * weights, weights))
    near = 2 * sums
    near[:, 1:] += np.where(joined, sums[:, :-1], 0)
    near[:, :-1] += np.where(joined, sums[:, 1:], 0)
    smooth = near[0] / np.maximum(near[1], 1)
    first, last = np.full(graph.n_segments, -1), np.full(graph.n_segments, -1)
    first[segments[::-1]], last[segments] = points[::-1], points
    owners = graph.point_segments
    held = np.clip(np.arange(graph.n_points), first[owners], last[owners])
    spread: Floats = np.interp(held, points, smooth, left=0)
    return spread
