"""The colour of a graph's vessels, read from the photograph."""

import cv2
import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.errors import VesselGraphError
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import point_normals
from vesselgraph.imaging.images import ImageSource, read_image
from vesselgraph.labelling.zone import relative_widths, require_disc

# The paper's 3 × 3 window is for DRIVE, whose discs have about this radius in pixels.
PAPER_DISC_RADIUS = 40
# Log odds of artery, per standard deviation, on a long vessel of ordinary size.
RED, GREEN, BLUE, REFLEX = 2.8, 0.8, 0.3, 0.9
# The measured length, in the paper's pixels, at which a segment's colour counts half.
HALF_TRUSTED_LENGTH = 13.0
# The share of a vessel's size that is read from its depth in green: masks often misstate widths.
SIZE_FROM_DEPTH = 0.6
OUTLIER_DEVIATIONS = 5.0
# Sizes over that of the trunks, and their log odds of artery: the largest vessels are veins.
SIZES, SIZE_LOG_ODDS = (0.7, 1.0, 1.5), (0.0, -5.0, -13.0)


def colour_pixels(image: ImageSource, shape: tuple[int, int]) -> Array:
    """The RGB pixels of an image, which must have colour and the graph's shape."""
    pixels = read_image(image).pixels
    if pixels.ndim != 3:
        raise VesselGraphError(
            'the image is grey, and this method tells vessels by colour: use method "auto" or "nir"'
        )
    if pixels.shape[:2] != shape:
        raise VesselGraphError(f"the image is {pixels.shape[:2]}, but the graph's {shape}")
    return pixels


def window_colours(graph: VesselGraph, pixels: Array, points: Ints) -> Floats:
    """The mean RGB in a square around some of the graph's points: 3 × 3 at the paper's scale."""
    side = 3 * require_disc(graph).radius / PAPER_DISC_RADIUS
    reach = min(max(round((side - 1) / 2), 1), max(graph.shape))
    centres = np.rint(graph.point_coords[points]).astype(int).clip(0, np.subtract(graph.shape, 1))
    corners = zip(np.maximum(centres - reach, 0), centres + reach + 1, strict=True)
    means = [pixels[tuple(map(slice, *box, strict=True))].mean(axis=(0, 1)) for box in corners]
    return np.reshape(means, (-1, 3))


def relative_colours(graph: VesselGraph, pixels: Array) -> Floats:
    """How much brighter each segment is, in R, G and B, than a vessel of its size and place.

    Colour is taken along the whole segment, over the background beside it. What size, position
    and the background explain is fitted on this image and removed. The rest is scaled so that the
    three channels add up to the log odds of artery: zero for a segment with nothing to measure.
    """
    looks, lengths = _segment_looks(graph, pixels)
    if not lengths.any():
        return np.zeros((graph.n_segments, 3))
    trust = lengths / (lengths + HALF_TRUSTED_LENGTH)
    seen, depth, background, clipped, place = np.split(looks, [4, 5, 7, 8], axis=1)

    depth = np.maximum(depth[:, 0], 1e-6)
    depth /= np.quantile(depth, 0.95, weights=trust, method="inverted_cdf")
    size = SIZE_FROM_DEPTH * depth + (1 - SIZE_FROM_DEPTH) * relative_widths(graph)
    size = np.minimum(size, 1.5)[:, None]
    local = np.hstack((place, _standardise(background, trust), 3 * clipped))
    causes = np.hstack((np.full_like(size, 10), 20 * size, local * (1.5 * size) ** 1.5))
    scores = _unexplained(seen, causes, trust).clip(-3, 3) * (RED, GREEN, BLUE, REFLEX)
    scores[:, 0] = (scores[:, 0] + scores[:, 3]) * (1 - clipped[:, 0])
    # Thin vessels show little of their own colour. What size tells was removed, so it is put back.
    colours = scores[:, :3] * np.minimum(1.5 * size, 1.25)
    colours[:, :1] += np.interp(size, SIZES, SIZE_LOG_ODDS)
    trusted: Floats = colours * trust[:, None]
    return trusted


