"""Box counting on centrelines.

Boxes are fractions of the smallest circle around the vessels, and centred on it, so neither the
image's size nor its border matters.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vesselgraph.arrays import Array, Floats
from vesselgraph.biomarkers.registry import Unmeasurable
from vesselgraph.biomarkers.survey import Survey, of_class, shared

FINEST, LEVELS = 256, 5  # from 256 boxes across the circle down to 16
SAMPLES_PER_BOX = 2


class Dimensions(NamedTuple):
    capacity: float
    information: float
    correlation: float
    spectrum_width: float


@shared
def dimensions(survey: Survey, label: int) -> Dimensions:
    routes = survey.routes
    kept = of_class(routes.labels, label) & survey.inside(routes.coords)
    first, last = routes.runs(kept, routes.ids)
    centre, radius = cv2.minEnclosingCircle(routes.coords.compress(kept, axis=0).astype(np.float32))
    if 2 * radius < FINEST / 2 or not len(first):
        raise Unmeasurable(f"the vessels span fewer than {FINEST // 2} pixels")
    box = 2 * radius / FINEST
    lengths = routes.arc[last] - routes.arc[first]
    counts = np.ceil(lengths * SAMPLES_PER_BOX / box).astype(np.int64)
    steps = np.repeat(lengths / np.maximum(counts, 1), counts)
    rank = np.arange(len(steps)) - np.repeat(np.cumsum(counts) - counts, counts)
    places = np.repeat(routes.arc[first], counts) + (rank + 0.5) * steps
    samples, areas = routes.at(places), steps * np.interp(places, routes.arc, routes.widths)
    rows, cols = np.clip((samples - centre) / box + FINEST / 2, 0, FINEST - 1).astype(np.int64).T
    grid = (
        np.bincount(rows * FINEST + cols, areas, FINEST**2).astype(np.float32).reshape(FINEST, -1)
    )
    logs = [_log_counts(grid, 1)]
    for _ in range(LEVELS - 1):
        # Boxes of twice the size, at four offsets, so that it matters little where the grid lies.
        grid = cv2.copyMakeBorder(grid, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        grid = grid[1:] + grid[:-1]
        grid = grid[:, 1:] + grid[:, :-1]
        logs.append(_log_counts(grid, 4))
        grid = grid[1::2, 1::2]
    levels = np.arange(LEVELS) - (LEVELS - 1) / 2
    slopes = -levels @ np.array(logs) / (levels @ levels)
    return Dimensions(slopes[0], slopes[1], slopes[2], slopes[1] - slopes[3])


def _log_counts(grid: Array, offsets: int) -> Floats:
    """What grows with log₂ of the boxes across as D₀, D₁ (which is α(1)), D₂ and α(4)."""
    masses = grid.ravel().take(np.flatnonzero(grid > 0)).astype(np.float64)
    shares = masses / masses.sum()
    surprise, squares = -np.log2(shares), shares * shares
    stressed = squares * squares
    logs = np.log2(len(shares)), shares @ surprise, -np.log2(squares.sum())
    return np.array((*logs, stressed @ surprise / stressed.sum())) - np.log2(offsets)
