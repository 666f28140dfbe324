"""How well an image shows its vessels."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.imaging.field import field_box

FIELD_PX = 448  # every image is judged with its field at this size
VESSEL_SHARE = 0.04  # the darkest ridges, which are the main vessels
EXPOSED = (12, 250)


def image_quality(pixels: Array, field: Bools) -> dict[str, float]:
    """Measures of an 8-bit image's green channel, inside its field, that do not depend on size.

    `sharpness` is the depth of the main vessels in a fine band of detail over that in a coarse
    band; `contrast` is their depth as a share of the brightness around them; `exposure` is the
    share of the field that is neither black nor burnt out.
    """
    box = field_box(field)
    if not field[box].size:
        return {"sharpness": 0.0, "contrast": 0.0, "exposure": 0.0}
    scale = FIELD_PX / max(field[box].shape)
    size = [max(round(scale * side), 1) for side in field[box].shape[::-1]]
    twice = np.atleast_3d(cv2.resize(pixels[box], [2 * side for side in size]))
    green = cv2.extractChannel(twice, twice.shape[2] // 2)
    green = cv2.resize(green, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    shown = cv2.resize(field[box].view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    clear = cv2.erode(shown, np.ones((21, 21), np.uint8), borderValue=(0,)).view(bool)
    if not clear.any():
        return {"sharpness": 0.0, "contrast": 0.0, "exposure": 0.0}
    level = green[clear]
    fine, middle, coarse = (
        cv2.GaussianBlur(green, (0, 0), sigma)[clear] for sigma in (0.6, 1.5, 4)
    )
    depth = (coarse - middle) / (coarse + EXPOSED[0])
    vessels = depth >= np.quantile(depth[::4], 1 - VESSEL_SHARE)
    # Signed means, in which noise cancels: it would pass for detail in a measure of energy.
    detail, body = (middle - fine)[vessels].mean(), (coarse - middle)[vessels].mean()
    return {
        "sharpness": float(max(detail, 0) / max(body, 0.1)),
        "contrast": float(((coarse - fine) / (coarse + 1))[vessels].mean()),
        "exposure": float(np.mean((level > EXPOSED[0]) & (level < EXPOSED[1]))),
    }
