"""The same pixels score the same, however they are saved."""

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from synthetic import draw, ray

import vesselgraph as vg
from benchmarks.datasets import cases
from vesselgraph.evaluation.predictions import read_prediction
from vesselgraph.metrics.failure import can_rank, lower_is_better
from vesselgraph.metrics.segmentation import split_name

SHAPE = (120, 140)
NEED_LABELS = ("av_", "centreline_", "label_changes", "avr", "crae", "crve")


def tangle(seed):
    """Arteries and veins that cross, touch and run side by side."""
    rng = np.random.default_rng(seed)
    strokes = [(corners, rng.uniform(2, 5)) for corners in rng.uniform(5, 115, (6, 3, 2))]
    return draw(SHAPE, *strokes[:3]), draw(SHAPE, *strokes[3:])


def formats(artery, vein):
    """By file name: what to save, with the formats that keep the classes first."""
    vessels, index = artery | vein, (artery + 2 * vein).astype(np.uint8)
    channels, one_hot = np.stack((artery, vein, vessels)), np.eye(4)[index]
    colours = np.array([(0, 0, 0), (255, 0, 0), (0, 0, 255), (255, 0, 255)], np.uint8)
    classed = {
        "colours.png": colours[index],
        "index.png": index,
        "channels.png": np.dstack(channels).astype(np.uint8) * 255,
        "sigmoids.npy": (0.1 + 0.8 * channels).astype(np.float16),
        "softmax.npz": {"probabilities": np.moveaxis(0.05 + 0.8 * one_hot, 2, 0)[:, None]},
        "named.npz": {"artery": artery, "vein": vein},
    }
    return classed, {
        "ravir.png": np.array([0, 128, 255, 128], np.uint8)[index],  # which has no crossings
        "mask.png": vessels.astype(np.uint8) * 255,
        "probability.npy": 0.2 + 0.7 * vessels,
    }


def save(path, values):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".png":
        Image.fromarray(values).save(path)
    elif path.suffix == ".npy":
        np.save(path, values)
    else:
        np.savez(path, **values)
    return path


def imperfect(scores, *, classes):
    names = [name for name in scores if can_rank(name) and name not in scores.reasons]
    if not classes:
        names = [x for x in names if split_name(x)[1] is None and not x.startswith(NEED_LABELS)]
    assert {"apls", "betti1_error", "topo", "junction_f1", "cldice", "tree_splits"} <= set(names)
    return [name for name in names if scores[name] != approx(0 if lower_is_better(name) else 1)]


@pytest.mark.parametrize("seed", range(2))
def test_any_mask_scores_perfectly_against_itself_in_every_pairing_of_formats(tmp_path, seed):
    classed, others = formats(*tangle(seed))
    files = {name: save(tmp_path / name, values) for name, values in (classed | others).items()}
    for truth, path in files.items():
        for name, result in vg.evaluate(files, path, workers=1).models.items():
            wrong = imperfect(result.pooled, classes={truth, name} <= classed.keys())
            assert not result.problems and not wrong, (name, truth)


def test_real_vessels_as_a_mask_score_perfectly_against_their_colours(data, tmp_path):
    case = cases(data, "rite/train")[0]
    mask = save(tmp_path / "mask.png", case.labels().vessels.astype(np.uint8) * 255)
    assert not imperfect(vg.evaluate(mask, case.labels_path).pooled, classes=False)


def test_scores_without_a_class_do_not_depend_on_the_classes(tmp_path):
    artery, vein = tangle(0)
    truth = save(tmp_path / "truth.npz", {"artery": artery, "vein": vein})
    artery[50:54] = vein[:, 70:73] = False
    models = {
        "classed": save(tmp_path / "classed.npz", {"artery": artery, "vein": vein}),
        "mask": save(tmp_path / "mask.npy", artery | vein),
    }
    table = vg.evaluate(models, truth).table(["topo", "tree_splits", "betti1_error", "cldice"])
    assert table.drop(columns="model").nunique().max() == 1 and table["apls"][0] < 0.9


