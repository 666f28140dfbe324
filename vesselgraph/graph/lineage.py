"""The segments as a forest along the flow: what feeds what."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.graph.numbering import segment_of, side_of
from vesselgraph.graph.schema import sealed
from vesselgraph.kernel import kernel

if TYPE_CHECKING:
    from vesselgraph.graph.model import VesselGraph


class Lineage(NamedTuple):
    """One row a segment, apart from `order`."""

    parents: Ints  # -1 at the start of a tree
    order: Ints  # depth first, so that a segment is followed at once by all that it feeds
    ranks: Ints  # the place in `order`
    sizes: Ints  # how many segments it feeds, itself included

    @classmethod
    def of(cls, graph: VesselGraph) -> Lineage:
        """Where a loop closes, the later segment feeds nothing. A cycle is opened."""
        upstream, downstream = graph.pair_ends.T
        onward = (side_of(upstream) == 1) & (side_of(downstream) == 0)
        parents = np.full(graph.n_segments, -1)
        parents[segment_of(downstream[onward])] = segment_of(upstream[onward])
        _open_cycles(parents)
        return cls(sealed(parents), *map(sealed, _depth_first(parents)))

    @property
    def daughters(self) -> Ints:
        """How many segments each one feeds directly."""
        return np.bincount(self.parents + 1, minlength=len(self.parents) + 1)[1:]

    def sum_upstream(self, values: Array) -> Floats:
        """For each segment, the sum of `values` over the segments that lead to it."""
        return _sum_upstream(self.parents, self.order, np.array(values, np.float64))


@kernel
def _open_cycles(parents: Ints) -> None:
    climbed_from = np.full(len(parents), -1)
    for start in range(len(parents)):
        segment = start
        while segment >= 0 and climbed_from[segment] < 0:
            climbed_from[segment] = start
            segment = parents[segment]
        if segment >= 0 and climbed_from[segment] == start:
            parents[segment] = -1


@kernel
def _depth_first(parents: Ints) -> tuple[Ints, Ints, Ints]:
    count = len(parents)
    # Each segment's daughters as a linked list. The extra last row, -1, lists the trees' starts.
    first, sibling = np.full(count + 1, -1), np.full(count, -1)
    for segment in range(count - 1, -1, -1):
        sibling[segment], first[parents[segment]] = first[parents[segment]], segment
    order, ranks, sizes = np.full(count, 0), np.full(count, 0), np.full(count, 0)
    segment = first[-1]
    for rank in range(count):
        order[rank], ranks[segment] = segment, rank
        following = first[segment]
        while following < 0 and segment >= 0:
            sizes[segment] = rank + 1 - ranks[segment]
            following, segment = sibling[segment], parents[segment]
        segment = following
    return order, ranks, sizes


@kernel
def _sum_upstream(parents: Ints, order: Ints, values: Floats) -> Floats:
    sums = np.zeros(len(parents))
    for segment in order:
        if parents[segment] >= 0:
            sums[segment] = sums[parents[segment]] + values[parents[segment]]
    return sums
