import cv2
import numpy as np
import pytest
from pytest import approx
from skimage.data import retina

from benchmarks.datasets import cases
from vesselgraph.biomarkers.measures.grading import LIMITS
from vesselgraph.imaging.aperture import find_field
from vesselgraph.imaging.quality import image_quality


@pytest.fixture(scope="module")
def eye():
    pixels = retina()
    return pixels, find_field(pixels)


def failed(pixels, field):
    return [name for name, value in image_quality(pixels, field).items() if value < LIMITS[name][0]]


def test_quality_does_not_depend_on_size_border_or_pose(eye):
    pixels, field = eye
    expected = approx(image_quality(pixels, field), rel=0.04)
    for changed in (
        cv2.resize(pixels, None, fx=1.7, fy=1.7),
        np.pad(pixels, ((300, 0), (0, 500), (0, 0))),
        np.rot90(pixels),
    ):
        assert image_quality(changed, find_field(changed)) == expected
    assert image_quality(pixels[..., 1], field) == expected


def test_poor_images_fail_for_their_own_cause(eye):
    pixels, field = eye
    blurred = cv2.GaussianBlur(pixels, (0, 0), 12)
    noise = np.random.default_rng(0).normal(0, 4, pixels.shape)
    assert failed(pixels, field) == []
    assert "sharpness" in failed(blurred, field)
    assert "sharpness" in failed((blurred + noise).clip(0, 255).astype(np.uint8), field)
    assert "exposure" in failed(pixels // 16, field)
    assert "exposure" in failed(cv2.convertScaleAbs(pixels, alpha=4), field)
    assert failed(pixels // 10 + 150, field) == ["contrast"]
    static = np.random.default_rng(0).integers(0, 256, (600, 600), np.uint8)
    assert failed(static, static >= 0) == ["signal_to_noise"]


@pytest.mark.parametrize("field", [np.zeros((40, 40), bool), np.eye(40, dtype=bool)])
def test_a_field_with_no_room_fails(field):
    assert len(failed(np.full((40, 40), 99, np.uint8), field)) == 4


@pytest.mark.parametrize("curated", ["rite", "hrf", "gave", "ravir", "idrid"])
def test_ordinary_images_pass(data, curated):
    for case in cases(data, f"{curated}/train", labelled=False)[::6]:
        pixels = case.image()
        assert failed(pixels, find_field(pixels)) == [], case.path
