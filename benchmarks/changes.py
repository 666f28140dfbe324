"""Changes to an image that should leave its biomarkers as they are."""

from dataclasses import dataclass

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.graph.optic_disc import Disc


@dataclass(frozen=True)
class Change:
    degrees: float = 0
    scale: float = 1
    mirror: bool = False
    jpeg_quality: int | None = None

    def affine(self, shape: tuple[int, ...]) -> tuple[Array, tuple[int, int]]:
        """The matrix on (col, row), and the width and height of a frame that loses nothing."""
        linear = cv2.getRotationMatrix2D((0, 0), self.degrees, self.scale)[:, :2].round(12)
        linear[:, 0] *= -1 if self.mirror else 1
        old = np.array(shape[1::-1])
        new = np.ceil(np.abs(linear) @ old).astype(int)
        return np.column_stack((linear, (new - 1) / 2 - linear @ (old - 1) / 2)), tuple(new)

    def image(self, pixels: Array) -> Array:
        if self.jpeg_quality:
            options = (cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality)
            return cv2.imdecode(cv2.imencode(".jpg", pixels[..., ::-1], options)[1], 1)[..., ::-1]
        return cv2.warpAffine(pixels, *self.affine(pixels.shape), flags=cv2.INTER_LINEAR)

    def mask(self, mask: Bools) -> Bools:
        """By nearest neighbour, the rougher of the usual ways."""
        plane = np.ascontiguousarray(mask).view(np.uint8)
        return cv2.warpAffine(plane, *self.affine(mask.shape), flags=cv2.INTER_NEAREST) > 0

    def point(self, point: tuple[float, float], shape: tuple[int, ...]) -> tuple[float, float]:
        col, row = self.affine(shape)[0] @ (point[1], point[0], 1)
        return row, col

    def disc(self, disc: Disc, shape: tuple[int, ...]) -> Disc:
        return Disc(*self.point((disc.row, disc.col), shape), disc.radius * self.scale)


CHANGES = {
    "90°": Change(degrees=90),
    "mirror": Change(mirror=True),
    "30°": Change(degrees=30),
    "2× size": Change(scale=2),
}
JPEG = {"JPEG 75": Change(jpeg_quality=75)}
