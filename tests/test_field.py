import cv2
import numpy as np
import pytest
import skimage.data

from vesselgraph.imaging.aperture import field_box, find_field


def round_picture(side=600, surround=6):
    inside = np.hypot(*np.indices((side, side)) - side / 2) < 0.46 * side
    noise = np.random.default_rng(0).integers(-3, 4, (side, side, 3))
    pixels = np.where(inside[..., None], (180, 90, 40), surround) + noise
    return pixels.clip(0, 255).astype(np.uint8), inside


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("side", [150, 600, 2000])
@pytest.mark.parametrize("surround", [0, 25, 255])
def test_finds_a_round_field_on_black_or_white(side, surround):
    pixels, inside = round_picture(side, surround)
    assert overlap(find_field(pixels), inside) > 0.98


@pytest.mark.parametrize("colour", [0, 255])
def test_a_wider_border_only_moves_the_field(colour):
    pixels = skimage.data.retina()
    padded = np.pad(pixels, ((13, 200), (301, 7), (0, 0)), constant_values=colour)
    assert np.array_equal(find_field(padded), np.pad(find_field(pixels), ((13, 200), (301, 7))))


def test_captions_and_dark_lesions_change_nothing():
    pixels, inside = round_picture()
    cv2.putText(pixels, "OD 45", (4, 24), 0, 0.8, (255, 255, 255), 2)
    cv2.circle(pixels, (300, 300), 50, (0, 0, 0), -1)
    assert overlap(find_field(pixels), inside) > 0.98


def test_a_near_infrared_frame_is_all_field_but_its_caption_bar():
    frame = np.random.default_rng(0).integers(60, 160, (400, 400)).astype(np.uint8)
    frame[:60, :60] //= 6
    assert find_field(frame).all()
    exported = np.pad(frame, ((0, 80), (0, 0)))
    cv2.putText(exported, "IR 30 ART", (4, 450), 0, 0.6, 255)
    assert field_box(find_field(exported)) == (slice(0, 400), slice(0, 400))


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (300, 300, 3)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_has_no_field(shape, level):
    assert not find_field(np.full(shape, level, np.uint8)).any()


def test_a_grey_frame_that_fades_is_all_field_but_a_grey_surround_is_not():
    fading = 150 - 0.5 * np.hypot(*np.indices((400, 400)) - 200)
    assert find_field(fading.astype(np.uint8)).all()
    pixels, inside = round_picture()
    assert overlap(find_field(pixels[..., 1]), inside) > 0.98
