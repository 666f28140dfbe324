"""Connected components of a list of links."""

import numpy as np

from vesselgraph.arrays import Array, Bools, Ints
from vesselgraph.kernel import kernel


def components(count: int, links: Ints) -> Ints:
    """Number the groups that `links`, of shape (n, 2), make of `count` items, by first member."""
    return spanning_forest(count, links)[0]


def spanning_forest(count: int, links: Ints) -> tuple[Ints, Bools]:
    """The groups, and which links joined two of them rather than closing a loop."""
    joins = np.zeros(len(links), bool)
    return _union_find(count, np.array(links, np.int64, order="C").reshape(-1, 2), joins), joins


@kernel
def _union_find(count: int, links: Ints, joins: Bools) -> Ints:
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
        joins[link] = first != second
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


def members(groups: Ints, count: int) -> tuple[Ints, Ints]:
    """Items sorted by group, and starts: group `g` is `items[starts[g]:starts[g + 1]]`."""
    starts = np.zeros(count + 1, np.int64)
    np.cumsum(np.bincount(groups, minlength=count), out=starts[1:])
    return np.argsort(groups, kind="stable"), starts


def best_of_each(groups: Ints, scores: Array) -> Ints:
    """The index of the highest score in each group that occurs, in order of group."""
    order = np.lexsort((-scores, groups))
    best: Ints = order[np.diff(groups[order], prepend=-1) != 0]
    return best
