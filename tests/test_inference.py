import math
import subprocess
import sys

import cv2
import numpy as np
import pytest
import skimage.data
import torch

import vesselgraph as vg
from vesselgraph.imaging.aperture import find_field
from vesselgraph.imaging.frame import Frame
from vesselgraph.network.design import VESSELS, Design
from vesselgraph.network.landmarks import find_landmarks
from vesselgraph.network.prediction import predict
from vesselgraph.network.running import outputs
from vesselgraph.network.training.run import new_network
from vesselgraph.network.weights import BUNDLED, save_network, weights_path

# Model-labelled on scikit-image's photograph.
DISC, FOVEA = vg.Disc(640, 230, 100), (700, 705)


@pytest.fixture(scope="module")
def retina():
    return skimage.data.retina()


@pytest.fixture(scope="module")
def prediction(retina):
    return predict(retina, find_field(retina), modality="colour")


def landmarks(pixels):
    return find_landmarks(pixels, find_field(pixels))


def dice(first, second):
    return 2 * ((first > 0.5) & (second > 0.5)).sum() / ((first > 0.5).sum() + (second > 0.5).sum())


@pytest.mark.parametrize("field_px", [50, 100, 333])
def test_the_frame_keeps_positions_both_ways(field_px):
    field = np.zeros((230, 260), bool)
    field[11:190, 23:240] = True
    spot = np.exp(
        -(np.hypot(*(np.indices(field.shape) - np.c_[[80.3, 140.6]][..., None])) ** 2) / 99
    )
    frame = Frame.around(field, field_px)
    working = frame.resample((255 * spot).round().astype(np.uint8)).astype(np.float32)

    def centre(plane):
        return (np.indices(plane.shape) * plane).sum((1, 2)) / plane.sum()

    assert frame.locate(*centre(working)) == pytest.approx((80.3, 140.6), abs=0.05)
    assert centre(frame.restore(working, field.shape)) == pytest.approx((80.3, 140.6), abs=0.05)


def test_freezing_keeps_the_output():
    network = new_network(Design(field_px=128, widths=(8, 8, 8), path=(1, 2, 1, 2, 1)), 0)
    pictures = torch.rand(2, 3, 48, 56, generator=torch.Generator().manual_seed(0))
    network(pictures * 5)  # moves the batch statistics off their start
    arguments = skimage.data.astronaut()[:45, :51].copy(), np.ones((45, 51), bool)
    expected = outputs(network.eval(), *arguments)
    assert torch.allclose(outputs(network.freeze(), *arguments), expected, atol=1e-4)


def test_maps_and_landmarks_of_a_photograph(retina, prediction):
    maps, field = prediction.to_image(), find_field(retina)
    assert maps.shape == retina.shape[:2] and maps.vessels.dtype == np.float32
    artery, vein = maps.artery > 0.5, maps.vein > 0.5
    assert 0.02 < artery[field].mean() < 0.08 and 0.02 < vein[field].mean() < 0.08
    green = retina[..., 1] - cv2.GaussianBlur(retina[..., 1].astype(np.float32), (0, 0), 15)
    assert green[vein].mean() < green[artery].mean() < -2  # veins are the darker
    assert not maps.vessels[:100, :100].any()
    disc = prediction.landmarks.disc
    assert math.dist((disc.row, disc.col), (DISC.row, DISC.col)) < DISC.radius / 2
    assert disc.radius == pytest.approx(DISC.radius, rel=0.2)
    assert math.dist(prediction.landmarks.fovea, FOVEA) < DISC.radius


def test_a_wider_border_gives_the_same_numbers(retina, prediction):
    padded = np.pad(retina, ((50, 3), (200, 90), (0, 0)))
    maps = vg.predict_maps(padded)
    assert np.array_equal(maps.artery[50:-3, 200:-90], prediction.to_image().artery)


@pytest.mark.parametrize("options", [{"modality": "grey"}, {"weights": "multiseg"}])
def test_the_other_bundled_weights_agree(retina, prediction, options):
    other = predict(retina, find_field(retina), **{"modality": "colour", **options})
    assert other.weights_hash != prediction.weights_hash
    theirs, ours = other.to_image(), prediction.to_image()
    assert dice(theirs.vessels, ours.vessels) > 0.8
    assert dice(theirs.vein, ours.vein) > 0.7


def test_weights_are_read_again_when_their_file_changes(retina, tmp_path):
    results = []
    for seed in range(2):
        design = Design(field_px=320, widths=(8, 8), path=(1,))
        save_network(new_network(design, seed), tmp_path / "w", {})
        results.append(vg.predict_maps(retina[::4, ::4, 1], weights=tmp_path / "w").vessels)
    assert not np.array_equal(*results)


