"""Which vessels go into a central equivalent, and its value on the circles around the disc."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Floats
from vesselgraph.biomarkers import regions
from vesselgraph.biomarkers.calculations import formulas
from vesselgraph.biomarkers.calculations.averages import middle_half
from vesselgraph.biomarkers.calculations.circles import CIRCLES, census
from vesselgraph.biomarkers.registry import PLURALS, Unmeasurable
from vesselgraph.biomarkers.survey import Survey, shared
from vesselgraph.graph.codes import LABELS

READ_CIRCLES = 2 * CIRCLES // 3  # the innermost, where vessels are still trunks
FEWEST_CIRCLES = CIRCLES // 4  # that must meet enough vessels
# In disc diameters, the ring that must be in the field for each vessel to be seen leaving the disc.
RIM_DD = (0.5, 0.7)
ZONE_NAMES = {"zone_b": "zone B", "zone_c": "zone C"}


@dataclass(frozen=True)
class Protocol:
    """Which vessels go into an equivalent: `count` of each class from each half, or from all."""

    suffix: str
    described: str
    zone: str = "zone_b"
    halves: tuple[str | None, ...] = (None,)
    count: int = 6
    coverage: float = regions.FULL_COVERAGE  # of the disc's rim, in each half
    hubbard: bool = False  # take every vessel, not only `count`


PROTOCOLS = (
    Protocol("", "Knudtson's rule on the six widest {} in zone B"),
    Protocol(
        "_arcades",
        "Knudtson's rule on the widest of the {} in zone B above the disc and the widest below it",
        halves=("superior", "inferior"),
        count=1,
        coverage=0.55,  # the nasal side holds no arcade
    ),
    Protocol("_zone_c", "Knudtson's rule on the six widest {} in zone C", zone="zone_c"),
    *(
        Protocol(
            f"_{half}",
            f"Knudtson's rule on the two widest {{}} in the {half} half of zone B",
            halves=(half,),
            count=2,
        )
        for half in regions.HALVES
    ),
    Protocol("_hubbard", "the Parr-Hubbard rule on all {} in zone B", hubbard=True),
    Protocol(
        "_hubbard_zone_c", "the Parr-Hubbard rule on all {} in zone C", "zone_c", hubbard=True
    ),
)


class Reading(NamedTuple):
    """One equivalent in pixels, and what it rests on. The arrays are by stretch of the census."""

    value: float
    spread: float  # of the logarithms of the values on the circles
    shares: Floats  # how much of the time a stretch is among the vessels taken
    gains: Floats  # the squared width that it would add to them, were it of this class


@shared
def read(survey: Survey, protocol: Protocol, label: int) -> Reading:
    """The mean of the middle half of the equivalents on the inner circles with enough vessels."""
    found, cut = census(survey, protocol.zone), _cut_by_circles(survey, protocol)
    scale = survey.per_px("um") if protocol.hubbard else 1.0
    rule = (formulas.HUBBARD if protocol.hubbard else formulas.KNUDTSON)[LABELS[label]]
    widths = np.where(cut & (found.labels == label), found.widths, 0)
    counts = np.count_nonzero(widths, axis=2).min(axis=0)
    circles = np.flatnonzero(counts >= protocol.count)[:READ_CIRCLES]
    if len(circles) < FEWEST_CIRCLES:
        raise Unmeasurable(
            f"{np.sort(counts)[-FEWEST_CIRCLES]} {PLURALS[label]} cross "
            f"{_place(protocol)}; {protocol.count} needed"
        )
    cut, widths = cut[:, circles], widths[:, circles]
    taken = widths if protocol.hubbard else np.sort(widths, axis=2)[:, :, -protocol.count :]
    values = formulas.combine(np.concatenate(taken, axis=1) * scale, rule) / scale
    weights = middle_half(values)
    narrowest = np.where(taken > 0, taken, np.inf).min(axis=2, keepdims=True)
    used = (widths >= narrowest).any(axis=0)
    gains = np.where(cut, np.maximum(found.widths**2 - narrowest**2, 0), 0).sum(axis=0)
    spread = float(np.log(values).std())
    return Reading(float(weights @ values), spread, weights @ used.astype(float), weights @ gains)


def _place(protocol: Protocol) -> str:
    zone, (half, *others) = ZONE_NAMES[protocol.zone], protocol.halves
    if half is None:
        return zone
    return f"one half of {zone}" if others else f"the {half} half of {zone}"


@shared
def _cut_by_circles(survey: Survey, protocol: Protocol) -> Array:
    """By half, circle and stretch: whether the circle cuts the stretch in that half."""
    found = census(survey, protocol.zone)
    cut = np.zeros((len(protocol.halves), CIRCLES, len(found.widths)), bool)
    for layer, half in zip(cut, protocol.halves, strict=True):
        rim = survey.ring(RIM_DD, half)
        name = "the disc's rim" if half is None else f"the disc's {half} rim"
        survey.require_coverage(rim, name, protocol.coverage)
        side = regions.Sector(rim.centre, bearing=rim.bearing, spread=rim.spread)
        layer[found.cut_circles, found.cut_stretches] = side.contains(*found.cut_coords.T)
    return cut
