"""Where each segment stands in its tree."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Ints
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import segment_of


class Orders(NamedTuple):
    """By segment; both are 0 on a ring, which has neither root nor tips."""

    strahler: Ints  # 1 at a tip, and one more where two of equal order join
    depth: Ints  # forks between the segment and its root


def orders(graph: VesselGraph) -> Orders:
    """The Strahler order and the depth of each segment."""
    count, links = graph.n_segments, segment_of(graph.pair_ends)
    children: list[list[int]] = [[] for _ in range(count)]
    for parent, child in links.tolist():
        children[parent].append(child)
    # Breadth first from the roots. Where two paths join again, the first to arrive is the parent.
    reached = (np.bincount(links[:, 1], minlength=count) == 0).tolist()
    queue, depth, strahler = np.flatnonzero(reached).tolist(), [0] * count, [0] * count
    for parent in queue:
        below = depth[parent] + 1 if len(children[parent]) > 1 else depth[parent]
        children[parent] = [child for child in children[parent] if not reached[child]]
        for child in children[parent]:
            reached[child], depth[child] = True, below
        queue.extend(children[parent])
    for parent in reversed(queue):
        joining = [strahler[child] for child in children[parent]]
        highest = max(joining, default=1)
        strahler[parent] = highest + 1 if joining.count(highest) > 1 else highest
    return Orders(np.array(strahler, np.int64), np.array(depth, np.int64))
