"""Box counting on centrelines.

Boxes are fractions of the smallest circle around the vessels, and placed by it, so neither the
image's size nor its border matters.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.biomarkers.registry import Unmeasurable
from vesselgraph.biomarkers.survey import Survey, of_class, shared
from vesselgraph.kernel import kernel

FINEST, LEVELS = 256, 5  # from 256 boxes across the circle down to 16
SAMPLES_PER_BOX = 12  # along a line, so that few of the corners that it clips are missed
COARSEST_BOX = 2 ** (LEVELS - 1)
# Off centre, or a diagonal would run through the very corners of boxes of every size.
ROW_SHIFT = COARSEST_BOX / 3


class Dimensions(NamedTuple):
    capacity: float
    information: float
    correlation: float
    spectrum_width: float


@shared
def dimensions(survey: Survey, label: int) -> Dimensions:
    routes = survey.routes
    kept = of_class(routes.labels, label) & survey.inside(routes.coords)
    drawn = kept[1:] & kept[:-1] & (routes.ids[1:] == routes.ids[:-1])
    points = routes.coords.compress(kept, axis=0).astype(np.float32)
    (row, col), radius = cv2.minEnclosingCircle(points)
    if 2 * radius < FINEST / 2 or not np.diff(routes.arc)[drawn].any():
        raise Unmeasurable(f"the vessels span fewer than {FINEST // 2} pixels")
    grid = np.zeros((FINEST + COARSEST_BOX, FINEST), np.float32)
    _deposit(routes.coords, routes.widths, drawn, row, col, FINEST / (2 * radius), grid)
    logs = [_log_counts(grid, 1)]
    for _ in range(LEVELS - 1):
        # Boxes of twice the size, at four offsets, so that it matters little where the grid lies.
        grid = cv2.copyMakeBorder(grid, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        grid = grid[1:] + grid[:-1]
        grid = grid[:, 1:] + grid[:, :-1]
        logs.append(_log_counts(grid, 4))
        grid = grid[1::2, 1::2]
    # A line n boxes long touches n or n + 1 of them. Ignoring that lowers every dimension.
    across = np.log2(FINEST / 2 ** np.arange(LEVELS) + 0.5)
    across -= across.mean()
    slopes = across @ np.array(logs) / (across @ across)
    return Dimensions(slopes[0], slopes[1], slopes[2], slopes[1] - slopes[3])


def _log_counts(grid: Array, offsets: int) -> Floats:
    """What grows with log₂ of the boxes across as D₀, D₁ (which is α(1)), D₂ and α(4)."""
    masses = grid.ravel().take(np.flatnonzero(grid > 0)).astype(np.float64)
    shares = masses / masses.sum()
    surprise, squares = -np.log2(shares), shares * shares
    stressed = squares * squares
    logs = np.log2(len(shares)), shares @ surprise, -np.log2(squares.sum())
    counts: Floats = np.array((*logs, stressed @ surprise / stressed.sum())) - math.log2(offsets)
    return counts


@kernel
def _deposit(
    coords: Floats, widths: Floats, drawn: Bools, row: float, col: float, scale: float, grid: Array
) -> None:
    """Add the vessel's area along each drawn step to the boxes of a grid centred on (row, col)."""
    for point in range(len(drawn)):
        if drawn[point]:
            y = (coords[point, 0] - row) * scale + FINEST / 2 + ROW_SHIFT
            x = (coords[point, 1] - col) * scale + FINEST / 2
            rise = (coords[point + 1, 0] - coords[point, 0]) * scale
            run = (coords[point + 1, 1] - coords[point, 1]) * scale
            length = math.sqrt(rise * rise + run * run)
            count = int(length * SAMPLES_PER_BOX) + 1
            part, area = 1 / count, (widths[point] + widths[point + 1]) * length / count
            for sample in range(count):
                along = (sample + 0.5) * part
                v, u = int(y + along * rise), int(x + along * run)
                grid[v, min(max(u, 0), FINEST - 1)] += area
