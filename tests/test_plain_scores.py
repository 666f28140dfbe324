"""Graph scores against slow, plain versions, on traced tangles and on damaged real graphs."""

from collections import Counter
from itertools import combinations, groupby, product

import networkx as nx
import numpy as np
import pytest
from pytest import approx
from synthetic import draw

import vesselgraph as vg
from benchmarks import damage, plain_paths
from benchmarks.datasets import cases
from benchmarks.plain_paths import PlainGraph
from vesselgraph import metrics
from vesselgraph.metrics.route_scores import TOPO_RADIUS, TOPO_SEEDS, spread


@pytest.fixture(scope="module", params=range(2))
def graphs(request):
    """Random strokes; the prediction has them moved, one lost, one relabelled, and a strip cut."""
    rng = np.random.default_rng(request.param)
    corners = rng.uniform(5, 135, (9, 3, 2))
    sides = []
    for strokes, arteries in (corners[:-1] + rng.normal(0, 0.6, (8, 3, 2)), 3), (corners, 4):
        masks = [
            draw((140, 140), *((s, 3) for s in part)) for part in np.split(strokes, [arteries])
        ]
        masks[1][70:73] &= len(sides) > 0
        sides.append(vg.from_masks(artery=masks[0], vein=masks[1], repair=False))
    return sides


def test_path_scores(graphs):
    scores = metrics.path_scores(*graphs)
    assert scores == approx(plain_paths.path_scores(*graphs), abs=1e-3)
    assert 0.1 < scores["apls"] < 0.95


def test_topo(graphs):
    ours, theirs = map(PlainGraph, graphs)
    seeds = [theirs.samples[i] for i in spread(np.ones(len(theirs.samples), bool), TOPO_SEEDS, 0)]
    starts = [ours.snap(seed) for seed in seeds]
    our_net = ours.network([each.place for each in ours.samples] + starts)
    their_net = theirs.network([each.place for each in theirs.samples])
    near = {each.place: [match.place for match in ours.matches(each)] for each in theirs.samples}
    radius, hits, total = TOPO_RADIUS * ours.tolerance, 0, 0
    for seed, start in zip(seeds, starts, strict=True):
        holes = nx.single_source_dijkstra_path_length(their_net, seed.place, radius).keys() & near
        reached = nx.single_source_dijkstra_path_length(our_net, start, radius) if start else {}
        marbles = {each.place for each in ours.samples} & reached.keys()
        hits += largest_matching((h, m) for h in holes for m in near[h] if m in marbles)
        total += len(holes) + len(marbles)
    assert metrics.topo(*graphs)["topo"] == approx(2 * hits / total, abs=1e-3)


def largest_matching(pairs):
    options = nx.Graph([(("first", one), ("second", other)) for one, other in pairs])
    firsts = [node for node in options if node[0] == "first"]
    return len(nx.bipartite.hopcroft_karp_matching(options, firsts)) // 2


def test_betti_errors(graphs):
    numbers = []
    for graph in graphs:
        veins = nx.MultiGraph(
            graph.segments.query("label == 'vein'")[["source", "target"]].values.tolist()
        )
        simple = nx.Graph(veins)
        loops = len(nx.cycle_basis(simple)) + veins.size() - simple.size()
        numbers.append((nx.number_connected_components(veins), loops))
    scores = metrics.betti_errors(*graphs)
    errors = scores["betti0_error_vein"], scores["betti1_error_vein"]
    assert errors == tuple(abs(np.subtract(*numbers)))


def test_junction_f1(graphs):
    ours, theirs = (g.nodes.query("kind == 'crossing'")[["row", "col"]].values for g in graphs)
    pairs = product(enumerate(ours), enumerate(theirs))
    hits = largest_matching((i, j) for (i, a), (j, b) in pairs if np.hypot(*(a - b)) <= 3)
    f1 = metrics.junction_f1(*graphs)["junction_f1_crossing"]
    assert 0 < f1 == approx(2 * hits / (len(ours) + len(theirs)))


def test_tree_errors(graphs):
    ours, theirs = map(PlainGraph, graphs)
    overlaps = Counter()
    for sample in theirs.samples:
        if place := ours.snap(sample):
            trees = graphs[1].segment_trees[sample.place[0]], graphs[0].segment_trees[place[0]]
            overlaps[trees] += sample.length
    long = [trees for trees, length in overlaps.items() if length > 2 * ours.tolerance]
    splits, merges = (
        sum(n - 1 for n in Counter(side).values()) for side in zip(*long, strict=True)
    )
    scores = metrics.tree_errors(*graphs)
    assert (scores["tree_splits"], scores["tree_merges"]) == (splits, merges) != (0, 0)


