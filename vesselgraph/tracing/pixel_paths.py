"""A skeleton to pixel paths between its tips and forks, with spurs pruned."""

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.kernel import kernel
from vesselgraph.tracing.sampling import Levels, inscribed_radius
from vesselgraph.tracing.thinning import NEIGHBOUR_BITS, Skeleton, neighbour_code, skeleton_of

# A retina has about a thousand tips and forks, and 600 pixels or more for each. Far more is noise,
# which would only waste time. Specks cost less than forks, and a small patch costs nothing.
MAX_NODES, MAX_FORKS = 200_000, 20_000
FEW_NODES, LEAST_PX_PER_NODE = 5_000, 60
# A branch is real once it stands out of its parent by a share of the parent's radius, plus a
# share of the mask's mean width (at least SPUR_PX).
SPUR_RADII = 0.5
SPUR_MEAN_WIDTHS = 0.5
SPUR_PX = 2.0


def _links() -> Array:
    """By code, the neighbours that a path may step to, such that every cycle encloses a hole."""
    x = NEIGHBOUR_BITS
    linked = x.copy()
    linked[1::2] &= ~(x[0::2] | np.roll(x[0::2], -1, axis=0))  # no diagonal beside a side step
    linked[0] &= ~(x[6] & x[7])  # a 2×2 block loses its top edge
    linked[4] &= ~(x[6] & x[5])
    codes: Array = np.packbits(linked, axis=0, bitorder="little")[0]
    return codes


_LINKS = _links()
_DEGREE = NEIGHBOUR_BITS.sum(axis=0)
_FIRST = NEIGHBOUR_BITS.argmax(axis=0)
_BACK = 1 << np.roll(np.arange(8), 4)  # by the way that a step took, the bit of the link back
_NODE, _LONE = 2, 3  # marks in the frame, where other pixels of the skeleton are 1


def trace_paths(skeleton: Skeleton, vessels: Levels, *, prune: bool = True) -> tuple[Floats, Ints]:
    """The `(row, col)` points of all paths, and their offsets. Every path has three or more."""
    frame, pixels = skeleton[:2]
    links, degrees = _linked(skeleton, vessels.values.size)
    nodes = np.count_nonzero(degrees != 2)
    if prune:
        margin = max(SPUR_MEAN_WIDTHS * skeleton.mean_width, SPUR_PX)
        _prune(frame, links, pixels[degrees == 1], skeleton.steps, margin, vessels)
    coords = np.empty((len(pixels) + 6 * nodes + 3 * len(pixels) // 4, 2))
    offsets = np.zeros(2 * nodes + len(pixels) // 4 + 1, np.int64)
    count = _walk(frame, links, pixels, skeleton.steps, coords, offsets)
    return coords[: offsets[count]], offsets[: count + 1]


def refuse_noise(mask: Bools) -> None:
    """Raise VesselGraphError for a mask that tracing would refuse as noise."""
    _linked(skeleton_of(mask), mask.size)


def _linked(skeleton: Skeleton, area_px: int) -> tuple[Array, Ints]:
    """The links of the whole frame, and the number that each pixel of the skeleton has."""
    frame, pixels, stride = skeleton[:3]
    links = np.zeros(len(frame), np.uint8)
    _link(frame, pixels, stride, _LINKS, links)
    degrees = _DEGREE[links[pixels]]
    nodes, forks = np.count_nonzero(degrees != 2), np.count_nonzero(degrees > 2)
    if forks > MAX_FORKS or nodes > min(max(area_px / LEAST_PX_PER_NODE, FEW_NODES), MAX_NODES):
        raise VesselGraphError(
            f"the mask has {nodes:,} tips and forks, and a retina about a thousand: "
            "it looks like noise, not vessels"
        )
    return links, degrees


@kernel
def _link(frame: Array, pixels: Ints, stride: int, allowed: Array, links: Array) -> None:
    for pixel in pixels:
        links[pixel] = allowed[neighbour_code(frame, pixel, stride)]


@kernel
def _prune(
    frame: Array, links: Array, tips: Ints, steps: Ints, margin: float, vessels: Levels
) -> None:
    """Erase spurs, shortest first. Once one goes, its sibling is part of a longer path."""
    stride = steps[6]
    for share in (1.0, 0.3, 0.6, 1.001):
        suspects = 0
        for tip in tips:
            pixel, onward, length = tip, np.int64(links[tip]), 0.0
            while _DEGREE[onward] == 1:
                way = _FIRST[onward]
                pixel += steps[way]
                onward = links[pixel] & ~_BACK[way]
                length += 1 + (0.414 if way % 2 else 0.0)  # odd ways are diagonal
            if onward == 0:
                continue
            radius = inscribed_radius(vessels, pixel // stride - 1, pixel % stride)
            length += inscribed_radius(vessels, tip // stride - 1, tip % stride) - 0.5
            needed = radius * (1 + SPUR_RADII) + margin
            # The first round only lists the suspects.
            if share != 1.0 and length < share * needed:
                while tip != pixel:
                    way = _FIRST[links[tip]]
                    frame[tip] = links[tip] = 0
                    tip += steps[way]
                    links[tip] &= ~_BACK[way]
            elif length < needed:
                tips[suspects] = tip
                suspects += 1
        tips = tips[:suspects]


@kernel
def _walk(
    frame: Array, links: Array, pixels: Ints, steps: Ints, coords: Floats, offsets: Ints
) -> int:
    """Follow and use up every link: first from tips and forks, then around rings."""
    stride = steps[6]
    for pixel in pixels:
        if frame[pixel] and _DEGREE[links[pixel]] != 2:
            frame[pixel] = _NODE if links[pixel] else _LONE
    paths = point = 0
    for rings in (False, True):
        for start in pixels:
            if frame[start] < (1 if rings else _NODE):
                continue
            while links[start] or frame[start] == _LONE:
                lone, frame[start], pixel = frame[start] == _LONE, _NODE, start
                spread = 0.25 if lone else 0.0  # a lone pixel becomes a short line
                row, col = start // stride - 1, start % stride
                coords[point, 0], coords[point, 1] = row, col - spread
                while not lone:
                    way = _FIRST[links[pixel]]
                    links[pixel] &= ~(1 << way)
                    pixel += steps[way]
                    links[pixel] &= ~_BACK[way]
                    rise = (steps[way] + 1) // stride
                    row, col = row + rise, col + steps[way] - rise * stride
                    if frame[pixel] == _NODE:
                        break
                    point += 1
                    coords[point, 0], coords[point, 1] = row, col
                if point == offsets[paths]:
                    point += 1
                    coords[point, 0] = (coords[point - 1, 0] + row) / 2
                    coords[point, 1] = (coords[point - 1, 1] + col + spread) / 2
                coords[point + 1, 0], coords[point + 1, 1] = row, col + spread
                point, paths = point + 2, paths + 1
                offsets[paths] = point
    return paths
