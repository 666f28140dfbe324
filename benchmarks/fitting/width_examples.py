"""Examples for the width estimator: the same stations in a sharp picture and in worse ones."""

import contextlib
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import cKDTree

import vesselgraph as vg
from vesselgraph.graph.codes import ARTERY, VEIN
from vesselgraph.tracing.calibre import green_of
from vesselgraph.tracing.cross_sections import LINES, Stations, place_stations, read_sections
from vesselgraph.tracing.deblurring import Evidence, gather

LARGEST_FIELD_PX = 1500  # pictures are reduced to this before they are degraded
MOST_STATIONS, FEWEST_SEGMENTS = 1200, 30  # of one picture
HEAVIEST_BLUR = 1 / 300  # of the field
DARK = 12  # the surround, which no veil covers
# In thousandths of the field. HRF's optics resolve vessels above the second width. Below the first,
# its labels know better.
THIN, RESOLVED = 3.5, 6.0


class View(NamedTuple):
    """One picture of a subject's vessels, by station. Widths are logarithms, at one scale."""

    evidence: Evidence
    apparent: np.ndarray
    segments: np.ndarray
    labels: np.ndarray
    partners: np.ndarray  # the same place among the first view's stations, or -1


class Subject(NamedTuple):
    """The first view is the best. Without `truth`, the estimate from it is the others' aim."""

    views: list[View]
    truth: np.ndarray | None


def photographed(case, graph, copies, traced_copies, rng, *, labelled):
    """A photograph and degraded copies. Most keep its centrelines, since tracing is slow."""
    pixels, field_px = case.image(), graph.field.diameter_px
    stations = place_stations(graph)
    segments = graph.point_segments[stations.points]
    truth = _truth(case, graph, stations, green_of(pixels)) if labelled else None
    views = [_traced_view(graph, pixels, 1.0, np.arange(len(segments)))]
    base_scale = min(LARGEST_FIELD_PX / field_px, 1)
    base = _resized(pixels, base_scale)
    for _ in range(copies):
        picture, scale, blur = _degraded(green_of(base), field_px * base_scale, rng)
        scale *= base_scale
        kept = _still_traced(stations, segments, blur / HEAVIEST_BLUR, rng)
        moved = _retraced(stations, kept, scale, blur * field_px, rng)
        sections = read_sections(picture, moved, field_px * scale)
        labels = graph.segment_labels[segments[kept]]
        views.append(_view(sections, scale, segments[kept], labels, kept))
    for _ in range(traced_copies):
        picture, scale, _ = _degraded(base, field_px * base_scale, rng)
        scale *= base_scale
        with contextlib.suppress(vg.VesselGraphError):
            if (other := vg.analyze(picture)).n_segments >= FEWEST_SEGMENTS:
                places = (other.point_coords[place_stations(other).points] + 0.5) / scale - 0.5
                views.append(_traced_view(other, picture, scale, _partners(graph, places)))
    return Subject(views, truth)


def repeated(shots):
    """Photographs of one eye, as (case, graph); None if they cannot be aligned."""
    (case, graph), *others = sorted(shots, key=lambda shot: -shot[1].scene.quality["sharpness"])
    views = [_traced_view(graph, case.image(), 1.0, np.arange(len(place_stations(graph).points)))]
    for case, other in others:
        with contextlib.suppress(vg.VesselGraphError):
            alignment = vg.align(graph, other)
            places = alignment.transform(other.point_coords[place_stations(other).points])
            scale = 1 / alignment.scale
            views.append(_traced_view(other, case.image(), scale, _partners(graph, places)))
    return Subject(views, None) if len(views) > 1 else None


