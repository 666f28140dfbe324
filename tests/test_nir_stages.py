"""The near-infrared method's stages, each alone, on drawn images whose answer is known."""

import cv2
import numpy as np
import pytest
from synthetic import draw, exact_graph, line

import vesselgraph as vg
from vesselgraph.imaging.creases import creaseness, find_creases
from vesselgraph.imaging.disc import brightest_cluster, fuzzy_hough, remove_disc
from vesselgraph.imaging.enhance import (
    erase_scale_bar,
    hysteresis,
    relative_brightness,
    remove_small_pieces,
    segment_vessels,
    top_hat,
    vesselness,
)
from vesselgraph.labelling.links import find_links
from vesselgraph.labelling.profiles import cluster_points, gibs_features, vessel_profiles
from vesselgraph.tracing.faint import drop_faint_segments
from vesselgraph.tracing.snakes import SnakeWeights, fit_snakes

SHAPE = (80, 120)


def bar(width, row=40):
    return draw(SHAPE, ([(row, -20), (row, 140)], width), soft=True)


def axis(width, row=40):
    return exact_graph(SHAPE, (line((row, 10), (row, 110)), width, "unknown"))


def test_top_hat_keeps_only_what_is_narrower_than_its_window():
    assert top_hat((200 - 80 * bar(7)).astype(np.uint8))[40, 60] == 80
    assert top_hat((200 - 80 * bar(25)).astype(np.uint8))[40, 60] == 0


def test_vesselness_prefers_dark_tubes_to_spots_and_bright_lines():
    image = 200 - 80 * bar(4, 20) + 50 * bar(4, 40)
    cv2.circle(image, (60, 62), 2, 120, -1)
    measure = vesselness(image)
    assert measure[20, 60] == pytest.approx(1 - np.exp(-2), abs=0.01)
    assert measure[62, 60] < 0.2
    assert measure[40, 60] == 0


def test_hysteresis_keeps_weak_pixels_only_beside_hard_ones():
    strength = np.zeros((50, 50))
    strength[10, 5:45] = strength[30, 5:45] = 1
    strength[10, 20] = 5
    field = np.ones((50, 50), bool)
    kept = hysteresis(strength, field, weak=50, hard=99)
    assert kept[10, 5:45].all()
    assert kept.sum() == 40
    assert not hysteresis(strength, field, weak=50, hard=99, least=(0, 6)).any()
    assert remove_small_pieces(kept, 40).sum() == 40
    assert not remove_small_pieces(kept, 41).any()


def test_relative_brightness_ignores_the_lighting():
    relative = relative_brightness((np.linspace(90, 240, 120) * (1 - 0.3 * bar(5))).astype("u1"))
    assert relative[40, 25] == pytest.approx(relative[40, 95], abs=0.04)
    assert relative[40, 60] < -0.25


def test_the_scale_bar_is_erased_and_nothing_else():
    image = np.random.default_rng(0).integers(85, 95, (768, 768), np.uint8)
    assert np.array_equal(erase_scale_bar(image), image)
    cv2.polylines(image, [np.array([(10, 740), (10, 757), (27, 757)])], False, 255, 1)
    erased = erase_scale_bar(image)
    assert erased.max() < 100
    assert np.array_equal(erased[:700], image[:700])


def test_noise_holds_no_vessels():
    noise = np.random.default_rng(0).normal(120, 10, (768, 768)).astype(np.uint8)
    assert not segment_vessels(noise).any()


@pytest.mark.parametrize(
    ("pixels", "options", "cause"),
    [
        (np.ones((99, 99)), {}, "8-bit"),
        (np.zeros((99, 99), np.uint8), {}, "too little retina"),
        (np.ones((99, 99), np.uint8), {"field": np.ones((9, 9), bool)}, "shape"),
        (np.ones((99, 99), np.uint8), {"variant": "papers"}, "variant"),
    ],
)
def test_bad_input_names_its_cause(pixels, options, cause):
    with pytest.raises(vg.VesselGraphError, match=cause):
        segment_vessels(pixels, **options)


def test_creases_follow_the_middle_of_a_ridge():
    ridge = cv2.GaussianBlur(bar(7), (0, 0), 1)
    assert creaseness(ridge)[40, 60] == pytest.approx(1, abs=0.01)
    assert creaseness(-ridge)[40, 60] == pytest.approx(-1, abs=0.01)
    rows, cols = np.nonzero(find_creases(ridge, ridge > 0.5))
    assert np.abs(rows - 40).max() <= 1
    assert len(set(cols)) == SHAPE[1]


