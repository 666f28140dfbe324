"""The vessels that went into an AVR, drawn around the disc."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from vesselgraph.biomarkers import avr_vessels, measure
from vesselgraph.biomarkers.regions import ZONES
from vesselgraph.biomarkers.selection import RATIOS
from vesselgraph.graph.codes import LABELS
from vesselgraph.graph.model import VesselGraph
from vesselgraph.imaging.images import ImageSource
from vesselgraph.plot.overlay import LABEL_COLOURS, image_axes, show_rings

_WHOLE_SHARE = 0.995  # from here a share would be printed as 100%


def plot_avr(
    graph: VesselGraph,
    image: ImageSource | None = None,
    *,
    name: str = "avr",
    ax: Axes | None = None,
) -> Axes:
    """Draw the zone and the vessels that went into `name`, each with its tree and width.

    The title gives the value and its interval, or why there is none.

    Parameters
    ----------
    graph : VesselGraph
        A labelled graph with a disc.
    image : path or ndarray, optional
        The image that the graph was made from. Without it the background is black.
    name : str
        The ratio: "avr", or a variant such as "avr_arcades".
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    vessels, result = avr_vessels(graph, name), measure(graph, names=[name])
    ax = image_axes(graph, image, ax)
    colours = {label: np.divide(LABEL_COLOURS[label], 255) for label in LABELS}
    paths = [graph.path(segment)[:, ::-1] for segment in range(graph.n_segments)]
    by_segment = [colours[LABELS[label]] for label in graph.segment_labels]
    ax.add_collection(LineCollection(paths, colors=by_segment, linewidths=0.7))
    for vessel in vessels:
        colour, partly = colours[vessel.label], vessel.share < _WHOLE_SHARE
        ax.plot(*vessel.coords.T[::-1], color="white", linewidth=5)
        ax.plot(*vessel.coords.T[::-1], color=colour, linewidth=3, linestyle=":" if partly else "-")
        share = f" ({vessel.share:.0%})" if partly else ""
        row, col = vessel.coords[-1 if vessel.label == "vein" else len(vessel.coords) // 3]
        ax.annotate(
            f"#{vessel.tree}: {vessel.width_px:.1f} px{share}",
            (col, row),
            xytext=(6, 6),
            textcoords="offset points",
            fontsize="x-small",
            bbox={"facecolor": "white", "edgecolor": colour, "pad": 1.5},
        )
    if disc := graph.disc:
        inner, outer = (diameters * disc.diameter for diameters in ZONES[RATIOS[name].zone])
        show_rings(ax, disc, (disc.radius, inner, outer), reach=1.2 * outer)
    if name in result.reasons:
        ax.set_title(f"No {name}: {result.reasons[name]}", wrap=True)
    else:
        low, high = result.intervals[name]
        ax.set_title(f"{name} = {result[name]:.3f} (95% interval {low:.3f} to {high:.3f})")
    return ax
