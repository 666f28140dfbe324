"""One standard pose for a mask, its quarter turns and its mirror images.

Thinning peels one side of a vessel before the other, so a mirrored mask gives a slightly different
skeleton. Tracing every mask in its standard pose makes all eight poses give one graph.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools, Floats
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.scene import Scene

_FLIP_CODES = {(True, False): 0, (False, True): 1, (True, True): -1}  # OpenCV's


class Pose(NamedTuple):
    """The flips, and then the transposition, that bring an image into the standard pose."""

    flip_rows: bool
    flip_cols: bool
    transpose: bool

    @classmethod
    def of(cls, mask: Bools) -> Pose:
        """In the standard pose a mask spreads most along the rows, and is skewed to both ends."""
        plane = np.ascontiguousarray(mask).view(np.uint8)
        (row_spread, row_skew), (col_spread, col_skew) = (
            _moments(cv2.reduce(plane, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel())
            for axis in (1, 0)
        )
        return cls(row_skew < 0, col_skew < 0, row_spread > col_spread)

    def apply(self, plane: Array) -> Array:
        """A mask, a map or a picture in the standard pose."""
        moved: Array = np.ascontiguousarray(plane.view(np.uint8) if plane.dtype == bool else plane)
        if self.flip_rows or self.flip_cols:
            moved = cv2.flip(moved, _FLIP_CODES[self.flip_rows, self.flip_cols])
        return (cv2.transpose(moved) if self.transpose else moved).view(plane.dtype)

    def inverse(self) -> Pose:
        """The pose whose `apply` undoes this one's."""
        return Pose(self.flip_cols, self.flip_rows, True) if self.transpose else self

    def restore_coords(self, coords: Floats, shape: tuple[int, ...]) -> Floats:
        """Move rows and columns from the standard pose back into an image of `shape`."""
        rows, cols = coords.T[::-1] if self.transpose else coords.T
        rows = shape[0] - 1 - rows if self.flip_rows else rows
        return np.column_stack((rows, shape[1] - 1 - cols if self.flip_cols else cols))

    def restore(self, graph: VesselGraph, scene: Scene) -> VesselGraph:
        """Move a graph that was traced in the standard pose into the scene's own."""
        return graph.replace(
            scene=scene,
            node_coords=self.restore_coords(graph.node_coords, scene.shape),
            point_coords=self.restore_coords(graph.point_coords, scene.shape),
        )


def _moments(counts: Array) -> tuple[float, float]:
    """The second and third central moments of a histogram."""
    places = np.arange(len(counts), dtype=np.float64)
    places -= places @ counts / max(counts.sum(), 1)
    weighted = places * places * counts
    return float(weighted.sum()), float(weighted @ places)
