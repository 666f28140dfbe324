"""Pixel paths to smooth sub-pixel centrelines, with widths along their normals."""

import math

import numpy as np

from vesselgraph.arrays import Bools, Floats, Ints
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    inward_step,
    source_end,
    target_end,
)
from vesselgraph.kernel import lean_kernel
from vesselgraph.tracing.sampling import Levels, edge_distance, inscribed_radius

# Wiggles shorter than about six times this length are noise of the pixel grid.
SMOOTHING_WIDTHS = 0.6
SMOOTHING_PX = 2.0
TIP, RING = 0.0, -1.0  # in place of a junction's radius

_Sections = tuple[Floats, Bools]  # each point's row, col and width, and whether they were seen


def refine_centrelines(graph: VesselGraph, vessels: Levels, node_radii: Floats) -> VesselGraph:
    """Centre each path between the vessel's edges, smooth it, and measure its widths.

    Points in a junction or at a tip are marked as not measured, and laid on a straight line.
    A tip ends at the centre of its round cap, or at the frame.
    """
    degrees = graph.node_degrees
    end_radii = np.where(degrees >= 3, node_radii, np.where(degrees == 1, TIP, RING))
    profile = np.empty((graph.n_points, 3))
    measured = np.zeros(graph.n_points, bool)
    scratch = np.empty((4, np.diff(graph.offsets).max(initial=0) + 2))
    paths = graph.offsets, graph.point_coords, end_radii[graph.end_nodes]
    _refine(vessels, paths, profile, measured, scratch)
    node_coords = graph.node_coords.copy()
    node_coords[graph.end_nodes] = profile[graph.end_points, :2]
    profile[graph.end_points, :2] = node_coords[graph.end_nodes]
    return graph.replace(
        node_coords=node_coords,
        point_coords=profile[:, :2],
        point_widths=profile[:, 2],
        point_measured=measured,
    )


