import json
import pickle

import networkx as nx
import numpy as np
import pytest
from eyes import view
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import exact_graph, line
from test_tracing import random_masks

import vesselgraph as vg
from vesselgraph.graph.editing import select_segments
from vesselgraph.tracing import find_continuations

LABELS = ("artery", "vein", "unknown")


@pytest.fixture(scope="module")
def graph():
    """An artery that forks, a vein that crosses its trunk, and a piece cut off its branch."""
    return exact_graph(
        (100, 140),
        (line((50, 10), (50, 40)), 6, "artery"),
        (line((50, 40), (50, 60)), 6, "artery"),
        (line((50, 60), (45, 90)), 5, "artery"),
        (line((80, 80), (50, 60)), 3, "artery"),
        (line((10, 40), (50, 40)), 5, "vein"),
        (line((50, 40), (90, 40)), 4, "vein"),
        (line((40, 130), (43, 105)), 4, "artery"),
        (line((10, 98), (90, 98)), 3, "vein"),
        disc=vg.Disc(50, 5, 8),
    )


def random_edit(graph, rng):
    tips = np.flatnonzero(graph.node_degrees == 1)
    junctions = np.flatnonzero(graph.node_degrees > 2)
    segment = int(rng.integers(graph.n_segments))
    match rng.integers(9):
        case 0:
            return graph.relabel(subtree=segment, label=LABELS[rng.integers(3)])
        case 1:
            return graph.with_disc(vg.Disc(*rng.uniform(0, graph.shape), graph.shape[0] / 8))
        case 2 if len(junctions):
            return graph.make_fork(rng.choice(junctions))
        case 3 if len(junctions):
            return graph.make_crossing(rng.choice(junctions))
        case 4 if len(junctions):
            node = rng.choice(junctions)
            there = np.flatnonzero((graph.segment_nodes == node).any(axis=1))
            some = rng.permutation(there)[: min(2, len(there) - 1)]
            return graph.make_crossing(node, some) if len(some) else graph
        case 5 if (graph.node_degrees[graph.segment_nodes[segment]] > 2).all():
            return graph.make_crossing(graph.segment_nodes[segment])
        case 6 | 7 if len(tips) > 1:
            ends = rng.choice(tips, 2, replace=False)
            owners = np.isin(graph.segment_nodes, ends).any(axis=1)
            return graph.relabel(segments=owners, label="vein").join(*ends)
    return graph.remove(rng.integers(graph.n_segments, size=2))


def same_numbers(first, second, among=""):
    first, second = vg.measure(first), vg.measure(second)
    names = [name for name in first if among in name]
    assert len(names) > 10
    expected = pytest.approx({name: first[name] for name in names}, rel=1e-9, nan_ok=True)
    assert {name: second[name] for name in names} == expected


@settings(max_examples=60)
@given(random_masks(), st.booleans(), st.integers(0, 999))
def test_any_edits_leave_a_valid_graph_and_can_be_replayed(mask, classes, seed):
    masks = {"artery": mask, "vein": mask[::-1]} if classes else {"vessels": mask}
    edited = start = vg.from_masks(**masks, disc=vg.Disc(20, 20, 8))
    rng = np.random.default_rng(seed)
    for _ in range(8):
        if edited.n_segments:
            edited = random_edit(edited, rng)
            edited.check()
    assert not edited.point_data
    assert start.apply_edits(json.loads(json.dumps(edited.edits))) == edited
    assert len(edited.ids_from(start)) == start.n_segments
    find_continuations(edited).check()


@given(random_masks(), st.integers(0, 999))
def test_remove_leaves_every_other_point_where_its_new_id_says(mask, seed):
    graph = vg.from_masks(artery=mask, vein=mask[::-1], disc=vg.Disc(20, 20, 8))
    gone = np.random.default_rng(seed).random(graph.n_segments) < 0.3
    edited = graph.remove(gone)
    new_ids = edited.ids_from(graph)
    assert ((new_ids < 0) == gone).all()
    assert edited.segment_lengths.sum() == pytest.approx(graph.segment_lengths[~gone].sum())
    for old in np.flatnonzero(~gone):
        assert {*map(tuple, graph.path(old))} <= {*map(tuple, edited.path(new_ids[old]))}
        assert edited.segment_labels[new_ids[old]] == graph.segment_labels[old]


@pytest.fixture(scope="module")
def eye():
    """Its widths were measured again after its trees were rooted, as a photograph's are."""
    graph = view()
    noise = np.random.default_rng(0).uniform(0.7, 1.3, graph.n_segments)[graph.point_segments]
    scene = graph.scene.replace(field=None, fovea=(320, 500))
    return graph.replace(point_widths=graph.point_widths * noise, scene=scene)


