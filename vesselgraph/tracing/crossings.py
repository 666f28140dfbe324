"""Crossings told from forks by geometry alone."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.graph.components import members
from vesselgraph.graph.ends import EndFrames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    segment_of,
    side_of,
)
from vesselgraph.kernel import kernel
from vesselgraph.tracing.crossing_features import Features, describe, misfit

SCORER = Path(__file__).with_name("crossings.json")
MAX_ENDS = 6
# Vessels that cross at 10 degrees overlap for about this many widths.
MAX_OVERLAP_WIDTHS = 12


class Candidates(NamedTuple):
    """Places where two vessels may meet: junctions, and bridges between two forks.

    At a fork, the second vessel would end on the first, and its one end stands for its pair.
    """

    nodes: Ints  # (n, 2); twice the same node where there is no bridge
    bridges: Ints  # the segment between the nodes, or -1
    ends: Ints  # (n, MAX_ENDS): one vessel's pair, the other's pair, further ends, then -1
    sides: Ints  # (n, MAX_ENDS): which of the two vessels each end belongs to
    features: dict[str, Array]


def crossing_candidates(graph: VesselGraph, frames: EndFrames, open_nodes: Bools) -> Candidates:
    """Find the candidates among the open nodes, and the likeliest two vessels through each."""
    degrees, lengths = np.where(open_nodes, graph.node_degrees, 0), graph.segment_lengths
    nodes, bridges = _places(
        degrees, graph.segment_nodes, graph.node_coords, lengths, frames.widths
    )
    node_ends, starts = members(graph.end_nodes, graph.n_nodes)
    ends, sides = _pair_ends(nodes, bridges, node_ends, starts, frames)
    to_tips = graph.node_degrees[graph.segment_nodes[:, ::-1]].ravel() == 1
    table = describe(frames, lengths, to_tips, bridges, ends)
    return Candidates(nodes, bridges, ends, sides, dict(zip(Features._fields, table, strict=True)))


@kernel
def _places(
    degrees: Ints, segment_nodes: Ints, coords: Floats, lengths: Floats, end_widths: Floats
) -> tuple[Ints, Ints]:
    """The `nodes` and `bridges` of `Candidates`: first the bridges, and then the junctions."""
    widest = np.zeros(len(degrees))
    for end, width in enumerate(end_widths):
        node = segment_nodes[segment_of(end), side_of(end)]
        widest[node] = max(widest[node], width)
    most, count = len(lengths) + len(degrees), 0
    nodes, bridges = np.empty((most, 2), np.int64), np.full(most, -1)
    for segment, length in enumerate(lengths):
        source, target = segment_nodes[segment, 0], segment_nodes[segment, 1]
        scale = min(widest[source], widest[target])
        rise, run = coords[source, 0] - coords[target, 0], coords[source, 1] - coords[target, 1]
        if (
            min(degrees[source], degrees[target]) >= 3
            and degrees[source] + degrees[target] - 2 <= MAX_ENDS
            and source != target
            and length <= MAX_OVERLAP_WIDTHS * scale
            and length**2 - rise**2 - run**2 <= 4 * (scale + 1) ** 2  # bowed by a width at most
        ):
            nodes[count, 0], nodes[count, 1], bridges[count] = source, target, segment
            count += 1
    for node, degree in enumerate(degrees):
        if 3 <= degree <= MAX_ENDS:
            nodes[count, 0] = nodes[count, 1] = node
            count += 1
    return nodes[:count], bridges[:count]


@kernel
def _pair_ends(
    nodes: Ints, bridges: Ints, node_ends: Ints, starts: Ints, frames: EndFrames
) -> tuple[Ints, Ints]:
    """The `ends` and `sides` of `Candidates`."""
    ends, sides = np.full((len(nodes), MAX_ENDS), -1), np.full((len(nodes), MAX_ENDS), -1)
    found, homes = np.empty(MAX_ENDS, np.int64), np.empty(MAX_ENDS, np.int64)
    costs = np.empty((MAX_ENDS, MAX_ENDS))
    for place, bridge in enumerate(bridges):
        count = 0
        for home in range(2 if bridge >= 0 else 1):
            for end in node_ends[starts[nodes[place, home]] : starts[nodes[place, home] + 1]]:
                if segment_of(end) != bridge:
                    found[count], homes[count] = end, home
                    count += 1
        for i in range(count):
            for j in range(i + 1 if count <= 4 else 0, count):  # further ends need every pair
                bend, jump, change = misfit(frames, found[i], found[j])
                costs[i, j] = bend + jump + change
        a, b, c, d = _cheapest_pairs(costs, homes, count, bridge >= 0)
        widths = frames.widths
        if c != d and widths[found[a]] + widths[found[b]] < widths[found[c]] + widths[found[d]]:
            a, b, c, d = c, d, a, b
        for slot, i in enumerate((a, b, c, d)):
            ends[place, slot], sides[place, slot] = found[i], 0 if slot < 2 else 1
        slot = 4
        for i in range(count):
            if i not in (a, b, c, d):
                second = min(costs[i, c], costs[i, d]) < min(costs[i, a], costs[i, b])
                ends[place, slot], sides[place, slot] = found[i], 1 if second else 0
                slot += 1
    return ends, sides


@kernel
def _cheapest_pairs(costs: Floats, homes: Ints, count: int, bridged: bool) -> tuple[int, ...]:
    """Two pairs of ends, both running over the bridge if there is one. A third end stands twice."""
    lowest, pairs = 1e9, (0, 1, 2, 3)
    for p in range(count):
        for q in range(p + 1, count):
            if bridged and homes[p] == homes[q]:
                continue
            if count == 3 and costs[p, q] < lowest:
                lowest, pairs = costs[p, q], (p, q, 3 - p - q, 3 - p - q)
            for r in range(p):
                for s in range(r + 1, count):
                    usable = s not in (p, q) and not (bridged and homes[r] == homes[s])
                    if usable and costs[p, q] + costs[r, s] < lowest:
                        lowest, pairs = costs[p, q] + costs[r, s], (p, q, r, s)
    return pairs
