"""Kernels on many polylines held in one array with offsets."""

import math

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.kernel import also_in_kernels, kernel


def spans(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """All indices from each `first` to its `last`, up or down, and where each run starts."""
    return _spans(np.array(first, np.int64), np.array(last, np.int64))


@kernel
def _spans(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    offsets = np.zeros(len(first) + 1, np.int64)
    for run in range(len(first)):
        offsets[run + 1] = offsets[run] + abs(last[run] - first[run]) + 1
    indices = np.empty(offsets[-1], np.int64)
    for run in range(len(first)):
        start, step = first[run], 1 if last[run] >= first[run] else -1
        filled = indices[offsets[run] : offsets[run + 1]]
        for place in range(len(filled)):
            filled[place] = start + step * place
    return indices, offsets


@kernel
def outer_points(offsets: Ints) -> Ints:
    """The first and the last point of each line, in turn."""
    points = np.empty(2 * len(offsets) - 2, np.int64)
    for line in range(len(offsets) - 1):
        points[2 * line], points[2 * line + 1] = offsets[line], offsets[line + 1] - 1
    return points


@also_in_kernels
def step_length(coords: Floats, point: int) -> float:
    """The distance of a point from the one before it."""
    rise, run = coords[point, 0] - coords[point - 1, 0], coords[point, 1] - coords[point - 1, 1]
    return math.sqrt(rise * rise + run * run)


@kernel
def step_lengths(coords: Floats, offsets: Ints) -> Floats:
    """The distance of each point from the one before it; 0 for the first of a line."""
    steps = np.empty(len(coords))
    for line in range(len(offsets) - 1):
        steps[offsets[line]] = 0
        for point in range(offsets[line] + 1, offsets[line + 1]):
            steps[point] = step_length(coords, point)
    return steps


@kernel
def line_lengths(coords: Floats, offsets: Ints) -> Floats:
    lengths = np.zeros(len(offsets) - 1)
    for line in range(len(lengths)):
        length = 0.0
        for point in range(offsets[line] + 1, offsets[line + 1]):
            length += step_length(coords, point)
        lengths[line] = length
    return lengths


@kernel
def nearest_line(coords: Floats, offsets: Ints, lines: Ints, row: float, col: float) -> int:
    """Which of some lines passes nearest to a place."""
    best, least = lines[0], np.inf
    for line in lines:
        for point in range(offsets[line], offsets[line + 1] - 1):
            down, across = row - coords[point, 0], col - coords[point, 1]
            rise = coords[point + 1, 0] - coords[point, 0]
            run = coords[point + 1, 1] - coords[point, 1]
            along = (down * rise + across * run) / (rise * rise + run * run + 1e-12)
            along = min(max(along, 0.0), 1.0)
            squared = (down - along * rise) ** 2 + (across - along * run) ** 2
            if squared < least:
                best, least = line, squared
    return int(best)
