"""The vessels that cross circles around the disc.

No circle meets both a trunk and its branch, or two pieces of one vessel, so a circle counts each
vessel once whatever the graph says of their connections. Reading many circles turns a fork that
moves by a pixel into a small change of the result, where one list of vessels would jump.

Where the field's edge cuts a circle, the circle is closed along that edge: it also meets the
vessels that leave the field inside it.
"""

from dataclasses import dataclass

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.biomarkers.regions import ZONES
from vesselgraph.biomarkers.survey import Survey, shared
from vesselgraph.graph.routes import NO_LENGTH_PX, Routes

CIRCLES = 48  # in zone B, about a pixel apart where the disc is 100 px across
MARGIN_DD = 0.15  # a vessel that leaves the zone by less than this, and returns, is counted once
# In widths: the measured length that a stretch needs, and how far off it may be borrowed.
LEAST_WIDTHS, NEARBY_WIDTHS = 2.0, 4.0
# Width errors that averaging along a vessel does not remove, as a share of the width.
EDGE_ERROR = 0.03
# A vessel that ends this near the field's edge leaves there. Dark rims hide the last of it.
NEAR_EDGE_DD = 0.2
LAST_SEEN_DD = 0.3  # the length, away from the disc, over which a leaving vessel is measured
DISC_EDGE_DD = 0.5


@dataclass(frozen=True, eq=False)
class Census:
    """The stretches in a zone, and where the circles cut them.

    A stretch is the part of a branch (fork to fork) that lies in the zone or, if its vessel leaves
    the field before, the last that is seen of it.
    """

    first: Ints  # route points, by stretch
    last: Ints
    labels: Ints
    confidence: Floats
    trees: Ints
    widths: Floats
    errors: Floats  # the standard error of each width
    early: Bools  # measured nearer the disc than the zone
    cut_circles: Ints  # by cut
    cut_stretches: Ints
    cut_coords: Floats


@shared
def census(survey: Survey, zone: str) -> Census:
    inner, outer = ZONES[zone]
    routes, graph = survey.routes, survey.graph
    depths = _closed_along_edge(survey, inner, outer)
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
    distances = np.bincount(stretches, survey.disc_distances[places]) / np.bincount(stretches)
    return Census(
        first,
        last,
        labels=routes.labels[first],
        confidence=np.bincount(stretches, confidence) / np.bincount(stretches, lengths),
        trees=graph.segment_trees[routes.segments[first]],
        widths=widths,
        errors=errors,
        early=distances < inner,
        cut_circles=circles,
        cut_stretches=stretches[cuts],
        cut_coords=routes.coords[places[cuts]],
    )


def _closed_along_edge(survey: Survey, inner: float, outer: float) -> Floats:
    """How deep each route point lies in a zone, from 0 at its inner edge to 1 at its outer.

    The last part of a vessel that leaves the field is moved into the zone, and its tip to the
    outer edge. Every circle that it would have reached then cuts it.
    """
    routes, distances = survey.routes, survey.disc_distances
    depths = (distances - inner) / (outer - inner)
    for end in _leaving_ends(survey, outer):
        tip, sense = routes.end_places[end], int(routes.sense(end))
        branch = np.flatnonzero(routes.branches == routes.branches[tip])[::sense]
        seen = distances[branch] > max(distances[tip] - LAST_SEEN_DD, DISC_EDGE_DD)
        last_seen = branch[np.logical_and.accumulate(seen)]
        depths[last_seen] = np.maximum(depths[last_seen], 0)
        depths[tip] = 1
    return depths


def _leaving_ends(survey: Survey, outer: float) -> Ints:
    """The free ends at the field's edge, between the disc and `outer`, that lead away from it."""
    routes, graph, distances = survey.routes, survey.graph, survey.disc_distances
    tips = distances[routes.end_places]
    free = graph.node_degrees[graph.end_nodes] == 1
    ends = np.flatnonzero(free & (tips > DISC_EDGE_DD) & (tips < outer))
    reach = NEAR_EDGE_DD * survey.disc.diameter
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    around = reach * np.column_stack((np.sin(angles), np.cos(angles)))
    places = routes.coords[routes.end_places[ends]]
    at_edge = ~graph.field.contains(places[:, None] + around).all(axis=1)
    before = routes.at(routes.beyond(ends, np.full(len(ends), reach), routes.ids))
    leaving: Ints = ends[at_edge & (survey.disc.distance(before) < survey.disc.distance(places))]
    return leaving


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
