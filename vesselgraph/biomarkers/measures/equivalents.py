"""Central retinal equivalents, CRAE and CRVE, and their ratio, AVR."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.biomarkers import regions
from vesselgraph.biomarkers.calculations import formulas
from vesselgraph.biomarkers.calculations.averages import middle_half
from vesselgraph.biomarkers.calculations.circles import CIRCLES, Census, census
from vesselgraph.biomarkers.measures.grading import label_confidence
from vesselgraph.biomarkers.registry import PLURALS, Biomarker, Estimate, Group, Unmeasurable
from vesselgraph.biomarkers.survey import Survey, shared
from vesselgraph.graph.codes import ARTERY, LABELS, UNKNOWN, VEIN

GROUP = Group("equivalents")

READ_CIRCLES = 2 * CIRCLES // 3  # the innermost, where vessels are still trunks
FEWEST_CIRCLES = CIRCLES // 4  # that must meet enough vessels
PLAUSIBLE_AVR = (0.35, 1.3)  # beyond this, a method has mistaken the labels
LEAST_CONFIDENCE = 0.7  # of a method's labels; 0.5 is a guess
DRAWS = 200  # random readings behind each interval
TAIL = 0.025  # the share of them beyond each end of a 95% interval
CANDIDATES = 96  # the widest stretches that take part in the draws
ZONE_NAMES = {"zone_b": "zone B", "zone_c": "zone C"}


@dataclass(frozen=True)
class Protocol:
    """Which vessels go into an equivalent: `count` of each class from each half, or from all."""

    suffix: str
    described: str
    zone: str = "zone_b"
    halves: tuple[str | None, ...] = (None,)
    count: int = 6
    coverage: float = regions.FULL_COVERAGE
    hubbard: bool = False  # take every vessel, not only `count`


PROTOCOLS = (
    Protocol("", "Knudtson's rule on the six widest {} in zone B"),
    Protocol(
        "_arcades",
        "Knudtson's rule on the widest of the {} in zone B above the disc and the widest below it",
        halves=("superior", "inferior"),
        count=1,
        coverage=0.55,  # macula-centred photographs cut off the nasal side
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
    """One equivalent in pixels, with its random draws and each stretch's share in it."""

    value: float
    draws: Floats
    shares: Floats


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
            f"{_place(protocol, protocol.halves[-1], len(protocol.halves) > 1)}; "
            f"{protocol.count} needed"
        )
    cut = cut[:, circles]
    candidates, drawn_labels, drawn_widths = _draws(survey, protocol.zone)
    drawn_widths = np.where(drawn_labels == label, drawn_widths, 0)
    met = np.flatnonzero(cut[:, :, candidates].any(axis=(0, 1)) & drawn_widths.any(axis=0))
    drawn = cut[:, :, candidates[met]].take(np.arange(DRAWS), axis=1, mode="wrap")
    taken = _widest(widths[:, circles], protocol)
    drawn = _widest(np.where(drawn, drawn_widths[:, met], 0), protocol)
    values, draws = (
        formulas.combine(np.concatenate(halves, axis=1) * scale, rule) / scale
        for halves in (taken, drawn)
    )
    draws[~drawn.any(axis=2).all(axis=0)] = np.nan
    weights = middle_half(values)
    used = widths[:, circles] >= np.where(taken > 0, taken, np.inf).min(axis=2, keepdims=True)
    return Reading(float(weights @ values), draws, weights @ np.where(used.any(axis=0), 1.0, 0.0))


def _widest(widths: Floats, protocol: Protocol) -> Floats:
    return widths if protocol.hubbard else np.sort(widths, axis=2)[:, :, -protocol.count :]


def _place(protocol: Protocol, half: str | None, either: bool = False) -> str:
    zone = ZONE_NAMES[protocol.zone]
    return zone if half is None else f"{'one' if either else 'the ' + half} half of {zone}"


