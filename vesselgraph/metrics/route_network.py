"""A graph as paths that blood can take, with evenly spaced samples along them."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.components import components, members
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import far_end, segment_of, source_end, target_end
from vesselgraph.kernel import kernel


class Places(NamedTuple):
    """Points on a graph, by segment and distance from its source. Segment -1 is nowhere."""

    segments: Ints
    along: Floats

    def at(self, chosen: Ints) -> Places:
        return Places(self.segments[chosen], self.along[chosen])


class Roads(NamedTuple):
    """What kernels walk on. The ends at joint `j` have the places `starts[j]:starts[j + 1]`."""

    joints: Ints  # by end
    lengths: Floats  # by segment; infinite where it is of another class
    starts: Ints
    segments: Ints  # by place
    beyond: Ints  # by place: the joint at the segment's other end


class FlowNetwork:
    """Segments meet at *joints*: groups of ends that continuations link. A crossing has two.

    Each segment is cut into equal parts of about `spacing`, with a sample in the middle of each.
    """

    def __init__(self, graph: VesselGraph, spacing: float) -> None:
        self.graph = graph
        self._trees: dict[int | None, Ints] = {}
        self._joints = components(2 * graph.n_segments, graph.pair_ends)
        ends, self._starts = members(self._joints, int(self._joints.max(initial=-1)) + 1)
        self._places = segment_of(ends), self._joints[far_end(ends)]

        lengths = graph.segment_lengths
        counts = np.maximum(np.rint(lengths / spacing), 1).astype(np.int64)
        self.offsets: Ints = np.append(0, counts.cumsum())
        segments = np.repeat(np.arange(graph.n_segments), counts)
        self.weights: Floats = (lengths / counts)[segments]
        along = (np.arange(len(segments)) - self.offsets[segments] + 0.5) * self.weights
        self.samples = Places(segments, along)
        self.labels: Ints = graph.segment_labels[segments]

        around = np.clip(along + np.array([[-spacing], [0], [spacing]]), 0, lengths[segments])
        behind, self.coords, ahead = _locate(graph, segments, around)
        chords = ahead - behind
        self.tangents: Floats = chords / np.maximum(np.hypot(*chords.T), 1e-9)[:, None]

    def has_label(self, label: int | None) -> Bools:
        """Which samples are of a class. None is every class."""
        return np.ones(len(self.labels), bool) if label is None else self.labels == label

    def trees(self, label: int | None) -> Ints:
        """The tree of each sample of a class, where only segments of that class link trees."""
        if label not in self._trees:
            links = self._joints.reshape(-1, 2)
            kept = links if label is None else links[self.graph.segment_labels == label]
            by_segment = components(len(self._starts) - 1, kept)[links[:, 0]]
            self._trees[label] = by_segment[self.samples.segments]
        return self._trees[label]

    def lengths(
        self, places: Places, first: Ints, second: Ints, label: int | None, limit: float = np.inf
    ) -> Floats:
        """The shortest path within a class from each `first` place to its `second`.

        It is infinite where there is none up to `limit`. Pairs in order of `first` are quickest.
        """
        pairs = np.ascontiguousarray(first), np.ascontiguousarray(second)
        return _route_lengths(self.roads(label), *places, *pairs, float(limit))

    def within(self, places: Places, label: int | None, radius: float) -> tuple[Ints, Ints]:
        """The samples within a walk of each place: `samples[starts[i]:starts[i + 1]]`."""
        roads, along = self.roads(label), self.samples.along
        return _samples_within(roads, *places, self.offsets, along, float(radius))

    def roads(self, label: int | None) -> Roads:
        """The segments of one class, for kernels."""
        lengths = np.array(self.graph.segment_lengths)
        if label is not None:
            lengths[self.graph.segment_labels != label] = np.inf
        return Roads(self._joints, lengths, self._starts, *self._places)


def _locate(graph: VesselGraph, segments: Ints, along: Floats) -> Floats:
    if graph.n_points == 0:
        return np.empty((*along.shape, 2))
    # One axis for all segments, with a pixel between one and the next.
    arcs = graph.point_steps.cumsum() + graph.point_segments
    wanted = arcs[graph.offsets[segments]] + along
    return np.stack([np.interp(wanted, arcs, axis) for axis in graph.point_coords.T], axis=-1)


@kernel
def _route_lengths(
    roads: Roads, segments: Ints, along: Floats, first: Ints, second: Ints, limit: float
) -> Floats:
    joints, lengths = roads.joints, roads.lengths
    result, reach = np.full(len(first), np.inf), np.full(len(roads.starts), np.inf)
    source, reached = -1, [0]
    for pair in range(len(first)):
        home, goal = segments[first[pair]], segments[second[pair]]
        if home < 0 or goal < 0:
            continue
        if first[pair] != source:
            source = first[pair]
            flood(roads, home, along[source], limit, reach, reached)
        best = length_to(joints, lengths, reach, home, along[source], goal, along[second[pair]])
        if best <= limit:
            result[pair] = best
    return result


@kernel
def _samples_within(
    roads: Roads, homes: Ints, home_along: Floats, offsets: Ints, along: Floats, radius: float
) -> tuple[Ints, Ints]:
    joints, lengths, starts, segments, _ = roads
    reach, reached = np.full(len(starts), np.inf), [0]
    last_walk, edges, samples = np.full(len(lengths), -1), np.zeros(len(homes) + 1, np.int64), [0]
    samples.clear()
    for walk, home in enumerate(homes):
        if home >= 0:
            flood(roads, home, home_along[walk], radius, reach, reached)
            for joint in reached:
                for place in range(starts[joint], starts[joint + 1]):
                    segment = segments[place]
                    if last_walk[segment] == walk or np.isinf(lengths[segment]):
                        continue
                    last_walk[segment] = walk
                    for sample in range(offsets[segment], offsets[segment + 1]):
                        start, stop = home_along[walk], along[sample]
                        if length_to(joints, lengths, reach, home, start, segment, stop) <= radius:
                            samples.append(sample)
        edges[walk + 1] = len(samples)
    return edges, np.array(samples)


@kernel
def length_to(
    joints: Ints, lengths: Floats, reach: Floats, home: int, start: float, goal: int, stop: float
) -> float:
    """After a flood from `start` along segment `home`, the way to `stop` along segment `goal`."""
    by_source = reach[joints[source_end(goal)]] + stop
    best: float = min(by_source, reach[joints[target_end(goal)]] + lengths[goal] - stop)
    return min(best, abs(stop - start)) if goal == home else best


@kernel
def flood(
    roads: Roads, home: int, along: float, limit: float, reach: Floats, reached: list[int]
) -> None:
    """Put each joint's distance from a place into `reach`, and those passed into `reached`."""
    joints, lengths, starts, segments, beyond = roads
    reach[:] = np.inf
    behind, ahead = joints[source_end(home)], joints[target_end(home)]
    reach[behind] = along
    reach[ahead] = min(reach[ahead], abs(lengths[home] - along))
    reached.clear()
    reached.extend((behind, ahead))
    # Vessels are nearly trees, so a plain queue revisits few joints and beats a heap.
    for joint in reached:
        here = reach[joint]
        for place in range(starts[joint], starts[joint + 1]):
            other, further = beyond[place], here + lengths[segments[place]]
            if further < reach[other] and further <= limit:
                reach[other] = further
                if starts[other + 1] - starts[other] > 1:  # nothing lies beyond a tip
                    reached.append(other)
