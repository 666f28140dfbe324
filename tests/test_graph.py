import contextlib
import json
import pickle
from functools import cached_property
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from synthetic import draw
from test_tracing import random_masks

import vesselgraph as vg
from vesselgraph.graph.field import Field
from vesselgraph.labelling import propagate_labels, vote_segments

SHAPE = (120, 160)
FORMAT_1 = Path(__file__).with_name("saved") / "format-1.vgz"


@pytest.fixture(scope="module")
def graph():
    """A forked artery from the disc, crossed by a vein."""
    graph = vg.from_masks(
        artery=draw(SHAPE, ([(60, 20), (60, 80), (50, 150)], 6), ([(60, 80), (105, 130)], 3)),
        vein=draw(SHAPE, ([(10, 45), (110, 55)], 7)),
        disc=vg.Disc(60, 15, 12),
        fov=draw(SHAPE, ([(60, 60), (60, 100)], 150)),
        fovea=(62, 80),
        eye="left",
        um_per_px=60,
    )
    return graph.with_data(
        nodes={"name/é": np.array([f"n{i}" for i in range(graph.n_nodes)])},
        segments={"score": np.linspace(0, 1, graph.n_segments, dtype=np.float32)},
        points={"colour": np.arange(3 * graph.n_points, dtype=np.uint16).reshape(-1, 3)},
    )


def test_tables_and_repr(graph):
    graph.check()
    assert graph.nodes.kind.value_counts().to_dict() == {
        "endpoint": 4,
        "root": 1,
        "bifurcation": 1,
        "crossing": 1,
    }
    segments = graph.segments
    assert segments.groupby("label").tree.nunique().to_dict() == {"artery": 1, "vein": 1}
    assert segments.groupby("label").vessel.nunique().to_dict() == {"artery": 2, "vein": 1}
    assert graph.continuations.main.sum() == 3
    assert (graph.continuations.end_a == "target").all()
    assert graph.points.segment.is_monotonic_increasing
    assert "6 segments (4 artery, 2 vein, 0 unknown), 1 bifurcations, 1 crossings" in repr(graph)


def test_a_graph_cannot_be_changed_in_place(graph):
    with pytest.raises(ValueError, match="read-only"):
        graph.point_coords[0] = 0
    table = graph.segments
    table["label"] = "vein"
    assert "artery" in set(graph.segments.label)
    assert not pickle.loads(pickle.dumps(graph)).offsets.flags.writeable


def test_moving_the_disc_turns_the_tree(graph):
    moved = graph.with_disc(vg.Disc(50, 152, 10))
    moved.check()
    assert moved.nodes.query("kind == 'root'").col.round(-1).tolist() == [150]
    through = graph.with_disc(vg.Disc(55, 115, 8))
    through.check()
    assert through.nodes.query("kind == 'root'").degree.tolist() == [2]
    assert through.with_disc(graph.disc).n_segments == graph.n_segments


def test_relabel_changes_one_tree(graph):
    tree = graph.segments.query("label == 'artery'").tree.iloc[0]
    assert set(graph.relabel(tree, "vein").segments.label) == {"vein"}
    with pytest.raises(vg.VesselGraphError, match="no tree"):
        graph.relabel(99, "vein")


def test_broken_rules_are_named(graph):
    with pytest.raises(vg.VesselGraphError, match="starts and ends at its nodes"):
        graph.replace(node_coords=graph.node_coords + 1).check()
    with pytest.raises(vg.VesselGraphError, match="a row per segment"):
        graph.with_data(segments={"x": np.zeros(1)})
    with pytest.raises(vg.VesselGraphError, match="named like a column"):
        graph.with_data(segments={"label": np.zeros(graph.n_segments)})


