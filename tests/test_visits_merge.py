import numpy as np
import pytest
from eyes import coords, eye, framing, photograph, view

import vesselgraph as vg
from vesselgraph.graph.codes import ARTERY, ROOT, VEIN
from vesselgraph.visits import NoMatchError, match, merge

# The first cuts zone B.
LEFT, RIGHT = {"centre": -240j}, {"centre": 110j, "degrees": 40, "scale": 1.25}


@pytest.fixture(scope="module")
def merged():
    return merge([view(**LEFT), view(**RIGHT)])


def rooted_share(graph):
    at_root = (graph.node_kinds[graph.segment_nodes] == ROOT).any(axis=1)
    rooted = np.isin(graph.segment_trees, graph.segment_trees[at_root])
    return graph.segment_lengths[rooted].sum() / graph.segment_lengths.sum()


def with_labels_swapped(graph, confidence):
    return graph.replace(
        segment_labels=ARTERY + VEIN - graph.segment_labels,
        segment_confidence=np.full(graph.n_segments, confidence),
    )


def test_a_cut_zone_is_completed_and_gives_the_whole_eyes_avr(merged):
    merged.check()
    assert vg.measure(view(**LEFT))["zone_b_coverage"] < 0.9
    assert vg.measure(merged)["zone_b_coverage"] > 0.99
    assert vg.measure(merged)["avr"] == pytest.approx(vg.measure(view())["avr"], abs=0.015)
    assert merged.field.area_px > 1.6 * view(**LEFT).field.area_px


def test_each_vessel_is_there_once_and_joined_to_its_tree(merged):
    for options in (LEFT, RIGHT):
        assert match(merged, view(**options)).shares("moving")["matched"] > 0.97
    # A duplicate would find no partner.
    assert match(merged, view()).shares("fixed")["too_faint"] < 0.02
    assert rooted_share(merged) > 0.9
    assert set(merged.point_data["views"]) == {1, 2}


def test_the_first_graph_keeps_its_place_but_for_a_recorded_shift(merged, tmp_path):
    record = merged.scene.provenance["merged"]
    assert len(record["views"]) == 2
    wanted = coords(framing(**LEFT)(np.array(0j))) + record["origin"]
    assert merged.disc.distance(wanted) < 0.5
    merged.save(tmp_path / "merged.vgz")
    assert vg.load(tmp_path / "merged.vgz") == merged


def test_merging_a_graph_with_nothing_or_itself_keeps_its_numbers():
    assert merge([view()]) == view()
    twice = merge([view(), view()])
    assert twice.n_segments == view().n_segments
    for name in ("avr", "crae_px", "tortuosity", "bifurcations", "crossings"):
        assert vg.measure(twice)[name] == pytest.approx(vg.measure(view())[name], rel=0.005)


def test_widths_are_averaged_over_all_views_alike():
    wide = view().replace(point_widths=1.3 * view().point_widths)
    for graphs in ([wide, view(), view()], [view(), view(), wide]):
        ratio = vg.measure(merge(graphs))["width_px"] / vg.measure(view())["width_px"]
        assert ratio == pytest.approx(1.1, abs=0.005)


def test_labels_go_to_the_confident_and_to_the_many():
    def agreement(graphs):
        found = merge(graphs)
        points = match(view(), found).points().query("status == 'matched'")
        ours = view().segment_labels[view().point_segments[points.index]]
        return np.mean(ours == found.segment_labels[found.point_segments[points["partner"]]])

    doubtful = with_labels_swapped(view(**RIGHT), 0.7)
    assert agreement([doubtful, view(**LEFT)]) > 0.9
    assert agreement([view(**LEFT), doubtful]) > 0.9
    assert agreement([with_labels_swapped(view(), 1.0), view(), view(degrees=180)]) > 0.97
    assert agreement([view(labelled=False), view(degrees=180)]) > 0.9


def test_a_gap_in_one_view_is_closed_by_the_other():
    (places, *rest), *others = eye(0)
    broken = photograph([(places[:35], *rest), (places[55:], *rest), *others])
    assert rooted_share(broken) < rooted_share(view()) - 0.03
    mended = merge([broken, view(degrees=180)])
    assert rooted_share(mended) == pytest.approx(rooted_share(view()), abs=0.015)


def test_views_may_be_linked_only_through_a_later_one():
    ends = [view(centre=-300j), view(centre=300j)]
    with pytest.raises(NoMatchError):
        merge(ends)
    chain = merge([*ends, view()])
    chain.check()
    assert match(chain, ends[1]).shares("moving")["matched"] > 0.95


def test_the_poorer_quality_and_the_known_pixel_size_are_kept():
    def with_scene(graph, **scene):
        return graph.replace(scene=graph.scene.replace(**scene))

    first = with_scene(view(**LEFT), quality={"sharpness": 0.4, "contrast": 0.05})
    second = with_scene(view(**RIGHT), quality={"sharpness": 0.3, "contrast": 0.1}, um_per_px=16)
    scene = merge([first, second]).scene
    assert scene.quality == {"sharpness": 0.3, "contrast": 0.05}
    assert scene.um_per_px == pytest.approx(20, rel=0.005)


def test_bad_input_is_refused():
    with pytest.raises(NoMatchError, match=r"at \[1\]"):
        merge([view(), view(1), view(degrees=180)])
    for bad in ([], view(), ["eye.jpg"], None):
        with pytest.raises(vg.VesselGraphError):
            merge(bad)
