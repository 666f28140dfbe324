"""The vessels that cross circles around the disc.

No circle meets both a trunk and its branch, or two pieces of one vessel, so a circle counts each
vessel once whatever the graph says of their connections. Reading many circles turns a fork that
moves by a pixel into a small change of the result, where one list of vessels would jump.
"""

from dataclasses import dataclass

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.biomarkers.regions import ZONES
from vesselgraph.biomarkers.survey import Survey, shared
from vesselgraph.graph.routes import NO_LENGTH_PX, Routes

CIRCLES = 48  # in zone B, about a pixel apart where the disc is 100 px across
MARGIN_DD = 0.15  # a vessel that leaves the zone by less than this, and returns, is counted once
# In widths: the measured length that a stretch needs, and how far off it may be borrowed.
LEAST_WIDTHS, NEARBY_WIDTHS = 2.0, 4.0
# Width errors that averaging along a vessel does not remove, as a share of the width.
EDGE_ERROR = 0.03


@dataclass(frozen=True, eq=False)
class Census:
    """The stretches in a zone, and where the circles cut them.

    A stretch is the part of a branch (fork to fork) that lies in the zone.
    """

    first: Ints  # route points, by stretch
    last: Ints
    labels: Ints
    confidence: Floats
    trees: Ints
    widths: Floats
    errors: Floats  # the standard error of each width
    cut_circles: Ints  # by cut
    cut_stretches: Ints
    cut_coords: Floats


@shared
def census(survey: Survey, zone: str) -> Census:
    inner, outer = ZONES[zone]
    routes, graph = survey.routes, survey.graph
    depths = (survey.disc_distances - inner) / (outer - inner)
    margin = MARGIN_DD / (outer - inner)
    near = (depths > -margin) & (depths < 1 + margin)
    passes = np.cumsum(np.diff(near, prepend=False) | (np.diff(routes.ids, prepend=-1) != 0))

    places = np.flatnonzero((depths >= 0) & (depths <= 1))
    _, starts, stretches = np.unique(
        (routes.branches + passes)[places], return_index=True, return_inverse=True
    )
    first, last = places[starts], places[np.append(starts, len(places))[1:] - 1]
    widths, errors = _widths(routes, first, last)
    lengths = routes.lengths[places] + 1e-9
    confidence = lengths * graph.segment_confidence[routes.segments[places]]
    circles, cuts = _cuts(depths[places], passes[places])
    return Census(
        first,
        last,
        labels=routes.labels[first],
        confidence=np.bincount(stretches, confidence) / np.bincount(stretches, lengths),
        trees=graph.segment_trees[routes.segments[first]],
        widths=widths,
        errors=errors,
        cut_circles=circles,
        cut_stretches=stretches[cuts],
        cut_coords=routes.coords[places[cuts]],
    )


def _widths(routes: Routes, first: Ints, last: Ints) -> tuple[Floats, Floats]:
    """Each stretch's mean measured width and its standard error; 0 where there is none.

    Where junctions leave too little of a stretch to measure, it is made up from its branch beyond
    the zone, and failing that from its vessel beyond the forks.
    """
    start, stop = routes.arc[first], routes.arc[last]
    traced = (routes.widths[first] + routes.widths[last]) / 2
    own = sums = searched = routes.width_sums(start, stop)
    for pieces in (routes.branches, routes.ids):
        low, high = routes.span(first, pieces)
        reach = NEARBY_WIDTHS * traced
        wider = routes.width_sums(np.maximum(start - reach, low), np.minimum(stop + reach, high))
        more = wider - searched
        share = np.clip((LEAST_WIDTHS * traced - sums[0]) / (more[0] + 1e-9), 0, 1)
        sums, searched = sums + share * more, wider
    length, area, squares = np.where(sums[0] > NO_LENGTH_PX, sums, [[1], [0], [0]])
    mean = area / length
    # Widths less than a width apart share their errors.
    variance = np.maximum(squares / length - mean**2, 0) * np.minimum(mean / length, 1)
    return mean, np.sqrt(variance + (EDGE_ERROR * (2 - own[0] / length) * mean) ** 2)


def _cuts(depths: Floats, passes: Ints) -> tuple[Ints, Ints]:
    """The circle and the point of each pass's first cut with it; `depths` span 0 to 1 in a zone."""
    within = np.clip(np.floor(depths * CIRCLES + 0.5), 0, CIRCLES).astype(np.int64)
    counts = np.where(passes[1:] == passes[:-1], np.abs(np.diff(within)), 0)
    steps = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(steps)) - np.repeat(np.cumsum(counts) - counts, counts)
    circles = np.minimum(within[steps], within[steps + 1]) + rank
    _, once = np.unique(passes[steps] * CIRCLES + circles, return_index=True)
    return circles[once], steps[once]
