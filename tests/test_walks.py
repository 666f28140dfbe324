import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from synthetic import exact_graph, line, ray
from test_tracing import random_masks

import vesselgraph as vg


def murray_tree(generations, width=8.0):
    """Each daughter is 2^(-1/3) as wide as its parent, and 20 of its own widths long."""
    segments = []

    def grow(start, degrees, width, left):
        stop = ray(start, degrees, 20 * width)
        segments.append((line(start, stop), width, "artery"))
        for turn in (-9 * left, 9 * left) if left else ():
            grow(stop, degrees + turn, width * 2 ** (-1 / 3), left - 1)

    grow((400, 20), 0, width, generations - 1)
    return segments


@pytest.fixture(scope="module")
def tree():
    stray = line((20, 20), (20, 90)), 3, "artery"
    return exact_graph((800, 600), *murray_tree(4), stray, disc=vg.Disc(400, 15, 10))


@given(random_masks())
def test_walks_agree_with_networkx(mask):
    graph = vg.from_masks(artery=mask, vein=mask[::-1], disc=vg.Disc(20, 20, 8))
    forest, table = graph.to_networkx(directed=True), graph.segments
    assert forest.number_of_edges() == graph.n_segments
    assert not graph.n_segments or nx.is_branching(forest)
    pairs = graph.continuations.query("end_a == 'target' and end_b == 'source'")
    flow = nx.DiGraph(pairs[["segment_a", "segment_b"]].values.tolist())
    flow.add_nodes_from(table.index)
    reaches = graph.points.groupby("segment").distance_px.max()
    for _, vertex, edge in list(forest.edges(data=True))[::7]:
        segment, way = edge["segment"], graph.upstream(edge["segment"])
        assert set(graph.downstream(segment)) == {segment, *nx.descendants(flow, segment)}
        assert way.tolist() == nx.shortest_path(flow, way[0], segment)
        assert not flow.in_degree[way[0]]
        assert table.generation[segment] == sum(flow.out_degree[up] > 1 for up in way[:-1])
        assert table.label[way].nunique() == 1
        back = nx.single_source_dijkstra_path_length(
            forest.reverse(False), vertex, weight="length_px"
        )
        assert reaches[segment] == pytest.approx(max(back.values()))
        assert forest.nodes[vertex]["node"] == edge["target"]


def test_columns_and_profile_of_a_known_tree(tree):
    table = tree.segments
    assert table.query("rooted").generation.value_counts().to_dict() == {0: 1, 1: 2, 2: 4, 3: 8}
    assert table.query("not rooted").index.tolist() == [tree.nearest(0, 50)]
    way = tree.upstream(table.generation.idxmax())
    assert table.parent[way].tolist() == [-1, *way[:-1]]
    profile = tree.profile(way[::-1])
    assert (np.diff(profile.distance_px) > 0).all()
    ends = profile.distance_px.iloc[[0, -1]].tolist()
    assert ends == pytest.approx([0, table.length_px[way].sum()])
    assert profile.width_px.is_monotonic_decreasing


def test_a_users_array_keeps_a_name_that_a_column_took(tree):
    own = tree.with_data(segments={"generation": np.full(tree.n_segments, 7)})
    assert set(vg.from_networkx(own.to_networkx()).segments.generation) == {7}


def test_nearest_needs_a_place_and_a_segment(tree):
    with pytest.raises(vg.VesselGraphError, match="finite"):
        tree.nearest(np.nan, 3)
    with pytest.raises(vg.VesselGraphError, match="no vein"):
        tree.nearest(3, 3, "vein")


@pytest.mark.parametrize("bed_widths", [0, 200])
def test_flow_halves_and_pressure_falls_evenly_in_a_murray_tree(tree, bed_widths):
    table = tree.segments.join(tree.flow(bed_widths=bed_widths))
    assert table.query("not rooted")[["flow", "pressure"]].isna().all(axis=None)
    table = table.query("rooted")
    assert table.resistance_per_px3.iloc[0] == pytest.approx(128 / np.pi * 160 / 8**4)
    assert table.flow.to_numpy() == pytest.approx(0.5**table.generation, rel=0.01)
    fallen = 20 * (table.generation + 0.5) / (4 * 20 + bed_widths)
    assert table.pressure.to_numpy() == pytest.approx(1 - fallen, abs=0.005)


@given(random_masks())
def test_what_flows_into_a_junction_flows_out(mask):
    graph = vg.from_masks(vessels=mask, disc=vg.Disc(20, 20, 8))
    flows = graph.flow().flow.fillna(0)
    net = np.bincount(graph.end_strands, np.outer(flows, (-1, 1)).ravel())[graph.end_strands]
    inner = np.bincount(graph.end_strands)[graph.end_strands] > 1
    assert net[inner & (graph.node_degrees[graph.end_nodes] > 2)] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("eye", ["left", "right"])
@pytest.mark.parametrize("half", ["superior", "inferior"])
def test_an_arcade_stays_on_the_trunk_where_a_macular_branch_leaves(eye, half):
    def placed(points):
        rows, cols = np.transpose(points)
        flipped = (
            800 - rows if half == "inferior" else rows,
            800 - cols if eye == "right" else cols,
        )
        return np.column_stack(flipped)

    fovea = (400, 450)
    arc = [ray(fovea, degrees, 250) for degrees in range(178, 39, -1)]
    macular = np.concatenate((line(arc[45], (225, 400))[:-1], line((225, 400), (370, 470))))
    graph = exact_graph(
        (801, 801),
        (placed(arc[:46]), 10, "vein"),
        (placed(arc[45:]), 7, "vein"),
        (placed(macular), 6.5, "vein"),
        (placed(line((395, 190), (60, 60))), 11, "vein"),
        disc=vg.Disc(*placed([(400, 200)])[0], 50),
        fovea=placed([fovea])[0],
    )
    assert graph.arcade("vein", half).tolist() == [0, 1]
    sided = graph.replace(scene=vg.Scene(graph.shape, disc=graph.disc, eye=eye))
    assert sided.arcade("vein", half).tolist() == [0, 1]
    other = "inferior" if half == "superior" else "superior"
    assert len(graph.arcade("artery", half)) == len(graph.arcade("vein", other)) == 0
    with pytest.raises(vg.VesselGraphError, match="need the disc"):
        graph.with_disc(None).arcade("vein", half)


@pytest.mark.parametrize("color", ["width_px", "tree", "rooted", "flow"])
def test_any_column_can_be_drawn(tree, color):
    from matplotlib.figure import Figure

    graph = tree.with_data(segments={"flow": tree.flow().flow}).with_fovea((400, 500))
    ax = graph.plot(color=color, ax=Figure().subplots())
    *lines, fovea = ax.collections
    assert sum(len(drawn.get_segments()) for drawn in lines) == graph.n_segments
    assert fovea.get_offsets().tolist() == [[500, 400]]
    assert len(ax.figure.axes) == (2 if color in ("width_px", "flow") else 1)
    with pytest.raises(vg.VesselGraphError, match="color"):
        graph.plot(color="red")


def test_a_branch_that_comes_out_from_under_a_vein_flows_away_from_the_disc():
    graph = exact_graph(
        (100, 200),
        (line((10, 60), (50, 60)), 6, "vein"),
        (line((50, 60), (90, 60)), 6, "vein"),
        (line((55, 180), (50, 60)), 3, "artery"),
        disc=vg.Disc(50, 10, 10),
    )
    assert graph.path(2)[0].tolist() == [50, 60]