def test_doing_nothing_in_any_way_changes_nothing(eye):
    fork, crossing = (eye.nodes.kind.eq(kind).idxmax() for kind in ("bifurcation", "crossing"))
    arteries = eye.segments.query(
        "label == 'artery' and (source == @crossing or target == @crossing)"
    )
    for same in (
        eye.with_disc(eye.disc),
        eye.with_fovea(eye.scene.fovea),
        eye.remove([]),
        eye.subgraph(segments=eye.segments.index),
        eye.relabel(eye.segments.tree[0], eye.segments.label[0]),
        eye.make_fork(fork),
        eye.make_crossing(crossing),
        eye.make_crossing(crossing, arteries.index),
        find_continuations(eye),
    ):
        assert same == eye


def test_a_slight_move_of_the_disc_turns_no_tree(eye):
    disc = eye.disc
    moved = eye.with_disc(vg.Disc(disc.row + 1e-3, disc.col, disc.radius))
    assert moved.segments.equals(eye.segments)
    assert (moved.node_kinds == eye.node_kinds).all()


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_an_edit_to_an_artery_that_touches_no_vein_changes_no_vein(eye, seed):
    rng = np.random.default_rng(seed)
    veins = eye.segment_nodes[eye.segments.label == "vein"]
    apart = np.flatnonzero(~np.isin(eye.segment_nodes, veins).any(axis=1))
    forks = np.setdiff1d(np.flatnonzero(eye.node_degrees > 2), veins)
    edited = eye.make_crossing(rng.choice(forks))
    edited = edited.remove(edited.ids_from(eye)[rng.choice(apart, 3)])
    same_numbers(eye, edited, "vein")


def test_removing_a_branch_joins_its_trunk_and_a_trunk_frees_its_branches(graph):
    pruned = graph.remove(3)
    assert pruned.ids_from(graph).tolist() == [0, 1, 1, -1, 2, 3, 4, 5]
    assert pruned.upstream(1).tolist() == [0, 1]
    cut = graph.remove([1])
    branches = cut.ids_from(graph)[[2, 3]]
    assert not cut.segments.rooted[branches].any()
    assert [cut.path(segment)[0].tolist() for segment in branches] == [[50, 60]] * 2


def test_a_subgraph_is_whole_again_where_the_rest_crossed_it(graph):
    veins = graph.subgraph(label="vein")
    assert veins.segments.length_px.tolist() == pytest.approx([80, 80])
    assert veins.field == graph.field
    assert graph.subgraph(tree=graph.segments.tree[0]).n_segments == 3
    assert graph.subgraph(label="vein", segments=[0, 7]).n_segments == 1
    graph.subgraph(label="unknown").check()


def test_relabel_takes_segments_or_a_subtree(graph):
    def changed(edited):
        return np.flatnonzero(edited.segment_labels != graph.segment_labels).tolist()

    assert changed(graph.relabel(segments=[1], label="vein")) == [1]
    assert changed(graph.relabel(subtree=1, label="vein")) == [1, 2, 3]
    with pytest.raises(vg.VesselGraphError, match="one of tree"):
        graph.relabel(0, "vein", segments=[1])


def test_junctions_set_by_hand_survive_later_operations(graph, tmp_path):
    crossing, fork = graph.nearest_node(50, 40), graph.nearest_node(50, 60)
    edited = graph.make_fork(crossing).make_crossing(fork)
    assert edited.downstream(0).tolist() == [0, 1, 2, 4, 5]
    edited.save(tmp_path / "eye.vgz")
    later = find_continuations(select_segments(vg.load(tmp_path / "eye.vgz"), range(7)))
    for result in (later, vg.tracing.repair_junctions(edited, reach_widths=4)):
        kinds = result.nodes.kind[[result.nearest_node(50, 40), result.nearest_node(50, 60)]]
        assert kinds.tolist() == ["bifurcation", "crossing"]
        assert [edit["edit"] for edit in result.edits] == ["make_fork", "make_crossing"]


def test_a_crossing_can_be_paired_another_way(graph):
    turned = graph.make_crossing(graph.nearest_node(50, 40), through=[0, 5])
    assert turned.downstream(0).tolist() == [0, 5]
    assert not turned.segments.rooted[1]


def test_two_forks_become_one_crossing():
    forks = exact_graph(
        (100, 100),
        (line((50, 10), (50, 46)), 6, "artery"),
        (line((50, 46), (50, 54)), 6, "artery"),
        (line((50, 54), (50, 90)), 6, "artery"),
        (line((50, 46), (10, 60)), 3, "artery"),
        (line((50, 54), (90, 70)), 3, "artery"),
    )
    crossed = forks.make_crossing(forks.segment_nodes[1])
    assert crossed.nodes.query("kind == 'crossing'").degree.tolist() == [4]
    assert crossed.segments.tree.tolist() == [0, 0, 1, 1]


