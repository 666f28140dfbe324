"""From a seed to a warp: closest points on the centrelines, over a region that grows.

Only the distance across a vessel is fitted, since a centreline says nothing about the place
along it. Lengths are in the units of the sketches.
"""

import math
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Floats, Ints
from vesselgraph.kernel import lean_kernel
from vesselgraph.visits.seeds import Seed
from vesselgraph.visits.sketch import SPACING, Places, Sketch, as_coords, nearest_sample
from vesselgraph.visits.warps import TERMS, Model, Warp, powers

RADIUS = 50.0  # about half a photograph: the polynomials take places divided by this
# How far each term is expected to move a place at that radius. Little evidence leaves it at zero.
EXPECTED = np.repeat((10.0, 10.0, 2.0, 1.5, 0.5, 0.2, 0.1), (1, 1, 1, 3, 4, 5, 6))
FINAL_FREEDOM = 5  # times as far, once the match is certain and only precision is at stake
NOISE = 0.3  # of one sample, raised because its neighbours share its error
ALONG = math.cos(math.radians(25))  # the least cosine between a vessel and its partner
# By step: the radius of the region around the seed, the tolerance, and the model.
GROWTH: tuple[tuple[float, float, Model], ...] = (
    (14, 1.2, "affine"),
    (18, 1.0, "affine"),
    (26, 1.0, "quadratic"),
    (36, 1.0, "quadratic"),
    (50, 1.0, "quadratic"),
    (68, 1.0, "quadratic"),
    (90, 1.0, "cubic"),
    (120, 1.0, "cubic"),
    (math.inf, 1.0, "cubic"),
    (math.inf, 0.6, "cubic"),
)
FINAL_TOLERANCES = (0.8, 0.5, 0.4, 0.4)
CLOSE, LOOSE = 0.2, 1.0  # one vessel seen twice lies this close; two by chance, anywhere within
SHARED = 0.85  # distinct partners to a sample, where the two sketches have one scale
FOLDS = 5
BLOCK = 12.0  # the side of the squares that are held out together
WORTH_A_MODEL = 0.97  # a richer model must bring the held-out squared error down to this share


class Pairs(NamedTuple):
    """Moving samples that lie along a fixed vessel."""

    samples: Ints
    partners: Ints
    offsets: Floats  # across the fixed vessel