@shared
def _cut_by_circles(survey: Survey, protocol: Protocol) -> Array:
    """By half, circle and stretch: whether the circle cuts the stretch in that half."""
    found = census(survey, protocol.zone)
    cut = np.zeros((len(protocol.halves), CIRCLES, len(found.widths)), bool)
    for layer, half in zip(cut, protocol.halves, strict=True):
        sector = survey.zone(protocol.zone, half)
        survey.require_coverage(sector, _place(protocol, half), protocol.coverage)
        side = regions.Sector(sector.centre, bearing=sector.bearing, spread=sector.spread)
        layer[found.cut_circles, found.cut_stretches] = side.contains(*found.cut_coords.T)
    return cut


@shared
def _draws(survey: Survey, zone: str) -> tuple[Ints, Ints, Floats]:
    """Some stretches, with labels and widths drawn at random from what is known of them."""
    found: Census = census(survey, zone)
    crossed = np.unique(found.cut_stretches)
    candidates = crossed[np.argsort(-found.widths[crossed], kind="stable")][:CANDIDATES]
    normal, uniform = _noise()
    widths = found.widths[candidates] + found.errors[candidates] * normal[:, : len(candidates)]
    # A tree's label is right or wrong as a whole, so its stretches share one draw.
    _, widest, trees = np.unique(found.trees[candidates], return_index=True, return_inverse=True)
    unknown = found.labels[candidates] == UNKNOWN
    labels = np.where(unknown, ARTERY, found.labels[candidates])
    right = uniform[:, widest[trees]] < np.where(unknown, 0.5, found.confidence[candidates])
    return candidates, np.where(right, labels, ARTERY + VEIN - labels), np.maximum(widths, 1e-3)


@cache
def _noise() -> tuple[Floats, Floats]:
    generator, shape = np.random.default_rng(0), (DRAWS, CANDIDATES)
    return generator.standard_normal(shape), generator.random(shape)


def _plausible(survey: Survey, protocol: Protocol, label: int) -> Reading:
    """A reading, unless a method's labels are guesses, or so unlike that it mistook them."""
    if survey.labelled_by_us and (confidence := label_confidence(survey)) < LEAST_CONFIDENCE:
        raise Unmeasurable(f"the labels are too doubtful: their confidence is {confidence:.2f}")
    reading = read(survey, protocol, label)
    try:
        ratio = read(survey, protocol, ARTERY).value / read(survey, protocol, VEIN).value
    except Unmeasurable:
        return reading
    if survey.segmented_by_us and not PLAUSIBLE_AVR[0] <= ratio <= PLAUSIBLE_AVR[1]:
        raise Unmeasurable(f"a ratio of {ratio:.2f} is not plausible: check the labels")
    return reading


def _estimate(value: float, draws: Floats) -> Estimate:
    ordered = np.sort(np.append(draws[np.isfinite(draws)], value))
    tail = round(TAIL * len(ordered))
    return Estimate(value, min(ordered[tail], value), max(ordered[-1 - tail], value))


def _register(protocol: Protocol) -> None:
    def crae(survey: Survey) -> Estimate:
        return _estimate(*_plausible(survey, protocol, ARTERY)[:2])

    def crve(survey: Survey) -> Estimate:
        return _estimate(*_plausible(survey, protocol, VEIN)[:2])

    def avr(survey: Survey) -> Estimate:
        artery, vein = _plausible(survey, protocol, ARTERY), read(survey, protocol, VEIN)
        return _estimate(artery.value / vein.value, artery.draws / vein.draws)

    length, suffix, rule = "um" if protocol.hubbard else "px", protocol.suffix, protocol.described
    for function, unit, definition in (
        (avr, "ratio", f"Arteriovenous ratio: crae{suffix} over crve{suffix}."),
        (crae, length, f"Central retinal artery equivalent: {rule.format('arteries')}."),
        (crve, length, f"Central retinal vein equivalent: {rule.format('veins')}."),
    ):
        name = function.__name__ + suffix
        GROUP.append(Biomarker(function, name, unit, definition, GROUP.name))
        if suffix == "" or name == "avr_arcades":
            for end in ("low", "high"):
                text = f"The {end} end of the 95% interval of {name}."
                bound = partial(_interval_end, function, end)
                GROUP.append(Biomarker(bound, f"{name}_{end}", unit, text, GROUP.name))


def _interval_end(function: Callable[[Survey], Estimate], end: str, survey: Survey) -> float:
    return float(getattr(function(survey), end))


for _protocol in PROTOCOLS:
    _register(_protocol)