def test_continuation_accuracy(graphs):
    ours, theirs = map(PlainGraph, graphs)
    slack, probes = 2 * ours.tolerance, {}
    their_net = theirs.network([each.place for each in theirs.samples])

    def joined(network, one, other, limit):
        return other in nx.single_source_dijkstra_path_length(network, one, limit)

    for segment, samples in groupby(theirs.samples, lambda each: each.place[0]):
        samples = list(samples)
        depth = min((len(samples) - 1) // 2, 3)
        for side, probe in enumerate((samples[depth], samples[-1 - depth])):
            close = theirs.tree.query_ball_point(probe.position, ours.tolerance / 2)
            if all(joined(their_net, probe.place, theirs.samples[i].place, slack) for i in close):
                probes[2 * segment + side] = probe.place, ours.snap(probe), samples[depth].place[1]
    our_net = ours.network([snapped for _, snapped, _ in probes.values()])
    verdicts = []
    for node in graphs[1].nodes.query("kind in ('bifurcation', 'crossing')").index:
        arms = [probes[end] for end in np.flatnonzero(graphs[1].end_nodes == node) if end in probes]
        for (a, our_a, a_length), (b, our_b, b_length) in combinations(arms, 2):
            if our_a and our_b:
                limit = a_length + b_length + slack
                verdicts.append(
                    joined(their_net, a, b, limit) == joined(our_net, our_a, our_b, limit)
                )
    accuracy = metrics.continuation_accuracy(*graphs)["continuation_accuracy"]
    assert 1 > accuracy == approx(np.mean(verdicts), abs=0.005)


def test_label_changes(graphs):
    reference = graphs[1]
    labels = np.random.default_rng(0).integers(1, 3, reference.n_segments)
    flow = nx.DiGraph((reference.pair_ends[reference.pair_main] // 2).tolist())
    changes = 0
    for vessel in nx.weakly_connected_components(flow):
        runs = groupby(nx.topological_sort(flow.subgraph(vessel)), labels.__getitem__)
        long = [label for label, run in runs if reference.segment_lengths[list(run)].sum() > 6]
        changes += len(list(groupby(long))[1:])
    predicted = reference.replace(segment_labels=labels)
    assert 0 < changes == metrics.label_changes(predicted, reference)["label_changes"]


def test_centreline_scores(graphs):
    masks = [graph.to_masks() for graph in graphs]
    shares = []
    for graph, own, other in zip(graphs, masks, masks[::-1], strict=True):
        pixels = [(round(row), round(col)) for row, col in graph.point_coords]
        shares.append(np.mean([other.vessels[at] for at in pixels if own.vessels[at]]))
    assert metrics.cldice(*graphs)["cldice"] == approx(2 * np.prod(shares) / sum(shares))

    points = graphs[0].points.join(graphs[0].segments["label"], on="segment")
    at = tuple(points[["row", "col"]].round().astype(int).values.T)
    points["truth"] = np.where(masks[1].artery[at], "artery", "vein")
    points = points[masks[1].artery[at] != masks[1].vein[at]]
    accuracy = metrics.centreline_accuracy(graphs[0], masks[1])["centreline_accuracy"]
    assert accuracy == approx((points["label"] == points["truth"]).mean())


def test_scores_repeat_exactly(graphs):
    first, second = (list(vg.compare(*graphs).values()) for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("harm", "moved", "unmoved"),
    [
        (damage.cut, ["inf", "apls", "topo", "tree_splits"], ["tree_merges", "label_changes"]),
        (damage.bridge, ["apls", "tree_merges", "junction_f1"], ["inf", "tree_splits"]),
        (damage.swap, ["label_changes", "centreline_accuracy", "apls_vein"], ["apls", "dice"]),
        (damage.fuse, ["continuation_accuracy", "junction_f1_crossing"], ["cldice", "inf"]),
    ],
)
def test_each_score_reacts_to_its_damage(data, harm, moved, unmoved):
    graph = cases(data, "rite/train")[0].graph()
    intact, harmed = vg.compare(graph, graph), vg.compare(harm(graph), graph)
    assert [name for name in moved + unmoved if harmed[name] != approx(intact[name])] == moved
