"""Connected components of a list of links."""

import numpy as np

from vesselgraph.arrays import Ints
from vesselgraph.kernel import kernel


def components(count: int, links: Ints) -> Ints:
    """Number the groups that `links`, of shape (n, 2), make of `count` items, by first member."""
    return _union_find(count, np.array(links, np.int64, order="C").reshape(-1, 2))


@kernel
def _union_find(count: int, links: Ints) -> Ints:
    parent = np.empty(count, np.int64)
    for item in range(count):
        parent[item] = item
    for link in range(len(links)):
        first, second = links[link, 0], links[link, 1]
        while parent[first] != first:
            parent[first] = parent[parent[first]]
            first = parent[first]
        while parent[second] != second:
            parent[second] = parent[parent[second]]
            second = parent[second]
        parent[max(first, second)] = min(first, second)
    # A parent always precedes its child, so one pass turns parents into group numbers.
    groups = 0
    for item in range(count):
        if parent[item] == item:
            parent[item] = groups
            groups += 1
        else:
            parent[item] = parent[parent[item]]
    return parent
