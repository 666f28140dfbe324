"""Length, chord, curvature and turns of pieces of vessel.

Every scale is a multiple of the piece's own width, so none depends on the image's size.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.biomarkers.calculations.averages import ratio
from vesselgraph.graph.routes import Routes

SAMPLES_PER_WIDTH = 2  # finer samples would read the noise of the centreline
FINEST_SCALE = 1 / 200  # of the field: thinner vessels are read as if they were this wide
REACH = 8  # samples to either side in the fit that gives curvature
LEAST_TURN = np.radians(8)  # a smaller bend is noise, and belongs to the turns around it
SHORTEST_WIDTHS = 3  # a shorter piece has no shape of its own
LOOP = 4.0  # arc over chord grows without limit as a path closes; beyond this it is not a measure


class Arcs(NamedTuple):
    """One entry for each piece; NaN where a piece is too short, or nearly closed."""

    labels: Ints
    lengths: Floats
    widths: Floats
    tortuosity: Floats


class Bends(NamedTuple):
    """One entry for each piece; NaN where a piece is too short for the fit."""

    curvature: Floats
    squared_curvature: Floats
    inflections: Floats
    density: Floats


def arcs(routes: Routes, first: Ints, last: Ints) -> Arcs:
    """Of the pieces that run from route points `first` to `last`."""
    lengths = routes.arc[last] - routes.arc[first]
    areas = np.cumsum(routes.widths * np.diff(routes.arc, prepend=0))
    widths = ratio(areas[last] - areas[first], lengths)
    chords = np.hypot(*(routes.coords[last] - routes.coords[first]).T)
    usable = (lengths >= SHORTEST_WIDTHS * widths) & (lengths <= LOOP * chords)
    return Arcs(routes.labels[first], lengths, widths, ratio(lengths, np.where(usable, chords, 0)))


def bends(routes: Routes, first: Ints, whole: Arcs) -> Bends:
    """Curvature comes from a quartic fit over four widths to either side (Savitzky-Golay)."""
    finest = max(routes.graph.field.diameter_px * FINEST_SCALE, 2)
    scales = np.fmax(whole.widths, finest)
    steps = scales / SAMPLES_PER_WIDTH
    counts = (whole.lengths / steps).astype(np.int64) + 1
    counts[counts <= 2 * REACH] = 0
    if not counts.any():
        return Bends(*np.full((4, len(first)), np.nan))
    pieces = np.repeat(np.arange(len(first)), counts)
    # Samples spread from the middle of a piece, so its direction does not matter.
    rank = np.arange(len(pieces)) - (np.cumsum(counts) - (counts + 1) / 2)[pieces]
    arc = (routes.arc[first] + whole.lengths / 2)[pieces] + rank * steps[pieces]
    fitted = np.abs(rank) <= (counts[pieces] - 1) / 2 - REACH
    (row1, row2), (col1, col2) = (
        [np.correlate(axis, weights, "same")[fitted] for weights in _derivative_weights()]
        for axis in routes.at(arc).T
    )
    curvature = (row1 * col2 - col1 * row2) / (np.hypot(row1, col1) ** 3 + 1e-12)
    pieces, arc = pieces[fitted], arc[fitted]
    # A cusp, where tracing joined two vessels, would outweigh all else in the squares.
    curvature = np.clip(curvature, -1 / scales[pieces], 1 / scales[pieces])
    samples = np.bincount(pieces, minlength=len(first)).astype(float)
    absolute, squared = (
        ratio(np.bincount(pieces, values, len(first)), samples)
        for values in (np.abs(curvature), curvature**2)
    )
    owners, places = _inflections(curvature * steps[pieces], pieces, arc)
    inflections = np.where(samples > 0, np.bincount(owners, minlength=len(first)), np.nan)
    excess = _excess_of_turns(routes, routes.arc[first], whole.lengths, owners, places)
    density = inflections / (inflections + 1) * ratio(excess, whole.lengths)
    return Bends(absolute, squared, inflections, density)


@cache
def _derivative_weights() -> Floats:
    fit = np.linalg.pinv(np.vander(np.arange(-REACH, REACH + 1.0), 5, increasing=True))
    return np.array((fit[1], 2 * fit[2]))


def _inflections(angles: Floats, pieces: Ints, arc: Floats) -> tuple[Ints, Floats]:
    """The piece and place of each change between turns of opposite sense."""
    changes = (np.diff(angles > 0)) | (np.diff(pieces) != 0)
    starts = np.append(0, np.flatnonzero(changes) + 1)
    stops = np.append(starts[1:], len(angles)) - 1
    turns = np.add.reduceat(angles, starts)
    real = np.abs(turns) >= LEAST_TURN
    starts, stops, left = starts[real], stops[real], turns[real] > 0
    flips = np.flatnonzero((left[1:] != left[:-1]) & (np.diff(pieces[starts]) == 0))
    return pieces[starts[flips]], (arc[stops[flips]] + arc[starts[flips + 1]]) / 2


def _excess_of_turns(
    routes: Routes, starts: Floats, lengths: Floats, owners: Ints, places: Floats
) -> Floats:
    """For each piece, the sum over its turns of arc over chord less one."""
    pieces = np.arange(len(starts))
    owners = np.concatenate((pieces, owners, pieces))
    places = np.concatenate((starts, places, starts + lengths))
    order = np.lexsort((places, owners))
    owners, places = owners[order], places[order]
    chords = np.hypot(*np.diff(routes.at(places), axis=0).T)
    excess = np.where(np.diff(owners) == 0, np.fmin(ratio(np.diff(places), chords), LOOP) - 1, 0)
    return np.bincount(owners[1:], excess, len(starts)).astype(float)