def test_the_disc_holds_still(retina):
    radius = landmarks(retina).disc.radius
    turn = cv2.getRotationMatrix2D((705, 705), 30, 0.5)
    assert landmarks(np.rot90(retina).copy()).disc.radius == pytest.approx(radius, rel=0.005)
    turned = cv2.warpAffine(retina, turn, (1411, 1411))
    assert landmarks(turned).disc.radius == pytest.approx(radius / 2, rel=0.04)


def test_what_is_out_of_view_is_none(retina):
    assert landmarks(retina[200:1200, 430:1300].copy()).disc is None
    nasal = landmarks(retina[300:1000, :560].copy())
    assert nasal.disc is not None and nasal.fovea is None


def test_the_vessels_show_where_a_hidden_disc_lies(retina):
    hidden = retina.copy()
    cv2.circle(hidden, (round(DISC.col), round(DISC.row)), 130, (205, 85, 60), cv2.FILLED)
    cv2.circle(hidden, (950, 450), 95, (255, 220, 150), cv2.FILLED)  # a bright lesion
    found = landmarks(hidden)
    assert math.dist((found.disc.row, found.disc.col), (DISC.row, DISC.col)) < DISC.radius
    assert math.dist(found.fovea, FOVEA) < DISC.radius


@pytest.mark.parametrize("gain", [1.6, 2.0, 2.4])
def test_an_overexposed_disc_keeps_its_radius(retina, gain):
    glaring = landmarks(cv2.convertScaleAbs(retina, alpha=gain))
    assert glaring.disc.radius == pytest.approx(landmarks(retina).disc.radius, rel=0.04)


def test_the_side_follows_the_fovea_even_out_of_view(retina):
    assert landmarks(retina).eye == "left"
    assert landmarks(retina[:, ::-1].copy()).eye == "right"
    assert landmarks(retina[300:1000, :560].copy()).eye == "left"


def test_what_the_user_gives_keeps_its_place_and_raises_no_doubt(prediction):
    given = vg.Scene(prediction.image_shape, disc=vg.Disc(1, 2, 3))
    scene = prediction.landmarks.fill(given)
    assert (scene.disc, scene.fovea) == (given.disc, prediction.landmarks.fovea)
    assert list(scene.quality) == ["fovea_confidence"]


def test_the_working_scale_follows_the_disc(retina):
    whole, cropped = landmarks(retina), landmarks(retina[300:1000, :700].copy())
    assert cropped.field_px(VESSELS) / 700 == pytest.approx(
        whole.field_px(VESSELS) / 1394, rel=0.04
    )
    assert whole.field_px(Design()) == cropped.field_px(Design()) == 768


def test_bright_vessels_are_refused_as_an_angiogram(retina):
    with pytest.raises(vg.VesselGraphError, match="angiogram"):
        landmarks((255 - retina[..., 1]) * find_field(retina))


@pytest.mark.parametrize("name", ["astronaut", "coffee", "camera", "brick", "grass", "text"])
def test_other_photographs_are_refused(name):
    with pytest.raises(vg.VesselGraphError, match="not a retina"):
        vg.predict_maps(getattr(skimage.data, name)())


def test_noise_blanks_and_specks_are_refused(retina):
    noise = np.random.default_rng(1).integers(256, size=(500, 500, 3), dtype=np.uint8)
    orange = (noise // 32 + (190, 90, 30)).astype(np.uint8)
    orange[np.hypot(*np.indices((500, 500)) - 250) > 240] = 0
    for pixels in noise, orange, 0 * noise, retina[::20, ::20]:
        with pytest.raises(vg.VesselGraphError, match="not a retina"):
            vg.predict_maps(pixels)


def test_a_poor_retina_is_not_refused(retina):
    assert landmarks(cv2.GaussianBlur(retina, (0, 0), 6) // 4).disc is not None


def test_a_tiny_disc_means_an_ultra_wide_field(retina):
    periphery = np.pad(retina[200:1200, 430:1200], ((1200, 1200), (1300, 1330), (0, 0)), "reflect")
    periphery[1250:2150, 1200:2250] = retina[250:1150, 100:1150]
    with pytest.raises(vg.VesselGraphError, match="ultra-wide"):
        landmarks(periphery)


def test_bundled_weights_are_small_and_hashed_without_torch():
    assert all(weights_path(name).stat().st_size < 10e6 for name in BUNDLED)
    code = "import sys, vesselgraph.network.weights as w; w.weights_hash('grey')"
    subprocess.run([sys.executable, "-c", code + "; assert 'torch' not in sys.modules"], check=True)
