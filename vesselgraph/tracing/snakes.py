"""Vessel edges by a snake of two chains, one on each side of the centreline."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import neighbours
from vesselgraph.imaging.creases import canny_edges
from vesselgraph.imaging.sections import sample_across
from vesselgraph.kernel import kernel

_STEP_PX = 0.5


class SnakeWeights(NamedTuple):
    """The weight of each energy term. The defaults are the near-infrared paper's."""

    elasticity: float = 0.25  # α: the chain's length
    rigidity: float = 0.01  # β: its second difference
    edge: float = 0.025  # γ: the distance to the nearest Canny edge
    crease: float = 0.003  # δ: the distance to the nearest centreline
    inflation: float = 0.062  # υ: minus the distance advanced
    marker: float = 0.010  # σ: the distance advanced into ground nearer another centreline
    difference: float = 0.900  # ω: the brightness passed above half of the vessel's depth


def fit_snakes(
    graph: VesselGraph, image: Array, *, weights: SnakeWeights | None = None
) -> VesselGraph:
    """Find both edges of every vessel in a grey image where vessels are dark.

    Each centreline point has a node on either side, which moves along its normal. Dynamic
    programming gives each chain its least energy exactly, so no start can trap it. The distances
    to the two edges become the point array `edges_px`, and their sum the width. Its columns
    follow each segment's direction, so fit again after an edit that turns segments round.
    """
    if image.shape != graph.shape:
        raise VesselGraphError(f"the image has shape {image.shape}, but the graph {graph.shape}")
    if not graph.n_points:
        return graph.with_data(points={"edges_px": np.empty((0, 2))})
    weights = weights or SnakeWeights()
    limits = 0.75 * graph.segment_widths[graph.point_segments, None] + 2
    radii = _STEP_PX * np.arange(1, limits.max() / _STEP_PX + 1, dtype=np.float32)
    across = np.stack([-radii, radii])[None]
    brightness = sample_across(graph, image, across)
    brightness = brightness.take(neighbours(graph, 2).T, axis=0).mean(axis=0)
    canny, _ = canny_edges(image, np.ones(graph.shape, bool), sigma=1.0)
    to_edge = sample_across(graph, _distance_to(canny, graph.shape), across)
    to_crease = sample_across(graph, _distance_to(graph.point_coords, graph.shape), across)
    allowed = (radii <= limits)[:, None]
    energy = (
        weights.edge * to_edge
        + weights.crease * to_crease
        - weights.inflation * radii
        + weights.marker * np.maximum(radii - to_crease - 1, 0)
        + weights.difference * _brightness_passed(brightness, allowed)
    )
    energy = np.where(allowed, energy, np.inf)
    # In a junction the image shows another vessel, so the chain only carries on.
    energy[~graph.point_measured] *= 0.05
    edges = np.empty((graph.n_points, 2))
    _relax(energy, graph.offsets, weights.elasticity, weights.rigidity, edges)
    edges = edges.take(neighbours(graph, 3).T, axis=0).mean(axis=0)
    return graph.replace(point_widths=edges.sum(axis=1)).with_data(points={"edges_px": edges})


def _distance_to(coords: Array, shape: tuple[int, int]) -> Array:
    elsewhere = np.ones(shape, np.uint8)
    elsewhere[tuple(np.clip(np.rint(coords), 0, np.subtract(shape, 1)).astype(np.intp).T)] = 0
    return cv2.distanceTransform(elsewhere, cv2.DIST_L2, 5)


def _brightness_passed(brightness: Array, allowed: Array) -> Array:
    """Outwards from the darkest ring, past any central reflex: the area above half depth."""
    steps = np.arange(brightness.shape[2])
    inner = steps < 0.6 * allowed.sum(axis=2, keepdims=True)
    darkest = np.where(inner, brightness, np.inf).argmin(axis=2, keepdims=True)
    floor = np.take_along_axis(brightness, darkest, axis=2)
    rise = np.maximum.accumulate(np.where(allowed & (steps > darkest), brightness - floor, 0), 2)
    excess = np.maximum(rise / (rise[..., -1:] + 1e-9) - 0.45, 0)
    passed: Array = excess.cumsum(axis=2) * _STEP_PX
    return passed


@kernel
def _relax(energy: Array, offsets: Ints, elasticity: float, rigidity: float, edges: Floats) -> None:
    """A state is a node's distance and its move (in, none, out) from the node before."""
    count = energy.shape[2]
    stretch = elasticity * (math.sqrt(1 + _STEP_PX**2) - 1)
    costs = np.empty((2, count, 3))
    came_by = np.zeros((len(energy), count, 3), np.int8)
    for chain in range(2 * (len(offsets) - 1)):
        first, last, side = offsets[chain // 2], offsets[chain // 2 + 1] - 1, chain % 2
        for point in range(first, last + 1):
            for place in range(count):
                for move in range(3):
                    before, least = place - move + 1, 0.0 if point == first else np.inf
                    if point > first and 0 <= before < count:
                        for earlier in range(3):
                            cost = costs[1 - point % 2, before, earlier]
                            cost += rigidity * _STEP_PX * abs(move - earlier)
                            if cost < least:
                                least, came_by[point, place, move] = cost, earlier
                    least += energy[point, side, place] + (0.0 if move == 1 else stretch)
                    costs[point % 2, place, move] = least
        place, move = 0, 1
        for state in range(3 * count):
            if costs[last % 2, state // 3, state % 3] < costs[last % 2, place, move]:
                place, move = state // 3, state % 3
        for point in range(last, first - 1, -1):
            edges[point, side] = (place + 1) * _STEP_PX
            place, move = place - move + 1, int(came_by[point, place, move])
