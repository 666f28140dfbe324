"""Vessel widths read from the photograph, at its full resolution."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import points_along
from vesselgraph.imaging.sections import interpolate

STATION_WIDTHS, STATION_PX = 1.5, 6.0  # the length of vessel that one profile averages
LINES = 4  # across the vessel, in one profile
SIDE_SAMPLES = 18
REACH_WIDTHS, REACH_PX = 1.1, 1.5  # from the centreline
FAINTEST = 0.01  # as a share of the background
PHOTOGRAPH_SHARE = 0.5
# The blur that widens vessels, in wall thicknesses: with this value, blurring a photograph leaves
# its CRAE about the same. A wall no thicker than pixels make it counts as sharp.
BLUR_IN_WALLS, SHARP_WALL_PX = 2.5, 1.25


def measure_widths(
    graph: VesselGraph, pixels: Array, *, share: float = PHOTOGRAPH_SHARE
) -> VesselGraph:
    """Move the graph's widths towards those that an 8-bit image's green channel shows.

    A wall lies where the vessel is half as dark as at its darkest on that side, so a bright
    central reflex does not narrow it; the image's blur is then taken off. The new width is the
    geometric mean of this one, with weight `share`, and the graph's. Where the image shows no
    clear walls, the graph's stays.
    """
    if pixels.shape[:2] != graph.shape:
        raise VesselGraphError(f"the image is {pixels.shape[:2]}, but the graph's {graph.shape}")
    points = _stations(graph)
    if not len(points):
        return graph
    traced = graph.point_widths[points].mean(axis=1)
    steps = (REACH_WIDTHS * traced + REACH_PX) / SIDE_SAMPLES
    samples, walls, clarity = _half_depth(_profiles(graph, pixels, points, steps))
    if not (clarity > 0.5).any():
        return graph
    seen = _deblurred(np.maximum(samples * steps, 0.5), np.median((walls * steps)[clarity > 0.5]))
    corrections = np.log(seen / traced)
    # A width far from the traced one belongs to a neighbour or a lesion.
    weights = clarity * np.clip(3 - 5 * np.abs(corrections), 0, 1)
    factors = np.exp(share * _spread(graph, points[:, LINES // 2], corrections, weights))
    return graph.replace(point_widths=graph.point_widths * factors)


def _stations(graph: VesselGraph) -> Ints:
    """For each profile, the measured points that its lines pass through."""
    sizes = graph.sum_by_segment(graph.point_measured).astype(np.int64)
    lengths = graph.sum_by_segment(np.where(graph.point_measured, graph.point_steps, 0))
    counts = np.ceil(lengths / np.maximum(STATION_WIDTHS * graph.segment_widths, STATION_PX))
    counts = counts.astype(np.int64)
    owners = np.repeat(np.arange(graph.n_segments), counts)[:, None]
    rank = np.arange(len(owners))[:, None] - (np.cumsum(counts) - counts)[owners]
    along = (rank + (np.arange(LINES) + 0.5) / LINES) / counts[owners] * sizes[owners]
    chosen = (np.cumsum(sizes) - sizes)[owners] + along.astype(np.int64)
    points: Ints = np.flatnonzero(graph.point_measured)[chosen]
    return points


def _profiles(graph: VesselGraph, pixels: Array, points: Ints, steps: Floats) -> Array:
    """By side, distance from the centreline and station: the mean brightness."""
    green = np.ascontiguousarray(pixels) if pixels.ndim == 2 else cv2.extractChannel(pixels, 1)
    ahead, behind = points_along(graph, points.T, 2), points_along(graph, points.T, -2)
    # Places are complex numbers, col + row × i, in the single precision that sampling takes.
    coords = graph.point_coords[:, ::-1].astype(np.float32, order="C").view(np.complex64)[:, 0]
    along = coords[ahead] - coords[behind]
    normals = 1j * along * (steps / (np.abs(along) + 1e-9)).astype(np.float32)
    across = np.arange(-SIDE_SAMPLES, SIDE_SAMPLES + 1, dtype=np.float32)[:, None, None]
    places = (coords[points.T] + across * normals).reshape(-1, len(points))
    values = interpolate(green, places.imag, places.real)
    profiles = values.reshape(len(across), LINES, -1).mean(axis=1, dtype=np.float32)
    return np.stack((profiles[SIDE_SAMPLES::-1], profiles[SIDE_SAMPLES:]))


def _half_depth(sides: Array) -> tuple[Floats, Floats, Floats]:
    """The samples between the walls and within one, and how clearly both show, from 0 to 1."""
    inner = SIDE_SAMPLES // 2
    for index in range(inner - 1, 0, -1):  # fill the reflex
        np.minimum(sides[:, index - 1], sides[:, index], out=sides[:, index - 1])
    for index in range(SIDE_SAMPLES):  # pass over darker neighbours
        np.maximum(sides[:, index + 1], sides[:, index], out=sides[:, index + 1])
    background = sides[:, -4:].mean(axis=1, keepdims=True)
    depth = background - sides[:, :1] + 1e-3
    # Counting samples by their darkness averages the wall's place over a range of levels.
    dark = np.clip(1.25 * (background - sides) / depth - 0.125, 0, 1)
    contrast = (depth / (background + 1)).min(axis=(0, 1))
    walls = 1.875 * (dark * (1 - dark)).sum(axis=(0, 1))  # from 25% to 75% on an even slope
    return dark.sum(axis=(0, 1)) - 1.0, walls, np.clip(contrast / FAINTEST - 1, 0, 1)


def _deblurred(widths: Floats, wall: float) -> Floats:
    """Blur adds to a width in quadrature. It is trusted to explain no more than half of it."""
    blur_squared = BLUR_IN_WALLS**2 * max(wall**2 - SHARP_WALL_PX**2, 0)
    return np.sqrt(np.maximum(widths**2 - blur_squared, widths**2 / 4))


def _spread(graph: VesselGraph, points: Ints, values: Floats, weights: Floats) -> Floats:
    """Values at some points, averaged with their neighbours in a segment, for all points."""
    segments = graph.point_segments[points]
    joined = segments[1:] == segments[:-1]
    sums = np.array((values * weights, weights))
    near = 2 * sums
    near[:, 1:] += np.where(joined, sums[:, :-1], 0)
    near[:, :-1] += np.where(joined, sums[:, 1:], 0)
    smooth = near[0] / np.maximum(near[1], 1)
    first, last = np.full(graph.n_segments, -1), np.full(graph.n_segments, -1)
    first[segments[::-1]], last[segments] = points[::-1], points
    owners = graph.point_segments
    held = np.clip(np.arange(graph.n_points), first[owners], last[owners])
    spread: Floats = np.interp(held, points, smooth, left=0)
    return spread
