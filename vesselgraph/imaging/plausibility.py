"""Refusing masks and probability maps that cannot be of vessels."""

import cv2
import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.errors import VesselGraphError

SMALL_PATCH_PX = 128 * 128  # anything may fill a patch of this size
_MAX_COVER = 0.8
_COARSE_PX = 512
_ROW_STEP = 17  # a prime, so that it falls in step with no pattern of lines
_BLACK = 0.02  # of certainty: a map's ground is darker, and a photograph's is not
_FAINTEST_RIDGES = 0.3  # of certainty, above an even ground
_WIDEST_VESSEL = 1 / 24  # of the picture
_LEAST_CORRELATION = 0.1  # of neighbouring pixels; lines one pixel wide have over 0.25
_MOST_SPECKLED = 0.25  # the share of neighbouring vessel pixels whose classes differ


def require_vessel_like(values: Array, name: str) -> None:
    """Raise for a mask or a map from 0 to 1 that is inverted, a solid area, or white noise."""
    if values.size <= SMALL_PATCH_PX:
        return
    mask = _coarse(values) > 0.5
    cover = mask.mean()
    if cover > _MAX_COVER:
        raise VesselGraphError(f"{name} covers {cover:.0%} of the image: is the mask inverted?")
    # Vessels cover a tenth of a retina, and at most a quarter of a crop around the disc.
    if cover > 0.3 and _opened(mask.view(np.uint8), 4 * _WIDEST_VESSEL).mean() > cover / 2:
        raise VesselGraphError(
            f"{name} is a solid area over {cover:.0%} of the image, not vessels: "
            "is it the field of view, or a photograph?"
        )
    if _is_scattered(values):
        raise VesselGraphError(f"{name} looks like noise, not vessels: its pixels are scattered")


def require_coherent_classes(artery: Array, vein: Array) -> None:
    """Raise if the class changes from pixel to pixel along the vessels."""
    if artery.size <= SMALL_PATCH_PX:
        return
    classes = (artery[::_ROW_STEP] > 0.5).astype(np.int8) - (vein[::_ROW_STEP] > 0.5)
    pairs = classes[:, 1:] * classes[:, :-1]
    if np.count_nonzero(pairs < 0) > max(50, _MOST_SPECKLED * np.count_nonzero(pairs)):
        raise VesselGraphError(
            "artery and vein look like noise: the class changes from pixel to pixel"
        )


def is_photograph(values: Array, certain: float) -> bool:
    """Whether values have a lit ground from which no ridges stand out, unlike a map of vessels."""
    if values.shape[0] * values.shape[1] <= SMALL_PATCH_PX:
        return False
    grey = np.atleast_3d(_coarse(values)).max(axis=2).astype(np.float32) / certain
    rows, cols = grey.shape
    middle = slice(rows // 4, rows - rows // 4), slice(cols // 4, cols - cols // 4)
    if np.median(grey[middle][::4, ::4]) < _BLACK:
        return False
    ground = _opened(grey, _WIDEST_VESSEL)[middle]
    unevenness = np.ptp(np.quantile(ground, (0.05, 0.95)))
    ridges = np.quantile(grey[middle] - ground, 0.995)
    return bool(ridges < _FAINTEST_RIDGES + 3 * unevenness)


def _coarse(values: Array) -> Array:
    step = -(-max(values.shape[:2]) // _COARSE_PX)
    return values[::step, ::step]


def _opened(plane: Array, share: float) -> Array:
    side = max(3, round(share * max(plane.shape)))
    return cv2.morphologyEx(plane, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))


def _is_scattered(values: Array) -> bool:
    """Whether a set pixel's neighbours are set hardly more often than any pixel."""
    above, here, below = (values[row : len(values) - 2 + row : _ROW_STEP] > 0.5 for row in range(3))
    centres = here[:, 1:-1]
    count = np.count_nonzero(centres)
    if count < max(50, 0.003 * centres.size):  # a few specks are an empty mask
        return False
    neighbours = here[:, 2:], above[:, 1:-1], below[:, 2:], below[:, :-2]
    joined = max(np.count_nonzero(centres & each) for each in neighbours) / count
    cover = count / centres.size
    return bool(joined < cover + _LEAST_CORRELATION * (1 - cover))
