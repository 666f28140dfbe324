"""The companion rule: arteries and veins alternate around the disc."""

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.graph.components import components
from vesselgraph.graph.model import VesselGraph
from vesselgraph.labelling.colour.connectivity import agree
from vesselgraph.labelling.colour.focus_points import CIRCLES_DD, FocusPoints
from vesselgraph.labelling.colour.rotary import CUTOFF_FRACTION, GAMMA, split_by_colour
from vesselgraph.labelling.zone import find_passages, relative_widths

# Points further apart than a quadrant are lit too differently, or the field ends between them.
WIDEST_GAP = np.pi / 2
# The log odds that a point's own colour must give to a new label.
LEAST_SUPPORT = 0.5

SOFT_CIRCLES_DD = np.arange(0.625, 5, 0.125)
SOFT_STRENGTH = 1.0  # log odds of unlike labels, for two trunks side by side on one circle
SOFT_REACH_DD = 0.65
SOFT_SIBLINGS = 0.4
SOFT_LIMIT = 4.0  # further circles say little that is new


def apply_companion_rule(
    focus: FocusPoints, *, gamma: float = GAMMA, fraction: float = CUTOFF_FRACTION
) -> FocusPoints:
    """Cluster again the vessels that lie next to each other on a circle with the same label.

    All focus points of such a run are divided by `split_by_colour`, and then each vessel's points
    `agree` again. Vessels are those that `apply_connectivity` found. The circles are visited once
    each, from the inside out, so the rule ends even where vessels cannot alternate.

    Like neighbours are often right, as the two daughters of a fork are. So with the default's
    colours, a point changes only if its own colour supports the new label.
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


def companion_links(graph: VesselGraph) -> tuple[Ints, Floats]:
    """The rule as soft evidence: pairs of segments, and the (negative) log odds that they match.

    Each circle, out to five disc diameters, on which two segments are neighbours adds to their
    link: more if they are close and wide, and less if they meet at a node, as daughters do.
    """
    passages = find_passages(graph, SOFT_CIRCLES_DD)
    segments = graph.point_segments[passages.points]
    pairs = np.sort(np.column_stack((segments, segments[passages.following])), axis=1)
    one, other = graph.segment_nodes[pairs.T]
    siblings = (one[:, :, None] == other[:, None]).any(axis=(1, 2))
    apart = passages.gaps * SOFT_CIRCLES_DD[passages.circles]
    widths = relative_widths(graph)
    strengths = np.exp(-apart / SOFT_REACH_DD) * widths[pairs].min(axis=1) ** 0.6
    strengths *= SOFT_STRENGTH * np.where(siblings, SOFT_SIBLINGS, 1)
    distinct = pairs[:, 0] != pairs[:, 1]
    links, rows = np.unique(pairs[distinct], axis=0, return_inverse=True)
    limits = SOFT_LIMIT * np.sqrt(widths[links].mean(axis=1)) + 1e-9
    return links, -limits * np.tanh(np.bincount(rows.ravel(), strengths[distinct]) / limits)
