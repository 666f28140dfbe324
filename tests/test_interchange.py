import json

import networkx as nx
import numpy as np
import pytest
from synthetic import exact_graph, line

import vesselgraph as vg
from vesselgraph.graph.graphml import write_graphml
from vesselgraph.graph.swc import write_swc


@pytest.fixture(scope="module")
def graph():
    """An artery that forks, and a vein that crosses its trunk."""
    return exact_graph(
        (100, 100),
        (line((50, 10), (50, 40)), 6, "artery"),
        (line((50, 40), (50, 60)), 6, "artery"),
        (line((50, 60), (30, 90)), 4, "artery"),
        (line((70, 90), (50, 60)), 4, "artery"),
        (line((10, 40), (50, 40)), 5, "vein"),
        (line((50, 40), (90, 40)), 5, "vein"),
        disc=vg.Disc(50, 5, 8),
    )


def test_networkx_reads_the_graphml(graph, tmp_path):
    write_graphml(graph.with_data(segments={"rgb": np.ones((6, 3))}), tmp_path / "g")
    network = nx.read_graphml(tmp_path / "g", node_type=int, force_multigraph=True)
    assert [network.nodes[n]["kind"] for n in range(graph.n_nodes)] == graph.nodes.kind.tolist()
    assert network.number_of_edges() == 6
    for *_, segment, edge in network.edges(keys=True, data=True):
        assert np.array_equal(json.loads(edge["path"]), graph.path(segment))
        assert edge["label"] == graph.segments.label[segment]
        assert edge["source_node"] == graph.segment_nodes[segment, 0]
    assert len(json.loads(network.graph["continuations"])) == 4
    assert json.loads(network.graph["disc"]) == {"row": 50, "col": 5, "radius": 8}


def test_morphio_reads_the_swc(graph, tmp_path):
    morphio = pytest.importorskip("morphio")
    write_swc(graph, tmp_path / "g.swc")
    trees = morphio.Morphology(str(tmp_path / "g.swc")).root_sections
    artery, vein = sorted(trees, key=lambda section: int(section.type))
    assert (int(artery.type), len(artery.children), int(vein.type), vein.children) == (
        11,
        2,
        12,
        [],
    )
    assert artery.points[[0, -1]].tolist() == [[10, 50, 0], [60, 50, 0]]
    assert set(artery.diameters) == {6}


@pytest.mark.parametrize("seed", range(3))
def test_swc_keeps_the_length_of_graphs_with_loops(tmp_path, seed):
    import cv2

    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(120, 120)), None, 5)
    graph = vg.from_masks(vessels=np.abs(noise) < 0.25 * noise.std())
    write_swc(graph, tmp_path / "g.swc")
    table = np.loadtxt(tmp_path / "g.swc")
    assert (table[:, 6] < table[:, 0]).all()
    joined = table[table[:, 6] > 0]
    steps = joined[:, 2:4] - table[joined[:, 6].astype(int) - 1, 2:4]
    assert np.hypot(*steps.T).sum() == pytest.approx(graph.segment_lengths.sum(), rel=1e-4)


def test_an_empty_graph(tmp_path):
    empty = vg.from_masks(vessels=np.zeros((9, 9), bool))
    write_graphml(empty, tmp_path / "g")
    write_swc(empty, tmp_path / "g.swc")
    assert len(nx.read_graphml(tmp_path / "g")) == 0
    assert all(row.startswith("#") for row in (tmp_path / "g.swc").read_text().splitlines())
