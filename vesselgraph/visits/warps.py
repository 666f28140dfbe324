"""Smooth maps from one photograph to another: polynomials in a place z and its conjugate.

In this form each model is the first few terms of the next: 1 and z make a similarity, the
conjugate adds shear, and the higher powers follow the curve of the eye and of the lens.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vesselgraph.arrays import Floats
from vesselgraph.visits.sketch import Places, as_coords, as_places

Model = Literal["similarity", "affine", "quadratic", "cubic", "quartic", "quintic"]
TERMS: dict[Model, int] = {
    "similarity": 2,
    "affine": 3,
    "quadratic": 6,
    "cubic": 10,
    "quartic": 15,
    "quintic": 21,
}
AFFINE, QUADRATIC = TERMS["affine"], TERMS["quadratic"]
# The curve is followed this many times as far as it was fitted, or until it changes the scale by
# this share, which keeps the map from folding.
LONGEST_REACH, MOST_CURVING = 2.5, 0.25
MARGIN = 1.1  # how far past the fitted points, as a factor, a polynomial is still followed
SETTLED_PX = 1e-7
MOST_STEPS = 60


def powers(places: Places, terms: int) -> Places:
    """The first terms of 1, z, z̄, z², z z̄, z̄², z³, ..., one row for each place."""
    rows = np.ones((terms, len(places)), np.complex128)
    degree, first = 1, 1
    while first < terms:
        lower = rows[first - degree : first]
        rows[first : first + degree] = (lower * places)[: terms - first]
        if first + degree < terms:
            rows[first + degree] = rows[first].conj()
        first, degree = first + degree + 1, degree + 1
    return np.ascontiguousarray(rows.T)


@dataclass(frozen=True, eq=False)
class Warp:
    """A polynomial where it was fitted, and a tame continuation of it outside.

    It is split into an affine part, which holds everywhere; a curve, the quadratic part that the
    round eye gives, which is followed for `curve_reach`; and a ripple, which stops growing at the
    ellipse around the fitted places. Each takes `(z - centre) / radius`, and gives pixels.
    """

    centre: complex
    radius: float
    affine: Places
    curve: Places
    ripple: Places
    curve_reach: float
    middle: Floats  # of the ellipse
    rounding: Floats  # (2, 2): takes the ellipse to the unit circle

    @classmethod
    def tamed(cls, centre: complex, radius: float, coefficients: Places, fitted: Places) -> Warp:
        """A polynomial that is known to hold only around the `fitted` places."""
        basis = powers((fitted - centre) / radius, max(len(coefficients), QUADRATIC))
        rest = np.pad(coefficients, (0, basis.shape[1] - len(coefficients)))
        parts = []
        for terms in (AFFINE, QUADRATIC):
            parts.append(np.linalg.lstsq(basis[:, :terms], basis @ rest)[0].astype(np.complex128))
            rest[:terms] -= parts[-1]
        coords = as_coords(fitted)
        middle = coords.mean(axis=0)
        rounding = np.linalg.cholesky(np.linalg.inv(np.cov(coords.T) + np.eye(2)))
        rounding /= MARGIN * np.hypot(*((coords - middle) @ rounding).T).max()
        affine, curve = parts
        extent = np.hypot(*(coords - middle).T).max() * MARGIN / radius
        curving = 2 * extent * np.abs(curve[AFFINE:]).sum() / abs(affine[1])
        reach = np.clip(MOST_CURVING / max(curving, 1e-9), 1, LONGEST_REACH)
        return cls(centre, radius, affine, curve, rest, float(reach), middle, rounding)

    def shifted(self, shift: complex) -> Warp:
        return replace(self, affine=self.affine + np.array((shift, 0, 0)))

    def forward(self, places: Places) -> Places:
        offsets = as_coords(places) - self.middle
        ellipses = np.hypot(*(offsets @ self.rounding).T)
        moved = self._evaluate(self.affine, places)
        for part, reach in ((self.curve, self.curve_reach), (self.ripple, 1)):
            held = self.middle + offsets / np.maximum(ellipses / reach, 1)[:, None]
            moved += self._evaluate(part, as_places(held))
        return moved

    def backward(self, places: Places) -> Places:
        """Undo the affine part again and again: the rest is slight, so each step gains a digit."""
        _, factor, shear = self.affine / self.radius
        found = np.full(len(places), self.centre)
        for _ in range(MOST_STEPS):
            missing = places - self.forward(found)
            if not (np.abs(missing) > SETTLED_PX).any():
                break
            step = factor.conjugate() * missing - shear * missing.conj()
            found = found + step / (abs(factor) ** 2 - abs(shear) ** 2)
        return found

    def derivatives(self, places: Places) -> tuple[Places, Places]:
        """Where steps of a pixel down, and of a pixel to the right, lead from each place."""
        down, right = (self.forward(places + h) - self.forward(places - h) for h in (0.5, 0.5j))
        return down, right

    def areas(self, places: Places) -> Floats:
        """The area that a pixel gets at each place; negative where the map would fold."""
        down, right = self.derivatives(places)
        return (down.conj() * right).imag

    def _evaluate(self, coefficients: Places, places: Places) -> Places:
        return powers((places - self.centre) / self.radius, len(coefficients)) @ coefficients
