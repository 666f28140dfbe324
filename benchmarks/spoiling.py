"""A photograph made as poor as a clinic's, in one fixed way."""

import cv2
import numpy as np

from vesselgraph.arrays import Array
from vesselgraph.imaging.aperture import field_box, find_field

BLUR = 1 / 500  # the Gaussian's σ, over the field's width
HAZE, HAZE_COLOUR = 0.4, (150, 130, 115)  # the share of the light that is scattered
LIGHT = 0.5
NOISE = 1.0  # grey levels, since no camera's dark picture is smooth


def spoiled(pixels: Array) -> Array:
    """An 8-bit RGB photograph blurred, hazed and darkened, with its surround kept black."""
    field = find_field(pixels)
    sigma = BLUR * max(field[field_box(field)].shape)
    inside = field.astype(np.float32)[..., None]
    cover = cv2.GaussianBlur(inside, (0, 0), sigma)[..., None]
    light = cv2.GaussianBlur(pixels * inside, (0, 0), sigma) / (cover + 1e-4)
    light = LIGHT * ((1 - HAZE) * light + HAZE * np.float32(HAZE_COLOUR))
    light += NOISE * np.random.default_rng(0).standard_normal(inside.shape, np.float32)
    return (light * inside).round().clip(0, 255).astype(np.uint8)
