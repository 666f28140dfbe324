import pickle

import numpy as np
import pandas as pd
import pytest
from eyes import SIDE, coords, eye, framing, photograph, view
from synthetic import exact_graph, line

import vesselgraph as vg
from vesselgraph.visits import LEAST_SCORE, NoMatchError, align, match_score

GRID = (np.arange(-300, 301, 20)[:, None] + 1j * np.arange(-300, 301, 20)).ravel()


def errors_px(alignment, fixed_view, moving_view):
    """Against the true map, over the middle of what both photographs show."""
    centres = [options.get("centre", 0j) for options in (fixed_view, moving_view)]
    shared = GRID[(np.abs(GRID - centres[0]) < 270) & (np.abs(GRID - centres[1]) < 270)]
    found = alignment.transform(coords(framing(**moving_view)(shared)))
    return np.hypot(*(found - coords(framing(**fixed_view)(shared))).T)


@pytest.fixture(scope="module")
def bent():
    return align(view(), view(centre=120 + 90j, degrees=50, scale=0.75, bulge=0.04))


@pytest.mark.parametrize(
    "moving", [{"degrees": 180}, {"degrees": -110, "scale": 0.6}, {"centre": 100j, "scale": 1.8}]
)
def test_any_turn_and_scale_is_found_as_a_similarity(moving):
    alignment = align(view(), view(**moving))
    assert errors_px(alignment, {}, moving).max() < 0.3
    assert alignment.model == "similarity"
    assert alignment.scale == pytest.approx(1 / moving.get("scale", 1), rel=0.002)
    assert np.cos(np.radians(alignment.rotation_deg + moving.get("degrees", 0))) > 0.99999


def test_a_threefold_scale_is_found_both_ways():
    small, large = {"degrees": -110, "scale": 0.6}, {"centre": 100j, "scale": 1.8}
    assert errors_px(align(view(**small), view(**large)), small, large).max() < 0.3
    assert errors_px(align(view(**large), view(**small)), large, small).max() < 0.9


def test_a_quarter_of_the_field_with_no_labels_and_no_disc_is_enough():
    fixed, moving = {"centre": 120 - 190j}, {"centre": 120 + 190j, "degrees": 75}
    assert align(view(**fixed), view(**moving)).overlap == pytest.approx(0.25, abs=0.02)
    alignment = align(view(**fixed), view(**moving, labelled=False))
    assert errors_px(alignment, fixed, moving).max() < 1


def test_distortion_gets_a_richer_model(bent):
    moving = {"centre": 120 + 90j, "degrees": 50, "scale": 0.75, "bulge": 0.04}
    assert bent.model not in ("similarity", "affine", "quadratic")
    assert errors_px(bent, {}, moving).mean() < 0.3
    assert bent.residual_px < 0.3
    middle = bent.local_scale([0.75 * SIDE / 2] * 2)
    assert middle == pytest.approx(1 / 0.75, rel=0.01)


def test_the_map_is_tame_and_invertible_far_outside_the_overlap(bent):
    far = coords(10 * GRID)
    np.testing.assert_allclose(bent.local_scale(far), bent.scale, rtol=0.15)
    np.testing.assert_allclose(bent.inverse_transform(bent.transform(far)), far, atol=1e-5)


def test_a_graph_lies_exactly_on_itself():
    alignment = align(view(), view())
    np.testing.assert_allclose(alignment.transform(coords(GRID)), coords(GRID), atol=0.01)
    assert alignment.residual_px < 0.01
    assert alignment.overlap == pytest.approx(1, abs=0.01)


def test_points_keep_their_shape_and_bad_ones_are_refused(bent):
    assert bent.transform((3, 4)).shape == (2,)
    assert bent.transform(np.empty((0, 2))).shape == (0, 2)
    assert bent.inverse_transform(np.ones((3, 4, 2))).shape == (3, 4, 2)
    assert np.isnan(bent.inverse_transform([[np.nan, 1], [1, 1]])[:, 0]).tolist() == [True, False]
    for bad in ([1, 2, 3], 5, "ab", [[1, 2], [3]]):
        with pytest.raises(vg.VesselGraphError, match="points must be"):
            bent.transform(bad)


def test_a_warped_graph_is_valid_and_measures_as_the_fixed_one():
    fixed = view()
    warped = align(fixed, view(centre=100j, scale=1.8, um_per_px=5.0)).warp_graph()
    warped.check()
    assert warped.shape == fixed.shape
    assert warped.point_coords.min() >= -0.5 and warped.point_coords.max() <= SIDE - 0.5
    assert warped.disc.radius == pytest.approx(fixed.disc.radius, rel=0.005)
    assert warped.scene.um_per_px == pytest.approx(9, rel=0.005)
    assert vg.measure(warped)["crve_px"] == pytest.approx(vg.measure(fixed)["crve_px"], rel=0.04)


def test_warped_images_land_on_the_fixed_one_and_keep_their_type(bent):
    mask = bent.moving.to_masks().vessels
    warped = bent.warp_image(mask)
    seen = bent.warp_image(bent.moving.field.to_mask()) & bent.fixed.field.to_mask()
    wanted = bent.fixed.to_masks().vessels
    assert warped.dtype == bool
    assert (warped & wanted)[seen].sum() / (warped | wanted)[seen].sum() > 0.8
    ramps = np.indices(mask.shape, np.float32).transpose(1, 2, 0)
    np.testing.assert_allclose(
        bent.warp_image(ramps)[400, 380], bent.inverse_transform((400, 380)), atol=0.05
    )
    assert set(np.unique(bent.warp_image(7 * mask.astype(np.int64)))) == {0, 7}
    with pytest.raises(vg.VesselGraphError, match="the image is"):
        bent.warp_image(wanted)


def test_other_eyes_and_mirror_images_never_match():
    mirrored = photograph([(places.conj(), *rest) for places, *rest in eye(0)])
    for other in (view(1), view(2), mirrored):
        with pytest.raises(vg.VesselGraphError, match="not of one eye") as raised:
            align(view(), other)
        assert raised.value.score == match_score(view(), other) < LEAST_SCORE
    assert pickle.loads(pickle.dumps(raised.value)).score == raised.value.score


def test_graphs_with_next_to_nothing_do_not_match():
    empty = vg.from_masks(vessels=np.zeros((50, 50), bool))
    straight = exact_graph((600, 600), (line((9, 9), (590, 590)), 3, "vein"))
    speck = exact_graph((9, 9), (line((4, 4), (4, 5)), 1, "vein"))
    for graph in (empty, straight, speck):
        for pair in ((graph, view()), (view(), graph), (graph, graph)):
            with pytest.raises(NoMatchError):
                align(*pair)
    with pytest.raises(vg.VesselGraphError, match="a VesselGraph is needed"):
        align(view(), "eye.jpg")


def test_real_photographs_with_little_overlap(data):
    marks = pd.read_csv(data / "fire/train/points.csv").query("pair == 'P35'")
    fixed, moving = (vg.analyze(data / f"fire/train/images/P35_{n}.jpg") for n in (1, 2))
    found = align(fixed, moving).transform(marks[["row_2", "col_2"]])
    assert np.hypot(*(found - marks[["row_1", "col_1"]].to_numpy()).T).mean() < 2
