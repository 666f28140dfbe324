"""Reasoning on the graph, and `analyze` with the bundled networks."""

import cv2
import numpy as np
import pytest
import skimage.data
from synthetic import draw

import vesselgraph as vg
from vesselgraph.labelling import marginal_log_odds
from vesselgraph.metrics import av_accuracy
from vesselgraph.network.running import frozen_network
from vesselgraph.network.unet import UNet

SHAPE = (240, 320)
DISC = vg.Disc(120, 30, 25)


@pytest.fixture(scope="module")
def trees():
    """An artery and a vein that leave the disc, fork, and cross each other twice."""
    artery = draw(SHAPE, ([(108, 35), (80, 130), (40, 300)], 6), ([(80, 130), (215, 230)], 4))
    vein = draw(SHAPE, ([(132, 35), (160, 130), (180, 300)], 8), ([(160, 130), (90, 290)], 5))
    return artery, vein


@pytest.fixture(scope="module")
def retina():
    return cv2.resize(skimage.data.retina(), (800, 800), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def graph(retina):
    return vg.analyze(retina, um_per_px=16)


def accuracy(graph, artery, vein):
    scores = av_accuracy(graph, vg.VesselMaps(artery, vein, artery | vein))
    return scores["av_accuracy_detected"]


def test_beliefs_on_a_chain_equal_the_exact_marginals():
    evidence, couplings = np.array([2.0, -0.5, 0.3]), np.array([1.5, -2.0])
    states = np.array(np.meshgrid(*[(1, -1)] * 3)).reshape(3, -1).T
    weights = np.exp((states @ evidence + (states[:, :-1] * states[:, 1:]) @ couplings) / 2)
    exact = np.log(weights @ (states > 0) / (weights @ (states < 0)))
    assert marginal_log_odds(evidence, np.array([[0, 1], [1, 2]]), couplings) == pytest.approx(
        exact
    )


@pytest.mark.parametrize("disc", [DISC, None])
@pytest.mark.parametrize("soft", [True, False])
def test_inference_mends_a_wrongly_labelled_stretch(trees, disc, soft):
    artery, vein = trees
    wrong = np.zeros(SHAPE, bool)
    wrong[:85, 200:250] = wrong[190:, :] = True
    maps = {"artery": np.where(wrong, vein, artery), "vein": np.where(wrong, artery, vein)}
    if soft:
        lead = np.where(wrong, 0.6, 0.95)
        maps = {
            name: np.maximum(lead * mask, (1 - lead) * (artery | vein))
            for name, mask in maps.items()
        }
    assert accuracy(vg.from_masks(**maps, disc=disc), artery, vein) < 0.93
    graph = vg.from_masks(**maps, disc=disc, infer=True)
    graph.check()
    assert accuracy(graph, artery, vein) > 0.97
    assert graph.segments.groupby("label").tree.nunique().tolist() == [1, 1]


def test_inference_on_nothing_and_without_classes(trees):
    empty = np.zeros(SHAPE, bool)
    assert vg.from_masks(artery=empty, vein=empty, disc=DISC, infer=True).n_segments == 0
    with pytest.raises(vg.VesselGraphError, match="needs both"):
        vg.from_masks(vessels=trees[0], infer=True)


def test_a_photograph_gives_a_rooted_graph_that_measures_the_same_once_saved(graph, tmp_path):
    graph.check()
    assert set(graph.segments.label) == {"artery", "vein"}
    assert {"root", "bifurcation", "crossing"} < set(graph.nodes.kind)
    assert graph.scene.provenance["method"] == "auto"
    assert graph.field.contains(graph.point_coords).mean() > 0.99
    measured = vg.measure(graph)
    assert 0.5 < measured["avr_arcades"] < 1
    graph.save(tmp_path / "eye.vgz")
    np.testing.assert_equal(dict(vg.measure(vg.load(tmp_path / "eye.vgz"))), dict(measured))


def test_labels_without_colour_are_trusted_less(retina, graph, monkeypatch):
    grey = vg.analyze(retina[..., 1])
    monkeypatch.setattr("vesselgraph.methods.auto.GREY_TRUST", 1)
    untempered = vg.analyze(retina[..., 1])
    assert (grey.segment_labels == untempered.segment_labels).all()
    sure = (untempered.segment_confidence > 0.6) & (untempered.segment_confidence < 1)
    assert sure.mean() > 0.5
    assert (grey.segment_confidence[sure] < untempered.segment_confidence[sure]).all()
    assert (grey.segment_confidence[sure] > 0.5).all()
    assert vg.analyze(retina).segment_confidence == pytest.approx(graph.segment_confidence)


def test_what_the_user_gives_is_used(retina, graph):
    vessels = graph.to_masks().vessels & (np.arange(800) < 400)
    given = vg.analyze(retina, vessels=vessels, disc=vg.Disc(360, 130, 55), eye="right")
    assert (given.disc, given.scene.eye) == (vg.Disc(360, 130, 55), "right")
    assert given.point_coords[:, 1].max() < 402
    assert vessels[given.to_masks().vessels].mean() > 0.9


@pytest.mark.parametrize("variant", ["default", "paper"])
def test_multiseg_agrees_with_the_default_on_most_vessels(retina, graph, variant):
    other = vg.analyze(retina, method="multiseg", variant=variant)
    other.check()
    assert av_accuracy(other, graph)["av_accuracy_detected"] > 0.8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "best"}, "method must be"),
        ({"variant": "paper"}, "follows no paper"),
        ({"network": False}, "needs its network"),
        ({"modality": "x-ray"}, "modality"),
        ({"vessels": np.zeros((9, 9), bool)}, "shapes differ"),
        ({"fov": np.ones((9, 9), bool)}, "shapes differ"),
    ],
)
def test_bad_options_name_their_cause(retina, options, cause):
    with pytest.raises(vg.VesselGraphError, match=cause):
        vg.analyze(retina, **options)


