"""Graph scores on cases worked by hand. At this size, the tolerance is 5 px."""

import math

import numpy as np
import pytest
from eyes import view
from pytest import approx
from synthetic import exact_graph, line

import vesselgraph as vg
from benchmarks.damage import fuse
from vesselgraph import metrics
from vesselgraph.graph.editing import select_segments

SHAPE = (584, 565)


def graph(*strokes, width=4, **scene):
    """Of straight (start, stop, label) segments."""
    return exact_graph(SHAPE, *((line(a, b), width, label) for a, b, label in strokes), **scene)


def row(*pieces, **options):
    """Of (first column, last column, label) pieces of one row."""
    return graph(*(((100, a), (100, b), label) for a, b, label in pieces), **options)


def cross():
    centre = (300, 300)
    return graph(
        *((centre, tip, "artery") for tip in [(300, 200), (300, 400)]),
        *((centre, tip, "vein") for tip in [(200, 300), (400, 300)]),
    )


def empty():
    return select_segments(row((0, 9, "vein")), np.array([False]))


def test_a_graph_scores_perfectly_against_itself():
    scores = vg.compare(cross(), cross())
    faults = ("inf", "betti", "tree", "label_changes")
    for name in scores.keys() - scores.reasons.keys():
        assert scores[name] == approx(0 if name.startswith(faults) else 1), name
    assert not {"apls", "topo", "cldice", "continuation_accuracy"} & scores.reasons.keys()


def test_empty_graphs():
    missed, invented = vg.compare(empty(), cross()), vg.compare(cross(), empty())
    for name in "dice", "cldice", "apls", "junction_f1":
        assert missed[name] == invented[name] == 0
    assert (missed["cor"], missed["inf"], missed["topo"], missed["betti0_error"]) == (0, 1, 0, 1)
    assert {"cor", "inf", "topo", "sensitivity"} <= invented.reasons.keys()
    for name in "precision", "junction_precision":
        assert name in missed.reasons and invented[name] == 0
    for name in "centreline_accuracy", "continuation_accuracy", "topo_precision", "avr_error":
        assert name in missed.reasons and name in invented.reasons
    for name in "tree_splits", "tree_merges", "label_changes":
        assert missed[name] == invented[name] == 0
    neither = vg.compare(empty(), empty())
    for name, score in neither.items():
        if name.startswith(("betti", "tree", "label_changes", "specificity")):
            assert score == name.startswith("specificity")
        else:
            assert math.isnan(score) and neither.reasons[name], name


def test_a_cut_in_the_middle_loses_half_the_routes():
    scores = vg.compare(row((0, 199, "vein"), (201, 400, "vein")), row((0, 400, "vein")))
    assert (scores["inf"], scores["cor"], scores["apls"]) == approx((0.5, 0.5, 2 / 3), abs=0.02)
    assert (scores["betti0_error"], scores["betti1_error"]) == (1, 0)
    assert (scores["tree_splits"], scores["tree_merges"], scores["tree_splits_artery"]) == (1, 0, 0)
    # Walks of 100 px cover 175 px on average, and the cut takes 25 px of that.
    assert (scores["topo_recall"], scores["topo_precision"]) == approx((6 / 7, 1), abs=0.02)
    assert scores["dice"] > 0.99


def test_a_false_join_is_seen_from_the_prediction_only():
    scores = vg.compare(row((0, 400, "vein")), row((0, 199, "vein"), (201, 400, "vein")))
    assert (scores["inf"], scores["cor"], scores["apls"]) == approx((0, 1, 2 / 3), abs=0.02)
    assert (scores["tree_splits"], scores["tree_merges"]) == (0, 1)


def test_a_zigzag_is_joined_but_too_long():
    columns = np.arange(0, 400.1, 0.5)
    zigzag = np.column_stack((100 + 0.375 * (np.arange(len(columns)) % 2), columns))  # 3:4:5
    scores = metrics.path_scores(exact_graph(SHAPE, (zigzag, 4, "vein")), row((0, 400, "vein")))
    assert scores["inf"] == 0 and scores["cor"] < 0.01
    assert scores["apls"] == approx(2 * 0.75 * 0.8 / 1.55, abs=0.01)


def test_a_crossing_made_a_bifurcation():
    scores = vg.compare(fuse(cross()), cross())
    assert scores["continuation_accuracy"] == approx(2 / 6)
    assert scores["continuation_accuracy_artery"] == approx(1 / 5)
    assert (scores["junction_f1"], scores["junction_f1_crossing"], scores["tree_merges"]) == (
        1,
        0,
        1,
    )
    assert scores["apls"] == approx(2 / 3, abs=0.02)
    assert scores["dice"] == scores["cor"] == scores["apls_artery"] == 1


def test_a_vessel_is_not_matched_to_one_that_crosses_it():
    scores = vg.compare(graph(((300, 200), (300, 400), "artery")), cross())
    assert scores["continuation_coverage"] == approx(1 / 6)
    assert (scores["tree_merges"], scores["label_changes"], scores["apls_vein"]) == (0, 0, 0)


