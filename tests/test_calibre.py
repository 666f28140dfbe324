import numpy as np
import pytest
from pytest import approx
from scipy.special import ndtr
from synthetic import exact_graph, line, ray

from vesselgraph.errors import VesselGraphError
from vesselgraph.tracing.calibre import measure_widths

SHAPE = (260, 260)
MIDDLE = (130.3, 129.6)


def photograph(width, degrees, *, reflex=0.0, slope=0.0, neighbour=None, noise=1.0):
    """A straight vessel with blurred walls, as RGB."""
    rows, cols = np.indices(SHAPE) - np.reshape(MIDDLE, (2, 1, 1))
    across = rows * np.cos(np.radians(degrees)) + cols * np.sin(np.radians(degrees))
    dark = ndtr((width / 2 - np.abs(across)) / 0.7)
    dark -= reflex * np.exp(-0.5 * (across / (0.1 * width)) ** 2)
    if neighbour:
        dark += ndtr((width / 2 - np.abs(across - neighbour)) / 0.7)
    green = (150 + slope * across) * (1 - 0.4 * dark)
    green += np.random.default_rng(0).normal(0, noise, SHAPE)
    return np.dstack((np.full(SHAPE, 255), green, green / 4)).round().clip(0, 255).astype(np.uint8)


def vessel(width, degrees):
    return exact_graph(
        SHAPE, (line(ray(MIDDLE, degrees, -90), ray(MIDDLE, degrees, 90)), width, "artery")
    )


@pytest.mark.parametrize("degrees", [0, 27, 45])
@pytest.mark.parametrize("width", [10.4, 15.7, 24.2])
@pytest.mark.parametrize(
    "trouble", [{}, {"reflex": 0.7}, {"slope": 0.3}, {"neighbour": 1.5}], ids=str
)
def test_widths_are_within_one_percent(width, degrees, trouble):
    trouble = {k: v * width + 2 if k == "neighbour" else v for k, v in trouble.items()}
    pixels = photograph(width, degrees, **trouble)
    for traced in (0.85 * width, 1.15 * width):
        graph = measure_widths(vessel(traced, degrees), pixels, share=1)
        assert graph.segment_widths[0] == approx(width, rel=0.01)


@pytest.mark.parametrize(("blur", "tolerance_px"), [(1.5, 0.5), (2.5, 0.9)])
def test_blur_is_taken_off(blur, tolerance_px):
    widths, rows = np.array((5, 6.5, 8, 10, 12)), 40.3 + 45 * np.arange(5)
    across = np.abs(np.arange(SHAPE[0])[:, None] - rows)
    dark = (ndtr((widths / 2 - across) / blur) - ndtr((-widths / 2 - across) / blur)).sum(axis=1)
    green = 150 * (1 - 0.4 * dark[:, None]) + np.random.default_rng(0).normal(0, 1, SHAPE)
    traced = np.hypot(widths, 2 * blur)
    lines = [(line((r, 20), (r, 240)), w, "vein") for r, w in zip(rows, traced, strict=True)]
    graph = measure_widths(exact_graph(SHAPE, *lines), green.round().astype(np.uint8))
    assert graph.segment_widths == approx(widths, abs=tolerance_px)


def test_a_lesion_beside_a_vessel_does_not_widen_it():
    pixels = photograph(10.4, 0)
    pixels[133:146, 120:150] = pixels[130, 130]
    assert measure_widths(vessel(10, 0), pixels).point_widths == approx(10.4, rel=0.05)


def test_grey_and_colour_give_the_same_widths():
    pixels = photograph(9, 30)
    assert measure_widths(vessel(10, 30), pixels) == measure_widths(vessel(10, 30), pixels[..., 1])


def test_a_width_stays_where_the_image_shows_no_vessel():
    blank = np.full(SHAPE, 90, np.uint8)
    assert measure_widths(vessel(7, 30), blank).point_widths == approx(7)


def test_an_image_of_another_size_is_refused():
    with pytest.raises(VesselGraphError, match="graph"):
        measure_widths(vessel(7, 30), np.zeros((99, 99), np.uint8))


def test_masks_keep_the_traced_width():
    traced = vessel(8, 0)
    measured = measure_widths(traced, photograph(10.4, 0))
    assert measured.segment_widths[0] > 10
    assert np.array_equal(measured.to_masks().artery, traced.to_masks().artery)