def test_the_default_is_accurate_and_breaks_fewer_trees_than_its_maps(data):
    path = data / "hrf/train/images/13_h.jpg"  # left out of training
    labels = vg.read_labels(data / "hrf/train/av/13_h.png")
    ours, plain = vg.analyze(path), vg.analyze(path, method="multiseg", weights="colour")
    assert av_accuracy(ours, labels)["av_accuracy_detected"] > 0.975
    reference = vg.from_masks(**vars(labels))
    splits = [vg.metrics.tree_errors(graph, reference)["tree_splits"] for graph in (ours, plain)]
    assert splits[0] < splits[1]


def test_the_edge_of_the_aperture_is_no_vessel(trees):
    artery, vein = (np.pad(mask, 150) for mask in trees)
    centre = np.reshape(artery.shape, (2, 1, 1)) / 2
    reach = np.hypot(*((np.indices(artery.shape) - centre) / (centre - 2)))
    rim = (reach > 0.992) & (reach < 1)
    plain, cleaned = (
        vg.from_masks(artery=artery | rim, vein=vein, fov=reach < 1, infer=infer).to_masks().vessels
        for infer in (False, True)
    )
    assert plain[rim].mean() > 0.5 and not cleaned[rim].any()
    assert cleaned[artery | vein].mean() > 0.9


def test_the_graph_makes_no_more_errors_than_its_maps(data):
    """On pixels that both find. Where the graph has a crossing it names no class, so cannot err."""
    errors = np.zeros(2)
    for name in "13_dr", "14_g", "15_h":  # left out of training
        path = next((data / "hrf/train/images").glob(f"{name}.*"))
        labels = vg.read_labels(data / f"hrf/train/av/{name}.png")
        drawn, maps = vg.analyze(path).to_masks(), vg.predict_maps(path)
        both = (labels.artery ^ labels.vein) & (drawn.artery ^ drawn.vein) & (maps.vessels > 0.5)
        errors += [
            (said != labels.artery)[both].sum() for said in (drawn.artery, maps.artery > maps.vein)
        ]
    assert 0 < errors[0] <= errors[1]


def test_the_multiseg_paper_traces_one_pass_and_keeps_its_widths(retina, monkeypatch):
    network, passes = frozen_network("multiseg", "vessels"), []
    monkeypatch.setattr(network, "forward", lambda x: passes.append(1) or UNet.forward(network, x))
    paper = vg.analyze(retina, method="multiseg", variant="paper")
    assert len(passes) == 1
    default = vg.analyze(retina, method="multiseg")
    assert len(passes) == 1 + network.design.turns > 2
    assert "mask_scale" in default.point_data and "mask_scale" not in paper.point_data
