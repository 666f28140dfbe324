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
    return _counting_sort(np.array(groups, np.int64), int(count))


@kernel
def _counting_sort(groups: Ints, count: int) -> tuple[Ints, Ints]:
    items, starts = np.empty(len(groups), np.int64), np.zeros(count + 1, np.int64)
    for group in groups:
        starts[group] += 1
    for group in range(count):
        starts[group + 1] += starts[group]
    # Each group is filled from its back, which leaves its start.
    for item in range(len(groups) - 1, -1, -1):
        starts[groups[item]] -= 1
        items[starts[groups[item]]] = item
    return items, starts


def best_of_each(groups: Ints, scores: Array) -> Ints:
    """The index of the highest score in each group that occurs, in order of group."""
    order = np.lexsort((-scores, groups))
    return order[run_starts(groups[order])]


def run_starts(values: Array) -> Bools:
    """Whether each value is the first of a run of equal ones."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
