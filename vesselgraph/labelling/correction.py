"""Artery and vein maps corrected by reasoning over the whole graph of their vessels."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.graph.codes import CROSSING
from vesselgraph.graph.drawing import draw_highest, values_at
from vesselgraph.graph.maps import VesselMaps
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    segment_of,
)
from vesselgraph.graph.scene import Scene
from vesselgraph.labelling.beliefs import marginal_log_odds
from vesselgraph.labelling.flow import solve_flow
from vesselgraph.scorer import probability
from vesselgraph.tracing.pipeline import trace_maps

# Added to both maps: no probability is surer than about 200 to 1, and no bare mask than 4 to 1.
DOUBT, MASK_DOUBT = 0.005, 0.3
EVIDENCE = 0.6  # the points of a segment share much of their error
REACH_WIDTHS = 3.0  # a wrong bridge costs little here, since no join is trusted outright
CONTINUATION_LOG_ODDS = 3.0
# Belief propagation is overconfident. These weigh its log odds and the pixel's own.
GRAPH_WEIGHT, GRAPH_WEIGHT_FOR_MASKS = 0.4, 0.55  # a mask cannot say where it is unsure
PIXEL_WEIGHT = 0.8
TANGLE_RADII, TRUST_IN_TANGLE = (1.5, 3.0), 0.3
OVERLAP_LOG_ODDS = 0.5
# A ridge is cut at half its height, or at half of these if it is fainter.
TRACED_PEAK, KEPT_PEAK = 0.45, 0.6
SIDE_PER_RIDGE_REACH = 350  # a ridge's height is sought about a thin vessel's width away
FAINTEST = 0.02  # a pixel of lower probability is given to neither class


def infer_classes(graph: VesselGraph, maps: VesselMaps) -> Floats:
    """For each segment, the probabilities of artery, of vein, and of both overlapping.

    The maps give each segment soft evidence. With a disc, `solve_flow` weighs it against the
    ways in which two trees can pass each junction. Without one, segments that continue into each
    other tend to agree, and those that cross to differ.

    Parameters
    ----------
    graph : VesselGraph
        Its labels are not read.
    maps : VesselMaps
        Masks or probabilities, in the graph's pixels.

    Returns
    -------
    array of shape (segments, 3)
    """
    artery, vein = (values_at(plane, graph.point_coords) for plane in (maps.artery, maps.vein))
    extents = np.sqrt(graph.segment_lengths / graph.trunk_width)
    evidence = EVIDENCE * extents * graph.mean_by_segment(_leaning(artery, vein))
    if graph.disc is not None and graph.n_segments:
        return solve_flow(graph, evidence)
    inflows = np.unique(graph.pair_ends[:, 0])
    inflows = inflows[np.argsort(graph.end_nodes[inflows], kind="stable")]
    nodes = graph.end_nodes[inflows]
    crossed = np.flatnonzero((np.diff(nodes) == 0) & (graph.node_kinds[nodes[1:]] == CROSSING))
    links = segment_of(np.concatenate((graph.pair_ends, inflows[crossed[:, None] + (0, 1)])))
    signs = np.concatenate((graph.pair_probability, np.full(len(crossed), -1)))
    chances = probability(marginal_log_odds(evidence, links, CONTINUATION_LOG_ODDS * signs))
    return np.column_stack((chances, 1 - chances, np.zeros(len(chances))))


def correct_maps(maps: VesselMaps, scene: Scene) -> VesselMaps:
    """Share the vessels of any tool's maps or masks between artery and vein anew.

    The vessels are traced without their classes, and `infer_classes` paints its beliefs back. A
    faint ridge counts as a vessel down to half its height. The result holds probabilities.

    Parameters
    ----------
    maps : VesselMaps
        Masks or probabilities.
    scene : Scene
        Of the maps' shape. With a disc, trees are known to flow from it.

    Returns
    -------
    VesselMaps
    """
    vessels: Array = maps.vessels.astype(np.float32, copy=False)
    pixels = np.flatnonzero(vessels > FAINTEST)
    graph = trace_ridges(scene, vessels)
    support = _support(graph, infer_classes(graph, maps), pixels) + 1e-3
    shares = _weigh_with_pixels(support, maps, scene, pixels)
    vessels = _levelled(vessels, KEPT_PEAK)
    planes = np.zeros((2, vessels.size), np.float32)
    planes[:, pixels] = shares * vessels.ravel()[pixels]
    return VesselMaps(planes[0].reshape(maps.shape), planes[1].reshape(maps.shape), vessels)


def trace_ridges(scene: Scene, vessels: Array) -> VesselGraph:
    """Trace a float32 vessel map for labelling: faint ridges and long bridges keep trees whole."""
    return trace_maps(scene, vessels=_levelled(vessels, TRACED_PEAK), reach_widths=REACH_WIDTHS)


def _levelled(vessels: Array, least_peak: float) -> Array:
    """Each ridge over its own height, or over `least_peak` if it is fainter."""
    side = 2 * max(round(min(vessels.shape) / SIDE_PER_RIDGE_REACH), 1) + 1
    peaks = cv2.dilate(vessels, np.ones((side, side), np.uint8))
    levelled: Array = vessels / np.maximum(peaks, np.float32(least_peak))
    return levelled


def _weigh_with_pixels(support: Floats, maps: VesselMaps, scene: Scene, pixels: Ints) -> Floats:
    """At each flat pixel, the chances of an artery and of a vein, by the graph and the maps."""
    own = _leaning(maps.artery.ravel()[pixels], maps.vein.ravel()[pixels])
    weight = GRAPH_WEIGHT_FOR_MASKS if maps.artery.dtype == bool else GRAPH_WEIGHT
    trust = weight * _clear_of_disc(scene, pixels)
    leaning = trust * np.log(support[0] / support[1]) + PIXEL_WEIGHT * own
    # Where the graph has both classes, only the pixel can say which of them it shows.
    overlap, signs = support.sum(axis=0) > 1.5, np.array([[1], [-1]])
    return probability(np.where(overlap, 2 * (signs * own + OVERLAP_LOG_ODDS), signs * leaning))


def _support(graph: VesselGraph, chances: Floats, pixels: Ints) -> Floats:
    """At each flat pixel, the belief in an artery and in a vein of the segments on or beside it."""
    drawn = [draw_highest(graph, 1 + 254 * (chances[:, k] + chances[:, 2])) for k in (0, 1)]
    covered = drawn[0].take(pixels) > 0
    near = np.ones((2 * int(graph.trunk_width / 6) + 3,) * 2, np.uint8)
    levels = [np.where(covered, on.take(pixels), cv2.dilate(on, near).take(pixels)) for on in drawn]
    support: Floats = np.divide(levels, 255)
    return support


def _clear_of_disc(scene: Scene, pixels: Ints) -> Floats:
    """Less than 1 around the disc, where vessels pile up and a graph without classes is wrong."""
    if scene.disc is None:
        return np.ones(len(pixels))
    distances = scene.disc.distance(np.column_stack(np.divmod(pixels, scene.shape[1])))
    return np.interp(distances / scene.disc.radius, TANGLE_RADII, (TRUST_IN_TANGLE, 1))


def _leaning(artery: Array, vein: Array) -> Floats:
    doubt = MASK_DOUBT if artery.dtype == bool else DOUBT
    log_odds: Floats = np.log((artery + doubt) / (vein + doubt), dtype=np.float64)
    return log_odds
