"""Rotary cutting: focus points clustered by colour within quadrants that turn."""

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.clustering.density import density_peaks
from vesselgraph.errors import VesselGraphError
from vesselgraph.labelling.colour.focus_points import FocusPoints

TURNS = 9
TURN_DEG = 20
GAMMA = 4.0
CUTOFF_FRACTION = 0.2
# One vessel alone gives three points, and splitting them would be noise.
FEWEST_IN_QUADRANT = 4


def rotary_cut(
    focus: FocusPoints, *, gamma: float = GAMMA, fraction: float = CUTOFF_FRACTION
) -> FocusPoints:
    """Label focus points by colour alone, comparing only points that are lit alike.

    Four quadrants around the disc are each divided by `split_by_colour`, and then turned by 20°,
    nine times. A point takes the label of most turns; a tie is uncertain. A quadrant with fewer
    than four points abstains.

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
    degrees = np.degrees(focus.passages.angles)
    votes = np.zeros(len(focus), np.int64)
    for turn in range(TURNS):
        quadrants = (degrees - turn * TURN_DEG) // 90 % 4
        for quadrant in range(4):
            inside = quadrants == quadrant
            if inside.sum() >= FEWEST_IN_QUADRANT:
                colours = focus.colours[inside]
                votes[inside] += split_by_colour(colours, gamma=gamma, fraction=fraction)
    return focus.replace(votes=votes, signs=np.sign(votes))


def split_by_colour(
    colours: Floats, *, gamma: float = GAMMA, fraction: float = CUTOFF_FRACTION
) -> Ints:
    """1 for colours nearer the brighter of two density peaks, -1 the darker, 0 neither.

    The distance is `sqrt(ΔR² + gamma ΔG² + ΔB²)`, and brightness is R + G + B. `fraction` sets
    the cutoff, as in `density_peaks`.
    """
    if not 0 < gamma < np.inf:
        raise VesselGraphError(f"gamma must be a positive weight, not {gamma!r}")
    if (colours == colours[:1]).all():
        return np.zeros(len(colours), np.int64)
    weighted = colours * (1, np.sqrt(gamma), 1)
    centres = density_peaks(weighted, 2, fraction=fraction).centres
    first, second = (((weighted - weighted[centre]) ** 2).sum(axis=1) for centre in centres)
    brighter = np.sign(colours[centres[0]].sum() - colours[centres[1]].sum())
    signs: Ints = (np.sign(second - first) * brighter).astype(np.int64)
    return signs
