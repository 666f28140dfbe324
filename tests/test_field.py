import cv2
import numpy as np
import pytest
import skimage.data

from benchmarks import pictures
from vesselgraph import VesselGraphError
from vesselgraph.imaging.aperture import field_box, find_field, measurable_field


def round_picture(side=600, surround=6):
    inside = np.hypot(*np.indices((side, side)) - side / 2) < 0.46 * side
    noise = np.random.default_rng(0).integers(-3, 4, (side, side, 3))
    pixels = np.where(inside[..., None], (180, 90, 40), surround) + noise
    return pixels.clip(0, 255).astype(np.uint8), inside


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("side", [150, 600, 2000])
@pytest.mark.parametrize("surround", [0, 25, 70, 128, 255])
def test_finds_a_round_field_on_any_surround(side, surround):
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


@pytest.fixture(scope="module")
def photograph():
    return cv2.resize(skimage.data.retina(), (640, 640), interpolation=cv2.INTER_AREA)


FRAMINGS = {  # with where the photograph's corner ends up
    "white border": (lambda pixels: pictures.framed(pixels, pictures.WHITE, *[20] * 4), (20, 20)),
    "grey border": (lambda pixels: pictures.framed(pixels, (90,) * 3, 5, 33, 70, 3), (5, 70)),
    "caption": (pictures.captioned, (0, 0)),
    "label": (pictures.labelled, (0, 0)),
    "screenshot": (pictures.screenshot, (100, 213)),
    "dark screenshot": (lambda pixels: pictures.screenshot(pixels, (37,) * 3), (100, 213)),
}


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("quality", [None, 80])
def test_what_is_around_the_photograph_leaves_its_field_alone(photograph, framing, quality):
    frame, (top, left) = FRAMINGS[framing]
    picture = frame(photograph)
    field = measurable_field(pictures.jpeg(picture, quality) if quality else picture)
    expected = np.zeros_like(field)
    expected[top : top + 640, left : left + 640] = find_field(photograph)
    assert overlap(field, expected) > 0.99


def test_a_frame_with_no_surround_is_found_in_a_compressed_border(photograph):
    frame = photograph[120:-120, 120:-120, 1]
    field = measurable_field(pictures.jpeg(pictures.framed(frame, pictures.WHITE, *[20] * 4)))
    assert field_box(field) == (slice(20, 420), slice(20, 420))


def test_an_aperture_of_two_half_circles_is_kept_whole():
    pixels, inside = (np.insert(each, [300] * 50, each[300], axis=0) for each in round_picture())
    assert overlap(measurable_field(pixels), inside) > 0.98


def test_a_label_that_touches_the_rim_is_cut_off():
    pixels, inside = round_picture()
    pixels[:130, :130] = 255
    assert overlap(find_field(pixels), inside) > 0.98


@pytest.mark.parametrize("kept", [np.s_[:, :], np.s_[100:-100, :], np.s_[70:-70, 70:-70]])
@pytest.mark.parametrize("factors", [(1, 0.8), (0.67, 1)])
def test_a_stretched_aperture_is_refused_also_where_it_is_cut(photograph, kept, factors):
    assert measurable_field(photograph[kept]).any()
    with pytest.raises(VesselGraphError, match="stretched"):
        measurable_field(cv2.resize(photograph[kept], None, fx=factors[0], fy=factors[1]))


def test_a_given_field_overrules_the_picture_unless_it_is_stretched_with_it(photograph):
    oval = cv2.ellipse(np.zeros((640, 640), np.uint8), ((320, 320), (500, 300), 0), 1, -1) > 0
    assert measurable_field(photograph, oval) is oval
    stretched = pictures.stretched(photograph)
    assert measurable_field(stretched, np.ones(stretched.shape[:2], bool)).all()
    with pytest.raises(VesselGraphError, match="stretched"):
        measurable_field(stretched, find_field(stretched))


@pytest.mark.parametrize("angle", range(0, 180, 45))
def test_shadows_are_neither_a_stretch_nor_a_second_eye(photograph, angle):
    rows, cols = np.indices((640, 640)) / 320 - 1
    across = rows * np.sin(np.radians(angle)) + cols * np.cos(np.radians(angle))
    for light in (0.5 - across, 1 - 2 * across**2, 8 * across**2 - 0.1):
        assert measurable_field((photograph * light.clip(0, 1)[..., None]).astype(np.uint8)).any()


@pytest.mark.parametrize("stack", [np.hstack, np.vstack])
@pytest.mark.parametrize("layout", ["apart", "touching", "on white", "square frames"])
def test_two_eyes_are_refused(photograph, stack, layout):
    one = {
        "apart": pictures.framed(photograph, pictures.BLACK, *[30] * 4),
        "touching": photograph[60:-60, 60:-60],
        "on white": pictures.framed(photograph, pictures.WHITE, *[30] * 4),
        "square frames": photograph[120:-120, 120:-120, 1],
    }[layout]
    with pytest.raises(VesselGraphError, match="two or more fields"):
        measurable_field(stack([one, np.rot90(one)]))
