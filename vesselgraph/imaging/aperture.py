"""The field of view: the part of a picture that shows the retina."""

from typing import NamedTuple

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools
from vesselgraph.errors import VesselGraphError
from vesselgraph.imaging import borders
from vesselgraph.imaging.shapes import Rim, fit_rim, has_seam, has_several_fields

_SEARCH_PX = 768  # the outline is found on a copy no larger than this
_SMALLEST_PX = 8
_THINNEST_PART = 1 / 64  # of the picture: strokes of text are thinner
_DARKEST_WHITE = 235
_BRIGHTEST_BLACK = 40
_FLAT = 1  # grey levels
_SAME_COLOUR = 5  # grey levels
_MOST_STRETCH = 1.1  # stretched by half, AVR moves by up to 14%; by a tenth, by about 3%
_MOST_OF_MIDDLE = 0.25
_CLEAR_RIM = 0.4  # the share of a circle that must be seen before anything is cut off it
_LARGEST_TAB = 0.01  # cameras mark the top with a tab, which adds this share to the hull at most


class Aperture(NamedTuple):
    """A field of view, with what its outline says of the picture."""

    field: Bools
    stretch: float = 1.0  # the longer axis over the shorter, where the rim is a clear ellipse
    is_several: bool = False  # the picture holds more fields than this one


def find_field(pixels: Array) -> Bools:
    """The field of view of an 8-bit RGB or grey picture, as a convex mask of the picture's size.

    The surround may have any one colour, or be missing, as in a near-infrared frame. Captions,
    borders and a screenshot's window are left out. A wider plain border moves the mask and changes
    nothing else in it. A blank picture has an empty field.
    """
    return find_aperture(pixels).field