def test_rings_and_parallel_segments():
    turn = np.linspace(0, 2 * np.pi, 300)
    circle = 200 + 50 * np.column_stack((np.sin(turn), np.cos(turn)))
    ring, arc = (exact_graph(SHAPE, (points, 4, "vein")) for points in (circle, circle[:-4]))
    assert vg.compare(ring, ring)["apls"] == approx(1)
    scores = vg.compare(arc, ring)
    assert (scores["betti0_error"], scores["betti1_error"], scores["inf"]) == (0, 1, 0)
    assert scores["cor"] == approx(0.78, abs=0.03)  # a quarter of the shortest routes used the gap


def test_label_changes_and_centreline_accuracy():
    disc = vg.Disc(100, 0, 40)
    reference = row((0, 400, "artery"), disc=disc)
    pieces = (0, 100, "artery"), (101, 200, "vein"), (201, 240, "unknown"), (241, 300, "artery")
    scores = vg.compare(row(*pieces, (301, 305, "vein"), (306, 320, "artery")), reference)
    assert (scores["label_changes"], scores["label_changes_vein"]) == (2, 0)
    assert scores["centreline_accuracy"] == approx(175 / 320, abs=0.01)
    assert scores["centreline_accuracy_medium"] == scores["centreline_sensitivity"]
    assert scores["centreline_coverage"] == approx(323 / 400, abs=0.005)
    zones = [scores[f"centreline_accuracy_{zone}"] for zone in ("inner", "zone_b", "zone_c")]
    assert zones == approx([1, 1 / 2, 1 / 6], abs=0.03)
    assert {"centreline_accuracy_wide", "centreline_specificity"} <= scores.reasons.keys()


def test_centreline_accuracy_against_masks():
    reference = row((0, 200, "artery"), (210, 410, "vein"), width=7).to_masks()
    scores = metrics.centreline_accuracy(row((0, 299, "artery")), reference)
    assert (scores["centreline_sensitivity"], scores["centreline_specificity"]) == (1, 0)
    assert scores["centreline_accuracy_wide"] == approx(2 / 3, abs=0.03)
    assert scores["centreline_coverage"] == approx(3 / 4, abs=0.02)


def test_cldice_ignores_width():
    scores = vg.compare(row((0, 200, "vein"), width=9), row((0, 400, "vein"), width=3))
    assert scores["cldice"] == approx(2 / 3, abs=0.01)


def test_a_label_on_an_uncertain_vessel_costs_nothing():
    first, second = ((100, 0), (100, 200)), ((200, 0), (200, 200))
    reference = graph((*first, "artery"), (*second, "unknown"))
    scores = vg.compare(graph((*first, "artery"), (*second, "artery")), reference)
    names = "dice_artery", "cldice_artery", "apls_artery", "topo_artery", "centreline_accuracy"
    assert [scores[name] for name in names] == approx([1] * 5)


def test_calibration_error():
    predicted = row((0, 99, "artery"), (101, 200, "vein"), (202, 301, "artery"))
    confidence = np.where(predicted.point_coords[predicted.offsets[:-1], 1] > 201, 0.95, 0.7)
    scores = metrics.calibration_error(
        predicted.replace(segment_confidence=confidence), row((0, 400, "artery"))
    )
    assert scores["calibration_error"] == approx((2 * 0.2 + 0.05) / 3)


def test_junctions_match_a_table_one_to_one():
    table = {
        "row": [300, 303, 10],
        "col": [304, 304, 10],
        "kind": ["bifurcation", *["crossing"] * 2],
    }
    scores = metrics.junction_f1(cross(), table)
    assert (scores["junction_precision"], scores["junction_recall"]) == approx((1, 1 / 3))
    assert (scores["junction_f1_crossing"], scores["junction_f1_bifurcation"]) == approx((2 / 3, 0))
    assert metrics.junction_f1(cross(), table, tolerance_px=4.9)["junction_f1_crossing"] == 0
    with pytest.raises(vg.VesselGraphError, match="kind"):
        metrics.junction_f1(cross(), table | {"kind": ["fork"] * 3})


def test_graphs_of_different_images_are_refused():
    other = exact_graph((90, 90), (line((5, 5), (5, 50)), 3, "vein"))
    for score in vg.compare, metrics.topo, metrics.betti_errors, metrics.junction_f1:
        with pytest.raises(vg.VesselGraphError, match="shape"):
            score(other, cross())


def test_two_photographs_are_scored_on_their_common_field():
    reference, moved = view(), view(centre=120 + 90j, degrees=50, scale=0.75)
    scores = vg.compare(moved, reference, align=True, junctions=reference.nodes)
    for name in "dice", "apls", "apls_vein", "centreline_coverage":
        assert scores[name] > 0.95, name
    assert scores["junction_recall"] > 0.75  # of those in view; at the very edge a branch is lost
    swapped = moved.replace(segment_labels=np.array([0, 2, 1])[moved.segment_labels])
    assert vg.compare(swapped, reference, align=True)["centreline_accuracy"] < 0.05
    for other in cross(), moved.to_masks():
        with pytest.raises(vg.VesselGraphError, match=r"one eye|compares graphs"):
            vg.compare(other, reference, align=True)
