"""How each matched vessel differs between two photographs, and how surely.

Differences are natural logarithms of after over before. Their errors are read from the pair itself:
from how the difference varies along each vessel, and from how the vessels scatter.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from vesselgraph.arrays import Floats, Ints
from vesselgraph.graph.polylines import spans
from vesselgraph.visits.pairing import Pairing
from vesselgraph.visits.sketch import Places, as_places

# Lengths and widths are in units, each about a trunk's width.
SHORTEST_VESSEL = 5.0  # measured in both photographs
INDEPENDENT = 6.0  # widths closer than this along a vessel share their errors
BORROWED = 16.0  # a vessel's own scatter is pooled with this length of the eye's
# A width's relative error rises with the square of thinness, down to this width, and with the
# distance between the two centrelines, which shows that one of them is astray.
THINNEST, ERROR_PER_OFFSET = 0.2, 30.0
LEAST_WIDTH_ERROR, LEAST_LENGTH_ERROR = 0.012, 0.002
# Light and focus change the widths of like vessels together: of the whole eye, of a region this
# wide, of one class, and of thin against wide ones. These are the sizes expected.
REGION = 30.0
EYE_SHIFT, REGION_SHIFT, CLASS_SHIFT, THINNESS_SHIFT = 0.1, 0.04, 0.025, 0.05
OUTLYING = 2.0  # in errors: from here on, a vessel tells less and less about its like
TRACING_ERROR, SLIGHT_BEND = 0.08, 0.02  # a length's error is the first × √(bend / length)
END_ERROR = 0.1  # of finding the same two places on both traces
MAD_TO_SD = 1.4826
FEW_VESSELS = 8  # with this many, their scatter and the errors within them count equally


class Differences(NamedTuple):
    """One entry for each vessel, with the degrees of freedom of its error."""

    values: Floats
    errors: Floats
    freedom: Floats

    def interval(self) -> tuple[Floats, Floats]:
        """The 95% interval."""
        reach = special.stdtrit(self.freedom, 0.975) * self.errors
        return self.values - reach, self.values + reach

    def widened(self, shared_error: Floats | float) -> Differences:
        """With an error added that is known well, and so makes the tails lighter."""
        errors = np.hypot(self.errors, shared_error)
        return Differences(self.values, errors, self.freedom * (errors / self.errors) ** 4)

    def p_values(self) -> Floats:
        chances: Floats = 2 * special.stdtr(self.freedom, -np.abs(self.values / self.errors))
        return chances


class SharedVessels(NamedTuple):
    """Each is as much of one vessel before as is also one vessel after."""

    stretches: Ints  # of a pairing
    stretch_vessels: Ints
    points: Ints  # our route points that have a width in both photographs
    point_vessels: Ints

    @classmethod
    def of(cls, pairing: Pairing) -> SharedVessels:
        ours, theirs = pairing.ours, pairing.theirs
        routes = ours.ids[pairing.first], theirs.ids[pairing.partners[pairing.first]]
        vessels = np.unique(routes[0] * len(theirs.ids) + routes[1], return_inverse=True)[1]
        points, offsets = spans(pairing.first, pairing.last)
        owners = np.repeat(vessels, np.diff(offsets))
        usable = pairing.both_measured[points]
        if disc := ours.graph.disc:  # vessels tangle there
            usable &= disc.distance(ours.coords[points]) > disc.radius
        lengths = np.bincount(owners, np.where(usable, ours.lengths[points], 0))
        long = lengths >= SHORTEST_VESSEL * pairing.unit_px
        numbers, usable = np.cumsum(long) - 1, usable & long[owners]
        stretches = np.flatnonzero(long[vessels])
        return cls(stretches, numbers[vessels[stretches]], points[usable], numbers[owners[usable]])

    def over_points(self, values: Floats) -> Floats:
        return np.bincount(self.point_vessels, values).astype(np.float64)

    def over_stretches(self, values: Floats) -> Floats:
        """Sums by vessel, of one value for each stretch of the pairing."""
        return np.bincount(self.stretch_vessels, values[self.stretches]).astype(np.float64)


class Widths(NamedTuple):
    before_px: Floats
    plain: Differences  # its errors leave out what all vessels of a photograph share
    excess: Differences  # beyond the difference in like vessels nearby


def compare_widths(pairing: Pairing, vessels: SharedVessels, labels: Ints) -> Widths:
    ours, theirs, points, unit_px = pairing.ours, pairing.theirs, vessels.points, pairing.unit_px
    before, after = ours.widths[points], theirs.widths[pairing.partners[points]]
    differences, widths = np.log(after / before), np.sqrt(before * after) / unit_px
    places, lengths = as_places(ours.coords[points]) / unit_px, ours.lengths[points] / unit_px
    offsets = np.abs(as_places(theirs.at(pairing.their_arc[points])) / unit_px - places)
    weights = lengths / (np.clip(widths, THINNEST, 1) ** -4 + (ERROR_PER_OFFSET * offsets) ** 2)
    totals, measured = vessels.over_points(weights), vessels.over_points(lengths)

    def mean(values: Floats) -> Floats:
        return vessels.over_points(weights * values) / totals

    means = mean(differences)
    squares = totals * mean((differences - means[vessels.point_vessels]) ** 2)
    scatter = (squares + BORROWED * squares.sum() / measured.sum()) / (measured + BORROWED)
    errors = np.sqrt(scatter * INDEPENDENT / totals)
    likeness = _likeness(mean(places.real) + 1j * mean(places.imag), labels, mean(widths))
    excess, errors = _beyond_the_like(means, errors, likeness)
    freedom = _freedom(measured)
    return Widths(
        np.exp(mean(np.log(before))),
        Differences(means, errors, freedom),
        Differences(excess, errors, freedom),
    )


def _freedom(lengths: Floats) -> Floats:
    """A short vessel is more often far off than its scatter suggests, so its tails are heavier."""
    return 3 + lengths / INDEPENDENT


def _calibrated(values: Floats, errors: Floats, least: float) -> Floats:
    """Errors scaled to the scatter of the values, of which most are taken to be no change."""
    scatter = MAD_TO_SD * np.median(np.abs(values) / np.maximum(errors, 1e-9))
    trust = len(values) / (len(values) + FEW_VESSELS)
    scaled: Floats = np.hypot(errors * np.sqrt(trust * scatter**2 + 1 - trust), least)
    return scaled


def _likeness(places: Places, labels: Ints, widths: Floats) -> Floats:
    """The covariance of the differences that photography alone makes between vessels."""
    nearness = np.exp(-((np.abs(places[:, None] - places) / REGION) ** 2) / 2)
    same_class = np.where(labels[:, None] == labels, CLASS_SHIFT**2, 0)
    thinness = THINNESS_SHIFT * np.log(widths)
    covariance: Floats = EYE_SHIFT**2 + REGION_SHIFT**2 * nearness + same_class
    return covariance + np.outer(thinness, thinness)


def _beyond_the_like(values: Floats, errors: Floats, likeness: Floats) -> tuple[Floats, Floats]:
    """Each value less what the others predict for it (a Gaussian process), and its error."""
    doubts = np.hypot(errors, LEAST_WIDTH_ERROR)
    for _ in range(3):
        precision = np.linalg.inv(likeness + np.diag(doubts**2))
        excess = precision @ values / np.diag(precision)
        scaled = _calibrated(excess, errors, LEAST_WIDTH_ERROR)
        doubts = scaled * (1 + (excess / (OUTLYING * scaled)) ** 2)
    return excess, scaled


class Shapes(NamedTuple):
    length_px: Floats  # before
    tortuosity: Floats
    length_change: Differences
    tortuosity_change: Differences


def compare_shapes(pairing: Pairing, vessels: SharedVessels) -> Shapes:
    """Length, and arc over chord, between the same places in both photographs."""
    ends = np.array((pairing.first, pairing.last))
    lengths, chords = [], []
    for routes, arc in ((pairing.ours, pairing.ours.arc), (pairing.theirs, pairing.their_arc)):
        start, stop = arc[ends]
        lengths.append(vessels.over_stretches(np.abs(stop - start)))
        chords.append(vessels.over_stretches(np.hypot(*(routes.at(stop) - routes.at(start)).T)))
    # A ring has no chord.
    tortuosity = np.divide(lengths, np.maximum(chords, pairing.unit_px))
    # Two traces differ in the small bends, so errors average out along a vessel, and are larger
    # for one that bends much.
    units = lengths[0] / pairing.unit_px
    errors = TRACING_ERROR * np.sqrt((np.abs(tortuosity.mean(axis=0) - 1) + SLIGHT_BEND) / units)

    def differences(before: Floats, after: Floats, errors: Floats) -> Differences:
        values = np.log(after / before)
        return Differences(values, _calibrated(values, errors, LEAST_LENGTH_ERROR), _freedom(units))

    return Shapes(
        lengths[0],
        tortuosity[0],
        differences(lengths[0], lengths[1], np.hypot(errors, END_ERROR / units)),
        differences(tortuosity[0], tortuosity[1], errors),
    )