def rendered(rng):
    """A few straight vessels of known width, with flat or round profiles."""
    fine, rows, room = 8, 96, 100
    count, widest = rng.integers(1, 13), rng.uniform(5, 24)
    widths = widest * np.exp(-rng.uniform(0, rng.uniform(0, 1.4), count))
    across = (np.arange(room * fine) + 0.5) / fine - 0.5
    centres = room / 2 + rng.uniform(0, 1, count)
    depth, fading, reflex = rng.uniform(0.1, 0.6), rng.choice((0, 1)), rng.choice((0, 0, 0.3, 0.6))
    power = rng.choice((0, 0, 0.3, 0.5))  # of the chord through a cylinder
    places = 2 * (across - centres[:, None]) / widths[:, None]
    dark = np.where(np.abs(places) < 1, np.maximum(1 - places**2, 1e-9) ** power, 0)
    truth = (dark > 0.5).sum(axis=1) / fine
    dark -= reflex * np.exp(-0.5 * (places / 0.2) ** 2)
    depths = depth * rng.uniform(0.7, 1, count) * (widths / widest) ** (0.7 * fading)
    line = gaussian_filter1d((1 - depths[:, None] * dark).ravel(), fine * rng.uniform(0.3, 3.5))
    line = rng.uniform(80, 200) * line.reshape(-1, fine).mean(axis=1)
    picture = _noisy(np.tile(line, (rows, 1)), rng.uniform(0, 2), rng)
    segments = np.repeat(np.arange(count), rows // 8)
    down = np.tile(np.arange(0, rows, 8), count) + 2 * np.arange(LINES)[:, None]
    places = ((centres + room * np.arange(count))[segments] + 1j * down).astype(np.complex64)
    traced = np.maximum(truth, 3)[segments] * rng.uniform(0.85, 1.3)
    stations = Stations(segments, places, np.ones_like(places), traced)
    sections = read_sections(picture, stations, rng.uniform(100, 1500))
    labels = np.where(segments % 2, ARTERY, VEIN)
    return Subject([_view(sections, 1.0, segments, labels, segments)], np.log(truth))


def _truth(case, graph, stations, green):
    """The apparent widths of wide vessels, and the labels' of thin ones; NaN off the labels."""
    reference, field_px = case.graph(), graph.field.diameter_px
    measured = reference.point_measured
    distances, nearest = cKDTree(reference.point_coords[measured]).query(
        graph.point_coords[stations.points]
    )
    drawn = np.log(reference.point_widths[measured][nearest])
    drawn[distances > stations.traced / 2 + 1] = np.nan
    seen = np.log(read_sections(green, stations, field_px).widths)
    resolved = np.interp(1000 * stations.traced / field_px, (THIN, RESOLVED), (0, 1))
    drawn += np.nanmedian((seen - drawn)[resolved == 1])
    return np.where(np.abs(seen - drawn) < 0.3, drawn + resolved * (seen - drawn), drawn)


def _view(sections, scale, segments, labels, partners):
    partners = np.where(sections.clarity > 0, partners, -1)
    return View(gather(sections), np.log(sections.widths / scale), segments, labels, partners)


def _traced_view(graph, pixels, scale, partners):
    stations = place_stations(graph)
    sections = read_sections(green_of(pixels), stations, graph.field.diameter_px)
    segments = graph.point_segments[stations.points]
    return _view(sections, scale, segments, graph.segment_labels[segments], partners)


def _partners(graph, places):
    """The graph's station nearest to each place, if that lies on the same vessel."""
    stations = place_stations(graph)
    distances, nearest = cKDTree(graph.point_coords[stations.points]).query(places)
    return np.where(distances < graph.field.diameter_px / 200, nearest, -1)


def _still_traced(stations, segments, blurred, rng):
    """A network misses the thinnest vessels, and more of them in a blurred picture."""
    logs = np.log(stations.traced) + rng.normal(0, 0.15, segments.max() + 1)[segments]
    lost = rng.uniform(0, 0.35) + rng.uniform(0, 0.5) * blurred
    kept = np.flatnonzero(logs >= np.quantile(logs, lost))
    return kept[np.argsort(rng.random(segments.max() + 1)[segments[kept]])][:MOST_STATIONS]


def _retraced(stations, kept, scale, blur_px, rng):
    """With errors in the traced widths, so that the estimator cannot lean on those."""
    points, centres, normals, traced = (values[..., kept] for values in stations)
    traced = np.hypot(traced, rng.uniform(0, 2) * blur_px)
    traced *= scale * np.exp(rng.normal(rng.normal(0, 0.1), 0.1, len(traced)))
    centres = (centres + (0.5 + 0.5j)) * scale - (0.5 + 0.5j)
    return Stations(points, centres.astype(np.complex64), normals, traced)


def _degraded(pixels, field_px, rng):
    """Blurred, veiled, shrunk, sharpened, noisy and compressed; its scale; and its blur."""
    scale = min(np.exp(rng.uniform(np.log(350), np.log(2500))) / field_px, 1)
    picture = _resized(pixels, scale).astype(np.float32)
    inside = np.atleast_3d(picture).max(axis=2) > DARK
    share = rng.uniform(0.02, 1) * HEAVIEST_BLUR
    blur = share * field_px * scale
    if rng.random() < 0.3 and blur > 1:  # out of focus
        offsets = np.arange(-np.ceil(2 * blur), np.ceil(2 * blur) + 1)
        spot = np.clip(2 * blur + 0.5 - np.hypot(offsets, offsets[:, None]), 0, 1)
        picture = cv2.filter2D(picture, -1, spot / spot.sum())
    else:
        picture = cv2.GaussianBlur(picture, (0, 0), blur)
    if rng.random() < 0.5:  # scattered light, or a camera's sharpening
        halo = cv2.GaussianBlur(picture, (0, 0), rng.uniform(1.5, 6) * field_px * scale / 1000)
        picture += rng.uniform(-0.5, 0.5) * (halo - picture)
    if rng.random() < 0.6:
        veil = rng.uniform(0, 1.2) * picture[::8, ::8][inside[::8, ::8]].mean(axis=0)
        picture = (picture + np.multiply.outer(inside, veil)) * rng.uniform(0.4, 0.75)
    picture = _noisy(picture, rng.uniform(0, 2) * rng.integers(2), rng)
    if rng.random() < 0.5:
        options = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96)))
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, options)[1], cv2.IMREAD_UNCHANGED)
    return picture, scale, share


def _resized(picture, scale):
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _noisy(picture, deviation, rng):
    if deviation:
        picture = picture + deviation * rng.standard_normal(picture.shape, np.float32)
    return picture.round().clip(0, 255).astype(np.uint8)
