"""The optic disc."""

import math
from dataclasses import dataclass

import numpy as np

from vesselgraph.arrays import Array, Floats
from vesselgraph.errors import VesselGraphError


@dataclass(frozen=True)
class Disc:
    """The optic disc as a circle, in pixels of the image. Its centre may lie outside the image.

    Parameters
    ----------
    row, col : float
        The centre.
    radius : float

    Examples
    --------
    >>> Disc(260, 88, 40).diameter
    80.0
    """

    row: float
    col: float
    radius: float

    def __post_init__(self) -> None:
        for name in ("row", "col", "radius"):
            object.__setattr__(self, name, float(getattr(self, name)))
        if not (math.isfinite(self.row + self.col + self.radius) and self.radius > 0):
            raise VesselGraphError(f"a disc needs a finite centre and a positive radius: {self}")

    @property
    def diameter(self) -> float:
        """Twice the radius: the unit of names that end in `_dd`."""
        return 2 * self.radius

    def distance(self, coords: Array) -> Floats:
        """Distance in pixels from the centre to each `(row, col)`.

        Parameters
        ----------
        coords : array of shape (..., 2)

        Returns
        -------
        array of shape (...)
        """
        distances: Floats = np.hypot(coords[..., 0] - self.row, coords[..., 1] - self.col)
        return distances
