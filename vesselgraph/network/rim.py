"""The disc's rim, outlined on a close crop."""

import math

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.network.running import probability_maps
from vesselgraph.network.unet import UNet

_LOOKS = 2  # the second is centred and scaled by the first, which forgets the rough start
_FINEST = 4  # samples to a pixel, each way; more take long and change nothing
_FAINT = 0.1  # the probability at which the outline's soft edge ends


def outline_disc(network: UNet, pixels: Array, field: Bools, rough: Disc) -> Disc | None:
    """The circle with the centre and the area of the disc near `rough`, or None if none shows."""
    design, disc = network.design, rough
    assert design.disc_px, "a network for close crops is scaled by the disc"
    middle = (design.field_px - 1) / 2
    for _ in range(_LOOKS):
        scale = disc.radius / design.disc_px
        picture, inside = close_crop(pixels, field, disc, design.disc_px, design.field_px)
        if not inside.any():
            return None
        chances = probability_maps(network, picture, inside)[0]
        if chances.max() < 0.5:
            return None
        _, patches = cv2.connectedComponents((chances > _FAINT).view(np.uint8))
        largest = 1 + np.bincount(patches.ravel(), chances.ravel())[1:].argmax()
        moments = cv2.moments(chances * (patches == largest))
        area = moments["m00"]
        disc = Disc(
            disc.row + scale * (moments["m01"] / area - middle),
            disc.col + scale * (moments["m10"] / area - middle),
            scale * math.sqrt(area / math.pi),
        )
    return disc


def close_crop(
    pixels: Array, field: Bools, disc: Disc, radius_px: float, side: int
) -> tuple[Array, Bools]:
    """A square picture and its field, with the disc in the middle at a radius of `radius_px`."""
    # Sampled finely and then averaged, so that a large photograph's noise does not alias.
    fine = min(math.ceil(disc.radius / radius_px), _FINEST)
    step = disc.radius / radius_px / fine
    reach = step * (fine * side - 1) / 2
    to_image = np.array([[step, 0, disc.col - reach], [0, step, disc.row - reach]])

    def cropped(plane: Array) -> Array:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        large = cv2.warpAffine(plane, to_image, (fine * side, fine * side), flags=flags)
        return cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)

    return cropped(pixels), cropped(np.ascontiguousarray(field).view(np.uint8)) > 0
