"""What the outline of a field of view shows: a round aperture, a stretched one, or several."""

from typing import NamedTuple

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.imaging.borders import largest_outline

_RIM_POINTS = 180
_TRIALS = np.random.default_rng(0).integers(_RIM_POINTS, size=(96, 4))  # points to fit through
_ON_THE_RIM = 0.006  # of the radius
_LEAST_SEEN = 0.15  # of a rim; the corners of a square frame show a fifth
_LEAST_ON_AN_ELLIPSE = 0.6  # of an outline: part of a shadow's edge fits one by chance
_CLEARLY_BETTER = 1.4  # how much more of an outline an ellipse must follow than any circle


class Rim(NamedTuple):
    """An upright ellipse in `(col, row)` pixels."""

    centre: Array
    radii: Array
    seen: float  # the share of it that the outline follows
    fitted: float  # the share of the outline that follows it

    @property
    def stretch(self) -> float:
        return float(self.radii.max() / self.radii.min())

    def reach(self, points: Array) -> Array:
        """Below 1 inside the ellipse, and above 1 outside."""
        return np.asarray(np.hypot(*((points - self.centre) / self.radii).T))


def fit_rim(outline: Array, shape: tuple[int, ...]) -> Rim | None:
    """The circle, or else the ellipse, that an outline follows between shadows and captions.

    Where the picture's own edge cuts the field, there is no rim.
    """
    whole = outline.reshape(-1, 2)
    points = whole[((whole > 0) & (whole < np.subtract(shape[::-1], 1))).all(axis=1)]
    if len(points) < _RIM_POINTS:
        return None
    points = points[np.linspace(0, len(points) - 1, _RIM_POINTS).astype(int)]
    middle, unit = whole.mean(axis=0), max(shape) / 2
    circle = _fit(points, middle, unit, is_round=True)
    to_beat = max(_LEAST_ON_AN_ELLIPSE, _CLEARLY_BETTER * circle.fitted if circle else 0)
    ellipse = _fit(points, middle, unit, is_round=False) if to_beat < 1 else None
    return ellipse if ellipse and ellipse.fitted > to_beat else circle


def _fit(points: Array, middle: Array, unit: float, *, is_round: bool) -> Rim | None:
    """Fit a x² + b y² + c x + d y = 1 to the most points, by consensus and then least squares."""
    scaled = (points - middle) / unit
    squared = (scaled**2).sum(axis=1, keepdims=True) if is_round else scaled**2
    terms = np.hstack([squared, scaled])
    tolerance = 2 * max(_ON_THE_RIM, 1 / unit)
    trials = np.linalg.pinv(terms[_TRIALS]).sum(axis=2)
    trials[(trials[:, :-2] < 0.1).any(axis=1)] = 0  # a straight side is no rim
    is_near = np.abs(trials @ terms.T - 1) < tolerance
    near = is_near[is_near.sum(axis=1).argmax()]
    for _ in range(3):
        conic = np.linalg.lstsq(terms[near], np.ones(near.sum()))[0]
        near = np.abs(terms @ conic - 1) < tolerance
    squares = np.broadcast_to(conic[:-2], 2)
    if squares.min() <= 0:
        return None
    centre = -conic[-2:] / (2 * squares)
    radii = np.sqrt((1 + squares @ centre**2) / squares)
    across, down = ((scaled[near] - centre) / radii).T
    sectors = np.histogram(np.arctan2(down, across), 72, (-np.pi, np.pi))[0]
    seen = float(np.mean(sectors > 0))
    rim = Rim(middle + unit * centre, unit * radii, seen, float(near.mean()))
    return rim if seen >= _LEAST_SEEN else None


def has_several_fields(mask: Bools) -> bool:
    """Whether a mask is two or more compact pieces of like size, which may touch."""
    filled = np.zeros(np.add(mask.shape, 2), np.uint8)
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.fillPoly(filled, outlines, (1,), offset=(1, 1))
    depth = cv2.distanceTransform(filled, cv2.DIST_L2, 5)
    # The first level parts fields of unlike size, and the second those that share a long side.
    for level in (0.65, 0.9):
        cores = (depth > level * depth.max()).view(np.uint8)
        if cv2.connectedComponents(cores)[0] > 2:
            _, nearest = cv2.distanceTransformWithLabels(1 - cores, cv2.DIST_L2, 5)
            pieces = [(nearest == core) & (filled > 0) for core in np.unique(nearest)]
            if sum(map(_is_compact, pieces)) > 1:
                return True
    return False


def has_seam(pixels: Array) -> bool:
    """Whether a long picture is two frames, joined in the middle with no gap."""
    upright = pixels if pixels.shape[0] > pixels.shape[1] else pixels.swapaxes(0, 1)
    length, width = upright.shape[:2]
    if length < 1.6 * width:
        return False
    around = upright[length // 2 - 6 : length // 2 + 6].astype(np.int16)
    steps = np.abs(np.diff(around, axis=0)).reshape(len(around) - 1, -1).mean(axis=1)
    return bool(steps.max() > 2 * np.median(steps) + 3)


def _is_compact(piece: Bools) -> bool:
    """Like a circle, a square or a circle with its sides cut."""
    outline = largest_outline(piece)
    if outline is None:
        return False
    area, (_, _, width, height) = cv2.contourArea(outline), cv2.boundingRect(outline)
    is_convex = area > 0.95 * cv2.contourArea(cv2.convexHull(outline))
    return (
        is_convex and area > 0.72 * width * height and max(width, height) < 1.6 * min(width, height)
    )
