"""The grey, field-sized copy of a picture that the classical stages work on."""

from dataclasses import dataclass

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.errors import VesselGraphError
from vesselgraph.imaging.aperture import find_field
from vesselgraph.imaging.frame import Frame

PAPER_SIDE_PX = 496
WORKING_SIDE_PX = 768
_SMALLEST_SIDE_PX = 128


@dataclass(frozen=True, eq=False)
class View:
    """The grey pixels and the field of a picture of `shape`, in a working `frame`.

    Its maps are stretched to fill the frame's box exactly, which `Frame.resample` does not do.
    """

    grey: Array
    field: Bools
    frame: Frame
    shape: tuple[int, int]

    def reduce(self, values: Array) -> Array:
        """A map over the picture, as float32 over the view."""
        return resize(values[self.frame.box].astype(np.float32), self.grey.shape)

    def restore(self, values: Array) -> Array:
        """A map over the view, as float32 over the picture. It is zero beyond the frame."""
        restored, box = np.zeros(self.shape, np.float32), self.frame.box
        restored[box] = resize(values.astype(np.float32), restored[box].shape)
        return restored


def field_view(pixels: Array, field: Bools | None, side: int) -> View:
    """The grey picture inside `field` (found if None), resized to `side` pixels across."""
    grey = to_grey(pixels)
    field = find_field(pixels) if field is None else np.asarray(field, bool)
    if field.shape != grey.shape:
        raise VesselGraphError(f"the field has shape {field.shape}, but the image {grey.shape}")
    frame = Frame.around(field, side)
    extent = field[frame.box].shape
    if max(extent) < _SMALLEST_SIDE_PX or min(extent) < max(extent) / 8:
        raise VesselGraphError(f"the image shows too little retina: its field is {extent} pixels")
    shape = tuple(round(length * side / max(extent)) for length in extent)
    inside = resize(field[frame.box].astype(np.uint8) * 255, shape) > 127
    return View(resize(grey[frame.box], shape), inside, frame, (grey.shape[0], grey.shape[1]))


def to_grey(pixels: Array) -> Array:
    """An 8-bit grey picture as it is, or the green channel of an RGB one."""
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)):
        raise VesselGraphError(
            f"expected 8-bit grey or RGB pixels, as read_image gives them, "
            f"not {pixels.dtype} of shape {pixels.shape}"
        )
    return np.ascontiguousarray(pixels if pixels.ndim == 2 else pixels[..., 1])


def resize(values: Array, shape: tuple[int, ...]) -> Array:
    interpolation = cv2.INTER_AREA if shape[0] < values.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(values, shape[::-1], interpolation=interpolation)


def blur(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def round_element(diameter: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))


def shrink_field(field: Bools, margin: int) -> Bools:
    """The field without its rim. The edge of the frame is no rim."""
    return cv2.erode(field.astype(np.uint8), round_element(2 * margin + 1)) > 0


def fill_surround(grey: Array, field: Bools) -> Array:
    """Carry the field's brightness outwards, so that no filter sees its rim as an edge."""
    if field.all():
        return grey
    coarse = tuple(max(1, side // 8) for side in grey.shape)
    weight = resize(field.astype(np.float32), coarse)
    level = resize(np.where(field, grey, 0).astype(np.float32), coarse)
    near, far = ((blur(level, sigma), blur(weight, sigma)) for sigma in (1.0, 8.0))
    outside = (near[0] + 1e-3 * far[0]) / (near[1] + 1e-3 * far[1] + 1e-12)
    return np.where(field, grey, resize(outside, grey.shape).round().astype(np.uint8))
