"""The circles around the disc, their focus points and the rotary votes."""

import numpy as np
from matplotlib.axes import Axes

from vesselgraph.graph.codes import LABELS
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.images import ImageSource
from vesselgraph.labelling.colour.focus_points import CIRCLES_DD, FocusPoints, find_focus_points
from vesselgraph.labelling.zone import require_disc
from vesselgraph.plot.overlay import LABEL_COLOURS, image_axes, show_rings

_MARKERS = {1: "+", -1: "o", 0: "x"}  # the paper's, for artery and vein


def plot_focus_points(
    focus: FocusPoints | VesselGraph, image: ImageSource, *, ax: Axes | None = None
) -> Axes:
    """Draw the focus points after any step, or those of a finished graph.

    The marker is the label. The number is the rotary vote, from +9 (artery in every turn) to -9.

    Parameters
    ----------
    focus : FocusPoints or VesselGraph
        From `find_focus_points` or a later step, or a graph with a disc.
    image : path or ndarray
        The photograph that the graph was made from.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """

    if isinstance(focus, VesselGraph):
        focus = find_focus_points(focus, image, variant="paper")
    disc = require_disc(focus.graph)
    ax = image_axes(focus.graph, image, ax)
    for sign, marker in _MARKERS.items():
        rows, cols = focus.coords[focus.signs == sign].T
        colour = np.divide(LABEL_COLOURS[LABELS[sign]], 255)
        ax.plot(cols, rows, marker, color=colour, fillstyle="none", ms=9, mew=2, label=LABELS[sign])
    if focus.votes.any():
        for (row, col), votes in zip(focus.coords, focus.votes, strict=True):
            ax.annotate(
                f"{votes:+d}", (col, row), (5, 5), textcoords="offset points", color="white", size=8
            )
    radii = np.multiply(CIRCLES_DD, disc.diameter)
    show_rings(ax, disc, radii, reach=radii[-1] + disc.radius / 2)
    ax.legend(loc="lower right", facecolor="0.2", labelcolor="white")
    return ax
