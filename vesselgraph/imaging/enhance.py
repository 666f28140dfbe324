"""Vessel enhancement and segmentation without a network."""

from collections.abc import Sequence

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.choices import Variant, is_paper
from vesselgraph.imaging.view import (
    PAPER_SIDE_PX,
    WORKING_SIDE_PX,
    View,
    blur,
    field_view,
    fill_surround,
    resize,
    round_element,
    shrink_field,
)

_DIRECTIONS = 12
_RIM_PX = 5
# The Hessian's scale, the diameter of the opening that first removes the central reflex,
# the factor that the image is reduced by, and the number of strokes along the line.
_LINE_SCALES = ((1.1, 1, 1, 3), (1.9, 3, 2, 1), (3.3, 7, 2, 1))
# Of an 8-bit picture's rounding. It keeps a noiseless picture from being divided by zero.
_LEAST_NOISE = 1e-3


def segment_vessels(
    pixels: Array, *, field: Bools | None = None, variant: Variant = "default"
) -> Bools:
    """The vessels of an 8-bit grey or RGB picture, as a mask of its size.

    The picture is enhanced (`enhance_vessels`), thresholded by hysteresis at two percentiles of
    the field, and cleared of small pieces. The field is found if not given.
    """
    view = field_view(pixels, field, PAPER_SIDE_PX if is_paper(variant) else WORKING_SIDE_PX)
    mask = threshold_vessels(enhance_vessels(view, variant=variant), view.field, variant=variant)
    vessels: Bools = view.restore(blur(mask.astype(np.float32), 0.6)) > 0.5
    return vessels


def enhance_vessels(view: View, *, variant: Variant = "default") -> Array:
    """How much each pixel of a view looks like the middle of a dark vessel.

    The paper's variant is a 15 × 15 top-hat, a 5 × 5 median and `vesselness` at scales 1 to 3.
    The default is the `line_strength` of the `relative_brightness`.
    """
    inside = shrink_field(view.field, _RIM_PX)
    grey = fill_surround(view.grey, inside)
    if is_paper(variant):
        strength = vesselness(255 - cv2.medianBlur(top_hat(grey), 5))
    else:
        strength = line_strength(relative_brightness(erase_scale_bar(grey)), inside)
    return np.where(inside, strength, np.float32(0))


def threshold_vessels(
    strength: Array, field: Bools, *, weak: float | None = None, variant: Variant = "default"
) -> Bools:
    """`hysteresis` and `remove_small_pieces`, as set for the output of `enhance_vessels`.

    `weak` is the weak threshold's percentile: 85, or 88 for the paper's variant.
    The default also keeps both thresholds above the noise, and closes the slit that a central
    reflex leaves in a vessel.
    """
    if is_paper(variant):
        return remove_small_pieces(hysteresis(strength, field, weak=weak or 88, hard=95), 60)
    mask = hysteresis(strength, field, weak=weak or 85, hard=95, least=(1.1, 2))
    mask = remove_small_pieces(mask, 120)
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, round_element(5))
    # What would come out wider than any vessel is two vessels side by side.
    mask |= closed > cv2.morphologyEx(closed, cv2.MORPH_OPEN, round_element(17))
    return ~remove_small_pieces(~mask, 60)


def top_hat(grey: Array, *, size: int = 15) -> Array:
    """The depth of each dark structure that a `size` × `size` window does not fit into."""
    return cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((size, size), np.uint8))


def hessian(image: Array, sigma: float) -> tuple[Array, Array, Array]:
    """Second derivatives (row-row, row-col, col-col) at scale `sigma`, times its square."""
    smooth, gain = blur(image.astype(np.float32, copy=False), sigma), sigma**2
    return (
        cv2.Sobel(smooth, -1, 0, 2, ksize=1, scale=gain),
        cv2.Sobel(smooth, -1, 1, 1, ksize=3, scale=gain / 4),
        cv2.Sobel(smooth, -1, 2, 0, ksize=1, scale=gain),
    )


def vesselness(image: Array, *, sigmas: Sequence[float] = (1.0, 2.0, 3.0)) -> Array:
    """Frangi's measure of dark tubes, from 0 to 1: the largest over `sigmas`.

    With Hessian eigenvalues |λ1| ≤ |λ2| it is `exp(-2 (λ1/λ2)²) (1 - exp(-S² / 2c²))` where
    λ2 > 0. S is the Hessian's norm and c is half of the largest S.
    """
    best = np.zeros(image.shape, np.float32)
    for sigma in sigmas:
        rr, rc, cc = hessian(image, sigma)
        mean, spread = (rr + cc) / 2, np.hypot((rr - cc) / 2, rc)
        tube = mean > 1e-4
        small, large = (mean - spread)[tube], (mean + spread)[tube]
        c_squared = (mean**2 + spread**2).max() / 2
        structure = 1 - np.exp(-(small**2 + large**2) / (2 * c_squared))
        best[tube] = np.maximum(best[tube], np.exp(-2 * (small / large) ** 2) * structure)
    return best