class Fit:
    """A polynomial that lays `moving` on `fixed`, grown from one seed."""

    def __init__(self, fixed: Sketch, moving: Sketch, seed: Seed) -> None:
        self.fixed, self.moving, self.centre = fixed, moving, seed.centre
        self.start = np.zeros(len(EXPECTED), np.complex128)
        self.start[:2] = seed.target, seed.factor * RADIUS
        self.coefficients, self.expected = self.start[:2], EXPECTED
        self._expand(TERMS["cubic"])
        distances = np.abs(moving.places - seed.centre)
        for radius, tolerance, model in GROWTH:
            pairs = self.pairs(tolerance, np.flatnonzero(distances < radius))
            self._step(pairs, tolerance, TERMS[model])

    def places(self) -> Places:
        """Where the moving samples lie now."""
        return self.basis[:, : len(self.coefficients)] @ self.coefficients

    def pairs(self, tolerance: float, samples: Ints | None = None) -> Pairs:
        samples = np.arange(len(self.basis)) if samples is None else samples
        partners, offsets = np.full(len(samples), -1), np.zeros(len(samples))
        _pair(
            samples,
            self.basis,
            self.ahead,
            self.coefficients,
            self.fixed.places,
            self.fixed.headings,
            *self.fixed.lookup,
            tolerance,
            partners,
            offsets,
        )
        found = partners >= 0
        return Pairs(samples[found], partners[found], offsets[found])

    def score(self) -> float:
        """The length of vessel that lies on a partner, less the length that lies beside one.

        By chance, a vessel runs beside another much more often than exactly on it.
        """
        pairs = self.pairs(LOOSE)
        close = np.abs(pairs.offsets) < CLOSE
        # A map that shrinks lays many samples on one partner, which is no more evidence.
        distinct = min(int(close.sum()), len(np.unique(pairs.partners[close])) / SHARED)
        return SPACING * (distinct - int((~close).sum()))

    def settle(self) -> Model:
        """Refit with the simplest model that predicts held-out squares as well as any other."""
        self._expand(len(EXPECTED))
        self.expected = FINAL_FREEDOM * EXPECTED
        for tolerance in FINAL_TOLERANCES:
            self._step(self.pairs(tolerance), tolerance, len(EXPECTED))
        pairs = self.pairs(tolerance)
        errors = self._held_out_errors(pairs, tolerance)
        model = next(name for name in TERMS if WORTH_A_MODEL * errors[name] <= min(errors.values()))
        self._step(pairs, tolerance, TERMS[model])
        return model

    def warp(self) -> Warp:
        """The map in pixels."""
        unit_px = self.moving.unit_px
        fitted = self.moving.places[self.pairs(CLOSE).samples] * unit_px
        coefficients = self.coefficients * self.fixed.unit_px
        return Warp.tamed(self.centre * unit_px, RADIUS * unit_px, coefficients, fitted)

    def _expand(self, terms: int) -> None:
        places = self.moving.places - self.centre
        self.basis = powers(places / RADIUS, terms)
        self.ahead = powers((places + self.moving.headings) / RADIUS, terms)

    def _equations(self, pairs: Pairs, tolerance: float, terms: int) -> tuple[Floats, Floats]:
        """One weighted row for each pair, in the real and imaginary parts of the coefficients."""
        # The roots of Tukey's weights, which fall to zero at the tolerance.
        weights = (1 - (pairs.offsets / tolerance) ** 2) / NOISE
        normals = 1j * self.fixed.headings[pairs.partners] * weights
        rows = (normals[:, None] * self.basis[pairs.samples, :terms].conj()).view(np.float64)
        return rows, (normals.conj() * self.fixed.places[pairs.partners]).real

    def _solve(self, products: Floats, sums: Floats) -> Floats:
        stiffness = np.repeat(self.expected**-2, 2)[: len(sums)]
        pull = stiffness * self.start.view(np.float64)[: len(sums)]
        return np.linalg.solve(products + np.diag(stiffness), sums + pull).astype(np.float64)

    def _step(self, pairs: Pairs, tolerance: float, terms: int) -> None:
        rows, targets = self._equations(pairs, tolerance, terms)
        self.coefficients = self._solve(rows.T @ rows, targets @ rows).view(np.complex128)

    def _held_out_errors(self, pairs: Pairs, tolerance: float) -> dict[Model, float]:
        rows, targets = self._equations(pairs, tolerance, len(EXPECTED))
        blocks = as_coords(self.moving.places[pairs.samples]) // BLOCK
        folds = (blocks[:, 0] + 2 * blocks[:, 1]) % FOLDS
        products, sums = rows.T @ rows, targets @ rows
        # Differences below a hundredth of a unit choose nothing.
        errors = dict.fromkeys(TERMS, len(rows) * (0.01 / NOISE) ** 2)
        for fold in range(FOLDS):
            held, wanted = rows[folds == fold], targets[folds == fold]
            other_products, other_sums = products - held.T @ held, sums - wanted @ held
            for model, terms in TERMS.items():
                used = slice(2 * terms)
                solution = self._solve(other_products[used, used], other_sums[used])
                errors[model] += float(np.sum((held[:, used] @ solution - wanted) ** 2))
        return errors


@lean_kernel
def _pair(
    samples: Ints,
    basis: Places,
    ahead: Places,
    coefficients: Places,
    places: Places,
    headings: Places,
    table: Ints,
    corner: complex,
    tolerance: float,
    partners: Ints,
    offsets: Floats,
) -> None:
    for index in range(len(samples)):
        place, further = 0j, 0j
        for term in range(len(coefficients)):
            place += basis[samples[index], term] * coefficients[term]
            further += ahead[samples[index], term] * coefficients[term]
        partner = nearest_sample(table, corner, place)
        if partner < 0:
            continue
        along = headings[partner].conjugate()
        gap, heading = (place - places[partner]) * along, (further - place) * along
        parallel = heading.real**2 > ALONG**2 * (heading.real**2 + heading.imag**2)
        if parallel and abs(gap.imag) < tolerance and abs(gap.real) < SPACING:
            partners[index], offsets[index] = partner, gap.imag
