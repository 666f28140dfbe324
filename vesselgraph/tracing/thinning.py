"""Guo and Hall's parallel thinning (1989), on 64 pixels at a time and only where they change."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vesselgraph.arrays import Array, Bools, Ints
from vesselgraph.kernel import kernel

# Neighbour k is bit k of a pixel's code: east first, then anticlockwise.
ROW_STEPS = np.array([0, -1, -1, -1, 0, 1, 1, 1])
COL_STEPS = np.array([1, 1, 0, -1, -1, -1, 0, 1])
NEIGHBOUR_BITS: Bools = (np.arange(256) >> np.arange(8)[:, None]) & 1 == 1


class Skeleton(NamedTuple):
    """One-pixel lines in a flattened frame. Pixel (row, col) is at `(row + 1) * stride + col`.

    The frame has an empty row above and below, and empty columns on the right.
    """

    frame: Array
    pixels: Ints
    stride: int
    mean_width: float  # of the mask that was thinned

    @property
    def steps(self) -> Ints:
        """The flat offset of each neighbour."""
        steps: Ints = ROW_STEPS * self.stride + COL_STEPS
        return steps


def thin(mask: Bools) -> Bools:
    """Thin a mask to 8-connected lines one pixel wide, keeping its components and holes.

    Parameters
    ----------
    mask : bool array of shape (rows, cols)

    Returns
    -------
    bool array of the same shape

    Examples
    --------
    >>> int(thin(np.ones((5, 40), bool))[:, 20].sum())
    1
    """
    (frame, _, stride, _), (height, width) = skeleton_of(mask), mask.shape
    return frame.reshape(-1, stride)[1 : height + 1, :width] > 0


def skeleton_of(mask: Bools) -> Skeleton:
    height, width = mask.shape
    row_words = width // 64 + 1
    packed = np.zeros((height + 3, 8 * row_words), np.uint8)
    packed[1 : height + 1, : (width + 7) // 8] = np.packbits(mask, axis=1, bitorder="little")
    words = packed.view("<u8").ravel()
    busy = np.flatnonzero(words)
    area = int(np.bitwise_count(words[busy]).sum())
    _peel(words, busy, row_words)
    frame, pixels = np.zeros(8 * packed.size, np.uint8), np.empty(area, np.int64)
    pixels = pixels[: _unpack(words, busy, frame, pixels)]
    count = _drop_corners(frame, pixels, 64 * row_words, _REDUNDANT)
    return Skeleton(frame, pixels[:count], 64 * row_words, area / max(count, 1))


def _redundant() -> Array:
    """By code, whether a pixel is no tip and its neighbours hold together without it."""
    sides, corners = NEIGHBOUR_BITS[0::2], NEIGHBOUR_BITS[1::2]
    simple = (~sides & (corners | np.roll(sides, -1, axis=0))).sum(axis=0) == 1
    redundant: Array = (simple & (NEIGHBOUR_BITS.sum(axis=0) >= 2)).astype(np.uint8)
    return redundant


_REDUNDANT = _redundant()


@kernel
def neighbour_code(frame: Array, pixel: int, stride: int) -> int:
    above, below = pixel - stride, pixel + stride
    code: int = (
        frame[pixel + 1]
        | frame[above + 1] << 1
        | frame[above] << 2
        | frame[above - 1] << 3
        | frame[pixel - 1] << 4
        | frame[below - 1] << 5
        | frame[below] << 6
        | frame[below + 1] << 7
    )
    return code


@kernel
def _peel(words: Array, busy: Ints, row: int) -> None:
    """Alternate the two passes until neither removes a pixel. Each bit of a word is one pixel.

    `stirred` holds the last pass in which anything changed beside a word.
    """
    stirred, changes = np.zeros(len(words), np.int64), np.empty((2, len(busy)), np.int64)
    one, top = np.uint64(1), np.uint64(63)
    turn = last_change = 0
    while turn - last_change < 2:
        turn += 1
        count = 0
        for at in busy:
            if turn - stirred[at] > 2:
                continue
            n, here, s = words[at - row], words[at], words[at + row]
            e, w = here >> one | words[at + 1] << top, here << one | words[at - 1] >> top
            ne, nw = n >> one | words[at - row + 1] << top, n << one | words[at - row - 1] >> top
            se, sw = s >> one | words[at + row + 1] << top, s << one | words[at + row - 1] >> top
            # The paper's conditions: one run of neighbours, two or three pairs of them, and the
            # side that this pass peels.
            a, b, c, d = ne | n, nw | w, sw | s, se | e
            p, q, r, t = e | ne, n | nw, w | sw, s | se
            i, j, k, m = a & ~e, b & ~n, c & ~w, d & ~s
            one_run = (i ^ j ^ k ^ m) & ~(i & j | k & m)
            two = ((a | b) & (c | d) | a & b | c & d) & ((p | q) & (r | t) | p & q | r & t)
            four = a & b & c & d & p & q & r & t
            kept = (a | ~se) & e if turn % 2 else (c | ~nw) & w
            removed = here & one_run & two & ~four & ~kept
            changes[0, count], changes[1, count] = at, np.int64(removed)
            count += 1 if removed else 0
        for change in range(count):
            at, last_change = changes[0, change], turn
            words[at] ^= np.uint64(changes[1, change])
            for beside in (at - row, at, at + row):
                stirred[beside - 1] = stirred[beside] = stirred[beside + 1] = turn


@kernel
def _unpack(words: Array, busy: Ints, frame: Array, pixels: Ints) -> int:
    """Set the frame's pixel for each bit, and list it. Gives their number."""
    count = 0
    for at in busy:
        word = words[at]
        while word:
            pixels[count] = 64 * at + np.int64(trailing_zeros(word))
            frame[pixels[count]] = 1
            word &= word - np.uint64(1)
            count += 1
    return count


@kernel
def _drop_corners(frame: Array, pixels: Ints, stride: int, redundant: Array) -> int:
    """Remove what the parallel passes leave at junctions. The survivors move to the front."""
    count, before = len(pixels), -1
    while count != before:  # one removal can make a pixel that was passed already redundant
        count, before = 0, count
        for pixel in pixels[:before]:
            frame[pixel] = 1 - redundant[neighbour_code(frame, pixel, stride)]
            pixels[count] = pixel
            count += frame[pixel]
    return count
