"""Reading a vessel map between its pixels."""

import math
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Floats
from vesselgraph.kernel import kernel, lean_kernel


class Levels(NamedTuple):
    """A mask or a probability map as read-only bytes, so that one compiled kernel serves both."""

    values: Array
    half: float  # the value at a vessel's edge

    @classmethod
    def of(cls, vessel_map: Array) -> Levels:
        if vessel_map.dtype == bool:
            values, half = np.ascontiguousarray(vessel_map).view(np.uint8), 0.5
            if values.max(initial=0) > 1:  # Pillow's bool arrays hold 255 for True
                values = (values > 0).view(np.uint8)
        else:
            values, half = (vessel_map * 255 + 0.5).astype(np.uint8, order="C"), 127.5
        values.flags.writeable = False
        return cls(values, half)

    def at(self, coords: Floats) -> Floats:
        """The probability at each `(row, col)`, interpolated. Beyond the frame it is 0."""
        flat = np.array(coords, np.float64, order="C").reshape(-1, 2)
        return (_sample_all(self.values, flat) / (2 * self.half)).reshape(coords.shape[:-1])


@lean_kernel
def sample(values: Array, row: float, col: float) -> float:
    """Bilinear interpolation; -1 beyond the frame."""
    height, width = values.shape
    if not (-0.5 <= row <= height - 0.5 and -0.5 <= col <= width - 0.5):
        return -1.0
    row, col = max(row, 0.0), max(col, 0.0)
    # Unsigned indices spare the check for negative ones, in the hottest loop of tracing.
    top, left = np.uint64(row), np.uint64(col)
    bottom = min(top + np.uint64(1), np.uint64(height - 1))
    right = min(left + np.uint64(1), np.uint64(width - 1))
    down, across = row - np.int64(top), col - np.int64(left)
    upper: float = values[top, left] * (1 - across) + values[top, right] * across
    lower: float = values[bottom, left] * (1 - across) + values[bottom, right] * across
    return float(upper + (lower - upper) * down)


@lean_kernel
def edge_distance(
    vessels: Levels, row: float, col: float, rise: float, run: float, near: float, far: float
) -> float:
    """How far a ray runs inside the vessel, searched from `near` to `far`.

    The distance is negative where the ray found no edge, or met the frame first.
    """
    (values, half), distance = vessels, near
    inner = sample(values, row + distance * rise, col + distance * run)
    if inner <= half:
        distance, inner = 0.0, sample(values, row, col)
        if inner <= half:
            return -1e-9
    while distance < far:
        outer = sample(values, row + (distance + 1) * rise, col + (distance + 1) * run)
        if outer < 0:
            break
        if outer <= half:
            middle = sample(values, row + (distance + 0.5) * rise, col + (distance + 0.5) * run)
            if middle > half:
                return distance + 0.5 + 0.5 * (middle - half) / (middle - outer)
            return distance + 0.5 * (inner - half) / (inner - middle)
        distance, inner = distance + 1, outer
    return -max(distance, 1e-9)


@lean_kernel
def inscribed_radius(vessels: Levels, row: int, col: int) -> float:
    """The radius of the largest disc around a pixel that stays inside the vessel and the frame."""
    values, half = vessels
    height, width = values.shape
    nearest = (min(row, col, height - 1 - row, width - 1 - col) + 1) ** 2
    ring = 1
    while ring * ring < nearest:
        for along in range(-ring, ring + 1):
            if (
                values[row - ring, col + along] <= half
                or values[row + ring, col + along] <= half
                or values[row + along, col - ring] <= half
                or values[row + along, col + ring] <= half
            ):
                nearest = min(nearest, ring * ring + along * along)
        ring += 1
    return math.sqrt(nearest) - 0.5


@kernel
def _sample_all(values: Array, coords: Floats) -> Floats:
    sampled = np.empty(len(coords))
    for point in range(len(coords)):
        sampled[point] = max(sample(values, coords[point, 0], coords[point, 1]), 0.0)
    return sampled
