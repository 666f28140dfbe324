"""The vessels that went into an AVR, drawn around the disc."""

from typing import Any

import numpy as np

from vesselgraph.biomarkers import avr_vessels, measure
from vesselgraph.biomarkers.regions import ZONES
from vesselgraph.biomarkers.selection import RATIOS
from vesselgraph.graph.codes import LABELS
from vesselgraph.graph.model import VesselGraph
from vesselgraph.plot.overlay import LABEL_COLOURS, image_axes


def plot_avr(graph: VesselGraph, image: Any = None, *, name: str = "avr", ax: Any = None) -> Any:
    """Draw the zone and the vessels that went into `name`, each with its tree and width.

    The title gives the value and its interval, or why there is none. Returns the axes.
    """
    from matplotlib.collections import LineCollection
    from matplotlib.patches import Circle

    vessels, result = avr_vessels(graph, name), measure(graph, names=[name])
    ax = image_axes(graph, image, ax)
    colours = {label: np.divide(LABEL_COLOURS[label], 255) for label in LABELS}
    paths = [graph.path(segment)[:, ::-1] for segment in range(graph.n_segments)]
    by_segment = [colours[LABELS[label]] for label in graph.segment_labels]
    ax.add_collection(LineCollection(paths, colors=by_segment, linewidths=0.7))
    for vessel in vessels:
        colour, partly = colours[vessel.label], vessel.share < 0.995
        ax.plot(*vessel.coords.T[::-1], color="white", linewidth=5)
        ax.plot(*vessel.coords.T[::-1], color=colour, linewidth=3, linestyle=":" if partly else "-")
        ax.annotate(
            f"#{vessel.tree}: {vessel.width_px:.1f} px" + f" ({vessel.share:.0%})" * partly,
            vessel.coords[-1 if vessel.label == "vein" else len(vessel.coords) // 3, ::-1],
            xytext=(6, 6),
            textcoords="offset points",
            fontsize="x-small",
            bbox={"facecolor": "white", "edgecolor": colour, "pad": 1.5},
        )
    if disc := graph.disc:
        inner, outer = (diameters * disc.diameter for diameters in ZONES[RATIOS[name].zone])
        for radius in (disc.radius, inner, outer):
            ax.add_patch(Circle((disc.col, disc.row), radius, fill=False, color="white", lw=0.8))
        reach = 1.2 * outer
        ax.set(xlim=(disc.col - reach, disc.col + reach), ylim=(disc.row + reach, disc.row - reach))
    if name in result.reasons:
        ax.set_title(f"No {name}: {result.reasons[name]}", wrap=True)
    else:
        low, high = result.intervals[name]
        ax.set_title(f"{name} = {result[name]:.3f} (95% interval {low:.3f} to {high:.3f})")
    return ax
