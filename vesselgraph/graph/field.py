"""The field of view, stored as runs of pixels so that a graph stays small."""

from dataclasses import dataclass

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.graph.schema import frozen


@dataclass(frozen=True, eq=False)
class Field:
    """The pixels that show retina.

    `flips` holds the ascending flat indices at which the mask changes value, starting outside.
    `estimated` marks a field that was guessed from the vessels and is on the small side.
    """

    shape: tuple[int, int]
    flips: Ints
    estimated: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "flips", frozen(self.flips, np.int64))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.shape, self.flips, self.estimated)

    @classmethod
    def from_mask(cls, mask: Array, *, estimated: bool = False) -> Field:
        flat = np.asarray(mask, bool).ravel()
        flips = np.flatnonzero(np.diff(flat, prepend=False, append=False))
        return cls((mask.shape[0], mask.shape[1]), flips, estimated)

    @classmethod
    def around(cls, coords: Floats, shape: tuple[int, int]) -> Field:
        """The convex hull of some points, marked as estimated."""
        import cv2

        mask = np.zeros(shape, np.uint8)
        if len(coords):
            cv2.fillConvexPoly(mask, cv2.convexHull(np.rint(coords[:, ::-1]).astype(np.int32)), 1)
        return cls.from_mask(mask.view(bool), estimated=True)

    @property
    def area_px(self) -> int:
        return int((self.flips[1::2] - self.flips[::2]).sum())

    @property
    def diameter_px(self) -> float:
        """The diameter of a circle of the same area."""
        return float(2 * np.sqrt(self.area_px / np.pi))

    def to_mask(self) -> Bools:
        runs = np.diff(self.flips, prepend=0, append=self.shape[0] * self.shape[1])
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(self.shape)

    def contains(self, coords: Floats) -> Bools:
        """Whether each `(row, col)` lies in the field. Nothing beyond the image does."""
        rows, cols = np.rint(coords[..., 0]), np.rint(coords[..., 1])
        framed = (rows >= 0) & (rows < self.shape[0]) & (cols >= 0) & (cols < self.shape[1])
        flat = np.where(framed, rows * self.shape[1] + cols, -1).astype(np.int64)
        inside: Bools = np.searchsorted(self.flips, flat, side="right") % 2 == 1
        return inside

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Field)
            and (self.shape, self.estimated) == (other.shape, other.estimated)
            and np.array_equal(self.flips, other.flips)
        )

    def __repr__(self) -> str:
        return f"Field(area_px={self.area_px}, estimated={self.estimated})"
