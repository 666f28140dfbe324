"""How far an equivalent or a ratio would move in another photograph of the same eye.

The variance of its logarithm is a weighted sum of what the graph shows of each source of error.
`python -m benchmarks.fitting.repeats` fits the weights on repeated photographs.
"""

from typing import Literal, NamedTuple

import numpy as np

from vesselgraph.biomarkers.calculations.circles import census
from vesselgraph.biomarkers.calculations.protocols import Protocol, read
from vesselgraph.biomarkers.calibration import calibration
from vesselgraph.biomarkers.registry import Estimate
from vesselgraph.biomarkers.survey import Survey, shared
from vesselgraph.graph.codes import UNKNOWN

NORMAL_95 = 1.96
TYPICAL_SHARPNESS = 0.3  # taken for graphs made without an image


class Sources(NamedTuple):
    """The sources of error in one equivalent, each in proportion to the variance that it adds."""

    constant: float  # the pulse, and the camera's magnification
    blur: float
    widths: float  # their scatter along the vessels
    circles: float  # how the value changes across the zone: forks, gaps and changes of label
    labels: float  # trees that may be of the other class
    cut: float  # vessels that were measured before the zone


@shared
def sources(survey: Survey, protocol: Protocol, label: int) -> Sources:
    found, reading = census(survey, protocol.zone), read(survey, protocol, label)
    # An equivalent goes roughly with the root of the sum of its vessels' squared widths.
    squares = reading.shares * found.widths**2
    total = squares.sum()
    own = found.labels == label
    changes = np.where(own, reading.gains + 0.5 * squares, reading.gains) / (2 * total)
    confidence = np.where(found.labels == UNKNOWN, 0.5, found.confidence).clip(0, 1)
    # A tree's label is right or wrong as a whole.
    by_tree = np.bincount(found.trees, changes * np.sqrt(confidence * (1 - confidence)))
    sharpness = survey.graph.scene.quality.get("sharpness", TYPICAL_SHARPNESS)
    return Sources(
        constant=1.0,
        blur=(TYPICAL_SHARPNESS / sharpness) ** 4,
        widths=float(np.sum((reading.shares * found.widths * found.errors / total) ** 2)),
        circles=reading.spread**2,
        labels=float(by_tree @ by_tree),
        cut=float(squares[found.early].sum() / total),
    )


def estimate(value: float, kind: Literal["equivalent", "ratio"], *errors: Sources) -> Estimate:
    """A value with its 95% interval, from the errors of the equivalents that make it."""
    weights = calibration()["interval_weights"][kind]
    variance = sum(weights[name] * size for each in errors for name, size in each._asdict().items())
    factor = float(np.exp(NORMAL_95 * np.sqrt(variance)))
    return Estimate(value, value / factor, value * factor)
