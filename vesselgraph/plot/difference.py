"""Where two graphs differ."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from vesselgraph.arrays import Bools, Floats
from vesselgraph.graph.codes import UNKNOWN
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.images import ImageSource
from vesselgraph.metrics.connections import judge_end_pairs
from vesselgraph.metrics.junction_scores import junctions_of
from vesselgraph.metrics.matching import Matching
from vesselgraph.metrics.neighbours import close_pairs, match_one_to_one
from vesselgraph.metrics.route_network import FlowNetwork
from vesselgraph.plot.overlay import image_axes

_DARK_LEGEND = {"fontsize": "small", "facecolor": "0.1", "framealpha": 1, "labelcolor": "white"}
_DETOUR = 4  # in tolerances: a longer way round between neighbouring samples is a cut


def plot_difference(
    predicted: VesselGraph,
    reference: VesselGraph,
    image: ImageSource | None = None,
    *,
    ax: Axes | None = None,
    tolerance_px: float | None = None,
) -> Axes:
    """Draw missed, false and mislabelled vessels, and mark cuts and wrong junctions.

    The matching is that of `compare`.

    Parameters
    ----------
    predicted, reference : VesselGraph
        Of the same image.
    image : path or ndarray, optional
        The image that the graphs were made from. Without it the background is black.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.
    tolerance_px : float, optional
        How far apart two points may be and still match. By default 5 px for every 584 px of the
        image's longer side, and at least 3 px.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    matching = Matching(predicted, reference, tolerance_px)
    ours, theirs = matching.predicted, matching.reference
    partners = matching.found[None].partners
    found = partners >= 0
    said = np.append(ours.labels, UNKNOWN)[partners]
    mislabelled = found & (said != theirs.labels) & (theirs.labels != UNKNOWN)
    ax = image_axes(reference, image, ax)
    for name, colour, width, network, chosen in (
        ("alike", "0.55", 0.8, theirs, found & ~mislabelled),
        ("missed", "#ff9f1c", 1.6, theirs, ~found),
        ("false", "#2ee6e6", 1.6, ours, matching.confirmed[None].partners < 0),
        ("wrong label", "#ff4fd8", 1.6, theirs, mislabelled),
    ):
        strokes = _strokes(network, chosen)
        ax.add_collection(LineCollection(strokes, colors=colour, linewidths=width, label=name))

    ends, has_both, right = judge_end_pairs(matching)
    misjoined = np.unique(reference.end_nodes[ends[0, has_both & ~right]])
    false_junctions, missed_junctions = _unmatched_junctions(matching)
    for name, colour, marker, coords in (
        ("cut", "#ff4040", "o", _cuts(matching)),
        ("wrong continuation", "#ffff40", "D", reference.node_coords[misjoined]),
        ("missed junction", "#ff9f1c", "s", missed_junctions),
        ("false junction", "#2ee6e6", "s", false_junctions),
    ):
        rows, cols = coords.T
        ax.scatter(cols, rows, 45, "none", marker=marker, edgecolors=colour, label=name)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, **_DARK_LEGEND)
    return ax


def _strokes(network: FlowNetwork, chosen: Bools) -> list[Floats]:
    half = (network.tangents * network.weights[:, None] / 2)[chosen]
    centres = network.coords[chosen]
    return list(np.stack((centres - half, centres + half), axis=1)[..., ::-1])


def _cuts(matching: Matching) -> Floats:
    """Where the prediction has a reference segment on both sides, but no direct path between."""
    found, theirs = matching.found[None], matching.reference
    matched = np.flatnonzero(found.partners >= 0)
    same_segment = np.diff(theirs.samples.segments[matched]) == 0
    first, second = matched[:-1][same_segment], matched[1:][same_segment]
    limits = (
        theirs.samples.along[second] - theirs.samples.along[first] + _DETOUR * matching.tolerance
    )
    longest = limits.max(initial=0)
    cut = matching.predicted.lengths(found.places, first, second, None, longest) > limits
    middles: Floats = theirs.coords[(first[cut] + second[cut]) // 2]
    return middles


def _unmatched_junctions(matching: Matching) -> tuple[Floats, Floats]:
    """Those of each graph that have no partner of the same kind."""
    ours, our_kinds = junctions_of(matching.predicted.graph)
    theirs, their_kinds = junctions_of(matching.reference.graph)
    first, second, _ = close_pairs(ours, theirs, matching.tolerance, matching.reference.graph.shape)
    alike = our_kinds[first] == their_kinds[second]
    partners = match_one_to_one(first[alike], second[alike], len(ours))
    return ours[partners < 0], np.delete(theirs, partners[partners >= 0], axis=0)