def test_an_unlabelled_graph_is_compared_with_the_reference_traced_alike():
    artery, vein = tangle(1)
    maps = vg.VesselMaps(artery, vein, artery | vein)
    reference = vg.metrics.Segmentation(vg.from_masks(**vars(maps), repair=False), maps)
    scores = vg.compare(vg.from_masks(vessels=maps.vessels, repair=False), reference)
    assert (scores["apls"], scores["betti1_error"]) == approx((1, 0))


@pytest.mark.parametrize("degrees", [25, 45, 70, 80, 90, 100])
def test_a_vein_cut_by_an_artery_is_seen_at_any_angle(tmp_path, degrees):
    centre, turn = (60, 70), np.random.default_rng(degrees).uniform(0, 180)
    artery, vein = (
        draw(SHAPE, ([ray(centre, angle, -50), ray(centre, angle, 50)], 5))
        for angle in (turn, turn + degrees)
    )
    whole = save(tmp_path / "whole.npz", {"artery": artery, "vein": vein})
    cut = save(tmp_path / "cut.npz", {"artery": artery, "vein": vein & ~artery})
    scores = vg.evaluate(cut, whole).pooled
    assert scores["tree_splits_vein"] == scores["betti0_error_vein"] == 1
    assert scores["apls_vein"] < 0.75 < 0.95 < scores["apls_artery"]


@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize("kind", ["softmax", "log-softmax", "softmax logits", "sigmoid logits"])
def test_outputs_are_read_with_their_channels_first_or_last(tmp_path, kind, axis):
    artery, vein = tangle(0)
    vein &= ~artery
    exclusive = np.stack((~(artery | vein), artery, vein), axis)
    values = {
        "softmax": np.where(exclusive, 0.4, 0.3),  # the likeliest class need not pass one half
        "log-softmax": np.log(np.where(exclusive, 0.9, 0.05)),
        "softmax logits": np.where(exclusive, 4.0, -2.0),
        "sigmoid logits": np.where(np.stack((artery, vein, artery | vein), axis), 3.0, -3.0),
    }[kind]
    path = save(tmp_path / "eye.npy", values[None])
    _, masks, notes = read_prediction(path, SHAPE, logits=True)
    assert (masks.artery == artery).all() and (masks.vein == vein).all()
    assert ("softmax" in notes, "logits" in notes) == ("softmax" in kind, kind != "softmax")
    if kind != "softmax":
        with pytest.raises(vg.VesselGraphError, match="--logits"):
            read_prediction(path, SHAPE)


def test_pictures_saved_as_floats_are_not_taken_for_three_maps(tmp_path):
    artery, vein = tangle(0)
    vein &= ~artery
    colours = save(tmp_path / "colours.npy", 0.95 * np.dstack((artery, 0 * vein, vein)))
    assert (read_prediction(colours).masks.vein == vein).all()
    grey = save(tmp_path / "grey.npy", np.dstack([0.1 + 0.8 * vein] * 3))
    assert not read_prediction(grey).masks.artery.any()


def test_a_smaller_prediction_is_resampled_and_says_so(tmp_path):
    small = np.logical_or(*tangle(0))
    truth = save(tmp_path / "truth.npy", small.repeat(3, 0).repeat(3, 1))
    for values, least in (small, 1), (0.1 + 0.8 * small, 0.95):
        result = vg.evaluate(save(tmp_path / "small.npy", values), truth)
        assert result.pooled["dice"] >= least
        assert result.images["note"].tolist() == ["resampled from 120×140 to 360×420"]


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("stretched.npy", np.eye(100), "proportions"),
        ("larger.npy", np.eye(240, 280), "proportions"),
        ("diverged.npy", np.full(SHAPE, np.nan), "NaN"),
        ("volume.npy", np.zeros((9, *SHAPE)), "four channels"),
        ("two.npz", {"image": np.eye(9), "mask": np.eye(9)}, "one array"),
        ("pickled.npz", {"mask": np.array([None])}, "cannot read"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, name, values, cause):
    with pytest.raises(vg.VesselGraphError, match=cause):
        read_prediction(save(tmp_path / name, values), SHAPE)


def test_a_graph_may_be_saved_as_npz(tmp_path):
    vg.from_masks(artery=tangle(0)[0]).save(tmp_path / "eye.npz")
    assert vg.evaluate(tmp_path, tmp_path).pooled["apls_artery"] == approx(1)
