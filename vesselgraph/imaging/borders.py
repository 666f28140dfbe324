"""Where a photograph lies within a border, a captioned export or a screenshot."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Bools

Box = tuple[slice, slice]

_COARSE_PX = 256
_EDGE_SAMPLES = 32
_BLACK = 10  # grey levels
_LEAST_STEP = 8  # grey levels
_MOST_OF_AN_EDGE = 0.7
_LUMA = (0.299, 0.587, 0.114)


def find_photograph(pixels: Array) -> tuple[Box, bool]:
    """The box of the largest photograph in a picture, and whether another of like size is left."""
    box = _inside_plain_border(pixels)
    picture = pixels[box]
    if not picture.size:
        return box, False
    taken = _photographed(picture)
    edges = _inside_straight_edges(picture, taken)
    box = _nested(_nested(box, edges), _inside_plain_border(picture[edges]))
    return box, _has_rival(taken, edges, picture.shape)


def solid(mask: Bools, thinnest: float) -> Bools:
    """A mask without what is thinner than a share of its longer side."""
    side = 2 * int(max(mask.shape) * thinnest / 2) + 1
    square = np.ones((side, side), np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square).view(np.bool_)


def largest_outline(mask: Bools) -> Array | None:
    """Every `(col, row)` around a mask's largest piece, as OpenCV's contour."""
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return max(outlines, key=cv2.contourArea, default=None)


def _nested(outer: Box, inner: Box) -> Box:
    rows, cols = (
        slice(around.start + side.start, around.start + side.stop)
        for around, side in zip(outer, inner, strict=True)
    )
    return rows, cols


def _inside_plain_border(pixels: Array) -> Box:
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


def _photographed(pixels: Array) -> Bools:
    """A coarse mask of what a camera took, as against what a program drew.

    Programs draw long runs of one colour, which also pass between lines of text. Black is left out.
    """
    shrink = max(1.0, max(pixels.shape[:2]) / _COARSE_PX)
    size = [max(1, round(side / shrink)) for side in pixels.shape[1::-1]]
    coarse = np.atleast_3d(cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST_EXACT))
    level = np.add.reduce(list(np.moveaxis(coarse.astype(np.int16), 2, 0)))
    drawn = level <= _BLACK * coarse.shape[2]
    run = 2 * (max(size) // 24) + 1
    for axis, shape in ((0, (run, 1)), (1, (1, run))):
        is_same = level == np.roll(level, 1, axis)
        line = np.ones(shape, np.uint8)
        drawn |= cv2.morphologyEx(is_same.view(np.uint8), cv2.MORPH_OPEN, line) > 0
    return solid(~drawn, 1 / 24)


def _inside_straight_edges(pixels: Array, taken: Bools) -> Box:
    """The box out to the first straight edge on each side of the largest piece of `taken`.

    Beyond such an edge lies one colour, give or take text and the noise of compression.
    """
    outline = largest_outline(taken)
    if outline is None:
        return slice(0, pixels.shape[0]), slice(0, pixels.shape[1])
    left, top, width, height = cv2.boundingRect(outline)
    rows = np.array([top, top + height]) * pixels.shape[0] / taken.shape[0]
    cols = np.array([left, left + width]) * pixels.shape[1] / taken.shape[1]
    return _between_edges(pixels, rows, cols), _between_edges(pixels.swapaxes(0, 1), cols, rows)


def _has_rival(taken: Bools, box: Box, shape: tuple[int, ...]) -> bool:
    """Whether half as much was photographed beside `box` as in it, in a picture of `shape`."""
    scale = taken.shape[0] / shape[0]
    beside = taken.copy()
    beside[tuple(slice(int(side.start * scale), int(side.stop * scale) + 1) for side in box)] = (
        False
    )
    # A frame around the box is no piece: only what is broad counts.
    return bool(np.count_nonzero(solid(beside, 1 / 8)) > np.count_nonzero(taken & ~beside) / 2)


def _is_plain(line: Array) -> bool:
    return bool((line[::32] == line[0]).all() and (line[1:] == line[:-1]).all())


def _between_edges(pixels: Array, rows: Array, cols: Array) -> slice:
    """The rows between the edges above and below the middle half of a piece."""
    places = np.linspace(cols[0], cols[1], _EDGE_SAMPLES + 8)[4:-4].astype(int)
    lines = np.ascontiguousarray(np.atleast_3d(pixels[:, places]))
    upper, lower = np.linspace(rows[0], rows[1], 5)[[1, 3]].astype(int).tolist()
    above, below = _lines_to_edge(lines[upper::-1]), _lines_to_edge(lines[lower:])
    return slice(upper + 1 - above, lower + below)


def _lines_to_edge(outwards: Array) -> int:
    steps = np.maximum(outwards[1:], outwards[:-1]) - np.minimum(outwards[1:], outwards[:-1])
    # Counting over all channels is a quick way to rule out nearly every line.
    enough = _MOST_OF_AN_EDGE * _EDGE_SAMPLES
    for inner in np.flatnonzero(np.count_nonzero(steps > _LEAST_STEP, axis=(1, 2)) > enough):
        step, outer = steps[inner].max(axis=1), outwards[inner + 1]
        if np.count_nonzero(step > _LEAST_STEP) > enough:
            # JPEG smears colour across an edge, and keeps brightness sharp.
            level = outer @ _LUMA if outer.shape[1] == len(_LUMA) else outer[:, 0]
            if np.median(np.abs(level - np.median(level))) <= np.median(step) / 12:
                return int(inner) + 1
    return len(outwards)