def test_voting_and_propagation(graph):
    votes = np.where(graph.segment_labels == 1, 1.0, -1.0)[graph.point_segments]
    branch = graph.segment_widths.argmin()
    votes[graph.point_segments == branch] = -1
    votes[::5] *= -1
    voted = vote_segments(graph, votes)
    assert np.flatnonzero(voted.segment_labels != graph.segment_labels).tolist() == [branch]
    assert voted.segment_confidence == pytest.approx(0.8, abs=0.03)
    assert (propagate_labels(voted).segment_labels == graph.segment_labels).all()
    assert (propagate_labels(voted, main_only=True).segment_labels == voted.segment_labels).all()
    assert set(vote_segments(graph, np.zeros(graph.n_points)).segments.label) == {"unknown"}


def test_without_a_field_it_is_estimated_on_the_small_side():
    graph = vg.from_masks(vessels=draw(SHAPE, ([(20, 20), (20, 100), (100, 100)], 3)))
    assert graph.field.estimated
    assert graph.field.area_px == pytest.approx(80 * 80 / 2, rel=0.06)


@given(random_masks())
def test_a_field_holds_its_mask_exactly(mask):
    field = Field.from_mask(mask)
    assert (field.to_mask() == mask).all()
    assert (field.contains(np.moveaxis(np.indices(mask.shape), 0, 2) + 0.3) == mask).all()


def test_save_and_load_keep_everything(graph, tmp_path):
    graph.save(tmp_path / "eye")
    loaded = vg.load(tmp_path / "eye")
    assert loaded == graph
    assert loaded.scene == graph.scene
    assert loaded.point_data["colour"].dtype == np.uint16
    assert [path.name for path in tmp_path.iterdir()] == ["eye"]


@given(mask=random_masks())
def test_save_and_load_are_exact(mask, tmp_path_factory):
    graph = vg.from_masks(artery=mask, vein=mask[::-1])
    path = tmp_path_factory.getbasetemp() / "random.vgz"
    graph.save(path)
    assert vg.load(path) == graph == vg.from_networkx(graph.to_networkx())


def test_a_failed_save_keeps_the_old_file(graph, tmp_path, monkeypatch):
    path = tmp_path / "eye.vgz"
    graph.save(path)

    def full_disk(file, **members):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="No space"):
        graph.relabel(0, "unknown").save(path)
    assert vg.load(path) == graph
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_of_format_1_still_opens_whole():
    graph = vg.load(FORMAT_1)
    graph.check()
    assert (graph.n_nodes, graph.n_segments, len(graph.pair_ends)) == (7, 6, 4)
    assert graph.segment_lengths.sum() == pytest.approx(298, abs=2)
    scene = graph.scene
    assert (scene.disc, scene.fovea, scene.eye) == (vg.Disc(60, 15, 12), (62, 80), "left")
    assert (scene.um_per_px, scene.provenance["method"]) == (60, "from_masks")
    assert not graph.field.estimated
    assert graph.node_data["name/é"][2] == "n2"
    assert graph.point_data["colour"][1].tolist() == [3, 4, 5]


