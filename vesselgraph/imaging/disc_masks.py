"""The optic disc from a mask of it."""

import math

import cv2
import numpy as np

from vesselgraph.arrays import MapSource
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.labels import read_mask

_LEAST_ROUNDNESS = 0.4  # the share of its enclosing circle that a disc fills; a tilted one, 0.6


def read_disc(source: MapSource, shape: tuple[int, int]) -> Disc:
    """The circle with the centre and the area of a mask's largest patch, its cup included.

    Parameters
    ----------
    source : path or array
        A mask of the whole disc.
    shape : (rows, cols)
        Of the image that the mask belongs to.

    Returns
    -------
    Disc

    Raises
    ------
    VesselGraphError
        If the mask has another shape, is empty, is not round, or is cut by the image's edge.
    """
    mask = read_mask(source)
    if mask.shape != shape:
        raise VesselGraphError(f"the shapes differ: disc is {mask.shape}, the image is {shape}")
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        raise VesselGraphError("the disc mask is empty")
    outline = max(outlines, key=cv2.contourArea)
    left, top, width, height = cv2.boundingRect(outline)
    if min(left, top) == 0 or top + height == shape[0] or left + width == shape[1]:
        raise VesselGraphError(
            "the disc mask is cut by the image's edge, or inverted: "
            "give the disc as its row, column and radius"
        )
    patch = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], (1,), offset=(-left, -top))
    rows, cols = np.nonzero(patch)
    radius = math.sqrt(len(rows) / math.pi)
    if radius**2 < _LEAST_ROUNDNESS * cv2.minEnclosingCircle(outline)[1] ** 2:
        raise VesselGraphError("the disc mask is not round: is it a mask of something else?")
    return Disc(top + rows.mean(), left + cols.mean(), radius)
