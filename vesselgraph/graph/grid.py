"""Points binned in square cells, for finding near neighbours in linear time inside kernels."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.kernel import kernel


class Grid(NamedTuple):
    """Cell (i, j) holds point `heads[i, j]`, then `following` of that point, until -1."""

    heads: Ints
    following: Ints
    size: float
    found: Ints  # what `points_near` writes to

    @classmethod
    def of(cls, coords: Floats, shape: tuple[int, int]) -> Grid:
        """About one cell a point over an image. A point beyond it goes in the nearest cell."""
        size = max(float(np.sqrt(shape[0] * shape[1] / (len(coords) + 1))), 2.0)
        heads = np.full([int(side / size) + 1 for side in shape], -1)
        following, found = np.empty((2, len(coords)), np.int64)
        _fill(coords, size, heads, following)
        return cls(heads, following, size, found)


@kernel
def points_near(grid: Grid, row: float, col: float, reach: float) -> Ints:
    """The points of all cells within `reach` of a place. The next call overwrites them."""
    heads, following, size, found = grid
    rows, cols = heads.shape
    count = 0
    for i in range(_cell(row - reach, size, rows), _cell(row + reach, size, rows) + 1):
        for j in range(_cell(col - reach, size, cols), _cell(col + reach, size, cols) + 1):
            point = heads[i, j]
            while point >= 0:
                found[count], point = point, following[point]
                count += 1
    return found[:count]


@kernel
def _cell(position: float, size: float, cells: int) -> int:
    return min(max(int(position / size), 0), cells - 1)


@kernel
def _fill(coords: Floats, size: float, heads: Ints, following: Ints) -> None:
    rows, cols = heads.shape
    for point in range(len(coords)):
        cell = _cell(coords[point, 0], size, rows), _cell(coords[point, 1], size, cols)
        following[point], heads[cell] = heads[cell], point
