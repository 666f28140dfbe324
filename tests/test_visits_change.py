import io
import pickle

import numpy as np
import pandas as pd
import pytest
from eyes import coords, eye, framing, photograph, view
from matplotlib.figure import Figure
from scipy.spatial import KDTree

import vesselgraph as vg
from vesselgraph.graph.codes import ARTERY, VEIN
from vesselgraph.visits import SUMMARY_COLUMNS, NoMatchError, align, change, match

LATER = {"centre": 40 + 70j, "degrees": 25, "scale": 1.3}
TRUNK = 0  # the first of an eye's vessels is a vein from the disc


def later(edit):
    """The eye seen again, with each of its (index, vessel) passed through `edit`."""
    vessels = (edit(index, *vessel) for index, vessel in enumerate(eye(0)))
    return photograph([vessel for vessel in vessels if vessel], **LATER)


def on_trunk(points):
    return KDTree(coords(framing()(eye(0)[TRUNK][0]))).query(points)[0] < 2


def trunk_rows(found):
    return found.vessels[on_trunk(found.vessels[["row", "col"]])]


@pytest.fixture(scope="module")
def untouched():
    return change(view(), view(**LATER))


def test_framing_and_scale_do_not_pass_for_change(untouched):
    vessels = untouched.vessels
    assert len(vessels) > 25
    for name, most in (("width", 0.02), ("tortuosity", 0.003), ("length", 0.003)):
        assert vessels[f"{name}_change"].abs().median() < most
        holds_zero = (vessels[f"{name}_change_low"] < 0) & (vessels[f"{name}_change_high"] > 0)
        assert holds_zero.mean() >= 0.9
    changes = untouched.biomarkers["change"]
    assert changes[["avr", "crae_px", "area_density", "tortuosity"]].abs().max() < 0.03
    assert untouched.summary["lost_share"] == untouched.summary["gained_share"] == 0


def test_a_graph_has_not_changed_from_itself():
    found = change(view(), view())
    assert found.vessels.filter(regex="_change$").abs().max().max() < 1e-3
    assert (found.vessels["width_change_high"] > 0.01).all()
    assert found.summary["avr_change"] == pytest.approx(0, abs=1e-3)


def test_a_narrowed_vessel_comes_first_with_its_size():
    after = later(lambda i, places, w, label: (places, w * (0.85 if i == TRUNK else 1), label))
    found = change(view(), after)
    first = found.vessels.iloc[0]
    assert on_trunk(np.concatenate(found.paths(0))).mean() > 0.9
    assert first["width_change"] == pytest.approx(-0.15, abs=0.025)
    assert first["width_change_low"] < -0.15 < first["width_change_high"] < 0
    assert first["width_before_px"] == pytest.approx(eye(0)[TRUNK][1], rel=0.06)
    assert first["vessel_before"] == view().segment_vessels[_segment_at(first[["row", "col"]])]


def _segment_at(point):
    return view().point_segments[KDTree(view().point_coords).query(point.to_numpy(float))[1]]


def test_narrowing_of_all_arteries_shows_in_the_summary():
    after = later(
        lambda i, places, w, label: (places, w * (0.85 if label == "artery" else 1), label)
    )
    summary = change(view(), after).summary
    for name in ("width_artery", "width_ratio", "avr", "crae_px"):
        assert summary[f"{name}_change"] == pytest.approx(-0.15, abs=0.035)
        assert summary[f"{name}_change_high"] < 0
    assert summary["width_vein_change_low"] < 0 < summary["width_vein_change_high"]


def test_a_vessel_that_starts_to_wind_is_followed():
    def wind(index, places, width, label):
        waves = 5 * np.sin(np.arange(len(places)) / 3.5) * np.gradient(places) / 2 * 1j
        return places + (waves if index == TRUNK else 0), width, label

    rows = trunk_rows(change(view(), later(wind)))
    longest = rows.loc[rows["length_before_px"].idxmax()]
    assert longest["tortuosity_change"] == pytest.approx(0.11, abs=0.04)
    assert longest["tortuosity_change_low"] > 0 and longest["length_change_low"] > 0


def test_a_mislabelled_tree_does_not_pass_for_change(untouched):
    after = view(**LATER)
    tree = after.segment_trees == after.segment_trees[after.segment_widths.argmax()]
    wrong = after.replace(
        segment_labels=np.where(tree, ARTERY + VEIN - after.segment_labels, after.segment_labels),
        segment_confidence=np.where(tree, 0.8, 1),
    )
    assert abs(vg.measure(wrong)["avr"] / vg.measure(after)["avr"] - 1) > 0.05
    assert change(view(), wrong).summary["avr_change"] == pytest.approx(
        untouched.summary["avr_change"], abs=0.005
    )
    assert abs(change(wrong, view()).summary["avr_change"]) < 0.02


def test_losing_all_thin_vessels_is_quality_and_not_change():
    found = change(view(), later(lambda i, places, w, label: w > 3.4 and (places, w, label)))
    shares = found.matching.shares()
    assert shares["too_faint"] > 0.1 and shares["absent"] == 0
    assert abs(found.biomarkers.loc["area_density", "change"]) < 0.03
    for graph in found.common:
        graph.check()
        assert (graph.disc, graph.field) == (found.common[0].disc, found.common[0].field)


