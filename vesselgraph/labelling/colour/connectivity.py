"""The connectivity rule: the focus points of one vessel agree."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Ints
from vesselgraph.choices import Variant, is_paper
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.components import components
from vesselgraph.graph.numbering import (
    segment_of,
)
from vesselgraph.labelling.colour.focus_points import CIRCLES_DD, FocusPoints
from vesselgraph.labelling.zone import require_disc

MARGIN_DD = 0.05  # the paper's c
# Nearer the disc's centre, arteries and veins lie on each other and joins are guesses.
INNERMOST_JOIN_DD = 0.75
LEAST_JOIN_PROBABILITY = 0.9


def apply_connectivity(
    focus: FocusPoints,
    *,
    variant: Variant = "default",
    vessels: Array | None = None,
    margin_dd: float = MARGIN_DD,
) -> FocusPoints:
    """Find which focus points lie on one vessel, and make them `agree`.

    The default follows the graph's confident main continuations, so a crossing joins nothing.
    The paper's variant joins points of different circles that are 8-connected in the mask
    `vessels` within half a disc diameter plus `margin_dd`.
    That merges an artery with a vein that crosses it.

    Parameters
    ----------
    focus : FocusPoints
    variant : {"default", "paper"}
    vessels : array, optional
        The paper's mask. By default it is drawn from the graph.
    margin_dd : float
        The paper's c, in disc diameters.

    Returns
    -------
    FocusPoints
    """
    if is_paper(variant):
        mask = focus.graph.to_masks().vessels if vessels is None else np.asarray(vessels)
        if mask.shape != focus.graph.shape:
            raise VesselGraphError(f"vessels is {mask.shape}, but the graph {focus.graph.shape}")
        groups = _joined_by_pixels(focus, mask, margin_dd)
    else:
        groups = _joined_by_continuations(focus)
    return agree(focus.replace(vessels=groups))


def agree(focus: FocusPoints) -> FocusPoints:
    """Equation 8: the points of a vessel take the label of their majority. A tie is uncertain."""
    margins = np.bincount(focus.vessels, focus.signs)
    return focus.replace(signs=np.sign(margins).astype(np.int64)[focus.vessels])


def _joined_by_continuations(focus: FocusPoints) -> Ints:
    graph, disc = focus.graph, require_disc(focus.graph)
    joins = graph.node_coords[graph.end_nodes[graph.pair_ends[:, 0]]]
    followed = graph.pair_main & (graph.pair_probability >= LEAST_JOIN_PROBABILITY)
    followed &= disc.distance(joins) > INNERMOST_JOIN_DD * disc.diameter
    groups = components(graph.n_segments, segment_of(graph.pair_ends[followed]))
    return np.unique(groups[focus.segments], return_inverse=True)[1]


def _joined_by_pixels(focus: FocusPoints, mask: Array, margin_dd: float) -> Ints:
    if not 0 <= margin_dd < np.inf:
        raise VesselGraphError(f"margin_dd must be a distance of 0 or more, not {margin_dd!r}")
    reach = (CIRCLES_DD[-1] - CIRCLES_DD[0] + margin_dd) * require_disc(focus.graph).diameter
    places = np.rint(focus.coords).astype(int).clip(0, np.subtract(mask.shape, 1))
    circles = focus.passages.circles
    links = []
    for point, place in enumerate(places):
        near = np.flatnonzero(np.hypot(*(places - place).T) <= reach)
        corner, stop = np.maximum(place - int(reach), 0), place + int(reach) + 1
        window = (mask[corner[0] : stop[0], corner[1] : stop[1]] > 0.5).astype(np.uint8)
        # A smooth centreline can pass just beside a thin vessel's pixels.
        window[tuple((places[near] - corner).T)] = 1
        rows, cols = np.ogrid[: window.shape[0], : window.shape[1]]
        window &= np.hypot(rows + corner[0] - place[0], cols + corner[1] - place[1]) <= reach
        pieces = cv2.connectedComponents(window, connectivity=8)[1]
        same = pieces[tuple((places[near] - corner).T)] == pieces[tuple(place - corner)]
        links += [(point, other) for other in near[same & (circles[near] != circles[point])]]
    return components(len(focus), np.array(links))
