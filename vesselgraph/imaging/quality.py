"""How well an image shows its vessels."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.imaging.aperture import field_box

FIELD_PX = 448  # every image is judged with its field at this size
VESSEL_SHARE = 0.04  # the darkest ridges, which are the main vessels
MEASURES = ("sharpness", "contrast", "signal_to_noise", "exposure")
EXPOSED = (12, 250)


def image_quality(pixels: Array, field: Bools) -> dict[str, float]:
    """Measures of an 8-bit image's green channel, inside its field, that do not depend on size.

    `sharpness` is the share of the steepest edges' slope that a slight blur takes away.
    `contrast` is the depth of the main vessels as a share of the brightness around them, and
    `signal_to_noise` that depth over the background's spread. `exposure` is the share of the
    field that is neither black nor burnt out.
    """
    box = field_box(field)
    if not field[box].size:
        return dict.fromkeys(MEASURES, 0.0)
    scale = FIELD_PX / max(field[box].shape)
    size = [max(round(scale * side), 1) for side in field[box].shape[::-1]]
    twice = np.atleast_3d(cv2.resize(pixels[box], [2 * side for side in size]))
    green = cv2.extractChannel(twice, twice.shape[2] // 2)
    green = cv2.resize(green, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    shown = cv2.resize(field[box].view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    clear = cv2.erode(shown, np.ones((21, 21), np.uint8), borderValue=(0,)).view(bool)
    if not clear.any():
        return dict.fromkeys(MEASURES, 0.0)
    level = green[clear]
    smooth = cv2.GaussianBlur(green, (0, 0), 1.5)
    around = cv2.GaussianBlur(green, (0, 0), 4)[clear]
    depth = (around - smooth[clear]) / (around + EXPOSED[0])
    ridges = _strongest(depth)
    lower, middle, upper = np.quantile(depth[::5], (0.25, 0.5, 0.75))
    spread = max((upper - lower) / 1.349, 1e-4)  # the standard deviation, were it normal
    return {
        "sharpness": _sharpness(green, smooth, np.flatnonzero(clear)),
        "contrast": float(((around - level) / (around + 1))[ridges].sum() / max(len(ridges), 1)),
        "signal_to_noise": float((depth[ridges] - middle).sum() / max(len(ridges), 1) / spread),
        "exposure": float(np.mean((level > EXPOSED[0]) & (level < EXPOSED[1]))),
    }


def _strongest(values: Array) -> Array:
    return np.flatnonzero(values > np.quantile(values[::5], 1 - VESSEL_SHARE))


def _sharpness(green: Array, smooth: Array, places: Array) -> float:
    def slopes(plane: Array, at: Array) -> Array:
        flat, row = plane.ravel(), plane.shape[1]
        return np.array([flat.take(at + step) - flat.take(at - step) for step in (1, row)])

    edges = places[_strongest((slopes(smooth, places) ** 2).sum(axis=0))]
    blurred, sharp = slopes(smooth, edges), slopes(green, edges)
    # Taken along the blurred slope, noise cancels; in a measure of energy it would pass for detail.
    kept = (blurred**2).sum(axis=0) / np.maximum((blurred * sharp).sum(axis=0), 1e-6)
    return float(np.clip(1 - np.median(kept), 0, 1)) if len(kept) else 0.0