def test_joined_tips_are_one_vessel_that_crosses_what_lay_between(graph):
    joined = graph.join(graph.nearest_node(43, 105), graph.nearest_node(45, 90))
    way = joined.profile(joined.upstream(joined.nearest(40, 130)))
    assert way[["row", "col"]].iloc[[0, -1]].values.tolist() == [[50, 10], [40, 130]]
    assert not way.query("91 < col < 104").measured.any()
    assert joined.nodes.kind[joined.nearest_node(44, 98)] == "crossing"
    with pytest.raises(vg.VesselGraphError, match="relabel one first"):
        graph.join(graph.nearest_node(45, 90), graph.nearest_node(10, 98))
    with pytest.raises(vg.VesselGraphError, match="two tips"):
        graph.join(graph.nearest_node(45, 90), graph.nearest_node(50, 60))


@pytest.mark.parametrize("ids", [[100, 200], [-1], np.ones(3, bool), [0.5], "vein", [[0], [1, 2]]])
def test_bad_ids_are_refused(graph, ids):
    for call in (graph.remove, graph.profile, graph.upstream, graph.downstream, graph.make_fork):
        with pytest.raises(vg.VesselGraphError):
            call(ids)
    with pytest.raises(vg.VesselGraphError):
        select_segments(graph, ids)


def test_ids_come_in_any_collection(graph):
    table = graph.segments
    shuffled = table.sort_values("width_px")
    veins = table.index[table.label == "vein"]
    for ids in (veins, {4, 5, 7}, iter((7, 5, 4, 4)), shuffled.label == "vein"):
        assert select_segments(graph, ids).segments.label.tolist() == ["vein"] * 3


@pytest.mark.parametrize(
    "edit", [{"edit": "save", "path": "x"}, {"edit": "remove"}, {"edit": "with_disc", "disc": 3}, 7]
)
def test_bad_records_are_refused(graph, edit):
    with pytest.raises(vg.VesselGraphError):
        graph.apply_edits([edit])


def test_the_side_follows_a_moved_fovea_unless_it_was_stated(graph):
    doubted = {"disc_confidence": 0.5, "fovea_confidence": 0.5}
    found = graph.replace(
        scene=vg.Scene(graph.shape, disc=graph.disc, fovea=(50, 90), quality=doubted)
    )
    assert found.scene.eye is vg.measure(found).eye is None
    placed = found.with_fovea((52, 80))
    assert (placed.scene.eye, vg.measure(placed).eye) == ("left", "left")
    assert placed.scene.quality == {"disc_confidence": 0.5}
    assert placed.with_disc(vg.Disc(45, 130, 8)).scene.eye == "right"
    stated = placed.replace(scene=placed.scene.replace(eye="right"))
    assert stated.with_fovea((52, 70)).scene.eye == "right"
    with pytest.raises(vg.VesselGraphError, match="fovea must be a finite"):
        graph.with_fovea((np.nan, 3))


def test_nothing_of_a_graph_can_be_changed_in_place(graph):
    graph = pickle.loads(pickle.dumps(graph.remove(6)))
    for mapping in (graph.segment_data, graph.scene.quality, graph.scene.provenance, *graph.edits):
        with pytest.raises(TypeError, match="read-only"):
            mapping["x"] = 1
    with pytest.raises(TypeError, match="read-only"):
        graph.edits[0]["ids"].append(1)
    assert not graph.field.flips.flags.writeable


def test_a_cycle_is_named_and_walks_and_edits_still_work():
    corners = [(20, 20), (20, 60), (60, 40)]
    sides = [(line(corners[k - 1], corners[k]), 4, "vein") for k in range(3)]
    tips = [(5, 5), (5, 75), (80, 40)]
    graph = exact_graph(
        (90, 90), *sides, *((line(*ends), 2, "vein") for ends in zip(corners, tips, strict=True))
    )
    flow = nx.DiGraph(graph.continuations[["segment_a", "segment_b"]].values.tolist())
    assert nx.is_directed_acyclic_graph(flow)
    circling = vg.VesselGraph.from_paths(
        graph.scene,
        np.array(corners + tips, float),
        np.array([(2, 0), (0, 1), (1, 2), (0, 3), (1, 4), (2, 5)]),
        np.arange(0, 13, 2),
        np.array(corners + tips, float)[[2, 0, 0, 1, 1, 2, 0, 3, 1, 4, 2, 5]],
        np.full(12, 3.0),
    ).replace(
        node_kinds=[1, 1, 1, 0, 0, 0],
        pair_ends=[(1, 2), (3, 4), (5, 0), (1, 6), (3, 8), (5, 10)],
        pair_probability=np.ones(6),
        pair_main=np.arange(6) < 3,
    )
    with pytest.raises(vg.VesselGraphError, match="no cycle"):
        circling.check()
    assert (circling.upstream(5).tolist(), len(circling.downstream(0))) == ([0, 1, 2, 5], 6)
    circling.remove(5).check()
    find_continuations(circling).check()