def _segment_looks(graph: VesselGraph, pixels: Array) -> tuple[Floats, Floats]:
    """Means along each segment, and the length in the paper's pixels that they rest on.

    The columns are the log contrast in R, G and B, the central reflex in R, the depth in G, the
    log background in R and G, the share where red is clipped, and terms for the place in the field.
    """
    disc = require_disc(graph)
    unit = disc.radius / PAPER_DISC_RADIUS
    stride = max(int(unit), 1)
    radii = disc.distance(graph.point_coords) / disc.radius
    points = np.flatnonzero(graph.point_measured)[::stride]
    coords = _cross_sections(graph, points, unit)
    in_view = graph.field.contains(coords[:, -2:]).all(axis=1) | graph.field.estimated
    points, coords = points[in_view], coords[in_view]
    if not len(points):
        return np.empty((graph.n_segments, 0)), np.zeros(graph.n_segments)

    values = _sample(pixels, coords, unit)
    logs = np.log(values + 4)
    # The darkest sample beside a vessel is often another vessel.
    background = (logs[:, 3:].sum(axis=1) - logs[:, 3:].min(axis=1)) / 3
    centred = coords[:, 0] - coords[:, 0].mean(axis=0)
    down, across = centred.T / (centred.std() + unit)
    looks = (
        *(logs[:, 0] - background).T,
        logs[:, 0, 0] - logs[:, 1:3, 0].mean(axis=1),
        background[:, 1] - logs[:, :3, 1].mean(axis=1),
        *background[:, :2].T,
        values[:, 3:, 0].mean(axis=1) > 250,
        *(down, across, down**2, across**2, down * across, 4 * np.exp(-radii[points] / 2)),
    )
    *sums, counts, lengths = (
        np.bincount(graph.point_segments[points], column, graph.n_segments)
        for column in (*looks, None, graph.point_steps[points] * stride / unit)
    )
    return np.column_stack(sums) / np.maximum(counts, 1)[:, None], lengths.astype(np.float64)


def _cross_sections(graph: VesselGraph, points: Ints, unit: float) -> Floats:
    """For each point: its own position, one in each half of the vessel, and four beside it."""
    normals = point_normals(graph, points, span=max(round(2 * unit), 1))
    widths = np.maximum(graph.point_widths[points, None], 2 * unit)
    offsets = widths * (0, -0.25, 0.25, -0.75, 0.75, -0.75, 0.75)
    offsets += unit * np.array((0, 0, 0, -1.5, 1.5, -3, 3))
    coords: Floats = graph.point_coords[points, None] + offsets[..., None] * normals[:, None]
    return coords


def _sample(pixels: Array, coords: Floats, unit: float) -> Floats:
    """RGB at each `(row, col)`, lightly smoothed in proportion to the image's scale."""
    from scipy.ndimage import map_coordinates

    shrink = min(max(round(unit / 1.5), 1), *pixels.shape[:2])  # whole factors are the quick ones
    small = cv2.resize(pixels, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 0.4 * unit / shrink)
    places = np.moveaxis((coords + 0.5) / shrink - 0.5, -1, 0)
    planes = [
        map_coordinates(plane, places, order=1, mode="nearest") for plane in cv2.split(smooth)
    ]
    return np.stack(planes, axis=-1, dtype=np.float64)


def _unexplained(seen: Floats, causes: Floats, trust: Floats) -> Floats:
    """Standardised residuals of a linear fit, in which lesions and the field's rim count little."""
    weights = trust
    for _ in range(3):
        weighted = causes.T * weights
        # The ridge matters only where a graph has too few segments to fit the local terms.
        fitted = np.linalg.solve(weighted @ causes + 3 * np.eye(causes.shape[1]), weighted @ seen)
        scores = _standardise(seen - causes @ fitted, weights)
        weights = trust / (1 + (np.abs(scores).max(axis=1) / OUTLIER_DEVIATIONS) ** 4)
    return scores


def _standardise(columns: Floats, weights: Floats) -> Floats:
    centred = columns - np.average(columns, axis=0, weights=weights)
    # The floor keeps rounding errors from passing for differences in a flat channel.
    scores: Floats = centred / np.sqrt(np.average(centred**2, axis=0, weights=weights) + 1e-6)
    return scores