@lean_kernel
def _refine(
    vessels: Levels,
    paths: tuple[Ints, Floats, Floats],
    profile: Floats,
    measured: Bools,
    scratch: Floats,
) -> None:
    """Fill `profile` with each point's row, col and width."""
    offsets, coords, end_radii = paths
    for segment in range(len(offsets) - 1):
        start, stop = offsets[segment], offsets[segment + 1]
        path, found, valid = coords[start:stop], profile[start:stop], measured[start:stop]
        count = stop - start
        thinnest, widest = 1e9, 0.0
        for quarter in range(1, 4):
            row, col = path[count * quarter // 4, 0], path[count * quarter // 4, 1]
            radius = inscribed_radius(vessels, int(row + 0.5), int(col + 0.5))
            thinnest, widest = min(thinnest, radius), max(widest, radius)
        # Neighbouring cross-sections say the same, and the smoother spans the points between.
        stride = min(int(1 + thinnest / 2), 5, 1 + count // 20)
        _cross_sections(vessels, path, (thinnest, widest), stride, (found, valid))

        source, target = source_end(segment), target_end(segment)
        head = _blurred_points(found, valid, 0, 1, end_radii[source], thinnest)
        tail = _blurred_points(found, valid, count - 1, -1, end_radii[target], thinnest)
        trusted = head + tail + stride <= count
        if not trusted:
            head = tail = 1
        for point in range(count):
            inner = head <= point < count - tail
            valid[point] &= trusted and inner
            weight = 0.05 if inner else 0.0  # of the skeleton's own place, where no edges were seen
            if valid[point]:
                weight = 0.0 if point % stride else stride
            scratch[0, point] = weight + 1e-5
            if not trusted:
                found[point, 0], found[point, 1] = path[point, 0], path[point, 1]
                found[point, 2], scratch[0, point] = 2 * thinnest, 1.0
        _smooth(found, max(SMOOTHING_PX, SMOOTHING_WIDTHS * 2 * thinnest) ** 4, scratch)

        for end, outer, blurred in ((source, 0, head), (target, count - 1, tail)):
            step = inward_step(end)
            anchor = outer + step * blurred
            row, col, width = found[anchor, 0], found[anchor, 1], max(found[anchor, 2], 0.5)
            rise, run = path[outer, 0] - row, path[outer, 1] - col
            if end_radii[end] == TIP and trusted and head + tail + 2 < count:
                rise, run = row - found[anchor + step, 0], col - found[anchor + step, 1]
                norm = math.sqrt(rise * rise + run * run) + 1e-9
                rise, run, far = rise / norm, run / norm, 1.5 * blurred + width
                reach = edge_distance(vessels, row, col, rise, run, 0.0, far)
                reach = max(reach - width / 2 if reach > 0 else -reach, 0.2 * blurred)
                rise, run = rise * reach, run * reach
            for away in range(1, blurred + 1):
                found[anchor - step * away, 0] = row + rise * away / blurred
                found[anchor - step * away, 1] = col + run * away / blurred
                found[anchor - step * away, 2] = width
        for point in range(count):
            found[point, 2] = max(found[point, 2], 0.5)


@lean_kernel
def _cross_sections(
    vessels: Levels, path: Floats, radii: tuple[float, float], stride: int, out: _Sections
) -> None:
    """Centre and width between the two edges, where both are found about as far from the path."""
    (thinnest, widest), (found, valid) = radii, out
    count, reach = len(path), int(2.5 + 1.5 * thinnest)
    near, far, width = max(thinnest - 0.75, 0.0), 2 * widest + 4, 2 * thinnest
    for point in range(count):
        row, col = path[point, 0], path[point, 1]
        if point % stride:
            valid[point] = valid[point - 1]
        else:
            before, after = max(point - reach, 0), min(point + reach, count - 1)
            run, rise = path[before, 0] - path[after, 0], path[after, 1] - path[before, 1]
            norm = 1 / (math.sqrt(rise * rise + run * run) + 1e-9)
            rise, run = rise * norm, run * norm
            left = edge_distance(vessels, row, col, rise, run, near, far)
            right = edge_distance(vessels, row, col, -rise, -run, near, far)
            valid[point] = min(left, right) > 0 and abs(left - right) < 1.5 + 0.3 * (left + right)
            if valid[point]:
                width = left + right
                row, col = row + rise * (left - right) / 2, col + run * (left - right) / 2
        found[point, 0], found[point, 1], found[point, 2] = row, col, width


@lean_kernel
def _blurred_points(
    found: Floats, valid: Bools, end: int, step: int, radius: float, own_radius: float
) -> int:
    """How many points from one end have cross-sections that a junction or the tip distorts."""
    if radius == RING:
        return 0
    blurred = int(own_radius + 1.5) if radius == TIP else int(1.1 * radius + 1.5)
    # The usual width further along: the mean, then the mean without what swells above it.
    usual = 1e9
    for _ in range(2):
        total = number = 1e-9
        for away in range(blurred, min(blurred + int(8 * own_radius) + 10, len(found))):
            width = found[end + step * away, 2]
            if valid[end + step * away] and width <= 1.05 * usual + 0.3:
                total, number = total + width, number + 1
        usual = total / number
    # Beyond the junction's reach, a wide stretch is the vessel's own.
    furthest = 2.5 * blurred
    while blurred < len(found):
        swollen = found[end + step * blurred, 2] > 1.12 * usual + 0.6 and blurred <= furthest
        if valid[end + step * blurred] and not swollen:
            break
        blurred += 1
    return blurred


@lean_kernel
def _smooth(values: Floats, stiffness: float, scratch: Floats) -> None:
    """Whittaker's smoother on three columns in place, with the weights in `scratch[0]`.

    Penalising second differences neither shrinks curves nor bends ends, as a blur would, and
    it spans points without weight. The five-band system is solved by its LDL factors.
    """
    count = len(values)
    weights, near, far, inverse = scratch[0], scratch[1], scratch[2], scratch[3]
    pivot_1 = pivot_2 = near_1 = far_1 = far_2 = 0.0
    for i in range(count):
        # How many second differences open, centre and close at this point: one or none.
        opens, closes = 1.0 if i < count - 2 else 0.0, 1.0 if i > 1 else 0.0
        centres = 1.0 if 0 < i < count - 1 else 0.0
        pivot = weights[i] + stiffness * (opens + 4 * centres + closes)
        pivot -= near_1 * near_1 * pivot_1 + far_2 * far_2 * pivot_2
        inverse[i] = 1 / pivot
        near[i] = (-2 * stiffness * (opens + centres) - near_1 * far_1 * pivot_1) * inverse[i]
        far[i] = stiffness * opens * inverse[i]
        previous, earlier = max(i - 1, 0), max(i - 2, 0)
        for column in range(3):
            values[i, column] = (
                weights[i] * values[i, column]
                - near_1 * values[previous, column]
                - far_2 * values[earlier, column]
            )
        pivot_1, pivot_2, near_1, far_1, far_2 = pivot, pivot_1, near[i], far[i], far_1
    for i in range(count - 1, -1, -1):
        following, later = min(i + 1, count - 1), min(i + 2, count - 1)
        for column in range(3):
            values[i, column] = (
                inverse[i] * values[i, column]
                - near[i] * values[following, column]
                - far[i] * values[later, column]
            )
