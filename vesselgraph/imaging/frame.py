"""The working frame: the field of view, cropped and resampled to a method's scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.aperture import field_box

_HALVE_ABOVE = 3  # halving is several times quicker than other reductions, and then loses nothing


@dataclass(frozen=True)
class Frame:
    """Image `(row, col)` = `origin` + `scale` × working `(row, col)`, between pixel centres."""

    box: tuple[slice, slice]
    field_px: float

    @classmethod
    def around(cls, field: Bools, field_px: float) -> Frame:
        """The frame in which the longer side of `field` spans `field_px`."""
        return cls(field_box(field), field_px)

    @property
    def scale(self) -> float:
        return float(max(side.stop - side.start for side in self.box) / self.field_px)

    @property
    def origin(self) -> tuple[float, float]:
        shift = (self.scale - 1) / 2
        return self.box[0].start + shift, self.box[1].start + shift

    def locate(self, row: float, col: float) -> tuple[float, float]:
        """Where a working point lies in the image."""
        top, left = self.origin
        return top + self.scale * row, left + self.scale * col

    def locate_disc(self, disc: Disc) -> Disc:
        return Disc(*self.locate(disc.row, disc.col), disc.radius * self.scale)

    def reduce_disc(self, disc: Disc) -> Disc:
        """Where a disc of the image lies in this frame."""
        row, col = np.subtract((disc.row, disc.col), self.origin) / self.scale
        return Disc(row, col, disc.radius / self.scale)

    def resample(self, pixels: Array) -> Array:
        """An 8-bit picture in this frame. A mask becomes the share covered, of 255."""
        crop, scale, enlarge = pixels[self.box], self.scale, cv2.INTER_CUBIC
        if crop.dtype == bool:
            crop, enlarge = crop * np.uint8(255), cv2.INTER_LINEAR
        while scale > _HALVE_ABOVE:
            crop = cv2.resize(crop, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            scale /= 2
        interpolation = cv2.INTER_AREA if scale > 1 else enlarge
        return cv2.resize(crop, None, fx=1 / scale, fy=1 / scale, interpolation=interpolation)

    def restore(self, plane: Array, shape: tuple[int, int]) -> Array:
        """A working plane at the image's size, zero beyond the field's box."""
        rows, cols = self.box
        shift = (1 / self.scale - 1) / 2
        # Averaging first keeps vessels that are thinner than a pixel of the image.
        sharp = self.scale > 0.75
        restored = np.zeros(shape, plane.dtype)
        restored[self.box] = cv2.warpAffine(
            plane if sharp else cv2.GaussianBlur(plane, (0, 0), 0.27 / self.scale),
            np.array([[1 / self.scale, 0, shift], [0, 1 / self.scale, shift]]),
            (cols.stop - cols.start, rows.stop - rows.start),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return restored
