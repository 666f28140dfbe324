"""Exact statistics of all pairwise distances, in memory linear in the points.

Distances are made again whenever they are needed, one row at a time, and stay squared.
"""

import math

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.kernel import kernel

_BINS_PER_POINT = 8  # enough that two or three histograms single out one distance
_SAMPLED_PAIRS = 1000
_SAMPLE_MARGIN = 20  # places in the sample: four standard errors for the usual 2% of pairs
_GAUSSIAN_REACH = 50  # exp(-50) is lost in rounding beside a point's own weight of 1
_EXP_STEPS = 64  # table entries for each unit of the exponent
_EXP_TABLE = np.exp(-np.arange(_GAUSSIAN_REACH * _EXP_STEPS + 1) / _EXP_STEPS)


def ranked_distance(points: Floats, rank: int) -> float:
    """The distance at this position (from 0) among all pairs, nearest first.

    `points` are sorted by their first column, here and in the two densities.
    """
    ceiling = 2 * float(np.square(np.ptp(points, axis=0)).sum())  # more than any square
    low, high = 0.0, _likely_limit(points, rank) or ceiling
    while low < high:  # each round narrows the range to the squares in one bin
        below, counts, least, most = _histogram(points.T.copy(), low, high)
        holder = np.searchsorted(below + np.cumsum(counts), rank, side="right")
        low, high = (least[holder], most[holder]) if holder < len(counts) else (high, ceiling)
    return math.sqrt(low)


def cutoff_density(points: Floats, cutoff: float) -> Floats:
    """How many points, itself included, are nearer to each point than the cutoff."""
    return _count_within(points.T.copy(), cutoff).astype(np.float64)


def gaussian_density(points: Floats, cutoff: float) -> Floats:
    """The sum of `exp(-(distance / cutoff)²)` over all points, itself included."""
    return _sum_gaussians(points.T.copy(), cutoff * cutoff, _EXP_TABLE)


def nearest_earlier(points: Floats) -> tuple[Floats, Ints]:
    """The distance to, and the index of, the nearest earlier point (the first, among equals).

    The first point has index -1 and its distance to the farthest point.
    """
    return _nearest_earlier(points.T.copy())


def _likely_limit(points: Floats, rank: int) -> float:
    """A square above the wanted one, judged from random pairs. A wrong guess costs only time."""
    first, second = np.random.default_rng(0).choice(points, (2, _SAMPLED_PAIRS))
    squares = np.sort(np.square(first - second).sum(axis=1))
    expected = rank / math.comb(len(points), 2) * _SAMPLED_PAIRS
    return float(squares[min(int(expected) + _SAMPLE_MARGIN, _SAMPLED_PAIRS - 1)])


@kernel
def _fill_row(columns: Floats, point: int, start: int, row: Floats) -> None:
    """Squared distances from one point to those from `start` on. `columns` has a row a feature."""
    row[:] = 0
    for feature in range(len(columns)):
        own, others = columns[feature, point], columns[feature, start:]
        for j in range(len(row)):
            row[j] += (others[j] - own) * (others[j] - own)


@kernel
def _later_row(columns: Floats, point: int, limit: float, buffer: Floats) -> Floats:
    """Squared distances to the next points, until the first column alone exceeds the limit."""
    low, high = point + 1, columns.shape[1]
    while low < high:
        middle = (low + high) // 2
        gap = columns[0, middle] - columns[0, point]
        if gap * gap <= limit:
            low = middle + 1
        else:
            high = middle
    row = buffer[: low - point - 1]
    _fill_row(columns, point, point + 1, row)
    return row


@kernel
def _histogram(columns: Floats, low: float, high: float) -> tuple[int, Ints, Floats, Floats]:
    """The number of squares below `low`; and from there to `high`, each bin's count and range."""
    bins, below = _BINS_PER_POINT * columns.shape[1], 0
    counts, least, most = np.zeros(bins, np.int64), np.full(bins, high), np.full(bins, low)
    buffer = np.zeros(columns.shape[1])
    for point in range(columns.shape[1]):
        for square in _later_row(columns, point, high, buffer):
            if square < low:
                below += 1
            elif square <= high:
                at = int((square - low) / (high - low) * (bins - 1))
                counts[at] += 1
                least[at], most[at] = min(least[at], square), max(most[at], square)
    return below, counts, least, most


@kernel
def _count_within(columns: Floats, cutoff: float) -> Ints:
    counts = np.ones(columns.shape[1], np.int64)
    buffer = np.zeros(columns.shape[1])
    for point in range(len(counts)):
        for j, square in enumerate(_later_row(columns, point, cutoff * cutoff, buffer)):
            if math.sqrt(square) < cutoff:
                counts[point] += 1
                counts[point + 1 + j] += 1
    return counts


@kernel
def _sum_gaussians(columns: Floats, squared_cutoff: float, exp_table: Floats) -> Floats:
    sums = np.zeros(columns.shape[1])
    buffer = np.zeros(columns.shape[1])
    steps = np.zeros(columns.shape[1], np.uint32)
    scale = 1 / squared_cutoff
    for point in range(len(sums)):
        row = _later_row(columns, point, _GAUSSIAN_REACH * squared_cutoff, buffer)
        # A table entry times a short series is exact to rounding, and much quicker than exp.
        for j in range(len(row)):
            exponent = min(row[j] * scale, _GAUSSIAN_REACH)
            step = np.int32(exponent * _EXP_STEPS + 0.5)
            x = step / _EXP_STEPS - exponent
            steps[j] = step
            row[j] = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
        later, total = sums[point + 1 :], 1.0
        for j in range(len(row)):
            weight = row[j] * exp_table[steps[j]]
            later[j] += weight
            total += weight
        sums[point] += total
    return sums


@kernel
def _nearest_earlier(columns: Floats) -> tuple[Floats, Ints]:
    count = columns.shape[1]
    distances, nearest = np.full(count, np.inf), np.full(count, -1)
    row = np.zeros(count)
    _fill_row(columns, 0, 0, row)
    distances[0] = math.sqrt(row.max())
    for point in range(1, count):
        _fill_row(columns, point, 0, row[:point])
        least = np.inf
        for j in range(point):
            # Unequal squares can have the same rounded root, and then the first stays.
            if row[j] < least and math.sqrt(row[j]) < distances[point]:
                least, distances[point], nearest[point] = row[j], math.sqrt(row[j]), j
    return distances, nearest
