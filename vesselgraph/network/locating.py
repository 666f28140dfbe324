"""Where the disc and the fovea lie, by the votes of every part of a picture.

Each block of 8×8 pixels points at both landmarks, and says how far off it may be. Vessels converge
on the disc and curve round the fovea, so the votes find them in the dark and outside the field too.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.frame import Frame
from vesselgraph.network.running import outputs, standard_pose
from vesselgraph.network.unet import UNet

# The network's outputs. A vote is an offset in rows and columns, and the log of its likely error.
DISC_VOTE, FOVEA_VOTE, LOG_RADIUS, IS_RETINA, IS_ANGIOGRAM = slice(0, 3), slice(3, 6), 6, 7, 8
# Units, in pixels of the network's input, that keep its outputs near one.
OFFSET_PX, ERROR_PX, RADIUS_PX = 48.0, 12.0, 18.0
LEAST_ERROR_PX = 1.0  # no label is surer
_ROUNDS = 12
_SUREST_SHARE = 0.05  # of the votes: about those within two radii of a landmark


@dataclass(frozen=True)
class Sighting:
    """The network's best guess, however poor. Errors are the likely ones, in disc radii."""

    disc: Disc
    disc_error: float
    fovea: tuple[float, float]
    fovea_error: float
    retina: float  # the probability that the picture shows one
    angiogram: float


def locate(network: UNet, pixels: Array, field: Bools) -> Sighting:
    """Count the votes over an 8-bit RGB or grey picture. Positions are in its pixels."""
    frame = Frame.around(field, network.design.field_px)
    picture, inside = frame.resample(pixels), frame.resample(field) > 127
    pose = standard_pose(picture, inside)
    shape, inside = inside.shape, pose.apply(inside)
    raw = outputs(network, pose.apply(picture), inside).numpy()
    block = 1 << network.design.output_level
    places = block_centres(raw.shape[1:], block)
    cover = cv2.blur(inside.astype(np.float32), (block, block))[tuple(places.astype(int))]
    voting = cover >= cover.max() / 2
    votes, places = raw[:, voting].astype(np.float64), places[:, voting]

    def in_picture(point: Floats) -> tuple[float, float]:
        return frame.locate(*pose.restore_coords(point, shape)[0])

    centre, disc_errors = _consensus(votes[DISC_VOTE], places)
    fovea, fovea_errors = _consensus(votes[FOVEA_VOTE], places)
    radius = RADIUS_PX * np.exp(np.average(votes[LOG_RADIUS], weights=disc_errors**-2))
    return Sighting(
        disc=Disc(*in_picture(centre), radius * frame.scale),
        disc_error=float(np.quantile(disc_errors, _SUREST_SHARE) / radius),
        fovea=in_picture(fovea),
        fovea_error=float(np.quantile(fovea_errors, _SUREST_SHARE) / radius),
        retina=float(expit(votes[IS_RETINA]).mean()),
        angiogram=float(expit(votes[IS_ANGIOGRAM]).mean()),
    )


def block_centres(shape: tuple[int, ...], block: int) -> Floats:
    """The row and the column, in pixels, of the middle of each block."""
    centres: Floats = np.indices(shape, np.float64) * block + (block - 1) / 2
    return centres


def _consensus(votes: Floats, places: Floats) -> tuple[Floats, Floats]:
    """The point that the votes agree on, and each one's own error joined with its miss of it.

    The search starts at the median, so a bright lesion cannot win by its few sure votes.
    """
    targets = places + OFFSET_PX * votes[:2]
    stated = LEAST_ERROR_PX + ERROR_PX * np.exp(votes[2])
    point = np.median(targets, axis=1)
    for _ in range(_ROUNDS):
        errors = np.hypot(stated, np.hypot(*(targets - point[:, None])))
        point = np.average(targets, axis=1, weights=errors**-2)
    return point, errors
