import math
import pickle

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

from vesselgraph import VesselGraphError, VesselMaps, metrics
from vesselgraph.metrics.score import ratio


def maps(text):
    """One row of pixels: a(rtery), v(ein), b(oth), u(nknown) or background."""
    row = np.array([list(text)])
    return VesselMaps(np.isin(row, ["a", "b"]), np.isin(row, ["v", "b"]), row != ".")


def test_by_hand():
    scores = metrics.pixel_scores(maps("avbu.vaaa."), maps("aaaaavbu.."))
    assert scores["av_accuracy_all"] == approx(2.5 / 6)
    assert scores["av_accuracy_detected"] == approx(2.5 / 5)
    assert scores["av_coverage"] == approx(5 / 6)
    assert scores["dice"] == approx(2 * 7 / (8 + 8))
    assert scores["dice_artery"] == approx(2 * 3 / (4 + 6))
    assert scores["sensitivity_vein"] == approx(1 / 2)
    assert scores["specificity_artery"] == approx(2 / 3)
    assert scores["precision_vein"] == approx(1 / 3)
    assert "auc" not in scores


def test_the_higher_map_wins_also_where_no_vessel_was_found():
    predicted = VesselMaps(*np.array([[[0.2, 0.6]], [[0.1, 0.7]], [[0.3, 0.9]]]))
    assert list(metrics.av_accuracy(predicted, maps("aa")).values()) == [0.5, 0, 0.5]


def test_pooled_scores_are_scikit_learns_on_all_pixels_in_the_field():
    rng = np.random.default_rng(0)
    images, pixels = [], []
    for size in 3000, 9000:
        truth = maps(rng.choice(list("avbu......"), size))
        odds = rng.normal(size=(3, 1, size)) * 3 + 4 * np.array(list(vars(truth).values())) - 2
        predicted = VesselMaps(*1 / (1 + np.exp(-odds)))
        fov = rng.random((1, size)) < 0.8
        images.append(metrics.pixel_scores(predicted, truth, fov=fov))
        counted = fov & (truth.artery | truth.vein | ~truth.vessels)
        pixels.append((truth.vein[counted], predicted.vein[counted]))
    truth, said = np.concatenate(pixels, axis=1)
    pooled = metrics.pool(images)
    assert pooled["auc_vein"] == approx(sk.roc_auc_score(truth, said), abs=1e-5)
    assert pooled["pr_auc_vein"] == approx(sk.average_precision_score(truth, said), abs=5e-4)
    assert pooled["dice_vein"] == approx(sk.f1_score(truth, said > 0.5))
    assert pooled["sensitivity_vein"] == approx(sk.recall_score(truth, said > 0.5))
    assert pooled["specificity_vein"] == approx(sk.recall_score(truth, said > 0.5, pos_label=0))


def test_areas_by_hand_with_a_tie():
    chances = np.array([[1, 0.5, 0.5, 0]])
    scores = metrics.areas_under_curves(VesselMaps(chances, chances, chances), maps("aa.."))
    assert (scores["auc"], scores["pr_auc"]) == approx((3.5 / 4, (1 + 2 / 3) / 2))


def test_a_reference_with_no_classes_gives_no_class_scores():
    scores = metrics.compare(maps("aav."), maps("uu.."))
    assert scores["dice"] == approx(0.8)
    assert {"dice_artery", "cldice_vein", "av_accuracy_all"} <= scores.reasons.keys()


def test_cldice_of_maps_by_hand():
    assert metrics.cldice(maps("aaaa......"), maps("aaaaaaaa.."))["cldice"] == approx(2 / 3)


@pytest.mark.parametrize(
    ("predicted", "cause"),
    [
        (maps("aa"), "shape"),
        (VesselMaps(*np.full((3, 1, 3), np.nan)), "NaN"),
        (VesselMaps(*np.full((3, 1, 3), 255)), "from 0 to 1"),
        (np.ones((1, 3), bool), "from_masks"),
    ],
)
def test_bad_input(predicted, cause):
    with pytest.raises(VesselGraphError, match=cause):
        metrics.compare(predicted, maps("av."))


def test_intervals_resample_whole_images():
    rng = np.random.default_rng(1)
    wholes = rng.integers(50, 150, 30)
    parts = rng.binomial(wholes, rng.uniform(0.5, 1, 30))
    images = [{"x": ratio(*counts, "")} for counts in zip(parts, wholes, strict=True)]
    draws = rng.integers(30, size=(4000, 30))
    plain = np.percentile(parts[draws].sum(axis=1) / wholes[draws].sum(axis=1), (2.5, 97.5))
    assert metrics.intervals(images)["x"] == approx(plain, abs=0.008)
    assert metrics.intervals(images) == metrics.intervals(pickle.loads(pickle.dumps(images)))
    assert math.isnan(metrics.intervals(images[:1])["x"][0])


def test_agreement_by_hand_and_by_analysis_of_variance():
    ours, theirs = [9, 6, 8, 7, 10, np.nan, 1], [8, 6, 5, 9, 7, 4, np.nan]
    scores = metrics.pool(map(metrics.agreement, ours, theirs, strict=True))
    assert (scores["error"], scores["bias"], scores["measured"]) == approx((9 / 5, 1, 5 / 6))
    assert scores["limit_high"] == approx(1 + 1.96 * 4.5**0.5)
    assert scores["limit_low"] == approx(1 - 1.96 * 4.5**0.5)
    table = np.array([ours[:5], theirs[:5]], float).T
    subjects, raters = 2 * table.mean(axis=1).var(ddof=1), 5 * table.mean(axis=0).var(ddof=1)
    residual = (10 * table.var() - 4 * subjects - raters) / 4
    icc = (subjects - residual) / (subjects + residual + 2 * (raters - residual) / 5)
    assert scores["icc"] == approx(icc) == metrics.agreement(ours, theirs)["icc"]
