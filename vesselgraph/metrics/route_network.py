"""A graph as paths that blood can take, with evenly spaced samples along them."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.components import components
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import far_end, segment_of, source_end, target_end
from vesselgraph.kernel import kernel


class Places(NamedTuple):
    """Points on a graph, by segment and distance from its source. Segment -1 is nowhere."""

    segments: Ints
    along: Floats


class FlowNetwork:
    """Segments meet at *joints*: groups of ends that continuations link. A crossing has two.

    Each segment is cut into equal parts of about `spacing`, with a sample in the middle of each.
    """

    def __init__(self, graph: VesselGraph, spacing: float) -> None:
        self.graph = graph
        self._trees: dict[int | None, Ints] = {}
        self._joints = components(2 * graph.n_segments, graph.pair_ends)
        self._ends = np.argsort(self._joints, kind="stable")
        self._starts = np.append(0, np.bincount(self._joints).cumsum())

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
        passable = np.array(self.graph.segment_lengths)
        if label is not None:
            passable[self.graph.segment_labels != label] = np.inf
        pairs = np.ascontiguousarray(first), np.ascontiguousarray(second)
        return _route_lengths(
            self._joints, self._starts, self._ends, passable, *places, *pairs, float(limit)
        )


def _locate(graph: VesselGraph, segments: Ints, along: Floats) -> Floats:
    if graph.n_points == 0:
        return np.empty((*along.shape, 2))
    # One axis for all segments, with a pixel between one and the next.
    arcs = graph.point_steps.cumsum() + graph.point_segments
    wanted = arcs[graph.offsets[segments]] + along
    return np.stack([np.interp(wanted, arcs, axis) for axis in graph.point_coords.T], axis=-1)


@kernel
def _route_lengths(
    joints: Ints,
    starts: Ints,
    ends: Ints,
    lengths: Floats,
    segments: Ints,
    along: Floats,
    first: Ints,
    second: Ints,
    limit: float,
) -> Floats:
    # Vessels are nearly trees, so a plain queue revisits few joints and beats a heap.
    result, reach = np.full(len(first), np.inf), np.full(len(starts), np.inf)
    source, queue = -1, [0]
    for pair in range(len(first)):
        home, goal = segments[first[pair]], segments[second[pair]]
        if home < 0 or goal < 0:
            continue
        if first[pair] != source:
            source = first[pair]
            for joint in queue:  # the last walk's
                reach[joint] = np.inf
            behind, ahead = joints[source_end(home)], joints[target_end(home)]
            reach[behind] = along[source]
            reach[ahead] = min(reach[ahead], abs(lengths[home] - along[source]))
            queue.clear()
            queue.extend((behind, ahead))
            for joint in queue:
                for index in range(starts[joint], starts[joint + 1]):
                    other = joints[far_end(ends[index])]
                    further = reach[joint] + lengths[segment_of(ends[index])]
                    if further < reach[other] and further <= limit:
                        reach[other] = further
                        queue.append(other)
        offset = along[second[pair]]
        from_target = reach[joints[target_end(goal)]] + lengths[goal] - offset
        best = min(reach[joints[source_end(goal)]] + offset, from_target)
        if goal == home:
            best = min(best, abs(offset - along[source]))
        if best <= limit:
            result[pair] = best
    return result
