"""Thinning that visits only the pixels on a vessel's receding edge (Guo and Hall, 1989)."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Bools, Ints
from vesselgraph.kernel import kernel

# Neighbour k is bit k of a pixel's code: east first, then anticlockwise.
ROW_STEPS = np.array([0, -1, -1, -1, 0, 1, 1, 1])
COL_STEPS = np.array([1, 1, 0, -1, -1, -1, 0, 1])


class Skeleton(NamedTuple):
    """One-pixel lines in a flattened frame that has a margin of one pixel."""

    frame: Array
    pixels: Ints
    stride: int

    @property
    def steps(self) -> Ints:
        """The flat offset of each neighbour."""
        steps: Ints = ROW_STEPS * self.stride + COL_STEPS
        return steps

    def to_mask(self) -> Bools:
        return self.frame.reshape(-1, self.stride)[1:-1, 1:-1] > 0


def thin(mask: Bools) -> Bools:
    """Thin a mask to 8-connected lines one pixel wide, keeping its components and holes."""
    return skeleton_of(mask).to_mask()


def skeleton_of(mask: Bools) -> Skeleton:
    padded = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), bool)
    np.not_equal(mask.view(np.uint8), 0, out=padded[1:-1, 1:-1])
    solid = Skeleton(padded.view(np.uint8).ravel(), np.flatnonzero(padded), padded.shape[1])
    lists = np.empty((2, len(solid.pixels)), np.int64)
    count = _thin(solid.frame, solid.pixels, solid.stride, _REMOVABLE, lists[0], lists[1])
    return solid._replace(pixels=solid.pixels[:count])


def neighbour_bits() -> Bools:
    """Row k says, for each of the 256 codes, whether neighbour k is set."""
    bits: Bools = (np.arange(256) >> np.arange(8)[:, None]) & 1 == 1
    return bits


def _removable() -> Array:
    """By code, the pixels to remove in each of the two passes, and then in the clean-up."""
    x = neighbour_bits()
    sides, corners, next_sides = x[0::2], x[1::2], np.roll(x[0::2], -1, axis=0)
    simple = (~sides & (corners | next_sides)).sum(axis=0) == 1
    spread = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    peelable = simple & (spread >= 2) & (spread <= 3)
    first = peelable & ~((x[1] | x[2] | ~x[7]) & x[0])
    second = peelable & ~((x[5] | x[6] | ~x[3]) & x[4])
    return np.array([first, second, simple & (x.sum(axis=0) >= 2)], np.uint8)


_REMOVABLE = _removable()


@kernel
def neighbour_code(frame: Array, pixel: int, stride: int) -> int:
    above, below = pixel - stride, pixel + stride
    code: int = (
        (frame[np.uint64(pixel + 1)] & 1)
        | (frame[np.uint64(above + 1)] & 1) << 1
        | (frame[np.uint64(above)] & 1) << 2
        | (frame[np.uint64(above - 1)] & 1) << 3
        | (frame[np.uint64(pixel - 1)] & 1) << 4
        | (frame[np.uint64(below - 1)] & 1) << 5
        | (frame[np.uint64(below)] & 1) << 6
        | (frame[np.uint64(below + 1)] & 1) << 7
    )
    return code


@kernel
def _thin(
    frame: Array, pixels: Ints, stride: int, removable: Array, edge: Ints, doomed: Ints
) -> int:
    """Thin `frame` in place, and move the surviving `pixels` to the front. Returns their count.

    A frame value of 1 is a vessel pixel at rest, and 3 one that is on the edge list.
    """
    count = 0
    for pixel in pixels:
        if not frame[pixel - 1] & frame[pixel + 1] & frame[pixel - stride] & frame[pixel + stride]:
            frame[pixel], edge[count] = 3, pixel
            count += 1
    turn = idle = 0
    while idle < 2:
        kept = removed = 0
        for index in range(count):
            # Written without branches, which would be mispredicted half the time.
            pixel = edge[index]
            remove = np.int64(removable[turn, neighbour_code(frame, pixel, stride)])
            edge[kept] = doomed[removed] = pixel
            kept, removed = kept + 1 - remove, removed + remove
        count = kept
        for index in range(removed):
            pixel = doomed[index]
            frame[pixel] = 0
            for neighbour in (pixel - stride, pixel - 1, pixel + 1, pixel + stride):
                if frame[np.uint64(neighbour)] == 1:
                    frame[np.uint64(neighbour)], edge[count] = 3, neighbour
                    count += 1
        turn, idle = 1 - turn, 0 if removed else idle + 1
    count = 0
    for pixel in pixels:
        if frame[pixel]:
            frame[pixel] = 1 - removable[2, neighbour_code(frame, pixel, stride)]
            pixels[count] = pixel
            count += frame[pixel]
    return count
