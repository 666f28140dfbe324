"""Whole vessels: segments laid end to end along their main continuations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.graph.chains import walk_chains
from vesselgraph.graph.ends import end_frames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import far_end, segment_of, side_of
from vesselgraph.graph.polylines import spans

HAIRPIN_COSINE = 0.1  # no vessel turns back on itself at a junction
# A route that turns more than this at a junction, over some widths to either side, has left its
# vessel for a side branch or a neighbour.
FALSE_TURN_COSINE, TURN_WIDTHS = np.cos(np.radians(50)), 3
NO_LENGTH_PX = 1e-3  # a measured length below this is rounding error


@dataclass(frozen=True, eq=False)
class Routes:
    """Every point of a graph, ordered along its vessels.

    A route is a vessel, cut where its label changes or where it would turn back at a junction.
    `arc` is the distance along all routes in turn, so one number names a place on a vessel.
    """

    graph: VesselGraph
    points: Ints  # indices into the graph's points
    ids: Ints  # the route of each point
    arc: Floats
    end_places: Ints  # where each segment end lies in `points`

    @classmethod
    def of(cls, graph: VesselGraph) -> Routes:
        entries, routes = _order_segments(graph)
        points, offsets = spans(graph.end_points[entries], graph.end_points[far_end(entries)])
        counts, starts = np.diff(offsets), offsets[:-1]
        # A step is stored at the later of its two points, whichever way it is walked.
        steps = graph.point_steps[np.maximum(points, np.roll(points, 1))]
        # A pixel between routes keeps their ends apart.
        steps[starts] = np.where(np.diff(routes, prepend=-1) != 0, 1.0, 0.0)
        end_places = np.empty(2 * graph.n_segments, np.int64)
        end_places[entries], end_places[far_end(entries)] = starts, offsets[1:] - 1
        return cls(graph, points, np.repeat(routes, counts), np.cumsum(steps), end_places)

    @cached_property
    def coords(self) -> Floats:
        return self.graph.point_coords.take(self.points, axis=0)

    @cached_property
    def widths(self) -> Floats:
        return self.graph.point_widths[self.points]

    @cached_property
    def measured(self) -> Bools:
        return self.graph.point_measured[self.points]

    @cached_property
    def segments(self) -> Ints:
        return self.graph.point_segments[self.points]

    @cached_property
    def labels(self) -> Ints:
        return self.graph.segment_labels[self.segments]

    @cached_property
    def lengths(self) -> Floats:
        """The length of vessel that each point stands for: half the way to each neighbour."""
        steps = self.graph.point_steps
        lengths: Floats = (steps + np.append(steps[1:], 0))[self.points] / 2
        return lengths

    @cached_property
    def extents(self) -> tuple[Floats, Floats]:
        """The first and last place of each point's route."""
        first, last = self.span(np.flatnonzero(np.diff(self.ids, prepend=-1)), self.ids)
        return first[self.ids], last[self.ids]

    @cached_property
    def courses(self) -> Ints:
        """The course of each point. Courses are the routes, cut at false turns."""
        joints = np.flatnonzero(np.diff(self.segments, prepend=-1))
        reach = np.outer((-1, 1), TURN_WIDTHS * self.widths[joints])
        behind, ahead = self.at(np.clip(self.arc[joints] + reach, *self.span(joints, self.ids)))
        arriving, leaving = self.coords[joints] - behind, ahead - self.coords[joints]
        straight_on = np.hypot(*arriving.T) * np.hypot(*leaving.T)
        starts = np.diff(self.ids, prepend=-1) != 0
        starts[joints] |= (arriving * leaving).sum(axis=1) < FALSE_TURN_COSINE * straight_on
        return np.cumsum(starts, dtype=np.int64) - 1

    @cached_property
    def branches(self) -> Ints:
        """The branch of each point. Branches run from fork to fork, through crossings."""
        parents = self.forks[:, 0]
        starts = np.diff(self.ids, prepend=-1, append=-1) != 0
        places = self.end_places[parents]
        starts[np.where(self.sense(parents) < 0, places + 1, places)] = True
        return np.cumsum(starts[:-1], dtype=np.int64) - 1

    @cached_property
    def forks(self) -> Ints:
        """The ends (parent, daughter, daughter) wherever one end feeds exactly two others."""
        pairs = self.graph.pair_ends
        pairs = pairs[np.lexsort((~self.graph.pair_main, pairs[:, 0]))]
        pairs = pairs[np.bincount(pairs[:, 0])[pairs[:, 0]] == 2]
        return np.column_stack((pairs[::2], pairs[1::2, 1]))

    def runs(self, kept: Bools, pieces: Ints) -> tuple[Ints, Ints]:
        """The first and last point of each unbroken run of kept points within one piece."""
        joined = kept[1:] & kept[:-1] & (pieces[1:] == pieces[:-1])
        edges = np.flatnonzero(np.diff(joined, prepend=False, append=False))
        return edges[::2], edges[1::2]

    def sense(self, ends: Ints) -> Ints:
        """1 where `arc` grows from an end into its segment, and -1 where it falls."""
        sense: Ints = np.sign(self.end_places[far_end(ends)] - self.end_places[ends])
        return sense

    def span(self, places: Ints, pieces: Ints) -> tuple[Floats, Floats]:
        """The first and last place of the piece that holds each of some route points."""
        first = np.searchsorted(pieces, pieces[places])
        return self.arc[first], self.arc[np.searchsorted(pieces, pieces[places], side="right") - 1]

    def beyond(self, ends: Ints, distance: Array, pieces: Ints) -> Floats:
        """The place at some distance from each end, or the last place of its piece."""
        places = self.end_places[ends]
        return np.clip(self.arc[places] + self.sense(ends) * distance, *self.span(places, pieces))

    def at(self, arc: Floats) -> Floats:
        """The `(row, col)` of places."""
        return np.stack([self._along(arc, axis) for axis in self._axes], axis=-1)

    def width_sums(self, start: Floats, stop: Floats) -> Floats:
        """The integrals of 1, width and width² over the measured length between places."""
        places = np.array((start, stop))
        totals = np.array([self._along(places, total) for total in self._measured_totals])
        sums: Floats = np.abs(totals[:, 1] - totals[:, 0])
        return sums

    def mean_width(self, start: Floats, stop: Floats) -> Floats:
        """The mean of the measured widths between places; NaN where there is none."""
        length, area, _ = self.width_sums(start, stop)
        means: Floats = area / np.where(length > NO_LENGTH_PX, length, np.nan)
        return means

    def _along(self, places: Floats, values: Floats) -> Floats:
        return np.interp(places, self.arc, values) if places.size else places

    @cached_property
    def _axes(self) -> Floats:
        return np.ascontiguousarray(self.coords.T)

    @cached_property
    def _measured_totals(self) -> list[Floats]:
        counted = self.measured[1:] & self.measured[:-1] & (self.ids[1:] == self.ids[:-1])
        steps, widths = (
            np.where(counted, np.diff(self.arc), 0),
            (self.widths[1:] + self.widths[:-1]) / 2,
        )
        return [np.append(0, np.cumsum(steps * widths**power)) for power in range(3)]


def _order_segments(graph: VesselGraph) -> tuple[Ints, Ints]:
    """The end at which each segment is entered, in route order, and its route."""
    pairs = graph.pair_ends[graph.pair_main]
    leaving = end_frames(graph).directions[pairs]
    onward = (leaving[:, 0] * leaving[:, 1]).sum(axis=1) < HAIRPIN_COSINE
    pairs = pairs[onward & np.equal(*graph.segment_labels[segment_of(pairs)].T)]
    partners = np.full(2 * graph.n_segments, -1)
    partners[pairs] = pairs[:, ::-1]
    free = np.flatnonzero(partners < 0)
    # Sources first, so that routes follow the flow; rings have no free end and come last.
    ends = np.arange(len(partners))
    return walk_chains(partners, np.concatenate((free[side_of(free) == 0], free, ends)))
