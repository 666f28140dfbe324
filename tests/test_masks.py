"""Masks as users have them, and masks and discs that do not belong to their photograph."""

import cv2
import numpy as np
import pytest
import skimage.data
from scipy import ndimage

import vesselgraph as vg
from benchmarks import pictures
from benchmarks.datasets import cases
from vesselgraph.methods.masks import as_map
from vesselgraph.methods.scenes import read_scene

SIDE = 560
DISC = vg.Disc(256, 92, 40)
RANDOM = np.random.default_rng(0).random((SIDE, SIDE))


@pytest.fixture(scope="module")
def photograph():
    return cv2.resize(skimage.data.retina(), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def masks(photograph):
    maps = vg.predict_maps(photograph)
    return {"artery": maps.artery > 0.5, "vein": maps.vein > 0.5}


@pytest.fixture(scope="module")
def mask(masks):
    return masks["artery"] | masks["vein"]


@pytest.mark.parametrize("interpolation", [cv2.INTER_LINEAR, cv2.INTER_AREA, cv2.INTER_LANCZOS4])
@pytest.mark.parametrize("factor", [0.5, 0.9, 2])
@pytest.mark.parametrize("on", [np.uint8(255), np.float32(1), np.float32(255)])
def test_a_mask_resized_with_smoothing_is_cut_at_one_half(mask, interpolation, factor, on):
    resized = cv2.resize(mask * on, None, fx=factor, fy=factor, interpolation=interpolation)
    assert np.mean((as_map(resized, "vessels") > 0.5) != (resized > on / 2)) < 1e-4


@pytest.mark.parametrize("pieces", [2, 3, 4, 200, 300])
def test_numbered_pieces_are_a_mask(pieces):
    mask = np.zeros((1200, 30), bool)
    mask[: 4 * pieces : 4, 5:25] = True
    assert np.array_equal(as_map(ndimage.label(mask)[0], "artery"), mask)


@pytest.mark.parametrize(
    "scaled",
    [lambda p: 100 * p, lambda p: np.rint(100 * p).astype(np.uint8), lambda p: 1.002 * p - 0.001],
)
def test_probabilities_in_percent_or_a_hair_out_of_range(mask, scaled):
    chances = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.8)
    assert np.allclose(as_map(scaled(chances), "vessels"), chances, atol=0.006)


def test_a_timid_map_and_a_skeleton_are_still_vessels(mask):
    assert np.array_equal(as_map(0.2 + 0.6 * mask, "vessels") > 0.5, mask)
    assert as_map(vg.tracing.thin(mask), "vessels").any()


WRONG_MAPS = {
    "sigmoid": lambda mask, _: 14.0 * mask - 4,
    "of 100 or of 255": lambda mask, _: (mask * RANDOM * 80).astype(np.uint8),
    "no known layout": lambda mask, _: mask * np.where(np.arange(SIDE) < 200, 60, 200),
    "noise": lambda *_: RANDOM < 0.1,
    "solid area": lambda _, photograph: photograph[..., 0] > 60,
    "photograph": lambda _, photograph: photograph,
    "like a photograph": lambda _, photograph: photograph[..., 1],
    "looks like a photograph": lambda _, photograph: photograph[..., 1] / 255,
}


@pytest.mark.parametrize("cause", WRONG_MAPS)
def test_what_is_no_map_of_vessels_is_named_without_advising_a_scheme(mask, photograph, cause):
    with pytest.raises(vg.VesselGraphError, match=cause) as raised:
        vg.from_masks(vessels=WRONG_MAPS[cause](mask, photograph))
    assert "scheme" not in str(raised.value)


def test_classes_that_are_noise_are_refused(mask):
    with pytest.raises(vg.VesselGraphError, match="noise"):
        vg.from_masks(artery=mask & (RANDOM < 0.5), vein=mask & (RANDOM >= 0.5))


def test_masks_and_disc_that_fit_are_accepted(photograph, masks):
    assert vg.from_masks(**masks, image=photograph, disc=DISC).disc == DISC
    field = read_scene(photograph, fov=None)[1].field.to_mask()
    hazy = np.where(field[..., None], (180, 90, 40) + 4 * RANDOM[..., None], 0)
    for picture in (photograph[..., 1], 255 - photograph[..., 1], hazy):
        assert read_scene(picture, fov=field, masks=masks)[1].field.area_px == field.sum()