def test_the_largest_bright_cluster_beats_the_brightest():
    image = np.random.default_rng(0).integers(20, 60, (100, 100), np.uint8)
    cv2.circle(image, (30, 60), 13, 200, -1)
    cv2.circle(image, (80, 20), 3, 255, -1)
    assert brightest_cluster(image, image > 0) == pytest.approx((60, 30), abs=0.5)


def test_half_a_rim_gives_its_circle_half_of_the_votes():
    angles = np.linspace(0, np.pi, 63)
    outwards = np.column_stack([np.sin(angles), np.cos(angles)])
    votes = fuzzy_hough((40, 50) + 20 * outwards, -outwards, np.array([14, 20, 28]), (81, 99))
    assert np.unravel_index(votes.argmax(), votes.shape) == pytest.approx((1, 40, 50), abs=1)
    assert votes.max() == pytest.approx(0.5, abs=0.1)


def test_the_rim_goes_with_the_disc_and_a_vessel_that_leaves_it_stays():
    disc, rim = vg.Disc(40, 40, 25), np.zeros(SHAPE, np.uint8)
    cv2.ellipse(rim, (40, 40), (30, 30), 0, 60, 120, 1, 3)
    vessels = (bar(5) > 0.5) | (rim > 0)
    kept = remove_disc(vessels, disc)
    assert kept[40, 68:].all()
    assert not kept[40, 14:67].any()
    assert not kept[65:, 33:48].any()
    assert remove_disc(vessels, disc, variant="paper")[40, 3:].argmax() + 3 == 78


@pytest.mark.parametrize(("width", "reflex"), [(4, 0), (8, 0), (12, 0), (12, 70)])
def test_snakes_find_the_edges_from_a_poor_start(width, reflex):
    noise = np.random.default_rng(0).normal(0, 4, SHAPE)
    image = cv2.GaussianBlur(180 - 80 * bar(width) + reflex * bar(3), (0, 0), 0.8) + noise
    for guess in (0.75 * width, 1.4 * width):
        assert fit_snakes(axis(guess), image).segment_widths[0] == pytest.approx(width, abs=0.8)


def test_each_chain_moves_alone_and_only_inflation_drives_it():
    image = cv2.GaussianBlur(180 - 80 * bar(10), (0, 0), 0.8)
    edges = fit_snakes(axis(10, row=42), image).point_data["edges_px"]
    assert sorted(edges[50]) == pytest.approx([3, 7], abs=0.6)
    slack = fit_snakes(axis(10), image, weights=SnakeWeights(inflation=0, edge=0))
    assert slack.segment_widths[0] == 1


def test_gibs_features_pool_seven_profiles():
    graph = axis(6)
    profiles = vessel_profiles(graph, np.indices(SHAPE)[1])
    assert profiles.shape[:2] == (graph.n_points, 7)
    names = "mean", "median", "deviation", "variance", "maximum", "minimum"
    features = dict(zip(names, gibs_features(profiles)[50], strict=True))
    expected = {"mean": 60, "median": 60, "deviation": 2, "variance": 4, "maximum": 63}
    assert features == pytest.approx(expected | {"minimum": 57}, abs=0.05)


def test_k_means_calls_the_brighter_cluster_artery():
    truth = np.repeat([-1, 1], [70, 30])
    features = 100 + 10 * truth[:, None] + np.random.default_rng(0).normal(0, 2, (100, 6))
    assert np.array_equal(cluster_points(features), truth)
    assert not cluster_points(np.ones((5, 6))).any()


def test_links_join_across_a_gap_and_part_neighbours():
    paths = line((20, 2), (20, 55)), line((20, 65), (20, 118)), line((50, 2), (50, 118))
    graph = exact_graph(SHAPE, *((path, 4, "unknown") for path in paths))
    links, long = find_links(graph), graph.segment_lengths.argmax()
    assert (links["facing"].sign, links["alongside"].sign) == (1, -1)
    assert set(links["facing"].segments.ravel()) == {0, 1, 2} - {long}
    assert (links["alongside"].segments == long).any(axis=1).tolist() == [True, True]


def test_a_faint_stub_goes_and_an_equally_faint_vessel_stays():
    paths = line((20, 2), (20, 118)), line((50, 50), (50, 65))
    graph = exact_graph(SHAPE, *((path, 3, "unknown") for path in paths))
    kept = drop_faint_segments(graph, np.full(SHAPE, 1.4))
    assert kept.segment_lengths == pytest.approx([116])
