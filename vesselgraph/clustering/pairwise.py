"""Exact statistics of all pairwise distances, in memory linear in the points.

Distances are made again one row at a time, in loops that the compiler turns into vector
instructions. They stay squared, and are compared by their bits: floats that are not negative
have the same order as the integers that store them.
"""

import math

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.kernel import kernel

_BIN_BITS = 10
_KEPT_PER_POINT = 48
_INFINITE_BITS = 0x7FF0_0000_0000_0000
_SAMPLED_PAIRS = 20_000
_GAUSSIAN_REACH = 50  # exp(-50) is lost in rounding beside a point's own weight of 1
_EXP_STEPS = 64
_EXP_TABLE = np.exp(-np.arange(_GAUSSIAN_REACH * _EXP_STEPS + 1) / _EXP_STEPS)


def ranked_distance(points: Floats, rank: int) -> float:
    """The distance at this position (from 0) among all pairs, nearest first.

    `points` are sorted by their first column, here and in the two densities.
    """
    columns = _columns(points)
    low, high = _likely_range(points, rank)
    kept = np.empty(_KEPT_PER_POINT * len(points), np.int64)
    while True:  # each round narrows the range to one bin of a histogram, until its values fit
        shift = max((high - low).bit_length() - _BIN_BITS, 0)
        below, counts = _histogram(columns, low, high, shift, kept)
        reached = below + np.cumsum(counts)
        if rank < below:
            low, high = 0, low - 1
        elif rank >= reached[-1]:
            low, high = high + 1, _INFINITE_BITS
        elif counts.sum() <= len(kept):
            squares = kept[: counts.sum()].view(np.float64)
            return math.sqrt(np.partition(squares, rank - below)[rank - below])
        else:
            low += int(np.searchsorted(reached, rank, side="right")) << shift
            high = min(high, low + (1 << shift) - 1)
            if low == high:
                return math.sqrt(np.int64(low).view(np.float64))


def cutoff_density(points: Floats, cutoff: float) -> Floats:
    """How many points, itself included, are nearer to each point than the cutoff."""
    return _count_within(_columns(points), _least_square(cutoff)).astype(np.float64)


def gaussian_density(points: Floats, cutoff: float) -> Floats:
    """The sum of `exp(-(distance / cutoff)²)` over all points, itself included."""
    return _sum_gaussians(_columns(points), cutoff * cutoff, _EXP_TABLE)


def nearest_earlier(points: Floats) -> tuple[Floats, Ints]:
    """The distance to, and the index of, the nearest earlier point (the first, among equals).

    The first point has index -1 and its distance to the farthest point.
    """
    return _nearest_earlier(_columns(points))


def _columns(points: Floats) -> Floats:
    """One row a feature, with rows of zeros up to a multiple of three."""
    columns = np.zeros((-(-points.shape[1] // 3) * 3, len(points)))
    columns[: points.shape[1]] = points.T
    return columns


def _likely_range(points: Floats, rank: int) -> tuple[int, int]:
    """Bits around the wanted squared distance, from a sample. A wrong guess costs only time."""
    pairs = len(points) * (len(points) - 1) // 2
    if pairs < 5 * _SAMPLED_PAIRS:
        return 0, _INFINITE_BITS
    first, second = np.random.default_rng(0).integers(len(points), size=(2, _SAMPLED_PAIRS))
    distinct = first != second
    differences = points.take(first[distinct], axis=0) - points.take(second[distinct], axis=0)
    sample = np.sort(np.einsum("ij,ij->i", differences, differences)).view(np.int64)
    expected = rank / pairs * len(sample)
    margin = 3 * math.sqrt(expected) + 3
    low = sample[int(expected - margin)] if expected > margin else 0
    return int(low), int(sample[min(int(expected + margin), len(sample) - 1)])


@kernel
def _least_square(distance: float) -> float:
    """The least float whose rounded square root is not below the distance."""
    square = distance * distance * (1 - 1e-15)
    while math.sqrt(square) < distance:
        square = np.nextafter(square, np.inf)
    return square


@kernel
def _fill_row(columns: Floats, point: int | np.int64, start: int | np.int64, row: Floats) -> None:
    """Squared distances from one point to those from `start` on, summed in column order."""
    for k in range(0, len(columns), 3):
        xs, ys, zs = columns[k, start:], columns[k + 1, start:], columns[k + 2, start:]
        x, y, z = columns[k, point], columns[k + 1, point], columns[k + 2, point]
        for j in range(len(row)):
            dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
            row[j] = (row[j] if k else 0.0) + dx * dx + dy * dy + dz * dz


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
def _histogram(columns: Floats, low: int, high: int, shift: int, kept: Ints) -> tuple[int, Ints]:
    """Count the pairs below `low`. Bin those from there to `high`, and keep as many as fit."""
    counts = np.zeros(((high - low) >> shift) + 1, np.int64)
    buffer = np.zeros(columns.shape[1])
    limit = np.int64(high).view(np.float64)
    below = found = 0
    for point in range(columns.shape[1]):
        row = _later_row(columns, point, limit, buffer).view(np.int64)
        for start in range(0, len(row), 128):  # few blocks hold a value in range
            block = row[start : start + 128]
            under, not_over = 0, 0
            for j in range(len(block)):
                under += block[j] < low
                not_over += block[j] <= high
            below += under
            if not_over > under:
                for j in range(len(block)):
                    if np.uint64(block[j] - low) <= np.uint64(high - low):
                        counts[(block[j] - low) >> shift] += 1
                        kept[min(found, len(kept) - 1)] = block[j]
                        found += 1
    return below, counts


@kernel
def _count_within(columns: Floats, limit: float) -> Ints:
    counts = np.zeros(columns.shape[1], np.int64)
    buffer = np.zeros(columns.shape[1])
    for point in range(len(counts)):
        row, later = _later_row(columns, point, limit, buffer), counts[point + 1 :]
        total = 1
        for j in range(len(row)):
            near = row[j] < limit
            later[j] += near
            total += near
        counts[point] += total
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
    distances, nearest = np.zeros(count), np.zeros(count, np.int64)
    buffer = np.zeros(count)
    bits = buffer.view(np.int64)
    first = np.int64(0)  # a literal would compile _fill_row again
    _fill_row(columns, first, first, buffer)
    for j in range(count):
        distances[0] = max(distances[0], math.sqrt(buffer[j]))
    nearest[0] = -1
    for point in range(1, count):
        _fill_row(columns, point, first, buffer[:point])
        least = _INFINITE_BITS
        for j in range(point):
            least = min(least, bits[j])
        distances[point] = math.sqrt(np.int64(least).view(np.float64))
        # Squares a few bits apart can have the same rounded root.
        j = 0
        while bits[j] > least + 4 or math.sqrt(buffer[j]) > distances[point]:
            j += 1
        nearest[point] = j
    return distances, nearest
