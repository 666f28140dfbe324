"""Crossings told from forks by geometry alone."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vesselgraph.arrays import Array, Bools, Floats, Ints
from vesselgraph.graph.components import members
from vesselgraph.graph.ends import EndFrames
from vesselgraph.graph.model import VesselGraph
from vesselgraph.graph.numbering import (
    far_end,
    segment_of,
    source_end,
)
from vesselgraph.kernel import kernel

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
    degrees = np.where(open_nodes, graph.node_degrees, 0)
    source, target = graph.segment_nodes.T
    widest = np.zeros(graph.n_nodes)
    np.maximum.at(widest, graph.end_nodes, frames.widths)
    lengths, scales = graph.segment_lengths, np.minimum(widest[source], widest[target])
    chords = np.hypot(*(graph.node_coords[source] - graph.node_coords[target]).T)
    bridges = np.flatnonzero(
        (np.minimum(degrees[source], degrees[target]) >= 3)
        & (degrees[source] + degrees[target] - 2 <= MAX_ENDS)
        & (source != target)
        & (lengths <= MAX_OVERLAP_WIDTHS * scales)
        & (lengths**2 - chords**2 <= 4 * (scales + 1) ** 2)  # bowed by a width at most
    )
    hubs = np.flatnonzero((degrees >= 3) & (degrees <= MAX_ENDS))
    nodes = np.concatenate((graph.segment_nodes[bridges], np.column_stack((hubs, hubs))))
    bridges = np.concatenate((bridges, np.full(len(hubs), -1)))
    node_ends, starts = members(graph.end_nodes, graph.n_nodes)
    ends, sides, misfits = _pair_ends(nodes, bridges, node_ends, starts, frames)
    return Candidates(nodes, bridges, ends, sides, _features(graph, frames, bridges, ends, misfits))


def _features(
    graph: VesselGraph, frames: EndFrames, bridges: Ints, ends: Ints, misfits: Floats
) -> dict[str, Array]:
    """Scale-free descriptions of each candidate, which the scorer reads by name.

    The first vessel is the wide one, or at a fork the one that runs through. A `lone` candidate
    is a fork, whose second vessel has one end.
    """
    four = ends[:, :4]
    widths = frames.widths[four] + 0.5
    wide, thin = (widths[:, 0] + widths[:, 1]) / 2, (widths[:, 2] + widths[:, 3]) / 2
    rows, cols = frames.directions[:, 0][four], frames.directions[:, 1][four]
    lone = four[:, 2] == four[:, 3]
    rows[lone, 3], cols[lone, 3] = -rows[lone, 2], -cols[lone, 2]
    axis_rows, axis_cols = rows[:, ::2] - rows[:, 1::2], cols[:, ::2] - cols[:, 1::2]
    norms = np.hypot(axis_rows, axis_cols) + 1e-9
    axis_rows, axis_cols = axis_rows / norms, axis_cols / norms
    sine = np.abs(axis_rows[:, 0] * axis_cols[:, 1] - axis_cols[:, 0] * axis_rows[:, 1])
    cosine = axis_rows[:, 0] * axis_rows[:, 1] + axis_cols[:, 0] * axis_cols[:, 1]
    # In a crossing, the thin vessel's ends leave on opposite sides of the wide one.
    sideways = axis_rows[:, :1] * cols[:, 2:] - axis_cols[:, :1] * rows[:, 2:]
    bridged = bridges >= 0
    overlap = np.where(bridged, graph.segment_lengths[bridges] / (wide + thin), 0)
    tips = graph.node_degrees[graph.end_nodes[far_end(four)]] == 1
    extents = np.log1p(np.minimum(graph.segment_lengths[segment_of(four)] / widths, 20))
    # Vessels widen towards their source, so a branch that widens or heads there is no branch.
    pull = graph.segment_lengths * (frames.widths[::2] * frames.widths[1::2]) ** 2 + 1e-9
    source = np.repeat(pull, 2) @ frames.coords / (2 * pull.sum() + 1e-9)
    away = frames.coords[four[:, 2]] - source
    away /= np.hypot(*away.T)[:, None] + 1e-9
    outward = rows * away[:, :1] + cols * away[:, 1:]
    far_width = frames.widths[far_end(four[:, 2])] + 0.5
    bend, jump, change = np.minimum(misfits, 3).T
    return {
        "lone": lone,
        "lone_outward": np.where(lone, outward[:, 2], 0),
        "lone_with_flow": np.where(lone, cosine * (outward[:, 0] - outward[:, 1]), 0),
        "lone_with_taper": np.where(lone, cosine * np.log(widths[:, 0] / widths[:, 1]), 0),
        "lone_widening": np.where(lone, np.log(far_width / thin), 0),
        "wide_radial": np.abs(outward[:, 0] - outward[:, 1]),
        "thin_radial": np.abs(outward[:, 2] - outward[:, 3]),
        "wide_bend": bend[0],
        "wide_jump": jump[0],
        "wide_width_change": change[0],
        "thin_bend": bend[1],
        "thin_jump": jump[1],
        "thin_width_change": change[1],
        "width_ratio": np.log(wide / thin),
        "sine": sine,
        "cosine": np.where(bridged, cosine, np.abs(cosine)),
        "opposite_sides": np.tanh(-8 * sideways[:, 0] * sideways[:, 1]),
        "overlap": np.log1p(overlap),
        "overlap_across": np.minimum(overlap * sine, 3),
        "swelling": np.where(bridged, np.log((frames.widths[source_end(bridges)] + 0.5) / wide), 0),
        "further_ends": np.count_nonzero(ends[:, 4:] >= 0, axis=1),
        "thin_tips": np.count_nonzero(tips[:, 2:], axis=1),
        "wide_extent": np.minimum(extents[:, 0], extents[:, 1]),
        "thin_extent": np.minimum(extents[:, 2], extents[:, 3]),
        "shortest_spur": np.where(tips, extents, 3).min(axis=1),
    }


@kernel
def _misfit(frames: EndFrames, one: int, other: int) -> tuple[float, float, float]:
    """How badly two ends fit one vessel: its bend, its sideways jump, and its change of width."""
    _, coords, directions, widths, _ = frames
    rise, run = directions[one, 0] - directions[other, 0], directions[one, 1] - directions[other, 1]
    norm = math.sqrt(rise * rise + run * run) + 1e-9
    down, across = coords[one, 0] - coords[other, 0], coords[one, 1] - coords[other, 1]
    scale = math.sqrt(down * down + across * across) + widths[one] + widths[other]
    return (
        2 * math.acos(min(norm / 2, 1.0)),
        2 * abs(down * run - across * rise) / (norm * scale),
        abs(math.log((widths[one] + 0.5) / (widths[other] + 0.5))),
    )


@kernel
def _pair_ends(
    nodes: Ints, bridges: Ints, node_ends: Ints, starts: Ints, frames: EndFrames
) -> tuple[Ints, Ints, Floats]:
    """The `ends` and `sides` of `Candidates`, and the `_misfit` of each one's two vessels."""
    ends, sides = np.full((len(nodes), MAX_ENDS), -1), np.full((len(nodes), MAX_ENDS), -1)
    found, homes = np.empty(MAX_ENDS, np.int64), np.empty(MAX_ENDS, np.int64)
    misfits, costs = np.zeros((len(nodes), 2, 3)), np.empty((MAX_ENDS, MAX_ENDS))
    for place, bridge in enumerate(bridges):
        count = 0
        for home in range(2 if bridge >= 0 else 1):
            for end in node_ends[starts[nodes[place, home]] : starts[nodes[place, home] + 1]]:
                if segment_of(end) != bridge:
                    found[count], homes[count] = end, home
                    count += 1
        for i in range(count):
            for j in range(i + 1 if count <= 4 else 0, count):  # further ends need every pair
                bend, jump, change = _misfit(frames, found[i], found[j])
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
        for side in range(1 if c == d else 2):
            misfit = _misfit(frames, ends[place, 2 * side], ends[place, 2 * side + 1])
            misfits[place, side, 0], misfits[place, side, 1], misfits[place, side, 2] = misfit
    return ends, sides, misfits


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
