"""Box counting on centrelines.

Boxes are fractions of the smallest circle around the vessels, and centred on it, so neither the
image's size nor its border matters.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.biomarkers.registry import Unmeasurable
from vesselgraph.biomarkers.survey import Survey, of_class, shared

FINEST, LEVELS = 256, 5  # from 256 boxes across the circle down to 16
SAMPLES_PER_BOX = 3
HIGHEST_MOMENT = 4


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
    centre, radius = cv2.minEnclosingCircle(routes.coords[kept].astype(np.float32))
    if 2 * radius < FINEST / 2 or not len(first):
        raise Unmeasurable(f"the vessels span fewer than {FINEST // 2} pixels")
    box = 2 * radius / FINEST
    lengths = routes.arc[last] - routes.arc[first]
    counts = np.ceil(lengths * SAMPLES_PER_BOX / box).astype(np.int64)
    steps = np.repeat(lengths / np.maximum(counts, 1), counts)
    rank = np.arange(len(steps)) - np.repeat(np.cumsum(counts) - counts, counts)
    samples = routes.at(np.repeat(routes.arc[first], counts) + (rank + 0.5) * steps)
    rows, cols = np.clip((samples - centre) / box + FINEST / 2, 0, FINEST - 1).astype(np.int64).T
    grid = np.bincount(rows * FINEST + cols, steps / steps.sum(), FINEST**2).reshape(FINEST, -1)
    logs = []
    for _ in range(LEVELS):
        logs.append(_log_counts(grid[grid > 0]))
        grid = grid[::2] + grid[1::2]
        grid = grid[:, ::2] + grid[:, 1::2]
    levels = np.arange(LEVELS) - (LEVELS - 1) / 2
    slopes = -levels @ np.array(logs) / (levels @ levels)
    return Dimensions(slopes[0], slopes[1], slopes[2], slopes[3] - slopes[4])


def _log_counts(shares: Floats) -> list[float]:
    """What grows with log₂ of the boxes across as D₀, D₁, D₂, α(0) and α(HIGHEST_MOMENT)."""
    surprise, stressed = -np.log2(shares), (shares * shares) ** (HIGHEST_MOMENT / 2)
    return [
        np.log2(len(shares)),
        float(shares @ surprise),
        -np.log2(shares @ shares),
        surprise.mean(),
        stressed @ surprise / stressed.sum(),
    ]