def measurable_field(pixels: Array, given: Bools | None = None) -> Bools:
    """The field of view, unless the picture is blank, stretched, or of several eyes.

    A `given` field replaces the one found, and overrules the picture unless it has the same fault.
    """
    if given is not None and given.any():
        step = -(-max(given.shape) // _SEARCH_PX)
        if _fault(_aperture_of(np.ascontiguousarray(given[::step, ::step]))) is None:
            return given
    aperture = find_aperture(pixels)
    field = aperture.field if given is None else given
    if not field.any():
        raise VesselGraphError(
            "this is not a retina: the picture is blank inside its field of view"
        )
    if fault := _fault(aperture):
        raise VesselGraphError(fault)
    return field


def find_aperture(pixels: Array) -> Aperture:
    """The field of `find_field`, and whether the picture is stretched or holds several."""
    field = np.zeros(pixels.shape[:2], bool)
    box, has_rival = borders.find_photograph(pixels)
    picture = pixels[box]
    if min(picture.shape[:2]) < _SMALLEST_PX:
        return Aperture(field)
    shrink = max(1.0, max(picture.shape[:2]) / _SEARCH_PX)
    size = [max(_SMALLEST_PX, round(side / shrink)) for side in picture.shape[1::-1]]
    small = np.atleast_3d(cv2.medianBlur(cv2.resize(picture, size), 5))
    hull, stretch, is_several = _aperture_of(borders.solid(_lit(small), _THINNEST_PART))
    window = field.view(np.uint8)[box]  # written in place, which spares a large picture two copies
    cv2.resize(hull * np.uint8(255), picture.shape[1::-1], dst=window)
    cv2.threshold(window, 127, 1, cv2.THRESH_BINARY, dst=window)
    return Aperture(field, stretch, is_several or has_rival or has_seam(picture))


def field_box(field: Bools) -> tuple[slice, slice]:
    """The rows and columns that a mask spans."""
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(field).view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def _aperture_of(lit: Bools) -> Aperture:
    """The convex hull of the largest piece."""
    hull = np.zeros(lit.shape, np.uint8)
    outline = borders.largest_outline(lit)
    if outline is None:
        return Aperture(hull.view(np.bool_))
    rim = fit_rim(outline, lit.shape)
    if rim and rim.stretch == 1 and rim.seen >= _CLEAR_RIM:
        outline = _without_captions(outline, rim)
    cv2.fillConvexPoly(hull, cv2.convexHull(outline), (1,))
    stretch = rim.stretch if rim else 1.0
    return Aperture(hull.view(np.bool_), stretch, has_several_fields(lit[::4, ::4].copy()))


def _fault(aperture: Aperture) -> str | None:
    if aperture.is_several:
        return "the picture holds two or more fields of view, as of both eyes: crop it to one"
    if aperture.stretch > _MOST_STRETCH:
        return (
            f"the picture looks stretched: its aperture is an ellipse of {aperture.stretch:.2f} "
            "to 1, so widths would depend on direction. Give it in its own proportions"
        )
    return None


def _lit(small: Array) -> Bools:
    """Pixels that differ from the surround, whose level the corners give."""
    channels = list(np.moveaxis(small, 2, 0))
    brightest, darkest = np.maximum.reduce(channels), np.minimum.reduce(channels)
    rows, cols = brightest.shape
    centre = float(np.median(brightest[rows // 4 : -rows // 4 : 4, cols // 4 : -cols // 4 : 4]))
    lower, levels, upper = np.percentile(_corners(brightest), (25, 50, 75), axis=1)
    # The third of four corners: one may hold a caption, or be merely dim.
    black = np.sort(levels)[2]
    has_black_surround = black <= min(_BRIGHTEST_BLACK, centre / 3)
    if len(channels) == 1:  # a near-infrared frame may fade towards its corners; a surround is flat
        has_black_surround &= np.sort(upper - lower)[1] <= _FLAT
    lit: Bools = brightest > (black + max(3, 0.12 * (centre - black)) if has_black_surround else 2)
    if np.sort(np.median(_corners(darkest), axis=1))[1] >= _DARKEST_WHITE:
        lit &= darkest < _DARKEST_WHITE
    elif not has_black_surround and black > 2:
        lit &= ~_plain_surround(small)
    return lit


def _corners(values: Array) -> Array:
    """Four rows of pixels, one from each corner."""
    side = max(2, min(values.shape[:2]) // 24)
    ends = slice(None, side), slice(-side, None)
    patches = np.array([values[rows, cols] for rows in ends for cols in ends])
    return patches.reshape(4, side * side, *values.shape[2:])


def _plain_surround(small: Array) -> Bools:
    """Pixels of the colour that fills three of the corners, if one does."""
    corners = _corners(small)
    colour = np.median(corners, axis=(0, 1))
    is_filled = (np.abs(corners - colour).max(axis=2) <= 2 * _FLAT).mean(axis=1) > 0.9
    if is_filled.sum() < 3:
        return np.zeros(small.shape[:2], bool)
    is_same = cv2.inRange(small, colour - _SAME_COLOUR, colour + _SAME_COLOUR) > 0
    # In one channel, the retina passes through the surround's level along thin bands.
    surround = is_same if len(colour) > 1 else borders.solid(is_same, _THINNEST_PART)
    rows, cols = surround.shape
    # A colour that also fills the middle is the retina's own, in an evenly lit frame.
    fills_middle = surround[rows // 3 : -rows // 3, cols // 3 : -cols // 3].mean() > _MOST_OF_MIDDLE
    return np.zeros_like(surround) if fills_middle else surround


def _without_captions(outline: Array, rim: Rim) -> Array:
    """An outline without what sticks out of a round rim, unless that is only a tab.

    If much of it sticks out, the aperture has another shape, such as two half circles.
    """
    within = outline[rim.reach(outline[:, 0]) < 1.01]
    if len(within) < 0.7 * len(outline):
        return outline
    whole, trimmed = (cv2.contourArea(cv2.convexHull(each)) for each in (outline, within))
    return within if whole > (1 + _LARGEST_TAB) * trimmed else outline