@pytest.mark.parametrize("move", [np.rot90, np.fliplr, np.flipud, lambda m: np.roll(m, 9, (0, 1))])
def test_masks_that_miss_the_vessels_are_refused(photograph, masks, move):
    with pytest.raises(vg.VesselGraphError, match="the mask does not lie on"):
        vg.from_masks(**{name: move(each) for name, each in masks.items()}, image=photograph)


def test_one_mask_that_misses_is_named(photograph, masks):
    with pytest.raises(vg.VesselGraphError, match="the artery mask does not lie on"):
        vg.from_masks(artery=masks["artery"][::-1], vein=masks["vein"], image=photograph)


def test_swapped_classes_are_refused(photograph, masks):
    with pytest.raises(vg.VesselGraphError, match="swapped"):
        vg.from_masks(artery=masks["vein"], vein=masks["artery"], image=photograph)


@pytest.mark.parametrize(
    ("disc", "cause"),
    [(vg.Disc(92, 256, 40), r"not \(x, y\)"), (vg.Disc(512, 20, 40), "another picture's")],
)
def test_a_misplaced_disc_is_refused(photograph, masks, disc, cause):
    with pytest.raises(vg.VesselGraphError, match=cause):
        vg.from_masks(**masks, image=photograph, disc=disc)


def test_a_disc_mask_becomes_its_circle_with_the_cup(photograph, mask, tmp_path):
    drawn = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (92, 256), 40, 1, cv2.FILLED)
    cv2.circle(drawn, (95, 250), 15, 2, cv2.FILLED)
    cv2.imwrite(str(tmp_path / "rim.png"), (drawn == 1) * np.uint8(255))
    discs = [vg.from_masks(vessels=mask, disc=each).disc for each in (drawn, tmp_path / "rim.png")]
    for disc in (*discs, vg.analyze(photograph, disc=drawn > 0).disc):
        assert (disc.row, disc.col, disc.radius) == pytest.approx((256, 92, 40), abs=0.1)


@pytest.mark.parametrize(
    ("disc", "cause"),
    [
        ((256, 92, 40), "must be a Disc"),
        (np.zeros((9, 9), bool), "shapes differ"),
        (RANDOM < 0, "empty"),
        (RANDOM >= 0, "edge"),
        (np.pad(np.ones((4, SIDE - 20), bool), ((278, 278), (10, 10))), "not round"),
    ],
)
def test_a_bad_disc_mask_is_named(mask, disc, cause):
    with pytest.raises(vg.VesselGraphError, match=cause):
        vg.from_masks(vessels=mask, disc=disc)


def test_a_grey_picture_in_a_coloured_window_is_grey(photograph):
    pixels, scene = read_scene(pictures.screenshot(photograph[..., 1]), fov=None)
    assert pixels.ndim == 2 and scene.modality == "grey"


@pytest.mark.parametrize("split", ["rite/train", "gave/train", "ravir/train"])
def test_real_labels_fit_their_own_photograph_alone(data, split):
    own, other = cases(data, split)[:2]
    labels = own.labels()
    read_scene(own.path, fov=None, masks=vars(labels))
    with pytest.raises(vg.VesselGraphError, match="does not lie on"):
        read_scene(other.path, fov=None, masks=vars(labels))
    with pytest.raises(vg.VesselGraphError, match="swapped"):
        read_scene(own.path, fov=None, masks={"artery": labels.vein, "vein": labels.artery})


def test_analyze_and_predict_maps_make_the_same_checks(photograph, mask):
    with pytest.raises(vg.VesselGraphError, match="does not lie on"):
        vg.analyze(photograph, vessels=np.rot90(mask))
    with pytest.raises(vg.VesselGraphError, match=r"not \(x, y\)"):
        vg.analyze(photograph, disc=vg.Disc(DISC.col, DISC.row, DISC.radius))
    with pytest.raises(vg.VesselGraphError, match="stretched"):
        vg.predict_maps(pictures.stretched(photograph))
