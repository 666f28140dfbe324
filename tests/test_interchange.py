import json

import networkx as nx
import numpy as np
import pytest
from synthetic import exact_graph, line

import vesselgraph as vg
from vesselgraph.graph.field import Field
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


def test_our_graphml_loads_back_whole(graph, tmp_path):
    field = Field.from_mask(np.tri(100, k=60, dtype=bool))
    scene = graph.scene.replace(field=field, um_per_px=9, quality={"sharpness": np.nan})
    graph = graph.replace(scene=scene).with_fovea((50, 70)).make_fork(graph.nearest_node(50, 40))
    graph = graph.with_data(
        segments={"rgb": np.ones((6, 3), np.uint8), "note": np.array(["", "<é>", *"[1]2"])},
        points={"vote": np.linspace(0, 1, graph.n_points, dtype=np.float32)},
    )
    graph.to_graphml(tmp_path / "g.graphml")
    assert vg.load(tmp_path / "g.graphml") == graph
    nx.write_graphml(nx.path_graph(3), tmp_path / "other.graphml")
    with pytest.raises(vg.VesselGraphError, match="cannot read"):
        vg.load(tmp_path / "other.graphml")


def test_the_directed_graph_takes_crossings_apart(graph):
    forest = graph.to_networkx(directed=True)
    from_root = forest.subgraph(nx.descendants(forest, graph.nearest_node(50, 10)))
    assert {label for *_, label in from_root.edges(data="label")} == {"artery"}
    assert (len(forest), nx.number_weakly_connected_components(forest)) == (graph.n_nodes + 1, 2)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("vertices", "sizes"), [("junctions", (7, 6)), ("segments", (6, 4))])
def test_pytorch_geometric_takes_the_arrays(graph, vertices, sizes):
    geometric = pytest.importorskip("torch_geometric")
    import torch

    def data(arrays):
        names = "x", "edge_index", "edge_attr", "pos"
        return geometric.data.Data(**{name: torch.from_numpy(arrays[name]) for name in names})

    arrays = graph.to_arrays(vertices)
    one = data(arrays)
    assert one.validate()
    assert (one.num_nodes, one.num_edges) == sizes
    names = "x" if vertices == "segments" else "edge_attr"
    widths = arrays[names][:, arrays[f"{names}_names"].index("width_px")]
    assert widths == pytest.approx(graph.segment_widths)
    batch = geometric.data.Batch.from_data_list(
        [one, data(graph.remove(range(6)).to_arrays(vertices))]
    )
    layer = geometric.nn.GATConv(len(arrays["x_names"]), 2, edge_dim=len(arrays["edge_attr_names"]))
    assert layer(batch.x, batch.edge_index, batch.edge_attr).isfinite().all()


def test_morphio_reads_the_swc(graph, tmp_path):
    morphio = pytest.importorskip("morphio")
    graph.to_swc(tmp_path / "g.swc")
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
