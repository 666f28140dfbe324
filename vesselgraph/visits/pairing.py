"""Which place on one graph's vessels is which on another's, once both lie in one frame.

The work is on whole vessels, so it does not matter where either graph cuts them into segments.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.polylines import spans
from vesselgraph.graph.routes import Routes
from vesselgraph.visits.sketch import Places, as_coords, as_places, headings_at

MOST_SINE = 0.6  # of the angle between partners: a vessel is never taken for one that crosses it
# Lengths are in units, each about a trunk's width.
TOLERANCE = 0.5
SHORTEST_STRETCH = 1.0
OVERHANG = 0.02  # a stretch that ran past the end of their route would seem to have shrunk
# Between two places where it is paired, a vessel that strays for no longer is still that vessel.
LONGEST_DETOUR = 15.0
MOST_STRETCHING = 1.6  # the ratio of the two lengths of such a detour


@dataclass(frozen=True, eq=False)
class Pairing:
    """Our vessels laid on theirs. Arrays have one entry for each of our route points.

    A stretch is a piece of one of our routes that follows one of theirs.
    """

    ours: Routes
    theirs: Routes
    unit_px: float
    their_arc: Floats  # the same place on their routes, or NaN
    first: Ints  # route points, by stretch
    last: Ints

    @cached_property
    def paired(self) -> Bools:
        return np.isfinite(self.their_arc)

    @cached_property
    def partners(self) -> Ints:
        """Their closest route point to each `their_arc`. It means nothing where not `paired`."""
        arc = self.theirs.arc
        nearest = np.interp(np.nan_to_num(self.their_arc), arc, np.arange(len(arc)))
        return np.rint(nearest).astype(np.int64)

    @cached_property
    def both_measured(self) -> Bools:
        """Where the two widths can be compared."""
        return self.paired & self.ours.measured & self.theirs.measured[self.partners]

    def by_graph_point(self, values: Array) -> Array:
        """Values of our route points, in the order of our graph's points."""
        ordered = np.empty_like(values)
        ordered[self.ours.points] = values
        return ordered


def pair_vessels(one: VesselGraph, other: VesselGraph, unit_px: float) -> tuple[Pairing, Pairing]:
    """Lay each of two graphs, which share a frame, on the other."""
    routes = Routes.of(one), Routes.of(other)
    headings = [headings_at(r, np.arange(len(r.arc)), r.arc, unit_px / 2) for r in routes]
    # Squaring a heading forgets its sense, and sets two apart by twice the sine between them.
    trees = [
        KDTree(np.hstack((r.coords / (TOLERANCE * unit_px), as_coords(h**2) / (2 * MOST_SINE))))
        for r, h in zip(routes, headings, strict=True)
    ]
    forth, back = (trees[1 - k].query(trees[k].data, distance_upper_bound=1)[1] for k in (0, 1))
    return (
        _lay(routes[0], routes[1], headings[1], forth, back, unit_px),
        _lay(routes[1], routes[0], headings[0], back, forth, unit_px),
    )


def _lay(
    ours: Routes, theirs: Routes, their_headings: Places, forth: Ints, back: Ints, unit_px: float
) -> Pairing:
    """`forth` and `back` hold each point's closest in the other graph, or one past the last."""
    points = np.flatnonzero(forth < len(back))
    # Of two vessels side by side, only the closer is the partner of a single one.
    returned = np.minimum(back[forth[points]], len(forth) - 1)
    strayed_px = np.hypot(*(ours.coords[returned] - ours.coords[points]).T)
    points = points[(ours.ids[returned] == ours.ids[points]) | (strayed_px < unit_px / 4)]
    partners = forth[points]
    gaps = as_places(ours.coords[points] - theirs.coords[partners])
    feet = theirs.arc[partners] + (gaps * their_headings[partners].conj()).real
    their_arc, their_ids = np.full(len(forth), np.nan), np.full(len(forth), -1)
    their_arc[points] = np.clip(feet, *theirs.span(partners, theirs.ids))
    their_ids[points] = theirs.ids[partners]
    points = points[np.abs(their_arc[points] - feet) < OVERHANG * unit_px]

    # At a junction a few points stray to the other vessel. They must not end a stretch.
    starts, stops = _stretches(ours, points, their_arc, their_ids, unit_px)
    long = ours.arc[points[stops]] - ours.arc[points[starts]] >= SHORTEST_STRETCH * unit_px
    points = points[spans(starts[long], stops[long])[0]]
    starts, stops = _stretches(ours, points, their_arc, their_ids, unit_px)
    first, last = points[starts], points[stops]
    if len(points):
        within = spans(first, last)[0]
        their_arc[within] = np.interp(ours.arc[within], ours.arc[points], their_arc[points])
    return Pairing(ours, theirs, unit_px, their_arc, first, last)


def _stretches(
    ours: Routes, points: Ints, their_arc: Floats, their_ids: Ints, unit_px: float
) -> tuple[Ints, Ints]:
    """The first and last index into `points` of each run that follows one of their routes."""
    steps = np.abs(np.diff([ours.arc[points], their_arc[points]])) / unit_px
    shorter, longer = steps.min(axis=0), steps.max(axis=0)
    joined = (
        (np.diff(ours.ids[points]) == 0)
        & (np.diff(their_ids[points]) == 0)
        & (longer <= np.minimum(MOST_STRETCHING * shorter + 2 * TOLERANCE, LONGEST_DETOUR))
    )
    edges = np.flatnonzero(np.diff(joined, prepend=False, append=False))
    return edges[::2], edges[1::2]
