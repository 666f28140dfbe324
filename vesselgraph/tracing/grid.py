"""Centreline points binned in square cells, for finding near neighbours in linear time."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.graph.model import VesselGraph
from vesselgraph.kernel import lean_kernel


class Grid(NamedTuple):
    """Cell (i, j) holds point `heads[i, j]`, then `following` of that point, until -1."""

    heads: Ints
    following: Ints
    size: float

    @classmethod
    def of(cls, graph: VesselGraph) -> "Grid":
        size = max(float(np.sqrt(graph.shape[0] * graph.shape[1] / (graph.n_points + 1))), 2.0)
        heads = np.full([int(side / size) + 1 for side in graph.shape], -1)
        following = np.empty(graph.n_points, np.int64)
        _fill(graph.point_coords, size, heads, following)
        return cls(heads, following, size)


@lean_kernel
def cell_range(position: float, reach: float, size: float, cells: int) -> tuple[int, int]:
    """The first and one past the last cell within `reach` of a position, along one axis."""
    first = min(max(int((position - reach) / size), 0), cells - 1)
    return first, min(max(int((position + reach) / size), 0), cells - 1) + 1


@lean_kernel
def _fill(coords: Floats, size: float, heads: Ints, following: Ints) -> None:
    for point in range(len(coords)):
        row = cell_range(coords[point, 0], 0.0, size, heads.shape[0])[0]
        col = cell_range(coords[point, 1], 0.0, size, heads.shape[1])[0]
        following[point], heads[row, col] = heads[row, col], point
