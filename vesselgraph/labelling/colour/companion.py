"""The companion rule: arteries and veins alternate around the disc."""

import numpy as np

from vesselgraph.graph.components import components
from vesselgraph.labelling.colour.connectivity import agree
from vesselgraph.labelling.colour.focus_points import CIRCLES_DD, FocusPoints
from vesselgraph.labelling.colour.rotary import CUTOFF_FRACTION, GAMMA, split_by_colour

# Points further apart than a quadrant are lit too differently, or the field ends between them.
WIDEST_GAP = np.pi / 2
# The log odds that a point's own colour must give to a new label.
LEAST_SUPPORT = 0.5


def apply_companion_rule(
    focus: FocusPoints, *, gamma: float = GAMMA, fraction: float = CUTOFF_FRACTION
) -> FocusPoints:
    """Cluster again the vessels that lie next to each other on a circle with the same label.

    All focus points of such a run are divided by `split_by_colour`, and then each vessel's points
    `agree` again. Vessels are those that `apply_connectivity` found. The circles are visited once
    each, from the inside out, so the rule ends even where vessels cannot alternate.

    Like neighbours are often right, as the two daughters of a fork are. So with the default's
    colours, a point changes only if its own colour supports the new label.

    Parameters
    ----------
    focus : FocusPoints
    gamma : float
        The weight of green in the distance between two colours.
    fraction : float
        The share of pairs that sets the cutoff, as in `density_peaks`.

    Returns
    -------
    FocusPoints
    """
    passages = focus.passages
    neighbours = np.column_stack((np.arange(len(focus)), passages.following))
    for circle in range(len(CIRCLES_DD)):
        alike = (passages.circles == circle) & (passages.gaps <= WIDEST_GAP)
        alike &= focus.signs[neighbours].prod(axis=1) > 0
        alike &= focus.vessels != focus.vessels[passages.following]
        runs = components(len(focus), focus.vessels[neighbours[alike]])[focus.vessels]
        signs = focus.signs.copy()
        for run in np.unique(runs[alike]):
            inside = runs == run
            split = split_by_colour(focus.colours[inside], gamma=gamma, fraction=fraction)
            accepted = split != 0
            if focus.segment_colours is not None:
                accepted &= split * focus.colours[inside].sum(axis=1) > LEAST_SUPPORT
            signs[inside] = np.where(accepted, split, signs[inside])
        focus = agree(focus.replace(signs=signs))
    return focus
