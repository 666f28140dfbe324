"""Profiles of brightness across vessels, and the width that each seems to have."""

from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Floats, Ints
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.normals import points_along
from vesselgraph.imaging.sections import interpolate

STATION_WIDTHS, STATION_PX = 1.5, 6.0  # the length of vessel that one profile averages
STATION_SHARE = 1 / 150  # of the field's diameter, so that a large image has no more stations
LINES = 4  # across the vessel, in one profile
SIDE_SAMPLES = 18
# From the centreline: some widths, and a margin for the blur in pixels or as a share of the field.
REACH_WIDTHS, MARGIN_PX, MARGIN_SHARE = 1.1, 1.5, 1 / 250
FAINTEST = 0.01  # as a share of the background
SHAPE_OFFSETS = np.linspace(0, 1.05, 8, dtype=np.float32)  # in apparent widths from the middle


class Stations(NamedTuple):
    """Where profiles are read. Places are complex numbers, col + row × i, by line and station."""

    points: Ints  # one for each station
    centres: Array
    normals: Array
    traced: Floats  # the graph's width


class Sections(NamedTuple):
    """What the profile at each station shows. Lengths are in pixels, and include the blur."""

    widths: Floats  # at half the depth
    walls: Floats  # from a quarter of the depth to three quarters
    depths: Floats  # as a share of the background
    clarity: Floats  # how clearly both walls show, from 0 to 1
    shapes: Array  # by side, offset and station: the darkness, as a share of the depth


def place_stations(graph: VesselGraph) -> Stations:
    """Stations at even steps along the measured part of each segment."""
    sizes = graph.sum_by_segment(graph.point_measured).astype(np.int64)
    lengths = graph.sum_by_segment(np.where(graph.point_measured, graph.point_steps, 0))
    shortest = max(STATION_PX, STATION_SHARE * graph.field.diameter_px)
    counts = np.ceil(lengths / np.maximum(STATION_WIDTHS * graph.segment_widths, shortest))
    counts = counts.astype(np.int64)
    owners = np.repeat(np.arange(graph.n_segments), counts)
    rank = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    along = (rank + (np.arange(LINES)[:, None] + 0.5) / LINES) / counts[owners] * sizes[owners]
    chosen = (np.cumsum(sizes) - sizes)[owners] + along.astype(np.int64)
    points = np.flatnonzero(graph.point_measured)[chosen]
    # Sampling takes single precision.
    places = graph.point_coords[:, ::-1].astype(np.float32, order="C").view(np.complex64)[:, 0]
    tangents = places[points_along(graph, points, 2)] - places[points_along(graph, points, -2)]
    normals = 1j * tangents / (np.abs(tangents) + 1e-9)
    traced = graph.point_widths[points].mean(axis=0)
    return Stations(points[LINES // 2], places[points], normals, traced)


def read_sections(grey: Array, stations: Stations, field_px: float) -> Sections:
    """A wall lies where the vessel is half as dark as at its darkest on that side, so a bright
    central reflex does not narrow it."""
    reach = REACH_WIDTHS * stations.traced + max(MARGIN_PX, MARGIN_SHARE * field_px)
    steps = (reach / SIDE_SAMPLES).astype(np.float32)
    across = np.arange(-SIDE_SAMPLES, SIDE_SAMPLES + 1, dtype=np.float32)[:, None, None]
    places = (stations.centres + across * (stations.normals * steps)).reshape(-1, len(steps))
    values = interpolate(grey, places.imag, places.real)
    profiles = values.reshape(len(across), LINES, -1).mean(axis=1, dtype=np.float32)

    sides = _steadily_brighter(np.stack((profiles[SIDE_SAMPLES::-1], profiles[SIDE_SAMPLES:])))
    background = sides[:, -4:].mean(axis=1, keepdims=True)
    depth = background - sides[:, :1] + 1e-3
    # Counting samples by their darkness averages the wall's place over a range of levels.
    dark = np.clip(1.25 * (background - sides) / depth - 0.125, 0, 1)
    before, after = np.maximum(dark.sum(axis=1) - 0.5, 0.25)
    walls = 1.875 * (dark * (1 - dark)).sum(axis=(0, 1))  # exact on an even slope
    contrast = (depth / (background + 1))[:, 0]

    offsets = np.stack((-SHAPE_OFFSETS, SHAPE_OFFSETS))[..., None] * (before + after)
    read = _between_samples(profiles, SIDE_SAMPLES + (after - before) / 2 + offsets)
    return Sections(
        widths=(before + after) * steps,
        walls=walls * steps,
        depths=contrast.mean(axis=0),
        clarity=np.clip(contrast.min(axis=0) / FAINTEST - 1, 0, 1),
        shapes=np.clip((background - read) / depth.mean(axis=0), -1, 2),
    )


def _steadily_brighter(sides: Array) -> Array:
    """By side, distance and station: profiles with the reflex filled and neighbours passed over."""
    for index in range(SIDE_SAMPLES // 2 - 1, 0, -1):
        np.minimum(sides[:, index - 1], sides[:, index], out=sides[:, index - 1])
    for index in range(SIDE_SAMPLES):
        np.maximum(sides[:, index + 1], sides[:, index], out=sides[:, index + 1])
    return sides


def _between_samples(profiles: Array, samples: Array) -> Array:
    """Each station's profile at fractional samples; the last axis of both is the stations."""
    rows = samples.reshape(-1, samples.shape[-1])
    cols = np.broadcast_to(np.arange(rows.shape[1], dtype=np.float32), rows.shape)
    return interpolate(profiles, rows, cols).reshape(samples.shape)
