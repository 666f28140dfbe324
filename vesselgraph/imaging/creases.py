"""Vessel centrelines as creases of the image seen as a landscape (MLSEC-ST)."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.imaging.view import blur


def structure_tensor(image: Array, sigma: float, window: float) -> tuple[Array, Array, Array]:
    """The gradient at scale `sigma` (row, col), and its tensor averaged at scale `window`.

    The tensor is complex: its angle is twice the dominant gradient's, from the column axis
    towards the row axis, and its size is the difference of the eigenvalues.
    """
    smooth = blur(image.astype(np.float32), sigma)
    down, right = (cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1))
    return down, right, blur(right**2 - down**2, window) + 1j * blur(2 * right * down, window)


def creaseness(image: Array, *, sigma: float = 1.5, window: float = 2.0) -> Array:
    """Level set extrinsic curvature, from -2 to 2: positive on ridges, negative in valleys.

    It is minus the divergence of the unit gradient field, where each gradient is replaced by the
    dominant direction of its structure tensor, turned to point uphill.
    """
    down, right, tensor = structure_tensor(image, sigma, window)
    angle = np.angle(tensor) / 2
    sin, cos = np.sin(angle), np.cos(angle)
    uphill = np.sign(down * sin + right * cos)
    divergence: Array = cv2.Sobel(uphill * sin, -1, 0, 1, ksize=1) + cv2.Sobel(
        uphill * cos, -1, 1, 0, ksize=1
    )
    return -divergence / 2


def find_creases(image: Array, vessels: Bools, *, sigma: float = 1.5, window: float = 2.0) -> Bools:
    """The ridges of `image` inside `vessels`, one pixel wide. Negate an image with dark vessels.

    Creases stop short of most junctions, which `repair_junctions` then restores.
    """
    from skimage.morphology import skeletonize

    ridges: Bools = skeletonize(vessels & (creaseness(image, sigma=sigma, window=window) > 0.4))
    return ridges
