"""Artery, vein and vessel maps of one image."""

from dataclasses import dataclass

from vesselgraph.arrays import Array


@dataclass(frozen=True, eq=False)
class VesselMaps:
    """Three maps of one shape: all bool masks, or all probabilities.

    A crossing is in both `artery` and `vein`. A vessel of unknown class is in `vessels` alone.

    Parameters
    ----------
    artery, vein, vessels : array of shape (rows, cols)
    """

    artery: Array
    vein: Array
    vessels: Array

    @property
    def crossings(self) -> Array:
        """The product of the artery and vein maps."""
        product: Array = self.artery * self.vein
        return product

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of each map."""
        return self.vessels.shape[0], self.vessels.shape[1]

    def __repr__(self) -> str:
        return f"VesselMaps(shape={self.shape}, dtype={self.vessels.dtype})"
