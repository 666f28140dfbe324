"""Where each segment stands in its tree."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Ints
from vesselgraph.graph.model import VesselGraph


class Orders(NamedTuple):
    """By segment."""

    strahler: Ints  # 1 at a tip, and one more where two of equal order join
    depth: Ints  # forks between the segment and its root


def orders(graph: VesselGraph) -> Orders:
    """The Strahler order and the depth of each segment."""
    parents = graph.lineage.parents.tolist()
    strahler = [0] * graph.n_segments
    joining: list[list[int]] = [[] for _ in range(graph.n_segments + 1)]
    for segment in graph.lineage.order[::-1].tolist():
        highest = max(joining[segment], default=1)
        strahler[segment] = highest + 1 if joining[segment].count(highest) > 1 else highest
        joining[parents[segment]].append(strahler[segment])
    return Orders(np.array(strahler, np.int64), graph.segment_generations)