def test_a_trunk_that_vanishes_among_thin_vessels_is_absent():
    after = later(lambda index, *vessel: index != TRUNK and vessel)
    points = match(view(), after).points()
    trunk = points[on_trunk(view().point_coords) & (points["status"] != "out_of_view")]
    assert (trunk["status"] == "absent").mean() > 0.8
    assert (points["status"] == "absent").sum() < 1.1 * len(trunk)
    assert "absent" in set(match(view(), after).junctions()["status"])
    gained, lost = change(after, view()).summary, change(view(), after).summary
    assert gained["gained_share"] == pytest.approx(lost["lost_share"], abs=0.01)
    assert lost["lost_share"] > 0.02 and lost["gained_share"] == 0


@pytest.mark.parametrize("side", ["fixed", "moving"])
def test_partners_lie_at_the_same_place(untouched, side):
    matching, alignment = untouched.matching, untouched.alignment
    graphs = {"fixed": alignment.fixed, "moving": alignment.moving}
    ours, (theirs,) = graphs.pop(side), graphs.values()
    to_theirs = alignment.transform if side == "moving" else alignment.inverse_transform
    for table, coordinates, reach_px in (
        (matching.points(side), "point_coords", 1),
        (matching.junctions(side), "node_coords", 3),
    ):
        paired = table[table["status"] == "matched"]
        moved = to_theirs(getattr(ours, coordinates)[table.index])
        gaps = moved[table["status"] == "matched"] - getattr(theirs, coordinates)[paired["partner"]]
        assert np.quantile(np.hypot(*gaps.T), 0.9) < reach_px
        seen = theirs.field.contains(moved)
        assert len(paired) > 0.9 * seen.sum()
        assert not seen[table["status"] == "out_of_view"].any()
        assert (table["partner"] < 0).tolist() == (table["status"] != "matched").tolist()
    segments = matching.segments(side).query("status == 'matched'")
    alike = ours.segment_labels[segments.index] == theirs.segment_labels[segments["partner"]]
    assert alike.mean() > 0.97


def test_a_segment_is_paired_with_all_that_it_is_cut_into():
    trunks = later(lambda i, places, w, label: w > 3.4 and (places, w, label))
    pairs = match(trunks, view()).segment_pairs.query("length_px > 20")
    assert pairs.groupby("fixed").size().max() >= 3


def test_the_summary_is_a_flat_row_with_a_reason_for_each_gap(untouched):
    bare = change(view(labelled=False), view(**LATER, labelled=False)).summary
    assert tuple(bare) == tuple(untouched.summary) == SUMMARY_COLUMNS
    assert np.isnan(bare["avr_change"]) and np.isnan(bare["width_artery_change"])
    assert "avr: " in bare["reasons"] and "width_artery: " in bare["reasons"]
    assert abs(bare["width_change"]) < 0.02
    table = pd.read_csv(io.StringIO(pd.DataFrame([untouched.summary]).to_csv(index=False)))
    assert table.drop(columns="reasons").notna().all(axis=None)
    assert pickle.loads(pickle.dumps(untouched)).summary == untouched.summary


def test_poor_photographs_widen_intervals_or_give_no_biomarkers(untouched):
    def with_quality(graph, **quality):
        return graph.replace(scene=graph.scene.replace(quality=quality))

    before = with_quality(view(), sharpness=0.4)
    blurred = change(before, with_quality(view(**LATER), sharpness=0.25)).summary
    for name in ("width_change_high", "crve_px_change_high"):
        assert blurred[name] > untouched.summary[name] + 0.05
    dark = change(before, with_quality(view(**LATER), exposure=0.01))
    assert not dark.summary["gradable"] and dark.biomarkers["change"].isna().all()
    assert set(dark.biomarkers["reason"]) == {"the photograph after is too poor to grade"}


def test_bad_input_is_refused(untouched):
    with pytest.raises(NoMatchError):
        change(view(), view(1))
    with pytest.raises(vg.VesselGraphError, match="in this order"):
        change(view(), view(**LATER), alignment=align(view(**LATER), view()))
    with pytest.raises(vg.VesselGraphError, match="side must be"):
        untouched.matching.points("before")
    with pytest.raises(vg.VesselGraphError, match="no matched vessel"):
        untouched.paths(-1)
    with pytest.raises(vg.VesselGraphError, match="color must be"):
        untouched.plot(color="label")


def test_results_draw_themselves(untouched):
    image = np.full((*view().shape, 3), 90, np.uint8)
    drawn = untouched.plot(image, ax=Figure().subplots()).collections[0]
    assert set(drawn.get_array()) == set(untouched.vessels["width_change"])
    axes = untouched.alignment.plot(image, ax=Figure().subplots())
    assert len(axes.collections[2].get_segments()) == view(**LATER).n_segments
    axes.figure.savefig(io.BytesIO())
