"""Whether a user's masks and disc belong to the photograph that came with them."""

from collections.abc import Mapping

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.optic_disc import Disc
from vesselgraph.imaging.aperture import field_box

_FIELD_PX = 512
_RIM_PX = 10
_DARK = 12  # grey levels, added to a brightness so that noise on black has no contrast
_FAINTEST_VESSELS = 0.025  # the depth of the darkest ridges, as a share of the brightness
_LEAST_OUTLINE = 0.01  # of the field's pixels: a few vessels could miss by chance
# The share of a mask on ridges is 0.5 by chance. Marked vessels give over 0.8, though the faint
# arteries of one picture give only 0.57.
_LEAST_ON_RIDGES, _LEAST_OF_A_CLASS = 0.6, 0.54
_BRIGHT_VESSELS = 0.3  # below this share a mask lies on bright ridges, as in an angiogram
# How many times darker than veins arteries may look. Marked ones give at most 0.8.
_DARKEST_ARTERIES = 1.2


class Evidence:
    """A photograph with its field at a small standard size, to hold masks and discs against."""

    def __init__(self, pixels: Array, field: Bools) -> None:
        self.box = field_box(field)
        extent = field[self.box].shape
        self.scale = _FIELD_PX / max(extent)
        self.size = [max(1, round(self.scale * side)) for side in extent[::-1]]
        twice = cv2.resize(pixels[self.box], [2 * side for side in self.size])
        small = cv2.resize(twice, self.size, interpolation=cv2.INTER_AREA)
        self.channels = [
            _blur(each, 0.8) for each in cv2.split(small)[:2]
        ]  # red and green, or grey
        rim = np.ones((2 * _RIM_PX + 1,) * 2, np.uint8)
        self.inside = cv2.erode(self._reduce(field).view(np.uint8), rim, borderValue=(0,)) > 0
        around = _blur(self.channels[-1], 4)
        self.ridges = (around - self.channels[-1]) / (around + _DARK)

    def require_masks_fit(self, maps: Mapping[str, Array]) -> None:
        """Raise if masks miss the vessels, or their classes are swapped.

        A photograph that shows no vessels, or a mask of only a few, is no evidence either way.
        """
        sample = self.ridges[self.inside][::5]
        if not sample.size or np.quantile(sample, 0.98) < _FAINTEST_VESSELS:
            return
        masks = {name: self._reduce(values) & self.inside for name, values in maps.items()}
        vessels = np.logical_or.reduce(list(masks.values()))
        on_ridge = self.ridges > np.median(sample)
        if self._misses(vessels, on_ridge, _LEAST_ON_RIDGES):
            raise _astray("the mask")
        for name, mask in masks.items():
            if self._misses(mask, on_ridge, _LEAST_OF_A_CLASS):
                raise _astray(f"the {name} mask")
        if "artery" in masks and "vein" in masks and on_ridge[vessels].sum() > vessels.sum() / 2:
            self._require_darker_veins(masks["artery"], masks["vein"], vessels)

    def require_disc_fits(self, given: Disc, found: Disc) -> None:
        """Raise if a disc is `found` with row and column exchanged, or lies on bare retina.

        Any other disc is taken as a correction of what was found.
        """
        apart, if_exchanged = found.distance(
            np.array([[given.row, given.col], [given.col, given.row]])
        )
        where = (
            f"the disc was given at row {given.row:.0f}, column {given.col:.0f}, but the "
            f"photograph shows it at row {found.row:.0f}, column {found.col:.0f}"
        )
        if apart > found.radius / 2 and if_exchanged < min(found.radius, apart / 3):
            raise VesselGraphError(f"{where}: give it as (row, col), not (x, y)")
        is_elsewhere = apart > found.radius + given.radius
        if (
            is_elsewhere
            and self._vessels_at(given, found.radius) < self._vessels_at(found, found.radius) / 3
        ):
            raise VesselGraphError(f"{where}: is it another picture's, or of another size?")

    def _reduce(self, values: Array) -> Bools:
        plane = values[self.box].view(np.uint8) if values.dtype == bool else values[self.box]
        return cv2.resize(plane, self.size, interpolation=cv2.INTER_NEAREST_EXACT) > 0.5

    def _is_ample(self, mask: Bools) -> bool:
        if max(cv2.boundingRect(mask.view(np.uint8))[2:]) < _FIELD_PX / 4:
            return False
        outline = mask.view(np.uint8) > cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8))
        return bool(np.count_nonzero(outline) > _LEAST_OUTLINE * np.count_nonzero(self.inside))

    def _misses(self, mask: Bools, on_ridge: Bools, least: float) -> bool:
        return self._is_ample(mask) and bool(_BRIGHT_VESSELS < on_ridge[mask].mean() < least)

    def _require_darker_veins(self, artery: Bools, vein: Bools, vessels: Bools) -> None:
        classes = artery & ~vein, vein & ~artery
        if not all(map(self._is_ample, classes)):
            return
        ground = self.inside & ~vessels
        weight = _blur(ground, 6) + 1e-6
        ratios = []
        for channel in self.channels:
            around = _blur(channel * ground, 6) / weight
            depth = (around - channel) / (around + _DARK)
            arteries, veins = (max(np.quantile(depth[mask], 0.8), 0.005) for mask in classes)
            ratios.append(arteries / veins)
        if np.log(ratios).mean() > np.log(_DARKEST_ARTERIES):
            raise VesselGraphError(
                "artery and vein look swapped: in the photograph the arteries are the darker. "
                "Labels that cv2.imread has read are BGR; give the file or RGB"
            )

    def _vessels_at(self, disc: Disc, radius: float) -> float:
        """The strength of the ridges around a disc's centre; 0 outside the field."""
        row, col = (np.array([disc.row, disc.col]) - [side.start for side in self.box]) * self.scale
        near = Disc(row, col, 1).distance(np.moveaxis(np.indices(self.inside.shape), 0, 2))
        window = (near < radius * self.scale) & self.inside
        return float(np.quantile(self.ridges[window], 0.9)) if window.any() else 0.0


def _blur(plane: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma)


def _astray(what: str) -> VesselGraphError:
    return VesselGraphError(
        f"{what} does not lie on the photograph's vessels: is it another picture's, shifted, or "
        "not turned with the photograph's EXIF orientation?"
    )
