"""The vessels of an eye, coloured by how they changed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm
from matplotlib.ticker import PercentFormatter

from vesselgraph.choices import require_choice
from vesselgraph.imaging.images import ImageSource
from vesselgraph.plot.overlay import image_axes
from vesselgraph.visits.absence import ABSENT
from vesselgraph.visits.matching import SIDES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from vesselgraph.visits.changes import Change

# By column: the change at which the colours end. Fixed, so that noise never looks like change.
RANGES = {
    "width_change": 0.2,
    "width_excess": 0.2,
    "tortuosity_change": 0.05,
    "length_change": 0.05,
}


def plot_change(
    change: Change,
    image: ImageSource | None = None,
    *,
    color: str = "width_change",
    ax: Axes | None = None,
) -> Axes:
    """See `Change.plot`."""
    require_choice("color", color, tuple(RANGES))
    axes = image_axes(change.alignment.fixed, image, ax)
    photograph = axes.images[-1]
    photograph.set_data(np.asarray(photograph.get_array()) // 2)  # so that the colours stand out
    table = change.vessels
    rows = [vessel for vessel in table.index for _ in change.paths(vessel)]
    sure = (table[f"{color}_low"] > 0) | (table[f"{color}_high"] < 0)
    lines = LineCollection(
        [path[:, ::-1] for vessel in table.index for path in change.paths(vessel)],
        array=table[color][rows],
        linewidths=np.where(sure[rows], 3.5, 1.2).tolist(),
        cmap="PiYG",
        norm=CenteredNorm(halfrange=RANGES[color]),
    )
    axes.add_collection(lines)
    axes.figure.colorbar(
        lines,
        ax=axes,
        shrink=0.6,
        extend="both",
        format=PercentFormatter(1, decimals=0),
        label=f"{color.replace('_', ' ')} (bold where the 95% interval excludes zero)",
    )
    for side, name, colour in zip(
        SIDES, ("vanished", "appeared"), ("#ff9f1c", "#2ee6e6"), strict=True
    ):
        routes = change.matching.pairings[side].ours
        runs = routes.runs(change.matching.route_statuses[side] == ABSENT, routes.ids)
        paths = [routes.coords[first : last + 1, ::-1] for first, last in zip(*runs, strict=True)]
        axes.add_collection(
            LineCollection(paths, colors=colour, linestyles=":", linewidths=2, label=name)
        )
    axes.legend(loc="lower right", fontsize="small", facecolor="0.2", labelcolor="white")
    return axes
