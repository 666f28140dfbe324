"""Two graphs of one eye, laid on each other."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.collections import LineCollection
from skimage.measure import find_contours

from vesselgraph.imaging.images import ImageSource
from vesselgraph.plot.overlay import image_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from vesselgraph.visits.alignment import Alignment

FIXED_COLOUR, MOVING_COLOUR = "#2ee6e6", "#ff4fd8"


def plot_alignment(
    alignment: Alignment, image: ImageSource | None = None, *, ax: Axes | None = None
) -> Axes:
    """See `Alignment.plot`."""
    axes = image_axes(alignment.fixed, image, ax)
    for name, graph, place, colour, width in (
        ("fixed", alignment.fixed, np.asarray, FIXED_COLOUR, 1.8),
        ("moving", alignment.moving, alignment.transform, MOVING_COLOUR, 0.8),
    ):
        paths = np.split(place(graph.point_coords)[:, ::-1], graph.offsets[1:-1])
        rims = [place(rim - 1)[:, ::-1] for rim in find_contours(np.pad(graph.field.to_mask(), 1))]
        axes.add_collection(LineCollection(paths, colors=colour, linewidths=width, label=name))
        axes.add_collection(LineCollection(rims, colors=colour, linewidths=0.6, linestyles=":"))
    axes.autoscale()
    axes.set_axis_on()
    axes.set(facecolor="black", xticks=[], yticks=[], title=repr(alignment).strip("<>"))
    axes.legend(loc="lower right", fontsize="small", facecolor="0.2", labelcolor="white")
    return axes
