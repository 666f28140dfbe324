"""How far each part of the retina is from a vessel."""

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.biomarkers.registry import Unmeasurable
from vesselgraph.biomarkers.survey import Survey, of_class, shared
from vesselgraph.kernel import kernel

GRID_CELLS = 160  # across the field
FAR = 1e6  # in cells: where the nearest point lies until one is found


@shared
def gaps(survey: Survey, label: int) -> Floats:
    """The distance in pixels to the nearest centreline, from a grid of places in the region."""
    origin, cell, inside = _grid(survey)
    chosen = of_class(survey.routes.labels, label)
    if not (chosen.any() and inside.any()):
        raise Unmeasurable("the field or region is empty")
    nearest = np.full((3, *inside.shape), FAR)
    _spread((survey.routes.coords.compress(chosen, axis=0) - origin) / cell, *nearest)
    distances: Floats = np.sqrt(nearest[2][inside]) * cell
    return distances


@shared
def _grid(survey: Survey) -> tuple[Floats, float, Bools]:
    """The first cell's centre, the cell size, and which cells lie in the region."""
    field = survey.graph.field
    if not field.area_px:
        raise Unmeasurable("the field or region is empty")
    rows, cols = np.divmod(field.flips - np.arange(len(field.flips)) % 2, field.shape[1])
    if (rows[::2] != rows[1::2]).any():  # a run that wraps round touches both sides of the frame
        cols = np.array((0, field.shape[1] - 1))
    low, high = np.array((rows[0], cols.min())), np.array((rows[-1], cols.max()))
    cell = max(field.diameter_px, (high - low).max() / 2) / GRID_CELLS
    counts = np.ceil((high - low + 1) / cell).astype(int) + 4  # the outer two stay empty
    origin = (low + high) / 2 - cell * (counts - 1) / 2
    inside = survey.area_mask
    for axis, size in enumerate(field.shape):
        places = np.rint(origin[axis] + cell * np.arange(counts[axis])).astype(int)
        framed = np.expand_dims((places >= 0) & (places < size), 1 - axis)
        inside = inside.take(places, axis, mode="clip") & framed
    return origin, cell, inside


@kernel
def _spread(points: Floats, rows: Array, cols: Array, squares: Array) -> None:
    """Give each cell its nearest point and the squared distance to it, in two sweeps.

    Points keep their exact positions; rounding them to cells would shorten the gaps by a tenth.
    """
    height, width = squares.shape
    for point in range(len(points)):
        row, col = points[point, 0], points[point, 1]
        y, x = min(max(int(row + 0.5), 1), height - 2), min(max(int(col + 0.5), 1), width - 2)
        square = (row - y) * (row - y) + (col - x) * (col - x)
        if square < squares[y, x]:
            rows[y, x], cols[y, x], squares[y, x] = row, col, square
    for step in (1, -1):
        for i in range(1, height - 1):
            y = i if step == 1 else height - 1 - i
            for j in range(1, width - 1):
                x = j if step == 1 else width - 1 - j
                best, best_row, best_col = squares[y, x], rows[y, x], cols[y, x]
                for neighbour in range(4):
                    v, u = (y - step, x + neighbour - 1) if neighbour < 3 else (y, x - step)
                    row, col = rows[v, u], cols[v, u]
                    square = (row - y) * (row - y) + (col - x) * (col - x)
                    if square < best:
                        best, best_row, best_col = square, row, col
                rows[y, x], cols[y, x], squares[y, x] = best_row, best_col, best
