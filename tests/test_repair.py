import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from synthetic import draw, ray

import vesselgraph as vg
from vesselgraph.tracing import find_continuations, repair_junctions

SHAPE = (200, 200)
TRUNK = [(100, 10), (100, 190)], 7


def kinds(graph):
    return graph.nodes.kind.value_counts().to_dict()


@pytest.mark.parametrize("degree", [1, 3])
def test_an_end_near_a_side_becomes_a_bifurcation(degree):
    broken = vg.from_masks(vessels=draw(SHAPE, TRUNK, ([(91, 105), (20, 150)], 4)), repair=False)
    assert kinds(broken) == {"endpoint": 4}
    graph = repair_junctions(broken, degree=degree)
    graph.check()
    assert kinds(graph) == {"endpoint": 3, "bifurcation": 1}
    assert graph.segments.tree.nunique() == 1


@pytest.mark.parametrize("degree", [1, 3])
def test_two_ends_across_a_vessel_become_a_crossing(degree):
    halves = ([(92, 102), (20, 120)], 4), ([(108, 98), (180, 80)], 4)
    graph = repair_junctions(
        vg.from_masks(vessels=draw(SHAPE, TRUNK, *halves), repair=False), degree=degree
    )
    graph.check()
    assert kinds(graph) == {"endpoint": 4, "crossing": 1}
    assert graph.segments.groupby("tree").size().tolist() == [2, 2]


def test_labels_without_a_crossing_class_cross_by_default():
    vein = draw(SHAPE, TRUNK)
    graph = vg.from_masks(artery=draw(SHAPE, ([(20, 130), (180, 70)], 4)) & ~vein, vein=vein)
    assert kinds(graph) == {"endpoint": 4, "crossing": 1}
    assert graph.to_masks().crossings[100, 100]


@given(st.floats(0, 180), st.floats(25, 155), st.floats(3, 9), st.floats(2, 9))
@example(0, 90, 7, 4)
@example(45, 80, 4, 6)
def test_without_repair_a_cut_at_any_angle_stays_a_cut(heading, angle, artery_px, vein_px):
    artery, vein = (
        draw((100, 100), ([ray((50, 50), degrees, reach) for reach in (-44, 44)], width))
        for degrees, width in ((heading, artery_px), (heading + angle, vein_px))
    )
    graph = vg.from_masks(artery=artery, vein=vein & ~artery, repair=False)
    graph.check()
    assert graph.segments.groupby("label").tree.nunique().to_dict() == {"artery": 1, "vein": 2}
    veins = graph.segments.query("label == 'vein'")
    assert len({*veins.source, *veins.target}) == 2 * len(veins)


def test_a_cubic_bridge_follows_a_curve_closer_than_a_straight_one():
    centre = (100, 100)
    arcs = [([ray(centre, d, 60) for d in part], 5) for part in (range(78), range(103, 180))]
    broken = vg.from_masks(vessels=draw(SHAPE, *arcs), repair=False)

    def worst_miss(degree):
        graph = repair_junctions(broken, degree=degree, reach_widths=6)
        assert graph.n_segments == 1
        assert not graph.point_measured[graph.n_points // 2]
        return np.abs(np.hypot(*(graph.point_coords - centre).T) - 60).max()

    assert worst_miss(3) < worst_miss(1) - 0.3


def test_far_ends_and_other_classes_are_left_apart():
    left, right = (
        draw(SHAPE, ([(100, 10), (100, 95)], 5)),
        draw(SHAPE, ([(100, 103), (100, 190)], 5)),
    )
    assert vg.from_masks(artery=left | right).n_segments == 1
    assert vg.from_masks(artery=left, vein=right).n_segments == 2
    assert vg.from_masks(artery=left | (right & (np.arange(200) > 125))).n_segments == 2


def test_typing_a_typed_graph_again_changes_no_kind():
    graph = vg.from_masks(
        vessels=draw(SHAPE, TRUNK, ([(20, 60), (180, 40)], 4), ([(100, 130), (30, 180)], 4))
    )
    assert (
        kinds(find_continuations(graph))
        == kinds(graph)
        == {"endpoint": 5, "crossing": 1, "bifurcation": 1}
    )


def test_only_degrees_one_and_three_exist():
    with pytest.raises(vg.VesselGraphError, match="degree"):
        repair_junctions(vg.from_masks(vessels=draw(SHAPE, TRUNK)), degree=2)
