"""Where each segment stands in its tree."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Ints
from vesselgraph.biomarkers.survey import Survey, shared


class Orders(NamedTuple):
    """By segment; both are 0 on a ring, which has neither root nor tips."""

    strahler: Ints  # 1 at a tip, and one more where two of equal order join
    depth: Ints  # forks between the segment and its root


@shared
def orders(survey: Survey) -> Orders:
    count, links = survey.graph.n_segments, survey.graph.pair_ends // 2
    children: list[list[int]] = [[] for _ in range(count)]
    for parent, child in links.tolist():
        children[parent].append(child)
    # Breadth first from the roots. Where two paths join again, the first to arrive is the parent.
    reached = (np.bincount(links[:, 1], minlength=count) == 0).tolist()
    queue, depth, strahler = np.flatnonzero(reached).tolist(), [0] * count, [0] * count
    for parent in queue:
        forked = len(children[parent]) > 1
        children[parent] = [child for child in children[parent] if not reached[child]]
        for child in children[parent]:
            reached[child], depth[child] = True, depth[parent] + forked
        queue.extend(children[parent])
    for parent in reversed(queue):
        below = [strahler[child] for child in children[parent]]
        highest = max(below, default=1)
        strahler[parent] = highest + (below.count(highest) > 1)
    return Orders(np.array(strahler, np.int64), np.array(depth, np.int64))
