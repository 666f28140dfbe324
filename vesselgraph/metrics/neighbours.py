"""Near points, and one-to-one matches among them.

SciPy's KD-tree and bipartite matching would take half of all the time of `compare`.
"""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.graph.components import members
from vesselgraph.graph.grid import Grid, points_near
from vesselgraph.kernel import kernel

_FIRST_LOOK_PX = 1.5  # most centreline points have a partner this near, which ends the search


class Pairs(NamedTuple):
    """Indices into two sets of points, in order of the first."""

    first: Ints
    second: Ints
    distances: Floats


def close_pairs(first: Floats, second: Floats, reach: float, shape: tuple[int, int]) -> Pairs:
    """All pairs of points within `reach` of each other, in or near an image of `shape`."""
    first, second = _plain(first), _plain(second)
    return Pairs(*_close_pairs(Grid.of(second, shape), second, first, float(reach)))


def nearest(
    points: Floats, queries: Floats, reach: float | Floats, shape: tuple[int, int]
) -> tuple[Floats, Ints]:
    """The distance and index of the point nearest to each query; inf and -1 beyond its `reach`."""
    points, queries = _plain(points), _plain(queries)
    return _nearest(Grid.of(points, shape), points, queries, np.full(len(queries), reach, float))


def match_one_to_one(first: Ints, second: Ints, count: int) -> Ints:
    """The largest matching among pairs: a partner for each of `count` first items, or -1."""
    order, starts = members(first, count)
    return largest_matching(starts, second[order])


def _plain(coords: Floats) -> Floats:
    """A kernel is compiled again for each layout, and for arrays that are read-only."""
    return np.array(coords, np.float64, order="C")


@kernel
def _close_pairs(
    grid: Grid, points: Floats, queries: Floats, reach: float
) -> tuple[Ints, Ints, Floats]:
    first, second, squares = [0][:0], [0][:0], [0.0][:0]  # empty lists that numba can type
    for query in range(len(queries)):
        row, col = queries[query, 0], queries[query, 1]
        for point in points_near(grid, row, col, reach):
            square = (points[point, 0] - row) ** 2 + (points[point, 1] - col) ** 2
            if square <= reach * reach:
                first.append(query)
                second.append(point)
                squares.append(square)
    return np.array(first), np.array(second), np.sqrt(np.array(squares))


@kernel
def _nearest(grid: Grid, points: Floats, queries: Floats, reaches: Floats) -> tuple[Floats, Ints]:
    distances, found = np.full(len(queries), np.inf), np.full(len(queries), -1)
    for query, reach in enumerate(reaches):
        row, col, best = queries[query, 0], queries[query, 1], -1
        for look in (min(_FIRST_LOOK_PX, reach), reach):
            least = look * look
            for point in points_near(grid, row, col, look):
                square = (points[point, 0] - row) ** 2 + (points[point, 1] - col) ** 2
                if square < least or (square == least and not 0 <= best < point):
                    least, best = square, point
            if best >= 0:
                found[query], distances[query] = best, least**0.5
                break
    return distances, found


@kernel
def largest_matching(starts: Ints, options: Ints) -> Ints:
    """A partner for each item `i` from `options[starts[i]:starts[i + 1]]`, or -1.

    Each item in turn searches, breadth first, for a chain of swaps that ends at a free option.
    """
    count, size = len(starts) - 1, options.max() + 1 if len(options) else 0
    partners, queue = np.full(count, -1), np.empty(count, np.int64)
    owners, reached_from, seen = np.full(size, -1), np.full(size, -1), np.full(size, -1)
    matched = 0  # what a failed search has seen stays useless until the next match
    for item in range(count):
        queue[0], head, tail, free = item, 0, 1, -1
        while head < tail and free < 0:
            asking = queue[head]
            head += 1
            for index in range(starts[asking], starts[asking + 1]):
                option = options[index]
                if seen[option] == matched:
                    continue
                seen[option], reached_from[option] = matched, asking
                if owners[option] < 0:
                    free = option
                    break
                queue[tail] = owners[option]
                tail += 1
        if free >= 0:
            matched += 1
        while free >= 0:
            taker = reached_from[free]
            owners[free] = taker
            partners[taker], free = free, partners[taker]
    return partners
