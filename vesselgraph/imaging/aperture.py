"""The field of view: the part of a picture that shows the retina."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools

_SEARCH_PX = 768  # the outline is found on a copy no larger than this
_DARKEST_WHITE = 235
_BRIGHTEST_BLACK = 40
_FLAT = 1  # grey levels


def find_field(pixels: Array) -> Bools:
    """The field of view of an 8-bit RGB or grey picture, as a convex mask of the picture's size.

    The surround may be black or white, or missing, as in a near-infrared frame. Captions beside
    the field are left out. A wider plain border moves the mask and changes nothing else in it.
    A blank picture has an empty field.
    """
    field = np.zeros(pixels.shape[:2], np.uint8)
    box = _inside_plain_border(pixels)
    picture = np.atleast_3d(pixels[box])
    if min(picture.shape[:2]) >= 8:
        shrink = max(1.0, max(picture.shape[:2]) / _SEARCH_PX)
        size = [max(8, round(side / shrink)) for side in picture.shape[1::-1]]
        small = np.atleast_3d(cv2.medianBlur(cv2.resize(picture, size), 5))
        field[box] = cv2.resize(_largest_hull(_lit(small)), picture.shape[1::-1]) > 127
    return field.view(np.bool_)


def field_box(field: Bools) -> tuple[slice, slice]:
    """The rows and columns that a mask spans."""
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(field).view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def _inside_plain_border(pixels: Array) -> tuple[slice, slice]:
    """Peel off rows and columns of one colour, so that no threshold depends on the border."""
    top, left, (bottom, right) = 0, 0, pixels.shape[:2]
    while top < bottom and left < right:
        if _is_plain(pixels[top, left:right]):
            top += 1
        elif _is_plain(pixels[bottom - 1, left:right]):
            bottom -= 1
        elif _is_plain(pixels[top:bottom, left]):
            left += 1
        elif _is_plain(pixels[top:bottom, right - 1]):
            right -= 1
        else:
            break
    return slice(top, bottom), slice(left, right)


def _is_plain(line: Array) -> bool:
    return bool((line[::32] == line[0]).all() and (line[1:] == line[:-1]).all())


def _lit(small: Array) -> Bools:
    """Pixels that differ from the surround, whose level the corners give."""
    channels = list(np.moveaxis(small, 2, 0))
    brightest, darkest = np.maximum.reduce(channels), np.minimum.reduce(channels)
    rows, cols = brightest.shape
    centre = float(np.median(brightest[rows // 4 : -rows // 4 : 4, cols // 4 : -cols // 4 : 4]))
    # The third of four corners: one may hold a caption, or be merely dim.
    black = _corner_levels(brightest)[2]
    has_black_surround = black <= min(_BRIGHTEST_BLACK, centre / 3)
    if len(channels) == 1:  # a near-infrared frame may fade towards its corners; a surround is flat
        has_black_surround &= _corner_levels(brightest, _spread)[1] <= _FLAT
    lit: Bools = brightest > (black + max(3, 0.12 * (centre - black)) if has_black_surround else 2)
    if _corner_levels(darkest)[1] >= _DARKEST_WHITE:
        lit &= darkest < _DARKEST_WHITE
    return lit


def _spread(patch: Array) -> float:
    return float(np.ptp(np.percentile(patch, (25, 75))))


def _corner_levels(plane: Array, measure: Callable[[Array], Any] = np.median) -> list[float]:
    side = max(2, min(plane.shape) // 24)
    ends = slice(None, side), slice(-side, None)
    return sorted(float(measure(plane[rows, cols])) for rows in ends for cols in ends)


def _largest_hull(lit: Bools) -> Array:
    """The convex hull of the largest solid piece, as 0 and 255."""
    side = 2 * (max(lit.shape) // 128) + 1
    solid = cv2.morphologyEx(lit.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = np.zeros(lit.shape, np.uint8)
    if outlines:
        cv2.fillConvexPoly(hull, cv2.convexHull(max(outlines, key=cv2.contourArea)), (255,))
    return hull
