"""method="nir" and the classical disc finder, from image to graph."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
import skimage.data
from synthetic import draw, ray

import vesselgraph as vg
from vesselgraph.graph.codes import ARTERY, VEIN
from vesselgraph.imaging.disc import find_disc
from vesselgraph.imaging.images import read_image
from vesselgraph.imaging.labels import read_labels
from vesselgraph.labelling.profiles import Clusters
from vesselgraph.labelling.voting import label_signs
from vesselgraph.methods.nir import Model
from vesselgraph.metrics import centreline_accuracy

DISC = vg.Disc(380, 520, 68)


@pytest.fixture(scope="module")
def labels():
    """Sixteen vessels that leave the disc, arteries and veins in turn."""
    centre, masks = (DISC.row, DISC.col), []
    for first in (5, 27.5):
        spokes = [
            ([ray(centre, angle, 60), ray(centre, angle, 700)], (6, 9)[k % 2])
            for k, angle in enumerate(np.arange(first, 360, 45))
        ]
        masks.append(draw((768, 768), *spokes))
    return vg.VesselMaps(*masks, masks[0] | masks[1])


def photograph(labels, *, disc=0.4, light=(90, 210)):
    image = 1 - 0.22 * labels.artery - 0.38 * labels.vein
    cv2.circle(image, (int(DISC.col), int(DISC.row)), int(DISC.radius), disc, -1)
    image = cv2.GaussianBlur(image, (0, 0), 1) * np.linspace(*light, 768)[:, None]
    return (image + np.random.default_rng(0).normal(0, 3, image.shape)).clip(0, 255).astype("u1")


def assert_near(found, disc, tolerance=0.1):
    expected = pytest.approx((disc.row, disc.col, disc.radius), abs=tolerance * disc.radius)
    assert (found.row, found.col, found.radius) == expected


def test_the_default_labels_vessels_in_uneven_light(labels, tmp_path):
    graph = vg.analyze(photograph(labels), method="nir", network=False)
    graph.check()
    scores = centreline_accuracy(graph, labels)
    assert scores["centreline_accuracy"] > 0.98
    assert scores["centreline_coverage"] > 0.9
    assert_near(graph.disc, DISC)
    assert DISC.distance(graph.point_coords).min() > DISC.radius
    assert np.quantile(graph.point_widths, [0.2, 0.8]) == pytest.approx([6, 9], abs=0.8)
    graph.save(tmp_path / "eye.vgz")
    assert vg.load(tmp_path / "eye.vgz") == graph


def test_the_paper_works_on_images_as_it_describes_them(labels):
    image = photograph(labels, disc=1.6, light=(140, 140))
    graph = vg.analyze(image, method="nir", network=False, variant="paper")
    graph.check()
    assert_near(graph.disc, DISC)
    assert DISC.distance(graph.point_coords).min() > 1.35 * DISC.radius
    assert {ARTERY, VEIN} <= set(graph.segment_labels)
    assert centreline_accuracy(graph, labels)["centreline_accuracy"] > 0.9


def test_results_are_in_the_pixels_of_a_larger_image_with_a_border(labels):
    def enlarged(values):
        return np.pad(np.kron(values, np.ones((2, 2), values.dtype)), ((90, 0), (30, 50)))

    graph = vg.analyze(enlarged(photograph(labels)), method="nir", network=False, um_per_px=6.25)
    scores = centreline_accuracy(graph, vg.VesselMaps(*map(enlarged, vars(labels).values())))
    assert min(scores["centreline_accuracy"], scores["centreline_coverage"]) > 0.9
    assert_near(graph.disc, vg.Disc(2 * DISC.row + 90, 2 * DISC.col + 30, 2 * DISC.radius))
    assert np.quantile(graph.point_widths, [0.2, 0.8]) == pytest.approx([12, 18], abs=1.6)


def test_a_disc_is_found_dark_bright_or_cut_and_not_when_absent(labels):
    dark, bright = photograph(labels), photograph(labels, disc=1.5)
    assert_near(find_disc(bright), DISC)
    assert_near(find_disc(np.dstack([bright, bright // 2, bright // 4])), DISC)
    assert_near(find_disc(dark[:, :520]), DISC, tolerance=0.15)
    assert find_disc(dark[:, :420]) is None


def test_labels_need_no_disc(labels):
    graph = vg.analyze(photograph(labels)[:, :420], method="nir", network=False)
    cropped = vg.VesselMaps(*(mask[:, :420] for mask in vars(labels).values()))
    assert graph.disc is None
    assert centreline_accuracy(graph, cropped)["centreline_accuracy"] > 0.95


@pytest.mark.parametrize("variant", ["default", "paper"])
def test_given_vessels_and_disc_are_used(labels, variant):
    options = {"method": "nir", "variant": variant, "disc": DISC}
    graph = vg.analyze(photograph(labels), vessels=labels.artery, **options)
    assert graph.disc == DISC
    assert not (graph.to_masks().vessels & labels.vein).any()
    assert graph.segment_lengths.sum() > 1500
    empty = vg.analyze(photograph(labels), vessels=np.zeros((768, 768), bool), **options)
    empty.check()
    assert empty.n_segments == 0


def test_weights_are_refused(labels):
    with pytest.raises(vg.VesselGraphError, match="will not run"):
        vg.analyze(photograph(labels), method="nir", network=False, weights="mine.safetensors")


def test_a_mask_of_noise_is_refused(labels):
    noise = np.random.default_rng(0).random((768, 768)) > 0.5
    with pytest.raises(vg.VesselGraphError, match="noise"):
        vg.analyze(photograph(labels), method="nir", network=False, vessels=noise)


def test_torch_is_never_imported(labels, tmp_path):
    cv2.imwrite(tmp_path / "eye.png", photograph(labels))
    code = (
        "import sys, vesselgraph as vg\n"
        "vg.analyze(sys.argv[1], method='nir', network=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path / "eye.png"], text=True)
    assert "vesselgraph.methods.nir" in loaded.split()
    assert "torch" not in loaded.split()


def test_a_real_image_whole_and_cropped(data):
    pixels = read_image(data / "ravir/train/images/IR_Case_019.png").pixels
    labels = read_labels(data / "ravir/train/av/IR_Case_019.png")
    for crop in (np.s_[:, :], np.s_[130:630, 100:600]):
        graph = vg.analyze(pixels[crop], method="nir")
        scores = centreline_accuracy(
            graph, vg.VesselMaps(*(m[crop] for m in vars(labels).values()))
        )
        assert graph.disc.radius == pytest.approx(80, abs=8)
        assert scores["centreline_accuracy"] > 0.8
        assert scores["centreline_coverage"] > 0.6


def test_k_means_decides_the_labels(labels, monkeypatch):
    def analyzed():
        return vg.analyze(photograph(labels), method="nir", network=False)

    upright, model = analyzed(), Model.bundled()
    artery, vein, scale = model.clusters
    swapped = model._replace(clusters=Clusters(vein, artery, scale))
    monkeypatch.setattr(Model, "bundled", lambda: swapped)
    np.testing.assert_array_equal(label_signs(analyzed()), -label_signs(upright))


def test_the_network_finds_the_vessels_and_the_fovea_is_kept():
    grey = skimage.data.retina()[::2, ::2, 1]
    graph, default = vg.analyze(grey, method="nir"), vg.analyze(grey)
    assert graph.scene.provenance["weights"] == default.scene.provenance["weights"]
    assert graph.scene.fovea is not None
    assert graph.scene.fovea == default.scene.fovea
    assert "weights" not in vg.analyze(grey, method="nir", network=False).scene.provenance


def test_a_picture_that_is_no_retina_is_refused():
    with pytest.raises(vg.VesselGraphError, match="not a retina"):
        vg.analyze(skimage.data.brick(), method="nir")
