"""The multi-segmentation paper's preprocessing, shared by training and inference."""

import math

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.network.design import Design

_LEAST_CONTRAST = 0.002  # keeps a flat or saturated channel from becoming loud noise


def normalise(picture: Array, field: Bools, design: Design) -> Array:
    """Per channel, subtract a Gaussian blur and divide by the standard deviation of the result.

    The paper takes the deviation over the whole field. With `design.contrast_sigma` it is taken
    nearby, so that a dark or hazy part counts as much as a bright one, and a crop looks the same
    as it does in the whole picture. The surround is kept out of both, and comes out as zero.

    `picture` is 8-bit RGB or grey, with sides that are multiples of `design.stride`. The result
    is float32, with three channels last.
    """
    inside = field.astype(np.float32)
    channels = []
    for channel in cv2.split(picture):
        level = channel * (inside / 255)
        detail = (level - _mean_nearby(level, inside, design.sigma * design.field_px)) * inside
        if design.contrast_sigma is None:
            variance = np.square(detail).sum() / max(inside.sum(), 1)
        else:
            variance = _mean_nearby(detail**2, inside, design.contrast_sigma * design.field_px)
        channels.append(detail / (np.sqrt(variance) + _LEAST_CONTRAST))
    normalised: Array = cv2.merge(channels if len(channels) == 3 else channels * 3)
    return normalised


def _mean_nearby(values: Array, inside: Array, sigma: float) -> Array:
    """A Gaussian mean over the field of `values`, which are zero outside it."""
    step = 2 ** max(0, int(math.log2(sigma / 2)))  # a wide blur needs few samples

    def blurred(plane: Array) -> Array:
        coarse = cv2.resize(plane, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        side = 2 * math.ceil(3 * sigma / step) + 1
        return cv2.GaussianBlur(coarse, (side, side), sigma / step, borderType=cv2.BORDER_CONSTANT)

    return cv2.resize(blurred(values) / np.maximum(blurred(inside), 1e-4), values.shape[::-1])
