"""Curves that an image's gradient marks out: creases (MLSEC-ST) and edges (Canny)."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.imaging.view import blur


def gradient_directions(image: Array, sigma: float, window: float) -> tuple[Array, Array]:
    """The structure tensor's dominant direction as a unit (row, col) vector that points uphill.

    The gradient is taken at scale `sigma` and its tensor averaged at scale `window`. The vector
    is zero where the image is flat.
    """
    down, right = _gradient(image, sigma)
    doubled = cv2.phase(blur(right**2 - down**2, window), blur(2 * right * down, window))
    sin, cos = np.sin(doubled / 2), np.cos(doubled / 2)
    uphill = np.sign(down * sin + right * cos)
    return uphill * sin, uphill * cos


def creaseness(image: Array, *, sigma: float = 1.5, window: float = 2.0) -> Array:
    """Level set extrinsic curvature, from -2 to 2: positive on ridges, negative in valleys.

    It is minus the divergence of the `gradient_directions`.
    """
    down, right = gradient_directions(image, sigma, window)
    return cv2.add(
        cv2.Sobel(down, -1, 0, 1, ksize=1, scale=-0.5),
        cv2.Sobel(right, -1, 1, 0, ksize=1, scale=-0.5),
    )


def find_creases(image: Array, vessels: Bools, *, sigma: float = 1.5, window: float = 2.0) -> Bools:
    """The ridges of `image` inside `vessels`, two pixels wide. Negate an image with dark vessels.

    Creases stop short of many junctions, which `repair_junctions` restores after tracing.
    """
    ridges: Bools = vessels & (creaseness(image, sigma=sigma, window=window) > 0.4)
    return ridges


def canny_edges(image: Array, region: Bools, *, sigma: float = 1.5) -> tuple[Array, Array]:
    """The Canny edges inside `region`, as `(row, col)`, and the gradient at each.

    The high threshold, and the gradient's unit, is its 85th percentile in the region.
    """
    down, right = _gradient(image, sigma)
    lengths = cv2.magnitude(down, right)[region]
    strong = max(float(np.percentile(lengths[::5], 85)), 1e-4) if len(lengths) else 1.0
    dx, dy = (np.clip(part * (200 / strong), -2e4, 2e4).astype(np.int16) for part in (right, down))
    edges = np.nonzero(region & (cv2.Canny(dx, dy, 100, 200, L2gradient=True) > 0))
    return np.column_stack(edges), np.column_stack([down[edges], right[edges]]) / strong


def _gradient(image: Array, sigma: float) -> tuple[Array, Array]:
    smooth = blur(image.astype(np.float32, copy=False), sigma)
    return cv2.Sobel(smooth, -1, 0, 1, scale=1 / 8), cv2.Sobel(smooth, -1, 1, 0, scale=1 / 8)
