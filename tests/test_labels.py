import numpy as np
import pytest
from PIL import Image

from benchmarks.datasets import cases
from vesselgraph import VesselGraphError
from vesselgraph.imaging.labels import read_labels, read_maps, read_mask

ARTERY, VEIN = np.zeros((2, 40, 50), bool)
ARTERY[18:22, 5:45] = VEIN[4:36, 23:27] = True
INDEX = (ARTERY + 2 * VEIN).astype(np.uint8)
RITE = np.array([(0, 0, 0), (255, 0, 0), (0, 0, 255), (0, 255, 0)], np.uint8)
CHANNELS = np.dstack([ARTERY, VEIN, ARTERY | VEIN]).astype(np.uint8)


def palette_image(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.ravel(colours).tolist())
    return image


def saved(folder, content, name="labels.png"):
    image = content if isinstance(content, Image.Image) else Image.fromarray(content)
    image.save(folder / name)
    return folder / name


def assert_cross(maps):
    assert maps.artery.dtype == bool
    np.testing.assert_array_equal(
        [maps.artery, maps.vein, maps.vessels], [ARTERY, VEIN, ARTERY | VEIN]
    )


LAYOUTS = {
    "rite": RITE[INDEX],
    "magenta crossings": np.dstack([ARTERY, 0 * VEIN, VEIN]).astype(np.uint8) * 255,
    "stray colours": np.abs(RITE[INDEX] - np.array([9, 0, 30])).astype(np.uint8),
    "opaque": np.dstack([RITE[INDEX], np.full_like(INDEX, 255)]),
    "unused alpha": np.dstack([RITE[INDEX], np.zeros_like(INDEX)]),
    "clear white ground": np.array([(255, 255, 255, 0), *((*c, 128) for c in RITE[1:])], "u1")[
        INDEX
    ],
    "index": INDEX,
    "index as RGB": np.dstack([INDEX] * 3),
    "index in 16 bits": INDEX.astype(np.uint16),
    "channels 0/255": CHANNELS * 255,
    "channels 0/1": CHANNELS,
    "palette of RITE colours, in any order": palette_image(3 - INDEX, RITE[::-1]),
    "palette of display colours": palette_image(
        INDEX, [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0]
    ),
    "palette of greys": palette_image(INDEX, np.repeat([0, 85, 170, 255], 3)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_masks(tmp_path, layout):
    assert_cross(read_labels(saved(tmp_path, LAYOUTS[layout])))


@pytest.mark.parametrize("name", ["a.gif", "a.tif", "a.bmp"])
def test_other_formats(tmp_path, name):
    assert_cross(read_labels(saved(tmp_path, RITE[INDEX], name)))


def test_ravir_greys(tmp_path):
    maps = read_labels(saved(tmp_path, np.array([0, 128, 255, 255], np.uint8)[INDEX]))
    np.testing.assert_array_equal([maps.artery, maps.vein], [ARTERY & ~VEIN, VEIN])


@pytest.mark.parametrize(
    "mask",
    [
        ARTERY,
        ARTERY.astype(np.uint8),
        ARTERY * np.uint8(255),
        ARTERY * np.uint16(65535),
        np.dstack([ARTERY * np.uint8(255)] * 3),
        np.dstack([0 * INDEX] * 3 + [ARTERY * np.uint8(255)]),
    ],
)
def test_a_mask_holds_vessels_of_no_class(tmp_path, mask):
    path = saved(tmp_path, mask)
    maps = read_labels(path)
    np.testing.assert_array_equal([maps.vessels, read_mask(path)], [ARTERY, ARTERY])
    assert not (maps.artery | maps.vein).any()


def test_a_black_image_is_empty(tmp_path):
    assert not read_labels(saved(tmp_path, 0 * RITE[INDEX])).vessels.any()


def test_a_long_green_vessel_is_uncertain_though_it_touches_both_classes():
    colours = np.zeros((120, 120, 3), np.uint8)
    colours[:40, :50] = RITE[INDEX]
    colours[22:110, 8:10] = colours[108:110, 8:26] = colours[36:110, 24:26] = RITE[3]
    maps = read_labels(colours)
    assert maps.crossings.sum() == 16
    assert maps.vessels[60, 8] and not maps.artery[40:].any() and not maps.vein[40:].any()


def test_where_white_marks_doubt_a_long_green_stretch_is_an_overlap():
    colours = np.zeros((40, 120, 3), np.uint8)
    colours[20:22, :20], colours[20:22, 20:100], colours[20:22, 100:] = RITE[[1, 3, 2]]
    assert not read_labels(colours).crossings.any()
    colours[5:7, 10:40] = 255
    maps = read_labels(colours)
    assert maps.crossings.sum() == 160
    assert (maps.vessels & ~maps.artery & ~maps.vein).sum() == 60


def test_probabilities_keep_their_values(tmp_path):
    soft = (CHANNELS * np.geomspace(0.1, 1, 50)[:, None]).astype(np.float32)
    np.save(tmp_path / "first.npy", np.moveaxis(soft, 2, 0))
    for source in soft, tmp_path / "first.npy", saved(tmp_path, np.rint(soft * 255).astype("u1")):
        maps = read_maps(source)
        np.testing.assert_allclose(
            np.dstack([maps.artery, maps.vein, maps.vessels]), soft, atol=2e-3
        )
    grey = soft[..., 2]
    for path in saved(tmp_path, grey, "a.tif"), saved(tmp_path, (grey * 65535).astype(np.uint16)):
        np.testing.assert_allclose(read_maps(path).vessels, grey, atol=1e-4)
        np.testing.assert_array_equal(read_labels(path).vessels, grey > 0.5)


def test_blue_alone_needs_its_scheme():
    blue = RITE[2 * VEIN]
    with pytest.raises(VesselGraphError, match="scheme to colours or channels"):
        read_labels(blue)
    assert read_labels(blue, scheme="colours").vein.any()
    assert not read_labels(blue, scheme="channels").vein.any()


def test_lossy_ravir_greys_are_not_taken_for_probabilities(tmp_path):
    path = saved(tmp_path, np.array([0, 128, 255, 255], np.uint8)[INDEX], "a.jpg")
    with pytest.raises(VesselGraphError, match="ravir or probability"):
        read_labels(path)
    np.testing.assert_array_equal(read_labels(path, scheme="ravir").vein, VEIN)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (~ARTERY, "white ground"),
        (np.full((9, 9, 3), (200, 90, 40), np.uint8), "cannot tell"),
        (CHANNELS * np.array([255, 255, 0], np.uint8), "colours or channels"),
        (INDEX * 60, "no known layout"),
        (np.where(ARTERY, np.nan, 0), "NaN"),
        (ARTERY * np.linspace(0, 7.5, 50), "from 0 to 1"),
        (np.zeros((9, 9, 7)), "channels"),
    ],
)
def test_what_is_no_label_image_is_refused(values, cause):
    with pytest.raises(VesselGraphError, match=cause):
        read_labels(values)


def test_unreadable_files_are_named(tmp_path):
    for name in "a.png", "a.npy":
        (tmp_path / name).write_text("not an image")
        with pytest.raises(VesselGraphError, match=name):
            read_labels(tmp_path / name)


def test_real_green_is_crossing_in_rite_and_mostly_uncertain_in_hrf(data):
    for split, low, high in ("rite/train", 1, 1), ("hrf/train", 0.01, 0.2):
        case = cases(data, split)[0]
        green = (np.asarray(Image.open(case.labels_path)) == RITE[3]).all(axis=2)
        assert low <= case.labels().crossings[green].mean() <= high