def test_a_released_file_gets_the_side_that_measure_used_to_guess(tmp_path):
    members = dict(np.load(FORMAT_1))
    header = json.loads(members["header"].tobytes())
    header |= {"eye": None, "fovea": [np.nan, np.nan], "disc": [60, 30, 8]}
    members["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(tmp_path / "old.npz", **members)
    scene = vg.load(tmp_path / "old.npz").scene
    assert (scene.fovea, scene.eye, scene.provenance["eye_from"]) == (None, "left", "arcades")


def test_files_that_are_not_graphs_are_refused(graph, tmp_path):
    path = tmp_path / "eye.vgz"
    graph.save(path)
    whole, members = path.read_bytes(), dict(np.load(path))
    newer = json.loads(members["header"].tobytes()) | {"version": 99}
    for changes, cause in (
        ({"header": np.frombuffer(json.dumps(newer).encode(), np.uint8)}, "upgrade vesselgraph"),
        ({"offsets": members["offsets"] + 5}, "offsets"),
        ({"offsets": np.array([print], dtype=object)}, "pickle"),
    ):
        with path.open("wb") as file:
            np.savez(file, **members | changes)
        with pytest.raises(vg.VesselGraphError, match=cause):
            vg.load(path)
    for content in (b"", whole[:-200], whole[:3000] + b"\xff" * 9 + whole[3009:]):
        path.write_bytes(content)
        with pytest.raises(vg.VesselGraphError, match="cannot read"):
            vg.load(path)


def test_a_damaged_file_is_refused_or_opens_unchanged(graph, tmp_path):
    path, rng = tmp_path / "eye.vgz", np.random.default_rng(0)
    graph.save(path)
    whole = path.read_bytes()
    # The archive's directory, at its end, is what no checksum covers.
    places = [*rng.integers(len(whole), size=100), *(len(whole) - 1 - rng.integers(1200, size=400))]
    for place in places:
        flipped = bytearray(whole)
        flipped[place] ^= 1 << rng.integers(8)
        for content in (flipped, whole[:place]):
            path.write_bytes(content)
            with contextlib.suppress(vg.VesselGraphError):
                assert vg.load(path) == graph


def test_networkx_both_ways(graph):
    network = graph.to_networkx()
    assert network.size("length_px") == pytest.approx(graph.segment_lengths.sum())
    as_float64 = {"score": graph.segment_data["score"].astype(float)}
    assert vg.from_networkx(network) == graph.with_data(segments=as_float64)
    network.remove_edges_from(
        [e[:3] for e in network.edges(keys=True, data="label") if e[3] == "vein"]
    )
    arteries = vg.tracing.find_continuations(vg.from_networkx(network))
    arteries.check()
    assert arteries.n_segments == 3
    with pytest.raises(vg.VesselGraphError, match="to_networkx"):
        vg.from_networkx(nx.path_graph(3))


def test_skan_both_ways(graph):
    pytest.importorskip("skan")
    skeleton = graph.to_skan()
    assert (skeleton.degrees == 1).sum() == 5
    back = vg.from_skan(skeleton, graph.to_masks().vessels)
    back.check()
    assert sorted(back.node_degrees) == sorted(graph.node_degrees)
    assert back.segment_lengths.sum() == pytest.approx(graph.segment_lengths.sum(), rel=0.02)


def test_plots_show_each_class_where_it_lies(graph):
    from matplotlib.figure import Figure

    from vesselgraph.plot.overlay import LABEL_COLOURS, render_overlay

    image = np.full(SHAPE, 90, np.uint8)
    ax = graph.plot(image, ax=Figure().subplots())
    assert {"artery", "vein", "crossing"} < {text.get_text() for text in ax.get_legend().texts}
    overlay = render_overlay(graph, image, max_side=320)
    assert tuple(overlay[120, 70]) == LABEL_COLOURS["artery"]
    assert tuple(overlay[60, 94]) == LABEL_COLOURS["vein"]
    assert render_overlay(graph.with_fovea((20, 120)), image, max_side=320)[40, 240].min() > 150


def test_a_changed_copy_keeps_no_derived_array_that_is_out_of_date(graph):
    derived = [name for name, it in vars(vg.VesselGraph).items() if isinstance(it, cached_property)]
    graph = graph.replace(scene=vg.Scene(SHAPE))
    for changes in (
        {"point_coords": graph.point_coords / 2},
        {"point_widths": graph.point_widths * 2},
        {"point_measured": ~graph.point_measured},
        {"offsets": graph.offsets + (np.arange(graph.n_segments + 1) == 1)},
        {"segment_nodes": graph.segment_nodes // 2},
        {"pair_ends": graph.pair_ends[[0] * len(graph.pair_ends)]},
        {"pair_main": ~graph.pair_main},
        {"scene": vg.Scene((300, 300))},
    ):
        for name in derived:
            getattr(graph, name)
        changed = graph.replace(**changes)
        fresh = pickle.loads(pickle.dumps(changed))
        for name in derived:
            np.testing.assert_equal(getattr(changed, name), getattr(fresh, name), name)