def relative_brightness(grey: Array) -> Array:
    """The log of each pixel over the median of 44 × 44 around it: uneven light cancels."""
    coarse = resize(grey, tuple(-(-side // 4) for side in grey.shape))
    background = resize(log_brightness(cv2.medianBlur(coarse, 11)), grey.shape)
    relative: Array = log_brightness(grey) - background
    return relative


def log_brightness(grey: Array) -> Array:
    """The logarithm of 8-bit values, offset so that it does not blow up the noise near black."""
    return cv2.LUT(grey, np.log(np.arange(10, 266, dtype=np.float32)))


def line_strength(relative: Array, field: Bools) -> Array:
    """The strongest dark line through each pixel, in units of the local noise.

    At each scale and in each direction, the second derivative across the line is averaged along
    it. Speckle and choroidal mottling cancel, and a crossing, which is no tube, keeps its strength.
    """
    best, smooth = np.zeros(relative.shape, np.float32), blur(relative, 0.5)
    for sigma, reflex, reduction, strokes in _LINE_SCALES:
        image = cv2.morphologyEx(smooth, cv2.MORPH_OPEN, round_element(reflex))
        # Beside a bright patch the background would pass for a dark line.
        image = resize(np.minimum(image, 0.4 * image), tuple(np.array(best.shape) // reduction))
        rr, rc, cc = hessian(image, sigma / reduction)
        highest, lowest = np.full_like(rr, -np.inf), np.full_like(rr, np.inf)
        for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
            sin, cos = np.sin(angle), np.cos(angle)
            across = cv2.scaleAdd(rc, -2 * sin * cos, cv2.addWeighted(rr, cos**2, cc, sin**2, 0))
            stroke = _stroke(angle)
            for _ in range(strokes):
                across = cv2.filter2D(across, -1, stroke)
            np.maximum(highest, across, out=highest)
            np.minimum(lowest, across, out=lowest)
        noise = _local_noise(resize(highest - lowest, best.shape), field)
        np.maximum(best, resize(highest, best.shape) / noise, out=best)
    return best


def _stroke(angle: float) -> Array:
    """A kernel that averages 11 pixels along a direction."""
    along = np.linspace(-5, 5, 41)
    rows, cols = (np.rint(5 + along * step(angle)).astype(int) for step in (np.sin, np.cos))
    stroke = np.zeros((11, 11), np.float32)
    np.add.at(stroke, (rows, cols), 1 / len(along))
    return stroke


def _local_noise(response: Array, field: Bools) -> Array:
    """The usual response around each pixel, with the vessels' own capped."""
    sample, inside = response[::4, ::4], field[::4, ::4]
    usual = max(float(np.median(sample[inside])), _LEAST_NOISE) if inside.any() else _LEAST_NOISE
    local = blur(np.where(inside, np.minimum(sample, 2.5 * usual), np.float32(usual)), 8)
    return resize(np.maximum(local**0.8 * usual**0.2, _LEAST_NOISE), response.shape)


def hysteresis(
    strength: Array, field: Bools, *, weak: float, hard: float, least: tuple[float, float] = (0, 0)
) -> Bools:
    """Pixels above the `weak` percentile of the field that connect to one above the `hard`.

    Percentiles alone find vessels in pure noise: `least` gives each threshold a floor.
    """
    low, high = np.maximum(np.percentile(strength[field][::5], [weak, hard]), least).tolist()
    mask: Bools = (strength > low) & field
    pieces = _pieces(mask)
    mask[mask] = np.bincount(pieces, strength[mask] > high)[pieces] > 0
    return mask


def remove_small_pieces(mask: Bools, least_area: float) -> Bools:
    """The mask without its 8-connected pieces of fewer than `least_area` pixels."""
    kept = np.array(mask, bool, order="C")
    pieces = _pieces(kept)
    kept[kept] = (np.bincount(pieces) >= least_area).take(pieces)
    return kept


def _pieces(mask: Bools) -> Array:
    """The connected piece of each pixel that is set."""
    return cv2.connectedComponents(mask.view(np.uint8))[1][mask].astype(np.intp)


def erase_scale_bar(grey: Array) -> Array:
    """Smooth away white marks burnt into a corner: strokes far sharper than the optics allow."""
    erased, side = grey.copy(), max(grey.shape) // 10
    window = 2 * (side // 14) + 1
    ends = slice(None, side), slice(-side, None)
    for corner in (erased[rows, cols] for rows in ends for cols in ends):
        sharp = cv2.morphologyEx(corner, cv2.MORPH_GRADIENT, round_element(3)) > 60
        if np.count_nonzero(sharp & (corner > 235)) >= side // 8:
            marks = cv2.dilate(sharp.astype(np.uint8), round_element(window)) > 0
            corner[marks] = cv2.medianBlur(corner, window)[marks]
    return erased
