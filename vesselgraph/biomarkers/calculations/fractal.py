"""Box counting on centrelines.

Boxes are fractions of the smallest circle around the vessels, and placed by it, so neither the
image's size nor its border matters.

D₀ is the slope of the count of boxes. The higher dimensions lie below it by how unevenly vessel
area is spread among small windows around its points (sandboxes). Slopes of their own would be out
of order in most eyes: at these scales the dense places, which they stress, are also those where
lines begin to fill the plane.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.biomarkers.registry import Unmeasurable
from vesselgraph.biomarkers.survey import Survey, of_class, shared
from vesselgraph.graph.routes import Routes
from vesselgraph.kernel import kernel

FINEST, LEVELS = 256, 5  # from 256 boxes across the circle down to 16
SAMPLES_PER_BOX = 12  # along a line, so that few of the corners that it clips are missed
COARSEST_BOX = 2 ** (LEVELS - 1)
# Off centre, or a diagonal would run through the very corners of boxes of every size.
ROW_SHIFT = COARSEST_BOX / 3
WINDOW_SIGMA = 1.0  # in finest boxes: a narrower window would see how a line clips their corners
# How often the circle's radius is halved to give a box that averages as the window does.
WINDOW_HALVINGS = math.log2(FINEST / 2 / math.sqrt(6 * WINDOW_SIGMA**2 + 1))


class Dimensions(NamedTuple):
    capacity: float
    information: float
    correlation: float
    spectrum_width: float


@shared
def dimensions(survey: Survey, label: int) -> Dimensions:
    routes = survey.routes
    grid = _areas(routes, of_class(routes.labels, label) & survey.inside(routes.coords))
    capacity, entropies = _capacity(grid), _entropies(grid)
    _, information, correlation, densest = capacity - (entropies[0] - entropies) / WINDOW_HALVINGS
    return Dimensions(capacity, information, correlation, information - densest)


def capacity_dimension(survey: Survey, kept: Bools) -> float:
    """D₀ of some route points."""
    return _capacity(_areas(survey.routes, kept))


def _areas(routes: Routes, kept: Bools) -> Array:
    """The area of the kept vessels in each of the finest boxes."""
    drawn = kept[1:] & kept[:-1] & (routes.ids[1:] == routes.ids[:-1])
    points = routes.coords.compress(kept, axis=0).astype(np.float32)
    (row, col), radius = cv2.minEnclosingCircle(points)
    if 2 * radius < FINEST / 2 or not np.diff(routes.arc)[drawn].any():
        raise Unmeasurable(f"the vessels span fewer than {FINEST // 2} pixels")
    grid = np.zeros((FINEST + COARSEST_BOX, FINEST), np.float32)
    _deposit(routes.coords, routes.widths, drawn, row, col, FINEST / (2 * radius), grid)
    return grid


def _capacity(grid: Array) -> float:
    counts = [float(np.count_nonzero(grid))]
    for _ in range(LEVELS - 1):
        # Boxes of twice the size, at four offsets, so that it matters little where the grid lies.
        grid = cv2.copyMakeBorder(grid, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        grid = grid[1:] + grid[:-1]
        grid = grid[:, 1:] + grid[:, :-1]
        counts.append(np.count_nonzero(grid) / 4)
        grid = grid[1::2, 1::2]
    # A line n boxes long touches n or n + 1 of them. Ignoring that lowers every dimension.
    across = np.log2(FINEST / 2 ** np.arange(LEVELS) + 0.5)
    across -= across.mean()
    return float(across @ np.log2(counts) / (across @ across))


def _entropies(grid: Array) -> Floats:
    """What goes with D₀, D₁ (which is α(1)), D₂ and α(4). None is above the one before."""
    occupied = np.flatnonzero(grid > 0)
    windows = cv2.GaussianBlur(grid, (0, 0), WINDOW_SIGMA, borderType=cv2.BORDER_CONSTANT)
    shares, around = (plane.ravel().take(occupied).astype(np.float64) for plane in (grid, windows))
    shares /= shares.sum()
    surprise, stressed = -np.log2(around), shares * around**3
    return np.array(
        (
            np.log2(shares @ (1 / around)),
            shares @ surprise,
            -np.log2(shares @ around),
            stressed @ surprise / stressed.sum(),
        )
    )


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
