"""How each score reacts to one known fault in each reference graph of `rite/train`.

python -m benchmarks.damage DATA
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np

import vesselgraph as vg
from benchmarks.datasets import Case, cases
from benchmarks.markdown import number, print_table
from vesselgraph.arrays import Ints
from vesselgraph.graph.codes import ARTERY, BIFURCATION, CROSSING, ENDPOINT, UNKNOWN, VEIN
from vesselgraph.graph.editing import (
    add_continuations,
    concatenate,
    drop_unused_nodes,
    select_segments,
    split_segments,
)
from vesselgraph.graph.model import VesselGraph
from vesselgraph.metrics import pool
from vesselgraph.metrics.neighbours import close_pairs

SCORES = (
    "dice", "av_accuracy_detected", "centreline_accuracy", "cldice", "betti0_error", "betti1_error",
    "betti0_error_vein", "cor", "inf", "apls", "apls_vein", "topo", "junction_f1",
    "junction_f1_crossing", "continuation_accuracy", "tree_splits", "tree_splits_vein",
    "tree_merges", "label_changes", "crae_px_error",
)  # fmt: skip


def cut(graph: VesselGraph) -> VesselGraph:
    """Take a gap of three widths out of the widest long segment that has vessels at both ends."""
    inner = (graph.node_degrees[graph.segment_nodes] > 1).all(axis=1)
    long = graph.segment_lengths > 6 * graph.segment_widths
    segment = np.argmax(graph.segment_widths * (inner & long))
    middle = graph.offsets[segment : segment + 2].sum() // 2
    step = graph.point_steps[middle]
    half_gap = round(1.5 * graph.segment_widths[segment] / step)
    graph, sides = _split(graph, middle + np.array([-half_gap, half_gap]), ENDPOINT)
    return select_segments(graph, np.arange(graph.n_segments) != sides[0, 1] // 2)


def bridge(graph: VesselGraph) -> VesselGraph:
    """Link the two closest large trees of one class, from the middle of a segment of each."""
    tree_lengths = np.bincount(graph.segment_trees, graph.segment_lengths)
    large = tree_lengths[graph.segment_trees] > 0.04 * tree_lengths.sum()
    segments = np.flatnonzero(large & (graph.segment_lengths > 4 * graph.segment_widths))
    middles = (graph.offsets[segments] + graph.offsets[segments + 1]) // 2
    coords = graph.point_coords[middles]
    first, second, distances = close_pairs(coords, coords, max(graph.shape), graph.shape)
    chosen = segments[np.stack((first, second))]
    allowed = np.equal(*graph.segment_labels[chosen]) & np.not_equal(*graph.segment_trees[chosen])
    pair = np.argmin(np.where(allowed, distances, np.inf))
    points = middles[[first[pair], second[pair]]]
    path = np.linspace(*graph.point_coords[points], int(distances[pair]) + 2)
    link = VesselGraph.from_paths(
        graph.scene, path[[0, -1]], [[0, 1]], [0, len(path)], path, np.full(len(path), 2.0)
    ).replace(segment_labels=graph.segment_labels[[chosen[0, pair]]])

    graph, sides = _split(graph, points, BIFURCATION)
    nodes = np.vstack((graph.segment_nodes, graph.end_nodes[sides[:, 0]]))
    ends = np.column_stack((sides[:, 0], 2 * graph.n_segments + np.arange(2)))
    joined = concatenate([graph, link]).replace(segment_nodes=nodes)
    return add_continuations(drop_unused_nodes(joined), ends, np.ones(2))


def swap(graph: VesselGraph) -> VesselGraph:
    """Swap artery and vein in all that lies beyond one main continuation: about a tenth of it."""
    flow = nx.DiGraph((graph.pair_ends // 2).tolist())
    starts = graph.pair_ends[graph.pair_main, 1] // 2
    subtrees = [[s, *nx.descendants(flow, s)] for s in starts if graph.segment_labels[s] != UNKNOWN]
    wanted = 0.1 * graph.segment_lengths.sum()
    subtree = min(subtrees, key=lambda each: abs(graph.segment_lengths[each].sum() - wanted))
    labels = graph.segment_labels.copy()
    labels[subtree] = np.array([UNKNOWN, VEIN, ARTERY])[labels[subtree]]
    return graph.replace(segment_labels=labels)


def fuse(graph: VesselGraph) -> VesselGraph:
    """Make the crossing of the widest vessels a bifurcation, where all its ends join."""
    widths = np.bincount(graph.end_nodes, np.repeat(graph.segment_widths, 2))
    node = np.argmax(widths * (graph.node_kinds == CROSSING))
    ends = np.flatnonzero(graph.end_nodes == node)
    kinds = np.where(np.arange(graph.n_nodes) == node, BIFURCATION, graph.node_kinds)
    pairs = np.column_stack((ends[:-1], ends[1:]))
    return add_continuations(graph.replace(node_kinds=kinds), pairs, np.ones(len(pairs)))


def widen(graph: VesselGraph) -> VesselGraph:
    """Make every vessel a fifth wider."""
    return graph.replace(point_widths=1.2 * graph.point_widths)


def shift(graph: VesselGraph) -> VesselGraph:
    """Move everything one pixel to the right."""
    return graph.replace(
        point_coords=np.add(graph.point_coords, (0, 1)),
        node_coords=np.add(graph.node_coords, (0, 1)),
    )


def veins_cut(case: Case) -> VesselGraph:
    """Give every crossing to the artery, as a softmax might. This is made in the masks."""
    labels = case.labels()
    return case.graph(replace(labels, vein=labels.vein & ~labels.artery))


DAMAGES: dict[str, Callable[[VesselGraph], VesselGraph]] = {
    "A cut": cut,
    "A false bridge": bridge,
    "A swapped subtree": swap,
    "A crossing made a bifurcation": fuse,
    "20% wider": widen,
    "Moved 1 px": shift,
}


def _split(graph: VesselGraph, points: Ints, kind: int) -> tuple[VesselGraph, Ints]:
    coords = graph.point_coords[points]
    split, sides = split_segments(graph, points, np.arange(2), coords, np.zeros(2))
    kinds = split.node_kinds.copy()
    kinds[split.end_nodes[sides]] = kind
    main = np.append(split.pair_main[:-2], (True, True))
    return split.replace(node_kinds=kinds, pair_main=main), sides


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    chosen = cases(parser.parse_args().data, "rite/train")
    graphs = [case.graph() for case in chosen]
    intact, *damaged = (
        pool(vg.compare(damage(graph), graph) for graph in graphs)
        for damage in (lambda graph: graph, *DAMAGES.values())
    )
    damaged.append(pool(map(vg.compare, map(veins_cut, chosen), graphs, strict=True)))

    def row(name: str) -> list[str]:
        unharmed = number(intact[name])
        cells = (number(scores[name]) for scores in damaged)
        return [f"`{name}`", f"{intact[name]:.3g}", *("" if c == unharmed else c for c in cells)]

    title = f"One fault in each of {len(graphs)} graphs, pooled; empty where nothing changes"
    print_table(
        title, ["Score", "Intact", *DAMAGES, "Veins cut at every crossing"], map(row, SCORES)
    )


if __name__ == "__main__":
    main()
