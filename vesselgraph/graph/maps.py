"""Artery, vein and vessel maps of one image."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class VesselMaps:
    """Three maps of one shape: all bool masks, or all probabilities.

    A crossing is in both `artery` and `vein`. A vessel of unknown class is in `vessels` alone.
    """

    artery: NDArray[Any]
    vein: NDArray[Any]
    vessels: NDArray[Any]

    @property
    def crossings(self) -> NDArray[Any]:
        """The product of the artery and vein maps."""
        product: NDArray[Any] = self.artery * self.vein
        return product

    @property
    def shape(self) -> tuple[int, int]:
        return self.vessels.shape[0], self.vessels.shape[1]

    def __repr__(self) -> str:
        return f"VesselMaps(shape={self.shape}, dtype={self.vessels.dtype})"
